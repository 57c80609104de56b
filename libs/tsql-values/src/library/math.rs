//! Mathematical functions.

use super::{Call, Entry};
use crate::access::Access;
use crate::convert::number_to_number;
use crate::error::{divide_by_zero, overflow};
use crate::types::MAX_PRECISION;
use crate::{Function, Nulls, Result, SqlType, Value, lower};
use relational::decimal::{self, power_of_ten};
use relational::plan::{Arithmetic, Comparison, Expr};
use std::f64::consts::PI;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("ABS", 1..=1, abs),
    ("SIGN", 1..=1, |call| {
        keeping(call, own_type(call), |it| if it == 0.0 { 0.0 } else { it.signum() }, |it, one| it.signum() * one)
    }),
    ("CEILING", 1..=1, |call| whole(call, f64::ceil, |it, one| it + (-it).rem_euclid(one))),
    ("FLOOR", 1..=1, |call| whole(call, f64::floor, |it, one| it - it.rem_euclid(one))),
    ("ROUND", 2..=3, round),
    ("POWER", 2..=2, |call| floating(call, widened(call, call.data_type(0).scale()), power)),
    ("DEGREES", 1..=1, |call| floating(call, widened(call, 18), |x, _| Ok(x * (180.0 / PI)))),
    ("RADIANS", 1..=1, |call| floating(call, widened(call, 18), |x, _| Ok(x * (PI / 180.0)))),
    ("PI", 0..=0, |_| Ok(Function::new(SqlType::Float, |_| Ok(PI.into())).with_nulls(Nulls::Never))),
    ("SQUARE", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(x * x))),
    ("SQRT", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(x.sqrt()))),
    ("EXP", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(x.exp()))),
    ("LOG", 1..=2, |call| {
        floating(call, SqlType::Float, |x, base| Ok(finite(x.ln() / base.map_or(1.0, |it| finite(it.ln())))))
    }),
    ("LOG10", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(finite(x.log10())))),
    ("SIN", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(x.sin()))),
    ("COS", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(x.cos()))),
    ("TAN", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(x.tan()))),
    ("COT", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(finite(x.cos() / x.sin())))),
    ("ASIN", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(x.asin()))),
    ("ACOS", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(x.acos()))),
    ("ATAN", 1..=1, |call| floating(call, SqlType::Float, |x, _| Ok(x.atan()))),
    ("ATN2", 2..=2, |call| {
        floating(call, SqlType::Float, |y, x| Ok(x.filter(|x| *x != 0.0 || y != 0.0).map_or(f64::NAN, |x| y.atan2(x))))
    }),
    ("RAND", 0..=1, rand),
];

/// Of the functions whose result is of their argument's kind.
fn own_type(call: &Call) -> SqlType {
    match call.data_type(0) {
        SqlType::TinyInt | SqlType::SmallInt | SqlType::Int => SqlType::Int,
        SqlType::SmallMoney | SqlType::Money => SqlType::Money,
        own @ (SqlType::BigInt | SqlType::Decimal { .. }) => own,
        _ => SqlType::Float,
    }
}

/// Likewise, but a decimal has every digit and this scale.
fn widened(call: &Call, scale: u8) -> SqlType {
    match own_type(call) {
        SqlType::Decimal { is_numeric, .. } => SqlType::Decimal { precision: MAX_PRECISION, scale, is_numeric },
        own => own,
    }
}

/// An infinity is out of the function's domain, and no overflow.
fn finite(value: f64) -> f64 {
    if value.is_finite() { value } else { f64::NAN }
}

fn power(base: f64, exponent: Option<f64>) -> Result<f64> {
    let exponent = exponent.unwrap_or(1.0);
    if base == 0.0 && exponent < 0.0 { Err(divide_by_zero()) } else { Ok(base.powf(exponent)) }
}

/// It is worked out in floats, whatever its result.
fn floating(call: &Call, result: SqlType, body: fn(f64, Option<f64>) -> Result<f64>) -> Result<Function> {
    Ok(call.takes([SqlType::Float; 2])?.strict(result, move |it| {
        match body(it[0].float(), it.get(1).map(Access::float))? {
            value if value.is_nan() => Err(error!(3623, "An invalid floating point operation occurred.")),
            value if value.is_infinite() => Err(overflow("expression", SqlType::Float)),
            value => number_to_number(SqlType::Float, &value.into(), result),
        }
    }))
}

/// `exact` gets a number without its point, and what 1 is at its scale.
fn keeping(call: &Call, result: SqlType, float: fn(f64) -> f64, exact: fn(i128, i128) -> i128) -> Result<Function> {
    let own = own_type(call);
    let (one, dropped) = (power_of_ten(own.scale()), power_of_ten(own.scale() - result.scale()));
    let function = call.takes([own])?.strict(result, move |it| match it[0] {
        Value::Float(value) => Ok((float(value) + 0.0).into()),
        ref value => result.pack(exact(value.exact(), one) / dropped).ok_or_else(|| overflow("expression", result)),
    });
    Ok(function.with_nulls(if call.data_type(0).is_number() { Nulls::IfAnOperandIs } else { Nulls::Always }))
}

fn abs(call: &Call) -> Result<Function> {
    let result = own_type(call);
    let function = keeping(call, result, f64::abs, |it, _| it.saturating_abs())?.with_nulls(Nulls::Always);
    let physical = result.physical();
    let zero = Expr::Literal(result.pack_float(0.0).or(result.pack(0)).unwrap_or_default(), physical);
    let native = lower::shortcut(move |it| {
        let negated = lower::calculate(Arithmetic::Subtract, zero.clone(), it.clone(), physical);
        Expr::Case {
            branches: vec![(it.clone().compare(Comparison::Less, zero.clone()), negated)],
            otherwise: Box::new(it),
        }
    });
    // Only these have no value that is too low to negate.
    let is_safe = call.data_type(0) == result && matches!(result, SqlType::Decimal { .. } | SqlType::Float);
    Ok(Function { native: native.filter(|_| is_safe), ..function })
}

fn whole(call: &Call, float: fn(f64) -> f64, exact: fn(i128, i128) -> i128) -> Result<Function> {
    match own_type(call) {
        SqlType::Decimal { precision, is_numeric, .. } => {
            keeping(call, SqlType::Decimal { precision, scale: 0, is_numeric }, float, exact)
        }
        own => keeping(call, own, float, exact),
    }
}

fn round(call: &Call) -> Result<Function> {
    call.require(1..3, SqlType::is_number)?;
    let result = own_type(call);
    let function = call.takes([result, SqlType::Int, SqlType::Int])?.lenient(result, move |it| {
        let (places, cuts) = (it[1].int(), it.get(2).is_some_and(|mode| mode.int() != 0));
        match it[0] {
            _ if it.iter().any(Value::is_null) => Some(Value::Null),
            Value::Float(value) => result.pack_float(round_float(value, places, cuts)),
            ref value => {
                round_exact(value.exact(), i64::from(result.scale()) - places, cuts).and_then(|it| result.pack(it))
            }
        }
        .ok_or_else(|| overflow("expression", result))
    });
    Ok(function.with_nulls(if call.data_type(0).is_number() { Nulls::IfAnOperandIs } else { Nulls::Always }))
}

/// With zeros for its last digits.
fn round_exact(value: i128, zeros: i64, cuts: bool) -> Option<i128> {
    if zeros > MAX_PRECISION.into() {
        return Some(0);
    }
    let unit = power_of_ten(zeros.max(0) as u8);
    Some(value.checked_add(if cuts { 0 } else { value.signum() * (unit / 2) })? / unit * unit)
}

/// It is the float's exact value that is rounded, so 1.005 is nearer to 1.00.
fn round_float(value: f64, places: i64, cuts: bool) -> f64 {
    let exact = u8::try_from(places)
        .ok()
        .filter(|scale| *scale <= MAX_PRECISION && !cuts)
        .and_then(|scale| Some(decimal::to_float(decimal::from_float(value, (MAX_PRECISION, scale)).ok()?, scale)));
    let (factor, whole) = (10_f64.powi(places.abs().min(308) as i32), if cuts { f64::trunc } else { f64::round });
    match exact {
        Some(rounded) => rounded,
        None if places < 0 => whole(value / factor) * factor + 0.0,
        None if (value * factor).abs() < 1e17 => whole(value * factor) / factor + 0.0,
        None => value,
    }
}

/// L'Ecuyer's combined generator, which gives SQL Server's numbers for each seed.
fn rand(call: &Call) -> Result<Function> {
    const MODULI: (i64, i64) = (2_147_483_563, 2_147_483_399);
    let settings = call.settings.clone();
    Ok(call.takes([SqlType::Int])?.strict(SqlType::Float, move |it| {
        let any = |modulus: i64| ((settings.random)() >> 1) as i64 % (modulus - 1) + 1;
        let (first, second) = match (it.first().map(|seed| seed.int().abs()), settings.rand_state.get()) {
            (Some(seed), _) => (if (1..MODULI.0).contains(&seed) { seed } else { 12_345 }, 67_890),
            (None, Some((first, second))) => (first.into(), second.into()),
            (None, None) => (any(MODULI.0), any(MODULI.1)),
        };
        let (first, second) = (first * 40_014 % MODULI.0, second * 40_692 % MODULI.1);
        settings.rand_state.set(Some((first as i32, second as i32)));
        let combined = if first > second { first - second } else { first - second + MODULI.0 - 1 };
        Ok((combined as f64 * 4.656613e-10).into())
    }))
}
