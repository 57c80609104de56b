//! Arithmetic that never fails: integers wrap, floats follow IEEE 754, and what has no answer is `None`.
//!
//! Invariant: a NaN is always the positive one, so that the engine sorts it above every number.

use crate::plan::Arithmetic;
use serde::{Deserialize, Serialize};

/// A quotient is cut toward zero, and a remainder is never negative.
#[inline]
pub fn integer(operation: Arithmetic, left: i64, right: i64) -> Option<i64> {
    match operation {
        Arithmetic::Add => Some(left.wrapping_add(right)),
        Arithmetic::Subtract => Some(left.wrapping_sub(right)),
        Arithmetic::Multiply => Some(left.wrapping_mul(right)),
        Arithmetic::Divide => (right != 0).then(|| left.wrapping_div(right)),
        Arithmetic::Remainder => (right != 0).then(|| left.wrapping_rem_euclid(right)),
    }
}

#[inline]
pub fn float(operation: Arithmetic, left: f64, right: f64) -> f64 {
    plain(match operation {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left / right,
        Arithmetic::Remainder => left.rem_euclid(right),
    })
}

#[inline]
pub fn plain(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

/// Rounds down to a multiple of a positive step.
#[inline]
pub fn snap_integer(value: i64, step: i64) -> Option<i64> {
    (step > 0).then(|| value.wrapping_sub(value.rem_euclid(step)))
}

#[inline]
pub fn snap_float(value: f64, step: f64) -> Option<f64> {
    (step > 0.0).then(|| plain((value / step).floor() * step))
}

/// Those that give the same bits on every machine.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Math {
    Absolute,
    Ceiling,
    SquareRoot,
    /// To this many digits after the point, half away from zero.
    Round(i32),
}

impl Math {
    #[inline]
    pub fn of(self, value: f64) -> f64 {
        plain(match self {
            Self::Absolute => value.abs(),
            Self::Ceiling => value.ceil(),
            Self::SquareRoot => value.sqrt(),
            Self::Round(digits) => {
                let factor = 10_f64.powi(digits.saturating_abs().min(308));
                let rounded =
                    if digits < 0 { (value / factor).round() * factor } else { (value * factor).round() / factor };
                if rounded.is_finite() { rounded } else { value }
            }
        })
    }
}
