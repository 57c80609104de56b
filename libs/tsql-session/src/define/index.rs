//! Indexes and statistics. Only a unique index does anything; the rest are kept for the catalog's views.

use super::{cannot_find, columns};
use crate::names::Found;
use crate::scope::Scope;
use relational::store::Fault;
use tsql_catalog::{Database, Edition, Index, Object, Rule, Table};
use tsql_syntax::ast::{self, Condition, Expr, ObjectName};
use tsql_values::{Result, SqlError, SqlType};

/// The only filter that a unique index may have leaves out nulls.
pub fn skips_nulls(index: &Index) -> bool {
    index.filter.is_some()
}

pub fn clustered(table: &Table) -> Option<&str> {
    let key = table.constraints.iter().find(|it| matches!(it.rule, Rule::Key { is_clustered: true, .. }));
    key.map(|it| it.name.as_str())
        .or_else(|| table.indexes.iter().find(|it| it.is_clustered).map(|it| it.name.as_str()))
}

pub fn key_columns(
    database: &Database,
    object: &Object,
    table: &Table,
    written: &[(String, bool)],
    is_clustered: bool,
    is_unique: bool,
) -> Result<Vec<(u32, bool)>> {
    let owner = &object.name;
    if let Some(other) = clustered(table).filter(|_| is_clustered) {
        let text = format!(
            "Cannot create more than one clustered index on table '{owner}'. Drop the existing clustered index \
             '{other}' before creating another."
        );
        return Err(SqlError::new(1902, text));
    }
    let mut columns: Vec<(u32, bool)> = Vec::new();
    for (name, is_descending) in written {
        let id = columns::id_of(database, table, name)?;
        if columns.iter().any(|(it, _)| *it == id) {
            let text =
                format!("Cannot use duplicate column names in index. Column name '{name}' listed more than once.");
            return Err(SqlError::new(1909, text));
        }
        match table.column(id).map(|it| (it.data_type, it.computed.is_some())) {
            Some((
                SqlType::Text(tsql_values::TextType { length: None, .. }) | SqlType::Binary { length: None, .. },
                _,
            )) => {
                let text = format!(
                    "Column '{name}' in table '{owner}' is of a type that is invalid for use as a key column in an index."
                );
                return Err(SqlError::new(1919, text));
            }
            Some((_, true)) if is_unique => return Err(SqlError::unsupported("A unique key on a computed column")),
            _ => columns.push((id, *is_descending)),
        }
    }
    Ok(columns)
}

pub fn explain_duplicate(error: SqlError, object: &Object, table: &Table) -> SqlError {
    let Some(Fault::Duplicate { key, values, .. }) = error.fault.as_deref() else { return error };
    let constraint = table.constraints.iter().find_map(|it| match &it.rule {
        Rule::Key { columns, .. } if it.name == *key => Some(columns),
        _ => None,
    });
    let columns = constraint.or_else(|| table.indexes.iter().find(|it| it.name == *key).map(|it| &it.columns));
    let shown = columns.into_iter().flatten().zip(values).map(|((id, _), value)| match table.column(*id) {
        Some(column) if !value.is_null() => tsql_values::show(column.data_type, value),
        _ => "<NULL>".into(),
    });
    let text = format!(
        "The CREATE UNIQUE INDEX statement terminated because a duplicate key was found for the object name '{}.{}' \
         and the index name '{key}'. The duplicate key value is ({}).",
        object.schema,
        object.name,
        shown.collect::<Vec<_>>().join(", ")
    );
    SqlError::new(1505, text)
}

fn has_name(database: &Database, table: &Table, name: &str) -> bool {
    let keys = table.constraints.iter().filter(|it| matches!(it.rule, Rule::Key { .. })).map(|it| &it.name);
    let mut names =
        keys.chain(table.indexes.iter().map(|it| &it.name)).chain(table.statistics.iter().map(|(it, _)| it));
    names.any(|it| database.collation.is_same(it, name))
}

/// The columns of `a IS NOT NULL AND b IS NOT NULL`, if that is all that it says.
fn not_null_columns(condition: &Condition) -> Option<Vec<&str>> {
    match condition {
        Condition::And(all) => all.iter().map(not_null_columns).collect::<Option<Vec<_>>>().map(|it| it.concat()),
        Condition::Not(inner) => match &**inner {
            Condition::IsNull(value) => {
                if let Expr::Column { name, .. } = &**value {
                    Some(vec![name])
                } else {
                    None
                }
            }
            _ => None,
        },
        _ => None,
    }
}

impl Scope {
    pub(super) fn create_index(&self, name: &ObjectName, index: &ast::Index) -> Result<()> {
        if self.find(name)?.is_some_and(|it| it.object.module().is_some()) {
            return Err(SqlError::unsupported("An index on a view"));
        }
        let (found, mut table) = self.table_to_alter(name, 1088)?;
        if is_on(index, "DROP_EXISTING") {
            table.indexes.retain(|it| !found.database.collation.is_same(&it.name, &index.name));
        }
        self.add_index(&found.database, &found.object, &mut table, index)?;
        self.replace_table(&found, table).map(drop)
    }

    pub(super) fn add_index(
        &self,
        database: &Database,
        object: &Object,
        table: &mut Table,
        written: &ast::Index,
    ) -> Result<()> {
        let ast::Index { name, is_unique, is_clustered, is_columnstore, .. } = written.clone();
        if has_name(database, table, &name) {
            let text = format!(
                "The operation failed because an index or statistics with name '{name}' already exists on table '{}.{}'.",
                object.schema, object.name
            );
            return Err(SqlError::new(1913, text));
        }
        if is_on(written, "IGNORE_DUP_KEY") {
            return Err(SqlError::unsupported("IGNORE_DUP_KEY"));
        }
        let columns = key_columns(database, object, table, &written.columns, is_clustered, is_unique)?;
        let included = written.included.iter().map(|it| columns::id_of(database, table, it)).collect::<Result<_>>()?;
        if let Some(filter) = written.filter.as_ref().filter(|_| is_unique) {
            let names = not_null_columns(&filter.syntax).unwrap_or_default();
            let ids = names.iter().map(|it| columns::id_of(database, table, it)).collect::<Result<Vec<_>>>()?;
            let is_covered = |id: u32| ids.contains(&id) || table.column(id).is_some_and(|it| !it.is_nullable);
            let is_in_key = |id: &u32| columns.iter().any(|(it, _)| it == id);
            if ids.is_empty() || !ids.iter().all(is_in_key) || !columns.iter().all(|(id, _)| is_covered(*id)) {
                return Err(SqlError::unsupported("A unique index with any filter but that its columns are not null"));
            }
        }
        let filter = written.filter.as_ref().map(|it| it.text.clone());
        table.indexes.push(Index { name, is_unique, is_clustered, is_columnstore, columns, included, filter });
        Ok(())
    }

    pub(super) fn alter_index(&self, index: Option<&str>, name: &ObjectName, action: &str) -> Result<()> {
        let (found, table) = self.table_to_alter(name, 1088)?;
        match index.filter(|it| !has_name(&found.database, &table, it)) {
            Some(index) => Err(SqlError::new(2727, format!("Cannot find index '{index}'.")).with_severity(11)),
            None if action == "DISABLE" => Err(SqlError::unsupported("ALTER INDEX ... DISABLE")),
            None => Ok(()),
        }
    }

    /// An endpoint's tables have no entry in which to keep them.
    fn is_shown(&self, name: &ObjectName) -> Result<bool> {
        let is_shown =
            |it: Found| it.database.edition == Edition::Endpoint && it.object.id > 0 && it.object.module().is_none();
        Ok(self.find(name)?.is_some_and(is_shown))
    }

    pub(super) fn create_statistics(&self, statistics: &str, name: &ObjectName, names: &[String]) -> Result<()> {
        if self.is_shown(name)? {
            return Err(SqlError::unsupported("CREATE STATISTICS on a SQL endpoint"));
        }
        let (found, mut table) = self.table_to_alter(name, 1088)?;
        if has_name(&found.database, &table, statistics) {
            return Err(SqlError::new(
                1927,
                format!("There are already statistics on table '{name}' named '{statistics}'."),
            ));
        }
        let ids = names.iter().map(|it| columns::id_of(&found.database, &table, it)).collect::<Result<_>>()?;
        table.statistics.push((statistics.into(), ids));
        self.replace_table(&found, table).map(drop)
    }

    /// The engine's own are always current.
    pub(super) fn update_statistics(&self, name: &ObjectName, names: &[String]) -> Result<()> {
        let found =
            self.find(name)?.ok_or_else(|| SqlError::new(2706, format!("Table '{}' does not exist.", name.name)))?;
        if !self.may_alter(&found) {
            return Err(cannot_find(1088, name));
        }
        let is_there = |name: &str| found.object.table().is_some_and(|table| has_name(&found.database, table, name));
        match names.iter().find(|it| !is_there(it)) {
            Some(name) => {
                Err(SqlError::new(2767, format!("Could not locate statistics '{name}' in the system catalogs.")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn drop_from_table(&self, is_index: bool, name: &ObjectName, part: &str, if_exists: bool) -> Result<()> {
        let missing = || {
            super::drop::not_droppable(
                if is_index { "index" } else { "statistics" },
                format!("{name}.{part}"),
                if_exists,
            )
        };
        let Some((found, mut table)) =
            self.find_to_alter(name)?.and_then(|it| Some((it.clone(), it.object.table()?.clone())))
        else {
            return missing();
        };
        let is_it = |it: &str| found.database.collation.is_same(it, part);
        if let Some(key) = table.constraints.iter().find(|it| is_index && is_it(&it.name)) {
            let kind =
                if matches!(key.rule, Rule::Key { is_primary: true, .. }) { "PRIMARY KEY" } else { "UNIQUE KEY" };
            return Err(in_use(name, part, kind));
        }
        table.indexes.retain(|it| !(is_index && is_it(&it.name)));
        table.statistics.retain(|(it, _)| is_index || !is_it(it));
        if Some(&table) == found.object.table() {
            return missing();
        }
        if super::dependents::stranded_key(&found, &table).is_some() {
            return Err(in_use(name, part, "FOREIGN KEY"));
        }
        self.replace_table(&found, table).map(drop)
    }
}

fn is_on(index: &ast::Index, option: &str) -> bool {
    index.options.iter().any(|it| it.name == option && it.values.first().is_none_or(|it| it.eq_ignore_ascii_case("ON")))
}

fn in_use(table: &ObjectName, index: &str, kind: &str) -> SqlError {
    let text = format!(
        "An explicit DROP INDEX is not allowed on index '{table}.{index}'. It is being used for {kind} constraint enforcement."
    );
    SqlError::new(3723, text)
}
