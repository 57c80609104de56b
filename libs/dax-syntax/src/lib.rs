//! DAX's text as a tree. It knows no function and no model.

pub mod ast;
#[cfg(test)]
#[path = "../../damage.rs"]
mod damage;
mod lexer;
mod parser;
#[cfg(test)]
mod tests;

pub use parser::{expression, query};

/// As DAX writes a table's name.
pub fn quoted(name: &str) -> String {
    format!("'{}'", name.replace('\'', "''"))
}

/// As DAX writes the name of a column or a measure.
pub fn bracketed(name: &str) -> String {
    format!("[{}]", name.replace(']', "]]"))
}
