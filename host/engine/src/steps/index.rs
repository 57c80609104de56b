//! Finds rows by key. The keys stay in their columns, and the index adds about 16 bytes for each.

use super::MATCHING;
use crate::{Batch, Column, Rows};
use arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder, DynComparator, RecordBatch, make_comparator};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::SortOptions;
use arrow::datatypes::Schema;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use muslin_error::{Error, OrFail, Result};
use std::sync::Arc;

const END: u32 = u32::MAX;

/// With fewer slots, most keys that are absent would still land on a chain.
const MIN_SLOTS: usize = 1 << 15;

pub(crate) struct Index {
    keys: RecordBatch,
    hashes: Vec<u64>,
    /// Chains of rows, in ascending order. A row with a null is in none.
    heads: Vec<u32>,
    next: Vec<u32>,
    /// A byte for each chain, with one bit set for each of its keys.
    marks: Vec<u8>,
}

/// A batch of keys to look for.
pub(crate) struct Probe<'a> {
    index: &'a Index,
    hashes: Vec<u64>,
    comparators: Vec<DynComparator>,
}

pub(super) fn hashes(columns: &[ArrayRef]) -> Result<Vec<u64>> {
    let mut hashes = vec![0; columns.first().map_or(0, Array::len)];
    create_hashes(columns, &RandomState::default(), &mut hashes).or_fail(MATCHING)?;
    // A product spreads a run of integers over the high bits, and the shift brings those down.
    hashes.iter_mut().for_each(|it| *it = (*it ^ (*it >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32));
    Ok(hashes)
}

/// From bits that choose neither a chain nor a bucket.
fn mark(hash: u64) -> u8 {
    1 << (hash >> 48 & 7)
}

impl Index {
    pub fn new(keys: RecordBatch) -> Result<Self> {
        let rows = keys.num_rows();
        if keys.num_columns() == 0 || rows >= END as usize {
            return Err(Error::failed(format!("{MATCHING}: that takes a key column, and fewer than {END} keys")));
        }
        let nulls =
            keys.columns().iter().fold(None, |all, it| NullBuffer::union(all.as_ref(), it.logical_nulls().as_ref()));
        let hashes = hashes(keys.columns())?;
        let (mut heads, mut next) = (vec![END; rows.next_power_of_two().max(MIN_SLOTS)], vec![END; rows]);
        let (mask, mut marks) = (heads.len() - 1, vec![0; heads.len()]);
        for row in (0..rows).rev().filter(|row| nulls.as_ref().is_none_or(|it| it.is_valid(*row))) {
            next[row] = std::mem::replace(&mut heads[hashes[row] as usize & mask], row as u32);
            marks[hashes[row] as usize & mask] |= mark(hashes[row]);
        }
        Ok(Self { keys, hashes, heads, next, marks })
    }

    pub fn is_empty(&self) -> bool {
        self.keys.num_rows() == 0
    }

    /// Each row whose key an earlier one has, after the first that has it.
    pub fn repeats(&self) -> Result<impl Iterator<Item = (u32, u32)>> {
        let probe = self.probe(self.keys.columns())?;
        let first = move |row: u32| Some((probe.candidates(row as usize).next().filter(|it| *it != row)?, row));
        Ok((0..self.keys.num_rows() as u32).filter_map(first))
    }

    /// Where other rows have the key's columns.
    pub fn positions(&self, schema: &Schema) -> Result<Vec<usize>> {
        let (own, theirs) = (Column::all(self.keys.schema_ref()), Column::all(schema));
        let positions = super::positions(schema, &Vec::from_iter(own.iter().map(|it| it.name.clone())))?;
        match own.iter().zip(&positions).find(|(own, position)| **own != theirs[**position]) {
            None => Ok(positions),
            Some((Column { name, data_type }, position)) => Err(Error::failed(format!(
                "the key `{name}` is {data_type} on one side and {} on the other",
                theirs[*position].data_type
            ))),
        }
    }

    pub fn probe(&self, columns: &[ArrayRef]) -> Result<Probe<'_>> {
        let pairs = columns.iter().zip(self.keys.columns());
        let comparators = pairs.map(|(sought, own)| make_comparator(sought, own, SortOptions::default()));
        let comparators = comparators.collect::<Result<_, _>>().or_fail(MATCHING)?;
        Ok(Probe { index: self, hashes: hashes(columns)?, comparators })
    }

    pub fn matches(&self, columns: &[ArrayRef]) -> Result<BooleanArray> {
        let probe = self.probe(columns)?;
        let mut found = BooleanBufferBuilder::new(probe.hashes.len());
        found.append_n(probe.hashes.len(), false);
        probe.likely_rows().for_each(|row| found.set_bit(row, probe.candidates(row).next().is_some()));
        Ok(found.finish().into())
    }

    pub fn sieve(self: &Arc<Self>, rows: Rows, keeps_matches: bool) -> Result<Rows> {
        let (index, keys, schema) = (self.clone(), self.positions(&rows.schema)?, rows.schema.clone());
        Ok(rows.map(schema, move |batch: Batch| {
            let matches = index.matches(batch.data.project(&keys).or_fail(MATCHING)?.columns())?;
            batch.filtered(&if keeps_matches { matches } else { (!matches.values()).into() })
        }))
    }
}

impl Probe<'_> {
    /// All that have a match, and few others. They are found with no branch.
    pub fn likely_rows(&self) -> impl Iterator<Item = usize> {
        let marks = &self.index.marks[..];
        let is_marked = |hash: u64| marks[hash as usize & (marks.len() - 1)] & mark(hash) != 0;
        let likely = BooleanBuffer::collect_bool(self.hashes.len(), |row| is_marked(self.hashes[row]));
        Vec::from_iter(likely.set_indices()).into_iter()
    }

    /// The indexed rows that equal this one, in order.
    #[inline]
    pub fn candidates(&self, row: usize) -> impl Iterator<Item = u32> {
        let (Index { hashes, heads, next, .. }, hash) = (self.index, self.hashes[row]);
        let link = |it: u32| (it != END).then_some(it);
        let chain =
            std::iter::successors(link(heads[hash as usize & (heads.len() - 1)]), move |it| link(next[*it as usize]));
        chain.filter(move |it| {
            hashes[*it as usize] == hash && self.comparators.iter().all(|compare| compare(row, *it as usize).is_eq())
        })
    }
}
