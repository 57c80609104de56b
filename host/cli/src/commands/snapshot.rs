//! `muslin snapshot`: copies a whole data directory, and puts a copy back.

use crate::data_dir;
use crate::settings::Settings;
use clap::Subcommand;
use muslin_error::{Error, OrFail, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// Is written last, so that only a whole snapshot has it.
const MARK: &str = "muslin-snapshot";

/// What belongs to running processes.
const TRANSIENT: [&str; 3] = [data_dir::LOCK, data_dir::SERVER_FILE, MARK];

#[derive(Subcommand)]
pub enum SnapshotCommand {
    /// Save the data directory in a new folder
    Save { folder: PathBuf },
    /// Replace all that the data directory holds with a saved copy
    Restore { folder: PathBuf },
}

pub async fn snapshot(settings: &Settings, command: SnapshotCommand) -> Result<()> {
    let (SnapshotCommand::Save { folder } | SnapshotCommand::Restore { folder }) = &command;
    let data = &settings.data_dir;
    let is_saving = matches!(command, SnapshotCommand::Save { .. });
    match is_saving {
        true if folder.exists() => return Err(Error::invalid(format!("`{}` exists", folder.display()))),
        true => data_dir::require(data)?,
        false if folder.join(MARK).is_file() => data_dir::create(data, None)?,
        false => return Err(Error::invalid(format!("`{}` is not a snapshot", folder.display()))),
    }
    let real =
        |path: &Path| Path::new(".").join(path).ancestors().find_map(|it| it.canonicalize().ok()).unwrap_or_default();
    if real(folder).starts_with(real(data)) || !is_saving && real(data).starts_with(real(folder)) {
        return Err(Error::invalid("a snapshot and the data directory cannot hold one another"));
    }
    let _claim = data_dir::claim(data).await?.ok_or_else(|| {
        Error::invalid(format!("a server is running on `{}`", data.display())).with_hint("stop it first")
    })?;
    if !is_saving {
        return restore(folder, data);
    }
    muslin_lake::copy_folder(data, folder, &|name| TRANSIENT.contains(&name))?;
    fs::write(folder.join(MARK), "").or_fail(folder.display())
}

/// The copy is whole before anything is removed.
fn restore(snapshot: &Path, data: &Path) -> Result<()> {
    let entries = |folder: &Path| -> Result<Vec<_>> {
        let names =
            fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.file_name())).collect::<std::io::Result<Vec<_>>>());
        Ok(names.or_fail(folder.display())?.into_iter().filter(|it| !TRANSIENT.iter().any(|name| it == name)).collect())
    };
    let old = entries(data)?;
    let has_own_folder = fs::read(data.join(".gitignore")).is_ok_and(|it| it == data_dir::IGNORE_ALL.as_bytes());
    if !has_own_folder && !old.is_empty() {
        return Err(Error::invalid(format!("`{}` held other files before it was a data directory", data.display()))
            .with_hint("restore into a new --data-dir, so that none of them is removed"));
    }
    let work = tempfile::tempdir_in(data).or_fail(data.display())?;
    let new = work.path().join("new");
    muslin_lake::copy_folder(snapshot, &new, &|name| TRANSIENT.contains(&name))?;
    old.iter()
        .try_for_each(|name| fs::rename(data.join(name), work.path().join(format!("old-{}", name.display()))))
        .or_fail(data.display())?;
    entries(&new)?.iter().try_for_each(|name| fs::rename(new.join(name), data.join(name))).or_fail(data.display())
}
