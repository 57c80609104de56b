//! Strings. Positions and lengths are in characters.

use crate::function::{Arguments, some};
use crate::{Function, Value};
use relational::search::{Edge, Search};

pub const FUNCTIONS: &[Function] = &[
    Function::new("strlen", "string -> long", |a| some(a.text(0).chars().count())),
    Function::new("string_size", "string -> long", |a| some(a.text(0).len())),
    Function::new("tolower", "text -> string", |a| some(a.text(0).to_lowercase())),
    Function::new("toupper", "text -> string", |a| some(a.text(0).to_uppercase())),
    Function::new("strcat", "text text* -> string", |a| join(a, a.values, "")),
    Function::new("strcat_delim", "text text text text* -> string", |a| join(a, &a.values[1..], a.text(0))),
    Function::new("strcat_array array_strcat", "dynamic text -> string", |a| join(a, a.any(0).elements(), a.text(1))),
    Function::new("strcmp", "string string -> long", |a| some(a.text(0).cmp(a.text(1)) as i64)),
    Function::new("strrep", "text long text? -> string", |a| {
        let count = a.long(1)?.max(0);
        a.bytes(count.saturating_mul((a.text(0).len() + a.text(2).len()).max(1) as i64))?;
        some(vec![a.text(0); count as usize].join(a.text(2)))
    }),
    Function::new("substring", "text long long? -> string", |a| {
        let start = if a.long(1)? < 0 { a.long(1)? + a.text(0).chars().count() as i64 } else { a.long(1)? };
        let length = a.long_or(2, i64::MAX)?.clamp(0, a.text(0).len() as i64) as usize;
        some(String::from_iter(a.text(0).chars().skip(start.try_into().ok()?).take(length)))
    }),
    Function::new("reverse", "text -> string", |a| some(String::from_iter(a.text(0).chars().rev()))),
    Function::new("split", "text string long? -> dynamic", split),
    Function::new("indexof", "text text long? long? long? -> long", |a| {
        let (text, wanted) = (Vec::from_iter(a.text(0).chars()), Vec::from_iter(a.text(1).chars()));
        index_of(a, &text, &wanted)
    }),
    Function::new("replace_string", "string string string -> string", |a| replace(a, &[(a.text(1), Some(a.text(2)))])),
    Function::new("replace_strings", "string dynamic dynamic -> string", |a| {
        let pairs = a.array(1)?.iter().zip(a.array(2)?).filter_map(|it| Some((it.0.as_str()?, it.1.as_str())));
        replace(a, &Vec::from_iter(pairs))
    }),
    Function::new("translate", "string string string -> string", |a| {
        let swap = |character| match a.text(0).chars().position(|it| it == character) {
            Some(place) => a.text(1).chars().nth(place).or(a.text(1).chars().last()),
            None => Some(character),
        };
        some(String::from_iter(a.text(2).chars().filter_map(swap)))
    }),
    Function::new("has_any_index", "string dynamic -> long", |a| {
        let term =
            |it: &Value| Search { needle: it.text().into(), start: Edge::Term, end: Edge::Term, ignores_case: true };
        some(a.array(1)?.iter().position(|it| term(it).searcher().is_in(a.text(0))).map_or(-1, |it| it as i64))
    }),
    Function::new("isascii", "string -> bool", |a| some(a.text(0).is_ascii())),
    // Text that is not UTF-8 is refused on its way in.
    Function::new("isutf8", "string -> bool", |_| some(true)),
    Function::new("unicode_codepoints_from_string to_utf8", "string -> dynamic", |a| {
        Some(Value::array(a.text(0).chars().map(u32::from)))
    }),
    Function::new("unicode_codepoints_to_string make_string", "any any* -> string", |a| {
        some(a.rest(0).map(|it| char::from_u32(it.as_long()?.try_into().ok()?)).collect::<Option<String>>())
    }),
    Function::new("format_bytes", "real long? string? -> string", format_bytes),
    Function::new("assert", "bool string -> bool", |a| match a.any(0).as_bool() {
        Some(true) => some(true),
        _ => a.fail(format_args!("failed with the message '{}'", a.text(1))),
    }),
];

fn join(arguments: &Arguments, values: &[Value], between: &str) -> Option<Value> {
    let texts = Vec::from_iter(values.iter().map(Value::text));
    arguments.bytes(texts.iter().map(|it| (it.len() + between.len()) as i64).sum())?;
    some(texts.join(between))
}

fn split(arguments: &Arguments) -> Option<Value> {
    let pieces: Vec<&str> = match (arguments.text(0), arguments.text(1)) {
        (text, "") => text.split_inclusive(|_| true).collect(),
        (text, delimiter) => text.split(delimiter).collect(),
    };
    match arguments.long_or(2, -1)? {
        ..0 => Some(Value::array(pieces)),
        index => Some(Value::array(usize::try_from(index).ok().and_then(|it| pieces.get(it).copied()))),
    }
}

/// The third to fifth arguments are a start, a length and an occurrence.
pub(super) fn index_of<T: PartialEq>(arguments: &Arguments, all: &[T], wanted: &[T]) -> Option<Value> {
    let (start, length, occurrence) = (arguments.long_or(2, 0)?, arguments.long_or(3, -1)?, arguments.long_or(4, 1)?);
    if length < -1 || occurrence < 0 {
        return None;
    }
    let count = all.len() as i64;
    let start = if start < 0 { (start + count).max(0) } else { start };
    // The length counts from where the search for each occurrence starts.
    let next = |start: i64| {
        let end = if length < 0 { count } else { start.saturating_add(length).min(count) };
        (start..=end - wanted.len() as i64).find(|it| all[*it as usize..].starts_with(wanted))
    };
    let mut found = std::iter::successors(next(start), |it| next(it + 1));
    some(usize::try_from(occurrence - 1).ok().and_then(|it| found.nth(it)).unwrap_or(-1))
}

/// A pair sees only what those before it have left alone. With no replacement, a match stays as it is.
fn replace(arguments: &Arguments, pairs: &[(&str, Option<&str>)]) -> Option<Value> {
    let mut pieces = vec![(arguments.text(0), false)];
    for (old, new) in pairs.iter().filter(|it| !it.0.is_empty()) {
        for (piece, is_final) in std::mem::take(&mut pieces) {
            let parts = piece.splitn(if is_final { 1 } else { usize::MAX }, old);
            pieces.extend(parts.flat_map(|it| [(new.unwrap_or(old), true), (it, is_final)]).skip(1));
        }
    }
    arguments.bytes(pieces.iter().map(|it| it.0.len() as i64).sum())?;
    some(String::from_iter(pieces.into_iter().map(|it| it.0)))
}

fn format_bytes(arguments: &Arguments) -> Option<Value> {
    const UNITS: [&str; 7] = ["Bytes", "KB", "MB", "GB", "TB", "PB", "EB"];
    let size = arguments.real(0)?;
    let power = match arguments.text(2) {
        "" => ((size.abs().log2() / 10.0) as usize).min(UNITS.len() - 1),
        name => UNITS.iter().position(|it| it.eq_ignore_ascii_case(name))?,
    };
    let digits = arguments.long_or(1, 0)?.clamp(0, 15) as i32;
    some(format!(
        "{} {}",
        relational::lenient::Math::Round(digits).of(size / 1024_f64.powi(power as i32)),
        UNITS[power]
    ))
}
