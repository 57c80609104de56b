//! A join on an integer that the held side has once, as a table's key is: an array gives each row its one match.
//!
//! Nothing is hashed, and where every row has a match the other side's columns are not copied.

use super::sieve::with_integers;
use super::{Batch, fusion};
use crate::OrFault;
use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Date32Type, Int16Type, Int32Type, Int64Type};
use datafusion::execution::memory_pool::MemoryReservation;
use relational::store::Result;

const NONE: u32 = u32::MAX;

/// An array of four bytes a key is still smaller and faster than a hash table when most of it is empty.
pub const MIN_DENSITY: f64 = 0.04;

/// So short an array is worth having for any number of keys.
const SHORT: usize = 1 << 12;

pub struct KeyedRows {
    /// The columns that are wanted of the held side.
    held: Batch,
    least: i64,
    /// By key, from the least. The last is for whatever is out of range.
    rows: Vec<u32>,
    _memory: MemoryReservation,
}

impl KeyedRows {
    /// None unless the keys are integers that lie close together, with none twice.
    pub fn new(keys: &ArrayRef, held: Batch) -> Result<Option<Self>> {
        let Some((least, rows)) = with_integers!(keys, values => rows_by_key(values)).flatten() else {
            return Ok(None);
        };
        let memory = fusion::reservation();
        memory.try_grow(held.bytes() + size_of_val(&rows[..])).or_fault()?;
        Ok(Some(Self { held, least, rows, _memory: memory }))
    }

    /// The held columns and then the batch's. A row without a match has nulls, or else is left out.
    pub fn join(&self, keys: &ArrayRef, mut batch: Batch, keeps_unmatched: bool) -> Result<Batch> {
        let mut found = with_integers!(keys, values => self.find(values)).unwrap_or_else(|| vec![NONE; batch.rows]);
        let mut is_matched = BooleanBuffer::collect_bool(found.len(), |row| found[row] != NONE);
        keys.nulls().inspect(|valid| is_matched &= valid.inner());
        let (matched, mut nulls) = (is_matched.count_set_bits(), None);
        if matched < batch.rows && keeps_unmatched {
            found.iter_mut().for_each(|it| *it = if *it == NONE { 0 } else { *it });
            nulls = Some(is_matched.into());
        } else if matched < batch.rows {
            found = is_matched.set_indices().map(|row| found[row]).collect();
            batch = batch.keep(is_matched, matched)?;
        }
        let mut joined = self.held.take(&UInt32Array::new(found.into(), nulls))?;
        joined.arrays.extend(batch.arrays);
        Ok(joined)
    }

    fn find<T: ArrowPrimitiveType<Native: Into<i64>>>(&self, keys: &PrimitiveArray<T>) -> Vec<u32> {
        let last = self.rows.len() as u64 - 1;
        let place = |key: i64| key.wrapping_sub(self.least).cast_unsigned().min(last) as usize;
        keys.values().iter().map(|key| self.rows[place((*key).into())]).collect()
    }
}

fn rows_by_key<T: ArrowPrimitiveType<Native: Into<i64>>>(keys: &PrimitiveArray<T>) -> Option<(i64, Vec<u32>)> {
    let (least, most): (i64, i64) = (arrow::compute::min(keys)?.into(), arrow::compute::max(keys)?.into());
    let span = usize::try_from(most.abs_diff(least)).ok().filter(|it| *it < NONE as usize)?;
    let is_dense = span < SHORT || span as f64 * MIN_DENSITY <= keys.len() as f64;
    if !is_dense || keys.len() - keys.null_count() > span + 1 || keys.len() >= NONE as usize {
        return None;
    }
    let mut rows = vec![NONE; span + 2];
    let is_first = |(key, row): (Option<T::Native>, u32)| {
        key.is_none_or(|key| std::mem::replace(&mut rows[key.into().abs_diff(least) as usize], row) == NONE)
    };
    keys.iter().zip(0..).all(is_first).then_some((least, rows))
}
