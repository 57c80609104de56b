//! Columns, from their syntax.

use super::table::is_of_warehouse;
use crate::edition;
use crate::names::{Declared, numbered, unknown_type};
use crate::scope::Scope;
use tsql_catalog::{Column, Database, Identity, Object, Table};
use tsql_syntax::ast::{self, ColumnDefinition};
use tsql_values::{CollationName, Precedence, Result, SqlError, SqlType, TextType};

const MAX_COLUMNS: usize = 1_024;

pub fn find<'a>(database: &Database, table: &'a Table, name: &str) -> Option<&'a Column> {
    table.columns.iter().find(|it| database.collation.is_same(&it.name, name))
}

pub fn id_of(database: &Database, table: &Table, name: &str) -> Result<u32> {
    let missing = || SqlError::new(1911, format!("Column name '{name}' does not exist in the target table or view."));
    find(database, table, name).map(|it| it.id).ok_or_else(missing)
}

/// Gives it the next id.
pub fn push(database: &Database, object: &Object, table: &mut Table, column: Column) -> Result<()> {
    let (name, owner) = (&column.name, &object.name);
    if find(database, table, name).is_some() {
        let text = format!(
            "Column names in each table must be unique. Column name '{name}' in table '{owner}' is specified more than once."
        );
        return Err(SqlError::new(2705, text));
    }
    if table.columns.len() == MAX_COLUMNS {
        let text = format!(
            "CREATE TABLE failed because column '{name}' in table '{owner}' exceeds the maximum of {MAX_COLUMNS} columns."
        );
        return Err(SqlError::new(1702, text));
    }
    table.last_column_id += 1;
    table.columns.push(Column { id: table.last_column_id, ..column });
    Ok(())
}

impl Scope {
    pub(super) fn add_parts(
        &self,
        database: &Database,
        object: &Object,
        table: &mut Table,
        parts: &ast::TableDefinition,
    ) -> Result<()> {
        let first = table.columns.len();
        let is_in_primary_key = |name: &str| {
            parts.constraints.iter().any(|it| match &it.rule {
                ast::Rule::Key { is_primary: true, columns, .. } => {
                    columns.iter().any(|(it, _)| database.collation.is_same(it, name))
                }
                _ => false,
            })
        };
        for (number, written) in (1..).zip(&parts.columns) {
            let mut column = self.column(database, written).map_err(|it| numbered(it, number))?;
            column.is_nullable &= written.is_nullable.is_some() || !is_in_primary_key(&written.name);
            push(database, object, table, column)?;
            written.identity.map_or(Ok(()), |it| add_identity(object, table, written, it.unwrap_or((1, 1))))?;
        }
        let stored: Vec<_> = table.stored().cloned().collect();
        if stored.is_empty() {
            return Err(SqlError::new(1731, "A table must have at least one column that is not computed."));
        }
        for (column, written) in table.columns[first..].iter_mut().zip(&parts.columns) {
            if let Some(computed) = &written.computed {
                let (data_type, is_nullable) = tsql_query::type_of(&self.helper([]).env(), &computed.syntax, &stored)?;
                column.data_type = if data_type == SqlType::Null { SqlType::Int } else { data_type };
                column.data_type = column.data_type.with_precedence(Precedence::Implicit);
                column.is_nullable &= is_nullable;
            }
        }
        if is_of_warehouse(database, table) {
            edition::check_stored(&table.columns[first..])?;
        }
        // A foreign key may refer to a key that is written after it.
        let (foreign, others): (Vec<_>, Vec<_>) =
            parts.constraints.iter().partition(|it| matches!(it.rule, ast::Rule::Foreign { .. }));
        let has_clustered = parts.indexes.iter().any(|it| it.is_clustered)
            || parts.constraints.iter().any(|it| matches!(it.rule, ast::Rule::Key { is_clustered: Some(true), .. }));
        others.into_iter().try_for_each(|it| self.add_constraint(database, object, table, it, has_clustered))?;
        parts.indexes.iter().try_for_each(|it| self.add_index(database, object, table, it))?;
        foreign.into_iter().try_for_each(|it| self.add_constraint(database, object, table, it, has_clustered))
    }

    /// A computed column does not have its type yet.
    pub(super) fn column(&self, database: &Database, written: &ColumnDefinition) -> Result<Column> {
        let is_harmless =
            |it: &&String| matches!(it.as_str(), "PERSISTED" | "SPARSE" | "ROWGUIDCOL" | "NOT FOR REPLICATION");
        if let Some(attribute) = written.attributes.iter().find(|it| !is_harmless(it)) {
            return Err(SqlError::unsupported(format_args!("A column that is {attribute}")));
        }
        let mut column =
            Column::new(0, &written.name, SqlType::Int, written.is_nullable.unwrap_or(written.identity.is_none()));
        column.computed = written.computed.as_ref().map(|it| it.text.clone());
        let Some(type_name) = &written.data_type else { return Ok(column) };
        column.data_type = match self.resolve_type(type_name, 1)? {
            Declared::BuiltIn(base) => base,
            Declared::Alias { name, base, is_nullable } => {
                column.is_nullable &= written.is_nullable.unwrap_or(is_nullable);
                column.alias_type = Some(name);
                base
            }
            Declared::Table(_) => return Err(unknown_type(type_name)),
        };
        let collation = match written.collation.as_deref().filter(|it| !it.eq_ignore_ascii_case("database_default")) {
            Some(name) => CollationName::parse(name)?,
            None => database.collation,
        };
        match column.data_type {
            SqlType::Text(text) => {
                column.data_type = SqlType::Text(TextType { collation, precedence: Precedence::Implicit, ..text })
            }
            other if written.collation.is_some() => {
                return Err(SqlError::new(
                    447,
                    format!("Expression type {} is invalid for COLLATE clause.", other.name()),
                ));
            }
            _ => {}
        }
        Ok(column)
    }
}

pub fn check_identity_type(column: &Column) -> Result<()> {
    if column.data_type.is_integer() || matches!(column.data_type, SqlType::Decimal { scale: 0, .. }) {
        return Ok(());
    }
    let text = format!(
        "Identity column '{}' must be of data type int, bigint, smallint, tinyint, or decimal or numeric with a scale \
         of 0, unencrypted, and constrained to be nonnullable.",
        column.name
    );
    Err(SqlError::new(2749, text))
}

/// To the last column.
fn add_identity(
    object: &Object,
    table: &mut Table,
    written: &ColumnDefinition,
    (seed, step): (i128, i128),
) -> Result<()> {
    let (name, owner) = (&written.name, &object.name);
    if table.identity.is_some() {
        let text = format!(
            "Multiple identity columns specified for table '{owner}'. Only one identity column per table is allowed."
        );
        return Err(SqlError::new(2744, text));
    }
    if written.is_nullable == Some(true) {
        let text = format!("Could not create IDENTITY attribute on nullable column '{name}', table '{owner}'.");
        return Err(SqlError::new(8147, text));
    }
    table.columns.last().map_or(Ok(()), check_identity_type)?;
    let invalid = |number, part| SqlError::new(number, format!("Identity column '{name}' contains invalid {part}."));
    let seed = i64::try_from(seed).map_err(|_| invalid(2752, "SEED"))?;
    let step = i64::try_from(step).ok().filter(|it| *it != 0).ok_or_else(|| invalid(2753, "INCREMENT"))?;
    table.identity = Some(Identity { column: table.last_column_id, seed, step });
    Ok(())
}
