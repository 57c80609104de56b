//! Follows an entity's columns from its source to its table. The engine plans each expression, over no rows.

use super::Review;
use crate::config::{Drift, Mode, choose, type_name};
use crate::load::{self, AUDIT, HISTORY, checks};
use crate::read::source::{self, Place};
use crate::read::{Wanted, files};
use crate::site::Site;
use crate::sql::{self, is_same_name};
use indexmap::IndexSet;
use plugin_sdk::frames::Frame;
use plugin_sdk::rows::{Column, DataType, RowStream};
use plugin_sdk::{Result, tables};
use std::collections::BTreeMap;

#[derive(Clone)]
pub struct Shape {
    pub columns: Vec<Column>,
    /// Whether there may be others, or other types.
    pub is_open: bool,
}

impl Shape {
    pub fn unknown() -> Self {
        Self { columns: Vec::new(), is_open: true }
    }

    fn set(&mut self, column: Column) {
        self.columns.retain(|it| it.name != column.name);
        self.columns.push(column);
    }
}

impl Review<'_> {
    pub(super) fn columns(&mut self, site: &Site, upstream: &BTreeMap<String, Shape>) -> Result<Shape> {
        let (project, entity) = (self.project, self.entity);
        let wanted = Wanted::of_contract(project, entity, &[]);
        let (mut shape, helpers) = self.as_read(site, upstream, &wanted);
        let declared = |name: &str, otherwise| {
            sql::column(name, entity.contract.columns.get(name).map_or(otherwise, |it| it.0.clone()))
        };
        for (at, clean) in entity.clean.iter().enumerate() {
            let by = clean.dedupe_keep.iter().flat_map(|it| it.by.iter().chain(&entity.contract.keys));
            let place = format!("clean/{at}/{}", if clean.dedupe_keep.is_some() { "dedupe_keep" } else { "column" });
            if !self.has(&shape, &place, clean.column.iter().chain(by)) {
                continue;
            }
            let is_other =
                |it: &&Column| clean.is_for_text() && clean.column.contains(&it.name) && it.data_type != DataType::Text;
            match shape.columns.iter().find(is_other) {
                Some(it) => self.error(
                    &place,
                    format!("`{}` is {}, and not text", it.name, type_name(&it.data_type)),
                    "clean only text so",
                ),
                None => drop(self.plan(&shape, &place, "", |rows| load::clean::apply(rows, clean))?),
            }
        }
        for (at, block) in entity.keys.iter().enumerate() {
            self.has(&shape, &format!("keys/{at}/business_key"), &block.business_key);
            shape.set(declared(&block.column(), DataType::Int32));
        }
        for name in &entity.hooks.adds {
            match entity.contract.columns.get(name) {
                Some(kind) => shape.set(sql::column(name, kind.0.clone())),
                None => shape.is_open = true,
            }
        }
        for (at, derive) in entity.derive.iter().enumerate() {
            let made = |rows| load::derived(rows, entity, &derive.column, &derive.expr);
            match self.plan(&shape, &format!("derive/{at}/expr"), &derive.expr, made)? {
                Some(columns) => shape.columns = columns,
                None if entity.contract.columns.contains_key(&derive.column) => {
                    shape.set(declared(&derive.column, DataType::Text))
                }
                None => shape.is_open = true,
            }
        }
        for (at, lookup) in entity.lookup.iter().enumerate() {
            let (on, column) = project.lookup_columns(lookup);
            self.has(&shape, &format!("lookup/{at}/on"), on);
            self.has_time(&shape, &format!("lookup/{at}/as_of"), &lookup.as_of);
            shape.set(declared(&column, DataType::Int64));
        }
        for rule in checks::rules(entity) {
            let (check, place) = (rule.check, |key| format!("check/{}/{key}", rule.index));
            if self.has(&shape, &place("column"), &check.column) && !rule.is_unique {
                let failure = rule.failure(&shape.columns);
                let words = [sql::list("", &check.column), check.expr.clone().unwrap_or_default()].join(" ");
                self.plan(&shape, &place("expr"), &words, |rows| sql::filter(rows, &failure))?;
            }
        }
        shape.columns.retain(|it| !helpers.contains(&it.name) || entity.derive.iter().any(|own| own.column == it.name));
        self.has(&shape, "contract/keys", &entity.contract.keys);
        self.has(&shape, "load/track", entity.load.track.iter().flatten());
        self.has_time(&shape, "load/effective", &entity.load.effective);
        let history = HISTORY.iter().zip([DataType::Timestamp, DataType::Timestamp, DataType::Boolean]);
        let added = entity.surrogate_key().into_iter().map(|it| declared(&it, DataType::Int64));
        let added =
            added.chain(history.filter(|_| entity.load.mode == Mode::Scd2).map(|(name, it)| sql::column(name, it)));
        for column in
            added.chain(AUDIT.iter().zip([DataType::Text, DataType::Timestamp]).map(|(name, it)| sql::column(name, it)))
        {
            if shape.columns.iter().any(|it| is_same_name(&it.name, &column.name)) {
                let (name, fix) = (&column.name, "give this table's own column another name");
                self.error(&format!("contract/columns/{name}"), format!("the framework adds a column `{name}`"), fix);
            }
            shape.set(column);
        }
        Ok(shape)
    }

    /// Also gives the columns that only steps use.
    fn as_read(&mut self, site: &Site, upstream: &BTreeMap<String, Shape>, wanted: &Wanted) -> (Shape, Vec<String>) {
        let entity = self.entity;
        let source = match &entity.source.entity {
            _ if entity.step.custom.is_some() => None,
            Some(name) => upstream.get(name).cloned(),
            None => outside(site, entity, wanted),
        };
        let Shape { columns: own, is_open } = source.unwrap_or_else(Shape::unknown);
        let names = wanted.names_for(&sql::names(&own));
        let given = Vec::from_iter(
            own.iter().zip(&names).filter_map(|(it, name)| Some(sql::column(name.as_ref()?, it.data_type.clone()))),
        );
        let is_known = !is_open && entity.source.entity.is_some();
        let label = entity.source.entity.as_deref().unwrap_or_default();
        for Column { name, .. } in
            wanted.declared.iter().filter(|it| is_known && sql::type_of(&given, &it.name).is_none())
        {
            if !wanted.optional.contains(name) {
                self.error(
                    &format!("contract/columns/{name}"),
                    format!("`{label}` has no column `{name}`"),
                    choose(name, sql::names(&given)),
                );
            }
        }
        for (from, _) in wanted.rename.iter().filter(|(_, to)| is_known && !names.contains(&Some(to.clone()))) {
            self.error(
                &format!("source/rename/{from}"),
                format!("`{label}` has no column `{from}`"),
                choose(from, sql::names(&own)),
            );
        }
        for name in entity.contract.optional.iter().filter(|it| sql::type_of(&wanted.declared, it).is_none()) {
            self.error(
                "contract/optional",
                format!("the contract reads no column `{name}`"),
                choose(name, sql::names(&wanted.declared)),
            );
        }
        self.offered = sql::names(&given);
        let is_evolving = wanted.drift == Drift::Evolve;
        let others = given.into_iter().filter(|it| sql::type_of(&wanted.declared, &it.name).is_none());
        let others = Vec::from_iter(others.filter(|it| is_evolving || wanted.is_used(&it.name)));
        let helpers =
            sql::names(&others).into_iter().filter(|it| !is_evolving || AUDIT.contains(&it.as_str())).collect();
        let shape = Shape { columns: [wanted.declared.clone(), others].concat(), is_open };
        if entity.step.custom.is_none() {
            self.has(&shape, "load/watermark", &entity.load.watermark);
        }
        (shape, helpers)
    }

    /// Whether it is known to have them all.
    fn has<'n>(&mut self, shape: &Shape, place: &str, names: impl IntoIterator<Item = &'n String>) -> bool {
        let absent = Vec::from_iter(names.into_iter().filter(|it| sql::type_of(&shape.columns, it).is_none()));
        for name in absent.iter().filter(|_| !shape.is_open) {
            self.error(place, format!("there is no column `{name}` here"), self.choice(shape, name));
        }
        absent.is_empty()
    }

    fn choice(&self, shape: &Shape, name: &str) -> String {
        let all = sql::names(&shape.columns).into_iter().chain(self.offered.iter().cloned());
        choose(name, IndexSet::<_>::from_iter(all.filter(|it| it != name)))
    }

    fn has_time(&mut self, shape: &Shape, place: &str, name: &Option<String>) {
        let found =
            name.as_ref().filter(|_| self.has(shape, place, name)).and_then(|it| sql::type_of(&shape.columns, it));
        if let Some(other) = found.filter(|it| !matches!(it, DataType::Date | DataType::Timestamp)) {
            self.error(
                place,
                format!("the column is {}", type_name(&other)),
                "declare it as a `date` or a `timestamp`",
            );
        }
    }

    /// The columns after a step. `None` if it fails, or if `expression` may use a column that is not known.
    fn plan(
        &mut self,
        shape: &Shape,
        place: &str,
        expression: &str,
        step: impl FnOnce(RowStream) -> Result<RowStream>,
    ) -> Result<Option<Vec<Column>>> {
        let is_known =
            |word: &String| sql::is_keyword(word) || shape.columns.iter().any(|it| is_same_name(&it.name, word));
        let unknown = sql::words(expression).into_iter().find(|it| !is_known(it));
        if shape.columns.is_empty() || shape.is_open && unknown.is_some() {
            return Ok(None);
        }
        let nothing =
            Frame::hold(sql::conform(sql::rows_of(&[], &[sql::column("_", DataType::Text)])?, &shape.columns)?)?;
        Ok(step(nothing.rows()?)
            .map(|rows| rows.columns())
            .map_err(|error| {
                // The engine goes on to list every column, and every form of a function.
                let message = error.message.lines().next().unwrap_or_default().split(". ").next().unwrap_or_default();
                let fix = unknown.filter(|it| message.contains(it.as_str())).map(|it| self.choice(shape, &it));
                self.error(place, message, fix.unwrap_or("correct it; an expression is SQL over one row".into()));
            })
            .ok())
    }
}

/// What a table has, or the last of some files. One that cannot be read is the run's to report.
fn outside(site: &Site, entity: &crate::config::Entity, wanted: &Wanted) -> Option<Shape> {
    let columns = match source::locate(site, entity).ok()? {
        Place::Table(table, _) => tables::describe(&table).ok()??.columns,
        Place::Files(root, pattern) => {
            let last = files::matching(&root, &pattern).ok()?.pop()?;
            let piece = files::pieces(&root, &[last], &entity.source, wanted).ok()?.pop()?;
            piece.columns.into_iter().map(|(name, it)| Some(Column { name, data_type: it? })).collect::<Option<_>>()?
        }
    };
    let names = wanted.names_for(&sql::names(&columns));
    let is_there = |it: &Column| names.contains(&Some(it.name.clone())) || wanted.optional.contains(&it.name);
    wanted.declared.iter().all(is_there).then_some(Shape { columns, is_open: false })
}
