//! Rows in a temporary table, and the statements that move them into the real one.
//!
//! The driver loads only columns of exactly its own types. From there, the server casts to any other.

use super::{TableColumn, definitions, list, select};
use plugin_sdk::Result;
use plugin_sdk::databases::{Session, Target};
use plugin_sdk::rows::{Column, DataType, RowStream};
use serde::Deserialize;
use sql_transfer::{Dialect::Postgres, Table, converted, loadable, refusal};

const STAGE: &str = "muslin_stage";

pub struct Staged {
    /// As the source has them. In the temporary table they are `c0`, `c1` and so on.
    pub columns: Vec<Column>,
    pub count: u64,
}

#[derive(Deserialize)]
struct Repeat {
    key: String,
}

impl Staged {
    pub fn new(session: &Session, rows: RowStream) -> Result<Self> {
        let columns = rows.columns();
        let loadable = loadable(&columns);
        session.execute(&format!("CREATE TEMPORARY TABLE {STAGE} ({}) ON COMMIT DROP", definitions(&loadable)))?;
        let count = session.ingest(&Target::Temporary(STAGE.to_owned()), converted(rows, &loadable)?)?;
        Ok(Self { columns, count })
    }

    /// Upserts by `keys`, or inserts if there are none. A column that the source lacks keeps its value or its default.
    pub fn publish(&self, session: &Session, table: &Table, columns: &[TableColumn], keys: &[String]) -> Result<()> {
        let (table, source) = (table.sql(Postgres), self.as_table(columns)?);
        // The engine's timestamps are in UTC, so a column without a zone gets that time.
        session.execute("SET LOCAL TIME ZONE 'UTC'")?;
        let names = list(self.columns.iter().map(|column| Postgres.name(&column.name)));
        let mut insert = format!("INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE SELECT * FROM {source}");
        if !keys.is_empty() {
            self.check_keys(session, &source, keys)?;
            let same =
                Vec::from_iter(keys.iter().map(|key| format!("t.{0} = s.{0}", Postgres.name(key)))).join(" AND ");
            let others = self.columns.iter().filter(|column| !keys.contains(&column.name));
            let changes = list(others.map(|column| format!("{0} = s.{0}", Postgres.name(&column.name))));
            if !changes.is_empty() {
                session.execute(&format!("UPDATE {table} t SET {changes} FROM {source} WHERE {same}"))?;
            }
            insert += &format!(" WHERE NOT EXISTS (SELECT FROM {table} t WHERE {same})");
        }
        session.execute(&insert).map(drop)
    }

    /// A subquery called `s`, with the names and types of the real table's columns.
    fn as_table(&self, columns: &[TableColumn]) -> Result<String> {
        let values = self.columns.iter().enumerate().map(|(index, Column { name, data_type })| {
            let target = columns.iter().find(|column| column.name == *name);
            let target = target.ok_or_else(|| refusal::no_column(name, columns.iter().map(|column| &column.name)))?;
            // As in the engine, empty text is null in every other type.
            let value = match *data_type == DataType::Text && !target.is_text {
                true => format!("NULLIF(c{index}, '')"),
                false => format!("c{index}"),
            };
            Ok(format!("CAST({value} AS {}) AS {}", target.cast, Postgres.name(name)))
        });
        Ok(format!("(SELECT {} FROM pg_temp.{STAGE}) s", list(values.collect::<Result<Vec<_>>>()?)))
    }

    fn check_keys(&self, session: &Session, source: &str, keys: &[String]) -> Result<()> {
        if let Some(key) = keys.iter().find(|key| self.columns.iter().all(|column| column.name != **key)) {
            return Err(refusal::key_not_copied(key));
        }
        // The server gathers no statistics on a temporary table, and the joins need them.
        session.execute(&format!("ANALYZE pg_temp.{STAGE}"))?;
        let names = list(keys.iter().map(|key| Postgres.name(key)));
        let sql = format!(
            "SELECT ROW({names})::text AS key FROM {source} WHERE ROW({names}) IS NOT NULL
            GROUP BY {names} HAVING count(*) > 1 LIMIT 1"
        );
        match select::<Repeat>(session, &sql)?.pop() {
            Some(Repeat { key }) => Err(refusal::duplicate_keys(&names, &key)),
            None => Ok(()),
        }
    }
}
