//! Keys, foreign keys, checks and defaults, from their syntax.

use super::foreign::ForeignKey;
use super::{already_there, columns, index};
use crate::catalog::hash;
use crate::names::Found;
use crate::scope::Scope;
use relational::store::Space;
use tsql_catalog::{Action, Constraint, Database, Edition, Object, ObjectId, Rule, Table};
use tsql_syntax::ast::{self, ObjectName};
use tsql_values::{Result, SqlError};

/// In SQL Server's manner, as in `DF__orders__placed__3B75D760`.
pub fn system_name(object: &Object, column: Option<&str>, rule: &Rule, id: ObjectId) -> String {
    let start = |name: &str, length| name.chars().take(length).collect::<String>();
    let prefix = match rule {
        Rule::Key { is_primary, .. } => {
            let prefix = if *is_primary { "PK" } else { "UQ" };
            return format!("{prefix}__{}__{:08X}{id:08X}", start(&object.name, 8), hash(object.name.as_bytes()));
        }
        Rule::Foreign { .. } => "FK",
        Rule::Check(_) => "CK",
        Rule::Default { .. } => "DF",
    };
    let column = column.map(|it| format!("{}__", start(it, 5))).unwrap_or_default();
    format!("{prefix}__{}__{column}{id:08X}", start(&object.name, 9))
}

fn action(words: &str) -> Action {
    match words {
        "CASCADE" => Action::Cascade,
        "SET NULL" => Action::SetNull,
        "SET DEFAULT" => Action::SetDefault,
        _ => Action::Refuse,
    }
}

pub fn primary_key(table: &Table) -> Option<&[(u32, bool)]> {
    table.constraints.iter().find_map(|it| match &it.rule {
        Rule::Key { is_primary: true, columns, .. } => Some(&columns[..]),
        _ => None,
    })
}

/// Whether a key or a unique index has just these columns.
pub fn has_key(table: &Table, wanted: &[u32]) -> bool {
    let keys = table
        .constraints
        .iter()
        .filter_map(|it| if let Rule::Key { columns, .. } = &it.rule { Some(columns) } else { None });
    let mut all =
        keys.chain(table.indexes.iter().filter(|it| it.is_unique && it.filter.is_none()).map(|it| &it.columns));
    all.any(|columns| columns.len() == wanted.len() && columns.iter().all(|(id, _)| wanted.contains(id)))
}

impl Scope {
    pub(super) fn verify(&self, found: &Found, constraint: &Constraint) -> Result<()> {
        tsql_query::verify(&self.helper([]).env(), &found.database, &found.object, constraint)
    }

    /// A primary key is clustered unless something else is, or will be.
    pub(super) fn add_constraint(
        &self,
        database: &Database,
        object: &Object,
        table: &mut Table,
        written: &ast::Constraint,
        expects_clustered: bool,
    ) -> Result<()> {
        let id = self.state.new_object_id(database)?;
        let label = written.name.clone().unwrap_or_else(|| format!("{}__{id:08X}", object.name));
        let (rule, column) = match &written.rule {
            ast::Rule::Key { is_primary, columns, is_clustered } => {
                let is_clustered =
                    is_clustered.unwrap_or(*is_primary && !expects_clustered && index::clustered(table).is_none());
                let columns = index::key_columns(database, object, table, columns, is_clustered, true)?;
                if *is_primary {
                    check_primary(object, table, &columns)?;
                }
                (Rule::Key { is_primary: *is_primary, is_clustered, columns }, None)
            }
            ast::Rule::Foreign { .. } if !matches!(database.space, Space::Item(_)) => {
                let text = format!(
                    "Skipping FOREIGN KEY constraint '{label}' definition for temporary table. FOREIGN KEY \
                     constraints are not enforced on local or global temporary tables."
                );
                return self.state.inform(1756, text);
            }
            ast::Rule::Foreign { columns, table: parent, referenced, on_delete, on_update } => {
                let (parent, keyed) = self.parent(database, object, table, parent, &label)?;
                let key = ForeignKey { database, label: &label, child: (object, table), parent: (&parent, &keyed) };
                (key.rule(columns, referenced, action(on_delete), action(on_update))?, columns.first())
            }
            ast::Rule::Check(condition) => (Rule::Check(condition.text.clone()), None),
            ast::Rule::Default { column, value, .. } => {
                let id = default_column(database, object, table, column)?;
                tsql_query::type_of(&self.helper([]).env(), &value.syntax, &[]).map_err(|error| {
                    match error.number() {
                        207 => not_constant(&error),
                        _ => error,
                    }
                })?;
                (Rule::Default { column: id, value: value.text.clone() }, Some(column))
            }
        };
        let name = written.name.clone().unwrap_or_else(|| system_name(object, column.map(String::as_str), &rule, id));
        if table
            .constraints
            .iter()
            .map(|it| &it.name)
            .chain([&object.name])
            .any(|it| database.collation.is_same(it, &name))
        {
            return Err(already_there(&name));
        }
        table.constraints.push(Constraint {
            id,
            name,
            is_system_named: written.name.is_none(),
            is_enforced: written.is_enforced,
            rule,
        });
        Ok(())
    }

    fn parent(
        &self,
        database: &Database,
        object: &Object,
        table: &Table,
        name: &ObjectName,
        label: &str,
    ) -> Result<(Object, Table)> {
        let schema = name.schema.clone().unwrap_or_else(|| self.default_schema(database));
        if database.name_key(&schema, &name.name) == database.name_key(&object.schema, &object.name) {
            return Ok((object.clone(), table.clone()));
        }
        // Whoever is deleting its rows does not know of the key yet.
        let is_enforced = database.edition == Edition::SqlDatabase;
        let found = self.find_locked(name, is_enforced)?.filter(|it| it.database.space == database.space);
        let Some((found, table)) = found.as_ref().and_then(|it| Some((it, it.object.table()?))) else {
            return Err(SqlError::new(1767, format!("Foreign key '{label}' references invalid table '{name}'.")));
        };
        self.require(found, "REFERENCES")?;
        Ok(((*found.object).clone(), table.clone()))
    }
}

fn not_constant(error: &SqlError) -> SqlError {
    let name = error.message.text.split('\'').nth(1).unwrap_or_default();
    let text = format!(
        "The name \"{name}\" is not permitted in this context. Valid expressions are constants, constant expressions, \
         and (in some contexts) variables. Column names are not permitted."
    );
    SqlError { is_from_binding: true, ..SqlError::new(128, text).with_severity(15) }
}

fn check_primary(object: &Object, table: &Table, columns: &[(u32, bool)]) -> Result<()> {
    let name = &object.name;
    match primary_key(table) {
        Some(_) if table.id == 0 => {
            Err(SqlError::new(8110, format!("Cannot add multiple PRIMARY KEY constraints to table '{name}'.")))
        }
        Some(_) => Err(SqlError::new(1779, format!("Table '{name}' already has a primary key defined on it."))),
        None if columns.iter().any(|(id, _)| table.column(*id).is_some_and(|it| it.is_nullable)) => Err(SqlError::new(
            8111,
            format!("Cannot define PRIMARY KEY constraint on nullable column in table '{name}'."),
        )),
        None => Ok(()),
    }
}

fn default_column(database: &Database, object: &Object, table: &Table, name: &str) -> Result<u32> {
    let owner = &object.name;
    let Some(column) = columns::find(database, table, name).filter(|it| it.computed.is_none()) else {
        let text = format!("Column '{name}' in table '{owner}' is invalid for creating a default constraint.");
        return Err(SqlError::new(1752, text));
    };
    if table.identity.is_some_and(|it| it.column == column.id) {
        let text = format!(
            "Defaults cannot be created on columns with an IDENTITY attribute. Table '{owner}', column '{name}'."
        );
        return Err(SqlError::new(1754, text));
    }
    if table.default_of(column.id).is_some() {
        return Err(SqlError::new(1781, "Column already has a DEFAULT bound to it."));
    }
    Ok(column.id)
}
