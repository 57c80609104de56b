//! Between single values and Arrow's arrays.

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray, Decimal128Array, PrimitiveArray, RecordBatch,
    RecordBatchOptions, StringViewArray,
};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Field, Float32Type, Float64Type, Int16Type, Int32Type,
    Int64Type, Schema, UInt8Type,
};
use relational::store::{Fault, Result};
use relational::{Type, Value, decimal};
use std::sync::Arc;

pub fn arrow_type(data_type: Type) -> DataType {
    match data_type {
        Type::Boolean => DataType::Boolean,
        Type::UInt8 => DataType::UInt8,
        Type::Int16 => DataType::Int16,
        Type::Int32 => DataType::Int32,
        Type::Int64 | Type::Time | Type::Timestamp => DataType::Int64,
        Type::Float32 => DataType::Float32,
        Type::Float64 => DataType::Float64,
        Type::Decimal(precision, scale) => DataType::Decimal128(precision, scale.cast_signed()),
        Type::OffsetTimestamp => DataType::Decimal128(38, 0),
        Type::Text => DataType::Utf8View,
        Type::Binary | Type::Guid => DataType::BinaryView,
        Type::Date => DataType::Date32,
    }
}

/// Fails on a value that is not of the type, since values come from plugins.
pub fn array<'a>(data_type: Type, values: impl Iterator<Item = &'a Value>) -> Result<ArrayRef> {
    macro_rules! collect {
        ($array:ty, $pattern:pat $(if $guard:expr)? => $native:expr) => {
            values
                .map(|value| match value {
                    Value::Null => Ok(None),
                    $pattern $(if $guard)? => Ok(Some($native)),
                    other => Err(Fault::Failed(format!("{other:?} is not a value of the type {data_type:?}"))),
                })
                .collect::<Result<$array>>()?
        };
    }
    macro_rules! integers {
        ($kind:ty) => {
            Arc::new(collect!(PrimitiveArray<$kind>, Value::Integer(it) => narrow(*it, data_type)?))
        };
    }
    Ok(match data_type {
        Type::Boolean => Arc::new(collect!(BooleanArray, Value::Boolean(it) => *it)),
        Type::UInt8 => integers!(UInt8Type),
        Type::Int16 => integers!(Int16Type),
        Type::Int32 => integers!(Int32Type),
        Type::Date => integers!(Date32Type),
        Type::Int64 | Type::Time | Type::Timestamp => integers!(Int64Type),
        Type::Float32 => Arc::new(collect!(PrimitiveArray<Float32Type>, Value::Float(it) => *it as f32)),
        Type::Float64 => Arc::new(collect!(PrimitiveArray<Float64Type>, Value::Float(it) => *it)),
        Type::Decimal(precision @ 1..=38, scale) if scale <= precision => {
            let limit = decimal::power_of_ten(precision).unsigned_abs();
            let array = collect!(Decimal128Array, Value::Wide(it) if it.unsigned_abs() < limit => *it);
            Arc::new(array.with_data_type(arrow_type(data_type)))
        }
        Type::Decimal(..) => return Err(Fault::Failed(format!("there is no type {data_type:?}"))),
        Type::OffsetTimestamp => {
            Arc::new(collect!(Decimal128Array, Value::Wide(it) => *it).with_data_type(arrow_type(data_type)))
        }
        Type::Text => Arc::new(collect!(StringViewArray, Value::Text(it) => it.as_str())),
        Type::Binary => Arc::new(collect!(BinaryViewArray, Value::Bytes(it) => it.as_slice())),
        Type::Guid => Arc::new(collect!(BinaryViewArray, Value::Bytes(it) if it.len() == 16 => it.as_slice())),
    })
}

fn narrow<T: TryFrom<i64>>(value: i64, data_type: Type) -> Result<T> {
    T::try_from(value).map_err(|_| Fault::Overflow(data_type))
}

/// The array has one of the types that [`arrow_type`] gives.
pub fn values(array: &dyn Array) -> Result<Vec<Value>> {
    fn each<T: ArrowPrimitiveType>(array: &dyn Array, value: impl Fn(T::Native) -> Value) -> Vec<Value> {
        array.as_primitive::<T>().iter().map(|it| it.map_or(Value::Null, &value)).collect()
    }
    Ok(match array.data_type() {
        DataType::Boolean => array.as_boolean().iter().map(Value::from).collect(),
        DataType::UInt8 => each::<UInt8Type>(array, |it| Value::Integer(it.into())),
        DataType::Int16 => each::<Int16Type>(array, |it| Value::Integer(it.into())),
        DataType::Int32 => each::<Int32Type>(array, Value::from),
        DataType::Date32 => each::<Date32Type>(array, Value::from),
        DataType::Int64 => each::<Int64Type>(array, Value::from),
        DataType::Float32 => each::<Float32Type>(array, |it| Value::Float(it.into())),
        DataType::Float64 => each::<Float64Type>(array, Value::from),
        DataType::Decimal128(..) => each::<Decimal128Type>(array, Value::Wide),
        DataType::Utf8View => array.as_string_view().iter().map(Value::from).collect(),
        DataType::BinaryView => array.as_binary_view().iter().map(|it| it.map(<[u8]>::to_vec).into()).collect(),
        other => return Err(Fault::Failed(format!("no type of the engine is held as {other}"))),
    })
}

/// Its columns are named by their positions.
pub fn batch(types: &[Type], rows: &[Vec<Value>]) -> Result<RecordBatch> {
    if rows.iter().any(|row| row.len() != types.len()) {
        return Err(Fault::Failed(format!("a row does not have {} values", types.len())));
    }
    let types = types.iter().copied().enumerate();
    let fields = types.clone().map(|(position, it)| Field::new(position.to_string(), arrow_type(it), true));
    let arrays = types.map(|(position, it)| array(it, rows.iter().map(|row| &row[position])));
    let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
    RecordBatch::try_new_with_options(schema, arrays.collect::<Result<_>>()?, &options)
        .map_err(|error| Fault::Failed(error.to_string()))
}

pub fn rows(batch: &RecordBatch) -> Result<Vec<Vec<Value>>> {
    let mut rows = Vec::from_iter((0..batch.num_rows()).map(|_| Vec::with_capacity(batch.num_columns())));
    for column in batch.columns() {
        rows.iter_mut().zip(values(column)?).for_each(|(row, value)| row.push(value));
    }
    Ok(rows)
}
