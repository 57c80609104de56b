//! The rows of a result, as the engine's columns. Times are cut to microseconds, and offsets become UTC.

use super::connection::Row;
use super::malformed;
use arrow::array::StringArray;
use arrow::array::{ArrayRef, BinaryArray, Decimal128Array, Float64Array, Int64Array, RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{DataType as Arrow, Schema, SchemaRef};
use bytes::{Buf, TryGetError};
use muslin_engine::DataType;
use muslin_error::{Error, Result};
use std::sync::Arc;
use tds_protocol::{ColumnData, TypeId};

/// From the year 1 to 1970.
pub const DAYS_BEFORE_EPOCH: i64 = 719_162;

pub const MICROS_PER_DAY: i64 = 86_400_000_000;

const DAYS_FROM_1900: i64 = 25_567;

/// The length of a column that is declared `max`.
const UNLIMITED: u32 = 0xFFFF;

enum Cell {
    Null,
    Whole(i128),
    Real(f64),
    Text(String),
    Bytes(Vec<u8>),
}

/// The rows that have been read and not yet taken.
pub struct Table {
    schema: SchemaRef,
    columns: Vec<(ColumnData, DataType, Vec<Cell>)>,
    rows: usize,
}

impl Table {
    /// With `widens_dates`, a date is read as its midnight, as .NET reads it.
    pub fn new(columns: &[ColumnData], widens_dates: bool) -> Result<Self> {
        let columns = columns.iter().map(|column| Ok((column.clone(), type_of(column, widens_dates)?, Vec::new())));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let fields = columns.iter().map(|(column, data_type, _)| data_type.field(&column.name));
        Ok(Self { schema: Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?)), columns, rows: 0 })
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub fn push(&mut self, row: &Row) -> Result<()> {
        let mut unread = &row.values[..];
        for (index, (column, data_type, cells)) in self.columns.iter_mut().enumerate() {
            let is_left_out = row.nulls.get(index / 8).is_some_and(|bits| bits >> (index % 8) & 1 == 1);
            let bytes = if is_left_out { None } else { next_value(&mut unread, column).map_err(malformed)? };
            let cell = bytes.map_or(Some(Cell::Null), |bytes| cell(column, data_type, bytes));
            cells.push(cell.ok_or_else(|| malformed(format_args!("a value of `{}`", column.name)))?);
        }
        self.rows += 1;
        Ok(())
    }

    pub fn take(&mut self) -> Result<RecordBatch> {
        let columns = self.columns.iter_mut().zip(self.schema.fields());
        let arrays = columns.map(|((.., cells), field)| array(&std::mem::take(cells), field.data_type()));
        let options = RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        RecordBatch::try_new_with_options(self.schema.clone(), arrays.collect::<Result<_>>()?, &options)
            .map_err(Error::failed)
    }
}

fn type_of(column: &ColumnData, widens_dates: bool) -> Result<DataType> {
    use TypeId::*;
    let facts = &column.type_info;
    Ok(match (column.type_id, facts.max_length) {
        (Bit | BitN, _) => DataType::Boolean,
        (Int1 | Int2, _) | (IntN, Some(1 | 2)) => DataType::Int16,
        (Int4 | Null, _) | (IntN, Some(4)) => DataType::Int32,
        (Int8 | IntN, _) => DataType::Int64,
        (Float4, _) | (FloatN, Some(4)) => DataType::Float32,
        (Float8 | FloatN, _) => DataType::Float64,
        (Money4, _) | (MoneyN, Some(4)) => DataType::Decimal(10, 4),
        (Money | MoneyN, _) => DataType::Decimal(19, 4),
        (DecimalN | NumericN, _) => DataType::Decimal(facts.precision.unwrap_or(38), facts.scale.unwrap_or(0)),
        (Date, _) if !widens_dates => DataType::Date,
        (Time, _) => DataType::Time,
        (Date | DateTime | DateTime4 | DateTimeN | DateTime2 | DateTimeOffset, _) => DataType::Timestamp,
        (BigVarChar | BigChar | NVarChar | NChar | Text | NText | Xml | Guid, _) => DataType::Text,
        (BigVarBinary | BigBinary | Image | Udt, _) => DataType::Binary,
        (other, _) => {
            return Err(Error::unsupported(format!("the column `{}` has the type {other:?}", column.name))
                .with_hint("cast it to another in a query"));
        }
    })
}

/// `None` for null.
fn next_value(unread: &mut &[u8], column: &ColumnData) -> Result<Option<Vec<u8>>, TryGetError> {
    use TypeId::*;
    let take = |unread: &mut &[u8], length| {
        let mut bytes = vec![0; length];
        unread.try_copy_to_slice(&mut bytes).map(|()| bytes)
    };
    let is_unlimited = column.type_info.max_length == Some(UNLIMITED);
    let length = match column.type_id {
        Null => None,
        Int1 | Bit => Some(1),
        Int2 => Some(2),
        Int4 | Float4 | Money4 | DateTime4 => Some(4),
        Int8 | Float8 | Money | DateTime => Some(8),
        BigVarChar | BigChar | NVarChar | NChar | BigVarBinary | BigBinary if !is_unlimited => {
            Some(usize::from(unread.try_get_u16_le()?)).filter(|length| *length != UNLIMITED as usize)
        }
        BigVarChar | NVarChar | BigVarBinary | Text | NText | Image | Xml | Udt => {
            if unread.try_get_u64_le()? == u64::MAX {
                return Ok(None);
            }
            // The parser gives an empty `text` one chunk of no length before its terminator.
            let (mut whole, is_legacy) = (Vec::new(), matches!(column.type_id, Text | NText | Image));
            while let length @ 1.. = unread.try_get_u32_le()? {
                whole.extend(take(unread, length as usize)?);
            }
            if is_legacy && whole.is_empty() {
                unread.try_get_u32_le()?;
            }
            return Ok(Some(whole));
        }
        _ => Some(usize::from(unread.try_get_u8()?)).filter(|length| *length > 0),
    };
    length.map(|length| take(unread, length)).transpose()
}

fn cell(column: &ColumnData, data_type: &DataType, bytes: Vec<u8>) -> Option<Cell> {
    use TypeId::*;
    let unsigned = |bytes: &[u8]| bytes.iter().take(16).rfold(0, |sum, byte| sum << 8 | i128::from(*byte));
    let signed = |bytes: &[u8]| unsigned(bytes) << (128 - 8 * bytes.len()) >> (128 - 8 * bytes.len());
    let micros =
        |bytes: &[u8]| unsigned(bytes) * 1_000_000 / 10i128.pow(column.type_info.scale.unwrap_or(7).min(7).into());
    let (day, year_one) = (i128::from(MICROS_PER_DAY), i128::from(DAYS_BEFORE_EPOCH));
    let since_1900 = |days: i128| (days - i128::from(DAYS_FROM_1900)) * day;
    Some(match (column.type_id, data_type, bytes.len()) {
        (Guid, ..) => Cell::Text(uuid::Uuid::from_slice_le(&bytes).ok()?.to_string()),
        (NVarChar | NChar | NText | Xml, ..) => {
            Cell::Text(encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes).0.into_owned())
        }
        (_, DataType::Text, _) => {
            let encoding = column.type_info.collation.as_ref().filter(|it| !it.is_utf8()).map(|it| it.encoding());
            Cell::Text(encoding.unwrap_or(Some(encoding_rs::UTF_8))?.decode_without_bom_handling(&bytes).0.into_owned())
        }
        (_, DataType::Binary, _) => Cell::Bytes(bytes),
        (_, DataType::Float32, _) => Cell::Real(f32::from_le_bytes(bytes.try_into().ok()?).into()),
        (_, DataType::Float64, _) => Cell::Real(f64::from_le_bytes(bytes.try_into().ok()?)),
        (DecimalN | NumericN, _, 2..) => {
            Cell::Whole(unsigned(&bytes[1..]).checked_mul(if bytes[0] == 0 { -1 } else { 1 })?)
        }
        (Money | MoneyN, _, 8) => Cell::Whole(signed(&bytes[..4]) << 32 | unsigned(&bytes[4..])),
        (Date, DataType::Date, 3) => Cell::Whole(unsigned(&bytes) - year_one),
        (Date, _, 3) => Cell::Whole((unsigned(&bytes) - year_one) * day),
        (Time, _, 3..=5) => Cell::Whole(micros(&bytes)),
        (DateTime2, _, length @ 6..=8) | (DateTimeOffset, _, length @ 8..=10) => {
            let (time, rest) = bytes.split_at(length - if column.type_id == DateTime2 { 3 } else { 5 });
            Cell::Whole((unsigned(&rest[..3]) - year_one) * day + micros(time))
        }
        (DateTime4 | DateTimeN, _, 4) => {
            Cell::Whole(since_1900(unsigned(&bytes[..2])) + unsigned(&bytes[2..]) * 60_000_000)
        }
        // Its ticks are 1/300 s, and are shown to the millisecond.
        (DateTime | DateTimeN, _, 8) => {
            Cell::Whole(since_1900(signed(&bytes[..4])) + (unsigned(&bytes[4..]) * 10 + 1) / 3 * 1000)
        }
        (_, _, 1) => Cell::Whole(unsigned(&bytes)),
        (_, _, 2 | 4 | 8) => Cell::Whole(signed(&bytes)),
        _ => return None,
    })
}

fn array(cells: &[Cell], data_type: &Arrow) -> Result<ArrayRef> {
    let wholes = cells.iter().map(|cell| if let Cell::Whole(value) = cell { Some(*value) } else { None });
    let array: ArrayRef = match data_type {
        Arrow::Utf8 => Arc::new(StringArray::from_iter(
            cells.iter().map(|cell| if let Cell::Text(text) = cell { Some(text) } else { None }),
        )),
        Arrow::Binary => Arc::new(BinaryArray::from_iter(
            cells.iter().map(|cell| if let Cell::Bytes(bytes) = cell { Some(bytes) } else { None }),
        )),
        Arrow::Float32 | Arrow::Float64 => Arc::new(Float64Array::from_iter(
            cells.iter().map(|cell| if let Cell::Real(value) = cell { Some(*value) } else { None }),
        )),
        Arrow::Decimal128(..) => Arc::new(Decimal128Array::from_iter(wholes).with_data_type(data_type.clone())),
        _ => Arc::new(Int64Array::from_iter(wholes.map(|value| value?.try_into().ok()))),
    };
    cast(&array, data_type).map_err(Error::failed)
}
