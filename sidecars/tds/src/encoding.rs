//! Values onto the wire, straight from Arrow's arrays or from single values.

use crate::types::{DAYS_FROM_1900, DAYS_FROM_YEAR_ONE, NO_LENGTH, WireType, reorder_guid, time_layout};
use arrow::array::{Array, AsArray, BinaryArray, BooleanArray, StringArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type, UInt8Type,
};
use relational::{TICKS_PER_DAY, TICKS_PER_SECOND, Value};

/// A [`Value`] that borrows.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Float(f64),
    Wide(i128),
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl<'a> From<&'a Value> for Cell<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Boolean(it) => Self::Integer((*it).into()),
            Value::Integer(it) => Self::Integer(*it),
            Value::Float(it) => Self::Float(*it),
            Value::Wide(it) => Self::Wide(*it),
            Value::Text(it) => Self::Text(it),
            Value::Bytes(it) => Self::Bytes(it),
        }
    }
}

/// An array whose type has been looked at once.
pub struct Cells<'a> {
    values: Values<'a>,
    nulls: Option<&'a NullBuffer>,
}

enum Values<'a> {
    Boolean(&'a BooleanArray),
    UInt8(&'a [u8]),
    Int16(&'a [i16]),
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Float32(&'a [f32]),
    Float64(&'a [f64]),
    Wide(&'a [i128]),
    Text(&'a StringArray),
    Bytes(&'a BinaryArray),
}

impl<'a> Cells<'a> {
    pub fn of(array: &'a dyn Array) -> Option<Self> {
        let values = match array.data_type() {
            DataType::Boolean => Values::Boolean(array.as_boolean()),
            DataType::UInt8 => Values::UInt8(array.as_primitive::<UInt8Type>().values()),
            DataType::Int16 => Values::Int16(array.as_primitive::<Int16Type>().values()),
            DataType::Int32 => Values::Int32(array.as_primitive::<Int32Type>().values()),
            DataType::Date32 => Values::Int32(array.as_primitive::<Date32Type>().values()),
            DataType::Int64 => Values::Int64(array.as_primitive::<Int64Type>().values()),
            DataType::Float32 => Values::Float32(array.as_primitive::<Float32Type>().values()),
            DataType::Float64 => Values::Float64(array.as_primitive::<Float64Type>().values()),
            DataType::Decimal128(..) => Values::Wide(array.as_primitive::<Decimal128Type>().values()),
            DataType::Utf8 => Values::Text(array.as_string()),
            DataType::Binary => Values::Bytes(array.as_binary()),
            _ => return None,
        };
        Some(Self { values, nulls: array.nulls() })
    }

    pub fn get(&self, row: usize) -> Cell<'a> {
        match self.values {
            _ if self.nulls.is_some_and(|nulls| nulls.is_null(row)) => Cell::Null,
            Values::Boolean(it) => Cell::Integer(it.value(row).into()),
            Values::UInt8(it) => Cell::Integer(it[row].into()),
            Values::Int16(it) => Cell::Integer(it[row].into()),
            Values::Int32(it) => Cell::Integer(it[row].into()),
            Values::Int64(it) => Cell::Integer(it[row]),
            Values::Float32(it) => Cell::Float(it[row].into()),
            Values::Float64(it) => Cell::Float(it[row]),
            Values::Wide(it) => Cell::Wide(it[row]),
            Values::Text(it) => Cell::Text(it.value(row)),
            Values::Bytes(it) => Cell::Bytes(it.value(row)),
        }
    }
}

/// `None` if the cell does not fit the type. Part of it may then have been written.
pub fn encode(wire_type: WireType, cell: Cell, out: &mut Vec<u8>) -> Option<()> {
    match (wire_type, cell) {
        (WireType::Text { bytes, .. } | WireType::Binary { bytes, .. }, Cell::Null) => match bytes {
            Some(_) => out.extend(NO_LENGTH.to_le_bytes()),
            None => out.extend(u64::MAX.to_le_bytes()),
        },
        (_, Cell::Null) => out.push(0),
        (WireType::Text { bytes, encoding, .. }, Cell::Text(text)) => {
            long(bytes, out, |out| encoding.encode(text, out))?
        }
        (WireType::Binary { bytes, .. }, Cell::Bytes(it)) => long(bytes, out, |out| out.extend_from_slice(it))?,
        _ => {
            let start = out.len();
            out.push(0);
            short(wire_type, cell, out)?;
            out[start] = (out.len() - start - 1) as u8;
        }
    }
    Some(())
}

/// A `max` value goes as one chunk.
fn long(limit: Option<u16>, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> Option<()> {
    let (start, header) = (out.len(), if limit.is_some() { 2 } else { 12 });
    out.resize(start + header, 0);
    write(out);
    let length = u32::try_from(out.len() - start - header).ok()?;
    let [a, b, c, d] = length.to_le_bytes();
    match limit {
        Some(limit) if length > limit.into() => return None,
        Some(_) => out[start..start + header].copy_from_slice(&[a, b]),
        // Its empty chunk is the one that ends it.
        None if length == 0 => {}
        None => {
            out[start..start + header].copy_from_slice(&[a, b, c, d, 0, 0, 0, 0, a, b, c, d]);
            out.extend([0; 4]);
        }
    }
    Some(())
}

/// With no length before it.
pub fn short(wire_type: WireType, cell: Cell, out: &mut Vec<u8>) -> Option<()> {
    let mut put = |number: i64, width: usize| out.extend_from_slice(&number.to_le_bytes()[..width]);
    let split = |ticks: i64| (ticks.div_euclid(TICKS_PER_DAY), ticks.rem_euclid(TICKS_PER_DAY));
    match (wire_type, cell) {
        (WireType::Bit, Cell::Integer(bit)) => put(bit, 1),
        (WireType::Integer(width), Cell::Integer(number)) => put(number, width.into()),
        (WireType::Float(4), Cell::Float(number)) => out.extend((number as f32).to_le_bytes()),
        (WireType::Float(_), Cell::Float(number)) => out.extend(number.to_le_bytes()),
        (WireType::Money(4), Cell::Wide(number)) => put(i32::try_from(number).ok()?.into(), 4),
        (WireType::Money(_), Cell::Wide(number)) => put(i64::try_from(number).ok()?.rotate_left(32), 8),
        (WireType::Decimal { precision, .. }, Cell::Wide(number)) => {
            let width = [(9, 4), (19, 8), (28, 12)].iter().find(|it| precision <= it.0).map_or(16, |it| it.1);
            out.push((number >= 0).into());
            out.extend_from_slice(&number.unsigned_abs().to_le_bytes()[..width]);
        }
        (WireType::Guid, Cell::Bytes(bytes)) => out.extend(reorder_guid(bytes.try_into().ok()?)),
        (WireType::Date, Cell::Integer(day)) => put(day.checked_add(DAYS_FROM_YEAR_ONE)?, 3),
        (WireType::DateTime(4), Cell::Integer(ticks)) => {
            let (day, time) = split(ticks);
            put(day + DAYS_FROM_1900, 2);
            put(time / (60 * TICKS_PER_SECOND), 2);
        }
        (WireType::DateTime(_), Cell::Integer(ticks)) => {
            let (day, time) = split(ticks);
            put(day + DAYS_FROM_1900, 4);
            put((time * 300 + TICKS_PER_SECOND / 2) / TICKS_PER_SECOND, 4);
        }
        (WireType::Time(scale), Cell::Integer(ticks)) => {
            let (width, unit) = time_layout(scale);
            put(ticks / unit, width);
        }
        (WireType::DateTime2(scale), Cell::Integer(ticks)) => {
            let ((width, unit), (day, time)) = (time_layout(scale), split(ticks));
            put(time / unit, width);
            put(day + DAYS_FROM_YEAR_ONE, 3);
        }
        (WireType::DateTimeOffset(scale), Cell::Wide(packed)) => {
            let (utc, minutes) = Value::split_offset_timestamp(packed);
            short(WireType::DateTime2(scale), Cell::Integer(utc), out)?;
            out.extend(minutes.to_le_bytes());
        }
        _ => return None,
    }
    Some(())
}
