//! A session on a database that speaks T-SQL.

use crate::{dataset, list, types};
use plugin_sdk::Result;
use plugin_sdk::databases::{Session, Target};
use plugin_sdk::json::{self, Value};
use plugin_sdk::rows::{self, RowStream};
use serde::de::DeserializeOwned;
use std::time::Duration;

const STAGE: &str = "muslin_stage";

/// What `SERVERPROPERTY('EngineEdition')` gives for Synapse's pools and Fabric's warehouses.
const WAREHOUSE_EDITIONS: [i64; 2] = [6, 11];

pub type Row = serde_json::Map<String, Value>;

#[derive(Default)]
pub struct Reply {
    pub results: Vec<Vec<Row>>,
    pub affected: u64,
    pub messages: Vec<String>,
}

/// Dropping it rolls back.
pub trait Server {
    /// Runs one batch to its end, and keeps up to `max_rows` of each result. Any error in it fails the call.
    fn run(&self, sql: &str, max_rows: u32) -> Result<Reply>;

    /// Sends the batch's first result to the connector's reader, and says whether it had one.
    fn stream(&self, sql: &str) -> Result<bool>;

    /// Returns a name that a later batch can select the rows from: once, unless they are `kept`.
    fn stage(&self, rows: RowStream, is_kept: bool) -> Result<String>;

    fn is_warehouse(&self) -> Result<bool>;

    /// Waits for any other transaction that is creating the object of this name, and then sees its work.
    fn take_turn(&self, name: &str) -> Result<()>;
}

impl dyn Server + '_ {
    pub(crate) fn execute(&self, sql: &str) -> Result<()> {
        self.run(sql, 0).map(drop)
    }

    /// The rows of the batch's last result.
    pub(crate) fn select<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<T>> {
        json::read(&self.run(sql, u32::MAX)?.results.pop().unwrap_or_default().into())
    }

    pub(crate) fn value(&self, expression: &str) -> Result<Value> {
        let row = self.select::<Row>(&format!("SELECT {expression} AS v"))?.pop();
        Ok(row.and_then(|mut row| row.remove("v")).unwrap_or_default())
    }
}

/// The server that the call's connection is bound to.
pub struct Remote(Session);

impl Remote {
    /// `database` is used if the connection's URL names none.
    pub fn open(database: &str, timeout: Duration) -> Result<Self> {
        dataset::open(database, timeout).map(Self)
    }
}

impl Server for Remote {
    fn run(&self, sql: &str, max_rows: u32) -> Result<Reply> {
        let reply = self.0.run(sql, max_rows)?;
        let results = reply.results.iter().map(|rows| json::read(&json::parse(rows)?));
        Ok(Reply { results: results.collect::<Result<_>>()?, affected: reply.affected, messages: reply.messages })
    }

    fn stream(&self, sql: &str) -> Result<bool> {
        let rows = self.0.query(sql)?;
        if rows.columns().is_empty() { Ok(false) } else { rows::send_rows(rows).map(|()| true) }
    }

    fn stage(&self, rows: RowStream, _is_kept: bool) -> Result<String> {
        let columns = rows.columns().into_iter().map(|it| format!("{} {} NULL", it.name, types::holder(&it.data_type)));
        self.0.execute(&format!("CREATE TABLE #{STAGE} ({})", list(columns)))?;
        self.0.ingest(&Target::Temporary(STAGE.to_owned()), rows)?;
        Ok(format!("#{STAGE}"))
    }

    fn is_warehouse(&self) -> Result<bool> {
        let edition = (self as &dyn Server).value("CAST(SERVERPROPERTY('EngineEdition') AS int)")?;
        Ok(edition.as_i64().is_some_and(|edition| WAREHOUSE_EDITIONS.contains(&edition)))
    }

    fn take_turn(&self, name: &str) -> Result<()> {
        if self.is_warehouse()? {
            return Ok(());
        }
        self.0
            .execute(&format!("EXEC sp_getapplock {}, 'Exclusive'", crate::literal(&format!("{name:.255}"))))
            .map(drop)
    }
}
