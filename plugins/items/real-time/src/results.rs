//! Results for the command line and for jobs, and rows from outside.

use crate::platform::with_session;
use kql_database::{Request, Version, Written};
use kql_values::Type;
use plugin_sdk::catalog::Item;
use plugin_sdk::rows::{self, Column, Conversion, DataType, ProjectedColumn, RowStream, ValueSource};
use plugin_sdk::{Result, json};
use serde_json::Value;

/// One query, or any number of commands, as a file would hold them.
pub fn of_script(database: &Item, text: &str) -> Result<Vec<Written>> {
    with_session(database, |session| {
        let run = |text: &str| session.results(&Request { text: text.into(), ..Request::default() }, Version::Two);
        if !kql_syntax::is_command(text) {
            return run(text);
        }
        let commands = kql_syntax::script(text).map_err(|it| it.located(text))?;
        // Blank lines in front keep an error's line that of the whole text.
        let placed = |span: std::ops::Range<usize>| "\n".repeat(text[..span.start].matches('\n').count()) + &text[span];
        commands.into_iter().try_fold(Vec::new(), |_, it| run(&placed(it.span)))
    })
}

/// An array of objects.
pub fn objects(result: &Written) -> Result<Value> {
    let rows: Vec<Vec<Value>> = json::read(&json::parse(&result.rows)?)?;
    Ok(rows.into_iter().map(|row| result.columns.iter().map(|it| it.0.clone()).zip(row).collect::<Value>()).collect())
}

/// Values are as the REST API writes them.
pub fn send(result: Written) -> Result<()> {
    let field = |(name, data_type): (String, Type)| {
        let data_type = match data_type {
            Type::Bool => DataType::Boolean,
            Type::Int | Type::Long => DataType::Int64,
            Type::Real => DataType::Float64,
            Type::Dynamic => DataType::Json,
            _ => DataType::Text,
        };
        (name, data_type)
    };
    rows::send_rows(plugin_data::from_arrays(&result.rows, result.columns.into_iter().map(field))?)
}

/// Nested values become JSON text.
pub fn attachable(rows: RowStream) -> Result<RowStream> {
    let column = |(index, Column { name, data_type })| {
        let types =
            Vec::from_iter(matches!(data_type, DataType::Other(_) | DataType::Binary).then_some(DataType::Text));
        ProjectedColumn { name, source: ValueSource::Column(index), types }
    };
    let columns = Vec::from_iter((0..).zip(rows.columns()).map(column));
    let (boolean_as_number, date_time_format, date_format, time_format, culture) = Default::default();
    rows::project(
        rows,
        &columns,
        &Conversion { allow_truncation: true, boolean_as_number, date_time_format, date_format, time_format, culture },
    )
}
