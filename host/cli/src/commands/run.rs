//! `muslin run`: runs a loaded folder's set-up steps once, then one item.

use super::Invocation;
use crate::arguments::Run;
use crate::recording;
use crate::report::Tree;
use crate::screen::{self, Message};
use muslin_error::Result;
use muslin_jobs::Outcome;
use muslin_loader::SetupStep;
use muslin_runtime::Actor;
use serde_json::{Map, Value, json};
use uuid::Uuid;

impl Invocation {
    pub(super) async fn run(&self, actor: &Actor, setup: Vec<SetupStep>, arguments: Run) -> Result<()> {
        let Self { session, jobs, .. } = self;
        session.host.catalog.view().scope(actor.project.origin.as_deref()).named(&arguments.item)?;
        let ran = async {
            session.set_up(jobs, actor, setup).await?;
            let parameters = arguments.parameters.into_iter().map(|(name, value)| (name, value.into()));
            self.run_to_end(actor, &arguments.item, arguments.job.as_deref(), parameters.collect()).await
        };
        let ran = ran.await;
        let recorded = session.blocking(|session| session.host.history.flush()).await;
        let (id, outcome) = ran?;
        recorded?;
        if let Some(path) = arguments.report {
            let records = session.blocking(move |session| session.host.history.tree(id)).await?;
            let entry =
                json!({"name": arguments.item, "recording": recording::whole(&session.host, actor, &records).await});
            session.blocking(move |_| recording::write_report(&path, &json!([entry]))).await?;
        }
        let result = if arguments.json {
            let report = session.blocking(move |session| {
                let records = session.host.history.tree(id)?;
                let tree = Tree::new(&records);
                screen::json(&records.first().map(|root| tree.report(root)))
            });
            Some(report.await?)
        } else {
            let output: Value = serde_json::from_str(&outcome.output).unwrap_or_default();
            output
                .get("returnValue")
                .filter(|value| !value.is_null())
                .map(|value| Message::Data(format!("{value:#}\n")))
        };
        result.map_or(Ok(()), |message| screen::unless_reader_left(self.screen.show(message)))?;
        outcome.error.map_or(Ok(()), Err)
    }

    /// With no server, it also runs what the job triggers.
    pub(super) async fn run_to_end(
        &self,
        actor: &Actor,
        item: &str,
        job: Option<&str>,
        parameters: Map<String, Value>,
    ) -> Result<(Uuid, Outcome)> {
        let Self { session, jobs, .. } = self;
        let run = session.run(jobs, actor, item, job, parameters);
        if !self.owns_host {
            return run.await;
        }
        // Seeds and set-up steps trigger nothing.
        session.host.reactions.forget();
        let reacting = tokio::spawn(session.host.clone().react_always(jobs.clone()));
        let ran = run.await;
        session.host.settle(jobs).await;
        reacting.abort();
        ran
    }
}
