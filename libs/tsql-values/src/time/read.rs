//! Text as a date and a time.
//!
//! SQL Server has two readers. That of `datetime` and `smalldatetime` is loose about where the parts stand, and tells
//! a text that is no date from one whose numbers are out of range. That of the newer types also takes offsets.

use super::tokens::Token::{self, HalfDay, Mark, Month, Number};
use super::{
    DAY, MAX_OFFSET, MILLISECOND, Moment, YEAR_1900, YEAR_10000, clock, day_number, hijri, tick_unit, tokens::tokens,
};
use crate::convert::{cannot_convert, out_of_range, unknown_style};
use crate::language::Language;
use crate::{Result, Settings, SqlType, Value};

/// The last year that two digits stand for.
const LAST_SHORT_YEAR: i64 = 2049;

enum Problem {
    Syntax,
    Range,
    Style,
}

type Read<T> = std::result::Result<T, Problem>;

pub(crate) struct Reader {
    from: SqlType,
    to: SqlType,
    is_legacy: bool,
    style: i64,
    /// Of a date of three numbers. None if the style has no such date.
    order: Option<&'static str>,
    language: &'static Language,
}

impl Reader {
    pub fn new(from: SqlType, to: SqlType, style: Option<i64>, settings: &Settings) -> Self {
        let (style, is_legacy) = (style.unwrap_or(0), to.is_legacy_time());
        let order = match style {
            0 => Some(settings.date_format),
            22 | 23 | 25 if is_legacy => None,
            1 | 10 | 22 | 101 | 110 => Some("mdy"),
            3..=5 | 103..=105 | 130 | 131 => Some("dmy"),
            2 | 11 | 20 | 21 | 23 | 25 | 102 | 111 | 120 | 121 | 126 | 127 => Some("ymd"),
            _ => None,
        };
        Self { from, to, is_legacy, style, order, language: settings.names() }
    }

    pub fn read(&self, text: &str) -> Result<Value> {
        let (from, to, style) = (self.from, self.to, self.style);
        if !self.is_legacy && !matches!(style, 0..=14 | 20..=25 | 100..=114 | 120 | 121 | 126 | 127 | 130 | 131) {
            return Err(unknown_style(style, from, to));
        }
        match self.moment(text).and_then(|moment| self.fit(moment)) {
            Ok(value) => Ok(value),
            Err(Problem::Range) if self.is_legacy => Err(out_of_range(from, to)),
            Err(Problem::Style) if !self.is_legacy && self.order.is_none() => Err(error!(
                9807,
                "The input character string does not follow style {style}, either change the input character string \
                 or use a different style."
            )),
            Err(Problem::Style) if self.order.is_some() => Err(cannot_convert(from, to).with_state(31)),
            Err(_) if to == SqlType::SmallDateTime => {
                Err(error!(295, "Conversion failed when converting character string to smalldatetime data type.")
                    .with_state(3))
            }
            Err(_) => Err(error!(241, "Conversion failed when converting date and/or time from character string.")),
        }
    }

    fn fit(&self, moment: Moment) -> Read<Value> {
        match self.to {
            // It is never rounded past midnight.
            SqlType::Time(scale) => {
                Moment::at(moment.time().min(DAY - tick_unit(scale))).to(self.to).ok_or(Problem::Range)
            }
            SqlType::DateTimeOffset(_) => moment.to(self.to).ok_or(Problem::Style),
            _ => moment.to(self.to).ok_or(Problem::Range),
        }
    }

    fn moment(&self, text: &str) -> Read<Moment> {
        let mut tokens = tokens(text, self.is_legacy, self.language).ok_or(Problem::Syntax)?;
        if let [Number(year), Mark('-'), Number(month), Mark('-'), Number(day), Mark('T' | 'Z'), ..] = tokens[..] {
            return self.iso(text, [year, month, day], &tokens[5..]);
        }
        let (mut time, mut offset) = (0, None);
        if let Some(start) = tokens.windows(2).position(|it| matches!(it, [Number(_), Mark(':') | HalfDay(_)])) {
            let left;
            (time, offset, left) = self.time(&tokens[start..])?;
            let end = tokens.len() - left.len();
            let is_misplaced = if self.is_legacy { offset.is_some() && start > 0 } else { !left.is_empty() };
            if is_misplaced {
                return Err(Problem::Syntax);
            }
            tokens.drain(start..end);
        }
        Ok(moment(self.date(tokens)?, time, offset))
    }

    /// ISO 8601, which no style or setting changes. `rest` starts at the `T` or the `Z` after the date.
    fn iso(&self, text: &str, [year, month, day]: [&str; 3], rest: &[Token]) -> Read<Moment> {
        let is_padded = |digits: &str| digits.len() == 2 || !self.is_legacy;
        // The older types allow spaces before the words at its end.
        let is_loose = |it: char| it.is_whitespace() || (self.is_legacy && it.is_alphabetic());
        let is_spaced = text.trim_start().trim_end_matches(is_loose).contains(' ');
        if year.len() != 4 || !is_padded(month) || !is_padded(day) || is_spaced {
            return Err(Problem::Syntax);
        }
        let (time, offset, left) = match rest {
            [Mark('Z'), left @ ..] => (0, None, left),
            [_, Number(hour), Mark(':'), Number(minute), Mark(':'), Number(second), after @ ..]
                if hour.len() == 2 && is_padded(minute) && is_padded(second) && after.first() != Some(&Mark(':')) =>
            {
                self.time(&rest[1..])?
            }
            _ => return Err(Problem::Syntax),
        };
        if !left.is_empty() {
            return Err(Problem::Syntax);
        }
        Ok(moment(day_number(value(year), value(month), value(day)).ok_or(Problem::Range)?, time, offset))
    }

    /// With its offset, and the tokens after it.
    fn time<'t, 'a>(&self, tokens: &'t [Token<'a>]) -> Read<(i64, Option<i64>, &'t [Token<'a>])> {
        let (fields, rest) = match *tokens {
            [Number(hour), Mark(':'), Number(minute), Mark(':'), Number(second), ref rest @ ..] => {
                ([hour, minute, second], rest)
            }
            [Number(hour), Mark(':'), Number(minute), ref rest @ ..] => ([hour, minute, ""], rest),
            [Number(hour), HalfDay(_), ..] => ([hour, "", ""], &tokens[1..]),
            _ => return Err(Problem::Syntax),
        };
        let takes_fraction = |digits: &str| if self.is_legacy { digits.len() <= 3 } else { !fields[2].is_empty() };
        let (fraction, rest) = match *rest {
            [Mark(':'), Number(digits), ref rest @ ..] if digits.len() <= 3 => (value(digits) * MILLISECOND, rest),
            [Mark('.'), Number(digits), ref rest @ ..] if takes_fraction(digits) => {
                let kept = &digits[..digits.len().min(8)];
                ((value(kept) * 10_i64.pow(8 - kept.len() as u32) + 5) / 10, rest)
            }
            [Mark('.' | ':'), ..] => return Err(Problem::Syntax),
            _ => (0, rest),
        };
        if fields.iter().any(|digits| digits.len() > if self.is_legacy { 3 } else { 2 }) {
            return Err(Problem::Syntax);
        }
        let (hour, rest) = match (value(fields[0]), rest) {
            (13.., [HalfDay(0), ..]) | (0, [HalfDay(12), ..]) => return Err(Problem::Range),
            (hour @ ..=12, [HalfDay(half), rest @ ..]) => (hour % 12 + half, rest),
            (hour, [HalfDay(_), rest @ ..] | rest) => (hour, rest),
        };
        let (offset, rest) = match *rest {
            [Mark('Z'), ref rest @ ..] if !self.is_legacy || matches!(self.style, 0 | 127) => (Some(0), rest),
            [Mark(sign @ ('+' | '-')), Number(hours), Mark(':'), Number(minutes), ref rest @ ..] => {
                let size = value(hours) * 60 + value(minutes);
                if self.is_legacy || hours.len() > 2 || minutes.len() > 2 || value(minutes) > 59 || size > MAX_OFFSET {
                    return Err(Problem::Syntax);
                }
                (Some(if sign == '-' { -size } else { size }), rest)
            }
            _ => (None, rest),
        };
        Ok((clock(hour, value(fields[1]), value(fields[2])).ok_or(Problem::Range)? + fraction, offset, rest))
    }

    fn date(&self, mut tokens: Vec<Token>) -> Read<i64> {
        if tokens.iter().any(|token| matches!(token, Month(_))) {
            let is_no_year = |token: &Token| !matches!(token, Number(digits) if digits.len() == 4);
            let is_optional =
                |at: usize| self.is_legacy || (at + 2 == tokens.len() && tokens.iter().take(at).all(is_no_year));
            let commas: Vec<_> =
                (1..tokens.len() - 1).filter(|at| tokens[*at] == Mark(',') && is_optional(*at)).collect();
            commas.into_iter().rev().for_each(|at| _ = tokens.remove(at));
        }
        let is_separator = |mark| matches!(mark, '/' | '-' | '.');
        let are_separators = |a, b| is_separator(a) && is_separator(b) && (a == b || self.is_legacy);
        let (year, month, day) = match tokens[..] {
            [] => return Ok(YEAR_1900),
            [Number(year)] if year.len() == 4 => (year, 1, "1"),
            [Number(digits)] if matches!(digits.len(), 6 | 8) => {
                let (year, rest) = digits.split_at(digits.len() - 4);
                (year, value(&rest[..2]), &rest[2..])
            }
            [Number(a), Mark(first), Number(b), Mark(second), Number(c)] if are_separators(first, second) => {
                self.place([a, b, c])?
            }
            [Number(a), Mark(first), Month(month), Mark(second), Number(b)] if are_separators(first, second) => {
                named(a, b, month)
            }
            [Month(month), Number(a), Number(b)]
            | [Number(a), Month(month), Number(b)]
            | [Number(a), Number(b), Month(month)] => named(a, b, month),
            [Month(month), Number(year)] | [Number(year), Month(month)] if year.len() == 4 => (year, month, "1"),
            // More than a whole date.
            [
                Number(_),
                Mark('/' | '-' | '.'),
                Number(_),
                Mark('/' | '-' | '.'),
                Number(_),
                Number(_) | Mark('/' | '-' | '.'),
                ..,
            ]
            | [HalfDay(_), ..] => return Err(Problem::Range),
            _ => return Err(Problem::Syntax),
        };
        if year.len() > 4 || day.len() > 4 || (!self.is_legacy && (year.len() == 3 || day.len() > 2)) {
            return Err(Problem::Syntax);
        }
        let year = match value(year) {
            short @ ..100 if year.len() < 4 => LAST_SHORT_YEAR - (LAST_SHORT_YEAR - short) % 100,
            year => year,
        };
        let calendar = if matches!(self.style, 130 | 131) { hijri::day_number } else { day_number };
        calendar(year, month, value(day)).ok_or(Problem::Range)
    }

    /// The year, the month and the day, of three numbers.
    fn place<'a>(&self, numbers: [&'a str; 3]) -> Read<(&'a str, i64, &'a str)> {
        let order = self.order.ok_or(Problem::Style)?;
        let long = numbers.iter().position(|digits| digits.len() == 4);
        let year = match long {
            Some(at) if self.is_legacy || (self.style == 0 && at != 1) => at,
            _ => order.find('y').unwrap_or(0),
        };
        let wants_century = self.style >= 100 || matches!(self.style, 20 | 21 | 23 | 25);
        if self.style != 0 && wants_century != (numbers[year].len() == 4) {
            return Err(Problem::Syntax);
        }
        // To the newer types, a date that starts with its century is always in ISO's order.
        let is_iso = !self.is_legacy && year == 0 && long == Some(0);
        let [first, second] = [[1, 2], [0, 2], [0, 1]][year].map(|at| numbers[at]);
        let (month, day) = if is_iso || order.find('m') < order.find('d') { (first, second) } else { (second, first) };
        if month.len() > if self.is_legacy { 4 } else { 2 } || (order == "ydm" && !self.is_legacy && !is_iso) {
            return Err(Problem::Syntax);
        }
        Ok((numbers[year], value(month), day))
    }
}

/// Beside a month's name, the day comes first unless the year has its century.
fn named<'a>(a: &'a str, b: &'a str, month: i64) -> (&'a str, i64, &'a str) {
    if a.len() == 4 { (a, month, b) } else { (b, month, a) }
}

fn moment(day: i64, time: i64, offset: Option<i64>) -> Moment {
    // No fraction is rounded past the last day.
    let time = if day == YEAR_10000 - 1 { time.min(DAY - 1) } else { time };
    Moment { ticks: day * DAY + time, offset: offset.unwrap_or(0) }
}

/// Too many digits give a number that is too large for any part.
fn value(digits: &str) -> i64 {
    digits.bytes().fold(0, |value, digit| (value * 10 + i64::from(digit - b'0')).min(1 << 30))
}
