//! The least and the greatest value of a column. The Parquet library's own search calls `memcmp` twice for each text.

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, StringArray, downcast_primitive_array};
use arrow::datatypes::{ArrowNativeTypeOp, ArrowPrimitiveType, DataType};
use std::sync::Arc;

/// Some of its values, none of which is null, among which are both. Any NaN is one of them.
pub(super) fn extremes(column: &ArrayRef) -> ArrayRef {
    downcast_primitive_array!(
        column => of_numbers(column),
        DataType::Utf8 => of_texts(column.as_string()),
        _ => column.clone()
    )
}

fn of_numbers<T: ArrowPrimitiveType>(column: &PrimitiveArray<T>) -> ArrayRef {
    let widen = |[least, most]: [T::Native; 2], it: &T::Native| {
        [if it.is_lt(least) { *it } else { least }, if it.is_gt(most) { *it } else { most }]
    };
    let both = column.values().first().map(|first| column.values().iter().fold([*first; 2], widen));
    let both = PrimitiveArray::<T>::from_iter_values(both.into_iter().flatten());
    Arc::new(both.with_data_type(column.data_type().clone()))
}

fn of_texts(column: &StringArray) -> ArrayRef {
    let (bytes, offsets) = (column.value_data(), column.value_offsets());
    let Some(first) = column.offsets().lengths().next() else { return Arc::new(column.clone()) };
    let mut least = (key(&bytes[offsets[0] as usize..], first), 0);
    let mut greatest = least;
    for (row, ends) in offsets.windows(2).enumerate() {
        let key = key(&bytes[ends[0] as usize..], (ends[1] - ends[0]) as usize);
        // Only long texts can tie and differ. With no branch on the way, the one that follows is predictable.
        let tie = u128::from(key as u8 == LONG);
        if (key < least.0 + tie) | (key + tie > greatest.0) {
            if column.value(row) < column.value(least.1) {
                least = (key, row);
            } else if column.value(row) > column.value(greatest.1) {
                greatest = (key, row);
            }
        }
    }
    Arc::new(StringArray::from_iter_values([least.1, greatest.1].map(|row| column.value(row))))
}

pub(super) const LONG: u8 = 16;

/// A text's first 15 bytes and then its length up to [`LONG`], which sort as it does. `rest` starts with the text.
#[inline(always)]
pub(super) fn key(rest: &[u8], length: usize) -> u128 {
    let head = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
    (u128::from_be_bytes(head) & !(u128::MAX >> (8 * length.min(15)))) | length.min(LONG.into()) as u128
}

#[cold]
fn padded(short: &[u8]) -> [u8; 16] {
    std::array::from_fn(|it| short.get(it).copied().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use arrow::compute::{max_string, min_string};

    #[test]
    fn the_extremes_of_texts_are_those_of_a_plain_search() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let (shared, rows, longest) = ("p".repeat(random.usize(..18)), random.usize(1..9), random.usize(1..4));
            let texts = (0..rows).map(|_| {
                let own = String::from_iter((0..random.usize(..longest)).map(|_| ['\0', 'p', 'é'][random.usize(..3)]));
                format!("{shared}{own}")
            });
            let all = StringArray::from_iter_values(texts).slice(1, rows - 1);
            let found = of_texts(&all);
            let found = found.as_string::<i32>();
            assert_eq!((min_string(found), max_string(found)), (min_string(&all), max_string(&all)), "{all:?}");
        }
    }
}
