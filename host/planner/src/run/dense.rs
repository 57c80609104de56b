//! A table of groups for one integer key. While the keys lie close together, as ids do, an array stands in for hashing.

use super::keyed::MIN_DENSITY;
use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::error::Result;
use datafusion::logical_expr::EmitTo;
use datafusion::physical_plan::aggregates::group_values::GroupValues;
use std::sync::Arc;

/// Early on, the keys of a batch are spread over the range that later ones will fill.
const SLOTS_PER_ROW: usize = 64;

/// A longer array misses the cache as often as a hash table, and each thread has its own.
const MOST_SLOTS: usize = 1 << 24;

pub struct Dense {
    data_type: DataType,
    /// By group. They move to `hashed` for good at the first null, or when they are too far apart.
    keys: Vec<i64>,
    least: i64,
    /// By key, from the least: its group plus one.
    slots: Vec<u32>,
    hashed: Box<dyn GroupValues>,
}

impl Dense {
    pub fn suits(keys: &[ArrayRef]) -> bool {
        matches!(keys, [key] if matches!(key.data_type(), DataType::Int16 | DataType::Int32 | DataType::Int64))
    }

    pub fn new(data_type: DataType, hashed: Box<dyn GroupValues>) -> Self {
        Self { data_type, keys: Vec::new(), least: 0, slots: Vec::new(), hashed }
    }

    /// None if the array would be too empty.
    fn cover(&mut self, keys: &[i64]) -> Option<()> {
        let held = (!self.slots.is_empty()).then(|| (self.least, self.least + (self.slots.len() - 1) as i64));
        let start = held.or(keys.first().map(|it| (*it, *it)))?;
        let (mut least, most) = keys.iter().fold(start, |(least, most), it| (least.min(*it), most.max(*it)));
        if held == Some((least, most)) {
            return Some(());
        }
        let allowed = (self.keys.len() as f64 / MIN_DENSITY) as usize + SLOTS_PER_ROW * keys.len();
        let span = usize::try_from(most.abs_diff(least)).ok().filter(|it| *it < allowed.min(MOST_SLOTS))?;
        if held.is_some_and(|it| least < it.0) {
            // Room to spare, lest falling keys move the array for each batch.
            least = least.checked_sub(span as i64 / 2)?;
            self.slots.splice(..0, std::iter::repeat_n(0, self.least.abs_diff(least) as usize));
        }
        self.least = least;
        self.slots.resize(most.abs_diff(least) as usize + 1, 0);
        Some(())
    }

    fn take_keys(&mut self) -> Result<Vec<ArrayRef>> {
        self.slots = Vec::new();
        let keys: ArrayRef = Arc::new(Int64Array::from(std::mem::take(&mut self.keys)));
        Ok(vec![cast(&keys, &self.data_type)?])
    }

    fn start_hashing(&mut self) -> Result<()> {
        let keys = self.take_keys()?;
        self.hashed.intern(&keys, &mut Vec::new())
    }
}

impl GroupValues for Dense {
    fn intern(&mut self, columns: &[ArrayRef], groups: &mut Vec<usize>) -> Result<()> {
        if self.hashed.is_empty() {
            let wide = cast(&columns[0], &DataType::Int64)?;
            let keys = wide.as_primitive::<Int64Type>().values();
            if wide.null_count() == 0 && self.cover(keys).is_some() {
                groups.clear();
                groups.extend(keys.iter().map(|key| {
                    let slot = &mut self.slots[key.wrapping_sub(self.least) as usize];
                    if *slot == 0 {
                        self.keys.push(*key);
                        *slot = self.keys.len() as u32;
                    }
                    *slot as usize - 1
                }));
                return Ok(());
            }
            self.start_hashing()?;
        }
        self.hashed.intern(columns, groups)
    }

    fn size(&self) -> usize {
        size_of_val(&self.keys[..]) + size_of_val(&self.slots[..]) + self.hashed.size()
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn len(&self) -> usize {
        self.keys.len() + self.hashed.len()
    }

    fn emit(&mut self, which: EmitTo) -> Result<Vec<ArrayRef>> {
        if matches!(which, EmitTo::All) && self.hashed.is_empty() {
            return self.take_keys();
        }
        self.start_hashing()?;
        self.hashed.emit(which)
    }

    fn clear_shrink(&mut self, rows: usize) {
        (self.keys, self.slots) = Default::default();
        self.hashed.clear_shrink(rows);
    }
}

#[cfg(test)]
mod tests {
    use super::super::Batch;
    use super::super::group::Groups;
    use super::*;
    use std::collections::HashMap;

    #[test]
    fn keys_are_numbered_as_they_come_however_their_range_moves() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let (mut groups, mut expected) = (Groups::default(), HashMap::new());
            let mut centre = [0, i64::MIN, i64::MAX][random.usize(..3)];
            for _ in 0..12 {
                centre = if random.u8(..30) == 0 { random.i64(..) } else { centre.saturating_add(random.i64(-90..90)) };
                let rows = random.usize(1..40);
                let key = |_| (random.u16(..900) > 0).then(|| centre.saturating_add(random.i64(-20..20)));
                let keys = Vec::from_iter((0..rows).map(key));
                groups.add(&Batch { arrays: vec![Arc::new(Int64Array::from(keys.clone()))], rows }).unwrap();
                for (key, group) in keys.into_iter().zip(&groups.numbers) {
                    let next = expected.len();
                    assert_eq!(expected.entry(key).or_insert(next), group);
                }
                assert_eq!(groups.count(), expected.len());
            }
        }
    }
}
