//! Reads a table, a query or a procedure.

use crate::postgres;
use plugin_sdk::connectors::Request;
use plugin_sdk::{Result, rows};
use sql_transfer::{Dataset, Dialect, Remote, SourceSettings};

/// What Fabric gives a decimal that declares no size.
const DEFAULT_DECIMAL: (u8, u8) = (38, 18);

pub fn read(request: &Request) -> Result<()> {
    let (settings, dataset) = (request.settings::<SourceSettings>()?, Dataset::of(request)?);
    let dialect = Dialect::of_connection()?;
    if dialect == Dialect::SqlServer {
        return settings.read(&Remote::open(&dataset.database, settings.timeout()?)?, &dataset, &request.store_type);
    }
    let sql = settings.sql(&dataset, dialect, &request.store_type)?;
    let session = dataset.open(settings.timeout()?)?;
    let (precision, scale) = DEFAULT_DECIMAL;
    let decimal = (settings.number_precision.unwrap_or(precision), settings.number_scale.unwrap_or(scale));
    if dialect != Dialect::Postgres {
        return rows::send_rows(session.query(&sql)?);
    }
    rows::send_rows(postgres::query(&session, &sql, decimal).map_err(|error| match dataset.table() {
        Ok(table) if settings.query().is_none() && matches!(postgres::columns(&session, &table), Ok(None)) => {
            table.missing()
        }
        _ => error,
    })?)
}
