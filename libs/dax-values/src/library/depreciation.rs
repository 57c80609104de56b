//! Depreciation.

use super::coupons::Basis;
use super::{Arguments, Function, function, real_if, round};
use crate::{Result, Value};

pub const ALL: &[Function] = &[
    function("SLN", 3, 3, |a| a.reals(0).and_then(|[cost, salvage, life]| real_if(true, || (cost - salvage) / life))),
    function("SYD", 4, 4, |a| {
        let [cost, salvage, life, period] = a.reals(0)?;
        real_if(period >= 1.0 && period <= life, || {
            (cost - salvage) * (life - period + 1.0) * 2.0 / (life * (life + 1.0))
        })
    }),
    function("DB", 4, 5, fixed_declining),
    function("DDB", 4, 5, |a| {
        let ([cost, salvage, life, period], factor) = (a.reals(0)?, a.real_or(4, 2.0)?);
        let left = |periods| (cost * libm::pow(1.0 - (factor / life).min(1.0), periods)).max(salvage.min(cost));
        let is_valid = cost >= 0.0 && salvage >= 0.0 && factor > 0.0 && period >= 1.0 && period <= life;
        real_if(is_valid, || left(period - 1.0) - left(period))
    }),
    function("VDB", 5, 7, variable_declining),
    function("AMORLINC", 6, 7, |a| {
        french(a, |[cost, salvage, period, rate], first| {
            let left = |periods: f64| (cost - cost * rate * (first + periods)).max(salvage);
            if period == 0.0 { cost - left(0.0) } else { left(period - 1.0) - left(period) }
        })
    }),
    function("AMORDEGRC", 6, 7, |a| french(a, accelerated)),
];

/// Of a life, so that no loop over it is long.
const MAX_PERIODS: f64 = 1e6;

fn fixed_declining(a: &Arguments) -> Result<Option<Value>> {
    let ([cost, salvage, life], period, months) = (a.reals(0)?, a.real(3)?.round(), a.real_or(4, 12.0)?.round());
    let rate = round(1.0 - libm::pow(salvage / cost, 1.0 / life), 3);
    let first = cost * rate * months / 12.0;
    let later = (cost - first) * libm::pow(1.0 - rate, period - 2.0) * rate;
    let is_valid =
        cost >= 0.0 && salvage >= 0.0 && period >= 1.0 && period <= life + 1.0 && (1.0..=12.0).contains(&months);
    real_if(is_valid, || match period {
        1.0 => first,
        _ if period > life => later * (12.0 - months) / 12.0,
        _ => later,
    })
}

fn variable_declining(a: &Arguments) -> Result<Option<Value>> {
    let ([cost, salvage, life, start, end], factor, never_switches) = (a.reals(0)?, a.real_or(5, 2.0)?, a.flag(6)?);
    let is_valid =
        cost >= 0.0 && salvage >= 0.0 && factor > 0.0 && 0.0 <= start && start <= end && end <= life.min(MAX_PERIODS);
    real_if(is_valid, || {
        let (mut left, mut total) = (cost, 0.0);
        for period in (0..end.ceil() as u32).map(f64::from) {
            let straight = if never_switches { 0.0 } else { (left - salvage) / (life - period) };
            let amount = (left * factor / life).max(straight).min(left - salvage);
            total += amount * (end.min(period + 1.0) - start.max(period)).max(0.0);
            left -= amount;
        }
        total
    })
}

/// `compute` gets the cost, the salvage, the period and the rate, and the share of a year in the first period.
fn french(a: &Arguments, compute: fn([f64; 4], f64) -> f64) -> Result<Option<Value>> {
    let (cost, [salvage, period, rate], bought, first_end) = (a.real(0)?, a.reals(3)?, a.day(1)?, a.day(2)?);
    let Some(basis) = Basis::at(a, 6)? else { return Ok(None) };
    let is_valid =
        bought <= first_end && 0.0 <= salvage && salvage <= cost && rate > 0.0 && (0.0..MAX_PERIODS).contains(&period);
    real_if(is_valid, || compute([cost, salvage, period.round(), rate], basis.years(bought, first_end)))
}

fn accelerated([cost, salvage, period, rate]: [f64; 4], first: f64) -> f64 {
    let life = (1.0 / rate).ceil();
    let rate = rate
        * match life {
            3.0..=4.0 => 1.5,
            5.0..=6.0 => 2.0,
            6.0.. => 2.5,
            _ => f64::NAN,
        };
    let mut amount = (cost * rate * first).round();
    let mut left = cost - amount;
    for done in (1..=period as u32).map(f64::from) {
        amount = match life - done {
            _ if left <= salvage => 0.0,
            2.0 => left / 2.0,
            ..2.0 => left,
            _ => left * rate,
        };
        left -= amount;
    }
    amount.round()
}
