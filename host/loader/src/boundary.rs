//! Which local paths a `muslin.toml` may name. A cloned folder must not reach the rest of the machine.

use crate::discovery::has_metadata;
use muslin_error::{Error, Result};
use std::path::{Path, PathBuf};

pub struct Boundary {
    folder: PathBuf,
    /// Where the configuration's relative paths start.
    base: PathBuf,
    allowed: Vec<PathBuf>,
    data_dir: PathBuf,
}

impl Boundary {
    pub fn new(folder: &Path, base: &Path, allowed: &[PathBuf], data_dir: &Path) -> Result<Self> {
        let allowed = allowed.iter().map(|path| real(path)).collect::<Result<_>>()?;
        Ok(Self { folder: real(folder)?, base: real(base)?, allowed, data_dir: real(data_dir)? })
    }

    pub fn origin(&self) -> String {
        self.folder.display().to_string()
    }

    pub fn folder_name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn inside_folder(&self, relative: &Path) -> Result<PathBuf> {
        Some(real(&self.folder.join(relative))?)
            .filter(|path| path.starts_with(&self.folder) && path.is_dir())
            .ok_or_else(|| {
                Error::invalid(format!("`{}` is not a folder inside `{}`", relative.display(), self.folder.display()))
            })
    }

    /// A path that the configuration may read.
    pub fn readable(&self, path: &Path) -> Result<PathBuf> {
        let resolved = real(&self.base.join(path))?;
        if self.allowed.iter().chain([&self.folder]).any(|root| resolved.starts_with(root)) {
            return Ok(resolved);
        }
        Err(Error::denied(format!("`{}` is outside the loaded folder", path.display()))
            .with_hint(format!("to allow it, pass --allow-folder {}", resolved.display())))
    }

    /// A folder that a run may also write to, which rules out the repository's own files and the data directory.
    pub fn stand_in(&self, path: &Path) -> Result<PathBuf> {
        let resolved = self.readable(path)?;
        if resolved.is_file() {
            return Err(Error::invalid(format!("`{}` is a file, not a folder", path.display())));
        }
        let refuse = |held: &str| {
            Err(Error::denied(format!("`{}` holds {held}", path.display()))
                .with_hint("give the stand-in a folder of its own"))
        };
        let in_git = resolved.iter().any(|name| name.eq_ignore_ascii_case(".git")) || resolved.join(".git").exists();
        let mut above = resolved.ancestors().take_while(|folder| *folder != self.folder);
        let in_item = above.any(|folder| folder.starts_with(&self.folder) && has_metadata(folder));
        // Only one level is searched, since a stand-in may hold a great many files.
        let mut children = resolved.read_dir().into_iter().flatten().flatten();
        let has_items =
            children.any(|child| child.file_type().is_ok_and(|kind| kind.is_dir()) && has_metadata(&child.path()));
        if in_git || in_item || has_items || self.folder.starts_with(&resolved) {
            return refuse("the repository's own files");
        }
        if self.data_dir.starts_with(&resolved) {
            return refuse("the data directory");
        }
        Ok(resolved)
    }
}

/// A file that a test may show, or record into: one inside the folder, with this extension.
pub fn own_file(folder: &Path, path: &Path, extension: &str) -> Result<PathBuf> {
    let (folder, resolved) = (real(folder)?, real(path)?);
    if resolved.starts_with(&folder) && resolved.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension)) {
        return Ok(resolved);
    }
    Err(Error::denied(format!("`{}` is not a .{extension} file inside the loaded folder", path.display())))
}

/// The absolute path with no links. Its last segments need not exist.
fn real(path: &Path) -> Result<PathBuf> {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => Ok(real),
        (Err(_), Some(parent), Some(name)) if !path.is_symlink() => Ok(real(&Path::new(".").join(parent))?.join(name)),
        (Err(error), ..) => Err(Error::invalid(error).within(path.display())),
    }
}
