//! One batch, call or view: its variables, and the place from which it finds names.

use crate::DatabaseItem;
use crate::compile::Declarations;
use crate::cursor::Cursors;
use crate::names::{Declared, Found, numbered};
use crate::state::State;
use crate::transaction::Work;
use relational::store::Space;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use tsql_catalog::{Entry, Object, ObjectId, ObjectKind, Table};
use tsql_query::{Env, Environment, Relation};
use tsql_syntax::ast::{Expr, TableDefinition};
use tsql_values::{Conversion, Precedence, Result, SqlError, SqlType, Value};

/// Of procedures, functions, triggers and views together.
const MAX_NESTING: u32 = 32;

pub type Variables = HashMap<String, (SqlType, Value)>;

pub struct Scope {
    me: Weak<Self>,
    pub state: Rc<State>,
    pub kind: Kind,
    /// `@@NESTLEVEL`.
    pub level: u32,
    pub item: RefCell<Rc<DatabaseItem>>,
    /// The view, procedure, function or trigger whose text it runs.
    pub module: Option<Found>,
    /// That of the `CREATE SCHEMA` whose elements it runs.
    pub creating_schema: Option<String>,
    pub variables: RefCell<Variables>,
    pub tables: RefCell<HashMap<String, TableVariable>>,
    pub cursors: Cursors,
    /// The temporary tables that end with it, and the stored tables of its table variables.
    pub temporaries: RefCell<Vec<ObjectId>>,
    scratch: RefCell<Vec<Table>>,
    pub identity: Cell<Option<i64>>,
    /// The `TRY` blocks that are under way in it.
    pub tries: Cell<u32>,
    /// Of the errors that it has reported.
    pub worst_severity: Cell<u8>,
    /// It stands for a client's remote procedure call.
    pub is_request: Cell<bool>,
    /// What `RETURN` gave.
    pub returned: RefCell<Option<Value>>,
}

#[derive(Clone, Eq, PartialEq)]
pub enum Kind {
    Batch,
    /// A procedure, or text that is executed.
    Call,
    /// With the type of what it returns, if it is scalar.
    Function(Option<SqlType>),
    /// With the ids of the columns that its statement set.
    Trigger(Vec<u32>),
    View,
    /// Runs a statement that the session has written itself, which may give values to an identity column.
    Helper {
        keeps_identity: bool,
        fires_triggers: bool,
    },
}

#[derive(Clone)]
pub enum TableVariable {
    /// A variable exists from the start of its batch, and gets a table when it is first used.
    Written(Rc<TableDefinition>),
    Typed(Box<Table>),
    Ready {
        relation: Relation,
        is_read_only: bool,
    },
}

/// The names of variables and cursors have no case, whatever the collation.
pub fn fold(name: &str) -> String {
    name.to_lowercase()
}

impl Scope {
    pub fn batch(state: &Rc<State>) -> Rc<Self> {
        let item = state.current.borrow().clone();
        Rc::new_cyclic(|me| Self::new(me, state, Kind::Batch, 0, item, None))
    }

    fn new(
        me: &Weak<Self>,
        state: &Rc<State>,
        kind: Kind,
        level: u32,
        item: Rc<DatabaseItem>,
        module: Option<Found>,
    ) -> Self {
        Self {
            me: me.clone(),
            state: state.clone(),
            kind,
            level,
            item: RefCell::new(item),
            module,
            creating_schema: None,
            variables: RefCell::default(),
            tables: RefCell::default(),
            cursors: Cursors::default(),
            temporaries: RefCell::default(),
            scratch: RefCell::default(),
            identity: Cell::new(None),
            tries: Cell::new(0),
            worst_severity: Cell::new(0),
            is_request: Cell::new(false),
            returned: RefCell::default(),
        }
    }

    pub fn child(&self, kind: Kind, module: Option<&Found>) -> Result<Rc<Self>> {
        if self.level >= MAX_NESTING {
            let text = "Maximum stored procedure, function, trigger, or view nesting level exceeded (limit 32).";
            return Err(SqlError::new(217, text));
        }
        let elsewhere = module.filter(|it| matches!(&it.database.space, Space::Item(id) if *id != self.item().id));
        let item = elsewhere.map(|it| self.item_named(&it.database.name)).transpose()?.flatten();
        let item = item.unwrap_or_else(|| self.item());
        Ok(Rc::new_cyclic(|me| Self::new(me, &self.state, kind, self.level + 1, item, module.cloned())))
    }

    /// Finds names as this one does, and has no variables yet.
    pub fn sibling(&self, kind: Kind, creating_schema: Option<String>) -> Rc<Self> {
        let (item, module) = (self.item(), self.module.clone());
        Rc::new_cyclic(|me| Self { creating_schema, ..Self::new(me, &self.state, kind, self.level, item, module) })
    }

    pub fn helper<const N: usize>(&self, relations: [(&str, Relation); N]) -> Rc<Self> {
        let scope = self.sibling(Kind::Helper { keeps_identity: false, fires_triggers: false }, None);
        relations.into_iter().for_each(|(name, relation)| scope.provide(name, relation, false));
        scope
    }

    pub fn provide(&self, name: &str, relation: Relation, is_read_only: bool) {
        self.tables.borrow_mut().insert(fold(name), TableVariable::Ready { relation, is_read_only });
    }

    /// A scope is only ever reached through its `Rc`, so the other arm is never taken.
    pub fn shared(&self) -> Rc<Self> {
        self.me.upgrade().unwrap_or_else(|| Self::batch(&self.state))
    }

    pub fn env(&self) -> Env {
        self.shared()
    }

    pub fn item(&self) -> Rc<DatabaseItem> {
        self.item.borrow().clone()
    }

    pub fn define_variable(&self, name: &str, data_type: SqlType, value: Value) {
        self.variables.borrow_mut().insert(fold(name), (data_type.with_precedence(Precedence::Default), value));
    }

    pub fn declare(&self, declarations: &Declarations) -> Result<()> {
        for (position, (name, data_type, line)) in declarations.variables.iter().enumerate() {
            let declared = self.state.atomically(Work::Read, || self.resolve_type(data_type, 1));
            match declared.map_err(|error| numbered(error, position + 1).at(*line))? {
                Declared::BuiltIn(base) | Declared::Alias { base, .. } => self.define_variable(name, base, Value::Null),
                Declared::Table(table) => _ = self.tables.borrow_mut().insert(fold(name), TableVariable::Typed(table)),
            }
        }
        let tables = declarations.tables.iter().map(|(name, it)| (fold(name), TableVariable::Written(it.clone())));
        self.tables.borrow_mut().extend(tables);
        Ok(())
    }

    /// With whether it is read-only.
    pub fn table_variable(&self, name: &str) -> Result<Option<(Relation, bool)>> {
        let known = self.tables.borrow().get(&fold(name)).cloned();
        let database = self.state.catalog.scratch.clone();
        let blank = Object::blank(self.state.catalog.temporary_id(), "dbo", name, 0);
        let mut table = match known {
            None => return Ok(None),
            Some(TableVariable::Ready { relation, is_read_only }) => return Ok(Some((relation, is_read_only))),
            Some(TableVariable::Typed(table)) => *table,
            Some(TableVariable::Written(definition)) => self.build_table(&database, &blank, &definition)?,
        };
        let definition = crate::define::stored(&database, &blank, &table);
        table.id = self.state.access()?.create_table(&Space::Scratch, &definition)?;
        self.scratch.borrow_mut().push(table.clone());
        let relation = Relation::Table(database, Rc::new(Object { kind: ObjectKind::Table(table), ..blank }));
        self.provide(name, relation.clone(), false);
        Ok(Some((relation, false)))
    }

    /// Drops what ends with the scope. What cannot be dropped now goes with the connection.
    pub fn leave(&self) {
        let (scratch, temporaries) = (self.scratch.take(), self.temporaries.take());
        if !scratch.is_empty() {
            let drop_all = || scratch.iter().try_for_each(|it| self.state.drop_stored(&Space::Scratch, it));
            let _ = self.state.atomically(Work::Read, drop_all);
        }
        if !temporaries.is_empty() {
            let _ = self.state.drop_temporaries(Some(&temporaries));
        }
    }

    pub fn convert(&self, from: SqlType, value: Value, to: SqlType) -> Result<Value> {
        if from == to {
            return Ok(value);
        }
        (tsql_values::convert(&[from.into()], to, Conversion::Implicit, &self.settings())?.run)(&[value])
    }

    pub fn variable_type(&self, name: &str) -> Result<SqlType> {
        self.variables.borrow().get(&fold(name)).map(|(it, _)| *it).ok_or_else(|| crate::environment::undeclared(name))
    }

    /// Converts the value to the variable's type.
    pub fn store_in(&self, variable: &str, from: SqlType, value: Value) -> Result<()> {
        self.assign(variable, self.convert(from, value, self.variable_type(variable)?)?)
    }

    pub fn evaluate(&self, value: &Expr) -> Result<(SqlType, Value)> {
        self.state.atomically(Work::Read, || tsql_query::evaluate(&self.env(), value))
    }

    pub fn evaluate_as(&self, value: &Expr, to: SqlType) -> Result<Value> {
        self.state.atomically(Work::Read, || tsql_query::evaluate_as(&self.env(), value, to))
    }

    pub fn long_text(&self) -> SqlType {
        SqlType::nvarchar(None, self.item().collation)
    }

    pub fn text_of(&self, value: &Expr) -> Result<Option<String>> {
        Ok(if let Value::Text(text) = self.evaluate_as(value, self.long_text())? { Some(text) } else { None })
    }

    pub fn integer_of(&self, value: &Expr, to: SqlType) -> Result<Option<i64>> {
        Ok(if let Value::Integer(number) = self.evaluate_as(value, to)? { Some(number) } else { None })
    }
}

impl State {
    /// No ids means all.
    pub fn drop_temporaries(&self, ids: Option<&[ObjectId]>) -> Result<()> {
        if !self.catalog.has_temporaries() {
            return Ok(());
        }
        if self.transaction.count.get() > 0 {
            self.catalog.expired.borrow_mut().extend(ids.into_iter().flatten());
        }
        self.atomically(Work::Read, || {
            let database = self.temporary_database()?;
            for object in database.objects.values().filter(|it| ids.is_none_or(|ids| ids.contains(&it.id))) {
                object.table().map_or(Ok(()), |it| self.drop_stored(&Space::Temporary, it))?;
                self.erase(&database, &Entry::Object(object.clone()))?;
            }
            Ok(())
        })
    }
}
