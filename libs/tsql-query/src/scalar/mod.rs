//! Binds values and conditions.

mod aggregate;
mod call;
mod condition;
mod value;
mod window;

pub(crate) use aggregate::{Extent, is_aggregate, nested_aggregate};
pub(crate) use call::argument_count;
pub(crate) use value::symbol;
