//! Who is using a data directory: any number of commands, or one server, which says where it is in `server.json`.
//!
//! Invariant: a lock decides, and the file never does, since a killed server leaves it behind.

use muslin_catalog::database::Durability;
use muslin_error::{Error, OrFail, Result};
use muslin_runtime::replace_file;
use serde::{Deserialize, Serialize};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use uuid::Uuid;

pub const LOCK: &str = "server.lock";
pub const SERVER_FILE: &str = "server.json";

/// The `.gitignore` of a data directory that holds nothing else.
pub const IGNORE_ALL: &str = "*\n";

/// How long a server waits for commands to finish.
const COMMANDS_PATIENCE: Duration = Duration::from_secs(5);

const POLL: Duration = Duration::from_millis(5);

#[derive(Clone, Deserialize, Serialize)]
pub struct ServerInfo {
    pub url: String,
    pub proxy: String,
    pub flight: String,
    pub ca_bundle: PathBuf,
    pub tenant_id: Uuid,
    pub client_id: Uuid,
    pub client_secret: String,
    pub pid: u32,
}

pub enum Access {
    /// No server can start until the lock is dropped.
    Direct(File),
    Server(ServerInfo),
}

/// A server's hold on the data directory.
pub struct Claim {
    server_file: PathBuf,
    _lock: File,
}

/// Creates the data directory, which ignores itself in Git. A mistyped `folder` leaves none behind.
pub fn create(path: &Path, folder: Option<&Path>) -> Result<()> {
    if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
        return Err(Error::invalid(format!("`{}` is not a folder", folder.display())));
    }
    let create = || {
        std::fs::create_dir_all(path)?;
        // A folder that already holds the user's files is theirs to ignore or not.
        if path.read_dir()?.next().is_none() { std::fs::write(path.join(".gitignore"), IGNORE_ALL) } else { Ok(()) }
    };
    create().map_err(|error| Error::invalid(format!("cannot use `{}` as the data directory: {error}", path.display())))
}

pub fn require(path: &Path) -> Result<()> {
    path.is_dir().then_some(()).ok_or_else(|| {
        Error::invalid(format!("the data directory `{}` does not exist", path.display())).with_hint(
            "run `muslin up`, `muslin run FOLDER ITEM` or `muslin ls FOLDER` first, with the same --data-dir",
        )
    })
}

/// Waits for a server that is starting or stopping to finish doing so.
pub async fn access(path: &Path) -> Result<Access> {
    let lock = lock_file(path, LOCK)?;
    while !is_taken(lock.try_lock_shared())? {
        let info = std::fs::read(path.join(SERVER_FILE)).ok().and_then(|text| serde_json::from_slice(&text).ok());
        if let Some(info) = info {
            return Ok(Access::Server(info));
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(Access::Direct(lock))
}

/// `None` if another server holds it.
pub async fn claim(path: &Path) -> Result<Option<Claim>> {
    let (lock, started) = (lock_file(path, LOCK)?, Instant::now());
    while !is_taken(lock.try_lock())? {
        if !is_taken(lock_file(path, LOCK)?.try_lock_shared())? {
            return Ok(None);
        }
        if started.elapsed() > COMMANDS_PATIENCE {
            return Err(Error::invalid(format!("another Muslin command is using `{}`", path.display()))
                .with_hint("start the server first, or pass another --data-dir"));
        }
        tokio::time::sleep(POLL).await;
    }
    let claim = Claim { server_file: path.join(SERVER_FILE), _lock: lock };
    claim.withdraw();
    Ok(Some(claim))
}

pub fn lock_file(data_dir: &Path, name: &str) -> Result<File> {
    File::create(data_dir.join(name)).or_fail(data_dir.display())
}

/// Whether the attempt got the lock.
pub fn is_taken(attempt: Result<(), TryLockError>) -> Result<bool> {
    match attempt {
        Err(TryLockError::WouldBlock) => Ok(false),
        other => other.map(|()| true).or_fail("cannot lock the data directory"),
    }
}

/// For a file that is written again whenever it is needed, and so is not synced.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    replace_file(path, content, mode, Durability::Unsynced)
}

impl Claim {
    pub fn announce(&self, info: &ServerInfo) -> Result<()> {
        replace(&self.server_file, &serde_json::to_vec_pretty(info).or_fail(SERVER_FILE)?, 0o600)
    }

    pub fn withdraw(&self) {
        std::fs::remove_file(&self.server_file).ok();
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.withdraw();
    }
}
