//! Eventstreams. Events are committed to a topic as they arrive, and each destination follows it at its own pace.
//!
//! ```text
//! HTTP, or a file ─▶ topic ─▶ the operators, as KQL over a span of arrival times ─▶ a destination, and its mark
//! ```

mod definition;
mod delivery;
mod operators;
mod routes;
mod topic;
mod windows;

use crate::errors::of_kql;
use crate::platform::{self, microseconds};
use definition::Node;
pub use definition::{FILE, Topology};
use plugin_data::{documents, staged};
use plugin_sdk::catalog::Item;
use plugin_sdk::files::{self, File};
use plugin_sdk::reactions::{Event, Reaction};
use plugin_sdk::rows::{self, DelimitedFormat, Format, ParquetFormat, RowStream};
use plugin_sdk::services::{Request, Response};
use plugin_sdk::{Error, Reactor, Result, clock, json};
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;

pub struct Streams;

/// Of Event Hubs, for a request with several events.
const BATCH: &str = "application/vnd.microsoft.servicebus.json";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Batched {
    body: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Replay {
    source: Option<String>,
    file: Option<String>,
}

/// As Event Hubs' REST API does.
pub fn receive(request: &Request) -> Result<Response> {
    let hub = request.path.strip_suffix("/messages").filter(|_| request.method == "POST");
    let hub = hub.ok_or_else(|| Error::unsupported("an eventstream takes only `POST /SOURCE/messages`"))?;
    let topology = Topology::of(&request.item)?;
    let source =
        topology.source(&percent_encoding::percent_decode_str(&hub[1.min(hub.len())..]).decode_utf8_lossy())?;
    let events = if request.header("content-type").is_some_and(|it| it.starts_with(BATCH)) {
        let all: Vec<Batched> = serde_json::from_slice(&request.body).map_err(Error::invalid)?;
        staged("the events", Vec::from_iter(all.into_iter().map(|it| it.body)).join("\n").as_bytes())?
    } else {
        staged("the events", &request.body)?
    };
    let refusal = |error: kql_values::Error| {
        if error.kind == kql_values::ErrorKind::Failed { Error::invalid(error) } else { of_kql(error) }
    };
    topic::append(&request.item, &source.name, documents(&events)?).map_err(refusal)?;
    Ok(Response { wakes: true, ..Response::empty(201) })
}

/// Sends files to sources, and waits until their last window has closed. Gives the number of events by source.
pub fn replay(item: &Item, parameters: &Value) -> Result<Value> {
    let (topology, Replay { source, file }) = (Topology::of(item)?, json::read(parameters)?);
    let sources = source.map_or(Ok(Vec::from_iter(&topology.sources)), |it| topology.source(&it).map(|it| vec![it]))?;
    if file.is_some() && sources.len() != 1 {
        return Err(Error::invalid("`file` needs a `source`, since the eventstream has several"));
    }
    let mut counts = serde_json::Map::new();
    for source in sources {
        for file in replayed_files(item, source, file.as_deref())? {
            let count = topic::append(item, &source.name, events_in(&file)?).map_err(of_kql)?;
            counts.insert(
                source.name.clone(),
                json!(count + counts.get(&source.name).and_then(Value::as_u64).unwrap_or(0)),
            );
        }
    }
    if counts.is_empty() {
        return Err(Error::invalid(format!("`{}` has no file to replay", item.name))
            .with_hint("put one at `Files/SOURCE.json` in its folder, or give `--param file=` a URL in OneLake"));
    }
    while let Some(due) =
        delivery::deliver(item, &topology)?.into_iter().try_fold(None, |due, it| it.1.map(|it| it.max(due)))?
    {
        clock::sleep(Duration::from_micros(microseconds(due - platform::now()).max(0).unsigned_abs()))?;
    }
    Ok(counts.into())
}

/// The one at the URL, or else those in the item's `Files` that are named for the source.
fn replayed_files(item: &Item, source: &Node, url: Option<&str>) -> Result<Vec<File>> {
    if let Some(url) = url {
        let (root, path) = plugin_data::locate(item, url)
            .unwrap_or_else(|| Err(Error::invalid(format!("`{url}` is not a URL of OneLake"))))?;
        return Ok(vec![root.open(&path)?]);
    }
    let root = files::open_item_root(&item.id, "Files")?;
    let is_meant = |path: &str| path.rsplit_once('.').is_some_and(|it| it.0.eq_ignore_ascii_case(&source.name));
    root.entries("", false)?.iter().filter(|it| is_meant(&it.path)).map(|it| root.open(&it.path)).collect()
}

fn events_in(file: &File) -> Result<RowStream> {
    let rows = match file.label().to_lowercase().rsplit('.').next() {
        Some("json" | "jsonl" | "ndjson") => return documents(file),
        Some("parquet") => plugin_data::decode(file, &Format::Parquet(ParquetFormat { codec: "none".into() }))?,
        Some("csv") => plugin_data::decode(
            file,
            &Format::Delimited(DelimitedFormat { header: true, ..plugin_data::delimited(Some(','), true) }),
        )?,
        _ => return Err(Error::unsupported(format!("{} is not JSON, CSV or Parquet by its name", file.label()))),
    };
    let paths = Vec::from_iter(rows.columns().into_iter().map(|it| vec![it.name.trim().to_owned()]));
    if let Some(at) = (1..paths.len()).find(|at| paths[*at][0] == format!("Prop_{at}")) {
        return Err(Error::invalid(format!("column {} of {} has no name", at + 1, file.label()))
            .with_hint("the first row must be the header, with no title above it"));
    }
    if let [only] = &paths.concat()[..]
        && only.contains([';', '\t', '|'])
    {
        return Err(Error::invalid(format!(
            "{} must have commas between its columns, and its header is `{only}`",
            file.label()
        )));
    }
    rows::nest(rows, &paths)
}

impl Reactor for Streams {
    fn react(item: &Item, _: &[Event]) -> Result<Reaction> {
        let retry = platform::now() + 5 * kql_values::time::SECOND;
        let due = |(name, outcome): (String, Result<Option<i64>>)| {
            outcome.unwrap_or_else(|error| {
                if topic::note_failure(item, &name, Some(&error.message)).unwrap_or(true) {
                    plugin_sdk::log!("`{}` cannot deliver to `{name}`: {}", item.name, error.message);
                }
                (error.kind != plugin_sdk::ErrorKind::Unsupported).then_some(retry)
            })
        };
        let wake_at =
            delivery::deliver(item, &Topology::of(item)?)?.into_iter().filter_map(due).min().map(microseconds);
        Ok(Reaction { activations: Vec::new(), listens: false, wake_at })
    }
}
