//! fabric-cicd's `parameter.yml`, for what it says that ids mean.

use muslin_catalog::View;
use muslin_error::{Error, OrFail, Result};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::path::Path;

const FILE: &str = "parameter.yml";

pub enum Meaning {
    Workspace,
    /// As `name.Type`.
    Item(String),
}

#[derive(Deserialize)]
struct Parameters {
    find_replace: Option<Vec<Replacement>>,
}

#[derive(Deserialize)]
struct Replacement {
    find_value: Value,
    is_regex: Option<Value>,
    #[serde(default)]
    replace_value: Map<String, Value>,
}

/// The name of the file, and each text that it replaces with a workspace or an item of the folder. It says what it
/// leaves out.
pub fn read(folder: &Path, view: &View) -> Result<(String, Vec<(String, Meaning)>)> {
    let files = walkdir::WalkDir::new(folder).max_depth(3).sort_by_file_name().into_iter().flatten();
    let Some(file) = files.filter(|it| it.file_type().is_file() && it.file_name() == FILE).min_by_key(|it| it.depth())
    else {
        return Ok(Default::default());
    };
    let label = file.path().display().to_string();
    let text = muslin_catalog::text(&std::fs::read(file.path()).or_fail(&label)?, &label)?;
    let parameters: Option<Parameters> =
        serde_norway::from_str(&text).map_err(|it| Error::invalid(it).within(&label))?;
    let all = parameters.and_then(|it| it.find_replace).unwrap_or_default();
    let imported = Vec::from_iter(all.iter().filter_map(|it| it.meaning(view)));
    eprintln!(
        "{label}: imported {} of {} `find_replace` entries. The rest, and its other keys, name no item of the folder by a fixed text.",
        imported.len(),
        all.len()
    );
    Ok((FILE.into(), imported))
}

impl Replacement {
    fn meaning(&self, view: &View) -> Option<(String, Meaning)> {
        let is_regex = self.is_regex.as_ref().is_some_and(|it| it.to_string().to_lowercase().contains("true"));
        let found = self.find_value.as_str().filter(|it| !is_regex && it.parse() != Ok(uuid::Uuid::nil()))?;
        let meaning = self.replace_value.values().filter_map(Value::as_str).find_map(|variable| {
            let Some(item) = variable.strip_prefix("$items.") else {
                return ["$workspace.id", "$workspace.$id"].contains(&variable).then_some(Meaning::Workspace);
            };
            let (item_type, name) = item.rsplit_once('.')?.0.split_once('.')?;
            let item = view.scope(None).named(&format!("{name}.{item_type}")).ok()?;
            // A SQL host stands for its workspace.
            Some(if variable.ends_with("endpoint") { Meaning::Workspace } else { Meaning::Item(item.to_string()) })
        });
        Some((found.trim_start_matches("https://").into(), meaning?))
    }
}
