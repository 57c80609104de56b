//! `WITH`. A common table is bound afresh wherever it is named, with the names that held where it was defined.

use super::ordering::Tail;
use super::sets::unequal_lists;
use super::{Bound, check_nested, settled};
use crate::binder::{Binder, fail, too_large};
use crate::scope::Named;
use crate::typed::Typed;
use relational::plan::{Comparison, Plan};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use tsql_syntax::ast::{CommonTable, QueryBody, SetOperator};
use tsql_values::{Precedence, Result, SqlError, SqlType};

/// Of those that read each other.
const MAX_CHAIN: usize = 200;

/// In one statement. They double with each common table that names the one before it twice.
const MAX_USES: usize = 10_000;

/// Those in view, the latest last.
pub(crate) type CommonTables = Vec<Rc<Defined>>;

pub(crate) struct Defined {
    table: Rc<CommonTable>,
    /// How many queries were around its definition.
    levels: usize,
    /// Set while its own query is bound.
    recursion: Option<Recursion>,
}

#[derive(Default)]
struct Recursion {
    /// The columns of the members that do not recur. Empty until one has been bound.
    anchor: RefCell<Vec<Named>>,
    uses: Cell<u32>,
}

impl Binder {
    pub fn with_common_tables<T>(
        &mut self,
        with: &[CommonTable],
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.names.common_tables.len();
        for (position, table) in with.iter().enumerate() {
            if with[..position].iter().any(|earlier| self.is_same_name(&earlier.name, &table.name)) {
                return fail(
                    239,
                    format_args!("Duplicate common table expression name '{}' was specified.", table.name),
                );
            }
            let defined = Defined { table: Rc::new(table.clone()), levels: self.names.levels.len(), recursion: None };
            self.names.common_tables.push(Rc::new(defined));
        }
        let result = work(self);
        self.names.common_tables.truncate(outer);
        result
    }

    pub fn is_common_table(&self, name: &str) -> bool {
        self.names.common_tables.iter().any(|it| self.is_same_name(&it.table.name, name))
    }

    pub(super) fn common_table(&mut self, name: &str) -> Result<Option<Bound>> {
        let Some(position) = self.names.common_tables.iter().rposition(|it| self.is_same_name(&it.table.name, name))
        else {
            return Ok(None);
        };
        let defined = self.names.common_tables[position].clone();
        if let Some(recursion) = &defined.recursion {
            return self.previous_round(&defined, recursion).map(Some);
        }
        self.common_table_uses += 1;
        if self.open_common_tables >= MAX_CHAIN || self.common_table_uses > MAX_USES {
            return too_large();
        }
        let open = Rc::new(Defined { table: defined.table.clone(), recursion: Some(Recursion::default()), ..*defined });
        let (later_tables, inner_levels) =
            (self.names.common_tables.split_off(position), self.names.levels.split_off(defined.levels));
        self.names.common_tables.push(open.clone());
        self.open_common_tables += 1;
        let bound = self.definition(&open);
        self.open_common_tables -= 1;
        self.names.common_tables.truncate(position);
        self.names.common_tables.extend(later_tables);
        self.names.levels.extend(inner_levels);
        let mut bound = bound?;
        self.name_columns(&mut bound.columns, name, &defined.table.columns)?;
        Ok(Some(bound))
    }

    fn definition(&mut self, open: &Defined) -> Result<Bound> {
        let (CommonTable { name, columns, query }, is_plain) = (&*open.table, open.table.query.order.is_empty());
        let (QueryBody::Set { first, rest }, Some(recursion), true) =
            (&query.body, &open.recursion, is_plain && query.format.is_none())
        else {
            return self.subquery(query);
        };
        check_nested(query)?;
        self.with_common_tables(&query.with, |binder| {
            let first = binder.body(first, &Tail::default())?;
            let (mut anchors, mut members) = (Vec::new(), Vec::new());
            recursion.anchor.replace(first.columns.clone());
            for (operator, body) in rest {
                let branch = binder.later_branch(body)?;
                match recursion.uses.take() {
                    0 if !members.is_empty() => return fail(247, format_args!("An anchor member was found in the recursive part of recursive query \"{name}\".")),
                    0 => {
                        binder.widen(&mut recursion.anchor.borrow_mut(), &branch.columns)?;
                        anchors.push((*operator, branch));
                    }
                    1 if *operator == SetOperator::UnionAll => members.push(branch),
                    1 => return no_union_all(name),
                    _ => return fail(253, format_args!("Recursive member of a common table expression '{name}' has multiple recursive references.")),
                }
            }
            let mut anchor = binder.combine(first, anchors)?;
            if members.is_empty() {
                return Ok(anchor);
            }
            binder.name_columns(&mut anchor.columns, name, columns)?;
            binder.recursive(name, anchor, members)
        })
    }

    fn widen(&mut self, columns: &mut [Named], others: &[Named]) -> Result<()> {
        for (column, other) in columns.iter_mut().zip(others) {
            column.value = Typed::null(tsql_values::common_type(&[column.value.operand(), other.value.operand()])?);
        }
        Ok(())
    }

    fn previous_round(&mut self, open: &Defined, recursion: &Recursion) -> Result<Bound> {
        let (name, mut columns) = (&open.table.name, recursion.anchor.borrow().clone());
        self.require_sql_database("A recursive common table expression")?;
        match open.table.query.body {
            QueryBody::Set { .. } if columns.is_empty() => {
                return fail(246, format_args!("No anchor member was specified for recursive query \"{name}\"."));
            }
            _ if columns.is_empty() => return no_union_all(name),
            _ => recursion.uses.update(|uses| uses + 1),
        }
        self.name_columns(&mut columns, name, &open.table.columns)?;
        let mut held = Vec::new();
        for Named { value, .. } in &mut columns {
            let (id, data_type) = (self.new_id(), settled(value.data_type));
            *value = Typed::column(id, data_type, true);
            held.push((id, data_type.physical()));
        }
        let round = self.new_id();
        held.push((round, SqlType::BigInt.physical()));
        Ok(Bound { round: Some(round), ..Bound::new(Plan::Previous { columns: held }, columns) })
    }

    fn recursive(&mut self, name: &str, mut anchor: Bound, mut members: Vec<Bound>) -> Result<Bound> {
        anchor.values().for_each(|value| value.data_type = settled(value.data_type));
        for member in &mut members {
            if member.columns.len() != anchor.columns.len() {
                return unequal_lists();
            }
            for (own, wanted) in member.columns.iter_mut().zip(&anchor.columns) {
                if own.value.data_type != SqlType::Null && !is_same_type(own.value.data_type, wanted.value.data_type) {
                    let place = format_args!("in column \"{}\" of recursive query \"{name}\"", wanted.name);
                    return fail(
                        240,
                        format_args!("Types don't match between the anchor and the recursive part {place}."),
                    );
                }
                own.value = self.implicit(own.value.clone(), wanted.value.data_type)?;
            }
            let Some(round) = member.round.map(|id| Typed::column(id, SqlType::BigInt, false)) else {
                let place = format_args!("the recursive part of a recursive common table expression '{name}'");
                return fail(
                    467,
                    format_args!(
                        "GROUP BY, HAVING, aggregate functions, DISTINCT, TOP, outer joins and recursive references in subqueries are not allowed in {place}."
                    ),
                );
            };
            let mut next = self.operator("+", vec![round.clone(), Typed::big(1)])?;
            if let limit @ 1.. = self.max_recursion {
                let text = format!(
                    "The statement terminated. The maximum recursion {limit} has been exhausted before statement completion."
                );
                let is_last = self.compare(round, Comparison::GreaterOrEqual, Typed::big(limit.into()))?;
                next = Typed::case(vec![(is_last, Typed::failure(SqlError::new(530, text), SqlType::BigInt))], next);
            }
            member.columns.push(Named { name: String::new(), value: next });
        }
        anchor.columns.push(Named { name: String::new(), value: Typed::big(0) });
        let mut step = if members.len() == 1 { members.swap_remove(0) } else { self.append(members) };
        let [seed_ids, step_ids] = [&mut anchor, &mut step]
            .map(|Bound { plan, columns, .. }| self.hold(plan, columns.iter_mut().map(|it| &mut it.value)));
        let ids = Vec::from_iter(seed_ids.iter().map(|_| self.new_id()));
        anchor.values().zip(&ids).for_each(|(value, id)| *value = value.held_in(*id).nullable());
        anchor.columns.pop();
        let plan = Plan::Recursive {
            columns: ids,
            seed: (Box::new(anchor.plan), seed_ids),
            step: (Box::new(step.plan), step_ids),
        };
        Ok(Bound::new(plan, anchor.columns))
    }
}

fn no_union_all<T>(name: &str) -> Result<T> {
    fail(
        252,
        format_args!("Recursive common table expression '{name}' does not contain a top-level UNION ALL operator."),
    )
}

fn is_same_type(a: SqlType, b: SqlType) -> bool {
    a.with_precedence(Precedence::Default) == b.with_precedence(Precedence::Default)
}
