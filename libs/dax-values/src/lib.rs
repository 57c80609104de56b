//! DAX's scalar values: their types, conversions, operators, and the functions that need no context.

mod arithmetic;
pub mod calendar;
mod error;
mod library;
mod locale;
mod text;
mod value;

pub use arithmetic::Operator;
pub use error::{Error, ErrorKind, Result};
pub use library::{Function, statistics};
pub use locale::Locale;
pub use text::Text;
pub use value::{CURRENCY_UNIT, Type, Value};
