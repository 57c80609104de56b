//! The rules of [`relational::lenient`], for arrays.

use super::Vector;
use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Float64Type, Int64Type};
use relational::lenient::{self, Math};
use relational::plan::Arithmetic;
use std::sync::Arc;

pub fn calculate(operation: Arithmetic, left: &Vector, right: &Vector, rows: usize) -> ArrayRef {
    // Each operation gets a loop of its own.
    macro_rules! each {
        ($($name:ident),+) => {
            match (operation, left.array.data_type()) {$(
                (Arithmetic::$name, DataType::Int64) => {
                    pairs::<Int64Type>(left, right, rows, |a, b| lenient::integer(Arithmetic::$name, a, b))
                }
                (Arithmetic::$name, _) => {
                    pairs::<Float64Type>(left, right, rows, |a, b| Some(lenient::float(Arithmetic::$name, a, b)))
                }
            )+}
        };
    }
    each!(Add, Subtract, Multiply, Divide, Remainder)
}

pub fn snap(values: &Vector, steps: &Vector, rows: usize) -> ArrayRef {
    if values.array.data_type() != &DataType::Int64 {
        return pairs::<Float64Type>(values, steps, rows, lenient::snap_float);
    }
    // Times mostly come in order, so the last answer often saves a division.
    let (mut last, mut last_step) = (0, 0);
    pairs::<Int64Type>(values, steps, rows, |value, step| {
        if step != last_step || !value.checked_sub(last).is_some_and(|it| (0..step).contains(&it)) {
            (last, last_step) = (lenient::snap_integer(value, step)?, step);
        }
        Some(last)
    })
}

pub fn math(array: &ArrayRef, function: Math) -> ArrayRef {
    Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(|it| function.of(it)))
}

fn pairs<T: ArrowPrimitiveType>(
    left: &Vector,
    right: &Vector,
    rows: usize,
    mut operation: impl FnMut(T::Native, T::Native) -> Option<T::Native>,
) -> ArrayRef {
    if [left, right].iter().any(|it| it.is_constant && it.array.is_null(0)) {
        return Arc::new(PrimitiveArray::<T>::new_null(rows));
    }
    let [a, b] = [left, right].map(|it| &it.array.as_primitive::<T>().values()[..]);
    let mut is_whole = true;
    let mut apply = |a, b| {
        let result = operation(a, b);
        is_whole &= result.is_some();
        result.unwrap_or_default()
    };
    let values: Vec<_> = match (left.is_constant, right.is_constant) {
        (true, _) => b.iter().map(|it| apply(a[0], *it)).collect(),
        (_, true) => a.iter().map(|it| apply(*it, b[0])).collect(),
        _ => a.iter().zip(b).map(|(a, b)| apply(*a, *b)).collect(),
    };
    let mut nulls = NullBuffer::union(left.array.nulls(), right.array.nulls());
    if !is_whole {
        let answered = (0..rows).map(|row| operation(a[left.place(row)], b[right.place(row)]).is_some()).collect();
        nulls = NullBuffer::union(nulls.as_ref(), Some(&answered));
    }
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls))
}
