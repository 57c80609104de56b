//! A session: a client's requests, one at a time, and the ordered events that answer each.

use crate::{Type, Value};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What a client says of itself.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Client {
    pub application: String,
    pub host_name: String,
    pub language: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Request {
    Run(String),
    /// Answers with the `Columns` that the text's last result would have, and runs nothing.
    Describe(String),
    Call {
        procedure: String,
        arguments: Vec<Argument>,
    },
    /// Rows for the bulk insert that the request before announced.
    Load {
        columns: Vec<Column>,
        rows: Vec<Vec<Value>>,
    },
    /// Makes the session as it was when it opened.
    Reset,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Argument {
    /// Its name is empty if it goes by position.
    pub column: Column,
    /// `None` asks for the parameter's default.
    pub value: Option<Value>,
    pub is_output: bool,
    /// In place of a value, for a parameter of a table type.
    pub table: Option<TableArgument>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct TableArgument {
    /// One for each of the type's. `None` takes its default, and has no value in the rows.
    pub columns: Vec<Option<Column>>,
    pub rows: Vec<Vec<Value>>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Column {
    pub name: String,
    pub data_type: Type,
    /// The type in the language's own words, such as `varchar(10)`.
    pub declared: String,
    pub collation: Option<String>,
    pub is_nullable: bool,
    pub is_identity: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Event {
    /// Starts a result, which a `Done` ends.
    Columns(Vec<Column>),
    Rows(Vec<Vec<Value>>),
    /// Ends a statement that has a result, a count or an error. `verb` is its first word, in capitals.
    Done {
        verb: String,
        count: Option<u64>,
        has_failed: bool,
    },
    Info(Message),
    Error(Message),
    /// A procedure that the request itself calls has started. Those that it calls in turn are not reported.
    Entered,
    /// It has ended, with a return code unless it was aborted.
    Returned(Option<i32>),
    /// The last value of the request's argument at `position`. It follows `Returned`.
    Output {
        position: u16,
        column: Column,
        value: Value,
    },
    /// Only for the outermost explicit transaction.
    Transaction(TransactionChange),
    /// Sent when the session opens, and whenever it changes.
    Database {
        name: String,
        collation: String,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum TransactionChange {
    Began,
    Committed,
    RolledBack,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Message {
    pub number: i32,
    pub severity: u8,
    pub state: u8,
    pub text: String,
    pub procedure: Option<String>,
    /// In the user's own text, from 1. It is 0 until that is known.
    pub line: u32,
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, severity, state, text, procedure, line } = self;
        let procedure = procedure.as_ref().map(|name| format!(", Procedure {name}")).unwrap_or_default();
        write!(formatter, "Msg {number}, Level {severity}, State {state}{procedure}, Line {line}: {text}")
    }
}
