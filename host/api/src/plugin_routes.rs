//! The routes that plugins declare. The host finds the item and checks the role, and the plugin answers.
//!
//! They are matched here and not by the router, so no manifest can clash with a route of ours, and their parameters
//! keep their letter case.

use crate::address::{Collection, ItemAddress, parse_id};
use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::extract::Json;
use crate::reply;
use axum::extract::{FromRequest, Request};
use http::{HeaderName, Method, StatusCode};
use muslin_catalog::Item;
use muslin_error::OrFail;
use muslin_runtime::{Reply, Route};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::sync::Arc;

const SUBJECT: &str = "the plugin's reply";

type Parameters = BTreeMap<String, String>;

/// The route that a request is for, with the parameters of its path.
pub(crate) fn find(call: &Call) -> Option<(&Route, Parameters)> {
    let segments = || call.uri.path().trim_end_matches('/').split('/');
    let fits = |(pattern, segment): (&str, &str)| pattern.starts_with('{') || pattern.eq_ignore_ascii_case(segment);
    let route = call.host.registry.routes().find(|route| {
        route.method.eq_ignore_ascii_case(call.method.as_str())
            && route.path.split('/').zip(segments()).all(fits)
            && route.path.split('/').count() == segments().count()
    })?;
    let parameters = route.path.split('/').zip(segments()).filter_map(|(pattern, segment)| {
        let name = pattern.strip_prefix('{')?.strip_suffix('}')?;
        Some((name.to_owned(), percent_decode_str(segment).decode_utf8_lossy().into_owned()))
    });
    Some((route, parameters.collect()))
}

pub(crate) async fn answer(call: &Call, route: &Route, in_path: Parameters, request: Request) -> Result {
    if !in_path.contains_key("item") && !in_path.contains_key("job") {
        return list(call, route, in_path).await;
    }
    let item = subject(call, route, &in_path).await?;
    let body: Option<Value> = match call.method {
        Method::GET | Method::DELETE => None,
        _ => Json::<_>::from_request(request, &()).await?.0,
    };
    let parameters = Value::from_iter(call.query_pairs().into_owned().chain(in_path));
    match call.host.handle(&call.actor, &item, route, &parameters, &body.unwrap_or_default()).await? {
        Reply::Content(content) => match serde_json::from_str(&content).or_fail(SUBJECT)? {
            Value::Null => Ok(reply::done()),
            content => {
                let status = route.status.and_then(|status| StatusCode::from_u16(status).ok());
                Ok(reply::json(status.unwrap_or_default(), &content))
            }
        },
        Reply::Listing(listing) => {
            let entries: Vec<Value> = serde_json::from_str(&listing.entries).or_fail(SUBJECT)?;
            let mut page = call.page(entries, key)?;
            page.field = listing.field;
            Ok(reply::ok(&page))
        }
        Reply::Response(given) => {
            let body: Value = serde_json::from_str(&given.body).or_fail(SUBJECT)?;
            let mut response = if body.is_null() { reply::done() } else { reply::ok(&body) };
            *response.status_mut() = StatusCode::from_u16(given.status).or_fail(SUBJECT)?;
            for (name, value) in given.headers {
                response
                    .headers_mut()
                    .insert(HeaderName::try_from(name).or_fail(SUBJECT)?, value.parse().or_fail(SUBJECT)?);
            }
            Ok(response)
        }
        Reply::Operation(job) => {
            let parameters = serde_json::from_str(&job.parameters).or_fail(SUBJECT)?;
            Ok(call.operation_of_job(call.start_job(item, job.job_type, parameters).await?))
        }
    }
}

async fn list(call: &Call, route: &Route, in_path: Parameters) -> Result {
    let view = call.host.catalog.view();
    let workspace = parse_id(in_path.get("workspace").map_or("", String::as_str), "workspace")?;
    let workspace = call.workspace(&view, workspace, route.role)?.id;
    let (parameters, mut entries) = (Value::from_iter(call.query_pairs().into_owned().chain(in_path)), Vec::new());
    for item in view.items.values().filter(|it| it.workspace_id == workspace && it.item_type == route.item_type) {
        if let Reply::Content(content) = call.host.handle(&call.actor, item, route, &parameters, &Value::Null).await? {
            entries.push(serde_json::from_str(&content).or_fail(SUBJECT)?);
        }
    }
    entries.sort_by_cached_key(key);
    Ok(reply::ok(&serde_json::json!({ "value": entries })))
}

async fn subject(call: &Call, route: &Route, in_path: &Parameters) -> Result<Arc<Item>> {
    let id = |name| parse_id(in_path.get(name).map_or("", String::as_str), name);
    let view = call.host.catalog.view();
    let workspace = match in_path.contains_key("workspace") {
        true => id("workspace")?,
        false => {
            let item = id("item")?;
            let missing = || ApiError::not_found("ItemNotFound", format!("no item has the id `{item}`"));
            view.items.get(&item).ok_or_else(missing)?.workspace_id
        }
    };
    let workspace = call.workspace(&view, workspace, route.role)?.id;
    let is_here = |item| view.items.get(&item).is_some_and(|item| item.workspace_id == workspace);
    let id = match in_path.contains_key("item") {
        true => id("item")?,
        false => call.job(id("job")?, |job| is_here(job.item_id)).await?.item_id,
    };
    let collection = Collection { workspace, item_type: Some(route.item_type.clone()) };
    call.item(&view, &ItemAddress { collection, id }, route.role)
}

/// Entries are in the order of their names. A digest tells namesakes apart, and keeps the token short.
fn key(entry: &Value) -> (String, [u8; 8]) {
    let digest = Sha256::digest(entry.to_string());
    (entry["name"].as_str().unwrap_or_default().to_owned(), std::array::from_fn(|index| digest[index]))
}
