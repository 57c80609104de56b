//! JSON paths, and what they select.

use super::scan::{Item, Kind, Scanner, unexpected};
use super::{no_container, not_found};
use crate::{Result, SqlError};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Member(String),
    Members,
    /// From the first to the last, both included.
    Elements(u32, u32),
}

impl Step {
    pub fn is_single(&self) -> bool {
        matches!(self, Self::Member(_)) || matches!(self, Self::Elements(first, last) if first == last)
    }

    /// Whether it takes the child with this name, or at this index of an array.
    pub fn takes(&self, name: Option<Item>, index: usize) -> bool {
        match (self, name) {
            (Self::Member(wanted), Some(name)) => name.is(wanted),
            (Self::Members, Some(_)) => true,
            (Self::Elements(first, last), None) => (*first as usize..=*last as usize).contains(&index),
            _ => false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Path {
    pub is_strict: bool,
    pub appends: bool,
    pub steps: Vec<Step>,
}

impl Path {
    pub fn parse(text: &str, may_append: bool) -> Result<Self> {
        let mut reader = Reader { text, rest: text };
        let appends = may_append && reader.eat("append");
        let (is_strict, mut steps) = (!reader.eat("lax") && reader.eat("strict"), Vec::new());
        reader.expect("$")?;
        while !reader.skip_spaces().is_empty() {
            steps.push(reader.step()?);
        }
        Ok(Self { is_strict, appends, steps })
    }

    /// Of a document, which must be an object or an array.
    pub fn select<'a>(&self, text: &'a str) -> Result<Vec<Item<'a>>> {
        let (mut scanner, mut found) = (Scanner::new(text), Vec::new());
        if !matches!(scanner.peek(), Some(b'{' | b'[')) {
            return Err(scanner.malformed());
        }
        if walk(&mut scanner, &self.steps, false, &mut found)? && (found.is_empty() || self.steps.is_empty()) {
            scanner.end()?;
        }
        Ok(found)
    }

    /// Of any value.
    pub fn select_in<'a>(&self, item: Item<'a>) -> Result<Vec<Item<'a>>> {
        let mut found = Vec::new();
        walk(&mut Scanner::new(item.raw), &self.steps, false, &mut found).map(|_| found)
    }

    /// What is lacking is an error only in a strict path.
    pub fn lacking(&self, error: impl FnOnce() -> SqlError) -> Result<()> {
        if self.is_strict { Err(error()) } else { Ok(()) }
    }

    pub fn scalar(&self, found: Vec<Item>, wrong_kind: impl FnOnce() -> SqlError) -> Result<Option<String>> {
        match found[..] {
            [item] if item.kind.is_container() => self.lacking(wrong_kind).map(|()| None),
            [item] => Ok(item.text()),
            _ => self.lacking(not_found).map(|()| None),
        }
    }

    /// An object or an array.
    pub fn fragment(&self, found: Vec<Item>) -> Result<Option<String>> {
        match found[..] {
            [item] if item.kind.is_container() || item.kind == Kind::Null => Ok(item.text()),
            [] => self.lacking(not_found).map(|()| None),
            _ => self.lacking(no_container).map(|()| None),
        }
    }
}

/// Gives whether it has read the whole of the next value. Unless it `must_finish`, it stops once it has an answer.
fn walk<'a>(scanner: &mut Scanner<'a>, steps: &[Step], must_finish: bool, found: &mut Vec<Item<'a>>) -> Result<bool> {
    let Some((step, rest)) = steps.split_first() else {
        return scanner.item().map(|item| found.push(item)).map(|()| true);
    };
    if scanner.peek() != Some(if matches!(step, Step::Elements(..)) { b'[' } else { b'{' }) {
        return if must_finish { scanner.item().map(|_| true) } else { Ok(false) };
    }
    let (must_finish, mut indexes, mut is_done) = (must_finish || !step.is_single(), 0.., false);
    scanner.each(|scanner, name| {
        if !step.takes(name, indexes.next().unwrap_or_default()) || is_done {
            return scanner.item().map(|_| true);
        }
        is_done = step.is_single();
        walk(scanner, rest, must_finish, found).map(|_| must_finish)
    })
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn skip_spaces(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
        self.rest
    }

    fn invalid(&self) -> SqlError {
        error!(
            13607,
            "JSON path is not properly formatted. {}",
            unexpected(self.text, self.text.len() - self.rest.len())
        )
    }

    /// The run of letters, digits and underscores that is next, or else one character.
    fn token(&mut self) -> &'a str {
        let rest = self.skip_spaces();
        let word = rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len());
        &rest[..rest.ceil_char_boundary(word.max(1))]
    }

    fn take<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let token = self.token();
        read(token).inspect(|_| self.rest = &self.rest[token.len()..])
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.take(|token| (token == wanted).then_some(())).is_some()
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.invalid()) }
    }

    fn step(&mut self) -> Result<Step> {
        if self.eat("[") {
            let step = if self.eat("*") { Step::Elements(0, u32::MAX) } else { self.range()? };
            return if self.token() == "," { Err(advanced("Comma operator")) } else { self.expect("]").map(|()| step) };
        }
        self.expect(".")?;
        if self.eat("*") {
            return Ok(Step::Members);
        }
        if self.token() == "\"" {
            let name = Scanner::new(self.rest).item().map_err(|_| self.invalid())?;
            self.rest = &self.rest[name.end()..];
            return Ok(Step::Member(name.text().unwrap_or_default()));
        }
        let is_name = |token: &str| token.starts_with(|it: char| it.is_alphabetic() || it == '_');
        self.take(|token| is_name(token).then(|| Step::Member(token.to_owned()))).ok_or_else(|| self.invalid())
    }

    fn range(&mut self) -> Result<Step> {
        let first = self.index()?;
        let last = if self.eat("to") { self.index()? } else { first };
        if last < first { Err(advanced("Reversed indexing")) } else { Ok(Step::Elements(first, last)) }
    }

    fn index(&mut self) -> Result<u32> {
        if self.eat("last") {
            return Err(advanced("Last operator"));
        }
        self.take(|token| token.parse().ok()).ok_or_else(|| self.invalid())
    }
}

pub(super) fn advanced(what: &str) -> SqlError {
    error!(13660, "{what} not yet supported for advanced JSON array accessors.")
}
