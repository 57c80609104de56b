//! The host's managed tables, behind the traits that the language is written against.

use plugin_sdk::files::Directory;
use plugin_sdk::managed;
use plugin_sdk::rows::RowStream;
use relational::plan::Plan;
use relational::store::{
    Answer, Connection, Destination, Execution, Fault, Result, Space, Step, TableDefinition, TableId,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The id of outside rows, and their columns.
pub type Attachment = (u32, Vec<(String, relational::Type)>);

pub struct Store(managed::Connection);

struct Running(managed::Execution);

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    relational::encode(value).map_err(|error| Fault::Failed(error.to_string()))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    relational::decode(bytes).map_err(|error| Fault::Failed(error.to_string()))
}

fn fault(bytes: Vec<u8>) -> Fault {
    decode(&bytes).unwrap_or_else(|fault| fault)
}

fn raw(space: &Space) -> managed::Space {
    match space {
        Space::Item(id) => managed::Space::Item(id.clone()),
        Space::Temporary => managed::Space::Temporary,
        Space::Scratch => managed::Space::Scratch,
    }
}

fn attachment(managed::Attachment { id, columns }: managed::Attachment) -> Result<Attachment> {
    Ok((id, decode(&columns)?))
}

impl Store {
    pub fn connect() -> plugin_sdk::Result<Self> {
        managed::Connection::open().map(Self)
    }

    pub fn attach_table(&self, table: &Directory) -> Result<Attachment> {
        attachment(self.0.attach_table(table).map_err(fault)?)
    }

    pub fn attach_rows(&self, rows: RowStream) -> Result<Attachment> {
        attachment(self.0.attach_rows(rows).map_err(fault)?)
    }

    pub fn detach(&self, id: u32) {
        self.0.detach(id);
    }
}

impl Execution for Running {
    fn step(&mut self) -> Result<Step> {
        decode(&self.0.step().map_err(fault)?)
    }

    fn answer(&mut self, answer: Option<Answer>) -> Result<()> {
        self.0.answer(&encode(&answer)?).map_err(fault)
    }
}

impl Connection for Store {
    fn begin(&self) -> Result<()> {
        self.0.begin().map_err(fault)
    }

    fn refresh(&self) -> Result<()> {
        self.0.refresh().map_err(fault)
    }

    fn commit(&self) -> Result<()> {
        self.0.commit().map_err(fault)
    }

    fn roll_back(&self) -> Result<()> {
        self.0.roll_back().map_err(fault)
    }

    fn savepoint(&self) -> Result<u64> {
        self.0.savepoint().map_err(fault)
    }

    fn roll_back_to(&self, savepoint: u64) -> Result<()> {
        self.0.roll_back_to(savepoint).map_err(fault)
    }

    fn release(&self, savepoint: u64) -> Result<()> {
        self.0.release(savepoint).map_err(fault)
    }

    fn lock(&self, space: &Space, name: &str, is_exclusive: bool) -> Result<bool> {
        self.0.lock(&raw(space), name, is_exclusive).map_err(fault)
    }

    fn set_patience(&self, milliseconds: Option<u64>) -> Result<()> {
        self.0.set_patience(milliseconds).map_err(fault)
    }

    fn stamp(&self, space: &Space) -> Result<u64> {
        self.0.stamp(&raw(space)).map_err(fault)
    }

    fn keys(&self, space: &Space) -> Result<Vec<(String, u64)>> {
        self.0.keys(&raw(space)).map_err(fault)
    }

    fn get(&self, space: &Space, keys: &[String]) -> Result<Vec<Option<String>>> {
        self.0.get(&raw(space), keys).map_err(fault)
    }

    fn put(&self, space: &Space, key: &str, value: Option<&str>) -> Result<()> {
        self.0.put(&raw(space), key, value).map_err(fault)
    }

    fn reserve(&self, space: &Space, counter: &str, count: u64) -> Result<i64> {
        self.0.reserve(&raw(space), counter, count).map_err(fault)
    }

    fn set_counter(&self, space: &Space, counter: &str, next: Option<i64>) -> Result<()> {
        self.0.set_counter(&raw(space), counter, next).map_err(fault)
    }

    fn create_table(&self, space: &Space, definition: &TableDefinition) -> Result<TableId> {
        self.0.create_table(&raw(space), &encode(definition)?).map_err(fault)
    }

    fn clone_table(&self, source: TableId, as_of: Option<i64>, definition: &TableDefinition) -> Result<TableId> {
        self.0.clone_table(source, as_of, &encode(definition)?).map_err(fault)
    }

    fn alter_table(&self, table: TableId, definition: &TableDefinition) -> Result<()> {
        self.0.alter_table(table, &encode(definition)?).map_err(fault)
    }

    fn truncate_table(&self, table: TableId) -> Result<()> {
        self.0.truncate_table(table).map_err(fault)
    }

    fn drop_table(&self, table: TableId) -> Result<()> {
        self.0.drop_table(table).map_err(fault)
    }

    fn count_rows(&self, table: TableId) -> Result<u64> {
        self.0.count_rows(table).map_err(fault)
    }

    fn execute(&self, plan: Plan, destination: Destination) -> Result<Box<dyn Execution>> {
        Ok(Box::new(Running(self.0.execute(&encode(&plan)?, &encode(&destination)?).map_err(fault)?)))
    }
}
