//! Annuities and rates of interest.

use super::{Arguments, Function, function, real_if, solve};
use crate::{Result, Value};

pub const ALL: &[Function] = &[
    function("FV", 3, 5, |a| annuity(a, |terms, payment, present| terms.future(payment, present))),
    function("PV", 3, 5, |a| annuity(a, |terms, payment, future| -(future + payment * terms.saved()) / terms.growth())),
    function("PMT", 3, 5, |a| annuity(a, Terms::payment)),
    function("IPMT", 4, 6, |a| in_period(a, |interest, _| interest)),
    function("PPMT", 4, 6, |a| in_period(a, |interest, payment| payment - interest)),
    function("CUMIPMT", 6, 6, |a| over_periods(a, |interest, _| interest)),
    function("CUMPRINC", 6, 6, |a| over_periods(a, |interest, payment| payment - interest)),
    function("ISPMT", 4, 4, |a| {
        let [rate, period, periods, present] = a.reals(0)?;
        real_if(true, || present * rate * (period / periods - 1.0))
    }),
    function("NPER", 3, 5, |a| {
        let ([rate, payment, present, future], is_early) = (a.reals(0)?, a.flag(4)?);
        let paid = payment * (1.0 + rate * f64::from(is_early)) / rate;
        real_if(true, || match rate {
            0.0 => -(present + future) / payment,
            _ => libm::log((paid - future) / (paid + present)) / libm::log1p(rate),
        })
    }),
    function("RATE", 3, 6, |a| {
        let ([periods, payment, present, future], is_early, guess) = (a.reals(0)?, a.flag(4)?, a.real_or(5, 0.1)?);
        let gap = |rate| {
            let terms = Terms { rate, periods, is_early };
            (terms.future(payment, present) - future) / terms.saved()
        };
        real_if(periods > 0.0, || solve(guess, gap))
    }),
    function("RRI", 3, 3, |a| {
        let [periods, present, future] = a.reals(0)?;
        real_if(periods > 0.0, || libm::pow(future / present, 1.0 / periods) - 1.0)
    }),
    function("PDURATION", 3, 3, |a| {
        let all @ [rate, present, future] = a.reals(0)?;
        real_if(all.iter().all(|it| *it > 0.0), || libm::log(future / present) / libm::log1p(rate))
    }),
    function("EFFECT", 2, 2, |a| compounded(a, |rate, times| libm::pow(1.0 + rate / times, times) - 1.0)),
    function("NOMINAL", 2, 2, |a| compounded(a, |rate, times| (libm::pow(1.0 + rate, 1.0 / times) - 1.0) * times)),
    function("DOLLARDE", 2, 2, |a| dollars(a, |ratio| ratio)),
    function("DOLLARFR", 2, 2, |a| dollars(a, f64::recip)),
];

#[derive(Clone, Copy)]
struct Terms {
    rate: f64,
    periods: f64,
    /// Whether payments fall at the start of their periods.
    is_early: bool,
}

impl Terms {
    fn growth(self) -> f64 {
        libm::pow(1.0 + self.rate, self.periods)
    }

    /// What a payment of 1 in each period has grown to at the end.
    fn saved(self) -> f64 {
        let early = 1.0 + self.rate * f64::from(self.is_early);
        if self.rate == 0.0 { self.periods } else { early * (self.growth() - 1.0) / self.rate }
    }

    fn future(self, payment: f64, present: f64) -> f64 {
        -(present * self.growth() + payment * self.saved())
    }

    fn payment(self, present: f64, future: f64) -> f64 {
        -(present * self.growth() + future) / self.saved()
    }

    fn interest(self, period: f64, payment: f64, present: f64) -> f64 {
        let owed = Self { periods: period - 1.0, ..self }.future(payment, present);
        match self.is_early {
            true if period == 1.0 => 0.0,
            true => owed * self.rate / (1.0 + self.rate),
            false => owed * self.rate,
        }
    }
}

fn annuity(a: &Arguments, compute: fn(Terms, f64, f64) -> f64) -> Result<Option<Value>> {
    let ([rate, periods, first, second], is_early) = (a.reals(0)?, a.flag(4)?);
    real_if(true, || compute(Terms { rate, periods, is_early }, first, second))
}

fn in_period(a: &Arguments, part: fn(f64, f64) -> f64) -> Result<Option<Value>> {
    let ([rate, period, periods, present, future], is_early) = (a.reals(0)?, a.flag(5)?);
    let terms = Terms { rate, periods, is_early };
    let payment = terms.payment(present, future);
    real_if(period >= 1.0 && period <= periods, || part(terms.interest(period, payment, present), payment))
}

fn over_periods(a: &Arguments, part: fn(f64, f64) -> f64) -> Result<Option<Value>> {
    let ([rate, periods, present], first, last) = (a.reals(0)?, a.integer(3)?, a.integer(4)?);
    let terms = Terms { rate, periods, is_early: a.flag(5)? };
    let payment = terms.payment(present, 0.0);
    let is_valid = rate > 0.0 && present > 0.0 && 1 <= first && first <= last && last as f64 <= periods.min(1e6);
    real_if(is_valid, || (first..=last).map(|it| part(terms.interest(it as f64, payment, present), payment)).sum())
}

fn compounded(a: &Arguments, compute: fn(f64, f64) -> f64) -> Result<Option<Value>> {
    let (rate, times) = (a.real(0)?, a.real(1)?.round());
    real_if(rate > 0.0 && times >= 1.0, || compute(rate, times))
}

fn dollars(a: &Arguments, factor: fn(f64) -> f64) -> Result<Option<Value>> {
    let (price, parts) = (a.real(0)?, a.real(1)?.round());
    real_if(parts >= 1.0, || price.trunc() + price.fract() * factor(libm::exp10(libm::log10(parts).ceil()) / parts))
}
