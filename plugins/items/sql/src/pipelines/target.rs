//! Which database an activity or a dataset means: the one that its connection is bound to, or else the item it names.

use super::local::Local;
use crate::databases;
use plugin_sdk::catalog::{self, Item};
use plugin_sdk::connection::{self, Target};
use plugin_sdk::{Error, ErrorKind, Result, workspaces};
use serde::Deserialize;
use sql_transfer::{Dialect, Remote, Server, given};
use std::time::Duration;

const ENDPOINT: &str = "SQLEndpoint";

/// A pipeline may call any of them a `DataWarehouse`.
const ITEM_TYPES: [&str; 4] = ["Warehouse", "SQLDatabase", ENDPOINT, "Lakehouse"];

const GUID_LENGTH: usize = 36;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Store {
    pub linked_service: Service,
    pub connection_settings: Service,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Service {
    properties: Properties,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Properties {
    r#type: String,
    type_properties: Reference,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    workspace_id: String,
    /// An id, or the name of a database.
    artifact_id: Option<String>,
    endpoint: String,
}

impl Store {
    /// For an activity, whose connection may lead to a server.
    pub fn open(&self, database: &str, timeout: Duration) -> Result<Box<dyn Server>> {
        if !matches!(self.bound(connection::current())?, Some(Target::Url(_))) {
            return Ok(Box::new(Local::open(&self.item(database)?, timeout)?));
        }
        if Dialect::of_connection()? != Dialect::SqlServer {
            return Err(Error::unsupported("the activity is supported only on SQL Server and on SQL items").with_hint(
                "in muslin.toml, bind the connection to a `sqlserver://` URL, or with `item = \"NAME.Type\"`",
            ));
        }
        Ok(Box::new(Remote::open(database, timeout)?))
    }

    /// A stand-in is one database of a server: `database` may name another of its type beside it.
    pub fn item(&self, database: &str) -> Result<Item> {
        let item = match (self.bound(connection::stand_in_item())?, self.named()) {
            (Some(id), _) => {
                let bound = workspaces::item(&id)?;
                given(database)
                    .and_then(|name| find(Some(&bound.workspace_id), name, &bound.item_type).ok())
                    .unwrap_or(bound)
            }
            (None, Some(named)) => named.find()?,
            (None, None) => {
                return Err(Error::invalid("it names no SQL item, and no connection that is bound to a database")
                    .with_hint(
                        "in muslin.toml, bind the connection with `item = \"NAME.SQLDatabase\"`, or with `url`",
                    ));
            }
        };
        if databases::edition(&item).is_some() { Ok(item) } else { item.companion(ENDPOINT) }
    }

    fn named(&self) -> Option<&Properties> {
        let both = [&self.linked_service.properties, &self.connection_settings.properties];
        both.into_iter().find(|it| it.type_properties.artifact_id.is_some())
    }

    /// Beside an item, a connection holds only credentials, and needs no binding.
    fn bound<T>(&self, binding: Result<Option<T>>) -> Result<Option<T>> {
        let is_absent = |error: &Error| error.code == "ConnectionNotBound" || error.kind == ErrorKind::Unsupported;
        binding.or_else(|error| if self.named().is_some() && is_absent(&error) { Ok(None) } else { Err(error) })
    }
}

impl Properties {
    fn find(&self) -> Result<Item> {
        let Reference { workspace_id, artifact_id, endpoint } = &self.type_properties;
        let host = endpoint.trim().trim_start_matches("tcp:").split(',').next().unwrap_or_default();
        let reference = artifact_id.as_deref().unwrap_or_default().trim();
        let usual = match self.r#type.to_ascii_lowercase().as_str() {
            "fabricsqldatabase" => "SQLDatabase",
            "lakehouse" => "Lakehouse",
            kind if kind.contains("endpoint") => ENDPOINT,
            _ if host.contains(".database.") => "SQLDatabase",
            _ => "Warehouse",
        };
        let among_types = |workspace: Option<&str>, reference: &str| {
            let others = ITEM_TYPES.into_iter().filter(|other| *other != usual);
            others.fold(find(workspace, reference, usual), |found, other| {
                or_else(found, || find(workspace, reference, other))
            })
        };
        // A host that is the alias of a workspace decides. Any other means the job's own, as no workspace does.
        let at_host = given(host).and_then(|host| among_types(Some(host), reference).ok());
        if let Some(item) = at_host.filter(|item| among_types(None, reference).ok().is_none_or(|own| own.id != item.id))
        {
            return Ok(item);
        }
        or_else(among_types(given(workspace_id), reference), || among_types(given(workspace_id), host))
    }
}

/// Also by a database's name on Fabric, which is the item's name, a hyphen and its id there.
fn find(workspace: Option<&str>, reference: &str, item_type: &str) -> Result<Item> {
    let found = catalog::find(workspace, reference, item_type);
    let split = reference.len().checked_sub(GUID_LENGTH).and_then(|at| reference.split_at_checked(at));
    let Some((name, id)) = split.and_then(|(name, id)| Some((name.strip_suffix('-')?, id))) else { return found };
    let parts = [id, name].into_iter().filter(|_| plugin_sdk::guid(id).is_ok());
    parts.fold(found, |found, part| or_else(found, || catalog::find(workspace, part, item_type)))
}

/// If neither finds one, the error is the first's.
fn or_else(found: Result<Item>, next: impl FnOnce() -> Result<Item>) -> Result<Item> {
    match found {
        Err(first) if first.kind == ErrorKind::NotFound => {
            next().map_err(|error| if error.kind == ErrorKind::NotFound { first } else { error })
        }
        found => found,
    }
}
