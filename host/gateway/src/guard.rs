//! Keeps web pages in the user's browser from driving the server.
//!
//! A page can send requests to loopback, and can point a name of its own at it. The first shows in `Origin` and the
//! second in `Host`.

use crate::listener::Entrance;
use axum::Json;
use axum::response::{IntoResponse, Response};
use http::uri::Authority;
use http::{Request, StatusCode, header};
use muslin_catalog::LOOPBACK_NAMES;
use muslin_identity::Service;
use serde_json::json;
use std::fmt::Display;
use uuid::Uuid;

/// Where a request that may go on is addressed.
pub struct Address {
    /// The scheme, host and port, as the client wrote them.
    pub origin: String,
    /// `None` for a loopback name, where the path chooses the service.
    pub service: Option<Service>,
}

pub fn admit<B>(entrance: &Entrance, request: &Request<B>) -> Result<Address, Box<Response>> {
    let refuse = |status, code, message: String| Err(Box::new(refusal(status, code, message)));
    let written = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(authority) = request.uri().authority().cloned().or(written).filter(|it| !it.as_str().contains('@')) else {
        return refuse(StatusCode::BAD_REQUEST, "InvalidHost", "the request names no host".into());
    };
    let (name, service) = (authority.host(), Service::at(authority.host()));
    let is_ours = match entrance {
        Entrance::Tunnel(host) => service == Service::at(host),
        _ => service.is_some() || LOOPBACK_NAMES.iter().any(|it| it.eq_ignore_ascii_case(name)),
    };
    if !is_ours {
        return refuse(StatusCode::FORBIDDEN, "InvalidHost", format!("this connection does not serve `{name}`"));
    }
    let origin = match entrance {
        Entrance::Plain => format!("http://{authority}"),
        _ => format!("https://{}", authority.as_str().trim_end_matches(":443")),
    };
    let is_foreign = |sender: &http::HeaderValue| !sender.as_bytes().eq_ignore_ascii_case(origin.as_bytes());
    if request.headers().get_all(header::ORIGIN).iter().any(is_foreign) {
        return refuse(StatusCode::FORBIDDEN, "InvalidOrigin", "pages of another origin may not call Muslin".into());
    }
    Ok(Address { origin, service })
}

/// An error of the gateway's own, in the shape of Fabric's.
pub fn refusal(status: StatusCode, code: &str, message: impl Display) -> Response {
    let body = json!({"requestId": Uuid::new_v4(), "errorCode": code, "message": message.to_string()});
    (status, [("x-ms-public-api-error-code", code)], Json(body)).into_response()
}
