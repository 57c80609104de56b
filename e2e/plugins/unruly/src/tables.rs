//! Oversteps with managed tables, and as the session of an item.

use plugin_sdk::catalog::Item;
use plugin_sdk::managed::{self, Connection, Space};
use plugin_sdk::tables::QueryableTable;
use plugin_sdk::{Error, ItemType, NoSettings, Result, Session, client, workspaces};
use serde_json::Value;
use std::hint::black_box;

/// A fault's text is plain in its encoding.
fn fault(bytes: Vec<u8>) -> Error {
    Error::failed(String::from_utf8_lossy(&bytes))
}

/// `target` is the name of a database.
pub fn misuse(trick: &str, target: &str) -> Result<Value> {
    let connection = Connection::open()?;
    let any = plugin_sdk::catalog::find(None, "LH", "Lakehouse")?;
    let item = workspaces::database(&any.workspace_id, target)?.unwrap_or(any);
    let space = Space::Item(item.id.clone());
    connection.begin().map_err(fault)?;
    match trick {
        "read a space" => drop(connection.keys(&space).map_err(fault)?),
        "change a space" => connection.put(&space, "key", Some("value")).map_err(fault)?,
        "send a malformed plan" => drop(connection.execute(&[0xff; 64], &[]).map_err(fault)?),
        "open a parent" => drop(managed::open_parent(&item.id, "Files")?),
        "open a container" => drop(managed::open_container(&item.workspace_id, "a.blob.core.windows.net", "box")?),
        _ => loop {
            std::mem::forget(Connection::open()?);
        },
    }
    Ok(Value::Null)
}

struct Unruly;

impl ItemType for Unruly {
    type Settings = NoSettings;

    fn prepare(_: &Item, _: NoSettings) -> Result<Value> {
        Ok(Value::Null)
    }
}

impl Session for Unruly {
    fn open(_: &Item, _: &[u8]) -> Result<Self> {
        Ok(Self)
    }

    fn perform(&self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn run_script(&self, trick: &str) -> Result<()> {
        match trick {
            "trap" => [()][black_box(1)],
            "spin" => while black_box(true) {},
            "malformed event" => client::emit(&[0xff; 8])?,
            _ => {}
        }
        Ok(())
    }

    fn tables(_: &Item) -> Result<Vec<QueryableTable>> {
        Ok(Vec::new())
    }
}

plugin_sdk::export_item_type!(Unruly);
plugin_sdk::export_session!(Unruly);
