//! Reading JSON, one value at a time.

use crate::{Result, SqlError, text};

pub(super) const MALFORMED: i32 = 13609;

const MAX_DEPTH: usize = 128;

/// In the order of the numbers that `OPENJSON` gives them.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Kind {
    Null,
    String,
    Number,
    Boolean,
    Array,
    Object,
}

impl Kind {
    pub fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Object)
    }
}

/// A value that is well formed.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub kind: Kind,
    /// As it is written.
    pub raw: &'a str,
    pub start: usize,
}

impl<'a> Item<'a> {
    pub fn end(&self) -> usize {
        self.start + self.raw.len()
    }

    /// A string without its quotes and escapes, and any other value as it is written. Null has none.
    pub fn text(&self) -> Option<String> {
        if self.kind != Kind::String {
            return (self.kind != Kind::Null).then(|| self.raw.to_owned());
        }
        let (mut rest, mut out) = (&self.raw[1..self.raw.len() - 1], String::new());
        while let Some((plain, after)) = rest.split_once('\\') {
            let (character, length) = escaped(after)?;
            out.extend(plain.chars().chain([character]));
            rest = &after[length..];
        }
        out += rest;
        Some(if text::has_pairs(&out) { text::from_units(text::units(&out)) } else { out })
    }

    /// Whether it is a string with this text.
    pub fn is(&self, name: &str) -> bool {
        if self.raw.contains('\\') {
            self.text().is_some_and(|text| text == name)
        } else {
            self.raw.get(1..self.raw.len() - 1) == Some(name)
        }
    }

    /// Of an object or an array, with the name of each if it has one. Their places count from this item's start.
    pub fn children(&self) -> Result<Vec<(Option<Item<'a>>, Item<'a>)>> {
        let (mut scanner, mut children) = (Scanner::new(self.raw), Vec::new());
        scanner.each(|scanner, name| scanner.item().map(|item| children.push((name, item))).map(|()| true))?;
        Ok(children)
    }
}

/// What follows a backslash, and how many bytes that takes.
fn escaped(text: &str) -> Option<(char, usize)> {
    if let Some(digits) = text.strip_prefix('u') {
        let digits = digits.get(..4).filter(|digits| !digits.starts_with('+'))?;
        return Some((text::from_code(u32::from_str_radix(digits, 16).ok()?)?, 5));
    }
    Some((char::from(b"\"\\/\x08\x0c\n\r\t"["\"\\/bfnrt".find(text.chars().next()?)?]), 1))
}

/// The character at an offset and its position, as errors give them.
pub(super) fn unexpected(text: &str, at: usize) -> String {
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    format!(
        "Unexpected character '{}' is found at position {}.",
        after.chars().next().unwrap_or('.'),
        text::units(before).count()
    )
}

pub(super) struct Scanner<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0 }
    }

    pub fn malformed(&self) -> SqlError {
        error!(MALFORMED, "JSON text is not properly formatted. {}", unexpected(self.text, self.at))
    }

    /// The next byte that is no space.
    pub fn peek(&mut self) -> Option<u8> {
        self.skip(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
        self.text.as_bytes().get(self.at).copied()
    }

    fn skip(&mut self, belongs: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.text.as_bytes()[start..].iter().take_while(|byte| belongs(**byte)).count();
        &self.text[start..self.at]
    }

    fn eat(&mut self, wanted: u8) -> bool {
        let is_next = self.peek() == Some(wanted);
        self.at += usize::from(is_next);
        is_next
    }

    pub fn end(&mut self) -> Result<()> {
        if self.peek().is_none() { Ok(()) } else { Err(self.malformed()) }
    }

    pub fn item(&mut self) -> Result<Item<'a>> {
        let (first, start) = (self.peek(), self.at);
        let kind = match first {
            Some(b'{') => self.each(|scanner, _| scanner.item().map(|_| true)).map(|_| Kind::Object)?,
            Some(b'[') => self.each(|scanner, _| scanner.item().map(|_| true)).map(|_| Kind::Array)?,
            Some(b'"') => self.string()?,
            _ => match self.skip(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.')) {
                "null" => Kind::Null,
                "true" | "false" => Kind::Boolean,
                word if is_number(word) => Kind::Number,
                _ => return Err(Self { at: start, ..*self }.malformed()),
            },
        };
        Ok(Item { kind, raw: &self.text[start..self.at], start })
    }

    fn string(&mut self) -> Result<Kind> {
        let invalid = Self { ..*self };
        self.at += 1;
        loop {
            self.skip(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            let rest = &self.text[self.at..];
            if rest.starts_with('"') {
                self.at += 1;
                return Ok(Kind::String);
            }
            self.at += 1 + rest.strip_prefix('\\').and_then(escaped).ok_or_else(|| invalid.malformed())?.1;
        }
    }

    /// Goes through the object or array that is next. `visit` gets each member's name, reads its value, and says
    /// whether to go on. This gives whether the end was reached.
    pub fn each(&mut self, mut visit: impl FnMut(&mut Self, Option<Item<'a>>) -> Result<bool>) -> Result<bool> {
        let close = if self.peek() == Some(b'{') { b'}' } else { b']' };
        (self.at, self.depth) = (self.at + 1, self.depth + 1);
        if self.depth > MAX_DEPTH + 1 || (self.depth > MAX_DEPTH && self.peek() != Some(close)) {
            return Err(error!(13606, "JSON text that has more than {MAX_DEPTH} nesting levels cannot be parsed."));
        }
        let mut is_first = true;
        while !self.eat(close) {
            if !std::mem::take(&mut is_first) && !self.eat(b',') {
                return Err(self.malformed());
            }
            let name = if close == b'}' && self.peek() == Some(b'"') { Some(self.item()?) } else { None };
            if close == b'}' && (name.is_none() || !self.eat(b':')) {
                return Err(self.malformed());
            }
            if !visit(self, name)? {
                return Ok(false);
            }
        }
        self.depth -= 1;
        Ok(true)
    }
}

fn is_number(word: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let word = word.strip_prefix('-').unwrap_or(word);
    let (mantissa, exponent) = word.split_once(['e', 'E']).unwrap_or((word, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let exponent = exponent.strip_prefix(['-', '+']).unwrap_or(exponent);
    [whole, fraction, exponent].into_iter().all(is_digits) && (whole == "0" || !whole.starts_with('0'))
}
