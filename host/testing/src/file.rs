//! A test's file. Unknown keys are refused.

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use indexmap::IndexMap;
use muslin_error::{Error, Result};
use muslin_loader::{ConnectionConfig, ItemConfig, Json, MockConfig, Overlay, SetupConfig, read_toml};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::mem::take;
use std::path::{Path, PathBuf};

pub const SUFFIX: &str = ".test.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TestFile {
    pub run: Option<String>,
    pub job: Option<String>,
    pub parameters: IndexMap<String, Json>,
    #[serde(rename = "as")]
    pub principal: Option<String>,
    pub now: Option<Time>,
    items: BTreeMap<String, ItemConfig>,
    connections: BTreeMap<String, ConnectionConfig>,
    setup: Vec<SetupConfig>,
    mocks: Vec<MockConfig>,
    pub expect: Expected,
    #[serde(skip)]
    pub base: PathBuf,
}

/// In UTC unless it has an offset.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Json")]
pub struct Time(pub DateTime<Utc>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expected {
    pub status: Option<Status>,
    /// A part of the message.
    pub error: Option<String>,
    pub return_value: Option<Json>,
    pub variables: IndexMap<String, Json>,
    pub activities: IndexMap<String, ExpectedActivity>,
    pub requests: Vec<ExpectedRequest>,
    pub rows: Vec<ExpectedRows>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Status {
    #[serde(alias = "succeeded")]
    Succeeded,
    #[serde(alias = "failed")]
    Failed,
    #[serde(alias = "cancelled")]
    Cancelled,
    #[serde(alias = "skipped")]
    Skipped,
    #[serde(alias = "inactive")]
    Inactive,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedActivity {
    pub runs: Option<usize>,
    pub status: Option<Status>,
    pub error: Option<String>,
    pub attempts: Option<Json>,
    pub input: Option<Json>,
    pub output: Option<Json>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedRequest {
    pub url: String,
    pub method: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub body: Option<Json>,
    /// With none, at least one.
    pub count: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedRows {
    pub item: String,
    pub table: Option<String>,
    pub query: Option<String>,
    pub rows: Option<Vec<IndexMap<String, Json>>>,
    pub file: Option<PathBuf>,
    pub keys: Vec<String>,
    pub tolerance: f64,
    pub ordered: bool,
}

impl TryFrom<Json> for Time {
    type Error = &'static str;

    fn try_from(Json(value): Json) -> Result<Self, Self::Error> {
        value.as_str().and_then(time).map(Self).ok_or("write a time such as 2026-03-02T09:00:00Z")
    }
}

/// In ISO 8601, with `T` or a space.
pub(crate) fn time(text: &str) -> Option<DateTime<Utc>> {
    let text = text.trim().replacen(' ', "T", 1);
    let local = text.parse().or_else(|_| NaiveDateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M"));
    let local = local.or_else(|_| text.parse::<NaiveDate>().map(NaiveDateTime::from));
    local.map(|it| it.and_utc()).or_else(|_| text.parse()).ok()
}

impl TestFile {
    pub fn read(path: &Path) -> Result<Self> {
        let (file, unreadable) = (path.display().to_string(), |it| Error::invalid(it).within(path.display()));
        let test: Self = read_toml(&std::fs::read(path).map_err(unreadable)?, &file)?;
        let base = std::path::absolute(path).map_err(unreadable)?.with_file_name("");
        test.problem().map_or(Ok(Self { base, ..test }), |it| Err(Error::invalid(it).within(&file)))
    }

    fn problem(&self) -> Option<&'static str> {
        let Expected { status, error, return_value, variables, activities, requests, rows } = &self.expect;
        let is_of_job = status.is_some()
            || error.is_some()
            || return_value.is_some()
            || !variables.is_empty()
            || !activities.is_empty();
        let any_rows = |test: fn(&ExpectedRows) -> bool| rows.iter().any(test);
        Some(match () {
            () if !is_of_job && requests.is_empty() && rows.is_empty() => {
                "it expects nothing: give it an [expect] table"
            }
            () if self.run.is_none() && (is_of_job || self.job.is_some() || !self.parameters.is_empty()) => {
                "it has keys that are about a job, and no `run`"
            }
            () if activities.values().any(|it| *it == ExpectedActivity::default()) => {
                "it expects nothing of an activity that it names"
            }
            () if any_rows(|it| it.item.is_empty() || it.table.is_some() == it.query.is_some()) => {
                "[[expect.rows]] needs `item`, and either `table` or `query`"
            }
            () if any_rows(|it| it.rows.is_some() == it.file.is_some()) => {
                "[[expect.rows]] needs either `rows` or `file`"
            }
            () if any_rows(|it| it.ordered && !it.keys.is_empty()) => {
                "rows are paired by `keys` or are `ordered`, and not both"
            }
            () if any_rows(|it| !(0.0..f64::INFINITY).contains(&it.tolerance)) => "`tolerance` is a number, 0 or more",
            () => return None,
        })
    }

    /// What it adds to `muslin.toml`.
    pub fn take_overlay(&mut self, is_recording: bool) -> Overlay {
        let (items, connections) = (take(&mut self.items), take(&mut self.connections));
        let (setup, mocks) = (take(&mut self.setup), take(&mut self.mocks));
        Overlay { base: self.base.clone(), items, connections, setup, mocks, is_recording }
    }
}
