//! A definition in the format that a client asks for, where that needs no understanding of its content.

use plugin_sdk::catalog::{Item, Part};
use plugin_sdk::{Error, Result};

/// Each type's formats. Where it has several, a path with this start tells which one a definition is in.
const FORMATS: [(&str, &str, Option<&str>); 11] = [
    ("AnomalyDetector", "AnomalyDetectorV1", None),
    ("AzureDatabricksStorage", "AzureDatabricksStorageV1", None),
    ("DataBuildToolJob", "DataBuildToolJobV1", None),
    ("GraphModel", "json", None),
    ("GraphQuerySet", "json", None),
    ("MountedDataFactory", "MountedDataFactoryV1", None),
    ("OperationsAgent", "OperationsAgentV1", None),
    ("PaginatedReport", "PaginatedReportDefinition", None),
    ("Plan", "PlanV1", None),
    ("Report", "PBIR", Some("definition/")),
    ("Report", "PBIR-Legacy", Some("report.json")),
];

pub fn convert(item: &Item, format: &str) -> Result<Vec<Part>> {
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
