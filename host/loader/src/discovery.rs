//! Finds the items of a Git folder, at any depth, and reads their definitions.
//!
//! A folder is an item if it has a metadata file of any generation, or else is named `name.Type` for a known type.
//! One that has a type's marker is an item too, which owns no files.
//! Each file belongs to the nearest item above it. Symbolic links are not followed.

use crate::KnownType;
use crate::config::{self, Seed};
use muslin_catalog::{Item, ItemDraft, MAX_PART_BYTES, text};
use muslin_error::{Error, OrFail, Result};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use uuid::Uuid;
use walkdir::{DirEntry, WalkDir};

const PLATFORM: &str = ".platform";

/// What came before `.platform`: one file for the name and type, and one for the logical id.
const OLDER_METADATA: [(&str, &str); 2] =
    [("item.metadata.json", "item.config.json"), ("item-metadata.json", "item-config.json")];

pub struct Found {
    pub draft: ItemDraft,
    pub seeds: Vec<Seed>,
}

impl From<Item> for Found {
    fn from(item: Item) -> Self {
        Self { draft: ItemDraft { item, ..ItemDraft::default() }, seeds: Vec::new() }
    }
}

#[derive(Deserialize)]
struct Platform {
    metadata: Metadata,
    #[serde(default)]
    config: Identity,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    #[serde(rename = "type")]
    item_type: String,
    display_name: String,
    description: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    logical_id: Option<String>,
}

/// `shown` is how messages name `root`. Nothing in `data_folders` is part of a definition.
pub fn discover(root: &Path, shown: &Path, types: &[KnownType], data_folders: &[PathBuf]) -> Result<Vec<Found>> {
    let mut found: Vec<Found> = Vec::new();
    // The items around the walk's position: each one's folder, and its index in `found`.
    let mut around: Vec<(PathBuf, usize)> = Vec::new();
    let mut walk = WalkDir::new(root).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.depth() == 0 => return Err(Error::invalid(error)),
            // A folder that cannot be listed, such as a container's volume, breaks at most the item that it is in.
            Err(error) => {
                match around.iter().rfind(|(folder, _)| error.path().is_some_and(|path| path.starts_with(folder))) {
                    Some((_, index)) => found[*index].draft.item.fault = Some(Error::invalid(error)),
                    None => tracing::warn!("passing over a folder: {error}"),
                }
                continue;
            }
        };
        let path = entry.path();
        around.retain(|(folder, _)| path.starts_with(folder));
        let owner = around.last().map(|(folder, index)| (&mut found[*index], relative(path, folder)));
        if entry.file_type().is_file() {
            if let Some((owner, part)) = owner.filter(|(_, part)| part != config::FILE_NAME) {
                add_part(&mut owner.draft, part, &entry);
            }
        } else if !entry.file_type().is_dir() {
            tracing::debug!("not following {}", path.display());
        } else if entry.depth() > 0 && (is_tooling(&entry) || data_folders.iter().any(|folder| folder == path)) {
            walk.skip_current_dir();
        } else if let Some((owner, storage_root)) = owner.filter(|(owner, name)| is_storage(owner, name, types)) {
            owner.seeds.push(Seed { from: path.to_owned(), to: Some(storage_root), ..Seed::default() });
            walk.skip_current_dir();
        } else {
            let source = shown.join(relative(path, root)).display().to_string();
            let source = source.trim_end_matches(['/', '\\']);
            if let Some(item) = identify(path, source, types) {
                around.push((path.to_owned(), found.len()));
                found.push(item.into());
            } else if around.is_empty() {
                found.extend(marked(path, source, types).map(Into::into));
            }
        }
    }
    Ok(found)
}

/// Gives an item the files of another folder in place of its own. `shown` is how messages name that folder.
pub fn redefine(draft: &mut ItemDraft, folder: &Path, shown: &Path) -> Result<()> {
    if !folder.is_dir() {
        return Err(Error::invalid(format!("`{}` is not a folder", shown.display())));
    }
    draft.item.source = shown.display().to_string();
    draft.parts.retain(|path, _| path == PLATFORM);
    let is_wanted = |entry: &DirEntry| entry.depth() == 0 || !is_tooling(entry);
    for entry in WalkDir::new(folder).into_iter().filter_entry(is_wanted) {
        let entry = entry.map_err(Error::invalid)?;
        if entry.file_type().is_file() && entry.file_name() != config::FILE_NAME {
            add_part(draft, relative(entry.path(), folder), &entry);
        }
    }
    Ok(())
}

fn relative(path: &Path, base: &Path) -> String {
    let segments = path.strip_prefix(base).unwrap_or(path).iter().map(|segment| segment.to_string_lossy());
    segments.collect::<Vec<_>>().join("/")
}

/// Fabric keeps dependent items in `.children`, and deployment scripts in `.sharedqueries`. Other hidden folders belong to tools.
fn is_tooling(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    (name.starts_with('.') && name != ".children" && name != ".sharedqueries") || name == "node_modules"
}

fn is_storage(owner: &Found, name: &str, types: &[KnownType]) -> bool {
    let known = KnownType::find(types, &owner.draft.item.item_type);
    known.is_some_and(|known| known.storage_roots.iter().any(|root| root == name))
}

fn add_part(draft: &mut ItemDraft, part: String, entry: &DirEntry) {
    let is_small = entry.metadata().is_ok_and(|metadata| metadata.len() <= MAX_PART_BYTES);
    match is_small.then(|| std::fs::read(entry.path())).transpose() {
        Ok(content) => drop(draft.parts.insert(part, content)),
        Err(error) => draft.item.fault = Some(Error::invalid(format!("{}/{part}: {error}", draft.item.source))),
    }
}

fn identify(folder: &Path, source: &str, types: &[KnownType]) -> Option<Item> {
    let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
    let (name, suffix) = folder_name.rsplit_once('.').unwrap_or((&folder_name, "Unknown"));
    let item = |name: &str, item_type: &str| Item {
        name: name.to_owned(),
        item_type: KnownType::canonical(types, item_type),
        source: source.to_owned(),
        ..Item::default()
    };
    match read_metadata(folder, source) {
        Ok(Some(Platform { metadata, config })) => {
            let logical_id = config.logical_id.and_then(|id| id.parse::<Uuid>().ok()).filter(|id| !id.is_nil());
            let description = metadata.description.unwrap_or_default();
            Some(Item { logical_id, description, ..item(&metadata.display_name, &metadata.item_type) })
        }
        Ok(None) => KnownType::find(types, suffix).map(|_| item(name, suffix)),
        Err(fault) => Some(Item { fault: Some(fault), ..item(name, suffix) }),
    }
}

fn marked(folder: &Path, source: &str, types: &[KnownType]) -> Option<Item> {
    let known = types.iter().find(|it| it.marker.as_ref().is_some_and(|marker| folder.join(marker).is_file()))?;
    let home = folder.canonicalize().ok()?;
    let (name, item_type) = (home.file_name()?.to_string_lossy().into_owned(), known.name.clone());
    Some(Item { name, item_type, source: source.to_owned(), home: Some(home), ..Item::default() })
}

pub fn has_metadata(folder: &Path) -> bool {
    OLDER_METADATA.iter().map(|(metadata, _)| *metadata).chain([PLATFORM]).any(|name| folder.join(name).exists())
}

fn read_metadata(folder: &Path, source: &str) -> Result<Option<Platform>> {
    if let Some(platform) = read_json(folder, source, PLATFORM)? {
        return Ok(Some(platform));
    }
    for (metadata, identity) in OLDER_METADATA {
        if let Some(metadata) = read_json(folder, source, metadata)? {
            return Ok(Some(Platform { metadata, config: read_json(folder, source, identity)?.unwrap_or_default() }));
        }
    }
    Ok(None)
}

fn read_json<T: serde::de::DeserializeOwned>(folder: &Path, source: &str, name: &str) -> Result<Option<T>> {
    let (path, label) = (folder.join(name), format!("{source}/{name}"));
    if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Ok(None);
    }
    serde_json::from_str(&text(&std::fs::read(path).or_fail(&label)?, &label)?).map_err(|error| {
        Error::invalid(error).within(label).with_hint("it must be JSON that gives the item's `type` and `displayName`")
    })
}
