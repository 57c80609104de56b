//! What is committed, in memory. A commit makes new values that share most of the old ones.

use crate::segment::Segment;
use crate::shape::Shape;
use crate::{Map, RowSet};
use parking_lot::Mutex;
use relational::store::TableId;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// Commits are numbered from 1, across all items.
pub type Sequence = u64;

pub type Items = Map<String, Item>;

#[derive(Default)]
pub struct Snapshot {
    pub sequence: Sequence,
    /// Those that are loaded. One that is loaded later has had no commit since, and so is added.
    pub items: Mutex<Items>,
}

#[derive(Clone, Default)]
pub struct Item {
    pub tables: Map<TableId, Arc<Table>>,
    pub entries: Map<String, Entry>,
    /// Stands for `entries`, and is 0 if there have been none.
    pub stamp: u64,
    /// 0 until it has had a commit since it was loaded.
    pub changed: Sequence,
    /// The time when old history was last removed.
    pub expired_at: Option<i64>,
}

#[derive(Clone)]
pub struct Entry {
    /// A removed one stays, so that a transaction from before can still conflict with it.
    pub value: Option<Arc<str>>,
    pub stamp: u64,
    /// In a draft, the snapshot that it was first put in.
    pub changed: Sequence,
}

#[derive(Clone)]
pub struct Table {
    pub shape: Arc<Shape>,
    pub shared: Arc<Shared>,
    /// Each live row is in exactly one.
    pub segments: Vec<Arc<Segment>>,
    pub live: Arc<RowSet>,
    pub changed: Sequence,
    pub deleted_from: Sequence,
    pub backlog: Backlog,
}

/// What loading the table has to replay, since its last checkpoint.
#[derive(Clone, Copy, Default)]
pub struct Backlog {
    pub commits: u64,
    pub inline_bytes: u64,
}

/// What all versions of a table, and all transactions, have in common.
#[derive(Default)]
pub struct Shared {
    pub next_row: AtomicU64,
    /// By transaction. Whoever holds this lock may use the table's indexes.
    pub claims: Mutex<HashMap<u64, Claim>>,
    /// By transaction, where nobody waits: a row of its own, and another transaction's that has the same key.
    pub rivals: Mutex<HashMap<u64, Vec<(u64, u64)>>>,
}

/// All the rows that an open transaction has touched, even if it has since undone that.
#[derive(Default)]
pub struct Claim {
    pub added: RowSet,
    pub deleted: RowSet,
}

impl Shared {
    pub fn starting_at(next_row: u64) -> Arc<Self> {
        Arc::new(Self { next_row: next_row.into(), ..Self::default() })
    }
}

impl Table {
    pub fn empty(shape: Arc<Shape>, shared: Arc<Shared>) -> Self {
        let (segments, live, backlog) = Default::default();
        Self { shape, shared, segments, live, changed: 0, deleted_from: 0, backlog }
    }
}
