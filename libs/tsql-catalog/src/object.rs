//! What a schema holds.

use crate::{Column, Table};
use serde::{Deserialize, Serialize};
use tsql_values::SqlType;

/// Constraints have one too.
pub type ObjectId = i32;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Object {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    /// In ticks since 1970.
    pub created: i64,
    pub modified: i64,
    pub kind: ObjectKind,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum ObjectKind {
    Table(Table),
    /// A Delta table that an endpoint shows. Its columns are read when they are needed.
    OpenTable,
    Module(Module),
    Sequence(Sequence),
    /// The text of the name that it stands for.
    Synonym(String),
    AliasType {
        base: SqlType,
        is_nullable: bool,
    },
    /// It has no rows, and its `id` means nothing.
    TableType(Table),
}

/// It is parsed from its text when it is used.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Module {
    pub kind: ModuleKind,
    pub text: String,
    pub parameters: Vec<Parameter>,
    /// Of a view or a table function, as of its creation. Empty if it could not be bound then.
    pub columns: Vec<Column>,
    pub is_schema_bound: bool,
    pub quoted_identifiers: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum ModuleKind {
    View,
    Procedure,
    ScalarFunction(SqlType),
    InlineFunction,
    TableFunction,
    /// `events` are `INSERT`, `UPDATE` and `DELETE`.
    Trigger {
        table: ObjectId,
        events: Vec<String>,
        is_enabled: bool,
    },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Parameter {
    pub name: String,
    /// None for a table.
    pub data_type: Option<SqlType>,
    pub is_output: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Sequence {
    pub data_type: SqlType,
    pub start: i64,
    pub step: i64,
    pub minimum: i64,
    pub maximum: i64,
    pub cycles: bool,
    /// The value for the number 0 of its counter. Each `ALTER` starts a new counter.
    pub origin: i128,
    pub alterations: u32,
}

impl Sequence {
    /// The value for a number of its counter, which is out of range once the sequence is used up.
    pub fn value(&self, number: i64) -> i128 {
        let (number, step) = (i128::from(number), i128::from(self.step));
        let (first, last) = if step > 0 { (self.minimum, self.maximum) } else { (self.maximum, self.minimum) };
        let count_from = |start: i128| ((i128::from(last) - start) * step.signum()).div_euclid(step.abs()) + 1;
        let before_cycling = count_from(self.origin).max(0);
        if !self.cycles || number < before_cycling {
            return self.origin + number * step;
        }
        i128::from(first) + (number - before_cycling) % count_from(first.into()) * step
    }

    pub fn counter(&self, id: ObjectId) -> String {
        format!("sequence/{id}/{}", self.alterations)
    }
}

impl Object {
    /// A table with no columns, to be filled in.
    pub fn blank(id: ObjectId, schema: &str, name: &str, now: i64) -> Self {
        let kind = ObjectKind::Table(Table::default());
        Self { id, schema: schema.into(), name: name.into(), created: now, modified: now, kind }
    }

    pub fn table(&self) -> Option<&Table> {
        if let ObjectKind::Table(table) = &self.kind { Some(table) } else { None }
    }

    pub fn module(&self) -> Option<&Module> {
        if let ObjectKind::Module(module) = &self.kind { Some(module) } else { None }
    }

    pub fn is_type(&self) -> bool {
        matches!(self.kind, ObjectKind::AliasType { .. } | ObjectKind::TableType(_))
    }
}
