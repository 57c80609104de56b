//! What a notebook needs, and its cells that cannot run here. Python itself is checked by the kernel, at a run.

use crate::definition::{self, CodeCell, no_cells};
use crate::{ENVIRONMENT, NOTEBOOK};
use plugin_sdk::Result;
use plugin_sdk::catalog::Item;
use plugin_sdk::checks::{Report, Source};
use serde_json::Value;

/// Each as a cell's magic or metadata spells it.
const OTHER_LANGUAGES: [(&str, &str); 6] =
    [("spark", "Scala"), ("scala", "Scala"), ("sparkr", "R"), ("r", "R"), ("csharp", "C#"), ("dotnet", "C#")];

/// As Git writes it.
const OWN_WORKSPACE: &str = "00000000-0000-0000-0000-000000000000";

/// What only a JVM has.
const OF_THE_JVM: [&str; 5] = ["._jvm", "._jsc", "._jdf", "sc.textFile(", ".rdd."];

/// The key under `dependencies`, the item's type, and the keys of its id and its workspace.
const DEPENDENCIES: [(&str, &str, &str, &str); 2] = [
    ("lakehouse", "Lakehouse", "default_lakehouse", "default_lakehouse_workspace_id"),
    ("environment", ENVIRONMENT, "environmentId", "workspaceId"),
];

pub fn check(item: &Item, report: &mut Report) -> Result<()> {
    let (properties, path) =
        definition::properties(item)?.zip(definition::path(item)?).ok_or_else(|| no_cells(item))?;
    let (source, dependencies) = (Source::read(item, &path)?, properties.metadata.get("dependencies"));
    for (key, item_type, id, workspace) in DEPENDENCIES {
        let text = |name: &str| dependencies.and_then(|it| it[key][name].as_str());
        let id = text(id).unwrap_or_default();
        report.needs_item(source.near(0, id), text(workspace), id, &[item_type], text("default_lakehouse_name"));
    }
    let mut at = 0;
    for cell in &properties.cells {
        let first = cell.text.lines().find(|it| !it.trim().is_empty()).unwrap_or_default();
        at += source.text[at..].find(first).unwrap_or(0);
        check_cell(cell, &properties.language, (&source, at), report);
    }
    Ok(())
}

fn check_cell(cell: &CodeCell, language: &str, (source, at): (&Source, usize), report: &mut Report) {
    let magic = cell.text.trim_start().strip_prefix("%%").and_then(|it| it.split_whitespace().next());
    let language = magic.or(cell.metadata.get("language").and_then(Value::as_str)).unwrap_or(language);
    if let Some((_, name)) = OTHER_LANGUAGES.iter().find(|it| it.0.eq_ignore_ascii_case(language)) {
        let message = format!("cell {} is in {name}, which cannot run here", cell.number);
        return report.warning(
            "unsupported",
            source.at(at),
            message,
            "write it in PySpark or Spark SQL, or mock the notebook",
        );
    }
    for line in cell.text.lines().map(str::trim).filter(|it| !it.starts_with('#')) {
        if let Some(name) = called(line) {
            report.needs_item(source.near(at, line), Some(OWN_WORKSPACE), name, &[NOTEBOOK], None);
        }
        if let Some(used) = OF_THE_JVM.iter().find(|it| line.contains(*it)) {
            let message = format!("cell {} uses `{}`, which needs a JVM", cell.number, used.trim_matches(['.', '(']));
            report.warning("unsupported", source.near(at, line), message, "use DataFrames, or mock the notebook");
        }
    }
}

/// The notebook that a line runs. A flag means a file.
fn called(line: &str) -> Option<&str> {
    let words = line.strip_prefix("%run ")?.split('{').next()?.trim().trim_matches(['"', '\'']);
    Some(words.trim_start_matches(['.', '/'])).filter(|it| !it.starts_with(['-', '$']))
}
