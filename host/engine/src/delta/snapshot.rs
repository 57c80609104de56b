//! One version of a table, for a reader that takes a row group and a column at a time, and keeps what it has read.

use super::Version;
use super::layout::Layout;
use super::log::{LOG_FOLDER, Log, Table};
use super::read::RowGroup;
use crate::Context;
use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;
use muslin_error::Result;
use muslin_lake::Directory;

pub struct Snapshot {
    table: Table,
    layout: Layout,
    /// Of the log's last commit, which tells a table from one that has taken its place.
    commit: Option<u64>,
}

impl Snapshot {
    pub fn latest(cx: &Context, directory: &Directory) -> Result<Self> {
        let table = Log::new(directory)?.require(cx, Version::Latest)?;
        let layout = Layout::of(table.snapshot.metadata())?;
        Ok(Self { commit: commit(directory, table.snapshot.version()), table, layout })
    }

    /// Whether it is what [`Self::latest`] would give. It reads no file.
    pub fn is_latest_of(&self, directory: &Directory) -> bool {
        let version = self.table.snapshot.version();
        self.commit.is_some() && commit(directory, version) == self.commit && commit(directory, version + 1).is_none()
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.layout.logical
    }

    /// Oldest first. It reads every file's footer.
    pub fn row_groups(&self, cx: &Context) -> Result<Vec<RowGroup>> {
        let mut groups = Vec::new();
        for file in self.table.data_files(cx)? {
            cx.check()?;
            groups.extend(RowGroup::all(&file)?);
        }
        Ok(groups)
    }

    /// Every column of a row group is cut at the same rows.
    pub fn read(&self, group: &RowGroup, column: usize) -> Result<Vec<ArrayRef>> {
        group.column(&self.layout, column)
    }
}

fn commit(directory: &Directory, version: u64) -> Option<u64> {
    Some(directory.entry(&format!("{LOG_FOLDER}/{version:020}.json")).ok()??.version())
}
