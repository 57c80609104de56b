//! One write, from its plan to its commit.
//!
//! The stream can be read only once, so it is staged in a form that outlives a lost race. A writer that loses builds
//! on the winner's version, and so concurrent writes end as if they had run one after another.

use super::commit::{self, Publication, Turn};
use super::layout::Layout;
use super::log::{Log, Table};
use super::plan::Plan;
use super::stage::{self, NewFile};
use super::{WriteMode, Written, read, upsert};
use crate::{Context, Rows};
use deltalake_core::kernel::{Action, EagerSnapshot, Transaction};
use deltalake_core::protocol::{DeltaOperation, MergePredicate, SaveMode};
use muslin_error::{Error, Result};
use muslin_lake::Directory;

/// Each lost race is another writer's success, so only a table that never rests gets this far.
pub(super) const MAX_ATTEMPTS: usize = 1000;

enum Source {
    Files(Vec<NewFile>),
    Keyed(upsert::Source),
}

/// Makes one commit, or none if it fails, and creates the table if need be. An overwrite sets the partition
/// columns. Otherwise empty `partition_columns` keeps those of an existing table.
pub fn write(
    cx: &Context,
    table: &Directory,
    rows: Rows,
    mode: &WriteMode,
    partition_columns: &[String],
) -> Result<Written> {
    write_beside(cx, table, rows, mode, partition_columns, None)
}

/// The same commit notes how far the writer has come.
pub fn append_marked(cx: &Context, table: &Directory, rows: Rows, writer: &str, mark: i64) -> Result<Written> {
    write_beside(cx, table, rows, &WriteMode::Append, &[], Some(Action::Txn(Transaction::new(writer, mark))))
}

fn write_beside(
    cx: &Context,
    table: &Directory,
    rows: Rows,
    mode: &WriteMode,
    partition_columns: &[String],
    mark: Option<Action>,
) -> Result<Written> {
    let (log, stream) = (Log::new(table)?, rows.schema.clone());
    let plan_for = |table: &Option<Table>| {
        Plan::new(snapshot(table), &stream, mode, partition_columns).map_err(|error| error.within(log.subject()))
    };
    let mut table = log.latest(cx)?;
    let mut plan = plan_for(&table)?;
    let mut publication = Publication::new(&log)?;
    let mut source = match mode {
        WriteMode::Upsert(keys) => Source::Keyed(upsert::Source::new(cx, &plan.layout, rows, keys)?),
        WriteMode::Append | WriteMode::Overwrite => {
            let files = stage::files(cx, &plan.layout, rows)?;
            // Before taking a turn, so that concurrent writers sync together.
            publication.publish(cx, &plan.layout, &files)?;
            Source::Files(files)
        }
    };
    let turn = Turn::wait(cx, &log)?;
    for attempt in 0..MAX_ATTEMPTS {
        if attempt > 0 || !is_latest(&log, &table)? {
            table = log.latest(cx)?;
        }
        if !plan.holds_for(snapshot(&table)) {
            let old = std::mem::replace(&mut plan, plan_for(&table)?).layout;
            if let Source::Files(files) = &mut source
                && old != plan.layout
            {
                let staged = files.iter().map(|file| file.data.clone()).collect();
                *files = stage::files(cx, &plan.layout, read::rows(cx, &old, &old.positions(&stream)?, staged)?)?;
            }
        }
        let (rows, (added, removed)) = match (&source, &table) {
            (Source::Keyed(keyed), _) => (keyed.rows, keyed.merge(cx, &plan.layout, table.as_ref())?),
            (Source::Files(files), table) => {
                let replaced =
                    table.iter().find(|_| *mode == WriteMode::Overwrite).map_or(Ok(Vec::new()), Table::entries)?;
                (files.iter().map(|file| file.rows).sum(), (files.clone(), replaced))
            }
        };
        publication.publish(cx, &plan.layout, &added)?;
        let removals = removed.iter().map(|file| Action::Remove(file.remove_action(true)));
        let actions = plan.actions.iter().chain(&mark).cloned().chain(removals).collect();
        if let Some(version) = publication.commit(cx, table.as_ref(), actions, &added, operation(mode, &plan.layout))? {
            drop(turn);
            table.inspect(|previous| commit::checkpoint(cx, previous, version));
            let bytes = added.iter().map(|file| file.data.file.size()).sum();
            return Ok(Written { version, rows, files: added.len() as u64, bytes });
        }
    }
    Err(Error::failed(format!("{}: other writers committed first, {MAX_ATTEMPTS} times in a row", log.subject())))
}

fn snapshot(table: &Option<Table>) -> Option<&EagerSnapshot> {
    table.as_ref().map(|table| &table.snapshot)
}

fn is_latest(log: &Log, table: &Option<Table>) -> Result<bool> {
    Ok(match snapshot(table).map(EagerSnapshot::version) {
        // The table may have been deleted meanwhile.
        Some(version) => log.has_version(version)? && !log.has_version(version + 1)?,
        None => !log.has_version(0)?,
    })
}

/// What the table's history will say.
pub(super) fn operation(mode: &WriteMode, layout: &Layout) -> DeltaOperation {
    let names = layout.partition_columns.iter().map(|&column| layout.logical.field(column).name().clone());
    let write = |mode| DeltaOperation::Write { mode, partition_by: Some(names.collect()), predicate: None };
    let action = |name: &str| vec![MergePredicate { action_type: name.to_owned(), predicate: None }];
    match mode {
        WriteMode::Append => write(SaveMode::Append),
        WriteMode::Overwrite => write(SaveMode::Overwrite),
        WriteMode::Upsert(keys) => {
            let equalities: Vec<String> = keys.iter().map(|key| format!("target.`{key}` = source.`{key}`")).collect();
            DeltaOperation::Merge {
                predicate: None,
                merge_predicate: Some(equalities.join(" AND ")),
                matched_predicates: action("update"),
                not_matched_predicates: action("insert"),
                not_matched_by_source_predicates: Vec::new(),
            }
        }
    }
}
