//! Recursive descent. This module moves over the tokens, and each of the others is one part of the grammar.
//!
//! A phrase is symbols and words in capitals, with one space between them, such as `"IS NOT NULL"`.

mod call;
mod change;
mod condition;
mod cursor;
mod definition;
mod execute;
mod expression;
mod files;
mod hints;
mod index;
mod module;
mod name;
mod query;
mod security;
mod source;
mod statement;
mod table;
mod unsupported;
mod variables;
mod window;

use crate::ast::Written;
use crate::lexer::{self, Kind, Token};
use crate::{MAX_NESTING, Result, SyntaxError};
use std::fmt::Display;
use std::str::FromStr;

pub struct Parser<'a> {
    text: &'a str,
    /// Never empty: the last is `End`.
    tokens: Vec<Token<'a>>,
    at: usize,
    depth: u32,
    /// How many operators stand above one another in the tallest operand of the expression that is being read.
    height: u32,
    /// How many `CASE`s of this query are open.
    cases: u32,
    /// Only inside a common table may a query in brackets have common tables of its own.
    is_in_common_table: bool,
}

/// Reads the whole text by one rule.
pub fn parse<T>(text: &str, quoted_identifiers: bool, rule: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
    let capitals = text.to_ascii_uppercase();
    let tokens = lexer::tokens(text, &capitals, quoted_identifiers)?;
    let mut parser = Parser { text, tokens, at: 0, depth: 0, height: 0, cases: 0, is_in_common_table: false };
    let syntax = rule(&mut parser)?;
    parser.expect_end()?;
    Ok(syntax)
}

impl<'a> Parser<'a> {
    fn token_at(&self, index: usize) -> &Token<'a> {
        &self.tokens[index.min(self.tokens.len() - 1)]
    }

    fn ahead(&self, count: usize) -> &Token<'a> {
        self.token_at(self.at + count)
    }

    fn token(&self) -> &Token<'a> {
        self.ahead(0)
    }

    fn previous(&self) -> &Token<'a> {
        self.token_at(self.at.saturating_sub(1))
    }

    /// The token after the bracket that opens here.
    fn after_bracket(&self) -> &Token<'a> {
        self.token_at(self.token().partner + 1)
    }

    fn key(&self) -> &'a str {
        self.token().key
    }

    fn kind(&self) -> Kind {
        self.token().kind
    }

    fn line(&self) -> u32 {
        self.token().line
    }

    fn advance(&mut self) -> Token<'a> {
        let token = *self.token();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    /// How many tokens the phrase has, if it is next.
    fn measure(&self, phrase: &str) -> Option<usize> {
        let key = self.key();
        if key.as_bytes().first() != phrase.as_bytes().first() || !phrase.starts_with(key) {
            return None;
        }
        if key.len() == phrase.len() {
            return Some(1);
        }
        phrase.split(' ').try_fold(0, |count, word| (self.ahead(count).key == word).then_some(count + 1))
    }

    fn is(&self, phrase: &str) -> bool {
        self.measure(phrase).is_some()
    }

    fn eat(&mut self, phrase: &str) -> bool {
        self.measure(phrase).map(|count| self.at += count).is_some()
    }

    /// The first of them that is next.
    fn eat_any(&mut self, phrases: &[&'static str]) -> Option<&'static str> {
        phrases.iter().copied().find(|phrase| self.eat(phrase))
    }

    /// Fails at the first word that differs.
    fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) || phrase.split(' ').all(|word| self.eat(word)) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn expect_any(&mut self, phrases: &[&'static str]) -> Result<&'static str> {
        self.eat_any(phrases).ok_or_else(|| self.unexpected())
    }

    fn expect_end(&self) -> Result<()> {
        if self.kind() == Kind::End { Ok(()) } else { Err(self.unexpected()) }
    }

    /// The value of the next token, which must be of this kind.
    fn take(&mut self, kind: Kind) -> Result<String> {
        if self.kind() == kind { Ok(self.advance().value()) } else { Err(self.unexpected()) }
    }

    /// Any word, in capitals.
    fn keyword(&mut self) -> Result<String> {
        if self.is_word() { Ok(self.advance().key.to_owned()) } else { Err(self.unexpected()) }
    }

    fn is_word(&self) -> bool {
        matches!(self.kind(), Kind::Word | Kind::Reserved)
    }

    fn integer<T: FromStr>(&mut self) -> Result<T> {
        let digits = if self.kind() == Kind::Number { self.token().text } else { "" };
        let number = digits.parse().map_err(|_| self.unexpected())?;
        self.advance();
        Ok(number)
    }

    fn signed<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let sign = if self.eat_any(&["-", "+"]) == Some("-") { -1 } else { 1 };
        let error = self.unexpected();
        T::try_from(sign * self.integer::<i128>()?).map_err(|_| error)
    }

    /// What follows the phrase, if that is next.
    fn after<T>(&mut self, phrase: &str, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat(phrase) { rule(self).map(Some) } else { Ok(None) }
    }

    /// One or more, with commas between them.
    fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(rule(self)?);
            if !self.eat(",") {
                return Ok(items);
            }
        }
    }

    /// Empty unless the phrase is next.
    fn list_after<T>(&mut self, phrase: &str, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat(phrase) { self.list(rule) } else { Ok(Vec::new()) }
    }

    fn bracketed<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inside = self.nested(rule)?;
        self.expect(")")?;
        Ok(inside)
    }

    fn bracketed_list<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.bracketed(|parser| parser.list(rule))
    }

    /// Passes a bracket whose contents change no result, and gives their text.
    fn skip_bracket(&mut self) -> Result<&'a str> {
        let open = *self.token();
        self.expect("(")?;
        self.at = open.partner;
        self.expect(")")?;
        Ok(self.text[open.start + 1..self.previous().start].trim())
    }

    /// Every cycle of the grammar passes through here.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            let message = "Some part of your SQL statement is nested too deeply. Rewrite the query or break it up into \
                           smaller queries.";
            return Err(self.error(191, message));
        }
        self.depth += 1;
        let syntax = rule(self);
        self.depth -= 1;
        syntax
    }

    /// From the token with this index to the last that was read.
    fn text_from(&self, first: usize) -> &'a str {
        let last = self.previous();
        self.text.get(self.token_at(first).start..last.start + last.text.len()).unwrap_or_default()
    }

    fn written<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Written<T>> {
        let first = self.at;
        Ok(Written { syntax: rule(self)?, text: self.text_from(first).to_owned() })
    }

    fn error(&self, number: i32, message: impl Display) -> SyntaxError {
        SyntaxError::new(number, message, self.line())
    }

    fn unsupported(&self, what: impl Display) -> SyntaxError {
        SyntaxError::unsupported(what, self.line())
    }

    /// The token that a message shows. At the end, that is the last one.
    fn near(&self) -> String {
        let token = if self.kind() == Kind::End { self.previous() } else { self.token() };
        lexer::start_of(&token.value()).to_owned()
    }

    fn unexpected(&self) -> SyntaxError {
        match self.kind() {
            Kind::Reserved => self.error(156, format_args!("Incorrect syntax near the keyword '{}'.", self.near())),
            _ => self.error(102, format_args!("Incorrect syntax near '{}'.", self.near())),
        }
    }
}
