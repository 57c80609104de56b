//! The DataPipeline item: a graph of activities, run as one event loop.
//!
//! ```text
//! pipeline-content.json --definition--> activities with parsed expressions --run--> steps and child jobs
//! ```
//!
//! Activities that touch the run's state (containers, Filter and variables) are interpreted here. Every other one
//! is a child job, so this plugin does not know which types exist.

mod activity_runs;
mod check;
mod definition;
mod library;
mod names;
mod outline;
mod parameters;
mod policy;
mod return_value;
mod run;
mod setting;
mod value_type;
mod variables;

use definition::Definition;
use plugin_sdk::catalog::{Amendment, Change, Item, Part};
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{ItemType, NoSettings, Outcome, Result, Routes};
use serde_json::{Map, Value, json};

struct DataPipeline;

impl ItemType for DataPipeline {
    type Settings = NoSettings;

    fn prepare(item: &Item, _: NoSettings) -> Result<Value> {
        Definition::load(item).map(|_| json!({}))
    }

    /// A pipeline that cannot run here still deploys, and says why when it is run.
    fn accept(item: &Item, change: Change) -> Result<Amendment> {
        change.refuse_payload(item)?;
        let mut amendment = Amendment::default();
        match change {
            Change::Updated(_) => {}
            Change::Created(_) if item.is_blank()? => {
                amendment.parts.push(Part::json(definition::FILE, &json!({"properties": {"activities": []}})));
            }
            Change::Created(_) | Change::Redefined => _ = item.required_json_part::<Map<_, _>>(definition::FILE)?,
        }
        Ok(amendment)
    }

    fn run(item: &Item, _job_type: &str, parameters: Map<String, Value>) -> Outcome {
        let outcome = Definition::load(item).and_then(|definition| run::run(item, &definition, parameters));
        outcome.unwrap_or_else(|error| Outcome { output: run::report(Map::new(), None), error: Some(error) })
    }
}

impl Routes for DataPipeline {
    fn handle(request: Request) -> Result<Reply> {
        if request.route == "outline" {
            return Definition::load(&request.item).map(|it| Reply::Content(outline::of(&it)));
        }
        // Not a listing, which the host would put in its own order.
        Ok(Reply::Content(json!({"value": activity_runs::query(&request)?, "continuationToken": null})))
    }
}

impl plugin_sdk::Checker for DataPipeline {
    fn check(item: &Item, report: &mut plugin_sdk::checks::Report) -> Result<()> {
        check::check(item, report)
    }

    fn steps(item: &Item) -> Result<Vec<plugin_sdk::checks::Step>> {
        check::steps(item)
    }
}

plugin_sdk::export_checker!(DataPipeline);
plugin_sdk::export_item_type!(DataPipeline);
plugin_sdk::export_routes!(DataPipeline);
