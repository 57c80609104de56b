//! Views, procedures, functions and triggers, parsed once for each text.

use crate::compile::{self, Declarations, syntax_error};
use crate::names::{Found, invalid_object};
use crate::scope::{Kind, Scope};
use crate::state::ObjectKey;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use tsql_catalog::{Column, Object};
use tsql_syntax::ast::{
    self, Alias, Definition, Expr, ModuleBody, ObjectName, Query, QueryBody, Select, SelectItem, Statement,
    StatementKind, TableSource,
};
use tsql_syntax::{Reference, Role};
use tsql_values::{Precedence, Result, SqlError, SqlType, Value};

#[derive(Default)]
pub struct Modules(RefCell<HashMap<ObjectKey, Rc<Parsed>>>);

pub struct Parsed {
    source: Rc<Object>,
    pub syntax: ast::Module,
    pub declarations: Declarations,
    /// The tables, views and functions that it uses.
    pub used: Vec<Reference>,
    /// Of a view or an inline function.
    pub query: Option<Rc<Query>>,
    /// Of a view with a `*`, which keeps the columns that it had when it was created or last refreshed.
    pub frozen_query: Option<Rc<Query>>,
}

impl Modules {
    pub fn parsed(&self, found: &Found) -> Result<Rc<Parsed>> {
        let key = (found.database.id, found.object.id);
        let is_current = |it: &&Rc<Parsed>| Rc::ptr_eq(&it.source, &found.object);
        if let Some(parsed) = self.0.borrow().get(&key).filter(is_current) {
            return Ok(parsed.clone());
        }
        let missing = || invalid_object(&ObjectName::bare(&found.object.name));
        let module = found.object.module().ok_or_else(missing)?;
        let mut statements = tsql_syntax::parse_batch(&module.text, module.quoted_identifiers).map_err(syntax_error)?;
        let mut used = tsql_syntax::references(&statements);
        used.retain(|it| matches!(it.role, Role::Read | Role::Changed | Role::Called));
        let Some(StatementKind::Define(definition)) = statements.pop().map(|it| it.kind) else { return Err(missing()) };
        let Definition::Module(syntax) = *definition else { return Err(missing()) };
        let (query, frozen_query) = match &syntax.body {
            ModuleBody::View { columns, query } if columns.is_empty() => (Some(query), freeze(query, &found.object)),
            ModuleBody::View { query, .. } | ModuleBody::InlineFunction(query) => (Some(query), None),
            _ => (None, None),
        };
        let query = query.map(|it| Rc::new((**it).clone()));
        let declarations = compile::check_module(&syntax)?;
        let parsed = Rc::new(Parsed { source: found.object.clone(), syntax, declarations, used, query, frozen_query });
        self.0.borrow_mut().insert(key, parsed.clone());
        Ok(parsed)
    }
}

pub fn body_of(module: &ast::Module) -> &[Statement] {
    match &module.body {
        ModuleBody::Procedure(body)
        | ModuleBody::ScalarFunction { body, .. }
        | ModuleBody::TableFunction { body, .. }
        | ModuleBody::Trigger { body, .. } => body,
        ModuleBody::View { .. } | ModuleBody::InlineFunction(_) => &[],
    }
}

impl Parsed {
    pub fn has_option(&self, option: &str) -> bool {
        self.syntax.options.iter().any(|it| it.contains(option))
    }
}

fn freeze(query: &Query, view: &Object) -> Option<Rc<Query>> {
    let columns = &view.module()?.columns;
    let QueryBody::Select(select) = &query.body else { return None };
    if columns.is_empty() || !select.items.iter().any(|it| matches!(it, SelectItem::Star(_))) {
        return None;
    }
    let column = |it: &Column| Expr::Column { table: None, name: it.name.clone(), line: 0 };
    let items = columns.iter().map(|it| SelectItem::Value { value: column(it), alias: None }).collect();
    let alias = Alias { name: view.name.clone(), columns: Vec::new() };
    let from = vec![TableSource::Derived { query: Box::new(query.clone()), alias }];
    let body = QueryBody::Select(Box::new(Select { items, from, ..Select::default() }));
    let (with, order, options) = (Vec::new(), Vec::new(), Default::default());
    Some(Rc::new(Query { with, body, order, offset: None, fetch: None, format: None, options }))
}

impl Scope {
    /// The columns that a view or an inline function has if it is bound now.
    pub fn bind_columns(&self, found: &Found) -> Result<Vec<Column>> {
        let (parsed, scope) = (self.state.modules.parsed(found)?, self.child(Kind::View, Some(found))?);
        let Some(query) = &parsed.query else { return Ok(Vec::new()) };
        scope.declare_parameters(&parsed.syntax.parameters)?;
        let names = if let ModuleBody::View { columns, .. } = &parsed.syntax.body { &columns[..] } else { &[] };
        let columns =
            stored_columns(tsql_query::prepare(&scope.env(), query, true)?.columns, names, &found.object.name)?;
        let (name, collation) = (&found.object.name, found.database.collation);
        for (position, column) in columns.iter().enumerate() {
            if column.name.is_empty() {
                let text = format!(
                    "Create View or Function failed because no column name was specified for column {}.",
                    position + 1
                );
                return Err(SqlError::new(4511, text));
            }
            if columns[..position].iter().any(|it| collation.is_same(&it.name, &column.name)) {
                let text = format!(
                    "Column names in each view or function must be unique. Column name '{}' in view or function \
                     '{name}' is specified more than once.",
                    column.name
                );
                return Err(SqlError::new(4506, text));
            }
        }
        Ok(columns)
    }

    /// Each is null, or an empty table.
    pub fn declare_parameters(&self, parameters: &[ast::Parameter]) -> Result<()> {
        let variables = parameters.iter().map(|it| (it.name.clone(), it.data_type.clone(), 0)).collect();
        self.declare(&Declarations { variables, tables: Vec::new() })
    }

    pub fn default_of(&self, parameter: &ast::Parameter, data_type: SqlType) -> Result<Option<Value>> {
        parameter.default.as_ref().map(|it| self.evaluate_as(it, data_type)).transpose()
    }
}

/// A query's columns as those of an object, under `names` if there are any.
pub fn stored_columns(columns: Vec<Column>, names: &[String], object: &str) -> Result<Vec<Column>> {
    if !names.is_empty() && names.len() != columns.len() {
        let (number, word) = if columns.len() > names.len() { (8158, "more") } else { (8159, "fewer") };
        let text = format!("'{object}' has {word} columns than were specified in the column list.");
        return Err(SqlError::new(number, text));
    }
    let stored = (1..).zip(columns).map(|(id, column)| {
        let data_type = if column.data_type == SqlType::Null { SqlType::Int } else { column.data_type };
        let name = names.get(id as usize - 1).cloned().unwrap_or(column.name);
        Column { id, name, data_type: data_type.with_precedence(Precedence::Implicit), computed: None, ..column }
    });
    Ok(stored.collect())
}
