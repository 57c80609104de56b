//! Making staged files part of a table: publish them, then name them in the next version of the log.
//!
//! Invariant: a published file is removed again unless a commit names it, or may have done.

use super::folders::Folders;
use super::layout::Layout;
use super::log::{LOG_FOLDER, Log, Table};
use super::stage::NewFile;
use crate::Context;
use deltalake_core::kernel::transaction::{CommitBuilder, TableReference, TransactionError};
use deltalake_core::kernel::{Action, Add};
use deltalake_core::protocol::DeltaOperation;
use deltalake_core::{DeltaTable, DeltaTableError, checkpoints};
use muslin_error::Result;
use parking_lot::{Condvar, Mutex};
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;
use uuid::Uuid;

/// Spark's default. It bounds the commits that opening a table has to read.
pub(super) const CHECKPOINT_INTERVAL: u64 = 10;

/// The files that one write has put in a table's folder.
pub(super) struct Publication<'a> {
    log: &'a Log,
    had_folder: bool,
    /// Those that no commit names.
    paths: HashMap<Uuid, String>,
    /// For the commit's entry in the history.
    pub notes: Vec<(String, String)>,
}

impl<'a> Publication<'a> {
    pub fn new(log: &'a Log) -> Result<Self> {
        Ok(Self { log, had_folder: log.directory.entry("")?.is_some(), paths: HashMap::new(), notes: Vec::new() })
    }

    /// Publishes those of `files` that are not in place yet.
    pub fn publish(&mut self, cx: &Context, layout: &Layout, files: &[NewFile]) -> Result<()> {
        let mut folders = Folders::new(&self.log.directory);
        let mut placed = Vec::new();
        for (number, NewFile { id, data, .. }) in files.iter().enumerate() {
            // One that was published is gone again if the table has been deleted since.
            if self.paths.get(id).map_or(Ok(None), |path| self.log.directory.entry(path))?.is_none() {
                let path =
                    format!("{}part-{number:05}-{id}-c000.snappy.parquet", folders.of(layout, &data.partition_values)?);
                self.paths.insert(*id, path.clone());
                placed.push((path, data.file.clone()));
            }
        }
        self.log.directory.publish(&placed, &|| cx.check())
    }

    /// Writes the version after `table`, with published `files` added. None if another writer took that version.
    pub fn commit(
        &mut self,
        cx: &Context,
        table: Option<&Table>,
        mut actions: Vec<Action>,
        files: &[NewFile],
        operation: DeltaOperation,
    ) -> Result<Option<u64>> {
        let now = chrono::Utc::now().timestamp_millis();
        actions.extend(files.iter().map(|file| {
            Action::Add(Add {
                path: self.paths[&file.id].clone(),
                partition_values: file.data.partition_values.clone(),
                size: file.data.file.size() as i64,
                modification_time: now,
                data_change: !matches!(operation, DeltaOperation::Optimize { .. }),
                stats: Some(file.stats.clone()),
                ..Add::default()
            })
        }));
        // The caller tries again, since delta-rs would fail on most conflicts and redefine a table that was just made.
        let notes = self.notes.iter().map(|(name, text)| (name.clone(), text.as_str().into())).collect();
        let commit = CommitBuilder::default().with_actions(actions).with_app_metadata(notes).with_max_retries(0);
        let commit =
            commit.build(table.map(|table| &table.snapshot as &dyn TableReference), self.log.store.clone(), operation);
        cx.check()?;
        let version = table.map_or(0, |table| table.snapshot.version() + 1);
        let outcome = cx.runtime.block_on(async { commit.into_prepared_commit_future().await?.await.map(drop) });
        if let Err(DeltaTableError::Transaction { source: TransactionError::MaxCommitAttempts(_) }) = outcome {
            return Ok(None);
        }
        // A commit can fail after its file has appeared, when the folder is synced.
        if outcome.is_ok() || self.log.has_version(version).unwrap_or(true) {
            files.iter().for_each(|file| _ = self.paths.remove(&file.id));
            self.had_folder = true;
        }
        outcome.map(|()| Some(version)).map_err(|error| self.log.failure(error))
    }
}

/// The id of a file that [`Publication::publish`] has named.
pub(super) fn id_in(path: &str) -> Option<Uuid> {
    Uuid::try_parse(path.splitn(3, '-').nth(2)?.strip_suffix("-c000.snappy.parquet")?).ok()
}

impl Drop for Publication<'_> {
    fn drop(&mut self) {
        let (directory, paths) = (&self.log.directory, Vec::from_iter(self.paths.values()));
        if let Err(error) = directory.remove(&paths) {
            tracing::warn!("{} keeps files that are in no version: {error}", self.log.subject());
        }
        let folders = paths.iter().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
        let own = [LOG_FOLDER, ""].into_iter().filter(|_| !self.had_folder);
        BTreeSet::from_iter(folders.chain(own))
            .into_iter()
            .rev()
            .for_each(|folder| _ = directory.remove_if_empty(folder));
    }
}

/// Writes a checkpoint if one is due. It only speeds up reading, so a failure does not fail the write.
pub(super) fn checkpoint(cx: &Context, previous: &Table, version: u64) {
    let interval = previous.snapshot.table_properties().checkpoint_interval;
    if !version.is_multiple_of(interval.map_or(CHECKPOINT_INTERVAL, u64::from)) {
        return;
    }
    let written = cx.runtime.block_on(async {
        let mut table = DeltaTable::new(previous.log.store.clone());
        table.load_version(version).await?;
        checkpoints::create_checkpoint(&table, None).await
    });
    if let Err(error) = written {
        tracing::warn!("no checkpoint was written: {}", previous.log.failure(error));
    }
}

/// The right to commit next, among the writers of this process. The log alone keeps commits apart: taking turns
/// only saves fifty writers from each losing up to forty-nine races.
pub(super) struct Turn(String);

static TAKEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
static RELEASED: Condvar = Condvar::new();

impl Turn {
    pub fn wait(cx: &Context, log: &Log) -> Result<Self> {
        let (table, mut taken) = (log.directory.label(""), TAKEN.lock());
        while !taken.insert(table.clone()) {
            cx.check()?;
            RELEASED.wait_for(&mut taken, Duration::from_millis(50));
        }
        Ok(Self(table))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        TAKEN.lock().remove(&self.0);
        RELEASED.notify_all();
    }
}
