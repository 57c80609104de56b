//! A project's files, read into what they declare. The same code reads a folder and a release.

mod document;
pub mod entity;
pub mod meaning;
mod standards;
mod types;

pub use document::{Document, Problem, choose, listed};
pub use entity::{Entity, Mode, OnFail};
pub use standards::*;
pub use types::type_name;

use plugin_sdk::files::Directory;
use plugin_sdk::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;

pub const LAYERS: &str = "layers.toml";
pub const EXCEPTIONS: &str = "exceptions.toml";
pub const ENVIRONMENTS: &str = "environments.toml";
pub const SOURCE_SYSTEMS: &str = "metadata/keys/source_systems.toml";
pub const ENTITIES: &str = "metadata/entities/";
const KEYS: &str = "metadata/keys/";

/// What a metadata version is a digest of.
pub const VERSIONED: [&str; 6] = [LAYERS, EXCEPTIONS, "project.toml", "metadata", "transforms", "tests"];

const MAX_FILE_BYTES: u64 = 4 << 20;

/// Their text, by path.
pub type Files = BTreeMap<String, String>;

#[derive(Default)]
pub struct Project {
    pub files: Files,
    pub version: String,
    pub layers: Layers,
    pub exceptions: Vec<Exception>,
    /// Each comes after those that it reads.
    pub entities: Vec<Entity>,
    pub key_tables: BTreeMap<String, KeyTable>,
    pub source_systems: Vec<SourceSystem>,
    /// Of the files that cannot be read, which are left out.
    pub problems: Vec<Problem>,
}

/// How a file spells a choice.
pub fn word(choice: &impl Serialize) -> String {
    plugin_sdk::json::text(&serde_json::json!(choice))
}

/// TOML's value without the quotes of text.
pub fn bare(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn text_of(folder: &Directory, path: &str) -> Result<Option<String>> {
    let file = match folder.open(path) {
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let text = String::from_utf8(file.read(MAX_FILE_BYTES)?)
        .map_err(|_| Error::invalid(format!("`{}` is not UTF-8 text", file.label())).with_hint("save it as UTF-8"))?;
    Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
}

pub fn versioned_files(folder: &Directory) -> Result<Files> {
    let mut paths = Vec::new();
    for top in VERSIONED {
        match folder.entry(top)? {
            Some(entry) if entry.is_directory => {
                let files = folder.entries(top, true)?.into_iter().filter(|it| !it.is_directory);
                paths.extend(files.map(|it| format!("{top}/{}", it.path)));
            }
            found => paths.extend(found.map(|it| it.path)),
        }
    }
    paths.retain(|path| path.split('/').all(|name| !name.starts_with('.') && name != "__pycache__"));
    paths.into_iter().map(|path| Ok((path.clone(), text_of(folder, &path)?.unwrap_or_default()))).collect()
}

impl Project {
    pub fn read(files: Files) -> Self {
        let version = meaning::digest(&serde_json::json!(files).to_string())[..16].to_owned();
        let mut project = Self { files, version, ..Self::default() };
        project.layers = project.parse(LAYERS).unwrap_or_default();
        project.exceptions = project.parse::<Exceptions>(EXCEPTIONS).unwrap_or_default().exception;
        project.source_systems = project.parse::<SourceSystems>(SOURCE_SYSTEMS).unwrap_or_default().source;
        for path in Vec::from_iter(project.files.keys().cloned()) {
            let Some(stem) = path.strip_suffix(".toml").filter(|_| path != SOURCE_SYSTEMS) else { continue };
            if stem.starts_with(ENTITIES) {
                let entity = project.parse::<Entity>(&path);
                project.entities.extend(entity.map(|it| Entity { document: project.document(&path), ..it }));
            } else if let Some(name) = stem.strip_prefix(KEYS)
                && let Some(table) = project.parse::<KeyTable>(&path)
            {
                project.key_tables.insert(table.name.clone().unwrap_or(name.into()), table);
            }
        }
        project.order();
        project
    }

    pub fn document(&self, path: &str) -> Document {
        Document { path: path.into(), text: self.files.get(path).cloned().unwrap_or_default() }
    }

    fn parse<T: DeserializeOwned>(&mut self, path: &str) -> Option<T> {
        self.document(path).parse().map_err(|problem| self.problems.push(problem)).ok()
    }

    /// Those in a loop come last, and the gate reports them.
    fn order(&mut self) {
        let mut waiting = std::mem::take(&mut self.entities);
        waiting.sort_by_cached_key(|it| (self.layer_index(it.layer()), it.name.clone()));
        while !waiting.is_empty() {
            let is_ready = |it: &Entity| it.reads().iter().all(|(_, read)| waiting.iter().all(|it| it.name != *read));
            let next = waiting.iter().position(is_ready).unwrap_or(0);
            self.entities.push(waiting.remove(next));
        }
    }

    pub fn layer_index(&self, name: &str) -> Option<usize> {
        self.layers.layer.iter().position(|it| it.name.eq_ignore_ascii_case(name))
    }

    pub fn layer(&self, name: &str) -> Result<&Layer> {
        self.layer_index(name).map(|index| &self.layers.layer[index]).ok_or_else(|| {
            let known = self.layers.layer.iter().map(|it| &it.name);
            Error::invalid(format!("there is no layer `{name}`")).with_hint(choose(name, known))
        })
    }

    pub fn entity(&self, name: &str) -> Result<&Entity> {
        self.entities.iter().find(|it| it.name == name).ok_or_else(|| {
            let known = self.entities.iter().map(|it| &it.name);
            Error::invalid(format!("there is no entity `{name}`")).with_hint(choose(name, known))
        })
    }

    /// An entity that declares no columns takes whatever comes.
    pub fn drift(&self, entity: &Entity) -> Drift {
        let index = self.layer_index(entity.layer());
        let chosen = entity.contract.drift.or_else(|| self.layers.layer[index?].drift);
        match chosen.unwrap_or(if index == Some(0) { Drift::Evolve } else { Drift::IgnoreNew }) {
            _ if entity.contract.columns.is_empty() => Drift::Evolve,
            drift => drift,
        }
    }

    /// This table's columns for the dimension's keys, and the column that gets its surrogate key.
    pub fn lookup_columns<'a>(&'a self, lookup: &'a entity::Lookup) -> (&'a [String], String) {
        let dimension = self.entity(&lookup.dimension).ok();
        let on = dimension.filter(|_| lookup.on.is_empty()).map_or(&lookup.on, |it| &it.contract.keys);
        (on, lookup.column.clone().or_else(|| dimension?.surrogate_key()).unwrap_or_default())
    }
}
