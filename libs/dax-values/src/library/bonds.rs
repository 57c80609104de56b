//! Prices and yields of securities.

use super::coupons::{Basis, Schedule};
use super::{Arguments, Function, function, real_if, solve};
use crate::{Result, Value};

pub const ALL: &[Function] = &[
    function("ACCRINT", 6, 8, accrued),
    function("ACCRINTM", 4, 5, |a| discounted(a, |rate, par, years| par * rate * years)),
    function("DISC", 4, 5, |a| discounted(a, |price, redemption, years| (1.0 - price / redemption) / years)),
    function("INTRATE", 4, 5, |a| discounted(a, |paid, redemption, years| (redemption / paid - 1.0) / years)),
    function("YIELDDISC", 4, 5, |a| discounted(a, |price, redemption, years| (redemption / price - 1.0) / years)),
    function("PRICEDISC", 4, 5, |a| discounted(a, |discount, redemption, years| redemption * (1.0 - discount * years))),
    function("RECEIVED", 4, 5, |a| discounted(a, |paid, discount, years| paid / (1.0 - discount * years))),
    function("TBILLPRICE", 3, 3, |a| bill(a, |discount, days| 100.0 * (1.0 - discount * days / 360.0))),
    function("TBILLYIELD", 3, 3, |a| bill(a, |price, days| (100.0 / price - 1.0) * 360.0 / days)),
    function("TBILLEQ", 3, 3, |a| bill(a, bond_equivalent)),
    function("PRICEMAT", 5, 6, |a| at_maturity(a)?.map_or(Ok(None), |it| it.price(a.real(4)?))),
    function("YIELDMAT", 5, 6, |a| at_maturity(a)?.map_or(Ok(None), |it| it.yield_at(a.real(4)?))),
    function("PRICE", 6, 7, |a| regular(a, a.real(4)?, 5)?.map_or(Ok(None), |it| it.price(a.real(3)?))),
    function("YIELD", 6, 7, |a| regular(a, a.real(4)?, 5)?.map_or(Ok(None), |it| it.yield_at(a.real(3)?))),
    function("DURATION", 5, 6, |a| duration(a, false)),
    function("MDURATION", 5, 6, |a| duration(a, true)),
    function("ODDFPRICE", 8, 9, |a| odd_first(a)?.map_or(Ok(None), |it| it.price(a.real(5)?))),
    function("ODDFYIELD", 8, 9, |a| odd_first(a)?.map_or(Ok(None), |it| it.yield_at(a.real(5)?))),
    function("ODDLPRICE", 7, 8, |a| odd_last(a)?.map_or(Ok(None), |it| it.price(a.real(4)?))),
    function("ODDLYIELD", 7, 8, |a| odd_last(a)?.map_or(Ok(None), |it| it.yield_at(a.real(4)?))),
];

/// Amounts are for a face value of 100.
struct Bond {
    /// Each with the periods until it is paid. A single one is discounted at simple interest.
    payments: Vec<(f64, f64)>,
    accrued: f64,
    frequency: f64,
}

impl Bond {
    fn paying(count: i64, until_first: f64, (first, coupon): (f64, f64), redemption: f64) -> Vec<(f64, f64)> {
        let amount = |it| if it == 0 { first } else { coupon } + if it == count - 1 { redemption } else { 0.0 };
        (0..count).map(|it| (amount(it), until_first + it as f64)).collect()
    }

    fn present_values(&self, rate: f64) -> impl Iterator<Item = (f64, f64)> {
        let rate = rate / self.frequency;
        let growth = move |time| if self.payments.len() == 1 { 1.0 + rate * time } else { libm::pow(1.0 + rate, time) };
        self.payments.iter().map(move |(amount, time)| (amount / growth(*time), *time))
    }

    fn clean_price(&self, rate: f64) -> f64 {
        self.present_values(rate).map(|it| it.0).sum::<f64>() - self.accrued
    }

    fn price(&self, rate: f64) -> Result<Option<Value>> {
        real_if(rate >= 0.0, || self.clean_price(rate))
    }

    fn yield_at(&self, price: f64) -> Result<Option<Value>> {
        real_if(price > 0.0, || solve(0.05, |rate| self.clean_price(rate) - price))
    }
}

fn regular(a: &Arguments, redemption: f64, frequency_at: usize) -> Result<Option<Bond>> {
    let (settlement, maturity, rate) = (a.day(0)?, a.day(1)?, a.real(2)?);
    let schedule = Schedule::at(a, maturity, frequency_at)?;
    Ok(schedule.filter(|_| settlement < maturity && rate >= 0.0 && redemption > 0.0).map(|schedule| {
        let (period, coupon) = (schedule.period(settlement), 100.0 * rate / schedule.frequency);
        let passed = period.days_since() / period.length();
        let payments = Bond::paying(period.remaining, 1.0 - passed, (coupon, coupon), redemption);
        Bond { payments, accrued: coupon * passed, frequency: schedule.frequency }
    }))
}

fn odd_first(a: &Arguments) -> Result<Option<Bond>> {
    let (settlement, maturity, issue, first) = (a.day(0)?, a.day(1)?, a.day(2)?, a.day(3)?);
    let (rate, redemption) = (a.real(4)?, a.real(6)?);
    let is_valid = issue < settlement && settlement < first && first < maturity && rate >= 0.0 && redemption > 0.0;
    Ok(Schedule::at(a, first, 7)?.filter(|_| is_valid).map(|schedule| {
        let coupon = 100.0 * rate / schedule.frequency;
        let count = Schedule { anchor: maturity, ..schedule }.period(first).remaining + 1;
        let coupons = (coupon * schedule.periods(issue, first), coupon);
        let payments = Bond::paying(count, schedule.periods(settlement, first), coupons, redemption);
        Bond { payments, accrued: coupon * schedule.periods(issue, settlement), frequency: schedule.frequency }
    }))
}

fn odd_last(a: &Arguments) -> Result<Option<Bond>> {
    let (settlement, maturity, last, rate, redemption) = (a.day(0)?, a.day(1)?, a.day(2)?, a.real(3)?, a.real(5)?);
    let is_valid = last < settlement && settlement < maturity && rate >= 0.0 && redemption > 0.0;
    Ok(Schedule::at(a, last, 6)?.filter(|_| is_valid).map(|schedule| {
        let coupon = 100.0 * rate / schedule.frequency;
        let payment = (redemption + coupon * schedule.periods(last, maturity), schedule.periods(settlement, maturity));
        Bond {
            payments: vec![payment],
            accrued: coupon * schedule.periods(last, settlement),
            frequency: schedule.frequency,
        }
    }))
}

fn at_maturity(a: &Arguments) -> Result<Option<Bond>> {
    let (settlement, maturity, issue, rate) = (a.day(0)?, a.day(1)?, a.day(2)?, a.real(3)?);
    Ok(Basis::at(a, 5)?.filter(|_| issue < settlement && settlement < maturity && rate >= 0.0).map(|basis| {
        let passed = basis.years(issue, settlement);
        let whole = passed * basis.days(issue, maturity) / basis.days(issue, settlement);
        Bond {
            payments: vec![(100.0 + 100.0 * rate * whole, whole - passed)],
            accrued: 100.0 * rate * passed,
            frequency: 1.0,
        }
    }))
}

fn duration(a: &Arguments, is_modified: bool) -> Result<Option<Value>> {
    let (Some(bond), rate) = (regular(a, 100.0, 4)?, a.real(3)?) else { return Ok(None) };
    let (weighted, total) =
        bond.present_values(rate).fold((0.0, 0.0), |sums, it| (sums.0 + it.0 * it.1, sums.1 + it.0));
    real_if(rate >= 0.0, || weighted / total / (bond.frequency + if is_modified { rate } else { 0.0 }))
}

/// Without `calc_method`, only what has accrued since the period before the first payment counts, which may be negative.
fn accrued(a: &Arguments) -> Result<Option<Value>> {
    let (issue, first, settlement, rate, par) = (a.day(0)?, a.day(1)?, a.day(2)?, a.real(3)?, a.real_or(4, 1000.0)?);
    let (Some(schedule), is_from_issue) = (Schedule::at(a, first, 5)?, a.given(7).is_none() || a.flag(7)?) else {
        return Ok(None);
    };
    let last = schedule.period(first.pred_opt().unwrap_or(first));
    let periods = match settlement <= first && issue < last.previous {
        false if is_from_issue || settlement <= first => schedule.periods(issue, settlement),
        false => schedule.periods(first.max(issue), settlement),
        true => {
            let earlier_end = if is_from_issue { last.previous } else { schedule.period(issue).next };
            let is_whole = !is_from_issue && schedule.period(issue).previous == issue;
            let earlier = if is_whole { 0.0 } else { schedule.periods(issue, earlier_end) };
            earlier + schedule.basis.days(last.previous, settlement) / last.length()
        }
    };
    real_if(issue < settlement && rate > 0.0 && par > 0.0, || par * rate / schedule.frequency * periods)
}

/// `compute` gets the two amounts, and the years between the two dates.
fn discounted(a: &Arguments, compute: fn(f64, f64, f64) -> f64) -> Result<Option<Value>> {
    let (start, end, [first, second], Some(basis)) = (a.day(0)?, a.day(1)?, a.reals(2)?, Basis::at(a, 4)?) else {
        return Ok(None);
    };
    real_if(start < end && first > 0.0 && second > 0.0, || compute(first, second, basis.years(start, end)))
}

fn bill(a: &Arguments, compute: fn(f64, f64) -> f64) -> Result<Option<Value>> {
    let (days, amount) = (Basis::Actual.days(a.day(0)?, a.day(1)?), a.real(2)?);
    real_if(days > 0.0 && days <= 366.0 && amount > 0.0, || compute(amount, days))
}

/// Past half a year, the bond that it is compared with has paid a coupon.
fn bond_equivalent(discount: f64, days: f64) -> f64 {
    if days <= 182.0 {
        return 365.0 * discount / (360.0 - discount * days);
    }
    let (years, gain) = (days / days.max(365.0), 1.0 / (1.0 - discount * days / 360.0) - 1.0);
    2.0 * ((years * years + (2.0 * years - 1.0) * gain).sqrt() - years) / (2.0 * years - 1.0)
}
