//! `muslin medallion ...`: what each subcommand asks for, and what it prints.

use crate::config::{Stage, word};
use crate::meta::{RUN_LOG, RunRow, Status};
use crate::release::promotion::{self, Moved};
use crate::run::{Order, Output};
use crate::site::{Home, Site};
use crate::sql::counted;
use crate::{column_lineage, gate, model, python, release, scaffold, sources, status};
use plugin_sdk::commands::Invocation;
use plugin_sdk::{Error, Result, catalog, lineage, records, workspaces};
use serde::Serialize;
use serde_json::json;

/// `history` shows so many of each environment's last runs.
const RUNS_SHOWN: usize = 10;

pub fn run(call: &mut Invocation) -> Result<()> {
    lineage::pause(true)?;
    let verb = call.name.trim_start_matches("medallion ").to_owned();
    if verb == "init" {
        return init(call);
    }
    let home = Home::open(&workspaces::item(call.text("project").unwrap_or_default())?)?;
    let given = call.text("env").or(call.text("environment")).map(stage).transpose()?;
    let stage = given.unwrap_or_default();
    match verb.as_str() {
        "validate" => validate(call, &home),
        "run" => load(call, &home, stage),
        "promote" => promotion::promote(&home, given.unwrap_or(Stage::Test)).map(|it| moved(call, it)),
        "rollback" => {
            promotion::roll_back(&home, given.unwrap_or(Stage::Test), call.text("to")).map(|it| moved(call, it))
        }
        "diff" => diff(call, &home, given.unwrap_or(Stage::Test)),
        "history" => history(call, &home, given),
        "status" => standing(call, &home, stage),
        "lineage" => trace(call, &home),
        "adopt" => adopt(call, &home),
        _ => maintain(call, &verb, &home, stage),
    }
}

pub fn stage(name: &str) -> Result<Stage> {
    let known = Stage::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(name));
    known.ok_or_else(|| {
        Error::invalid(format!("there is no environment `{name}`")).with_hint("use `dev`, `test` or `prod`")
    })
}

/// The data if JSON was asked for, and else the lines.
fn show(call: &mut Invocation, data: impl Serialize, lines: impl IntoIterator<Item = String>) {
    if call.flag("json") {
        return call.print(format_args!("{:#}", json!(data)));
    }
    lines.into_iter().for_each(|line| call.print(line));
}

fn init(call: &mut Invocation) -> Result<()> {
    let folder = call.folder("project").ok_or_else(|| Error::invalid("the project is not a folder"))?;
    let (written, typed) = (scaffold::init(folder, call.text("layers"), call.flag("empty"))?, folder.label(""));
    written.into_iter().for_each(|it| call.print(it));
    call.print(format_args!("\nnext: muslin medallion run {typed}"));
    Ok(())
}

fn validate(call: &mut Invocation, home: &Home) -> Result<()> {
    let project = home.project()?;
    let problems = gate::examine(home, &project, Stage::Dev)?.problems;
    let errors = problems.iter().filter(|it| it.is_error()).count();
    let summary =
        (errors == 0).then(|| format!("version {} passes; tables: {}", project.version, project.entities.len()));
    show(
        call,
        json!({"version": project.version, "problems": problems}),
        problems.iter().map(ToString::to_string).chain(summary),
    );
    if errors == 0 { Ok(()) } else { Err(Error::failed(format!("the project has {}", counted(errors, "error")))) }
}

fn load(call: &mut Invocation, home: &Home, environment: Stage) -> Result<()> {
    let [downstream, rebuild, new_rows_only, migrate, replay] =
        ["downstream", "rebuild", "new-rows-only", "migrate", "replay"].map(|it| call.flag(it));
    let order = Order {
        environment,
        entity: call.text("entity").map(Into::into),
        downstream,
        rebuild,
        new_rows_only,
        migrate,
        replay,
    };
    let outcome = crate::run::start(&home.item, &order)?;
    if let Ok(output) = serde_json::from_value::<Output>(outcome.output) {
        let lines = output.entities.iter().flat_map(|it| {
            let details = it.row.steps.lines().chain(it.row.message.iter().flat_map(|it| it.lines()));
            [headline(&it.row)].into_iter().chain(details.map(|line| format!("    {line}")))
        });
        show(call, &output, lines);
    }
    outcome.error.map_or(Ok(()), Err)
}

fn headline(row: &RunRow) -> String {
    let written = format!(", {} written", counted(row.rows_written, "row"));
    let quarantined =
        if row.rows_quarantined > 0 { format!(", {} quarantined", row.rows_quarantined) } else { String::new() };
    let figures = if row.status == Status::Succeeded { written + &quarantined } else { String::new() };
    format!("{}: {}{figures}", row.entity, word(&row.status).replace('_', " "))
}

fn moved(call: &mut Invocation, Moved { release, changes, remark }: Moved) {
    let first =
        format!("{} is on version {} (release {})", release.environment, release.metadata_version, release.release_id);
    let lines = [first]
        .into_iter()
        .chain(changes.iter().map(|it| format!("    {it}")))
        .chain(remark.iter().map(|it| format!("note: {it}")));
    show(call, json!({"release": release, "changes": changes, "remark": remark}), lines);
}

fn diff(call: &mut Invocation, home: &Home, target: Stage) -> Result<()> {
    let new = home.project_in(target.before().ok_or_else(|| Error::invalid("nothing is promoted to Dev"))?)?;
    let site = Site::find(home, &new, target)?;
    let old = release::all(&site)?.pop().map(|it| release::kept(&site, &it.metadata_version)).transpose()?;
    let changes = new
        .problems
        .first()
        .map_or_else(|| Ok(release::diff::between(&old.unwrap_or_default(), &new)), |it| Err(Error::failed(it)))?;
    show(
        call,
        &changes,
        if changes.is_empty() { vec![format!("{target} has the same meaning")] } else { changes.clone() },
    );
    Ok(())
}

fn history(call: &mut Invocation, home: &Home, only: Option<Stage>) -> Result<()> {
    let (blank, mut data, mut lines) = (Default::default(), json!({}), Vec::new());
    for stage in Stage::ALL.into_iter().filter(|it| only.is_none_or(|only| only == *it)) {
        let site = Site::find(home, &blank, stage)?;
        let (releases, mut runs): (_, Vec<RunRow>) =
            (release::all(&site)?, RUN_LOG.read(&site, call.text("entity").map(|it| ("entity", it)))?);
        runs.sort_by(|a, b| (a.sequence, &a.run_id, &a.started_at).cmp(&(b.sequence, &b.run_id, &b.started_at)));
        for it in &releases {
            let commit = it.git_commit.as_ref().map(|it| format!(", commit {it:.12}")).unwrap_or_default();
            let altered = if it.checks_out() { "" } else { "; its record has been altered" };
            lines.push(format!(
                "{stage}  {:.19}  {} {}: version {} by {}{commit}{altered}",
                it.deployed_at, it.kind, it.release_id, it.metadata_version, it.by
            ));
        }
        let by_run = Vec::from_iter(runs.chunk_by(|a, b| a.run_id == b.run_id));
        for rows in &by_run[by_run.len().saturating_sub(RUNS_SHOWN)..] {
            lines.push(format!(
                "{stage}  {:.19}  run {}: version {}",
                rows[0].started_at, rows[0].run_id, rows[0].metadata_version
            ));
            lines.extend(rows.iter().map(|it| format!("    {}", headline(it))));
        }
        data[stage.to_string()] = json!({"releases": releases, "runs": runs});
    }
    show(call, data, if lines.is_empty() { vec!["nothing has run or been promoted yet".into()] } else { lines });
    Ok(())
}

fn standing(call: &mut Invocation, home: &Home, stage: Stage) -> Result<()> {
    let project = home.project_in(stage)?;
    let all = project
        .problems
        .first()
        .map_or_else(|| status::all(&Site::find(home, &project, stage)?), |it| Err(Error::failed(it)))?;
    let lines = all.iter().flat_map(|it| {
        let run = it.last_run.as_ref().map_or("never run".into(), |run| {
            format!("{} at {:.19}", word(&run.status).replace('_', " "), run.ended_at)
        });
        let size = it.rows.map(|rows| {
            format!("; {} in {}, {:.1} MB", counted(rows, "row"), counted(it.files, "file"), it.bytes as f64 / 1e6)
        });
        let waiting = (it.rows_in_quarantine > 0).then(|| counted(it.rows_in_quarantine, "row"));
        let remarks = [
            ("late", &it.late),
            ("objective missed", &it.objective_missed),
            ("in quarantine", &waiting),
            ("advice", &it.advice),
        ];
        let remarks = Vec::from_iter(
            remarks.into_iter().filter_map(|(kind, text)| Some(format!("    {kind}: {}", text.as_ref()?))),
        );
        [format!("{}: {run}{}", it.entity, size.unwrap_or_default())].into_iter().chain(remarks)
    });
    show(call, &all, lines);
    let has_failed = |it: &RunRow| matches!(it.status, Status::Failed | Status::NeedsDecision);
    match all
        .iter()
        .filter(|it| it.late.is_some() || it.objective_missed.is_some() || it.last_run.as_ref().is_some_and(has_failed))
        .count()
    {
        0 => Ok(()),
        count => Err(Error::failed(format!("{} of {stage} failed, or broke a promise", counted(count, "table")))),
    }
}

fn trace(call: &mut Invocation, home: &Home) -> Result<()> {
    let project = home.project()?;
    let mut all = column_lineage::all(&project, &gate::require(home, &project, Stage::Dev)?);
    match call.text("name") {
        Some(name) if all.iter().any(|it| it.column == name) => all = column_lineage::around(all, name),
        Some(name) if name.matches('.').count() > 1 => {
            let fix = crate::config::choose(name, all.iter().map(|it| &it.column));
            return Err(Error::invalid(format!("there is no column `{name}`")).with_hint(fix));
        }
        Some(name) => project.entity(name).map(|_| all.retain(|it| it.column.starts_with(&format!("{name}."))))?,
        None => {}
    }
    let lines = all.iter().map(|it| {
        let from = if it.from.is_empty() { String::new() } else { format!(" <- {}", it.from.join(", ")) };
        format!(
            "{}{from} ({}, {}{})",
            it.column,
            it.made_by,
            it.label,
            if it.may_be_changed { ", before a hook" } else { "" }
        )
    });
    show(call, &all, lines);
    Ok(())
}

fn adopt(call: &mut Invocation, home: &Home) -> Result<()> {
    let (project, name) = (home.project()?, call.text("lakehouse").unwrap_or_default());
    let lakehouse = match name.split_once('/') {
        Some((workspace, name)) => {
            workspaces::locate(workspace, &format!("{}.Lakehouse", name.trim_end_matches(".Lakehouse")))?
        }
        None => catalog::find(None, name, "Lakehouse")?,
    };
    let layer = call.text("layer").or(project.layers.layer.first().map(|it| it.name.as_str())).unwrap_or_default();
    let written = scaffold::adopt(call.folder("project").unwrap_or(&home.folder), &project, &lakehouse, layer)?;
    written.iter().for_each(|it| call.print(it));
    call.print(format_args!("\nadopted {}; review the files, then run them", counted(written.len(), "table")));
    Ok(())
}

/// The commands that write to an environment, and load nothing.
fn maintain(call: &mut Invocation, verb: &str, home: &Home, stage: Stage) -> Result<()> {
    let project = home.project_in(stage)?;
    gate::require(home, &project, stage)?;
    let site = Site::prepare(home, &project, stage)?;
    match verb {
        "test" => call.print(format_args!("{} passed", counted(python::test(&site)?, "test"))),
        "sync" => sources::publish(&site).map(|()| {
            let (keys, systems) = (
                counted(project.key_tables.len(), "key table"),
                counted(project.source_systems.len(), "source system"),
            );
            call.print(format_args!("{stage} has {keys} and {systems}"));
        })?,
        "model" => {
            let layer = project.layer(
                call.text("layer").or(project.layers.layer.last().map(|it| it.name.as_str())).unwrap_or_default(),
            )?;
            let name = call.text("name").map_or(format!("SM_{}", layer.title()), Into::into);
            let left_out = model::publish(&site, layer, &name, call.flag("replace"))?;
            call.print(format_args!("{name} is in {stage}"));
            left_out
                .into_iter()
                .for_each(|it| call.print(format_args!("    {it} is not written yet, so it is left out")));
        }
        _ => {
            let mut entities = Vec::from_iter(&project.entities);
            entities.sort_by_key(|it| &it.name);
            for entity in entities {
                records::lock(&site.lock_name(entity)?)?;
                call.print(format_args!("{}: {}", entity.name, status::compact(&site, entity)?));
            }
        }
    }
    Ok(())
}
