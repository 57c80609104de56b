//! Changes to names: linking, creating, removing and renaming.
//!
//! They take turns, so what an edit has looked at stays true until it ends. A turn is a few system calls: files are
//! synced before it and folders after it, so concurrent writers overlap their syncs.

use crate::directory::is_absence;
use crate::names::{Claims, Spellings};
use crate::node::release_notes_under;
use crate::publish::Changes;
use crate::staging::Staged;
use crate::{Directory, Draft, EventKind, Node, Note, path};
use muslin_error::{Error, OrFail, Result};
use parking_lot::MutexGuard;
use std::io::{self, ErrorKind};

pub struct Edit<'a> {
    spellings: MutexGuard<'a, Spellings>,
    changes: &'a mut Changes,
    /// Freeing a large file or tree is slow. Fields are dropped in order, so it happens after the turn.
    discarded: Vec<Discarded>,
}

enum Discarded {
    File(Node),
    Tree(Staged),
}

impl Directory {
    /// Does `work` while nothing else in this process changes OneLake. Then syncs and reports what it did.
    pub fn edit<T, E: From<Error>>(&self, work: impl FnOnce(&mut Edit) -> Result<T, E>) -> Result<T, E> {
        let mut changes = Changes::default();
        let result = work(&mut self.turn(&mut changes));
        changes.settle()?;
        result
    }

    pub(crate) fn turn<'a>(&'a self, changes: &'a mut Changes) -> Edit<'a> {
        Edit { spellings: self.shared().spellings.lock(), changes, discarded: Vec::new() }
    }
}

impl Edit<'_> {
    /// Puts a sealed draft in place, and says whether it did. Without `replace`, even another process cannot race it.
    pub fn put(&mut self, directory: &Directory, path: &str, draft: &Draft, replace: bool) -> Result<bool> {
        if let Some(backing) = directory.writable_backing()? {
            return backing.remote.upload(&directory.resolve(path)?, &draft.open()?, replace);
        }
        let (top, path) = directory.writable(path)?;
        self.spellings.claim(&top, &path, false, &mut Claims::new())?;
        self.link(&top, &path, &draft.staged.name, replace)
    }

    /// Keeps a file that this edit is about to replace, as a draft. See [`Draft::is_private`].
    pub fn keep(&mut self, directory: &Directory, path: &str) -> Option<Draft> {
        let (staging, staged) = (directory.staging(), Staged::new(directory.staging()));
        directory.dir().hard_link(directory.resolve(path).ok()?, staging.dir(), &staged.name).ok()?;
        Some(Draft::new(staged, &directory.label(path)))
    }

    /// Creates a folder and its parents.
    pub fn create_folder(&mut self, directory: &Directory, path: &str) -> Result<()> {
        let (top, path) = directory.writable(path)?;
        self.spellings.claim(&top, &path, true, &mut Claims::new())?;
        if self.make_folder(&top, &path)? {
            self.changes.report(&top, EventKind::FolderCreated, &path, None);
        }
        Ok(())
    }

    /// Removes a file or a folder, and says whether it is gone. A folder that holds anything needs `recursive`.
    pub fn remove(&mut self, directory: &Directory, path: &str, recursive: bool) -> Result<bool> {
        if let Some(backing) = directory.writable_backing()? {
            let may_go = recursive || !directory.entries(path, false).is_ok_and(|inside| !inside.is_empty());
            return if may_go { backing.remove(directory, &[path]).map(|()| true) } else { Ok(false) };
        }
        let (top, full) = directory.writable(path)?;
        top.refuse_reserved(&full, recursive)?;
        if !top.unlink(&full, recursive)? {
            return Ok(false);
        }
        self.spellings.refresh(&top, &full);
        let removal = top.dir().symlink_metadata(&full).and_then(|metadata| match metadata.is_dir() {
            true if recursive => self.remove_tree(&top, &full).map(|()| EventKind::FolderDeleted),
            true => self.displace(&top, &full, || top.dir().remove_dir(&full)).map(|()| EventKind::FolderDeleted),
            false => self.displace(&top, &full, || top.dir().remove_file(&full)).map(|()| EventKind::FileDeleted),
        });
        match removal {
            Ok(kind) => self.changes.report(&top, kind, &full, None),
            Err(error) if is_absence(&error) => return Ok(true),
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && !recursive => return Ok(false),
            Err(error) => return Err(directory.failure(path, &error)),
        }
        self.changed(&top, &full, false);
        Ok(true)
    }

    /// Moves a file or folder within OneLake, into a folder that exists. It replaces a file or an empty folder, and
    /// returns false at one that holds anything.
    pub fn rename(&mut self, source: (&Directory, &str), target: (&Directory, &str)) -> Result<bool> {
        let ((from_top, from), (top, to)) = (source.0.writable(source.1)?, target.0.writable(target.1)?);
        from_top.refuse_links(&from).and(top.refuse_links(&to))?;
        from_top.refuse_reserved(&from, true).and(top.refuse_reserved(&to, true))?;
        let absent = || from_top.failure(&from, &ErrorKind::NotFound.into());
        let is_folder = from_top.entry(&from)?.ok_or_else(absent)?.is_directory;
        let lower = |top: &Directory, path| {
            let (parent, name) = path::split(path);
            (top.location(parent), name.to_lowercase())
        };
        if lower(&from_top, &from) != lower(&top, &to) {
            self.spellings.claim(&top, &to, is_folder, &mut Claims::new())?;
        }
        self.spellings.refresh(&from_top, &from);
        self.spellings.refresh(&top, &to);
        match self.displace(&top, &to, || from_top.dir().rename(&from, top.dir(), &to)) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => return Ok(false),
            result => result.map_err(|error| top.failure(&to, &error))?,
        }
        self.changed(&from_top, &from, false);
        self.changed(&top, &to, true);
        self.changes.report_move((&from_top, &from), (&top, &to), is_folder);
        Ok(true)
    }

    /// Sets or removes a note. The file keeps its version.
    pub fn annotate(&mut self, node: &Node, note: Note, text: Option<&str>) -> Result<()> {
        node.set_note(note, text)?;
        self.changes.sync_file(node)
    }

    /// Gives a node of `directory` a new version, for a change to its properties.
    pub fn touch(&mut self, directory: &Directory, node: &mut Node) -> Result<()> {
        if directory.is_remote() {
            return Ok(());
        }
        let (top, path) = directory.writable(&node.entry.path)?;
        node.stamp().or_fail(top.label(&path))?;
        self.changes.report(&top, EventKind::PropertiesChanged, &path, None);
        self.changes.sync_file(node)
    }

    /// The name must have been claimed.
    pub(crate) fn link(&mut self, top: &Directory, path: &str, staged_name: &str, replace: bool) -> Result<bool> {
        self.make_folder(top, path::split(path).0)?;
        self.spellings.refresh(top, path);
        match self.displace(top, path, || top.link(staged_name, path, replace)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && !replace => return Ok(false),
            result => result.map_err(|error| top.failure(path, &error))?,
        }
        self.changed(top, path, true);
        self.changes.report(top, EventKind::FileCreated, path, None);
        Ok(true)
    }

    /// Says whether the folder is new.
    fn make_folder(&mut self, top: &Directory, path: &str) -> Result<bool> {
        if path.is_empty() || top.dir().is_dir(path) {
            return Ok(false);
        }
        self.make_folder(top, path::split(path).0)?;
        self.spellings.refresh(top, path);
        top.dir().create_dir_all(path).map_err(|error| top.failure(path, &error))?;
        self.changed(top, path, true);
        Ok(true)
    }

    /// In OneLake a tree goes all at once, by a move to the staging folder.
    fn remove_tree(&mut self, top: &Directory, path: &str) -> io::Result<()> {
        let staged = Staged::new(top.staging());
        if !top.is_onelake() || top.dir().rename(path, top.staging().dir(), &staged.name).is_err() {
            return top.dir().remove_dir_all(path);
        }
        self.discarded.push(Discarded::Tree(staged));
        Ok(())
    }

    /// Makes a change that does away with whatever is at `path`.
    fn displace(&mut self, top: &Directory, path: &str, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let before = top.is_onelake().then(|| top.node(path).ok().flatten()).flatten();
        change()?;
        self.discarded.extend(before.map(Discarded::File));
        Ok(())
    }

    fn changed(&mut self, top: &Directory, path: &str, exists: bool) {
        self.spellings.record(top, path, exists);
        self.changes.sync_folder(top, path::split(path).0);
    }
}

impl Drop for Discarded {
    /// What cannot be removed now is swept with the staging folder.
    fn drop(&mut self) {
        match self {
            Self::File(node) => node.release_notes(),
            Self::Tree(Staged { staging, name }) => {
                if staging.notes().read_dir().is_ok_and(|mut notes| notes.next().is_some())
                    && let Ok(tree) = staging.dir().open_dir(&name)
                {
                    Node::open(&tree, ".", String::new(), staging).iter().for_each(Node::release_notes);
                    release_notes_under(&tree, staging);
                }
                staging.dir().remove_dir_all(name).ok();
            }
        }
    }
}
