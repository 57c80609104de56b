//! Child jobs, timers and recorded steps. A plugin never calls another: it starts a job and waits.

use crate::catalog::Item;
use crate::wit::jobs as wit;
use crate::{Outcome, Result, clock, json};
use serde_json::{Map, Value};
use std::time::Duration;

pub use wit::{
    ActivityTraits, RecordedRun, RecordedStep, Run, SecretHandover, Started, Status, Step, StepEnd, Ticket, begin_step,
    cancel, runs, runs_of, steps_of, stop, traits_of,
};

pub struct Completion {
    pub ticket: Ticket,
    /// `None` for a timer.
    pub outcome: Option<Outcome>,
}

/// `step` is the step that the job works for, and shows its progress.
pub fn start_activity(step: Step, activity_type: &str, settings: &Value) -> Result<Started> {
    wit::start_activity(step, activity_type, &settings.to_string())
}

/// Starts the item's default job. A `detached` job outlives this one and never reports back.
pub fn start_item(item: &Item, parameters: Map<String, Value>, detached: bool) -> Result<Started> {
    wit::start_item(&item.id, &Value::Object(parameters).to_string(), detached)
}

/// Likewise for any of its jobs.
pub fn start_job(item: &Item, job_type: &str, parameters: Map<String, Value>, detached: bool) -> Result<Started> {
    wit::start_job(&item.id, job_type, &Value::Object(parameters).to_string(), detached)
}

/// What the item that started this job on an event said of it. Null for any other job.
pub fn trigger() -> Result<Value> {
    wit::trigger().map_or(Ok(Value::Null), |text| json::parse(&text))
}

pub fn start_timer(duration: Duration) -> Ticket {
    wit::start_timer(clock::microseconds(duration))
}

/// Waits for the next child job or timer to end. Fails if this job is cancelled.
pub fn wait_any() -> Result<Completion> {
    let wit::Completion { ticket, outcome } = wit::wait_any()?;
    let outcome = outcome.map(|outcome| match json::parse(&outcome.output) {
        Ok(output) => Outcome { output, error: outcome.error },
        Err(error) => Err(error).into(),
    });
    Ok(Completion { ticket, outcome })
}

/// What history keeps in place of this job's output, which then goes to its parent alone and may hold secrets.
pub fn record_output(output: &Value) -> Result<()> {
    wit::record_output(&output.to_string())
}

/// `input` and `outcome` go into the run's history, so leave secrets out of them.
pub fn end_step(step: Step, status: Status, attempts: u32, input: &Value, outcome: &Outcome) -> Result<()> {
    let outcome = crate::wit::types::Outcome { output: outcome.output.to_string(), error: outcome.error.clone() };
    wit::end_step(step, status, attempts, &input.to_string(), &outcome)
}
