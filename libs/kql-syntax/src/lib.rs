//! Reads KQL queries and management commands into trees.
//!
//! There is no separate lexer, since what a token is depends on where it stands: `project-away` against `a-b`, the
//! bare text in `datetime(...)`, and the rows after `.ingest inline`.

pub mod ast;
pub mod command;
mod commands;
mod cursor;
#[cfg(test)]
#[path = "../../damage.rs"]
mod damage;
mod expressions;
mod graphs;
mod literals;
mod operators;
mod statements;
#[cfg(test)]
mod tests;

use cursor::Parser;
use kql_values::Result;

pub use cursor::{MAX_NESTING, MAX_TEXT_BYTES, quoted_name};

/// Whether the text is a management command, and not a query.
pub fn is_command(text: &str) -> bool {
    Parser::new(text).is_at(".")
}

pub fn query(text: &str) -> Result<Vec<ast::Statement>> {
    Parser::whole(text, Parser::statements)
}

pub fn command(text: &str) -> Result<command::Command> {
    Parser::whole(text, Parser::command)
}

/// The commands of a file such as `DatabaseSchema.kql`.
pub fn script(text: &str) -> Result<Vec<command::Command>> {
    Parser::whole(text, Parser::script)
}

/// A stored function's parameters and body: `(x: long) { x + 1 }`.
pub fn function(text: &str) -> Result<ast::Function> {
    Parser::whole(text, Parser::function)
}

/// One expression, such as the value of a query parameter.
pub fn expression(text: &str) -> Result<ast::Expr> {
    Parser::whole(text, Parser::pipeline)
}
