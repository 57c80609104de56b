//! Open mirroring: a publisher puts numbered files of changes in a folder for each table, and they are applied in turn.
//!
//! A folder that is deleted and made again starts its table anew. To tell, each gets a file with a random mark.

use crate::changes;
use crate::definition::Definition;
use crate::metadata::Metadata;
use crate::replica::{self, Name, Progress, Replica};
use crate::status::TableReport;
use plugin_sdk::catalog::Item;
use plugin_sdk::files::{self, Directory, Entry};
use plugin_sdk::{Error, Result};
use std::collections::BTreeMap;

pub const ROOT: &str = "Files";
const ZONE: &str = "LandingZone";
const METADATA: &str = "_metadata.json";
const MARK: &str = "_mirror";
const MAX_METADATA_BYTES: u64 = 1 << 20;
const NUMBER_LENGTH: usize = 20;

pub fn follow(item: &Item, definition: &Definition) -> Result<Vec<TableReport>> {
    let zone = files::open_item_root(&item.id, ROOT)?.child(ZONE)?;
    let mut folders = BTreeMap::<Name, Vec<String>>::new();
    let mut add = |schema: &str, table: &str, path: String| {
        let name = Name { schema: schema.into(), table: table.into() };
        if !table.starts_with('_') && (definition.chosen.is_empty() || definition.chosen.contains(&name)) {
            folders.entry(name).or_default().push(path);
        }
    };
    for folder in table_folders::folders(&zone)? {
        let Some(schema) = folder.strip_suffix(".schema") else {
            add(&definition.default_schema, &folder, folder.clone());
            continue;
        };
        for table in table_folders::folders(&zone.child(&folder)?)? {
            add(schema, &table, format!("{folder}/{table}"));
        }
    }
    replica::follow_all(item, definition, folders.keys().cloned().collect(), |name, replica| match &folders[name][..] {
        [path] => follow_folder(&zone.child(path)?, replica),
        paths => Err(Error::invalid(format!("the folders `{}` are the same table", paths.join("` and `")))),
    })
}

fn follow_folder(folder: &Directory, replica: &mut Replica) -> Result<()> {
    let entries = Vec::from_iter(folder.entries("", false)?.into_iter().filter(|it| !it.is_directory));
    let read = |name: &str| {
        let entry = entries.iter().find(|it| it.path == name);
        let bytes = entry.map(|_| folder.open(name)?.read(MAX_METADATA_BYTES)).transpose()?;
        Ok::<_, Error>(bytes.map(|it| String::from_utf8_lossy(&it).into_owned()))
    };
    let mut mark = read(MARK)?;
    if replica.description.is_some() && mark.as_ref() != Some(&replica.progress.folder) {
        replica.drop_table()?;
    }
    let metadata = match read(METADATA)?.as_deref() {
        // An upload begins with an empty file.
        Some("") => return Ok(()),
        Some(text) => Metadata::parse(text).map_err(|error| error.within(METADATA))?,
        None => Metadata::default(),
    };
    let keys = &replica.progress.keys;
    if !keys.is_empty() && *keys != metadata.key_columns {
        return Err(Error::invalid(format!("`keyColumns` cannot change, and was `{}`", keys.join("`, `")))
            .with_hint("restore it, or delete the table's folder and make it again"));
    }
    let is_numbered = metadata.is_numbered();
    let mut landed = Vec::from_iter(entries.iter().filter(|it| !it.path.starts_with(['_', '.'])));
    match is_numbered {
        true => landed.retain(|it| number(&it.path).is_some()),
        false => landed.sort_by_key(|it| it.modified),
    }
    let mut applied = Vec::new();
    let outcome = landed.into_iter().try_for_each(|entry| {
        match turn(entry, &replica.progress, is_numbered) {
            Turn::Later => return Ok(()),
            Turn::Past => {}
            Turn::Now => {
                let folder_mark = mark.take().map_or_else(|| new_mark(folder), Ok)?;
                mark = Some(folder_mark.clone());
                apply(folder, entry, &metadata, replica, folder_mark).map_err(|error| error.within(&entry.path))?;
            }
        }
        // Without numbers, only the very last file is known to have been applied, so no other may stay.
        applied.push(entry.path.clone());
        if is_numbered { Ok(()) } else { folder.remove(&std::mem::take(&mut applied)) }
    });
    // The last stays, to tell the publisher the next number.
    applied.pop();
    if applied.is_empty() { outcome } else { outcome.and(folder.remove(&applied)) }
}

enum Turn {
    Past,
    Now,
    Later,
}

fn turn(entry: &Entry, progress: &Progress, is_numbered: bool) -> Turn {
    let last = progress.last.as_ref();
    let steps_ahead = match is_numbered {
        true => number(&entry.path).unwrap_or(0) - last.and_then(|it| number(&it.0)).unwrap_or(0),
        false => (last != Some(&(entry.path.clone(), entry.modified))).into(),
    };
    match steps_ahead {
        ..=0 => Turn::Past,
        1 if entry.size > 0 => Turn::Now,
        _ => Turn::Later,
    }
}

/// Numbers start at 1.
fn number(file_name: &str) -> Option<i128> {
    let (digits, _) = file_name.split_once('.')?;
    let is_number = digits.len() == NUMBER_LENGTH && digits.bytes().all(|it| it.is_ascii_digit());
    digits.parse().ok().filter(|it| is_number && *it > 0)
}

fn new_mark(folder: &Directory) -> Result<String> {
    let mark = plugin_sdk::new_guid();
    folder.publish(&[(MARK.into(), &plugin_data::staged(MARK, mark.as_bytes())?)])?;
    Ok(mark)
}

fn apply(folder: &Directory, entry: &Entry, metadata: &Metadata, replica: &mut Replica, mark: String) -> Result<()> {
    let stream = metadata.decode(&entry.path, folder.open(&entry.path)?)?;
    let last = Some((entry.path.clone(), entry.modified));
    let progress = Progress { folder: mark, keys: metadata.key_columns.clone(), last, ..Progress::default() };
    changes::apply(stream, entry.size, metadata, replica, progress)
}
