//! A Spark job definition: a Python file that runs in the kernel.

use plugin_sdk::catalog::{Item, Part};
use plugin_sdk::{ErrorKind, Result, addresses, files};
use serde_json::{Value, json};

/// The folders of a Spark job's code, in its definition and in OneLake alike.
const CODE_FOLDERS: [&str; 2] = ["Libs", "Main"];

/// The most that one file of a definition may hold.
const MAX_PART_BYTES: u64 = 32 << 20;

pub fn describe(item: &Item) -> Value {
    json!({"oneLakeRootPath": addresses::onelake(item)})
}

/// The second version is the first with the job's code.
pub fn convert(item: &Item, format: &str) -> Result<Vec<Part>> {
    if format.eq_ignore_ascii_case("SparkJobDefinitionV1") {
        return item.parts(|path| path.split_once('/').is_none_or(|(top, _)| !CODE_FOLDERS.contains(&top)));
    }
    if !format.eq_ignore_ascii_case("SparkJobDefinitionV2") {
        return Err(item.unknown_format(format));
    }
    let (mut parts, defined) = (item.parts(|_| true)?, std::collections::BTreeSet::from_iter(item.part_paths()?));
    for name in CODE_FOLDERS {
        let folder = files::open_item_root(&item.id, name)?;
        let entries = match folder.entries("", true) {
            Err(error) if error.kind == ErrorKind::NotFound => continue,
            entries => entries?,
        };
        for entry in entries.iter().filter(|entry| !entry.is_directory) {
            let path = format!("{name}/{}", entry.path);
            if !defined.contains(&path) {
                parts.push(Part { path, content: folder.open(&entry.path)?.read(MAX_PART_BYTES)? });
            }
        }
    }
    Ok(parts)
}
