//! Splits text into tokens, and drops comments.

use dax_values::{Error, Result, Value, calendar};

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Literal(Value),
    Word(&'a str),
    Quoted(String),
    Bracketed(String),
    Symbol(&'static str),
    End,
}

/// The longer come first.
const SYMBOLS: [&str; 24] = [
    "&&", "||", "==", "<>", "<=", ">=", "=>", "=", "<", ">", "+", "-", "*", "/", "^", "&", "(", ")", "{", "}", ",",
    ".", "@", ":",
];

/// Each with its offset. The last is `End`.
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, usize)>> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start();
        let at = text.len() - rest.len();
        if rest.starts_with("//") || rest.starts_with("--") {
            rest = rest.split_once('\n').unwrap_or_default().1;
        } else if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").ok_or_else(|| unended("comment").at(at))?.1;
        } else if rest.is_empty() {
            tokens.push((Token::End, at));
            return Ok(tokens);
        } else {
            tokens.push((token(&mut rest).map_err(|it| it.at(at))?, at));
        }
    }
}

fn unended(what: &str) -> Error {
    Error::invalid(format_args!("The {what} has no end."))
}

fn token<'a>(rest: &mut &'a str) -> Result<Token<'a>> {
    let first = rest.chars().next().unwrap_or_default();
    Ok(match first {
        '"' => Token::Literal(enclosed(rest, '"')?.into()),
        '\'' => Token::Quoted(enclosed(rest, '\'')?),
        '[' => Token::Bracketed(enclosed(rest, ']')?),
        _ if rest.get(..3).is_some_and(|it| it.eq_ignore_ascii_case("dt\"")) => {
            take(rest, 2);
            let ticks = calendar::parse(&enclosed(rest, '"')?);
            Token::Literal(Value::Date(ticks.ok_or_else(|| Error::invalid("This is not a valid date."))?))
        }
        _ if rest.strip_prefix('.').unwrap_or(rest).starts_with(|it: char| it.is_ascii_digit()) => number(rest)?,
        _ if first.is_alphabetic() || first == '_' => {
            let length = rest.find(|it: char| !it.is_alphanumeric() && !"_.".contains(it));
            Token::Word(take(rest, length.unwrap_or(rest.len())))
        }
        _ => {
            let symbol = SYMBOLS.into_iter().find(|it| rest.starts_with(it));
            let symbol =
                symbol.ok_or_else(|| Error::invalid(format_args!("The syntax for '{first}' is incorrect.")))?;
            take(rest, symbol.len());
            Token::Symbol(symbol)
        }
    })
}

fn take<'a>(rest: &mut &'a str, length: usize) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(length);
    taken
}

/// A doubled `end` stands for itself.
fn enclosed(rest: &mut &str, end: char) -> Result<String> {
    let mut text = String::new();
    loop {
        let (piece, after) = rest[1..].split_once(end).ok_or_else(|| unended("text or name"))?;
        text.push_str(piece);
        *rest = after;
        if !after.starts_with(end) {
            return Ok(text);
        }
        text.push(end);
    }
}

fn number<'a>(rest: &mut &'a str) -> Result<Token<'a>> {
    let mut end = rest.bytes().take_while(|it| it.is_ascii_digit() || *it == b'.').count();
    if let Some(exponent) = rest[end..].strip_prefix(['e', 'E']) {
        let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        let count = digits.bytes().take_while(u8::is_ascii_digit).count();
        end = if count > 0 { rest.len() - digits.len() + count } else { end };
    }
    let text = take(rest, end);
    let value = text.parse().map(Value::Integer).ok().or_else(|| text.parse().ok().map(Value::Real));
    value.map(Token::Literal).ok_or_else(|| Error::invalid(format_args!("'{text}' is not a number.")))
}
