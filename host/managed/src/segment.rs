//! Segments: the values of some rows, in the order of their ids, in memory or in a file.
//!
//! Light ones are merged in tiers, so a table has few of them, and each row is copied a logarithmic number of times.

use crate::cache::Chunks;
use crate::fault::failed;
use crate::files::DataFile;
use crate::scan::Piece;
use crate::statistics::Summaries;
use crate::{RowSet, arrays};
use arrow::array::{ArrayRef, UInt32Array, new_null_array};
use arrow::compute::{concat, take};
use relational::Type;
use relational::store::Result;
use std::ops::Range;
use std::sync::Arc;

/// Where a large write starts a new file. It bounds what a thread holds, and what deleting one row has published again.
pub const FILE_WEIGHT: u64 = if cfg!(test) { 1 << 10 } else { 1 << 17 };

/// A segment this heavy is merged no further, and does not stay in memory.
pub const FULL_WEIGHT: u64 = FILE_WEIGHT / FAN_IN;

const FAN_IN: u64 = 4;

/// So many bytes weigh as much as a row.
const BYTES_PER_ROW: u64 = 256;

/// A column's id and type.
pub type Column = (u32, Type);

pub struct Segment {
    pub ids: RowSet,
    /// When decoded.
    pub bytes: u64,
    pub body: Body,
    summaries: Summaries,
}

pub enum Body {
    Memory(Vec<(Column, ArrayRef)>),
    File(Arc<DataFile>),
}

pub fn weight(rows: u64, bytes: u64) -> u64 {
    rows.max(bytes / BYTES_PER_ROW)
}

impl Segment {
    pub fn in_memory(ids: RowSet, columns: &[Column], arrays: Vec<ArrayRef>) -> Arc<Self> {
        let bytes = arrays::bytes(&arrays);
        let body = Body::Memory(columns.iter().copied().zip(arrays.into_iter().map(arrays::compact)).collect());
        Arc::new(Self { ids, bytes, body, summaries: Summaries::default() })
    }

    pub fn in_file(ids: RowSet, bytes: u64, file: Arc<DataFile>) -> Arc<Self> {
        Arc::new(Self { ids, bytes, body: Body::File(file), summaries: Summaries::default() })
    }

    pub fn file(&self) -> Option<&Arc<DataFile>> {
        match &self.body {
            Body::Memory(_) => None,
            Body::File(file) => Some(file),
        }
    }

    pub fn weight(&self) -> u64 {
        weight(self.ids.len(), self.bytes)
    }
}

impl Piece for Segment {
    fn rows(&self) -> u64 {
        self.ids.len()
    }

    fn ids(&self) -> Option<&RowSet> {
        Some(&self.ids)
    }

    fn column(&self, (id, data_type): Column) -> Result<Chunks> {
        let columns = match &self.body {
            Body::Memory(columns) => columns,
            Body::File(file) => return file.column(id, data_type),
        };
        let array = columns.iter().find(|(column, _)| column.0 == id).map(|(_, array)| array);
        let chunks = arrays::strides(self.ids.len() as usize).map(|(start, rows)| match array {
            Some(array) => array.slice(start, rows),
            None => new_null_array(&muslin_columnar::arrow_type(data_type), rows),
        });
        Ok(chunks.collect())
    }

    fn summaries(&self) -> &Summaries {
        &self.summaries
    }
}

/// The rows of `segments` that are in `wanted`, in memory. None if there are none.
pub fn merge(segments: &[Arc<Segment>], wanted: &RowSet, columns: &[Column]) -> Result<Option<Arc<Segment>>> {
    let (mut ids, mut rows) = (RowSet::new(), 0);
    for segment in segments {
        ids |= &segment.ids & wanted;
        rows += segment.ids.len();
    }
    match segments {
        _ if ids.is_empty() => return Ok(None),
        [only] if ids.len() == rows && only.file().is_none() => return Ok(Some(only.clone())),
        _ => ids.optimize(),
    };
    let is_whole = ids.len() == rows && segments.windows(2).all(|pair| pair[0].ids.max() < pair[1].ids.min());
    let order = (!is_whole).then(|| {
        let places = segments.iter().flat_map(|segment| &segment.ids).zip(0_u32..);
        let mut places = Vec::from_iter(places.filter(|(id, _)| ids.contains(*id)));
        places.sort_unstable();
        UInt32Array::from_iter_values(places.into_iter().map(|(_, place)| place))
    });
    let arrays = columns.iter().map(|column| {
        let chunks = segments.iter().map(|segment| segment.column(*column)).collect::<Result<Vec<_>>>()?;
        let all = concat(&Vec::from_iter(chunks.iter().flat_map(|chunks| chunks.iter().map(AsRef::as_ref))));
        all.and_then(|all| order.as_ref().map_or(Ok(all.clone()), |order| take(&all, order, None))).map_err(failed)
    });
    let arrays = arrays.collect::<Result<_>>()?;
    Ok(Some(Segment::in_memory(ids, columns, arrays)))
}

/// Merges the segments in memory that are due, leaving out the rows that are not `live`.
pub fn settle(segments: &mut Vec<Arc<Segment>>, live: &RowSet, columns: &[Column]) -> Result<()> {
    let weights = segments.iter().map(|segment| if segment.file().is_some() { FULL_WEIGHT } else { segment.weight() });
    for run in due(weights).into_iter().rev() {
        let merged = merge(&segments[run.clone()], live, columns)?;
        segments.splice(run, merged);
    }
    Ok(())
}

/// The runs of neighbours to merge: several, of which none is in a higher tier than the last.
pub fn due(weights: impl Iterator<Item = u64>) -> Vec<Range<usize>> {
    let tier = |weight: u64| weight.max(1).ilog(FAN_IN);
    let mut runs: Vec<(Range<usize>, u64)> = Vec::new();
    for (position, mut weight) in weights.enumerate() {
        let mut start = position;
        while weight < FULL_WEIGHT {
            let is_light = |other: u64| other < FULL_WEIGHT && tier(other) <= tier(weight);
            let light = runs.iter().rev().take_while(|(_, other)| is_light(*other)).count();
            if light as u64 + 1 < FAN_IN {
                break;
            }
            for (run, other) in runs.drain(runs.len() - light..) {
                (start, weight) = (start.min(run.start), weight + other);
            }
        }
        runs.push((start..position + 1, weight));
    }
    runs.into_iter().map(|(run, _)| run).filter(|run| run.len() > 1).collect()
}

/// The columns that any of these segments has in memory.
pub fn columns_of(segments: &[Arc<Segment>]) -> Vec<Column> {
    let mut all = std::collections::BTreeMap::new();
    for segment in segments {
        if let Body::Memory(columns) = &segment.body {
            all.extend(columns.iter().map(|(column, _)| *column));
        }
    }
    all.into_iter().collect()
}
