//! Items as the databases that a session sees.

use crate::{errors, project, properties};
use plugin_sdk::catalog::Item;
use plugin_sdk::{Error, ErrorKind, Result, workspaces};
use serde::Deserialize;
use serde_json::{Value, json};
use tsql_catalog::Edition;
use tsql_session::DatabaseItem;
use tsql_values::CollationName;

const ENDPOINT: &str = "SQLEndpoint";

#[derive(Deserialize)]
struct Prepared {
    collation: String,
}

/// What `prepare` returns.
pub fn prepared(collation: CollationName) -> Value {
    json!({"collation": collation.to_string()})
}

/// `None` for an item of another plugin.
pub fn edition(item: &Item) -> Option<Edition> {
    match item.item_type.as_str() {
        "Warehouse" => Some(Edition::Warehouse),
        "SQLDatabase" => Some(Edition::SqlDatabase),
        ENDPOINT => Some(Edition::Endpoint),
        _ => None,
    }
}

/// As in Fabric, that of a SQL database ends in its id.
pub fn name(item: &Item) -> String {
    if edition(item) == Some(Edition::SqlDatabase) { format!("{}-{}", item.name, item.id) } else { item.name.clone() }
}

pub fn parent(item: &Item) -> Result<Option<Item>> {
    item.parent_id.as_deref().map(workspaces::item).transpose()
}

/// The SQL database whose tables an endpoint shows.
fn mirrored(item: &Item) -> Result<Option<Item>> {
    Ok(parent(item)?.filter(|parent| edition(parent) == Some(Edition::SqlDatabase)))
}

/// With its project applied.
pub fn ready(item: &Item) -> Result<DatabaseItem> {
    mirrored(item)?.map(|source| source.properties::<Prepared>()).transpose()?;
    with_collation(item, CollationName::parse(&item.properties::<Prepared>()?.collation).map_err(errors::of_sql)?)
}

/// Whether its project has been applied or not.
pub fn as_it_is(item: &Item) -> Result<DatabaseItem> {
    with_collation(item, properties::shown_collation(item, &project::Settings::default()))
}

pub fn with_collation(item: &Item, collation: CollationName) -> Result<DatabaseItem> {
    let edition = edition(item).ok_or_else(|| Error::invalid(format!("a {} takes no T-SQL", item.item_type)))?;
    let mirrors = mirrored(item)?.map(|source| source.id);
    Ok(DatabaseItem { id: item.id.clone(), name: name(item), edition, collation, mirrors })
}

/// The item that a name means in a session with `home`. Only from a SQL database is another one more than its mirror.
pub fn find(home: &Item, name: &str) -> Result<Option<Item>> {
    match workspaces::database(&home.workspace_id, name)?.filter(|item| edition(item).is_some()) {
        Some(item) if edition(&item) == Some(Edition::SqlDatabase) && edition(home) != edition(&item) => {
            match item.companion(ENDPOINT) {
                Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
                mirror => mirror.map(Some),
            }
        }
        found => Ok(found),
    }
}

/// Fabric has one server for a workspace's SQL databases, and another for its warehouses and endpoints.
pub fn beside(home: &Item) -> Result<Vec<Item>> {
    let server = |item: &Item| edition(item).map(|edition| edition == Edition::SqlDatabase);
    Ok(workspaces::items(&home.workspace_id)?.into_iter().filter(|item| server(item) == server(home)).collect())
}
