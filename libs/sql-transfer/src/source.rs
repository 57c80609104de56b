//! A source's settings: a table, a query or a procedure.

use crate::{Arguments, Dataset, Dialect, Server, call, given, literal};
use plugin_sdk::json::Value;
use plugin_sdk::{Error, Result, rows};
use serde::Deserialize;
use std::time::Duration;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2 * 60 * 60);

/// Fabric runs the query once for each range, and the ranges cover every row.
const RANGE_CONDITIONS: [&str; 2] = ["?AdfDynamicRangePartitionCondition", "?DfDynamicRangePartitionCondition"];

const ISOLATION_LEVELS: [&str; 5] =
    ["READ COMMITTED", "READ UNCOMMITTED", "REPEATABLE READ", "SERIALIZABLE", "SNAPSHOT"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SourceSettings {
    query: String,
    sql_reader_query: String,
    oracle_reader_query: String,
    sql_reader_stored_procedure_name: String,
    stored_procedure_parameters: Arguments,
    query_timeout: String,
    isolation_level: String,
    partition_option: String,
    partition_settings: Partitions,
    pub number_precision: Option<u8>,
    pub number_scale: Option<u8>,
    /// Not Fabric's: the activity adds it if it wants only so many rows, as JSON.
    lookup_rows: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Partitions {
    partition_names: Value,
    partition_lower_bound: String,
    partition_upper_bound: String,
}

impl SourceSettings {
    pub fn timeout(&self) -> Result<Duration> {
        crate::timeout("queryTimeout", &self.query_timeout, DEFAULT_TIMEOUT)
    }

    pub fn query(&self) -> Option<&str> {
        [&self.query, &self.sql_reader_query, &self.oracle_reader_query].into_iter().find_map(|it| given(it))
    }

    /// One statement, for a database that does not speak T-SQL.
    pub fn sql(&self, dataset: &Dataset, dialect: Dialect, store_type: &str) -> Result<String> {
        if given(&self.sql_reader_stored_procedure_name).is_some() {
            return Err(Error::unsupported("`sqlReaderStoredProcedureName` is supported only on SQL Server")
                .with_hint("use a query, such as `SELECT * FROM a_function(...)`"));
        }
        // One statement of PostgreSQL's sees one snapshot at every level.
        if is_chosen(&self.isolation_level) && dialect != Dialect::Postgres {
            return Err(Error::unsupported("`isolationLevel` is supported only on PostgreSQL and SQL Server"));
        }
        let sql = match self.query() {
            Some(query) => query.to_owned(),
            None => format!("SELECT * FROM {}", dataset.table()?.sql(dialect)),
        };
        self.unpartitioned(sql, store_type)
    }

    /// Sends the first result to the connector's reader.
    pub fn read(&self, server: &dyn Server, dataset: &Dataset, store_type: &str) -> Result<()> {
        let sql = match (given(&self.sql_reader_stored_procedure_name), self.query()) {
            (Some(procedure), _) => call(procedure, &self.stored_procedure_parameters, None)?,
            (None, Some(query)) => self.unpartitioned(query.to_owned(), store_type)?,
            (None, None) => {
                let table = dataset.table()?;
                let name = table.sql(Dialect::SqlServer);
                if server.value(&format!("OBJECT_ID({})", literal(&name)))?.is_null() {
                    return Err(table.missing());
                }
                let top = self.lookup_rows.map(|rows| format!("TOP ({rows}) ")).unwrap_or_default();
                self.unpartitioned(format!("SELECT {top}* FROM {name}"), store_type)?
            }
        };
        self.isolate(server)?;
        let no_result = || {
            Error::failed("the query or procedure returned no result, which Fabric refuses")
                .with_hint("end it with a SELECT, or run it in a Script or a stored-procedure activity")
        };
        let Some(max_rows) = self.lookup_rows else { return server.stream(&sql)?.then_some(()).ok_or_else(no_result) };
        // A reader that stopped early would cut a procedure short, and miss its errors.
        let first = server.run(&sql, max_rows)?.results.into_iter().next().ok_or_else(no_result)?;
        rows::send_documents("the result", &Value::from(first).to_string())
    }

    fn isolate(&self, server: &dyn Server) -> Result<()> {
        if !is_chosen(&self.isolation_level) {
            return Ok(());
        }
        let written = &self.isolation_level;
        let level = ISOLATION_LEVELS.iter().find(|level| level.replace(' ', "").eq_ignore_ascii_case(written));
        let level = level.ok_or_else(|| Error::invalid(format!("`isolationLevel` cannot be `{written}`")))?;
        // A warehouse reads a snapshot at every level.
        if server.is_warehouse()? {
            Ok(())
        } else {
            server.execute(&format!("SET TRANSACTION ISOLATION LEVEL {level}"))
        }
    }

    /// Partitions only divide the work, unless they also choose the rows.
    fn unpartitioned(&self, sql: String, store_type: &str) -> Result<String> {
        if !is_chosen(&self.partition_option) {
            return Ok(sql);
        }
        let sql = RANGE_CONDITIONS.iter().fold(sql, |sql, hook| sql.replace(hook, "(1 = 1)"));
        let Partitions { partition_names: names, partition_lower_bound, partition_upper_bound } =
            &self.partition_settings;
        let is_range = self.partition_option.eq_ignore_ascii_case("DynamicRange");
        // SQL Server's bounds set only the stride. Those of the others filter.
        let families = ["AzureSql", "SqlServer", "Warehouse", "FabricSql", "Endpoint"];
        let bounds_filter = is_range && !families.iter().any(|family| store_type.contains(family));
        let has_names = names.as_array().is_some_and(|it| !it.is_empty()) || names.as_str().and_then(given).is_some();
        let mut words = sql.split(|it: char| !it.is_alphanumeric() && it != '?');
        let hook =
            words.find(|word| (word.starts_with("?Adf") || word.starts_with("?Df")) && word.contains("Partition"));
        let refused = hook
            .or((has_names && !is_range).then_some("partitionNames"))
            .or(given(partition_lower_bound).filter(|_| bounds_filter).and(Some("partitionLowerBound")))
            .or(given(partition_upper_bound).filter(|_| bounds_filter).and(Some("partitionUpperBound")));
        match refused {
            Some(setting) => {
                Err(Error::unsupported(format!("`{setting}` is not supported: it chooses which rows are read"))
                    .with_hint("set `partitionOption` to None, and choose the rows in a query"))
            }
            None => Ok(sql),
        }
    }
}

fn is_chosen(option: &str) -> bool {
    given(option).is_some_and(|option| !option.eq_ignore_ascii_case("None"))
}
