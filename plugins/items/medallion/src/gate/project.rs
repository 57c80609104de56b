//! Faults of the files that are no entity's.

use super::is_word;
use crate::config::{CONNECTION_FIELDS, EXCEPTIONS, Exception, LAYERS, Problem, Project, SOURCE_SYSTEMS, bare, choose};
use chrono::NaiveDate;
use plugin_sdk::clock;

const WORD: &str = "use letters, digits and `_`, with a letter first";

pub fn problems(project: &Project) -> Vec<Problem> {
    let mut problems = layers(project);
    problems.extend(exceptions(project));
    problems.extend(source_systems(project));
    for name in project.key_tables.keys().filter(|it| !is_word(it)) {
        let document = project.document(&format!("metadata/keys/{name}.toml"));
        problems.push(document.problem("name", format!("`{name}` cannot name a key table"), WORD));
    }
    for path in
        project.files.keys().filter(|it| it.starts_with("metadata/products/") || it.starts_with("metadata/links/"))
    {
        let message = "data products and links are not supported, so this file has no effect";
        problems
            .push(project.document(path).problem("", message, "read another team's table with `table`").into_warning());
    }
    problems
}

fn layers(project: &Project) -> Vec<Problem> {
    let (document, all, mut problems) = (project.document(LAYERS), &project.layers.layer, Vec::new());
    let mut error = |place: String, message: String, fix: &str| problems.push(document.problem(&place, message, fix));
    if !(2..=10).contains(&all.len()) {
        error(
            "layer/10".into(),
            format!("a project has 2 to 10 layers, and this one has {}", all.len()),
            "give each a [[layer]]",
        );
    }
    for (at, layer) in all.iter().enumerate() {
        let (name, place) = (&layer.name, format!("layer/{at}/name"));
        if !is_word(name) {
            error(place, format!("`{name}` cannot name a layer"), WORD);
        } else if project.layer_index(name) != Some(at) || ["meta", "keys"].contains(&name.to_lowercase().as_str()) {
            error(place, format!("the name `{name}` is taken"), "choose another");
        }
        for read in layer.reads_from.iter().flatten().filter(|it| project.layer_index(it).is_none_or(|it| it > at)) {
            let fix = choose(read, all[..=at].iter().map(|it| &it.name));
            error(format!("layer/{at}/reads_from"), format!("`{read}` is not this layer or an earlier one"), &fix);
        }
    }
    problems
}

impl Exception {
    /// Its last day. A permanent one has the last of all.
    pub fn last_day(&self) -> Option<NaiveDate> {
        match (self.expires.as_ref().map(bare).as_deref(), self.permanent) {
            (None, true) | (Some("permanent"), _) => Some(NaiveDate::MAX),
            (Some(date), false) => date.parse().ok(),
            _ => None,
        }
    }

    pub fn holds(&self) -> bool {
        self.last_day().is_some_and(|it| it >= clock::now().date_naive())
    }
}

fn exceptions(project: &Project) -> Vec<Problem> {
    let (document, mut problems) = (project.document(EXCEPTIONS), Vec::new());
    for (at, exception) in project.exceptions.iter().enumerate() {
        let mut error = |key, message: &str, fix: &str| {
            problems.push(document.problem(&format!("exception/{at}/{key}"), message, fix))
        };
        if let Err(absent) = project.entity(&exception.entity) {
            error("entity", &absent.message, &absent.hint.unwrap_or_default());
        }
        if exception.reason.trim().is_empty() || exception.approver.trim().is_empty() {
            error("reason", "an exception needs a reason and an approver", "give both");
        }
        match exception.last_day() {
            None => error(
                "expires",
                "an exception ends on a date, or never",
                "write `expires = \"2030-01-31\"` or `permanent = true`",
            ),
            Some(day) if !exception.holds() => {
                error("expires", &format!("the exception expired on {day}"), "meet the rule and remove it, or renew it")
            }
            Some(_) => {}
        }
    }
    problems
}

fn source_systems(project: &Project) -> Vec<Problem> {
    let (document, all, mut problems) = (project.document(SOURCE_SYSTEMS), &project.source_systems, Vec::new());
    for (at, system) in all.iter().enumerate() {
        let mut error = |key: &str, message: String, fix: &str| {
            problems.push(document.problem(&format!("source/{at}/{key}"), message, fix))
        };
        if !is_word(&system.code) {
            error("code", format!("`{}` cannot be a code", system.code), WORD);
        }
        if all[..at].iter().any(|it| it.id == system.id || it.code.eq_ignore_ascii_case(&system.code)) {
            error("id", format!("the id or the code of `{}` is taken", system.code), "give each source its own");
        }
        for (stage, fields) in &system.connection {
            for name in fields.keys().filter(|it| !CONNECTION_FIELDS.contains(&it.as_str())) {
                let is_secret =
                    ["password", "secret", "key", "token"].iter().any(|it| name.to_lowercase().ends_with(it));
                let fix = if is_secret {
                    "secrets never go here: give `key_vault_url` and `secret_name`".into()
                } else {
                    choose(name, CONNECTION_FIELDS)
                };
                error(&format!("connection/{stage}/{name}"), format!("a connection has no `{name}`"), &fix);
            }
        }
    }
    problems
}
