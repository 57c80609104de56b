//! What a client sets beside the definition: a `creationPayload`, or the `properties` of an update.
//!
//! Each is checked against its type's schema, and kept in the item's state under the names that its properties have.

use plugin_sdk::catalog::{self, Change, Item};
use plugin_sdk::{Error, ErrorKind, Result, clock, json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// Declares payloads, each of which refuses the keys that it lacks.
macro_rules! payloads {
    ($($declaration:item)*) => {$(
        #[derive(Deserialize, Serialize)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        $declaration
    )*};
}

/// Declares the values that a setting may have.
macro_rules! choices {
    ($($declaration:item)*) => {$(
        #[derive(Deserialize, PartialEq, Serialize)]
        $declaration
    )*};
}

payloads! {
    struct TwinFlow { digital_twin_builder_item_reference: Reference }
    struct Reference { reference_type: ReferenceType, item_id: String, workspace_id: String }
    struct DatabricksCatalog {
        catalog_name: String,
        databricks_workspace_connection_id: String,
        mirroring_mode: MirroringMode,
        storage_connection_id: Option<String>,
    }
    struct DatabricksCatalogUpdate {
        auto_sync: Option<AutoSync>,
        mirroring_mode: Option<MirroringMode>,
        storage_connection_id: Option<String>,
    }
    struct Snowflake { snowflake_database_name: Option<String>, connection_id: Option<String> }
    struct Snapshot { parent_warehouse_id: String, snapshot_date_time: Option<String> }
    struct SnapshotUpdate { snapshot_date_time: String }
}

choices! {
    enum ReferenceType { ById }
    enum MirroringMode { Full, Partial }
    enum AutoSync { Enabled, Disabled }
}

/// `None` leaves the state as it is.
pub fn state_after(item: &Item, change: &Change) -> Result<Option<Value>> {
    let now = clock::timestamp(clock::now());
    let stamps = match (item.item_type.as_str(), change) {
        ("WarehouseSnapshot", Change::Created(_)) => json!({"snapshotDateTime": now}),
        _ => Value::Null,
    };
    let given = match change {
        Change::Created(Value::Null) | Change::Updated(Value::Null) | Change::Redefined => None,
        Change::Created(payload) => created(item, payload).map_err(|error| error.within("`creationPayload`"))?,
        Change::Updated(properties) => updated(item, properties).map_err(|error| error.within("`properties`"))?,
    };
    if given.is_none() {
        change.refuse_payload(item)?;
    }
    let mut state: Map<String, Value> = item.state()?;
    let fields = [&stamps].into_iter().chain(&given).filter_map(Value::as_object).flatten();
    state.extend(fields.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), value.clone())));
    Ok((!state.is_empty()).then_some(state.into()))
}

/// `None` for a type that takes no payload.
fn created(item: &Item, payload: &Value) -> Result<Option<Value>> {
    let here = &item.workspace_id;
    match item.item_type.as_str() {
        "DigitalTwinBuilderFlow" => checked(payload, |TwinFlow { digital_twin_builder_item_reference: it }| {
            require(&it.workspace_id, &it.item_id, "DigitalTwinBuilder")
        }),
        "MirroredAzureDatabricksCatalog" => checked(payload, |_: &DatabricksCatalog| Ok(())),
        "SnowflakeDatabase" => checked(payload, |_: &Snowflake| Ok(())),
        "WarehouseSnapshot" => checked(payload, |it: &Snapshot| require(here, &it.parent_warehouse_id, "Warehouse")),
        _ => Ok(None),
    }
}

fn updated(item: &Item, properties: &Value) -> Result<Option<Value>> {
    match item.item_type.as_str() {
        "MirroredAzureDatabricksCatalog" => checked(properties, |_: &DatabricksCatalogUpdate| Ok(())),
        "WarehouseSnapshot" => checked(properties, |_: &SnapshotUpdate| Ok(())),
        _ => Ok(None),
    }
}

fn checked<T: DeserializeOwned + Serialize>(given: &Value, check: impl Fn(&T) -> Result<()>) -> Result<Option<Value>> {
    let payload = json::read(given)?;
    check(&payload).map(|()| Some(json!(payload)))
}

fn require(workspace: &str, id: &str, item_type: &str) -> Result<()> {
    catalog::find(Some(workspace), id, item_type).map(drop).map_err(|error| match error.kind {
        ErrorKind::Denied => error,
        _ => {
            Error::invalid(format!("the workspace has no {item_type} with the id `{id}`")).with_hint("create it first")
        }
    })
}
