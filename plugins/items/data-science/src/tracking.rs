//! MLflow's REST API for one workspace.
//!
//! The items are the truth, and the sidecar is told of them with every request. So a request that creates, renames
//! or deletes an experiment or a registered model changes the item, and MLflow follows.

use crate::{EXPERIMENT, MODEL, SIDECAR};
use base64::prelude::{BASE64_STANDARD, Engine};
use plugin_sdk::catalog::Item;
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::workspaces::{self, Role};
use plugin_sdk::{Error, ErrorKind, Result, control, records};
use serde::Deserialize;
use serde_json::{Value, json};

const API: &str = "api/2.0/mlflow/";
const ARTIFACT_API: &str = "api/2.0/mlflow-artifacts/artifacts";

/// The rest of MLflow's server calls other servers, or runs what clients send.
const AREAS: [&str; 7] =
    ["artifacts", "experiments", "logged-models", "metrics", "model-versions", "registered-models", "runs"];

const MISSING: &str = "RESOURCE_DOES_NOT_EXIST";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    status: u16,
    is_json: bool,
}

struct Forwarded<'a> {
    method: &'a str,
    path: &'a str,
    query: &'a str,
    body: &'a [u8],
}

/// Errors have MLflow's shape, by whose codes its client decides what to do.
pub fn answer(request: &Request) -> Reply {
    serve(request).unwrap_or_else(|error| {
        let (message, Error { kind, code, .. }) = (error.full_text(), error);
        let (status, code) = match (kind, code.as_str()) {
            (_, "ItemDisplayNameAlreadyInUse") => (400, "RESOURCE_ALREADY_EXISTS"),
            (ErrorKind::NotFound, _) | (_, MISSING) => (404, MISSING),
            (ErrorKind::Invalid, _) => (400, "INVALID_PARAMETER_VALUE"),
            (ErrorKind::Denied, _) => (403, "PERMISSION_DENIED"),
            (ErrorKind::Unsupported, _) => (404, "ENDPOINT_NOT_FOUND"),
            _ => (500, "INTERNAL_ERROR"),
        };
        Reply::Response { status, headers: Vec::new(), body: json!({"error_code": code, "message": message}) }
    })
}

fn serve(request: &Request) -> Result<Reply> {
    let (workspace, method, path) = (&request.item.workspace_id, request.method.as_str(), request.required("request")?);
    let action = path.strip_prefix(API).unwrap_or_default();
    let is_artifact = path.strip_prefix(ARTIFACT_API).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let is_served = is_artifact || action.split('/').next().is_some_and(|area| AREAS.contains(&area));
    if !is_served || action == "experiments/restore" {
        return Err(Error::unsupported(format!("MLflow's `{path}` is not supported")));
    }
    let is_search = matches!(action.split_once('/'), Some((_, "search" | "get-latest-versions")));
    let only_reads = method == "GET" || method == "POST" && is_search;
    if !only_reads && workspaces::caller(workspace)?.role.is_none_or(|role| role == Role::Viewer) {
        return Err(Error::denied("a change takes the Contributor role in the workspace"));
    }
    let body = if is_artifact || request.content.is_empty() { json!({}) } else { object(&request.content)? };
    let query = request.url.split_once('?').map_or("", |(_, query)| query);
    let forwarded = Forwarded { method, path, query, body: &request.content };
    let text = |key: &str| body[key].as_str().ok_or_else(|| Error::invalid(format!("the request lacks `{key}`")));
    // A list of items that is out of date would erase an experiment that was just made.
    records::lock(workspace)?;
    match (method, action) {
        ("POST", "experiments/create") if body["artifact_location"].as_str().is_some_and(|it| !it.is_empty()) => Err(
            Error::invalid("`artifact_location` is not supported: artifacts are in the experiment's OneLake folder"),
        ),
        ("POST", "experiments/create") => create(workspace, EXPERIMENT, text("name")?, &forwarded),
        ("POST", "registered-models/create") if is_prompt(&body) => Err(Error::invalid("prompts are not supported")),
        ("POST", "registered-models/create") => create(workspace, MODEL, text("name")?, &forwarded),
        ("POST", "experiments/update") => rename(&experiment(workspace, text("experiment_id")?)?, text("new_name")?),
        ("POST", "experiments/delete") => delete(workspace, &experiment(workspace, text("experiment_id")?)?.id),
        ("DELETE", "registered-models/delete") => delete(workspace, &model(workspace, text("name")?)?.id),
        ("POST", "registered-models/rename") => {
            rename(&model(workspace, text("name")?)?, text("new_name")?)?;
            let query = format!("name={}", text("new_name")?);
            let path = format!("{API}registered-models/get");
            forward(workspace, &Forwarded { method: "GET", path: &path, query: &query, body: &[] }, None)
        }
        _ => forward(workspace, &forwarded, None),
    }
}

fn object(content: &[u8]) -> Result<Value> {
    let body = serde_json::from_slice(content).ok().filter(Value::is_object);
    body.ok_or_else(|| Error::invalid("the request's body is not a JSON object"))
}

fn is_prompt(body: &Value) -> bool {
    body["tags"].as_array().is_some_and(|tags| tags.iter().any(|tag| tag["key"] == "mlflow.prompt.is_prompt"))
}

fn experiment(workspace: &str, id: &str) -> Result<Item> {
    let found = workspaces::items(workspace)?.into_iter().find(|it| it.item_type == EXPERIMENT && it.id == id);
    found.ok_or_else(|| Error::not_found(format!("the workspace has no experiment `{id}`")))
}

fn model(workspace: &str, name: &str) -> Result<Item> {
    let found = workspaces::items(workspace)?.into_iter().find(|it| it.item_type == MODEL && it.name == name);
    found.ok_or_else(|| Error::not_found(format!("the workspace has no registered model `{name}`")))
}

fn create(workspace: &str, item_type: &str, name: &str, forwarded: &Forwarded) -> Result<Reply> {
    let wanted = json!({"displayName": name, "type": item_type});
    let item = control::call("POST", &format!("/v1/workspaces/{workspace}/items"), &wanted)?;
    let id = item["id"].as_str().ok_or_else(|| Error::failed("the new item has no id"))?;
    let reply = forward(workspace, forwarded, Some(id));
    if !matches!(reply, Ok(Reply::Raw { status: 200, .. })) {
        delete(workspace, id)?;
    }
    reply
}

fn rename(item: &Item, name: &str) -> Result<Reply> {
    let path = format!("/v1/workspaces/{}/items/{}", item.workspace_id, item.id);
    control::call("PATCH", &path, &json!({"displayName": name})).map(|_| Reply::of(json!({})))
}

fn delete(workspace: &str, id: &str) -> Result<Reply> {
    control::call("DELETE", &format!("/v1/workspaces/{workspace}/items/{id}"), &Value::Null)
        .map(|_| Reply::of(json!({})))
}

/// `coming` is the item that this request is to create MLflow's side of.
fn forward(
    workspace: &str,
    Forwarded { method, path, query, body }: &Forwarded,
    coming: Option<&str>,
) -> Result<Reply> {
    let items = workspaces::items(workspace)?;
    let names = |item_type: &str| {
        let pairs = items.iter().filter(|it| it.item_type == item_type).map(|it| (it.id.clone(), json!(it.name)));
        Value::Object(pairs.collect())
    };
    let order = json!({
        "method": method,
        "path": path,
        "query": query,
        "body": BASE64_STANDARD.encode(body),
        "experiments": names(EXPERIMENT),
        "models": names(MODEL),
        "coming": coming,
    });
    let (Answer { status, is_json }, content) = sidecar_calls::call_for_pieces(SIDECAR, "request", order)?;
    let kind = if is_json { "application/json" } else { "application/octet-stream" };
    let content = BASE64_STANDARD.decode(content).map_err(Error::failed)?;
    Ok(Reply::Raw { status, headers: vec![("Content-Type".into(), kind.into())], content })
}
