//! A pipeline's definition, parsed and checked.
//!
//! Invariant: loading reads no other item and asks nothing about activity types, so it depends on one file alone.

mod compile;
mod graph;

use crate::library::LibraryVariable;
use crate::policy::Privacy;
use crate::setting::Setting;
use crate::value_type::ValueType;
use compile::{Compiler, Nesting, WrittenActivity};
use indexmap::IndexMap;
use plugin_sdk::catalog::Item;
use plugin_sdk::{Error, ErrorKind, Result};
use serde::Deserialize;
use serde_json::Value;
use std::collections::HashMap;
use std::ops::Range;

pub const FILE: &str = "pipeline-content.json";

/// Numbers every activity of a pipeline, with those inside a container directly after it.
pub type ActivityId = usize;

pub struct Definition {
    /// How messages name the file.
    pub file: String,
    pub parameters: IndexMap<String, Declaration>,
    pub variables: IndexMap<String, Declaration>,
    pub library_variables: IndexMap<String, LibraryVariable>,
    pub body: Body,
    /// By lower-case name.
    ids: HashMap<String, ActivityId>,
    /// A dependency on an activity that is not there. Published folders hold such fragments, so it stops a run from
    /// starting but not the item from loading.
    dangling: Option<Error>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Declaration {
    #[serde(rename = "type")]
    pub value_type: ValueType,
    pub default_value: Option<Value>,
}

/// Activities that may depend on one another: those of the pipeline, of a loop or of one branch.
pub struct Body {
    pub activities: Vec<Activity>,
    /// Theirs, and those of all that they contain.
    pub ids: Range<ActivityId>,
}

pub struct Activity {
    pub id: ActivityId,
    pub name: String,
    pub activity_type: String,
    pub action: Action,
    pub privacy: Privacy,
    /// The activities that it contains, at any depth.
    pub inner: Range<ActivityId>,
    pub dependencies: Vec<Dependency>,
    /// The positions in the body of those that depend on it, once for each dependency.
    pub dependents: Vec<usize>,
}

pub struct Dependency {
    /// A position in the same body.
    pub on: usize,
    /// Any one of these satisfies it.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Condition {
    Succeeded,
    Failed,
    Skipped,
    Completed,
}

pub enum Action {
    Inactive {
        mark_as: Condition,
    },
    SetVariable {
        name: String,
        value: Setting,
    },
    AppendVariable {
        name: String,
        value: Setting,
    },
    SetReturnValue {
        entries: Setting,
    },
    Filter {
        items: Setting,
        condition: Setting,
    },
    If {
        condition: Setting,
        if_true: Body,
        if_false: Body,
    },
    Switch {
        on: Setting,
        cases: IndexMap<String, Body>,
        default: Body,
    },
    ForEach {
        items: Setting,
        batch_count: usize,
        body: Body,
    },
    Until {
        condition: Setting,
        timeout: Setting,
        body: Body,
    },
    /// Anything that another plugin runs.
    Job {
        settings: Setting,
        policy: Setting,
    },
}

#[derive(Deserialize)]
struct File {
    properties: Properties,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Properties {
    activities: Vec<WrittenActivity>,
    parameters: IndexMap<String, Declaration>,
    variables: IndexMap<String, Declaration>,
    library_variables: IndexMap<String, LibraryVariable>,
}

impl Definition {
    /// Fails as `invalid` if the file cannot be read, and as `failed` if Fabric would refuse to save it.
    pub fn load(item: &Item) -> Result<Self> {
        let File { properties } = item.required_json_part(FILE)?;
        let file = item.file(FILE);
        Self::compile(properties, &file).map_err(|error| Error { kind: ErrorKind::Failed, ..error.within(&file) })
    }

    fn compile(properties: Properties, file: &str) -> Result<Self> {
        let Properties { activities, mut parameters, mut variables, library_variables } = properties;
        convert_defaults(&mut parameters, "parameter")?;
        convert_defaults(&mut variables, "variable")?;
        let mut compiler = Compiler::default();
        let body = compiler.body(activities, Nesting::default())?;
        let Compiler { ids, dangling } = compiler;
        Ok(Self { file: file.to_owned(), parameters, variables, library_variables, body, ids, dangling })
    }

    pub fn check_runnable(&self) -> Result<()> {
        self.dangling.clone().map_or(Ok(()), |error| Err(error.within(&self.file)))
    }

    pub fn activity_id(&self, name: &str) -> Option<ActivityId> {
        self.ids.get(&name.to_lowercase()).copied()
    }
}

fn convert_defaults(declared: &mut IndexMap<String, Declaration>, noun: &str) -> Result<()> {
    for (name, Declaration { value_type, default_value }) in declared {
        let Some(written) = default_value.take() else { continue };
        let is_blank = written == "";
        *default_value = if masking::unmark(&written).is_some() { Some(written) } else { value_type.convert(written) };
        if default_value.is_none() && !is_blank {
            return Err(refused(format!("the `defaultValue` of {noun} `{name}` is not {}", value_type.example())));
        }
    }
    Ok(())
}

/// A definition that Fabric would refuse to save.
fn refused(message: impl std::fmt::Display) -> Error {
    Error::failed(message).with_code("BadRequest")
}
