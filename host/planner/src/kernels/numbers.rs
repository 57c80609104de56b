//! Checked arithmetic. Decimals that fit 64 bits take one pass with no branches; any other takes the exact rules.

use super::Vector;
use super::compare::compare;
use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array};
use arrow::buffer::NullBuffer;
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type};
use arrow::error::ArrowError;
use muslin_columnar::arrow_type;
use relational::decimal::{self, Problem, power_of_ten};
use relational::plan::{Arithmetic, Comparison};
use relational::store::{Fault, Result};
use relational::{Type, Value};
use std::sync::Arc;

/// The powers of ten that fit 64 bits.
const MAX_NARROW_SHIFT: u8 = 18;

pub fn scale(data_type: Type) -> u8 {
    if let Type::Decimal(_, scale) = data_type { scale } else { 0 }
}

pub fn decimals(array: Decimal128Array, data_type: Type) -> ArrayRef {
    Arc::new(array.with_data_type(arrow_type(data_type)))
}

pub fn align(array: &ArrayRef, from: Type, to: Type) -> ArrayRef {
    let factor = power_of_ten(scale(to) - scale(from));
    decimals(array.as_primitive::<Decimal128Type>().unary(|it| it.saturating_mul(factor)), to)
}

/// Fails on an infinity, or on what is not a number.
pub fn finite(array: ArrayRef, data_type: Type) -> Result<ArrayRef> {
    let is_finite = match array.data_type() {
        DataType::Float32 => array.as_primitive::<Float32Type>().iter().flatten().all(f32::is_finite),
        // The first test has no branch, but also sees what lies under the nulls.
        DataType::Float64 => {
            let floats = array.as_primitive::<Float64Type>();
            floats.values().iter().fold(true, |all, it| all & (it.abs() <= f64::MAX))
                || floats.iter().flatten().all(f64::is_finite)
        }
        _ => true,
    };
    if is_finite { Ok(array) } else { Err(Fault::Overflow(data_type)) }
}

pub fn calculate(
    operation: Arithmetic,
    left: (&Vector, Type),
    right: (&Vector, Type),
    to: Type,
    rows: usize,
) -> Result<ArrayRef> {
    if let Type::Decimal(precision, scale) = to {
        return calculate_decimals(operation, left, right, (precision, scale), rows);
    }
    let kernel = match operation {
        Arithmetic::Add => numeric::add,
        Arithmetic::Subtract => numeric::sub,
        Arithmetic::Multiply => numeric::mul,
        Arithmetic::Divide => numeric::div,
        Arithmetic::Remainder => numeric::rem,
    };
    // A remainder overflows where its quotient does, which takes a divisor of -1.
    if operation == Arithmetic::Remainder
        && matches!(to, Type::Int32 | Type::Int64)
        && compare(Comparison::Equal, right.0, &Vector::constant(&Value::Integer(-1), to)?)?.true_count() > 0
    {
        calculate(Arithmetic::Divide, left, right, to, rows)?;
    }
    let result = kernel(left.0, right.0).map_err(|error| match error {
        ArrowError::DivideByZero => Fault::DivideByZero,
        _ => Fault::Overflow(to),
    })?;
    finite(result.clone(), to).map_err(|overflow| {
        let divisors = muslin_columnar::values(&right.0.array).unwrap_or_default();
        let is_zero = |row| matches!(divisors.get(right.0.place(row)), Some(Value::Float(0.0)));
        let divides = matches!(operation, Arithmetic::Divide | Arithmetic::Remainder);
        if divides && (0..rows).any(|row| result.is_valid(row) && is_zero(row)) {
            Fault::DivideByZero
        } else {
            overflow
        }
    })
}

fn calculate_decimals(
    operation: Arithmetic,
    (left, left_type): (&Vector, Type),
    (right, right_type): (&Vector, Type),
    result @ (precision, wanted): (u8, u8),
    rows: usize,
) -> Result<ArrayRef> {
    let to = Type::Decimal(precision, wanted);
    if [left, right].iter().any(|it| it.is_constant && it.array.is_null(0)) {
        return Ok(decimals(Decimal128Array::new_null(rows), to));
    }
    let nulls = NullBuffer::union(left.array.nulls(), right.array.nulls());
    let [a, b] = [left, right].map(|it| &it.array.as_primitive::<Decimal128Type>().values()[..]);
    let (a_scale, b_scale, limit) = (scale(left_type), scale(right_type), power_of_ten(precision));
    let is_aligned = wanted >= a_scale.max(b_scale) && wanted - a_scale.min(b_scale) <= MAX_NARROW_SHIFT;
    let values = match operation {
        Arithmetic::Add | Arithmetic::Subtract if is_aligned => {
            let [a_factor, b_factor] = [a_scale, b_scale].map(|it| power_of_ten(wanted - it) as i64);
            let b_factor = if operation == Arithmetic::Add { b_factor } else { -b_factor };
            narrow(a, b, limit, |a, b| product(a, a_factor) + product(b, b_factor))
        }
        Arithmetic::Multiply if wanted == a_scale + b_scale => narrow(a, b, limit, product),
        _ => None,
    };
    let shift = (wanted + b_scale).checked_sub(a_scale).filter(|it| operation == Arithmetic::Divide && *it <= 38);
    let exact = |row| {
        if nulls.as_ref().is_some_and(|it| it.is_null(row)) {
            return Ok(0);
        }
        let (a, b) = (a[left.place(row)], b[right.place(row)]);
        let quotient = shift.and_then(|it| a.checked_mul(power_of_ten(it))?.checked_div(b));
        match quotient.filter(|it| it.unsigned_abs() < limit.unsigned_abs()) {
            Some(quotient) => Ok(quotient),
            None => decimal::calculate(operation, (a, a_scale), (b, b_scale), result).map_err(|it| match it {
                Problem::Overflow => Fault::Overflow(to),
                Problem::DivideByZero => Fault::DivideByZero,
            }),
        }
    };
    let values = values.map_or_else(|| (0..rows).map(exact).collect(), Ok)?;
    Ok(decimals(Decimal128Array::new(values.into(), nulls), to))
}

fn product(a: i64, b: i64) -> i128 {
    i128::from(a) * i128::from(b)
}

/// `None` if an operand is not narrow or a result reaches the limit. An operand of one value stands for every row.
fn narrow(left: &[i128], right: &[i128], limit: i128, operation: impl Fn(i64, i64) -> i128) -> Option<Vec<i128>> {
    fn each(
        pairs: impl ExactSizeIterator<Item = (i128, i128)>,
        most: i128,
        operation: impl Fn(i64, i64) -> i128,
    ) -> Option<Vec<i128>> {
        let (mut values, mut excess) = (vec![0; pairs.len()], 0);
        for (value, (a, b)) in values.iter_mut().zip(pairs) {
            *value = operation(a as i64, b as i64);
            excess |= ((a >> 64) as i64 ^ (a as i64 >> 63)) | ((b >> 64) as i64 ^ (b as i64 >> 63));
            excess |= i64::from(value.wrapping_add(most).cast_unsigned() > 2 * most.unsigned_abs());
        }
        (excess == 0).then_some(values)
    }
    match (left, right) {
        (&[a], _) => each(right.iter().map(|b| (a, *b)), limit - 1, operation),
        (_, &[b]) => each(left.iter().map(|a| (*a, b)), limit - 1, operation),
        _ => each(left.iter().copied().zip(right.iter().copied()), limit - 1, operation),
    }
}
