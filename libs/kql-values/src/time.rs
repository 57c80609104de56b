//! Times and spans in ticks of 100 ns: their calendar, and their spellings.

use crate::Value;
use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use dotnet_format::Culture;

pub use relational::{TICKS_PER_DAY as DAY, TICKS_PER_SECOND as SECOND};

pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
/// From the year 1, where Kusto counts from, to 1970, where the engine does.
pub const EPOCH: i64 = 719_162 * DAY;
/// The start of the year 10,000.
const END: i64 = 2_932_897 * DAY;

/// Those that Kusto reads and .NET does not.
const OTHER_FORMATS: [&str; 5] = [
    "%A, %d-%b-%y %H:%M:%S GMT",
    "%a, %d %b %y %H:%M:%S GMT",
    "%a, %d %b %y %H:%M GMT",
    "%Y%m%dT%H%M%SZ",
    "%Y%m%d%H%M%S",
];

/// `None` outside the years 1 to 9999.
pub fn date_time(ticks: i64) -> Option<Value> {
    (-EPOCH..END).contains(&ticks).then_some(Value::DateTime(ticks))
}

pub fn calendar(ticks: i64) -> NaiveDateTime {
    let time = chrono::DateTime::from_timestamp(ticks.div_euclid(SECOND), ticks.rem_euclid(SECOND) as u32 * 100);
    time.unwrap_or_default().naive_utc()
}

pub fn ticks(time: NaiveDateTime) -> Option<i64> {
    time.and_utc().timestamp().checked_mul(SECOND)?.checked_add((time.nanosecond() / 100).into())
}

pub fn date_time_text(ticks: i64) -> String {
    let (date, clock) = (calendar(ticks), clock_text(ticks.rem_euclid(DAY).unsigned_abs()));
    format!("{:04}-{:02}-{:02}T{clock}.{:07}Z", date.year(), date.month(), date.day(), ticks.rem_euclid(SECOND))
}

pub fn span_text(ticks: i64) -> String {
    let (size, day, second) = (ticks.unsigned_abs(), DAY.unsigned_abs(), SECOND.unsigned_abs());
    let days = if size >= day { format!("{}.", size / day) } else { String::new() };
    let fraction = if size % second > 0 { format!(".{:07}", size % second) } else { String::new() };
    format!("{}{days}{}{fraction}", if ticks < 0 { "-" } else { "" }, clock_text(size % day))
}

fn clock_text(ticks: u64) -> String {
    let seconds = ticks / SECOND.unsigned_abs();
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

pub fn parse_date_time(text: &str) -> Option<i64> {
    let text = text.trim();
    let other = || {
        let read = dotnet_format::DateTime::parse(text, Culture::invariant()).ok().map(|it| it.to_utc());
        let read = read.or_else(|| OTHER_FORMATS.iter().find_map(|it| NaiveDateTime::parse_from_str(text, it).ok()));
        ticks(read?)
    };
    iso_date_time(text).or_else(|| text.contains(|it: char| it.is_ascii_digit()).then(other)?)
}

/// A year, a month or a day, and then perhaps a time and an offset.
pub fn iso_date_time(text: &str) -> Option<i64> {
    let (date, rest) = text.split_once(['T', ' ']).unwrap_or((text, ""));
    let mut parts = date.trim_end_matches('Z').split('-');
    let (year, month, day) = match parts.next()? {
        packed if packed.len() == 8 => {
            (digits(packed.get(..4)?)?, digits(packed.get(4..6)?)?, digits(packed.get(6..)?)?)
        }
        year if year.len() == 4 => {
            (digits(year)?, parts.next().map_or(Some(1), digits)?, parts.next().map_or(Some(1), digits)?)
        }
        _ => return None,
    };
    let date = NaiveDate::from_ymd_opt(year as i32, month.try_into().ok()?, day.try_into().ok()?)?;
    let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
    let offset = match zone.split_at_checked(1) {
        None | Some(("Z", "")) => 0,
        Some((sign @ ("+" | "-"), size)) => {
            let (hours, minutes) = size.split_once(':').or_else(|| size.split_at_checked(2))?;
            let size = digits(hours)? * HOUR + if minutes.is_empty() { 0 } else { digits(minutes)? * MINUTE };
            Some(if sign == "+" { size } else { -size }).filter(|it| it.abs() < DAY)?
        }
        _ => return None,
    };
    let of_day = if clock.trim().is_empty() { 0 } else { parse_clock(clock.trim()).filter(|it| *it < DAY)? };
    let found = i64::from(date.to_epoch_days()) * DAY + of_day - offset;
    date_time(found).filter(|_| parts.next().is_none())?.as_long()
}

fn digits(text: &str) -> Option<i64> {
    Some(text).filter(|it| (1..=8).contains(&it.len()) && it.bytes().all(|it| it.is_ascii_digit()))?.parse().ok()
}

/// Hours, and then perhaps minutes, seconds and a fraction.
fn parse_clock(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let mut parts = whole.split(':');
    let hours = digits(parts.next()?).filter(|it| *it < 24)?;
    let mut sixtieths = || parts.next().map_or(Some(0), digits).filter(|it| *it < 60);
    let seconds = (hours * 60 + sixtieths()?) * 60 + sixtieths()?;
    let mut fraction = fraction.chars().chain(['0'; 7]).map(|it| it.to_digit(10).map(i64::from));
    let ticks = fraction.by_ref().take(7).try_fold(0, |all, digit| Some(all * 10 + digit?))?;
    (parts.next().is_none() && fraction.all(|it| it.is_some())).then_some(seconds * SECOND + ticks)
}

/// The ticks in the unit of a literal such as `5min`.
pub fn unit(name: &str) -> Option<i64> {
    Some(match name {
        "d" | "day" | "days" => DAY,
        "h" | "hr" | "hrs" | "hour" | "hours" => HOUR,
        "m" | "min" | "minute" | "minutes" => MINUTE,
        "s" | "sec" | "second" | "seconds" => SECOND,
        "ms" | "milli" | "millis" | "millisec" | "millisecond" | "milliseconds" => 10_000,
        "micro" | "micros" | "microsec" | "microsecond" | "microseconds" => 10,
        "tick" | "ticks" => 1,
        _ => return None,
    })
}

/// `1.02:03:04.5`, `90min`, or a number of days.
pub fn parse_span(text: &str) -> Option<i64> {
    let text = text.trim();
    if let Some(size) = text.strip_prefix('-').filter(|it| !it.starts_with('-')) {
        return parse_span(size)?.checked_neg();
    }
    if let Some(colon) = text.find(':') {
        let (days, clock) = if text[..colon].contains('.') { text.split_once('.')? } else { ("0", text) };
        return digits(days)?.checked_mul(DAY)?.checked_add(parse_clock(clock)?);
    }
    let number = text.trim_end_matches(char::is_alphabetic);
    let (count, name) = (number.trim(), &text[number.len()..]);
    let size = match name {
        "" => DAY as f64,
        "nano" | "nanos" | "nanosec" | "nanosecond" | "nanoseconds" => 0.01,
        _ => unit(name)? as f64,
    };
    match count.parse::<i64>() {
        Ok(count) if size >= 1.0 => count.checked_mul(size as i64),
        _ => Value::Real((count.parse::<f64>().ok()? * size).round()).convert(crate::Type::Long).as_long(),
    }
}
