//! Writes a table: stages the rows, runs the pre-copy script, then inserts or upserts.
//!
//! Staging comes first, so the table is not locked while the source is read, and the source may be the table itself.
//!
//! Invariant: all of it is one transaction, so a failure leaves the database as it was.

use crate::postgres::{self, Staged};
use plugin_sdk::connectors::Request;
use plugin_sdk::databases::Session;
use plugin_sdk::rows::{Column, RowStream};
use plugin_sdk::{Error, Result};
use sql_transfer::{Dataset, Dialect, Loader, Remote, SinkSettings, Table};

pub struct Sink {
    settings: SinkSettings,
    dataset: Dataset,
    dialect: Dialect,
}

impl Sink {
    pub fn read(request: &Request) -> Result<Self> {
        Ok(Self { settings: request.settings()?, dataset: Dataset::of(request)?, dialect: Dialect::of_connection()? })
    }

    /// `None` if they cannot be known until the pre-copy script has run, or will be the source's.
    pub fn columns(&self) -> Result<Option<Vec<Column>>> {
        if self.dialect == Dialect::SqlServer {
            return self.on_sql_server(|loader| loader.columns());
        }
        let (session, table) = self.open_postgres()?;
        match postgres::columns(&session, &table)? {
            Some(_) if self.settings.may_redefine_table() => Ok(None),
            Some(columns) => Ok(Some(columns.iter().map(postgres::TableColumn::column).collect())),
            None if self.settings.creates_table() || self.settings.script().is_some() => Ok(None),
            None => Err(table.not_created()),
        }
    }

    pub fn write(&self, rows: RowStream) -> Result<u64> {
        if self.dialect == Dialect::SqlServer {
            return self.on_sql_server(|loader| loader.write(rows));
        }
        let (session, table) = &self.open_postgres()?;
        session.begin()?;
        let staged = (!rows.columns().is_empty()).then(|| Staged::new(session, rows)).transpose()?;
        postgres::take_turn(session, table)?;
        if let Some(script) = self.settings.script() {
            postgres::run_script(session, script).map_err(|error| error.within("`preCopyScript`"))?;
        }
        let count = staged.map_or(Ok(0), |staged| self.publish(session, table, &staged))?;
        session.commit().map(|()| count)
    }

    fn on_sql_server<T>(&self, work: impl FnOnce(Loader) -> Result<T>) -> Result<T> {
        let Self { settings, dataset, .. } = self;
        work(Loader { server: &Remote::open(&dataset.database, settings.timeout()?)?, settings, dataset })
    }

    fn open_postgres(&self) -> Result<(Session, Table)> {
        if self.settings.calls_procedure() {
            return Err(Error::unsupported("`sqlWriterStoredProcedureName` is supported only on SQL Server")
                .with_hint("insert or upsert into a table"));
        }
        let table = self.dataset.table()?;
        let session = self.dataset.open(self.settings.timeout()?)?;
        if self.dialect != Dialect::Postgres {
            return Err(Error::unsupported(
                "only PostgreSQL and SQL Server can be written; other databases can be read",
            )
            .with_hint("in muslin.toml, bind the connection to a `postgresql://` or `sqlserver://` URL"));
        }
        Ok((session, table))
    }

    fn publish(&self, session: &Session, table: &Table, staged: &Staged) -> Result<u64> {
        let mut columns = postgres::columns(session, table)?;
        if columns.is_none() && self.settings.creates_table() {
            postgres::create(session, table, &staged.columns)?;
            columns = postgres::columns(session, table)?;
        }
        let columns = columns.ok_or_else(|| table.not_created())?;
        let primary = || Ok(columns.iter().filter(|it| it.is_key).map(|it| it.name.clone()).collect());
        let keys = self.settings.keys(primary, &table.sql(Dialect::Postgres))?;
        staged.publish(session, table, &columns, &keys).map(|()| staged.count)
    }
}
