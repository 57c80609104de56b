//! SQL items in pipelines: the Script and stored-procedure activities, and the connector for Copy and Lookup.
//!
//! `sql-transfer` writes their T-SQL. These modules find the database, and run it there.

mod connector;
mod json;
mod local;
mod procedure;
mod script;
mod target;

use procedure::SqlServerStoredProcedure;
use script::Script;

/// Gives an error of the SQL itself the activity's own code.
fn coded(error: plugin_sdk::Error, code: &str) -> plugin_sdk::Error {
    if error.code == "SqlOperationFailed" { error.with_code(code) } else { error }
}

plugin_sdk::export_activity!(Script, SqlServerStoredProcedure);
plugin_sdk::export_connector!(connector::Items);
