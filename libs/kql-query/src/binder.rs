//! The state of one request, and what names stand for in it.

use crate::running::Callback;
use crate::{Scalar, Surroundings, Table};
use kql_syntax::ast::{Function, Options, PatternCase, Schema};
use kql_values::{Error, Result};
use relational::plan::ColumnId;
use relational::store::TableId;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Of expressions within the functions that they call.
const MAX_DEPTH: usize = 500;
/// Functions that each call the last twice would otherwise take for ever.
const MAX_EXPRESSIONS: usize = 2_000_000;

pub struct Binder<'a> {
    pub(crate) surroundings: &'a dyn Surroundings,
    /// The values for `declare query_parameters`, as the client spelled them.
    pub parameters: HashMap<String, String>,
    /// The request's, and those of `set` statements.
    pub options: Options,
    /// Nothing is run, so what would be has no rows.
    pub is_dry: bool,
    /// A dry run has needed rows, so a later error may be its own fault.
    pub is_guessing: bool,
    pub(crate) now: i64,
    /// By column.
    pub(crate) types: Vec<relational::Type>,
    pub(crate) callbacks: Vec<Callback>,
    pub(crate) scratch: Vec<TableId>,
    pub(crate) results: Vec<Table>,
    /// The stored functions and views that are being bound.
    pub(crate) active: Vec<String>,
    /// Aggregates must be of kinds that [`crate::Partials`] can merge.
    pub(crate) is_in_view: bool,
    /// The columns that number a table's rows for its window functions.
    pub(crate) numbered: HashSet<ColumnId>,
    /// The key of each `partition` that is being bound.
    pub(crate) partition_values: Vec<crate::Column>,
    /// The edges' and the nodes' columns of each graph whose pattern is being bound.
    pub(crate) shapes: Vec<[Schema; 2]>,
    depth: usize,
    expressions: usize,
}

#[derive(Clone)]
pub struct Scope {
    pub(crate) database: Rc<str>,
    pub(crate) names: rpds::RedBlackTreeMap<String, Bound>,
}

#[derive(Clone)]
pub(crate) enum Bound {
    Scalar(Scalar),
    /// Columns with their default names. As one value it is the first.
    Several(Vec<(String, Scalar)>),
    Table(Rc<Table>),
    Function(Rc<Function>, Scope),
    /// With the keys that have been given so far.
    Pattern(Rc<Vec<PatternCase>>, Vec<String>, Scope),
    Database(Rc<str>),
}

impl<'a> Binder<'a> {
    pub fn new(surroundings: &'a dyn Surroundings) -> Self {
        Self {
            surroundings,
            parameters: HashMap::new(),
            options: Options::default(),
            is_dry: false,
            is_guessing: false,
            now: surroundings.now(),
            types: Vec::new(),
            callbacks: Vec::new(),
            scratch: Vec::new(),
            results: Vec::new(),
            active: Vec::new(),
            is_in_view: false,
            numbered: HashSet::new(),
            partition_values: Vec::new(),
            shapes: Vec::new(),
            depth: 0,
            expressions: 0,
        }
    }

    pub(crate) fn id(&mut self, data_type: relational::Type) -> ColumnId {
        self.types.push(data_type);
        self.types.len() as ColumnId - 1
    }

    pub(crate) fn id_like(&mut self, other: ColumnId) -> ColumnId {
        self.id(self.type_of(other))
    }

    pub(crate) fn type_of(&self, column: ColumnId) -> relational::Type {
        self.types[column as usize]
    }

    pub(crate) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expressions += 1;
        if self.depth >= MAX_DEPTH || self.expressions.max(self.types.len()) > MAX_EXPRESSIONS {
            return Err(Error::limit(format_args!(
                "With its functions written out, the query is over {MAX_DEPTH} deep or {MAX_EXPRESSIONS} expressions long"
            )));
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }
}

impl Drop for Binder<'_> {
    fn drop(&mut self) {
        // What a failed connection keeps goes when it closes.
        self.scratch.iter().for_each(|it| drop(self.surroundings.store().drop_table(*it)));
    }
}

impl Scope {
    pub fn of(database: &str) -> Self {
        Self { database: database.into(), names: rpds::RedBlackTreeMap::new() }
    }

    pub fn with_table(&self, name: &str, table: Table) -> Self {
        self.with(name, table)
    }

    pub(crate) fn with(&self, name: &str, value: impl Into<Bound>) -> Self {
        Self { database: self.database.clone(), names: self.names.insert(name.into(), value.into()) }
    }
}

impl From<Scalar> for Bound {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<Table> for Bound {
    fn from(table: Table) -> Self {
        Self::Table(Rc::new(table))
    }
}

impl Bound {
    pub fn into_scalar(self) -> Result<Scalar> {
        match self {
            Self::Scalar(scalar) => Ok(scalar),
            Self::Several(mut all) if !all.is_empty() => Ok(all.swap_remove(0).1),
            _ => Err(Error::semantic("A scalar value is expected here. For a query's first value, use toscalar()")),
        }
    }
}
