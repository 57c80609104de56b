//! What a client can ask about the server, its catalogs and their tables.

use crate::call::Call;
use crate::statement::Statement;
use arrow::array::{RecordBatch, StringArray};
use arrow::compute::kernels::comparison::like;
use arrow::datatypes::Schema;
use arrow_flight::sql::metadata::{SqlInfoData, SqlInfoDataBuilder};
use arrow_flight::sql::{
    CommandGetCatalogs, CommandGetDbSchemas, CommandGetTableTypes, CommandGetTables, SqlInfo, SqlSupportedTransaction,
};
use muslin_catalog::Item;
use muslin_error::{Error, ErrorKind, Result};
use muslin_runtime::QueryableTable;
use std::collections::BTreeSet;
use std::sync::Arc;

const TABLE: &str = "TABLE";

pub fn server() -> Result<SqlInfoData> {
    let mut info = SqlInfoDataBuilder::new();
    info.append(SqlInfo::FlightSqlServerName, "Muslin");
    info.append(SqlInfo::FlightSqlServerVersion, env!("CARGO_PKG_VERSION"));
    info.append(SqlInfo::FlightSqlServerArrowVersion, arrow::ARROW_VERSION);
    info.append(SqlInfo::FlightSqlServerTransaction, SqlSupportedTransaction::None as i32);
    info.append(SqlInfo::SqlIdentifierQuoteChar, "\"");
    for yes in [SqlInfo::FlightSqlServerSql, SqlInfo::SqlAllTablesAreSelectable] {
        info.append(yes, true);
    }
    for no in [
        SqlInfo::FlightSqlServerReadOnly,
        SqlInfo::FlightSqlServerSubstrait,
        SqlInfo::FlightSqlServerCancel,
        SqlInfo::FlightSqlServerBulkIngestion,
        SqlInfo::SqlDdlCatalog,
        SqlInfo::SqlDdlSchema,
        SqlInfo::SqlDdlTable,
        SqlInfo::SqlTransactionsSupported,
    ] {
        info.append(no, false);
    }
    info.build().map_err(Error::failed)
}

pub fn table_types(command: CommandGetTableTypes) -> Result<RecordBatch> {
    let mut types = command.into_builder();
    types.append(TABLE);
    types.build().map_err(Error::failed)
}

impl Call {
    pub fn list_catalogs(&self, command: CommandGetCatalogs) -> Result<RecordBatch> {
        let mut catalogs = command.into_builder();
        self.catalogs().iter().for_each(|item| catalogs.append(self.name_of(item)));
        catalogs.build().map_err(Error::failed)
    }

    pub async fn list_schemas(&self, mut command: CommandGetDbSchemas) -> Result<RecordBatch> {
        let tables = self.tables_in(command.catalog.take()).await?;
        let found = BTreeSet::from_iter(tables.into_iter().map(|(item, table)| (self.name_of(&item), table.schema)));
        let mut schemas = command.into_builder();
        found.iter().for_each(|(catalog, schema)| schemas.append(catalog, schema));
        schemas.build().map_err(Error::invalid)
    }

    pub async fn list_tables(&self, mut command: CommandGetTables) -> Result<RecordBatch> {
        // The builder filters too, but only after each table has been opened for its columns.
        let mut found = Vec::new();
        for (item, table) in self.tables_in(command.catalog.take()).await? {
            if is_like(&table.schema, &command.db_schema_filter_pattern)?
                && is_like(&table.name, &command.table_name_filter_pattern)?
            {
                found.push((item, table));
            }
        }
        let (mut tables, is_alone) = (command.into_builder(), found.len() == 1);
        for (item, QueryableTable { schema, name, query }) in found {
            let catalog = self.name_of(&item);
            let columns = match tables.include_schema() {
                true => Statement { item, text: query }.schema(self).await,
                false => Ok(Arc::new(Schema::empty())),
            };
            if let Some(columns) = unless_broken(columns, is_alone)? {
                tables.append(catalog, schema, name, TABLE, &columns).map_err(Error::failed)?;
            }
        }
        tables.build().map_err(Error::invalid)
    }

    /// Those of the named catalog, else of the chosen one, else of all.
    async fn tables_in(&self, catalog: Option<String>) -> Result<Vec<(Arc<Item>, QueryableTable)>> {
        let items = match catalog.map(|name| self.catalog(&name)) {
            Some(Err(error)) if error.kind == ErrorKind::Invalid => return Err(error),
            Some(named) => Vec::from_iter(named),
            None => self.chosen()?.map_or_else(|| self.catalogs(), |item| vec![item]),
        };
        let mut all = Vec::new();
        for item in &items {
            let tables = unless_broken(self.host.tables(&self.actor, item).await, items.len() == 1)?;
            all.extend(tables.into_iter().flatten().map(|table| (item.clone(), table)));
        }
        Ok(all)
    }
}

/// A broken item or table fails only a listing of itself.
fn unless_broken<T>(result: Result<T>, is_alone: bool) -> Result<Option<T>> {
    match result {
        Err(error) if !is_alone && error.kind != ErrorKind::Cancelled => {
            tracing::warn!("left out of a Flight SQL listing: {error}");
            Ok(None)
        }
        result => result.map(Some),
    }
}

fn is_like(text: &str, pattern: &Option<String>) -> Result<bool> {
    let Some(pattern) = pattern else { return Ok(true) };
    Ok(like(&StringArray::new_scalar(text), &StringArray::new_scalar(pattern)).map_err(Error::invalid)?.value(0))
}
