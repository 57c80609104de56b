//! A session on an item, as a [`Server`].

use super::json;
use crate::databases;
use crate::errors::{of_message, of_sql};
use crate::platform::{Sandbox, Sink, ToClient};
use plugin_sdk::catalog::Item;
use plugin_sdk::rows::RowStream;
use plugin_sdk::{Error, Result, client};
use relational::session::{Client, Column, Event, Message, Request};
use relational::store::{Fault, Space};
use sql_transfer::{Reply, Server};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;
use tsql_catalog::Edition;
use tsql_session::{Platform, Session};
use tsql_syntax::ast::{Statement, StatementKind};

const OFFERED: &str = "@muslin_rows";
const STAGE: &str = "#muslin_stage";

/// Their counts are not of rows that changed.
const READING_VERBS: [&str; 4] = ["DECLARE", "FETCH", "SELECT", "SET"];

pub struct Local {
    item: Item,
    session: Session,
    sandbox: Rc<Sandbox>,
    listener: Rc<Listener>,
    timeout: Duration,
}

#[derive(Default)]
struct Listener(RefCell<Hearing>);

/// What becomes of one batch's events.
#[derive(Default)]
struct Hearing {
    max_rows: usize,
    /// The first result goes to the connector's reader.
    streams: bool,
    /// The batch only reads, so it can be stopped once it has given enough.
    may_stop: bool,
    has_stopped: bool,
    columns: Vec<Column>,
    reply: Reply,
    errors: Vec<Message>,
}

impl Sink for Listener {
    fn emit(&self, event: Event) -> tsql_values::Result<()> {
        let hearing = &mut *self.0.borrow_mut();
        if matches!(event, Event::Columns(_)) {
            hearing.reply.results.push(Vec::new());
        }
        match event {
            Event::Columns(_) | Event::Rows(_) if hearing.is_streaming() => return ToClient.emit(event),
            Event::Columns(columns) => hearing.columns = columns,
            Event::Rows(rows) => {
                let Some(kept) = hearing.reply.results.last_mut() else { return Ok(()) };
                let room = hearing.max_rows - kept.len();
                kept.extend(rows.iter().take(room).map(|row| json::row(&hearing.columns, row)));
                if hearing.may_stop && rows.len() > room {
                    hearing.has_stopped = true;
                    return Err(Fault::Cancelled.into());
                }
            }
            Event::Done { verb, count: Some(count), .. } if !READING_VERBS.contains(&verb.as_str()) => {
                hearing.reply.affected += count;
            }
            Event::Info(message) => hearing.reply.messages.push(message.text),
            Event::Error(message) if !hearing.has_stopped => hearing.errors.push(message),
            _ => {}
        }
        Ok(())
    }

    fn streams_rows(&self) -> bool {
        self.0.borrow().is_streaming()
    }
}

impl Hearing {
    fn is_streaming(&self) -> bool {
        self.streams && self.reply.results.len() == 1
    }
}

impl Local {
    /// `timeout` holds for each batch.
    pub fn open(item: &Item, timeout: Duration) -> Result<Self> {
        let listener = Rc::new(Listener::default());
        let sandbox = Sandbox::new(item, listener.clone())?;
        let session = sandbox.open(Client { application: "Data Factory".to_owned(), ..Client::default() })?;
        let local = Self { item: item.clone(), session, sandbox, listener, timeout };
        if let Ok(milliseconds) = i32::try_from(timeout.as_millis()) {
            local.run(&format!("SET LOCK_TIMEOUT {milliseconds}"), 0)?;
        }
        Ok(local)
    }

    fn perform(&self, sql: &str, hearing: Hearing) -> Result<Reply> {
        self.listener.0.replace(hearing);
        self.sandbox.limit_time(self.timeout);
        self.session.perform(Request::Run(sql.to_owned()));
        let Hearing { reply, errors, .. } = self.listener.0.take();
        match self.sandbox.check() {
            Err(error) if client::is_cancelled() => Err(of_sql(error)),
            Err(_) => Err(Error::failed(format!(
                "`{}` did not answer within {} s",
                self.item.name,
                self.timeout.as_secs_f64()
            ))
            .with_code("SqlOperationFailed")
            .with_hint("raise the timeout")),
            Ok(()) if errors.is_empty() => Ok(reply),
            Ok(()) => {
                let lines = Vec::from_iter(errors.iter().map(|message| of_message(message).message));
                Err(Error::failed(lines.join("\n")).with_code("SqlOperationFailed"))
            }
        }
    }
}

impl Server for Local {
    fn run(&self, sql: &str, max_rows: u32) -> Result<Reply> {
        let statements = tsql_syntax::parse_batch(sql, true).unwrap_or_default();
        let may_stop = matches!(statements[..], [Statement { kind: StatementKind::Select(_), .. }]);
        self.perform(sql, Hearing { max_rows: max_rows as usize, may_stop, ..Hearing::default() })
    }

    fn stream(&self, sql: &str) -> Result<bool> {
        self.perform(sql, Hearing { streams: true, ..Hearing::default() }).map(|reply| !reply.results.is_empty())
    }

    fn stage(&self, rows: RowStream, is_kept: bool) -> Result<String> {
        self.session.offer(OFFERED, self.sandbox.attach_rows(rows)?);
        if !is_kept {
            return Ok(OFFERED.to_owned());
        }
        self.run(&format!("SELECT * INTO {STAGE} FROM {OFFERED}"), 0).map(|_| STAGE.to_owned())
    }

    fn is_warehouse(&self) -> Result<bool> {
        Ok(databases::edition(&self.item) != Some(Edition::SqlDatabase))
    }

    fn take_turn(&self, name: &str) -> Result<()> {
        let (store, name) = (self.sandbox.store(), format!("create/{}", name.to_lowercase()));
        let turn = store.lock(&Space::Item(self.item.id.clone()), &name, true).and_then(|_| store.refresh());
        turn.map_err(|fault| of_sql(fault.into()))
    }
}
