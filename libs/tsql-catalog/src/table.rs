//! A table's columns, constraints and indexes. Expressions are kept as the text that the user wrote.

use crate::ObjectId;
use relational::store::TableId;
use serde::{Deserialize, Serialize};
use tsql_values::SqlType;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Table {
    /// The managed table's columns are [`Table::stored`], and its unique keys have the names of the constraints and
    /// indexes that they enforce.
    pub id: TableId,
    pub columns: Vec<Column>,
    /// The highest id that any column has had.
    pub last_column_id: u32,
    pub constraints: Vec<Constraint>,
    pub indexes: Vec<Index>,
    pub identity: Option<Identity>,
    /// Each with its columns' ids. They change no plan.
    pub statistics: Vec<(String, Vec<u32>)>,
    /// Its identity had been used when it was last reseeded.
    pub has_given_identity: bool,
    /// A temporary table of a warehouse that follows the rules of its other tables.
    pub is_distributed: bool,
}

/// Also one of a view or of a result.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Column {
    /// From 1.
    pub id: u32,
    pub name: String,
    pub data_type: SqlType,
    pub is_nullable: bool,
    pub computed: Option<String>,
    /// The alias type that it was declared with, such as `sysname`.
    pub alias_type: Option<String>,
}

/// The value for the number `n` of the table's [counter](Table::counter) is `seed + n * step`.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Identity {
    pub column: u32,
    pub seed: i64,
    pub step: i64,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Constraint {
    pub id: ObjectId,
    pub name: String,
    pub is_system_named: bool,
    /// Neither `NOT ENFORCED` nor disabled.
    pub is_enforced: bool,
    pub rule: Rule,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Rule {
    /// Each column says whether it descends.
    Key {
        is_primary: bool,
        is_clustered: bool,
        columns: Vec<(u32, bool)>,
    },
    Foreign {
        columns: Vec<u32>,
        table: ObjectId,
        referenced: Vec<u32>,
        on_delete: Action,
        on_update: Action,
    },
    Check(String),
    Default {
        column: u32,
        value: String,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Action {
    Refuse,
    Cascade,
    SetNull,
    SetDefault,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Index {
    pub name: String,
    pub is_unique: bool,
    pub is_clustered: bool,
    pub is_columnstore: bool,
    pub columns: Vec<(u32, bool)>,
    pub included: Vec<u32>,
    pub filter: Option<String>,
}

impl Column {
    pub fn new(id: u32, name: impl Into<String>, data_type: SqlType, is_nullable: bool) -> Self {
        Self { id, name: name.into(), data_type, is_nullable, computed: None, alias_type: None }
    }
}

impl Table {
    pub fn stored(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| column.computed.is_none())
    }

    pub fn column(&self, id: u32) -> Option<&Column> {
        self.columns.iter().find(|column| column.id == id)
    }

    pub fn default_of(&self, id: u32) -> Option<&str> {
        self.constraints.iter().find_map(|constraint| match &constraint.rule {
            Rule::Default { column, value } if *column == id => Some(value.as_str()),
            _ => None,
        })
    }

    /// The name of its identity's counter.
    pub fn counter(&self) -> String {
        format!("identity/{}", self.id)
    }
}
