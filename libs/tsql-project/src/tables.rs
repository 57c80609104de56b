//! Gives a table that exists the project's columns. New ones at the end are added to it. For any other change, its
//! rows are copied to a new table.

use crate::deployment::Deployment;
use crate::printing::{list, literal};
use crate::unit::{DeclaredColumn, Kind, PartRole, Unit, full_name};
use crate::widening::keeps_values;
use crate::{Result, scripting};
use tsql_catalog::{Column, Database, Table};
use tsql_syntax::quote;

/// What the old table is called while its rows are copied.
const RETIRED: &str = "muslin_retired_table";

/// The columns to add, if that is all that it takes.
pub fn additions<'a>(new: &'a Unit, old: Option<&Unit>, live: &Table) -> Option<&'a [DeclaredColumn]> {
    let (Kind::Table { columns, options }, Kind::Table { columns: before, options: old_options }) =
        (&new.kind, &old?.kind)
    else {
        return None;
    };
    let added = columns
        .strip_prefix(&before[..])
        .filter(|_| options == old_options && old.is_some_and(|it| it.name == new.name))?;
    let is_as_declared = live.columns.iter().map(|it| &it.name).eq(before.iter().map(|it| &it.name));
    (is_as_declared && added.iter().all(|column| column.is_plain)).then_some(added)
}

impl Deployment<'_> {
    pub fn change_table(&self, unit: &Unit, database: &Database, live: &Table) -> Result<()> {
        let Kind::Table { columns, options } = &unit.kind else { return Ok(()) };
        let (name, old) = (unit.full_name(), self.old.get(&unit.key(database)));
        if let Some(added) = additions(unit, old, live) {
            return added
                .iter()
                .try_for_each(|it| self.run_for(unit, &format!("ALTER TABLE {name} ADD {}", it.definition)));
        }
        let has = |declared: &[DeclaredColumn], column: &Column| {
            declared.iter().any(|it| database.collation.is_same(&it.name, &column.name))
        };
        let was_declared = |column: &Column| matches!(old.map(|it| &it.kind), Some(Kind::Table { columns, .. }) if has(columns, column));
        let by_hand = live.columns.iter().filter(|column| !has(columns, column) && !was_declared(column));
        let definitions =
            columns.iter().map(|it| it.definition.clone()).chain(by_hand.map(|it| scripting::column(live, it)));
        let retired = full_name(&unit.schema, RETIRED);
        self.run_for(unit, &format!("EXEC sp_rename {}, {}", literal(&name), literal(RETIRED)))?;
        self.run_for(unit, &format!("CREATE TABLE {name} ({}){options}", list(definitions)))?;
        let now = self.database()?;
        if let Some(new) = now.object(&unit.schema, &unit.name).and_then(|it| it.table())
            && self.finds(unit, &retired)?
        {
            self.copy_rows(unit, &now, live, new, &retired)?;
        }
        self.run_for(unit, &format!("DROP TABLE {retired}"))
    }

    fn copy_rows(&self, unit: &Unit, database: &Database, old: &Table, new: &Table, retired: &str) -> Result<()> {
        let name = unit.full_name();
        let mut copied = Vec::new();
        for column in old.stored() {
            let (own, from) = (quote(&column.name), column.data_type);
            let kept = new.stored().find(|it| database.collation.is_same(&it.name, &column.name));
            let has = |test: &str| self.finds(unit, &format!("{retired} WHERE {own} {test}"));
            match kept {
                Some(kept) if column.is_nullable && !kept.is_nullable && has("IS NULL")? => {
                    return Err(unit
                        .place
                        .error(format_args!("the column {own} of {name} holds nulls, so it cannot be NOT NULL")));
                }
                Some(kept) if keeps_values(from, kept.data_type) => copied.push((kept, own)),
                _ if !has("IS NOT NULL")? => copied.extend(kept.map(|kept| (kept, "NULL".to_owned()))),
                Some(Column { data_type: to, .. }) => {
                    return Err(unit
                        .place
                        .loss(format_args!("changing the column {own} of {name} from {from} to {to}")));
                }
                None => return Err(unit.place.loss(format_args!("dropping the column {own} of {name}"))),
            }
        }
        let is_identity = |column: &Column| new.identity.is_some_and(|identity| identity.column == column.id);
        let keeps_identity = copied.iter().any(|(column, _)| is_identity(column));
        for column in new.stored().filter(|column| !is_identity(column)) {
            if copied.iter().any(|(kept, _)| kept.id == column.id) {
                continue;
            }
            let value = if column.is_nullable { Some("NULL") } else { self.default_of(unit, database, column) };
            let value = value.ok_or_else(|| {
                let own = quote(&column.name);
                let error =
                    unit.place.error(format_args!("{name} has rows, so its new column {own} cannot be NOT NULL"));
                error.with_hint("let it be null, or give it a default")
            })?;
            copied.push((column, value.to_owned()));
        }
        let (names, values) =
            (list(copied.iter().map(|it| quote(&it.0.name))), list(copied.into_iter().map(|it| it.1)));
        let insert = format!("INSERT INTO {name} ({names}) SELECT {values} FROM {retired}");
        if !keeps_identity {
            return self.run_for(unit, &insert);
        }
        self.run_for(unit, &format!("SET IDENTITY_INSERT {name} ON; {insert}; SET IDENTITY_INSERT {name} OFF"))?;
        // The numbers of rows that were deleted are not given out again.
        if old.identity.map(|it| (it.seed, it.step)) == new.identity.map(|it| (it.seed, it.step)) {
            let next = |table: &Table| self.target.store.reserve(&database.space, &table.counter(), 0);
            self.target.store.set_counter(&database.space, &new.counter(), Some(next(old)?.max(next(new)?)))?;
        }
        Ok(())
    }

    fn default_of(&self, table: &Unit, database: &Database, wanted: &Column) -> Option<&str> {
        self.project.units.iter().find_map(|unit| match &unit.kind {
            Kind::Part { role: PartRole::Default { column, value }, .. }
                if database.collation.is_same(column, &wanted.name)
                    && unit.name_key(database) == table.name_key(database) =>
            {
                Some(value.as_str())
            }
            _ => None,
        })
    }
}
