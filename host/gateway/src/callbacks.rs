//! `POST /_muslin/callbacks?token=...`: hands a request's body to the plugin that waits for it.
//!
//! The token is the only credential. It is in the query, which no log or message shows. With no server, a port that
//! serves nothing else opens at the first need.

use crate::guard::refusal;
use crate::{Gateway, draining};
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use muslin_error::{OrFail, Result};
use muslin_runtime::Callbacks;
use serde_json::json;
use std::net::SocketAddr;
use std::sync::Arc;
use tower::ServiceExt;

const PATH: &str = "/_muslin/callbacks";

/// Fabric's cap on an activity's output, which is what a body usually becomes.
const MAX_BODY_BYTES: usize = 4 << 20;

#[derive(serde::Deserialize)]
struct Credential {
    token: String,
}

pub fn router(callbacks: Arc<Callbacks>) -> Router {
    Router::new().route(PATH, post(receive)).with_state(callbacks)
}

/// A request that is refused does not use its token up.
async fn receive(
    State(callbacks): State<Arc<Callbacks>>,
    credential: Result<Query<Credential>, QueryRejection>,
    body: Body,
) -> Response {
    let message = "nothing waits at this URL: it has been called already, or its job has ended";
    let unknown = || refusal(StatusCode::NOT_FOUND, "CallbackNotFound", message);
    let Some(Query(Credential { token })) = credential.ok().filter(|it| callbacks.expects(&it.token)) else {
        return unknown();
    };
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(body) => match callbacks.deliver(&token, body.to_bytes()) {
            true => Json(json!({})).into_response(),
            false => unknown(),
        },
        Err(error) if error.is::<LengthLimitError>() => {
            let message = format!("a callback's body may have at most {MAX_BODY_BYTES} bytes");
            refusal(StatusCode::PAYLOAD_TOO_LARGE, "RequestBodyTooLarge", message)
        }
        Err(error) => refusal(StatusCode::BAD_REQUEST, "InvalidRequest", format!("the body broke off: {error}")),
    }
}

impl Gateway {
    pub(crate) fn url_of_callback(&self, token: &str) -> Result<String> {
        let mut known = self.address.lock();
        let address = match *known {
            Some(address) => address,
            None => *known.insert(listen(router(self.host.callbacks.clone())).or_fail("a port for callbacks")?),
        };
        Ok(format!("http://{address}{PATH}?token={token}"))
    }
}

fn listen(router: Router) -> std::io::Result<SocketAddr> {
    let (address, port) = crate::listener::any_port()?;
    tokio::spawn(async move {
        loop {
            let (socket, router) = (crate::listener::accept(&port).await, router.clone());
            let service = service_fn(move |request| router.clone().oneshot(draining::drained(request)));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
        }
    });
    Ok(address)
}
