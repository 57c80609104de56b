//! Makes tables, and changes their columns and mappings.

use crate::catalog::{Body, Entity, StoredTable, check_name, missing};
use crate::{Report, Session, mappings};
use kql_syntax::ast::{Options, Schema};
use kql_syntax::command::{Action, Class, Verb};
use kql_values::{Error, Result};

impl Session<'_> {
    pub fn define_table(&self, verb: Verb, name: &str, schema: &Schema, properties: &Options) -> Result<()> {
        let mut entity = match (self.find(Class::Table, name)?, verb) {
            (None, Verb::Alter | Verb::AlterMerge) => return Err(missing(Class::Table, name)),
            (None, _) => {
                let (mut entity, mut table) = (Entity::new(name, Body::Database)?, StoredTable::default());
                schema.iter().try_for_each(|it| table.add(&it.0, it.1))?;
                table.id = self.platform.store().create_table(&self.space(), &table.definition(Some(name)))?;
                entity.body = Body::Table(table);
                entity
            }
            // Kusto leaves a table that exists as it is, and reports success.
            (Some(_), Verb::Create | Verb::CreateIfMissing) => return Ok(()),
            (Some(entity), _) => entity,
        };
        entity.describe(properties);
        self.merge_columns(&mut entity, schema)?;
        if verb == Verb::Alter {
            let (table, place) = (entity.table_mut()?, |name: &str| schema.iter().position(|it| it.0 == name));
            table.columns.retain(|it| place(&it.name).is_some());
            table.columns.sort_by_key(|it| place(&it.name));
            self.save_table(&entity)?;
            self.rebuild_views_of(name)?;
        }
        Ok(())
    }

    pub(crate) fn merge_columns(&self, entity: &mut Entity, schema: &Schema) -> Result<()> {
        let table = entity.table_mut()?;
        for (name, data_type) in schema {
            match table.column_mut(name).map(|it| it.data_type) {
                Ok(old) if old != *data_type => {
                    return Err(Error::semantic(format_args!(
                        "The column '{name}' is of type {old}, and cannot become {data_type}"
                    )));
                }
                Ok(_) => {}
                Err(_) => table.add(name, *data_type)?,
            }
        }
        self.save_table(entity)
    }

    pub(super) fn save_table(&self, entity: &Entity) -> Result<()> {
        let table = entity.table()?;
        self.platform.store().alter_table(table.id, &table.definition(Some(&entity.name)))?;
        self.save(entity)
    }

    pub(super) fn copy_table(&self, name: &str, source: &str, properties: &Options) -> Result<Report> {
        let source = self.get(Class::Table, source)?;
        if self.find(Class::Table, name)?.is_some() {
            return Err(Error::semantic(format_args!("The table '{name}' exists")));
        }
        self.define_table(Verb::Create, name, &source.table()?.schema(), &Options::default())?;
        let mut entity = Entity { name: name.into(), body: self.get(Class::Table, name)?.body, ..source };
        entity.policies.remove("update");
        entity.describe(properties);
        self.save(&entity)?;
        self.show(&["table", name, "schema", "as", "json"])
    }

    pub(super) fn change_columns(&self, name: &str, action: &Action, properties: &Options) -> Result<Report> {
        let mut entity = self.get(Class::Table, name)?;
        let table = entity.table_mut()?;
        match action {
            Action::DropColumns { columns, may_be_missing, .. } => {
                columns.iter().filter(|_| !may_be_missing).try_for_each(|it| table.column_mut(it).map(drop))?;
                table.columns.retain(|it| !columns.contains(&it.name));
            }
            Action::RenameColumn { column, to, .. } => {
                check_name(to)?;
                if table.column_mut(to).is_ok() {
                    return Err(Error::semantic(format_args!("The column '{to}' exists")));
                }
                table.column_mut(column)?.name.clone_from(to);
            }
            // As in Kusto, the column's values so far are lost.
            Action::RetypeColumn { column, to, .. } if table.column_mut(column)?.data_type != *to => {
                table.last_field += 1;
                let (id, field) = (table.last_field, table.column_mut(column)?);
                (field.id, field.data_type) = (id, *to);
            }
            Action::DescribeColumns(verb, _) => {
                table.columns.iter_mut().filter(|_| *verb == Verb::Alter).for_each(|it| it.docstring.clear());
                properties
                    .0
                    .iter()
                    .try_for_each(|(name, text)| table.column_mut(name).map(|it| it.docstring = text.text().into()))?;
            }
            _ => {}
        }
        self.save_table(&entity)?;
        if !matches!(action, Action::DescribeColumns(..)) {
            self.rebuild_views_of(name)?;
        }
        self.show(&["table", name, "schema", "as", "json"])
    }

    /// With no text, drops it.
    pub(super) fn define_mapping(
        &self,
        verb: Verb,
        table: &str,
        kind: &str,
        name: &str,
        text: Option<&String>,
    ) -> Result<Report> {
        let mut entity = self.get(Class::Table, table)?;
        let all = entity.table_mut()?.mappings.entry(kind.into()).or_default();
        match (verb, all.contains_key(name)) {
            (Verb::Create, true) => {
                return Err(Error::semantic(format_args!("The {kind} mapping '{name}' of '{table}' exists")));
            }
            (Verb::Alter, false) => {
                return Err(Error::not_found(format_args!("The table '{table}' has no {kind} mapping '{name}'")));
            }
            _ => {}
        }
        match text {
            Some(text) => all.insert(name.into(), mappings::parse(text).map(|_| text.trim().into())?),
            None => all.remove(name),
        };
        self.save(&entity)?;
        Ok(self.mappings(vec![entity], Some(kind), text.and(Some(name))))
    }
}
