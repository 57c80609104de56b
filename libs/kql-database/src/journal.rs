//! The latest asynchronous commands and failed ingestions, which no response tells of.

use crate::{Report, Session};
use kql_values::{Error, Result, Value};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const KEY: &str = "operations";
const MAX_KEPT: usize = 200;
const UPDATE_POLICY: &str = "UpdatePolicy";

#[derive(Deserialize, Serialize)]
pub struct Operation {
    id: String,
    kind: String,
    at: i64,
    table: String,
    source: String,
    failure: Option<String>,
}

impl Session<'_> {
    pub(crate) fn new_id(&self) -> Uuid {
        let random = self.platform.random();
        uuid::Builder::from_random_bytes((u128::from(random()) << 64 | u128::from(random())).to_le_bytes()).into_uuid()
    }

    pub(crate) fn log(&self, kind: &str, table: &str, source: &str, failure: Option<&Error>) -> Uuid {
        let (id, failure) = (self.new_id(), failure.map(Error::to_string));
        // What follows the path may be a key.
        let source = source.split(['?', ';']).next().unwrap_or_default().into();
        self.unrecorded.borrow_mut().push(Operation {
            id: id.to_string(),
            kind: kind.into(),
            at: self.platform.now(),
            table: table.into(),
            source,
            failure,
        });
        id
    }

    pub(crate) fn log_policy_failure(&self, table: &str, source: &str, failure: &Error) {
        self.log(UPDATE_POLICY, table, source, Some(failure));
    }

    pub(crate) fn record(&self) -> Result<()> {
        let mut all: Vec<Operation> = self.note(KEY)?.unwrap_or_default();
        all.extend(self.unrecorded.take());
        self.set_note(KEY, &&all[all.len().saturating_sub(MAX_KEPT)..])
    }

    pub(crate) fn operations(&self, ids: &[&str]) -> Result<Report> {
        let all = self.note::<Vec<Operation>>(KEY)?.unwrap_or_default().into_iter();
        let rows = all.filter(|it| ids.is_empty() || ids.contains(&it.id.as_str())).map(|it| {
            let (state, at) = (if it.failure.is_some() { "Failed" } else { "Completed" }, Value::DateTime(it.at));
            vec![
                it.id.into(),
                it.kind.into(),
                at.clone(),
                at,
                state.into(),
                it.failure.into(),
                self.database.name.as_str().into(),
            ]
        });
        Ok(Report::new(
            "OperationId:guid Operation StartedOn:datetime LastUpdatedOn:datetime State Status Database",
            rows,
        ))
    }

    pub(crate) fn ingestion_failures(&self) -> Result<Report> {
        let all = self.note::<Vec<Operation>>(KEY)?.unwrap_or_default().into_iter().filter(|it| it.failure.is_some());
        let rows = all.map(|it| {
            let (database, is_policy) = (self.database.name.as_str().into(), (it.kind == UPDATE_POLICY).into());
            vec![
                it.id.into(),
                database,
                it.table.into(),
                Value::DateTime(it.at),
                it.source.into(),
                it.failure.into(),
                "Permanent".into(),
                it.kind.into(),
                is_policy,
            ]
        });
        let columns = "OperationId:guid Database Table FailedOn:datetime IngestionSourcePath Details FailureKind OperationKind OriginatesFromUpdatePolicy:bool";
        Ok(Report::new(columns, rows))
    }
}
