//! The tables of `LH_Meta`. Writing the same rows twice leaves them there once.

use crate::site::{META, Site};
use crate::sql;
use plugin_sdk::files::Directory;
use plugin_sdk::frames::Frame;
use plugin_sdk::rows::DataType::{Int64, Text, Timestamp};
use plugin_sdk::rows::{Column, DataType, RowStream};
use plugin_sdk::tables::{self, Description, Optimization, Removal, Revision, Version};
use plugin_sdk::{Result, log};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Each commit adds a small file, and every write reads them all.
const COMPACTION_INTERVAL: u64 = 25;

pub struct Table {
    pub name: &'static str,
    /// New rows replace those that have the same values in so many of the first columns.
    identity: usize,
    columns: &'static [(&'static str, DataType)],
}

macro_rules! table {
    ($constant:ident, $name:literal, $identity:literal, $($column:ident: $kind:ident),+) => {
        pub const $constant: Table =
            Table { name: $name, identity: $identity, columns: &[$((stringify!($column), $kind)),+] };
    };
}

table!(RUN_LOG, "run_log", 2, run_id: Text, entity: Text, environment: Text, metadata_version: Text, logic: Text,
    status: Text, started_at: Timestamp, ended_at: Timestamp, rows_read: Int64, rows_written: Int64,
    rows_quarantined: Int64, message: Text, steps: Text, run_by: Text, sequence: Int64);
table!(DQ_RESULTS, "dq_results", 2, run_id: Text, entity: Text, check_name: Text, on_fail: Text, rows_checked: Int64,
    rows_failed: Int64, checked_at: Timestamp);
table!(SCHEMA_HISTORY, "schema_history", 2, run_id: Text, entity: Text, change: Text, column_name: Text,
    data_type: Text, changed_at: Timestamp);
table!(WATERMARKS, "watermarks", 1, entity: Text, column_name: Text, watermark: Text, run_id: Text, table_run_id: Text,
    updated_at: Timestamp);
table!(LOADED_FILES, "loaded_files", 1, entity: Text, path: Text, size: Int64, modified_micros: Int64, run_id: Text);
table!(DEPLOYMENTS, "deployments", 1, release_id: Text, sequence: Int64, environment: Text, metadata_version: Text,
    kind: Text, by: Text, deployed_at: Timestamp, git_commit: Text, record: Text);
table!(RELEASE_FILES, "release_files", 1, metadata_version: Text, path: Text, sha256: Text, content: Text);

pub const OF_RUNS: [Table; 5] = [LOADED_FILES, WATERMARKS, SCHEMA_HISTORY, DQ_RESULTS, RUN_LOG];

#[derive(Clone, Deserialize, Serialize)]
pub struct LoadedFile {
    pub entity: String,
    pub path: String,
    pub size: u64,
    pub modified_micros: i64,
    pub run_id: String,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Watermark {
    pub entity: String,
    pub column_name: String,
    pub watermark: String,
    pub run_id: String,
    /// Of the table's last commit. A run that changes no row makes none, and may still move the watermark.
    pub table_run_id: String,
    pub updated_at: String,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct RunRow {
    pub run_id: String,
    pub entity: String,
    pub environment: String,
    pub metadata_version: String,
    pub logic: String,
    pub status: Status,
    pub started_at: String,
    pub ended_at: String,
    pub rows_read: u64,
    pub rows_written: u64,
    pub rows_quarantined: u64,
    pub message: Option<String>,
    /// A line for each.
    pub steps: String,
    pub run_by: String,
    /// Orders an entity's runs, even while the clock stands still.
    pub sequence: u64,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Succeeded,
    Failed,
    NeedsDecision,
    Skipped,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct CheckRow {
    pub run_id: String,
    pub entity: String,
    pub check_name: String,
    pub on_fail: crate::config::OnFail,
    pub rows_checked: u64,
    pub rows_failed: u64,
    pub checked_at: String,
}

impl Table {
    fn columns(&self) -> Vec<Column> {
        self.columns.iter().map(|(name, data_type)| sql::column(name, data_type.clone())).collect()
    }

    pub fn directory(&self, site: &Site) -> Result<Directory> {
        site.table_in(META, &format!("meta/{}", self.name))
    }

    /// All its rows, or those with this value in a column.
    pub fn read<T: DeserializeOwned>(&self, site: &Site, only: Option<(&str, &str)>) -> Result<Vec<T>> {
        let Some(table) = site.exists().then(|| self.directory(site)).transpose()? else { return Ok(Vec::new()) };
        if !table_folders::is_table(&table)? {
            return Ok(Vec::new());
        }
        let key = |(name, value): (&str, &str)| {
            Frame::hold(sql::rows_of(&[json!({name: value})], &[sql::column(name, Text)])?)
        };
        let (names, key) = (sql::names(&self.columns()), only.map(key).transpose()?);
        tables::select(&table, Version::Latest, &names, key.as_ref())?.first(u32::MAX)
    }

    pub fn write(&self, site: &Site, rows: &[Value]) -> Result<()> {
        let (table, columns) = (self.directory(site)?, self.columns());
        let version = until_committed(&table, |known| {
            let removed = Removal::Matching(sql::rows_of(rows, &columns[..self.identity])?);
            commit(&table, known, removed, sql::rows_of(rows, &columns)?, Vec::new())
        })?;
        if version > 0 && version.is_multiple_of(COMPACTION_INTERVAL) {
            compact(&table)
                .map(drop)
                .unwrap_or_else(|error| log!("meta.{} was not compacted: {}", self.name, error.message));
        }
        Ok(())
    }
}

pub fn create_tables(site: &Site) -> Result<()> {
    for table in OF_RUNS.iter().chain(&[DEPLOYMENTS, RELEASE_FILES]) {
        if tables::describe(&table.directory(site)?)?.is_none() {
            table.write(site, &[])?;
        }
    }
    Ok(())
}

pub fn compact(table: &Directory) -> Result<tables::Optimized> {
    tables::optimize(table, &Optimization { compact: true, z_order_by: Vec::new(), purge: false })
}

/// Gives the new version.
pub fn commit(
    table: &Directory,
    known: Option<&Description>,
    removed: Removal,
    added: RowStream,
    properties: Vec<(String, String)>,
) -> Result<u64> {
    let based_on = known.map(|it| it.version);
    Ok(tables::revise(table, Revision { based_on, removed, added, partition_columns: Vec::new(), properties })?.version)
}

/// Starts again whenever another writer has committed first.
pub fn until_committed<T>(table: &Directory, mut attempt: impl FnMut(Option<&Description>) -> Result<T>) -> Result<T> {
    loop {
        match attempt(tables::describe(table)?.as_ref()) {
            Err(error) if error.code == "ConcurrentChange" => {}
            ended => return ended,
        }
    }
}

/// For a table that has no writer but this one.
pub fn replace(table: &Directory, rows: RowStream) -> Result<()> {
    tables::write(table, rows, &tables::WriteMode::Overwrite, &[]).map(drop)
}
