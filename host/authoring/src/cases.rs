//! `cases.toml`: the author's own tests, and how an answer is held against what one expects.

use muslin_error::{Error, Result};
use muslin_loader::Json;
use muslin_runtime::Manifest;
use muslin_testing::compare;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

pub const FILE: &str = "cases.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cases {
    /// As in `muslin.toml`.
    pub allowed_hosts: Vec<String>,
    #[serde(rename = "case")]
    pub cases: Vec<Case>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub name: String,
    /// It may be left out if the plugin provides just one.
    #[serde(rename = "type")]
    pub type_name: String,
    /// What the type's schema describes.
    pub settings: Json,
    /// Its table in `muslin.toml`.
    pub connection: Option<toml::Table>,
    /// For a connector: the source's or sink's own settings.
    pub options: Json,
    /// For a connector: rows to write, in place of a read.
    pub write: Option<Vec<Json>>,
    /// For an item: the files of its definition, and the job to run in place of the default one.
    pub parts: BTreeMap<String, String>,
    pub job: Option<String>,
    pub parameters: Json,

    pub output: Option<Json>,
    pub rows: Option<Vec<Json>>,
    pub properties: Option<Json>,
    /// A part of the message.
    pub error: Option<String>,
    pub code: Option<String>,

    #[serde(skip)]
    pub role: Role,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Activity,
    Store,
    Item,
}

/// What a call gave.
#[derive(Default)]
pub struct Answer {
    pub output: Value,
    pub properties: Value,
    /// The first of the `count` rows.
    pub rows: Vec<Value>,
    pub count: usize,
}

/// The types that a case can be for.
pub fn types(manifest: &Manifest) -> Vec<(Role, &String)> {
    let mut types = Vec::from_iter(manifest.activities.iter().map(|name| (Role::Activity, name)));
    for name in manifest.connectors.iter().flat_map(|connector| &connector.store_types) {
        if !types.contains(&(Role::Store, name)) {
            types.push((Role::Store, name));
        }
    }
    types.extend(manifest.item_types.iter().map(|known| (Role::Item, &known.name)));
    types
}

impl Cases {
    /// A project need not have the file, unless it is `chosen`.
    pub fn read(project: &Path, chosen: Option<&Path>, manifest: &Manifest) -> Result<Self> {
        let file = chosen.map_or_else(|| project.join(FILE), Path::to_owned);
        let invalid = |problem: String| Error::invalid(problem.trim_end()).within(file.display());
        let mut all: Self = match std::fs::read_to_string(&file) {
            Err(_) if chosen.is_none() && !file.exists() => Self::default(),
            text => {
                toml::from_str(&text.map_err(|it| invalid(it.to_string()))?).map_err(|it| invalid(it.to_string()))?
            }
        };
        for (index, case) in all.cases.iter_mut().enumerate() {
            if case.name.is_empty() {
                case.name = format!("case {}", index + 1);
            }
            case.resolve(manifest).map_err(|problem| invalid(format!("`{}`: {problem}", case.name)))?;
        }
        Ok(all)
    }
}

impl Case {
    /// Finds its type, and refuses a key that would be ignored for that.
    fn resolve(&mut self, manifest: &Manifest) -> Result<(), String> {
        let types = types(manifest);
        let is_meant =
            |name: &str| name.eq_ignore_ascii_case(&self.type_name) || (self.type_name.is_empty() && types.len() == 1);
        let &(role, name) = types
            .iter()
            .find(|(_, name)| is_meant(name))
            .ok_or_else(|| format!("`type` must be one of {:?}", Vec::from_iter(types.iter().map(|(_, name)| name))))?;
        (self.role, self.type_name) = (role, name.clone());
        let is_read = role == Role::Store && self.write.is_none();
        let keys = [
            ("connection", self.connection.is_some(), role != Role::Item),
            ("options", self.options != Json::default(), role == Role::Store),
            ("write", self.write.is_some(), role == Role::Store),
            ("parts", !self.parts.is_empty(), role == Role::Item),
            ("job", self.job.is_some(), role == Role::Item),
            ("parameters", self.parameters != Json::default(), role == Role::Item),
            ("output", self.output.is_some(), !is_read && !self.expects_failure()),
            ("rows", self.rows.is_some(), is_read && !self.expects_failure()),
            ("properties", self.properties.is_some(), role == Role::Item && !self.expects_failure()),
        ];
        match keys.into_iter().find(|(_, is_given, applies)| *is_given && !applies) {
            Some((key, ..)) => Err(format!("`{key}` does not apply to such a case")),
            None if !self.settings.0.is_object() => Err("`settings` must be a table".to_owned()),
            None => Ok(()),
        }
    }

    pub fn expects_failure(&self) -> bool {
        self.error.is_some() || self.code.is_some()
    }

    pub fn judge(&self, answer: Result<Answer>) -> Result<()> {
        let Answer { output, properties, rows, count } = match answer {
            Ok(_) if self.expects_failure() => return Err(Error::failed("it succeeded, and an error was expected")),
            Ok(answer) => answer,
            Err(error) => return self.judge_failure(error),
        };
        if let Some(expected) = self.rows.as_ref().map(Vec::len).filter(|expected| *expected != count) {
            return Err(Error::failed(format!("it gave {count} rows, and {expected} were expected")));
        }
        let rows =
            self.rows.iter().flatten().zip(&rows).enumerate().map(|(index, pair)| (format!("rows[{index}]"), pair));
        let whole = [("output", &self.output, &output), ("properties", &self.properties, &properties)];
        let whole = whole
            .into_iter()
            .filter_map(|(name, expected, found)| Some((name.to_owned(), (expected.as_ref()?, found))));
        whole.chain(rows).try_for_each(|(path, (Json(expected), found))| compare(&path, expected, found))
    }

    fn judge_failure(&self, error: Error) -> Result<()> {
        match (&self.error, &self.code) {
            (None, None) => Err(error),
            (Some(text), _) if !error.message.contains(text) => {
                Err(error.within(format!("an error with {text:?} was expected")))
            }
            (_, Some(code)) if *code != error.code => {
                let subject = format!("the code is `{}`, and `{code}` was expected", error.code);
                Err(error.within(subject))
            }
            _ => Ok(()),
        }
    }
}
