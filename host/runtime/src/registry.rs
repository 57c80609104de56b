//! Which plugins exist and what each may do. `plugins.toml` alone decides both.

use crate::manifest::{ActivityTraits, BindingKind, ItemService, ItemType, JobType, Manifest, Route};
use crate::{ConnectionType, Driver, Plugin, PluginsFile};
use muslin_catalog::Item;
use muslin_error::{Error, Result};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// A plugin that is embedded in the binary.
pub struct BuiltIn {
    pub name: &'static str,
    pub manifest: &'static str,
    pub component: &'static [u8],
    /// Its SHA-256, so that no run has to hash it.
    pub digest: &'static str,
}

pub struct Registry {
    pub plugins: Vec<Arc<Plugin>>,
    /// By URL scheme, with paths that hold wherever the process is.
    pub drivers: BTreeMap<String, Driver>,
    /// By the name in lower case: the index of the plugin, and of the type in its manifest.
    item_types: BTreeMap<String, (usize, usize)>,
    /// Likewise, by the last segment of the path that is no parameter: its place, and its text in lower case.
    routes: HashMap<(usize, String), Vec<(usize, usize)>>,
    built_ins: &'static [BuiltIn],
    /// The manifests of the built-in plugins that the file leaves out.
    absent: OnceLock<Vec<Manifest>>,
}

impl Registry {
    /// `path` is where the file came from.
    pub fn new(file: PluginsFile, path: &Path, built_ins: &'static [BuiltIn]) -> Result<Self> {
        let taken = file.plugins.iter().flat_map(|(name, entry)| entry.replaces.iter().map(move |it| (name, it)));
        let taken = Vec::from_iter(taken);
        let (mut plugins, mut providers, mut item_types) = (Vec::new(), HashMap::new(), BTreeMap::new());
        let mut routes = HashMap::<_, Vec<_>>::new();
        for (name, entry) in &file.plugins {
            let mut plugin =
                Plugin::open(name, entry.clone(), path, built_ins).map_err(|it| it.within(path.display()))?;
            for (_, replaced) in
                taken.iter().filter(|(_, replaced)| !entry.replaces.iter().any(|it| it.eq_ignore_ascii_case(replaced)))
            {
                plugin.manifest.give_up(replaced);
            }
            for provision in plugin.manifest.provisions() {
                if let Some(other) = providers.insert(provision.wording.to_lowercase(), name) {
                    return Err(Error::invalid(format!("both `{other}` and `{name}` provide {}", provision.wording))
                        .within(path.display())
                        .with_hint(format!("remove one, or give one `replaces = [{:?}]`", provision.name)));
                }
            }
            for (index, known) in plugin.manifest.item_types.iter().enumerate() {
                if !known.stored_only || !item_types.contains_key(&known.name.to_lowercase()) {
                    item_types.insert(known.name.to_lowercase(), (plugins.len(), index));
                }
            }
            for (index, route) in plugin.manifest.routes.iter().enumerate() {
                let fixed = route.path.split('/').enumerate().filter(|it| !it.1.starts_with('{')).last();
                let (place, text) = fixed.unwrap_or_default();
                routes.entry((place, text.to_ascii_lowercase())).or_default().push((plugins.len(), index));
            }
            plugins.push(Arc::new(plugin));
        }
        let mut drivers = file.drivers;
        for driver in drivers.values_mut() {
            driver.path = std::path::absolute(path.with_file_name("").join(&driver.path)).map_err(Error::invalid)?;
        }
        Ok(Self { plugins, drivers, item_types, routes, built_ins, absent: OnceLock::new() })
    }

    fn absent(&self) -> &[Manifest] {
        self.absent.get_or_init(|| {
            let is_used = |name| self.plugins.iter().any(|it| it.is_built_in() && it.manifest.name == name);
            let unused = self.built_ins.iter().filter(|built_in| !is_used(built_in.name));
            unused.filter_map(|built_in| Manifest::parse(built_in.manifest, built_in.name).ok()).collect()
        })
    }

    /// The error for something that no plugin provides. It names the built-in plugin that would.
    pub fn missing(&self, wording: &str, would_provide: impl Fn(&Manifest) -> bool) -> Error {
        match self.absent().iter().find(|manifest| would_provide(manifest)) {
            Some(Manifest { name, .. }) => {
                Error::unsupported(format!("no plugin provides {wording}; the built-in plugin `{name}` would"))
                    .with_hint(format!("plugins.toml leaves it out; `muslin plugin add {name}` puts it in"))
            }
            None => Error::unsupported(format!("no plugin provides {wording}")),
        }
    }

    /// Also those of the built-in plugins that are left out, whose items still have files and Git folders.
    pub fn recognised_types(&self) -> impl Iterator<Item = &ItemType> {
        let absent = self.absent().iter().flat_map(|manifest| &manifest.item_types);
        self.item_types().chain(absent.filter(|it| !self.item_types.contains_key(&it.name.to_lowercase())))
    }

    pub fn item_types(&self) -> impl Iterator<Item = &ItemType> {
        self.item_types.values().map(|&(plugin, index)| &self.plugins[plugin].manifest.item_types[index])
    }

    /// In any letter case.
    pub fn item_type(&self, name: &str) -> Result<&ItemType> {
        Ok(self.provider(name)?.1)
    }

    pub(crate) fn provider(&self, item_type: &str) -> Result<(&Arc<Plugin>, &ItemType)> {
        let found = self.item_types.get(&item_type.to_lowercase());
        let has_it = |it: &Manifest| it.item_types.iter().any(|known| known.name.eq_ignore_ascii_case(item_type));
        let found = found.ok_or_else(|| self.missing(&format!("the item type `{item_type}`"), has_it));
        found.map(|&(plugin, index)| (&self.plugins[plugin], &self.plugins[plugin].manifest.item_types[index]))
    }

    /// A job of this type of item, and the plugin that runs it: the type's own, or one that adds the job to it.
    pub fn job(&self, item_type: &str, name: &str) -> Result<(&Arc<Plugin>, &JobType)> {
        let mut added = self.plugins.iter().filter_map(|it| Some((it, it.manifest.added_job(item_type, name)?)));
        if let Some(found) = added.next() {
            return Ok(found);
        }
        let (plugin, known) = self.provider(item_type)?;
        Ok((plugin, known.job(name)?))
    }

    /// Empty if the item has none.
    pub(crate) fn default_job(&self, item: &Item) -> String {
        self.item_type(&item.item_type).ok().and_then(|known| known.default_job.clone()).unwrap_or_default()
    }

    pub fn connection_types(&self) -> impl Iterator<Item = &ConnectionType> {
        self.plugins.iter().flat_map(|plugin| &plugin.manifest.connection_types)
    }

    /// The few routes that a path of these segments may fit, in the order of their plugins.
    pub fn routes_near(&self, segments: &[&str]) -> impl Iterator<Item = (&Arc<Plugin>, &Route)> + use<'_> {
        let keys = segments.iter().map(|it| it.to_ascii_lowercase()).enumerate();
        let mut found = Vec::from_iter(keys.filter_map(|key| self.routes.get(&key)).flatten().copied());
        found.sort_unstable();
        found.into_iter().map(|(plugin, index)| (&self.plugins[plugin], &self.plugins[plugin].manifest.routes[index]))
    }

    /// A mock may stand in for an activity whose built-in plugin is left out.
    pub(crate) fn activity_traits(&self, name: &str) -> Option<&ActivityTraits> {
        let has_it = |names: &[String]| names.iter().any(|it| it.eq_ignore_ascii_case(name));
        let provider = self.plugins.iter().map(|it| &it.manifest).find(|it| has_it(&it.activities));
        let provider = provider.or_else(|| self.absent().iter().find(|it| has_it(&it.activities)))?;
        provider.activity_traits.iter().find(|it| has_it(&it.types))
    }

    pub fn commands(&self) -> impl Iterator<Item = (&Arc<Plugin>, &crate::commands::Command)> {
        self.plugins.iter().flat_map(|plugin| plugin.manifest.commands.iter().map(move |it| (plugin, it)))
    }

    pub fn service(&self, name: &str) -> Result<(&Arc<Plugin>, &ItemService)> {
        let mut all =
            self.plugins.iter().flat_map(|plugin| plugin.manifest.services.iter().map(move |it| (plugin, it)));
        let would_provide = |manifest: &Manifest| manifest.services.iter().any(|it| it.name == name);
        all.find(|it| it.1.name == name).ok_or_else(|| self.missing(&format!("the service `{name}`"), would_provide))
    }

    /// The plugin, and its own spelling of the name.
    pub fn activity(&self, name: &str) -> Result<(&Arc<Plugin>, &String)> {
        let mut all =
            self.plugins.iter().flat_map(|plugin| plugin.manifest.activities.iter().map(move |a| (plugin, a)));
        all.find(|(_, known)| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let error = self.missing(&format!("the activity type `{name}`"), |it| {
                it.activities.iter().any(|known| known.eq_ignore_ascii_case(name))
            });
            let mock =
                format!("mock it, in muslin.toml or in a test:\n  [[mocks]]\n  type = {name:?}\n  output = {{}}");
            Error { hint: error.hint.or(Some(mock)), ..error }
        })
    }

    /// The connectors for a type of store, each with the binding that it needs.
    pub(crate) fn connectors(&self, store_type: &str) -> Vec<(BindingKind, &Arc<Plugin>)> {
        let all = self.plugins.iter().flat_map(|plugin| plugin.manifest.connectors.iter().map(move |c| (c, plugin)));
        all.filter(|(connector, _)| connector.store_types.iter().any(|known| known.eq_ignore_ascii_case(store_type)))
            .map(|(connector, plugin)| (connector.binding, plugin))
            .collect()
    }
}
