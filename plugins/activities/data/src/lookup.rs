//! The Lookup activity: returns a dataset's first row, or its first rows, as output.

use crate::dataset::Dataset;
use crate::settings::MAX_OUTPUT_BYTES;
use crate::source::Source;
use crate::translator::{Shape, Translator};
use plugin_sdk::json::{self, Value};
use plugin_sdk::rows::RowStream;
use plugin_sdk::{Activity, Error, Result};
use serde::Deserialize;
use serde_json::{Map, json};

/// Fabric drops the rest without a word.
const MAX_ROWS: u32 = 5000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lookup {
    #[serde(default)]
    source: Map<String, Value>,
    #[serde(default)]
    dataset_settings: Value,
    first_row_only: Option<bool>,
}

impl Activity for Lookup {
    fn run(self) -> Result<Value> {
        let settings = self.source.into();
        let dataset = match self.dataset_settings {
            Value::Null => Dataset::inside(&settings)?,
            beside => Dataset::new(&beside, &settings)?,
        };
        let first_row_only = self.first_row_only.unwrap_or(true);
        let wanted = if first_row_only { 1 } else { MAX_ROWS };
        let dataset = dataset.telling_database("lookupRows", wanted.into());
        let source = Source { dataset, settings: json::read(&settings).map_err(|error| error.within("source"))? };
        let mut rows = Vec::new();
        if let Some(opened) = source.open()? {
            let stream = Translator::default().apply(opened, &source.settings.additional_columns, &Shape::Documents)?;
            rows = take(&stream, wanted)?;
        }
        if !first_row_only {
            return Ok(json!({"count": rows.len(), "value": rows}));
        }
        // With no rows there is no `firstRow` either, which pipelines test with `contains`.
        Ok(rows.pop().map_or_else(|| json!({}), |row| json!({"firstRow": row})))
    }
}

fn take(stream: &RowStream, mut rows_left: u32) -> Result<Vec<Value>> {
    let (mut rows, mut bytes_left) = (Vec::new(), MAX_OUTPUT_BYTES);
    while rows_left > 0 {
        let Some((text, count)) = stream.next_json(rows_left, bytes_left).map_err(explain_size)? else { break };
        if let Value::Array(batch) = json::parse(&text)? {
            rows.extend(batch);
        }
        rows_left = rows_left.saturating_sub(count);
        bytes_left = bytes_left.saturating_sub(text.len() as u64);
    }
    Ok(rows)
}

fn explain_size(error: Error) -> Error {
    if error.code != "TooLarge" {
        return error;
    }
    Error::failed(format!("the Lookup's result is larger than Fabric's limit of 4 MB ({MAX_OUTPUT_BYTES} bytes)"))
        .with_hint("look up fewer rows or columns, or move the data with a Copy")
}
