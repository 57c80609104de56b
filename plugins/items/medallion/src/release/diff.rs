//! What differs between two versions of a project, by meaning and not by line.

use crate::config::{ENTITIES, Entity, Project, meaning};
use crate::load::checks;
use plugin_sdk::json::text;
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// A line for each difference, after the name of the entity or the file.
pub fn between(old: &Project, new: &Project) -> Vec<String> {
    let mut lines = Vec::new();
    for entity in &new.entities {
        let changes = match old.entity(&entity.name) {
            Ok(before) => changes(&things(old, before), &things(new, entity)),
            Err(_) => vec!["added".into()],
        };
        lines.extend(changes.into_iter().map(|it| format!("{}: {it}", entity.name)));
    }
    lines.extend(
        old.entities.iter().filter(|it| new.entity(&it.name).is_err()).map(|it| format!("{}: removed", it.name)),
    );
    if !old.files.is_empty() {
        lines.extend(changes(&other_files(old), &other_files(new)));
    }
    lines
}

/// By what a person would call each. Code is there as an array, and is only said to have changed.
type Things = BTreeMap<String, Value>;

fn things(project: &Project, entity: &Entity) -> Things {
    let (mut things, rules) = (Things::new(), checks::rules(entity));
    for (section, value) in meaning::settings(entity).as_object().into_iter().flatten() {
        match value {
            Value::Array(blocks) => things.extend(blocks.iter().enumerate().map(|(at, block)| {
                let check = rules.iter().find(|it| it.index == at && section == "check");
                let name = check.map(|it| it.check.name.clone().unwrap_or(it.name.clone()));
                let named = || ["column", "table", "dimension"].iter().find_map(|key| block.get(key)).map(shown);
                let name = format!("{section} {}", name.or_else(named).unwrap_or_else(|| (at + 1).to_string()));
                let is_twin = |it: &Value| {
                    section != "check" && it.get("column").is_some() && it.get("column") == block.get("column")
                };
                (if blocks[..at].iter().any(is_twin) { format!("{name} ({})", at + 1) } else { name }, block.clone())
            })),
            Value::Object(settings) => {
                for (key, setting) in settings {
                    match (section.as_str(), key.as_str(), setting) {
                        ("contract", "columns", Value::Object(all)) => {
                            things.extend(all.iter().map(|it| (format!("column {}", it.0), it.1.clone())))
                        }
                        _ => drop(things.insert(format!("{section}.{key}"), setting.clone())),
                    }
                }
            }
            plain => drop(things.insert(section.clone(), plain.clone())),
        }
    }
    things.extend(
        meaning::code(project, entity).into_iter().map(|(path, code)| (format!("code {path}"), json!([[code]]))),
    );
    things
}

fn other_files(project: &Project) -> Things {
    let others =
        project.files.iter().filter(|(path, _)| !path.starts_with(ENTITIES) && !path.starts_with("transforms/"));
    let meaning = |(path, text): (&String, &String)| {
        let settings = text.parse::<toml::Table>().ok().filter(|_| path.ends_with(".toml"));
        (path.clone(), json!([[settings.map_or(json!(text), |it| json!(it))]]))
    };
    others.map(meaning).collect()
}

fn shown(value: &Value) -> String {
    match value {
        Value::Null => "nothing".into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(", "),
        other => text(other),
    }
}

fn changes(old: &Things, new: &Things) -> Vec<String> {
    let is_brief = |value: &Value| !value.is_object() && !value[0].is_array();
    let mut lines = Vec::new();
    for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        match (old.get(name), new.get(name)) {
            (before, after) if before == after => {}
            (None, Some(after)) if is_brief(after) => lines.push(format!("{name} added ({})", shown(after))),
            (None, _) => lines.push(format!("{name} added")),
            (_, None) => lines.push(format!("{name} removed")),
            (Some(Value::Object(before)), Some(Value::Object(after))) => {
                let of = |fields: &Map<String, Value>, key| shown(fields.get(key).unwrap_or(&Value::Null));
                let keys = BTreeSet::from_iter(before.keys().chain(after.keys()))
                    .into_iter()
                    .filter(|it| before.get(*it) != after.get(*it));
                lines.extend(
                    keys.map(|key| format!("{name} changed {key} from {} to {}", of(before, key), of(after, key))),
                );
            }
            (Some(before), Some(after)) if is_brief(after) => {
                lines.push(format!("{name} changed from {} to {}", shown(before), shown(after)))
            }
            _ => lines.push(format!("{name} changed")),
        }
    }
    lines
}
