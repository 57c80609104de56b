//! The functions whose result depends on their arguments alone.

mod bonds;
mod coupons;
mod dates;
mod depreciation;
mod distributions;
mod format;
mod loans;
mod logic;
mod math;
pub mod statistics;
mod strings;

use crate::{Error, Result, Value};
use chrono::NaiveDate;
pub(crate) use math::round;
use std::borrow::Cow;

pub struct Function {
    pub name: &'static str,
    /// The fewest and the most arguments.
    pub arity: (usize, usize),
    /// Whether a BLANK first argument gives BLANK.
    pub keeps_blank: bool,
    /// `None` stands for arguments outside its domain.
    body: fn(&Arguments) -> Result<Option<Value>>,
}

/// One that was left out reads as BLANK, unless a default is asked for.
pub(crate) struct Arguments<'a>(&'a [Option<Value>]);

const ANY: usize = usize::MAX;

const fn function(
    name: &'static str,
    least: usize,
    most: usize,
    body: fn(&Arguments) -> Result<Option<Value>>,
) -> Function {
    Function { name, arity: (least, most), keeps_blank: false, body }
}

impl Function {
    const fn keeping_blank(self) -> Self {
        Self { keeps_blank: true, ..self }
    }

    /// `name` is in capitals.
    pub fn named(name: &str) -> Option<&'static Self> {
        let all = [
            math::ALL,
            logic::ALL,
            strings::ALL,
            dates::ALL,
            format::ALL,
            distributions::ALL,
            loans::ALL,
            depreciation::ALL,
            coupons::ALL,
            bonds::ALL,
        ];
        all.into_iter().flatten().find(|it| it.name == name)
    }

    /// Where a bare word may stand, such as the `DAY` of `DATEDIFF`. It is passed as text.
    pub fn takes_word(&self, position: usize) -> bool {
        match self.name {
            "CONVERT" => position == 1,
            "DATEDIFF" | "PATHITEM" | "PATHITEMREVERSE" => position == 2,
            "ISAFTER" | "ISONORAFTER" => position % 3 == 2,
            _ => false,
        }
    }

    pub fn call(&self, arguments: &[Option<Value>]) -> Result<Value> {
        if self.keeps_blank && matches!(arguments.first(), Some(Some(Value::Blank))) {
            return Ok(Value::Blank);
        }
        (self.body)(&Arguments(arguments))?.ok_or_else(|| {
            Error::value(format_args!(
                "An argument of function '{}' has the wrong data type or the result is too large or too small.",
                self.name
            ))
        })
    }
}

impl Arguments<'_> {
    fn given(&self, position: usize) -> Option<&Value> {
        self.0.get(position)?.as_ref()
    }

    fn value(&self, position: usize) -> &Value {
        self.given(position).unwrap_or(&Value::Blank)
    }

    fn real(&self, position: usize) -> Result<f64> {
        self.value(position).real()
    }

    fn real_or(&self, position: usize, default: f64) -> Result<f64> {
        self.given(position).map_or(Ok(default), Value::real)
    }

    /// `N` of them, from `start` on.
    fn reals<const N: usize>(&self, start: usize) -> Result<[f64; N]> {
        let mut reals = [0.0; N];
        for (position, real) in (start..).zip(&mut reals) {
            *real = self.real(position)?;
        }
        Ok(reals)
    }

    fn integer(&self, position: usize) -> Result<i64> {
        self.value(position).integer()
    }

    fn integer_or(&self, position: usize, default: i64) -> Result<i64> {
        self.given(position).map_or(Ok(default), Value::integer)
    }

    fn flag(&self, position: usize) -> Result<bool> {
        self.value(position).boolean()
    }

    fn text(&self, position: usize) -> Cow<'_, str> {
        self.value(position).text()
    }

    fn day(&self, position: usize) -> Result<NaiveDate> {
        crate::calendar::day_of(self.value(position))
    }
}

fn some(value: impl Into<Value>) -> Result<Option<Value>> {
    Ok(Some(value.into()))
}

/// A finite number, if the arguments were valid.
fn real_if(is_valid: bool, compute: impl FnOnce() -> f64) -> Result<Option<Value>> {
    Ok(is_valid.then(compute).filter(|it| it.is_finite()).map(Value::Real))
}

/// Where a function is zero, by the secant method. It stays above -1, as a rate does.
fn solve(guess: f64, function: impl Fn(f64) -> f64) -> f64 {
    let (mut before, mut rate) = (guess + 1e-4, guess);
    for _ in 0..200 {
        let (earlier, value) = (function(before), function(rate));
        if value == 0.0 || (rate - before).abs() <= 1e-14 * rate.abs().max(1.0) {
            return rate;
        }
        let next = rate - value * (rate - before) / (value - earlier);
        (before, rate) = (rate, if next <= -1.0 { rate.midpoint(-1.0) } else { next });
    }
    f64::NAN
}
