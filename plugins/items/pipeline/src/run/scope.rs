//! Evaluates an activity's settings against the state of the run.

use super::frame::Iteration;
use super::{Run, Task};
use crate::names;
use crate::setting::{Fault, INVALID_TEMPLATE, Setting};
use crate::value_type::{ValueType, type_name};
use chrono::NaiveDateTime;
use pipeline_expression::{Reference, Scope};
use plugin_sdk::{Error, Result, clock, json};
use serde_json::Value;
use std::cell::Cell;

/// The run as one activity sees it.
pub(super) struct View<'a> {
    run: &'a Run<'a>,
    task: &'a Task<'a>,
    iteration: Option<&'a Iteration>,
    item: Option<&'a Value>,
    /// [`Scope`] passes on only a message, so the hint of a failed look-up waits here.
    hint: Cell<Option<String>>,
    /// Whether an expression has read the result of an activity that has `secureOutput`.
    has_read_secure: Cell<bool>,
}

impl Run<'_> {
    pub(super) fn view<'a>(&'a self, task: &'a Task) -> View<'a> {
        let iteration = task.iteration.and_then(|id| self.frames.get(&id)?.own.as_ref());
        View {
            run: self,
            task,
            iteration,
            item: iteration.map(|own| &own.item),
            hint: Cell::new(None),
            has_read_secure: Cell::new(false),
        }
    }
}

impl<'a> View<'a> {
    pub fn with_item(self, item: &'a Value) -> Self {
        Self { item: Some(item), ..self }
    }

    pub fn evaluate(&self, setting: &Setting) -> Result<Value> {
        setting.evaluate(self).map_err(|fault| self.explain(fault))
    }

    /// `key` is the setting's name in `typeProperties`.
    pub fn boolean(&self, setting: &Setting, key: &str) -> Result<bool> {
        let value = self.evaluate(setting)?;
        json::read(&value).map_err(|_| self.wrong_type(key, "a Boolean", &value))
    }

    pub fn array(&self, setting: &Setting, key: &str) -> Result<Vec<Value>> {
        match self.evaluate(setting)? {
            Value::Array(items) => Ok(items),
            other => Err(self.wrong_type(key, "an Array", &other)),
        }
    }

    pub fn wrong_type(&self, key: &str, wanted: &str, value: &Value) -> Error {
        Error::failed(format!("`typeProperties.{key}` must give {wanted}, not a value of type {}", type_name(value)))
            .with_code(INVALID_TEMPLATE)
            .within(&self.run.definition.file)
    }

    fn explain(&self, mut fault: Fault) -> Error {
        let mut hint = self.hint.take();
        // A message may quote part of a value, and part of a secret cannot be recognised.
        let mut is_secure = self.task.activity.privacy.secure_input || self.has_read_secure.get();
        let declared = &self.run.definition.parameters;
        for reference in fault.text.template.references() {
            let name = match reference {
                Reference::Parameter(name) => name,
                Reference::Variable(name) => {
                    is_secure |= self.run.variables.is_secure(&name);
                    continue;
                }
                _ => continue,
            };
            let found = names::position(declared, &name).and_then(|index| declared.get_index(index));
            let Some((name, declaration)) = found else { continue };
            if self.run.pipeline["parameters"].get(name).is_some() {
                is_secure |= declaration.value_type == ValueType::SecureString;
            } else {
                hint.get_or_insert_with(|| {
                    format!("parameter `{name}` has no default; pass `--param {name}=VALUE`, or set it in the caller")
                });
            }
        }
        if is_secure {
            fault.error.message = "the expression failed; the reason is hidden because its input is secure".to_owned();
        }
        Error { hint, ..Error::from(fault).within(&self.run.definition.file) }
    }
}

impl Scope for View<'_> {
    fn pipeline(&self) -> &Value {
        &self.run.pipeline
    }

    fn variable(&self, name: &str) -> Result<&Value, String> {
        self.run.variables.get(name)
    }

    fn activity(&self, name: &str) -> Result<&Value, String> {
        let id = self.run.definition.activity_id(name).ok_or_else(|| format!("there is no activity `{name}`"))?;
        let own = self.iteration.map(|own| &own.results).filter(|results| results.covers(id));
        let record = own.unwrap_or(&self.run.results).get(id);
        if record.is_some_and(|record| record.is_secure) {
            self.has_read_secure.set(true);
        }
        record.map(|record| record.value(&self.run.pipeline)).ok_or_else(|| {
            self.hint.set(Some(format!("make `{}` depend on `{name}`", self.task.activity.name)));
            format!("activity `{name}` has not ended yet")
        })
    }

    fn item(&self) -> Result<&Value, String> {
        self.item.ok_or_else(|| "item() has a value only inside a ForEach, or in a Filter's condition".to_owned())
    }

    fn library_variable(&self, alias: &str) -> Result<Value, String> {
        let (_, variable) = names::find(&self.run.definition.library_variables, "library variable", alias)?;
        variable.value().map_err(|error| {
            self.hint.set(error.hint);
            error.message
        })
    }

    fn now(&self) -> NaiveDateTime {
        clock::now().naive_utc()
    }

    fn random(&self) -> u64 {
        plugin_sdk::random()
    }
}
