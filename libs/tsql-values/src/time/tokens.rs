//! The words, numbers and marks of a date's text.

use crate::language::Language;

/// No date needs more.
const MAX_TOKENS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(&'a str),
    Month(i64),
    /// Twelve for PM, and zero for AM.
    HalfDay(i64),
    /// One of `/-.:,+TZ`.
    Mark(char),
}

/// There are none if it has anything else. Spaces only part tokens, and in the newer types so do tabs.
pub(super) fn tokens<'a>(mut text: &'a str, is_legacy: bool, language: &Language) -> Option<Vec<Token<'a>>> {
    let mut tokens = Vec::with_capacity(16);
    loop {
        text = text.trim_start_matches(|it| it == ' ' || (it == '\t' && !is_legacy));
        let Some(first) = text.chars().next() else { return Some(tokens) };
        let run = |belongs: fn(char) -> bool| text.split_at(text.find(|it| !belongs(it)).unwrap_or(text.len()));
        let token;
        (token, text) = match first {
            _ if tokens.len() == MAX_TOKENS => return None,
            '/' | '-' | '.' | ':' | ',' | '+' => (Token::Mark(first), &text[1..]),
            '0'..='9' => {
                let (digits, rest) = run(|it| it.is_ascii_digit());
                (Token::Number(digits), rest)
            }
            _ => match run(char::is_alphabetic) {
                ("T" | "Z", rest) => (Token::Mark(first), rest),
                (word, rest) if word.eq_ignore_ascii_case("am") => (Token::HalfDay(0), rest),
                (word, rest) if word.eq_ignore_ascii_case("pm") => (Token::HalfDay(12), rest),
                (word, rest) => (Token::Month(language.month_named(word)?), rest),
            },
        };
        tokens.push(token);
    }
}
