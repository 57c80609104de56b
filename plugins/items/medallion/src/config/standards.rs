//! `layers.toml`, `exceptions.toml`, `environments.toml`, and the files of keys and source systems.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layers {
    pub rules: Rules,
    pub layer: Vec<Layer>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub same_layer_reads: SameLayerReads,
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SameLayerReads {
    #[default]
    Dag,
    Never,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    pub name: String,
    pub description: Option<String>,
    pub drift: Option<Drift>,
    #[serde(default)]
    pub required_checks: Vec<RequiredCheck>,
    pub reads_from: Option<Vec<String>>,
    #[serde(default)]
    pub require_keys: bool,
    pub retention_days: Option<u32>,
    pub workspace: Option<Designation>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    Evolve,
    IgnoreNew,
    Strict,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RequiredCheck {
    KeyNotNull,
    KeyUnique,
}

#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Designation {
    Ingest,
    Product,
    Serve,
    Sandbox,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Exceptions {
    pub exception: Vec<Exception>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    pub entity: String,
    pub rule: Rule,
    pub reason: String,
    pub approver: String,
    /// A date, with or without quotes, or `permanent`.
    pub expires: Option<toml::Value>,
    #[serde(default)]
    pub permanent: bool,
}

/// Those that an exception can lift.
#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    CustomCodeOwner,
    CustomCodeTest,
    KeyNotNull,
    KeyUnique,
    ReadsFrom,
    RequireKeys,
    SameLayerReads,
}

#[derive(Clone, Copy, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Dev,
    Test,
    Prod,
}

/// A workspace is given by its name or its id.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    #[serde(alias = "workspace_id")]
    pub workspace: Option<String>,
    #[serde(alias = "keys_workspace_id")]
    pub keys_workspace: Option<String>,
    pub workspaces: BTreeMap<Designation, String>,
    pub compute: Option<String>,
    pub keys: Option<String>,
    pub require_commit: bool,
    pub separate_promoter: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KeyTable {
    pub name: Option<String>,
    pub description: Option<String>,
    pub owner: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSystems {
    pub source: Vec<SourceSystem>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceSystem {
    pub id: i32,
    pub code: String,
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub owner: Option<String>,
    pub active: Option<bool>,
    /// Their keys are among [`CONNECTION_FIELDS`].
    #[serde(default)]
    pub connection: BTreeMap<Stage, IndexMap<String, toml::Value>>,
}

pub const CONNECTION_FIELDS: [&str; 14] = [
    "server_host",
    "port",
    "database",
    "schema",
    "base_url",
    "file_path",
    "authentication",
    "tenant",
    "username",
    "key_vault_url",
    "secret_name",
    "connection_id",
    "gateway",
    "options",
];

impl Layer {
    pub fn title(&self) -> String {
        let mut letters = self.name.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }

    pub fn lakehouse(&self) -> String {
        format!("LH_{}", self.title())
    }
}

impl Stage {
    pub const ALL: [Self; 3] = [Self::Dev, Self::Test, Self::Prod];

    /// The one that is promoted to it.
    pub fn before(self) -> Option<Self> {
        Self::ALL.into_iter().take_while(|it| *it != self).last()
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&super::word(self))
    }
}
