//! Where a model's rows are. Each table and calculated column is loaded when it is first needed, which also orders them.

pub mod encoding;
mod integrity;
mod loading;
mod reading;

use crate::filters::Row;
use crate::lists::{Map, Set};
use crate::routes::{Changes, Reach};
use crate::schema::{ColumnId, Schema, TableId};
use dax_values::{Error, ErrorKind, Locale, Result, Type};
use dotnet_format::Culture;
pub use reading::Reading;
use relational::collation::Collation;
use relational::plan::{self, Plan, Source};
use relational::store::{Connection, Destination, Fault, Space, Step};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::rc::Rc;
use tabular_model::{Model, Table};

/// What a model needs from around it.
pub trait Platform {
    /// It has an open transaction.
    fn store(&self) -> &dyn Connection;

    /// Where imported and calculated rows are kept.
    fn space(&self) -> Space;

    /// Whether each query sees the table's source as it is then, and not as it was at the last refresh.
    fn is_live(&self, table: &Table) -> bool;

    /// Its partitions.
    fn open(&self, table: &Table) -> Result<Vec<Opened>>;

    /// In ticks since 1970.
    fn now(&self) -> i64;

    fn random(&self) -> u64;

    fn is_cancelled(&self) -> bool;
}

/// Rows that are attached to the store.
pub struct Opened {
    pub id: u32,
    pub columns: Vec<(String, relational::Type)>,
    /// Whether more than one plan may read them.
    pub is_table: bool,
    /// Of a table. It changes whenever its rows do.
    pub stamp: Option<String>,
}

pub struct Database<'a> {
    pub(crate) schema: Schema,
    pub(crate) platform: &'a dyn Platform,
    /// Above this many cells, a scan for those that can have a value pays for itself. It changes no result.
    pub max_unpruned: usize,
    reaches: RefCell<Map<(TableId, Changes), Rc<Reach>>>,
    loaded: RefCell<Map<TableId, Rc<Loaded>>>,
    /// The names of what is being calculated, from the outermost.
    calculating: RefCell<Set<String>>,
    /// Whether each key column is unique, and whether each link has unmatched keys.
    findings: RefCell<Map<String, bool>>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Loaded {
    pub source: Source,
    /// A calculated column has none until it is needed, and one that a source lacks has none.
    pub columns: Vec<Option<Place>>,
    /// Changes whenever its rows do. There is none for rows that no later query will see.
    pub stamp: Option<String>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(crate) struct Place {
    pub field: u32,
    pub stored: relational::Type,
    pub data_type: Type,
}

pub(crate) fn fault(fault: Fault) -> Error {
    match fault {
        Fault::Overflow(_) => {
            Error::value("The result of a conversion or arithmetic operation is either too large or too small.")
        }
        Fault::Cancelled => Error::new(ErrorKind::Cancelled, "The operation was cancelled."),
        Fault::Denied(message) => Error::new(ErrorKind::Denied, message),
        Fault::Unsupported(what) => Error::unsupported(what),
        Fault::Failed(message) => Error::failed(message),
        other => Error::failed(format_args!("The engine failed: {other:?}")),
    }
}

fn locale(model: &Model) -> Result<Locale> {
    let culture = Culture::named(model.culture.as_deref().unwrap_or("en-US"))
        .map_err(|it| Error::new(ErrorKind::Unsupported, it))?;
    let name = model.collation.as_deref().unwrap_or_default().to_uppercase();
    let collation = match name.contains("_BIN") {
        true => Collation::Binary,
        false => Collation::Linguistic {
            ignores_case: !name.contains("_CS"),
            ignores_accents: name.contains("_AI"),
            ignores_width: !name.contains("_WS"),
            ignores_kana: !name.contains("_KS"),
            is_simple: false,
        },
    };
    Ok(Locale { culture, collation })
}

impl<'a> Database<'a> {
    /// Makes the model's culture and collation the thread's.
    pub fn new(model: Model, platform: &'a dyn Platform) -> Result<Self> {
        locale(&model)?.enter();
        let (reaches, loaded, calculating, findings) = Default::default();
        Ok(Self { schema: Schema::new(model)?, platform, max_unpruned: 20_000, reaches, loaded, calculating, findings })
    }

    pub fn model(&self) -> &Model {
        &self.schema.model
    }

    pub(crate) fn reach(&self, table: TableId, changes: &Changes) -> Result<Rc<Reach>> {
        let key = (table, changes.clone());
        if let Some(known) = self.reaches.borrow().get(&key) {
            return Ok(known.clone());
        }
        let reach = Rc::new(Reach::new(&self.schema, table, changes)?);
        Ok(self.reaches.borrow_mut().entry(key).or_insert(reach).clone())
    }

    pub(crate) fn table(&self, table: TableId) -> Result<Rc<Loaded>> {
        if let Some(known) = self.loaded.borrow().get(&table) {
            return Ok(known.clone());
        }
        let loaded = Rc::new(self.load(table)?);
        Ok(self.loaded.borrow_mut().entry(table).or_insert(loaded).clone())
    }

    pub(crate) fn column(&self, column: ColumnId) -> Result<Place> {
        match (
            self.table(self.schema.owner(column))?.columns[self.schema.position(column)],
            &self.schema.column(column).expression,
        ) {
            (Some(place), _) => Ok(place),
            (None, Some(formula)) => self.calculate_column(column, formula),
            (None, None) => Err(self.missing_source(column)),
        }
    }

    pub(crate) fn read(&self, plan: Plan, columns: &[(plan::ColumnId, Type)]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.run(plan, Destination::Caller(columns.iter().map(|it| it.0).collect()), |batch| {
            for row in batch {
                let values = row.into_iter().zip(columns).map(|(raw, it)| encoding::value_of(raw, it.1));
                rows.push(values.collect::<Result<_>>()?);
            }
            crate::check_size(rows.len())
        })?;
        Ok(rows)
    }

    fn run(
        &self,
        plan: Plan,
        destination: Destination,
        mut take: impl FnMut(Vec<Vec<relational::Value>>) -> Result<()>,
    ) -> Result<()> {
        let mut execution = self.platform.store().execute(plan, destination).map_err(fault)?;
        while let Step::Rows(batch) = execution.step().map_err(fault)? {
            take(batch)?;
        }
        Ok(())
    }
}
