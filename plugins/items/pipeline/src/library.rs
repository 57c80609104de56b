//! Library variables. Each is read on first use, so a broken reference fails only the expressions that need it.

use crate::names;
use crate::value_type::{ValueType, type_name};
use indexmap::IndexMap;
use plugin_sdk::{Error, Result, catalog, json};
use serde::Deserialize;
use serde_json::Value;
use std::cell::OnceCell;

/// One entry of a pipeline's `libraryVariables`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LibraryVariable {
    pub library_name: String,
    variable_name: String,
    #[serde(default, rename = "type")]
    value_type: Value,
    #[serde(skip)]
    value: OnceCell<Result<Value>>,
}

#[derive(Deserialize)]
struct Properties {
    variables: IndexMap<String, Variable>,
}

#[derive(Deserialize)]
struct Variable {
    #[serde(default)]
    value: Value,
}

impl LibraryVariable {
    pub fn value(&self) -> Result<Value> {
        self.value.get_or_init(|| self.fetch()).clone()
    }

    fn fetch(&self) -> Result<Value> {
        let library = catalog::find(None, &self.library_name, "VariableLibrary")?;
        let failed = |message| Error::failed(message).within(format_args!("library `{}`", library.name));
        let Properties { variables } = library.properties()?;
        let (_, Variable { value }) = names::find(&variables, "variable", &self.variable_name).map_err(failed)?;
        // References to items and connections have types of their own, and pass as they are.
        let Ok(wanted) = json::read::<ValueType>(&self.value_type) else { return Ok(value.clone()) };
        if value == "" {
            return Ok(wanted.blank());
        }
        wanted.convert(value.clone()).ok_or_else(|| {
            let (name, held) = (&self.variable_name, type_name(value));
            failed(format!("variable `{name}` holds a value of type {held}, but the pipeline declares {wanted:?}"))
        })
    }
}
