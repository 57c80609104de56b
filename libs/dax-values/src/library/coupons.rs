//! Day counts, and the dates on which a bond pays.

use super::{Arguments, Function, function};
use crate::calendar::{add_months, date, end_of_month, is_end_of_month};
use crate::{Result, Value};
use chrono::{Datelike, NaiveDate};

pub const ALL: &[Function] = &[
    function("YEARFRAC", 2, 3, |a| {
        let (start, end) = (a.day(0)?, a.day(1)?);
        Ok(Basis::at(a, 2)?.map(|it| it.years(start.min(end), start.max(end)).into()))
    }),
    function("COUPDAYBS", 3, 4, |a| coupon(a, |it| Ok((it.days_since() as i64).into()))),
    function("COUPDAYS", 3, 4, |a| coupon(a, |it| Ok(it.length().into()))),
    function("COUPDAYSNC", 3, 4, |a| coupon(a, |it| Ok((it.days_until() as i64).into()))),
    function("COUPNCD", 3, 4, |a| coupon(a, |it| date(Some(it.next)))),
    function("COUPPCD", 3, 4, |a| coupon(a, |it| date(Some(it.previous)))),
    function("COUPNUM", 3, 4, |a| coupon(a, |it| Ok(it.remaining.into()))),
];

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Basis {
    American,
    Actual,
    Actual360,
    Actual365,
    European,
}

/// Dates at even steps, before and after `anchor`.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub anchor: NaiveDate,
    /// In a year.
    pub frequency: f64,
    pub basis: Basis,
}

/// The one in which `day` falls.
pub(super) struct Period {
    schedule: Schedule,
    day: NaiveDate,
    pub previous: NaiveDate,
    pub next: NaiveDate,
    /// The dates after `day`, up to the anchor. It is 0 or less from the anchor on.
    pub remaining: i64,
}

impl Basis {
    pub fn at(a: &Arguments, position: usize) -> Result<Option<Self>> {
        let all = [Self::American, Self::Actual, Self::Actual360, Self::Actual365, Self::European];
        Ok(usize::try_from(a.integer(position)?).ok().and_then(|it| all.get(it).copied()))
    }

    pub fn days(self, start: NaiveDate, end: NaiveDate) -> f64 {
        let ends_february = |day: NaiveDate| day.month() == 2 && is_end_of_month(day);
        let (from, to) = match self {
            Self::European => (start.day().min(30), end.day().min(30)),
            Self::American if ends_february(start) => (30, if ends_february(end) { 30 } else { end.day() }),
            Self::American => (start.day().min(30), if start.day() >= 30 { end.day().min(30) } else { end.day() }),
            _ => return (end - start).num_days() as f64,
        };
        let months = (end.year() - start.year()) * 12 + end.month() as i32 - start.month() as i32;
        f64::from(months * 30 + to as i32 - from as i32)
    }

    pub fn years(self, start: NaiveDate, end: NaiveDate) -> f64 {
        let years = || start.year()..=end.year();
        let leap_days = || years().filter_map(|it| NaiveDate::from_ymd_opt(it, 2, 29));
        let length = match self {
            Self::Actual if start.year() == end.year() || add_months(start, 12).is_some_and(|it| it < end) => {
                365.0 + leap_days().count() as f64 / years().count() as f64
            }
            Self::Actual => 365.0 + f64::from(leap_days().any(|it| start <= it && it <= end)),
            Self::Actual365 => 365.0,
            _ => 360.0,
        };
        self.days(start, end) / length
    }
}

impl Schedule {
    /// The frequency is at `position`, and the basis follows.
    pub fn at(a: &Arguments, anchor: NaiveDate, position: usize) -> Result<Option<Self>> {
        let frequency = a.real(position)?.round();
        let basis = Basis::at(a, position + 1)?.filter(|_| [1.0, 2.0, 4.0].contains(&frequency));
        Ok(basis.map(|basis| Self { anchor, frequency, basis }))
    }

    fn date(self, steps_back: i64) -> NaiveDate {
        let day = add_months(self.anchor, -steps_back * 12 / self.frequency as i64).unwrap_or(NaiveDate::MIN);
        if is_end_of_month(self.anchor) { end_of_month(day) } else { day }
    }

    pub fn period(self, day: NaiveDate) -> Period {
        let at_least = i64::from(self.anchor.year() - day.year() - 1) * self.frequency as i64;
        let remaining = (at_least..).find(|it| self.date(*it) <= day).unwrap_or_default();
        Period { schedule: self, day, previous: self.date(remaining), next: self.date(remaining - 1), remaining }
    }

    /// The periods from one day to another, each part of one by its own length.
    pub fn periods(self, mut from: NaiveDate, to: NaiveDate) -> f64 {
        let mut total = 0.0;
        while from < to {
            let period = self.period(from);
            let is_whole = from == period.previous && period.next <= to;
            total += if is_whole { 1.0 } else { self.basis.days(from, period.next.min(to)) / period.length() };
            from = period.next;
        }
        total
    }
}

impl Period {
    pub fn length(&self) -> f64 {
        match self.schedule.basis {
            Basis::Actual => Basis::Actual.days(self.previous, self.next),
            Basis::Actual365 => 365.0 / self.schedule.frequency,
            _ => 360.0 / self.schedule.frequency,
        }
    }

    pub fn days_since(&self) -> f64 {
        self.schedule.basis.days(self.previous, self.day)
    }

    pub fn days_until(&self) -> f64 {
        match self.schedule.basis {
            Basis::American => self.length() - self.days_since(),
            basis => basis.days(self.day, self.next),
        }
    }
}

fn coupon(a: &Arguments, read: fn(Period) -> Result<Value>) -> Result<Option<Value>> {
    let (settlement, maturity) = (a.day(0)?, a.day(1)?);
    Schedule::at(a, maturity, 2)?.filter(|_| settlement < maturity).map(|it| read(it.period(settlement))).transpose()
}
