//! The metadata framework: one small TOML file for each table of a medallion lakehouse.
//!
//! ```text
//! folder or release ──▶ config ──▶ gate ──▶ site ──▶ run ──▶ for each entity: read ──▶ load ──▶ journal ──▶ meta
//! ```
//!
//! It decides, and the host moves the rows. It uses nothing but the public SDK.

mod activity;
mod column_lineage;
mod commands;
mod config;
mod gate;
mod journal;
mod load;
mod meta;
mod model;
mod python;
mod read;
mod release;
mod run;
mod scaffold;
mod site;
mod sources;
mod sql;
mod status;

use activity::RunMedallionProject;
use config::Stage;
use plugin_sdk::catalog::Item;
use plugin_sdk::checks::{Place, Report};
use plugin_sdk::commands::Invocation;
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{Checker, Command, ItemType, NoSettings, Outcome, Result, Routes, json};
use serde_json::{Map, Value, json};
use site::{Home, Site};

struct Plugin;

impl ItemType for Plugin {
    type Settings = NoSettings;

    fn prepare(_: &Item, _: NoSettings) -> Result<Value> {
        Ok(json!({}))
    }

    fn run(item: &Item, _: &str, parameters: Map<String, Value>) -> Outcome {
        json::read(&parameters.into()).and_then(|order| run::run(item, order)).unwrap_or_else(|error| Err(error).into())
    }
}

impl Command for Plugin {
    fn run(invocation: &mut Invocation) -> Result<()> {
        commands::run(invocation)
    }
}

impl Checker for Plugin {
    fn check(item: &Item, report: &mut Report) -> Result<()> {
        // The host puts the item's folder in front of a path.
        let home = Home::open(&Item { source: ".".into(), ..item.clone() })?;
        for problem in gate::examine(&home, &home.project()?, Stage::Dev)?.problems {
            let add = if problem.is_error() { Report::error } else { Report::warning };
            add(report, "medallion", Place { path: problem.file, line: problem.line }, problem.message, problem.fix);
        }
        Ok(())
    }
}

impl Routes for Plugin {
    fn handle(request: Request) -> Result<Reply> {
        if request.route == "outline" {
            return Home::open(&request.item)?.project().map(|it| Reply::Content(run::outline(&it)));
        }
        let (home, stage) =
            (Home::open(&request.item)?, commands::stage(request.parameter("environment").unwrap_or("dev"))?);
        let project = home.project_in(stage)?;
        let (gate::Verdict { problems, shapes }, site) =
            (gate::examine(&home, &project, stage)?, Site::find(&home, &project, stage)?);
        Ok(Reply::of(json!({
            "environment": stage,
            "version": project.version,
            "problems": problems,
            "keyTables": project.key_tables,
            "entities": status::all(&site)?,
            "columns": column_lineage::all(&project, &shapes),
            "releases": release::all(&site)?,
            "metaLakehouseId": site.lakehouse(site::META).ok().map(|it| &it.id),
        })))
    }
}

plugin_sdk::export_activity!(RunMedallionProject);
plugin_sdk::export_checker!(Plugin);
plugin_sdk::export_command!(Plugin);
plugin_sdk::export_item_type!(Plugin);
plugin_sdk::export_routes!(Plugin);
