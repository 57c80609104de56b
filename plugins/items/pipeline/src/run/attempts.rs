//! Runs an activity as a child job, under its policy: each attempt has a timeout, and a failed one may be repeated.
//!
//! The settings are evaluated once. An attempt that times out is cancelled and awaited, so two never overlap.

use super::{Pending, Progress, Run, Signal, Task};
use crate::policy::{self, Policy};
use crate::setting::Setting;
use plugin_sdk::jobs::{self, ActivityTraits, SecretHandover, Ticket};
use plugin_sdk::{Error, ErrorKind, Outcome, Result};
use serde_json::Value;
use std::borrow::Cow;
use std::time::Duration;

pub struct Attempts {
    policy: Policy,
    phase: Phase,
}

#[derive(Clone, Copy)]
enum Phase {
    Running { job: Ticket, timer: Option<Ticket> },
    TimedOut,
    BeforeRetry,
}

impl<'a> Run<'a> {
    pub(super) fn start_job(&mut self, task: &mut Task, settings: &Setting, policy: &Setting) -> Result<Progress<'a>> {
        let activity_type = task.activity.activity_type.as_str();
        let written = self.view(task).evaluate(policy)?;
        policy::refuse_unknown_keys(&written)?;
        let policy = Policy::read(&written, activity_type)?;
        task.input = self.view(task).evaluate(settings)?;
        self.secrets.add_marked(&task.input);
        let traits = jobs::traits_of(activity_type);
        if traits.secrets == Some(SecretHandover::Marked)
            && let Some(arguments) = arguments_in(&task.input, &traits).and_then(|name| task.input.get_mut(name))
        {
            if task.activity.privacy.secure_input {
                self.secrets.with_input(arguments).mark(arguments);
            } else if !self.secrets.is_empty() {
                self.secrets.mark(arguments);
            }
        }
        self.attempt(task, policy)
    }

    pub(super) fn resume_job(&mut self, task: &mut Task, state: Attempts, signal: Signal) -> Result<Progress<'a>> {
        let Attempts { policy, phase } = state;
        match (phase, signal) {
            (Phase::Running { timer, .. }, Signal::Job(outcome)) => {
                if let Some(timer) = timer {
                    jobs::cancel(timer);
                    self.tickets.remove(&timer);
                }
                Ok(self.settle(task, policy, outcome))
            }
            (Phase::Running { job, .. }, _) => {
                jobs::cancel(job);
                Ok(waiting(policy, Phase::TimedOut))
            }
            (Phase::TimedOut, Signal::Job(mut outcome)) => {
                // A job that finished before the cancellation reached it has done its work.
                if outcome.error.is_some() {
                    outcome.error = policy.timeout.map(|limit| policy::timed_out(limit, "policy.timeout"));
                }
                Ok(self.settle(task, policy, outcome))
            }
            (Phase::TimedOut, _) => Ok(waiting(policy, phase)),
            (Phase::BeforeRetry, _) => {
                task.attempts += 1;
                self.attempt(task, policy)
            }
        }
    }

    pub(super) fn start_timer(&mut self, task: &Task, duration: Duration) -> Ticket {
        let timer = jobs::start_timer(duration);
        self.tickets.insert(timer, task.step);
        timer
    }

    fn attempt(&mut self, task: &Task, policy: Policy) -> Result<Progress<'a>> {
        let (activity_type, mut settings) = (&task.activity.activity_type, Cow::Borrowed(&task.input));
        let traits = jobs::traits_of(activity_type);
        if traits.secrets == Some(SecretHandover::Listed) {
            let arguments = arguments_in(&task.input, &traits).map(|name| &task.input[name]);
            let arguments = arguments.filter(|_| task.activity.privacy.secure_input);
            settings.to_mut()["secrets"] = self.secrets.with_input(arguments.unwrap_or(&Value::Null)).listed();
        }
        let job = jobs::start_activity(task.step, activity_type, &settings)?.ticket;
        self.tickets.insert(job, task.step);
        let timer = policy.timeout.map(|timeout| self.start_timer(task, timeout));
        Ok(waiting(policy, Phase::Running { job, timer }))
    }

    fn settle(&mut self, task: &Task, policy: Policy, mut outcome: Outcome) -> Progress<'a> {
        if jobs::traits_of(&task.activity.activity_type).secrets.is_some()
            && let Some(secrets) = outcome.output.as_object_mut().and_then(|output| output.shift_remove("secrets"))
        {
            self.secrets.adopt(&secrets);
        }
        let in_file =
            |error: Error| if is_about_definition(&error) { error.within(&self.definition.file) } else { error };
        outcome.error = outcome.error.map(in_file);
        if task.attempts > policy.retries || !outcome.error.as_ref().is_some_and(is_worth_retrying) {
            return Progress::Ended(outcome);
        }
        self.start_timer(task, policy.retry_interval);
        waiting(policy, Phase::BeforeRetry)
    }
}

/// The name of the setting that holds the arguments of the run that the activity starts.
fn arguments_in<'a>(settings: &Value, traits: &'a ActivityTraits) -> Option<&'a String> {
    traits.arguments.iter().find(|name| settings.get(name).is_some())
}

fn waiting<'a>(policy: Policy, phase: Phase) -> Progress<'a> {
    Progress::Waiting(Pending::Job(Attempts { policy, phase }))
}

/// Whether the fix starts in the pipeline's file. A child pipeline's fault arrives as a plain failure, and already
/// names the child's file.
fn is_about_definition(error: &Error) -> bool {
    let is_unresolved = matches!(error.code.as_str(), "ConnectionNotBound" | "ItemNotFound");
    matches!(error.kind, ErrorKind::Invalid | ErrorKind::Unsupported)
        || (is_unresolved && error.kind != ErrorKind::Failed)
}

/// A refusal inside a child pipeline arrives as a plain failure with the refusal's code. Retrying that at every level
/// of a pipeline that calls itself would never end.
fn is_worth_retrying(error: &Error) -> bool {
    !matches!(error.kind, ErrorKind::Unsupported | ErrorKind::Denied | ErrorKind::Cancelled)
        && !matches!(error.code.as_str(), "Unsupported" | "Denied")
}
