//! PostgreSQL's SQL: its catalog, its scripts and the statements that define a table.

mod reading;
mod staging;
mod types;

pub use reading::query;
pub use staging::Staged;

use plugin_sdk::Result;
use plugin_sdk::databases::Session;
use plugin_sdk::rows::{Column, DataType};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sql_transfer::{Dialect::Postgres, Table, quoted};

/// A domain counts as the type beneath it.
#[derive(Deserialize)]
pub struct TableColumn {
    pub name: String,
    pub is_key: bool,
    type_name: String,
    modifier: i32,
    /// Without a length, since a cast to one would cut text that is too long.
    cast: String,
    is_text: bool,
}

impl TableColumn {
    pub fn column(&self) -> Column {
        let data_type = types::exact(&self.type_name, self.modifier).unwrap_or(DataType::Text);
        Column { name: self.name.clone(), data_type }
    }
}

/// `None` if there is no such table.
pub fn columns(session: &Session, table: &Table) -> Result<Option<Vec<TableColumn>>> {
    let sql = format!(
        "WITH RECURSIVE typed AS (
            SELECT attrelid, attnum, attname, atttypid, atttypmod FROM pg_attribute
            WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped
            UNION ALL
            SELECT attrelid, attnum, attname, typbasetype, typtypmod
            FROM typed JOIN pg_type t ON t.oid = atttypid AND typtype = 'd'
        )
        SELECT attname::text AS name, typname::text AS type_name, atttypmod AS modifier,
            format_type(atttypid, -1) AS \"cast\", typcategory = 'S' AS is_text,
            EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND attnum = ANY (conkey))
                AS is_key
        FROM typed JOIN pg_type t ON t.oid = atttypid AND typtype <> 'd' ORDER BY attnum",
        literal(&table.sql(Postgres))
    );
    Ok(Some(select(session, &sql)?).filter(|columns| !columns.is_empty()))
}

pub fn create(session: &Session, table: &Table, columns: &[Column]) -> Result<()> {
    if let Some(schema) = &table.schema {
        // `IF NOT EXISTS` would need the right to create one even when it exists.
        wait_for(session, schema)?;
        let found = session.execute(&format!("SELECT FROM pg_namespace WHERE nspname = {}", literal(schema)))?;
        if found != Some(1) {
            session.execute(&format!("CREATE SCHEMA {}", Postgres.name(schema)))?;
        }
    }
    session.execute(&format!("CREATE TABLE {} ({})", table.sql(Postgres), definitions(columns))).map(drop)
}

/// Copies into one table publish one at a time, so that two cannot both create it, or both insert one key.
pub fn take_turn(session: &Session, table: &Table) -> Result<()> {
    wait_for(session, &Postgres.name(&table.name))
}

fn wait_for(session: &Session, name: &str) -> Result<()> {
    session.execute(&format!("SELECT pg_advisory_xact_lock(hashtext('muslin'), hashtext({}))", literal(name))).map(drop)
}

/// Inside a block, a script cannot end the transaction.
pub fn run_script(session: &Session, script: &str) -> Result<()> {
    session.execute(&format!("DO {}", literal(&format!("BEGIN EXECUTE {}; END", literal(script))))).map(drop)
}

fn select<T: DeserializeOwned>(session: &Session, sql: &str) -> Result<Vec<T>> {
    let pages: Result<Vec<_>> = session.query(sql)?.pages().collect();
    Ok(pages?.into_iter().flatten().collect())
}

fn definitions(columns: &[Column]) -> String {
    list(columns.iter().map(|it| format!("{} {}", Postgres.name(&it.name), types::declaration(&it.data_type))))
}

/// It means the same whatever `standard_conforming_strings` is.
fn literal(text: &str) -> String {
    format!("E{}", quoted(&text.replace('\\', "\\\\"), "'"))
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}
