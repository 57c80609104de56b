//! A client for SQL Server's protocol, TDS 7.4: batches and bulk loads, always under TLS.
//!
//! It blocks, and looks up from the socket now and then to see whether the job goes on. Cancelling closes the
//! connection, which makes the server stop and roll back.

mod bulk;
mod connection;
mod decoding;
mod login;
mod wire;

use crate::reading::BATCH_ROWS;
use crate::{Address, Login, Reply, ResultColumn, Session, Target, as_json, cannot_commit, still_being_read};
use connection::{Connection, Piece};
use decoding::Table;
use muslin_engine::{Column, Context, Rows};
use muslin_error::{Error, Result};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;
use url::Url;

pub struct SqlServerSession {
    /// An open cursor holds a clone.
    connection: Arc<Mutex<Connection>>,
    cx: Context,
    label: String,
}

impl SqlServerSession {
    /// `timeout` holds for each wait on the server. `permit` is asked before the server's redirection is followed.
    pub fn open(
        cx: &Context,
        address: &Address,
        login: Option<&Login>,
        timeout: Duration,
        permit: impl Fn(&Url) -> Result<()>,
    ) -> Result<Self> {
        let connection = login::connect(cx, address, login, permit).map_err(|error| {
            cx.check().err().unwrap_or_else(|| {
                let cause = login.map_or(error.message.clone(), |login| login.hidden_in(&error.message));
                let hint = "check the server, and the connection's `url` and `auth` in muslin.toml";
                Error::failed(format!("cannot connect to `{address}`: {cause}"))
                    .with_code("SqlFailedToConnect")
                    .with_hint(error.hint.unwrap_or_else(|| hint.to_owned()))
            })
        })?;
        let connection = Arc::new(Mutex::new(connection.with_timeout(timeout)));
        Ok(Self { connection, cx: cx.clone(), label: address.to_string() })
    }

    fn idle(&mut self) -> Result<&mut Connection> {
        let connection = Arc::get_mut(&mut self.connection).ok_or_else(still_being_read)?.get_mut();
        connection.finish().map(|()| connection)
    }
}

impl Session for SqlServerSession {
    fn describe(&mut self, sql: &str) -> Result<Vec<ResultColumn>> {
        let columns = self.query(&format!("SET FMTONLY ON; {sql}\nSET FMTONLY OFF"))?.columns();
        Ok(columns.into_iter().map(|column: Column| ResultColumn { column, metadata: Vec::new() }).collect())
    }

    /// The first result. The statements after it have run once its stream has ended.
    fn query(&mut self, sql: &str) -> Result<Rows> {
        let connection = self.idle()?;
        connection.send_batch(sql)?;
        let mut table = loop {
            match connection.next()? {
                Some(Piece::Columns(columns)) => break Table::new(&columns, false)?,
                Some(_) => {}
                None => break Table::new(&[], false)?,
            }
        };
        let (schema, mut cursor) = (table.schema(), Some(self.connection.clone()));
        let batches = std::iter::from_fn(move || {
            let open = cursor.take()?;
            let filled = fill(&mut open.lock(), &mut table);
            cursor = matches!(filled, Ok(true)).then_some(open);
            Some(filled.and_then(|_| table.take()))
        });
        Ok(Rows::from_batches(schema, &self.label, batches))
    }

    fn execute(&mut self, sql: &str) -> Result<Option<u64>> {
        Ok(Some(self.run(sql, 0)?.affected))
    }

    fn run(&mut self, sql: &str, max_rows: u32) -> Result<Reply> {
        let connection = self.idle()?;
        connection.send_batch(sql)?;
        let (mut reply, mut tables, mut rows_left) = (Reply::default(), Vec::new(), max_rows);
        while let Some(piece) = connection.next()? {
            match (piece, tables.last_mut()) {
                (Piece::Columns(columns), _) => {
                    rows_left = max_rows;
                    tables.push(Table::new(&columns, true)?);
                }
                (Piece::Row(row), Some(table)) if rows_left > 0 => {
                    rows_left -= 1;
                    table.push(&row)?;
                }
                (Piece::Row(_), _) => {}
                (Piece::Changed(count), _) => reply.affected += count,
                (Piece::Message(text), _) => reply.messages.push(text),
            }
        }
        for mut table in tables {
            let rows = Rows::from_batches(table.schema(), &self.label, std::iter::once(table.take()));
            reply.results.push(as_json(&self.cx, rows, max_rows)?);
        }
        Ok(reply)
    }

    fn ingest(&mut self, target: &Target, rows: Rows) -> Result<u64> {
        let connection = self.idle()?;
        bulk::load(connection, target, rows).inspect_err(|_| connection.has_failed = true)
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN TRANSACTION").map(drop)
    }

    fn commit(&mut self) -> Result<()> {
        if self.idle()?.has_failed {
            return Err(cannot_commit());
        }
        self.execute("COMMIT TRANSACTION").map(drop)
    }
}

/// Reads up to a batch of rows, and says whether the result may have more.
fn fill(connection: &mut Connection, table: &mut Table) -> Result<bool> {
    for _ in 0..BATCH_ROWS {
        match connection.next()? {
            Some(Piece::Row(row)) => table.push(&row)?,
            Some(Piece::Message(_)) => {}
            _ => return connection.finish().map(|()| false),
        }
    }
    Ok(true)
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the server's answer is not valid TDS: {cause}"))
}
