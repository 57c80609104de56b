//! Publishing: a Delta table for each managed one, brought up to date before anybody outside reads it.
//!
//! A file's id is a digest of what it holds, so what to write follows from the Delta log alone, and a killed process
//! leaves nothing to repair. The record of what was published only saves reading those logs.

use crate::fault::to_error;
use crate::locks::{POLL, Patience};
use crate::log::Edit;
use crate::outside::{self, Reader};
use crate::scan::Slice;
use crate::store::Store;
use crate::table::{Item, Sequence, Table};
use crate::{arrays, writer};
use muslin_catalog::database::Durability;
use muslin_engine::{Context, delta};
use muslin_error::{ErrorKind, Result};
use muslin_lake::Directory;
use parking_lot::Mutex;
use relational::plan::Field;
use relational::store::{StoredColumn, TableId};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use uuid::Uuid;

/// What file systems allow in one name.
const MAX_NAME_BYTES: usize = 255;

/// The item's last commit when it was last published. Whoever holds it has the turn to publish.
pub type Progress = Arc<Mutex<Option<Sequence>>>;

type Folders<'a> = BTreeMap<&'a str, (TableId, &'a Table)>;

impl Store {
    /// Brings the Delta tables under `root` up to the item's last commit. It costs next to nothing if they are.
    pub fn publish(self: &Arc<Self>, cx: &Context, item: &str, root: &Directory) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let _turn = self.take_turn(&Patience::new(None, cx.cancellation.clone())).map_err(to_error)?;
        let progress = self.publishing(item);
        let mut progress = loop {
            match progress.try_lock_for(POLL) {
                Some(progress) => break progress,
                None => cx.check()?,
            }
        };
        let latest = self.item(&self.latest(), item).map_err(to_error)?;
        if *progress != Some(latest.changed) {
            let _runtime = cx.runtime.enter();
            self.publish_tables(cx, item, &folders(&latest), root)?;
            *progress = Some(latest.changed);
        }
        Ok(())
    }

    fn publish_tables(&self, cx: &Context, item: &str, wanted: &Folders, root: &Directory) -> Result<()> {
        let record = |folder: &str, version| {
            let edit = Edit::Published { item: item.to_owned(), folder: folder.to_owned(), version };
            self.log().and_then(|mut log| log.write(&self.files, &[edit], Durability::Unsynced)).map_err(to_error)
        };
        let published = self.log().and_then(|log| log.published(item)).map_err(to_error)?;
        for (old, (id, _)) in published.iter().filter(|(folder, _)| !wanted.contains_key(folder.as_str())) {
            record(old, None)?;
            if let Some((new, _)) =
                wanted.iter().find(|(new, (other, _))| other == id && !published.contains_key(**new))
            {
                // It only saves writing the files again.
                rename(root, old, new).ok();
            }
        }
        remove_others(root, wanted)?;
        for (folder, (id, table)) in wanted {
            let (directory, version) = (root.child(folder)?, (*id, table.changed));
            if published.get(*folder) != Some(&version) || directory.entry("")?.is_none() {
                replicate(cx, &directory, *id, table)?;
                record(folder, Some(version))?;
            }
        }
        Ok(())
    }
}

/// The tables that can be published. Of two whose names would clash on some file system, the older is.
fn folders(item: &Item) -> Folders<'_> {
    let (mut folders, mut taken) = (Folders::new(), HashMap::<String, (&str, bool)>::new());
    for (id, table) in &item.tables {
        let definition = &table.shape.record.definition;
        let Some(folder) = definition.published_as.as_deref() else { continue };
        let steps =
            Vec::from_iter(folder.match_indices('/').map(|(end, _)| (&folder[..end], false)).chain([(folder, true)]));
        let is_free =
            |step: &(&str, bool)| taken.get(&step.0.to_lowercase()).is_none_or(|other| other == step && !step.1);
        let is_name = |name: &str| {
            !matches!(name, "" | "." | "..") && name.len() <= MAX_NAME_BYTES && !name.contains(['\\', '\0'])
        };
        let columns = named_columns(table);
        let names = HashSet::<_>::from_iter(columns.iter().map(|column| column.name.to_lowercase()));
        let has_sound_columns = names.len() == columns.len() && !names.is_empty();
        if has_sound_columns && folder.split('/').all(is_name) && steps.iter().all(is_free) {
            taken.extend(steps.into_iter().map(|step| (step.0.to_lowercase(), step)));
            folders.insert(folder, (*id, table));
        } else {
            tracing::warn!("`{folder}` is not published: no Delta table can have its name, or those of its columns");
        }
    }
    folders
}

fn named_columns(table: &Table) -> Vec<&StoredColumn> {
    table.shape.record.definition.columns.iter().filter(|column| !column.name.is_empty()).collect()
}

fn rename(root: &Directory, old: &str, new: &str) -> Result<bool> {
    root.edit(|edit| {
        edit.create_folder(root, new.rsplit_once('/').map_or("", |(parent, _)| parent))?;
        edit.rename((root, old), (root, new))
    })
}

/// Removes all that is neither a wanted table nor a folder above one.
fn remove_others(root: &Directory, wanted: &Folders) -> Result<()> {
    let above = wanted.keys().flat_map(|folder| folder.match_indices('/').map(|(end, _)| &folder[..end]));
    let (above, mut pending, mut others) = (HashSet::<_>::from_iter(above), vec![String::new()], Vec::new());
    while let Some(prefix) = pending.pop() {
        let entries = match root.entries(&prefix, false) {
            Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
            entries => entries?,
        };
        for entry in entries {
            let path = format!("{prefix}{}", entry.path);
            match entry.is_directory {
                true if wanted.contains_key(path.as_str()) => {}
                true if above.contains(path.as_str()) => pending.push(path + "/"),
                _ => others.push(path),
            }
        }
    }
    root.remove(&others)
}

/// Each file of the table becomes one of the Delta table, and its inline rows one more.
fn replicate(cx: &Context, directory: &Directory, id: TableId, table: &Table) -> Result<()> {
    let columns = &named_columns(table);
    let schema = outside::schema(columns.iter().map(|column| (column.name.as_str(), column.data_type)), Reader::Delta)?;
    let fields = Arc::<[_]>::from_iter(columns.iter().map(|column| (Field::Stored(column.id), column.data_type)));
    let types = Arc::<[_]>::from_iter(columns.iter().map(|column| column.data_type));
    let layout = relational::encode(&(id, columns)).map_err(muslin_error::Error::failed)?;
    let layout = Uuid::new_v5(&Uuid::NAMESPACE_OID, &layout);

    let (mut files, mut inline, mut inline_ids) = (Vec::new(), Vec::new(), Vec::new());
    for segment in &table.segments {
        let slice = Slice::of(segment, &table.live);
        match segment.file() {
            _ if slice.rows == 0 => {}
            // A file only ever loses rows, so their number says which are left.
            Some(file) => files.push(([&file.name.as_bytes()[..], &slice.rows.to_le_bytes()].concat(), vec![slice])),
            None => {
                inline_ids.extend(&segment.ids & &*table.live);
                inline.push(slice);
            }
        }
    }
    inline_ids.sort_unstable();
    files.extend((!inline.is_empty()).then(|| (inline_ids.into_iter().flat_map(u64::to_le_bytes).collect(), inline)));

    let parts = files.into_iter().map(|(content, slices)| {
        let (fields, types, schema) = (fields.clone(), types.clone(), schema.clone());
        let inner = arrays::schema(types.iter().copied());
        let batches = slices.into_iter().flat_map(move |slice| slice.batches(fields.clone(), inner.clone()));
        (Uuid::new_v5(&layout, &content), writer::part(batches.map(move |it| outside::outward(&it?, &types, &schema))))
    });
    delta::replicate(cx, directory, &schema, parts.collect())
}
