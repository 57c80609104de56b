//! Copies a folder of the machine, with the times and the attributes that the lake reads.

use crate::system;
use muslin_error::{Error, Result};
use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Links are left out, and so is each entry of `from` itself whose name `is_left_out` accepts.
pub fn copy_folder(from: &Path, to: &Path, is_left_out: &dyn Fn(&str) -> bool) -> Result<()> {
    copy(from, to, is_left_out).map_err(|error| Error::invalid(error).within(from.display()))
}

fn copy(from: &Path, to: &Path, is_left_out: &dyn Fn(&str) -> bool) -> io::Result<()> {
    let entries = fs::read_dir(from)?;
    fs::create_dir_all(to)?;
    for entry in entries {
        let entry = entry?;
        let (source, target, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type()?);
        match () {
            () if is_left_out(&entry.file_name().to_string_lossy()) => {}
            () if kind.is_dir() => copy(&source, &target, &|_| false)?,
            () if kind.is_file() => fs::copy(&source, &target).and_then(|_| copy_marks(&source, &target))?,
            () => {}
        }
    }
    if cfg!(unix) { copy_marks(from, to) } else { Ok(()) }
}

fn copy_marks(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (File::open(from)?, File::options().read(true).write(cfg!(windows)).open(to)?);
    system::copy_attributes(&from, &to)?;
    to.set_modified(from.metadata()?.modified()?)
}
