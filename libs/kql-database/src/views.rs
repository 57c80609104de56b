//! Keeps materialized views. An ingestion adds its own groups, and they are merged whenever their number has doubled.

use crate::Session;
use crate::catalog::{Body, Entity, StoredView, definition};
use kql_query::{Binder, Partials, View};
use kql_syntax::command::Class;
use kql_values::Result;

/// Fewer rows are merged in no time when they are read.
const MIN_COMPACTED_ROWS: u64 = 10_000;

impl StoredView {
    pub fn for_queries(&self) -> View {
        View { query: self.query.clone(), stored: self.stored.clone() }
    }
}

impl Session<'_> {
    /// The view's source stands for its new rows.
    pub(crate) fn update_view(&self, mut entity: Entity) -> Result<()> {
        let (mut binder, database) = (self.binder(), &self.database.id);
        let Body::View(view) = &mut entity.body else { return Ok(()) };
        let new = binder.partials(database, &entity.name, &view.for_queries())?;
        let Some((stored, _)) = view.stored.clone().filter(|it| it.1 == new.types) else {
            return self.rebuild_view(entity);
        };
        binder.insert(new.rows, stored)?;
        if self.platform.store().count_rows(stored)? > MIN_COMPACTED_ROWS.max(2 * view.compact_rows) {
            let merged = binder.compacted(database, &entity.name, &view.for_queries(), stored)?;
            self.store_view(&mut binder, view, merged)?;
            self.save(&entity)?;
        }
        Ok(())
    }

    /// From all its source's rows.
    pub(crate) fn rebuild_view(&self, mut entity: Entity) -> Result<()> {
        let (mut binder, database) = (self.binder(), &self.database.id);
        let Body::View(view) = &mut entity.body else { return Ok(()) };
        let mut all = || binder.partials(database, &entity.name, &view.for_queries());
        match self.lookup(database, Class::Table, &view.source)?.filter(|it| it.class() == Class::Table) {
            Some(source) => {
                let rows = self.relation(source.table()?, view.since.max(self.kept_since(database, &source)?))?;
                let partials = self.replacing(&view.source, rows, all)?;
                self.store_view(&mut binder, view, partials)?;
            }
            None => self
                .get(Class::View, &view.source)
                .map_err(|_| crate::catalog::missing(Class::Table, &view.source))
                .and_then(|_| all())
                .map(drop)?,
        }
        self.save(&entity)
    }

    /// For when a table has lost rows or columns.
    pub(crate) fn rebuild_views_of(&self, table: &str) -> Result<()> {
        self.views_of(table)?.into_iter().try_for_each(|it| self.rebuild_view(it))
    }

    pub(crate) fn views_of(&self, source: &str) -> Result<Vec<Entity>> {
        Ok(self
            .all(Class::View)?
            .into_iter()
            .filter(|it| matches!(&it.body, Body::View(view) if view.source == source))
            .collect())
    }

    fn store_view(&self, binder: &mut Binder, view: &mut StoredView, Partials { rows, types }: Partials) -> Result<()> {
        let store = self.platform.store();
        let table =
            store.create_table(&self.space(), &definition((0..).zip(&types).map(|(id, it)| (id, "", *it)), None))?;
        view.compact_rows = binder.insert(rows, table)?;
        view.stored.replace((table, types)).map_or(Ok(()), |old| Ok(store.drop_table(old.0)?))
    }
}
