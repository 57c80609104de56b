//! Managed tables, as one session sees them.
//!
//! A [`Space`] holds tables, counters and the plugin's own entries, such as the definitions of views. One transaction
//! covers any number of spaces. Every call but `begin` and `reserve` needs an open transaction.

use crate::collation::Collation;
use crate::plan::{ColumnId, FunctionId, Plan};
use crate::{Type, Value};
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Fault>;

/// Unique in a data directory, and never used again.
pub type TableId = u64;

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Space {
    /// By its id. Reading takes the Viewer role, and writing an item type that the plugin provides. Whether the
    /// session's principal may write is the language's to decide, since it may have grants of its own.
    Item(String),
    /// The connection's own. It is rolled back like an item's, and never reaches the disk's log.
    Temporary,
    /// Likewise, but no rollback touches it.
    Scratch,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Fault {
    Overflow(Type),
    DivideByZero,
    TooManyRows,
    /// A call's answer was `None`. The plugin knows why.
    CallFailed,
    /// With the values of the key's columns.
    Duplicate {
        table: TableId,
        key: String,
        values: Vec<Value>,
    },
    /// A later commit changed a row that this write changes. Roll the statement back, `refresh`, and run it again.
    Stale,
    /// Another transaction committed first. This one has been rolled back.
    Conflict {
        table: Option<TableId>,
    },
    /// Waiting would close a cycle. The transaction is still open.
    Deadlock,
    /// A lock was not free within the connection's patience.
    TimedOut,
    /// The client has cancelled its request. The connection and its transaction are still good.
    Cancelled,
    Denied(String),
    /// The engine cannot run this plan.
    Unsupported(String),
    Failed(String),
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct TableDefinition {
    pub columns: Vec<StoredColumn>,
    pub unique: Vec<UniqueKey>,
    pub contention: Contention,
    /// Its folder under the item's managed root, where it is published as a Delta table.
    pub published_as: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct StoredColumn {
    /// Its type never changes, and a table never uses it again. In rows from before it was added, it is null.
    pub id: u32,
    /// A column with none is not published.
    pub name: String,
    pub data_type: Type,
}

/// No two rows are alike in these columns. Nulls are alike, and offsets from UTC do not count.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct UniqueKey {
    pub name: String,
    pub columns: Vec<(u32, Option<Collation>)>,
    /// Leaves out the rows that have a null in any of them.
    pub skips_nulls: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Contention {
    /// Nobody waits. Of two transactions that delete from the table, the second to commit gets `Conflict`.
    Table,
    /// A write waits for the open transaction that has deleted the same row, or has added or deleted the same key.
    Row,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Destination {
    /// These columns come back as [`Step::Rows`].
    Caller(Vec<ColumnId>),
    /// They go to the session's client, under the `Columns` event before. In a connector's `read`, to its reader.
    Client(Vec<ColumnId>),
    /// All of it happens or none does, and the plan sees none of it.
    Table(Write),
}

/// What each row of a plan does to a table. Unique keys are checked once all have done it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Write {
    pub table: TableId,
    /// Holds the id of a row to delete, or null. No id comes twice.
    pub delete: Option<ColumnId>,
    /// A row to add, in the order of the table's columns. Empty for none.
    pub insert: Vec<ColumnId>,
    /// A `Boolean`. The row is added only where it is true.
    pub insert_if: Option<ColumnId>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Step {
    Rows(Vec<Vec<Value>>),
    /// The engine waits for an [`Answer`]. `arguments` has a list for each argument, with a value for each row.
    Call {
        function: FunctionId,
        rows: u32,
        arguments: Vec<Vec<Value>>,
    },
    /// With the number of the plan's rows.
    Done(u64),
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Answer {
    /// A list for each column of the result. An expression has one.
    pub columns: Vec<Vec<Value>>,
    /// For `Expand`: which row of the call each row of the answer belongs to, ascending.
    pub origins: Vec<u32>,
}

/// A plan that is running. Dropping it stops the work. Others may be started and finished while it waits for an answer.
pub trait Execution {
    fn step(&mut self) -> Result<Step>;

    /// `None` fails the plan.
    fn answer(&mut self, answer: Option<Answer>) -> Result<()>;
}

/// Dropping it rolls back.
pub trait Connection {
    /// Takes a snapshot of every space. It costs next to nothing, as does the commit of a transaction with no changes.
    fn begin(&self) -> Result<()>;

    /// Moves the snapshot to the latest commit, and keeps the transaction's own changes, locks and savepoints.
    fn refresh(&self) -> Result<()>;

    /// Synced before it returns.
    fn commit(&self) -> Result<()>;

    fn roll_back(&self) -> Result<()>;

    fn savepoint(&self) -> Result<u64>;

    /// Undoes the changes since, and forgets later savepoints. Locks stay.
    fn roll_back_to(&self, savepoint: u64) -> Result<()>;

    /// Forgets that one savepoint.
    fn release(&self, savepoint: u64) -> Result<()>;

    /// Holds a name until the transaction ends. Says whether anything has been committed to the space since the
    /// snapshot, so that the caller knows to look again.
    fn lock(&self, space: &Space, name: &str, is_exclusive: bool) -> Result<bool>;

    /// How long any wait for another transaction may take. At first it is for ever.
    fn set_patience(&self, milliseconds: Option<u64>) -> Result<()>;

    /// Stands for the space's entries: the same stamp always means the same entries.
    fn stamp(&self, space: &Space) -> Result<u64>;

    /// Each key, in order, with a stamp that stands for its value.
    fn keys(&self, space: &Space) -> Result<Vec<(String, u64)>>;

    fn get(&self, space: &Space, keys: &[String]) -> Result<Vec<Option<String>>>;

    /// `None` removes it. Of two transactions that put one key, the second to commit gets `Conflict`.
    fn put(&self, space: &Space, key: &str, value: Option<&str>) -> Result<()>;

    /// The first of `count` numbers that nobody else gets, counting from 0. No rollback gives them back.
    fn reserve(&self, space: &Space, counter: &str, count: u64) -> Result<i64>;

    /// Sets what `reserve` gives next. `None` forgets the counter.
    fn set_counter(&self, space: &Space, counter: &str, next: Option<i64>) -> Result<()>;

    fn create_table(&self, space: &Space, definition: &TableDefinition) -> Result<TableId>;

    /// Shares the rows of `source`, now or at a time, and copies none. `definition` has its column ids.
    fn clone_table(&self, source: TableId, as_of: Option<i64>, definition: &TableDefinition) -> Result<TableId>;

    /// A new unique key is checked against the rows.
    fn alter_table(&self, table: TableId, definition: &TableDefinition) -> Result<()>;

    fn truncate_table(&self, table: TableId) -> Result<()>;

    fn drop_table(&self, table: TableId) -> Result<()>;

    fn count_rows(&self, table: TableId) -> Result<u64>;

    fn execute(&self, plan: Plan, destination: Destination) -> Result<Box<dyn Execution>>;
}
