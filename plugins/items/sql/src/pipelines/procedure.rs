//! The stored-procedure activity: calls one, and keeps nothing that it returns.

use super::target::{Service, Store};
use plugin_sdk::json::Value;
use plugin_sdk::{Activity, Error, Result, clock};
use serde::Deserialize;
use sql_transfer::{Arguments, given};
use std::time::Duration;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SqlServerStoredProcedure {
    stored_procedure_name: String,
    stored_procedure_parameters: Arguments,
    database: String,
    linked_service: Service,
    connection_settings: Service,
}

impl Activity for SqlServerStoredProcedure {
    fn run(self) -> Result<Value> {
        let started = clock::now();
        let name =
            given(&self.stored_procedure_name).ok_or_else(|| Error::invalid("`storedProcedureName` is missing"))?;
        let sql = sql_transfer::call(name, &self.stored_procedure_parameters, None)?;
        let store = Store { linked_service: self.linked_service, connection_settings: self.connection_settings };
        store.open(&self.database, Duration::MAX)?.run(&sql, 0).map_err(|error| super::coded(error, "2402"))?;
        Ok(serde_json::json!({"executionDuration": (clock::now() - started).num_seconds()}))
    }
}
