//! The row groups of a table that hold one of some keys, which are found by reading the key columns alone.

use super::layout::Layout;
use super::log::{Log, Table};
use super::read::RowGroup;
use super::stage::{self, NewFile};
use super::{Frame, Version};
use crate::steps::{self, Index};
use crate::{Context, Rows, parallel};
use deltalake_core::kernel::LogicalFileView;
use muslin_error::Result;
use muslin_lake::Directory;
use std::sync::Arc;

/// A data file, and for each of its row groups whether that holds a key.
type Touched = (LogicalFileView, Vec<(RowGroup, bool)>);

/// These columns of the rows that equal one of `keys` in its columns, which are among them. No `keys` means all.
pub fn select(
    cx: &Context,
    table: &Directory,
    version: Version,
    names: &[String],
    keys: Option<&Frame>,
) -> Result<Rows> {
    let table = Log::new(table)?.require(cx, version)?;
    let layout = Layout::of(table.snapshot.metadata())?;
    let columns = steps::positions(&layout.logical, names).map_err(|error| error.within(table.log.subject()))?;
    let Some(keys) = keys else { return super::read::rows(cx, &layout, &columns, table.data_files(cx)?) };
    let index = Arc::new(Index::new(keys.in_memory(cx)?)?);
    let groups = touched(cx, &layout, &table, &index)?.into_iter().flat_map(|(_, groups)| groups);
    let groups = Vec::from_iter(groups.filter_map(|(group, holds_key)| holds_key.then_some(group)));
    index.sieve(RowGroup::stream(groups, &layout, &columns), true)
}

/// The files that hold a key: as they are without those rows, and as they were.
pub(super) fn subtract(
    cx: &Context,
    layout: &Layout,
    table: &Table,
    keys: Rows,
) -> Result<(Vec<NewFile>, Vec<LogicalFileView>)> {
    let keys = Frame::hold(cx, keys)?.in_memory(cx)?;
    let wanted = super::layout::select(&layout.logical, &layout.positions(keys.schema_ref())?);
    let index = Arc::new(Index::new(super::conform::batch(&keys, &wanted, super::conform::Matching::Name)?)?);
    let (replaced, groups): (Vec<_>, Vec<_>) = touched(cx, layout, table, &index)?.into_iter().unzip();
    let groups = Vec::from_iter(groups.into_iter().flatten());
    Ok((stage::revised(cx, layout, groups, |rows| index.sieve(rows, false))?, replaced))
}

fn touched(cx: &Context, layout: &Layout, table: &Table, index: &Index) -> Result<Vec<Touched>> {
    if index.is_empty() {
        return Ok(Vec::new());
    }
    let files = table.data_files(cx)?.iter().map(RowGroup::all).collect::<Result<Vec<_>>>()?;
    let keys = RowGroup::stream(files.concat(), layout, &index.positions(&layout.logical)?);
    let work = |share: parallel::Share<'_>| {
        for batch in share {
            if index.matches(batch?.data.columns())?.has_true() {
                return Ok(true);
            }
        }
        Ok(false)
    };
    // Shares of one byte are one row group each.
    let mut found = Vec::new();
    parallel::drive(cx, keys, 1, work, |holds_key| {
        found.push(holds_key);
        Ok(())
    })?;
    let mut found = found.into_iter();
    let files = files.into_iter().map(|groups| Vec::from_iter(groups.into_iter().zip(&mut found)));
    Ok(table.entries()?.into_iter().zip(files).filter(|(_, groups)| groups.iter().any(|it| it.1)).collect())
}
