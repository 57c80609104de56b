//! A protocol of an item's own, on a host name that the manifest declares.

pub use crate::bindings::service::exports::muslin::plugin::service::{Request, Response};
use crate::catalog::Item;

/// `prefix` is empty, or one of the manifest's.
pub fn host(item: &Item, prefix: &str, service: &str) -> String {
    format!("{prefix}{}.{service}.fabric.microsoft.com", item.id)
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|it| it.0 == name).map(|it| it.1.as_str())
    }

    /// In any letter case.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1.as_str())
    }
}

impl Response {
    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new(), wakes: false }
    }

    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { headers: vec![("content-type".into(), content_type.into())], body: body.into(), ..Self::empty(status) }
    }
}
