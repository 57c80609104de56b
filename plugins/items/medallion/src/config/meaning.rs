//! What an entity's file says, whatever its comments, spacing and order.

use super::{Entity, Project};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// What changes no row that is in the table already. Only a check that quarantines does.
const BESIDE_LOGIC: [(&str, &[&str]); 3] = [
    ("", &["owner", "description", "freshness", "objectives", "catalog"]),
    ("/load", &["batch_by", "memory_guard"]),
    (
        "/source",
        &[
            "new_files_only",
            "format",
            "delimiter",
            "header_row",
            "encoding",
            "null_value",
            "decimal",
            "date_order",
            "date_format",
        ],
    ),
];

pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// Without the settings that are not set, so that a new kind of setting changes no digest.
pub fn settings(entity: &Entity) -> Value {
    let mut settings = json!(entity);
    prune(&mut settings);
    settings.sort_all_objects();
    settings
}

fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => fields.retain(|name, field| {
            prune(field);
            let is_unset = *field == false && !matches!(name.as_str(), "new_files_only" | "fill_null");
            !(is_unset || field.is_null() || *field == json!([]) || *field == json!({}))
        }),
        _ => {}
    }
}

/// The file that holds a function such as `transforms.sales:build`.
pub fn module_path(function: &str) -> String {
    format!("{}.py", function.split(':').next().unwrap_or_default().replace('.', "/"))
}

/// The files of `transforms` that an entity's functions are in, and those whose names these mention, and so on.
pub fn code<'a>(project: &'a Project, entity: &Entity) -> Vec<(&'a String, &'a String)> {
    let own = Vec::from_iter(entity.functions().iter().map(|(_, function)| module_path(function)));
    let (mut used, mut rest): (Vec<_>, Vec<_>) =
        project.files.iter().filter(|it| it.0.starts_with("transforms/")).partition(|it| own.contains(it.0));
    let is_mentioned = |path: &str, text: &str| {
        let mut names = path.trim_end_matches("/__init__.py").rsplit('/');
        names.next().and_then(|it| it.split('.').next()).is_some_and(|stem| crate::sql::has_word(text, stem))
    };
    while let Some(next) = rest.iter().position(|(path, _)| used.iter().any(|(_, text)| is_mentioned(path, text))) {
        used.push(rest.remove(next));
    }
    used
}

/// A digest of all that decides what a source's row becomes.
pub fn logic(project: &Project, entity: &Entity) -> String {
    let mut entity = entity.clone();
    entity.check.retain(|it| it.on_fail == super::OnFail::Quarantine);
    entity.check.sort_by_cached_key(|it| json!(it).to_string());
    entity.contract.optional.clear();
    entity.contract.drift = Some(project.drift(&entity)).filter(|it| *it == super::Drift::Evolve);
    let mut settings = settings(&entity);
    for (section, names) in BESIDE_LOGIC {
        if let Some(Value::Object(fields)) = settings.pointer_mut(section) {
            fields.retain(|name, _| !names.contains(&name.as_str()));
        }
    }
    digest(&json!([settings, code(project, &entity)]).to_string())[..16].to_owned()
}
