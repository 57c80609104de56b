//! Between types.

use super::numbers::{decimals, finite, scale};
use super::time;
use crate::OrFault;
use arrow::array::{ArrayRef, AsArray, Decimal128Array, Float64Array};
use arrow::compute::{self, CastOptions};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float64Type, Int64Type};
use muslin_columnar::arrow_type;
use relational::decimal::{self, power_of_ten};
use relational::store::{Fault, Result};
use relational::{TICKS_PER_DAY, Type, Value};
use std::sync::Arc;

pub fn cast(array: &ArrayRef, from: Type, to: Type) -> Result<ArrayRef> {
    let overflow = || Fault::Overflow(to);
    let checked = |array: &ArrayRef, to: &DataType| {
        compute::cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
            .map_err(|_| overflow())
    };
    let wide = || array.as_primitive::<Decimal128Type>();
    Ok(match (from, to) {
        _ if from == to => array.clone(),
        (Type::Int64, Type::Float64) => {
            Arc::new(array.as_primitive::<Int64Type>().unary::<_, Float64Type>(|it| it as f64))
        }
        (Type::Date, _) => {
            let ticks = |days| i64::from(days).checked_mul(TICKS_PER_DAY).ok_or_else(overflow);
            Arc::new(array.as_primitive::<Date32Type>().try_unary::<_, Int64Type, _>(ticks)?)
        }
        (Type::Timestamp, _) => {
            Arc::new(array.as_primitive::<Int64Type>().unary::<_, Date32Type>(|it| it.div_euclid(TICKS_PER_DAY) as i32))
        }
        (Type::Decimal(digits, scale), Type::Decimal(precision, wanted)) => {
            decimals(rescale(wide(), (digits, scale), (precision, wanted)).ok_or_else(overflow)?, to)
        }
        (Type::Float32 | Type::Float64, Type::Decimal(precision, scale)) => {
            let floats = checked(array, &DataType::Float64)?;
            let convert = |it| decimal::from_float(it, (precision, scale)).map_err(|_| overflow());
            decimals(floats.as_primitive::<Float64Type>().try_unary(convert)?, to)
        }
        (_, Type::Decimal(precision, scale)) => {
            let whole = checked(array, &DataType::Int64)?.as_primitive::<Int64Type>().unary(i128::from);
            decimals(rescale(&whole, (19, 0), (precision, scale)).ok_or_else(overflow)?, to)
        }
        (Type::Decimal(..), Type::Boolean) => Arc::new(arrow::array::BooleanArray::from_unary(wide(), |it| it != 0)),
        (Type::Decimal(_, scale), Type::Float32 | Type::Float64) => {
            let floats: Float64Array = wide().unary(|it| decimal::to_float(it, scale));
            checked(&(Arc::new(floats) as ArrayRef), &arrow_type(to))?
        }
        (Type::Decimal(..), _) => {
            let cut = |it| i64::try_from(it / power_of_ten(scale(from))).map_err(|_| overflow());
            checked(&(Arc::new(wide().try_unary::<_, Int64Type, _>(cut)?) as ArrayRef), &arrow_type(to))?
        }
        _ => finite(checked(array, &arrow_type(to))?, to)?,
    })
}

fn rescale(
    array: &Decimal128Array,
    (digits, scale): (u8, u8),
    to @ (precision, wanted): (u8, u8),
) -> Option<Decimal128Array> {
    let limit = power_of_ten(precision).unsigned_abs();
    match wanted.checked_sub(scale).map(power_of_ten) {
        Some(1) if precision >= digits => Some(array.clone()),
        Some(factor) if precision - wanted >= digits - scale => Some(array.unary(|it| it.wrapping_mul(factor))),
        Some(factor) => {
            array.try_unary(|it| it.checked_mul(factor).filter(|it| it.unsigned_abs() < limit).ok_or(())).ok()
        }
        None => array.try_unary(|it| decimal::rescale(it, scale, to)).ok(),
    }
}

pub fn parse(array: &ArrayRef, to: Type) -> Result<ArrayRef> {
    let texts = array.as_string_view().iter();
    let integers = |parse: fn(&str) -> Option<i64>| -> ArrayRef {
        Arc::new(arrow::array::Int64Array::from_iter(array.as_string_view().iter().map(|it| parse(it?))))
    };
    let parsed = match to {
        Type::UInt8 | Type::Int16 | Type::Int32 | Type::Int64 => integers(|it| number(it, 0)?.try_into().ok()),
        Type::Date => compute::cast(&integers(time::days), &DataType::Int32).or_fault()?,
        Type::Time => integers(time::ticks_of_day),
        Type::Timestamp => integers(time::ticks),
        Type::Decimal(precision, scale) => {
            let fitting = |text| number(text, scale).filter(|it| it.abs() < power_of_ten(precision));
            return Ok(decimals(texts.map(|it| fitting(it?)).collect(), to));
        }
        Type::Float64 => {
            let plain = |text: &str| digits(text).and_then(|_| text.parse::<f64>().ok()).filter(|it| it.is_normal());
            Arc::new(Float64Array::from_iter(texts.map(|it| plain(it?))))
        }
        _ => muslin_columnar::array(to, texts.map(|_| &Value::Null))?,
    };
    compute::cast(&parsed, &arrow_type(to)).or_fault()
}

/// Those before the point, and those after.
fn digits(text: &str) -> Option<(&str, &str)> {
    let are_digits = |it: &str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit());
    let text = text.strip_prefix('-').unwrap_or(text);
    match text.split_once('.') {
        Some(parts) => Some(parts).filter(|it| are_digits(it.0) && are_digits(it.1)),
        None => are_digits(text).then_some((text, "")),
    }
}

fn number(text: &str, scale: u8) -> Option<i128> {
    let (whole, fraction) = digits(text)?;
    let push = |value: i128, digit: u8| value.checked_mul(10)?.checked_add((digit - b'0').into());
    let shift = scale.checked_sub(fraction.len().try_into().ok()?)?;
    let value = whole.bytes().chain(fraction.bytes()).try_fold(0, push)?.checked_mul(power_of_ten(shift))?;
    Some(if text.starts_with('-') { -value } else { value })
}
