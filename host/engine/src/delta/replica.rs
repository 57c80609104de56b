//! A table that follows rows whose truth is elsewhere. Its only writer says which files it should have, by ids that
//! stand for their content, and one commit makes up the difference.
//!
//! Invariant: it has no table feature, not even column mapping for names with spaces, so every reader opens it.

use super::commit::{self, CHECKPOINT_INTERVAL, Publication};
use super::layout::Layout;
use super::log::{Log, Table};
use super::read::DataFile;
use super::stage::NewFile;
use super::{DEFAULT_RETENTION, features, plan, schema, stats, vacuum};
use crate::formats::parquet_writer::Encoder;
use crate::{Context, Part, Rows, parallel};
use arrow::datatypes::SchemaRef;
use deltalake_core::kernel::Action;
use deltalake_core::protocol::{DeltaOperation, SaveMode};
use muslin_error::{Error, Result};
use muslin_lake::Directory;
use parquet::basic::Compression;
use std::collections::{HashMap, HashSet};
use uuid::Uuid;

/// Each part that the table lacks is read, and becomes one file. Makes no commit if nothing differs.
pub fn replicate(cx: &Context, directory: &Directory, columns: &SchemaRef, mut parts: Vec<(Uuid, Part)>) -> Result<()> {
    let log = Log::new(directory)?;
    let table = log.latest(cx)?;
    let previous = table.as_ref().map(|table| table.snapshot.metadata());
    let metadata = plan::metadata(previous, &schema::to_json(columns.fields(), &mut None)?, &[], HashMap::new())?;
    let layout = Layout::of(&metadata)?;
    let mut actions: Vec<Action> = match previous {
        None => vec![features::protocol(None, false)?.into(), metadata.into()],
        Some(previous) if Layout::of(previous)? != layout => vec![metadata.into()],
        Some(_) => Vec::new(),
    };
    let mut missing = HashSet::<_>::from_iter(parts.iter().map(|(id, _)| *id));
    for entry in table.as_ref().map_or(Ok(Vec::new()), Table::entries)? {
        if !commit::id_in(&entry.path()).is_some_and(|id| missing.remove(&id)) {
            actions.push(Action::Remove(entry.remove_action(true)));
        }
    }
    parts.retain(|(id, _)| missing.contains(id));
    if actions.is_empty() && parts.is_empty() {
        return Ok(());
    }
    let files = stage(cx, &layout, parts)?;
    let mut publication = Publication::new(&log)?;
    publication.publish(cx, &layout, &files)?;
    let mode = if actions.is_empty() { SaveMode::Append } else { SaveMode::Overwrite };
    let operation = DeltaOperation::Write { mode, partition_by: None, predicate: None };
    let version = publication.commit(cx, table.as_ref(), actions, &files, operation)?;
    let version = version.ok_or_else(|| Error::failed(format!("{} has another writer", log.subject())))?;
    if let Some(previous) = table.filter(|_| version.is_multiple_of(CHECKPOINT_INTERVAL)) {
        commit::checkpoint(cx, &previous, version);
        if let Err(error) = vacuum(cx, directory, DEFAULT_RETENTION) {
            tracing::warn!("{} keeps its old files: {error}", log.subject());
        }
    }
    Ok(())
}

fn stage(cx: &Context, layout: &Layout, parts: Vec<(Uuid, Part)>) -> Result<Vec<NewFile>> {
    let encoder = Encoder::new(layout.physical.clone(), Compression::SNAPPY)?;
    let (ids, parts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    // Shares of one byte are one part each, so they arrive in step with their ids.
    let rows = Rows::new(layout.physical.clone(), parts.into_iter().map(|part| Ok(Part { bytes: 1, ..part })));
    let mut staged = Vec::new();
    let encode = |share: parallel::Share<'_>| encoder.file(&cx.staging, share.map(|batch| Ok(batch?.data)));
    parallel::drive(cx, rows, 1, encode, |file| {
        staged.push(file);
        Ok(())
    })?;
    let files = ids.into_iter().zip(staged).map(|(id, (file, groups))| {
        let (rows, stats) = stats::of(&layout.physical, &groups)?;
        Ok(NewFile { id, data: DataFile { file, partition_values: Default::default(), live: None }, rows, stats })
    });
    files.collect()
}
