//! What a URL means: a folder of OneLake, or a container of a storage account that `muslin.toml` binds.
//!
//! Invariant: no message holds a URL's query, which may be a signature.

use crate::databases;
use crate::errors::{explained, to_sql};
use plugin_sdk::catalog::Item;
use plugin_sdk::files::{self, Directory};
use plugin_sdk::workspaces::{self, Role};
use plugin_sdk::{Error, ErrorKind, managed};
use tsql_values::{Result, SqlError};

const CANNOT_OPEN: i32 = 13822;
const INVALID_URL: i32 = 15812;

pub struct Location {
    /// As the user wrote it.
    pub url: String,
    pub root: Directory,
    /// Under the root. It may have wildcards.
    pub path: String,
}

pub fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or(url).trim()
}

pub fn open(home: &Item, written: &str) -> Result<Location> {
    let url = without_query(written);
    if written.contains('?') {
        return Err(SqlError::unsupported(format_args!("A query after the URL '{url}'")));
    }
    let opened = match split(url) {
        Some((host, top, path)) if is_onelake(&host) => {
            let (name, path) = first_and_rest(&path);
            workspaces::locate(&top, name).and_then(|item| in_item(&item, path))
        }
        Some((host, top, path)) if host.contains(".blob.core.") || host.contains(".dfs.core.") => {
            managed::open_container(&home.workspace_id, &host, &top).map(|root| (root, path))
        }
        // A lakehouse's endpoint also takes a path from the top of the lakehouse.
        None if let Some(parent) = databases::parent(home).map_err(to_sql)?.filter(|_| !url.contains(':')) => {
            in_item(&parent, url.trim_start_matches('/'))
        }
        _ => {
            let text = format!("Path '{url}' is not a URL of OneLake, Azure Blob Storage or Azure Data Lake Storage.");
            return Err(SqlError::new(INVALID_URL, text));
        }
    };
    let (root, path) = opened.map_err(|error| cannot_open(url, error))?;
    Ok(Location { url: url.to_owned(), root, path })
}

pub fn cannot_open(url: &str, error: Error) -> SqlError {
    match error.kind {
        ErrorKind::Cancelled => to_sql(error),
        _ => SqlError::new(CANNOT_OPEN, format_args!("File '{url}' cannot be opened: {}", explained(&error))),
    }
}

/// The host, the workspace or container, and the rest of the path.
fn split(url: &str) -> Option<(String, String, String)> {
    let (scheme, rest) = url.split_once("://")?;
    let (authority, path) = first_and_rest(rest);
    let (host, top, path) = match (scheme.to_ascii_lowercase().as_str(), authority.rsplit_once('@')) {
        ("abfs" | "abfss" | "wasbs", Some((top, host))) => (host, top, path),
        ("https", None) => (authority, first_and_rest(path).0, first_and_rest(path).1),
        _ => return None,
    };
    let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    (!top.is_empty()).then(|| (host.to_ascii_lowercase(), decoded(top), decoded(path)))
}

fn first_and_rest(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

/// With or without a region in front.
fn is_onelake(host: &str) -> bool {
    ["onelake.dfs.fabric.microsoft.com", "onelake.blob.fabric.microsoft.com"]
        .iter()
        .filter_map(|known| host.strip_suffix(known))
        .any(|region| region.is_empty() || region.ends_with('-'))
}

fn in_item(item: &Item, path: &str) -> plugin_sdk::Result<(Directory, String)> {
    // The host would let a Viewer read the files of the item that is being queried.
    let caller = workspaces::caller(&item.workspace_id)?;
    if caller.role < Some(Role::Contributor) {
        let message = format!("`{}` is a Viewer of its workspace, and reading files needs Contributor", caller.name);
        return Err(Error::new(ErrorKind::Denied, "InsufficientPrivileges", message));
    }
    let (root, path) = first_and_rest(path);
    Ok((files::open_item_root(&item.id, root)?, path.to_owned()))
}
