//! Commits. Each thread syncs its own files and joins a queue. Whoever finds nobody writing judges all that wait, in
//! order, and writes those that pass with one sync.

use crate::draft::{Change, Draft};
use crate::fault::{failed, guarded};
use crate::history::HISTORY;
use crate::log::{Edit, OWN};
use crate::store::{SEQUENCE, Store};
use crate::table::{Items, Sequence};
use crate::{Map, segment, writer};
use muslin_catalog::database::Durability;
use muslin_engine::Context;
use parking_lot::{Condvar, Mutex, MutexGuard};
use relational::store::Result;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// More than this is written sooner as a file, for all its two syncs more.
const INLINE_BYTES: u64 = 1 << 20;

/// How often an item that is being written to is cleared of old history: an hour, in microseconds.
const EXPIRY_INTERVAL: u64 = 3_600_000_000;

#[derive(Default)]
pub struct Queue {
    state: Mutex<Waiting>,
    written: Condvar,
}

#[derive(Default)]
struct Waiting {
    requests: Vec<Request>,
    outcomes: HashMap<u64, Result<()>>,
    is_writing: bool,
}

struct Request {
    transaction: u64,
    time: i64,
    drafts: Map<String, Draft>,
}

impl Store {
    pub(crate) fn commit(&self, cx: &Context, transaction: u64, time: i64, drafts: &Map<String, Draft>) -> Result<()> {
        let drafts = self.prepare(cx, drafts)?;
        let mut queue = self.queue.state.lock();
        queue.requests.push(Request { transaction, time, drafts });
        loop {
            if let Some(outcome) = queue.outcomes.remove(&transaction) {
                return outcome;
            }
            if queue.is_writing {
                self.queue.written.wait(&mut queue);
                continue;
            }
            queue.is_writing = true;
            let requests = std::mem::take(&mut queue.requests);
            let outcomes = MutexGuard::unlocked(&mut queue, || guarded(|| self.write_group(&requests)));
            let outcomes = outcomes.unwrap_or_else(|fault| vec![Err(fault); requests.len()]);
            queue.outcomes.extend(requests.iter().map(|request| request.transaction).zip(outcomes));
            queue.is_writing = false;
            self.queue.written.notify_all();
        }
    }

    /// The same drafts, with each segment either small enough for the log or in a synced file.
    fn prepare(&self, cx: &Context, drafts: &Map<String, Draft>) -> Result<Map<String, Draft>> {
        let mut prepared = Map::default();
        for (item, draft) in drafts.iter().filter(|(_, draft)| !draft.is_empty()) {
            let tables = draft.tables.iter().map(|(id, change)| Ok((*id, Arc::new(consolidated(cx, change)?))));
            prepared.insert_mut(item.clone(), Draft { tables: tables.collect::<Result<_>>()?, ..draft.clone() });
        }
        let segments = prepared.values().flat_map(|draft| draft.tables.values()).flat_map(|change| &change.segments);
        self.files.keep(cx, segments.filter_map(|segment| segment.file()))?;
        Ok(prepared)
    }

    fn write_group(&self, requests: &[Request]) -> Result<Vec<Result<()>>> {
        let mut log = self.log()?;
        let ((mut sequence, mut items), mut edits) = (self.head(), Vec::new());
        let outcomes = Vec::from_iter(requests.iter().map(|request| {
            let (after, own) = request.applied_to(&items, sequence + 1)?;
            (sequence, items) = (sequence + 1, after);
            edits.extend(own);
            Ok(())
        }));
        if outcomes.iter().all(Result::is_err) {
            return Ok(outcomes);
        }
        let counters = Vec::from_iter(edits.iter().filter_map(|edit| match edit {
            Edit::Counter { item, name, next } => Some((item.clone(), name.clone(), *next)),
            _ => None,
        }));
        edits.push(Edit::Counter { item: OWN.into(), name: SEQUENCE.into(), next: Some(sequence.cast_signed()) });
        self.write(&mut log, edits, Durability::Synced)?;
        counters.into_iter().for_each(|(item, name, next)| self.counters.lock().load(&item, &name, next));
        self.advance(sequence, items);
        Ok(outcomes)
    }
}

impl Request {
    fn applied_to(&self, items: &Items, sequence: Sequence) -> Result<(Items, Vec<Edit>)> {
        let (mut items, mut edits) = (items.clone(), Vec::new());
        for (id, draft) in &self.drafts {
            let before = items.get(id).ok_or_else(|| failed(format!("the item {id} is not loaded")))?;
            let mut item = draft.applied_to(before, sequence, self.transaction)?;
            self.record(id, draft, sequence, &mut edits);
            if item.expired_at.is_none_or(|then| then.abs_diff(self.time) > EXPIRY_INTERVAL) {
                let horizon = self.time.saturating_sub(HISTORY);
                edits.extend(item.tables.keys().map(|table| Edit::Expire { table: *table, horizon }));
                item.expired_at = Some(self.time);
            }
            items.insert_mut(id.clone(), item);
        }
        Ok((items, edits))
    }

    fn record(&self, item: &str, draft: &Draft, sequence: Sequence, edits: &mut Vec<Edit>) {
        for (key, entry) in &draft.entries {
            edits.push(Edit::Entry { item: item.into(), key: key.clone(), value: entry.value.clone() });
        }
        for (name, next) in &draft.counters {
            let next = next.as_ref().map(|next| next.load(Ordering::Relaxed));
            edits.push(Edit::Counter { item: item.into(), name: name.clone(), next });
        }
        for (&table, change) in &draft.tables {
            if change.is_dropped {
                edits.push(Edit::Drop { table });
                continue;
            }
            edits.extend(change.shape.clone().map(|shape| Edit::Define { item: item.into(), table, shape }));
            let (added, deleted) = (change.added.clone(), change.deleted.clone());
            edits.push(Edit::Rows { table, sequence, time: self.time, added, deleted });
            edits.extend(change.segments.iter().map(|segment| Edit::Segment { table, segment: segment.clone() }));
        }
    }
}

/// With each run of segments in memory made one.
fn consolidated(cx: &Context, change: &Change) -> Result<Change> {
    let mut segments = Vec::new();
    for run in change.segments.chunk_by(|a, b| a.file().is_none() && b.file().is_none()) {
        if run[0].file().is_some() {
            segments.push(run[0].clone());
        } else if let Some(merged) = segment::merge(run, &change.added, &segment::columns_of(run))? {
            segments.push(if merged.bytes > INLINE_BYTES { writer::spill(cx, &merged)? } else { merged });
        }
    }
    Ok(Change { segments, ..change.clone() })
}
