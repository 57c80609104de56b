//! Reading the log: an item as it is now, and a table as it was.

use super::codec::{decode_rows, decode_values};
use super::{Attempt, Failure, Log, attempt};
use crate::RowSet;
use crate::files::Files;
use crate::segment::{self, Segment};
use crate::shape::Shape;
use crate::table::{Backlog, Entry, Item, Sequence, Shared, Table};
use relational::store::{Result, TableId};
use rusqlite::{OptionalExtension, Params, Row};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use uuid::Uuid;

/// A segment, and its number in the log.
pub type Logged = (i64, Arc<Segment>);

impl Log {
    pub fn item(&self, files: &Files, id: &str) -> Result<Item> {
        let mut item = Item::default();
        self.each("SELECT key, value FROM entries WHERE item = ?", [id], |row| {
            item.stamp = crate::unique_number();
            let value = Some(row.get_ref(1)?.as_str()?.into());
            item.entries.insert_mut(row.get(0)?, Entry { value, stamp: item.stamp, changed: 0 });
            Ok(())
        })?;
        self.each("SELECT id, shape, checkpoint, next_row, live FROM tables WHERE item = ?", [id], |row| {
            item.tables.insert_mut(number(row, 0)?, Arc::new(self.table(files, row)?));
            Ok(())
        })?;
        Ok(item)
    }

    fn table(&self, files: &Files, row: &Row) -> Attempt<Table> {
        let (id, mut changed, mut live) = (number(row, 0)?, number(row, 2)?, rows(row, 4)?);
        let shape = Arc::new(Shape::of(serde_json::from_str(row.get_ref(1)?.as_str()?)?).map_err(Failure)?);
        let later =
            "SELECT sequence, added, deleted FROM changes WHERE table_id = ? AND sequence > ? ORDER BY sequence";
        let replayed = self.each(later, [id.cast_signed(), changed.cast_signed()], |row| {
            changed = number(row, 0)?;
            live |= rows(row, 1)?;
            live -= rows(row, 2)?;
            Ok(())
        });
        let commits = replayed.map_err(Failure)?.len() as u64;
        live.optimize();
        let mut segments = Vec::from_iter(self.segments(files, id).map_err(Failure)?.into_iter().map(|it| it.1));
        let inline = Vec::from_iter(segments.iter().filter(|it| it.file().is_none()).map(|it| it.bytes));
        let backlog = Backlog { commits: commits.max(inline.len() as u64), inline_bytes: inline.iter().sum() };
        let last_row = segments.iter().filter_map(|segment| segment.ids.max()).max();
        let shared = Shared::starting_at(number(row, 3)?.max(last_row.map_or(0, |last| last + 1)));
        segment::settle(&mut segments, &live, &shape.columns).map_err(Failure)?;
        Ok(Table { shape, shared, segments, live: Arc::new(live), changed, deleted_from: 0, backlog })
    }

    /// Those that are not retired, in the order of their rows.
    pub fn segments(&self, files: &Files, table: TableId) -> Result<Vec<Logged>> {
        let sql = "SELECT ids, bytes, file, inline, number FROM segments WHERE table_id = ? AND retired = 0";
        let mut segments: Vec<Logged> =
            self.each(sql, [table.cast_signed()], |row| Ok((row.get(4)?, segment(files, rows(row, 0)?, row)?)))?;
        segments.sort_by_cached_key(|(_, segment)| segment.ids.min());
        Ok(segments)
    }

    /// Those that have any of these rows, retired or not.
    pub fn segments_with(&self, files: &Files, table: TableId, wanted: &RowSet) -> Result<Vec<Arc<Segment>>> {
        let sql = "SELECT ids, bytes, file, inline FROM segments WHERE table_id = ?";
        let segments = self.each(sql, [table.cast_signed()], |row| {
            let ids = rows(row, 0)?;
            (!ids.is_disjoint(wanted)).then(|| segment(files, ids, row)).transpose()
        })?;
        Ok(segments.into_iter().flatten().collect())
    }

    /// The rows after the last commit that was made by `time`, among those up to `table`'s. None if none was.
    pub fn live_at(&self, id: TableId, table: &Table, time: i64) -> Result<Option<RowSet>> {
        let sql =
            "SELECT time, added, deleted FROM changes WHERE table_id = ? AND sequence <= ? ORDER BY sequence DESC";
        attempt(|| {
            let (mut statement, mut live) = (self.connection.prepare_cached(sql)?, RowSet::clone(&table.live));
            let mut changes = statement.query([id.cast_signed(), table.changed.cast_signed()])?;
            while let Some(change) = changes.next()? {
                if change.get::<_, i64>(0)? <= time {
                    return Ok(Some(live));
                }
                live -= rows(change, 1)?;
                live |= rows(change, 2)?;
            }
            Ok(None)
        })
    }

    pub fn owner(&self, table: TableId) -> Result<Option<String>> {
        let sql = "SELECT item FROM tables WHERE id = ?";
        attempt(|| Ok(self.connection.query_one(sql, [table.cast_signed()], |row| row.get(0)).optional()?))
    }

    pub fn counters(&self, item: &str) -> Result<Vec<(String, i64)>> {
        self.each("SELECT name, next FROM counters WHERE item = ?", [item], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn files(&self) -> Result<HashSet<Uuid>> {
        let sql = "SELECT DISTINCT file FROM segments WHERE file IS NOT NULL";
        self.each(sql, [], |row| Ok(Uuid::try_parse(row.get_ref(0)?.as_str()?)?)).map(HashSet::from_iter)
    }

    /// The table, and its version, that each folder was last brought up to.
    pub fn published(&self, item: &str) -> Result<HashMap<String, (TableId, Sequence)>> {
        let sql = "SELECT folder, table_id, sequence FROM published WHERE item = ?";
        self.each(sql, [item], |row| Ok((row.get(0)?, (number(row, 1)?, number(row, 2)?)))).map(HashMap::from_iter)
    }

    fn each<T>(&self, sql: &str, parameters: impl Params, read: impl FnMut(&Row) -> Attempt<T>) -> Result<Vec<T>> {
        attempt(|| self.connection.prepare_cached(sql)?.query_and_then(parameters, read)?.collect())
    }
}

fn number(row: &Row, column: usize) -> Attempt<u64> {
    Ok(row.get::<_, i64>(column)?.cast_unsigned())
}

fn rows(row: &Row, column: usize) -> Attempt<RowSet> {
    decode_rows(row.get_ref(column)?.as_blob()?)
}

fn segment(files: &Files, ids: RowSet, row: &Row) -> Attempt<Arc<Segment>> {
    match row.get_ref(2)?.as_str_or_null()? {
        Some(name) => Ok(Segment::in_file(ids, number(row, 1)?, files.get(Uuid::try_parse(name)?))),
        None => decode_values(ids, row.get_ref(3)?.as_blob()?),
    }
}
