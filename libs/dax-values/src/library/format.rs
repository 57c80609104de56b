//! `FORMAT`, whose formats are Visual Basic's. Those for numbers are .NET's too.

use super::dates::{into_week, week_number};
use super::{Arguments, Function, function, round, some};
use crate::{Error, Locale, Result, Value, calendar};
use chrono::{Datelike, Timelike};
use dotnet_format::{Culture, Number};

pub const ALL: &[Function] = &[
    function("FORMAT", 2, 3, format).keeping_blank(),
    function("FIXED", 1, 3, |a| {
        let digits = a.integer_or(1, 2)?.min(127);
        let format = format!("{}{}", if a.flag(2)? { 'F' } else { 'N' }, digits.max(0));
        Ok(Number::Double(round(a.real(0)?, digits) + 0.0).format(&format, Locale::current().culture).map(Into::into))
    })
    .keeping_blank(),
];

const SUNDAY: u32 = 6;

/// The longest of each kind comes first. An empty pattern is worked out in [`date`].
const DATE_TOKENS: [(&str, &str); 27] = [
    ("dddddd", "D"),
    ("ddddd", "d"),
    ("dddd", "dddd"),
    ("ddd", "ddd"),
    ("dd", "dd"),
    ("d", "%d"),
    ("mmmm", "MMMM"),
    ("mmm", "MMM"),
    ("mm", "MM"),
    ("m", "%M"),
    ("yyyy", "yyyy"),
    ("yy", "yy"),
    ("nn", "mm"),
    ("n", "%m"),
    ("ss", "ss"),
    ("s", "%s"),
    ("ttttt", "T"),
    ("ampm", "tt"),
    ("am/pm", ""),
    ("a/p", ""),
    ("hh", "HH"),
    ("h", "%H"),
    ("ww", ""),
    ("w", ""),
    ("y", ""),
    ("q", ""),
    ("c", ""),
];

fn format(a: &Arguments) -> Result<Option<Value>> {
    let named = |name: &Value| Culture::named(&name.text()).map_err(Error::value);
    let culture = a.given(2).map_or(Ok(Locale::current().culture), named)?;
    let (value, format) = (a.value(0), a.text(1));
    let moment = |pattern| some(calendar::format(value.ticks()?, pattern, culture));
    let either = |yes, no| some(if value.boolean()? { yes } else { no });
    match format.to_lowercase().as_str() {
        _ if matches!(value, Value::Text(_)) => some(value.clone()),
        "" if let Value::Boolean(_) = value => either("True", "False"),
        "" if let Value::Date(ticks) = value => some(calendar::general(*ticks, culture)),
        "" | "general number" => number(value, "G15", culture),
        "currency" => number(value, "C2", culture),
        "fixed" => number(value, "0.00", culture),
        "standard" => number(value, "#,0.00", culture),
        "percent" => number(value, "#,0.00%", culture),
        "scientific" => number(value, "0.00E+00", culture),
        "yes/no" => either("Yes", "No"),
        "true/false" => either("True", "False"),
        "on/off" => either("On", "Off"),
        "general date" => some(calendar::general(value.ticks()?, culture)),
        "long date" | "medium date" => moment("D"),
        "short date" => moment("d"),
        "long time" => moment("T"),
        "medium time" => moment("hh:mm tt"),
        "short time" => moment("HH:mm"),
        _ => {
            let pieces = pieces(&format);
            let has_digits = pieces.iter().any(|it| matches!(it, Piece::Bare('0' | '#')));
            let has_tokens = pieces.iter().any(|it| matches!(it, Piece::Token(..)));
            if has_tokens && (!has_digits || matches!(value, Value::Date(_))) {
                return some(date(value.ticks()?, &pieces, culture));
            }
            // The empty quotes keep a letter and digits from being one of .NET's standard formats.
            number(value, &format!("\"\"{}", format.replace('\'', "\\'")), culture)
        }
    }
}

fn number(value: &Value, format: &str, culture: &Culture) -> Result<Option<Value>> {
    let number = match value {
        Value::Integer(it) if format == "G15" => return some(it.to_string()),
        Value::Integer(it) => Number::Integer(*it, 64),
        Value::Boolean(it) => Number::Integer(-i64::from(*it), 64),
        other => Number::Double(other.real()? + 0.0),
    };
    let unsigned_zero = |text: String| match text.strip_prefix('-') {
        Some(rest) if !format.contains('-') && rest.contains('0') && !rest.contains(|it| matches!(it, '1'..='9')) => {
            rest.into()
        }
        _ => text,
    };
    Ok(number.format(format, culture).map(unsigned_zero).map(Into::into))
}

enum Piece<'a> {
    /// As it was written, and its entry in [`DATE_TOKENS`].
    Token(&'a str, (&'static str, &'static str)),
    Bare(char),
    Quoted(&'a str),
}

fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let token = DATE_TOKENS
            .into_iter()
            .find(|it| rest.get(..it.0.len()).is_some_and(|start| start.eq_ignore_ascii_case(it.0)));
        let piece;
        (piece, rest) = match (first, token) {
            (_, Some(token)) => (Piece::Token(&rest[..token.0.len()], token), &rest[token.0.len()..]),
            ('"' | '\\', _) => {
                let (text, rest) = match first {
                    '"' => after.split_once('"').unwrap_or((after, "")),
                    _ => after.split_at(after.chars().next().map_or(0, char::len_utf8)),
                };
                (Piece::Quoted(text), rest)
            }
            _ => (Piece::Bare(first), after),
        };
        pieces.push(piece);
    }
    pieces
}

fn date(ticks: i64, pieces: &[Piece], culture: &'static Culture) -> String {
    let tokens =
        Vec::from_iter(pieces.iter().filter_map(|it| if let Piece::Token(_, it) = it { Some(it.0) } else { None }));
    let (moment, has_twelve_hours) = (calendar::moment(ticks), tokens.iter().any(|it| it.starts_with('a')));
    let (day, mut seen) = (moment.date(), 0_usize);
    let by = |pattern: &str| calendar::format(ticks, pattern, culture);
    let write = |piece: &Piece| match *piece {
        Piece::Quoted(text) => text.into(),
        Piece::Bare(separator @ ('/' | ':')) => by(&format!("%{separator}")),
        Piece::Bare(other) => other.to_string(),
        Piece::Token(written, (token, pattern)) => {
            let starts = |position: Option<usize>, letter| {
                position.and_then(|it| tokens.get(it)).is_some_and(|it| it.starts_with(letter))
            };
            let is_minute = starts(seen.checked_sub(1), 'h') || starts(Some(seen + 1), 's');
            seen += 1;
            match token {
                "m" | "mm" if is_minute => by(&pattern.to_lowercase()),
                "h" | "hh" if has_twelve_hours => by(&pattern.to_lowercase()),
                "am/pm" | "a/p" => written.split('/').nth((moment.hour() / 12) as usize).unwrap_or_default().into(),
                "ww" => week_number(day, SUNDAY).to_string(),
                "w" => (into_week(day, SUNDAY) + 1).to_string(),
                "y" => day.ordinal().to_string(),
                "q" => day.quarter().to_string(),
                "c" => calendar::general(ticks, culture),
                _ => by(pattern),
            }
        }
    };
    pieces.iter().map(write).collect()
}
