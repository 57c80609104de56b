//! The connector for SQL databases. The dataset's type says how settings are spelled, and the URL that its connection
//! is bound to says which dialect is spoken, so one database can stand in for another.

mod postgres;
mod sink;
mod source;

use plugin_sdk::connectors::Request;
use plugin_sdk::json::Value;
use plugin_sdk::rows::{Column, RowStream};
use plugin_sdk::{Connector, Result};

struct Sql;

impl Connector for Sql {
    fn read(request: &Request) -> Result<()> {
        source::read(request)
    }

    fn sink_columns(request: &Request) -> Result<Option<Vec<Column>>> {
        sink::Sink::read(request)?.columns()
    }

    fn write(request: &Request, rows: RowStream) -> Result<Value> {
        Ok(serde_json::json!({"rowsCopied": sink::Sink::read(request)?.write(rows)?}))
    }
}

plugin_sdk::export_connector!(Sql);
