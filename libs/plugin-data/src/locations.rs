//! What a URL means: a folder of OneLake, or a container of a storage account that `muslin.toml` binds.

use plugin_sdk::catalog::Item;
use plugin_sdk::files::{self, Directory};
use plugin_sdk::workspaces::{self, Role};
use plugin_sdk::{Error, ErrorKind, Result, managed};

/// For messages, since a query may be a signature.
pub fn without_query(url: &str) -> &str {
    url.split('?').next().unwrap_or(url).trim()
}

/// A directory and a path in it. `None` for any other kind of URL.
pub fn locate(home: &Item, url: &str) -> Option<Result<(Directory, String)>> {
    let (host, top, path) = split(url)?;
    if is_onelake(&host) {
        let (name, path) = first_and_rest(&path);
        return Some(workspaces::locate(&top, name).and_then(|item| in_item(&item, path)));
    }
    let is_azure = host.contains(".blob.core.") || host.contains(".dfs.core.");
    is_azure.then(|| managed::open_container(&home.workspace_id, &host, &top).map(|root| (root, path)))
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

pub fn in_item(item: &Item, path: &str) -> Result<(Directory, String)> {
    // The host would let a Viewer read the files of the item that is being queried.
    let caller = workspaces::caller(&item.workspace_id)?;
    if caller.role < Some(Role::Contributor) {
        let message = format!("`{}` is a Viewer of its workspace, and reading files needs Contributor", caller.name);
        return Err(Error::new(ErrorKind::Denied, "InsufficientPrivileges", message));
    }
    let (root, path) = first_and_rest(path);
    Ok((files::open_item_root(&item.id, root)?, path.to_owned()))
}
