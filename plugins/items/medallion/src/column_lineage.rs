//! Where each column comes from, by the project's files alone. What Python does is never guessed.

use crate::config::{Entity, Project};
use crate::gate::Shape;
use crate::load::{AUDIT, HISTORY};
use crate::sql;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Serialize)]
pub struct Traced {
    /// `layer.table.column`.
    pub column: String,
    /// `source`, `rename`, `derive`, `lookup`, `keys`, `framework`, `hook` or `step`.
    pub made_by: &'static str,
    /// `declared`, `inferred` or `opaque`.
    pub label: &'static str,
    /// Other entities' columns, or `PATTERN:column` outside the project.
    pub from: Vec<String>,
    /// Whether a hook runs after it is made, and so may change it.
    pub may_be_changed: bool,
}

pub fn all(project: &Project, shapes: &BTreeMap<String, Shape>) -> Vec<Traced> {
    let of = |entity: &Entity| {
        let known = shapes.get(&entity.name).map(|it| sql::names(&it.columns)).unwrap_or_default();
        let promised =
            entity.hooks.adds.iter().chain(entity.derive.iter().map(|it| &it.column)).filter(|it| !known.contains(it));
        let mut names = Vec::from_iter(known.iter().chain(promised));
        names.sort_by_key(|it| {
            (AUDIT.contains(&it.as_str()), entity.contract.columns.get_index_of(*it).unwrap_or(usize::MAX))
        });
        let upstream = entity
            .source
            .entity
            .as_ref()
            .and_then(|it| shapes.get(it))
            .filter(|it| !it.is_open)
            .map(|it| sql::names(&it.columns));
        let tracer = Tracer { project, entity, upstream };
        Vec::from_iter(names.into_iter().map(|name| tracer.trace(name, entity.derive.len())))
    };
    project.entities.iter().flat_map(of).collect()
}

/// The column, all that it is made of, and all that is made of it.
pub fn around(all: Vec<Traced>, column: &str) -> Vec<Traced> {
    let (mut before, mut after) = (vec![column.to_owned()], vec![column.to_owned()]);
    all.iter().rev().for_each(|it| {
        before.extend(it.from.iter().filter(|_| before.contains(&it.column)).cloned().collect::<Vec<_>>())
    });
    all.iter().for_each(|it| after.extend(it.from.iter().any(|it| after.contains(it)).then(|| it.column.clone())));
    all.into_iter().filter(|it| before.contains(&it.column) || after.contains(&it.column)).collect()
}

struct Tracer<'a> {
    project: &'a Project,
    entity: &'a Entity,
    /// The source's columns, if it is an entity whose columns are all known.
    upstream: Option<Vec<String>>,
}

impl Tracer<'_> {
    /// As it is after so many `[[derive]]` blocks.
    fn trace(&self, name: &str, derived: usize) -> Traced {
        let (entity, hooks) = (self.entity, &self.entity.hooks);
        let inputs = |names: &mut dyn Iterator<Item = &String>, derived| {
            Vec::from_iter(names.flat_map(|it| self.trace(it, derived).from))
        };
        let (has_late_hook, has_hook) =
            (hooks.before_write.is_some(), hooks.before_write.is_some() || hooks.after_clean.is_some());
        let is_history = entity.load.mode == crate::config::Mode::Scd2 && HISTORY.contains(&name);
        let lookup = entity.lookup.iter().map(|it| (it, self.project.lookup_columns(it))).rfind(|it| it.1.1 == name);
        let derive = entity.derive[..derived].iter().enumerate().rfind(|(_, it)| it.column == name);
        let (made_by, label, mut from, may_be_changed) =
            if AUDIT.contains(&name) || is_history || entity.surrogate_key().as_deref() == Some(name) {
                ("framework", "declared", Vec::new(), false)
            } else if let Some((lookup, (on, _))) =
                lookup.filter(|it| !it.1.0.iter().chain(&it.0.as_of).any(|it| it == name))
            {
                let dimension = self
                    .project
                    .entity(&lookup.dimension)
                    .ok()
                    .and_then(Entity::surrogate_key)
                    .map(|it| format!("{}.{it}", lookup.dimension));
                (
                    "lookup",
                    "declared",
                    [Vec::from_iter(dimension), inputs(&mut on.iter().chain(&lookup.as_of), derived)].concat(),
                    has_late_hook,
                )
            } else if let Some((at, derive)) = derive {
                let words = sql::words(&derive.expr).into_iter().filter_map(|it| self.column_for(&it, at));
                ("derive", "declared", inputs(&mut Vec::from_iter(words).iter(), at), has_late_hook)
            } else if let Some(block) =
                entity.keys.iter().find(|it| it.column() == name && !it.business_key.contains(&it.column()))
            {
                ("keys", "declared", inputs(&mut block.business_key.iter(), 0), has_hook)
            } else if hooks.adds.iter().any(|it| it == name) {
                ("hook", "opaque", Vec::new(), false)
            } else if entity.step.custom.is_some() {
                ("step", "opaque", Vec::new(), has_hook)
            } else {
                let (source, renamed) =
                    (&entity.source, entity.source.rename.iter().find(|it| it.1 == name).map(|it| it.0.as_str()));
                let outside =
                    [&source.files, &source.landing, &source.table].into_iter().flatten().map(|it| format!("{it}:"));
                let places = source.entity.iter().map(|it| format!("{it}.")).chain(outside);
                let from = places.map(|it| it + renamed.unwrap_or(name)).collect();
                if renamed.is_some() {
                    ("rename", "declared", from, has_hook)
                } else {
                    ("source", "inferred", from, has_hook)
                }
            };
        from.sort();
        from.dedup();
        Traced { column: format!("{}.{name}", entity.name), made_by, label, from, may_be_changed }
    }

    /// The column that a word of an expression means, if any.
    fn column_for(&self, word: &str, derived: usize) -> Option<String> {
        let entity = self.entity;
        let made =
            entity.derive[..derived].iter().map(|it| it.column.clone()).chain(entity.keys.iter().map(|it| it.column()));
        let known = entity
            .contract
            .columns
            .keys()
            .chain(entity.source.rename.values())
            .chain(&entity.hooks.adds)
            .chain(self.upstream.iter().flatten());
        let found = made.chain(known.cloned()).find(|it| sql::is_same_name(it, word));
        found.or_else(|| (self.upstream.is_none() && !sql::is_keyword(word)).then(|| word.to_owned()))
    }
}
