//! A session through an ADBC driver.
//!
//! Invariant: a driver is never called from two threads at once, except to cancel. So a session whose query is still
//! being read refuses every call.

use crate::reading::{Cursor, in_engine_types};
use crate::watch::Watch;
use crate::{Address, Login, Reply, ResultColumn, Session, Target, as_json, cannot_commit, still_being_read};
use adbc_core::options::{IngestMode, OptionConnection, OptionStatement};
use adbc_core::{Connection, Database, Driver, Optionable, Statement};
use adbc_driver_manager::{ManagedConnection, ManagedDriver, ManagedStatement};
use muslin_engine::{Column, Context, Rows};
use muslin_error::{Error, Result};
use std::sync::Arc;
use std::time::Duration;

type Called<T> = adbc_core::error::Result<T>;

pub struct DriverSession {
    connection: ManagedConnection,
    watch: Watch,
    /// An open cursor holds a clone.
    in_use: Arc<()>,
    /// A database may answer the commit of a failed transaction by rolling back, without an error.
    has_failed: bool,
}

impl DriverSession {
    /// `timeout` holds for each statement and each batch.
    pub fn open(
        cx: &Context,
        mut driver: ManagedDriver,
        address: &Address,
        login: Option<&Login>,
        timeout: Duration,
    ) -> Result<Self> {
        let connection = driver.new_database_with_opts(address.options(login)).and_then(|it| it.new_connection());
        let connection = connection.map_err(|error| {
            let cause = login.map_or(error.message.clone(), |login| login.hidden_in(&error.message));
            Error::failed(format!("cannot connect to `{address}`: {}", cause.trim()))
                .with_code("SqlFailedToConnect")
                .with_hint("check the server, and the connection's `url` and `auth` in muslin.toml")
        })?;
        let canceller = connection.get_cancel_handle().into();
        let label = address.to_string();
        let watch = Watch { cx: cx.clone(), canceller, timeout, has_cancelled: Arc::default(), label };
        Ok(Self { connection, watch, in_use: Arc::default(), has_failed: false })
    }

    fn call<T>(&mut self, call: impl FnOnce(&mut ManagedConnection) -> Called<T>) -> Result<T> {
        if Arc::get_mut(&mut self.in_use).is_none() {
            return Err(still_being_read());
        }
        self.watch.call(|| call(&mut self.connection)).inspect_err(|_| self.has_failed = true)
    }
}

impl Session for DriverSession {
    fn describe(&mut self, sql: &str) -> Result<Vec<ResultColumn>> {
        let schema = self.call(|connection| statement(connection, sql)?.execute_schema())?;
        let metadata = schema.fields().iter().map(|field| field.metadata().clone().into_iter().collect());
        let columns = Column::all(&schema).into_iter().zip(metadata);
        Ok(columns.map(|(column, metadata)| ResultColumn { column, metadata }).collect())
    }

    fn query(&mut self, sql: &str) -> Result<Rows> {
        let (reader, statement) = self.call(|connection| {
            let mut statement = statement(connection, sql)?;
            Ok((statement.execute()?, statement))
        })?;
        Cursor { reader, _statement: statement, _in_use: self.in_use.clone() }.into_rows(self.watch.clone())
    }

    fn execute(&mut self, sql: &str) -> Result<Option<u64>> {
        let count = self.call(|connection| statement(connection, sql)?.execute_update())?;
        Ok(count.and_then(|count| count.try_into().ok()))
    }

    fn run(&mut self, sql: &str, max_rows: u32) -> Result<Reply> {
        let rows = self.query(sql)?;
        Ok(Reply { results: vec![as_json(&self.watch.cx, rows, max_rows)?], ..Reply::default() })
    }

    /// Each batch is a call of its own, so none of the engine's code runs beneath the driver's.
    fn ingest(&mut self, target: &Target, rows: Rows) -> Result<u64> {
        let mut count = 0;
        for batch in in_engine_types(rows)?.into_batches() {
            let data = batch.inspect_err(|_| self.has_failed = true)?.data;
            count += data.num_rows() as u64;
            self.call(|connection| {
                let mut statement = appender(connection, target)?;
                statement.bind(data)?;
                statement.execute_update()
            })?;
        }
        Ok(count)
    }

    fn begin(&mut self) -> Result<()> {
        self.call(|connection| connection.set_option(OptionConnection::AutoCommit, "false".into()))
    }

    fn commit(&mut self) -> Result<()> {
        if self.has_failed {
            return Err(cannot_commit());
        }
        self.call(Connection::commit)
    }
}

fn statement(connection: &mut ManagedConnection, sql: &str) -> Called<ManagedStatement> {
    let mut statement = connection.new_statement()?;
    statement.set_sql_query(sql).map(|()| statement)
}

fn appender(connection: &mut ManagedConnection, target: &Target) -> Called<ManagedStatement> {
    let mut statement = connection.new_statement()?;
    let (Target::Table { name, .. } | Target::Temporary(name)) = target;
    statement.set_option(OptionStatement::TargetTable, name.as_str().into())?;
    statement.set_option(OptionStatement::IngestMode, IngestMode::Append.into())?;
    match target {
        Target::Table { schema: None, .. } => {}
        Target::Table { schema: Some(schema), .. } => {
            statement.set_option(OptionStatement::TargetDbSchema, schema.as_str().into())?;
        }
        Target::Temporary(_) => statement.set_option(OptionStatement::Temporary, "true".into())?,
    }
    Ok(statement)
}
