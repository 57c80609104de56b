//! A Spark job definition: a Python file that runs in the kernel.

use crate::application::{Application, Reference, not_python};
use crate::kernel::{self, Order};
use crate::run::SECRETS;
use masking::Secrets;
use plugin_sdk::catalog::{Item, Part};
use plugin_sdk::{Error, ErrorKind, Outcome, Result, addresses, clock, files, json, log};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::time::Duration;

pub const JOB: &str = "sparkjob";

const SETTINGS_FILE: &str = "SparkJobDefinitionV1.json";

/// The folders of a Spark job's code, in its definition and in OneLake alike.
const CODE_FOLDERS: [&str; 2] = ["Libs", "Main"];

/// The most that one file of a definition may hold.
const MAX_PART_BYTES: u64 = 32 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    language: String,
    executable_file: String,
    command_line_arguments: String,
    additional_library_uris: Vec<String>,
    default_lakehouse_artifact_id: Option<String>,
    environment_artifact_id: Option<String>,
    retry_policy: Value,
}

/// The `executionData` of a request.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Overrides {
    executable_file: Option<String>,
    /// Only a jar has one.
    #[serde(rename = "mainClass")]
    _main_class: Option<String>,
    command_line_arguments: Option<String>,
    additional_library_uris: Option<Vec<String>>,
    default_lakehouse_id: Option<Reference>,
    environment_id: Option<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Retries {
    /// Negative for no limit.
    retry_count: i64,
    #[serde(default)]
    interval_between_retries_in_seconds: u64,
}

pub fn run(item: &Item, mut parameters: Map<String, Value>) -> Result<Outcome> {
    let hidden = parameters.shift_remove(SECRETS).unwrap_or_default();
    let settings: Settings = item.required_json_part(SETTINGS_FILE)?;
    let retries = Retries::read(&settings.retry_policy).map_err(|error| error.within(item.file(SETTINGS_FILE)))?;
    let details = json!(settings.application(item, json::read(&parameters.into())?)?);
    let hidden = with_words(&hidden, &json::text(&details["arguments"]));
    let mut left = retries.retry_count;
    loop {
        let order = Order { work: "program", details: details.clone(), uses_spark: true, hidden: hidden.clone() };
        let outcome = kernel::run(order);
        let Some(error) = outcome.error.as_ref().filter(|error| error.kind == ErrorKind::Failed && left != 0) else {
            return Ok(outcome);
        };
        log!("`{}` failed, and will be tried again: {}", item.name, error.message);
        clock::sleep(Duration::from_secs(retries.interval_between_retries_in_seconds))?;
        left = left.saturating_sub(1);
    }
}

/// A secret in the command line reaches the program in pieces.
fn with_words(hidden: &Value, line: &str) -> Value {
    let within = hidden.as_array().into_iter().flatten().filter_map(Value::as_str).filter(|it| line.contains(it));
    let mut secrets = Secrets::default();
    secrets.adopt(hidden);
    secrets.with_input(&within.flat_map(|secret| secret.split([' ', '"', '\'', '='])).collect()).listed()
}

impl Settings {
    fn application(self, item: &Item, overrides: Overrides) -> Result<Application> {
        if !["", "python", "pyspark"].contains(&self.language.to_ascii_lowercase().as_str()) {
            return Err(not_python(format_args!("`{}`: the language {}", item.name, self.language)));
        }
        let chosen = |given: Option<Reference>, id| {
            let given = given.filter(|it| it.id.as_ref().is_some_and(|id| !id.is_empty()));
            given.or(Some(Reference { id, workspace_id: None }))
        };
        let application = Application {
            file: overrides.executable_file.filter(|file| !file.is_empty()).unwrap_or(self.executable_file),
            arguments: overrides.command_line_arguments.unwrap_or(self.command_line_arguments).into(),
            libraries: overrides.additional_library_uris.unwrap_or(self.additional_library_uris),
            lakehouse: chosen(overrides.default_lakehouse_id, self.default_lakehouse_artifact_id),
            environment: chosen(overrides.environment_id, self.environment_artifact_id),
            conf: Map::new(),
        };
        if application.file.is_empty() {
            return Err(Error::invalid(format!("{} names no `executableFile`", item.file(SETTINGS_FILE))));
        }
        application.check().map(|()| application)
    }
}

impl Retries {
    /// The policy may be JSON inside a text.
    fn read(policy: &Value) -> Result<Self> {
        match policy {
            Value::Null => Ok(Self::default()),
            Value::String(text) if text.is_empty() => Ok(Self::default()),
            Value::String(text) => Self::read(&json::parse(text)?),
            _ if policy["policyType"] == "SimpleRetry" => json::read(&policy["policyProperties"]),
            _ => Err(Error::unsupported(format!("the retry policy {} is not supported", policy["policyType"]))),
        }
    }
}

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
