//! Bulk loads: the announcement, then the columns and rows of one batch.

use super::connection::Connection;
use super::decoding::{DAYS_BEFORE_EPOCH, MICROS_PER_DAY};
use crate::Target;
use crate::reading::in_engine_types;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType as Arrow, Decimal128Type, Float32Type, Float64Type, Int64Type};
use muslin_engine::{Column, DataType, Rows};
use muslin_error::{Error, Result};
use tds_protocol::{PacketType, TokenType, TypeId};

/// `SQL_Latin1_General_CP1_CI_AS`. It means nothing to text that is sent as UTF-16.
const COLLATION: [u8; 5] = [0x09, 0x04, 0xD0, 0x00, 0x34];

/// Nullable and writable.
const COLUMN_FLAGS: u16 = 0x0009;

/// The length of a long value that is not told in advance.
const UNKNOWN_LENGTH: u64 = u64::MAX - 1;

pub fn load(connection: &mut Connection, target: &Target, rows: Rows) -> Result<u64> {
    let quote = |name: &str| format!("[{}]", name.replace(']', "]]"));
    let table = match target {
        Target::Table { schema, name } => Vec::from_iter(schema.iter().chain([name]).map(|it| quote(it))).join("."),
        Target::Temporary(name) => quote(&format!("#{name}")),
    };
    let (columns, mut count) = (rows.columns(), 0);
    let declared = columns.iter().map(|column| format!("{} {}", quote(&column.name), form(&column.data_type).0));
    let announcement = format!("INSERT BULK {table} ({}) WITH (KEEP_NULLS)", Vec::from_iter(declared).join(", "));
    for batch in in_engine_types(rows)?.into_batches() {
        let data = batch?.data;
        count += data.num_rows() as u64;
        connection.send_batch(&announcement)?;
        connection.finish()?;
        connection.send(PacketType::BulkLoad, &message(&columns, &data)?)?;
        connection.finish()?;
    }
    Ok(count)
}

/// The type as it is declared, and as it is sent.
fn form(data_type: &DataType) -> (String, Vec<u8>) {
    let (name, id, facts): (_, _, &[u8]) = match data_type {
        DataType::Boolean => ("bit", TypeId::BitN, &[1]),
        DataType::Int8 | DataType::Int16 => ("smallint", TypeId::IntN, &[2]),
        DataType::Int32 => ("int", TypeId::IntN, &[4]),
        DataType::Int64 => ("bigint", TypeId::IntN, &[8]),
        DataType::Float32 => ("real", TypeId::FloatN, &[4]),
        DataType::Float64 => ("float", TypeId::FloatN, &[8]),
        DataType::Decimal(precision, scale) => {
            let sent = vec![TypeId::DecimalN as u8, 1 + decimal_bytes(*precision) as u8, *precision, *scale];
            return (format!("decimal({precision}, {scale})"), sent);
        }
        DataType::Binary => ("varbinary(max)", TypeId::BigVarBinary, &[0xFF, 0xFF]),
        DataType::Date => ("date", TypeId::Date, &[]),
        DataType::Time => ("time(6)", TypeId::Time, &[6]),
        DataType::Timestamp => ("datetime2(6)", TypeId::DateTime2, &[6]),
        DataType::Text | DataType::Json | DataType::Other(_) => {
            return ("nvarchar(max)".to_owned(), [&[TypeId::NVarChar as u8, 0xFF, 0xFF][..], &COLLATION].concat());
        }
    };
    (name.to_owned(), [&[id as u8], facts].concat())
}

fn decimal_bytes(precision: u8) -> usize {
    match precision {
        ..=9 => 4,
        10..=19 => 8,
        20..=28 => 12,
        _ => 16,
    }
}

fn message(columns: &[Column], data: &RecordBatch) -> Result<Vec<u8>> {
    let mut out = vec![TokenType::ColMetaData as u8];
    out.extend((columns.len() as u16).to_le_bytes());
    for Column { name, data_type } in columns {
        out.extend(0u32.to_le_bytes().into_iter().chain(COLUMN_FLAGS.to_le_bytes()).chain(form(data_type).1));
        out.push(name.encode_utf16().count().try_into().map_err(|_| Error::invalid("a column's name is too long"))?);
        out.extend(name.encode_utf16().flat_map(u16::to_le_bytes));
    }
    let widened = data.columns().iter().map(|array| match array.data_type() {
        Arrow::Utf8 | Arrow::Binary | Arrow::Float32 | Arrow::Float64 | Arrow::Decimal128(..) => Ok(array.clone()),
        _ => cast(array, &Arrow::Int64).map_err(Error::failed),
    });
    let arrays = widened.collect::<Result<Vec<_>>>()?;
    for row in 0..data.num_rows() {
        out.push(TokenType::Row as u8);
        columns.iter().zip(&arrays).for_each(|(column, array)| write(&column.data_type, array, row, &mut out));
    }
    out.push(TokenType::Done as u8);
    out.extend([0; 12]);
    Ok(out)
}

fn write(data_type: &DataType, array: &ArrayRef, row: usize, out: &mut Vec<u8>) {
    let is_long = matches!(array.data_type(), Arrow::Utf8 | Arrow::Binary);
    if array.is_null(row) {
        return if is_long { out.extend(u64::MAX.to_le_bytes()) } else { out.push(0) };
    }
    let whole = || array.as_primitive::<Int64Type>().value(row);
    let low = |value: i64, bytes: usize| value.to_le_bytes()[..bytes].to_vec();
    let bytes = match data_type {
        DataType::Boolean => low(whole(), 1),
        DataType::Int8 | DataType::Int16 => low(whole(), 2),
        DataType::Int32 => low(whole(), 4),
        DataType::Float32 => array.as_primitive::<Float32Type>().value(row).to_le_bytes().to_vec(),
        DataType::Float64 => array.as_primitive::<Float64Type>().value(row).to_le_bytes().to_vec(),
        DataType::Decimal(precision, _) => {
            let units = array.as_primitive::<Decimal128Type>().value(row);
            [&[u8::from(units >= 0)], &units.unsigned_abs().to_le_bytes()[..decimal_bytes(*precision)]].concat()
        }
        DataType::Binary => array.as_binary::<i32>().value(row).to_vec(),
        DataType::Date => low(whole() + DAYS_BEFORE_EPOCH, 3),
        DataType::Time => low(whole(), 5),
        DataType::Timestamp => {
            let (days, time) = (whole().div_euclid(MICROS_PER_DAY), whole().rem_euclid(MICROS_PER_DAY));
            [low(time, 5), low(days + DAYS_BEFORE_EPOCH, 3)].concat()
        }
        _ if is_long => array.as_string::<i32>().value(row).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => low(whole(), 8),
    };
    if !is_long {
        out.push(bytes.len() as u8);
        return out.extend(bytes);
    }
    out.extend(UNKNOWN_LENGTH.to_le_bytes());
    if !bytes.is_empty() {
        out.extend((bytes.len() as u32).to_le_bytes().into_iter().chain(bytes));
    }
    out.extend([0; 4]);
}
