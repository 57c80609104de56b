//! What tools read of a database: the `sys` and `INFORMATION_SCHEMA` views, the metadata functions, and the system
//! procedures that change nothing.
//!
//! Nothing is stored. Each answer is worked out from the catalog, as the statement that asks sees it.

mod catalog;
mod collation;
mod dependencies;
mod functions;
mod index;
mod item;
mod listing;
mod normal_form;
mod procedures;
mod types;
mod views;

pub use functions::{function, table_function};
pub use listing::Listing;
pub use procedures::procedure;
pub use views::view;

use std::rc::Rc;
use tsql_catalog::{Column, Database, Object, Securable, Table};
use tsql_syntax::ast::ObjectName;
use tsql_values::{CollationName, Result, Settings};

/// The session, as it is at the statement that asks.
pub trait Inspector {
    fn settings(&self) -> Rc<Settings>;

    fn current(&self) -> Result<Rc<Database>>;

    /// Also `tempdb`.
    fn database(&self, name: &str) -> Result<Option<Rc<Database>>>;

    /// The id, name and collation of each in the workspace.
    fn databases(&self) -> Result<Vec<(i32, String, CollationName)>>;

    /// As a statement in this place would find it.
    fn find(&self, name: &ObjectName) -> Result<Option<(Rc<Database>, Rc<Object>)>>;

    /// Of any object. It binds a view that could not be bound before, and opens a Delta table.
    fn columns(&self, database: &Rc<Database>, object: &Rc<Object>) -> Result<Vec<Column>>;

    fn count_rows(&self, database: &Rc<Database>, object: &Rc<Object>) -> Result<Option<u64>>;

    /// The last value that the table's identity gave.
    fn last_identity(&self, database: &Database, table: &Table) -> Result<Option<i64>>;

    /// The number that a counter will give next.
    fn next_number(&self, database: &Database, counter: &str) -> Result<i64>;

    /// The columns of the first result of a batch with these parameters, without running it.
    fn describe(&self, batch: &str, parameters: &str) -> Result<Vec<Column>>;

    /// Who signed in.
    fn login(&self) -> String;

    /// The name of the database's user.
    fn user(&self) -> String;

    fn has_permission(&self, database: &Database, on: Securable, permission: &str) -> bool;

    fn session(&self) -> SessionFacts;
}

/// What `sys.dm_exec_sessions` shows.
pub struct SessionFacts {
    /// `@@SPID`.
    pub id: i64,
    pub host: String,
    pub program: String,
    /// From 1 for `READ UNCOMMITTED` to 5 for `SNAPSHOT`.
    pub isolation: u8,
    pub open_transactions: i64,
}
