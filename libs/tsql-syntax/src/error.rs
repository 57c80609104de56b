//! What is wrong with a text, in SQL Server's words.

use std::fmt::{self, Display};

pub type Result<T> = std::result::Result<T, SyntaxError>;

const UNSUPPORTED: i32 = 15868;

#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    /// SQL Server's.
    pub number: i32,
    pub message: String,
    pub line: u32,
}

impl SyntaxError {
    pub(crate) fn new(number: i32, message: impl Display, line: u32) -> Self {
        Self { number, message: message.to_string(), line }
    }

    /// Valid T-SQL that the tree has no place for.
    pub(crate) fn unsupported(what: impl Display, line: u32) -> Self {
        Self::new(UNSUPPORTED, format_args!("{what} is not supported by Muslin."), line)
    }

    pub fn severity(&self) -> u8 {
        match self.number {
            8631 => 17,
            UNSUPPORTED | 367 | 4193 | 4194 | 8150 => 16,
            _ => 15,
        }
    }
}

impl Display for SyntaxError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
