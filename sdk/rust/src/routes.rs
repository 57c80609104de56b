//! The HTTP routes that a manifest declares. The host has checked the caller's token and role.

use crate::catalog::Item;
use crate::http::Headers;
use crate::{Error, Result, json};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub struct Request {
    /// The route's name in the manifest.
    pub route: String,
    /// The one that `{item}` names, or that ran the `{job}`. With neither, it has only a `workspace_id`.
    pub item: Item,
    /// An object of text: the query's parameters, and the path's.
    pub parameters: Value,
    /// Null if the request has none.
    pub body: Value,
    pub method: String,
    pub url: String,
    pub headers: Headers,
    /// The body, if the route is `raw`.
    pub content: Vec<u8>,
}

impl Request {
    /// For a route that the manifest declares and the plugin lacks.
    pub fn unknown_route(&self) -> Error {
        Error::unsupported(format!("the plugin has no route `{}`", self.route))
    }

    /// By its name in any letter case. An empty one counts as absent.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        let found = self.parameters.as_object()?.iter().find(|it| it.0.eq_ignore_ascii_case(name));
        found?.1.as_str().filter(|it| !it.is_empty())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.parameter(name).is_some_and(|it| it.eq_ignore_ascii_case("true"))
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.parameter(name).ok_or_else(|| Error::invalid(format!("the request lacks the parameter `{name}`")))
    }

    /// A parameter that is a GUID, in lower case.
    pub fn id(&self, name: &str) -> Result<String> {
        crate::guid(self.required(name)?)
    }

    /// The `Location` header of a member of the collection that was asked. `member` is encoded already.
    pub fn location_of(&self, member: &str) -> (String, String) {
        let collection = self.url.split('?').next().unwrap_or_default().trim_end_matches('/');
        ("location".into(), format!("{collection}/{member}"))
    }

    /// The answer, if it has added this member to the collection.
    pub fn created(&self, member: &str, content: impl Serialize) -> Reply {
        Reply::Response { status: 201, headers: vec![self.location_of(member)], body: serde_json::json!(content) }
    }

    /// The body, read as [`json::read`] reads. None is an empty object.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        let none = Value::Object(serde_json::Map::new());
        json::read(if self.body.is_null() { &none } else { &self.body }).map_err(|it| it.within("the request's body"))
    }
}

pub enum Reply {
    /// Null is an empty body.
    Content(Value),
    /// The host cuts the entries into pages, and shows each under `field`.
    Listing {
        field: &'static str,
        entries: Vec<Value>,
    },
    /// The host starts this job of the item, and answers with a long-running operation that follows it.
    Operation {
        job_type: &'static str,
        parameters: Value,
    },
    /// A long-running operation that has ended with this result, or with none if that is null.
    Finished {
        id: String,
        headers: Vec<(String, String)>,
        body: Value,
    },
    /// For an API that has its own statuses and errors. A null body is an empty one.
    Response {
        status: u16,
        headers: Vec<(String, String)>,
        body: Value,
    },
    Raw {
        status: u16,
        headers: Vec<(String, String)>,
        content: Vec<u8>,
    },
}

impl Reply {
    pub const DONE: Self = Self::Content(Value::Null);

    pub fn of(content: impl Serialize) -> Self {
        Self::Content(serde_json::json!(content))
    }

    /// Under `value`.
    pub fn list(entries: impl IntoIterator<Item = impl Serialize>) -> Self {
        Self::Listing { field: "value", entries: entries.into_iter().map(|it| serde_json::json!(it)).collect() }
    }

    pub fn finished(body: Value) -> Self {
        Self::Finished { id: crate::new_guid(), headers: Vec::new(), body }
    }

    pub fn file(content: Vec<u8>) -> Self {
        Self::Raw { status: 200, headers: Vec::new(), content }
    }
}
