//! Arithmetic, rounding, trigonometry and bits.

use super::{Arguments, Function, function, real_if, some};
use crate::arithmetic::number;
use crate::value::whole;
use crate::{Operator, Result, Type, Value};
use std::f64::consts::{FRAC_PI_2, PI};

macro_rules! real {
    ($name:literal, $function:expr) => {
        function($name, 1, 1, |a| a.real(0).and_then(|x| real_if(true, || ($function)(x))))
    };
}

pub const ALL: &[Function] = &[
    function("ABS", 1, 1, |a| some(if a.real(0)? < 0.0 { a.value(0).negated()? } else { number(a.value(0))? }))
        .keeping_blank(),
    function("SIGN", 1, 1, |a| Ok(a.real(0)?.partial_cmp(&0.0).map(|it| (it as i64).into()))).keeping_blank(),
    function("PI", 0, 0, |_| some(PI)),
    real!("ACOS", libm::acos),
    real!("ACOSH", libm::acosh),
    real!("ACOT", |x| FRAC_PI_2 - libm::atan(x)),
    real!("ACOTH", |x: f64| libm::atanh(1.0 / x)),
    real!("ASIN", libm::asin).keeping_blank(),
    real!("ASINH", libm::asinh).keeping_blank(),
    real!("ATAN", libm::atan).keeping_blank(),
    real!("ATANH", libm::atanh).keeping_blank(),
    real!("COS", libm::cos),
    real!("COSH", libm::cosh),
    real!("COT", |x| 1.0 / libm::tan(x)),
    real!("COTH", |x| 1.0 / libm::tanh(x)),
    real!("SIN", libm::sin).keeping_blank(),
    real!("SINH", libm::sinh).keeping_blank(),
    real!("TAN", libm::tan).keeping_blank(),
    real!("TANH", libm::tanh).keeping_blank(),
    real!("DEGREES", f64::to_degrees).keeping_blank(),
    real!("RADIANS", f64::to_radians).keeping_blank(),
    real!("EXP", libm::exp),
    real!("LN", libm::log),
    real!("LOG10", libm::log10),
    real!("SQRT", libm::sqrt).keeping_blank(),
    real!("SQRTPI", |x: f64| libm::sqrt(x * PI)).keeping_blank(),
    real!("FACT", |x: f64| if x < 0.0 { f64::NAN } else { libm::tgamma(x.trunc() + 1.0).round() }),
    function("LOG", 1, 2, |a| {
        let (x, base) = (a.real(0)?, a.real_or(1, 10.0)?);
        real_if(base > 0.0, || libm::log10(x) / libm::log10(base))
    }),
    function("POWER", 2, 2, |a| some(Operator::Power.apply(a.value(0), a.value(1))?)),
    function("DIVIDE", 2, 3, |a| match (a.value(0), a.real(1)?) {
        (Value::Blank, _) if a.given(2).is_none() => some(Value::Blank),
        (_, 0.0) => some(a.value(2).clone()),
        (dividend, _) => some(Operator::Divide.apply(dividend, a.value(1))?),
    }),
    function("QUOTIENT", 2, 2, |a| match (a.value(0), a.value(1)) {
        (Value::Integer(x), Value::Integer(y)) => Ok(x.checked_div(*y).map(Into::into)),
        _ => Ok(whole((a.real(0)? / a.real(1)?).trunc()).map(Into::into)),
    })
    .keeping_blank(),
    function("MOD", 2, 2, remainder).keeping_blank(),
    function("INT", 1, 1, |a| match a.value(0) {
        Value::Integer(it) => some(*it),
        other => Ok(whole(other.real()?.floor()).map(Into::into)),
    })
    .keeping_blank(),
    function("ROUND", 2, 2, |a| to_digits(a, f64::round)).keeping_blank(),
    function("ROUNDDOWN", 2, 2, |a| to_digits(a, f64::trunc)).keeping_blank(),
    function("ROUNDUP", 2, 2, |a| to_digits(a, away_from_zero)).keeping_blank(),
    function("TRUNC", 1, 2, |a| to_digits(a, f64::trunc)).keeping_blank(),
    function("CEILING", 2, 2, |a| to_multiple(a, a.real(1)?, f64::ceil)).keeping_blank(),
    function("ISO.CEILING", 1, 2, |a| to_multiple(a, a.real_or(1, 1.0)?.abs(), f64::ceil)).keeping_blank(),
    function("FLOOR", 2, 2, |a| match a.reals(0)? {
        [x, 0.0] if x != 0.0 => Ok(None),
        [_, step] => to_multiple(a, step, f64::floor),
    })
    .keeping_blank(),
    function("MROUND", 2, 2, |a| match a.reals(0)? {
        [x, step] if x * step < 0.0 => Ok(None),
        [_, step] => to_multiple(a, step, f64::round),
    })
    .keeping_blank(),
    function("EVEN", 1, 1, |a| Ok(whole(away_from_zero(a.real(0)? / 2.0) * 2.0).map(Into::into))).keeping_blank(),
    function("ODD", 1, 1, |a| {
        let x = a.real(0)?;
        Ok(whole((((x.abs() + 1.0) / 2.0).ceil() * 2.0 - 1.0).copysign(x + 0.0)).map(Into::into))
    }),
    function("GCD", 2, 2, |a| Ok(naturals(a)?.map(|(x, y)| common_divisor(x, y).into()))),
    function("LCM", 2, 2, |a| {
        Ok(naturals(a)?.and_then(|(x, y)| (x / common_divisor(x, y).max(1)).checked_mul(y)).map(Into::into))
    }),
    function("COMBIN", 2, 2, |a| Ok(naturals(a)?.and_then(|(n, k)| choose(n, k)))),
    function("COMBINA", 2, 2, |a| {
        Ok(naturals(a)?.filter(|it| it.0 > 0 || it.1 == 0).and_then(|(n, k)| choose((n.checked_add(k)? - 1).max(0), k)))
    }),
    function("PERMUT", 2, 2, |a| {
        let product = |(n, k): (i64, i64)| (0..k.min(200)).map(|it| (n - it) as f64).product();
        Ok(naturals(a)?.filter(|(n, k)| n >= k).map(product).and_then(count))
    }),
    function("BITAND", 2, 2, |a| some(bits(a, 0)? & bits(a, 1)?)),
    function("BITOR", 2, 2, |a| some(bits(a, 0)? | bits(a, 1)?)),
    function("BITXOR", 2, 2, |a| some(bits(a, 0)? ^ bits(a, 1)?)),
    function("BITLSHIFT", 2, 2, |a| some(shift(bits(a, 0)?, bits(a, 1)?))),
    function("BITRSHIFT", 2, 2, |a| some(shift(bits(a, 0)?, bits(a, 1)?.saturating_neg()))),
];

fn away_from_zero(x: f64) -> f64 {
    x.abs().ceil().copysign(x)
}

/// To 15 digits, so that 2.675 * 100 is the 267.5 that its writer meant.
fn as_meant(x: f64) -> f64 {
    if x.fract() == 0.0 { x } else { format!("{x:.14e}").parse().unwrap_or(x) }
}

fn scaled(x: f64, digits: i64, to_whole: fn(f64) -> f64) -> f64 {
    let scale = libm::exp10(digits.unsigned_abs().min(308) as f64);
    match digits {
        ..0 => to_whole(as_meant(x / scale)) * scale,
        _ if (x * scale).abs() >= 1e15 => x,
        _ => to_whole(as_meant(x * scale)) / scale,
    }
}

pub(crate) fn round(x: f64, digits: i64) -> f64 {
    scaled(x, digits, f64::round)
}

/// A whole number or a fixed decimal stays one.
fn like(original: &Value, result: f64) -> Result<Option<Value>> {
    let kept = original.data_type().filter(|it| matches!(it, Type::Integer | Type::Currency));
    some(Value::Real(result + 0.0).convert(kept.unwrap_or(Type::Real))?)
}

fn to_digits(a: &Arguments, to_whole: fn(f64) -> f64) -> Result<Option<Value>> {
    match (a.value(0), a.integer(1)?) {
        (Value::Integer(it), 0..) => some(*it),
        (value, digits) => like(value, scaled(value.real()?, digits, to_whole)),
    }
}

fn to_multiple(a: &Arguments, step: f64, to_whole: fn(f64) -> f64) -> Result<Option<Value>> {
    match (a.real(0)?, step) {
        (x, _) if x > 0.0 && step < 0.0 => Ok(None),
        (_, 0.0) => like(a.value(1), 0.0),
        (x, _) => like(a.value(1), as_meant(to_whole(as_meant(x / step)) * step)),
    }
}

/// Has the sign of the divisor.
fn remainder(a: &Arguments) -> Result<Option<Value>> {
    if let (Value::Integer(x), Value::Integer(y)) = (a.value(0), a.value(1)) {
        return Ok(x.checked_rem(*y).map(|it| if it != 0 && (it < 0) != (*y < 0) { it + y } else { it }.into()));
    }
    let [x, y] = a.reals(0)?;
    real_if(y != 0.0, || x - y * (x / y).floor())
}

fn bits(a: &Arguments, position: usize) -> Result<i64> {
    if let Value::Integer(it) = a.value(position) { Ok(*it) } else { Value::Real(a.real(position)?.trunc()).integer() }
}

fn naturals(a: &Arguments) -> Result<Option<(i64, i64)>> {
    Ok(Some((bits(a, 0)?, bits(a, 1)?)).filter(|it| it.0 >= 0 && it.1 >= 0))
}

fn common_divisor(x: i64, y: i64) -> i64 {
    if y == 0 { x } else { common_divisor(y, x % y) }
}

fn choose(n: i64, k: i64) -> Option<Value> {
    let fewer = k.min(n - k).min(2_000);
    count((fewer >= 0).then(|| (0..fewer).fold(1.0, |ways, it| ways * (n - it) as f64 / (it + 1) as f64))?)
}

fn count(ways: f64) -> Option<Value> {
    whole(ways.round()).map(Into::into).or(ways.is_finite().then_some(ways.into()))
}

fn shift(x: i64, left: i64) -> i64 {
    let size = left.unsigned_abs().min(64) as u32;
    if left < 0 { x.unbounded_shr(size) } else { x.unbounded_shl(size) }
}
