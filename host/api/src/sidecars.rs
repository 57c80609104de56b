//! Muslin's own routes, which show a sidecar what the `catalog` capability shows its plugin.

use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::extract::Path;
use crate::reply;
use axum::Router;
use axum::response::IntoResponse;
use axum::routing::get;
use muslin_catalog::Role;
use muslin_error::{Error, OrFail};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

const WORKSPACE: &str = "/_muslin/workspaces/{workspace}";

#[derive(Deserialize)]
struct Segments {
    workspace: Uuid,
    #[serde(default)]
    name: String,
}

pub(crate) fn routes() -> Router {
    Router::new()
        .route(&format!("{WORKSPACE}/find"), get(find))
        .route(&format!("{WORKSPACE}/items/{{name}}/part"), get(part))
        .route(&format!("{WORKSPACE}/items/{{name}}/place"), get(place))
        .route(&format!("{WORKSPACE}/items/{{name}}/touched"), axum::routing::post(touched))
        .route(&format!("{WORKSPACE}/sidecars/{{name}}"), get(introduce))
}

impl Call {
    fn required(&self, name: &str) -> Result<String> {
        self.query(name).ok_or_else(|| ApiError::bad_request("InvalidParameter", format!("the query lacks `{name}`")))
    }
}

/// An item by any reference that a definition in this workspace could hold, with the properties that plugins see.
async fn find(call: Call, Path(path): Path<Segments>) -> Result {
    let view = call.host.catalog.view();
    let here = call.workspace(&view, path.workspace, Role::Viewer)?.id;
    let (workspace, reference) = (call.query("workspace"), call.required("reference")?);
    let item = view.find_from(here, workspace.as_deref(), &reference, &call.required("type")?)?;
    let workspace = call.workspace(&view, item.workspace_id, Role::Viewer)?;
    let properties = call.host.prepare(&call.actor, item).await?;
    Ok(reply::ok(&json!({
        "id": item.id,
        "name": item.name,
        "type": item.item_type,
        "workspaceId": workspace.id,
        "workspaceName": workspace.name,
        "properties": serde_json::from_str::<Value>(&properties).or_fail("the item's properties")?,
    })))
}

/// One file of a definition, as it is stored.
async fn part(call: Call, Path(path): Path<Segments>) -> Result {
    let (view, file) = (call.host.catalog.view(), call.required("path")?);
    let item = view.item(&path.name)?.clone();
    call.workspace(&view, item.workspace_id, Role::Contributor)?;
    let read = move |call: &Call| {
        let content = call.host.catalog.part(&item, &file)?;
        Ok(content.ok_or_else(|| Error::not_found(format!("the definition of `{item}` has no `{file}`")))?)
    };
    Ok(call.blocking(read).await?.into_response())
}

/// For a sidecar's program that a user has started, and so no handover has reached.
async fn introduce(call: Call, Path(Segments { workspace, name }): Path<Segments>) -> Result {
    let workspace = call.workspace(&call.host.catalog.view(), workspace, Role::Contributor)?.id;
    Ok(reply::ok(&call.blocking(move |call| Ok(call.host.introduction(&call.actor, &name, workspace)?)).await?))
}

/// Where a folder, which may be behind a shortcut, is on disk. Null if only OneLake's API can show it.
async fn place(call: Call, Path(path): Path<Segments>) -> Result {
    let (item, wanted) = (call.host.catalog.view().item(&path.name)?.clone(), call.required("path")?);
    call.blocking(move |call| {
        let (root, rest) = wanted.split_once('/').unwrap_or((&wanted, ""));
        let found = call.host.item_root(&call.actor, &item, root)?.child(rest)?;
        let (refusal, hint) = found.check_writable().err().map(|it| (it.message, it.hint)).unzip();
        Ok(reply::ok(
            &json!({"onDisk": found.on_disk(), "refusal": refusal, "hint": hint, "reserved": found.reserved()}),
        ))
    })
    .await
}

/// For lineage: what a job has read or written past the host.
async fn touched(call: Call, Path(path): Path<Segments>) -> Result {
    let (view, is_write) = (call.host.catalog.view(), call.parsed("isWrite")?.unwrap_or(false));
    let item = view.item(&path.name)?;
    call.workspace(&view, item.workspace_id, Role::Viewer)?;
    let place = muslin_lake::Place { item: Some(item.id), path: call.required("path")? };
    call.host.report(&call.actor, place, is_write);
    Ok(reply::done())
}
