//! Times and spans. A week starts on Sunday, except for `week_of_year`, which is ISO's.

use crate::function::{Arguments, some};
use crate::time::{self, DAY, EPOCH, HOUR, MINUTE, SECOND, calendar, date_time, ticks};
use crate::{Function, Value};
use chrono::{Datelike, Months, NaiveDate, Offset, TimeZone, Timelike};
use chrono_tz::Tz;

#[derive(Clone, Copy)]
enum Period {
    Months(i64),
    Ticks(i64),
    Nanosecond,
}

const WEEK: Period = Period::Ticks(7 * DAY);

macro_rules! part {
    ($names:literal, $part:literal) => {
        Function::new($names, "datetime -> int", |a| some(part($part, a.long(0)?)))
    };
}

pub const FUNCTIONS: &[Function] = &[
    Function::new("startofday", "datetime long? -> datetime", |a| edge(a, Period::Ticks(DAY), 0)),
    Function::new("startofweek", "datetime long? -> datetime", |a| edge(a, WEEK, 0)),
    Function::new("startofmonth", "datetime long? -> datetime", |a| edge(a, Period::Months(1), 0)),
    Function::new("startofyear", "datetime long? -> datetime", |a| edge(a, Period::Months(12), 0)),
    Function::new("endofday", "datetime long? -> datetime", |a| edge(a, Period::Ticks(DAY), 1)),
    Function::new("endofweek", "datetime long? -> datetime", |a| edge(a, WEEK, 1)),
    Function::new("endofmonth", "datetime long? -> datetime", |a| edge(a, Period::Months(1), 1)),
    Function::new("endofyear", "datetime long? -> datetime", |a| edge(a, Period::Months(12), 1)),
    part!("getyear", "year"),
    part!("monthofyear getmonth", "month"),
    part!("week_of_year", "week_of_year"),
    part!("dayofmonth", "day"),
    part!("dayofyear", "dayofyear"),
    part!("hourofday", "hour"),
    Function::new("dayofweek", "datetime -> timespan", |a| {
        Some(Value::TimeSpan((a.long(0)?.div_euclid(DAY) + 4).rem_euclid(7) * DAY))
    }),
    Function::new("datetime_part datepart", "string datetime -> int", |a| {
        let found = part(&a.text(0).to_lowercase(), a.long(1).unwrap_or(0));
        some(a.long(1).and(found.or_else(|| a.fail(format_args!("there is no part '{}'", a.text(0))))))
    }),
    Function::new("datetime_add", "string long datetime -> datetime", |a| {
        let (period, count, start) = (period(a)?, a.long(1)?, a.long(2)?);
        date_time(match period {
            Period::Ticks(size) => start.checked_add(count.checked_mul(size)?)?,
            Period::Nanosecond => start.checked_add(count / 100)?,
            Period::Months(size) => {
                let (start, months) =
                    (calendar(start), Months::new(count.checked_mul(size)?.unsigned_abs().try_into().ok()?));
                ticks(if count < 0 { start.checked_sub_months(months) } else { start.checked_add_months(months) }?)?
            }
        })
    }),
    Function::new("datetime_diff", "string datetime datetime -> long", |a| match period(a)? {
        Period::Nanosecond => some((a.long(1)? - a.long(2)?).checked_mul(100)),
        period => some(period.number(a.long(1)?) - period.number(a.long(2)?)),
    }),
    Function::new("make_datetime", "long long long long? long? real? -> datetime", |a| {
        let date = NaiveDate::from_ymd_opt(
            a.long(0)?.try_into().ok()?,
            a.long(1)?.try_into().ok()?,
            a.long(2)?.try_into().ok()?,
        )?;
        let clock = clock(a.long_or(3, 0)?, a.long_or(4, 0)?, a.real_or(5, 0.0)?)?;
        date_time(i64::from(date.to_epoch_days()).checked_mul(DAY)?.checked_add(clock)?)
    }),
    Function::new("make_timespan", "long long real? real? -> timespan", |a| {
        Some(Value::TimeSpan(match a.values.len() {
            4 => a.long(0)?.checked_mul(DAY)?.checked_add(clock(a.long(1)?, a.real(2)? as i64, a.real(3)?)?)?,
            _ => clock(a.long(0)?, a.long(1)?, a.real_or(2, 0.0)?)?,
        }))
    }),
    Function::new("unixtime_seconds_todatetime", "number -> datetime", |a| from_unix(a, SECOND, 1)),
    Function::new("unixtime_milliseconds_todatetime", "number -> datetime", |a| from_unix(a, 10_000, 1)),
    Function::new("unixtime_microseconds_todatetime", "number -> datetime", |a| from_unix(a, 10, 1)),
    Function::new("unixtime_nanoseconds_todatetime", "number -> datetime", |a| from_unix(a, 1, 100)),
    Function::new("datetime_utc_to_local", "datetime string -> datetime", |a| {
        date_time(a.long(0)? + offset(a.text(1).parse().ok()?, a.long(0)?))
    }),
    Function::new("datetime_local_to_utc", "datetime string -> datetime", |a| {
        let (local, zone) = (a.long(0)?, a.text(1).parse::<Tz>().ok()?);
        // A reading that the clocks skip is taken in the time that they change to.
        let found = zone.offset_from_local_datetime(&calendar(local)).earliest();
        date_time(
            local
                - found.map_or_else(|| offset(zone, local + DAY), |it| i64::from(it.fix().local_minus_utc()) * SECOND),
        )
    }),
    Function::new("datetime_list_timezones", "-> dynamic", |_| {
        Some(Value::array(chrono_tz::TZ_VARIANTS.map(Tz::name)))
    }),
    Function::new("format_datetime", "datetime string -> string", |a| {
        let (instant, time) = (a.long(0)?, calendar(a.long(0)?));
        format(a, instant.rem_euclid(DAY), |letter, width| match (letter, width) {
            ('y', 1 | 2) => Some(format!("{:0width$}", time.year() % 100)),
            ('y', 3 | 4) => Some(format!("{:0width$}", time.year())),
            ('M', 1 | 2) => Some(format!("{:0width$}", time.month())),
            ('d', 1 | 2) => Some(format!("{:0width$}", time.day())),
            ('h', 1 | 2) => Some(format!("{:0width$}", time.hour12().1)),
            ('t', 2) => Some(if time.hour12().0 { "PM" } else { "AM" }.into()),
            _ => None,
        })
    }),
    Function::new("format_timespan", "timespan string -> string", |a| {
        let size = a.long(0)?.checked_abs()?;
        let text = format(a, size % DAY, |letter, width| match letter {
            'd' => Some(format!("{:0width$}", size / DAY)),
            'h' => Some(format!("{:0width$}", size % DAY / HOUR)),
            _ => None,
        })?;
        some(if a.long(0)? < 0 { format!("-{}", text.text()).into() } else { text })
    }),
];

impl Period {
    /// Of the period that holds a time. The year 1 began on a Monday.
    fn number(self, instant: i64) -> i64 {
        match self {
            Self::Months(size) => {
                (i64::from(calendar(instant).year()) * 12 + i64::from(calendar(instant).month0())) / size
            }
            Self::Ticks(size) => (instant + EPOCH + DAY).div_euclid(size),
            Self::Nanosecond => instant,
        }
    }

    fn start(self, number: i64) -> Option<i64> {
        match self {
            Self::Months(size) => {
                let months = number.checked_mul(size)?;
                let first =
                    NaiveDate::from_ymd_opt((months / 12).try_into().ok()?, u32::try_from(months % 12).ok()? + 1, 1)?;
                ticks(first.into())
            }
            Self::Ticks(size) => number.checked_mul(size)?.checked_sub(EPOCH + DAY),
            Self::Nanosecond => Some(number),
        }
    }
}

fn period(arguments: &Arguments) -> Option<Period> {
    Some(match arguments.text(0).to_lowercase().as_str() {
        "year" => Period::Months(12),
        "quarter" => Period::Months(3),
        "month" => Period::Months(1),
        "week" => WEEK,
        "nanosecond" => Period::Nanosecond,
        name => {
            Period::Ticks(time::unit(name).or_else(|| arguments.fail(format_args!("there is no period '{name}'")))?)
        }
    })
}

/// The start of a period or, with an `end` of 1, the tick before the next one's.
fn edge(arguments: &Arguments, period: Period, end: i64) -> Option<Value> {
    let number = period.number(arguments.long(0)?).checked_add(arguments.long_or(1, 0)?)?;
    date_time(period.start(number.checked_add(end)?)? - end)
}

fn part(name: &str, instant: i64) -> Option<u32> {
    let time = calendar(instant);
    Some(match name {
        "year" => time.year().unsigned_abs(),
        "quarter" => time.quarter(),
        "month" => time.month(),
        "week_of_year" | "weekofyear" => time.iso_week().week(),
        "day" => time.day(),
        "dayofyear" => time.ordinal(),
        "hour" => time.hour(),
        "minute" => time.minute(),
        "second" => time.second(),
        "millisecond" => time.nanosecond() / 1_000_000,
        "microsecond" => time.nanosecond() / 1_000,
        "nanosecond" => time.nanosecond(),
        _ => return None,
    })
}

fn clock(hour: i64, minute: i64, second: f64) -> Option<i64> {
    let is_valid = (0..24).contains(&hour) && (0..60).contains(&minute) && (0.0..60.0).contains(&second);
    is_valid.then(|| hour * HOUR + minute * MINUTE + (second * SECOND as f64).round() as i64)
}

fn from_unix(arguments: &Arguments, times: i64, over: i64) -> Option<Value> {
    date_time(match arguments.any(0) {
        Value::Long(count) => count.checked_mul(times)? / over,
        other => {
            let count = other.as_real().filter(|it| it.is_finite())? / over as f64;
            (count as i64).checked_mul(times)?.checked_add((count.fract() * times as f64).round() as i64)?
        }
    })
}

fn offset(zone: Tz, instant: i64) -> i64 {
    i64::from(zone.offset_from_utc_datetime(&calendar(instant)).fix().local_minus_utc()) * SECOND
}

/// `other` spells the runs of letters that are not the clock's.
fn format(arguments: &Arguments, of_day: i64, other: impl Fn(char, usize) -> Option<String>) -> Option<Value> {
    let (letters, mut text) = (Vec::from_iter(arguments.text(1).chars()), String::new());
    let fraction = format!("{:07}", of_day % SECOND);
    for run in letters.chunk_by(|a, b| a == b) {
        text += &match (run[0], run.len()) {
            ('H', width @ (1 | 2)) => format!("{:0width$}", of_day / HOUR),
            ('m', width @ (1 | 2)) => format!("{:0width$}", of_day / MINUTE % 60),
            ('s', width @ (1 | 2)) => format!("{:0width$}", of_day / SECOND % 60),
            ('f', width @ ..=7) => fraction[..width].to_owned(),
            ('F', width @ ..=7) => fraction[..width].trim_end_matches('0').to_owned(),
            (' ' | '/' | '-' | ':' | ',' | '.' | '_' | '[' | ']' | 'T' | 'Z', _) => String::from_iter(run),
            (letter, width) => other(letter, width)
                .or_else(|| arguments.fail(format_args!("a format cannot have '{}'", String::from_iter(run))))?,
        };
    }
    some(text)
}
