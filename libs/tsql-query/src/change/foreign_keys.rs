//! Foreign keys, which are checked after the write, and the checking of a new constraint against a table's rows.
//!
//! A child's writer locks the parent's key shared and a parent's writer locks it exclusively, so neither misses what
//! the other has not committed yet.

use super::apply::conflict;
use super::{Edit, Verb};
use crate::binder::{Binder, key};
use crate::lowering::wrap;
use crate::query::Base;
use crate::typed::Typed;
use relational::plan::{Comparison, JoinKind, Plan};
use std::rc::Rc;
use tsql_catalog::{Action, Constraint, Database, Object, ObjectId, Rule};
use tsql_syntax::ast::ObjectName;
use tsql_values::Result;

/// A statement that touches more rows locks the whole constraint.
const MAX_KEY_LOCKS: u64 = 100;

struct Reference<'a> {
    constraint: &'a Constraint,
    child: &'a Rc<Object>,
    parent: &'a Rc<Object>,
    /// Positions among the stored columns of each.
    columns: Vec<usize>,
    referenced: Vec<usize>,
    on_delete: Action,
    on_update: Action,
}

impl<'a> Reference<'a> {
    fn of(database: &'a Database, child: &'a Rc<Object>, constraint: &'a Constraint) -> Option<Self> {
        let Rule::Foreign { columns, table, referenced, on_delete, on_update } = &constraint.rule else { return None };
        let parent = if *table == child.id { child } else { database.objects.get(table)? };
        let positions = |object: &Object, ids: &[u32]| {
            ids.iter().map(|id| object.table()?.stored().position(|column| column.id == *id)).collect::<Option<_>>()
        };
        let (columns, referenced) = (positions(child, columns)?, positions(parent, referenced)?);
        Some(Self { constraint, child, parent, columns, referenced, on_delete: *on_delete, on_update: *on_update })
    }

    fn all_of(database: &'a Database, child: &'a Rc<Object>) -> impl Iterator<Item = Self> {
        let constraints = child.table().into_iter().flat_map(|table| &table.constraints).filter(|it| it.is_enforced);
        constraints.filter_map(move |constraint| Self::of(database, child, constraint))
    }

    fn to(database: &'a Database, parent: ObjectId) -> impl Iterator<Item = Self> {
        database
            .referring(parent)
            .flat_map(|child| Self::all_of(database, child))
            .filter(move |it| it.parent.id == parent)
    }

    fn kind(&self, plain: &'static str, same_table: &'static str) -> &'static str {
        if self.child.id == self.parent.id { same_table } else { plain }
    }
}

impl Edit {
    fn sets_any(&self, positions: &[usize]) -> bool {
        positions.iter().any(|position| self.set.contains(position))
    }

    /// The keys whose children it adds or changes.
    fn as_child(&self) -> impl Iterator<Item = Reference<'_>> {
        Reference::all_of(&self.base.database, &self.base.object).filter(|it| self.sets_any(&it.columns))
    }

    /// The keys whose parents it removes or changes, each with the verb that does so.
    fn as_parent(&self) -> impl Iterator<Item = (Reference<'_>, Verb)> {
        let references = || Reference::to(&self.base.database, self.base.object.id);
        let deleted = references().filter(|_| self.does(Verb::Delete)).map(|it| (it, Verb::Delete));
        deleted.chain(
            references()
                .filter(|it| self.does(Verb::Update) && self.sets_any(&it.referenced))
                .map(|it| (it, Verb::Update)),
        )
    }

    pub(super) fn meets_foreign_keys(&self) -> bool {
        self.as_child().next().is_some() || self.as_parent().next().is_some()
    }
}

fn picked(values: &[Typed], positions: &[usize]) -> Vec<Typed> {
    positions.iter().map(|position| values[*position].clone()).collect()
}

impl Binder {
    pub(super) fn keep_foreign_keys(&mut self, edit: &Edit, count: u64) -> Result<()> {
        let action = |(reference, verb): &(Reference, Verb)| {
            if *verb == Verb::Delete { reference.on_delete } else { reference.on_update }
        };
        let mut parents = Vec::from_iter(edit.as_parent());
        // Cascades may remove the very rows that would be left without a parent.
        parents.sort_by_key(|it| action(it) == Action::Refuse);
        for entry @ (reference, verb) in &parents {
            let (mut gone, old) = (edit.plan.clone(), picked(&edit.base.stored, &reference.referenced));
            let new = if *verb == Verb::Update { picked(&edit.inserted(), &reference.referenced) } else { Vec::new() };
            let is_changed = if new.is_empty() {
                Typed::truth(true)
            } else {
                self.all_pairs(&old, Comparison::Same, &new)?.negated()
            };
            self.filter(&mut gone, &Typed::and(vec![edit.is(&[*verb]), is_changed]));
            self.lock_keys(&edit.base, reference, (&gone, &old), count, true)?;
            self.follow(edit, reference, action(entry), gone, [old, new])?;
        }
        for reference in edit.as_child() {
            let (mut rows, values) = (edit.plan.clone(), picked(&edit.inserted(), &reference.columns));
            self.filter(&mut rows, &edit.is(&[Verb::Insert, Verb::Update]));
            self.lock_keys(&edit.base, &reference, (&rows, &values), count, false)?;
            self.require_parents(edit.statement, &edit.base.database, &reference, rows, &values)?;
        }
        Ok(())
    }

    /// Does to the children what the constraint says, for the parents' rows in `gone`.
    fn follow(
        &mut self,
        edit: &Edit,
        reference: &Reference,
        action: Action,
        gone: Plan,
        [old, new]: [Vec<Typed>; 2],
    ) -> Result<()> {
        let database = &edit.base.database;
        let (children, child) = self.scan_of(database, reference.child);
        let is_child = self.all_pairs(&picked(&child.stored, &reference.columns), Comparison::Equal, &old)?;
        if action == Action::Refuse {
            let (_, vanished) = self.without_parents(database, reference, gone, &old)?;
            let orphans = self.join(JoinKind::Semi, children, vanished, &is_child);
            let kind = reference.kind("REFERENCE", "SAME TABLE REFERENCE");
            return self.require_none(
                orphans,
                conflict(edit.statement, kind, reference.constraint, &child, &reference.columns),
            );
        }
        let (plan, is_deletion) =
            (self.join(JoinKind::Inner, children, gone, &is_child), action == Action::Cascade && new.is_empty());
        let mut following = Edit {
            statement: edit.statement,
            ..Edit::new(child.clone(), plan, if is_deletion { Verb::Delete } else { Verb::Update })
        };
        if !is_deletion {
            let mut row = child.stored.clone();
            for (index, &position) in reference.columns.iter().enumerate() {
                row[position] = match action {
                    Action::Cascade => self.storable(&child, position, new[index].clone())?,
                    Action::SetDefault => self.default_value(&child, position)?,
                    _ => Typed::null(row[position].data_type),
                };
            }
            following.set.clone_from(&reference.columns);
            self.set_values(&mut following, row);
        }
        self.apply(following).map(drop)
    }

    fn require_parents(
        &mut self,
        statement: &str,
        database: &Rc<Database>,
        reference: &Reference,
        mut rows: Plan,
        values: &[Typed],
    ) -> Result<()> {
        self.filter(&mut rows, &Typed::or(values.iter().map(Typed::is_missing).collect()).negated());
        let (parent, orphans) = self.without_parents(database, reference, rows, values)?;
        let kind = reference.kind("FOREIGN KEY", "FOREIGN KEY SAME TABLE");
        self.require_none(orphans, conflict(statement, kind, reference.constraint, &parent, &reference.referenced))
    }

    /// Those of the rows whose values no row of the parent has.
    fn without_parents(
        &mut self,
        database: &Rc<Database>,
        reference: &Reference,
        rows: Plan,
        values: &[Typed],
    ) -> Result<(Base, Plan)> {
        let (parents, parent) = self.scan_of(database, reference.parent);
        let is_parent = self.all_pairs(values, Comparison::Equal, &picked(&parent.stored, &reference.referenced))?;
        Ok((parent, self.join(JoinKind::Anti, rows, parents, &is_parent)))
    }

    fn lock_keys(
        &mut self,
        base: &Base,
        reference: &Reference,
        (rows, values): (&Plan, &[Typed]),
        count: u64,
        is_exclusive: bool,
    ) -> Result<()> {
        let (env, space, whole) =
            (self.names.env.clone(), &base.database.space, format!("reference/{}", reference.constraint.id));
        let mut is_behind = env.store().lock(space, &whole, count > MAX_KEY_LOCKS)?;
        if count <= MAX_KEY_LOCKS {
            for row in self.collect(rows.clone(), values.iter().cloned().map(key).collect::<Result<_>>()?)? {
                is_behind |= env.store().lock(space, &format!("{whole}/{row:?}"), is_exclusive)?;
            }
        }
        if is_behind {
            env.refresh()?;
        }
        Ok(())
    }

    fn scan_of(&mut self, database: &Rc<Database>, table: &Rc<Object>) -> (Plan, Base) {
        self.scan(database.clone(), table.clone(), &ObjectName::bare(&table.name))
    }

    fn all_pairs(&mut self, left: &[Typed], comparison: Comparison, right: &[Typed]) -> Result<Typed> {
        let pairs = left.iter().zip(right).map(|(left, right)| self.compare(left.clone(), comparison, right.clone()));
        pairs.collect::<Result<_>>().map(Typed::and)
    }

    fn require_none(&mut self, mut plan: Plan, error: tsql_values::SqlError) -> Result<()> {
        wrap(&mut plan, |input| Plan::Limit { input, skip: 0, take: Some(1) });
        if self.collect(plan, vec![Typed::truth(true)])?.is_empty() { Ok(()) } else { Err(error) }
    }

    pub fn verify(&mut self, database: &Rc<Database>, table: &Rc<Object>, constraint: &Constraint) -> Result<()> {
        let (mut rows, base) = self.scan_of(database, table);
        if let Some((is_broken, used)) = self.broken_check(&base, constraint, &base.stored)? {
            self.filter(&mut rows, &is_broken);
            return self.require_none(rows, conflict("ALTER TABLE", "CHECK", constraint, &base, &used));
        }
        let Some(reference) = Reference::of(database, table, constraint) else { return Ok(()) };
        self.require_parents("ALTER TABLE", database, &reference, rows, &picked(&base.stored, &reference.columns))
    }
}
