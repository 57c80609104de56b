//! The data plane: plugins decide, and this crate moves the data.
//!
//! ```text
//! files ──decode──▶ Rows ──project, flatten, nest──▶ Rows ──encode──▶ staged files
//! table ──scan, query──▶                                  ──write───▶ one Delta commit
//! ```
//!
//! Every call blocks, so the runtime makes them from blocking threads. Each stops soon after its job is cancelled.

pub mod archive;
pub mod convert;
pub mod delta;
pub mod documents;
pub mod formats;
pub mod memory;
pub mod parallel;
pub mod query;
mod rows;
pub mod steps;
mod types;

pub use rows::{BATCH_ROWS, Batch, Origin, Part, Rows, SkippedRow, Tally};
pub use types::{Column, DataType};

use muslin_error::{Error, Result};
use muslin_lake::Staging;
use tokio_util::sync::CancellationToken;

/// What a call needs from the job that makes it.
#[derive(Clone)]
pub struct Context {
    pub staging: Staging,
    pub cancellation: CancellationToken,
    /// Runs the asynchronous libraries, DataFusion and delta-rs.
    pub runtime: tokio::runtime::Handle,
}

impl Context {
    /// Fails once the job is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancellation.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }
}
