//! Changes the catalog as a client would, with the job's principal.

use crate::records::Transaction;
use crate::wit::control as wit;
use crate::{Result, json};
use serde_json::Value;

pub use wit::{Definition, File, amend, definitions, forget_downloads, remove_shortcut};

impl Definition {
    /// Fails if its files may be out of date, and so must not be copied anywhere.
    pub fn check_exported(&self) -> Result<()> {
        let subject = || format!("`{}.{}` cannot be exported", self.name, self.item_type);
        self.fault.clone().map_or(Ok(()), |fault| Err(fault.within(subject())))
    }
}

/// What happens to one workspace, all at once.
#[derive(Default)]
pub struct Batch {
    /// Each replaces the item that has its id, or else is created with that id.
    pub put: Vec<Definition>,
    pub remove: Vec<String>,
    /// In the files, each first id that is a whole quoted string becomes the second.
    pub references: Vec<(String, String)>,
    pub transaction: Transaction,
}

impl Batch {
    pub fn apply(self, workspace_id: &str) -> Result<()> {
        let Self { put, remove, references, transaction: Transaction(transaction) } = self;
        wit::apply(&wit::Batch { workspace_id: workspace_id.into(), put, remove, references, transaction })
    }
}

/// Calls a route of Fabric's API, such as `/v1/workspaces`. A null body is none.
pub fn call(method: &str, path: &str, body: &Value) -> Result<Value> {
    json::parse(&wit::call(method, path, &body.to_string())?)
}

pub fn get(path: &str) -> Result<Value> {
    call("GET", path, &Value::Null)
}

/// Every entry of a listing.
pub fn list(path: &str) -> Result<Vec<Value>> {
    json::read(&get(path)?["value"])
}

/// As `shortcuts.metadata.json` has them.
pub fn shortcuts(item_id: &str) -> Result<Vec<Value>> {
    json::read(&json::parse(&wit::shortcuts(item_id)?)?)
}

pub fn put_shortcut(item_id: &str, shortcut: &Value) -> Result<()> {
    wit::put_shortcut(item_id, &shortcut.to_string())
}
