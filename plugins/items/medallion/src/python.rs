//! The project's Python runs in the kernel, as a job of a lakehouse. Rows go there and back by Flight.

use crate::config::Entity;
use crate::site::{META, Site};
use crate::sql;
use plugin_sdk::catalog::Item;
use plugin_sdk::frames::Frame;
use plugin_sdk::tables::{self, Version};
use plugin_sdk::{Error, Result, jobs, json};
use serde_json::{Map, Value, json};

pub struct Call<'a> {
    pub entity: &'a Entity,
    pub function: &'a str,
    /// The entities that it may ask for.
    pub reads: &'a [String],
    /// For a check: the column that the rows gain.
    pub verdict: Option<&'a str>,
    pub run_id: &'a str,
}

pub fn call(site: &Site, call: &Call, rows: &Frame) -> Result<Frame> {
    let (mut held, mut tickets) = (Vec::new(), Map::new());
    for name in call.reads {
        let frame = Frame::hold(tables::scan(&site.table(site.project.entity(name)?)?, Version::Latest)?)?;
        tickets.insert(name.clone(), frame.ticket()?.into());
        held.push(frame);
    }
    let result = Frame::hold(sql::rows_of(&[], &[sql::column("none", plugin_sdk::rows::DataType::Text)])?)?;
    let details = json!({
        "function": call.function,
        "rows": rows.ticket()?,
        "result": result.ticket()?,
        "tables": tickets,
        "verdict": call.verdict,
        "frames": call.entity.python.frames,
        "context": {"entity": call.entity.name, "environment": site.stage, "run_id": call.run_id},
    });
    perform(site, site.lakehouse_of(call.entity)?, "PythonFunction", details).map(|_| result)
}

/// Gives how many passed.
pub fn test(site: &Site) -> Result<u64> {
    if !site.project.files.keys().any(|it| is_test(it)) {
        return Ok(0);
    }
    let output = perform(site, site.lakehouse(META)?, "PythonTests", json!({"folder": "tests"}))?;
    Ok(output["passed"].as_u64().unwrap_or_default())
}

pub fn is_test(path: &str) -> bool {
    path.starts_with("tests/")
        && path.ends_with(".py")
        && path.rsplit('/').next().is_some_and(|it| it.starts_with("test_"))
}

fn perform(site: &Site, lakehouse: &Item, job: &str, mut details: Value) -> Result<Value> {
    let is_wanted =
        |path: &str| path.starts_with("transforms/") || details["folder"].is_string() && path.starts_with("tests/");
    let files = site.project.files.iter().filter(|it| is_wanted(it.0)).map(|(path, text)| (path.clone(), json!(text)));
    details["files"] = Map::from_iter(files).into();
    jobs::start_job(lakehouse, job, json::read(&details)?, false)?;
    let outcome = jobs::wait_any()?.outcome.ok_or_else(|| Error::failed("the kernel's job has no outcome"))?;
    outcome.error.map_or(Ok(outcome.output), Err)
}
