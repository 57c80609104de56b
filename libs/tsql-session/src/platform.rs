//! What a session needs from around it: in the plugin the host's capabilities, and in tests the engine itself.

use relational::Type;
use relational::session::Event;
use relational::store::Connection;
use tsql_catalog::Edition;
use tsql_syntax::ast::BulkFiles;
use tsql_values::{CollationName, Result};

pub trait Platform {
    fn store(&self) -> &dyn Connection;

    fn emit(&self, event: Event) -> Result<()>;

    /// Whether the engine may send the rows of the result that has just begun to the client, past `emit`.
    fn streams_rows(&self) -> bool;

    /// Fails with the fault `Cancelled` once the client has cancelled its request.
    fn check(&self) -> Result<()>;

    /// In ticks since 1970, UTC.
    fn now(&self) -> i64;

    fn sleep(&self, ticks: i64) -> Result<()>;

    fn random(&self) -> fn() -> u64;

    fn login(&self) -> Login;

    /// One of the workspace's, by any name that it answers to, with its project applied. From a warehouse or an
    /// endpoint, the name of a SQL database finds its mirror.
    fn database(&self, name: &str) -> Result<Option<DatabaseItem>>;

    /// All of them. Their projects may not have been applied.
    fn databases(&self) -> Result<Vec<DatabaseItem>>;

    /// The schema and name of each Delta table that an endpoint shows.
    fn open_tables(&self, endpoint: &DatabaseItem) -> Result<Vec<(String, String)>>;

    fn attach_table(&self, endpoint: &DatabaseItem, schema: &str, name: &str) -> Result<Attachment>;

    /// See [`tsql_query::Environment::files`].
    fn attach_files(&self, files: &BulkFiles, is_copy: bool) -> Result<Attachment>;

    /// The statement that used it has ended.
    fn detach(&self, id: u32);
}

#[derive(Clone, Debug)]
pub struct DatabaseItem {
    /// Names its space.
    pub id: String,
    pub name: String,
    pub edition: Edition,
    pub collation: CollationName,
    /// For the endpoint of a SQL database, the id of the item whose tables it shows.
    pub mirrors: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Login {
    pub name: String,
    pub id: String,
    /// The names of its groups.
    pub groups: Vec<String>,
    /// A Contributor of the workspace, or more. A Viewer reads everything, and does what else it has been granted.
    pub has_control: bool,
}

#[derive(Clone, Debug)]
pub struct Attachment {
    pub id: u32,
    pub columns: Vec<(String, Type)>,
}
