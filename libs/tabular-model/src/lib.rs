//! A semantic model's definition, read from TMDL or from `model.bim`. It has only what decides a query's result.

#[cfg(test)]
#[path = "../../damage.rs"]
mod damage;
mod definition;
pub mod power_query;
#[cfg(test)]
mod tests;
mod tmdl;

pub use definition::*;
pub use tmdl::from_tmdl;
