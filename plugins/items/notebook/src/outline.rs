//! A notebook's parameters and cells, for the portal.

use crate::definition::{CodeCell, Properties};
use plugin_sdk::Result;
use plugin_sdk::catalog::Item;
use serde_json::{Value, json};

pub fn of(item: &Item) -> Result<Value> {
    let cells = item.properties::<Option<Properties>>()?.map(|it| it.cells).unwrap_or_default();
    let parameters = cells.iter().filter(|it| it.holds_parameters).flat_map(|it| it.text.lines()).filter_map(parameter);
    let step = |cell: &CodeCell| json!({"name": format!("Cell {}", cell.number), "type": "Cell", "code": cell.text});
    Ok(json!({"parameters": Value::from_iter(parameters), "steps": Value::from_iter(cells.iter().map(step))}))
}

/// A line such as `day = "2026-03-02"` or `limit: int = 10`. A run takes any other name too.
fn parameter(line: &str) -> Option<Value> {
    let (target, default) = line.split_once('=').filter(|it| !it.1.starts_with('='))?;
    let (name, kind) = target.split_once(':').map_or((target, None), |(name, kind)| (name, Some(kind.trim())));
    let name = name.trim_end();
    let is_name = !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    is_name.then(|| json!({"name": name, "type": kind, "default": default.trim()}))
}
