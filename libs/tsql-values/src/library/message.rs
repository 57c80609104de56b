//! The `%` placeholders of `FORMATMESSAGE` and `RAISERROR`.

use super::{Call, Entry};
use crate::access::{Access, index};
use crate::text::split_at;
use crate::{Function, Result, SqlError, SqlType, Value};

pub(super) const FUNCTIONS: &[Entry] = &[("FORMATMESSAGE", 1..=21, format)];

/// In characters. A longer one ends in three dots.
const MAX_LENGTH: usize = 2047;

fn format(call: &Call) -> Result<Function> {
    call.require([0], |it| it.is_text() || it.is_integer())?;
    let types: Vec<SqlType> = call.types().skip(1).collect();
    Ok(call.as_given()?.lenient(SqlType::Text(call.nvarchar(Some(2048))), move |it| match &it[0] {
        Value::Text(text) => {
            Ok(format_message(text, &types.iter().copied().zip(it[1..].to_vec()).collect::<Vec<_>>())?.into())
        }
        Value::Integer(number @ 13_000..50_000) => {
            Err(SqlError::unsupported(format_args!("The text of message {number}")))
        }
        _ => Ok(Value::Null),
    }))
}

/// Fills in each `%[flags][width][.precision]type`. An argument that is null or missing is `(null)`.
pub fn format_message(mut format: &str, arguments: &[(SqlType, Value)]) -> Result<String> {
    let is_allowed = |it: SqlType| it.is_integer() || super::is_string(it) || it == SqlType::Null;
    if let Some(((data_type, _), at)) = arguments.iter().zip(1..).find(|((data_type, _), _)| !is_allowed(*data_type)) {
        return Err(error!(
            2748,
            "Cannot specify {} data type (parameter {at}) as a substitution parameter.",
            data_type.name()
        ));
    }
    let (mut out, mut arguments) = (String::new(), arguments.iter().zip(1..));
    while let Some((plain, rest)) = format.split_once('%').filter(|_| out.len() <= 4 * MAX_LENGTH) {
        out += plain;
        if let Some(rest) = rest.strip_prefix('%') {
            out.push('%');
            format = rest;
            continue;
        }
        let invalid = || error!(2787, "Invalid format specification: '%{}'.", split_at(rest, 100).0);
        let placeholder;
        (placeholder, format) =
            Placeholder::read(rest, || arguments.next().map_or(0, |((_, it), _)| it.int())).ok_or_else(invalid)?;
        out += &match arguments.next() {
            None | Some(((_, Value::Null), _)) => placeholder.pad("", "(null)"),
            Some(((data_type, value), at)) => placeholder.write(*data_type, value).ok_or_else(|| {
                error!(
                    2786,
                    "The data type of substitution parameter {at} does not match the expected type of the format \
                     specification."
                )
            })?,
        };
    }
    out += format;
    Ok(if out.chars().count() > MAX_LENGTH { format!("{}...", split_at(&out, MAX_LENGTH - 3).0) } else { out })
}

struct Placeholder<'a> {
    flags: &'a str,
    width: i64,
    precision: Option<usize>,
    is_wide: bool,
    letter: char,
}

impl<'a> Placeholder<'a> {
    /// From just after the `%`. A `*` takes its number from `next`.
    fn read(text: &'a str, mut next: impl FnMut() -> i64) -> Option<(Self, &'a str)> {
        let run =
            |text: &'a str, members: &str| text.split_at(text.find(|it| !members.contains(it)).unwrap_or(text.len()));
        let mut number = |text: &'a str| match (text.strip_prefix('*'), run(text, "0123456789")) {
            (Some(rest), _) => (next().clamp(-4096, 4096), rest),
            (None, (digits, rest)) => {
                (if digits.is_empty() { 0 } else { digits.parse().unwrap_or(4096).min(4096) }, rest)
            }
        };
        let (flags, rest) = run(text, "-+0# ");
        let (width, rest) = number(rest);
        let (precision, rest) =
            rest.strip_prefix('.').map(number).map_or((None, rest), |(it, rest)| (Some(index(it)), rest));
        let is_wide = rest.starts_with("I64");
        let mut rest = rest.strip_prefix("I64").or(rest.strip_prefix(['h', 'l'])).unwrap_or(rest).chars();
        let letter = rest.next().filter(|letter| "diosuxX".contains(*letter))?;
        Some((Self { flags, width, precision, is_wide, letter }, rest.as_str()))
    }

    fn write(&self, data_type: SqlType, value: &Value) -> Option<String> {
        let has = |flag| self.flags.contains(flag);
        let number = match (self.letter, value) {
            ('s', Value::Text(text)) => {
                return Some(self.pad("", split_at(text, self.precision.unwrap_or(MAX_LENGTH + 1)).0));
            }
            ('s', _) | (_, Value::Text(_)) => return None,
            (_, Value::Bytes(bytes)) => bytes.iter().fold(0, |all, byte| all << 8 | i64::from(*byte)),
            _ if self.is_wide != (data_type == SqlType::BigInt) => return None,
            _ => value.int(),
        };
        let bits = if self.is_wide { number as u64 } else { (number as u32).into() };
        let marked = |prefix| if has('#') && number != 0 { prefix } else { "" };
        let (prefix, digits) = match self.letter {
            'u' => ("", bits.to_string()),
            'o' => (marked("0"), format!("{bits:o}")),
            'x' => (marked("0x"), format!("{bits:x}")),
            'X' => (marked("0X"), format!("{bits:X}")),
            _ => {
                let sign = [("-", number < 0), ("+", has('+')), (" ", has(' '))].into_iter().find(|(_, holds)| *holds);
                (sign.map_or("", |(sign, _)| sign), number.unsigned_abs().to_string())
            }
        };
        let zeros = if has('0') && !has('-') { index(self.width).saturating_sub(prefix.len()) } else { 0 };
        Some(self.pad(prefix, &format!("{digits:0>0$}", self.precision.unwrap_or(zeros))))
    }

    fn pad(&self, prefix: &str, text: &str) -> String {
        let (text, width) = ([prefix, text].concat(), index(self.width.abs()));
        if self.flags.contains('-') || self.width < 0 { format!("{text:<width$}") } else { format!("{text:>width$}") }
    }
}
