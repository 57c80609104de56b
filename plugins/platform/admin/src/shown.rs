//! The fields that the host adds to items and workspaces wherever it shows them: domain, tags and label.

use plugin_sdk::Result;
use plugin_sdk::records::{self, Transaction};
use serde_json::{Map, Value};
use std::collections::HashMap;

const KEY: &str = "$shown";

/// By the id of an item or a workspace.
pub struct Shown(pub HashMap<String, Map<String, Value>>);

impl Shown {
    pub fn read() -> Result<Self> {
        Ok(Self(records::find(None, KEY)?.into_iter().map(|it| (it.owner, it.value)).collect()))
    }

    pub fn get(&self, owner: &str, field: &str) -> &Value {
        self.0.get(owner).and_then(|it| it.get(field)).unwrap_or(&Value::Null)
    }

    /// Null and an empty list remove the field.
    pub fn set(&mut self, change: &mut Transaction, owner: &str, field: &str, value: Value) {
        let fields = self.0.entry(owner.to_owned()).or_default();
        match value.is_null() || value.as_array().is_some_and(Vec::is_empty) {
            true => fields.remove(field),
            false => fields.insert(field.to_owned(), value),
        };
        change.put(owner, KEY, &Some(&*fields).filter(|it| !it.is_empty()));
    }

    pub fn added_to(&self, owner: &str, mut body: Value) -> Value {
        self.0.get(owner).into_iter().flatten().for_each(|(field, value)| body[field] = value.clone());
        plugin_sdk::json::without_nulls(body)
    }

    pub fn owners_with(&self, field: &str, is_meant: impl Fn(&Value) -> bool) -> Vec<String> {
        self.0.iter().filter(|(_, it)| it.get(field).is_some_and(&is_meant)).map(|it| it.0.clone()).collect()
    }
}
