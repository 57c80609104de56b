//! Putting staged files in place: check every name, sync every file, link them in, then sync their folders.

use crate::directory::is_absence;
use crate::events::Event;
use crate::names::Claims;
use crate::path::on_disk;
use crate::remote::in_flight;
use crate::{Directory, EventKind, File, Node};
use muslin_error::{Error, OrFail, Result};
use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use uuid::Uuid;

/// A sync mostly waits, and the file system serves many waiters with one flush.
const CONCURRENT_SYNCS: usize = 32;

/// Starts the name of a copy that is not yet whole. A killed process may leave one, so listings pass over it.
const UNFINISHED: &str = ".muslin-";

pub(crate) fn is_unfinished(path: &str) -> bool {
    path.strip_prefix(UNFINISHED).is_some_and(|rest| Uuid::try_parse(rest).is_ok())
}

impl Directory {
    /// Puts files in place, replacing what is there. `check` may stop it, up to the moment the first one appears.
    pub fn publish(&self, files: &[(String, File)], check: &dyn Fn() -> Result<()>) -> Result<()> {
        if self.links.is_some() {
            let mut groups = self.by_target(files)?.into_iter();
            return groups.try_for_each(|(target, files)| target.without_links().publish(&files, check));
        }
        if let Some(backing) = self.writable_backing()? {
            return backing.publish(self, files);
        }
        if files.iter().any(|(_, file)| file.is_remote()) {
            return self.publish(&in_flight(files, |(path, file)| Ok((path.clone(), file.local()?)))?, check);
        }
        self.put_in_place(files, true, check).map(drop)
    }

    /// Puts a file in place atomically unless the path is taken, and says whether it did.
    pub fn publish_if_absent(&self, path: &str, file: File) -> Result<bool> {
        if let Some((target, rest)) = self.beyond(path)? {
            return target.publish_if_absent(&rest, file);
        }
        if let Some(backing) = self.writable_backing()? {
            return backing.remote.upload(&self.resolve(path)?, &file.local()?.open()?, false);
        }
        self.put_in_place(&[(path.to_owned(), file)], false, &|| Ok(()))
    }

    /// Creates a folder and its parents.
    pub fn create(&self, path: &str) -> Result<()> {
        let (top, path) = self.writable(path)?;
        top.edit(|edit| edit.create_folder(&top, &path))
    }

    fn put_in_place(&self, files: &[(String, File)], replace: bool, check: &dyn Fn() -> Result<()>) -> Result<bool> {
        self.check_writable()?;
        let (top, mut claims) = (self.top(), Claims::new());
        let mut ready = Vec::with_capacity(files.len());
        for (path, file) in files {
            check()?;
            let path = self.resolve(path)?;
            self.refuse_reserved(&path, false)?;
            self.shared().spellings.lock().claim(&top, &path, false, &mut claims)?;
            ready.push((path, file.for_linking(self.staging(), check)?));
        }
        if self.is_durable() {
            concurrently(&ready, |(_, (file, name))| {
                let staged = Node::open(self.staging().dir(), name, String::new(), self.staging());
                staged.and_then(|mut node| node.stamp().and_then(|()| node.descriptor.sync_all())).or_fail(file.label())
            })?;
        }
        check()?;
        // A turn for each file, so that a large batch holds up nobody.
        let mut changes = Changes::default();
        let mut links = ready.iter().map(|(path, (_, name))| top.turn(&mut changes).link(&top, path, name, replace));
        let result = links.find(|linked| *linked != Ok(true)).unwrap_or(Ok(true));
        changes.settle().and(result)
    }

    /// Links rather than moves, so that the staged file stays readable.
    pub(crate) fn link(&self, staged_name: &str, path: &str, replace: bool) -> io::Result<()> {
        let (staging, dir) = (self.staging().dir(), self.dir());
        let spare = format!("{UNFINISHED}{}", Uuid::new_v4());
        let result = match staging.hard_link(staged_name, dir, path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && replace => {
                staging.hard_link(staged_name, staging, &spare).and_then(|()| staging.rename(&spare, dir, path))
            }
            result => result,
        };
        if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::CrossesDevices) {
            return result;
        }
        // A stand-in folder on another file system gets its own copy, under a hidden name until it is whole.
        staging.remove_file(&spare).ok();
        let result = staging
            .copy(staged_name, dir, &spare)
            .and_then(|_| dir.open(&spare)?.sync_all())
            .and_then(|()| if replace { dir.rename(&spare, dir, path) } else { dir.hard_link(&spare, dir, path) });
        dir.remove_file(&spare).ok();
        result
    }

    /// `folders` are paths from the top of the store.
    fn sync_folders(&self, folders: &BTreeSet<String>) -> Result<()> {
        // Windows cannot open a folder to sync it.
        if !self.is_durable() || cfg!(windows) {
            return Ok(());
        }
        concurrently(&Vec::from_iter(folders), |folder| {
            match self.dir().open(on_disk(folder)).and_then(|folder| folder.sync_all()) {
                Err(error) if !is_absence(&error) => Err(self.top().failure(folder, &error)),
                _ => Ok(()),
            }
        })
    }
}

/// What edits have done that is not yet synced and reported. Paths are from the top of a store.
#[derive(Default)]
pub(crate) struct Changes {
    files: Vec<(String, std::fs::File)>,
    stores: Vec<StoreChanges>,
}

struct StoreChanges {
    top: Directory,
    folders: BTreeSet<String>,
    events: Vec<Event>,
}

impl Changes {
    pub fn sync_file(&mut self, Node { entry, descriptor, .. }: &Node) -> Result<()> {
        self.files.push((entry.path.clone(), descriptor.try_clone().or_fail(&entry.path)?));
        Ok(())
    }

    pub fn sync_folder(&mut self, top: &Directory, folder: &str) {
        self.of(top).folders.insert(folder.to_owned());
    }

    pub fn report(&mut self, top: &Directory, kind: EventKind, path: &str, source_path: Option<String>) {
        self.of(top).events.extend(top.source().map(|source| Event { source_path, ..source.event(kind, path) }));
    }

    /// An event belongs to one item, so a move to another is a deletion here and a creation there.
    pub fn report_move(&mut self, from: (&Directory, &str), (top, path): (&Directory, &str), is_folder: bool) {
        let [deleted, created, renamed] = match is_folder {
            true => [EventKind::FolderDeleted, EventKind::FolderCreated, EventKind::FolderRenamed],
            false => [EventKind::FileDeleted, EventKind::FileCreated, EventKind::FileRenamed],
        };
        match from.0.source().zip(top.source()).filter(|(old, new)| old.item_id == new.item_id) {
            Some((old, _)) => self.report(top, renamed, path, Some(old.event(deleted, from.1).path)),
            None => {
                self.report(from.0, deleted, from.1, None);
                self.report(top, created, path, None);
            }
        }
    }

    pub fn settle(self) -> Result<()> {
        self.files.iter().try_for_each(|(path, file)| file.sync_all().or_fail(path))?;
        self.stores.iter().try_for_each(|store| store.top.sync_folders(&store.folders))?;
        let mut eventful = self.stores.iter().filter(|store| !store.events.is_empty());
        eventful.try_for_each(|store| store.top.source().map_or(Ok(()), |source| (source.observer)(&store.events)))
    }

    fn of(&mut self, top: &Directory) -> &mut StoreChanges {
        let index = self.stores.iter().position(|store| store.top.is_same_store(top)).unwrap_or_else(|| {
            self.stores.push(StoreChanges { top: top.clone(), folders: BTreeSet::new(), events: Vec::new() });
            self.stores.len() - 1
        });
        &mut self.stores[index]
    }
}

fn concurrently<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    if items.len() <= 1 {
        return items.iter().try_for_each(work);
    }
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(CONCURRENT_SYNCS));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().try_for_each(&work))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| Error::failed("a sync crashed"))?)
    })
}
