//! T-SQL's types, conversions, operators and built-in functions.
//!
//! Each is resolved once for its operands' types, which gives a [`Function`] of single values. Where the engine's
//! kernels can do the same work, it also has a [`Native`] form.
//!
//! Invariant: no input panics, since that would end the session, and no result grows past [`MAX_BYTES`].

#[macro_use]
mod error;

mod access;
mod collation;
mod compare;
mod convert;

mod function;
mod inputs;
mod json;
mod language;
mod library;
mod like;
pub mod literal;
mod lower;
mod operator;
mod settings;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod type_names;
mod types;
mod unify;

pub use collation::{CollationName, Precedence};
pub use compare::{compare, comparison_types, key};
pub use convert::{convert, show};
pub use error::{Result, SqlError};
pub use function::{Conversion, Function, JsonColumn, Native, Nulls, Operand, TableFunction, Timing};
pub use json::json_text;
pub use language::{LANGUAGES, Language};
pub use library::{format_message, function, parse, table_function};
pub use like::like;
pub use operator::operator;
pub use relational::Value;
pub use settings::Settings;
pub use types::{MAX_BYTES, SqlType, TextType};
pub use unify::common_type;
