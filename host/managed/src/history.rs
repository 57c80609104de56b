//! Time travel. The live rows of a time are today's with the later commits undone, and those that no segment of the
//! snapshot holds any more are in segments that the log has retired.

use crate::RowSet;
use crate::fault::failed;
use crate::scan::{Scan, Slice};
use crate::segment::{self, Column, Segment};
use crate::store::Store;
use crate::view::Found;
use arrow::temporal_conversions::timestamp_us_to_datetime;
use muslin_engine::Context;
use relational::store::Result;
use std::sync::Arc;

const HISTORY_DAYS: i64 = 30;

/// How far back it goes, in microseconds.
pub const HISTORY: i64 = HISTORY_DAYS * 86_400_000_000;

pub struct Version {
    pub live: Arc<RowSet>,
    /// Each with the rows to take from it, since a retired segment overlaps those that were made of it.
    parts: Vec<(Arc<Segment>, Arc<RowSet>)>,
}

impl Version {
    pub fn new(segments: &[Arc<Segment>], live: Arc<RowSet>) -> Self {
        Self { parts: segments.iter().map(|segment| (segment.clone(), live.clone())).collect(), live }
    }

    pub fn scan(&self, columns: &[Column]) -> Scan {
        Scan::new(self.parts.iter().map(|(segment, rows)| Slice::of(segment, rows)), columns.to_vec())
    }

    /// Segments that have each live row once. Only one that overlaps another is written again.
    pub fn segments(&self, cx: &Context, columns: &[Column]) -> Result<Vec<Arc<Segment>>> {
        let mut segments = Vec::new();
        for (segment, rows) in self.parts.iter().filter(|(segment, rows)| !segment.ids.is_disjoint(rows)) {
            if segment.ids.intersection_len(rows) == segment.ids.intersection_len(&self.live) {
                segments.push(segment.clone());
            } else if let Some(part) = segment::merge(std::slice::from_ref(segment), rows, columns)? {
                segments.push(crate::writer::spill(cx, &part)?);
            }
        }
        Ok(segments)
    }
}

impl Store {
    pub(crate) fn version_at(&self, found: &Found, time: i64, now: i64) -> Result<Version> {
        let when = timestamp_us_to_datetime(time).map_or_else(|| time.to_string(), |time| format!("{time} UTC"));
        if time < now.saturating_sub(HISTORY) {
            return Err(failed(format!("{when} is before the {HISTORY_DAYS} days that a table's history is kept")));
        }
        let absent = || failed(format!("the table did not exist at {when}"));
        let table = found.committed.as_ref().ok_or_else(absent)?;
        let log = self.log()?;
        let live = Arc::new(log.live_at(found.id, table, time)?.ok_or_else(absent)?);
        let mut version = Version::new(&table.segments, live.clone());
        let mut missing = RowSet::clone(&live);
        table.segments.iter().for_each(|segment| missing -= &segment.ids);
        if missing.is_empty() {
            return Ok(version);
        }
        let (mut inline, mut inline_rows) = (Vec::new(), RowSet::new());
        for segment in log.segments_with(&self.files, found.id, &missing)? {
            let rows = &segment.ids & &missing;
            missing -= &rows;
            if segment.file().is_some() {
                version.parts.push((segment, Arc::new(rows)));
            } else {
                inline_rows |= rows;
                inline.push(segment);
            }
        }
        drop(log);
        if !missing.is_empty() {
            return Err(failed(format!("the table's history no longer goes back to {when}")));
        }
        segment::settle(&mut inline, &inline_rows, &found.shape.columns)?;
        let inline_rows = Arc::new(inline_rows);
        version.parts.extend(inline.into_iter().map(|segment| (segment, inline_rows.clone())));
        version.parts.sort_by_key(|(segment, _)| segment.ids.min());
        Ok(version)
    }
}
