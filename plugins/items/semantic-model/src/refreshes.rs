//! The refresh job, and its history as Power BI shows it.

use crate::definition::Prepared;
use crate::sandbox::with_database;
use plugin_sdk::catalog::Item;
use plugin_sdk::jobs::{RecordedRun, Status};
use plugin_sdk::{Error, Result, clock, json};
use serde::Deserialize;
use serde_json::{Value, json};
use tabular_model::same_name;

/// A query that loads a table meanwhile makes a refresh start again.
const ATTEMPTS: usize = 5;

/// Power BI's request. Every refresh is one transaction, so its other settings cannot change a result.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    r#type: String,
    objects: Option<Vec<Object>>,
}

#[derive(Deserialize)]
struct Object {
    table: String,
    partition: Option<String>,
}

impl Request {
    pub fn checked(body: &Value, prepared: &Prepared) -> Result<Self> {
        let request: Self = json::read::<Option<_>>(body)?.unwrap_or_default();
        if !["", "full", "automatic", "dataonly", "calculate"].contains(&request.r#type.to_lowercase().as_str()) {
            return Err(Error::unsupported(format!("a refresh of the type `{}` is not supported", request.r#type)));
        }
        for Object { table, partition } in request.objects.iter().flatten() {
            let found = prepared.model.tables.iter().find(|it| same_name(&it.name, table));
            let partitions =
                &found.ok_or_else(|| Error::invalid(format!("the model has no table `{table}`")))?.partitions;
            if partition.as_ref().is_some_and(|name| !matches!(&partitions[..], [only] if same_name(&only.name, name)))
            {
                return Err(Error::unsupported(format!(
                    "`{table}` can be refreshed only whole, or by the name of its only partition"
                )));
            }
        }
        Ok(request)
    }

    fn reads(&self, table: &str) -> bool {
        let objects = self.objects.as_deref().unwrap_or_default();
        !self.r#type.eq_ignore_ascii_case("calculate")
            && (objects.is_empty() || objects.iter().any(|it| same_name(&it.table, table)))
    }
}

pub fn run(item: &Item, parameters: &Value) -> Result<Value> {
    let prepared = item.properties()?;
    let request = Request::checked(parameters, &prepared)?;
    for _ in 0..ATTEMPTS {
        if with_database(item, &prepared, |it| it.refresh(|table| request.reads(table)))?.1 {
            return Ok(json!({}));
        }
    }
    Err(Error::failed("other refreshes of the model keep finishing first"))
}

pub fn described(run: &RecordedRun) -> Value {
    let time = |it| clock::timestamp(clock::from_instant(it));
    let mut entry = json!({"requestId": run.id, "refreshType": "ViaApi", "startTime": time(run.started), "status": "Unknown", "extendedStatus": "InProgress"});
    if let Some(end) = &run.end {
        let status = match end.status {
            Status::Succeeded => "Completed",
            Status::Cancelled => "Cancelled",
            _ => "Failed",
        };
        (entry["endTime"], entry["status"], entry["extendedStatus"]) =
            (time(end.time).into(), status.into(), status.into());
        if let Some(error) = &end.outcome.error {
            entry["serviceExceptionJson"] =
                json!({"errorCode": "ModelRefresh_ShortMessage_ProcessingError", "errorDescription": error.message})
                    .to_string()
                    .into();
        }
    }
    entry
}
