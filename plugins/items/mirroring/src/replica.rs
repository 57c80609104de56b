//! One mirrored table, and how far it has come.
//!
//! Invariant: its [`Progress`] is a property of the table, set in the same commit as the rows. So whenever the host
//! dies, no change is lost or applied twice.

use crate::definition::Definition;
use crate::status::{Fault, TableReport};
use plugin_sdk::catalog::Item;
use plugin_sdk::files::{self, Directory};
use plugin_sdk::rows::{self, Column, Conversion, DataType, ProjectedColumn, RowStream, ValueSource};
use plugin_sdk::tables::{self, Description, NamedTable, Removal, Revision, WriteMode};
use plugin_sdk::{Error, Result, clock, json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use table_folders::TABLES;

const PROGRESS: &str = "muslin.mirroring";

#[derive(Clone, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Name {
    pub schema: String,
    pub table: String,
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    processed_rows: u64,
    processed_bytes: u64,
    last_sync_date_time: String,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Progress {
    /// The mark of the landing zone's folder that it came from.
    pub folder: String,
    pub keys: Vec<String>,
    /// The last file that was applied, and when that was modified.
    pub last: Option<(String, i64)>,
    pub metrics: Metrics,
}

pub struct Replica {
    root: Directory,
    path: String,
    pub directory: Directory,
    /// None if there is no table.
    pub description: Option<Description>,
    pub progress: Progress,
}

/// What one commit does.
pub struct Batch {
    pub removed: Removal,
    pub added: RowStream,
    /// How many rows and bytes of the source it stands for.
    pub size: (u64, u64),
}

/// Has `update` bring each table up to date, and drops those that are not named. A table's failure is its own.
pub fn follow_all(
    item: &Item,
    definition: &Definition,
    names: BTreeSet<Name>,
    update: impl Fn(&Name, &mut Replica) -> Result<()>,
) -> Result<Vec<TableReport>> {
    let root = files::open_item_root(&item.id, TABLES)?;
    let all = table_folders::tables(&root, true)?.into_iter().map(|it| Name { schema: it.schema, table: it.name });
    root.remove(&all.filter(|it| !names.contains(it)).map(|it| it.path()).collect::<Result<Vec<_>>>()?)?;
    let follow = |name: Name| {
        let mut metrics = None;
        let outcome = Replica::open(&root, &name).and_then(|mut replica| {
            let before = replica.version();
            let updated = update(&name, &mut replica);
            metrics = replica.version().map(|_| replica.progress.metrics.clone());
            if before.is_some() && replica.version() > before {
                tables::vacuum(&replica.directory, definition.retention_seconds)?;
            }
            updated
        });
        Ok(TableReport { name, metrics, error: outcome.err().map(Fault::of).transpose()? })
    };
    names.into_iter().map(follow).collect()
}

impl Name {
    fn path(&self) -> Result<String> {
        let parts = [self.schema.as_str(), &self.table];
        match parts.iter().find(|it| matches!(**it, "" | "." | "..") || it.contains(['/', '\\'])) {
            Some(part) => Err(Error::invalid(format!("`{part}` cannot be the name of a folder in OneLake"))),
            None => Ok(parts.join("/")),
        }
    }
}

impl Replica {
    fn open(root: &Directory, name: &Name) -> Result<Self> {
        let path = name.path()?;
        let directory = root.child(&path)?;
        let description = tables::describe(&directory)?;
        let kept = description.iter().flat_map(|it| &it.properties).find(|it| it.0 == PROGRESS);
        let progress = kept.map(|it| json::read(&json::parse(&it.1)?)).transpose()?.unwrap_or_default();
        Ok(Self { root: root.child("")?, path, directory, description, progress })
    }

    fn version(&self) -> Option<u64> {
        self.description.as_ref().map(|it| it.version)
    }

    pub fn drop_table(&mut self) -> Result<()> {
        self.root.remove(std::slice::from_ref(&self.path))?;
        (self.directory, self.description, self.progress) = (self.root.child(&self.path)?, None, Progress::default());
        Ok(())
    }

    pub fn commit(&mut self, Batch { removed, added, size: (rows, bytes) }: Batch, progress: Progress) -> Result<()> {
        let metrics = Metrics {
            processed_rows: self.progress.metrics.processed_rows + rows,
            processed_bytes: self.progress.metrics.processed_bytes + bytes,
            last_sync_date_time: clock::timestamp(clock::now()),
        };
        let progress = Progress { metrics, ..progress };
        let properties = vec![(PROGRESS.to_owned(), json!(progress).to_string())];
        let revision = Revision { based_on: self.version(), removed, added, partition_columns: Vec::new(), properties };
        tables::revise(&self.directory, revision)?;
        (self.description, self.progress) = (tables::describe(&self.directory)?, progress);
        Ok(())
    }
}

/// Rows that have been set aside, to be asked about as the table `staged`. Its columns are `c0`, `c1` and so on, so
/// that no name of the source's is ever part of a query.
pub struct Staged {
    directory: Directory,
    /// As the source names them.
    pub columns: Vec<Column>,
    /// Rows and bytes.
    pub size: (u64, u64),
}

impl Staged {
    pub fn new(stream: RowStream) -> Result<Self> {
        let (directory, own) = (files::scratch("the changes")?, stream.columns());
        let stream = project(stream, (0..).zip(&own).map(|(at, it)| (at, format!("c{at}"), storable(&it.data_type))))?;
        let written = tables::write(&directory, stream, &WriteMode::Append, &[])?;
        let stored = tables::describe(&directory)?.into_iter().flat_map(|it| it.columns);
        let columns = own.into_iter().zip(stored).map(|(own, stored)| Column { name: own.name, ..stored }).collect();
        Ok(Self { directory, columns, size: (written.rows, written.bytes) })
    }

    pub fn query(&self, sql: &str, beside: Option<NamedTable>) -> Result<RowStream> {
        let own = NamedTable { schema: None, name: "staged".into(), table: &self.directory };
        tables::query(sql, &Vec::from_iter(beside.into_iter().chain([own])))
    }

    /// Those columns under their own names. `rest` is what follows `FROM`.
    pub fn select(&self, distinct: bool, columns: &[usize], rest: &str) -> Result<RowStream> {
        let word = if distinct { "DISTINCT" } else { "" };
        let stream = self.query(&format!("SELECT {word} {} FROM {rest}", listed(columns)), None)?;
        project(stream, (0..).zip(columns).map(|(at, it)| (at, self.columns[*it].name.clone(), Vec::new())))
    }
}

/// As [`Staged`] names them.
pub fn listed(columns: &[usize]) -> String {
    Vec::from_iter(columns.iter().map(|at| format!("c{at}"))).join(", ")
}

/// The conversions after which a Delta table can hold it.
pub fn storable(data_type: &DataType) -> Vec<DataType> {
    if matches!(data_type, DataType::Time | DataType::Json) { vec![DataType::Text] } else { Vec::new() }
}

/// Each column is a place in the stream, a name, and the types that it is converted to in turn.
pub fn project(stream: RowStream, columns: impl Iterator<Item = (u32, String, Vec<DataType>)>) -> Result<RowStream> {
    let columns = columns.map(|(at, name, types)| ProjectedColumn { name, source: ValueSource::Column(at), types });
    // .NET writes seven digits of a second, and Delta holds six.
    rows::project(stream, &Vec::from_iter(columns), &Conversion::TRUNCATING)
}

pub fn answer(stream: &RowStream) -> Result<Vec<Value>> {
    Ok(stream.pages().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
