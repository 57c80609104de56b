//! A driver's bulk load: `INSERT BULK`, and then the rows as a request of their own.

use crate::compile::generated;
use crate::scope::{Kind, Scope};
use crate::transaction::Work;
use relational::session;
use tsql_catalog::{Column, Table};
use tsql_query::{Environment, Relation};
use tsql_syntax::ast::{ObjectName, Parameter, StatementKind};
use tsql_syntax::quote;
use tsql_values::{Result, SqlError, Value};

pub struct BulkInsert {
    table: ObjectName,
    columns: Vec<String>,
    options: Vec<String>,
}

impl Scope {
    pub fn announce_bulk(&self, table: &ObjectName, columns: &[String], options: &[String]) -> Result<()> {
        self.state.atomically(Work::Read, || self.relation(table, &["INSERT"]))?;
        let announced = BulkInsert { table: table.clone(), columns: columns.into(), options: options.into() };
        self.state.bulk_insert.replace(Some(announced));
        Ok(())
    }

    /// Fills a parameter of a table type with a client's rows.
    pub fn receive_rows(&self, parameter: &Parameter, wanted: &Table, sent: &session::TableArgument) -> Result<()> {
        if sent.columns.len() != wanted.columns.len() {
            let text = format!(
                "Trying to pass a table-valued parameter with {} column(s) where the corresponding user-defined table \
                 type requires {} column(s).",
                sent.columns.len(),
                wanted.columns.len()
            );
            return Err(SqlError::new(500, text));
        }
        self.declare_parameters(std::slice::from_ref(parameter))?;
        let Some((target, _)) = self.table_variable(&parameter.name)? else { return Ok(()) };
        self.provide(&parameter.name, target.clone(), true);
        let given = wanted.columns.iter().zip(&sent.columns).filter(|(_, sent)| sent.is_some());
        let names = Vec::from_iter(given.map(|(column, _)| quote(&column.name))).join(", ");
        let StatementKind::Change(insert) = generated(&format!("INSERT @target ({names}) SELECT * FROM @rows"))? else {
            return Ok(());
        };
        let rows = Relation::Rows(self.received_columns(sent.columns.iter().flatten())?, sent.rows.clone());
        tsql_query::change(&self.helper([("@target", target), ("@rows", rows)]).env(), &insert, None).map(drop)
    }

    /// They are named `c1` and so on.
    fn received_columns<'a>(&self, sent: impl Iterator<Item = &'a session::Column>) -> Result<Vec<Column>> {
        (1..)
            .zip(sent)
            .map(|(id, it)| Ok(Column::new(id, format!("c{id}"), self.parse_type(&it.declared)?, true)))
            .collect()
    }

    pub fn load(&self, announced: Option<BulkInsert>, sent: &[session::Column], rows: Vec<Vec<Value>>) -> Result<()> {
        let bulk =
            announced.ok_or_else(|| SqlError::new(4022, "Bulk load data was sent but no INSERT BULK came before."))?;
        if sent.len() != bulk.columns.len() {
            return Err(SqlError::new(4816, format!("Invalid column type from bcp client for colid {}.", sent.len())));
        }
        let has = |option: &str| bulk.options.iter().any(|it| it == option);
        let mut rows = Some(rows);
        let count = self.state.atomically(Work::WriteOnce, || {
            let rows = Relation::Rows(self.received_columns(sent.iter())?, rows.take().unwrap_or_default());
            let target = self.relation(&bulk.table, &["INSERT"])?;
            let table = if let Relation::Table(_, object) = &target { object.table() } else { None };
            let find = |name: &str| table?.columns.iter().find(|it| self.item().collation.is_same(&it.name, name));
            let values = (1..).zip(&bulk.columns).map(|(id, name)| {
                match find(name).and_then(|it| table?.default_of(it.id)).filter(|_| !has("KEEP_NULLS")) {
                    Some(default) => format!("ISNULL(c{id}, {default})"),
                    None => format!("c{id}"),
                }
            });
            let names: Vec<_> = bulk.columns.iter().map(|it| quote(it)).collect();
            let (names, values) = (names.join(", "), values.collect::<Vec<_>>().join(", "));
            let StatementKind::Change(mut insert) =
                generated(&format!("INSERT t ({names}) SELECT {values} FROM @rows"))?
            else {
                return Ok(0);
            };
            insert.target = bulk.table.clone();
            let identity = table.and_then(|it| it.identity).map(|it| it.column);
            let keeps_identity =
                bulk.columns.iter().any(|name| identity.is_some() && find(name).map(|it| it.id) == identity);
            let scope = self.sibling(Kind::Helper { keeps_identity, fires_triggers: has("FIRE_TRIGGERS") }, None);
            scope.provide("@rows", rows, true);
            tsql_query::change(&scope.env(), &insert, None)
        })?;
        self.state.finish("INSERT", count)
    }
}
