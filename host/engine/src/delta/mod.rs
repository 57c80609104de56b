//! Delta tables. A table is the directory that holds its log.
//!
//! delta-rs replays the log and writes commits and checkpoints. The data files are read and written here, a row
//! group to a thread, so neither direction plans a query.
//!
//! ```text
//! scan:      log ──▶ layout ──▶ read ──▶ Rows
//! write:     Rows ──▶ plan ──▶ stage (partition, upsert) ──▶ commit
//! optimize:  log ──▶ read (z_order) ──▶ stage ──▶ commit
//! ```
//!
//! Invariant: nothing appears in a table's folder until every row is encoded, and one commit makes it all visible.

mod commit;
mod confined;
mod conform;
mod features;
mod folders;
mod frame;
mod layout;
mod log;
mod matching;
mod optimize;
mod partition;
mod plan;
mod read;
mod replica;
mod revise;
mod schema;
pub(crate) mod session;
mod snapshot;
pub(crate) mod spill;
mod stage;
mod stats;
mod upsert;
mod vacuum;
mod write;
mod z_order;

pub use frame::{Frame, WeakFrame};
pub use matching::select;
pub use optimize::{Optimization, Optimized, optimize};
pub use read::RowGroup;
pub use replica::replicate;
pub use revise::{Addition, Removal, Revision, revise};
pub use snapshot::Snapshot;
pub use vacuum::vacuum;
pub use write::{append_marked, write};

use crate::{Column, Context, Rows};
use delta_kernel::table_properties::TableProperties;
use deltalake_core::kernel::LogicalFileView;
use layout::Layout;
use log::Log;
use muslin_error::Result;
use muslin_lake::Directory;
use std::time::Duration;

const DEFAULT_RETENTION: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Version {
    Latest,
    Number(u64),
    /// The last version committed by this time, in microseconds since 1970.
    AsOf(i64),
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Description {
    pub version: u64,
    pub columns: Vec<Column>,
    pub partition_columns: Vec<String>,
    /// How long it asks that a removed file be kept.
    pub retention: Duration,
    pub properties: Vec<(String, String)>,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum WriteMode {
    Append,
    /// Replaces rows and columns, and keeps the history.
    Overwrite,
    /// Updates the rows whose key columns match, and inserts the rest.
    Upsert(Vec<String>),
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Written {
    pub version: u64,
    /// The rows of the source, which leaves out those that an upsert only moved.
    pub rows: u64,
    pub files: u64,
    pub bytes: u64,
}

/// None if there is no table.
pub fn describe(cx: &Context, table: &Directory) -> Result<Option<Description>> {
    let Some((version, metadata)) = Log::new(table)?.latest_metadata(cx)? else { return Ok(None) };
    let columns = Column::all(&Layout::of(&metadata)?.logical);
    let retention = TableProperties::from(metadata.configuration()).deleted_file_retention_duration;
    let (partition_columns, retention) =
        (metadata.partition_columns().to_vec(), retention.unwrap_or(DEFAULT_RETENTION));
    let properties = metadata.configuration().clone().into_iter().collect();
    Ok(Some(Description { version, columns, partition_columns, retention, properties }))
}

/// What [`append_marked`] last noted for this writer.
pub fn last_mark(cx: &Context, table: &Directory, writer: &str) -> Result<Option<i64>> {
    let Some(log::Table { log, snapshot, .. }) = Log::new(table)?.latest(cx)? else { return Ok(None) };
    log::wait(cx, snapshot.transaction_version(log.store.as_ref(), writer))?.map_err(|error| log.failure(error))
}

pub struct Health {
    pub version: u64,
    /// `None` if the log lacks a file's count.
    pub rows: Option<u64>,
    pub files: u64,
    pub bytes: u64,
}

/// None if there is no table.
pub fn health(cx: &Context, table: &Directory) -> Result<Option<Health>> {
    let Some(table) = Log::new(table)?.latest(cx)? else { return Ok(None) };
    let (version, files) = (table.snapshot.version(), table.entries()?);
    let deleted = |file: &LogicalFileView| file.deletion_vector_descriptor().map_or(0, |it| it.cardinality as u64);
    let rows = files.iter().map(|it| Some((it.num_records()? as u64).saturating_sub(deleted(it)))).sum();
    Ok(Some(Health { version, rows, files: files.len() as u64, bytes: files.iter().map(|it| it.size() as u64).sum() }))
}

/// The rows of one version, oldest file first.
pub fn scan(cx: &Context, table: &Directory, version: Version) -> Result<Rows> {
    let table = Log::new(table)?.require(cx, version)?;
    let layout = Layout::of(table.snapshot.metadata())?;
    read::rows(cx, &layout, &layout.every_column(), table.data_files(cx)?)
}

#[cfg(test)]
mod tests;
