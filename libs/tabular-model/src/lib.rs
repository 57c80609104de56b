//! A semantic model's definition, read from TMDL or from `model.bim`. It has only what decides a query's result.

mod definition;
pub mod power_query;
mod tmdl;

pub use definition::*;
pub use tmdl::from_tmdl;
