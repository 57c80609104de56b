//! `GROUP BY`, grouping sets and `DISTINCT`.

use super::Bound;
use crate::binder::{Binder, fail, key, malformed};
use crate::lowering::{is_one_row, wrap};
use crate::scope::{Clause, Level};
use crate::typed::{Node, Typed};
use relational::plan::{Aggregate, AggregateFunction, ColumnId, Plan};
use tsql_syntax::ast::{Expr, Grouping};
use tsql_values::{Result, SqlType, Value};

const MAX_SETS: usize = 4096;

/// Each lists positions among the keys.
type Sets = Vec<Vec<usize>>;

pub(crate) struct Groups {
    /// Each as it is computed from the tables, and as the groups have it.
    keys: Vec<(Typed, Typed)>,
    sets: Sets,
    /// Holds which set a row is of.
    set_number: ColumnId,
}

pub(crate) fn subquery_in_group_by<T>() -> Result<T> {
    malformed(
        144,
        "Cannot use an aggregate or a subquery in an expression used for the group by list of a GROUP BY clause.",
    )
}

impl Groups {
    pub fn hold(&self, id: ColumnId) -> bool {
        self.keys.iter().any(|(_, grouped)| grouped.column_id() == Some(id))
    }
}

impl Level {
    /// Reads the groups' columns in place of the tables'.
    pub fn regroup(&self, value: &Typed) -> Result<Typed> {
        let Some(groups) = &self.groups else { return Ok(value.clone()) };
        value.rewrite(&mut |part| {
            // `COLLATE` retypes a column and leaves no node.
            let is_meant =
                |key: &Typed| key.is_same(part) || key.column_id().is_some_and(|id| part.column_id() == Some(id));
            match groups.keys.iter().find(|(key, _)| is_meant(key)) {
                Some((_, grouped)) => Ok(Some(grouped.clone().retyped(part.data_type))),
                None => part.column_id().and_then(|id| self.misuse(id)).map_or(Ok(None), Err),
            }
        })
    }
}

impl Binder {
    /// Does nothing in a clause that comes before grouping.
    pub fn regrouped(&mut self, value: Typed) -> Result<Typed> {
        match self.names.levels.last() {
            Some(level) if level.clause.follows_grouping() && level.groups.is_some() => level.regroup(&value),
            _ => Ok(value),
        }
    }

    pub fn grouped_value(&mut self, value: &Expr) -> Result<Typed> {
        self.value(value).and_then(|value| self.regrouped(value))
    }

    pub(super) fn group_by(&mut self, list: &[Grouping]) -> Result<()> {
        if list.is_empty() {
            return Ok(());
        }
        self.level().clause = Clause::GroupBy;
        let mut keys = Vec::new();
        let sets = self.sets_of(list, &mut keys)?;
        self.set_groups(keys, sets);
        Ok(())
    }

    pub(super) fn set_groups(&mut self, keys: Vec<Typed>, sets: Sets) {
        let grouped = |(position, key): (usize, Typed)| {
            let is_nullable = key.is_nullable || sets.iter().any(|set| !set.contains(&position));
            let grouped = Typed { is_nullable, ..key.held_in(self.new_id()) };
            (key, grouped)
        };
        let keys = keys.into_iter().enumerate().map(grouped).collect();
        self.level().groups = Some(Groups { keys, sets, set_number: self.new_id() });
    }

    /// Every combination of one set from each entry.
    fn sets_of(&mut self, list: &[Grouping], keys: &mut Vec<Typed>) -> Result<Sets> {
        let mut product = vec![Vec::new()];
        for grouping in list {
            let mut units =
                |units: &[Vec<Expr>]| units.iter().map(|unit| self.positions(unit, keys)).collect::<Result<Sets>>();
            let sets = match grouping {
                Grouping::Values(values) => vec![self.positions(values, keys)?],
                Grouping::Rollup(written) => {
                    let units = units(written)?;
                    (0..=units.len()).rev().map(|length| units[..length].concat()).collect()
                }
                Grouping::Cube(written) => {
                    let each = units(written)?.into_iter().map(|unit| vec![unit, Vec::new()]);
                    each.into_iter().try_fold(vec![Vec::new()], |all, sets| combined(&all, &sets))?
                }
                Grouping::Sets(lists) => {
                    lists.iter().map(|list| self.sets_of(list, keys)).collect::<Result<Vec<_>>>()?.concat()
                }
            };
            product = combined(&product, &sets)?;
        }
        Ok(product)
    }

    fn positions(&mut self, values: &[Expr], keys: &mut Vec<Typed>) -> Result<Vec<usize>> {
        let position = |value: &Expr| {
            let value = self.value(value)?;
            let level = self.level();
            if !value.has(&|node| matches!(node, Node::Column(id) if level.misuse(*id).is_some())) {
                return malformed(
                    164,
                    "Each GROUP BY expression must contain at least one column that is not an outer reference.",
                );
            }
            Ok(keys.iter().position(|key| key.is_same(&value)).unwrap_or_else(|| {
                keys.push(value);
                keys.len() - 1
            }))
        };
        values.iter().map(position).collect()
    }

    /// `GROUPING` and `GROUPING_ID`: a bit for each argument that the row's set lacks.
    pub fn grouping_bits(&mut self, arguments: &[Expr], result: SqlType) -> Result<Typed> {
        let values = self.values(arguments)?;
        let groups = self.level().groups.as_ref();
        let mut numbers = vec![0; groups.map_or(0, |groups| groups.sets.len())];
        for (argument, value) in (1..).zip(&values) {
            let Some((groups, position)) =
                groups.and_then(|it| Some((it, it.keys.iter().position(|(key, _)| key.is_same(value))?)))
            else {
                let name = if result == SqlType::Int { "GROUPING_ID" } else { "GROUPING" };
                let fault = "does not match any of the expressions in the GROUP BY clause";
                return fail(8161, format_args!("Argument {argument} of the {name} function {fault}."));
            };
            for (number, set) in numbers.iter_mut().zip(&groups.sets) {
                *number = *number << 1 | i64::from(!set.contains(&position));
            }
        }
        let Some(groups) = groups.filter(|groups| groups.sets.len() > 1) else { return Ok(Typed::constant(result, 0)) };
        let set_number = Typed::column(groups.set_number, SqlType::BigInt, false);
        let branches = (0..).zip(numbers).map(|(set, number)| {
            (set_number.clone().among(vec![Value::Integer(set)]), Typed::constant(result, number))
        });
        Ok(Typed::case(branches.collect(), Typed::constant(result, 0)))
    }

    pub(super) fn aggregate_rows(&mut self, plan: &mut Plan, level: &mut Level) -> Result<()> {
        let aggregates = std::mem::take(&mut level.aggregates);
        let Some(Groups { mut keys, sets, set_number }) = level.groups.take() else {
            return self.group_rows(plan, &[], aggregates);
        };
        self.hold(plan, keys.iter_mut().map(|(key, _)| key));
        let grouped_ids = keys.iter().filter_map(|(_, grouped)| grouped.column_id());
        if sets.len() == 1 {
            return self.group_rows(
                plan,
                &Vec::from_iter(keys.iter().map(|(key, _)| key.clone()).zip(grouped_ids)),
                aggregates,
            );
        }
        let columns = grouped_ids.chain(aggregates.iter().map(|(id, _)| *id)).chain([set_number]).collect();
        let mut inputs = Vec::new();
        for (number, set) in (0..).zip(&sets) {
            let (mut input, mut values, mut own_keys) = (plan.clone(), Vec::new(), Vec::new());
            for (position, (key, _)) in keys.iter().enumerate() {
                let id = self.new_id();
                values.push(if set.contains(&position) { key.held_in(id) } else { Typed::null(key.data_type) });
                own_keys.extend(set.contains(&position).then(|| (key.clone(), id)));
            }
            let own_aggregates = Vec::from_iter(aggregates.iter().map(|(_, it)| (self.new_id(), it.clone())));
            let aggregate_ids = Vec::from_iter(own_aggregates.iter().map(|(id, _)| *id));
            self.group_rows(&mut input, &own_keys, own_aggregates)?;
            let ids =
                [self.hold(&mut input, &mut values), aggregate_ids, self.hold(&mut input, [&mut Typed::big(number)])];
            inputs.push((input, ids.concat()));
        }
        *plan = Plan::Union { columns, inputs };
        Ok(())
    }

    /// Each key is a column, and comes out in the column beside it.
    fn group_rows(
        &mut self,
        plan: &mut Plan,
        keys: &[(Typed, ColumnId)],
        mut aggregates: Vec<(ColumnId, Aggregate)>,
    ) -> Result<()> {
        let mut groups = Vec::new();
        for (value, id) in keys {
            let compared = key(value.clone())?;
            if compared.is_same(value) {
                groups.push((*id, self.lower(value)));
            } else {
                groups.push((self.new_id(), self.lower(&compared)));
                let (function, arguments) = (AggregateFunction::First, vec![self.lower(value)]);
                aggregates.push((*id, Aggregate { function, arguments, distinct: None, order: Vec::new() }));
            }
        }
        wrap(plan, |input| Plan::Aggregate { input, groups, aggregates });
        Ok(())
    }

    pub fn distinct(&mut self, bound: &mut Bound) -> Result<()> {
        if is_one_row(&bound.plan) {
            return Ok(());
        }
        self.hold(&mut bound.plan, bound.columns.iter_mut().map(|column| &mut column.value));
        let keys = bound.values().map(|value| {
            let id = self.new_id();
            (std::mem::replace(value, value.held_in(id)), id)
        });
        let keys = Vec::from_iter(keys);
        self.group_rows(&mut bound.plan, &keys, Vec::new())
    }
}

fn combined(left: &Sets, right: &Sets) -> Result<Sets> {
    if left.len() * right.len() > MAX_SETS {
        return fail(10703, format_args!("Too many grouping sets. The maximum number is {MAX_SETS}."));
    }
    Ok(left.iter().flat_map(|left| right.iter().map(move |right| [&left[..], right].concat())).collect())
}
