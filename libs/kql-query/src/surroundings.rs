//! What a query can see. A database is known by the id that [`Surroundings::database`] gives.

use crate::{Binder, Table};
use kql_syntax::ast::{Options, Schema};
use kql_values::{Result, Type};
use relational::plan::Source;
use relational::store::{Connection, TableId};

pub trait Surroundings {
    fn store(&self) -> &dyn Connection;

    /// In ticks.
    fn now(&self) -> i64;

    fn random(&self) -> fn() -> u64;

    fn principal(&self) -> String;

    fn database(&self, name: &str) -> Result<String>;

    fn database_name(&self, database: &str) -> Result<String>;

    fn entity(&self, database: &str, name: &str) -> Result<Option<Entity>>;

    /// Of all that `union *` reads.
    fn table_names(&self, database: &str) -> Result<Vec<String>>;

    fn external_table(&self, database: &str, name: &str) -> Result<Relation>;

    fn external_data(
        &self,
        binder: &mut Binder,
        schema: &Schema,
        locations: &[String],
        options: &Options,
    ) -> Result<Table>;
}

pub enum Entity {
    Table(Relation),
    /// Its parameters and its body.
    Function(String),
    View(View),
}

#[derive(Clone)]
pub struct Relation {
    pub source: Source,
    /// Each with its field, and the type that the source holds it in.
    pub columns: Vec<(String, Type, u32, relational::Type)>,
    /// The field that says when a row was ingested, and the earliest time that is still kept.
    pub ingestion: Option<(u32, Option<i64>)>,
    pub rows: Option<u64>,
    /// Its one column has been checked to be JSON.
    pub holds_json: bool,
}

pub struct View {
    pub query: String,
    /// The table of its [`crate::Partials`], and their types.
    pub stored: Option<(TableId, Vec<relational::Type>)>,
}
