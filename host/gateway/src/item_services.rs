//! The protocols that plugins serve on host names of their items: `[PREFIX]ITEM.SERVICE.fabric.microsoft.com`.

use crate::guard::refusal;
use axum::body::Body;
use axum::response::Response;
use http::request::Parts;
use http::{Request, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use muslin_catalog::{Item, Role, View};
use muslin_error::{Error, ErrorKind, OrFail, Result};
use muslin_identity::Proof;
use muslin_runtime::{Actor, Host, ItemService, ServiceRequest};
use std::sync::Arc;

/// The most that Azure's storage clients put in one request.
const MAX_BODY_BYTES: usize = 64 << 20;

pub async fn answer(host: &Arc<Host>, name: &str, authority: &str, request: Request<Body>) -> Response {
    serve(host, name, authority, request).await.unwrap_or_else(|error| {
        let status = match (error.kind, error.code.as_str()) {
            (_, "Unauthorized" | "InvalidToken" | "TokenExpired" | "InvalidSignature") => StatusCode::UNAUTHORIZED,
            (_, "RequestBodyTooLarge") => StatusCode::PAYLOAD_TOO_LARGE,
            (ErrorKind::Denied, _) => StatusCode::FORBIDDEN,
            (ErrorKind::NotFound, _) => StatusCode::NOT_FOUND,
            (ErrorKind::Invalid | ErrorKind::Unsupported, _) => StatusCode::BAD_REQUEST,
            (ErrorKind::Failed | ErrorKind::Cancelled, _) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        refusal(status, &error.code, &error)
    })
}

async fn serve(host: &Arc<Host>, name: &str, authority: &str, request: Request<Body>) -> Result<Response> {
    let ((head, body), view) = (request.into_parts(), host.catalog.view());
    let (_, service) = host.registry.service(name)?;
    let path = head.uri.path();
    if !service.paths.iter().any(|it| path.starts_with(it)) {
        return Err(Error::not_found(format!("`{authority}` has nothing at `{path}`")));
    }
    let prefix = service.prefixes.iter().find(|it| authority.starts_with(*it)).cloned().unwrap_or_default();
    let item = item_at(&view, service, &authority[prefix.len()..])?;
    let query =
        Vec::from_iter(url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned());
    let (actor, has_key) = caller(host, service, &item, authority, &head, &query)?;
    view.require(&actor.principal, item.workspace_id, Role::Viewer)?;
    let too_large = |_| {
        Error::invalid(format!("the body broke off, or is over {MAX_BODY_BYTES} bytes"))
            .with_code("RequestBodyTooLarge")
    };
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(too_large)?.to_bytes().into();
    let headers = head.headers.iter().filter(|it| it.0 != header::AUTHORIZATION);
    let headers =
        headers.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned()))).collect();
    let (service, method, path) = (name.into(), head.method.to_string(), path.into());
    let request =
        ServiceRequest { service, item: item.as_ref().into(), prefix, method, path, query, headers, body, has_key };
    let answer = host.serve(&actor, &item, request).await?;
    let response =
        answer.headers.into_iter().fold(Response::builder().status(answer.status), |all, it| all.header(it.0, it.1));
    response.body(answer.body.into()).or_fail("the plugin's response")
}

/// By its id, or by an alias that is its host name on Fabric.
fn item_at(view: &View, service: &ItemService, authority: &str) -> Result<Arc<Item>> {
    let id = authority.split('.').next().unwrap_or_default();
    let is_alias =
        |alias: &String| [authority, id].iter().any(|it| it.eq_ignore_ascii_case(alias.trim_start_matches("https://")));
    let by_id = id.parse().ok().and_then(|id: uuid::Uuid| view.items.get(&id));
    let found = by_id.or_else(|| view.items.values().find(|it| it.aliases.iter().any(is_alias)));
    found.filter(|it| service.item_types.contains(&it.item_type)).cloned().ok_or_else(|| {
        Error::not_found(format!("no item has the host `{authority}`: give one that alias in muslin.toml"))
            .with_code("ItemNotFound")
    })
}

/// With whether it has shown a shared key.
fn caller(
    host: &Host,
    service: &ItemService,
    item: &Item,
    authority: &str,
    head: &Parts,
    query: &[(String, String)],
) -> Result<(Actor, bool)> {
    let (view, authorization) = (host.catalog.view(), head.headers.get(header::AUTHORIZATION));
    let signed = authorization.and_then(|it| it.to_str().ok()?.strip_prefix("SharedAccessSignature "));
    let field = |name: &str| {
        signed.into_iter().flat_map(|it| it.split('&')).find_map(|it| it.strip_prefix(name)).unwrap_or_default()
    };
    let signature = percent_encoding::percent_decode_str(field("sig=")).decode_utf8_lossy();
    let proof = match query.iter().find(|it| it.0 == "sig").and_then(|it| it.1.split_once('.')) {
        Some((name, key)) => Some(Proof::Key { name, key }),
        None => signed.map(|_| Proof::Signature {
            name: field("skn="),
            resource: field("sr="),
            expiry: field("se="),
            signature: &signature,
        }),
    };
    let own = format!("https://{authority}");
    let audiences = Vec::from_iter(service.audiences.iter().chain([&own]).map(String::as_str));
    let principal = match &proof {
        Some(proof) => host.identity.prove(&view, item.id, proof)?,
        None => host.identity.authenticate_for(&view, authorization.map(http::HeaderValue::as_bytes), &audiences)?,
    };
    Ok((Actor { principal, project: host.project() }, proof.is_some()))
}
