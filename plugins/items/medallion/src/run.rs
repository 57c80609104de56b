//! The project's job: each chosen entity in turn, after those that it reads.

use crate::config::{Entity, Project, Stage, choose, listed, word};
use crate::journal::{self, Note};
use crate::load::{Load, NEEDS_DECISION, Report};
use crate::meta::{self, RunRow, Status};
use crate::site::{Home, Site};
use crate::{gate, sql};
use plugin_sdk::catalog::Item;
use plugin_sdk::{Error, ErrorKind, Outcome, Result, clock, jobs, lineage, records, workspaces};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Order {
    pub environment: Stage,
    /// None means all.
    pub entity: Option<String>,
    pub downstream: bool,
    pub rebuild: bool,
    pub new_rows_only: bool,
    pub migrate: bool,
    pub replay: bool,
}

pub struct Run<'a> {
    pub site: Site<'a>,
    pub order: Order,
    pub id: String,
    /// What all of its rows in the log have.
    pub row: RunRow,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub run_id: String,
    pub environment: Stage,
    pub metadata_version: String,
    pub entities: Vec<Report>,
}

/// The job's parameters and steps, for the portal.
pub fn outline(project: &Project) -> Value {
    let defaults = json!(Order::default());
    let parameter =
        |(name, default): (&String, &Value)| json!({"name": name, "default": plugin_sdk::json::text(default)});
    let step = |entity: &Entity| {
        let after =
            BTreeSet::from_iter(entity.reads().into_iter().map(|it| it.1)).into_iter().map(|it| json!({"name": it}));
        json!({"name": entity.name, "type": entity.load.mode, "after": Value::from_iter(after)})
    };
    let parameters = Value::from_iter(defaults.as_object().into_iter().flatten().map(parameter));
    json!({"parameters": parameters, "steps": Value::from_iter(project.entities.iter().map(step))})
}

/// As a job of its own, whose outcome it waits for.
pub fn start(item: &Item, order: &Order) -> Result<Outcome> {
    jobs::start_item(item, plugin_sdk::json::read(&json!(order))?, false)?;
    Ok(jobs::wait_any()?.outcome.unwrap_or_default())
}

pub fn run(item: &Item, order: Order) -> Result<Outcome> {
    if order.rebuild && (order.new_rows_only || order.migrate || order.replay) {
        return Err(Error::invalid("a rebuild goes with no other choice"));
    }
    lineage::pause(true)?;
    let home = Home::open(item)?;
    let project = home.project_in(order.environment)?;
    gate::require(&home, &project, order.environment)?;
    let chosen = chosen(&project, &order)?;
    let site = Site::prepare(&home, &project, order.environment)?;
    let locks = chosen.iter().map(|it| site.lock_name(it)).collect::<Result<BTreeSet<_>>>()?;
    locks.iter().try_for_each(|name| records::lock(name))?;
    journal::settle(&site, &chosen, Note::default())?;

    let id = jobs::runs().first().map(|it| it.id.clone()).unwrap_or_default();
    let row = RunRow {
        run_id: id.clone(),
        environment: site.stage.to_string(),
        metadata_version: project.version.clone(),
        run_by: workspaces::caller(&item.workspace_id)?.name,
        sequence: plugin_sdk::tables::describe(&meta::RUN_LOG.directory(&site)?)?.map_or(0, |it| it.version),
        ..RunRow::default()
    };
    let (run, mut reports, mut unnoted) = (Run { site, order, id, row }, Vec::<Report>::new(), Note::default());
    for entity in &chosen {
        let report = run.entity(entity, &reports)?;
        if report.row.status != Status::Succeeded {
            unnoted.add(&meta::RUN_LOG, [&report.row]);
            unnoted.add(&meta::DQ_RESULTS, &report.checks);
        }
        reports.push(report);
    }
    let recorded = journal::settle(&run.site, &chosen, unnoted).map_err(|error| {
        error.within("the tables are written, and the log is not").with_hint("the next run writes what is missing")
    });
    let error = failure(&reports).or(recorded.err());
    let output = Output {
        run_id: run.id,
        environment: run.site.stage,
        metadata_version: project.version.clone(),
        entities: reports,
    };
    Ok(Outcome { output: json!(output), error })
}

fn chosen<'a>(project: &'a Project, order: &Order) -> Result<Vec<&'a Entity>> {
    let Some(name) = &order.entity else { return Ok(project.entities.iter().collect()) };
    let first = project.entities.iter().find(|it| it.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::invalid(format!("there is no entity `{name}`"))
            .with_hint(choose(name, project.entities.iter().map(|it| &it.name)))
    })?;
    let mut chosen = vec![first];
    for entity in project.entities.iter().filter(|_| order.downstream || order.rebuild) {
        if entity.reads().iter().any(|(_, read)| chosen.iter().any(|it| it.name == *read)) {
            chosen.push(entity);
        }
    }
    Ok(chosen)
}

impl Run<'_> {
    /// Fails only if the job is cancelled.
    fn entity(&self, entity: &Entity, earlier: &[Report]) -> Result<Report> {
        let step = jobs::begin_step(None, &entity.name, &word(&entity.load.mode), None)?;
        let mut load = Load::new(self, entity);
        let is_broken =
            |name: &&str| earlier.iter().any(|it| it.row.entity == *name && it.row.status != Status::Succeeded);
        let broken = entity.reads().into_iter().map(|it| it.1).find(is_broken);
        let error = if broken.is_none() { load.perform().err().map(explained) } else { None };
        lineage::pause(true)?;
        let mut report = load.report;
        (report.row.status, report.row.message) = match (&error, broken) {
            (Some(error), _) if error.kind == ErrorKind::Cancelled => return Err(error.clone()),
            (Some(error), _) if error.code == NEEDS_DECISION => (Status::NeedsDecision, Some(error.message.clone())),
            (Some(error), _) => (Status::Failed, Some(error.message.clone())),
            (None, Some(name)) => (Status::Skipped, Some(format!("it reads `{name}`, which did not succeed"))),
            (None, None) => (Status::Succeeded, None),
        };
        if report.row.status != Status::Succeeded {
            (report.row.rows_written, report.row.rows_quarantined) = (0, 0);
            (report.row.ended_at, report.hint) =
                (sql::iso(clock::now()), error.as_ref().and_then(|it| it.hint.clone()));
        }
        let status = match report.row.status {
            Status::Succeeded => jobs::Status::Succeeded,
            Status::Skipped => jobs::Status::Skipped,
            _ => jobs::Status::Failed,
        };
        jobs::end_step(step, status, 1, &Value::Null, &Outcome { output: json!(report), error })?;
        Ok(report)
    }
}

fn explained(error: Error) -> Error {
    match error.code.as_str() {
        "TypeConversionFailure" if error.hint.is_none() => error.with_hint(
            "correct the value, or the column's type under [contract.columns]. If the source spells its values so, say \
             that under [source] with `decimal`, `date_order`, `date_format` or `null_value`",
        ),
        _ => error,
    }
}

fn failure(reports: &[Report]) -> Option<Error> {
    let failed =
        Vec::from_iter(reports.iter().filter(|it| matches!(it.row.status, Status::Failed | Status::NeedsDecision)));
    let (first, others) = failed.split_first()?;
    let mut message = format!("{}: {}", first.row.entity, first.row.message.as_deref().unwrap_or_default());
    if !others.is_empty() {
        message += &format!("\n\n{} did not succeed either", listed(others.iter().map(|it| &it.row.entity)));
    }
    let code = if first.row.status == Status::NeedsDecision { NEEDS_DECISION } else { "EntityFailed" };
    Some(Error { hint: first.hint.clone(), ..Error::failed(message).with_code(code) })
}
