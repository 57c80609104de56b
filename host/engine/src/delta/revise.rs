//! One commit that removes rows, adds others and notes how far its writer has come, on top of a known version.

use super::commit::{self, Publication};
use super::log::Log;
use super::plan::Plan;
use super::{Frame, WriteMode, Written, features, matching, stage, write};
use crate::{Context, Rows};
use deltalake_core::kernel::Action;
use muslin_error::{Error, Result};
use muslin_lake::Directory;

pub enum Removal {
    Nothing,
    /// The columns go too.
    All,
    /// The rows that equal one of these in its columns.
    Matching(Rows),
}

pub enum Addition {
    Rows(Rows),
    /// The table takes over its files, if they fit.
    Frame(Frame),
}

pub struct Revision {
    /// `None` if there was no table.
    pub based_on: Option<u64>,
    pub removed: Removal,
    /// The columns that the table lacks are added to it.
    pub added: Addition,
    pub partition_columns: Vec<String>,
    pub properties: Vec<(String, String)>,
}

/// Only the files that hold a removed row are rewritten.
pub fn revise(cx: &Context, directory: &Directory, revision: Revision) -> Result<Written> {
    let (Revision { based_on, removed, added, partition_columns, properties }, log) = (revision, Log::new(directory)?);
    let outrun =
        || Error::failed(format!("{} has been changed meanwhile", log.subject())).with_code("ConcurrentChange");
    let table = log.latest(cx)?;
    let snapshot = table.as_ref().map(|it| &it.snapshot);
    if snapshot.map(|it| it.version()) != based_on {
        return Err(outrun());
    }
    let mode = if matches!(removed, Removal::All) { WriteMode::Overwrite } else { WriteMode::Append };
    let schema = match &added {
        Addition::Rows(rows) => rows.schema.clone(),
        Addition::Frame(frame) => frame.schema(),
    };
    let plan = Plan::widening(snapshot, &schema, &mode, &partition_columns, properties.clone());
    let Plan { layout, mut actions, .. } = plan.map_err(|error| error.within(log.subject()))?;
    let mut publication = Publication::new(&log)?;
    publication.notes = properties;
    let mut files = match added {
        Addition::Rows(rows) => stage::files(cx, &layout, rows)?,
        Addition::Frame(frame) => frame.files(cx, &layout)?,
    };
    let rows = files.iter().map(|it| it.rows).sum();
    let (mode, gone) = match (removed, &table) {
        (Removal::All, Some(table)) => (mode, table.entries()?),
        (Removal::Matching(keys), Some(table)) => {
            let names = Vec::from_iter(keys.schema.fields().iter().map(|it| it.name().clone()));
            let (kept, gone) = matching::subtract(cx, &layout, table, keys)?;
            let mode = WriteMode::Upsert(names);
            features::check(&table.snapshot, &mode)?;
            files.extend(kept);
            (mode, gone)
        }
        _ => (mode, Vec::new()),
    };
    publication.publish(cx, &layout, &files)?;
    actions.extend(gone.iter().map(|file| Action::Remove(file.remove_action(true))));
    let version = publication.commit(cx, table.as_ref(), actions, &files, write::operation(&mode, &layout))?;
    let version = version.ok_or_else(outrun)?;
    table.inspect(|previous| commit::checkpoint(cx, previous, version));
    Ok(Written { version, rows, files: files.len() as u64, bytes: files.iter().map(|it| it.data.file.size()).sum() })
}
