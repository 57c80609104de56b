//! Real-Time Intelligence: eventhouses and their KQL databases, querysets, and eventstreams.
//!
//! They share a component because an eventstream's operators are KQL, and its rows reach a database in one transaction
//! with the mark of how far it has come.

mod check;
mod databases;
mod errors;
mod eventhouse;
mod eventstream;
mod kusto;
mod pipelines;
mod platform;
mod queryset;
mod results;

use plugin_sdk::catalog::{Amendment, Change, Item, Part};
use plugin_sdk::services::{Request, Response};
use plugin_sdk::tables::QueryableTable;
use plugin_sdk::{ItemType, Language, NoSettings, Outcome, Result, Service};
use serde_json::{Map, Value, json};

const EVENTHOUSE: &str = "Eventhouse";
const DATABASE: &str = "KQLDatabase";
const QUERYSET: &str = "KQLQueryset";
const EVENTSTREAM: &str = "Eventstream";

struct RealTime;

impl ItemType for RealTime {
    type Settings = NoSettings;

    fn prepare(item: &Item, _: NoSettings) -> Result<Value> {
        if item.item_type == DATABASE {
            databases::apply_definition(item)?;
        }
        Ok(json!({}))
    }

    fn accept(item: &Item, change: Change) -> Result<Amendment> {
        let is_valid =
            item.item_type == QUERYSET || item.name.chars().all(|it| it.is_alphanumeric() || "_.- ".contains(it));
        item.check_name(is_valid, "has only letters, digits, spaces, `_`, `.` and `-`")?;
        let state = match item.item_type.as_str() {
            EVENTHOUSE => eventhouse::state_after(item, &change)?,
            DATABASE => databases::state_after(item, &change)?,
            _ => change.refuse_payload(item).map(|()| None)?,
        };
        if item.item_type == DATABASE && !matches!(change, Change::Updated(_)) {
            databases::rehearse(item)?;
        }
        Ok(Amendment { state, parts: Vec::new() })
    }

    fn describe(item: &Item) -> Result<Value> {
        match item.item_type.as_str() {
            EVENTHOUSE => eventhouse::describe(item),
            DATABASE => databases::describe(item),
            _ => Ok(Value::Null),
        }
    }

    fn convert(item: &Item, format: &str) -> Result<Vec<Part>> {
        match (item.item_type.as_str(), format.to_lowercase().as_str()) {
            (QUERYSET, "json") | (EVENTSTREAM, "eventstream") => item.parts(|_| true),
            (DATABASE, "current") => databases::current_definition(item),
            _ => Err(item.unknown_format(format)),
        }
    }

    fn run(item: &Item, _: &str, parameters: Map<String, Value>) -> Outcome {
        let parameters = parameters.into();
        let result = if item.item_type == QUERYSET {
            queryset::run(item, &parameters)
        } else {
            eventstream::replay(item, &parameters)
        };
        result.map(|it| json!({ "returnValue": it })).into()
    }
}

impl Language for RealTime {
    fn tables(item: &Item) -> Result<Vec<QueryableTable>> {
        let table = |name: String, query| QueryableTable { schema: String::new(), name, query };
        if item.item_type == QUERYSET {
            return Ok(queryset::titles(item)?.into_iter().map(|it| table(it.clone(), it)).collect());
        }
        let names = platform::with_session(item, |session| session.reading(|| session.names()))?;
        Ok(names.into_iter().map(|it| table(it.clone(), kql_syntax::quoted_name(&it))).collect())
    }

    fn execute(item: &Item, text: &str) -> Result<()> {
        let mut all =
            if item.item_type == QUERYSET { queryset::results(item, text)? } else { results::of_script(item, text)? };
        all.pop().map_or(Ok(()), results::send)
    }
}

impl Service for RealTime {
    fn serve(request: Request) -> Result<Response> {
        if request.item.item_type == EVENTSTREAM { eventstream::receive(&request) } else { kusto::serve(&request) }
    }
}

use pipelines::{AzureDataExplorerCommand, KustoQueryLanguage};

impl plugin_sdk::Checker for RealTime {
    fn check(item: &Item, report: &mut plugin_sdk::checks::Report) -> Result<()> {
        check::check(item, report)
    }

    fn check_query(item: &Item, text: &str, report: &mut plugin_sdk::checks::Report) -> Result<()> {
        check::check_query(item, text, report);
        Ok(())
    }
}

plugin_sdk::export_checker!(RealTime);
plugin_sdk::export_item_type!(RealTime);
plugin_sdk::export_language!(RealTime);
plugin_sdk::export_service!(RealTime);
plugin_sdk::export_routes!(eventstream::Streams);
plugin_sdk::export_reactor!(eventstream::Streams);
plugin_sdk::export_connector!(pipelines::Databases);
plugin_sdk::export_activity!(AzureDataExplorerCommand, KustoQueryLanguage);
