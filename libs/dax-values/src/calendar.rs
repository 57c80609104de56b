//! Dates as ticks since 1970, as DAX's serial numbers, and as text.

use crate::{Error, Locale, Result, Value};
use chrono::{DateTime, Datelike, Days, Months, NaiveDate, NaiveDateTime, NaiveTime};
use dotnet_format::{Culture, DatePattern, Zone};
pub use relational::{TICKS_PER_DAY as DAY, TICKS_PER_SECOND as SECOND};

/// 30 December 1899, whose serial number is 0.
pub const DAY_ZERO: i64 = -25_569 * DAY;
const MILLISECOND: i64 = SECOND / 1000;

pub fn serial(ticks: i64) -> f64 {
    let since = ticks.saturating_sub(DAY_ZERO);
    since.div_euclid(DAY) as f64 + since.rem_euclid(DAY) as f64 / DAY as f64
}

/// To the millisecond, for the years 1 to 9999.
pub fn of_serial(serial: f64) -> Option<i64> {
    let milliseconds = (serial * (DAY / MILLISECOND) as f64).round() as i64;
    (-693_593.0..2_958_466.0).contains(&serial).then(|| DAY_ZERO + milliseconds * MILLISECOND)
}

pub fn moment(ticks: i64) -> NaiveDateTime {
    let nanoseconds = ticks.rem_euclid(SECOND) as u32 * 100;
    DateTime::from_timestamp(ticks.div_euclid(SECOND), nanoseconds).unwrap_or_default().naive_utc()
}

pub fn ticks(moment: NaiveDateTime) -> i64 {
    moment.and_utc().timestamp_micros().saturating_mul(10)
}

pub fn day_of(value: &Value) -> Result<NaiveDate> {
    Ok(moment(value.ticks()?).date())
}

pub fn date(day: Option<NaiveDate>) -> Result<Value> {
    let day = day.filter(|it| (1..=9999).contains(&it.year()));
    day.map(|it| Value::Date(ticks(it.into()))).ok_or_else(|| Error::value("The date is too large or too small."))
}

/// A day that the month lacks becomes its last.
pub fn add_months(day: NaiveDate, months: i64) -> Option<NaiveDate> {
    let size = Months::new(months.unsigned_abs().try_into().ok()?);
    if months < 0 { day.checked_sub_months(size) } else { day.checked_add_months(size) }
}

pub fn add_days(day: NaiveDate, days: i64) -> Option<NaiveDate> {
    let size = Days::new(days.unsigned_abs());
    if days < 0 { day.checked_sub_days(size) } else { day.checked_add_days(size) }
}

pub fn end_of_month(day: NaiveDate) -> NaiveDate {
    day.with_day(day.num_days_in_month().into()).unwrap_or(day)
}

pub fn is_end_of_month(day: NaiveDate) -> bool {
    day == end_of_month(day)
}

/// A date, with or without a time, or a time alone. Where the culture's order gives no date, day and month swap.
pub fn parse(text: &str) -> Option<i64> {
    let read = |text: &str, culture| Some(ticks(dotnet_format::DateTime::parse(text, culture).ok()?.to_utc()));
    let culture = Locale::current().culture;
    let swapped = || ["en-US", "en-GB"].iter().find_map(|it| read(text, Culture::named(it).ok()?));
    let time = || text.contains(':').then(|| read(&format!("1899-12-30 {text}"), culture))?;
    read(text, culture).or_else(swapped).or_else(time)
}

/// `pattern` is .NET's.
pub fn format(ticks: i64, pattern: &str, culture: &'static Culture) -> String {
    let time = dotnet_format::DateTime { local: moment(ticks), zone: Zone::Unspecified };
    DatePattern::new(pattern, culture).map(|it| it.format(&time)).unwrap_or_default()
}

/// Leaves out a time of midnight, and the date of day zero.
pub fn general(ticks: i64, culture: &'static Culture) -> String {
    let pattern = match moment(ticks).time() {
        _ if (DAY_ZERO..DAY_ZERO + DAY).contains(&ticks) => "T",
        NaiveTime::MIN => "d",
        _ => "G",
    };
    format(ticks, pattern, culture)
}

/// As the REST API writes it.
pub fn iso(ticks: i64) -> String {
    let text = format(ticks, "yyyy-MM-ddTHH:mm:ss.fff", Culture::invariant());
    text.trim_end_matches('0').trim_end_matches('.').into()
}
