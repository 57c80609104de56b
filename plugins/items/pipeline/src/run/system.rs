//! The system variables of `pipeline()`, and the forms in which Fabric writes ids and times.

use chrono::TimeDelta;
use plugin_sdk::catalog::Item;
use plugin_sdk::{clock, jobs, new_guid};
use serde_json::{Map, Value, json};

/// `runs` is this run, then its callers. `trigger` has the variables that an event sets, if one started it.
pub fn variables(item: &Item, runs: &[jobs::Run], parameters: Map<String, Value>, trigger: Value) -> Value {
    let (own, caller) = (runs.first(), runs.get(1));
    let run_id = own.map(|run| &run.id);
    let trigger_id = new_guid();
    let mut all = json!({
        "DataFactory": item.workspace_id,
        "Pipeline": item.id,
        "PipelineName": item.name,
        "RunId": run_id,
        "GroupId": run_id,
        "TriggerId": trigger_id,
        "TriggerName": if caller.is_some() { &trigger_id } else { "Manual" },
        "TriggerType": if caller.is_some() { "PipelineActivity" } else { "Manual" },
        "TriggerTime": clock::timestamp(own.map_or_else(clock::now, |run| clock::from_instant(run.started))),
        "TriggeredByPipelineName": caller.map(|run| &run.item.name),
        "TriggeredByPipelineRunId": caller.map(|run| &run.id),
        "parameters": parameters,
    });
    trigger
        .as_object()
        .into_iter()
        .flatten()
        .filter(|it| it.0.starts_with("Trigger"))
        .for_each(|it| all[it.0] = it.1.clone());
    all
}

/// The id of one step of a run, which is the same inside the run and in its history.
pub fn activity_run_id(run_id: &str, step: jobs::Step) -> String {
    let (start, node) = run_id.rsplit_once('-').unwrap_or_default();
    let node = u64::from_str_radix(node, 16).unwrap_or_default().wrapping_add(step).wrapping_add(1);
    format!("{start}-{:012x}", node & 0xffff_ffff_ffff)
}

pub fn timespan(span: TimeDelta) -> String {
    let days = if span.num_days() > 0 { format!("{}.", span.num_days()) } else { String::new() };
    format!("{days}{}", (chrono::NaiveTime::MIN + span).format("%H:%M:%S%.6f0"))
}
