//! The snapshot log, in SQLite.
//!
//! `changes` has a row for each commit to a table, and is its history. `tables.live` is a checkpoint of them, so that
//! loading replays only the latest. A segment is inline or names a file; a retired one serves only time travel.

mod codec;
mod read;
mod write;

pub use read::Logged;
pub use write::Edit;

use crate::fault::{failed, of_error};
use muslin_catalog::database::{self, Durability};
use relational::store::{Fault, Result};
use std::path::Path;

pub const FILE: &str = "managed.db";

/// No item has this id. It owns the counters that the store keeps for itself.
pub const OWN: &str = "";

const MIGRATIONS: &[&str] = &["
    CREATE TABLE tables (
        id INTEGER PRIMARY KEY, item TEXT NOT NULL, shape TEXT NOT NULL,
        checkpoint INTEGER NOT NULL DEFAULT 0, next_row INTEGER NOT NULL DEFAULT 0, live BLOB NOT NULL DEFAULT x''
    );
    CREATE INDEX tables_by_item ON tables (item);
    CREATE TABLE changes (
        table_id INTEGER, sequence INTEGER, time INTEGER NOT NULL, added BLOB NOT NULL, deleted BLOB NOT NULL,
        PRIMARY KEY (table_id, sequence)
    ) WITHOUT ROWID;
    CREATE TABLE segments (
        number INTEGER PRIMARY KEY, table_id INTEGER NOT NULL, retired INTEGER NOT NULL DEFAULT 0,
        ids BLOB NOT NULL, bytes INTEGER NOT NULL, file TEXT, inline BLOB
    );
    CREATE INDEX segments_by_table ON segments (table_id, retired);
    CREATE INDEX segments_by_file ON segments (file) WHERE file IS NOT NULL;
    CREATE TABLE entries (item TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (item, key));
    CREATE TABLE counters (item TEXT, name TEXT, next INTEGER NOT NULL, PRIMARY KEY (item, name)) WITHOUT ROWID;
    CREATE TABLE published (
        item TEXT, folder TEXT, table_id INTEGER NOT NULL, sequence INTEGER NOT NULL, PRIMARY KEY (item, folder)
    ) WITHOUT ROWID;
"];

/// Room for every statement here.
const CACHED_STATEMENTS: usize = 64;

pub struct Log {
    connection: rusqlite::Connection,
    /// SQLite's count of other processes' commits, when it was last asked.
    seen: Option<i64>,
}

/// Lets `?` take the errors of SQLite, of the codecs, and faults.
struct Failure(Fault);

type Attempt<T> = std::result::Result<T, Failure>;

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(failed(format!("`{FILE}`: {error}")))
    }
}

fn attempt<T>(work: impl FnOnce() -> Attempt<T>) -> Result<T> {
    work().map_err(|failure| failure.0)
}

impl Log {
    pub fn open(data_dir: &Path) -> Result<Self> {
        let connection = database::open(&data_dir.join(FILE), MIGRATIONS, Durability::Synced).map_err(of_error)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        Ok(Self { connection, seen: None })
    }

    /// Another process's count of commits, if it is not the one that [`Self::acknowledge`] was last given.
    pub fn news(&self) -> Result<Option<i64>> {
        let version =
            attempt(|| Ok(self.connection.prepare_cached("PRAGMA data_version")?.query_one([], |row| row.get(0))?))?;
        Ok(Some(version).filter(|version| self.seen != Some(*version)))
    }

    pub fn acknowledge(&mut self, news: i64) {
        self.seen = Some(news);
    }
}
