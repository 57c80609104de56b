//! Writing the log: any number of edits in one SQLite transaction, which is one sync.

use super::codec::{encode_rows, encode_values};
use super::{Attempt, Log, attempt};
use crate::RowSet;
use crate::files::Files;
use crate::segment::{Body, Segment};
use crate::shape::Shape;
use crate::table::Sequence;
use muslin_catalog::database::Durability;
use relational::store::{Result, TableId};
use rusqlite::{Connection, Params, params};
use std::collections::HashSet;
use std::sync::Arc;
use uuid::Uuid;

pub enum Edit {
    Define {
        item: String,
        table: TableId,
        shape: Arc<Shape>,
    },
    Drop {
        table: TableId,
    },
    Rows {
        table: TableId,
        sequence: Sequence,
        time: i64,
        added: Arc<RowSet>,
        deleted: Arc<RowSet>,
    },
    Segment {
        table: TableId,
        segment: Arc<Segment>,
    },
    /// The versions before `needed_before` have rows that only this segment holds. Without that, it goes.
    Retire {
        segment: i64,
        needed_before: Option<Sequence>,
    },
    Checkpoint {
        table: TableId,
        sequence: Sequence,
        live: Arc<RowSet>,
        next_row: u64,
    },
    /// Removes what only the times before `horizon` need.
    Expire {
        table: TableId,
        horizon: i64,
    },
    Entry {
        item: String,
        key: String,
        value: Option<Arc<str>>,
    },
    Counter {
        item: String,
        name: String,
        next: Option<i64>,
    },
    Published {
        item: String,
        folder: String,
        version: Option<(TableId, Sequence)>,
    },
    Forget {
        item: String,
    },
}

struct Writer<'a> {
    connection: &'a Connection,
    /// The files of the segments that have gone.
    released: HashSet<String>,
}

impl Log {
    /// Even unsynced, it survives a killed process, and is synced with the next commit.
    pub fn write(&mut self, files: &Files, edits: &[Edit], durability: Durability) -> Result<()> {
        let unnamed = attempt(|| match durability {
            Durability::Synced => self.transact(edits),
            Durability::Unsynced => {
                self.connection.pragma_update(None, "synchronous", "NORMAL")?;
                let outcome = self.transact(edits);
                self.connection.pragma_update(None, "synchronous", "FULL")?;
                outcome
            }
        })?;
        unnamed.into_iter().for_each(|name| files.get(name).set_logged(false));
        Ok(())
    }

    /// Returns the files that no segment names any more.
    fn transact(&mut self, edits: &[Edit]) -> Attempt<Vec<Uuid>> {
        let transaction = self.connection.transaction()?;
        let mut writer = Writer { connection: &transaction, released: HashSet::new() };
        edits.iter().try_for_each(|edit| writer.edit(edit))?;
        let mut unnamed = Vec::new();
        for name in writer.released {
            if !transaction.prepare_cached("SELECT 1 FROM segments WHERE file = ?")?.exists([&name])? {
                unnamed.push(Uuid::try_parse(&name)?);
            }
        }
        transaction.commit()?;
        Ok(unnamed)
    }
}

impl Writer<'_> {
    fn edit(&mut self, edit: &Edit) -> Attempt<()> {
        match edit {
            Edit::Define { item, table, shape } => self.run(
                "INSERT INTO tables (id, item, shape) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET shape = ?3",
                params![table.cast_signed(), item, serde_json::to_string(&shape.record)?],
            ),
            Edit::Drop { table } => self.drop_table(table.cast_signed()),
            Edit::Rows { table, sequence, time, added, deleted } => self.run(
                "INSERT INTO changes VALUES (?, ?, ?, ?, ?)",
                params![table.cast_signed(), sequence.cast_signed(), time, encode_rows(added)?, encode_rows(deleted)?],
            ),
            Edit::Segment { table, segment } => self.add_segment(table.cast_signed(), segment),
            Edit::Retire { segment, needed_before: Some(sequence) } => {
                self.run("UPDATE segments SET retired = ? WHERE number = ?", [sequence.cast_signed(), *segment])
            }
            Edit::Retire { segment, needed_before: None } => {
                self.release("DELETE FROM segments WHERE number = ? RETURNING file", [segment])
            }
            Edit::Checkpoint { table, sequence, live, next_row } => self.run(
                "UPDATE tables SET checkpoint = ?, live = ?, next_row = ? WHERE id = ?",
                params![sequence.cast_signed(), encode_rows(live)?, next_row.cast_signed(), table.cast_signed()],
            ),
            Edit::Expire { table, horizon } => self.expire(table.cast_signed(), *horizon),
            Edit::Entry { item, key, value: Some(value) } => {
                self.run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", params![item, key, &**value])
            }
            Edit::Entry { item, key, value: None } => {
                self.run("DELETE FROM entries WHERE item = ? AND key = ?", [item, key])
            }
            Edit::Counter { item, name, next: Some(next) } => {
                self.run("INSERT OR REPLACE INTO counters VALUES (?, ?, ?)", params![item, name, next])
            }
            Edit::Counter { item, name, next: None } => {
                self.run("DELETE FROM counters WHERE item = ? AND name = ?", [item, name])
            }
            Edit::Published { item, folder, version: Some((table, sequence)) } => self.run(
                "INSERT OR REPLACE INTO published VALUES (?, ?, ?, ?)",
                params![item, folder, table.cast_signed(), sequence.cast_signed()],
            ),
            Edit::Published { item, folder, version: None } => {
                self.run("DELETE FROM published WHERE item = ? AND folder = ?", [item, folder])
            }
            Edit::Forget { item } => self.forget(item),
        }
    }

    fn add_segment(&self, table: i64, segment: &Segment) -> Attempt<()> {
        let (file, inline) = match &segment.body {
            Body::Memory(columns) => (None, Some(encode_values(columns)?)),
            Body::File(file) => {
                // Already now, since a commit that reports a failure may still have reached the disk.
                file.set_logged(true);
                (Some(file.name.to_string()), None)
            }
        };
        self.run(
            "INSERT INTO segments (table_id, ids, bytes, file, inline) VALUES (?, ?, ?, ?, ?)",
            params![table, encode_rows(&segment.ids)?, segment.bytes.cast_signed(), file, inline],
        )
    }

    fn drop_table(&mut self, table: i64) -> Attempt<()> {
        self.release("DELETE FROM segments WHERE table_id = ? RETURNING file", [table])?;
        self.run("DELETE FROM changes WHERE table_id = ?", [table])?;
        self.run("DELETE FROM tables WHERE id = ?", [table])
    }

    fn expire(&mut self, table: i64, horizon: i64) -> Attempt<()> {
        let mut changes = self
            .connection
            .prepare_cached("SELECT sequence, time FROM changes WHERE table_id = ? ORDER BY sequence")?;
        let (mut changes, mut oldest_needed) = (changes.query([table])?, None::<i64>);
        while let Some(change) = changes.next()?
            && change.get::<_, i64>(1)? <= horizon
        {
            oldest_needed = change.get(0)?;
        }
        drop(changes);
        let Some(oldest) = oldest_needed else { return Ok(()) };
        self.release(
            "DELETE FROM segments WHERE table_id = ? AND retired BETWEEN 1 AND ? RETURNING file",
            [table, oldest],
        )?;
        self.run(
            "DELETE FROM changes WHERE table_id = ?1 AND sequence < ?2
             AND sequence <= (SELECT checkpoint FROM tables WHERE id = ?1)",
            [table, oldest],
        )
    }

    fn forget(&mut self, item: &str) -> Attempt<()> {
        let mut tables = self.connection.prepare_cached("SELECT id FROM tables WHERE item = ?")?;
        let tables = tables.query_map([item], |row| row.get(0))?.collect::<rusqlite::Result<Vec<i64>>>()?;
        tables.into_iter().try_for_each(|table| self.drop_table(table))?;
        let owned = ["entries", "counters", "published"];
        owned.into_iter().try_for_each(|name| self.run(&format!("DELETE FROM {name} WHERE item = ?"), [item]))
    }

    fn run(&self, sql: &str, parameters: impl Params) -> Attempt<()> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters).map(drop)?)
    }

    fn release(&mut self, sql: &str, parameters: impl Params) -> Attempt<()> {
        for file in self.connection.prepare_cached(sql)?.query_map(parameters, |row| row.get::<_, Option<String>>(0))? {
            self.released.extend(file?);
        }
        Ok(())
    }
}
