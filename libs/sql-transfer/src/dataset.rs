//! The table that a dataset names, and the session on its database.

use crate::{Dialect, given};
use plugin_sdk::connectors::Request;
use plugin_sdk::databases::Session;
use plugin_sdk::{Error, Result};
use serde::Deserialize;
use std::time::Duration;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Definition {
    type_properties: Dataset,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Dataset {
    pub database: String,
    schema: String,
    table: String,
    /// The older spelling: schema and table together, as SQL writes them.
    table_name: String,
}

pub struct Table {
    pub schema: Option<String>,
    pub name: String,
}

impl Dataset {
    pub fn of(request: &Request) -> Result<Self> {
        Ok(request.dataset::<Definition>()?.type_properties)
    }

    pub fn table(&self) -> Result<Table> {
        let schema = given(&self.schema).map(str::to_owned);
        let parts = given(&self.table).map_or_else(|| parts(self.table_name.trim()), |name| vec![name.to_owned()]);
        match &parts[..] {
            [name] if name.is_empty() => Err(Error::invalid("the dataset names no `table`")),
            [name] => Ok(Table { schema, name: name.clone() }),
            [schema, name] => Ok(Table { schema: Some(schema.clone()), name: name.clone() }),
            _ => Err(Error::invalid(format!("`tableName` is `{}`, not `schema.table`", self.table_name))),
        }
    }

    pub fn open(&self, timeout: Duration) -> Result<Session> {
        open(&self.database, timeout)
    }
}

pub(crate) fn open(database: &str, timeout: Duration) -> Result<Session> {
    Session::open(given(database), timeout.as_millis().try_into().unwrap_or(u64::MAX))
}

impl Table {
    pub fn missing(&self) -> Error {
        Error::not_found(format!("the table {} does not exist", self.sql(Dialect::Standard)))
            .with_hint("names match by letter case too")
    }

    /// For a sink.
    pub fn not_created(&self) -> Error {
        self.missing().with_hint("names match by letter case too; create it, or set `tableOption` to autoCreate")
    }

    pub fn sql(&self, dialect: Dialect) -> String {
        Vec::from_iter(self.schema.iter().chain([&self.name]).map(|name| dialect.name(name))).join(".")
    }
}

/// Splits at the dots that are outside quotes, backticks and brackets.
fn parts(text: &str) -> Vec<String> {
    let (mut parts, mut part, mut closer, mut characters) = (Vec::new(), String::new(), None, text.chars().peekable());
    while let Some(character) = characters.next() {
        match (closer, character) {
            (None, '.') => parts.push(std::mem::take(&mut part)),
            (None, '"' | '`') => closer = Some(character),
            (None, '[') => closer = Some(']'),
            (Some(mark), _) if mark == character && characters.next_if_eq(&mark).is_none() => closer = None,
            _ => part.push(character),
        }
    }
    parts.push(part);
    parts
}
