//! What has happened to jobs and stored data, as one numbered log, and the edges of lineage that add up from it.
//!
//! A write's event is in the file before the write is acknowledged. Like history, the log is not synced. Readers
//! follow the file at their own pace, so none holds up a writer.

use chrono::{DateTime, Utc};
use muslin_catalog::database::{self, Durability};
use muslin_error::{OrFail, Result};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior, params};
use serde::Serialize;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};
use tokio::sync::watch;

/// Older events are dropped, which holds the file to a few hundred megabytes.
const EVENTS_KEPT: i64 = 1_000_000;

/// How many posted events may wait for a transaction to share.
const MOST_WAITING: usize = 256;

const SUBJECT: &str = "the log of events";

const MIGRATIONS: &[&str] = &[
    "CREATE TABLE events (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, body TEXT NOT NULL);",
    "ALTER TABLE events ADD kind TEXT NOT NULL DEFAULT 'file';
     CREATE TABLE edges (source TEXT, target TEXT, mover TEXT, latest TEXT, PRIMARY KEY (target, source, mover));",
];

type Failure = Box<dyn std::error::Error>;

#[derive(Serialize)]
pub struct StoredEvent {
    pub id: i64,
    pub time: DateTime<Utc>,
    pub kind: String,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

/// JSON texts: where data came from, where it went, what moved it, and what is known of the last time.
pub type Edge = [String; 4];

pub struct Events {
    path: PathBuf,
    connection: OnceCell<Mutex<Connection>>,
    /// Each with its time and kind.
    waiting: Mutex<Vec<(i64, &'static str, String)>>,
    news: watch::Sender<()>,
}

fn insert(connection: &mut Connection, events: &[(i64, &str, String)]) -> Result<(), Failure> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (time, kind, body) in events {
        transaction
            .prepare_cached("INSERT INTO events (time, kind, body) VALUES (?, ?, ?)")?
            .execute((time, kind, body))?;
    }
    let oldest = transaction.last_insert_rowid() - EVENTS_KEPT;
    transaction.prepare_cached("DELETE FROM events WHERE id <= ?")?.execute([oldest])?;
    Ok(transaction.commit()?)
}

impl Events {
    pub const KINDS: [&str; 5] = ["file", "table", "job", "activity", "lineage"];

    /// The file is opened on first use. Every call blocks.
    pub fn open(data_dir: &Path) -> Self {
        let (connection, waiting, news) = Default::default();
        Self { path: data_dir.join("events.db"), connection, waiting, news }
    }

    /// Each event must serialise as an object.
    pub fn record(&self, kind: &'static str, events: &[impl Serialize]) -> Result<()> {
        events.iter().for_each(|event| self.add(kind, event));
        self.flush()
    }

    /// Likewise, but it is written with the next that is recorded, or when somebody reads.
    pub fn post(&self, kind: &'static str, event: &impl Serialize) {
        self.add(kind, event);
        if self.waiting.lock().len().is_multiple_of(MOST_WAITING) {
            self.flush().unwrap_or_else(|error| tracing::warn!("{error}"));
        }
    }

    fn add(&self, kind: &'static str, event: &impl Serialize) {
        self.waiting.lock().extend(serde_json::to_string(event).map(|it| (Utc::now().timestamp_micros(), kind, it)));
        self.news.send_replace(());
    }

    /// What cannot be written, as on a full disk, goes on waiting.
    pub fn flush(&self) -> Result<()> {
        self.with(|connection| {
            let mut taken = std::mem::take(&mut *self.waiting.lock());
            let written = if taken.is_empty() { Ok(()) } else { insert(connection, &taken) };
            if written.is_err() {
                taken.drain(..taken.len().saturating_sub(EVENTS_KEPT as usize));
                self.waiting.lock().splice(..0, taken);
            }
            written
        })
    }

    /// Changes with each new event.
    pub fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    pub fn last(&self) -> Result<i64> {
        self.flush()?;
        self.with(|connection| Ok(connection.query_row("SELECT ifnull(max(id), 0) FROM events", [], |row| row.get(0))?))
    }

    /// Up to `limit` events, oldest first.
    pub fn after(&self, id: i64, limit: u32) -> Result<Vec<StoredEvent>> {
        self.flush()?;
        self.with(|connection| {
            let mut query = connection.prepare_cached("SELECT * FROM events WHERE id > ? ORDER BY id LIMIT ?")?;
            let events = query.query_and_then(params![id, limit], |row| {
                let time = DateTime::from_timestamp_micros(row.get("time")?).unwrap_or_default();
                let fields = serde_json::from_str(row.get_ref("body")?.as_str()?)?;
                Ok(StoredEvent { id: row.get("id")?, time, kind: row.get("kind")?, fields })
            });
            events?.collect()
        })
    }

    pub fn put_edges(&self, edges: &[Edge]) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for edge in edges {
                transaction.prepare_cached("REPLACE INTO edges VALUES (?, ?, ?, ?)")?.execute(edge.each_ref())?;
            }
            Ok(transaction.commit()?)
        })
    }

    /// What has moved into a table goes with it to its new name.
    pub fn rename_target(&self, old: &str, new: &str) -> Result<()> {
        let update = "UPDATE OR REPLACE edges SET target = ? WHERE target = ?";
        self.with(|connection| Ok(connection.execute(update, [new, old]).map(drop)?))
    }

    pub fn edges(&self) -> Result<Vec<Edge>> {
        self.with(|connection| {
            let mut query = connection.prepare_cached("SELECT * FROM edges ORDER BY target, source, mover")?;
            query.query_and_then([], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?]))?.collect()
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, Failure>) -> Result<T> {
        let open = || database::open(&self.path, MIGRATIONS, Durability::Unsynced).map(Mutex::new);
        work(&mut self.connection.get_or_try_init(open)?.lock()).or_fail(SUBJECT)
    }
}
