//! What a client sets beside the definition, and the `properties` that Fabric's API shows.
//!
//! Invariant: a definition that cannot be read fails no description, so that its item can still be listed.

use crate::{databases, project};
use plugin_sdk::catalog::{Change, Item};
use plugin_sdk::{Error, Result, addresses, clock, json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tsql_catalog::Edition;
use tsql_values::CollationName;

const DEFAULT_RETENTION_DAYS: u32 = 7;

/// An item from a Git folder has none of it.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    #[serde(alias = "collationType")]
    collation: Option<String>,
    backup_retention_days: Option<u32>,
    created_date: Option<String>,
    last_updated_time: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct WarehousePayload {
    /// `fab` and Git folders use the older name.
    #[serde(alias = "defaultCollation")]
    collation_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DatabasePayload {
    #[serde(rename = "creationMode")]
    _creation_mode: Option<String>,
    backup_retention_days: Option<u32>,
    collation: Option<String>,
}

impl State {
    /// The one that it was created with, or else its project's, or else Fabric's default.
    pub fn collation(&self, item: &Item, settings: &project::Settings) -> Result<CollationName> {
        let chosen = match &self.collation {
            _ if databases::edition(item) == Some(Edition::Endpoint) => None,
            Some(name) => Some(known_collation(name)?),
            None => project::collation(item, settings)?,
        };
        Ok(chosen.unwrap_or_else(|| default_collation(item)))
    }
}

pub fn collation(item: &Item, settings: &project::Settings) -> Result<CollationName> {
    item.state::<State>()?.collation(item, settings)
}

pub fn shown_collation(item: &Item, settings: &project::Settings) -> CollationName {
    collation(item, settings).unwrap_or_else(|_| default_collation(item))
}

fn default_collation(item: &Item) -> CollationName {
    match databases::edition(item) {
        Some(Edition::SqlDatabase) => CollationName::SQL_DEFAULT,
        _ => CollationName::BINARY,
    }
}

fn known_collation(name: &str) -> Result<CollationName> {
    CollationName::parse(name).map_err(|_| Error::unsupported(format!("the collation `{name}` is not supported")))
}

pub fn state_after(item: &Item, change: &Change) -> Result<State> {
    let now = Some(clock::timestamp(clock::now()));
    let state = match change {
        Change::Created(Value::Null) => State { created_date: now.clone(), ..State::default() },
        Change::Created(payload) => {
            State { created_date: now.clone(), ..created(item, payload).map_err(|it| it.within("`creationPayload`"))? }
        }
        _ => change.refuse_payload(item).and_then(|()| item.state())?,
    };
    Ok(State { last_updated_time: now, ..state })
}

fn created(item: &Item, payload: &Value) -> Result<State> {
    if databases::edition(item) == Some(Edition::Warehouse) {
        let WarehousePayload { collation_type: collation } = json::read(payload)?;
        let offered = [CollationName::BINARY, CollationName::CASE_INSENSITIVE].map(|it| it.to_string());
        return match &collation {
            Some(name) if !offered.iter().any(|it| it.eq_ignore_ascii_case(name)) => {
                Err(Error::invalid(format!("`collationType` is `{name}`, but must be `{}`", offered.join("` or `"))))
            }
            _ => Ok(State { collation, ..State::default() }),
        };
    }
    if let Some(mode) = payload["creationMode"].as_str().filter(|mode| !mode.eq_ignore_ascii_case("New")) {
        return Err(Error::unsupported(format!("`creationMode` is `{mode}`, and only `New` is supported")));
    }
    let DatabasePayload { backup_retention_days, collation, .. } = json::read(payload)?;
    if let Some(days) = backup_retention_days.filter(|days| !(1..=35).contains(days)) {
        return Err(Error::invalid(format!("`backupRetentionDays` is {days}, but must be 1 to 35")));
    }
    collation.as_deref().map(known_collation).transpose()?;
    Ok(State { collation, backup_retention_days, ..State::default() })
}

pub fn of(item: &Item) -> Result<Value> {
    let (edition, state) = (databases::edition(item), item.state::<State>()?);
    if edition == Some(Edition::Endpoint) {
        return Ok(Value::Null);
    }
    let (server, collation) = (addresses::sql_server(item), shown_collation(item, &Default::default()).to_string());
    if edition == Some(Edition::Warehouse) {
        // Git records no times, so one that was loaded from a folder has that of its first description.
        let updated = state.last_updated_time.unwrap_or_else(|| clock::timestamp(clock::now()));
        return Ok(json!({
            "connectionInfo": server,
            "connectionString": server,
            "createdDate": state.created_date.as_ref().unwrap_or(&updated),
            "lastUpdatedTime": updated,
            "collationType": collation,
            "creationMode": "New",
        }));
    }
    let (server, database) = (if server.contains(',') { server } else { server + ",1433" }, databases::name(item));
    let is_plain = !database.contains([';', '=', '"', '\'']);
    let catalog = if is_plain { database.clone() } else { format!("\"{}\"", database.replace('"', "\"\"")) };
    let connection = format!("Data Source={server};Initial Catalog={catalog};Encrypt=True");
    Ok(json!({
        "connectionInfo": connection,
        "connectionString": connection,
        "databaseName": database,
        "serverFqdn": server,
        "backupRetentionDays": state.backup_retention_days.unwrap_or(DEFAULT_RETENTION_DAYS),
        "collation": collation,
    }))
}
