//! KQL's types and values, and the functions of single values.
//!
//! Invariant: a `string` is never null. It is empty instead, and only a `dynamic` holds arrays and bags.

mod convert;
mod error;
mod function;
mod json;
mod library;
pub mod time;
mod types;
mod value;

pub use error::{Error, ErrorKind, Result};
pub use function::{Accepts, Function, Returns, Signature};
pub use library::patterns::regex;
pub use library::sketches::{Digest, Sketch};
pub use types::{DECIMAL, Type};
pub use value::{Bag, MAX_ELEMENTS, MAX_TEXT_BYTES, Value};
