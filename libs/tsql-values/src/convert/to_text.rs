//! Any value as text.

use super::numbers::{float_too_large, significant};
use super::{check_not_stored, unknown_style};
use crate::access::Access;
use crate::error::overflow;
use crate::language::Language;
use crate::text::Encoding;
use crate::{Conversion, Result, SqlType, TextType, Value, time};
use dotnet_format::{Culture, Number};

/// Whether every value of `from` is one of `to` as it stands.
pub(super) fn holds(from: TextType, to: TextType) -> bool {
    let encoding = to.encoding();
    if encoding == Encoding::Latin && from.encoding() != encoding {
        return false;
    }
    match to.length {
        None => true,
        Some(_) if to.is_fixed => from.is_fixed && from.length == to.length && from.encoding() == encoding,
        Some(length) => from.length_in(encoding).is_some_and(|needed| needed <= length.into()),
    }
}

pub(super) fn convert(
    from: SqlType,
    value: &Value,
    style: Option<i64>,
    to: TextType,
    how: &Conversion,
    language: &Language,
) -> Result<Value> {
    let (encoding, printed) = (
        to.encoding(),
        match value {
            Value::Text(_) => None,
            Value::Bytes(bytes) if from.is_binary() => Some(from_binary(bytes, style.unwrap_or(0), to, how)?),
            _ => Some(print(from, value, style, SqlType::Text(to), language)?),
        },
    );
    let text = encoding.admit(printed.as_deref().unwrap_or(value.text()));
    let Some(length) = to.length.map(usize::from) else { return to.finish(text.into_owned()) };
    let mut kept = encoding.cut(&text, length);
    if !text[kept.len()..].trim_start_matches(' ').is_empty() {
        match from {
            SqlType::TinyInt | SqlType::SmallInt | SqlType::Int if !to.is_unicode => kept = "*",
            _ if from.is_number() || from == SqlType::Guid => return Err(too_long(from, value, to)),
            _ => check_not_stored(how, kept)?,
        }
    }
    let padding = " ".repeat(if to.is_fixed { length.saturating_sub(encoding.size(kept)) } else { 0 });
    Ok(Value::Text(if from.is_money() { padding + kept } else { [kept, &padding].concat() }))
}

fn too_long(from: SqlType, value: &Value, to: TextType) -> crate::SqlError {
    let (is_unicode, to) = (to.is_unicode, SqlType::Text(to));
    let no_room = "There is insufficient result space to convert a";
    match from {
        _ if is_unicode => overflow("expression", to),
        SqlType::Decimal { .. } => overflow("numeric", to).with_state(5),
        SqlType::Real | SqlType::Float => float_too_large(value.float(), to),
        SqlType::Money => error!(234, "{no_room} money value to varchar."),
        SqlType::SmallMoney => error!(292, "{no_room} smallmoney value to varchar."),
        SqlType::Guid => error!(8170, "Insufficient result space to convert uniqueidentifier value to char."),
        _ => overflow("expression", to),
    }
}

fn from_binary(bytes: &[u8], style: i64, to: TextType, how: &Conversion) -> Result<String> {
    let prefix = match style {
        0 => return Ok(to.encoding().decode(bytes)),
        1 => "0x",
        2 => "",
        _ => return Err(unknown_style(style, SqlType::varbinary(None), SqlType::Text(to))),
    };
    // No byte is cut in half.
    let room = to
        .length
        .filter(|_| !matches!(how, Conversion::Store { .. }))
        .map(|it| usize::from(it).saturating_sub(prefix.len()) / 2);
    let bytes = &bytes[..bytes.len().min(room.unwrap_or(usize::MAX))];
    to.check_size(bytes.len() * 2)?;
    Ok(format!("{prefix}{}", hex::encode_upper(bytes)))
}

/// Of any type but text and binary data, at its full length.
pub(crate) fn print(
    from: SqlType,
    value: &Value,
    style: Option<i64>,
    to: SqlType,
    language: &Language,
) -> Result<String> {
    let exact =
        |format| Number::Decimal(value.exact(), from.scale()).format(format, Culture::invariant()).unwrap_or_default();
    Ok(match (from, style.unwrap_or(0)) {
        _ if from.is_temporal() => time::write(from, value, style, to, language)?,
        (SqlType::Guid, _) => guid(value.bytes()),
        (SqlType::Real | SqlType::Float, 1) | (SqlType::Real, 126) => scientific(value.float(), 8),
        (SqlType::Real | SqlType::Float, 2 | 126) => scientific(value.float(), 16),
        (SqlType::Real | SqlType::Float, 3) => scientific(value.float(), 17),
        (SqlType::Real | SqlType::Float, _) => general(value.float()),
        (SqlType::Money | SqlType::SmallMoney, 1) => exact("N2"),
        (SqlType::Money | SqlType::SmallMoney, 2 | 126) | (SqlType::Decimal { .. }, _) => exact("G"),
        (SqlType::Money | SqlType::SmallMoney, _) => exact("F2"),
        _ => value.int().to_string(),
    })
}

pub(super) fn guid(bytes: &[u8]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode_upper(bytes.get(part).unwrap_or_default())).join("-")
}

pub(crate) fn scientific(value: f64, count: usize) -> String {
    let (digits, exponent) = significant(value, count);
    format!("{}{}.{}e{exponent:+04}", if value < 0.0 { "-" } else { "" }, &digits[..1], &digits[1..])
}

/// At most six digits, with an exponent only where it is needed.
fn general(value: f64) -> String {
    let (digits, exponent) = significant(value, 6);
    let (digits, whole, suffix) = match exponent {
        0..6 => (digits, exponent as usize + 1, String::new()),
        -4..0 => ("0".repeat(-exponent as usize) + &digits, 1, String::new()),
        _ => (digits, 1, format!("e{exponent:+04}")),
    };
    let (sign, fraction) = (if value < 0.0 { "-" } else { "" }, digits[whole..].trim_end_matches('0'));
    format!("{sign}{}{}{fraction}{suffix}", &digits[..whole], if fraction.is_empty() { "" } else { "." })
}
