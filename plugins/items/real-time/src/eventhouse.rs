//! An eventhouse: an address, and the databases that name it as their parent.

use crate::{DATABASE, databases};
use plugin_sdk::catalog::{Change, Item};
use plugin_sdk::{Error, Result, json, services, workspaces};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const SERVICE: &str = "kusto";
pub const INGESTION_PREFIX: &str = "ingest-";

/// Below 51, Fabric sells only these.
const CONSUMPTION_LEVELS: [f64; 9] = [0.0, 2.25, 4.25, 8.5, 13.0, 18.0, 26.0, 34.0, 50.0];

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Payload {
    minimum_consumption_units: Option<f64>,
}

pub fn state_after(item: &Item, change: &Change) -> Result<Option<Value>> {
    let Change::Created(given @ Value::Object(_)) = change else { return change.refuse_payload(item).map(|()| None) };
    let payload: Payload = json::read(given).map_err(|error| error.within("`creationPayload`"))?;
    if let Some(units) =
        payload.minimum_consumption_units.filter(|it| !CONSUMPTION_LEVELS.contains(it) && !(51.0..=322.0).contains(it))
    {
        return Err(Error::invalid(format!(
            "`minimumConsumptionUnits` is {units}, but must be one of {CONSUMPTION_LEVELS:?}, or from 51 to 322"
        )));
    }
    Ok(Some(json!(payload)))
}

pub fn describe(item: &Item) -> Result<Value> {
    let mut properties = addresses(item);
    properties["databasesItemIds"] = databases_of(item)?.into_iter().map(|it| it.id).collect();
    properties["minimumConsumptionUnits"] = item.state::<Payload>()?.minimum_consumption_units.unwrap_or(0.0).into();
    Ok(properties)
}

pub fn addresses(house: &Item) -> Value {
    let [query, ingestion] = ["", INGESTION_PREFIX].map(|it| format!("https://{}", services::host(house, it, SERVICE)));
    json!({ "queryServiceUri": query, "ingestionServiceUri": ingestion })
}

/// A database with no parent is its own eventhouse.
pub fn databases_of(house: &Item) -> Result<Vec<Item>> {
    let all = workspaces::items(&house.workspace_id)?.into_iter();
    Ok(all.filter(|it| it.item_type == DATABASE && databases::house(it).id == house.id).collect())
}

/// By its name, its id or an alias.
pub fn database(house: &Item, name: &str) -> Result<Option<Item>> {
    match plugin_sdk::catalog::find(Some(&house.workspace_id), name, DATABASE) {
        Err(error) if error.kind == plugin_sdk::ErrorKind::NotFound => Ok(None),
        found => Ok(Some(found?).filter(|it| databases::house(it).id == house.id)),
    }
}
