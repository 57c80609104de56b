//! A sink's settings.

use crate::{Arguments, given};
use plugin_sdk::json::Value;
use plugin_sdk::{Error, Result};
use serde::Deserialize;
use serde_json::Map;
use std::time::Duration;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SinkSettings {
    pre_copy_script: String,
    table_option: TableOption,
    write_behavior: Behavior,
    write_method: Behavior,
    upsert_settings: UpsertSettings,
    keys: Vec<String>,
    pub(crate) sql_writer_stored_procedure_name: String,
    pub(crate) sql_writer_table_type: String,
    pub(crate) stored_procedure_table_type_parameter_name: String,
    pub(crate) stored_procedure_parameters: Arguments,
    pub(crate) copy_command_settings: CopyCommand,
    write_batch_timeout: String,
    /// Not Fabric's: the activity adds the sink's end of each of its mappings.
    pub(crate) mapped_columns: Vec<MappedColumn>,
}

#[derive(Default, Deserialize, PartialEq)]
enum TableOption {
    #[default]
    #[serde(alias = "")]
    None,
    AutoCreate,
}

#[derive(Default, Deserialize, PartialEq)]
enum Behavior {
    #[default]
    #[serde(alias = "", alias = "BulkInsert", alias = "CopyCommand")]
    Insert,
    Upsert,
    StoredProcedure,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UpsertSettings {
    keys: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CopyCommand {
    pub default_values: Vec<DefaultValue>,
    pub additional_options: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DefaultValue {
    pub column_name: String,
    pub default_value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct MappedColumn {
    pub name: String,
    pub physical_type: String,
    pub length: String,
    pub precision: Option<i64>,
    pub scale: Option<i64>,
}

impl SinkSettings {
    pub fn timeout(&self) -> Result<Duration> {
        crate::timeout("writeBatchTimeout", &self.write_batch_timeout, DEFAULT_TIMEOUT)
    }

    pub fn script(&self) -> Option<&str> {
        given(&self.pre_copy_script)
    }

    pub fn may_redefine_table(&self) -> bool {
        let mut words = self.pre_copy_script.split(|it: char| !it.is_alphanumeric() && it != '_');
        words.any(|word| ["alter", "create", "drop"].iter().any(|verb| verb.eq_ignore_ascii_case(word)))
    }

    pub fn creates_table(&self) -> bool {
        self.table_option == TableOption::AutoCreate
    }

    pub fn upserts(&self) -> bool {
        self.asks_for(&Behavior::Upsert)
    }

    pub fn calls_procedure(&self) -> bool {
        given(&self.sql_writer_stored_procedure_name).is_some() || self.asks_for(&Behavior::StoredProcedure)
    }

    /// Empty unless it upserts. `table` is for the message.
    pub fn keys(&self, primary: impl FnOnce() -> Result<Vec<String>>, table: &str) -> Result<Vec<String>> {
        if !self.upserts() {
            return Ok(Vec::new());
        }
        let named = [&self.upsert_settings.keys[..], &self.keys].concat();
        Some(if named.is_empty() { primary()? } else { named }).filter(|keys| !keys.is_empty()).ok_or_else(|| {
            Error::failed(format!("{table} has no primary key to upsert by"))
                .with_hint("name the key columns in `upsertSettings.keys`")
        })
    }

    fn asks_for(&self, behavior: &Behavior) -> bool {
        [&self.write_behavior, &self.write_method].contains(&behavior)
    }
}

/// The failures of a write that read the same in every dialect.
pub mod refusal {
    use super::Error;

    pub fn no_column<'a>(name: &str, known: impl Iterator<Item = &'a String>) -> Error {
        let known = crate::list(known.map(|name| format!("`{name}`")));
        Error::failed(format!("the sink has no column `{name}`; it has {known}"))
            .with_code("UserErrorInvalidColumnMappingColumnNotFound")
            .with_hint("names match by letter case too; map the columns in `translator`")
    }

    pub fn key_not_copied(key: &str) -> Error {
        Error::failed(format!("the upsert's key `{key}` is not among the columns that are copied"))
            .with_hint("map a column to it, or name other keys in `upsertSettings.keys`")
    }

    pub fn duplicate_keys(names: &str, values: &str) -> Error {
        Error::failed(format!("the source has duplicate keys: ({names}) = {values}"))
            .with_hint("an upsert needs one row for each key")
    }
}
