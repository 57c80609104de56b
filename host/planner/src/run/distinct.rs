//! Hands on only the first row of each key in each group.

use super::Batch;
use super::accumulate::Accumulator;
use super::group::Groups;
use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, UInt64Array};
use arrow::datatypes::Int64Type;
use relational::store::Result;
use roaring::RoaringBitmap;
use std::sync::Arc;

/// Keys are often small numbers, whose bitmaps stay in the processor's cache. With sparser keys or more groups than
/// these, a hash table is faster.
const SMALL_KEYS: std::ops::Range<i64> = 0..1 << 24;
const FEW_GROUPS: usize = 4096;

pub struct Distinct {
    key: usize,
    argument: Option<usize>,
    /// By group.
    small: Vec<RoaringBitmap>,
    small_count: usize,
    others: Groups,
    plain: Box<dyn Accumulator>,
}

impl Distinct {
    pub fn new(key: usize, argument: Option<usize>, plain: Box<dyn Accumulator>) -> Self {
        Self { key, argument, small: Vec::new(), small_count: 0, others: Groups::default(), plain }
    }
}

impl Accumulator for Distinct {
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()> {
        let (keys, valid) = (&batch.arrays[self.key], self.argument.and_then(|it| batch.arrays[it].nulls()));
        let (numbers, mut firsts, mut rest) = (keys.as_primitive_opt::<Int64Type>(), Vec::new(), Vec::new());
        self.small.resize_with(count.min(FEW_GROUPS), RoaringBitmap::new);
        for (row, group) in groups.iter().enumerate() {
            // A row with no argument must not use up its key, and its group must still be heard of.
            if valid.is_some_and(|it| it.is_null(row)) {
                firsts.push(row as u32);
                continue;
            }
            let key =
                numbers.filter(|it| it.is_valid(row)).map(|it| it.value(row)).filter(|it| SMALL_KEYS.contains(it));
            match key.zip(self.small.get_mut(*group)) {
                Some((key, seen)) if !seen.contains(key as u32) => {
                    self.small_count += usize::from(seen.insert(key as u32));
                    firsts.push(row as u32);
                }
                Some(_) => {}
                None => rest.push(row as u32),
            }
        }
        if !rest.is_empty() {
            let owners = UInt64Array::from_iter_values(groups.iter().map(|it| *it as u64));
            let mut pairs = Batch { arrays: vec![Arc::new(owners), keys.clone()], rows: batch.rows };
            if rest.len() < batch.rows {
                pairs = pairs.take(&UInt32Array::from(rest.clone()))?;
            }
            firsts.extend(self.others.add_new(&pairs)?.values().iter().map(|it| rest[*it as usize]));
            firsts.sort();
        }
        let owners = Vec::from_iter(firsts.iter().map(|it| groups[*it as usize]));
        self.plain.add(&batch.take(&firsts.into())?, &owners, count)
    }

    fn bytes(&self) -> usize {
        self.small_count * size_of::<u32>() + self.others.bytes() + self.plain.bytes()
    }

    fn finish(self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>> {
        self.plain.finish(count)
    }
}
