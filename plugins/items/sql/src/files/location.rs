//! The folder that a statement's URL means, with SQL Server's errors.
//!
//! Invariant: no message holds a URL's query, which may be a signature.

use crate::databases;
use crate::errors::{explained, to_sql};
use plugin_data::{in_item, without_query};
use plugin_sdk::catalog::Item;
use plugin_sdk::files::Directory;
use plugin_sdk::{Error, ErrorKind};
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

pub fn open(home: &Item, written: &str) -> Result<Location> {
    let url = without_query(written);
    if written.contains('?') {
        return Err(SqlError::unsupported(format_args!("A query after the URL '{url}'")));
    }
    let opened = match plugin_data::locate(home, url) {
        Some(opened) => opened,
        // A lakehouse's endpoint also takes a path from the top of the lakehouse.
        None if let Some(parent) = databases::parent(home).map_err(to_sql)?.filter(|_| !url.contains(':')) => {
            in_item(&parent, url.trim_start_matches('/'))
        }
        None => {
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
