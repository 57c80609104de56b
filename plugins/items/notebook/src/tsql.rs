//! The job of a T-SQL notebook. Each cell is a Script activity, and so has a session of its own, as in Fabric.

use crate::definition::{CodeCell, Properties};
use plugin_sdk::catalog::Item;
use plugin_sdk::jobs::{self, Status, Step};
use plugin_sdk::{Error, ErrorKind, Outcome, Result, json, log};
use serde_json::{Value, json};

pub const KERNEL: &str = "sqldatawarehouse";

const PRINTED_ROWS: usize = 20;

pub fn run(item: &Item, Properties { metadata, cells, .. }: &Properties) -> Result<Value> {
    if let Some(cell) = cells.iter().find(|cell| !is_tsql(cell)) {
        let message = format!("{}, cell {}: a T-SQL notebook runs only T-SQL", item.name, cell.number);
        return Err(Error::invalid(message).with_hint("freeze the cell, or move it to a notebook of its own"));
    }
    let warehouse = metadata.get("dependencies").and_then(|it| it["warehouse"]["default_warehouse"].as_str());
    let warehouse = warehouse.ok_or_else(|| {
        Error::invalid(format!("the T-SQL notebook `{}` has no warehouse", item.name))
            .with_hint("set `dependencies.warehouse.default_warehouse` in its metadata")
    })?;
    let store = json!({"properties": {"type": "DataWarehouse", "typeProperties": {"artifactId": warehouse}}});
    for cell in cells {
        let step = jobs::begin_step(None, &format!("Cell {}", cell.number), "Cell", None)?;
        let ran = script(step, &store, &cell.text);
        let ran = ran.map_err(|error| error.within(format_args!("{}, cell {}", item.name, cell.number)));
        let status = match &ran {
            Ok(_) => Status::Succeeded,
            Err(error) if error.kind == ErrorKind::Cancelled => Status::Cancelled,
            Err(_) => Status::Failed,
        };
        let output = shown(ran.as_ref().unwrap_or(&Value::Null));
        jobs::end_step(step, status, 1, &Value::Null, &Outcome { output, error: ran.clone().err() })?;
        ran?;
    }
    Ok(json!({"returnValue": null}))
}

fn is_tsql(cell: &CodeCell) -> bool {
    cell.text.trim().is_empty() || cell.metadata.get("language").is_none_or(|it| it == "sql" || it == "tsql")
}

fn script(step: Step, store: &Value, text: &str) -> Result<Value> {
    let blocks = Vec::from_iter(tsql_syntax::split_script(text).map(|(_, text)| json!({"text": text})));
    if blocks.is_empty() {
        return Ok(Value::Null);
    }
    let settings = json!({"scripts": blocks, "linkedService": store, "logSettings": {}});
    jobs::start_activity(step, "Script", &settings)?;
    let Outcome { output, error } = jobs::wait_any()?.outcome.unwrap_or_default();
    error.map_or(Ok(output), Err)
}

/// In the shape of any other cell's output.
fn shown(script: &Value) -> Value {
    let (mut text, mut displays) = (json::text(&script["outputLogs"]).replace("\r\n", "\n"), Vec::new());
    for result in script["resultSets"].as_array().into_iter().flatten() {
        let records = Vec::from_iter(result["rows"].as_array().into_iter().flatten().filter_map(Value::as_object));
        let columns = Vec::from_iter(records.first().into_iter().flat_map(|it| it.keys().cloned()));
        let rows = Vec::from_iter(records.iter().map(|record| Vec::from_iter(record.values())));
        let cell = |value: &&Value| if value.is_null() { "NULL".to_owned() } else { json::text(value) };
        let lines = rows.iter().take(PRINTED_ROWS).map(|row| Vec::from_iter(row.iter().map(cell)).join(" | "));
        let count = format!("({} row{})", rows.len(), if rows.len() == 1 { "" } else { "s" });
        let table = Vec::from_iter([columns.join(" | ")].into_iter().chain(lines).chain([count])).join("\n");
        text += &format!("{table}\n");
        let kept = json!({"columns": columns, "rows": rows, "truncated": script["outputTruncated"]});
        displays.push(json!({"text/plain": table, "application/json": kept}));
    }
    if let Some(lines) = text.strip_suffix('\n') {
        log!("{lines}");
    }
    json!({"text": text, "displays": displays})
}
