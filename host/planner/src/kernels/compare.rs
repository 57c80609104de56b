//! Comparisons, and tests against a list.

use super::Vector;
use crate::OrFault;
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, downcast_primitive_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp;
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type, ToByteSlice};
use foldhash::HashSet;
use relational::plan::Comparison;
use relational::store::Result;
use relational::{Type, Value};
use std::sync::Arc;

/// Up to this many values, comparing with each is faster than hashing.
const SHORT_LIST: usize = 8;

/// Arrow tells the two zeros apart, and decimals of different precisions.
pub fn comparable(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Float32 => Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float32Type>(|it| it + 0.0)),
        DataType::Float64 => Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(|it| it + 0.0)),
        DataType::Decimal128(..38, scale) => {
            Arc::new(array.as_primitive::<Decimal128Type>().clone().with_data_type(DataType::Decimal128(38, *scale)))
        }
        _ => array.clone(),
    }
}

pub fn compare(comparison: Comparison, left: &Vector, right: &Vector) -> Result<BooleanArray> {
    let kernel = match comparison {
        Comparison::Equal => cmp::eq,
        Comparison::NotEqual => cmp::neq,
        Comparison::Less => cmp::lt,
        Comparison::LessOrEqual => cmp::lt_eq,
        Comparison::Greater => cmp::gt,
        Comparison::GreaterOrEqual => cmp::gt_eq,
        Comparison::Same => cmp::not_distinct,
    };
    let [left, right] = [left, right].map(|it| Vector { array: comparable(&it.array), is_constant: it.is_constant });
    kernel(&left, &right).or_fault()
}

pub fn is_in(operand: &Vector, data_type: Type, values: &[Value]) -> Result<BooleanArray> {
    let (array, list) = (comparable(&operand.array), comparable(&muslin_columnar::array(data_type, values.iter())?));
    let is_short = (1..=SHORT_LIST).contains(&values.len());
    let found = match array.data_type() {
        DataType::Utf8View if !is_short => {
            among(array.as_string_view().bytes_iter(), list.as_string_view().bytes_iter())
        }
        DataType::BinaryView if !is_short => {
            among(array.as_binary_view().bytes_iter(), list.as_binary_view().bytes_iter())
        }
        other if other.is_primitive() && !is_short => among(bytes(&array).into_iter(), bytes(&list).into_iter()),
        _ => (0..list.len()).try_fold(BooleanBuffer::new_unset(array.len()), |found, index| {
            let value = Vector { array: list.slice(index, 1), is_constant: true };
            Ok(&found | cmp::eq(&array, &value).or_fault()?.values())
        })?,
    };
    Ok(BooleanArray::new(found, array.nulls().cloned()))
}

fn bytes(array: &dyn Array) -> Vec<&[u8]> {
    downcast_primitive_array!(
        array => array.values().iter().map(|it| it.to_byte_slice()).collect(),
        _ => Vec::new()
    )
}

fn among<'a>(values: impl Iterator<Item = &'a [u8]>, list: impl Iterator<Item = &'a [u8]>) -> BooleanBuffer {
    let list = HashSet::from_iter(list);
    values.map(|it| list.contains(it)).collect()
}
