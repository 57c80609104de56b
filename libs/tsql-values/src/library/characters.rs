//! Functions of single characters, and those that rewrite a text character by character.

use super::{Call, Entry, UTF8_ROOM};
use crate::access::Access;
use crate::text::{self, Builder, Encoding};
use crate::{Function, Result, SqlType, TextType, Value, json};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("UPPER", 1..=1, |call| {
        rewrite(call, UTF8_ROOM, |text| text.chars().map(|it| single(it, it.to_uppercase())).collect())
    }),
    ("LOWER", 1..=1, |call| {
        rewrite(call, UTF8_ROOM, |text| text.chars().map(|it| single(it, it.to_lowercase())).collect())
    }),
    ("REVERSE", 1..=1, |call| rewrite(call, 1, |text| text.chars().rev().collect())),
    ("ASCII", 1..=1, ascii),
    ("UNICODE", 1..=1, unicode),
    ("CHAR", 1..=1, character),
    ("NCHAR", 1..=1, national_character),
    ("QUOTENAME", 1..=2, quote_name),
    ("STRING_ESCAPE", 2..=2, escape),
    ("UNISTR", 1..=2, unescape),
];

/// SQL Server changes the case of a letter only where that gives one letter, and leaves the micro sign alone.
fn single(character: char, mut changed: impl ExactSizeIterator<Item = char>) -> char {
    match character {
        'İ' if changed.len() == 2 => 'i',
        'µ' | 'ƒ' => character,
        _ if changed.len() == 1 => changed.next().unwrap_or(character),
        _ => character,
    }
}

/// In UTF-8, the result is declared `growth` times as long.
fn rewrite(call: &Call, growth: usize, change: fn(&str) -> String) -> Result<Function> {
    let kind = call.text(0);
    let growth = if call.data_type(0).is_text() && kind.encoding() == Encoding::Utf8 { growth } else { 1 };
    let result = kind.sized(kind.length.map(|length| usize::from(length) * growth));
    Ok(call
        .takes([SqlType::Text(kind)])?
        .by_characters(kind, SqlType::Text(result), move |it| Ok(change(it[0].text()).into())))
}

fn ascii(call: &Call) -> Result<Function> {
    let kind = TextType { is_unicode: false, ..call.text(0).varying(None) };
    if call.data_type(0).is_binary() {
        return Ok(call
            .as_given()?
            .strict(SqlType::Int, |it| Ok(it[0].bytes().first().map(|it| i32::from(*it)).into())));
    }
    Ok(call.takes([SqlType::Text(kind)])?.strict(SqlType::Int, move |it| {
        Ok(kind.encoding().encode(text::split_at(it[0].text(), 1).0).first().map(|byte| i32::from(*byte)).into())
    }))
}

fn unicode(call: &Call) -> Result<Function> {
    let kind = TextType { is_unicode: true, ..call.text(0).varying(None) };
    let code = |it: &[Value]| Ok(it[0].text().chars().next().map(|it| i64::from(text::code(it))).into());
    Ok(call.takes([SqlType::Text(kind)])?.by_characters(kind, SqlType::Int, code))
}

fn character(call: &Call) -> Result<Function> {
    let result = TextType { is_fixed: true, ..call.varchar(Some(1)) };
    Ok(call.takes([SqlType::Int])?.strict(SqlType::Text(result), move |it| {
        let byte =
            u8::try_from(it[0].int()).ok().filter(|byte| byte.is_ascii() || result.encoding() == Encoding::Latin);
        Ok(byte.map(|byte| Encoding::Latin.decode(&[byte])).into())
    }))
}

fn national_character(call: &Call) -> Result<Function> {
    let is_short = call.nvarchar(None).splits_pairs();
    let result = TextType { is_fixed: is_short, ..call.nvarchar(Some(if is_short { 1 } else { 2 })) };
    Ok(call.takes([SqlType::Int])?.strict(SqlType::Text(result), move |it| {
        let code = u32::try_from(it[0].int()).ok().filter(|code| *code <= 0xffff || !is_short);
        Ok(code.and_then(text::from_code).map(String::from).into())
    }))
}

fn quote_name(call: &Call) -> Result<Function> {
    let kind = TextType { is_unicode: true, ..call.text(0).varying(None) };
    Ok(call.takes([SqlType::Text(kind); 2])?.strict(SqlType::Text(kind.varying(Some(258))), |it| {
        let mark = it.get(1).and_then(|it| it.text().chars().next()).unwrap_or('[');
        let pair = ["[]", "''", "\"\"", "()", "<>", "{}", "``"].into_iter().find(|pair| pair.contains(mark));
        let pair = pair.filter(|_| Encoding::Utf16.size(it[0].text()) <= 128).map(|pair| pair.split_at(1));
        Ok(pair.map(|(open, close)| format!("{open}{}{close}", it[0].text().replace(close, &close.repeat(2)))).into())
    }))
}

fn escape(call: &Call) -> Result<Function> {
    call.require([0], SqlType::is_text)?;
    call.insist(1, SqlType::is_text)?;
    let result = TextType { is_unicode: true, ..call.text(0).varying(None) };
    Ok(call.as_given()?.strict(SqlType::Text(result), move |it| {
        if !it[1].text().trim_end_matches(' ').eq_ignore_ascii_case("json") {
            return Err(error!(13622, "An invalid value was specified for argument 2."));
        }
        let mut out = Builder::new(result);
        json::escape(it[0].text(), &mut out);
        result.finish(out.into_text())
    }))
}

fn unescape(call: &Call) -> Result<Function> {
    call.require(0..2, SqlType::is_text)?;
    let result = call.text(0);
    if result.encoding() == Encoding::Latin && call.data_type(0).is_text() {
        return Err(error!(
            9844,
            "The char/varchar input type uses an unsupported collation. Only a UTF8 collation is supported with \
             char/varchar input type in UNISTR function."
        ));
    }
    Ok(call.as_given()?.strict(SqlType::Text(result), move |it| {
        let written = it.get(1).map_or("\\", Access::text);
        let mark = written
            .parse()
            .ok()
            .filter(|it: &char| it.is_ascii_graphic() && !it.is_ascii_hexdigit() && !"+'\"".contains(*it));
        let mark = mark.ok_or_else(|| error!(9843, "The Unicode escape character '{written}' is invalid."))?;
        let text = unescaped(it[0].text(), mark).ok_or_else(|| {
            error!(9841, "The Unicode escape sequence is invalid. It must be of the form {mark}xxxx or {mark}+xxxxxx.")
        })?;
        result.finish(text::from_units(text::units(&text)))
    }))
}

fn unescaped(mut text: &str, mark: char) -> Option<String> {
    let mut out = String::new();
    while let Some((plain, rest)) = text.split_once(mark) {
        out += plain;
        if let Some(rest) = rest.strip_prefix(mark) {
            out.push(mark);
            text = rest;
            continue;
        }
        let digits;
        (digits, text) = rest.strip_prefix('+').map_or(rest.split_at_checked(4), |rest| rest.split_at_checked(6))?;
        out.push(text::from_code(u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?)?);
    }
    Some(out + text)
}
