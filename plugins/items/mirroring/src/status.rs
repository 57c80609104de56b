//! Whether a mirror is on, and what its last round found, as Fabric's API shows them.

use crate::replica::{Metrics, Name};
use plugin_sdk::catalog::Item;
use plugin_sdk::json::without_nulls;
use plugin_sdk::{Error, ErrorKind, Result, records};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const REPORT: &str = "report";

/// It is the item's state, so that a change of it makes the item react.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub enum Status {
    #[default]
    Initialized,
    Starting,
    Running,
    Stopped,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    status: Status,
}

impl Status {
    pub fn of(item: &Item) -> Result<Self> {
        Ok(item.state::<State>()?.status)
    }

    pub fn set(self, item: &Item) -> Result<()> {
        item.set_state(&json!({"status": self}))
    }

    pub fn is_on(self) -> bool {
        matches!(self, Self::Starting | Self::Running)
    }
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Report {
    tables: Vec<TableReport>,
    error: Option<Fault>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct TableReport {
    pub name: Name,
    /// None until it has a table.
    pub metrics: Option<Metrics>,
    pub error: Option<Fault>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fault {
    error_code: String,
    message: String,
}

impl Fault {
    /// Being cancelled is no fault of the source's, and is passed on.
    pub fn of(error: Error) -> Result<Self> {
        if error.kind == ErrorKind::Cancelled {
            return Err(error);
        }
        Ok(Self { message: error.full_text(), error_code: error.code })
    }
}

impl Report {
    pub fn of(item: &Item) -> Result<Self> {
        Ok(records::get(&item.id, REPORT)?.unwrap_or_default())
    }

    /// After a round that failed as a whole, the tables are as they were.
    pub fn keep(item: &Item, round: Result<Vec<TableReport>>) -> Result<()> {
        let old = Self::of(item)?;
        let new = match round {
            Ok(tables) => Self { tables, error: None },
            Err(error) => Self { error: Some(Fault::of(error)?), ..old.clone() },
        };
        if new == old { Ok(()) } else { records::put(&item.id, REPORT, &new) }
    }

    pub fn of_mirror(self, status: Status) -> Value {
        without_nulls(json!({"status": status, "error": self.error.filter(|_| status == Status::Running)}))
    }

    pub fn of_tables(self, status: Status) -> Vec<Value> {
        let show = |TableReport { name, metrics, error }| {
            let status = match (&metrics, &error) {
                _ if !status.is_on() => "Stopped",
                (_, Some(_)) => "Failed",
                (Some(_), _) => "Replicating",
                (None, _) => "Initialized",
            };
            without_nulls(json!({
                "sourceObjectType": "Table",
                "sourceSchemaName": name.schema,
                "sourceTableName": name.table,
                "status": status,
                "metrics": metrics,
                "error": error,
            }))
        };
        self.tables.into_iter().map(show).collect()
    }
}
