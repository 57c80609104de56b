//! One of Livy's jobs, as the run history has it and as the API shows it.

use super::{BATCH, REPL};
use crate::kernel;
use plugin_sdk::catalog::Item;
use plugin_sdk::jobs::{self, RecordedRun, RecordedStep, Status};
use plugin_sdk::{Error, Outcome, Result, clock, json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const REQUEST: &str = "Request";
/// The step whose end means that a session takes statements.
pub const START: &str = "Start";

const LOG_LINES: usize = 100;

/// What history keeps of the request. Its `conf` and arguments may hold secrets.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Label {
    pub name: Option<String>,
    pub tags: Map<String, Value>,
    pub session_tag: Option<String>,
    pub submitter_id: String,
    pub submitter_name: String,
}

pub struct Activity<'a> {
    pub item: &'a Item,
    pub run: RecordedRun,
    /// Blank in a job's first moment.
    pub label: Label,
    pub steps: Vec<RecordedStep>,
}

impl Label {
    pub fn record(&self) -> Result<()> {
        record(REQUEST, json!(self))
    }
}

pub fn record(name: &str, output: Value) -> Result<()> {
    let step = jobs::begin_step(None, name, "Livy", None)?;
    jobs::end_step(step, Status::Succeeded, 1, &Value::Null, &Outcome { output, error: None })
}

pub fn find_run(item: &Item, id: &str, job_type: &str) -> Result<RecordedRun> {
    let mut runs = jobs::runs_of(&item.id)?.into_iter();
    runs.find(|run| run.id.eq_ignore_ascii_case(id) && run.job_type == job_type).ok_or_else(|| {
        let noun = if job_type == BATCH { "batch" } else { "session" };
        Error::not_found(format!("`{}` has no Livy {noun} `{id}`", item.name))
    })
}

pub fn output_of(step: &RecordedStep) -> Value {
    step.end.as_ref().and_then(|end| json::parse(&end.outcome.output).ok()).unwrap_or_default()
}

pub fn time(instant: i64) -> String {
    clock::timestamp(clock::from_instant(instant))
}

impl<'a> Activity<'a> {
    pub fn new(item: &'a Item, id: String, job_type: &str, label: Label) -> Self {
        let run = RecordedRun { id, job_type: job_type.into(), started: clock::now().timestamp_micros(), end: None };
        Self { item, run, label, steps: Vec::new() }
    }

    pub fn find(item: &'a Item, id: &str, job_type: &str) -> Result<Self> {
        Self::read(item, find_run(item, id, job_type)?)
    }

    pub fn read(item: &'a Item, run: RecordedRun) -> Result<Self> {
        let mut activity = Self { item, label: Label::default(), steps: jobs::steps_of(&run.id)?, run };
        activity.label = json::read::<Option<_>>(&activity.output(REQUEST))?.unwrap_or_default();
        Ok(activity)
    }

    pub fn is_starting(&self) -> bool {
        let has_started = |step: &RecordedStep| match self.run.job_type.as_str() {
            BATCH => step.name != REQUEST,
            _ => step.name == START && step.end.as_ref().is_some_and(|end| end.status == Status::Succeeded),
        };
        self.run.end.is_none() && !self.steps.iter().any(has_started)
    }

    /// Why it failed.
    pub fn error(&self) -> Option<&Error> {
        self.run.end.as_ref().filter(|end| end.status == Status::Failed)?.outcome.error.as_ref()
    }

    pub fn state(&self) -> Result<String> {
        let is_batch = self.run.job_type == BATCH;
        let state = match self.run.end.as_ref().map(|end| end.status) {
            Some(Status::Cancelled) => "killed",
            Some(Status::Succeeded) if is_batch => "success",
            Some(_) => "dead",
            None if self.is_starting() => "starting",
            None if is_batch => "running",
            // History lags behind a statement's reply, but is all that there is for anybody but the owner.
            None => match kernel::ask(&self.run.id, &json!({"verb": "state"}))? {
                Some((_, answer)) => return Ok(json::text(&answer["content"])),
                None if self.steps.iter().any(|step| step.end.is_none()) => "busy",
                None => "idle",
            },
        };
        Ok(state.to_owned())
    }

    pub fn result(&self) -> &'static str {
        match self.run.end.as_ref().map(|end| end.status) {
            None => "Uncertain",
            Some(Status::Succeeded) => "Succeeded",
            Some(Status::Cancelled) => "Cancelled",
            Some(_) => "Failed",
        }
    }

    pub fn shown(&self) -> Result<Value> {
        let Self { item, run, label, .. } = self;
        let message = self.error().map(|error| match &error.hint {
            Some(hint) => format!("{}\n\nhint: {hint}", error.message),
            None => error.message.clone(),
        });
        let details = json!({"state": if message.is_some() { "error" } else { "unknown" }, "errorMessage": message});
        if run.job_type == REPL {
            return Ok(self.shown_as_repl(details));
        }
        let (state, is_batch, ended) = (self.state()?, run.job_type == BATCH, run.end.as_ref().map(|it| time(it.time)));
        let errors = self.error().map(|error| json!({"errorCode": error.code, "message": message, "source": "User"}));
        let printed = String::from_iter(self.steps.iter().map(|step| json::text(&output_of(step)["text"])));
        let lines = Vec::from_iter(printed.lines());
        let scheduler = if ended.is_some() { "Ended" } else { "Scheduled" };
        let mut shown = json!({
            "id": run.id,
            "name": label.name,
            "appId": format!("application_{}", run.id),
            "artifactId": item.id,
            "jobType": if is_batch { "SparkBatch" } else { "SparkSession" },
            "submitterId": label.submitter_id,
            "submitterName": label.submitter_name,
            "tags": label.tags,
            "state": state,
            "result": self.result(),
            "livyInfo": {"currentState": state, "startingAt": time(run.started)},
            "schedulerInfo": {"currentState": scheduler, "submittedAt": time(run.started), "endedAt": ended},
            "errorInfo": Vec::from_iter(errors),
            "log": lines[lines.len().saturating_sub(LOG_LINES)..],
        });
        shown[if is_batch { "fabricBatchStateInfo" } else { "fabricSessionStateInfo" }] = details;
        Ok(shown)
    }

    fn shown_as_repl(&self, details: Value) -> Value {
        let state = match self.run.end.as_ref().map(|end| end.status) {
            None if self.is_starting() => "AcquiringHighConcurrencySession",
            None => "Idle",
            Some(Status::Cancelled) => "Killed",
            Some(Status::Succeeded) => "Dead",
            Some(_) => "Failed",
        };
        let session = self.output(START)["sessionId"].clone();
        json!({
            "id": self.run.id,
            "state": state,
            "fabricSessionStateInfo": details,
            "replId": session.is_string().then_some(&self.run.id),
            "sessionId": session,
            "workspaceId": self.item.workspace_id,
            "artifactId": self.item.id,
            "creatorId": self.label.submitter_id,
            "createdAt": time(self.run.started),
            "sessionTag": self.label.session_tag,
        })
    }

    fn output(&self, name: &str) -> Value {
        self.steps.iter().find(|step| step.name == name).map(output_of).unwrap_or_default()
    }
}
