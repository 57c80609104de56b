//! Separate copies of a folder, which tests load so that none sees what another has done.

use muslin_catalog::{Binding, Connections};
use muslin_error::Result;
use std::path::{Path, PathBuf};

/// `origin` is the folder's own.
pub fn origin_of(origin: &str, copy: &str) -> String {
    format!("{origin}#{copy}")
}

pub fn stand_ins_of(data_dir: &Path, copy: &str) -> PathBuf {
    data_dir.join("stand-ins").join(copy)
}

/// One that is there already is kept. Connections that share a folder share its copy.
pub(crate) fn copy_stand_ins(connections: &mut Connections, home: &Path) -> Result<()> {
    for connection in &mut connections.bound {
        let Ok(Binding::Folder { path, .. }) = &mut connection.binding else { continue };
        let copy = home.join(uuid::Uuid::new_v5(&uuid::Uuid::nil(), path.as_os_str().as_encoded_bytes()).to_string());
        if path.exists() && !copy.exists() {
            muslin_lake::copy_folder(path, &copy, &|_| false)?;
        }
        *path = copy;
    }
    Ok(())
}
