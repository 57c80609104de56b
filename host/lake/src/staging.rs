//! Where files are written before anyone may see them.
//!
//! Each process has a folder of its own and holds a lock beside it. A folder whose lock is free belongs to a
//! process that died, and the next one to start removes it.

use crate::{Directory, File};
use cap_std::{ambient_authority, fs::Dir};
use muslin_error::{OrFail, Result};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::{fs, sync::Arc};
use uuid::Uuid;

/// Less than this is synced about as fast as nothing is, so it waits for the sync that publishing makes.
const SYNC_BEHIND_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Staging(Arc<Area>);

#[derive(Debug)]
struct Area {
    path: PathBuf,
    dir: Arc<Dir>,
    notes: PathBuf,
    _lock: fs::File,
}

impl Staging {
    pub fn open(parent: &Path) -> Result<Self> {
        Area::claim(parent).map(|area| Self(Arc::new(area))).or_fail(parent.display())
    }

    /// Starts a file that messages call `label`. It is removed when its last handle goes, unless it was published.
    pub fn create(&self, label: &str) -> Result<FileWriter> {
        let staged = Staged::new(self);
        let file = self.0.dir.create(&staged.name).or_fail(format_args!("cannot stage `{label}`"))?;
        let output = BufWriter::with_capacity(1 << 16, file.into_std());
        Ok(FileWriter { output, label: label.to_owned(), staged, behind: SyncBehind::default() })
    }

    /// An empty directory that is removed with its last handle.
    pub fn scratch(&self, label: &str) -> Result<Directory> {
        Directory::temporary(self.temporary_folder()?, label, self)
    }

    pub fn temporary_folder(&self) -> Result<tempfile::TempDir> {
        tempfile::tempdir_in(&self.0.path).or_fail("cannot make a scratch folder")
    }

    pub(crate) fn dir(&self) -> &Arc<Dir> {
        &self.0.dir
    }

    /// Where long notes are kept. It outlasts the process, and need not exist.
    pub(crate) fn notes(&self) -> &Path {
        &self.0.notes
    }
}

impl Area {
    fn claim(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        // Held while sweeping and claiming, so that nobody sweeps a folder whose lock is about to be taken.
        let turn = fs::File::create(parent.join("turn"))?;
        turn.lock()?;
        for entry in fs::read_dir(parent)? {
            let lock = entry?.path();
            if lock.extension() == Some("lock".as_ref()) && fs::File::open(&lock).is_ok_and(|f| f.try_lock().is_ok()) {
                remove_area(&lock.with_extension(""));
            }
        }
        let path = parent.join(Uuid::new_v4().to_string());
        let lock = fs::File::create(path.with_extension("lock"))?;
        lock.lock()?;
        fs::create_dir(&path)?;
        let dir = Arc::new(Dir::open_ambient_dir(&path, ambient_authority())?);
        Ok(Self { dir, path, notes: parent.with_file_name("notes"), _lock: lock })
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        remove_area(&self.path);
    }
}

/// What cannot be removed now is swept by a later process.
fn remove_area(path: &Path) {
    if fs::remove_dir_all(path).is_ok() || !path.exists() {
        fs::remove_file(path.with_extension("lock")).ok();
    }
}

/// Owns a name in the staging folder.
#[derive(Debug)]
pub(crate) struct Staged {
    pub staging: Staging,
    pub name: String,
}

impl Staged {
    pub fn new(staging: &Staging) -> Self {
        Self { staging: staging.clone(), name: Uuid::new_v4().to_string() }
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // The name is already gone if the file was published.
        self.staging.dir().remove_file(&self.name).ok();
    }
}

/// A staged file that is still being written. It buffers.
#[derive(Debug)]
pub struct FileWriter {
    output: BufWriter<fs::File>,
    label: String,
    staged: Staged,
    behind: SyncBehind,
}

impl FileWriter {
    /// Starts to sync what is written so far, unless a sync is under way, so that publishing has little to wait for.
    pub fn sync_behind(&mut self) -> Result<()> {
        let is_small = self.output.get_ref().stream_position().or_fail(&self.label)? < SYNC_BEHIND_BYTES;
        if is_small { Ok(()) } else { self.behind.start(self.output.get_ref()).or_fail(&self.label) }
    }

    pub fn finish(mut self) -> Result<File> {
        self.output.flush().or_fail(&self.label)?;
        self.behind.finish().or_fail(&self.label)?;
        let size = self.output.get_ref().metadata().or_fail(&self.label)?.len();
        Ok(File::staged(self.staged, self.label, size))
    }

    /// Copies in the kernel where it can, with no pass through this process.
    pub(crate) fn append(&mut self, source: &mut io::Take<fs::File>) -> io::Result<u64> {
        io::copy(source, &mut self.output)
    }
}

impl Write for FileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// A sync that runs while its file is still being written.
#[derive(Debug, Default)]
pub(crate) struct SyncBehind {
    running: Option<JoinHandle<io::Result<()>>>,
    /// The system reports a failed sync only once, so the one that publishing makes would not see it.
    failure: Option<String>,
}

impl SyncBehind {
    pub fn start(&mut self, file: &fs::File) -> io::Result<()> {
        if self.running.as_ref().is_none_or(JoinHandle::is_finished) {
            self.finish()?;
            let file = file.try_clone()?;
            self.running = Some(thread::Builder::new().spawn(move || file.sync_data())?);
        }
        Ok(())
    }

    pub fn finish(&mut self) -> io::Result<()> {
        match self.running.take().map(JoinHandle::join) {
            Some(Ok(Err(error))) => self.failure = Some(error.to_string()),
            Some(Err(_)) => self.failure = Some("a sync crashed".to_owned()),
            Some(Ok(Ok(()))) | None => {}
        }
        self.failure.clone().map_or(Ok(()), |failure| Err(io::Error::other(failure)))
    }
}
