//! Users' tests: their files, how a result is held against what one expects, and the reports.
//!
//! Invariant: nothing here runs anything. It is given results, and returns what is wrong with them.

mod cells;
mod expectations;
mod file;
mod junit;
mod rows;
mod rows_file;

pub use expectations::compare;
pub use file::{ExpectedRows, SUFFIX, TestFile};
pub use junit::junit;
pub use rows::Table;

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What became of one test.
#[derive(Default, Deserialize, Serialize)]
pub struct Verdict {
    pub name: String,
    pub seconds: f64,
    pub failures: Vec<String>,
    /// Whether its file cannot be read, so that it did not run.
    pub is_unreadable: bool,
    /// The files that it wrote.
    pub written: Vec<String>,
    /// Its run, if a report was asked for.
    pub recording: serde_json::Value,
    /// Of each step that ran: its item's id, its name, and its input if that is short.
    pub reached: BTreeSet<(String, String, String)>,
}
