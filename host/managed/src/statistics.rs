//! What the planner asks about a column. Each row group is summarised once, and summaries add up.

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::compute::{max, min};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type,
    Int64Type, ToByteSlice, UInt8Type,
};
use muslin_columnar::ColumnStatistics;
use parking_lot::Mutex;
use relational::Value;
use relational::store::Result;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

/// HyperLogLog's registers, as a power of two. These take 1 KB, and err by about 3%.
const REGISTER_BITS: u32 = 10;
const REGISTERS: usize = 1 << REGISTER_BITS;

pub struct Summary {
    registers: [u8; REGISTERS],
    range: Range,
    has_nulls: bool,
    is_padded: bool,
}

#[derive(Clone)]
enum Range {
    Empty,
    Between(Value, Value),
    Unknown,
}

/// By column. They outlast the columns in the cache.
#[derive(Default)]
pub struct Summaries(Mutex<HashMap<u32, Arc<Summary>>>);

impl Summaries {
    pub fn has(&self, column: u32) -> bool {
        self.0.lock().contains_key(&column)
    }

    pub fn of(&self, column: u32, read: impl FnOnce() -> Result<Arc<[ArrayRef]>>) -> Result<Arc<Summary>> {
        if let Some(summary) = self.0.lock().get(&column) {
            return Ok(summary.clone());
        }
        let mut summary = Summary::default();
        read()?.iter().try_for_each(|chunk| summary.observe(chunk))?;
        Ok(self.0.lock().entry(column).or_insert(Arc::new(summary)).clone())
    }
}

impl Default for Summary {
    fn default() -> Self {
        Self { registers: [0; REGISTERS], range: Range::Empty, has_nulls: false, is_padded: false }
    }
}

impl Summary {
    pub fn add(&mut self, other: &Self) {
        self.registers.iter_mut().zip(other.registers).for_each(|(ours, theirs)| *ours = theirs.max(*ours));
        self.widen(other.range.clone());
        self.has_nulls |= other.has_nulls;
        self.is_padded |= other.is_padded;
    }

    pub fn statistics(self, rows: u64) -> ColumnStatistics {
        let registers = REGISTERS as f64;
        let empty = self.registers.iter().filter(|rank| **rank == 0).count() as f64;
        let inverses: f64 = self.registers.iter().map(|rank| 1.0 / (1_u64 << rank) as f64).sum();
        let raw = 0.7213 / (1.0 + 1.079 / registers) * registers * registers / inverses;
        let estimate = if raw < 2.5 * registers && empty > 0.0 { registers * (registers / empty).ln() } else { raw };
        ColumnStatistics {
            distinct: Some((estimate.round() as u64).min(rows)),
            range: if let Range::Between(low, high) = self.range { Some((low, high)) } else { None },
            has_no_nulls: !self.has_nulls,
            is_trimmed: !self.is_padded,
        }
    }

    fn observe(&mut self, chunk: &ArrayRef) -> Result<()> {
        self.has_nulls |= chunk.null_count() > 0;
        let range = match chunk.data_type() {
            DataType::UInt8 => self.numbers::<UInt8Type>(chunk)?,
            DataType::Int16 => self.numbers::<Int16Type>(chunk)?,
            DataType::Int32 => self.numbers::<Int32Type>(chunk)?,
            DataType::Int64 => self.numbers::<Int64Type>(chunk)?,
            DataType::Date32 => self.numbers::<Date32Type>(chunk)?,
            DataType::Float32 => self.numbers::<Float32Type>(chunk)?,
            DataType::Float64 => self.numbers::<Float64Type>(chunk)?,
            DataType::Decimal128(..) => self.numbers::<Decimal128Type>(chunk)?,
            _ => {
                for text in chunk.as_string_view_opt().into_iter().flatten().flatten() {
                    self.is_padded |= text.as_bytes().last() == Some(&b' ');
                    self.count(text.as_bytes());
                }
                chunk.as_binary_view_opt().into_iter().flatten().flatten().for_each(|bytes| self.count(bytes));
                chunk.as_boolean_opt().into_iter().flatten().flatten().for_each(|flag| self.count(flag));
                Range::Unknown
            }
        };
        self.widen(range);
        Ok(())
    }

    fn numbers<T: ArrowPrimitiveType>(&mut self, chunk: &ArrayRef) -> Result<Range> {
        let numbers = chunk.as_primitive::<T>();
        numbers.iter().flatten().for_each(|number| self.count(number.to_byte_slice()));
        let ends = PrimitiveArray::<T>::from_iter([min(numbers), max(numbers)]);
        Ok(match <[Value; 2]>::try_from(muslin_columnar::values(&ends)?) {
            Ok([Value::Null, _]) => Range::Empty,
            Ok([Value::Float(low), Value::Float(high)]) if !(high - low).is_finite() => Range::Unknown,
            Ok([low, high]) => Range::Between(low, high),
            Err(_) => Range::Unknown,
        })
    }

    fn count(&mut self, value: impl Hash) {
        let hash = foldhash::quality::FixedState::default().hash_one(value);
        let rank = ((hash << REGISTER_BITS) | (1 << (REGISTER_BITS - 1))).leading_zeros() as u8 + 1;
        let register = &mut self.registers[(hash >> (u64::BITS - REGISTER_BITS)) as usize];
        *register = rank.max(*register);
    }

    fn widen(&mut self, other: Range) {
        self.range = match (std::mem::replace(&mut self.range, Range::Empty), other) {
            (Range::Empty, range) | (range, Range::Empty) => range,
            (Range::Between(a, b), Range::Between(c, d)) => {
                Range::Between(std::cmp::min_by(a, c, order), std::cmp::max_by(b, d, order))
            }
            _ => Range::Unknown,
        };
    }
}

fn order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a.cmp(b),
        (Value::Wide(a), Value::Wide(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => a.total_cmp(b),
        _ => Ordering::Equal,
    }
}
