//! DAX's formula engine.
//!
//! ```text
//! text ─▶ binder ─▶ closures over lists of contexts ─▶ scans ─▶ plans for the host's engine
//! ```
//!
//! A bound expression takes a whole list of contexts and gives a value for each. An iterator adds its rows to the list,
//! so a measure runs once for all the cells of a query. A scan turns the filters that differ between contexts into
//! grouping columns, and so makes one plan for each shape of context, never one for each cell.

mod binder;
mod bound;
mod context;
mod engine;
mod faults;
mod filters;
mod functions;
mod iteration;
mod lists;
mod measures;
mod query;
mod routes;
mod scans;
mod schema;
mod storage;

pub use query::{Answer, Reader};
pub use schema::declared_type;
pub use storage::{Database, Opened, Platform};

/// Of a table that the formula engine holds, and of the cells of one query.
pub const MAX_ROWS: usize = 10_000_000;

fn check_size(rows: usize) -> dax_values::Result<()> {
    match rows > MAX_ROWS {
        true => Err(dax_values::Error::failed(format_args!("The query needs a table of more than {MAX_ROWS} rows."))),
        false => Ok(()),
    }
}

/// As the REST API writes it.
pub fn json(value: &dax_values::Value) -> serde_json::Value {
    use dax_values::Value;
    match value {
        Value::Blank => serde_json::Value::Null,
        Value::Boolean(it) => (*it).into(),
        Value::Integer(it) => (*it).into(),
        Value::Date(it) => dax_values::calendar::iso(*it).into(),
        Value::Real(it) if !it.is_finite() => dotnet_format::format_double(*it).into(),
        Value::Text(it) => it.as_str().into(),
        number => number.as_number().map(|it| it + 0.0).into(),
    }
}
