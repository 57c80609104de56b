//! The JSON that `muslin run --json` prints: one job, with its steps flat and in starting order.
//!
//! Outputs are passed through as the text that plugins gave, so a long run is never parsed again.

use chrono::SecondsFormat;
use muslin_error::Error;
use muslin_jobs::{NodeId, Record, Status};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use std::collections::HashMap;

pub struct Tree<'a> {
    /// Each job's steps.
    steps: HashMap<NodeId, Vec<&'a Record>>,
    /// The job that a step started last.
    runs: HashMap<NodeId, &'a Record>,
}

impl<'a> Tree<'a> {
    /// `records` are in starting order, so a parent comes before its children.
    pub fn new(records: &'a [Record]) -> Self {
        let runs = records.iter().filter(|record| record.node.run.is_some());
        let runs = runs.map(|record| (record.node.parent.unwrap_or_default(), record)).collect();
        Self { steps: Record::steps_by_run(records), runs }
    }

    pub fn report(&'a self, record: &'a Record) -> impl Serialize + 'a {
        Entry { tree: self, record }
    }
}

struct Entry<'a> {
    tree: &'a Tree<'a>,
    record: &'a Record,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure<'a> {
    error_code: &'a str,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'a str>,
}

impl<'a> From<&'a Error> for Failure<'a> {
    fn from(error: &'a Error) -> Self {
        Self { error_code: &error.code, message: &error.message, hint: error.hint.as_deref() }
    }
}

impl Serialize for Entry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Record { node, end: Some((ended, ending)) } = self.record else {
            return Err(serde::ser::Error::custom("the history of the run is incomplete"));
        };
        let entry = |record| Entry { tree: self.tree, record };
        let raw = |text| serde_json::from_str::<&RawValue>(text).ok();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", &node.name)?;
        map.serialize_entry("type", &node.kind)?;
        map.serialize_entry::<_, Status>("status", &ending.status)?;
        map.serialize_entry("error", &ending.outcome.error.as_ref().map(Failure::from))?;
        map.serialize_entry("startTime", &node.started.to_rfc3339_opts(SecondsFormat::Millis, true))?;
        map.serialize_entry("durationInMs", &(*ended - node.started).num_milliseconds())?;
        if let Some(run) = &node.run {
            map.serialize_entry("runId", &run.job_id)?;
            let output: Map<String, Value> = serde_json::from_str(&ending.outcome.output).unwrap_or_default();
            map.serialize_entry("variables", output.get("variables").unwrap_or(&Value::Object(Map::new())))?;
            map.serialize_entry("returnValue", &output.get("returnValue"))?;
            let steps = self.tree.steps.get(&node.id).into_iter().flatten();
            map.serialize_entry("activities", &Vec::from_iter(steps.map(|step| entry(step))))?;
        } else {
            node.label.iter().try_for_each(|label| map.serialize_entry("iteration", label))?;
            if node.is_mocked.load(std::sync::atomic::Ordering::Relaxed) {
                map.serialize_entry("mocked", &true)?;
            }
            map.serialize_entry("attempts", &ending.attempts)?;
            map.serialize_entry("input", &raw(&ending.input))?;
            map.serialize_entry("output", &raw(&ending.outcome.output))?;
            self.tree.runs.get(&node.id).iter().try_for_each(|run| map.serialize_entry("run", &entry(run)))?;
        }
        map.end()
    }
}
