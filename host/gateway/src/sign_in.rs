//! Entra's endpoints: discovery, signing keys and the client credentials flow, in versions 1 and 2.
//!
//! A sidecar has no client secret. It renews the refresh token of its job.

use axum::extract::rejection::FormRejection;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Json, Router};
use headers::authorization::Basic;
use headers::{Authorization, HeaderMapExt};
use http::{HeaderMap, Method, StatusCode, header};
use muslin_catalog::Principal;
use muslin_error::{Error, ErrorKind};
use muslin_identity::{Audience, BaseUrl, JOB_TOKEN_LIFETIME, TOKEN_LIFETIME};
use muslin_runtime::Host;
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;
use uuid::Uuid;

/// Room for a client assertion, so that one is refused by name.
const MAX_FORM_BYTES: usize = 64 << 10;

/// What clients add to the scope that they want.
const IMPLIED_SCOPES: [&str; 3] = ["openid", "profile", "offline_access"];

type Result<T> = std::result::Result<T, Refusal>;

/// An error whose code is OAuth's.
struct Refusal(Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(Error { kind, code, message, hint }) = self;
        let status = match kind {
            ErrorKind::Denied => StatusCode::UNAUTHORIZED,
            ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        let description = hint.iter().fold(message, |message, hint| format!("{message}; {hint}"));
        (status, Json(json!({"error": code, "error_description": description, "trace_id": Uuid::new_v4()})))
            .into_response()
    }
}

fn refuse(code: &str, message: impl std::fmt::Display) -> Refusal {
    Error::invalid(message).with_code(code).into()
}

pub fn router(host: Arc<Host>) -> Router {
    Router::new()
        .route("/{tenant}/v2.0/.well-known/openid-configuration", get(configuration))
        .route("/{tenant}/.well-known/openid-configuration", get(configuration))
        .route("/{tenant}/discovery/v2.0/keys", get(keys))
        .route("/{tenant}/discovery/keys", get(keys))
        .route("/{tenant}/discovery/instance", get(instance))
        .route("/{tenant}/oauth2/v2.0/token", post(token))
        .route("/{tenant}/oauth2/token", post(token))
        .method_not_allowed_fallback(absent)
        .fallback(absent)
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .with_state(host)
}

async fn absent(method: Method, uri: http::Uri) -> Refusal {
    refuse(
        "invalid_request",
        format!("Muslin does not serve `{method} {}`: only client credentials sign in", uri.path()),
    )
}

/// Returns our own id for the tenant that a path names.
fn known_tenant(host: &Host, name: &str) -> Result<Uuid> {
    let is_shared = ["common", "organizations"].iter().any(|shared| shared.eq_ignore_ascii_case(name));
    if !is_shared && !host.identity.is_tenant(&host.project(), name)? {
        let hint = "use the AZURE_TENANT_ID that `muslin exec` sets, or add it to `tenant_aliases` in muslin.toml";
        return Err(refuse("invalid_tenant", format!("AADSTS90002: there is no tenant `{name}`; {hint}")));
    }
    Ok(host.identity.tenant_id()?)
}

async fn configuration(
    State(host): State<Arc<Host>>,
    Extension(BaseUrl(base)): Extension<BaseUrl>,
    Path(tenant): Path<String>,
) -> Result<Json<Value>> {
    let tenant = known_tenant(&host, &tenant)?;
    Ok(Json(json!({
        "issuer": host.identity.issuer()?,
        "token_endpoint": format!("{base}/{tenant}/oauth2/v2.0/token"),
        "authorization_endpoint": format!("{base}/{tenant}/oauth2/v2.0/authorize"),
        "jwks_uri": format!("{base}/{tenant}/discovery/v2.0/keys"),
        "grant_types_supported": ["client_credentials"],
        "token_endpoint_auth_methods_supported": ["client_secret_post", "client_secret_basic"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "response_types_supported": ["token"],
        "subject_types_supported": ["public"],
    })))
}

async fn instance(State(host): State<Arc<Host>>, Extension(BaseUrl(base)): Extension<BaseUrl>) -> Result<Json<Value>> {
    let configuration = format!("{base}/{}/v2.0/.well-known/openid-configuration", host.identity.tenant_id()?);
    Ok(Json(json!({"tenant_discovery_endpoint": configuration, "api-version": "1.1", "metadata": []})))
}

async fn keys(State(host): State<Arc<Host>>, Path(tenant): Path<String>) -> Result<impl IntoResponse> {
    known_tenant(&host, &tenant)?;
    Ok(Json(host.identity.public_keys()?))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenRequest {
    grant_type: String,
    client_id: String,
    client_secret: String,
    client_assertion: Option<String>,
    refresh_token: String,
    scope: String,
    /// Version 1 has this in place of a scope.
    resource: Option<String>,
}

async fn token(
    State(host): State<Arc<Host>>,
    Path(tenant): Path<String>,
    headers: HeaderMap,
    form: std::result::Result<Form<TokenRequest>, FormRejection>,
) -> Result<impl IntoResponse> {
    known_tenant(&host, &tenant)?;
    let Form(request) = form.map_err(|rejection| refuse("invalid_request", rejection.body_text()))?;
    let (principal, scope, lifetime) = match request.grant_type.as_str() {
        "client_credentials" => (client(&host, &headers, &request)?, request.wanted()?, TOKEN_LIFETIME),
        "refresh_token" => (holder(&host, &request)?, request.renewed()?, JOB_TOKEN_LIFETIME),
        other => {
            let message = format!("AADSTS70003: the grant type is `{other}`, and Muslin has only `client_credentials`");
            return Err(refuse("unsupported_grant_type", message));
        }
    };
    let (token, seconds) = (host.identity.issue(&principal, scope, lifetime)?, lifetime.as_secs());
    let body = match &request.resource {
        None => {
            json!({"token_type": "Bearer", "expires_in": seconds, "ext_expires_in": seconds, "access_token": token})
        }
        Some(resource) => json!({
            "token_type": "Bearer", "expires_in": seconds.to_string(), "resource": resource, "access_token": token,
            "expires_on": (chrono::Utc::now() + lifetime).timestamp().to_string(),
        }),
    };
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(body)))
}

fn client(host: &Host, headers: &HeaderMap, request: &TokenRequest) -> Result<Arc<Principal>> {
    if request.client_assertion.is_some() {
        return Err(refuse("invalid_request", "a `client_assertion` is not supported: sign in with a client secret"));
    }
    let basic = headers.typed_get::<Authorization<Basic>>();
    let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    let (client_id, secret) = match &basic {
        Some(basic) => (decoded(basic.username()), decoded(basic.password())),
        None => (request.client_id.as_str().into(), request.client_secret.as_str().into()),
    };
    Ok(host.identity.sign_in(&host.catalog.view(), &host.project(), &client_id, &secret)?)
}

/// Whose job's sidecar was given the refresh token.
fn holder(host: &Host, request: &TokenRequest) -> Result<Arc<Principal>> {
    let header = format!("Bearer {}", request.refresh_token);
    let found = host.identity.authenticate(&host.catalog.view(), Some(header.as_bytes()), &[Audience::Renewal]);
    found.map_err(|error| refuse("invalid_grant", format!("AADSTS70000: {}", error.message)))
}

impl TokenRequest {
    fn wanted(&self) -> Result<&str> {
        let scopes = Vec::from_iter(self.scope.split_whitespace().filter(|scope| !IMPLIED_SCOPES.contains(scope)));
        match (&self.resource, &scopes[..]) {
            (_, [scope]) if scope.ends_with("/.default") => Ok(scope),
            (Some(resource), []) if !resource.is_empty() => Ok(resource),
            _ => Err(refuse("invalid_scope", "AADSTS1002012: the scope must be one resource, followed by `/.default`")),
        }
    }

    /// Hadoop's client names no scope when it renews, and means storage.
    fn renewed(&self) -> Result<&str> {
        let is_unsaid = self.scope.is_empty() && self.resource.is_none();
        match if is_unsaid { Audience::Storage.resource() } else { self.wanted()? } {
            scope if Audience::claim(scope) == Audience::Renewal.resource() => {
                Err(refuse("invalid_scope", "a refresh token cannot prolong itself"))
            }
            scope => Ok(scope),
        }
    }
}
