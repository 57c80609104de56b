//! What a transaction has changed in one space. It is laid over a snapshot as it is read, so the snapshot can move.

use crate::fault::failed;
use crate::segment::{self, Segment};
use crate::shape::Shape;
use crate::table::{Entry, Item, Sequence, Shared, Table};
use crate::{Map, RowSet};
use relational::store::{Fault, Result, TableId};
use std::sync::Arc;
use std::sync::atomic::AtomicI64;

/// A private space is a draft that is never committed.
#[derive(Clone, Default)]
pub struct Draft {
    pub tables: Map<TableId, Arc<Change>>,
    pub entries: Map<String, Entry>,
    /// Stands for `entries`, and is 0 if there are none.
    pub stamp: u64,
    /// Counters that were set back, or forgotten. Savepoints share the number, so that none is given twice.
    pub counters: Map<String, Option<Arc<AtomicI64>>>,
}

#[derive(Clone)]
pub struct Change {
    /// The committed shape when the table was first changed. A new table has none.
    pub basis: Option<Arc<Shape>>,
    /// If it is new or altered.
    pub shape: Option<Arc<Shape>>,
    pub is_dropped: bool,
    pub shared: Arc<Shared>,
    pub segments: Vec<Arc<Segment>>,
    /// Without those that it has deleted again.
    pub added: Arc<RowSet>,
    /// Committed rows only.
    pub deleted: Arc<RowSet>,
    /// The snapshot of its first deletion, if nobody waits for the table.
    pub deleting_since: Option<Sequence>,
    /// The version whose rows a new key was checked against.
    pub keyed: Option<Sequence>,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty() && self.entries.is_empty() && self.counters.is_empty()
    }

    /// The item with this draft committed.
    pub fn applied_to(&self, item: &Item, sequence: Sequence, transaction: u64) -> Result<Item> {
        let mut item = Item { changed: sequence, ..item.clone() };
        for (key, entry) in &self.entries {
            if item.entries.get(key).is_some_and(|theirs| theirs.changed > entry.changed) {
                return Err(Fault::Conflict { table: None });
            }
            item.entries.insert_mut(key.clone(), Entry { changed: sequence, ..entry.clone() });
            item.stamp = crate::unique_number();
        }
        for (id, change) in &self.tables {
            let mut table = match (item.tables.get(id), &change.basis, &change.shape) {
                (None, None, Some(shape)) => Table::empty(shape.clone(), change.shared.clone()),
                (Some(table), Some(basis), _) if !change.conflicts(table, basis, transaction) => Table::clone(table),
                (_, Some(_), _) => return Err(Fault::Conflict { table: Some(*id) }),
                _ => return Err(failed(format!("there is already a table {id}"))),
            };
            if change.is_dropped {
                item.tables.remove_mut(id);
            } else {
                change.apply(&mut table, sequence)?;
                item.tables.insert_mut(*id, Arc::new(table));
            }
        }
        Ok(item)
    }
}

impl Change {
    pub fn new(basis: Option<Arc<Shape>>, shared: Arc<Shared>) -> Self {
        let (segments, added, deleted) = Default::default();
        let (shape, deleting_since, keyed) = (None, None, None);
        Self { basis, shape, is_dropped: false, shared, segments, added, deleted, deleting_since, keyed }
    }

    /// Whether what others have committed to `table` rules this out.
    fn conflicts(&self, table: &Table, basis: &Arc<Shape>, transaction: u64) -> bool {
        let is_redefined = (self.shape.is_some() || self.is_dropped) && !Arc::ptr_eq(basis, &table.shape);
        let has_new_key = !self.added.is_empty() && !table.shape.keys.iter().all(|key| basis.has_key(key));
        is_redefined
            || has_new_key
            || self.keyed.is_some_and(|version| version != table.changed)
            || self.deleting_since.is_some_and(|snapshot| table.deleted_from > snapshot)
            || self.deleted.intersection_len(&table.live) < self.deleted.len()
            || self.has_lost_key(table, transaction)
    }

    fn has_lost_key(&self, table: &Table, transaction: u64) -> bool {
        let is_lost = |(ours, theirs): &(u64, u64)| {
            self.added.contains(*ours) && table.live.contains(*theirs) && !self.deleted.contains(*theirs)
        };
        table.shared.rivals.lock().get(&transaction).is_some_and(|rivals| rivals.iter().any(is_lost))
    }

    fn apply(&self, table: &mut Table, sequence: Sequence) -> Result<()> {
        table.changed = sequence;
        if self.deleting_since.is_some() || !self.deleted.is_empty() {
            table.deleted_from = sequence;
        }
        if let Some(shape) = &self.shape {
            table.shape = shape.clone();
        }
        table.live = Arc::new(self.over(&table.live));
        table.backlog.commits += 1;
        let inline = self.segments.iter().filter(|segment| segment.file().is_none());
        table.backlog.inline_bytes += inline.map(|segment| segment.bytes).sum::<u64>();
        table.segments.extend_from_slice(&self.segments);
        segment::settle(&mut table.segments, &table.live, &table.shape.columns)
    }

    /// The rows that are live after it.
    pub fn over(&self, live: &RowSet) -> RowSet {
        let mut live = live.clone();
        live -= &*self.deleted;
        live |= &*self.added;
        live
    }
}
