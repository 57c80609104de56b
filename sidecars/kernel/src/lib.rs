//! Starts the notebook kernel, whose Python source is embedded here.
//!
//! The source and the pinned packages each go into a folder of the cache that is named after their digest, so any
//! number of versions and processes share the cache.
#![cfg(unix)]

mod packages;
mod source;

use muslin_error::{Error, OrFail, Result};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

/// Becomes `python -m muslin_kernel WORDS`, after building what is missing. `prepare` only builds.
pub fn start(cache_dir: &Path, data_dir: &Path, words: &[OsString]) -> Result<()> {
    let folder = std::path::absolute(cache_dir.join("kernel")).or_fail("the cache")?;
    std::fs::create_dir_all(&folder).or_fail(folder.display())?;
    let source = source::unpack(&folder).or_fail("cannot unpack the kernel")?;
    let python = packages::install(&folder, &source)?;
    if words == ["prepare"] {
        return Ok(());
    }
    let mut command = Command::new(&python);
    // `-P` keeps the working directory, which is the user's, from shadowing a module.
    command.args(["-P", "-m", "muslin_kernel"]).args(words).env("PYTHONPATH", source).env_remove("PYTHONHOME");
    command.env("MUSLIN_BINARY", std::env::current_exe().or_fail("this program")?);
    command.env("MUSLIN_DATA_DIR", data_dir).env("MUSLIN_CACHE_DIR", folder.with_file_name(""));
    Err(Error::failed(command.exec()).within(python.display()))
}

/// Long enough to tell versions apart, and short enough for a path.
fn short(digest: &[u8]) -> String {
    hex::encode(&digest[..8])
}
