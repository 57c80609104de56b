//! A directory as a capability: what is in it can be read, listed and removed, and nothing outside it.

use crate::events::Source;
use crate::links::{Links, Place, Sight, within};
use crate::listing::Listing;
use crate::names::Spellings;
use crate::path::{self, on_disk};
use crate::publish::{Changes, is_unfinished};
use crate::recent::Recent;
use crate::remote::Backing;
use crate::{File, Staging, system};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};
use chrono::{DateTime, Utc};
use muslin_error::{Error, Result};
use parking_lot::Mutex;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A folder, which need not exist yet, at or below the top of a store.
#[derive(Clone, Debug)]
pub struct Directory {
    top: Arc<Top>,
    pub(crate) prefix: String,
    /// Why nothing may be written through this handle.
    pub(crate) read_only: Option<Arc<Error>>,
    pub(crate) reserved: Option<Arc<[crate::Reserved]>>,
    pub(crate) links: Option<Arc<Links>>,
    pub(crate) sight: Option<Arc<Sight>>,
    /// The shortcut that it was reached through, and the prefix of that one's target.
    pub(crate) alias: Option<Arc<(Place, String)>>,
}

#[derive(Debug)]
struct Top {
    dir: Dir,
    path: PathBuf,
    label: String,
    staging: Staging,
    scratch: Option<tempfile::TempDir>,
    source: Option<Source>,
    /// With one, `dir` is a scratch folder that stays empty.
    backing: Option<Arc<Backing>>,
    shared: Arc<Shared>,
}

/// One for all of OneLake, and one for each other store.
#[derive(Debug, Default)]
pub(crate) struct Shared {
    /// Whoever holds it has the turn to edit.
    pub spellings: Mutex<Spellings>,
    pub listings: Mutex<Recent<Listing>>,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub path: String,
    pub is_directory: bool,
    pub size: u64,
    pub modified: DateTime<Utc>,
    pub created: DateTime<Utc>,
    inode: u64,
}

impl Entry {
    pub(crate) fn new(path: String, metadata: &Metadata) -> Self {
        let modified = metadata.modified().map(|time| time.into_std().into()).unwrap_or_default();
        let created = metadata.created().map_or(modified, |time| time.into_std().into());
        let size = if metadata.is_dir() { 0 } else { metadata.len() };
        Self { path, is_directory: metadata.is_dir(), size, modified, created, inode: system::inode(metadata) }
    }

    /// One on a server, which tells one time. A folder has no `size`.
    pub fn remote(path: String, size: Option<u64>, modified: DateTime<Utc>) -> Self {
        Self { path, is_directory: size.is_none(), size: size.unwrap_or(0), modified, created: modified, inode: 0 }
    }

    /// Tells versions of one size and time apart.
    pub fn tagged(self, tag: Option<&str>) -> Self {
        Self { inode: crate::names::hash(tag.unwrap_or_default().trim_matches('"')), ..self }
    }

    /// Changes with every write, whoever makes it.
    pub fn version(&self) -> u64 {
        let nanoseconds = self.modified.timestamp_nanos_opt().unwrap_or_default().cast_unsigned();
        // Any large odd number spreads the parts, so that changes to two of them do not cancel out.
        let mix = |mixed: u64, part| mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(part);
        [self.size, nanoseconds].into_iter().fold(self.inode, mix)
    }

    /// Whether both are one file at one size, whatever has become of its properties.
    pub fn has_same_content(&self, other: &Self) -> bool {
        (self.inode, self.created, self.size) == (other.inode, other.created, other.size)
    }
}

impl Directory {
    /// Opens the top of a store, which messages call `label`.
    pub fn open(path: &Path, label: &str, staging: &Staging) -> Result<Self> {
        Ok(Top::open(path, label, staging)?.into())
    }

    pub(crate) fn temporary(folder: tempfile::TempDir, label: &str, staging: &Staging) -> Result<Self> {
        let top = Top::open(folder.path(), label, staging)?;
        Ok(Top { scratch: Some(folder), ..top }.into())
    }

    pub(crate) fn reporting(path: &Path, label: &str, lake: &crate::Lake, source: Source) -> Result<Self> {
        let top = Top::open(path, label, &lake.staging)?;
        Ok(Top { source: Some(source), shared: lake.shared.clone(), ..top }.into())
    }

    pub(crate) fn remote(backing: Backing, label: &str, staging: &Staging) -> Result<Self> {
        let folder = staging.temporary_folder()?;
        let top = Top::open(folder.path(), label, staging)?;
        Ok(Top { scratch: Some(folder), backing: Some(Arc::new(backing)), ..top }.into())
    }

    /// Whether even a look at one path waits for a server.
    pub fn is_remote(&self) -> bool {
        self.top.backing.is_some()
    }

    /// The same folder, in which every write fails with `refusal`.
    pub fn read_only(self, refusal: Error) -> Self {
        Self { read_only: Some(Arc::new(refusal)), ..self }
    }

    pub fn staging(&self) -> &Staging {
        &self.top.staging
    }

    /// The name that messages give `path`.
    pub fn label(&self, path: &str) -> String {
        path::join(&self.top.label, &path::join(&self.prefix, path.trim_matches('/')))
    }

    pub fn child(&self, path: &str) -> Result<Self> {
        if let Some((target, rest)) = self.follow(path, true)? {
            return target.child(&rest);
        }
        let prefix = self.resolve(path)?;
        let links = self.links.clone().filter(|links| links.paths().any(|link| within(&prefix, link).is_some()));
        Ok(Self { prefix, links, ..self.top() })
    }

    pub fn entry(&self, path: &str) -> Result<Option<Entry>> {
        if let Some((target, rest)) = self.beyond(path)? {
            let (entry, path) = (target.entry(&rest)?, path::normalize(path)?);
            return Ok(entry.map(|entry| Entry { path, ..entry }));
        }
        if let Some(backing) = self.backing() {
            let (entry, path) = (backing.remote.entry(&self.resolve(path)?)?, path::normalize(path)?);
            return Ok(entry.map(|entry| Entry { path, ..entry }));
        }
        match self.top.dir.metadata(on_disk(&self.resolve(path)?)) {
            Ok(metadata) => Ok(Some(Entry::new(path::normalize(path)?, &metadata))),
            Err(error) if is_absence(&error) => Ok(None),
            Err(error) => Err(self.failure(path, &error)),
        }
    }

    /// What is under `path`, sorted, with paths relative to `path`.
    pub fn entries(&self, path: &str, recursive: bool) -> Result<Vec<Entry>> {
        self.entries_after(path, recursive, "")
    }

    /// Likewise without the files that sort at or before `after`, which cost no look at their metadata.
    pub(crate) fn entries_after(&self, path: &str, recursive: bool, after: &str) -> Result<Vec<Entry>> {
        let base = self.child(path)?;
        if let Some(backing) = base.backing() {
            return backing.remote.entries(&base.prefix, recursive);
        }
        let mut entries = Vec::new();
        let mut pending = vec![String::new()];
        while let Some(folder) = pending.pop() {
            let full = base.resolve(&folder)?;
            if base.is_link(&full) {
                let inner = base.entries(&folder, true)?.into_iter();
                entries.extend(inner.map(|entry| Entry { path: path::join(&folder, &entry.path), ..entry }));
                continue;
            }
            let listing = base.top.dir.read_dir(on_disk(&full));
            for item in listing.map_err(|error| base.failure(&folder, &error))? {
                let item = item.map_err(|error| base.failure(&folder, &error))?;
                let path = path::join(&folder, &item.file_name().to_string_lossy());
                if is_unfinished(&path) || (*path <= *after && !item.file_type().is_ok_and(|kind| kind.is_dir())) {
                    continue;
                }
                if base.sight.is_some() && !base.shows(&base.resolve(&path)?) {
                    continue;
                }
                match item.metadata() {
                    // A link counts as its target, which must be inside. It is not descended, so no listing loops.
                    Ok(metadata) if metadata.is_symlink() => entries.extend(base.entry(&path)?),
                    Ok(metadata) => {
                        pending.extend((recursive && metadata.is_dir()).then(|| path.clone()));
                        entries.push(Entry::new(path, &metadata));
                    }
                    Err(error) if is_absence(&error) => {}
                    Err(error) => return Err(base.failure(&path, &error)),
                }
            }
        }
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    pub fn file(&self, path: &str) -> Result<File> {
        if let Some((target, rest)) = self.beyond(path)? {
            return target.file(&rest);
        }
        if let Some(backing) = self.backing() {
            let object = backing.remote.object(&self.resolve(path)?)?;
            return Ok(File::remote(backing.clone(), object, self.label(path), self.staging().clone()));
        }
        match self.entry(path)? {
            Some(entry) if !entry.is_directory => Ok(File::stored(self.clone(), entry.path, entry.size)),
            Some(_) => Err(Error::not_found(format!("`{}` is a folder, not a file", self.label(path)))),
            None => Err(self.failure(path, &ErrorKind::NotFound.into())),
        }
    }

    /// Removes files, and directories with all that they hold. The top of a store is emptied and stays.
    pub fn remove(&self, paths: &[impl AsRef<str>]) -> Result<()> {
        paths.iter().try_for_each(|path| self.refuse_target(path.as_ref()))?;
        if let Some(backing) = self.writable_backing()? {
            return backing.remove(self, paths);
        }
        let mut changes = Changes::default();
        let result = paths.iter().map(AsRef::as_ref).try_for_each(|path| match self.resolve(path)?.is_empty() {
            _ if let Some((target, rest)) = self.beyond(path)? => target.remove(&[rest]),
            _ if let Err(refusal) = self.refuse_reserved(&self.resolve(path)?, true) => Err(refusal),
            true => self.remove(&Vec::from_iter(self.entries("", false)?.into_iter().map(|entry| entry.path))),
            false => self.turn(&mut changes).remove(self, path, true).map(drop),
        });
        changes.settle().and(result)
    }

    /// Removes a folder if it holds nothing, so it is safe while others write there.
    pub fn remove_if_empty(&self, path: &str) -> bool {
        if let Ok(Some((target, rest))) = self.beyond(path) {
            return target.remove_if_empty(&rest);
        }
        let is_folder = || self.entry(path).is_ok_and(|entry| entry.is_some_and(|entry| entry.is_directory));
        self.resolve(path).is_ok_and(|full| !full.is_empty() && !self.is_link(&full))
            && self.refuse_target(path).is_ok()
            && self.edit(|edit| if is_folder() { edit.remove(self, path, false) } else { Ok(false) }) == Ok(true)
    }

    pub(crate) fn open_descriptor(&self, path: &str) -> Result<std::fs::File> {
        let file = self.top.dir.open(self.resolve(path)?).map_err(|error| self.failure(path, &error))?;
        Ok(crate::draft::mark_as_read(file.into_std()))
    }

    pub(crate) fn top(&self) -> Self {
        Self { prefix: String::new(), ..self.clone() }
    }

    pub fn check_writable(&self) -> Result<()> {
        self.writable_backing().and(self.refuse_reserved(&self.prefix, false))
    }

    /// Fails if the handle is read-only.
    pub(crate) fn writable_backing(&self) -> Result<Option<&Arc<Backing>>> {
        self.read_only.as_deref().cloned().map_or(Ok(self.backing()), Err)
    }

    pub(crate) fn backing(&self) -> Option<&Arc<Backing>> {
        self.top.backing.as_ref()
    }

    /// The top of the store, and the path from there, of something that is to be written.
    pub(crate) fn writable(&self, path: &str) -> Result<(Self, String)> {
        if let Some((target, rest)) = self.beyond(path)? {
            return target.writable(&rest);
        }
        if self.writable_backing()?.is_some() {
            return Err(crate::remote::only_whole_files(&self.label(path)));
        }
        let full = self.resolve(path)?;
        self.refuse_reserved(&full, false).map(|()| (self.top(), full))
    }

    pub(crate) fn source(&self) -> Option<&Source> {
        self.top.source.as_ref()
    }

    /// `None` outside OneLake.
    pub fn item_id(&self) -> Option<uuid::Uuid> {
        self.source().map(|source| source.item_id)
    }

    pub(crate) fn is_onelake(&self) -> bool {
        self.top.source.is_some()
    }

    pub(crate) fn is_same_store(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.top, &other.top)
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.top.shared
    }

    /// Tells a folder from all others, given its path from the top of the store. It is never opened by this.
    pub(crate) fn location(&self, folder: &str) -> PathBuf {
        self.top.path.join(folder)
    }

    pub(crate) fn dir(&self) -> &Dir {
        &self.top.dir
    }

    /// Nothing in a scratch directory has to survive a crash.
    pub(crate) fn is_durable(&self) -> bool {
        self.top.scratch.is_none()
    }

    /// The path from the top of the store.
    pub(crate) fn resolve(&self, path: &str) -> Result<String> {
        Ok(path::join(&self.prefix, &path::normalize(path)?))
    }

    pub(crate) fn failure(&self, path: &str, error: &io::Error) -> Error {
        let label = self.label(path);
        match error.kind() {
            _ if is_absence(error) => Error::not_found(format!("`{label}` does not exist")).with_code("PathNotFound"),
            ErrorKind::PermissionDenied => Error::denied(format!("`{label}`: {error}")),
            _ => Error::failed(format!("`{label}`: {error}")),
        }
    }
}

impl Top {
    fn open(path: &Path, label: &str, staging: &Staging) -> Result<Self> {
        let dir = Dir::open_ambient_dir(path, ambient_authority())
            .map_err(|error| Error::failed(format!("cannot open the folder `{}`: {error}", path.display())))?;
        let (path, label, staging) = (path.to_owned(), label.to_owned(), staging.clone());
        Ok(Self { dir, path, label, staging, scratch: None, source: None, backing: None, shared: Arc::default() })
    }
}

impl From<Top> for Directory {
    fn from(top: Top) -> Self {
        Self {
            top: Arc::new(top),
            prefix: String::new(),
            read_only: None,
            reserved: None,
            links: None,
            sight: None,
            alias: None,
        }
    }
}

pub(crate) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
