//! T-SQL as it was written. Names keep their spelling, and keywords that are held as text are in capitals.

mod change;
mod definition;
mod expression;
mod name;
mod query;
mod statement;

pub use change::*;
pub use definition::*;
pub use expression::*;
pub use name::*;
pub use query::*;
pub use statement::*;
