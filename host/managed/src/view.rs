//! All that a connection sees at one moment. A clone costs nothing, and is what a plan reads.
//!
//! Invariant: every way to an item's tables or entries passes [`Holder::permit`], and a private table is found only
//! in its own connection's drafts.

use crate::draft::{Change, Draft};
use crate::fault::failed;
use crate::history::Version;
use crate::segment::Segment;
use crate::shape::Shape;
use crate::store::{Store, Turn};
use crate::table::{Item, Shared, Snapshot, Table};
use crate::{Holder, Map, RowSet};
use relational::store::{Result, Space, TableId};
use std::sync::Arc;

#[derive(Clone)]
pub struct View {
    pub store: Arc<Store>,
    pub holder: Arc<dyn Holder>,
    /// While a transaction is open.
    pub base: Option<(Arc<Snapshot>, Arc<Turn>)>,
    pub work: Work,
    pub scratch: Draft,
}

/// What a rollback undoes.
#[derive(Clone, Default)]
pub struct Work {
    pub temporary: Draft,
    pub items: Map<String, Draft>,
}

/// A table, as a view has it.
pub struct Found {
    pub id: TableId,
    pub space: Space,
    pub shape: Arc<Shape>,
    pub shared: Arc<Shared>,
    pub committed: Option<Arc<Table>>,
    pub change: Option<Arc<Change>>,
}

impl View {
    pub fn snapshot(&self) -> Result<&Arc<Snapshot>> {
        self.base.as_ref().map(|(snapshot, _)| snapshot).ok_or_else(|| failed("no transaction is open"))
    }

    /// What is committed in a space, which for a private one is nothing.
    pub fn committed(&self, space: &Space, is_change: bool) -> Result<Item> {
        let Space::Item(item) = space else { return Ok(Item::default()) };
        self.holder.permit(item, is_change)?;
        self.store.item(self.snapshot()?, item)
    }

    pub fn draft(&self, space: &Space) -> Draft {
        match space {
            Space::Item(item) => self.work.items.get(item).cloned().unwrap_or_default(),
            Space::Temporary => self.work.temporary.clone(),
            Space::Scratch => self.scratch.clone(),
        }
    }

    pub fn edit(&mut self, space: &Space, edit: impl FnOnce(&mut Draft)) {
        let mut draft = self.draft(space);
        edit(&mut draft);
        match space {
            Space::Item(item) => self.work.items.insert_mut(item.clone(), draft),
            Space::Temporary => self.work.temporary = draft,
            Space::Scratch => self.scratch = draft,
        }
    }

    pub fn set_change(&mut self, space: &Space, table: TableId, change: Change) {
        self.edit(space, |draft| draft.tables.insert_mut(table, Arc::new(change)));
    }

    pub fn find(&self, id: TableId, is_change: bool) -> Result<Found> {
        let absent = || failed(format!("there is no table {id}"));
        let space = self.space_of(id)?.ok_or_else(absent)?;
        let committed = self.committed(&space, is_change)?.tables.get(&id).cloned();
        let change = self.draft(&space).tables.get(&id).cloned();
        let (shape, shared) = match (committed.as_deref(), change.as_deref()) {
            (_, Some(change)) if change.is_dropped || change.basis.is_some() && committed.is_none() => Err(absent())?,
            (_, Some(Change { shape: Some(shape), shared, .. })) | (Some(Table { shape, shared, .. }), _) => {
                (shape.clone(), shared.clone())
            }
            _ => Err(absent())?,
        };
        Ok(Found { id, space, shape, shared, committed, change })
    }

    /// The rows of a table, now or at a time. A private table has no past, and is always as it is now.
    pub fn version(&self, found: &Found, as_of: Option<i64>) -> Result<Version> {
        match (as_of, &found.space) {
            (Some(time), Space::Item(_)) => self.store.version_at(found, time, self.holder.now()),
            _ => {
                let (segments, live) = found.rows();
                Ok(Version::new(&segments, live))
            }
        }
    }

    fn space_of(&self, id: TableId) -> Result<Option<Space>> {
        if self.scratch.tables.contains_key(&id) {
            return Ok(Some(Space::Scratch));
        }
        if self.work.temporary.tables.contains_key(&id) {
            return Ok(Some(Space::Temporary));
        }
        if let Some((item, _)) = self.work.items.iter().find(|(_, draft)| draft.tables.contains_key(&id)) {
            return Ok(Some(Space::Item(item.clone())));
        }
        Ok(self.store.owner(self.snapshot()?, id)?.map(Space::Item))
    }
}

impl Found {
    pub fn rows(&self) -> (Vec<Arc<Segment>>, Arc<RowSet>) {
        match (&self.committed, &self.change) {
            (Some(table), Some(change)) => {
                ([&table.segments[..], &change.segments[..]].concat(), Arc::new(change.over(&table.live)))
            }
            (Some(table), None) => (table.segments.clone(), table.live.clone()),
            (None, Some(change)) => (change.segments.clone(), change.added.clone()),
            (None, None) => Default::default(),
        }
    }

    pub fn has_all(&self, rows: &RowSet) -> bool {
        rows.is_empty() || rows.intersection_len(&self.rows().1) == rows.len()
    }

    /// What the transaction has done to it so far, to be added to.
    pub fn change(&self) -> Change {
        let untouched = || Change::new(Some(self.shape.clone()), self.shared.clone());
        self.change.as_deref().cloned().unwrap_or_else(untouched)
    }
}
