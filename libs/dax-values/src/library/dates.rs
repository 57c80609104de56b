//! Dates and times.

use super::{Arguments, Function, function, some};
use crate::calendar::{self, DAY, DAY_ZERO, SECOND, add_days, add_months, date, end_of_month};
use crate::{Result, Value};
use chrono::{Datelike, NaiveDate};

pub const ALL: &[Function] = &[
    function("DATE", 3, 3, make_date),
    function("TIME", 3, 3, |a| {
        let part = |position, size: i64| a.integer(position).map(|it| it.clamp(-32_768, 1 << 32) * size);
        let seconds = part(0, 3600)? + part(1, 60)? + part(2, 1)?;
        Ok((seconds >= 0).then(|| Value::Date(DAY_ZERO + seconds % 86_400 * SECOND)))
    }),
    function("DATEVALUE", 1, 1, |a| some(date(Some(a.day(0)?))?)).keeping_blank(),
    function("TIMEVALUE", 1, 1, |a| some(Value::Date(DAY_ZERO + a.value(0).ticks()?.rem_euclid(DAY)))).keeping_blank(),
    function("YEAR", 1, 1, |a| some(a.day(0)?.year())).keeping_blank(),
    function("QUARTER", 1, 1, |a| some(a.day(0)?.quarter())).keeping_blank(),
    function("MONTH", 1, 1, |a| some(a.day(0)?.month())).keeping_blank(),
    function("DAY", 1, 1, |a| some(a.day(0)?.day())).keeping_blank(),
    function("HOUR", 1, 1, |a| some(seconds(a, 0)?.rem_euclid(86_400) / 3600)).keeping_blank(),
    function("MINUTE", 1, 1, |a| some(seconds(a, 0)?.rem_euclid(3600) / 60)).keeping_blank(),
    function("SECOND", 1, 1, |a| some(seconds(a, 0)?.rem_euclid(60))).keeping_blank(),
    function("EDATE", 2, 2, |a| some(date(add_months(a.day(0)?, a.integer(1)?))?)).keeping_blank(),
    function("EOMONTH", 2, 2, |a| some(date(add_months(a.day(0)?, a.integer(1)?).map(end_of_month))?)).keeping_blank(),
    function("WEEKDAY", 1, 2, |a| {
        let (day, kind) = (a.day(0)?, a.integer_or(1, 1)?);
        Ok(if kind == 3 { Some(into_week(day, 0)) } else { week_start(kind).map(|it| into_week(day, it) + 1) }
            .map(Into::into))
    }),
    function("WEEKNUM", 1, 2, |a| match (a.day(0)?, a.integer_or(1, 1)?) {
        (day, 21) => some(day.iso_week().week()),
        (day, kind) => Ok(week_start(kind).map(|it| week_number(day, it).into())),
    }),
    function("DATEDIFF", 3, 3, difference).keeping_blank(),
];

/// A year of up to 49 is after 2000, and one of up to 99, or below 0, counts from 1900.
fn make_date(a: &Arguments) -> Result<Option<Value>> {
    if (0..3).all(|it| a.value(it).is_blank()) {
        return some(Value::Blank);
    }
    let year = match a.integer(0)? {
        year @ 0..50 => year + 2000,
        year @ ..100 => year + 1900,
        year => year,
    };
    let (months, days) = (a.integer(1)?.saturating_sub(1), a.integer(2)?.saturating_sub(1));
    let start = i32::try_from(year).ok().and_then(|it| NaiveDate::from_yo_opt(it, 1));
    Ok(date(start.and_then(|it| add_days(add_months(it, months)?, days))).ok())
}

/// Since 1970, rounded.
fn seconds(a: &Arguments, position: usize) -> Result<i64> {
    Ok((a.value(position).ticks()? + SECOND / 2).div_euclid(SECOND))
}

/// In days after Monday.
fn week_start(return_type: i64) -> Option<u32> {
    match return_type {
        1 => Some(6),
        2 => Some(0),
        11..=17 => Some(return_type as u32 - 11),
        _ => None,
    }
}

pub(super) fn into_week(day: NaiveDate, start: u32) -> u32 {
    (day.weekday().num_days_from_monday() + 7 - start) % 7
}

/// The week of 1 January is the first.
pub(super) fn week_number(day: NaiveDate, start: u32) -> u32 {
    (day.ordinal0() + 13 - into_week(day, start)) / 7
}

/// The boundaries that lie between. A week starts on Sunday.
fn difference(a: &Arguments) -> Result<Option<Value>> {
    if a.value(1).is_blank() {
        return some(Value::Blank);
    }
    let index = |position| -> Result<Option<i64>> {
        let (day, seconds) = (a.day(position)?, a.value(position).ticks()?.div_euclid(SECOND));
        let months = i64::from(day.year()) * 12 + i64::from(day.month0());
        Ok(Some(match a.text(2).as_ref() {
            "SECOND" => seconds,
            "MINUTE" => seconds.div_euclid(60),
            "HOUR" => seconds.div_euclid(3600),
            "DAY" => day.num_days_from_ce().into(),
            "WEEK" => (day.num_days_from_ce() / 7).into(),
            "MONTH" => months,
            "QUARTER" => months / 3,
            "YEAR" => months / 12,
            _ => return Ok(None),
        }))
    };
    Ok(index(0)?.zip(index(1)?).map(|(start, end)| (end - start).into()))
}

/// `NETWORKDAYS`, which takes its holidays as a table.
pub fn working_days(start: &Value, end: &Value, weekend: i64, holidays: &[Value]) -> Result<Value> {
    if start.is_blank() && end.is_blank() {
        return Ok(Value::Blank);
    }
    let (first_free, free_days) = match weekend {
        1..=7 => ((weekend as u32 + 4) % 7, 2),
        11..=17 => ((weekend as u32 - 5) % 7, 1),
        _ => return Err(crate::Error::value("The weekend of NETWORKDAYS is a number from 1 to 7, or from 11 to 17.")),
    };
    let (start, end) = (calendar::day_of(start)?, calendar::day_of(end)?);
    let holidays: std::collections::BTreeSet<_> = holidays.iter().map(calendar::day_of).collect::<Result<_>>()?;
    let days = start.min(end).iter_days().take_while(|it| *it <= start.max(end));
    let count = days.filter(|it| into_week(*it, first_free) >= free_days && !holidays.contains(it)).count() as i64;
    Ok(if start > end { -count } else { count }.into())
}
