//! Between the forms of `muslin_columnar` and those of the rest of the engine, which counts time in microseconds.

use crate::arrays;
use crate::fault::{failed, to_error};
use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType as Arrow, Decimal128Type, Field, Int64Type, Schema, SchemaRef, Time64MicrosecondType, TimeUnit,
    TimestampMicrosecondType,
};
use muslin_columnar::arrow_type;
use muslin_engine::{DataType, Rows};
use relational::store::Result;
use relational::{TICKS_PER_SECOND, Type, Value};
use std::sync::Arc;
use uuid::Uuid;

const TICKS_PER_MICROSECOND: i64 = 10;

/// Delta has no type for a time of day, and takes a GUID as bytes.
#[derive(Clone, Copy)]
pub enum Reader {
    Engine,
    Delta,
}

/// Batches in the forms of `muslin_columnar`, as the rest of the engine holds rows: times in microseconds, GUIDs as text.
pub fn outside_rows(
    columns: &[(String, Type)],
    batches: impl Iterator<Item = muslin_error::Result<RecordBatch>> + Send + 'static,
) -> muslin_error::Result<Rows> {
    let schema = schema(columns.iter().map(|(name, data_type)| (name.as_str(), *data_type)), Reader::Engine)?;
    let (types, shared) = (Vec::from_iter(columns.iter().map(|(_, data_type)| *data_type)), schema.clone());
    let batches = batches.map(move |batch| outward(&batch?, &types, &shared).map_err(to_error));
    Ok(Rows::from_batches(schema, "the result", batches))
}

pub fn schema<'a>(columns: impl Iterator<Item = (&'a str, Type)>, reader: Reader) -> muslin_error::Result<SchemaRef> {
    let fields = columns.map(|(name, data_type)| {
        let outside = match (data_type, reader) {
            (Type::Boolean, _) => DataType::Boolean,
            (Type::UInt8 | Type::Int16, _) => DataType::Int16,
            (Type::Int32, _) => DataType::Int32,
            (Type::Int64, _) => DataType::Int64,
            (Type::Float32, _) => DataType::Float32,
            (Type::Float64, _) => DataType::Float64,
            (Type::Decimal(precision, scale), _) => DataType::Decimal(precision, scale),
            (Type::Text, _) | (Type::Guid, Reader::Engine) | (Type::Time, Reader::Delta) => DataType::Text,
            (Type::Binary, _) | (Type::Guid, Reader::Delta) => DataType::Binary,
            (Type::Date, _) => DataType::Date,
            (Type::Time, Reader::Engine) => DataType::Time,
            (Type::Timestamp | Type::OffsetTimestamp, _) => DataType::Timestamp,
        };
        outside.field(name)
    });
    Ok(Arc::new(Schema::new(fields.collect::<muslin_error::Result<Vec<_>>>()?)))
}

/// `schema` is what [`schema`] gives for `types`.
pub fn outward(batch: &RecordBatch, types: &[Type], schema: &SchemaRef) -> Result<RecordBatch> {
    let given = batch.columns().iter().map(|array| array.data_type().clone());
    if !given.eq(types.iter().copied().map(arrow_type)) {
        return Err(failed(format!("the rows do not have the types {types:?}")));
    }
    let columns = batch.columns().iter().zip(types).zip(schema.fields());
    let columns = columns.map(|((array, data_type), field)| outward_column(array, *data_type, field.data_type()));
    arrays::batch(schema, columns.collect::<Result<_>>()?, batch.num_rows())
}

fn outward_column(array: &ArrayRef, data_type: Type, wanted: &Arrow) -> Result<ArrayRef> {
    let micros = |ticks: i64| ticks.div_euclid(TICKS_PER_MICROSECOND);
    let ticks = || array.as_primitive::<Int64Type>();
    let guids = || array.as_binary_view().iter().map(|bytes| Uuid::from_slice(bytes?).ok());
    Ok(match (data_type, wanted) {
        (Type::Timestamp, _) => {
            Arc::new(ticks().unary::<_, TimestampMicrosecondType>(micros).with_data_type(wanted.clone()))
        }
        (Type::OffsetTimestamp, _) => {
            let utc = |packed| micros(Value::split_offset_timestamp(packed).0);
            let instants = array.as_primitive::<Decimal128Type>().unary::<_, TimestampMicrosecondType>(utc);
            Arc::new(instants.with_data_type(wanted.clone()))
        }
        (Type::Time, Arrow::Utf8) => Arc::new(StringArray::from_iter(ticks().iter().map(|it| it.map(time_of_day)))),
        (Type::Time, _) => Arc::new(ticks().unary::<_, Time64MicrosecondType>(micros)),
        (Type::Guid, Arrow::Utf8) => Arc::new(StringArray::from_iter(guids().map(|it| it.map(String::from)))),
        // In .NET's order, in which the first three groups have their lowest byte first.
        (Type::Guid, _) => Arc::new(BinaryArray::from_iter(guids().map(|it| it.map(|guid| guid.to_bytes_le())))),
        _ => cast(array, wanted)?,
    })
}

fn time_of_day(ticks: i64) -> String {
    let (seconds, micros) = (ticks / TICKS_PER_SECOND, ticks % TICKS_PER_SECOND / TICKS_PER_MICROSECOND);
    format!("{:02}:{:02}:{:02}.{micros:06}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// None for a list, map or struct.
pub fn type_of(field: &Field) -> Option<Type> {
    Some(match DataType::of(field) {
        DataType::Boolean => Type::Boolean,
        DataType::Int8 | DataType::Int16 => Type::Int16,
        DataType::Int32 => Type::Int32,
        DataType::Int64 => Type::Int64,
        DataType::Float32 => Type::Float32,
        DataType::Float64 => Type::Float64,
        DataType::Decimal(precision, scale) => Type::Decimal(precision, scale),
        DataType::Text | DataType::Json => Type::Text,
        DataType::Binary => Type::Binary,
        DataType::Date => Type::Date,
        DataType::Time => Type::Time,
        DataType::Timestamp => Type::Timestamp,
        DataType::Other(_) => return None,
    })
}

/// `data_type` is what [`type_of`] gives for the array's field.
pub fn inward(array: &ArrayRef, data_type: Type) -> Result<ArrayRef> {
    let (unit, counts) = match array.data_type() {
        Arrow::Dictionary(_, values) => return inward(&cast(array, values)?, data_type),
        Arrow::FixedSizeBinary(_) => return inward(&cast(array, &Arrow::Binary)?, data_type),
        Arrow::Time32(unit) => (unit, cast(&cast(array, &Arrow::Int32)?, &Arrow::Int64)?),
        Arrow::Time64(unit) | Arrow::Timestamp(unit, _) => (unit, cast(array, &Arrow::Int64)?),
        _ => return cast(array, &arrow_type(data_type)),
    };
    let ticks = counts.as_primitive::<Int64Type>().try_unary::<_, Int64Type, _>(|count| {
        let ticks = match unit {
            TimeUnit::Second => count.checked_mul(TICKS_PER_SECOND),
            TimeUnit::Millisecond => count.checked_mul(TICKS_PER_SECOND / 1000),
            TimeUnit::Microsecond => count.checked_mul(TICKS_PER_MICROSECOND),
            TimeUnit::Nanosecond => Some(count.div_euclid(100)),
        };
        ticks.ok_or_else(|| failed("a time in the rows is out of range"))
    });
    Ok(Arc::new(ticks?))
}

fn cast(array: &ArrayRef, data_type: &Arrow) -> Result<ArrayRef> {
    cast_with_options(array, data_type, &CastOptions { safe: false, ..CastOptions::default() }).map_err(failed)
}
