//! KQL databases: their entities, management commands and ingestion, on the host's managed tables.
//!
//! A request is one transaction. Whatever changes a database holds its one lock, so that a table, its materialized
//! views and the targets of its update policies always change together.

mod catalog;
mod commands;
mod ingestion;
mod journal;
mod mappings;
mod platform;
mod policies;
mod protocol;
mod reading;
mod session;
mod views;

pub use platform::{Attachment, Data, DatabaseItem, Layout, Platform};
pub use protocol::{Version, Written, error_response};
pub use session::{Report, Request, Session};
