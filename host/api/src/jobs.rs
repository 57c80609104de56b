//! Job instances: running an item's job, and following or cancelling it. The run history is their only record.

use crate::address::{ITEM, ItemAddress};
use crate::call::Call;
use crate::error::{ApiError, ErrorBody, Result};
use crate::extract::{Json, Path};
use crate::{job_parameters, reply};
use axum::Router;
use axum::response::Response;
use axum::routing::{get, post};
use chrono::{DateTime, Utc};
use http::StatusCode;
use muslin_catalog::{Item, Role};
use muslin_jobs::{Node, Record, Run, Status};
use muslin_runtime::JobType;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::cmp::Reverse;
use std::sync::Arc;
use uuid::Uuid;

/// The least that does not make a client spin.
pub(crate) const POLL_SECONDS: u8 = 1;

#[derive(Deserialize)]
struct Segments {
    job_type: Option<String>,
    #[serde(default)]
    job: Uuid,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Instance {
    id: Uuid,
    pub item_id: Uuid,
    job_type: String,
    invoke_type: &'static str,
    status: &'static str,
    failure_reason: Option<ErrorBody>,
    root_activity_id: Uuid,
    start_time_utc: String,
    end_time_utc: Option<String>,
    /// What the job returned, if that is text.
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_value: Option<String>,
}

pub(crate) fn routes() -> Router {
    let routes = |router: Router, jobs| {
        router
            .route(&format!("{ITEM}/{jobs}/instances"), get(list).post(run))
            .route(&format!("{ITEM}/{jobs}/instances/{{job}}"), get(show))
            .route(&format!("{ITEM}/{jobs}/instances/{{job}}/cancel"), post(cancel))
    };
    ["jobs", "jobs/{job_type}"].into_iter().fold(Router::new(), routes)
}

impl Call {
    /// Returns the job's id, once a restarted server would know it.
    pub async fn start_job(&self, item: Arc<Item>, job_type: String, parameters: Value) -> Result<Uuid> {
        self.blocking(move |Self { host, actor, .. }| {
            let (id, _) = host
                .start(&host.jobs, actor, &item, Some(&job_type), &parameters)
                .map_err(|error| ApiError::bad_request("TooManyRequestsForJobs", error))?;
            host.history.flush()?;
            Ok(id)
        })
        .await
    }

    /// A job that `is_meant` accepts. The caller checks roles.
    pub async fn job(&self, id: Uuid, is_meant: impl FnOnce(&Instance) -> bool) -> Result<Instance> {
        let found = self.blocking(move |call| Ok(call.host.history.run(id)?)).await?.and_then(instance);
        found.filter(is_meant).ok_or_else(|| {
            ApiError::not_found("JobInstanceNotFound", format!("there is no job instance `{id}` here"))
                .about("JobInstance", id)
        })
    }

    pub fn job_type(&self, item: &Item, name: &str) -> Result<&JobType> {
        let found = self.host.registry.job(&item.item_type, name).map(|(_, job_type)| job_type);
        found.map_err(|error| ApiError::from(error.with_code("InvalidJobType")).with_status(StatusCode::BAD_REQUEST))
    }
}

async fn run(
    call: Call,
    address: ItemAddress,
    Path(path): Path<Segments>,
    body: Result<Json<Option<Value>>>,
) -> Result {
    let item = call.item(&call.host.catalog.view(), &address, Role::Contributor)?;
    let name = path.job_type.or_else(|| call.query("jobType"));
    let name = name.ok_or_else(|| ApiError::bad_request("InvalidJobType", "the request gives no `jobType`"))?;
    let job_type = call.job_type(&item, &name)?;
    let parameters = job_parameters::read(body?.0.unwrap_or_default(), job_type)?;
    let id = call.start_job(item.clone(), job_type.name.clone(), parameters).await?;
    Ok(accepted(&call, &item, id))
}

async fn list(call: Call, address: ItemAddress, Path(path): Path<Segments>) -> Result {
    let (item, is_meant) = meant(&call, &address, &path, Role::Viewer)?;
    let runs = call.blocking(move |call| Ok(call.host.history.runs_of(item.id)?)).await?;
    let instances = runs.into_iter().filter_map(instance).filter(is_meant);
    Ok(reply::ok(&call.page(instances, |job| (Reverse(job.start_time_utc.clone()), job.id))?))
}

async fn show(call: Call, address: ItemAddress, Path(path): Path<Segments>) -> Result {
    let job = call.job(path.job, meant(&call, &address, &path, Role::Viewer)?.1).await?;
    let mut response = reply::ok(&job);
    if job.end_time_utc.is_none() {
        reply::set(&mut response, "retry-after", POLL_SECONDS);
    }
    Ok(response)
}

async fn cancel(call: Call, address: ItemAddress, Path(path): Path<Segments>) -> Result {
    let (item, is_meant) = meant(&call, &address, &path, Role::Contributor)?;
    let Instance { id, status, end_time_utc, .. } = call.job(path.job, is_meant).await?;
    if end_time_utc.is_some() {
        return Err(ApiError::bad_request("JobAlreadyCompleted", format!("the job `{id}` has ended as {status}")));
    }
    call.host.cancel(|job, _| job == id);
    Ok(accepted(&call, &item, id))
}

/// The path's item, and a test for the jobs that the path covers.
fn meant(
    call: &Call,
    address: &ItemAddress,
    path: &Segments,
    role: Role,
) -> Result<(Arc<Item>, impl Fn(&Instance) -> bool + use<>)> {
    let item = call.item(&call.host.catalog.view(), address, role)?;
    let job_type = path.job_type.as_ref().map(|name| call.job_type(&item, name)).transpose()?;
    let (id, name) = (item.id, job_type.map(|known| known.name.clone()));
    Ok((item, move |job: &Instance| job.item_id == id && name.as_ref().is_none_or(|name| *name == job.job_type)))
}

fn accepted(call: &Call, item: &Item, job: Uuid) -> Response {
    let location = call.url(format_args!("workspaces/{}/items/{}/jobs/instances/{job}", item.workspace_id, item.id));
    let mut response = reply::empty(StatusCode::ACCEPTED);
    reply::set(&mut response, "location", location);
    reply::set(&mut response, "retry-after", POLL_SECONDS);
    response
}

fn instance(Record { node, end }: Record) -> Option<Instance> {
    let Run { job_id: id, item_id, job_type } = node.run?;
    let end_time_utc = end.as_ref().map(|(ended, _)| timestamp(*ended));
    let output = end.as_ref().and_then(|(_, ending)| serde_json::from_str::<Value>(&ending.outcome.output).ok());
    let exit_value = output.and_then(|output| output["returnValue"].as_str().map(str::to_owned));
    let (status, failure) = match end.map(|(_, ending)| (ending.status, ending.outcome.error)) {
        None => ("InProgress", None),
        Some((Status::Succeeded, _)) => ("Completed", None),
        Some((Status::Cancelled, _)) => ("Cancelled", None),
        Some((_, error)) => ("Failed", error),
    };
    Some(Instance {
        id,
        item_id,
        job_type,
        invoke_type: if node.label.as_deref() == Some(Node::SCHEDULED) { "Scheduled" } else { "Manual" },
        status,
        failure_reason: failure.map(|error| ErrorBody::of_job(id, error)),
        root_activity_id: node.tree,
        start_time_utc: timestamp(node.started),
        end_time_utc,
        exit_value,
    })
}

/// Fabric writes seven decimals and no zone.
fn timestamp(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%dT%H:%M:%S%.6f0").to_string()
}
