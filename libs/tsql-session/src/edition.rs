//! What Fabric refuses for each kind of item, with its numbers and its wording where those are known.

use crate::names::is_temporary;
use crate::options::Isolation;
use tsql_catalog::{Column, Edition};
use tsql_syntax::ast::{
    AlterTable, Definition, ModuleBody, ObjectName, Rule, TableDefinition, TableOption, TransactionVerb,
};
use tsql_values::{Result, SqlError, SqlType};

/// What begins a statement that no kind of item has.
const NOWHERE: [&str; 10] = [
    "BACKUP",
    "RESTORE",
    "CREATE DATABASE",
    "DROP DATABASE",
    "CREATE LOGIN",
    "ALTER LOGIN",
    "DROP LOGIN",
    "CREATE ASSEMBLY",
    "SHUTDOWN",
    "RECONFIGURE",
];

fn statement(what: &str) -> SqlError {
    SqlError::new(22_424, format!("{what} is not a supported statement type."))
}

fn keyword(word: &str, statement: &str) -> SqlError {
    let text =
        format!("The {word} keyword is not supported in the {statement} statement in this edition of SQL Server.");
    SqlError::new(24_584, text)
}

fn only_in_database(edition: Edition, refusal: impl FnOnce() -> SqlError) -> Result<()> {
    if edition == Edition::SqlDatabase { Ok(()) } else { Err(refusal()) }
}

pub fn unsupported(what: &str) -> SqlError {
    if what.contains("DISTRIBUTED") {
        SqlError::new(24_586, "Distributed transactions are not supported in this edition of SQL Server.")
    } else if NOWHERE.iter().any(|it| what.starts_with(it)) || what.contains("MATERIALIZED") {
        SqlError::refused(what)
    } else {
        SqlError::unsupported(what)
    }
}

pub fn impersonation() -> SqlError {
    SqlError::refused("EXECUTE AS")
}

pub fn read_only_table() -> SqlError {
    let text = "Data Manipulation Language (DML) statements are not supported for this table type in this version of \
                SQL Server.";
    SqlError::new(24_559, text)
}

pub fn table_in_endpoint(action: &str) -> SqlError {
    let text = format!(
        "The external policy action 'Microsoft.Sql/Sqlservers/Databases/Schemas/Tables/{action}' was denied on the \
         requested resource."
    );
    SqlError::new(368, text).with_severity(14)
}

pub fn renaming_in_endpoint() -> SqlError {
    let text = "Lakehouse tables cannot be renamed from the SQL Endpoint. Please use the Lakehouse to rename tables.";
    SqlError::new(24_718, text)
}

pub fn switching_databases() -> SqlError {
    let text = "USE statement is not supported to switch between databases. Use a new connection to connect to a \
                different database.";
    SqlError { is_from_binding: true, ..SqlError::new(40_508, text) }
}

pub fn check_transaction(edition: Edition, verb: TransactionVerb, is_named: bool, is_marked: bool) -> Result<()> {
    match verb {
        _ if is_marked => Err(SqlError::refused("A marked transaction")),
        TransactionVerb::Save => only_in_database(edition, || statement("SAVE TRANSACTION")),
        _ if is_named => only_in_database(edition, || SqlError::refused("A named transaction")),
        _ => Ok(()),
    }
}

/// A warehouse always takes a snapshot. Drivers set levels that this satisfies, so only the others are refused.
pub fn check_isolation(edition: Edition, isolation: Isolation, level: &str) -> Result<()> {
    if matches!(isolation, Isolation::ReadCommitted | Isolation::Snapshot) {
        return Ok(());
    }
    only_in_database(edition, || SqlError::refused(format_args!("SET TRANSACTION ISOLATION LEVEL {level}")))
}

pub fn check_row_limit(edition: Edition) -> Result<()> {
    only_in_database(edition, || SqlError::new(22_425, "ROWCOUNT is not a supported option in SET statement."))
}

pub fn check_cursor(edition: Edition) -> Result<()> {
    only_in_database(edition, || statement("DECLARE CURSOR"))
}

pub fn check_copy(edition: Edition) -> Result<()> {
    if edition == Edition::SqlDatabase { Err(SqlError::refused("COPY INTO")) } else { Ok(()) }
}

pub fn check_definition(edition: Edition, definition: &Definition) -> Result<()> {
    if edition == Edition::SqlDatabase {
        return match definition {
            Definition::CreateTableAs { .. } => Err(SqlError::refused("CREATE TABLE AS SELECT")),
            Definition::CloneTable { .. } => Err(SqlError::refused("CREATE TABLE AS CLONE OF")),
            Definition::CreateTable { table, .. } => {
                let foreign = table.options.iter().find(|it| matches!(it.name.as_str(), "DISTRIBUTION" | "CLUSTER BY"));
                foreign.map_or(Ok(()), |it| Err(keyword(&it.name, "CREATE TABLE")))
            }
            Definition::CreateUser { options, .. }
                if options.iter().any(|(it, _)| it == "PASSWORD" || it == "LOGIN") =>
            {
                Err(SqlError::refused("A user with a login or a password"))
            }
            _ => Ok(()),
        };
    }
    let what = match definition {
        Definition::CreateTable { name, table } if !is_temporary(name) || is_distributed(&table.options) => {
            return check_parts(table, "CREATE TABLE").and_then(|()| check_options(name, &table.options));
        }
        Definition::CreateTableAs { name, options, .. } => return check_options(name, options),
        Definition::AlterTable { action, .. } => return check_alteration(action),
        Definition::CreateSchema { name, .. } => return check_folder("Schema", name, [24_728, 24_729]),
        Definition::Module(module) => match module.body {
            ModuleBody::Trigger { .. } => "CREATE TRIGGER",
            ModuleBody::TableFunction { .. } => "CREATE FUNCTION that returns a table variable",
            _ => return Ok(()),
        },
        Definition::CreateStatistics { columns, .. } if columns.len() > 1 => "CREATE STATISTICS on several columns",
        Definition::CreateUser { .. } => "CREATE USER",
        Definition::CreateIndex { .. } => "CREATE INDEX",
        Definition::AlterIndex { .. } => "ALTER INDEX",
        Definition::DropFromTable { is_index: true, .. } => "DROP INDEX",
        Definition::Sequence { .. } => "CREATE SEQUENCE",
        Definition::CreateSynonym { .. } => "CREATE SYNONYM",
        Definition::CreateAliasType { .. } | Definition::CreateTableType { .. } => "CREATE TYPE",
        Definition::SwitchTriggers { .. } => "ENABLE or DISABLE TRIGGER",
        _ => return Ok(()),
    };
    Err(statement(what))
}

pub fn is_distributed(options: &[TableOption]) -> bool {
    options.iter().any(|it| it.name == "DISTRIBUTION")
}

fn check_options(name: &ObjectName, options: &[TableOption]) -> Result<()> {
    let is_round_robin = |it: &TableOption| it.values.first().is_some_and(|it| it.eq_ignore_ascii_case("ROUND_ROBIN"));
    for option in options {
        match option.name.as_str() {
            "DISTRIBUTION" if is_temporary(name) && is_round_robin(option) => {}
            "CLUSTER BY" if option.values.len() > 4 => {
                let text = format!(
                    "The specified clustering column count {} is greater than the maximum clustering column count 4.",
                    option.values.len()
                );
                return Err(SqlError::new(24_731, text));
            }
            "CLUSTER BY" => {}
            other => return Err(keyword(&other.replace('_', " "), "CREATE TABLE")),
        }
    }
    Ok(())
}

/// A constraint, even one that is not enforced, can only be added afterwards.
fn check_parts(table: &TableDefinition, statement: &str) -> Result<()> {
    for constraint in &table.constraints {
        let word = match &constraint.rule {
            Rule::Default { .. } => "DEFAULT",
            Rule::Check(_) => "CHECK",
            Rule::Key { is_primary: true, .. } if statement == "CREATE TABLE" => "PRIMARY KEY",
            Rule::Key { .. } if statement == "CREATE TABLE" => "UNIQUE",
            Rule::Foreign { .. } if statement == "CREATE TABLE" => "FOREIGN KEY",
            _ if constraint.is_enforced => {
                let text = "Enforced constraints are not supported. To create an unenforced constraint you must \
                            include the NOT ENFORCED syntax as part of your statement.";
                return Err(SqlError::new(24_583, text));
            }
            Rule::Key { is_clustered: Some(true), .. } | Rule::Key { is_primary: true, is_clustered: None, .. } => {
                "CLUSTERED"
            }
            _ => continue,
        };
        return Err(keyword(word, statement));
    }
    if !table.indexes.is_empty() {
        return Err(keyword("INDEX", statement));
    }
    for column in &table.columns {
        let name = &column.name;
        let is_bigint = column.data_type.as_ref().is_some_and(|it| it.name.eq_ignore_ascii_case("bigint"));
        if column.computed.is_some() {
            return Err(SqlError::refused(format_args!("The computed column '{name}'")));
        }
        if let Some(attribute) = column.attributes.iter().find(|it| !it.starts_with("MASKED")) {
            return Err(keyword(attribute, statement));
        }
        match column.identity {
            Some(_) if statement != "CREATE TABLE" => return Err(alteration()),
            Some(_) if !is_bigint => return Err(identity_type(name)),
            Some(Some(_)) => {
                let text = format!("Identity column '{name}' does not support specifying SEED or INCREMENT.");
                return Err(SqlError::new(24_742, text));
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn identity_type(column: &str) -> SqlError {
    SqlError::new(24_741, format!("Identity column '{column}' must be of data type BIGINT."))
}

pub fn alteration() -> SqlError {
    SqlError::new(24_585, "The specified ALTER TABLE statement is not supported in this edition of SQL Server.")
}

fn check_alteration(action: &AlterTable) -> Result<()> {
    match action {
        AlterTable::Add { table, .. } if table.columns.iter().any(|it| it.is_nullable == Some(false)) => {
            Err(SqlError::new(24_735, "Only nullable columns can be added to an existing table."))
        }
        AlterTable::Add { table, .. } => check_parts(table, "ALTER TABLE"),
        AlterTable::SwitchConstraints { .. } => Err(alteration()),
        AlterTable::AlterColumn(_) | AlterTable::Drop(_) => Ok(()),
    }
}

/// Of the types that a warehouse stores.
pub fn check_stored(columns: &[Column]) -> Result<()> {
    for Column { name, data_type, .. } in columns {
        match data_type {
            SqlType::Time(7) | SqlType::DateTime2(7) => {
                return Err(SqlError::new(24_597, "An integer precision value between 0 and 6 must be specified."));
            }
            SqlType::Text(text) if !text.is_unicode => {}
            SqlType::TinyInt
            | SqlType::Money
            | SqlType::SmallMoney
            | SqlType::DateTime
            | SqlType::SmallDateTime
            | SqlType::DateTimeOffset(_)
            | SqlType::Text(_)
            | SqlType::Binary { is_fixed: true, .. } => {
                let text = format!(
                    "The data type '{data_type}' in column '{name}' is not supported in this edition of SQL Server."
                );
                return Err(SqlError::new(24_574, text));
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn check_table_name(edition: Edition, name: &str) -> Result<()> {
    match edition {
        Edition::SqlDatabase if name.starts_with("##") => Err(SqlError::unsupported("A global temporary table")),
        _ if name.starts_with("##") => Err(SqlError::new(
            24_581,
            "Global temporary tables and transient user tables in TEMPDB are not supported in this edition of SQL Server.",
        )),
        Edition::SqlDatabase => Ok(()),
        _ => check_folder("Table", name, [24_576, 24_727]),
    }
}

/// A schema and a table are folders in OneLake.
pub fn check_folder(what: &str, name: &str, [with_slash, with_dot]: [i32; 2]) -> Result<()> {
    match name.chars().find(|it| matches!(it, '/' | '\\')) {
        Some(slash) => Err(SqlError::new(with_slash, format!("{what} name cannot contain '{slash}'."))),
        None if name.ends_with('.') => Err(SqlError::new(with_dot, format!("{what} name cannot end with '.'."))),
        None => Ok(()),
    }
}
