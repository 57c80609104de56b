//! Text to tokens, with each opening bracket paired.

use crate::keywords::is_reserved;
use crate::{Result, SyntaxError};

/// In UTF-16 units.
const MAX_NAME: usize = 128;

/// Comparisons are not here, since they may have spaces inside.
const LONG_SYMBOLS: [&str; 13] = ["||=", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "::", "<<", ">>"];

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    Word,
    Reserved,
    /// A name in brackets or double quotes.
    Quoted,
    Variable,
    /// `$action` and its kin.
    Pseudo,
    Text,
    Number,
    Money,
    Binary,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// A symbol, or a word in capitals. Empty for anything else.
    pub key: &'a str,
    pub start: usize,
    pub line: u32,
    /// For `(`, the index of its `)`, or else of the end.
    pub partner: usize,
    /// For `(`, whether all that is inside is one query.
    pub holds_query: bool,
}

impl Token<'_> {
    /// Without its quotes.
    pub fn value(&self) -> String {
        match self.kind {
            Kind::Quoted => unquote(self.text),
            Kind::Text => join_lines(unquote(self.text.trim_start_matches(['N', 'n']))),
            Kind::Binary => join_lines(self.text.to_owned()),
            _ => self.text.to_owned(),
        }
    }
}

/// `capitals` is the text with its ASCII letters in capitals. The last token is `End`.
pub fn tokens<'a>(text: &'a str, capitals: &'a str, quoted_identifiers: bool) -> Result<Vec<Token<'a>>> {
    let mut tokens = Vec::with_capacity((text.len() / 4).min(1024) + 1);
    let (mut start, mut line) = (0, 1);
    let end = Token { kind: Kind::End, text: "", key: "", start: text.len(), line, partner: 0, holds_query: false };
    while start < text.len() {
        let (kind, length) = scan(&text[start..], quoted_identifiers, line)?;
        let range = start..start + length;
        if let Some(kind) = kind {
            let key =
                if matches!(kind, Kind::Word | Kind::Pseudo | Kind::Symbol) { &capitals[range.clone()] } else { "" };
            let kind = if kind == Kind::Word && is_reserved(key) { Kind::Reserved } else { kind };
            let token = Token { kind, text: &text[range.clone()], key, start, line, ..end };
            check_length(&token)?;
            tokens.push(token);
        }
        line += count_lines(&text[range]);
        start += length;
    }
    tokens.push(Token { line: tokens.last().map_or(1, |last| last.line), ..end });
    pair_brackets(&mut tokens);
    Ok(tokens)
}

/// What the text starts with and how long that is. Spaces and comments are of no kind.
fn scan(rest: &str, quoted_identifiers: bool, line: u32) -> Result<(Option<Kind>, usize)> {
    let quoted = |kind, prefix: usize| match quoted_length(&rest[prefix..]) {
        Some(length) => Ok((Some(kind), prefix + length)),
        None => {
            let message =
                format!("Unclosed quotation mark after the character string '{}'.", start_of(&rest[prefix + 1..]));
            Err(SyntaxError::new(105, message, line))
        }
    };
    let first = rest.chars().next().unwrap_or_default();
    let (kind, length) = match rest.as_bytes() {
        _ if is_space(first) => return Ok((None, span(rest, is_space))),
        [b'-', b'-', ..] => return Ok((None, span(rest, |it| it != '\n' && it != '\r'))),
        [b'/', b'*', ..] => {
            let unclosed = || SyntaxError::new(113, "Missing end comment mark '*/'.", line + count_lines(rest));
            return Ok((None, comment_length(rest).ok_or_else(unclosed)?));
        }
        [b'\'', ..] => return quoted(Kind::Text, 0),
        [b'N' | b'n', b'\'', ..] => return quoted(Kind::Text, 1),
        [b'"', ..] if !quoted_identifiers => return quoted(Kind::Text, 0),
        [b'"' | b'[', ..] => return quoted(Kind::Quoted, 0),
        [b'0', b'x' | b'X', ..] => (Kind::Binary, binary_length(rest)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(rest)),
        [b'@', ..] => (Kind::Variable, span(rest, continues_name)),
        [b'$', next, ..] if next.is_ascii_alphabetic() => (Kind::Pseudo, span(rest, continues_name)),
        [b'$', b'(', ..] => (Kind::Symbol, 1),
        _ if is_currency(first) => (Kind::Money, first.len_utf8() + amount_length(&rest[first.len_utf8()..])),
        _ if first.is_alphabetic() || matches!(first, '_' | '#') => (Kind::Word, span(rest, continues_name)),
        [b'(' | b')' | b',' | b'.' | b';' | b'=', ..] => (Kind::Symbol, 1),
        _ => (
            Kind::Symbol,
            LONG_SYMBOLS.iter().find(|it| rest.starts_with(**it)).map_or(first.len_utf8(), |it| it.len()),
        ),
    };
    Ok((Some(kind), length))
}

fn check_length(token: &Token) -> Result<()> {
    let is_name = matches!(token.kind, Kind::Word | Kind::Quoted | Kind::Variable);
    if is_name && token.text.len() > MAX_NAME { check_name(&token.value(), token.line) } else { Ok(()) }
}

pub fn check_name(name: &str, line: u32) -> Result<()> {
    if !is_too_long(name) {
        return Ok(());
    }
    let message = format!("The identifier that starts with '{}' is too long. Maximum length is 128.", start_of(name));
    Err(SyntaxError::new(103, message, line))
}

pub fn is_too_long(name: &str) -> bool {
    name.len() > MAX_NAME && name.encode_utf16().count() > MAX_NAME
}

/// As much as a message shows.
pub fn start_of(text: &str) -> &str {
    text.char_indices().nth(MAX_NAME).map_or(text, |(end, _)| &text[..end])
}

/// An inner bracket closes first, so whether it holds a query is known by the time that the outer one asks.
fn pair_brackets(tokens: &mut [Token]) {
    let end = tokens.len() - 1;
    let mut open = Vec::new();
    let close = |tokens: &mut [Token], at: usize, partner| {
        let inner = tokens[at + 1];
        let after_inner = tokens[(inner.partner + 1).min(end)].key;
        let goes_on = matches!(after_inner, ")" | "UNION" | "EXCEPT" | "INTERSECT" | "ORDER" | "FOR");
        tokens[at].holds_query = matches!(inner.key, "SELECT" | "WITH") || (inner.holds_query && goes_on);
        tokens[at].partner = partner;
    };
    for index in 0..end {
        if tokens[index].key == "(" {
            open.push(index);
        } else if tokens[index].key == ")"
            && let Some(at) = open.pop()
        {
            close(tokens, at, index);
        }
    }
    while let Some(at) = open.pop() {
        close(tokens, at, end);
    }
}

fn span(text: &str, is_inside: impl Fn(char) -> bool) -> usize {
    text.find(|it| !is_inside(it)).unwrap_or(text.len())
}

pub fn count_lines(text: &str) -> u32 {
    text.bytes().filter(|byte| *byte == b'\n').count() as u32
}

pub fn is_space(character: char) -> bool {
    character <= ' '
        || (!character.is_ascii() && (character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')))
}

fn continues_name(character: char) -> bool {
    // The ranges hold combining marks, which are not letters.
    character.is_alphanumeric()
        || matches!(character, '_' | '@' | '#' | '$' | '\u{300}'..='\u{36f}' | '\u{900}'..='\u{eff}')
}

fn is_currency(character: char) -> bool {
    matches!(character, '$' | '¢'..='¥' | '৲' | '৳' | '฿' | '៛' | '₠'..='₱' | '﷼' | '﹩' | '＄' | '￠' | '￡' | '￥' | '￦')
}

/// Of a text that starts with `/*`. Comments nest.
pub fn comment_length(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (2, 1_usize);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (at, depth) = (at + 2, depth + 1),
            b"*/" => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    Some(at)
}

fn closer_of(text: &str) -> (char, &'static str) {
    match text.as_bytes().first() {
        Some(b'[') => (']', "]]"),
        Some(b'"') => ('"', "\"\""),
        _ => ('\'', "''"),
    }
}

/// Of a text that starts with a quote or a square bracket.
pub fn quoted_length(text: &str) -> Option<usize> {
    let (closer, _) = closer_of(text);
    let mut at = 1;
    loop {
        at += text[at..].find(closer)? + 1;
        if !text[at..].starts_with(closer) {
            return Some(at);
        }
        at += 1;
    }
}

pub fn unquote(text: &str) -> String {
    let (closer, doubled) = closer_of(text);
    let inside = &text[1..text.len() - 1];
    if inside.contains(closer) { inside.replace(doubled, &doubled[1..]) } else { inside.to_owned() }
}

/// A backslash at the end of a line continues a constant on the next.
fn join_lines(text: String) -> String {
    if text.contains('\\') { text.replace("\\\r\n", "").replace("\\\n", "") } else { text }
}

fn binary_length(text: &str) -> usize {
    let mut at = 2;
    loop {
        at += span(&text[at..], |it| it.is_ascii_hexdigit());
        match ["\\\n", "\\\r\n"].iter().find(|it| text[at..].starts_with(**it)) {
            Some(continuation) => at += continuation.len(),
            None => return at,
        }
    }
}

fn digits(text: &str) -> usize {
    span(text, |it| it.is_ascii_digit())
}

fn decimal_length(text: &str) -> usize {
    let whole = digits(text);
    text[whole..].strip_prefix('.').map_or(whole, |fraction| whole + 1 + digits(fraction))
}

/// An exponent needs no digits: `2e` and `2e+` are floats.
fn number_length(text: &str) -> usize {
    let length = decimal_length(text);
    let Some(exponent) = text[length..].strip_prefix(['e', 'E']) else { return length };
    let sign = usize::from(exponent.starts_with(['+', '-']));
    length + 1 + sign + digits(&exponent[sign..])
}

/// What follows a currency symbol, which may be nothing.
fn amount_length(text: &str) -> usize {
    let spaces = span(text, |it| it == ' ');
    let start = spaces + usize::from(text[spaces..].starts_with(['+', '-']));
    match decimal_length(&text[start..]) {
        0 => 0,
        length => start + length,
    }
}
