//! What a plugin keeps of its own. An owner is an item's or a workspace's id, with which the record is deleted.

use crate::wit::records as wit;
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use wit::lock;

/// An item's record `{"paths": [...], "hint": "..."}`: only this plugin then writes at or under those paths, which
/// start with a storage root.
pub const RESERVED: &str = "$reserved";

/// The owner of what belongs to no item or workspace.
pub const TENANT: &str = "";

pub struct Record<T> {
    pub owner: String,
    /// Without the prefix that it was found by.
    pub key: String,
    pub value: T,
}

/// All of it is stored, or none.
pub struct Transaction(pub(crate) wit::Transaction);

fn parse<T: DeserializeOwned>(key: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::failed(format!("the record `{key}` cannot be read: {error}")))
}

pub fn get<T: DeserializeOwned>(owner: &str, key: &str) -> Result<Option<T>> {
    parse(key, &wit::get(owner, key)?)
}

/// Oldest first, of one owner or of all.
pub fn find<T: DeserializeOwned>(owner: Option<&str>, prefix: &str) -> Result<Vec<Record<T>>> {
    let record = |wit::Entry { owner, key, value }| {
        Ok(Record { owner, value: parse(&key, &value)?, key: key[prefix.len()..].to_owned() })
    };
    wit::find(owner, prefix)?.into_iter().map(record).collect()
}

/// Likewise without their keys.
pub fn values<T: DeserializeOwned>(owner: &str, prefix: &str) -> Result<Vec<T>> {
    Ok(find(Some(owner), prefix)?.into_iter().map(|it| it.value).collect())
}

pub fn put(owner: &str, key: &str, value: &impl Serialize) -> Result<()> {
    Transaction::default().put(owner, key, value).commit()
}

pub fn remove(owner: &str, key: &str) -> Result<()> {
    put(owner, key, &())
}

impl Default for Transaction {
    fn default() -> Self {
        Self(wit::Transaction { entries: Vec::new(), audit: Vec::new() })
    }
}

impl Transaction {
    pub fn put(&mut self, owner: &str, key: &str, value: &impl Serialize) -> &mut Self {
        let value = serde_json::json!(value).to_string();
        self.0.entries.push(wit::Entry { owner: owner.into(), key: key.into(), value });
        self
    }

    pub fn remove(&mut self, owner: &str, key: &str) -> &mut Self {
        self.put(owner, key, &())
    }

    /// `details` is an object. It needs the `tenant` capability.
    pub fn audit(&mut self, operation: &str, mut details: Value) -> &mut Self {
        details["Operation"] = operation.into();
        self.0.audit.push(details.to_string());
        self
    }

    pub fn commit(&self) -> Result<()> {
        wit::commit(&self.0)
    }
}
