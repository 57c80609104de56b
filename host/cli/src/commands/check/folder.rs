//! The rules that hold for items of every type.

use super::Finding;
use muslin_catalog::{Item, Schedule, part_path_problems};
use muslin_runtime::Host;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

/// Only among neighbours that are named as Fabric names them, since a repository may hold several workspaces.
pub fn twins(items: &[Arc<Item>]) -> Vec<Finding> {
    let (mut seen, mut findings) = (HashMap::new(), Vec::new());
    for item in items.iter().filter(|it| Path::new(&it.source).extension().is_some()) {
        let (name, id) = (
            format!("the name `{}`", item.to_string().to_lowercase()),
            item.logical_id.map(|it| format!("the logical id {it}")),
        );
        for (code, shared) in [("duplicate-name", Some(name)), ("duplicate-logical-id", id)] {
            let Some(shared) = shared else { continue };
            if let Some(other) =
                seen.insert((item.workspace_id, Path::new(&item.source).parent(), shared.clone()), &item.source)
            {
                findings.push(
                    Finding::error(code, format!("`{other}` has {shared} too"), "give each item its own").at(
                        item,
                        ".platform",
                        1,
                    ),
                );
            }
        }
    }
    findings
}

pub fn files(host: &Host, item: &Item, paths: &[String]) -> Vec<Finding> {
    let of_path = |(path, problem)| Finding::error("bad-part-path", problem, "rename the file").at(item, path, 1);
    let mut findings = Vec::from_iter(part_path_problems(paths.iter().map(String::as_str)).map(of_path));
    if let Ok(Some(content)) = host.catalog.part(item, Schedule::FILE)
        && let Err(error) = Schedule::of_definition(item, &content)
    {
        findings.push(Finding::error("bad-schedule", error, "correct the schedule").at(item, Schedule::FILE, 1));
    }
    findings
}
