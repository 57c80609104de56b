//! The portal's files, and who may use it.
//!
//! A link holds a token that works once, for a key that works until the server stops. Both stay in memory. The token
//! follows a `#`, so it is in no request but the one that spends it.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use muslin_gateway::refusal;
use muslin_identity::is_same_secret;
use parking_lot::Mutex;
use serde_json::json;
use std::sync::Arc;
use uuid::Uuid;

const PATH: &str = "/_muslin/portal/";

const FILES: [(&str, &str, &str); 3] = [
    ("", "text/html", include_str!("../../../../portal/index.html")),
    ("portal.js", "text/javascript", include_str!("../../../../portal/dist/portal.js")),
    ("portal.css", "text/css", include_str!("../../../../portal/dist/portal.css")),
];

/// The page runs only its own script, reaches only this server, and is framed by nobody.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub struct Portal {
    url: String,
    tokens: Mutex<Vec<String>>,
    keys: Mutex<Vec<String>>,
}

fn new_secret(all: &Mutex<Vec<String>>) -> String {
    let secret = Uuid::new_v4().simple().to_string();
    all.lock().push(secret.clone());
    secret
}

pub fn bearer(headers: &HeaderMap) -> &[u8] {
    headers.get(header::AUTHORIZATION).and_then(|it| it.as_bytes().strip_prefix(b"Bearer ")).unwrap_or_default()
}

impl Portal {
    pub fn new(url: &str) -> Arc<Self> {
        Arc::new(Self { url: url.to_owned(), tokens: Mutex::default(), keys: Mutex::default() })
    }

    pub fn new_link(&self) -> String {
        format!("{}{PATH}#token={}", self.url, new_secret(&self.tokens))
    }

    pub fn admits(&self, headers: &HeaderMap) -> bool {
        self.keys.lock().iter().any(|key| is_same_secret(bearer(headers), key.as_bytes()))
    }

    /// The routes that take no key. The files hold no data.
    pub fn router(self: &Arc<Self>) -> Router {
        let sessions = Router::new().route(&format!("{PATH}sessions"), post(open_session)).with_state(self.clone());
        FILES.into_iter().fold(sessions, |router, (name, kind, content)| {
            let headers = [
                ("content-type", format!("{kind}; charset=utf-8")),
                ("content-security-policy", POLICY.into()),
                ("cache-control", "no-cache".into()),
                ("cross-origin-opener-policy", "same-origin".into()),
                ("cross-origin-resource-policy", "same-origin".into()),
                ("x-content-type-options", "nosniff".into()),
            ];
            router.route(&format!("{PATH}{name}"), get(async move || (headers, content)))
        })
    }
}

async fn open_session(State(portal): State<Arc<Portal>>, headers: HeaderMap) -> Response {
    match portal.tokens.lock().extract_if(.., |it| is_same_secret(bearer(&headers), it.as_bytes())).next() {
        Some(_) => Json(json!({"key": new_secret(&portal.keys)})).into_response(),
        None => refusal(StatusCode::UNAUTHORIZED, "Unauthorized", "this link has been used, or is another server's"),
    }
}
