//! Fits lines and polynomials to series, by least squares.

use super::series::{dot, mean, numbers, variance};
use crate::function::Arguments;
use crate::{Function, Value};

const MAX_DEGREE: i64 = 32;

pub const FUNCTIONS: &[Function] = &[
    Function::new(
        "series_fit_line",
        "dynamic -> rsquare:real slope:real variance:real rvariance:real interception:real line_fit:dynamic",
        |a| Some(Value::array(one_line(a)?.map(|it| it.1))),
    ),
    Function::new("series_fit_line_dynamic", "dynamic -> dynamic", |a| Some(Value::bag(one_line(a)?))),
    Function::new(
        "series_fit_2lines",
        "dynamic -> rsquare:real split_idx:long variance:real rvariance:real line_fit:dynamic right_rsquare:real \
         right_slope:real right_interception:real right_variance:real right_rvariance:real left_rsquare:real \
         left_slope:real left_interception:real left_variance:real left_rvariance:real",
        |a| {
            let (whole, sides) = two_lines(a)?;
            Some(Value::array(whole.into_iter().chain(sides.into_iter().flatten()).map(|it| it.1)))
        },
    ),
    Function::new("series_fit_2lines_dynamic", "dynamic -> dynamic", |a| {
        let (whole, [right, left]) = two_lines(a)?;
        Some(Value::bag(whole.into_iter().chain([("right", Value::bag(right)), ("left", Value::bag(left))])))
    }),
    Function::new(
        "series_fit_poly",
        "dynamic dynamic? long? -> rsquare:real coefficients:dynamic variance:real rvariance:real poly_fit:dynamic",
        polynomial,
    ),
];

/// The first point of a series is at 1.
#[derive(Clone, Copy)]
pub(super) struct Line {
    slope: f64,
    interception: f64,
}

impl Line {
    /// `skipped` points come before these.
    pub fn through(series: &[f64], skipped: usize) -> Self {
        let (middle, level) = ((series.len() as f64 + 1.0) / 2.0, mean(series));
        let places = Vec::from_iter((1..=series.len()).map(|it| it as f64 - middle));
        let slope = if series.len() > 1 { dot(&places, series) / dot(&places, &places) } else { 0.0 };
        Self { slope, interception: level - slope * (middle + skipped as f64) }
    }

    pub fn at(self, index: usize) -> f64 {
        self.slope * (index + 1) as f64 + self.interception
    }
}

/// R², the variance, and that of what is left.
fn quality(series: &[f64], fitted: &[f64]) -> [Value; 3] {
    let (all, left) = (variance(series), variance(&Vec::from_iter(series.iter().zip(fitted).map(|(a, b)| a - b))));
    [if all > 0.0 { 1.0 - left / all } else { 1.0 }, all, left].map(Value::from)
}

fn one_line(arguments: &Arguments) -> Option<[(&'static str, Value); 6]> {
    let series = numbers(arguments.any(0)).filter(|it| !it.is_empty())?;
    let (fitted, [rsquare, slope, interception, variance, rvariance]) = segment(&series, 0);
    Some([rsquare, slope, variance, rvariance, interception, ("line_fit", Value::array(fitted))])
}

type Figures = [(&'static str, Value); 5];

fn segment(series: &[f64], skipped: usize) -> (Vec<f64>, Figures) {
    let line = Line::through(series, skipped);
    let fitted = Vec::from_iter((0..series.len()).map(|it| line.at(it + skipped)));
    let [rsquare, variance, rvariance] = quality(series, &fitted);
    let (slope, interception) = (("slope", line.slope.into()), ("interception", line.interception.into()));
    (fitted, [("rsquare", rsquare), slope, interception, ("variance", variance), ("rvariance", rvariance)])
}

/// The squared error of a line through the first point, the first two, and so on.
fn errors<'a>(series: impl Iterator<Item = &'a f64>) -> Vec<f64> {
    let (mut level, mut squares, mut products) = (0.0, 0.0, 0.0);
    let error = |(index, value): (usize, &f64)| {
        let (count, distance) = (index as f64 + 1.0, value - level);
        level += distance / count;
        squares += distance * (value - level);
        products += count / 2.0 * (value - level);
        if index == 0 { 0.0 } else { squares - 12.0 * products * products / (count.powi(3) - count) }
    };
    series.enumerate().map(error).collect()
}

fn two_lines(arguments: &Arguments) -> Option<(Figures, [Figures; 2])> {
    let series = numbers(arguments.any(0))?;
    let (before, after) = (errors(series.iter()), errors(series.iter().rev()));
    let error = |cut: &usize| before[cut - 1] + after[series.len() - cut - 1];
    let cut = (2..series.len().checked_sub(1)?).min_by(|a, b| error(a).total_cmp(&error(b)))?;
    let (left, right) = (segment(&series[..cut], 0), segment(&series[cut..], cut));
    let fitted = [left.0, right.0].concat();
    let [rsquare, variance, rvariance] = quality(&series, &fitted);
    let (split, fit) = (("split_idx", (cut - 1).into()), ("line_fit", Value::array(fitted)));
    Some(([("rsquare", rsquare), split, ("variance", variance), ("rvariance", rvariance), fit], [right.1, left.1]))
}

/// Sums polynomials that are orthogonal over the points, which stays accurate where the normal equations would not.
fn polynomial(arguments: &Arguments) -> Option<Value> {
    let series = numbers(arguments.any(0)).filter(|it| !it.is_empty())?;
    let places = match arguments.any(1) {
        Value::Null => Vec::from_iter((1..=series.len()).map(|it| it as f64)),
        given => numbers(given).filter(|it| it.len() == series.len())?,
    };
    let degree = match arguments.long_or(2, 1)? {
        degree @ 0..=MAX_DEGREE => degree as usize,
        _ => return arguments.fail(format_args!("the degree is from 0 to {MAX_DEGREE}")),
    };
    // Each polynomial is its values at the points, and then its coefficients from the lowest power.
    let count = series.len();
    let mut current = [vec![1.0; count + 1], vec![0.0; degree]].concat();
    let (mut previous, mut sum, mut previous_norm) = (vec![0.0; current.len()], vec![0.0; current.len()], 1.0);
    for _ in 0..=degree.min(count - 1) {
        let norm = dot(&current[..count], &current);
        let weight = dot(&series, &current) / norm;
        sum.iter_mut().zip(&current).for_each(|(sum, term)| *sum += weight * term);
        let values = places.iter().zip(&current).map(|(x, value)| x * value);
        let raised = Vec::from_iter(values.chain([0.0]).chain(current[count..count + degree].iter().copied()));
        let (centre, ratio) = (dot(&raised[..count], &current) / norm, norm / previous_norm);
        let next = Vec::from_iter((0..raised.len()).map(|it| raised[it] - centre * current[it] - ratio * previous[it]));
        (previous, current, previous_norm) = (current, next, norm);
    }
    let [rsquare, variance, rvariance] = quality(&series, &sum[..count]);
    let coefficients = Value::array(sum[count..].iter().rev().copied());
    Some(Value::array([rsquare, coefficients, variance, rvariance, Value::array(sum[..count].iter().copied())]))
}
