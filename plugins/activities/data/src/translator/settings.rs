//! A Copy's `translator` as it is written, with the older spellings of mappings turned into the current one.

use super::json_path::JsonPath;
use crate::settings::non_empty;
use plugin_sdk::json::{self, Value};
use plugin_sdk::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, json};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    mappings: Value,
    column_mappings: Value,
    schema_mapping: Value,
    #[serde(deserialize_with = "non_empty")]
    collection_reference: Option<String>,
    map_complex_values_to_string: bool,
    type_conversion: Option<bool>,
    type_conversion_settings: ConversionSettings,
    column_flatten_settings: Option<FlattenSettings>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FlattenSettings {
    treat_struct_as_string: bool,
    flatten_column_delimiter: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConversionSettings {
    pub allow_data_truncation: Option<bool>,
    pub treat_boolean_as_number: bool,
    #[serde(deserialize_with = "non_empty")]
    pub date_format: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub date_time_format: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub date_time_offset_format: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub time_format: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub time_span_format: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub culture: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Mapping {
    pub source: End,
    pub sink: End,
}

/// One end of a mapping.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct End {
    #[serde(deserialize_with = "non_empty")]
    pub name: Option<String>,
    /// Counts from 1.
    pub ordinal: Option<u32>,
    #[serde(deserialize_with = "non_empty")]
    pub path: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub r#type: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub physical_type: Option<String>,
    /// Also written, with other meanings, for types that are not decimals.
    pub precision: Option<i64>,
    pub scale: Option<i64>,
    pub length: Value,
    #[serde(deserialize_with = "non_empty")]
    pub format: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub culture: Option<String>,
}

impl End {
    pub fn json_path(&self) -> Result<Option<JsonPath>> {
        self.path.as_deref().map(JsonPath::parse).transpose()
    }

    /// The name of the column, which a path of one key also gives.
    pub fn column_name(&self) -> Result<Option<String>> {
        let key = self.json_path()?.and_then(|path| path.only_key().map(str::to_owned));
        Ok(self.name.clone().or(key))
    }
}

#[derive(Default)]
pub struct Translator {
    pub(super) mappings: Vec<Mapping>,
    pub(super) collection: Option<JsonPath>,
    pub(super) complex_values_as_text: bool,
    /// What joins nested keys into a column name, when nested objects are to become columns.
    pub(super) key_separator: Option<String>,
    pub(super) conversion: ConversionSettings,
}

impl Translator {
    /// What the mappings say of the sink's own types, for a connector that creates its table.
    pub fn sink_columns(&self) -> Value {
        let columns = self.mappings.iter().map(|Mapping { source, sink }| {
            let End { physical_type, length, precision, scale, .. } = sink;
            let name = sink.name.as_ref().or(source.name.as_ref());
            json!({"name": name, "physicalType": physical_type, "length": length, "precision": precision, "scale": scale})
        });
        columns.collect()
    }

    pub fn read(translator: &Value) -> Result<Self> {
        let written: Written = object_or_text(translator)?;
        let mut mappings: Vec<Mapping> = object_or_text(&written.mappings).map_err(|e| e.within("mappings"))?;
        if mappings.is_empty() {
            let named = |name: String| End { name: Some(name), ..End::default() };
            let pairs = older_pairs(&written.column_mappings).map_err(|error| error.within("columnMappings"))?;
            mappings.extend(pairs.into_iter().map(|(from, to)| Mapping { source: named(from), sink: named(to) }));
            let pairs = older_pairs(&written.schema_mapping).map_err(|error| error.within("schemaMapping"))?;
            mappings.extend(pairs.into_iter().map(|(from, to)| Mapping { source: either(from), sink: either(to) }));
        }
        let flatten = written.column_flatten_settings.filter(|settings| !settings.treat_struct_as_string);
        let converts = written.type_conversion.unwrap_or(true);
        Ok(Self {
            mappings,
            collection: written.collection_reference.as_deref().map(JsonPath::parse).transpose()?,
            complex_values_as_text: written.map_complex_values_to_string,
            key_separator: flatten.map(|settings| settings.flatten_column_delimiter.unwrap_or_else(|| ".".to_owned())),
            conversion: if converts { written.type_conversion_settings } else { ConversionSettings::default() },
        })
    }

    pub fn has_mappings(&self) -> bool {
        !self.mappings.is_empty()
    }

    /// Whether one document may become any number of rows.
    pub fn unrolls(&self) -> bool {
        self.collection.is_some()
    }
}

/// Metadata-driven pipelines keep translators and mappings in a table, from where they arrive as text.
fn object_or_text<T: Default + DeserializeOwned>(value: &Value) -> Result<T> {
    let read = |value: &Value| json::read::<Option<T>>(value).map(Option::unwrap_or_default);
    match value {
        Value::String(text) if text.trim().is_empty() => Ok(T::default()),
        Value::String(text) => read(&json::parse(text)?),
        other => read(other),
    }
}

/// Reads `{"a": "b"}` or `"a: b, c: d"`.
fn older_pairs(value: &Value) -> Result<Vec<(String, String)>> {
    let Some(text) = value.as_str().filter(|text| !text.trim_start().starts_with('{')) else {
        let pairs: Map<String, Value> = object_or_text(value)?;
        return pairs.into_iter().map(|(from, to)| Ok((from, json::read(&to)?))).collect();
    };
    let pair = |pair: &str| match pair.split_once(':') {
        Some((from, to)) => Ok((from.trim().to_owned(), to.trim().to_owned())),
        None => Err(Error::invalid(format!("`{}` is not of the form `source: sink`", pair.trim()))),
    };
    text.split(',').filter(|pair| !pair.trim().is_empty()).map(pair).collect()
}

/// `schemaMapping` does not say whether it holds a name or a path. That depends on the dataset.
fn either(text: String) -> End {
    let path = JsonPath::parse(&text).is_ok().then(|| text.clone());
    End { name: (path.is_none() || !text.starts_with(['$', '['])).then_some(text), path, ..End::default() }
}
