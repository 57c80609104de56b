//! Makes functions, views and external tables, and drops and renames entities.

use super::AS_VIEW;
use crate::catalog::{Body, Entity, StoredView, check_name, missing};
use crate::{Report, Session};
use kql_syntax::ast::{Options, Schema};
use kql_syntax::command::{Class, Verb};
use kql_values::{Error, ErrorKind, Result, Type};

impl Session<'_> {
    /// The entity to give a body, or `None` if it is to stay as it is.
    fn definable(&self, verb: Verb, class: Class, name: &str, properties: &Options) -> Result<Option<Entity>> {
        let mut entity = match (self.find(class, name)?, verb) {
            (Some(_), Verb::Create) => {
                return Err(Error::semantic(format_args!("Entity '{name}' of kind '{class:?}' already exists")));
            }
            (Some(_), Verb::CreateIfMissing) => return Ok(None),
            (Some(entity), _) => entity,
            (None, Verb::Alter) => return Err(missing(class, name)),
            (None, _) => Entity::new(name, Body::Database)?,
        };
        entity.describe(properties);
        Ok(Some(entity))
    }

    /// An error's place is in `text`.
    pub(super) fn define_function(
        &self,
        verb: Verb,
        name: &str,
        text: &str,
        body_at: usize,
        properties: &Options,
    ) -> Result<Report> {
        if let Some(mut entity) = self.definable(verb, Class::Function, name, properties)? {
            if properties.flag("skipvalidation") != Some(true) {
                let mut binder = self.binder();
                binder.is_dry = true;
                let fault = binder.check_function(&kql_syntax::function(text)?, &self.scope()).err();
                // What Muslin lacks is refused when it is called, so that the rest of a schema can be used.
                fault.filter(|it| !binder.is_guessing && it.kind != ErrorKind::Unsupported).map_or(Ok(()), Err)?;
            }
            entity.policies =
                properties.flag("view").filter(|it| *it).map(|it| (AS_VIEW.into(), it.into())).into_iter().collect();
            self.save(&Entity { body: Body::Function { text: text.into(), body_at }, ..entity })?;
        }
        self.show(&["function", name])
    }

    pub(super) fn define_view(
        &self,
        verb: Verb,
        name: &str,
        source: &str,
        query: &str,
        properties: &Options,
    ) -> Result<Report> {
        if let Some(mut entity) = self.definable(verb, Class::View, name, properties)? {
            let is_same = matches!(&entity.body, Body::View(old) if old.query == query && old.source == source);
            let effective =
                properties.get("effectiveDateTime").and_then(|it| it.clone().convert(Type::DateTime).as_long());
            let has_rows = self
                .lookup(&self.database.id, Class::Table, source)?
                .and_then(|it| self.platform.store().count_rows(it.table().ok()?.id).ok())
                > Some(0);
            let since = if properties.flag("backfill") == Some(true) {
                effective
            } else {
                has_rows.then(|| self.platform.now() + 1)
            };
            let new = StoredView {
                source: source.into(),
                query: query.into(),
                since,
                is_enabled: true,
                stored: None,
                compact_rows: 0,
            };
            entity.body = Body::View(match entity.body {
                Body::View(old) => StoredView { source: new.source, query: new.query, ..old },
                _ => new,
            });
            if is_same { self.save(&entity) } else { self.rebuild_view(entity) }?;
        }
        self.show(&["materialized-view", name])
    }

    pub(super) fn enable_view(&self, name: &str, is_enabled: bool) -> Result<Report> {
        let mut entity = self.get(Class::View, name)?;
        if let Body::View(view) = &mut entity.body {
            view.is_enabled = is_enabled;
        }
        self.save(&entity)?;
        self.list(Class::View, vec![entity])
    }

    pub(super) fn clear_view(&self, name: &str) -> Result<Report> {
        let mut entity = self.get(Class::View, name)?;
        if let Body::View(view) = &mut entity.body {
            view.since = Some(self.platform.now() + 1);
        }
        self.rebuild_view(entity)?;
        Ok(Report::new("Status", [vec!["Success".into()]]))
    }

    pub(super) fn define_external(
        &self,
        verb: Verb,
        name: &str,
        columns: &Schema,
        location: &str,
        properties: &Options,
    ) -> Result<Report> {
        if let Some(entity) = self.definable(verb, Class::ExternalTable, name, properties)? {
            let location = location.split(['?', ';']).next().unwrap_or_default().into();
            self.save(&Entity { body: Body::External { location, columns: columns.clone() }, ..entity })?;
        }
        self.show(&["external", "table", name])
    }

    pub(super) fn drop_all(&self, class: Class, names: &[String], may_be_missing: bool) -> Result<Report> {
        for name in names {
            let Some(entity) = self
                .find(class, name)?
                .map_or_else(|| if may_be_missing { Ok(None) } else { Err(missing(class, name)) }, |it| Ok(Some(it)))?
            else {
                continue;
            };
            self.check_unused(&entity)?;
            match &entity.body {
                Body::Table(table) => self.platform.store().drop_table(table.id)?,
                Body::View(StoredView { stored: Some((table, _)), .. }) => self.platform.store().drop_table(*table)?,
                _ => {}
            }
            self.forget(&entity)?;
        }
        self.list(class, self.all(class)?)
    }

    /// All at once, so that two may swap names.
    pub(super) fn rename(&self, class: Class, pairs: &[(String, String)]) -> Result<Report> {
        let entities = pairs.iter().map(|it| self.get(class, &it.0)).collect::<Result<Vec<_>>>()?;
        entities.iter().try_for_each(|it| self.check_unused(it).and_then(|()| self.forget(it)))?;
        for (entity, (_, name)) in entities.into_iter().zip(pairs) {
            check_name(name)?;
            if self.find(class, name)?.is_some() {
                return Err(Error::semantic(format_args!("Entity '{name}' already exists")));
            }
            let entity = Entity { name: name.clone(), ..entity };
            if class == Class::Table { self.save_table(&entity) } else { self.save(&entity) }?;
        }
        self.list(class, self.all(class)?)
    }

    fn check_unused(&self, entity: &Entity) -> Result<()> {
        match self.views_of(&entity.name)?.first().filter(|_| matches!(entity.class(), Class::Table | Class::View)) {
            Some(view) => Err(Error::semantic(format_args!(
                "'{}' is the source of the materialized view '{}'",
                entity.name, view.name
            ))),
            None => Ok(()),
        }
    }
}
