//! Fabric's rules for the paths of a definition's files.
//!
//! Invariant: a path that is accepted stays inside the folder that a client writes the definition to.

use std::collections::HashSet;

const MAX_PATH_BYTES: usize = 1024;

/// Each path that breaks a rule, and how.
pub fn part_path_problems<'a>(paths: impl Iterator<Item = &'a str>) -> impl Iterator<Item = (&'a str, String)> {
    let mut seen = HashSet::new();
    paths.filter_map(move |path| {
        let problem = match path {
            _ if path.len() > MAX_PATH_BYTES => format!("a part's path is over {MAX_PATH_BYTES} bytes"),
            _ if !is_plain(path) => format!("the path {path:?} is not a plain relative one, with `/` between names"),
            _ if !seen.insert(path.to_lowercase()) => format!("the definition has the part `{path}` twice"),
            _ => return None,
        };
        Some((path, problem))
    })
}

fn is_plain(path: &str) -> bool {
    let has_drive = matches!(path.as_bytes(), [_, b':', ..]);
    !has_drive
        && !path.contains(|character: char| character == '\\' || character.is_control())
        && path.split('/').all(|name| !matches!(name, "" | "." | ".."))
}
