//! The items that run in the kernel sidecar: notebooks, Spark job definitions and Livy, with their environments.
//!
//! This plugin reads their definitions, and records their runs. What a cell means is the kernel's business.

mod application;
mod check;
mod clusters;
mod compute;
mod cuts;
#[cfg(test)]
#[path = "../../../../libs/damage.rs"]
mod damage;
mod definition;
mod environment;
mod ipynb;
mod kernel;
mod lake_views;
mod livy;
mod notebook;
mod outline;
mod run;
mod source;
mod spark_job;
#[cfg(test)]
mod tests;
mod tsql;

use clusters::{AzureHDInsight, DatabricksNotebook, DatabricksSparkPython, HDInsightSpark};
use plugin_sdk::catalog::{Amendment, Change, Item, Part};
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{ItemType, NoSettings, Outcome, Result, Routes};
use serde_json::{Map, Value, json};

const ENVIRONMENT: &str = "Environment";
const NOTEBOOK: &str = "Notebook";
const SPARK_JOB: &str = "SparkJobDefinition";

struct Plugin;

impl ItemType for Plugin {
    type Settings = NoSettings;

    fn prepare(item: &Item, _: NoSettings) -> Result<Value> {
        match item.item_type.as_str() {
            NOTEBOOK => Ok(json!(definition::properties(item)?)),
            ENVIRONMENT => environment::in_effect(item),
            _ => Ok(json!({})),
        }
    }

    fn accept(item: &Item, change: Change) -> Result<Amendment> {
        match item.item_type.as_str() {
            NOTEBOOK => definition::accept(item, change),
            ENVIRONMENT => environment::accept(item, &change),
            _ => change.refuse_payload(item).map(|()| Amendment::default()),
        }
    }

    fn describe(item: &Item) -> Result<Value> {
        match item.item_type.as_str() {
            ENVIRONMENT => environment::properties(item),
            SPARK_JOB => Ok(spark_job::describe(item)),
            _ => Ok(Value::Null),
        }
    }

    fn convert(item: &Item, format: &str) -> Result<Vec<Part>> {
        match item.item_type.as_str() {
            NOTEBOOK => definition::convert(item, format),
            SPARK_JOB => spark_job::convert(item, format),
            _ => Err(item.unknown_format(format)),
        }
    }

    fn run(item: &Item, job_type: &str, parameters: Map<String, Value>) -> Outcome {
        let failed = |error| Err(error).into();
        match item.item_type.as_str() {
            NOTEBOOK => run::notebook(item, parameters),
            SPARK_JOB => spark_job::run(item, parameters).unwrap_or_else(failed),
            // Another plugin's code. The kernel says what their parameters are.
            _ if let Some(work) = ["PythonFunction", "PythonTests"].into_iter().find(|it| *it == job_type) => {
                kernel::run(kernel::Order { work, details: parameters.into(), ..Default::default() })
            }
            _ if livy::JOBS.contains(&job_type) => livy::run(item, job_type, parameters).unwrap_or_else(failed),
            _ => lake_views::refresh(item, parameters).unwrap_or_else(failed),
        }
    }
}

impl Routes for Plugin {
    fn handle(request: Request) -> Result<Reply> {
        match request.route.split_once(' ') {
            Some(("spark", _)) => compute::handle(&request),
            Some(("views", verb)) => lake_views::handle(&request, verb),
            Some(("notebook", _)) => run::instance(&request),
            _ if request.route == "outline" => outline::of(&request.item).map(Reply::Content),
            _ if request.item.item_type == ENVIRONMENT => environment::handle(&request),
            _ => livy::handle(&request),
        }
    }
}

impl plugin_sdk::Checker for Plugin {
    fn check(item: &Item, report: &mut plugin_sdk::checks::Report) -> Result<()> {
        check::check(item, report)
    }
}

plugin_sdk::export_activity!(AzureHDInsight, DatabricksNotebook, DatabricksSparkPython, HDInsightSpark);
plugin_sdk::export_checker!(Plugin);
plugin_sdk::export_item_type!(Plugin);
plugin_sdk::export_routes!(Plugin);
