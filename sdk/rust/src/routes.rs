//! The HTTP routes that a manifest declares. The host has checked the caller's token and role.

use crate::Error;
use crate::catalog::Item;
use serde_json::Value;

pub struct Request {
    /// The route's name in the manifest.
    pub route: String,
    /// The one that `{item}` names, or that ran the `{job}`.
    pub item: Item,
    /// An object of text: the query's parameters, and the path's.
    pub parameters: Value,
    /// Null if the request has none.
    pub body: Value,
}

impl Request {
    /// For a route that the manifest declares and the plugin lacks.
    pub fn unknown_route(&self) -> Error {
        Error::unsupported(format!("the plugin has no route `{}`", self.route))
    }
}

pub enum Reply {
    /// Null is an empty body.
    Content(Value),
    /// The host cuts the entries into pages, and shows each under `field`.
    Listing { field: &'static str, entries: Vec<Value> },
    /// The host starts this job of the item, and answers with a long-running operation that follows it.
    Operation { job_type: &'static str, parameters: Value },
    /// For an API that has its own statuses and errors. A null body is an empty one.
    Response { status: u16, headers: Vec<(String, String)>, body: Value },
}
