//! `ALTER TABLE`. A change that gives rows new values copies them to a new stored table.

use super::dependents::{referring_keys, stranded_key};
use super::table::is_of_warehouse;
use super::{columns, index, stored};
use crate::compile::generated;
use crate::edition;
use crate::names::{Found, name_lock};
use crate::scope::Scope;
use relational::store::Space;
use std::collections::HashSet;
use tsql_catalog::{Column, Edition, Rule, Table};
use tsql_syntax::ast::{self, AlterTable, ColumnDefinition, DroppedPart, ObjectName, StatementKind};
use tsql_syntax::quote;
use tsql_values::{Result, SqlError, SqlType};

impl Scope {
    pub(super) fn alter_table(&self, name: &ObjectName, action: &AlterTable) -> Result<()> {
        let (found, table) = self.table_to_alter(name, 4902)?;
        if found.database.edition != Edition::SqlDatabase && !is_of_warehouse(&found.database, &table) {
            return Err(edition::alteration());
        }
        // It would judge the table by rows that may have changed since.
        let is_kept = matches!(found.database.space, Space::Item(_));
        if is_kept && found.database.edition == Edition::SqlDatabase && self.state.is_in_snapshot_transaction() {
            let text = "Transaction failed because this DDL statement is not allowed inside a snapshot isolation \
                        transaction.";
            return Err(SqlError::new(3964, text));
        }
        match action {
            AlterTable::Add { table: parts, checks_rows } => self.add_to_table(&found, table, parts, *checks_rows),
            AlterTable::AlterColumn(column) => self.alter_column(&found, table, column),
            AlterTable::Drop(parts) => {
                parts.iter().try_fold(found, |found, part| self.drop_part(found, part)).map(drop)
            }
            AlterTable::SwitchConstraints { names, is_enabled, checks_rows } => {
                self.switch_constraints(&found, table, names, *is_enabled, *checks_rows)
            }
        }
    }

    fn add_to_table(&self, found: &Found, old: Table, parts: &ast::TableDefinition, checks_rows: bool) -> Result<()> {
        let mut table = old.clone();
        self.add_parts(&found.database, &found.object, &mut table, parts)?;
        let asks_for_values = |name: &str| {
            let is_it = |it: &ast::Constraint| matches!(&it.rule, ast::Rule::Default { column, with_values: true, .. } if column == name);
            parts.constraints.iter().any(is_it)
        };
        let has_rows = self.state.access()?.count_rows(old.id)? > 0;
        let is_identity = |column: &Column| table.identity.is_some_and(|it| it.column == column.id);
        let added: Vec<_> = table.stored().filter(|it| it.id > old.last_column_id).collect();
        let mut values = copied(&old);
        for column in added.iter().filter(|it| !is_identity(it) && (!it.is_nullable || asks_for_values(&it.name))) {
            match table.default_of(column.id) {
                Some(default) => values.push((quote(&column.name), default.into())),
                None if has_rows => return Err(needs_value(&column.name, &found.object.name)),
                None => {}
            }
        }
        let needs_rows = values.len() > old.stored().count() || added.iter().any(|it| is_identity(it));
        let verified = table.constraints[old.constraints.len()..].iter();
        let verified = verified
            .filter(|it| it.is_enforced && checks_rows && matches!(it.rule, Rule::Check(_) | Rule::Foreign { .. }));
        let verified: Vec<_> = verified.cloned().collect();
        if needs_rows || !verified.is_empty() {
            self.check_rows_are_current(found)?;
        }
        let found = if needs_rows && has_rows {
            self.rewrite(found, &old, table, &values)
        } else {
            self.replace_table(found, table)
        }?;
        verified.iter().try_for_each(|it| self.verify(&found, it))
    }

    fn alter_column(&self, found: &Found, old: Table, written: &ColumnDefinition) -> Result<()> {
        let before = existing(found, &old, &written.name, "ALTER")?;
        let mut after = Column { id: before.id, name: before.name.clone(), ..self.column(&found.database, written)? };
        if before.computed.is_some() || written.data_type.is_none() {
            return Err(SqlError::new(
                4928,
                format!("Cannot alter column '{}' because it is 'COMPUTED'.", before.name),
            ));
        }
        if old.identity.is_some_and(|it| it.column == before.id) {
            after.is_nullable = false;
            columns::check_identity_type(&after)?;
        }
        if is_of_warehouse(&found.database, &old) {
            edition::check_stored(std::slice::from_ref(&after))?;
        }
        let is_widened = is_widened(before.data_type, after.data_type);
        let keeps_type = before.data_type.name() == after.data_type.name();
        if !is_widened || before.is_nullable != after.is_nullable {
            self.check_unused(found, before, keeps_type)?;
        }
        let is_safe = is_widened && (after.is_nullable || !before.is_nullable);
        let mut table = old.clone();
        table.columns.iter_mut().filter(|it| it.id == after.id).for_each(|it| *it = after.clone());
        if is_safe {
            return self.replace_table(found, table).map(drop);
        }
        self.check_rows_are_current(found)?;
        self.rewrite(found, &old, table, &copied(&old)).map(drop)
    }

    /// What goes through the rows must see those that were committed after the transaction's snapshot.
    fn check_rows_are_current(&self, found: &Found) -> Result<()> {
        let Found { database, object } = found;
        self.lock_ancestors(found)?;
        let lock = name_lock(database, &object.schema, &object.name);
        if !self.state.is_snapshot_fixed() || !self.state.lock(&database.space, &lock, true)? {
            return Ok(());
        }
        let text = format!(
            "Snapshot isolation transaction failed in database '{}' because it has been modified since the start of \
             this transaction, and ALTER TABLE must read the current rows of '{}'. Retry the transaction.",
            database.name, object.name
        );
        Err(SqlError::new(3961, text))
    }

    /// A change to one of them may cascade to the table's rows, and holds only its own name.
    fn lock_ancestors(&self, Found { database, object }: &Found) -> Result<()> {
        let (mut seen, mut left) = (HashSet::from([object.id]), vec![object]);
        while let Some(child) = left.pop() {
            for constraint in child.table().into_iter().flat_map(|it| &it.constraints).filter(|it| it.is_enforced) {
                if let Rule::Foreign { table, .. } = &constraint.rule
                    && let Some(parent) = database.objects.get(table).filter(|it| seen.insert(it.id))
                {
                    self.state.lock(&database.space, &name_lock(database, &parent.schema, &parent.name), true)?;
                    left.push(parent);
                }
            }
        }
        Ok(())
    }

    /// `values` has the text of each column that is filled, and of what fills it.
    fn rewrite(&self, found: &Found, old: &Table, mut table: Table, values: &[(String, String)]) -> Result<Found> {
        let (database, store) = (&found.database, self.state.access()?);
        let definition = stored(database, &found.object, &table);
        let bare = relational::store::TableDefinition { unique: Vec::new(), published_as: None, ..definition.clone() };
        table.id = store.create_table(&database.space, &bare)?;
        let identity = table.identity.filter(|_| old.identity.is_none());
        let target = Table { identity, constraints: Vec::new(), indexes: Vec::new(), ..table.clone() };
        let scope = self.helper([("@source", found.relation()), ("@target", found.with_table(target).relation())]);
        let (names, values): (Vec<_>, Vec<_>) = values.iter().cloned().unzip();
        let text = format!("INSERT @target ({}) SELECT {} FROM @source", names.join(", "), values.join(", "));
        if let StatementKind::Change(insert) = generated(&text)? {
            tsql_query::change(&scope.env(), &insert, None).map_err(|mut error| {
                error.message.text = error.message.text.replace("INSERT fails", "UPDATE fails");
                error.message.line = 0;
                error
            })?;
        }
        self.state.carry_counter(database, old, &table)?;
        self.state.drop_stored(&database.space, old)?;
        store
            .alter_table(table.id, &definition)
            .map_err(|it| index::explain_duplicate(it.into(), &found.object, &table))?;
        self.replace_table(found, table)
    }

    fn check_unused(&self, found: &Found, column: &Column, allows_default: bool) -> Result<()> {
        let Some(table) = found.object.table() else { return Ok(()) };
        let is_in = |columns: &[(u32, bool)]| columns.iter().any(|(id, _)| *id == column.id);
        let constraint = table.constraints.iter().find(|it| match &it.rule {
            Rule::Key { columns, .. } => is_in(columns),
            Rule::Foreign { columns, .. } => columns.contains(&column.id),
            Rule::Default { column: id, .. } => *id == column.id && !allows_default,
            Rule::Check(_) => false,
        });
        let referring = referring_keys(found).find(|(.., referenced)| referenced.contains(&column.id)).map(|it| it.1);
        let object =
            constraint.or(referring).map(|it| it.name.clone()).or_else(|| self.expression_using(found, column));
        let index = table.indexes.iter().find(|it| is_in(&it.columns) || it.included.contains(&column.id));
        let statistics = table.statistics.iter().find(|(_, columns)| columns.contains(&column.id));
        let (kind, name) = match (object.or(self.bound_user_of(found, column)?), index, statistics) {
            (Some(name), ..) => ("object", name),
            (_, Some(index), _) => ("index", index.name.clone()),
            (.., Some((name, _))) => ("statistics", name.clone()),
            _ => return Ok(()),
        };
        Err(SqlError::new(5074, format!("The {kind} '{name}' is dependent on column '{}'.", column.name)))
    }

    fn drop_part(&self, found: Found, part: &DroppedPart) -> Result<Found> {
        let (mut table, name) = (found.object.table().cloned().unwrap_or_default(), &part.name);
        if part.is_column {
            let column = match existing(&found, &table, name, "DROP") {
                Err(_) if part.if_exists => return Ok(found),
                column => column?.clone(),
            };
            if column.computed.is_none() && table.stored().count() == 1 {
                let text = format!(
                    "ALTER TABLE DROP COLUMN failed because '{name}' is the only data column in table '{}'. A table \
                     must have at least one data column.",
                    found.object.name
                );
                return Err(SqlError::new(4923, text));
            }
            self.check_unused(&found, &column, false)?;
            table.columns.retain(|it| it.id != column.id);
            table.identity = table.identity.filter(|it| it.column != column.id);
            self.forget(&found.database, |on, part| {
                on == tsql_catalog::Securable::Object(found.object.id) && part == column.id
            })?;
            return self.replace_table(&found, table);
        }
        let Some(position) = table.constraints.iter().position(|it| found.database.collation.is_same(&it.name, name))
        else {
            return if part.if_exists {
                Ok(found)
            } else {
                Err(SqlError::new(3728, format!("'{name}' is not a constraint.")))
            };
        };
        let dropped = table.constraints.remove(position);
        if let Some((child, key)) = stranded_key(&found, &table) {
            let text = format!(
                "The constraint '{name}' is being referenced by table '{}', foreign key constraint '{}'.",
                child.name, key.name
            );
            return Err(SqlError::new(3725, text));
        }
        self.forget(&found.database, |on, _| on == tsql_catalog::Securable::Object(dropped.id))?;
        self.replace_table(&found, table)
    }

    fn switch_constraints(
        &self,
        found: &Found,
        mut table: Table,
        names: &[String],
        is_enabled: bool,
        checks_rows: bool,
    ) -> Result<()> {
        let is_same = |a: &str, b: &str| found.database.collation.is_same(a, b);
        let can_switch = |rule: &Rule| matches!(rule, Rule::Check(_) | Rule::Foreign { .. });
        for name in names {
            let constraint = table.constraints.iter().find(|it| is_same(&it.name, name));
            if !can_switch(
                &constraint.ok_or_else(|| SqlError::new(4917, format!("Constraint '{name}' does not exist.")))?.rule,
            ) {
                let text = format!(
                    "Object '{name}' cannot be disabled or enabled. This action applies only to foreign key and check constraints."
                );
                return Err(SqlError::new(11_415, text));
            }
        }
        let mut switched = Vec::new();
        for constraint in table.constraints.iter_mut().filter(|it| can_switch(&it.rule)) {
            if names.is_empty() || names.iter().any(|it| is_same(it, &constraint.name)) {
                constraint.is_enforced = is_enabled;
                switched.push(constraint.clone());
            }
        }
        let found = self.replace_table(found, table)?;
        if !is_enabled || !checks_rows || switched.is_empty() {
            return Ok(());
        }
        self.check_rows_are_current(&found)?;
        switched.iter().try_for_each(|it| self.verify(&found, it))
    }
}

fn copied(table: &Table) -> Vec<(String, String)> {
    table.stored().map(|it| (quote(&it.name), quote(&it.name))).collect()
}

fn existing<'a>(found: &Found, table: &'a Table, name: &str, verb: &str) -> Result<&'a Column> {
    let owner = &found.object.name;
    let text = format!("ALTER TABLE {verb} COLUMN failed because column '{name}' does not exist in table '{owner}'.");
    columns::find(&found.database, table, name).ok_or_else(|| SqlError::new(4924, text))
}

/// Whether every stored value stays as it is.
fn is_widened(before: SqlType, after: SqlType) -> bool {
    let holds =
        |before: Option<u16>, after: Option<u16>| after.is_none_or(|after| before.is_some_and(|it| it <= after));
    match (before, after) {
        (SqlType::Text(a), SqlType::Text(b)) if !a.is_fixed => {
            tsql_values::TextType { length: b.length, ..a } == b && holds(a.length, b.length)
        }
        (SqlType::Binary { length: a, is_fixed: false }, SqlType::Binary { length: b, is_fixed: false }) => holds(a, b),
        _ => before == after,
    }
}

fn needs_value(column: &str, table: &str) -> SqlError {
    let text = format!(
        "ALTER TABLE only allows columns to be added that can contain nulls, or have a DEFAULT definition specified, \
         or the column being added is an identity or timestamp column, or alternatively if none of the previous \
         conditions are satisfied the table must be empty to allow addition of this column. Column '{column}' cannot \
         be added to non-empty table '{table}' because it does not satisfy these conditions."
    );
    SqlError::new(4901, text)
}
