//! The routes that plugins declare. The host finds the item and checks the role, and the plugin answers.
//!
//! They are matched here and not by the router, so no manifest can clash with a route of ours, and their parameters
//! keep their letter case.

use crate::address::{Collection, ItemAddress, parse_id};
use crate::call::Call;
use crate::error::{ApiError, Result};
use crate::extract::{self, Json};
use crate::reply;
use axum::extract::{FromRequest, Request};
use axum::response::Response;
use http::{HeaderName, Method, StatusCode, header};
use muslin_catalog::{Item, Role};
use muslin_error::OrFail;
use muslin_runtime::{Host, Plugin, Reply, Route, RouteRequest, stand_in_for};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::sync::Arc;

const SUBJECT: &str = "the plugin's reply";

/// Of a body that is not read as JSON.
const MAX_CONTENT_BYTES: usize = 128 << 20;

pub(crate) struct Found {
    plugin: Arc<Plugin>,
    pub route: Route,
    in_path: BTreeMap<String, String>,
}

/// Of the routes that fit, the one with the fewest parameters.
pub(crate) fn find(host: &Host, method: &Method, path: &str) -> Option<Found> {
    let segments = Vec::from_iter(path.trim_end_matches('/').split('/'));
    let fits = |(pattern, segment): (&str, &&str)| pattern.starts_with('{') || pattern.eq_ignore_ascii_case(segment);
    let fitting = host.registry.routes_near(&segments).filter(|(_, route)| {
        let (patterns, has_tail) = (route.path.split('/'), route.path.ends_with("*}"));
        (route.method == "*" || route.method.eq_ignore_ascii_case(method.as_str()))
            && patterns.clone().zip(&segments).all(fits)
            && (patterns.clone().count() == segments.len() || has_tail && patterns.count() < segments.len())
    });
    let (plugin, route) = fitting.min_by_key(|(_, route)| route.path.matches('{').count())?;
    let in_path = route.path.split('/').enumerate().filter_map(|(index, pattern)| {
        let name = pattern.strip_prefix('{')?.strip_suffix('}')?;
        let (name, end) = name.strip_suffix('*').map_or((name, index + 1), |name| (name, segments.len()));
        Some((name.to_owned(), percent_decode_str(&segments[index..end].join("/")).decode_utf8_lossy().into_owned()))
    });
    Some(Found { plugin: plugin.clone(), route: route.clone(), in_path: in_path.collect() })
}

impl Found {
    pub async fn answer(mut self, call: &Call, request: Request) -> Result {
        let has = |name| self.in_path.contains_key(name);
        let item = match (has("item") || has("job"), has("workspace")) {
            (true, _) => self.subject(call).await?,
            (false, true) if !self.route.item_type.is_empty() => return self.list(call).await,
            (false, true) => {
                let view = call.host.catalog.view();
                stand_in_for(Some(call.workspace(&view, self.id("workspace")?, self.role())?))
            }
            (false, false) => stand_in_for(None),
        };
        let headers = request.headers().iter().filter(|it| it.0 != header::AUTHORIZATION);
        let headers =
            headers.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into()))).collect();
        let (body, content) = match call.method {
            _ if self.route.raw => {
                let (name, content) = extract::upload(request, MAX_CONTENT_BYTES).await?;
                self.in_path.extend(name.map(|name| ("fileName".to_owned(), name)));
                (Value::Null, content)
            }
            Method::GET | Method::DELETE => (Value::Null, Vec::new()),
            _ => (Json::<Option<Value>>::from_request(request, &()).await?.0.unwrap_or_default(), Vec::new()),
        };
        let request = RouteRequest { headers, content, body: body.to_string(), ..self.request(call, &item) };
        self.respond(call, item.clone(), self.handle(call, &item, request).await?).await
    }

    fn role(&self) -> Role {
        self.route.role.unwrap_or(Role::Viewer)
    }

    fn id(&self, name: &str) -> Result<uuid::Uuid> {
        parse_id(self.in_path.get(name).map_or("", String::as_str), name)
    }

    fn request(&self, call: &Call, item: &Item) -> RouteRequest {
        RouteRequest {
            method: call.method.to_string(),
            url: format!("{}{}", call.base_url, call.uri.path_and_query().map_or("", |it| it.as_str())),
            parameters: Value::from_iter(call.query_pairs().into_owned().chain(self.in_path.clone())).to_string(),
            ..muslin_runtime::request(&self.route.name, item)
        }
    }

    async fn handle(&self, call: &Call, item: &Arc<Item>, request: RouteRequest) -> Result<Reply> {
        call.host.handle(&call.actor, item, self.plugin.clone(), request).await.map_err(|error| {
            let status = self.plugin.manifest.statuses.get(&error.code).and_then(|it| StatusCode::from_u16(*it).ok());
            status.into_iter().fold(error.into(), ApiError::with_status)
        })
    }

    async fn respond(&self, call: &Call, item: Arc<Item>, reply: Reply) -> Result {
        let parse = |text: &str| serde_json::from_str::<Value>(text).or_fail(SUBJECT);
        let json = |body: Value| if body.is_null() { reply::done() } else { reply::ok(&body) };
        match reply {
            Reply::Content(content) => match parse(&content)? {
                Value::Null => Ok(reply::done()),
                content => {
                    let status = self.route.status.and_then(|status| StatusCode::from_u16(status).ok());
                    Ok(reply::json(status.unwrap_or_default(), &content))
                }
            },
            Reply::Listing(listing) => {
                let entries: Vec<Value> = serde_json::from_str(&listing.entries).or_fail(SUBJECT)?;
                let mut page = call.page(entries, key)?;
                page.field = listing.field;
                Ok(reply::ok(&page))
            }
            Reply::Response(given) => headed(json(parse(&given.body)?), given.status, given.headers),
            Reply::Raw(given) => headed(reply::done().map(|_| given.content.into()), given.status, given.headers),
            Reply::Operation(job) => {
                Ok(call.operation_of_job(call.start_job(item, job.job_type, parse(&job.parameters)?).await?))
            }
            Reply::Finished(finished) => {
                let (id, result) =
                    (parse_id(&finished.id, "operation")?, RawValue::from_string(finished.body).or_fail(SUBJECT)?);
                let response = call.change(move |call, change| call.own_operation(change, id, &result)).await?;
                headed(response, StatusCode::ACCEPTED.as_u16(), finished.headers)
            }
        }
    }

    async fn list(&self, call: &Call) -> Result {
        let (view, mut entries) = (call.host.catalog.view(), Vec::new());
        let workspace = call.workspace(&view, self.id("workspace")?, self.role())?.id;
        for item in
            view.items.values().filter(|it| it.workspace_id == workspace && it.item_type == self.route.item_type)
        {
            if let Reply::Content(content) = self.handle(call, item, self.request(call, item)).await? {
                entries.push(serde_json::from_str(&content).or_fail(SUBJECT)?);
            }
        }
        entries.sort_by_cached_key(key);
        Ok(reply::ok(&serde_json::json!({ "value": entries })))
    }

    async fn subject(&self, call: &Call) -> Result<Arc<Item>> {
        let view = call.host.catalog.view();
        let workspace = match self.in_path.contains_key("workspace") {
            true => self.id("workspace")?,
            false => view.item(&self.id("item")?.to_string())?.workspace_id,
        };
        let workspace = call.workspace(&view, workspace, self.role())?.id;
        let is_here = |item| view.items.get(&item).is_some_and(|item| item.workspace_id == workspace);
        let id = match self.in_path.contains_key("item") {
            true => self.id("item")?,
            false => call.job(self.id("job")?, |job| is_here(job.item_id)).await?.item_id,
        };
        let item_type = Some(self.route.item_type.clone()).filter(|it| !it.is_empty());
        call.item(&view, &ItemAddress { collection: Collection { workspace, item_type }, id }, self.role())
    }
}

fn headed(mut response: Response, status: u16, headers: Vec<(String, String)>) -> Result {
    *response.status_mut() = StatusCode::from_u16(status).or_fail(SUBJECT)?;
    for (name, value) in headers {
        response.headers_mut().insert(HeaderName::try_from(name).or_fail(SUBJECT)?, value.parse().or_fail(SUBJECT)?);
    }
    Ok(response)
}

/// Entries are in the order of their names. A digest tells namesakes apart, and keeps the token short.
fn key(entry: &Value) -> (String, [u8; 8]) {
    let digest = Sha256::digest(entry.get("id").filter(|_| entry.get("name").is_none()).unwrap_or(entry).to_string());
    let name = entry["name"].as_str().or(entry["displayName"].as_str());
    (name.unwrap_or_default().to_owned(), std::array::from_fn(|index| digest[index]))
}
