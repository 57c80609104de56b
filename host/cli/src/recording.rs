//! A run as the portal and a report show it: its nodes, and apart from them what is large or may be out of date.

use crate::report::Failure;
use muslin_catalog::Item;
use muslin_error::{Error, OrFail, Result};
use muslin_jobs::{NodeId, Record};
use muslin_runtime::{Actor, Host, Reply};
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use uuid::Uuid;

/// The name of the route with which a plugin tells an item's parameters and steps.
const OUTLINE: &str = "outline";

const SCRIPT: &str = include_str!("../../../portal/dist/report.js");
const STYLE: &str = include_str!("../../../portal/dist/report.css");

/// Times are in milliseconds.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown<'a> {
    id: NodeId,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<NodeId>,
    name: &'a str,
    r#type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    started: f64,
    #[serde(flatten)]
    job: Option<Job<'a>>,
    #[serde(flatten)]
    end: End<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Job<'a> {
    job_id: Uuid,
    job_type: &'a str,
    item_id: Uuid,
}

#[derive(Serialize)]
#[serde(untagged)]
enum End<'a> {
    Open {
        status: &'static str,
    },
    Reached {
        status: muslin_jobs::Status,
        ended: f64,
        attempts: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        rows: Option<u64>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        mocked: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<Failure<'a>>,
    },
}

#[derive(Serialize)]
pub struct Recording<'a> {
    now: f64,
    nodes: Vec<Shown<'a>>,
}

fn milliseconds(time: chrono::DateTime<chrono::Utc>) -> f64 {
    time.timestamp_micros() as f64 / 1000.0
}

impl<'a> Recording<'a> {
    pub fn new(host: &Host, records: &'a [Record]) -> Self {
        let shown = |Record { node, end }: &'a Record| Shown {
            id: node.id,
            parent: node.parent,
            name: &node.name,
            r#type: &node.kind,
            label: node.label.as_deref(),
            started: milliseconds(node.started),
            job: node.run.as_ref().map(|it| Job { job_id: it.job_id, job_type: &it.job_type, item_id: it.item_id }),
            end: end.as_ref().map_or(End::Open { status: "Running" }, |(ended, ending)| End::Reached {
                status: ending.status,
                ended: milliseconds(*ended),
                attempts: ending.attempts,
                rows: Some(node.rows.load(Relaxed)).filter(|it| *it > 0),
                mocked: node.is_mocked.load(Relaxed),
                error: ending.outcome.error.as_ref().map(Failure::from),
            }),
        };
        Self { now: milliseconds(host.jobs.now()), nodes: records.iter().map(shown).collect() }
    }
}

pub fn details(record: &Record) -> Value {
    let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap_or_default();
    let texts = record.end.as_ref().map(|(_, it)| (parsed(&it.input), parsed(&it.outcome.output)));
    let (input, output) = texts.unwrap_or_default();
    json!({"input": input, "output": output})
}

/// Null if the item's plugin has no such route, or cannot read the definition. A run or a check says why not.
pub async fn outline(host: &Arc<Host>, actor: &Actor, item: &Arc<Item>) -> Value {
    let is_it = |it: &muslin_runtime::Route| it.name == OUTLINE && it.item_type == item.item_type;
    let Some(plugin) = host.registry.plugins.iter().find(|it| it.manifest.routes.iter().any(is_it)) else {
        return Value::Null;
    };
    match host.handle(actor, item, plugin.clone(), muslin_runtime::request(OUTLINE, item)).await {
        Ok(Reply::Content(text)) => serde_json::from_str(&text).unwrap_or_default(),
        _ => Value::Null,
    }
}

/// With all that the portal would ask the server for.
pub async fn whole(host: &Arc<Host>, actor: &Actor, records: &[Record]) -> Value {
    let (view, mut outlines) = (host.catalog.view(), Map::new());
    for id in BTreeSet::from_iter(records.iter().filter_map(|it| Some(it.node.run.as_ref()?.item_id))) {
        let Some(item) = view.items.get(&id) else { continue };
        outlines.insert(id.to_string(), outline(host, actor, item).await);
    }
    let mut recording = json!(Recording::new(host, records));
    recording["details"] = Map::from_iter(records.iter().map(|it| (it.node.id.to_string(), details(it)))).into();
    recording["outlines"] = outlines.into();
    recording
}

/// `entries` is an array of objects, each with a `name`, a `recording`, and for a test its `failures`.
pub fn write_report(path: &Path, entries: &Value) -> Result<()> {
    // No text of a user's can then end the element that holds it.
    let (data, nonce) = (entries.to_string().replace('<', "\\u003c"), Uuid::new_v4().simple());
    let policy = format!("default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; img-src data:");
    let page = format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><title>Muslin report</title>\
         <style>{STYLE}</style></head><body><div id=\"root\"></div>\n\
         <script id=\"data\" type=\"application/json\">{data}</script>\n\
         <script nonce=\"{nonce}\">{SCRIPT}</script></body></html>\n"
    );
    save_report(path, &page)
}

pub fn save_report(path: &Path, text: &str) -> Result<()> {
    let written = std::fs::create_dir_all(path.with_file_name("")).and_then(|()| std::fs::write(path, text));
    written.or_fail(path.display()).map_err(|it: Error| it.within("cannot write the report"))
}
