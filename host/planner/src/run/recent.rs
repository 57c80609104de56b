//! Remembers the groups of recent keys by their bits, which spares a table of few groups most of its hashing.
//!
//! A text's bits are its view. A long one's view points into buffers, so it counts only while those stay the same, as
//! they do for a column that a join has looked up.

use super::Batch;
use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use relational::store::Result;

/// With more, too many of them share a slot.
pub const MOST_GROUPS: usize = 4096;

const SLOT_BITS: u32 = 14;
const EMPTY: u32 = u32::MAX;

/// No view or narrower value has these bits.
const NULL: u128 = u128::MAX;

pub struct Recent {
    /// By slot.
    groups: Vec<u32>,
    columns: Vec<Remembered>,
}

struct Remembered {
    /// By slot.
    bits: Vec<u128>,
    buffers: Vec<Buffer>,
}

impl Recent {
    /// None if a key is of another kind.
    pub fn new(keys: &[ArrayRef]) -> Option<Self> {
        let fits = |key: &ArrayRef| is_view(key) || key.data_type().primitive_width().is_some_and(|it| it <= 8);
        let column = |_| Remembered { bits: vec![0; 1 << SLOT_BITS], buffers: Vec::new() };
        keys.iter()
            .all(fits)
            .then(|| Self { groups: vec![EMPTY; 1 << SLOT_BITS], columns: keys.iter().map(column).collect() })
    }

    /// Sets each row's group, and has `intern` give those of the keys that it does not know. Says how many these were.
    pub fn number(
        &mut self,
        keys: &Batch,
        numbers: &mut Vec<usize>,
        intern: impl FnOnce(&[ArrayRef], &mut Vec<usize>) -> Result<()>,
    ) -> Result<usize> {
        self.follow_buffers(&keys.arrays);
        let mut hashes = vec![0_u64; keys.rows];
        for key in &keys.arrays {
            each_bits(key, &mut hashes, |hash, bits| {
                *hash =
                    (hash.rotate_left(29) ^ bits as u64 ^ ((bits >> 64) as u64).wrapping_mul(0xc2b2_ae3d_27d4_eb4f))
                        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
            });
        }
        let slot = |hash: u64| (hash >> (u64::BITS - SLOT_BITS)) as u32;
        let mut found = Vec::from_iter(hashes.into_iter().map(slot).map(|it| (it, self.groups[it as usize])));
        for (key, column) in keys.arrays.iter().zip(&self.columns) {
            each_bits(key, &mut found, |(slot, group), bits| {
                *group |= if column.bits[*slot as usize] == bits { 0 } else { EMPTY };
            });
        }
        numbers.clear();
        numbers.extend(found.iter().map(|it| it.1 as usize));
        if !found.iter().fold(false, |any, it| any | (it.1 == EMPTY)) {
            return Ok(0);
        }
        let rows = UInt32Array::from_iter_values((0..keys.rows as u32).filter(|it| found[*it as usize].1 == EMPTY));
        let (unknown, mut theirs) = (keys.take(&rows)?, Vec::new());
        intern(&unknown.arrays, &mut theirs)?;
        let mut slots = Vec::from_iter(rows.values().iter().map(|row| found[*row as usize].0 as usize));
        for ((row, slot), group) in rows.values().iter().zip(&slots).zip(theirs) {
            (numbers[*row as usize], self.groups[*slot]) = (group, group as u32);
        }
        for (key, column) in unknown.arrays.iter().zip(&mut self.columns) {
            each_bits(key, &mut slots, |slot, bits| column.bits[*slot] = bits);
        }
        Ok(rows.len())
    }

    fn follow_buffers(&mut self, keys: &[ArrayRef]) {
        for (key, column) in keys.iter().zip(&mut self.columns) {
            let buffers = match key.data_type() {
                DataType::Utf8View => key.as_string_view().data_buffers(),
                DataType::BinaryView => key.as_binary_view().data_buffers(),
                _ => &[],
            };
            if !buffers.is_empty() && !buffers.iter().map(Buffer::as_ptr).eq(column.buffers.iter().map(Buffer::as_ptr))
            {
                // They are kept, so that no other can have their addresses.
                column.buffers = buffers.to_vec();
                let is_long = |bits: u128| bits as u32 > arrow::array::MAX_INLINE_VIEW_LEN;
                self.groups
                    .iter_mut()
                    .zip(&column.bits)
                    .for_each(|(it, bits)| *it |= if is_long(*bits) { EMPTY } else { 0 });
            }
        }
    }
}

fn is_view(key: &ArrayRef) -> bool {
    matches!(key.data_type(), DataType::Utf8View | DataType::BinaryView)
}

/// Visits each row's state with the bits of its key.
#[inline(always)]
fn each_bits<S>(key: &ArrayRef, states: &mut [S], visit: impl FnMut(&mut S, u128)) {
    #[inline(always)]
    fn each<T: ArrowNativeType + Into<u128>, S>(
        values: &[T],
        nulls: Option<&NullBuffer>,
        states: &mut [S],
        mut visit: impl FnMut(&mut S, u128),
    ) {
        let pairs = states.iter_mut().zip(values.iter().map(|it| (*it).into()));
        match nulls {
            None => pairs.for_each(|(state, bits)| visit(state, bits)),
            Some(valid) => pairs.zip(valid).for_each(|((state, bits), it)| visit(state, if it { bits } else { NULL })),
        }
    }
    let (data, nulls) = (key.to_data(), key.nulls().filter(|it| it.null_count() > 0));
    match key.data_type().primitive_width() {
        Some(1) => each(data.buffer::<u8>(0), nulls, states, visit),
        Some(2) => each(data.buffer::<u16>(0), nulls, states, visit),
        Some(4) => each(data.buffer::<u32>(0), nulls, states, visit),
        Some(_) => each(data.buffer::<u64>(0), nulls, states, visit),
        None => each(data.buffer::<u128>(0), nulls, states, visit),
    }
}

#[cfg(test)]
mod tests {
    use super::super::group::Groups;
    use super::*;
    use arrow::array::{Int16Array, StringViewArray};
    use std::collections::HashMap;
    use std::sync::Arc;

    #[test]
    fn equal_keys_and_no_others_share_a_group_while_buffers_change() {
        let mut random = fastrand::Rng::with_seed(9);
        let (mut groups, mut by_key, mut by_group) = (Groups::default(), HashMap::new(), HashMap::new());
        let mut names =
            Vec::from_iter((0..40).map(|it| (it > 0).then(|| format!("{it:0width$}", width = 10 + it % 5))));
        let mut held = StringViewArray::from_iter(&names);
        for round in 0..24 {
            if round % 3 == 0 {
                random.shuffle(&mut names);
                held = StringViewArray::from_iter(&names);
            }
            let picks =
                Vec::from_iter((0..4000).map(|_| (random.u32(..40), Some(random.i16(-1..30)).filter(|it| *it != 7))));
            let texts = arrow::compute::take(&held, &UInt32Array::from_iter_values(picks.iter().map(|it| it.0)), None);
            let arrays = vec![texts.unwrap(), Arc::new(Int16Array::from_iter(picks.iter().map(|it| it.1)))];
            groups.add(&Batch { arrays, rows: picks.len() }.slice(3, picks.len() - 3)).unwrap();
            for ((name, number), group) in picks[3..].iter().zip(&groups.numbers) {
                let key = (names[*name as usize].clone(), *number);
                assert_eq!(by_key.entry(key.clone()).or_insert(*group), group);
                assert_eq!(*by_group.entry(*group).or_insert(key.clone()), key);
            }
        }
    }
}
