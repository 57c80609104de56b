//! What a statement needs from the session that runs it.

use relational::store::{Connection, TableId};
use std::rc::Rc;
use tsql_catalog::{Column, Database, Edition, Object};
use tsql_syntax::ast::{BulkFiles, ObjectName, Query, TypeName};
use tsql_values::{Function, Operand, Result, Settings, SqlType, TableFunction, Value};

/// One scope: a batch, a procedure, or the definition of a view. A transaction is open whenever it is used.
pub trait Environment {
    fn store(&self) -> &dyn Connection;

    /// Moves the snapshot to the latest commit, or fails if the transaction's isolation level forbids that.
    fn refresh(&self) -> Result<()>;

    fn settings(&self) -> Rc<Settings>;

    fn edition(&self) -> Edition;

    /// Also those with `@@`.
    fn variable(&self, name: &str) -> Result<(SqlType, Value)>;

    /// The value has the variable's type.
    fn assign(&self, name: &str, value: Value) -> Result<()>;

    /// `default_length` is 1 in a declaration and 30 in a cast.
    fn data_type(&self, name: &TypeName, default_length: u16) -> Result<SqlType>;

    /// A table, view, table variable or system view. `verbs` are `SELECT`, or those of `INSERT`, `UPDATE` and `DELETE`
    /// that the statement does to it. It checks permissions, and for a change takes the table's shared lock.
    fn relation(&self, name: &ObjectName, verbs: &[&str]) -> Result<Relation>;

    /// The same checks, for what was found for reading and turns out to be changed. It may be an inline function.
    fn permit_change(&self, name: &ObjectName, verbs: &[&str]) -> Result<()>;

    /// What `tsql_values` lacks: functions of the user, the catalog and the session, and a trigger's `UPDATE`.
    fn function(&self, name: &ObjectName, operands: &[Operand]) -> Result<Option<Function>>;

    /// Likewise. An inline function is a `View` with `parameters`.
    fn table_function(&self, name: &ObjectName, operands: &[Operand]) -> Result<Option<Relation>>;

    /// `NEXT VALUE FOR`, as a function of no operands.
    fn sequence(&self, name: &ObjectName) -> Result<Function>;

    /// The files of `OPENROWSET`, or with `is_copy` of `COPY INTO`, as a `Relation::Attached`. Each column of delimited
    /// text is text, named by the header or else `C1`, `C2` and so on.
    fn files(&self, files: &BulkFiles, is_copy: bool) -> Result<Relation>;

    /// Starts a result. If this gives true, the engine may send the rows straight to the client.
    fn start_result(&self, columns: &[Column]) -> Result<bool>;

    fn send_rows(&self, rows: Vec<Vec<Value>>) -> Result<()>;

    /// Whether `IDENTITY_INSERT` is on for it.
    fn inserts_identity(&self, table: TableId) -> bool;

    fn note_identity(&self, value: i64);

    /// Runs the table's enabled triggers for one verb. It is called only if there are any.
    fn fire(&self, database: &Rc<Database>, table: &Rc<Object>, transition: &Transition) -> Result<()>;
}

#[derive(Clone)]
pub enum Relation {
    /// The object is a table. Its foreign keys and triggers are in the database.
    Table(Rc<Database>, Rc<Object>),
    /// What the connection knows by this number. The columns are in its order, and have its physical types.
    Attached(u32, Vec<Column>),
    Rows(Vec<Column>, Vec<Vec<Value>>),
    View(View),
    Function(TableFunction),
}

#[derive(Clone)]
pub struct View {
    pub name: String,
    pub query: Rc<Query>,
    /// Empty if the query names them.
    pub columns: Vec<String>,
    /// Each with the value that `DEFAULT` stands for.
    pub parameters: Vec<(String, SqlType, Value)>,
    /// Finds the names in its query, with its owner's rights.
    pub environment: Rc<dyn Environment>,
}

/// What a statement did to a table. Both tables have its stored columns, and are dropped after its triggers.
pub struct Transition {
    pub verb: &'static str,
    pub inserted: TableId,
    pub deleted: TableId,
    pub count: u64,
    /// The ids of the columns that it set.
    pub columns: Vec<u32>,
}
