//! Gives a run's parameters their values: the caller's, else the defaults.
//!
//! One with neither is left out, and fails only the expression that reads it.

use crate::definition::Declaration;
use crate::names;
use crate::value_type::{ValueType, type_name};
use indexmap::IndexMap;
use masking::Secrets;
use plugin_sdk::{Error, ErrorKind, Result};
use serde_json::{Map, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    User,
    Pipeline,
}

pub fn bind(
    declared: &IndexMap<String, Declaration>,
    given: Map<String, Value>,
    caller: Caller,
) -> Result<(Map<String, Value>, Secrets)> {
    let mut arguments = vec![None; declared.len()];
    for (name, value) in given {
        match names::find(declared, "parameter", &name) {
            Ok((index, _)) => arguments[index] = Some(value),
            // As in Fabric. Real wrappers pass parameters that their child has dropped.
            Err(_) if caller == Caller::Pipeline => {}
            Err(message) => return Err(Error::invalid(message).with_hint("correct its name, or leave it out")),
        }
    }
    let (mut values, mut secrets) = (Map::new(), Secrets::default());
    for ((name, declaration), argument) in declared.iter().zip(arguments) {
        let Some(mut value) = argument.or_else(|| declaration.default_value.clone()) else { continue };
        secrets.add_marked(&value);
        if let Some(secret) = masking::unmark(&value) {
            value = secret.into();
        }
        let converted = declaration.value_type.convert(value.clone());
        let value = converted.ok_or_else(|| mismatch(name, declaration.value_type, &secrets.hide(&value), caller))?;
        if let (ValueType::SecureString, Value::String(secret)) = (declaration.value_type, &value) {
            secrets.add(secret);
        }
        values.insert(name.clone(), value);
    }
    Ok((values, secrets))
}

fn mismatch(name: &str, wanted: ValueType, value: &Value, caller: Caller) -> Error {
    let given = match value {
        Value::String(text) => format!("`{}`", dotnet_format::excerpt(text)),
        other => format!("a value of type {}", type_name(other)),
    };
    let kind = if caller == Caller::User { ErrorKind::Invalid } else { ErrorKind::Failed };
    Error::new(kind, "BadRequest", format!("parameter `{name}` has type {wanted:?} and cannot take {given}"))
        .with_hint(format!("pass {}", wanted.example()))
}
