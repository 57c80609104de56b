//! A run's variables. Each is one slot for the whole run, shared by every branch and iteration.

use crate::definition::Declaration;
use crate::names;
use crate::value_type::{ValueType, type_name};
use indexmap::IndexMap;
use masking::MASK;
use plugin_sdk::{Error, Result};
use serde_json::{Map, Value};
use std::collections::BTreeSet;

pub struct Variables {
    slots: IndexMap<String, (ValueType, Value)>,
    changes: u64,
    /// The positions of those that a secure activity has written.
    secure: BTreeSet<usize>,
}

impl Variables {
    pub fn new(declared: &IndexMap<String, Declaration>) -> Self {
        let slot = |Declaration { value_type, default_value }: &Declaration| {
            (*value_type, default_value.clone().unwrap_or_else(|| value_type.blank()))
        };
        let slots = declared.iter().map(|(name, declared)| (name.clone(), slot(declared))).collect();
        Self { slots, changes: 0, secure: BTreeSet::new() }
    }

    pub fn get(&self, name: &str) -> Result<&Value, String> {
        names::find(&self.slots, "variable", name).map(|(_, (_, value))| value)
    }

    pub fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let (value_type, slot) = self.slot(name)?;
        if !value_type.holds(value) {
            let given = type_name(value);
            return Err(bad_request(format!(
                "variable `{name}` of type {value_type:?} cannot be set to a value of type {given}"
            ))
            .with_hint("convert the value with a function such as string(), int(), bool() or json()"));
        }
        if slot != value {
            slot.clone_from(value);
            self.changes += 1;
        }
        Ok(())
    }

    pub fn append(&mut self, name: &str, value: &Value) -> Result<()> {
        match self.slot(name)? {
            (_, Value::Array(items)) => items.push(value.clone()),
            (value_type, _) => {
                return Err(bad_request(format!("variable `{name}` of type {value_type:?} cannot be appended to"))
                    .with_hint("declare it as an Array"));
            }
        }
        self.changes += 1;
        Ok(())
    }

    /// How many times any variable has taken a new value.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn make_secure(&mut self, name: &str) {
        self.secure.extend(names::position(&self.slots, name));
    }

    pub fn is_secure(&self, name: &str) -> bool {
        names::position(&self.slots, name).is_some_and(|index| self.secure.contains(&index))
    }

    /// The final values, with the secure ones masked.
    pub fn into_values(self) -> Map<String, Value> {
        let shown = |index, value| if self.secure.contains(&index) { MASK.into() } else { value };
        self.slots.into_iter().enumerate().map(|(index, (name, (_, value)))| (name, shown(index, value))).collect()
    }

    fn slot(&mut self, name: &str) -> Result<&mut (ValueType, Value)> {
        let (index, _) = names::find(&self.slots, "variable", name).map_err(bad_request)?;
        Ok(&mut self.slots[index])
    }
}

fn bad_request(message: String) -> Error {
    Error::failed(message).with_code("BadRequest")
}
