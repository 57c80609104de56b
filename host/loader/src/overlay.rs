//! What one test adds to `muslin.toml`.

use crate::config::{Config, ConnectionConfig, ItemConfig, SetupConfig};
use crate::mocks::MockConfig;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Default)]
pub struct Overlay {
    /// The full path where its relative ones start.
    pub base: PathBuf,
    pub items: BTreeMap<String, ItemConfig>,
    pub connections: BTreeMap<String, ConnectionConfig>,
    pub setup: Vec<SetupConfig>,
    pub mocks: Vec<MockConfig>,
    /// Whether mocks with a recording make it anew.
    pub is_recording: bool,
}

impl Overlay {
    /// Its connections and an item's seeds replace the configuration's, its mocks come first, and its steps last.
    pub(crate) fn apply(self, config: &mut Config) {
        let place = |path: &mut PathBuf| *path = self.base.join(&*path);
        for (key, mut item) in self.items {
            item.seeds.iter_mut().flatten().map(|it| &mut it.from).chain(&mut item.source).for_each(place);
            let key = config.items.keys().find(|it| it.eq_ignore_ascii_case(&key)).cloned().unwrap_or(key);
            let old = config.items.entry(key).or_default();
            old.aliases.extend(item.aliases);
            old.settings.extend(item.settings);
            (old.seeds, old.source) = (item.seeds.or(old.seeds.take()), item.source.or(old.source.take()));
        }
        for (name, mut connection) in self.connections {
            connection.folder.iter_mut().for_each(place);
            let is_it = |key: &String, old: &mut ConnectionConfig| {
                old.aliases.iter().chain([key]).any(|it| it.eq_ignore_ascii_case(&name))
            };
            let replaced =
                config.connections.extract_if(.., is_it).flat_map(|(key, old)| [key].into_iter().chain(old.aliases));
            connection.aliases.extend(replaced);
            config.connections.insert(name, connection);
        }
        for mut step in self.setup {
            step.sql.iter_mut().for_each(place);
            config.setup.push(step);
        }
        for mut mock in self.mocks.into_iter().rev() {
            mock.recording.iter_mut().for_each(place);
            mock.is_required = true;
            config.mocks.insert(0, mock);
        }
    }
}
