//! The record of runs, on disk, so that a long loop costs no memory.
//!
//! One thread owns the database and commits whatever has queued up. Nothing is synced: history survives a killed
//! process, and may lose its tail to a power cut.
//!
//! Invariant: a read sees everything that was recorded before it. Reads block.

use crate::{Ending, Event, Node, NodeId, Outcome, Run, Status};
use chrono::{DateTime, Utc};
use muslin_catalog::database::{self, Durability};
use muslin_error::{Error, OrFail, Result};
use rusqlite::{Connection, Row, TransactionBehavior, params, params_from_iter};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use uuid::Uuid;

/// A run that outpaces the disk by this many events waits for it.
const BACKLOG: usize = 4096;

/// So many events wait in memory while the disk is full. Past that they are given up, and the next read says so.
const MOST_UNWRITTEN: usize = 16 * BACKLOG;

const SUBJECT: &str = "the run history";

const MIGRATIONS: &[&str] = &[
    "CREATE TABLE nodes (
         tree TEXT NOT NULL, id INTEGER NOT NULL, parent INTEGER, job_id TEXT, name TEXT NOT NULL, kind TEXT NOT NULL,
         label TEXT, started INTEGER NOT NULL, ended INTEGER, rows INTEGER, status TEXT, attempts INTEGER, input TEXT,
         output TEXT, error TEXT, PRIMARY KEY (tree, id)
     );",
    "ALTER TABLE nodes ADD item_id TEXT;
     ALTER TABLE nodes ADD job_type TEXT;
     CREATE INDEX runs_by_id ON nodes (job_id) WHERE job_id IS NOT NULL;
     CREATE INDEX runs_by_item ON nodes (item_id) WHERE item_id IS NOT NULL;
     CREATE INDEX open_runs ON nodes (tree) WHERE job_id IS NOT NULL AND ended IS NULL;",
    "ALTER TABLE nodes ADD mocked INTEGER;",
];

/// Every column, with nothing in the two that may be large.
const BARE: &str =
    "tree, id, parent, job_id, item_id, job_type, name, kind, label, started, ended, rows, mocked, status,
                    attempts, error, 'null' AS input, 'null' AS output";

type Failure = Box<dyn std::error::Error>;

pub struct Record {
    pub node: Node,
    /// `None` while it runs.
    pub end: Option<(DateTime<Utc>, Ending)>,
}

#[derive(Clone)]
pub struct History(Arc<(PathBuf, OnceLock<SyncSender<Request>>)>);

enum Request {
    Write(Event),
    Ask(Question),
}

type Question = Box<dyn FnOnce(Result<&Connection>) + Send>;

impl History {
    /// The file is opened on first use. While it cannot be opened or written, reads and flushes fail.
    pub fn open(data_dir: &Path) -> Self {
        Self(Arc::new((data_dir.join("history.db"), OnceLock::new())))
    }

    pub fn record(&self, event: Event) {
        self.writer().send(Request::Write(event)).ok();
    }

    /// The nodes of one tree, in starting order.
    pub fn tree(&self, root_job: Uuid) -> Result<Vec<Record>> {
        self.select("tree = ? ORDER BY id", root_job)
    }

    /// Likewise without their inputs and outputs.
    pub fn bare_tree(&self, root_job: Uuid) -> Result<Vec<Record>> {
        self.select_columns(BARE, "tree = ? ORDER BY id".into(), vec![root_job.to_string().into()])
    }

    pub fn node(&self, root_job: Uuid, id: NodeId) -> Result<Option<Record>> {
        let values = vec![root_job.to_string().into(), id.cast_signed().into()];
        Ok(self.select_columns("*", "tree = ? AND id = ?".into(), values)?.pop())
    }

    /// The newest runs of one item, or else of those that no other job started, without inputs and outputs.
    pub fn latest(&self, item: Option<Uuid>, limit: u32) -> Result<Vec<Record>> {
        // The index of runs spares it a look at every step.
        let tops =
            "rowid IN (SELECT rowid FROM nodes INDEXED BY runs_by_id WHERE job_id IS NOT NULL) AND parent IS NULL";
        let choice = if item.is_some() { "item_id = ?" } else { tops };
        let values = item.map(|it| it.to_string().into()).into_iter().chain([limit.into()]).collect();
        self.select_columns(BARE, format!("{choice} ORDER BY rowid DESC LIMIT ?"), values)
    }

    pub fn run(&self, job: Uuid) -> Result<Option<Record>> {
        Ok(self.select("job_id = ?", job)?.pop())
    }

    /// Newest first.
    pub fn runs_of(&self, item: Uuid) -> Result<Vec<Record>> {
        self.select("item_id = ? ORDER BY rowid DESC", item)
    }

    /// Waits until everything recorded so far is in the file.
    pub fn flush(&self) -> Result<()> {
        self.ask(|_| Ok(()))
    }

    /// Fails whatever a killed process left running. Only for the sole user of a data directory, before its own jobs.
    pub fn end_abandoned(&self) -> Result<()> {
        let error = Error::failed("Muslin was stopped while this was running").with_code("JobAbandoned");
        self.ask(move |connection| {
            let update = "UPDATE nodes SET ended = max(started, ?), rows = 0, status = 'Failed', attempts = 1,
                              input = 'null', output = 'null', error = ?
                          WHERE ended IS NULL
                              AND tree IN (SELECT tree FROM nodes WHERE job_id IS NOT NULL AND ended IS NULL)";
            connection.execute(update, params![Utc::now().timestamp_micros(), serde_json::to_string(&error)?])?;
            Ok(())
        })
    }

    fn select(&self, condition: &'static str, id: Uuid) -> Result<Vec<Record>> {
        self.select_columns("*", condition.into(), vec![id.to_string().into()])
    }

    fn select_columns(
        &self,
        columns: &'static str,
        condition: String,
        values: Vec<rusqlite::types::Value>,
    ) -> Result<Vec<Record>> {
        self.ask(move |connection| {
            let mut query = connection.prepare_cached(&format!("SELECT {columns} FROM nodes WHERE {condition}"))?;
            query.query_and_then(params_from_iter(values), record)?.collect()
        })
    }

    fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = sync_channel(1);
        let ask = move |open: Result<&Connection>| _ = reply.send(open.and_then(|open| work(open).or_fail(SUBJECT)));
        self.writer().send(Request::Ask(Box::new(ask))).or_fail(SUBJECT)?;
        answer.recv().or_fail(SUBJECT)?
    }

    fn writer(&self) -> &SyncSender<Request> {
        let (path, sender) = &*self.0;
        sender.get_or_init(|| {
            let (path, (sender, requests)) = (path.clone(), sync_channel(BACKLOG));
            std::thread::spawn(move || serve(&path, &requests));
            sender
        })
    }
}

fn serve(path: &Path, requests: &Receiver<Request>) {
    let open = || database::open(path, MIGRATIONS, Durability::Unsynced);
    let (mut connection, mut events, mut untold) = (open(), Vec::new(), Ok(()));
    while let Ok(first) = requests.recv() {
        let mut questions = Vec::new();
        for request in std::iter::once(first).chain(requests.try_iter().take(BACKLOG)) {
            match request {
                Request::Write(event) => events.push(event),
                Request::Ask(question) => questions.push(question),
            }
        }
        connection = connection.or_else(|_| open());
        let (written, may_pass) = match connection.as_mut().map(|open| write(open, &events)) {
            Ok(Ok(())) => (Ok(()), false),
            Ok(Err(failure)) => (Err(Error::failed(&failure).within(SUBJECT)), may_pass(&failure)),
            Err(error) => (Err(error.clone()), true),
        };
        let count = events.len();
        if !may_pass || count > MOST_UNWRITTEN {
            events.clear();
            untold = untold.and(written.clone());
        }
        // A commit per event would take a whole core from a fast loop, so let some gather.
        if questions.is_empty() && count < BACKLOG {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        for question in questions {
            let sound = std::mem::replace(&mut untold, Ok(())).and(written.clone());
            question(sound.and(connection.as_ref().map_err(Error::clone)));
        }
    }
}

/// Whether the fault is the disk's or another process's, and not the events' own.
fn may_pass(failure: &Failure) -> bool {
    use rusqlite::ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, SystemIoFailure};
    let code = failure.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(CannotOpen | DatabaseBusy | DiskFull | SystemIoFailure))
}

fn write(connection: &mut Connection, events: &[Event]) -> Result<(), Failure> {
    if events.is_empty() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for event in events {
        match event {
            Event::Began(node) => transaction
                .prepare_cached(
                    "INSERT INTO nodes (tree, id, parent, job_id, item_id, job_type, name, kind, label, started)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                )?
                .execute(params![
                    node.tree.to_string(),
                    node.id.cast_signed(),
                    node.parent.map(NodeId::cast_signed),
                    node.run.as_ref().map(|run| run.job_id.to_string()),
                    node.run.as_ref().map(|run| run.item_id.to_string()),
                    node.run.as_ref().map(|run| &run.job_type),
                    node.name,
                    node.kind,
                    node.label,
                    node.started.timestamp_micros(),
                ])?,
            Event::Ended(node, ended, ending) => transaction
                .prepare_cached(
                    "UPDATE nodes SET ended = ?, rows = ?, mocked = ?, status = ?, attempts = ?, input = ?, output = ?,
                         error = ?
                     WHERE tree = ? AND id = ?",
                )?
                .execute(params![
                    ended.timestamp_micros(),
                    node.rows.load(Relaxed).cast_signed(),
                    node.is_mocked.load(Relaxed),
                    format!("{:?}", ending.status),
                    ending.attempts,
                    ending.input,
                    ending.outcome.output,
                    serde_json::to_string(&ending.outcome.error)?,
                    node.tree.to_string(),
                    node.id.cast_signed(),
                ])?,
            Event::Logged { .. } => continue,
        };
    }
    Ok(transaction.commit()?)
}

fn record(row: &Row) -> Result<Record, Failure> {
    let number = |column| row.get::<_, Option<i64>>(column);
    let instant = |column| number(column).map(|micros| micros.and_then(DateTime::from_timestamp_micros));
    let id = |column| Ok::<_, Failure>(row.get::<_, Option<String>>(column)?.map(|id| id.parse::<Uuid>()).transpose()?);
    let run = match id("job_id")?.zip(id("item_id")?) {
        Some((job_id, item_id)) => Some(Run { job_id, item_id, job_type: row.get("job_type")? }),
        None => None,
    };
    let node = Node {
        tree: id("tree")?.unwrap_or_default(),
        id: number("id")?.unwrap_or_default().cast_unsigned(),
        parent: number("parent")?.map(i64::cast_unsigned),
        run,
        name: row.get("name")?,
        kind: row.get("kind")?,
        label: row.get("label")?,
        started: instant("started")?.unwrap_or_default(),
        rows: number("rows")?.unwrap_or_default().cast_unsigned().into(),
        is_mocked: (number("mocked")? == Some(1)).into(),
    };
    let Some(ended) = instant("ended")? else { return Ok(Record { node, end: None }) };
    let status: Status = serde_json::from_value(row.get::<_, String>("status")?.into())?;
    let outcome = Outcome { output: row.get("output")?, error: serde_json::from_str(&row.get::<_, String>("error")?)? };
    let ending = Ending { status, attempts: row.get("attempts")?, input: row.get("input")?, outcome };
    Ok(Record { node, end: Some((ended, ending)) })
}

impl Record {
    /// Groups a tree's steps by the run that they belong to, in starting order.
    pub fn steps_by_run(tree: &[Self]) -> HashMap<NodeId, Vec<&Self>> {
        let (mut steps, mut run_of) = <(HashMap<_, Vec<_>>, HashMap<_, _>)>::default();
        for record @ Self { node, .. } in tree {
            if node.run.is_some() {
                run_of.insert(node.id, node.id);
            } else if let Some(&run) = node.parent.and_then(|parent| run_of.get(&parent)) {
                run_of.insert(node.id, run);
                steps.entry(run).or_default().push(record);
            }
        }
        steps
    }
}
