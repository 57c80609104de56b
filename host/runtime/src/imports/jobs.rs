//! `jobs` and `clock`: child jobs, timers and steps.

use crate::Capability::{Clock, Jobs};
use crate::bindings::wit;
use crate::bindings::wit::jobs::{
    ActivityTraits, Completion, RecordedRun, RecordedStep, Run, SecretHandover, Started, Status, StepEnd,
};
use crate::given::Assignment;
use crate::instance::{Caller, State};
use crate::manifest;
use muslin_catalog::Role;
use muslin_error::{Error, Result};
use muslin_jobs::{Ending, Job, Node, Record, Subject};
use std::time::Duration;

impl wit::clock::Host for State {
    async fn now(&mut self) -> wasmtime::Result<i64> {
        Ok(self.granted(Clock)?.job.clock().now().timestamp_micros())
    }

    async fn sleep(&mut self, microseconds: u64) -> Result<()> {
        self.granted(Clock)?.job.sleep(Duration::from_micros(microseconds)).await
    }
}

impl wit::jobs::Host for State {
    async fn steps_of(&mut self, job_id: String) -> Result<Vec<RecordedStep>> {
        let caller = self.granted(Jobs)?;
        let reader = caller.clone();
        caller
            .blocking(move |_| {
                let history = &reader.host.history;
                let found = job_id.parse().map_or(Ok(None), |id| history.run(id))?.map(|record| record.node);
                let Some(Node { tree, id, run: Some(run), .. }) = found else {
                    return Err(Error::not_found(format!("no job has the id `{job_id}`")));
                };
                reader.item(&run.item_id.to_string(), Role::Viewer)?;
                let tree = history.tree(tree)?;
                Ok(Record::steps_by_run(&tree).remove(&id).into_iter().flatten().map(recorded).collect())
            })
            .await
    }

    async fn runs_of(&mut self, item_id: String) -> Result<Vec<RecordedRun>> {
        let caller = self.granted(Jobs)?;
        let (item, host) = (caller.item(&item_id, Role::Viewer)?, caller.host.clone());
        let records = caller.blocking(move |_| host.history.runs_of(item.id)).await?;
        let run = |record: &Record| {
            let (run, RecordedStep { started, end, .. }) = (record.node.run.as_ref()?, recorded(record));
            Some(RecordedRun { id: run.job_id.to_string(), job_type: run.job_type.clone(), started, end })
        };
        Ok(records.iter().filter_map(run).collect())
    }

    async fn stop(&mut self, item_id: String, job_id: String) -> Result<()> {
        let caller = self.granted(Jobs)?;
        let item = caller.item(&item_id, Role::Contributor)?;
        caller.host.cancel(|job, of| of == item.id && job_id.parse() == Ok(job));
        Ok(())
    }

    async fn runs(&mut self) -> wasmtime::Result<Vec<Run>> {
        let run = |job: &Job| Run {
            id: job.id.to_string(),
            item: job.item.as_ref().into(),
            started: job.started.timestamp_micros(),
        };
        Ok(self.granted(Jobs)?.job.runs().map(run).collect())
    }

    async fn trigger(&mut self) -> wasmtime::Result<Option<String>> {
        Ok(self.granted(Jobs)?.trigger)
    }

    async fn traits_of(&mut self, activity_type: String) -> wasmtime::Result<ActivityTraits> {
        let none = manifest::ActivityTraits::default();
        let declared = self.caller.host.registry.activity_traits(&activity_type).unwrap_or(&none);
        let secrets = declared.secrets.map(|it| match it {
            manifest::SecretHandover::Marked => SecretHandover::Marked,
            manifest::SecretHandover::Listed => SecretHandover::Listed,
        });
        Ok(ActivityTraits {
            secrets,
            arguments: declared.arguments.clone(),
            ignores_connection: declared.ignores_connection,
        })
    }

    async fn start_activity(&mut self, step: u64, activity_type: String, settings: String) -> Result<Started> {
        let Caller { host, actor, job, .. } = self.granted(Jobs)?;
        let assignment =
            Assignment { settings, starter: self.plugin.clone(), spares: std::sync::Arc::downgrade(&self.spares) };
        let run = |child| Caller::new(host, actor, child).run_activity(activity_type, assignment);
        job.start_child(Subject::Step(step), false, run).map(started)
    }

    async fn start_item(&mut self, item_id: String, parameters: String, detached: bool) -> Result<Started> {
        let caller = self.granted(Jobs)?;
        let job_type = caller.host.registry.default_job(&*caller.item(&item_id, Role::Contributor)?);
        self.start_job(item_id, job_type, parameters, detached).await
    }

    async fn start_job(
        &mut self,
        item_id: String,
        job_type: String,
        parameters: String,
        detached: bool,
    ) -> Result<Started> {
        let caller = self.granted(Jobs)?;
        let item = caller.item(&item_id, Role::Contributor)?;
        let Caller { host, actor, job, .. } = caller;
        let subject = Subject::Run(item, job_type.clone());
        job.start_child(subject, detached, |child| Caller::new(host, actor, child).run_item(job_type, parameters))
            .map(started)
    }

    async fn start_timer(&mut self, microseconds: u64) -> wasmtime::Result<u64> {
        self.check_held()?;
        Ok(self.granted(Jobs)?.job.start_timer(Duration::from_micros(microseconds)))
    }

    async fn cancel(&mut self, ticket: u64) -> wasmtime::Result<()> {
        self.granted(Jobs)?.job.cancel(ticket);
        Ok(())
    }

    async fn wait_any(&mut self) -> Result<Completion> {
        self.meter.made_progress();
        let completion = self.granted(Jobs)?.job.wait_any().await?;
        Ok(Completion { ticket: completion.ticket, outcome: completion.outcome.map(Into::into) })
    }

    async fn record_output(&mut self, output: String) -> Result<()> {
        self.granted(Jobs)?.job.record_output(self.json(output)?);
        Ok(())
    }

    async fn begin_step(
        &mut self,
        parent: Option<u64>,
        name: String,
        kind: String,
        label: Option<String>,
    ) -> Result<u64> {
        self.check_held()?;
        self.granted(Jobs)?.job.begin_step(parent, name, kind, label)
    }

    async fn end_step(
        &mut self,
        step: u64,
        status: Status,
        attempts: u32,
        input: String,
        outcome: wit::types::Outcome,
    ) -> Result<()> {
        let ending =
            Ending { status: status.into(), attempts, input: self.json(input)?, outcome: self.outcome(outcome) };
        let caller = self.granted(Jobs)?;
        let node = caller.job.open_step(step)?;
        let event = serde_json::json!({
            "type": "ActivityEnded", "name": node.name, "activityType": node.kind, "label": node.label,
            "status": format!("{:?}", ending.status),
        });
        caller.log_event("activity", event, ending.outcome.error.as_ref());
        caller.job.end_step(step, ending)
    }
}

fn recorded(Record { node, end }: &Record) -> RecordedStep {
    let end = end.clone().map(|(time, Ending { status, attempts, input, outcome })| StepEnd {
        time: time.timestamp_micros(),
        status: status.into(),
        attempts,
        input,
        outcome: outcome.into(),
    });
    let (name, step_type, label) = (node.name.clone(), node.kind.clone(), node.label.clone());
    RecordedStep { id: node.id, name, step_type, label, started: node.started.timestamp_micros(), end }
}

fn started((ticket, job_id): (u64, uuid::Uuid)) -> Started {
    Started { ticket, job_id: job_id.to_string() }
}
