//! An entity's file: one table, where its rows come from, and what is done to them.

use super::types::{Type, one_or_many};
use super::{Document, Drift};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use toml::Value;

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Entity {
    /// `layer.table`.
    pub name: String,
    pub owner: Option<String>,
    pub description: Option<String>,
    pub source: Source,
    #[serde(default)]
    pub load: Load,
    #[serde(default)]
    pub contract: Contract,
    #[serde(default)]
    pub clean: Vec<Clean>,
    #[serde(default)]
    pub keys: Vec<Keys>,
    #[serde(default)]
    pub derive: Vec<Derive>,
    #[serde(default)]
    pub lookup: Vec<Lookup>,
    #[serde(default)]
    pub check: Vec<Check>,
    #[serde(default)]
    pub hooks: Hooks,
    #[serde(default)]
    pub step: Step,
    #[serde(default)]
    pub python: Python,
    pub freshness: Option<Freshness>,
    pub objectives: Option<Objectives>,
    /// Describes the table to people.
    pub catalog: Option<toml::Table>,
    #[serde(skip)]
    pub document: Document,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    pub entity: Option<String>,
    pub files: Option<String>,
    pub landing: Option<String>,
    pub table: Option<String>,
    pub link: Option<String>,
    /// The source's name, and the table's.
    pub rename: IndexMap<String, String>,
    pub new_files_only: Option<bool>,
    pub format: Option<FileFormat>,
    pub delimiter: Option<String>,
    /// From 1, among the lines that are not empty.
    pub header_row: Option<std::num::NonZeroU32>,
    pub encoding: Option<String>,
    pub null_value: Option<String>,
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
    pub date_format: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileFormat {
    Csv,
    Json,
    Parquet,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Decimal {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Load {
    pub mode: Mode,
    pub watermark: Option<String>,
    pub surrogate_key: Option<String>,
    /// The columns whose change starts a new version.
    pub track: Option<Vec<String>>,
    /// The column that says when it does.
    pub effective: Option<String>,
    pub batch_by: Option<String>,
    pub memory_guard: Option<bool>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Full,
    Incremental,
    Scd1,
    Scd2,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contract {
    #[serde(deserialize_with = "one_or_many")]
    pub keys: Vec<String>,
    pub drift: Option<Drift>,
    /// Those that a source may lack.
    pub optional: Vec<String>,
    pub columns: IndexMap<String, Type>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Clean {
    #[serde(deserialize_with = "one_or_many")]
    pub column: Vec<String>,
    pub trim: bool,
    pub case: Option<Case>,
    pub replace: IndexMap<String, String>,
    pub null_if: Vec<String>,
    pub fill_null: Option<Value>,
    pub dedupe_keep: Option<Keep>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Case {
    Lower,
    Upper,
    Title,
}

/// Which of the rows with one key stays. Among equals, `newest` takes the last to arrive and `oldest` the first.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Keep {
    pub is_newest: bool,
    pub by: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    pub table: String,
    #[serde(deserialize_with = "one_or_many")]
    pub business_key: Vec<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Derive {
    pub column: String,
    pub expr: String,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub dimension: String,
    /// This table's columns for the dimension's keys. By default they have the same names.
    #[serde(default, deserialize_with = "one_or_many")]
    pub on: Vec<String>,
    pub as_of: Option<String>,
    /// By default, the name of the dimension's surrogate key.
    pub column: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    pub name: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub column: Vec<String>,
    pub not_null: bool,
    pub unique: bool,
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub allowed: Vec<Value>,
    pub pattern: Option<String>,
    pub expr: Option<String>,
    pub python: Option<String>,
    pub on_fail: OnFail,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OnFail {
    Warn,
    Quarantine,
    #[default]
    Stop,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    pub after_clean: Option<String>,
    pub before_write: Option<String>,
    pub reads: Vec<String>,
    pub adds: Vec<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub custom: Option<String>,
    pub reads: Vec<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Python {
    /// What the functions are given.
    pub frames: Option<Library>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Library {
    Polars,
    Pandas,
    Arrow,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Freshness {
    pub within_hours: Option<f64>,
    pub by: Option<String>,
    pub envs: Option<Vec<super::Stage>>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Objectives {
    pub criticality: Option<Criticality>,
    pub success_rate: Option<f64>,
    pub runs: Option<u32>,
    pub envs: Option<Vec<super::Stage>>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Criticality {
    Critical,
    High,
    Standard,
    Low,
}

impl TryFrom<String> for Keep {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once(':').map_or((text.as_str(), None), |(end, by)| (end, Some(by.trim().to_owned()))) {
            (end @ ("first" | "last"), None) => Ok(Self { is_newest: end == "last", by: None }),
            (end @ ("oldest" | "newest"), by @ Some(_)) => Ok(Self { is_newest: end == "newest", by }),
            _ => Err(format!("unknown choice `{text}`, expected `first`, `last`, `newest:COLUMN` or `oldest:COLUMN`")),
        }
    }
}

impl From<Keep> for String {
    fn from(Keep { is_newest, by }: Keep) -> Self {
        match by {
            Some(by) => format!("{}:{by}", if is_newest { "newest" } else { "oldest" }),
            None => if is_newest { "last" } else { "first" }.into(),
        }
    }
}

impl Mode {
    pub fn is_dimension(self) -> bool {
        matches!(self, Self::Scd1 | Self::Scd2)
    }
}

impl Keys {
    pub fn column(&self) -> String {
        format!("{}_sk", self.table)
    }
}

impl Entity {
    pub fn layer(&self) -> &str {
        self.name.split_once('.').map_or("", |it| it.0)
    }

    pub fn table(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |it| it.1)
    }

    /// `None` unless it is a dimension.
    pub fn surrogate_key(&self) -> Option<String> {
        let default = || format!("{}_key", self.table().strip_prefix("dim_").unwrap_or(self.table()));
        self.load.mode.is_dimension().then(|| self.load.surrogate_key.clone().unwrap_or_else(default))
    }

    /// The entities that it reads, each with the place that names it.
    pub fn reads(&self) -> Vec<(String, &str)> {
        let source = self.source.entity.iter().map(|it| ("source/entity".to_owned(), it.as_str()));
        let lookups = self.lookup.iter().enumerate().map(|(at, it)| (format!("lookup/{at}/dimension"), &*it.dimension));
        let python = [("hooks/reads", &self.hooks.reads), ("step/reads", &self.step.reads)];
        let python =
            python.into_iter().flat_map(|(place, all)| all.iter().map(move |it| (place.to_owned(), it.as_str())));
        source.chain(lookups).chain(python).collect()
    }

    /// Its Python functions, likewise.
    pub fn functions(&self) -> Vec<(String, &str)> {
        let Hooks { after_clean, before_write, .. } = &self.hooks;
        let fixed = [
            ("step/custom", &self.step.custom),
            ("hooks/after_clean", after_clean),
            ("hooks/before_write", before_write),
        ];
        let checks = self.check.iter().enumerate().map(|(at, it)| (format!("check/{at}/python"), &it.python));
        let all = fixed.into_iter().map(|(place, it)| (place.to_owned(), it)).chain(checks);
        all.filter_map(|(place, function)| Some((place, function.as_deref()?))).collect()
    }

    /// Whether Python may have changed any column.
    pub fn is_opaque(&self) -> bool {
        self.step.custom.is_some() || self.hooks.after_clean.is_some() || self.hooks.before_write.is_some()
    }
}
