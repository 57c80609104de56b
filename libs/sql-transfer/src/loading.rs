//! Writes rows in T-SQL: stages them, runs the pre-copy script, then inserts, upserts or calls a procedure.
//!
//! Invariant: all of it is one transaction, so a failure leaves the database as it was.

use crate::Dialect::SqlServer;
use crate::arguments::object_name;
use crate::types::{self, TableColumn};
use crate::{Dataset, Row, Server, SinkSettings, Table, call, given, list, literal, refusal};
use plugin_sdk::json;
use plugin_sdk::rows::{Column, DataType, RowStream};
use plugin_sdk::{Error, Result};
use tsql_syntax::quote;

pub struct Loader<'a> {
    pub server: &'a dyn Server,
    pub settings: &'a SinkSettings,
    pub dataset: &'a Dataset,
}

/// Rows that the server holds, with their columns as the source had them.
struct Staged {
    name: String,
    columns: Vec<Column>,
}

/// A column of the sink, and the expression that fills it from the stage `s`.
type Filling<'a> = (&'a TableColumn, String);

impl Loader<'_> {
    /// `None` if they cannot be known until the pre-copy script has run, or will be the source's.
    pub fn columns(&self) -> Result<Option<Vec<Column>>> {
        let Self { server, settings, dataset } = self;
        if let Some(option) = settings.copy_command_settings.additional_options.keys().next() {
            return Err(Error::unsupported(format!("`{option}` in `additionalOptions` is not supported"))
                .with_hint("use the translator's `typeConversionSettings`, or `enableSkipIncompatibleRow`"));
        }
        let columns = match settings.calls_procedure() {
            true => self.table_type()?.1,
            false => TableColumn::of_table(*server, &dataset.table()?.sql(SqlServer))?,
        };
        match columns.is_empty() {
            false => Ok((!settings.may_redefine_table()).then(|| columns.iter().map(TableColumn::column).collect())),
            true if settings.creates_table() || settings.script().is_some() => Ok(None),
            true => Err(dataset.table()?.not_created()),
        }
    }

    /// Returns the number of rows.
    pub fn write(&self, rows: RowStream) -> Result<u64> {
        let (server, columns) = (self.server, rows.columns());
        let stage = || server.stage(types::converted(rows, &types::loadable(&columns))?, self.settings.upserts());
        let staged = (!columns.is_empty()).then(stage).transpose()?.map(|name| Staged { name, columns });
        server.execute("BEGIN TRANSACTION")?;
        if let Some(script) = self.settings.script() {
            server.execute(script).map_err(|error| error.within("`preCopyScript`"))?;
            if server.value("@@TRANCOUNT")? != 1 {
                return Err(Error::failed(
                    "`preCopyScript` ends a transaction that it did not begin, or leaves one open",
                ));
            }
        }
        let count = match staged {
            Some(staged) if self.settings.calls_procedure() => self.pass_to_procedure(&staged)?,
            Some(staged) => self.fill_table(&staged)?,
            None => 0,
        };
        server.execute("COMMIT TRANSACTION").map(|()| count)
    }

    fn fill_table(&self, staged: &Staged) -> Result<u64> {
        let (server, table) = (self.server, self.dataset.table()?);
        let name = table.sql(SqlServer);
        let mut columns = TableColumn::of_table(server, &name)?;
        if columns.is_empty() && self.settings.creates_table() {
            self.create(&table, &staged.columns)?;
            columns = TableColumn::of_table(server, &name)?;
        }
        if columns.is_empty() {
            return Err(table.not_created());
        }
        let fillings = self.fillings(staged, &columns)?;
        let keys = self.settings.keys(|| types::primary_key(server, &name), &name)?;
        let mut insert = insertion(&name, &fillings, staged);
        if !keys.is_empty() {
            let same = self.update(&name, &fillings, staged, &keys)?;
            insert += &format!(" WHERE NOT EXISTS (SELECT 1 FROM {name} AS t WHERE {same})");
        }
        if fillings.iter().any(|(column, _)| column.is_identity) {
            server.execute(&format!("SET IDENTITY_INSERT {name} ON"))?;
        }
        match keys.is_empty() {
            true => self.count(&format!("{insert}; SELECT ROWCOUNT_BIG() AS n")),
            false => self.count(&format!("{insert}; SELECT COUNT_BIG(*) AS n FROM {}", staged.name)),
        }
    }

    /// Runs a batch that ends by selecting a number.
    fn count(&self, sql: &str) -> Result<u64> {
        Ok(self.server.select::<Row>(sql)?.pop().and_then(|row| row.get("n")?.as_u64()).unwrap_or_default())
    }

    /// Updates the rows whose keys match, and returns the condition that they match by.
    fn update(&self, table: &str, fillings: &[Filling], staged: &Staged, keys: &[String]) -> Result<String> {
        let find = |key: &String| {
            fillings.iter().find(|(column, _)| column.name == *key).ok_or_else(|| refusal::key_not_copied(key))
        };
        let (keyed, stage) = (keys.iter().map(find).collect::<Result<Vec<_>>>()?, &staged.name);
        let names = list(keyed.iter().map(|(column, _)| quote(&column.name)));
        let values = list(keyed.iter().map(|(column, value)| format!("{value} AS {}", quote(&column.name))));
        let known = Vec::from_iter(keyed.iter().map(|(_, value)| format!("{value} IS NOT NULL"))).join(" AND ");
        let repeated: Vec<Row> = self.server.select(&format!(
            "SELECT TOP (1) {names} FROM (SELECT {values} FROM {stage} AS s WHERE {known}) AS k
            GROUP BY {names} HAVING COUNT_BIG(*) > 1"
        ))?;
        if let Some(row) = repeated.first() {
            return Err(refusal::duplicate_keys(&names, &format!("({})", list(row.values().map(json::text)))));
        }
        let pair = |(column, value): &Filling| format!("t.{} = {value}", quote(&column.name));
        let same = Vec::from_iter(keyed.into_iter().map(pair)).join(" AND ");
        let others = fillings.iter().filter(|(column, _)| !column.is_identity && !keys.contains(&column.name));
        let changes = list(others.map(pair));
        if !changes.is_empty() {
            self.server.execute(&format!("UPDATE t SET {changes} FROM {table} AS t JOIN {stage} AS s ON {same}"))?;
        }
        Ok(same)
    }

    fn create(&self, table: &Table, columns: &[Column]) -> Result<()> {
        let (server, name, is_warehouse) = (self.server, table.sql(SqlServer), self.server.is_warehouse()?);
        // Copies that run side by side may all find the same thing missing.
        let create = |id: String, name: &str, sql: String| {
            if !server.value(&id)?.is_null() {
                return Ok(());
            }
            server.take_turn(name)?;
            if server.value(&id)?.is_null() { server.execute(&sql) } else { Ok(()) }
        };
        if let Some(schema) = &table.schema {
            create(
                format!("SCHEMA_ID({})", literal(schema)),
                &quote(schema),
                format!("CREATE SCHEMA {}", quote(schema)),
            )?;
        }
        let definitions = columns.iter().map(|Column { name, data_type }| {
            let mapped = self.settings.mapped_columns.iter().find(|mapped| mapped.name == *name);
            Ok(format!("{} {} NULL", quote(name), types::created(data_type, mapped, is_warehouse)?))
        });
        let definitions = list(definitions.collect::<Result<Vec<_>>>()?);
        create(format!("OBJECT_ID({})", literal(&name)), &name, format!("CREATE TABLE {name} ({definitions})"))
    }

    fn pass_to_procedure(&self, staged: &Staged) -> Result<u64> {
        let ((table_type, columns), settings) = (self.table_type()?, self.settings);
        let parameter = match given(&settings.stored_procedure_table_type_parameter_name) {
            Some(parameter) => parameter.to_owned(),
            None => self.dataset.table()?.name,
        };
        let (procedure, arguments) =
            (&settings.sql_writer_stored_procedure_name, &settings.stored_procedure_parameters);
        let call = call(procedure, arguments, Some((&parameter, "@rows")))?;
        let insert = insertion("@rows", &self.fillings(staged, &columns)?, staged);
        self.count(&format!("DECLARE @rows {table_type}; {insert}; {call}; SELECT COUNT_BIG(*) AS n FROM @rows"))
    }

    fn table_type(&self) -> Result<(String, Vec<TableColumn>)> {
        let written = given(&self.settings.sql_writer_table_type);
        let name =
            object_name(written.ok_or_else(|| Error::invalid("a stored procedure needs `sqlWriterTableType`"))?)?;
        match TableColumn::of_table_type(self.server, &name)? {
            columns if columns.is_empty() => Err(Error::failed(format!("the table type {name} does not exist"))),
            columns => Ok((name, columns)),
        }
    }

    fn fillings<'a>(&self, staged: &Staged, columns: &'a [TableColumn]) -> Result<Vec<Filling<'a>>> {
        let find = |name: &str| {
            let found = columns.iter().find(|column| column.name == name);
            found.ok_or_else(|| refusal::no_column(name, columns.iter().map(|column| &column.name)))
        };
        let mut fillings = Vec::new();
        for (loaded, Column { name, .. }) in types::loadable(&staged.columns).iter().zip(&staged.columns) {
            let (column, value) = (find(name)?, format!("s.{}", loaded.name));
            let value = match (&loaded.data_type, &column.collation_name) {
                (DataType::Text, Some(collation)) if collation.chars().all(|it| it.is_alphanumeric() || it == '_') => {
                    format!("{value} COLLATE {collation}")
                }
                // As in the engine, empty text is null in every other type.
                (DataType::Text, None) => format!("NULLIF({value}, N'')"),
                _ => value,
            };
            fillings.push((column, value));
        }
        for default in &self.settings.copy_command_settings.default_values {
            let (column, text) = (find(&default.column_name)?, literal(&default.default_value));
            match fillings.iter_mut().find(|(filled, _)| filled.name == column.name) {
                Some((_, value)) => *value = format!("COALESCE({value}, {text})"),
                None => fillings.push((column, text)),
            }
        }
        Ok(fillings)
    }
}

fn insertion(target: &str, fillings: &[Filling], staged: &Staged) -> String {
    let names = list(fillings.iter().map(|(column, _)| quote(&column.name)));
    let values = list(fillings.iter().map(|(_, value)| value.clone()));
    format!("INSERT INTO {target} ({names}) SELECT {values} FROM {} AS s", staged.name)
}
