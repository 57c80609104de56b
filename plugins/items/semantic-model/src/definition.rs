//! Reads a model from its files and from `muslin.toml`, once for each version of them.

use crate::errors::of_dax;
use crate::sandbox::Sandbox;
use dax_query::Database;
use plugin_sdk::catalog::Item;
use plugin_sdk::{Error, Result, json};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use tabular_model::{Model, same_name};

pub const BIM: &str = "model.bim";
const DIRECT_LAKE_LEVEL: u32 = 1604;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Whether Direct Lake tables follow their sources without a refresh.
    pub automatic_updates: Option<bool>,
    /// By table, a path in the workspace: `Name.Lakehouse/Tables/...` or `Name.Lakehouse/Files/...`.
    pub tables: BTreeMap<String, String>,
    /// By role, its members. Git does not hold them.
    pub roles: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize, Serialize)]
pub struct Prepared {
    pub model: Model,
    pub settings: Settings,
    /// Of all that decides the stored rows.
    pub digest: String,
}

fn read(item: &Item) -> Result<tabular_model::Database> {
    if let Some(database) = item.json_part(BIM)? {
        return Ok(database);
    }
    let mut paths = Vec::from_iter(
        item.part_paths()?.into_iter().filter(|it| it.ends_with(".tmdl") && it.starts_with("definition/")),
    );
    paths.retain(|it| !it.starts_with("definition/cultures/"));
    paths.sort();
    let files = paths
        .iter()
        .map(|it| Ok((item.file(it), item.part_text(it)?.unwrap_or_default())))
        .collect::<Result<Vec<_>>>()?;
    if files.is_empty() {
        return Err(Error::invalid(format!("`{}` has neither `{BIM}` nor a folder `definition` of TMDL", item.name)));
    }
    json::read(&tabular_model::from_tmdl(&files).map_err(Error::invalid)?)
        .map_err(|it| it.within(item.file("definition")))
}

impl Prepared {
    pub fn new(item: &Item, settings: Settings) -> Result<Self> {
        let tabular_model::Database { compatibility_level, model } = read(item)?;
        if compatibility_level.is_some_and(|it| it < DIRECT_LAKE_LEVEL)
            && model.tables.iter().any(|it| model.mode(it).is("directLake"))
        {
            return Err(Error::invalid(format!(
                "`{}` uses Direct Lake, which needs a compatibility level of {DIRECT_LAKE_LEVEL} or more",
                item.name
            )));
        }
        let tables = settings
            .tables
            .keys()
            .filter(|name| !model.tables.iter().any(|it| same_name(&it.name, name)))
            .map(|it| ("table", it));
        let roles = settings
            .roles
            .keys()
            .filter(|name| !model.roles.iter().any(|it| same_name(&it.name, name)))
            .map(|it| ("role", it));
        if let Some((kind, name)) = tables.chain(roles).next() {
            return Err(Error::invalid(format!(
                "muslin.toml names the {kind} `{name}`, which `{}` does not have",
                item.name
            )));
        }
        let sandbox = Sandbox::new(item, &model, &settings)?;
        let model = Database::new(model.clone(), &sandbox).and_then(Database::complete).map_err(of_dax)?;
        let digest = hex::encode(Sha256::digest(serde_json::to_vec(&(&model, &settings)).map_err(Error::failed)?));
        Ok(Self { model, settings, digest })
    }
}
