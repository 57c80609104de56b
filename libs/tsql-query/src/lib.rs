//! Binds, types and runs T-SQL's expressions, queries and changes.
//!
//! ```text
//! syntax ──scalar──▶ typed expressions ──lowering──▶ the engine's expressions
//!        ──query, change──▶ a plan ──running──▶ rows, a write, or variables
//! ```
//!
//! A statement is bound each time that it runs, so its variables are constants, and one that reads no table never
//! reaches the engine.

mod binder;
mod change;
mod environment;
mod lowering;
mod prepared;
mod query;
mod running;
mod scalar;
mod scope;
mod typed;

pub use environment::{Environment, Relation, Transition, View};
pub use prepared::{Prepared, prepare};

use binder::Binder;
use std::rc::Rc;
use tsql_catalog::{Column, Constraint, Database, Object};
use tsql_syntax::ast::{Change, Condition, CopyInto, Expr, StatementKind};
use tsql_values::{Result, SqlType, Value};

pub type Env = Rc<dyn Environment>;

/// Runs any subqueries that it has.
pub fn evaluate(env: &Env, value: &Expr) -> Result<(SqlType, Value)> {
    let (mut binder, value) = Binder::bind(env, |binder| binder.value(value))?;
    Ok((value.data_type, binder.evaluate(&value)?))
}

/// Likewise, and converts it implicitly.
pub fn evaluate_as(env: &Env, value: &Expr, to: SqlType) -> Result<Value> {
    let (mut binder, value) = Binder::bind(env, |binder| binder.value(value).and_then(|it| binder.implicit(it, to)))?;
    binder.evaluate(&value)
}

pub fn is_true(env: &Env, condition: &Condition) -> Result<bool> {
    let (mut binder, condition) = Binder::bind(env, |binder| binder.condition(condition))?;
    Ok(binder.evaluate(&condition)? == Value::Boolean(true))
}

/// The type of a computed column, or with no columns that of a default, and whether it can be null.
pub fn type_of(env: &Env, value: &Expr, columns: &[Column]) -> Result<(SqlType, bool)> {
    let (_, value) = Binder::bind(env, |binder| {
        let (_, row) = binder.fresh_columns(columns);
        binder.over_row(env, row, |binder| binder.value(value))?.without_subquery()
    })?;
    Ok((query::settled(value.data_type), value.is_nullable))
}

/// Checks constraints, fires triggers and counts the rows. If it fails, the caller rolls back to a savepoint.
/// `executed` has the rows of `INSERT ... EXEC`, or of a bulk load.
pub fn change(env: &Env, change: &Change, executed: Option<Relation>) -> Result<u64> {
    let (mut binder, edit) = Binder::bind(env, |binder| binder.change(change, executed))?;
    binder.apply(edit)
}

/// The columns of its `OUTPUT` to the client, if it has one. It runs nothing.
pub fn describe_change(env: &Env, change: &Change) -> Result<Option<Vec<Column>>> {
    Binder::bind(env, |binder| binder.change(change, None))?.1.result_columns()
}

pub fn copy_into(env: &Env, copy: &CopyInto) -> Result<u64> {
    let (mut binder, edit) = Binder::bind(env, |binder| binder.copy_into(copy))?;
    binder.apply(edit)
}

/// Fails unless the table's rows meet this check or foreign key. A faulty check fails even if there are no rows.
pub fn verify(env: &Env, database: &Rc<Database>, table: &Rc<Object>, constraint: &Constraint) -> Result<()> {
    Binder::bind(env, |_| Ok(()))?.0.verify(database, table, constraint)
}

/// The type that its place gives each of these undeclared parameters, or `None` where nothing does.
pub fn infer_parameters(env: &Env, statement: &StatementKind, names: &[String]) -> Result<Vec<Option<SqlType>>> {
    let (binder, ()) = Binder::bind(env, |binder| {
        binder.undeclared = names.iter().map(|name| (name.clone(), None)).collect();
        match statement {
            StatementKind::Select(query) => binder.query(query, true).map(drop),
            StatementKind::Change(change) => binder.change(change, None).map(drop),
            _ => Ok(()),
        }
    })?;
    Ok(binder.undeclared.into_iter().map(|(_, data_type)| data_type).collect())
}
