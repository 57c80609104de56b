//! A flat column's values as Parquet stores them: plainly, or as codes into a dictionary.

use crate::formats::extremes::{LONG, key};
use crate::formats::text_column::push_start;
use arrow::array::{Array, ArrayRef, AsArray, StringArray, UInt32Array};
use arrow::buffer::ScalarBuffer;
use arrow::compute::take;
use arrow::datatypes::{ArrowNativeType, DataType, Decimal128Type, Int8Type, Int16Type, TimeUnit, ToByteSlice};
use foldhash::HashMap;
use parquet::basic::Type as Physical;
use parquet::errors::Result;
use std::hash::Hash;

/// Values with no null among them. A float is its bits.
pub(super) enum Values<'a> {
    Narrow(ScalarBuffer<i32>),
    Wide(ScalarBuffer<i64>),
    Texts(&'a StringArray),
}

impl<'a> Values<'a> {
    pub fn can_hold(data_type: &DataType, physical: Physical) -> bool {
        use DataType::{Date32, Decimal128, Float32, Float64, Int8, Int16, Int32, Int64, Time64, Timestamp, Utf8};
        match data_type {
            Int8 | Int16 | Int32 | Int64 | Date32 | Time64(_) | Float32 | Float64 | Utf8 => true,
            Timestamp(unit, _) => *unit != TimeUnit::Second,
            Decimal128(..) => matches!(physical, Physical::INT32 | Physical::INT64),
            _ => false,
        }
    }

    pub fn of(column: &'a ArrayRef, physical: Physical) -> Self {
        let decimals = || column.as_primitive::<Decimal128Type>().values().iter();
        match (column.data_type(), physical) {
            (DataType::Utf8, _) => Self::Texts(column.as_string()),
            (DataType::Int8, _) => {
                Self::Narrow(column.as_primitive::<Int8Type>().values().iter().map(|it| i32::from(*it)).collect())
            }
            (DataType::Int16, _) => {
                Self::Narrow(column.as_primitive::<Int16Type>().values().iter().map(|it| i32::from(*it)).collect())
            }
            (DataType::Decimal128(..), Physical::INT32) => Self::Narrow(decimals().map(|it| *it as i32).collect()),
            (DataType::Decimal128(..), _) => Self::Wide(decimals().map(|it| *it as i64).collect()),
            (_, Physical::INT32 | Physical::FLOAT) => Self::Narrow(bits(column)),
            _ => Self::Wide(bits(column)),
        }
    }

    pub fn push_plain(&self, out: &mut Vec<u8>) {
        match self {
            Self::Narrow(numbers) => out.extend_from_slice(numbers.to_byte_slice()),
            Self::Wide(numbers) => out.extend_from_slice(numbers.to_byte_slice()),
            Self::Texts(texts) => each_text(texts).for_each(|(rest, length)| push_text(rest, length, out)),
        }
    }
}

fn bits<T: ArrowNativeType>(column: &ArrayRef) -> ScalarBuffer<T> {
    let data = column.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

/// The bytes from each text on, and its length.
fn each_text(texts: &StringArray) -> impl Iterator<Item = (&[u8], usize)> {
    let bytes = texts.value_data();
    texts.value_offsets().windows(2).map(|ends| (&bytes[ends[0] as usize..], (ends[1] - ends[0]) as usize))
}

#[inline(always)]
fn push_text(rest: &[u8], length: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(length as u32).to_le_bytes());
    push_start(rest, length, out);
}

#[derive(Default)]
pub(super) struct Dictionary {
    /// Each entry, stored plainly.
    pub page: Vec<u8>,
    pub entries: usize,
    numbers: HashMap<i64, u16>,
    short_texts: HashMap<u128, u16>,
    long_texts: HashMap<Box<[u8]>, u16>,
}

impl Dictionary {
    /// Whether it could take that many more entries, and is still of a size that readers expect.
    pub fn has_room_for(&self, values: usize) -> bool {
        self.entries + values <= u16::MAX.into() && self.page.len() < 1 << 20
    }

    /// Appends each value's code, and gives the values that are new.
    pub fn encode(&mut self, column: &ArrayRef, physical: Physical, codes: &mut Vec<u16>) -> Result<ArrayRef> {
        let mut new = Additions { first_code: self.entries, rows: Vec::new() };
        match Values::of(column, physical) {
            Values::Narrow(all) => {
                codes.extend(all.iter().zip(0..).map(|(it, row)| new.code(&mut self.numbers, (*it).into(), row)));
            }
            Values::Wide(all) => {
                codes.extend(all.iter().zip(0..).map(|(it, row)| new.code(&mut self.numbers, *it, row)));
            }
            Values::Texts(all) if is_constant(all) => {
                let code = self.text_code(all.value(0).as_bytes(), all.value(0).len(), 0, &mut new);
                codes.resize(codes.len() + all.len(), code);
            }
            Values::Texts(all) => codes.extend(
                each_text(all).zip(0..).map(|((rest, length), row)| self.text_code(rest, length, row, &mut new)),
            ),
        }
        let added = take(column, &UInt32Array::from(new.rows), None)?;
        Values::of(&added, physical).push_plain(&mut self.page);
        self.entries += added.len();
        Ok(added)
    }

    #[inline(always)]
    fn text_code(&mut self, rest: &[u8], length: usize, row: u32, new: &mut Additions) -> u16 {
        if length < LONG.into() {
            return new.code(&mut self.short_texts, key(rest, length), row);
        }
        let known = self.long_texts.get(&rest[..length]).copied();
        known.unwrap_or_else(|| new.add(&mut self.long_texts, rest[..length].into(), row))
    }
}

/// As a run's id is. One comparison of the bytes with themselves, a text further on, shows it.
fn is_constant(texts: &StringArray) -> bool {
    let (Some(width), offsets) = (texts.offsets().lengths().next(), texts.value_offsets()) else { return false };
    let all = &texts.value_data()[offsets[0] as usize..offsets[texts.len()] as usize];
    all.ends_with(&all[..all.len() - width]) && texts.offsets().lengths().all(|it| it == width)
}

/// The rows of one batch that become entries.
struct Additions {
    first_code: usize,
    rows: Vec<u32>,
}

impl Additions {
    #[inline(always)]
    fn code<K: Eq + Hash>(&mut self, codes: &mut HashMap<K, u16>, key: K, row: u32) -> u16 {
        codes.get(&key).copied().unwrap_or_else(|| self.add(codes, key, row))
    }

    #[inline(never)]
    fn add<K: Eq + Hash>(&mut self, codes: &mut HashMap<K, u16>, key: K, row: u32) -> u16 {
        let code = (self.first_code + self.rows.len()) as u16;
        self.rows.push(row);
        codes.insert(key, code);
        code
    }
}
