//! One context in which an expression is evaluated.

use crate::bound::{Rows, Shape};
use crate::filters::{Columns, Filters, Row};
use dax_values::{Result, Value};
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Context {
    pub filters: Filters,
    /// Current rows and variables, as the binder's scopes list them.
    pub scope: Chain<Entry>,
    /// Unlike the scope, it reaches into measures.
    pub trail: Chain<Mark>,
}

/// A list that shares its tail. The latest comes first.
pub struct Chain<T>(Option<Rc<(T, Chain<T>)>>);

pub enum Entry {
    /// With the place of each field, if the row has only some of them.
    Row(Row, Option<Rc<[usize]>>),
    /// A failure counts only where the variable is used.
    Value(Result<Value>),
    Table(Result<Rows>),
}

/// The first two are the shadow filters that `ALLSELECTED` brings back.
pub enum Mark {
    Iterated(Rc<Shape>, Rows),
    /// By these columns, under these filters.
    Grouped(Columns, Filters),
    /// A calculation group's item is being applied to a measure.
    Applied {
        group: usize,
        item: usize,
        measure: usize,
    },
}

impl<T> Chain<T> {
    pub fn with(&self, latest: T) -> Self {
        Self(Some(Rc::new((latest, self.clone()))))
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.as_deref(), |it| it.1.0.as_deref()).map(|it| &it.0)
    }

    /// Equal for one chain, for as long as it lives.
    pub fn address(&self) -> usize {
        self.0.as_ref().map_or(0, |it| Rc::as_ptr(it).addr())
    }
}

impl<T> Clone for Chain<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Chain<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl Context {
    pub fn under(&self, filters: Filters) -> Self {
        Self { filters, scope: self.scope.clone(), trail: self.trail.clone() }
    }

    pub fn with(&self, entry: Entry) -> Self {
        Self { filters: self.filters.clone(), scope: self.scope.with(entry), trail: self.trail.clone() }
    }

    /// Of the row that is `distance` scopes out.
    pub fn field(&self, distance: usize, field: usize) -> Value {
        match self.scope.iter().nth(distance) {
            Some(Entry::Row(row, places)) => row[places.as_ref().map_or(field, |it| it[field])].clone(),
            _ => Value::Blank,
        }
    }
}

pub fn filters_of(contexts: &[Context]) -> Vec<Filters> {
    contexts.iter().map(|it| it.filters.clone()).collect()
}
