//! The last requests of clients, and how each was answered. They are in memory only.
//!
//! Invariant: no query, header or body is kept, since any of them may hold a secret.

use axum::response::Response;
use chrono::{DateTime, Utc};
use http::{Request, header};
use parking_lot::Mutex;
use serde::Serialize;
use std::collections::VecDeque;
use std::time::Instant;

const KEPT: usize = 1000;
const LONGEST_TEXT: usize = 500;

/// The portal sends it, since its polling would push out all else.
const UNLOGGED: &str = "x-muslin-portal";

#[derive(Clone, Serialize)]
pub struct Logged {
    time: DateTime<Utc>,
    method: String,
    host: String,
    path: String,
    status: u16,
    code: Option<String>,
    /// Up to the response's head.
    milliseconds: f64,
}

#[derive(Default)]
pub struct Requests(Mutex<VecDeque<Logged>>);

pub(crate) struct Arrival(Logged, Instant);

impl Arrival {
    pub fn of<B>(request: &Request<B>) -> Option<Self> {
        let (uri, headers) = (request.uri(), request.headers());
        let host = uri.host().or_else(|| headers.get(header::HOST)?.to_str().ok()?.rsplit('@').next());
        let logged = || Logged {
            time: Utc::now(),
            method: cut(request.method().as_str()),
            host: cut(host.unwrap_or_default()),
            path: cut(uri.path()),
            status: 0,
            code: None,
            milliseconds: 0.0,
        };
        (!headers.contains_key(UNLOGGED)).then(|| Self(logged(), Instant::now()))
    }
}

fn cut(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned()
}

impl Requests {
    pub(crate) fn add(&self, Arrival(logged, started): Arrival, response: &Response) {
        let codes = ["x-ms-public-api-error-code", "x-ms-error-code"];
        let code = codes.iter().find_map(|name| response.headers().get(*name)?.to_str().ok()).map(cut);
        let (status, milliseconds) = (response.status().as_u16(), started.elapsed().as_secs_f64() * 1000.0);
        let mut all = self.0.lock();
        if all.len() == KEPT {
            all.pop_front();
        }
        all.push_back(Logged { status, code, milliseconds, ..logged });
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Logged> {
        self.0.lock().iter().cloned().collect()
    }
}
