//! The things that a project declares, each of which is compared, created and dropped on its own.

use crate::Place;
use serde::{Deserialize, Serialize};
use tsql_catalog::Database;
use tsql_syntax::ast::ObjectName;
use tsql_syntax::quote;

pub const DEFAULT_SCHEMA: &str = "dbo";

#[derive(Clone)]
pub struct Batch {
    pub place: Place,
    pub text: String,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Unit {
    pub kind: Kind,
    /// Of the object, or of the table that it is a part of.
    pub schema: String,
    pub name: String,
    /// What creates it.
    pub sql: String,
    #[serde(skip)]
    pub place: Place,
    /// What should exist before it does.
    #[serde(skip)]
    pub needs: Vec<ObjectName>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub enum Kind {
    User,
    Role,
    Schema {
        owner: Option<String>,
    },
    Type,
    /// `alteration` gives an existing one these options, and keeps its place.
    Sequence {
        data_type: Option<String>,
        alteration: String,
    },
    Synonym,
    /// Only its columns. The rest are parts.
    Table {
        columns: Vec<DeclaredColumn>,
        options: String,
    },
    View,
    Function,
    Procedure,
    Trigger,
    /// `name` is the one that it has in the database, once that is known.
    Part {
        role: PartRole,
        name: Option<String>,
    },
    /// A grant, a member of a role, an extended property, or a constraint or trigger that is turned off.
    Setting {
        undo: Option<String>,
        is_switch: bool,
    },
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub enum PartRole {
    Primary,
    Unique,
    Foreign,
    Check,
    Default { column: String, value: String },
    Index,
    Statistics,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct DeclaredColumn {
    pub name: String,
    pub definition: String,
    /// Whether every kind of database can add it to a table that has rows.
    pub is_plain: bool,
}

/// Equal for two versions of one thing.
pub type Key = (u8, Vec<u8>, String);

impl Unit {
    pub fn new(kind: Kind, name: &ObjectName, sql: String, place: &Place) -> Self {
        let schema = name.schema.as_deref().unwrap_or(DEFAULT_SCHEMA).to_owned();
        Self { kind, schema, name: name.name.clone(), sql, place: place.clone(), needs: Vec::new() }
    }

    pub fn full_name(&self) -> String {
        full_name(&self.schema, &self.name)
    }

    pub fn name_key(&self, database: &Database) -> Vec<u8> {
        database.name_key(&self.schema, &self.name)
    }

    /// A part or a setting has no versions: one that is changed is another.
    pub fn key(&self, database: &Database) -> Key {
        let is_text = matches!(self.kind, Kind::Part { .. } | Kind::Setting { .. });
        (self.kind.rank(), self.name_key(database), if is_text { self.sql.clone() } else { String::new() })
    }

    /// Git may change the ends of lines from one checkout to the next.
    pub fn is_like(&self, other: &Self) -> bool {
        self.sql.trim().lines().eq(other.sql.trim().lines())
    }
}

impl Kind {
    /// Things are created in this order, except that what a thing needs comes before it.
    pub fn rank(&self) -> u8 {
        match self {
            Self::User => 0,
            Self::Role => 1,
            Self::Schema { .. } => 2,
            Self::Type => 3,
            Self::Sequence { .. } => 4,
            Self::Synonym => 5,
            Self::Table { .. } => 6,
            Self::Function => 7,
            Self::View => 8,
            Self::Part { role: PartRole::Primary, .. } => 9,
            Self::Part { role: PartRole::Foreign, .. } => 11,
            Self::Part { .. } => 10,
            Self::Procedure => 12,
            Self::Trigger => 13,
            Self::Setting { .. } => 14,
        }
    }

    pub fn is_module(&self) -> bool {
        matches!(self, Self::View | Self::Function | Self::Procedure | Self::Trigger)
    }

    /// Whether other things can name it.
    pub fn is_object(&self) -> bool {
        self.is_module() || matches!(self, Self::Type | Self::Sequence { .. } | Self::Synonym | Self::Table { .. })
    }
}

pub fn full_name(schema: &str, name: &str) -> String {
    format!("{}.{}", quote(schema), quote(name))
}

/// The keys of what a name may mean in the schema `home`.
pub fn meanings(database: &Database, home: &str, name: &ObjectName) -> Vec<Vec<u8>> {
    let is_here = name.database.as_ref().is_none_or(|named| named.eq_ignore_ascii_case(&database.name));
    let schemas = name.schema.as_deref().map_or(vec![home, DEFAULT_SCHEMA], |schema| vec![schema]);
    schemas.into_iter().filter(|_| is_here).map(|schema| database.name_key(schema, &name.name)).collect()
}
