//! Management commands as they are written.

use crate::ast::{Expr, Options, Schema, Statement};
use kql_values::Type;
use std::ops::Range;

#[derive(Debug)]
pub struct Command {
    /// In bytes.
    pub span: Range<usize>,
    /// What follows `with`.
    pub properties: Options,
    pub action: Action,
    /// The operators that its result is piped through.
    pub then: Option<Expr>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Verb {
    Create,
    CreateIfMissing,
    CreateMerge,
    CreateOrAlter,
    Alter,
    AlterMerge,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Class {
    Database,
    Table,
    /// Its name is the table's, a dot and its own.
    Column,
    Function,
    View,
    ExternalTable,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Fill {
    Set,
    Append,
    SetOrAppend,
    SetOrReplace,
}

#[derive(Debug)]
pub enum Action {
    DefineTables(Verb, Vec<(String, Schema)>),
    CopyTable {
        name: String,
        source: String,
    },
    /// `text` is the parameters and then, from `body_at`, the body.
    DefineFunction {
        verb: Verb,
        name: String,
        text: String,
        body_at: usize,
    },
    DefineView {
        verb: Verb,
        name: String,
        source: String,
        query: String,
    },
    DefineExternalTable {
        verb: Verb,
        name: String,
        columns: Schema,
        location: String,
    },
    DefineMapping {
        verb: Verb,
        table: String,
        kind: String,
        name: String,
        text: String,
    },
    DropMapping {
        table: String,
        kind: String,
        name: String,
    },
    Drop {
        class: Class,
        names: Vec<String>,
        may_be_missing: bool,
    },
    DropColumns {
        table: String,
        columns: Vec<String>,
        may_be_missing: bool,
    },
    /// Each old name with its new one.
    Rename(Class, Vec<(String, String)>),
    RenameColumn {
        table: String,
        column: String,
        to: String,
    },
    RetypeColumn {
        table: String,
        column: String,
        to: Type,
    },
    /// Its `docstring` or `folder` is among the properties.
    Describe(Class, String),
    /// The texts are the properties.
    DescribeColumns(Verb, String),
    EnableView(String, bool),
    /// The policy is `text`, or else the properties.
    SetPolicy {
        verb: Verb,
        class: Class,
        names: Vec<String>,
        policy: String,
        text: Option<String>,
    },
    DeletePolicy {
        class: Class,
        name: String,
        policy: String,
    },
    Clear(Class, String),
    IngestInline {
        table: String,
        data: String,
    },
    IngestFiles {
        table: String,
        locations: Vec<String>,
    },
    Fill {
        how: Fill,
        table: String,
        is_async: bool,
        query: Vec<Statement>,
    },
    DeleteRecords {
        table: String,
        query: Vec<Statement>,
    },
    /// The two names are those that `query` defines.
    UpdateRecords {
        table: String,
        delete: String,
        append: String,
        query: Vec<Statement>,
    },
    Script(Vec<Command>),
    /// In a script, one that Muslin lacks.
    Refused(kql_values::Error),
    /// The words, names and strings after `.show` or `.get`.
    Show(Vec<String>),
}
