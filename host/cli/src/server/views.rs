//! The routes that show what Fabric's API does not: the host, items' outlines, findings, runs and requests.

use super::controls::{Controls, Reply};
use crate::commands::{findings_json, survey};
use crate::recording::{self, Recording};
use crate::session::Session;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use muslin_catalog::{Principal, Schedule};
use muslin_error::{Error, Result};
use muslin_identity::{Audience, TOKEN_LIFETIME};
use muslin_jobs::{NodeId, Record};
use muslin_runtime::{Capability, ItemType, Plugin};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::sync::Arc;
use uuid::Uuid;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunChoice {
    item: Option<Uuid>,
    limit: Option<u32>,
}

pub fn router() -> Router<Controls> {
    Router::new()
        .route("/_muslin/findings", get(findings))
        .route("/_muslin/host", get(host))
        .route("/_muslin/items/{id}", get(item))
        .route("/_muslin/portal/links", post(async |State(it): State<Controls>| Json(it.portal.new_link())))
        .route("/_muslin/requests", get(async |State(it): State<Controls>| Json(it.session.gateway.requests.list())))
        .route("/_muslin/runs", get(runs))
        .route("/_muslin/runs/{job}", get(run))
        .route("/_muslin/runs/{job}/again", post(run_again))
        .route("/_muslin/runs/{job}/steps/{step}", get(step))
        .route("/_muslin/schedules", get(schedules))
        .route("/_muslin/tokens", post(tokens))
}

async fn tokens(State(controls): State<Controls>) -> Reply {
    let issue = |Session { host, .. }: &Session| {
        let token = |it: Audience| host.identity.issue(Principal::administrator(), it.resource(), TOKEN_LIFETIME);
        Ok(json!({"fabric": token(Audience::Fabric)?, "storage": token(Audience::Storage)?}))
    };
    Ok(Json(controls.session.blocking(issue).await?))
}

async fn host(State(controls): State<Controls>) -> Json<Value> {
    let registry = &controls.session.host.registry;
    let plugin = |plugin: &Arc<Plugin>| {
        let Plugin { manifest, grants, allowed_hosts, .. } = &**plugin;
        let grant = |it: &Capability| json!({"name": it.to_string(), "meaning": it.meaning()});
        json!({
            "name": manifest.name, "description": manifest.description, "allowedHosts": allowed_hosts,
            "grants": Value::from_iter(grants.iter().map(grant)),
            "provides": Value::from_iter(manifest.provisions().map(|it| it.wording)),
        })
    };
    let item_type = |it: &ItemType| {
        let added = registry.plugins.iter().filter_map(|plugin| plugin.manifest.jobs.get(&it.name)).flatten();
        let jobs = it.jobs.iter().chain(added).filter(|job| job.parameters.is_some()).map(|job| job.name.as_str());
        let shown = json!({
            "jobs": Value::from_iter(jobs), "defaultJob": it.default_job, "queryable": it.queryable || it.sessions,
            "storageRoots": it.storage_roots, "readOnlyRoots": Vec::from_iter(it.own_roots.iter().chain(&it.managed_root)),
        });
        (it.name.clone(), shown)
    };
    Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "plugins": Value::from_iter(registry.plugins.iter().map(plugin)),
        "itemTypes": Map::from_iter(registry.item_types().map(item_type)),
        "routes": Vec::from_iter(registry.plugins.iter().flat_map(|it| &it.manifest.routes).map(|it| &it.path)),
    }))
}

async fn item(State(controls): State<Controls>, Path(id): Path<String>) -> Reply {
    let item = controls.item(&id)?;
    let outline = recording::outline(&controls.session.host, &controls.actor(), &item).await;
    let source = item.loaded.as_ref().map(|_| item.source.clone()).unwrap_or_default();
    let parts = controls.session.blocking(move |it| it.host.catalog.part_paths(&item)).await?;
    Ok(Json(json!({"source": source, "parts": parts, "outline": outline})))
}

/// Those of the served folder as it is now, found as `muslin check` finds them: in a data directory of their own.
async fn findings(State(controls): State<Controls>) -> Reply {
    let Some((folder, loading)) = &controls.served else { return Ok(Json(json!({"findings": null}))) };
    let (session, project, _scratch) = Session::throw_away(&controls.settings, folder, loading).await?;
    let findings = survey(&session, &project).await?.0.findings;
    let (checked, host) = (session.host.catalog.view(), &controls.session.host);
    let (view, origin) = (host.catalog.view(), host.project().origin.clone());
    let served_id = |file: &str| {
        let around = checked.items.values().filter(|it| it.parent_id.is_none());
        let owner =
            around.filter(|it| std::path::Path::new(file).starts_with(&it.source)).max_by_key(|it| it.source.len())?;
        let is_same = |it: &&Arc<muslin_catalog::Item>| {
            it.workspace_id == owner.workspace_id && it.to_string() == owner.to_string()
        };
        view.items.get(&owner.id).or_else(|| view.scope(origin.as_deref()).items().find(is_same)).map(|it| it.id)
    };
    let mut shown = findings_json(&findings);
    for (finding, entry) in findings.iter().zip(shown["findings"].as_array_mut().into_iter().flatten()) {
        entry["itemId"] = json!(served_id(&finding.file));
    }
    Ok(Json(shown))
}

impl Controls {
    /// A large run takes a while to write out, so that is done where it may block too.
    async fn recording(&self, read: impl FnOnce(&Session) -> Result<Vec<Record>> + Send + 'static) -> Reply<Response> {
        let shown = move |it: &Session| Ok(Json(Recording::new(&it.host, &read(it)?)).into_response());
        Ok(self.session.blocking(shown).await?)
    }
}

async fn runs(State(controls): State<Controls>, Query(RunChoice { item, limit }): Query<RunChoice>) -> Reply<Response> {
    controls.recording(move |it| it.host.history.latest(item, limit.unwrap_or(100))).await
}

fn tree_of(session: &Session, job: Uuid) -> Result<Uuid> {
    let found = session.host.history.run(job)?.map(|it| it.node.tree);
    found.ok_or_else(|| Error::not_found(format!("no run has the id `{job}`")))
}

async fn run(State(controls): State<Controls>, Path(job): Path<Uuid>) -> Reply<Response> {
    controls.recording(move |it| it.host.history.bare_tree(tree_of(it, job)?)).await
}

async fn step(State(controls): State<Controls>, Path((job, step)): Path<(Uuid, NodeId)>) -> Reply {
    let found = controls.session.blocking(move |it| it.host.history.node(tree_of(it, job)?, step)).await?;
    Ok(Json(recording::details(&found.ok_or_else(|| Error::not_found(format!("the run has no step {step}")))?)))
}

async fn run_again(State(controls): State<Controls>, Path(job): Path<Uuid>) -> Reply {
    Ok(Json(json!({"jobId": controls.session.host.run_again(job)?})))
}

async fn schedules(State(controls): State<Controls>) -> Json<Value> {
    let host = &controls.session.host;
    let shown = |it: &Arc<Schedule>| {
        let Schedule { id, item_id, job_type, enabled, configuration, .. } = &**it;
        let next = configuration.next_after(host.jobs.now()).filter(|_| *enabled);
        json!({"id": id, "itemId": item_id, "jobType": job_type, "enabled": enabled, "configuration": configuration, "next": next})
    };
    Json(host.catalog.view().schedules.values().map(shown).collect())
}
