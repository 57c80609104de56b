//! A lakehouse as an engine's catalog: which schemas and tables it has, and which folder a name means.

use crate::layout::{Lakehouse, TABLES, is_table};
use plugin_sdk::{Result, json};
use serde::Deserialize;
use serde_json::{Value, json};
use table_folders::{DEFAULT_SCHEMA, folders};

#[derive(Deserialize)]
struct Question {
    schema: Option<String>,
    table: Option<String>,
}

/// With a `table`, where that is or would be. Without, all that there is.
pub fn answer(lakehouse: &Lakehouse, parameters: &Value) -> Result<Value> {
    let Question { schema, table } = json::read(parameters)?;
    if let Some(name) = table {
        let table = lakehouse.table(schema.as_deref(), &name)?;
        return Ok(json!({"path": table.path, "exists": is_table(&table.directory)?}));
    }
    let mut schemas = if lakehouse.has_schemas() { folders(&lakehouse.root(TABLES)?)? } else { Vec::new() };
    let default = lakehouse.properties.default_schema.as_deref().unwrap_or(DEFAULT_SCHEMA);
    if !schemas.iter().any(|schema| schema.eq_ignore_ascii_case(default)) {
        schemas.push(default.to_owned());
    }
    let tables = lakehouse.tables()?.into_iter().map(|table| json!({"schema": table.schema, "name": table.name}));
    Ok(json!({"schemas": schemas, "tables": Vec::from_iter(tables)}))
}
