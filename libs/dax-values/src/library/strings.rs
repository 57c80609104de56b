//! Text. Positions and lengths count UTF-16 units, from 1.

use super::{ANY, Arguments, Function, function, some};
use crate::arithmetic::{MAX_TEXT, bounded, too_long};
use crate::{Error, Operator, Result, Type, Value};

pub const ALL: &[Function] = &[
    function("CONCATENATE", 2, 2, |a| some(Operator::Concatenate.apply(a.value(0), a.value(1))?)),
    function("COMBINEVALUES", 3, ANY, |a| {
        some(bounded(Vec::from_iter((1..a.0.len()).map(|it| a.text(it))).join(&a.text(0)))?)
    }),
    function("LEN", 1, 1, |a| some(a.text(0).encode_utf16().count())).keeping_blank(),
    function("LOWER", 1, 1, |a| some(a.text(0).to_lowercase())).keeping_blank(),
    function("UPPER", 1, 1, |a| some(String::from_iter(a.text(0).chars().map(capital)))).keeping_blank(),
    function("TRIM", 1, 1, |a| some(Vec::from_iter(a.text(0).split(' ').filter(|it| !it.is_empty())).join(" ")))
        .keeping_blank(),
    function("EXACT", 2, 2, |a| some(a.text(0) == a.text(1))),
    function("LEFT", 1, 2, |a| Ok(part(&a.text(0), 0, a.integer_or(1, 1)?).map(Into::into))).keeping_blank(),
    function("RIGHT", 1, 2, |a| {
        let (text, length) = (a.text(0), a.integer_or(1, 1)?);
        Ok(part(&text, (text.encode_utf16().count() as i64).saturating_sub(length).max(0), length).map(Into::into))
    })
    .keeping_blank(),
    function("MID", 3, 3, |a| Ok(part(&a.text(0), a.integer(1)?.saturating_sub(1), a.integer(2)?).map(Into::into)))
        .keeping_blank(),
    function("REPLACE", 4, 4, |a| {
        let (text, start, length) = (a.text(0), a.integer(1)?.saturating_sub(1), a.integer(2)?);
        let around = part(&text, 0, start).zip(part(&text, start.saturating_add(length), i64::MAX));
        around.filter(|_| length >= 0).map(|(before, after)| bounded(before + &a.text(3) + &after)).transpose()
    }),
    function("REPT", 2, 2, |a| match usize::try_from(a.integer(1)?) {
        Ok(times) if a.text(0).chars().count().saturating_mul(times) > MAX_TEXT => Err(too_long()),
        times => Ok(times.ok().map(|it| a.text(0).repeat(it).into())),
    })
    .keeping_blank(),
    function("SUBSTITUTE", 3, 4, substitute).keeping_blank(),
    function("UNICHAR", 1, 1, |a| {
        let character = u32::try_from(a.integer(0)?).ok().and_then(char::from_u32);
        let is_valid = |it: &char| matches!(it, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..);
        Ok(character.filter(is_valid).map(|it| it.to_string().into()))
    }),
    function("UNICODE", 1, 1, |a| some(a.text(0).chars().next().map(u32::from))),
    function("FIND", 2, 4, |a| find(a, "FIND", position)),
    function("SEARCH", 2, 4, |a| find(a, "SEARCH", wildcard_position)),
    function("CONTAINSSTRING", 2, 2, |a| some(wildcard_position(&a.text(0), &a.text(1)).is_some())),
    function("CONTAINSSTRINGEXACT", 2, 2, |a| some(position(&a.text(0), &a.text(1)).is_some())),
    function("PATHLENGTH", 1, 1, |a| some(a.text(0).split('|').count())).keeping_blank(),
    function("PATHCONTAINS", 2, 2, |a| {
        some(a.text(0).split('|').any(|it| Value::from(it) == a.text(1).as_ref().into()))
    }),
    function("PATHITEM", 2, 3, |a| path_item(a, a.text(0).split('|'))).keeping_blank(),
    function("PATHITEMREVERSE", 2, 3, |a| path_item(a, a.text(0).rsplit('|'))).keeping_blank(),
];

/// One letter for one, so that ß stays.
fn capital(letter: char) -> char {
    let mut capitals = letter.to_uppercase();
    if capitals.len() == 1 { capitals.next().unwrap_or(letter) } else { letter }
}

fn part(text: &str, skip: i64, length: i64) -> Option<String> {
    let size = |it: i64| (it >= 0).then(|| usize::try_from(it).unwrap_or(usize::MAX));
    Some(String::from_utf16_lossy(&Vec::from_iter(text.encode_utf16().skip(size(skip)?).take(size(length)?))))
}

fn substitute(a: &Arguments) -> Result<Option<Value>> {
    let (text, old, new) = (a.text(0), a.text(1), a.text(2));
    let mut found = text.match_indices(old.as_ref()).map(|it| it.0);
    match a.given(3).map(Value::integer).transpose()? {
        Some(..1) => Ok(None),
        _ if old.is_empty() => some(text.as_ref()),
        Some(instance) => match found.nth(usize::try_from(instance - 1).unwrap_or(usize::MAX)) {
            Some(at) => some(bounded([&text[..at], &new, &text[at + old.len()..]].concat())?),
            None => some(text.as_ref()),
        },
        None if found.count().saturating_mul(new.chars().count()) > MAX_TEXT => Err(too_long()),
        None => some(bounded(text.replace(old.as_ref(), &new))?),
    }
}

/// The units before the first match.
fn position(within: &str, wanted: &str) -> Option<usize> {
    Some(within[..within.find(wanted)?].encode_utf16().count())
}

/// Likewise in any letter case, with `?`, `*`, and `~` before either to mean itself.
fn wildcard_position(within: &str, pattern: &str) -> Option<usize> {
    let (text, mut pattern) = (Vec::from_iter(within.chars().map(capital)), pattern.chars().map(capital).peekable());
    let mut pieces = vec![Vec::new()];
    while let Some(next) = pattern.next() {
        let literal = match next {
            '*' => {
                pieces.push(Vec::new());
                continue;
            }
            '~' => pattern.next_if(|it| "?*~".contains(*it)).or(Some('~')),
            other => Some(other).filter(|it| *it != '?'),
        };
        pieces.last_mut()?.push(literal);
    }
    let (mut first, mut from) = (None, 0);
    for piece in pieces {
        let fits =
            |at: &usize| piece.iter().zip(&text[*at..]).all(|(wanted, found)| wanted.is_none_or(|it| it == *found));
        let at = (from..=text.len().checked_sub(piece.len())?).find(fits)?;
        (first, from) = (first.or(Some(at)), at + piece.len());
    }
    Some(text[..first?].iter().map(|it| it.len_utf16()).sum())
}

fn find(a: &Arguments, name: &str, locate: fn(&str, &str) -> Option<usize>) -> Result<Option<Value>> {
    let start = a.integer_or(2, 1)?;
    let Some(rest) = part(&a.text(1), start.saturating_sub(1), i64::MAX) else { return Ok(None) };
    let found = locate(&rest, &a.text(0)).map(|it| Value::from(start + it as i64)).or(a.given(3).cloned());
    let missing = || format!("The search Text provided to function '{name}' could not be found in the given text.");
    some(found.ok_or_else(|| Error::value(missing()))?)
}

fn path_item<'a>(a: &Arguments, mut items: impl Iterator<Item = &'a str>) -> Result<Option<Value>> {
    let item = Value::from(usize::try_from(a.integer(1)?.saturating_sub(1)).ok().and_then(|it| items.nth(it)));
    some(if ["INTEGER", "1"].contains(&a.text(2).as_ref()) { item.convert(Type::Integer)? } else { item })
}
