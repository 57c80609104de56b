//! As much of Azure's Queue API as the reports of queued ingestion need. A message is a file, named by its time.

use super::blobs::root;
use crate::platform::now;
use base64::prelude::{BASE64_STANDARD, Engine};
use plugin_data::staged;
use plugin_sdk::catalog::Item;
use plugin_sdk::services::{Request, Response};
use plugin_sdk::{Error, Result, clock};
use serde_json::Value;

pub const FAILED: &str = "failed";
pub const SUCCEEDED: &str = "succeeded";

/// Marks a message that has been received and not deleted, and hides it for Azure's default time.
const TAKEN: &str = ".taken";
const HIDDEN_TICKS: i64 = 30 * kql_values::time::SECOND;

pub fn post(house: &Item, queue: &str, report: &Value) -> Result<()> {
    let (name, text) =
        (format!("{queue}/{:020}-{:x}", now(), plugin_sdk::random()), BASE64_STANDARD.encode(report.to_string()));
    root(house)?.publish(&[(name, &staged(queue, text.as_bytes())?)])
}

pub fn serve(request: &Request, queue: &str, rest: &[&str]) -> Result<Response> {
    let folder = root(&request.item)?.child(queue)?;
    match (request.method.as_str(), rest) {
        ("DELETE", [id]) => folder.remove(&[id.to_string(), format!("{id}{TAKEN}")]).map(|()| Response::empty(204)),
        ("GET", []) => {
            let all = if folder.entry("")?.is_some() { folder.entries("", false)? } else { Vec::new() };
            let text =
                |path: &str| Ok::<_, Error>(String::from_utf8_lossy(&folder.open(path)?.read(u64::MAX)?).into_owned());
            let is_hidden = |id: &str| {
                text(&format!("{id}{TAKEN}")).is_ok_and(|until| until.parse().is_ok_and(|it: i64| it > now()))
            };
            let count = request.parameter("numofmessages").and_then(|it| it.parse().ok()).unwrap_or(1);
            let mut messages = Vec::new();
            for entry in all.into_iter().filter(|it| !it.path.ends_with(TAKEN) && !is_hidden(&it.path)).take(count) {
                if request.parameter("peekonly").is_none() {
                    folder.publish(&[(
                        format!("{}{TAKEN}", entry.path),
                        &staged(queue, (now() + HIDDEN_TICKS).to_string().as_bytes())?,
                    )])?;
                }
                messages.push((text(&entry.path)?, entry.path));
            }
            Ok(listing(200, &messages))
        }
        (method, _) => Err(Error::unsupported(format!("{method} is not supported on a queue of reports"))),
    }
}

/// Each message's text, in Base64, and its id.
pub fn listing(status: u16, messages: &[(String, String)]) -> Response {
    let time = clock::now().format("%a, %d %b %Y %H:%M:%S GMT");
    let times =
        ["InsertionTime", "ExpirationTime", "TimeNextVisible"].map(|it| format!("<{it}>{time}</{it}>")).concat();
    let message = |(text, id): &(String, String)| {
        let [text, id] = [text, id].map(quick_xml::escape::escape);
        format!(
            "<QueueMessage><MessageId>{id}</MessageId>{times}<PopReceipt>{id}</PopReceipt><DequeueCount>1</DequeueCount><MessageText>{text}</MessageText></QueueMessage>"
        )
    };
    let all = String::from_iter(messages.iter().map(message));
    Response::new(
        status,
        "application/xml",
        format!(r#"<?xml version="1.0" encoding="utf-8"?><QueueMessagesList>{all}</QueueMessagesList>"#),
    )
}
