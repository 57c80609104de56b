//! Lists of sessions and batches: Livy's own, and the `livySessions` of any item that runs Spark.

use super::activity::{Activity, time};
use super::{BATCH, SESSION, SHARED_SESSION};
use crate::spark_job;
use plugin_sdk::catalog::Item;
use plugin_sdk::jobs::{self, RecordedRun, Status};
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{Error, Result, json};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Page {
    #[serde(rename = "$top")]
    top: Option<usize>,
    #[serde(rename = "$skip")]
    skip: Option<usize>,
}

pub fn activities(Request { item, parameters, .. }: &Request, job_type: &str) -> Result<Value> {
    let Page { top, skip } = json::read(parameters)?;
    let runs = Vec::from_iter(jobs::runs_of(&item.id)?.into_iter().filter(|run| run.job_type == job_type));
    let total = runs.len();
    let entry = |run| {
        let activity = Activity::read(item, run)?;
        let Activity { run, label, .. } = &activity;
        Ok(json!({
            "id": run.id,
            "name": label.name,
            "workspaceId": item.workspace_id,
            "artifactId": item.id,
            "submitterId": label.submitter_id,
            "submitterName": label.submitter_name,
            "tags": label.tags,
            "submittedAt": time(run.started),
            "endedAt": run.end.as_ref().map(|end| time(end.time)),
            "errorCode": activity.error().map(|error| &error.code),
            "result": activity.result(),
            "livyState": activity.state()?,
        }))
    };
    let items = runs.into_iter().skip(skip.unwrap_or(0)).take(top.unwrap_or(total)).map(entry);
    let items = items.collect::<Result<Vec<_>>>()?;
    Ok(json!({"totalCountOfMatchedItems": total, "pageSize": items.len(), "items": items}))
}

pub fn monitored(Request { item, route, parameters, .. }: &Request) -> Result<Reply> {
    let mut entries = jobs::runs_of(&item.id)?.into_iter().filter_map(|run| monitored_run(item, &run));
    if route == "list-monitored" {
        return Ok(Reply::Listing { field: "value", entries: entries.collect() });
    }
    let id = json::text(&parameters["id"]).to_lowercase();
    let found = entries.find(|entry| entry["livyId"] == id).map(Reply::Content);
    found.ok_or_else(|| Error::not_found(format!("`{}` has no Livy session `{id}`", item.name)))
}

fn monitored_run(item: &Item, run: &RecordedRun) -> Option<Value> {
    let job_type = match run.job_type.as_str() {
        BATCH | spark_job::JOB => "SparkBatch",
        SESSION | SHARED_SESSION | "RunNotebook" => "SparkSession",
        _ => return None,
    };
    let state = match run.end.as_ref().map(|end| end.status) {
        None => "InProgress",
        Some(Status::Succeeded) => "Succeeded",
        Some(Status::Cancelled) => "Cancelled",
        Some(_) => "Failed",
    };
    let mut shown = json!({
        "livyId": run.id,
        "jobInstanceId": run.id,
        "sparkApplicationId": format!("application_{}", run.id),
        "state": state,
        "origin": "SubmittedJob",
        "jobType": job_type,
        "item": {"referenceType": "ById", "itemId": item.id, "workspaceId": item.workspace_id},
        "itemName": item.name,
        "itemType": item.item_type,
        "isHighConcurrency": run.job_type == SHARED_SESSION,
        "submittedDateTime": time(run.started),
        "startDateTime": time(run.started),
    });
    if let Some(end) = &run.end {
        shown["endDateTime"] = time(end.time).into();
    }
    Some(shown)
}
