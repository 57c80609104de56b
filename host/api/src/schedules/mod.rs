//! Fabric's job scheduler: the schedules of an item's job.

mod scheduler;

pub use scheduler::Scheduler;

use crate::address::{ITEM, ItemAddress};
use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::extract::{self, Json, Path};
use crate::{job_parameters, reply};
use axum::Router;
use axum::routing::get;
use chrono::SecondsFormat;
use muslin_catalog::{Item, Principal, Recurrence, Role, Schedule, View};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;
use uuid::Uuid;

#[derive(Deserialize)]
struct Segments {
    job_type: String,
    schedule: Option<Uuid>,
}

#[derive(Deserialize)]
struct Body {
    enabled: bool,
    configuration: Recurrence,
}

pub(crate) fn routes() -> Router {
    let all = format!("{ITEM}/jobs/{{job_type}}/schedules");
    Router::new()
        .route(&all, get(list).post(save))
        .route(&format!("{all}/{{schedule}}"), get(show).patch(save).delete(delete))
}

impl Call {
    /// Those that the path covers. It fails if the path names one that does not exist.
    fn schedules(&self, view: &View, item: &Item, path: &Segments) -> Result<Vec<Arc<Schedule>>> {
        let name = &self.job_type(item, &path.job_type)?.name;
        let is_meant = |it: &&Arc<Schedule>| {
            it.item_id == item.id
                && path.schedule.is_none_or(|id| id == it.id)
                && self.job_type(item, &it.job_type).is_ok_and(|known| known.name == *name)
        };
        match (Vec::from_iter(view.schedules.values().filter(is_meant).cloned()), path.schedule) {
            (found, Some(id)) if found.is_empty() => {
                Err(ApiError::not_found("ScheduleNotFound", format!("there is no schedule `{id}` here")))
            }
            (found, _) => Ok(found),
        }
    }

    fn show_schedule(&self, schedule: &Schedule) -> Result<Value> {
        let view = self.host.catalog.view();
        let owner = schedule.owner_id.map_or(Some(Principal::administrator()), |id| view.principal(id));
        let mut body = schedule.request.as_object().cloned().unwrap_or_default();
        let created =
            schedule.created.unwrap_or(schedule.configuration.start).to_rfc3339_opts(SecondsFormat::Secs, true);
        let own = [
            ("id", json!(schedule.id)),
            ("enabled", json!(schedule.enabled)),
            ("createdDateTime", json!(created)),
            ("configuration", json!(schedule.configuration)),
        ];
        body.extend(own.map(|(key, value)| (key.to_owned(), value)));
        body.extend(owner.map(|it| self.show_principal(it)).transpose()?.map(|it| ("owner".to_owned(), json!(it))));
        Ok(body.into())
    }
}

async fn list(call: Call, address: ItemAddress, Path(path): Path<Segments>) -> Result {
    let view = call.host.catalog.view();
    let all = call.schedules(&view, &*call.item(&view, &address, Role::Viewer)?, &path)?;
    Ok(reply::ok(&call.page(all, |it| it.id)?.try_map(|it| call.show_schedule(&it))?))
}

async fn show(call: Call, address: ItemAddress, Path(path): Path<Segments>) -> Result {
    let view = call.host.catalog.view();
    let found = call.schedules(&view, &*call.item(&view, &address, Role::Viewer)?, &path)?;
    Ok(reply::ok(&call.show_schedule(&found[0])?))
}

async fn save(call: Call, address: ItemAddress, Path(path): Path<Segments>, body: Result<Json<Value>>) -> Result {
    let (item, Json(mut request)) = (call.item(&call.host.catalog.view(), &address, Role::Contributor)?, body?);
    let Body { enabled, configuration } = extract::typed(&request)?;
    request
        .as_object_mut()
        .into_iter()
        .for_each(|it| it.retain(|key, _| ["executionData", "parameters"].contains(&key.as_str())));
    let (job_type, now, is_new) =
        (call.job_type(&item, &path.job_type)?, call.host.jobs.now(), path.schedule.is_none());
    job_parameters::read(request.clone(), job_type)?;
    let (id, job_type, owner_id) =
        (path.schedule.unwrap_or_else(Uuid::new_v4), job_type.name.clone(), Some(call.actor.principal.id));
    let schedule =
        Schedule { id, item_id: item.id, job_type, enabled, configuration, request, owner_id, created: Some(now) };
    let location = call.url(format_args!(
        "workspaces/{}/items/{}/jobs/{}/schedules/{id}",
        item.workspace_id, item.id, schedule.job_type
    ));
    let saved = call.change(move |call, change| {
        let item = call.item(change, &address, Role::Contributor)?;
        let old = call.schedules(change, &item, &path)?.pop().filter(|_| !is_new);
        if is_new && change.schedules.values().filter(|it| it.item_id == item.id).count() >= Schedule::MOST_PER_ITEM {
            let message = format!("an item has at most {} schedules", Schedule::MOST_PER_ITEM);
            return Err(ApiError::bad_request("ScheduleExceedsLimit", message));
        }
        let schedule = Arc::new(Schedule { created: old.map_or(schedule.created, |it| it.created), ..schedule });
        change.schedules.insert(id, schedule.clone());
        Ok(schedule)
    });
    let schedule = saved.await?;
    if !is_new {
        return Ok(reply::ok(&call.show_schedule(&schedule)?));
    }
    // As Fabric documents it, a start in the past runs the job at once.
    if enabled && (schedule.configuration.start..=schedule.configuration.end).contains(&now) {
        scheduler::start(&call.host, &schedule);
    }
    Ok(reply::created(location, &call.show_schedule(&schedule)?))
}

async fn delete(call: Call, address: ItemAddress, Path(path): Path<Segments>) -> Result {
    call.change(move |call, change| {
        let found = call.schedules(change, &*call.item(change, &address, Role::Contributor)?, &path)?;
        change.schedules.shift_remove(&found[0].id);
        Ok(reply::done())
    })
    .await
}
