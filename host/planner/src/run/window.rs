//! Windows, over rows that have been sorted and held.

use super::flow::{Flow, lazy};
use super::{Batch, frames, group, position, positions, sort};
use crate::kernels::comparable;
use crate::tree::{Column, Order, Windowed};
use crate::{OrFault, faulty};
use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, UInt64Array};
use arrow::compute;
use arrow::datatypes::Int64Type;
use relational::Type;
use relational::plan::{Frame, WindowFunction};
use relational::store::Result;
use std::ops::Range;
use std::sync::Arc;

/// Where a row is among the others.
struct Place {
    row: usize,
    partition: Range<usize>,
    peers: Range<usize>,
    dense_rank: usize,
}

pub fn window(input: Flow, partition: &[Column], order: &[Order], windows: Vec<(Column, Windowed)>) -> Result<Flow> {
    let mut keys = Vec::<Order>::new();
    for key in partition.iter().map(|it| Order { column: *it, is_descending: false }).chain(order.iter().copied()) {
        keys.extend(keys.iter().all(|it| it.column != key.column).then_some(key));
    }
    let dealt = group::deal(input, partition)?;
    let Flow { job, columns, parts } = if keys.is_empty() { dealt } else { sort::sort_parts(dealt, &keys, None)? };
    let (partition, keys) =
        (positions(&columns, partition.iter().copied())?, positions(&columns, keys.iter().map(|it| it.column))?);
    let all = columns.iter().copied().chain(windows.iter().map(|it| it.0)).collect();
    let shared = Arc::new((job.clone(), columns, partition, keys, windows));
    let parts = parts.into_iter().map(|part| {
        let shared = shared.clone();
        lazy(move || {
            let (job, columns, partition, keys, windows) = &*shared;
            let held = Flow { job: job.clone(), columns: Vec::new(), parts: vec![part] }.hold()?;
            let mut whole = held.whole()?;
            if let Some(batch) = &mut whole {
                let (partitions, peers) = (runs(batch, partition)?, runs(batch, keys)?);
                for (column, window) in windows {
                    job.check()?;
                    held.memory.try_grow(batch.rows * size_of::<i128>()).or_fault()?;
                    let find =
                        |it: Option<Column>| it.map(|it| position(columns, it).map(|it| &batch.arrays[it])).transpose();
                    let (arguments, to) = ([find(window.argument)?, find(window.offset)?], job.query.type_of(*column));
                    let array = compute(window, arguments, to, places(&partitions, &peers))?;
                    batch.arrays.push(array);
                }
            }
            let job = job.clone();
            Ok(whole.into_iter().flat_map(Batch::pieces).map(move |it| (&held, job.check()).1.map(|()| it)))
        })
    });
    Ok(Flow { parts: parts.collect(), columns: all, job })
}

/// Of rows that are alike in these columns.
fn runs(batch: &Batch, keys: &[usize]) -> Result<Vec<Range<usize>>> {
    if keys.is_empty() {
        return Ok(Vec::from_iter(Some(0..batch.rows)));
    }
    let keys = Vec::from_iter(keys.iter().map(|it| comparable(&batch.arrays[*it])));
    Ok(compute::partition(&keys).or_fault()?.ranges())
}

fn places(partitions: &[Range<usize>], peers: &[Range<usize>]) -> impl Iterator<Item = Place> {
    let (mut current, mut dense_rank) = (0, 0);
    peers.iter().flat_map(move |peers| {
        (current, dense_rank) =
            if peers.start < partitions[current].end { (current, dense_rank + 1) } else { (current + 1, 1) };
        let partition = &partitions[current];
        peers.clone().map(move |row| Place { row, partition: partition.clone(), peers: peers.clone(), dense_rank })
    })
}

impl Place {
    fn frame(&self, frame: Frame) -> Range<usize> {
        let Range { start: first, end: last } = self.partition;
        let own = if frame.has_peers { self.peers.clone() } else { self.row..self.row + 1 };
        let start = frame.start.map_or(first, |it| own.start.saturating_add_signed(it as isize).clamp(first, last));
        start..frame.end.map_or(last, |it| own.end.saturating_add_signed(it as isize).clamp(start, last))
    }

    /// The first tiles take the rows that are over.
    fn tile(&self, tiles: u64) -> usize {
        let (index, tiles) = (self.row - self.partition.start, usize::try_from(tiles).unwrap_or(usize::MAX));
        let (size, larger) = (self.partition.len() / tiles, self.partition.len() % tiles);
        1 + if index < larger * (size + 1) { index / (size + 1) } else { (index - larger) / size }
    }
}

fn compute(
    window: &Windowed,
    [argument, offsets]: [Option<&ArrayRef>; 2],
    to: Type,
    places: impl Iterator<Item = Place>,
) -> Result<ArrayRef> {
    use WindowFunction::*;
    macro_rules! each {
        ($array:ty, $native:ty, $place:ident => $value:expr) => {
            Ok(Arc::new(<$array>::from(Vec::from_iter(places.map(|$place| ($value) as $native)))))
        };
    }
    let before = |it: &Place| it.peers.start - it.partition.start;
    match (&window.function, argument) {
        (RowNumber, _) => each!(Int64Array, i64, it => it.row - it.partition.start + 1),
        (Rank, _) => each!(Int64Array, i64, it => before(&it) + 1),
        (DenseRank, _) => each!(Int64Array, i64, it => it.dense_rank),
        (Tile(tiles), _) => each!(Int64Array, i64, it => it.tile(*tiles)),
        (PercentRank, _) => each!(Float64Array, f64, it => before(&it) as f64 / (it.partition.len() - 1).max(1) as f64),
        (CumulativeShare, _) => {
            each!(Float64Array, f64, it => (before(&it) + it.peers.len()) as f64 / it.partition.len() as f64)
        }
        (Aggregate(function), _) => frames::aggregate(function, argument, to, places.map(|it| it.frame(window.frame))),
        (Shift { skips_nulls, .. } | FirstValue { skips_nulls } | LastValue { skips_nulls }, Some(values)) => {
            let counted = values.nulls().filter(|_| *skips_nulls).map(|it| Vec::from_iter(it.valid_indices()));
            let offsets = offsets.map(|it| it.as_primitive::<Int64Type>());
            let offset = |row| offsets.map_or(Some(0), |it| it.is_valid(row).then(|| it.value(row)));
            let rows = places.map(|place| {
                let (within, nth) = match window.function {
                    Shift { rows, .. } => match rows.saturating_add(offset(place.row)?) {
                        0 => return Some(place.row as u64),
                        rows @ 1.. => (place.row + 1..place.partition.end, rows - 1),
                        rows => (place.partition.start..place.row, rows),
                    },
                    FirstValue { .. } => (place.frame(window.frame), 0),
                    _ => (place.frame(window.frame), -1),
                };
                nth_row(within, nth, counted.as_deref()).map(|it| it as u64)
            });
            compute::take(values, &UInt64Array::from_iter(rows), None).or_fault()
        }
        _ => Err(faulty("a window has no argument")),
    }
}

/// From the start, or from the end if negative, among the `counted` rows if not all count.
fn nth_row(within: Range<usize>, nth: i64, counted: Option<&[usize]>) -> Option<usize> {
    let rank = |row| counted.map_or(row, |rows| rows.partition_point(|it| *it < row));
    let ranks = rank(within.start)..rank(within.end);
    let found = if nth < 0 { ranks.end } else { ranks.start }.checked_add_signed(nth as isize)?;
    ranks.contains(&found).then(|| counted.map_or(found, |rows| rows[found]))
}
