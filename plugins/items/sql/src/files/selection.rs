//! Which files a path means.
//!
//! `COPY INTO` looks in subfolders, where its `*` reaches too. In `OPENROWSET` a `*` stays within one name, and only a
//! last `**` reaches down. Both pass over names that start with `_` or `.`, unless the path spells them out.

use super::location::{Location, cannot_open};
use plugin_sdk::ErrorKind;
use plugin_sdk::files::File;
use tsql_values::{Result, SqlError};

const CANNOT_LIST: i32 = 13807;

pub fn files(Location { url, root, path }: &Location, is_copy: bool) -> Result<Vec<File>> {
    let failed = |error| cannot_open(url, error);
    let (folder, pattern) = match path.find('*') {
        Some(star) => path.split_at(path[..star].rfind('/').map_or(0, |slash| slash + 1)),
        None if path.is_empty() => ("", ""),
        None => match root.entry(path).map_err(failed)? {
            Some(entry) if entry.is_directory => (path.as_str(), ""),
            _ => return Ok(vec![root.open(path).map_err(failed)?]),
        },
    };
    let pattern = if pattern.is_empty() || pattern.ends_with('/') { format!("{pattern}*") } else { pattern.to_owned() };
    let folder = root.child(folder).map_err(failed)?;
    let entries = match folder.entries("", is_copy || pattern.contains('/') || pattern == "**") {
        Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(failed)?,
    };
    let chosen = entries.iter().filter(|entry| !entry.is_directory && is_chosen(&pattern, &entry.path, is_copy));
    let files = chosen.map(|entry| folder.open(&entry.path).map_err(failed)).collect::<Result<Vec<_>>>()?;
    if files.is_empty() {
        let text = format!("Content of directory on path '{url}' cannot be listed: no file matches.");
        return Err(SqlError::new(CANNOT_LIST, text));
    }
    Ok(files)
}

fn is_chosen(pattern: &str, path: &str, is_copy: bool) -> bool {
    let (wanted, names) = (Vec::from_iter(pattern.split('/')), Vec::from_iter(path.split('/')));
    let is_hidden = |name: &str| name.starts_with(['_', '.']);
    let is_spelled = |name: &str| wanted.iter().any(|it| is_hidden(it) && matches(it, name));
    if names.iter().any(|name| is_hidden(name) && !is_spelled(name)) {
        return false;
    }
    if is_copy {
        return matches(pattern, path);
    }
    let is_deep_enough = names.len() == wanted.len() || (names.len() > wanted.len() && wanted.last() == Some(&"**"));
    is_deep_enough && wanted.iter().zip(names).all(|(pattern, name)| matches(pattern, name))
}

fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}
