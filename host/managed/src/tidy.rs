//! Housekeeping, on a thread of its own: inline rows move to a file, light files are merged, files of mostly deleted
//! rows are written again, and the live rows are checkpointed. No row changes, so no transaction conflicts with it.
//!
//! Invariant: a segment that has a deleted row is retired and not removed, so every row of the history is somewhere.

use crate::draft::Draft;
use crate::fault::guarded;
use crate::log::{Edit, Logged};
use crate::segment::{self, FILE_WEIGHT, FULL_WEIGHT, Segment};
use crate::store::{Store, Turn};
use crate::table::{Backlog, Table};
use crate::{Map, RowSet, workers, writer};
use muslin_catalog::database::Durability;
use muslin_engine::Context;
use relational::store::{Result, TableId};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Loading a table replays no more than about this, which takes a few milliseconds.
const BACKLOG: Backlog = Backlog { commits: if cfg!(test) { 24 } else { 1024 }, inline_bytes: 4 << 20 };

#[derive(Default)]
pub struct Chores {
    due: BTreeSet<(String, TableId)>,
    pub is_running: bool,
}

impl Store {
    /// Looks at the tables that a commit has changed.
    pub(crate) fn tidy_after(self: &Arc<Self>, cx: Context, turn: &Arc<Turn>, drafts: &Map<String, Draft>) {
        let (_, items) = self.head();
        let changes = drafts.iter().flat_map(|(item, draft)| draft.tables.iter().map(move |change| (item, change)));
        let due = changes.filter(|(item, (id, change))| {
            let Some(table) = items.get(*item).and_then(|item| item.tables.get(id)) else { return false };
            // One small row, the commonest change, is spared a look at every file.
            let may_touch_files = !change.deleted.is_empty() || change.segments.iter().any(|it| it.weight() > 1);
            is_behind(table) || may_touch_files && !runs(&files_of(&table.segments), &table.live).is_empty()
        });
        let due = Vec::from_iter(due.map(|(item, (id, _))| (item.clone(), *id)));
        if due.is_empty() {
            return;
        }
        let mut chores = self.chores.lock();
        chores.due.extend(due);
        if !chores.is_running {
            let (store, turn) = (self.clone(), turn.clone());
            chores.is_running = workers::run(move || store.do_chores(&cx, turn)).is_ok();
        }
    }

    fn do_chores(&self, cx: &Context, _turn: Arc<Turn>) {
        let next = || {
            let mut chores = self.chores.lock();
            let next = chores.due.pop_first();
            chores.is_running = next.is_some();
            next
        };
        while let Some((item, table)) = next() {
            // A file that it has just made may be due for a merge.
            let tidy = || Ok(self.tidy(cx, &item, table)? && self.tidy(cx, &item, table)?);
            if let Err(fault) = guarded(tidy) {
                tracing::warn!("managed table {table} was not tidied: {fault:?}");
            }
        }
    }

    /// Says whether there was anything to do.
    fn tidy(&self, cx: &Context, item: &str, id: TableId) -> Result<bool> {
        let log = self.log()?;
        let Some(table) = self.head().1.get(item).and_then(|item| item.tables.get(&id).cloned()) else {
            return Ok(false);
        };
        if !is_behind(&table) && runs(&files_of(&table.segments), &table.live).is_empty() {
            return Ok(false);
        }
        let logged = log.segments(&self.files, id)?;
        drop(log);
        let is_file = |(_, segment): &Logged| segment.file().is_some();
        let files = Vec::from_iter(logged.iter().filter(|it| is_file(it)).cloned());
        let mut groups = Vec::from_iter(runs(&segments_of(&files), &table.live).into_iter().map(|run| &files[run]));
        // Inline rows from both sides of a file would, as one file, be scanned out of order.
        for inline in logged.split(is_file).filter(|_| is_behind(&table)) {
            let mut weight = 0;
            groups.extend(inline.split_inclusive(|(_, segment)| {
                weight = if weight < FILE_WEIGHT { weight } else { 0 } + segment.weight();
                weight >= FILE_WEIGHT
            }));
        }
        let mut made = Vec::new();
        for group in &groups {
            let merged = segment::merge(&segments_of(group), &table.live, &table.shape.columns)?;
            made.extend(merged.map(|merged| writer::spill(cx, &merged)).transpose()?);
        }
        self.files.keep(cx, made.iter().filter_map(|segment| segment.file()))?;
        self.replace(item, id, &table, &groups.concat(), made).map(|()| true)
    }

    /// Puts `made` in the place of `old`, in the latest version of a table that was `then`.
    fn replace(&self, owner: &str, id: TableId, then: &Table, old: &[Logged], made: Vec<Arc<Segment>>) -> Result<()> {
        let mut log = self.log()?;
        let (sequence, items) = self.head();
        let mut item = items.get(owner).cloned().unwrap_or_default();
        let Some(mut table) = item.tables.get(&id).map(|table| Table::clone(table)) else { return Ok(()) };

        let next_row = table.shared.next_row.load(Ordering::Relaxed);
        let mut edits = vec![Edit::Checkpoint { table: id, sequence: then.changed, live: then.live.clone(), next_row }];
        edits.extend(made.iter().map(|segment| Edit::Segment { table: id, segment: segment.clone() }));
        let (mut staying, mut old_files) = (RowSet::clone(&table.live), BTreeSet::new());
        for (number, segment) in old {
            let has_deleted = segment.ids.intersection_len(&then.live) < segment.ids.len();
            edits.push(Edit::Retire { segment: *number, needed_before: has_deleted.then_some(then.changed) });
            staying -= &segment.ids;
            match segment.file() {
                Some(file) => _ = old_files.insert(file.name),
                None => table.backlog.inline_bytes = table.backlog.inline_bytes.saturating_sub(segment.bytes),
            }
        }
        if is_behind(then) {
            table.backlog.commits -= then.backlog.commits;
        }
        // Later commits may have been merged into the same segments in memory.
        let mut segments = made;
        for segment in &table.segments {
            segments.extend(match segment.file() {
                Some(file) => (!old_files.contains(&file.name)).then(|| segment.clone()),
                None => segment::merge(std::slice::from_ref(segment), &staying, &table.shape.columns)?,
            });
        }
        segments.sort_by_cached_key(|segment| segment.ids.min());
        table.segments = segments;
        log.write(&self.files, &edits, Durability::Synced)?;
        item.tables.insert_mut(id, Arc::new(table));
        self.advance(sequence, items.insert(owner.to_owned(), item));
        Ok(())
    }
}

fn is_behind(table: &Table) -> bool {
    table.backlog.commits >= BACKLOG.commits || table.backlog.inline_bytes >= BACKLOG.inline_bytes
}

fn files_of(segments: &[Arc<Segment>]) -> Vec<Arc<Segment>> {
    segments.iter().filter(|segment| segment.file().is_some()).cloned().collect()
}

fn segments_of(logged: &[Logged]) -> Vec<Arc<Segment>> {
    logged.iter().map(|(_, segment)| segment.clone()).collect()
}

/// The runs of files that should each become one, or none.
fn runs(files: &[Arc<Segment>], live: &RowSet) -> Vec<Range<usize>> {
    let is_sparse = Vec::from_iter(files.iter().map(|file| file.ids.intersection_len(live) * 2 < file.ids.len()));
    let weights = files.iter().zip(&is_sparse).map(|(file, sparse)| if *sparse { FULL_WEIGHT } else { file.weight() });
    let mut runs = segment::due(weights);
    runs.extend((0..files.len()).filter(|file| is_sparse[*file]).map(|file| file..file + 1));
    runs
}
