//! The routes with which tests steer a server: its clock, faults, copies of its folder, and queries into Arrow.

use crate::arguments::Loading;
use crate::session::Session;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use chrono::{DateTime, Utc};
use muslin_api::Scheduler;
use muslin_catalog::{Item, Principal};
use muslin_engine::Rows;
use muslin_error::{Error, ErrorKind, Result};
use muslin_gateway::{Fault, refusal};
use muslin_runtime::Actor;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

const MAX_ADVANCE_SECONDS: f64 = 100.0 * 366.0 * 86_400.0;

#[derive(Clone)]
pub struct Controls {
    pub session: Session,
    pub settings: Arc<crate::settings::Settings>,
    pub scheduler: Arc<Scheduler>,
    pub portal: Arc<super::Portal>,
    pub served: Option<(PathBuf, Loading)>,
    pub stop: CancellationToken,
}

/// Its parts apply in this order.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ClockChange {
    pub frozen: Option<bool>,
    pub now: Option<DateTime<Utc>>,
    pub advance_seconds: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    item: String,
    text: String,
    copy: Option<String>,
}

pub struct Refusal(Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let kind = self.0.kind;
        let status = if kind == ErrorKind::NotFound { StatusCode::NOT_FOUND } else { StatusCode::BAD_REQUEST };
        refusal(status, &format!("{kind:?}"), self.0.explained())
    }
}

pub type Reply<T = Json<Value>> = Result<T, Refusal>;

impl Controls {
    pub fn router(self) -> Router {
        let faults = get(async |State(it): State<Self>| Json(it.session.gateway.faults.list()))
            .post(async |State(it): State<Self>, Json(fault): Json<Fault>| {
                Reply::Ok(Json(it.session.gateway.faults.add(fault)?))
            })
            .delete(async |State(it): State<Self>| it.session.gateway.faults.remove(None));
        let fault =
            delete(async |State(it): State<Self>, Path(id): Path<Uuid>| it.session.gateway.faults.remove(Some(id)));
        Router::new()
            .route("/_muslin/clock", get(async |State(it): State<Self>| it.clock(true)).post(change_clock))
            .route("/_muslin/copies/{name}", post(copy).delete(remove_copy))
            .route("/_muslin/faults", faults)
            .route("/_muslin/faults/{id}", fault)
            .route("/_muslin/query", post(query))
            .merge(super::rows::router())
            .merge(super::views::router())
            .with_state(self)
    }

    pub fn actor(&self) -> Actor {
        Actor { principal: Principal::administrator().clone(), project: self.session.host.project() }
    }

    pub fn item(&self, id: &str) -> Result<Arc<Item>> {
        self.session.host.catalog.view().item(id).cloned()
    }

    /// Of a copy that exists.
    fn origin(&self, copy: &str) -> Result<String> {
        let origin = muslin_loader::origin_of(&self.session.host.project().origin.clone().unwrap_or_default(), copy);
        let exists = !self.session.host.catalog.view().scope(Some(&origin)).workspaces.is_empty();
        exists.then_some(origin).ok_or_else(|| Error::not_found(format!("there is no copy `{copy}`")))
    }

    fn clock(&self, is_settled: bool) -> Json<Value> {
        let clock = self.session.host.jobs.clock();
        Json(json!({"now": clock.now(), "frozen": clock.is_frozen(), "settled": is_settled && !clock.is_busy()}))
    }
}

async fn change_clock(State(controls): State<Controls>, Json(change): Json<ClockChange>) -> Reply {
    if change.advance_seconds.is_some_and(|it| !(0.0..=MAX_ADVANCE_SECONDS).contains(&it)) {
        return Err(Error::invalid("the clock advances by 0 seconds to 100 years").into());
    }
    if change.now.is_some_and(|it| !(1..=9999).contains(&chrono::Datelike::year(&it))) {
        return Err(Error::invalid("the clock's year is 1 to 9999").into());
    }
    change.frozen.inspect(|it| controls.session.host.jobs.clock().freeze(*it));
    if let Some(time) = change.now {
        controls.scheduler.set(time).await;
    }
    let Some(seconds) = change.advance_seconds else { return Ok(controls.clock(true)) };
    Ok(controls.clock(controls.scheduler.advance(Duration::from_secs_f64(seconds)).await?))
}

async fn copy(State(Controls { session, served, stop, .. }): State<Controls>, Path(name): Path<String>) -> Reply {
    let (folder, loading) = served.ok_or_else(|| Error::invalid("the server has no folder to copy"))?;
    let project = super::load(&session, Some(&folder), &Loading { copy: Some(name), ..loading }, &stop).await?;
    session.host.copies.write().insert(project.origin.clone().unwrap_or_default(), project.clone());
    let view = session.host.catalog.view();
    let workspaces = view.scope(project.origin.as_deref()).workspaces.into_iter();
    Ok(Json(json!({"workspaces": Vec::from_iter(workspaces.map(|it| json!({"id": it.id, "displayName": it.name})))})))
}

async fn remove_copy(State(controls): State<Controls>, Path(name): Path<String>) -> Reply<()> {
    let origin = controls.origin(&name)?;
    let remove = move |Session { host, .. }: &Session| {
        host.copies.write().remove(&origin);
        let view = host.catalog.view();
        for workspace in view.scope(Some(&origin)).workspaces {
            let items = Vec::from_iter(view.items.values().filter(|it| it.workspace_id == workspace.id).cloned());
            host.cancel(|_, id| items.iter().any(|it| it.id == id));
            host.catalog.change(|change| change.remove_workspace(workspace.id))?;
            host.remove_data(workspace.id, None, &items)?;
        }
        std::fs::remove_dir_all(muslin_loader::stand_ins_of(&host.data_dir, &name)).ok();
        Ok(())
    };
    Ok(controls.session.blocking(remove).await?)
}

async fn query(State(controls): State<Controls>, Json(query): Json<Query>) -> Reply<Response> {
    let (session, origin) = (&controls.session, query.copy.as_deref().map(|it| controls.origin(it)).transpose()?);
    let item = session.queryable(origin.as_deref(), &query.item)?;
    let stream = session.host.query(&controls.actor(), &item, query.text, |_, rows| arrow_stream(rows)).await?;
    Ok(([(header::CONTENT_TYPE, "application/vnd.apache.arrow.stream")], stream).into_response())
}

fn arrow_stream(rows: Rows) -> Result<Vec<u8>> {
    let mut writer = arrow::ipc::writer::StreamWriter::try_new(Vec::new(), &rows.schema).map_err(Error::failed)?;
    rows.into_batches().try_for_each(|batch| writer.write(&batch?.data).map_err(Error::failed))?;
    writer.into_inner().map_err(Error::failed)
}
