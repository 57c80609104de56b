//! Once a join holds one side, the values of its key drop the other side's rows early, often as a table is read.

use super::group::hashes;
use crate::kernels::comparable;
use crate::tree::Column;
use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Date32Type, Int16Type, Int32Type, Int64Type};
use relational::store::Result;
use std::sync::{Arc, OnceLock};

/// A megabyte or two stays in a nearby cache.
const MAX_BITS: usize = 1 << 24;

/// With this many for each value, about one stranger in as many passes a hashed sieve.
const BITS_PER_VALUE: usize = 32;

/// Each with the column that it tests.
pub type Sieves = Vec<(Column, Arc<Sieve>)>;

/// It lets every row through until it is filled, and always those that have a match.
pub struct Sieve {
    passes_nulls: bool,
    bits: OnceLock<Bits>,
}

struct Bits {
    words: Vec<u64>,
    /// The integer that the first bit stands for, unless the bits stand for hashes.
    least: Option<i64>,
}

macro_rules! with_integers {
    ($array:expr, $values:ident => $body:expr) => {
        with_integers!($array, $values => $body, Int16 Int16Type, Int32 Int32Type, Int64 Int64Type, Date32 Date32Type)
    };
    ($array:expr, $values:ident => $body:expr, $($variant:ident $native:ty),+) => {
        match $array.data_type() {
            $(DataType::$variant => Some($array.as_primitive::<$native>()).map(|$values| $body),)+
            _ => None,
        }
    };
}

pub(super) use with_integers;

impl Sieve {
    pub fn new(passes_nulls: bool) -> Arc<Self> {
        Arc::new(Self { passes_nulls, bits: OnceLock::new() })
    }

    pub fn fill(&self, keys: &ArrayRef) -> Result<()> {
        let bits = match with_integers!(keys, values => Bits::exact(values)).flatten() {
            Some(exact) => exact,
            None if keys.len() > MAX_BITS / 4 => return Ok(()),
            None => {
                let count = (keys.len() * BITS_PER_VALUE).next_power_of_two().clamp(64, MAX_BITS);
                Bits::of(count, hashes(&[comparable(keys)])?.into_iter().map(|it| it as usize % count), None)
            }
        };
        self.bits.get_or_init(|| bits);
        Ok(())
    }

    pub fn test(&self, keys: &ArrayRef) -> Result<BooleanBuffer> {
        let Some(bits) = self.bits.get() else { return Ok(BooleanBuffer::new_set(keys.len())) };
        let passed = match bits.least.and_then(|least| with_integers!(keys, values => bits.test_exact(values, least))) {
            Some(passed) => passed,
            None => {
                let mask = bits.words.len() as u64 * 64 - 1;
                bits.test(&hashes(&[comparable(keys)])?, |hash| hash & mask)
            }
        };
        Ok(match keys.nulls() {
            Some(valid) if self.passes_nulls => &passed | &!valid.inner(),
            Some(valid) => &passed & valid.inner(),
            None => passed,
        })
    }
}

impl Bits {
    fn of(count: usize, ones: impl Iterator<Item = usize>, least: Option<i64>) -> Self {
        let mut words = vec![0_u64; count.div_ceil(64)];
        ones.for_each(|bit| words[bit / 64] |= 1 << (bit % 64));
        Self { words, least }
    }

    fn exact<T: ArrowPrimitiveType<Native: Into<i64>>>(keys: &PrimitiveArray<T>) -> Option<Self> {
        let (least, most): (i64, i64) = (arrow::compute::min(keys)?.into(), arrow::compute::max(keys)?.into());
        let span = usize::try_from(most.abs_diff(least)).ok().filter(|it| *it < MAX_BITS)?;
        // The last word is left empty, for whatever is out of range.
        Some(Self::of(span + 65, keys.iter().flatten().map(|it| (it.into() - least) as usize), Some(least)))
    }

    fn test_exact<T: ArrowPrimitiveType<Native: Into<i64>>>(
        &self,
        keys: &PrimitiveArray<T>,
        least: i64,
    ) -> BooleanBuffer {
        let last = self.words.len() as u64 * 64 - 1;
        self.test(keys.values(), |key| key.into().wrapping_sub(least).cast_unsigned().min(last))
    }

    fn test<T: Sized + Copy>(&self, keys: &[T], bit: impl Fn(T) -> u64) -> BooleanBuffer {
        let is_set = |bit: u64| self.words.get((bit / 64) as usize).map_or(0, |word| word >> (bit % 64) & 1);
        let word = |chunk: &[T]| {
            chunk.iter().fold(0_u64, |word, key| word << 1 | is_set(bit(*key))).reverse_bits() >> (64 - chunk.len())
        };
        BooleanBuffer::new(Vec::<u64>::from_iter(keys.chunks(64).map(word)).into(), 0, keys.len())
    }
}
