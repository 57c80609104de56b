//! Replacing a file in one step, so that a reader sees all of the old content or all of the new.

use muslin_catalog::database::Durability;
use muslin_error::{OrFail, Result};
use std::io::Write;
use std::path::Path;

/// Makes the file's folder if need be. `mode` is its permissions on Unix, less the umask.
pub fn replace_file(path: &Path, content: &[u8], mode: u32, durability: Durability) -> Result<()> {
    let write = || {
        std::fs::create_dir_all(path.with_file_name(""))?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        let mut file = builder.tempfile_in(path.with_file_name("."))?;
        file.write_all(content)?;
        if let Durability::Synced = durability {
            file.as_file().sync_all()?;
        }
        file.into_temp_path().persist(path).map_err(std::io::Error::from)
    };
    write().or_fail(path.display())
}
