//! `tables`: Delta tables, and queries over them.

use super::RowStream;
use crate::bindings::all_into;
use crate::bindings::wit::tables::{
    Description, Host, NamedTable, Optimization, Optimized, Removal, Revision, TableHealth, Version, WriteMode, Written,
};
use crate::instance::State;
use crate::lineage::Dataset;
use muslin_engine::{delta, query};
use muslin_error::Result;
use muslin_lake::Directory;
use std::time::Duration;
use wasmtime::component::Resource;

impl State {
    fn wrote(&mut self, table: &Resource<Directory>, written: delta::Written) -> Result<Written> {
        Dataset::table(self.get(table)?).into_iter().for_each(|it| self.caller.trail.wrote(it));
        Ok(written.into())
    }
}

impl Host for State {
    async fn describe(&mut self, table: Resource<Directory>) -> Result<Option<Description>> {
        Ok(self.with(&table, delta::describe).await?.map(|table| Description {
            version: table.version,
            columns: all_into(table.columns),
            partition_columns: table.partition_columns,
            retention_seconds: table.retention.as_secs(),
            properties: table.properties,
        }))
    }

    async fn health(&mut self, table: Resource<Directory>) -> Result<Option<TableHealth>> {
        let health = self.with(&table, delta::health).await?;
        Ok(health.map(|delta::Health { version, rows, files, bytes }| TableHealth { version, rows, files, bytes }))
    }

    async fn scan(&mut self, table: Resource<Directory>, version: Version) -> Result<Resource<RowStream>> {
        let table = self.get(&table)?.clone();
        Dataset::table(&table).into_iter().for_each(|it| self.caller.trail.read(it));
        self.stream(move |cx| delta::scan(cx, &table, version.into())).await
    }

    async fn select(
        &mut self,
        table: Resource<Directory>,
        version: Version,
        columns: Vec<String>,
        keys: Option<Resource<delta::Frame>>,
    ) -> Result<Resource<RowStream>> {
        let (table, keys) = (self.get(&table)?.clone(), keys.map(|it| self.get(&it).cloned()).transpose()?);
        Dataset::table(&table).into_iter().for_each(|it| self.caller.trail.read(it));
        self.stream(move |cx| delta::select(cx, &table, version.into(), &columns, keys.as_ref())).await
    }

    async fn write(
        &mut self,
        table: Resource<Directory>,
        rows: Resource<RowStream>,
        mode: WriteMode,
        partition_columns: Vec<String>,
    ) -> Result<Written> {
        let rows = self.take(rows)?.into_rows()?;
        let write = self.with(&table, move |cx, table| delta::write(cx, table, rows, &mode.into(), &partition_columns));
        let written = write.await?;
        self.wrote(&table, written)
    }

    async fn append_marked(
        &mut self,
        table: Resource<Directory>,
        rows: Resource<RowStream>,
        writer: String,
        mark: i64,
    ) -> Result<Written> {
        let rows = self.take(rows)?.into_rows()?;
        let written = self.with(&table, move |cx, table| delta::append_marked(cx, table, rows, &writer, mark)).await?;
        self.wrote(&table, written)
    }

    async fn last_mark(&mut self, table: Resource<Directory>, writer: String) -> Result<Option<i64>> {
        self.with(&table, move |cx, table| delta::last_mark(cx, table, &writer)).await
    }

    async fn revise(&mut self, table: Resource<Directory>, revision: Revision) -> Result<Written> {
        let Revision { based_on, removed, added, partition_columns, properties } = revision;
        let removed = match removed {
            Removal::Nothing => delta::Removal::Nothing,
            Removal::All => delta::Removal::All,
            Removal::Matching(keys) => delta::Removal::Matching(self.take(keys)?.into_rows()?),
        };
        let (whole, rows) = (self.get(&added)?.whole.take(), self.take(added)?.into_rows()?);
        let added = whole.map_or(delta::Addition::Rows(rows), delta::Addition::Frame);
        let revision = delta::Revision { based_on, removed, added, partition_columns, properties };
        let written = self.with(&table, move |cx, table| delta::revise(cx, table, revision)).await?;
        self.wrote(&table, written)
    }

    async fn optimize(&mut self, table: Resource<Directory>, optimization: Optimization) -> Result<Optimized> {
        Ok(self.with(&table, |cx, table| delta::optimize(cx, table, &optimization.into())).await?.into())
    }

    async fn vacuum(&mut self, table: Resource<Directory>, retention_seconds: u64) -> Result<u64> {
        self.with(&table, move |cx, table| delta::vacuum(cx, table, Duration::from_secs(retention_seconds))).await
    }

    async fn query(&mut self, sql: String, tables: Vec<NamedTable>) -> Result<Resource<RowStream>> {
        let tables = tables.into_iter().map(|NamedTable { schema, name, table }| {
            Ok(query::NamedTable { schema, name, table: self.get(&table)?.clone() })
        });
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        let trail = self.caller.trail.clone();
        let opened = move |table: &Directory| Dataset::table(table).into_iter().for_each(|it| trail.read(it));
        self.stream(move |cx| query::run(cx, &sql, &tables, &opened)).await
    }
}
