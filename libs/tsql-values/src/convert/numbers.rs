//! Between numbers, and between numbers and the days that `datetime` counts.

use crate::access::Access;
use crate::error::overflow;
use crate::time::{BEATS_PER_DAY, Moment};
use crate::types::MAX_PRECISION;
use crate::{Result, SqlError, SqlType, Value};
use relational::decimal::{self, power_of_ten};
use relational::plan::Arithmetic;

pub(crate) fn number_to_number(from: SqlType, value: &Value, to: SqlType) -> Result<Value> {
    let converted = match (value, to) {
        (_, SqlType::Bit) => Some((value.float() != 0.0 || value.exact() != 0).into()),
        (_, SqlType::Real | SqlType::Float) => to.pack_float(as_float(from, value)),
        (Value::Float(value), _) => {
            let value = if to.is_integer() { value.trunc() } else { *value };
            decimal::from_float(value, (MAX_PRECISION, to.scale())).ok().and_then(|it| to.pack(it))
        }
        _ if to.is_integer() && !from.is_money() => to.pack(value.exact() / power_of_ten(from.scale())),
        _ => decimal::rescale(value.exact(), from.scale(), (MAX_PRECISION, to.scale())).ok().and_then(|it| to.pack(it)),
    };
    converted.ok_or_else(|| too_large(from, value, to))
}

fn as_float(from: SqlType, value: &Value) -> f64 {
    if let Value::Float(value) = value { *value } else { decimal::to_float(value.exact(), from.scale()) }
}

fn too_large(from: SqlType, value: &Value, to: SqlType) -> SqlError {
    use SqlType::{Decimal, Float, Int, Money, Real, SmallInt, SmallMoney, TinyInt};
    match (from, to) {
        (SmallInt | Int, TinyInt | SmallInt | SmallMoney) => {
            error!(220, "Arithmetic overflow error for data type {to}, value = {}.", value.exact())
        }
        (Money | SmallMoney, SmallInt | Int | SmallMoney) => {
            error!(237, "There is insufficient result space to convert a money value to {to}.")
        }
        (Real | Float, TinyInt | SmallInt | Int | Real | Money | SmallMoney) | (Money | SmallMoney, TinyInt) => {
            float_too_large(as_float(from, value), to)
        }
        (_, Decimal { .. }) | (Decimal { .. }, Money | SmallMoney) => overflow(from.kind(), to).with_state(8),
        _ => overflow("expression", to),
    }
}

pub(super) fn float_too_large(value: f64, to: SqlType) -> SqlError {
    let (digits, exponent) = significant(value, 17);
    let shown = match usize::try_from(exponent + 1) {
        Ok(width @ 18..) => format!("{}{digits:0<width$}.000000", if value < 0.0 { "-" } else { "" }),
        _ => format!("{value:.6}"),
    };
    error!(232, "Arithmetic overflow error for type {}, value = {shown}.", to.kind()).with_state(3)
}

/// A float's first digits, and the exponent of the first. It is rounded to 17 of them, and that to `count`.
pub(crate) fn significant(value: f64, count: usize) -> (String, i32) {
    let written = format!("{:.16e}", value.abs());
    let (mantissa, exponent) = written.split_once('e').unwrap_or_default();
    let (all, exponent) = (mantissa.replace('.', "").parse().unwrap_or(0_u64), exponent.parse().unwrap_or(0));
    let unit = 10_u64.pow(17 - count as u32);
    let digits = format!("{:0count$}", (all + unit / 2) / unit);
    (digits[..count].to_owned(), exponent + i32::from(digits.len() > count))
}

/// Of two exact types.
pub(super) fn always_fits(from: SqlType, to: SqlType) -> bool {
    let scaled = |limit| decimal::rescale(limit, from.scale(), (MAX_PRECISION, to.scale())).ok();
    let (low, high) = from.limits();
    [low, high].into_iter().all(|limit| scaled(limit).and_then(|it| to.pack(it)).is_some())
}

pub(super) fn number_to_time(from: SqlType, value: &Value, to: SqlType) -> Option<Value> {
    let beats = match value {
        Value::Float(days) => (days * BEATS_PER_DAY as f64).floor() as i128,
        _ => {
            let (days, beats) = ((value.exact(), from.scale()), (BEATS_PER_DAY.into(), 0));
            decimal::calculate(Arithmetic::Multiply, days, beats, (MAX_PRECISION, 0)).ok()?
        }
    };
    // This is well past the last day, and leaves room for the ticks.
    (beats.unsigned_abs() < 1 << 47).then(|| Moment::from_beats(beats as i64).to(to))?
}

pub(super) fn time_to_number(moment: Moment, to: SqlType) -> Result<Value> {
    let days = moment.beats() as f64 / BEATS_PER_DAY as f64;
    let days = if to.is_integer() { (days + 0.5).floor() } else { days };
    number_to_number(SqlType::Float, &days.into(), to).map_err(|_| overflow("expression", to))
}
