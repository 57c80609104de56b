//! Periods, decomposition and outliers.
//!
//! The steps are the reference's. It gives no formula for the score of a period or of an outlier, so those are ours.

use super::fitting::Line;
use super::series::{mean, numbers, transform};
use crate::function::{Arguments, some};
use crate::{Function, Value};
use rustfft::num_complex::Complex;
use special_functions::{invert, normal_cdf};

const MIN_PERIOD: usize = 4;
const CUSTOM_RANGE: (f64, f64) = (10.0, 90.0);
const QUARTILES: (f64, f64) = (25.0, 75.0);

pub const FUNCTIONS: &[Function] = &[
    Function::new("series_periods_detect", "dynamic real real long -> periods:dynamic periods_scores:dynamic", |a| {
        let wanted = a.real(1)?..=a.real(2)?;
        let mut found = periods(&numbers(a.any(0))?);
        found.retain(|it| wanted.contains(&(it.0 as f64)));
        found.resize(a.elements(a.long(3)?)?, (0, 0.0));
        some(vec![Value::array(found.iter().map(|it| it.0 as f64)), Value::array(found.iter().map(|it| it.1))])
    }),
    Function::new("series_periods_validate", "dynamic real real* -> periods:dynamic scores:dynamic", |a| {
        let scores = period_scores(&numbers(a.any(0))?);
        let score = |period: &Value| scores.get(period.as_real()?.round() as usize).copied().or(Some(0.0));
        some(vec![Value::array(&a.values[1..]), Value::array(a.values[1..].iter().map(score))])
    }),
    Function::new("series_seasonal", "dynamic long? -> dynamic", |a| {
        let series = numbers(a.any(0))?;
        Some(Value::array(seasonal(&series, series.len(), a.long_or(1, -1)?, 0.7)))
    }),
    Function::new("series_outliers", "dynamic string? real? real? real? -> dynamic", |a| {
        let custom = (a.real_or(3, CUSTOM_RANGE.0)?, a.real_or(4, CUSTOM_RANGE.1)?);
        let series = Vec::from_iter(a.array(0)?.iter().map(|it| it.as_real().filter(|it| Some(*it) != a.real(2))));
        let score = scorer(series.iter().flatten().copied().collect(), range(a, 1, custom)?);
        Some(Value::array(series.iter().map(|it| it.map_or(0.0, &score))))
    }),
    Function::new(
        "series_decompose",
        "dynamic long? string? long? real? -> baseline:dynamic seasonal:dynamic trend:dynamic residual:dynamic",
        |a| Some(Value::array(decompose(a, [1, 2, 3, 4], "avg")?.0.map(Value::array))),
    ),
    Function::new("series_decompose_forecast", "dynamic long long? string? real? -> dynamic", |a| {
        let ([baseline, ..], _) = decompose(a, [2, 3, 1, 4], "linefit")?;
        Some(Value::array(baseline))
    }),
    Function::new(
        "series_decompose_anomalies",
        "dynamic real? long? string? long? string? real? -> ad_flag:dynamic ad_score:dynamic baseline:dynamic",
        |a| {
            let (([baseline, .., residual], learned), threshold) =
                (decompose(a, [2, 3, 4, 6], "avg")?, a.real_or(1, 1.5)?);
            let score = scorer(residual[..learned].to_vec(), range(a, 5, CUSTOM_RANGE)?);
            let scores = Vec::from_iter(residual.into_iter().map(score));
            let flags = scores.iter().map(|it| i64::from(*it > threshold) - i64::from(*it < -threshold));
            some(vec![Value::array(flags), Value::array(scores), Value::array(baseline)])
        },
    ),
];

fn sorted(mut all: Vec<f64>) -> Vec<f64> {
    all.sort_by(f64::total_cmp);
    all
}

/// Between the two nearest.
fn percentile(sorted: &[f64], percent: f64) -> f64 {
    let place = sorted.len().saturating_sub(1) as f64 * percent / 100.0;
    let at = |place: f64| sorted.get(place as usize).copied().unwrap_or(0.0);
    at(place) + (at(place.ceil()) - at(place)) * place.fract()
}

/// By period: how far the series correlates with itself, without its trend and its wildest points. It is 0 except at
/// a peak.
fn period_scores(series: &[f64]) -> Vec<f64> {
    let (count, ranked) = (series.len(), sorted(series.to_vec()));
    let (low, high) = (percentile(&ranked, 2.0), percentile(&ranked, 98.0));
    let tamed = Vec::from_iter(series.iter().map(|it| it.max(low).min(high)));
    let line = Line::through(&tamed, 0);
    let mut lags = Vec::from_iter(tamed.iter().enumerate().map(|(index, it)| Complex::from(it - line.at(index))));
    lags.resize((2 * count + 2).next_power_of_two(), Complex::ZERO);
    transform(&mut lags, false);
    lags.iter_mut().for_each(|it| *it = it.norm_sqr().into());
    transform(&mut lags, true);
    let varies = lags[0].re > 1e-18 * count as f64 * low.abs().max(high.abs()).powi(2);
    // A long lag has fewer pairs. Making up for half of that keeps a period ahead of its multiples.
    let correlation = |lag: usize| lags[lag].re / lags[0].re * (count as f64 / (count - lag) as f64).sqrt();
    let is_peak =
        |lag| varies && lag >= MIN_PERIOD && [lag - 1, lag + 1].iter().all(|it| correlation(*it) < correlation(lag));
    (0..=count / 2).map(|lag| if is_peak(lag) { correlation(lag).clamp(0.0, 1.0) } else { 0.0 }).collect()
}

/// The best first, without those that only repeat a better one.
fn periods(series: &[f64]) -> Vec<(usize, f64)> {
    let mut peaks = Vec::from_iter(period_scores(series).into_iter().enumerate().filter(|it| it.1 >= 0.5));
    peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut kept = Vec::<(usize, f64)>::new();
    for peak in peaks {
        if !kept.iter().any(|it| peak.0.is_multiple_of(it.0) || peak.0.abs_diff(it.0) < MIN_PERIOD) {
            kept.push(peak);
        }
    }
    kept
}

/// The median of each phase of `known`, for `length` points.
fn seasonal(known: &[f64], length: usize, period: i64, threshold: f64) -> Vec<f64> {
    let detected = || periods(known).first().filter(|it| it.1 >= threshold).map(|it| it.0);
    let period = if period == -1 { detected() } else { usize::try_from(period).ok().filter(|it| *it > 0) };
    let Some(period) = period else { return vec![0.0; length] };
    let median = |phase| percentile(&sorted(known.iter().skip(phase).step_by(period).copied().collect()), 50.0);
    Vec::from_iter((0..period.min(length)).map(median)).into_iter().cycle().take(length).collect()
}

/// The baseline, the seasons, the trend and the rest, with how many points they were learned from. `places` says
/// which arguments are the seasonality, the trend, the test points and the threshold.
fn decompose(arguments: &Arguments, places: [usize; 4], default_trend: &str) -> Option<([Vec<f64>; 4], usize)> {
    let all = arguments.array(0)?;
    let learned = all.len().checked_sub(arguments.long_or(places[2], 0)?.try_into().ok()?).filter(|it| *it > 0)?;
    let number = |(index, it): (usize, &Value)| it.as_real().or((index >= learned).then_some(f64::NAN));
    let series = all.iter().enumerate().map(number).collect::<Option<Vec<_>>>()?;
    let (period, threshold) = (arguments.long_or(places[0], -1)?, arguments.real_or(places[3], 0.6)?);
    let seasonal = seasonal(&series[..learned], series.len(), period, threshold);
    let plain = Vec::from_iter(series[..learned].iter().zip(&seasonal).map(|(a, b)| a - b));
    let trend = match arguments.text_or(places[1], default_trend) {
        "avg" => vec![mean(&plain); series.len()],
        "none" => vec![0.0; series.len()],
        "linefit" => Some(Line::through(&plain, 0)).map(|line| (0..series.len()).map(|it| line.at(it)).collect())?,
        other => return arguments.fail(format_args!("the trend '{other}' is not 'avg', 'linefit' or 'none'")),
    };
    let baseline = Vec::from_iter(seasonal.iter().zip(&trend).map(|(a, b)| a + b));
    let left =
        |(value, base): (&f64, &f64)| if (value - base).abs() < 1e-12 * value.abs() { 0.0 } else { value - base };
    let residual = series.iter().zip(&baseline).map(left).collect();
    Some(([baseline, seasonal, trend, residual], learned))
}

fn range(arguments: &Arguments, index: usize, custom: (f64, f64)) -> Option<(f64, f64)> {
    match arguments.text_or(index, "ctukey") {
        "tukey" => Some(QUARTILES),
        "ctukey" if 2.0 <= custom.0 && custom.0 < custom.1 && custom.1 <= 98.0 => Some(custom),
        "ctukey" => arguments.fail("the percentiles must rise, within 2 to 98"),
        other => arguments.fail(format_args!("the kind '{other}' is neither 'tukey' nor 'ctukey'")),
    }
}

/// Tukey's test: how far a value is outside the range, in interquartile ranges. A custom range gives that unit as it
/// would for a normal distribution, and where the range is empty the unit is the mean distance from it.
fn scorer(known: Vec<f64>, range: (f64, f64)) -> impl Fn(f64) -> f64 {
    let normal = |percent: f64| invert(-9.0, 9.0, percent / 100.0, normal_cdf);
    let width = |(low, high)| normal(high) - normal(low);
    let known = sorted(known);
    let (low, high) = (percentile(&known, range.0), percentile(&known, range.1));
    let unit = match high > low {
        true => (high - low) * width(QUARTILES) / width(range),
        false => {
            Some(mean(&Vec::from_iter(known.iter().map(|it| (it - low).abs())))).filter(|it| *it > 0.0).unwrap_or(1.0)
        }
    };
    move |value| if value.is_nan() { 0.0 } else { (value - value.max(low).min(high)) / unit }
}
