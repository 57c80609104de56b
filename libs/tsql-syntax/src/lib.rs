//! T-SQL's grammar: text to [`ast`].
//!
//! The lexer pairs the brackets, so the parser can look past one to see what it holds, and never backtracks.
//!
//! Invariant: no tree is deeper than [`MAX_NESTING`] and [`MAX_OPERATORS`] allow, so later stages may recurse freely.

pub mod ast;
#[cfg(test)]
#[path = "../../damage.rs"]
mod damage;
mod error;
mod keywords;
mod lexer;
mod parser;
mod references;
mod script;
#[cfg(test)]
mod tests;

pub use error::{Result, SyntaxError};
pub use references::{Reference, Role, references};
pub use script::split_script;

use ast::{Condition, Expr, ObjectName, Parameter, Statement, TypeName, Written};
use parser::parse;

/// Of brackets, blocks, signs and `NOT`s inside one another.
pub const MAX_NESTING: u32 = 128;

/// Of operators above one another, as in `a + b + c`. Lists, and chains of `AND`, `OR` or `UNION`, have no limit.
pub const MAX_OPERATORS: u32 = 1000;

/// One batch. Without `quoted_identifiers`, double quotes enclose text.
pub fn parse_batch(text: &str, quoted_identifiers: bool) -> Result<Vec<Statement>> {
    parse(text, quoted_identifiers, |parser| parser.batch(|statement, _| statement))
}

/// Likewise, and each statement has its own text, without its semicolon.
pub fn parse_written(text: &str, quoted_identifiers: bool) -> Result<Vec<Written<Statement>>> {
    parse(text, quoted_identifiers, |parser| parser.batch(|syntax, text| Written { syntax, text: text.to_owned() }))
}

pub fn parse_expression(text: &str) -> Result<Expr> {
    parse(text, true, |parser| parser.expression())
}

pub fn parse_condition(text: &str) -> Result<Condition> {
    parse(text, true, |parser| parser.condition())
}

/// As `sp_executesql` takes them: `@a int, @b varchar(5) OUTPUT`.
pub fn parse_parameters(text: &str) -> Result<Vec<Parameter>> {
    parse(text, true, |parser| parser.parameters())
}

pub fn parse_type(text: &str) -> Result<TypeName> {
    parse(text, true, |parser| parser.data_type())
}

/// As `OBJECT_ID` reads it, so keywords need no brackets.
pub fn parse_name(text: &str) -> Option<ObjectName> {
    let parts = split_name(text.trim_end())?;
    ObjectName::from_parts(parts)
}

/// The parts of a name, without their brackets or quotes. One that is left out is empty.
pub fn split_name(text: &str) -> Option<Vec<String>> {
    let mut parts = Vec::new();
    let mut rest = text;
    loop {
        let (part, length) = if rest.starts_with(['[', '"']) {
            let length = lexer::quoted_length(rest)?;
            (lexer::unquote(&rest[..length]), length)
        } else {
            let length = rest.find(['.', '[', ']', '"']).unwrap_or(rest.len());
            (rest[..length].to_owned(), length)
        };
        if lexer::is_too_long(&part) {
            return None;
        }
        parts.push(part);
        if length == rest.len() {
            return Some(parts);
        }
        rest = rest[length..].strip_prefix('.')?;
    }
}

/// In brackets, whatever it holds.
pub fn quote(name: &str) -> String {
    format!("[{}]", name.replace(']', "]]"))
}
