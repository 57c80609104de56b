//! Data agents: their configuration, in a draft and a published stage. No language model answers questions.
//!
//! Invariant: the item's definition is the only state, so Git and deployments carry whatever the API has set.

mod elements;
mod fewshots;
mod sources;
mod stage;

use plugin_sdk::catalog::{Amendment, Change, Item, Part};
use plugin_sdk::json::without_nulls;
use plugin_sdk::routes::{Reply, Request};
use plugin_sdk::{Error, ItemType, NoSettings, Result, Routes, records};
use serde_json::{Map, Value, json};
use sources::Source;
use stage::{CONFIG, PUBLISH_INFO, Stage, document};

struct DataAgent;

impl ItemType for DataAgent {
    type Settings = NoSettings;

    fn prepare(_: &Item, _: NoSettings) -> Result<Value> {
        Ok(json!({}))
    }

    fn accept(item: &Item, change: Change) -> Result<Amendment> {
        change.refuse_payload(item)?;
        for path in item.part_paths()?.iter().filter(|it| it.starts_with(CONFIG) && it.ends_with(".json")) {
            item.json_part::<Map<String, Value>>(path)?;
        }
        let mut parts = Vec::new();
        if matches!(change, Change::Created(_)) && item.is_blank()? {
            parts.push(Part::json(&format!("{CONFIG}data_agent.json"), &document("dataAgent/2.1.0", json!({}))));
            parts.push(Part::json(&Stage::draft(item).settings_path(), &stage::blank_settings()));
        }
        Ok(Amendment { state: None, parts })
    }

    fn describe(item: &Item) -> Result<Value> {
        let info = item.json_part::<Value>(PUBLISH_INFO)?;
        Ok(info.map_or(Value::Null, |it| without_nulls(json!({"publishedDescription": it["description"]}))))
    }
}

impl Routes for DataAgent {
    fn handle(request: Request) -> Result<Reply> {
        let item = &request.item;
        records::lock(&item.id)?;
        let (stage, route) = match request.route.strip_prefix("published-") {
            Some(route) => (Stage::published(item)?, route),
            None => (Stage::draft(item), request.route.as_str()),
        };
        let source = || Source::find(&stage, &request.id("source")?);
        Ok(match route {
            "settings" => Reply::of(stage.settings()?),
            "update-settings" => Reply::of(stage.update_settings(request.read()?)?),
            "publish" => Reply::of(stage::publish(item, request.read()?)?),
            "reset" => stage::reset(item).map(|()| Reply::DONE)?,
            "sources" => Reply::list(Source::all(&stage)?.iter().map(Source::shown).collect::<Result<Vec<_>>>()?),
            "source" => Reply::of(source()?.shown()?),
            "add-source" => Reply::of(Source::add(&stage, request.read()?)?.shown()?),
            "update-source" => Reply::of(source()?.update(request.read()?)?),
            "delete-source" => stage.remove(&source()?.folder).map(|()| Reply::DONE)?,
            "elements" => Reply::list(elements::children(&source()?, request.parameter("rootId"))?),
            "update-element" => Reply::of(elements::update(source()?, request.required("id")?, request.read()?)?),
            "delete-element" => elements::delete(source()?, request.required("id")?).map(|()| Reply::DONE)?,
            "ask" => {
                let error = Error::unsupported("asking a data agent a question is not supported");
                return Err(error.with_hint("it takes a language model; the agent's configuration can be read and set"));
            }
            _ => fewshots::handle(route, &request, &source()?)?,
        })
    }
}

/// An update changes only the fields that it gives.
fn assign(field: &mut Value, given: Option<String>) {
    if let Some(text) = given {
        *field = text.into();
    }
}

plugin_sdk::export_item_type!(DataAgent);
plugin_sdk::export_routes!(DataAgent);
