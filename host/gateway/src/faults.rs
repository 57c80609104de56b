//! Delays and errors that a test has asked for, in place of a route's own answer.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::{Method, StatusCode};
use muslin_catalog::mocks::fits_request;
use muslin_error::{Error, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::time::Duration;
use uuid::Uuid;

const MAX_FAULTS: usize = 1000;

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Fault {
    /// On the service's own host. `*` stands for any text.
    pub path: String,
    pub method: Option<String>,
    /// With none, the request is only delayed.
    pub status: Option<u16>,
    pub code: Option<String>,
    pub retry_after: Option<u32>,
    pub delay_ms: Option<u32>,
    /// With none, it lasts until it is removed.
    pub times: Option<u64>,
    #[serde(skip_deserializing)]
    pub id: Uuid,
    #[serde(skip_deserializing)]
    pub hits: u64,
}

#[derive(Default)]
pub struct Faults(Mutex<Vec<Fault>>);

impl Faults {
    pub fn add(&self, fault: Fault) -> Result<Fault> {
        let mut all = self.0.lock();
        Err(Error::invalid(match fault {
            _ if all.len() >= MAX_FAULTS => "there are too many faults",
            _ if !fault.path.starts_with(['/', '*']) => "a fault's path starts with `/` or `*`",
            Fault { status: None, delay_ms: None, .. } => "a fault needs a status or a delay",
            Fault { status: Some(..400 | 600..), .. } => "a fault's status is 400 to 599",
            Fault { status: None, .. } if fault.code.is_some() || fault.retry_after.is_some() => {
                "a code or a time to retry after needs a status"
            }
            _ if fault.code.as_ref().is_some_and(|it| !it.bytes().all(|it| it.is_ascii_graphic())) => {
                "a fault's code is one ASCII word"
            }
            _ => {
                let fault = Fault { id: Uuid::new_v4(), ..fault };
                all.push(fault.clone());
                return Ok(fault);
            }
        }))
    }

    pub fn list(&self) -> Vec<Fault> {
        self.0.lock().clone()
    }

    /// One, or else all.
    pub fn remove(&self, id: Option<Uuid>) {
        self.0.lock().retain(|it| id.is_some_and(|id| id != it.id));
    }

    /// The oldest fault that matches applies. `None` lets the request go on.
    pub(crate) async fn answer(&self, method: &Method, target: &str) -> Option<Response> {
        let Fault { status, code, retry_after, delay_ms, .. } = {
            let mut all = self.0.lock();
            let mut open = all.iter_mut().filter(|it| it.times.is_none_or(|times| it.hits < times));
            let fault = open.find(|it| fits_request((it.method.as_deref(), &it.path), (method.as_str(), target)))?;
            fault.hits += 1;
            fault.clone()
        };
        tokio::time::sleep(Duration::from_millis(delay_ms.unwrap_or(0).into())).await;
        let status = StatusCode::from_u16(status?).ok()?;
        let code = code.unwrap_or_else(|| match status.as_u16() {
            403 => "InsufficientPrivileges".into(),
            429 => "RequestBlocked".into(),
            _ => status.canonical_reason().unwrap_or("Error").replace(' ', ""),
        });
        // Fabric's clients read the first shape, and those of storage and Key Vault the second.
        let message = "Muslin was asked to inject this fault";
        let body = json!({"requestId": Uuid::new_v4(), "errorCode": code, "message": message, "error": {"code": code, "message": message}});
        let wait = retry_after.or((status == StatusCode::TOO_MANY_REQUESTS).then_some(1));
        let codes = [("x-ms-public-api-error-code", code.clone()), ("x-ms-error-code", code)];
        Some((status, codes, wait.map(|it| [("retry-after", it.to_string())]), Json(body)).into_response())
    }
}
