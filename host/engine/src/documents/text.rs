//! Walks JSON as text, without building values. Malformed text gives odd slices, never a panic.

use serde::de::IgnoredAny;
use std::borrow::Cow;

/// Leaves room for a plugin to wrap a document and still parse it, since `serde_json` stops at 128.
pub(super) const MAX_DEPTH: usize = 100;

/// Why a value has no end.
#[derive(PartialEq)]
pub(super) enum Unended {
    CutShort,
    TooDeep,
}

/// Where the value that starts at `start` ends, going only by brackets and quotes. A bare word may end with the text.
#[inline(always)]
pub(super) fn value_end(bytes: &[u8], start: usize) -> Result<usize, Unended> {
    spaced_value_end(bytes, start, &mut false)
}

/// Also notes if there is white space between its tokens.
#[inline(always)]
pub(super) fn spaced_value_end(bytes: &[u8], start: usize, has_spaces: &mut bool) -> Result<usize, Unended> {
    let (mut at, mut depth) = (start, 0_usize);
    loop {
        match bytes.get(at).ok_or(Unended::CutShort)? {
            b'"' => at = string_end(bytes, at).ok_or(Unended::CutShort)?,
            b'{' | b'[' if depth == MAX_DEPTH => return Err(Unended::TooDeep),
            b'{' | b'[' => (at, depth) = (at + 1, depth + 1),
            b'}' | b']' if depth > 0 => (at, depth) = (at + 1, depth - 1),
            byte if depth > 0 => (at, *has_spaces) = (at + 1, *has_spaces | (*byte <= b' ')),
            _ => {
                let ends_word = |byte: &u8| is_space(*byte) || matches!(byte, b',' | b']' | b'}' | b'[' | b'{' | b'"');
                return Ok(bytes[at + 1..].iter().position(ends_word).map_or(bytes.len(), |length| at + 1 + length));
            }
        }
        if depth == 0 {
            return Ok(at);
        }
    }
}

/// Just past the quote that closes the one at `start`.
#[inline(always)]
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += quote_or_backslash(bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// Most strings end before `memchr` has started, so their first bytes are tested eight at a time.
#[inline(always)]
fn quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xFF;
    for (index, word) in bytes.as_chunks().0.iter().take(4).enumerate() {
        let marks_of = |byte: u8| {
            let zeroed = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            zeroed.wrapping_sub(ONES) & !zeroed & (ONES << 7)
        };
        if let marks @ 1.. = marks_of(b'"') | marks_of(b'\\') {
            return Some(8 * index + marks.trailing_zeros() as usize / 8);
        }
    }
    match bytes.len() {
        ..32 => bytes.iter().position(|byte| matches!(byte, b'"' | b'\\')),
        _ => memchr::memchr2(b'"', b'\\', bytes),
    }
}

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

pub(super) fn validate(text: &str) -> serde_json::Result<()> {
    serde_json::from_str::<IgnoredAny>(text).map(drop)
}

/// Appends valid JSON without the white space between its tokens.
pub(super) fn compact(text: &str, out: &mut String) {
    let (bytes, mut kept, mut at) = (text.as_bytes(), 0, 0);
    while let Some(&byte) = bytes.get(at) {
        if is_space(byte) {
            out.push_str(&text[kept..at]);
            kept = at + 1;
        }
        at = if byte == b'"' { string_end(bytes, at).unwrap_or(bytes.len()) } else { at + 1 };
    }
    out.push_str(&text[kept..]);
}

/// `text` as a document, if it is one JSON value.
pub(crate) fn compacted(text: &str) -> Option<String> {
    validate(text).ok()?;
    let mut document = String::with_capacity(text.len());
    compact(text, &mut document);
    value_end(document.as_bytes(), 0).is_ok().then_some(document)
}

/// Nothing unless `text` is a compact array.
pub(super) fn elements(text: &str) -> impl Iterator<Item = &str> {
    let mut at = if text.starts_with('[') { 1 } else { text.len() };
    std::iter::from_fn(move || {
        let end = (at + 1 < text.len()).then(|| value_end(text.as_bytes(), at))?.ok()?;
        text.get(std::mem::replace(&mut at, end + 1)..end)
    })
}

/// Keys, still quoted, and their values. Nothing unless `text` is an object.
pub(super) fn members(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut at = if text.starts_with('{') { 1 } else { text.len() };
    std::iter::from_fn(move || {
        let key = key_at(text, at)?;
        let value = value_after(text, at + key.len())?;
        at += key.len() + value.len() + 2;
        Some((key, value))
    })
}

/// The quoted key of a compact object that starts at `at`, if one does.
#[inline(always)]
pub(super) fn key_at(text: &str, at: usize) -> Option<&str> {
    text.get(at..string_end(text.as_bytes(), at).filter(|_| text.as_bytes()[at] == b'"')?)
}

/// The value after the colon at `colon`.
#[inline(always)]
pub(super) fn value_after(text: &str, colon: usize) -> Option<&str> {
    text.get(colon + 1..value_end(text.as_bytes(), colon + 1).ok()?)
}

/// The content of a string. Any other value stays as it is written, and so does a string with half a surrogate pair.
#[inline]
pub(super) fn unquoted(value: &str) -> Cow<'_, str> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(content) if quote_or_backslash(&value.as_bytes()[1..]) != Some(content.len()) => {
            serde_json::from_str(value).map_or(content.into(), Cow::Owned)
        }
        Some(content) => content.into(),
        None => value.into(),
    }
}
