//! Text in SQL Server's three encodings. A value is always a Rust string; its type says how it is measured.
//!
//! A string cannot hold half of a surrogate pair, so each half has a stand-in at the end of the last private-use
//! plane. A function that counts UTF-16 units splits pairs into stand-ins, and joins those that meet in its result.

mod code_page;

use crate::types::check_size;
use crate::{Result, TextType, Value};
use std::borrow::Cow;

/// From a surrogate to its stand-in.
const STAND_IN_SHIFT: u32 = 0x10_f800 - 0xd800;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Encoding {
    /// Code page 1252.
    Latin,
    Utf8,
    Utf16,
}

impl Encoding {
    fn width(self, character: char) -> usize {
        match self {
            Self::Latin => 1,
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => {
                if code(character) > 0xffff {
                    2
                } else {
                    1
                }
            }
        }
    }

    /// In the unit of a type's length.
    pub fn size(self, text: &str) -> usize {
        if self == Self::Utf8 || text.is_ascii() { text.len() } else { text.chars().map(|it| self.width(it)).sum() }
    }

    /// As many whole characters as fit.
    pub fn cut(self, text: &str, most: usize) -> &str {
        if text.len() <= most {
            return text;
        }
        let mut size = 0;
        let end = text.char_indices().find(|(_, character)| {
            size += self.width(*character);
            size > most
        });
        end.map_or(text, |(end, _)| &text[..end])
    }

    /// With the nearest character, or `?`, for each that the encoding lacks.
    pub fn admit(self, text: &str) -> Cow<'_, str> {
        if self == Self::Latin && !text.is_ascii() { self.decode(&self.encode(text)).into() } else { text.into() }
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Latin => units(text).map(code_page::encode).collect(),
            Self::Utf8 => text.into(),
            Self::Utf16 => units(text).flat_map(u16::to_le_bytes).collect(),
        }
    }

    pub fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Latin => bytes.iter().copied().map(code_page::decode).collect(),
            Self::Utf8 => String::from_utf8_lossy(bytes).into_owned(),
            Self::Utf16 => {
                from_units(bytes.chunks(2).map(|it| it.iter().rev().fold(0, |unit, byte| unit << 8 | u16::from(*byte))))
            }
        }
    }
}

impl TextType {
    pub(crate) fn encoding(self) -> Encoding {
        match (self.is_unicode, self.collation.is_utf8()) {
            (true, _) => Encoding::Utf16,
            (false, true) => Encoding::Utf8,
            (false, false) => Encoding::Latin,
        }
    }

    pub(crate) fn splits_pairs(self) -> bool {
        self.is_unicode && !self.collation.is_supplementary()
    }

    /// The length that holds any value of this type in another encoding, or none for `max`.
    pub(crate) fn length_in(self, encoding: Encoding) -> Option<usize> {
        let factor = if encoding == Encoding::Utf8 && self.encoding() != Encoding::Utf8 { 3 } else { 1 };
        self.length.map(|length| usize::from(length) * factor)
    }

    /// A function's result: cut to this length, or refused if it is too long for `max`.
    pub(crate) fn finish(self, mut text: String) -> Result<Value> {
        if self.is_unicode && has_pairs(&text) {
            text = from_units(units(&text));
        }
        match self.length {
            Some(length) => text.truncate(self.encoding().cut(&text, length.into()).len()),
            None => self.check_size(self.encoding().size(&text))?,
        }
        Ok(Value::Text(text))
    }

    /// Fails if this many units would not fit in `max`.
    pub(crate) fn check_size(self, size: usize) -> Result<()> {
        check_size(size.saturating_mul(self.unit_bytes()))
    }
}

/// Builds a result that may be far longer than the operands, and stops growing once it is too long for its type.
pub(crate) struct Builder {
    text: String,
    size: usize,
    result: TextType,
}

impl Builder {
    pub fn new(result: TextType) -> Self {
        Self { text: String::new(), size: 0, result }
    }

    /// Says whether there is room for more.
    pub fn push(&mut self, text: &str) -> bool {
        if self.size <= self.result.capacity() {
            self.size += self.result.encoding().size(text);
            self.text.push_str(text);
        }
        self.size <= self.result.capacity()
    }

    /// For [`TextType::finish`].
    pub fn into_text(self) -> String {
        self.text
    }
}

/// The code point, or for a stand-in its surrogate.
pub(crate) fn code(character: char) -> u32 {
    if character >= '\u{10f800}' { u32::from(character) - STAND_IN_SHIFT } else { character.into() }
}

pub(crate) fn from_code(code: u32) -> Option<char> {
    char::from_u32(if (0xd800..0xe000).contains(&code) { code + STAND_IN_SHIFT } else { code })
}

pub(crate) fn units(text: &str) -> impl Iterator<Item = u16> {
    text.chars().flat_map(|character| {
        let mut pair = [code(character) as u16, 0];
        let count = if code(character) > 0xffff { character.encode_utf16(&mut pair).len() } else { 1 };
        pair.into_iter().take(count)
    })
}

pub(crate) fn from_units(units: impl IntoIterator<Item = u16>) -> String {
    let characters = char::decode_utf16(units);
    characters.filter_map(|it| it.map_or_else(|half| from_code(half.unpaired_surrogate().into()), Some)).collect()
}

/// Whole or in halves.
pub(crate) fn has_pairs(text: &str) -> bool {
    !text.is_ascii() && text.bytes().any(|byte| byte >= 0xf0)
}

pub(crate) fn split_pairs(text: &str) -> String {
    units(text).filter_map(|unit| from_code(unit.into())).collect()
}

/// Before and after this many characters.
pub(crate) fn split_at(text: &str, characters: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at))
}
