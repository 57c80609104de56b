//! The types of [`relational`] as Arrow holds them, and what the planner asks of a table.

mod source;
mod values;

pub use source::{Batches, ColumnStatistics, Source};
pub use values::{array, arrow_type, batch, rows, values};
