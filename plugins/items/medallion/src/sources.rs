//! Puts the key tables and the source systems where notebooks and pipelines find them.

use crate::config::{CONNECTION_FIELDS, SourceSystem, Stage, bare};
use crate::site::{self, KEYS, META, Site};
use crate::{load, meta, sql};
use plugin_sdk::Result;
use plugin_sdk::rows::DataType::{Boolean, Int32, Text};
use serde_json::{Value, json};

pub const LIBRARY: (&str, &str) = ("VariableLibrary", "VL_Sources");

const SCHEMAS: &str = "https://developer.microsoft.com/json-schemas/fabric/item/variableLibrary/definition";

pub fn publish(site: &Site) -> Result<()> {
    load::keys::create_tables(site)?;
    let (systems, workspace) = (&site.project.source_systems, &site.lakehouse(META)?.workspace_id);
    if systems.is_empty() && site::namesake(workspace, LIBRARY.0, LIBRARY.1)?.is_none() {
        return Ok(());
    }
    let listed = systems.iter().map(|it| {
        json!({"id": it.id, "code": it.code, "name": it.name, "type": it.kind, "owner": it.owner, "active": it.active.unwrap_or(true)})
    });
    let columns = [("id", Int32), ("code", Text), ("name", Text), ("type", Text), ("owner", Text), ("active", Boolean)];
    let rows = sql::rows_of(&Vec::from_iter(listed), &columns.map(|(name, it)| sql::column(name, it)))?;
    meta::replace(&site.table_in(KEYS, "config/source_system")?, rows)?;

    let connections = systems.iter().flat_map(|system| {
        system.connection.iter().map(|(stage, fields)| {
            let mut row = json!({"source_id": system.id, "code": system.code, "environment": stage});
            fields.iter().for_each(|(name, value)| row[name] = bare(value).into());
            row
        })
    });
    let texts = ["code", "environment"].into_iter().chain(CONNECTION_FIELDS).map(|it| sql::column(it, Text));
    let columns = Vec::from_iter([sql::column("source_id", Int32)].into_iter().chain(texts));
    meta::replace(
        &site.table_in(KEYS, "config/source_connection")?,
        sql::rows_of(&Vec::from_iter(connections), &columns)?,
    )?;

    let variables = Vec::from_iter(systems.iter().flat_map(|it| variables(it, site.stage)));
    let files = [
        (
            "variables.json",
            json!({"$schema": format!("{SCHEMAS}/variables/1.0.0/schema.json"), "variables": variables}),
        ),
        ("settings.json", json!({"$schema": format!("{SCHEMAS}/settings/1.0.0/schema.json"), "valueSetsOrder": []})),
    ];
    let files = files.map(|(path, content)| (path.to_owned(), format!("{content:#}").into_bytes()));
    site.publish(workspace, LIBRARY, &format!("The source systems, as {} reaches them", site.stage), files.into())
}

/// Every environment has the same names. One that it gives no value is empty, and never another environment's.
fn variables(system: &SourceSystem, stage: Stage) -> Vec<Value> {
    let variable = |name: &str, kind, value| json!({"name": format!("{}_{name}", system.code), "note": "", "type": kind, "value": value});
    let fields =
        CONNECTION_FIELDS.into_iter().filter(|name| system.connection.values().any(|it| it.contains_key(*name)));
    let value = |name| system.connection.get(&stage).and_then(|it| it.get(name)).map(bare).unwrap_or_default();
    let own = [
        variable("id", "Integer", json!(system.id)),
        variable("active", "Boolean", json!(system.active.unwrap_or(true))),
    ];
    own.into_iter().chain(fields.map(|name| variable(name, "String", json!(value(name))))).collect()
}
