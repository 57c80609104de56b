//! What the aggregation functions make of a list of values.

pub use super::dates::working_days;
use crate::{Error, Operator, Result, Type, Value};

/// Each value, and how many rows have it.
pub type Weighted<'a> = &'a [(Value, u64)];

fn present(values: Weighted<'_>) -> impl Iterator<Item = &(Value, u64)> {
    values.iter().filter(|it| !it.0.is_blank())
}

fn numbers(values: Weighted) -> Result<Vec<(f64, f64)>> {
    let number = |(value, rows): &(Value, u64)| Ok((value.as_number().ok_or_else(|| unfit(value))?, *rows as f64));
    present(values).map(number).collect()
}

fn unfit(value: &Value) -> Error {
    let data_type = value.data_type().unwrap_or(Type::Text);
    Error::invalid(format_args!("This aggregation cannot work with values of type {data_type}."))
}

/// BLANK in place of 0.
pub fn tally(count: u64) -> Value {
    (count > 0).then_some(count as i64).into()
}

pub fn count(values: Weighted) -> Value {
    tally(present(values).map(|it| it.1).sum())
}

pub fn sum(values: Weighted) -> Result<Value> {
    present(values).try_fold(Value::Blank, |total, (value, rows)| match value {
        Value::Text(_) | Value::Boolean(_) => Err(unfit(value)),
        _ if *rows == 1 => Operator::Add.apply(&total, value),
        _ => Operator::Add.apply(&total, &Operator::Multiply.apply(value, &Value::Integer(*rows as i64))?),
    })
}

pub fn mean(total: &Value, count: &Value) -> Result<Value> {
    let mean = Operator::Divide.apply(total, count)?;
    if let Value::Date(_) = total { mean.convert(Type::Date) } else { Ok(mean) }
}

pub fn average(values: Weighted) -> Result<Value> {
    if let Some((Value::Date(_), _)) = present(values).next() {
        let serials = Vec::from_iter(present(values).map(|it| (it.0.as_number().into(), it.1)));
        return average(&serials)?.convert(Type::Date);
    }
    mean(&sum(values)?, &count(values))
}

pub fn extreme(values: Weighted, is_greatest: bool) -> Value {
    let values = present(values).map(|it| &it.0);
    if is_greatest { values.max() } else { values.min() }.cloned().unwrap_or_default()
}

pub fn product(values: Weighted) -> Result<Value> {
    Ok(numbers(values)?.into_iter().map(|(x, rows)| libm::pow(x, rows)).reduce(|a, b| a * b).into())
}

pub fn geometric_mean(values: Weighted) -> Result<Value> {
    let logarithms = Vec::from_iter(present(values).map(|it| (it.0.as_number().map(libm::log).into(), it.1)));
    Ok(average(&logarithms)?.as_number().map(libm::exp).into())
}

pub fn variance(values: Weighted, is_sample: bool) -> Result<Value> {
    let numbers = numbers(values)?;
    let count: f64 = numbers.iter().map(|it| it.1).sum();
    if count == 1.0 && is_sample {
        return Err(Error::value("A sample's variance needs at least two values that are not BLANK."));
    }
    let mean = numbers.iter().map(|(x, rows)| x * rows).sum::<f64>() / count;
    let squares: f64 = numbers.iter().map(|(x, rows)| (x - mean) * (x - mean) * rows).sum();
    Ok((count > 0.0).then(|| squares / (count - f64::from(is_sample))).into())
}

pub fn percentile(values: Weighted, share: f64, is_exclusive: bool) -> Result<Value> {
    let mut numbers = numbers(values)?;
    numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
    let count: f64 = numbers.iter().map(|it| it.1).sum();
    let rank = if is_exclusive { share * (count + 1.0) - 1.0 } else { share * (count - 1.0) };
    if !(0.0..=1.0).contains(&share) || count > 0.0 && !(-1e-9..count - 1.0 + 1e-9).contains(&rank) {
        return Err(Error::value("The percentile lies outside the values."));
    }
    let at = |mut rank: f64| {
        let reaches = |it: &&(f64, f64)| {
            rank -= it.1;
            rank < 0.0
        };
        numbers.iter().find(reaches).or(numbers.last()).map(|it| it.0)
    };
    Ok(at(rank.floor()).zip(at(rank.ceil())).map(|(low, high)| low + (high - low) * rank.fract()).into())
}

/// Of amounts and the serial numbers of their dates, as of the first date.
pub fn present_value(flows: &[(f64, f64)], rate: f64) -> f64 {
    let start = flows.first().map_or(0.0, |it| it.1.floor());
    flows.iter().map(|(amount, day)| amount / libm::pow(1.0 + rate, (day.floor() - start) / 365.0)).sum()
}

pub fn rate_of_return(flows: &[(f64, f64)], guess: f64) -> Option<f64> {
    let has_both_signs = flows.iter().any(|it| it.0 > 0.0) && flows.iter().any(|it| it.0 < 0.0);
    has_both_signs.then(|| super::solve(guess, |rate| present_value(flows, rate))).filter(|it| it.is_finite())
}
