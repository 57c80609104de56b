//! Turns filter contexts into constraints on the columns of one expanded table.
//!
//! A filter from beyond it, through a two-way or a many-to-many relationship, becomes the set of keys that it leaves.

use super::{BlankRow, Want};
use crate::engine::Engine;
use crate::filters::{Allowed, Columns, Constraint, Filter, Filters, Selection, Tuples};
use crate::lists::{Map, by_kind, once_each, product};
use crate::routes::{Hop, Reach};
use crate::schema::{ColumnId, TableId};
use dax_values::{Error, Result};
use std::rc::Rc;

/// Of filters that are made of filtered tables, and of relationships that they cross.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Default, Eq, Hash, PartialEq)]
pub struct Visible {
    pub constraints: Vec<Constraint>,
    pub hides_blank_row: bool,
}

/// How a filter's columns reach the table.
enum Course {
    /// It is a selection of the table itself.
    Own,
    /// Each part with the hop by which it enters the expanded table, unless it is inside.
    Parts(Vec<(Option<Hop>, Columns)>),
}

/// What has yet to be read. Each has the position of its context.
#[derive(Default)]
struct Pending {
    own: Vec<(usize, Filters)>,
    projections: Vec<(usize, Columns, Selection)>,
    beyond: Map<Hop, Map<usize, Vec<Filter>>>,
}

impl Engine<'_> {
    /// The contexts agree on their relationships.
    pub fn visible(&self, table: TableId, contexts: &[Filters], depth: usize) -> Result<Vec<Visible>> {
        let Some(first) = contexts.first() else { return Ok(Vec::new()) };
        if depth > MAX_DEPTH {
            return Err(Error::unsupported(format_args!("filters that are nested more than {MAX_DEPTH} deep")));
        }
        let (reach, mut courses) = (self.reach(table, first)?, Map::default());
        let (mut all, mut pending) = (vec![Visible::default(); contexts.len()], Pending::default());
        for (at, filter) in contexts.iter().enumerate().flat_map(|(at, it)| it.list.iter().map(move |it| (at, it))) {
            let source =
                if let Allowed::Rows(it) = &filter.allowed { Some((it.table, &it.filters.changes)) } else { None };
            let entry = courses.entry((&filter.columns, source));
            let index = entry.index();
            if let indexmap::map::Entry::Vacant(entry) = entry {
                entry.insert(self.course(&reach, filter, first)?);
            }
            match (&courses[index], &filter.allowed) {
                (Course::Own, Allowed::Rows(selection)) => {
                    all[at].hides_blank_row |= !selection.has_blank_row;
                    pending.own.push((at, selection.filters.clone()));
                }
                (Course::Own, _) => {}
                (Course::Parts(parts), _) => place(filter, parts, at, &mut all[at], &mut pending)?,
            }
        }
        let own = Vec::from_iter(pending.own.iter().map(|it| it.1.clone()));
        for ((at, _), inner) in pending.own.iter().zip(self.visible(table, &own, depth + 1)?) {
            all[*at].hides_blank_row |= inner.hides_blank_row;
            all[*at].constraints.extend(inner.constraints);
        }
        for ((at, columns, _), tuples) in pending.projections.iter().zip(self.projections(&pending.projections)?) {
            all[*at].constraints.push(Constraint { columns: columns.clone(), tuples });
        }
        for (hop, filters) in pending.beyond {
            let contexts = Vec::from_iter(filters.values().map(|it| first.replaced(it.iter().cloned())));
            // Seen through the relationship, an unmatched key is the blank row's.
            let keys = [if hop.is_near_one { hop.near } else { hop.far }];
            let found = self.scan_within(
                self.schema.owner(hop.far),
                &contexts,
                Want::groups(&keys),
                BlankRow::Never,
                depth + 1,
            )?;
            for (at, tuples) in filters.keys().zip(as_tuples(&found)?) {
                all[*at].constraints.push(Constraint { columns: [hop.near].into(), tuples });
            }
        }
        for visible in &mut all {
            visible.constraints.sort_by(|a, b| a.columns.cmp(&b.columns));
            visible.constraints.dedup();
        }
        Ok(all)
    }

    fn course(&self, reach: &Reach, filter: &Filter, under: &Filters) -> Result<Course> {
        let has_all = |table| self.schema.columns(table).all(|it| filter.columns.contains(&it));
        if let Allowed::Rows(selection) = &filter.allowed
            && selection.table == reach.table
            && selection.filters.changes == under.changes
            && has_all(reach.table)
        {
            return Ok(Course::Own);
        }
        let mut parts = Map::<Option<Hop>, Vec<ColumnId>>::default();
        for column in filter.columns.iter() {
            if let Some(hops) = reach.filtering(self.schema, self.schema.owner(*column))? {
                parts.entry(hops.iter().find(|it| !it.is_far_one).copied()).or_default().push(*column);
            }
        }
        if let (Allowed::Rows(selection), Some(inside)) = (&filter.allowed, parts.get_mut(&None)) {
            self.drop_implied(inside, reach, &*self.reach(selection.table, &selection.filters)?)?;
        }
        Ok(Course::Parts(parts.into_iter().map(|(hop, columns)| (hop, columns.into())).collect()))
    }

    /// A table's identity implies its other columns, and those of the tables that both sides reach through it.
    fn drop_implied(&self, columns: &mut Vec<ColumnId>, target: &Reach, source: &Reach) -> Result<()> {
        for table in self.schema.tables() {
            let identity = self.schema.identity(table);
            if identity.is_empty() || !identity.iter().all(|it| columns.contains(it)) {
                continue;
            }
            let rest = |reach: &Reach, to| -> Result<Option<Vec<Hop>>> {
                let hops = reach.expansion(self.schema, to)?.unwrap_or_default();
                Ok(hops.iter().position(|it| self.schema.owner(it.near) == table).map(|at| hops[at..].to_vec()))
            };
            let mut kept = Vec::new();
            for column in columns.drain(..) {
                let owner = self.schema.owner(column);
                let is_implied = owner == table
                    || rest(target, owner)?.is_some_and(|it| rest(source, owner).is_ok_and(|own| own == Some(it)));
                kept.extend((!is_implied || identity.contains(&column)).then_some(column));
            }
            *columns = kept;
        }
        Ok(())
    }

    fn projections(&self, wanted: &[(usize, Columns, Selection)]) -> Result<Vec<Rc<Tuples>>> {
        let listed = |(_, columns, selection): &(usize, Columns, Selection)| match &selection.filters.list[..] {
            [Filter { columns: own, allowed: Allowed::Tuples(tuples), .. }]
                if selection.is_listed && own == columns =>
            {
                Some(tuples.clone())
            }
            _ => None,
        };
        by_kind(wanted.iter().map(|it| (&it.1, listed(it).is_some())), |(columns, is_listed), members| {
            if *is_listed {
                return Ok(members.iter().filter_map(|it| listed(&wanted[*it])).collect());
            }
            as_tuples(
                &self.select(&Vec::from_iter(members.iter().map(|it| wanted[*it].2.clone())), Want::groups(columns))?,
            )
        })
    }
}

fn as_tuples(all: &[crate::bound::Held]) -> Result<Vec<Rc<Tuples>>> {
    once_each(all, Rc::as_ptr, |all| Ok(all.into_iter().map(|it| Tuples::new(it.iter().cloned())).collect()))
}

fn place(
    filter: &Filter,
    parts: &[(Option<Hop>, Columns)],
    at: usize,
    visible: &mut Visible,
    pending: &mut Pending,
) -> Result<()> {
    let size = |part: Option<Filter>| {
        if let Some(Allowed::Tuples(it)) = part.map(|it| it.allowed) { it.rows.len() } else { 1 }
    };
    if parts.len() > 1 {
        let sizes = Vec::from_iter(parts.iter().map(|part| size(filter.only(|it| part.1.contains(&it)))));
        if product(&sizes) != size(filter.only(|it| parts.iter().any(|part| part.1.contains(&it)))) {
            return Err(Error::unsupported(
                "a filter on combinations of columns from both sides of a two-way or many-to-many relationship",
            ));
        }
    }
    for (hop, columns) in parts {
        match (hop, &filter.allowed) {
            (None, Allowed::Rows(selection)) => pending.projections.push((at, columns.clone(), selection.clone())),
            (Some(hop), _) => pending
                .beyond
                .entry(*hop)
                .or_default()
                .entry(at)
                .or_default()
                .extend(filter.only(|it| columns.contains(&it))),
            (None, _) => {
                if let Some(Filter { columns, allowed: Allowed::Tuples(tuples), .. }) =
                    filter.only(|it| columns.contains(&it))
                {
                    visible.constraints.push(Constraint { columns, tuples });
                }
            }
        }
    }
    Ok(())
}
