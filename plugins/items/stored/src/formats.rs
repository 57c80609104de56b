//! A definition in the format that a client asks for, where that needs no understanding of its content.

use plugin_sdk::catalog::{Item, Part};
use plugin_sdk::{Error, ErrorKind, Result, files};

/// Each type's formats. Where it has several, a path with this start tells which one a definition is in.
const FORMATS: [(&str, &str, Option<&str>); 16] = [
    ("AnomalyDetector", "AnomalyDetectorV1", None),
    ("AzureDatabricksStorage", "AzureDatabricksStorageV1", None),
    ("DataBuildToolJob", "DataBuildToolJobV1", None),
    ("Eventstream", "eventstream", None),
    ("GraphModel", "json", None),
    ("GraphQuerySet", "json", None),
    ("KQLQueryset", "json", None),
    ("MountedDataFactory", "MountedDataFactoryV1", None),
    ("OperationsAgent", "OperationsAgentV1", None),
    ("PaginatedReport", "PaginatedReportDefinition", None),
    ("Plan", "PlanV1", None),
    ("Reflex", "json", None),
    ("Report", "PBIR", Some("definition/")),
    ("Report", "PBIR-Legacy", Some("report.json")),
    ("SemanticModel", "TMDL", Some("definition/")),
    ("SemanticModel", "TMSL", Some("model.bim")),
];

/// The folders of a Spark job's code, in its definition and in OneLake alike.
const CODE_FOLDERS: [&str; 2] = ["Libs", "Main"];

/// The most that one file of a definition may hold.
const MAX_PART_BYTES: u64 = 32 << 20;

pub fn convert(item: &Item, format: &str) -> Result<Vec<Part>> {
    if item.item_type == "SparkJobDefinition" {
        return spark_job(item, format);
    }
    let known = Vec::from_iter(FORMATS.iter().filter(|(item_type, ..)| *item_type == item.item_type));
    if !known.iter().any(|(_, name, _)| name.eq_ignore_ascii_case(format)) {
        return Err(item.unknown_format(format));
    }
    let paths = item.part_paths()?;
    let has = |mark: &str| paths.iter().any(|path| path.starts_with(mark));
    match known.iter().find(|(.., mark)| mark.is_some_and(has)) {
        Some((_, held, _)) if !held.eq_ignore_ascii_case(format) => Err(Error::unsupported(format!(
            "`{}` is stored as `{held}`, and converting that to `{format}` is not supported",
            item.name
        ))
        .with_hint(format!("ask for `{held}`, or for no format"))),
        _ => item.parts(|_| true),
    }
}

/// The second version is the first with the job's code.
fn spark_job(item: &Item, format: &str) -> Result<Vec<Part>> {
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
