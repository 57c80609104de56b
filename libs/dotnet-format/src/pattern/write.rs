//! Writing one token. Digits are pushed by hand, since `core::fmt` would take most of the time.

use super::Token;
use crate::{Culture, DateTime, Zone};
use chrono::{Datelike, Timelike};

#[inline]
pub(super) fn token(token: &Token, time: &DateTime, culture: &Culture, out: &mut String) {
    let local = &time.local;
    match *token {
        Token::Literal(ref text) => match *text.as_bytes() {
            [only @ ..0x80] => out.push(only.into()),
            _ => out.push_str(text),
        },
        Token::UtcMark => out.push('Z'),
        Token::Year(width @ ..=2) => number(local.year().unsigned_abs() % 100, width, out),
        Token::Year(width) => {
            // .NET has no such years, but a Parquet column can, and dropping the sign would change the date.
            if local.year() < 0 {
                out.push('-');
            }
            number(local.year().unsigned_abs(), width, out);
        }
        Token::Month(width) => number(local.month(), width, out),
        Token::MonthName(names) => out.push_str(names[local.month0() as usize]),
        Token::Day(width) => number(local.day(), width, out),
        Token::DayName(names) => out.push_str(names[local.weekday().num_days_from_sunday() as usize]),
        Token::Hour12(width) => number(local.hour12().1, width, out),
        Token::Hour24(width) => number(local.hour(), width, out),
        Token::Minute(width) => number(local.minute(), width, out),
        Token::Second(width) => number(local.second(), width, out),
        Token::Fraction(digits) => number(fraction(time, digits), digits, out),
        Token::TrimmedFraction { digits, point } => trimmed_fraction(fraction(time, digits), digits, point, out),
        Token::Meridiem(names) => out.push_str(names[usize::from(local.hour12().0)]),
        Token::Era => out.push_str(culture.names.era),
        Token::Offset(width) => offset(time.zone, width, out),
        Token::Kind => match time.zone {
            Zone::Unspecified => {}
            Zone::Utc => out.push('Z'),
            Zone::Offset(_) => offset(time.zone, 3, out),
        },
    }
}

fn fraction(time: &DateTime, digits: usize) -> u32 {
    time.local.nanosecond() % 1_000_000_000 / 10u32.pow(9 - digits as u32)
}

fn trimmed_fraction(mut value: u32, mut digits: usize, point: bool, out: &mut String) {
    if value == 0 {
        return;
    }
    while value.is_multiple_of(10) {
        value /= 10;
        digits -= 1;
    }
    if point {
        out.push('.');
    }
    number(value, digits, out);
}

fn offset(zone: Zone, width: usize, out: &mut String) {
    let seconds = if let Zone::Offset(offset) = zone { offset.local_minus_utc() } else { 0 };
    let minutes = seconds.unsigned_abs() / 60;
    out.push(if seconds < 0 { '-' } else { '+' });
    number(minutes / 60, width.min(2), out);
    if width > 2 {
        out.push(':');
        number(minutes % 60, 2, out);
    }
}

/// Appends `value`, padded with zeros to `width`.
#[inline]
fn number(value: u32, width: usize, out: &mut String) {
    if value >= 100 || width > 2 {
        return long_number(value, width, out);
    }
    if value >= 10 || width == 2 {
        out.push(char::from(b'0' + (value / 10) as u8));
    }
    out.push(char::from(b'0' + (value % 10) as u8));
}

fn long_number(value: u32, width: usize, out: &mut String) {
    if value == 0 && width <= 7 {
        return out.push_str(&"0000000"[..width]);
    }
    number(value / 100, width.saturating_sub(2), out);
    number(value % 100, 2, out);
}
