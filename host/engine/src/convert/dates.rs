//! Dates and times from text. ISO 8601 is read here, and every other form by `dotnet_format`.

use super::style::Pattern;
use super::{Fault, Style};
use chrono::{NaiveDate, NaiveDateTime, Timelike};
use dotnet_format::DateTime;

const MICROS_PER_SECOND: i64 = 1_000_000;
pub(super) const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

#[inline]
pub(super) fn parse_timestamp(text: &str, style: &Style) -> Result<i64, Fault> {
    iso(text, style).map_or_else(|| micros(parse(text, &style.timestamp, &style.date, style)?.to_utc(), style), Ok)
}

/// The date is the one that the text shows, whatever its offset.
#[inline]
pub(super) fn parse_date(text: &str, style: &Style) -> Result<i32, Fault> {
    let slowly = || micros(parse(text, &style.date, &style.timestamp, style)?.local, style);
    day_of(iso(text, style).map_or_else(slowly, Ok)?, style)
}

pub(super) fn parse_time(text: &str, style: &Style) -> Result<i64, Fault> {
    let text = text.trim();
    let time = if style.time.is_declared {
        style.time.format.parse(text)
    } else if let Some(micros) = iso_time(text.as_bytes()) {
        return Ok(micros);
    } else if text.contains(':') {
        DateTime::parse(&format!("2000-01-01 {text}"), style.culture)
    } else {
        return Err(Fault::Malformed);
    };
    Ok(micros(time.or(Err(Fault::Malformed))?.local, style)?.rem_euclid(MICROS_PER_DAY))
}

#[inline]
pub(super) fn day_of(micros: i64, style: &Style) -> Result<i32, Fault> {
    if micros % MICROS_PER_DAY != 0 && !style.allow_truncation {
        return Err(Fault::Truncation);
    }
    micros.div_euclid(MICROS_PER_DAY).try_into().or(Err(Fault::Overflow))
}

/// A type with no format of its own tries the other's, lest `dd/MM/yyyy` be read month first.
fn parse(text: &str, own: &Pattern, other: &Pattern, style: &Style) -> Result<DateTime, Fault> {
    let text = text.trim();
    let time = if own.is_declared {
        own.format.parse(text)
    } else if style.is_plain && starts_with_day_or_month(text) {
        return Err(Fault::Malformed);
    } else if other.is_declared {
        other.format.parse(text).or_else(|_| DateTime::parse(text, style.culture))
    } else {
        DateTime::parse(text, style.culture)
    };
    time.or(Err(Fault::Malformed))
}

fn starts_with_day_or_month(text: &str) -> bool {
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
    let next = rest.trim_start_matches(['/', '.', '-', ' ']);
    (1..=2).contains(&(text.len() - rest.len())) && next.starts_with(|it: char| it.is_ascii_digit())
}

fn micros(time: NaiveDateTime, style: &Style) -> Result<i64, Fault> {
    if !time.nanosecond().is_multiple_of(1000) && !style.allow_truncation {
        return Err(Fault::Truncation);
    }
    Ok(time.and_utc().timestamp_micros())
}

/// Reads `2024-01-31`, perhaps with a time in UTC, unless a format is declared.
#[inline]
fn iso(text: &str, style: &Style) -> Option<i64> {
    if style.timestamp.is_declared || style.date.is_declared {
        return None;
    }
    let [c0, c1, y0, y1, b'-', m0, m1, b'-', d0, d1, ref rest @ ..] = *text.as_bytes() else { return None };
    let year = Some(pair(c0, c1)? * 100 + pair(y0, y1)?).filter(|year| *year > 0)?;
    let date = NaiveDate::from_ymd_opt(year.cast_signed(), pair(m0, m1)?, pair(d0, d1)?)?;
    let time = match rest {
        [] => 0,
        [b'T' | b' ', time @ .., b'Z'] | [b'T' | b' ', time @ ..] => iso_time(time)?,
        _ => return None,
    };
    Some(i64::from(date.to_epoch_days()) * MICROS_PER_DAY + time)
}

/// Reads `23:59:59`, perhaps with a fraction that is whole microseconds.
#[inline]
fn iso_time(text: &[u8]) -> Option<i64> {
    let [h0, h1, b':', m0, m1, b':', s0, s1, ref rest @ ..] = *text else { return None };
    let (hour, minute, second) = (pair(h0, h1)?, pair(m0, m1)?, pair(s0, s1)?);
    if hour > 23 || minute > 59 || second > 59 {
        return None;
    }
    let mut micros = i64::from(hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND;
    let digits = if rest.is_empty() { rest } else { rest.strip_prefix(b".").filter(|digits| !digits.is_empty())? };
    let mut worth = MICROS_PER_SECOND;
    for digit in digits {
        worth /= 10;
        if !digit.is_ascii_digit() || worth == 0 && *digit != b'0' {
            return None;
        }
        micros += i64::from(digit - b'0') * worth;
    }
    Some(micros)
}

#[inline]
fn pair(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens * 10 + ones))
}
