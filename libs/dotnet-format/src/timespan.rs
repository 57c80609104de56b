//! Durations in the `d.hh:mm:ss.fffffff` form of a `TimeSpan`, as timeouts and intervals are written.

use crate::scan::Scanner;
use crate::{Culture, Error, excerpt};
use std::time::Duration;

/// The most whole days that a `TimeSpan` holds.
const MAX_DAYS: u32 = 10_675_199;

/// Reads `[d.]h:m[:s[.fraction]]`, `d:h:m:s` or a bare number of days. No part needs padding with zeros.
///
/// # Errors
/// On any other form, a negative span, or hours past 23 or minutes or seconds past 59.
pub fn parse_timespan(text: &str) -> Result<Duration, Error> {
    read(Scanner { rest: text.trim() }).ok_or_else(|| {
        Error(format!("'{}' is not a valid time span; write it as d.hh:mm:ss, such as 0.12:00:00", excerpt(text)))
    })
}

fn read(mut text: Scanner) -> Option<Duration> {
    let colons = text.rest.matches(':').count();
    let mut ahead = text;
    let first = ahead.number(1, 9)?;
    let has_days = colons == 0 || ahead.eat(if colons == 3 { ':' } else { '.' });
    let days = if has_days { first } else { 0 };
    if has_days {
        text = ahead;
    }
    let (mut hours, mut minutes, mut seconds, mut nanoseconds) = (0, 0, 0, 0);
    if colons > 0 {
        hours = text.number(1, 9)?;
        minutes = text.eat(':').then(|| text.number(1, 9))??;
        if text.eat(':') {
            seconds = text.number(1, 9)?;
            nanoseconds = if text.eat('.') { text.fraction(1, 7)? } else { 0 };
        }
    }
    let valid = text.rest.is_empty() && days <= MAX_DAYS && hours < 24 && minutes < 60 && seconds < 60;
    valid.then(|| {
        Duration::new(u64::from(days) * 86_400 + u64::from(hours * 3600 + minutes * 60 + seconds), nanoseconds)
    })
}

/// A `TimeSpan` of less than a day, in ticks, by a standard or custom format. There is none if the format is not
/// valid, which a custom one is not unless every separator is quoted or escaped.
pub fn format_time_of_day(ticks: u64, format: &str, culture: &Culture) -> Option<String> {
    let (seconds, fraction) = (ticks / 10_000_000, format!("{:07}", ticks % 10_000_000));
    let (whole, point) = (fraction == "0000000", culture.decimal_separator());
    let format = match format {
        "" | "c" | "t" | "T" => format!(r"hh\:mm\:ss{}", if whole { "" } else { r"\.fffffff" }),
        "g" if whole => r"h\:mm\:ss".to_owned(),
        "g" => format!(r"h\:mm\:ss\{point}FFFFFFF"),
        "G" => format!(r"d\:hh\:mm\:ss\{point}fffffff"),
        _ if format.len() == 1 => return None,
        _ => format.to_owned(),
    };
    let (mut out, mut rest) = (String::new(), format.as_str());
    while let Some(next) = rest.chars().next() {
        let (after, width) = (&rest[next.len_utf8()..], rest.chars().take_while(|it| *it == next).take(9).count());
        let (text, left) = match (next, width) {
            ('%', 1) => (String::new(), after),
            ('\\', _) => after.split_at_checked(after.chars().next()?.len_utf8()).map(|it| (it.0.into(), it.1))?,
            ('\'' | '"', _) => after.split_once(next).map(|it| (it.0.into(), it.1))?,
            ('d', ..=8) => ("0".repeat(width), &rest[width..]),
            ('h', ..=2) => (format!("{:0width$}", seconds / 3600), &rest[width..]),
            ('m', ..=2) => (format!("{:0width$}", seconds / 60 % 60), &rest[width..]),
            ('s', ..=2) => (format!("{:0width$}", seconds % 60), &rest[width..]),
            ('f', ..=7) => (fraction[..width].into(), &rest[width..]),
            ('F', ..=7) => (fraction[..width].trim_end_matches('0').into(), &rest[width..]),
            _ => return None,
        };
        out += &text;
        rest = left;
    }
    Some(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_loose_forms() {
        for (text, milliseconds) in [
            ("0.12:00:00", 43_200_000),
            ("0.1:00:00", 3_600_000),
            ("02:00:00", 7_200_000),
            ("00.00:00:00.010", 10),
            ("7.00:00:00", 604_800_000),
            ("1:0:0:1.5", 86_401_500),
            (" 0:2 ", 120_000),
            ("2", 172_800_000),
        ] {
            assert_eq!(parse_timespan(text), Ok(Duration::from_millis(milliseconds)), "{text}");
        }
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "1.5", "-00:01:00", "0.24:00:00", "00:60:00", "00:00:", "1h", "99999999.00:00:00"] {
            assert!(parse_timespan(text).is_err(), "{text}");
        }
    }
}
