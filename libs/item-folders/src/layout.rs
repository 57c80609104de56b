//! Sorts a tree of files into items.

use crate::{File, PLATFORM, Platform};
use std::collections::BTreeMap;

/// One item's.
pub struct Folder {
    pub path: String,
    /// The workspace's folders that it lies in, outermost first.
    pub above: Vec<String>,
    pub platform: Platform,
    /// With paths from this folder.
    pub files: Vec<File>,
}

/// Gives each file to the nearest folder above it that has a `.platform`. Also returns the paths that have none.
pub fn sort(files: Vec<File>) -> Result<(Vec<Folder>, Vec<String>), String> {
    let (mut folders, mut strays) = (BTreeMap::new(), Vec::new());
    for (path, content) in &files {
        let Some((root, PLATFORM)) = path.rsplit_once('/') else { continue };
        // No folder's name has a dot, so the first that does is an item: this one, or the one that it lies in.
        let above = root.rsplit_once('/').into_iter().flat_map(|(above, _)| above.split('/'));
        let above = above.take_while(|name| !name.contains('.')).map(str::to_owned).collect();
        let platform = Platform::read(content, path)?;
        folders.insert(root.to_owned(), Folder { path: root.to_owned(), above, platform, files: Vec::new() });
    }
    for (path, content) in files {
        let end = path.rmatch_indices('/').map(|(end, _)| end).find(|end| folders.contains_key(&path[..*end]));
        match end.and_then(|end| Some((folders.get_mut(&path[..end])?, end))) {
            Some((folder, end)) => folder.files.push((path[end + 1..].to_owned(), content)),
            None => strays.push(path),
        }
    }
    Ok((folders.into_values().collect(), strays))
}

/// Where Fabric would put an item. What some file system refuses in a name becomes `_`.
pub fn folder_path(above: &[String], name: &str, item_type: &str) -> String {
    let own = name.replace(['/', '\\', ':', '*', '?', '"', '<', '>', '|'], "_");
    above.iter().map(|it| format!("{it}/")).chain([format!("{own}.{item_type}")]).collect()
}

/// With one `/` between its names, however it was spelled, and none at either end.
pub fn plain_path(path: &str) -> String {
    Vec::from_iter(path.split(['/', '\\']).filter(|it| !it.is_empty())).join("/")
}
