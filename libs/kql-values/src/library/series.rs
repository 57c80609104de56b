//! Series, element by element: arithmetic, statistics, filling and filters.

use super::math::sign;
use crate::function::{Arguments, some};
use crate::{Function, Value};
use relational::lenient;
use relational::plan::Arithmetic;
use rustfft::FftPlanner;
use rustfft::num_complex::Complex;
use std::cmp::Ordering;

macro_rules! each {
    ($name:literal, $function:expr) => {
        Function::new($name, "dynamic -> dynamic", |a| {
            Some(Value::array(a.array(0)?.iter().map(|it| it.as_real().map($function))))
        })
    };
}

macro_rules! pairs {
    ($name:literal, $function:expr) => {
        Function::new($name, "any any -> dynamic", |a| Some(Value::array(pairs(a)?.into_iter().map($function))))
    };
}

pub const FUNCTIONS: &[Function] = &[
    Function::new("series_abs", "dynamic -> dynamic", |a| {
        let size =
            |it: &Value| if let Value::Long(it) = it { some(it.wrapping_abs()) } else { some(it.as_real()?.abs()) };
        Some(Value::array(a.array(0)?.iter().map(size)))
    }),
    each!("series_sign", sign),
    each!("series_ceiling", f64::ceil),
    each!("series_floor", f64::floor),
    each!("series_exp", libm::exp),
    each!("series_log", libm::log),
    each!("series_sin", libm::sin),
    each!("series_cos", libm::cos),
    each!("series_tan", libm::tan),
    each!("series_asin", libm::asin),
    each!("series_acos", libm::acos),
    each!("series_atan", libm::atan),
    pairs!("series_add", |it| calculate(Arithmetic::Add, it)),
    pairs!("series_subtract", |it| calculate(Arithmetic::Subtract, it)),
    pairs!("series_multiply", |it| calculate(Arithmetic::Multiply, it)),
    pairs!("series_divide", |(a, b)| Some(a.as_real()? / b.as_real()?)),
    pairs!("series_pow", |(a, b)| Some(libm::pow(a.as_real()?, b.as_real()?))),
    pairs!("series_equals", |(a, b)| a.compare(b).map(Ordering::is_eq)),
    pairs!("series_not_equals", |(a, b)| a.compare(b).map(Ordering::is_ne)),
    pairs!("series_less", |(a, b)| a.compare(b).map(Ordering::is_lt)),
    pairs!("series_less_equals", |(a, b)| a.compare(b).map(Ordering::is_le)),
    pairs!("series_greater", |(a, b)| a.compare(b).map(Ordering::is_gt)),
    pairs!("series_greater_equals", |(a, b)| a.compare(b).map(Ordering::is_ge)),
    Function::new("series_sum", "dynamic -> real", |a| some(numbers(a.any(0))?.iter().sum::<f64>())),
    Function::new("series_product", "dynamic -> real", |a| some(numbers(a.any(0))?.iter().product::<f64>())),
    Function::new("series_magnitude", "dynamic -> real", |a| some(magnitude(&numbers(a.any(0))?))),
    Function::new("series_dot_product", "any any -> real", |a| match (a.real(0), a.real(1)) {
        (Some(x), Some(y)) => some(x * y),
        (Some(times), None) => some(times * numbers(a.any(1))?.iter().sum::<f64>()),
        (None, Some(times)) => some(times * numbers(a.any(0))?.iter().sum::<f64>()),
        (None, None) => some(dot(&numbers(a.any(0))?, &numbers(a.any(1))?)),
    }),
    Function::new("series_cosine_similarity", "dynamic dynamic real? real? -> real", |a| {
        let (x, y) = (numbers(a.any(0))?, numbers(a.any(1))?);
        let size = |index, all: &[f64]| a.real(index).unwrap_or_else(|| magnitude(&all[..x.len().min(y.len())]));
        some(dot(&x, &y) / (size(2, &x) * size(3, &y)))
    }),
    Function::new("series_pearson_correlation", "dynamic dynamic -> real", |a| {
        let (x, y) = (centred(&numbers(a.any(0))?), centred(&numbers(a.any(1))?));
        (x.len() == y.len()).then(|| (dot(&x, &y) / (dot(&x, &x) * dot(&y, &y)).sqrt()).into())
    }),
    Function::new(
        "series_stats",
        "dynamic bool? -> min:real min_idx:long max:real max_idx:long avg:real stdev:real variance:real",
        |a| Some(Value::array(statistics(a)?.into_iter().take(7).map(|it| it.1))),
    ),
    Function::new("series_stats_dynamic", "dynamic bool? -> dynamic", |a| Some(Value::bag(statistics(a)?))),
    Function::new("series_fill_const", "dynamic any any? -> dynamic", |a| {
        Some(Value::array(a.array(0)?.iter().map(|it| if it == a.any(2) { a.any(1) } else { it })))
    }),
    Function::new("series_fill_forward", "dynamic any? -> dynamic", |a| some(carried(a.array(0)?.iter(), a.any(1)))),
    Function::new("series_fill_backward", "dynamic any? -> dynamic", |a| {
        Some(Value::array(carried(a.array(0)?.iter().rev(), a.any(1)).into_iter().rev()))
    }),
    Function::new("series_fill_linear", "dynamic any? bool? any? -> dynamic", fill_linear),
    Function::new("series_fir", "dynamic dynamic bool? bool? -> dynamic", |a| {
        let (series, mut taps) = (numbers(a.any(0))?, numbers(a.any(1))?);
        let has_negative = taps.iter().any(|it| *it < 0.0);
        if a.flag_or(2, !has_negative) {
            let sum = Some(taps.iter().sum::<f64>()).filter(|_| !has_negative)?;
            taps.iter_mut().for_each(|it| *it /= sum);
        }
        let lead = if a.flag_or(3, false) { taps.len().saturating_sub(1) / 2 } else { 0 };
        Some(Value::array((0..series.len()).map(|index| convolve(&taps, &series, index + lead))))
    }),
    Function::new("series_iir", "dynamic dynamic dynamic -> dynamic", |a| {
        let (series, above, below, mut out) = (numbers(a.any(0))?, numbers(a.any(1))?, numbers(a.any(2))?, Vec::new());
        for index in 0..series.len() {
            out.push((convolve(&above, &series, index) - convolve(&below, &out, index)) / below.first()?);
        }
        Some(Value::array(out))
    }),
    Function::new("series_fft", "dynamic dynamic? -> real:dynamic imag:dynamic", |a| fourier(a, false)),
    Function::new("series_ifft", "dynamic dynamic? -> real:dynamic imag:dynamic", |a| fourier(a, true)),
];

/// `None` unless it is an array of numbers.
pub(super) fn numbers(series: &Value) -> Option<Vec<f64>> {
    series.as_array()?.iter().map(Value::as_real).collect()
}

pub(super) fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

pub(super) fn mean(all: &[f64]) -> f64 {
    all.iter().sum::<f64>() / all.len() as f64
}

pub(super) fn variance(all: &[f64]) -> f64 {
    let centred = centred(all);
    dot(&centred, &centred) / (all.len() as f64 - 1.0).max(1.0)
}

fn centred(all: &[f64]) -> Vec<f64> {
    let mean = mean(all);
    all.iter().map(|it| it - mean).collect()
}

fn magnitude(all: &[f64]) -> f64 {
    dot(all, all).sqrt()
}

/// A number stands for a series of it, and the shorter series ends in nulls.
fn pairs<'a>(arguments: &'a Arguments) -> Option<Vec<(&'a Value, &'a Value)>> {
    let length = arguments.values.iter().filter_map(Value::as_array).map(<[Value]>::len).max()?;
    let element = |side, index| arguments.array(side).map_or(Some(arguments.any(side)), |it| it.get(index));
    let element = |side, index| element(side, index).unwrap_or(&Value::Null);
    Some((0..length).map(|index| (element(0, index), element(1, index))).collect())
}

fn calculate(operation: Arithmetic, pair: (&Value, &Value)) -> Option<Value> {
    match pair {
        (Value::Long(a), Value::Long(b)) => some(lenient::integer(operation, *a, *b)),
        (a, b) => some(lenient::float(operation, a.as_real()?, b.as_real()?)),
    }
}

fn statistics(arguments: &Arguments) -> Option<[(&'static str, Value); 9]> {
    let all = arguments.array(0)?.iter().map(|it| it.as_real().filter(|it| it.is_finite())).enumerate();
    let known = all.filter(|it| it.1.is_some() || !arguments.flag_or(1, false)).map(|it| Some((it.0, it.1?)));
    let known = known.collect::<Option<Vec<_>>>()?;
    let least = known.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let most = known.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let values = Vec::from_iter(known.iter().map(|it| it.1));
    Some([
        ("min", least.1.into()),
        ("min_idx", least.0.into()),
        ("max", most.1.into()),
        ("max_idx", most.0.into()),
        ("avg", mean(&values).into()),
        ("stdev", variance(&values).sqrt().into()),
        ("variance", variance(&values).into()),
        ("sum", values.iter().sum::<f64>().into()),
        ("len", values.len().into()),
    ])
}

fn carried<'a>(all: impl Iterator<Item = &'a Value>, missing: &'a Value) -> Vec<Value> {
    let carry = |last: &mut &'a Value, it: &'a Value| {
        *last = if it == missing { last } else { it };
        some(*last)
    };
    all.scan(missing, carry).collect()
}

fn fill_linear(arguments: &Arguments) -> Option<Value> {
    let all = arguments.array(0)?;
    let known =
        Vec::from_iter((0..all.len()).filter(|it| all[*it] != *arguments.any(1) && all[*it].as_real().is_some()));
    let is_whole = known.iter().all(|it| matches!(all[*it], Value::Long(_)));
    let fill = |index: usize| {
        let next = known.partition_point(|it| *it < index);
        match (next.checked_sub(1).map(|it| known[it]), known.get(next).copied()) {
            _ if all[index] != *arguments.any(1) => some(&all[index]),
            (Some(before), Some(after)) => {
                let (low, high) = (all[before].as_real()?, all[after].as_real()?);
                let between = low + (high - low) * (index - before) as f64 / (after - before) as f64;
                if is_whole { some(between.round() as i64) } else { some(between) }
            }
            (Some(nearest), None) | (None, Some(nearest)) => {
                some(&all[if arguments.flag_or(2, true) { nearest } else { index }])
            }
            (None, None) => some(arguments.values.get(3).unwrap_or(&Value::Long(0))),
        }
    };
    Some(Value::array((0..all.len()).map(fill)))
}

/// What lies outside the series counts as zero.
fn convolve(taps: &[f64], series: &[f64], index: usize) -> f64 {
    taps.iter().zip((0..=index).rev()).map(|(tap, place)| tap * series.get(place).unwrap_or(&0.0)).sum()
}

fn fourier(arguments: &Arguments, is_inverse: bool) -> Option<Value> {
    let real = numbers(arguments.any(0))?;
    let imaginary =
        arguments.values.get(1).map_or(Some(vec![0.0; real.len()]), numbers).filter(|it| it.len() == real.len())?;
    let mut all = Vec::from_iter(real.into_iter().zip(imaginary).map(|(re, im)| Complex::new(re, im)));
    transform(&mut all, is_inverse);
    some(vec![Value::array(all.iter().map(|it| it.re)), Value::array(all.iter().map(|it| it.im))])
}

pub(super) fn transform(all: &mut [Complex<f64>], is_inverse: bool) {
    let (mut planner, count) = (FftPlanner::new(), all.len());
    if is_inverse {
        planner.plan_fft_inverse(count).process(all);
        all.iter_mut().for_each(|it| *it /= count as f64);
    } else {
        planner.plan_fft_forward(count).process(all);
    }
}
