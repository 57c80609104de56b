//! Numbers, bits and distributions.

use crate::function::{Arguments, some};
use crate::{DECIMAL, Function, Type, Value};
use relational::decimal::{self, power_of_ten};
use relational::lenient::Math;
use special_functions::{beta_cdf, beta_density, invert};
use std::f64::consts::PI;

macro_rules! real {
    ($name:literal, $function:expr) => {
        Function::new($name, "real -> real", |a| some($function(a.real(0)?)))
    };
}

pub const FUNCTIONS: &[Function] = &[
    Function::new("abs", "number -> first", |a| match *a.any(0) {
        Value::Long(it) => some(it.wrapping_abs()),
        Value::TimeSpan(it) => Some(Value::TimeSpan(it.wrapping_abs())),
        Value::Decimal(it) => Some(Value::Decimal(it.abs())),
        _ => some(Math::Absolute.of(a.real(0)?)),
    }),
    Function::new("ceiling", "number -> first", |a| match *a.any(0) {
        Value::Real(it) => some(Math::Ceiling.of(it)),
        Value::Decimal(it) => Some(Value::Decimal(it + (-it).rem_euclid(power_of_ten(DECIMAL.1)))),
        _ => some(a.any(0)),
    }),
    Function::new("round", "number long? -> first", round),
    Function::new("pow", "real real -> real", |a| some(libm::pow(a.real(0)?, a.real(1)?))),
    Function::new("atan2", "real real -> real", |a| some(libm::atan2(a.real(0)?, a.real(1)?))),
    Function::new("pi", "-> real", |_| some(PI)),
    real!("sqrt", |it| Math::SquareRoot.of(it)),
    real!("sign", sign),
    real!("exp", libm::exp),
    real!("exp2", libm::exp2),
    real!("exp10", libm::exp10),
    real!("log", libm::log),
    real!("log2", libm::log2),
    real!("log10", libm::log10),
    real!("sin", libm::sin),
    real!("cos", libm::cos),
    real!("tan", libm::tan),
    real!("cot", |it| 1.0 / libm::tan(it)),
    real!("asin", libm::asin),
    real!("acos", libm::acos),
    real!("atan", libm::atan),
    real!("degrees", f64::to_degrees),
    real!("radians", f64::to_radians),
    real!("erf", libm::erf),
    real!("erfc", libm::erfc),
    real!("gamma", libm::tgamma),
    real!("loggamma", libm::lgamma),
    Function::new("isnan", "real -> bool", |a| some(a.real(0)?.is_nan())),
    Function::new("isinf", "real -> bool", |a| some(a.real(0)?.is_infinite())),
    Function::new("isfinite", "real -> bool", |a| some(a.real(0)?.is_finite())),
    Function::new("max_of", "any any any* -> common", |a| some(known(a).max_by(|a, b| a.order(b)))),
    Function::new("min_of", "any any any* -> common", |a| some(known(a).min_by(|a, b| a.order(b)))),
    Function::new("binary_and", "long long -> long", |a| some(a.long(0)? & a.long(1)?)),
    Function::new("binary_or", "long long -> long", |a| some(a.long(0)? | a.long(1)?)),
    Function::new("binary_xor", "long long -> long", |a| some(a.long(0)? ^ a.long(1)?)),
    Function::new("binary_not", "long -> long", |a| some(!a.long(0)?)),
    Function::new("binary_shift_left", "long long -> long", |a| some(a.long(0)? << shift(a)?)),
    Function::new("binary_shift_right", "long long -> long", |a| some(a.long(0)? >> shift(a)?)),
    Function::new("bitset_count_ones", "long -> long", |a| some(a.long(0)?.count_ones())),
    Function::new("beta_cdf", "real real real -> real", |a| beta(a, beta_cdf)),
    Function::new("beta_pdf", "real real real -> real", |a| beta(a, beta_density)),
    Function::new("beta_inv", "real real real -> real", |a| {
        beta(a, |wanted, a, b| if wanted == 0.0 { 0.0 } else { invert(0.0, 1.0, wanted, |x| beta_cdf(x, a, b)) })
    }),
    Function::new("welch_test", "real real real real real real -> real", |a| {
        let (first, second) = (a.real(1)? / a.real(2)?, a.real(4)? / a.real(5)?);
        let squared = (a.real(0)? - a.real(3)?).powi(2) / (first + second);
        let freedom =
            (first + second).powi(2) / (first.powi(2) / (a.real(2)? - 1.0) + second.powi(2) / (a.real(5)? - 1.0));
        some(beta_cdf(freedom / (freedom + squared), freedom / 2.0, 0.5))
    }),
];

pub(super) fn sign(number: f64) -> f64 {
    if number == 0.0 { 0.0 } else { number.signum() }
}

fn known<'a>(arguments: &'a Arguments) -> impl Iterator<Item = &'a Value> {
    arguments.values.iter().filter(|it| !it.is_null())
}

fn shift(arguments: &Arguments) -> Option<i64> {
    arguments.long(1).filter(|it| *it >= 0).map(|it| it % 64)
}

fn round(arguments: &Arguments) -> Option<Value> {
    let digits = arguments.long_or(1, 0)?.clamp(-308, 308) as i32;
    let exact = |number: i128, scale: u8| {
        let dropped = (i32::from(scale) - digits).clamp(0, 38) as u8;
        decimal::rescale(number, dropped, (38, 0)).ok()?.checked_mul(power_of_ten(dropped))
    };
    match *arguments.any(0) {
        Value::Long(it) => some(i64::try_from(exact(it.into(), 0)?).ok()),
        Value::Decimal(it) => Some(Value::Decimal(exact(it, DECIMAL.1)?)),
        ref other => some(Math::Round(digits).of(other.clone().convert(Type::Real).as_real()?)),
    }
}

fn beta(arguments: &Arguments, function: fn(f64, f64, f64) -> f64) -> Option<Value> {
    let (x, a, b) = (arguments.real(0)?, arguments.real(1)?, arguments.real(2)?);
    let is_defined = (0.0..=1.0).contains(&x) && [a, b].iter().all(|it| *it > 0.0 && *it <= 10_000.0);
    some(if is_defined { function(x, a, b) } else { f64::NAN })
}
