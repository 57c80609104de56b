//! `UNION`, `EXCEPT`, `INTERSECT`, and `VALUES`, which is a union of rows.

use super::ordering::Tail;
use super::{Bound, check_nested, check_plain, first_select};
use crate::binder::{Binder, compare_keys, fail, key};
use crate::lowering::{is_one_row, one_row};
use crate::scope::{Clause, Level, Named};
use crate::typed::Typed;
use relational::plan::{Comparison, JoinKind, Plan};
use tsql_syntax::ast::{Expr, QueryBody, SetOperator};
use tsql_values::{Result, SqlType};

impl Binder {
    pub(super) fn body(&mut self, body: &QueryBody, tail: &Tail) -> Result<Bound> {
        let (first, rest) = match body {
            QueryBody::Select(select) => return self.select(select, tail),
            QueryBody::Nested(query) if tail.order.is_empty() => return self.query(query, false),
            QueryBody::Nested(query) if query.order.is_empty() && query.with.is_empty() => {
                return self.body(&query.body, tail);
            }
            QueryBody::Nested(_) => (body, &[][..]),
            QueryBody::Set { first, rest } => (&**first, &rest[..]),
        };
        let first = self.body(first, &Tail::default())?;
        let rest = rest.iter().map(|(operator, body)| Ok((*operator, self.later_branch(body)?)));
        let rest = rest.collect::<Result<_>>()?;
        let mut bound = self.combine(first, rest)?;
        // The order is in terms of the first `SELECT`, which is bound again to see which of its items are meant.
        let order = match tail.order {
            [] => Vec::new(),
            order => self.unordered(first_select(body), order)?.1,
        };
        if order.iter().any(|key| key.position().is_none()) {
            let case = "if the statement contains a UNION, INTERSECT or EXCEPT operator";
            return fail(104, format_args!("ORDER BY items must appear in the select list {case}."));
        }
        self.arrange(&mut bound, order, None, tail)?;
        Ok(bound)
    }

    pub(super) fn later_branch(&mut self, body: &QueryBody) -> Result<Bound> {
        match body {
            QueryBody::Nested(query) => check_nested(query)?,
            _ => check_plain(first_select(body))?,
        }
        self.body(body, &Tail::default())
    }

    pub(super) fn combine(&mut self, first: Bound, rest: Vec<(SetOperator, Bound)>) -> Result<Bound> {
        let (mut branches, mut is_distinct) = (vec![first], false);
        for (operator, branch) in rest {
            if branch.columns.len() != branches[0].columns.len() {
                return unequal_lists();
            }
            // A run of one operator is one union.
            if operator != SetOperator::Union && (is_distinct || operator != SetOperator::UnionAll) {
                branches = vec![self.union(branches, is_distinct)?];
            }
            branches.push(branch);
            is_distinct = operator == SetOperator::Union;
            if matches!(operator, SetOperator::Except | SetOperator::Intersect) {
                branches = vec![self.matching(branches, operator == SetOperator::Intersect)?];
            }
        }
        self.union(branches, is_distinct)
    }

    fn unify_columns(&mut self, branches: &mut [Bound]) -> Result<()> {
        for position in 0..branches[0].columns.len() {
            let values = branches.iter().map(|branch| branch.columns[position].value.clone());
            let (_, values) = self.unify(values.collect())?;
            branches.iter_mut().zip(values).for_each(|(branch, value)| branch.columns[position].value = value);
        }
        Ok(())
    }

    fn union(&mut self, mut branches: Vec<Bound>, is_distinct: bool) -> Result<Bound> {
        if branches.len() == 1 {
            return Ok(branches.swap_remove(0));
        }
        self.unify_columns(&mut branches)?;
        let mut bound = self.append(branches);
        if is_distinct {
            self.distinct(&mut bound)?;
        }
        Ok(bound)
    }

    /// The branches have the same types.
    pub(super) fn append(&mut self, branches: Vec<Bound>) -> Bound {
        let column = |(position, Named { name, value }): (usize, &Named)| {
            let is_nullable = branches.iter().any(|branch| branch.columns[position].value.is_nullable);
            Named { name: name.clone(), value: Typed::column(self.new_id(), value.data_type, is_nullable) }
        };
        let columns = Vec::from_iter(branches[0].columns.iter().enumerate().map(column));
        let ids = Vec::from_iter(columns.iter().filter_map(|column| column.value.column_id()));
        let constant_row = |branch: &Bound| {
            branch
                .columns
                .iter()
                .map(|column| column.value.value().filter(|_| is_one_row(&branch.plan)).cloned())
                .collect()
        };
        let plan = match branches.iter().map(constant_row).collect() {
            Some(rows) => {
                let types = columns.iter().map(|column| column.value.data_type.physical());
                Plan::Values { columns: ids.into_iter().zip(types).collect(), rows }
            }
            None => {
                let inputs = branches.into_iter().map(|Bound { mut plan, mut columns, .. }| {
                    let ids = self.hold(&mut plan, columns.iter_mut().map(|column| &mut column.value));
                    (plan, ids)
                });
                Plan::Union { columns: ids, inputs: inputs.collect() }
            }
        };
        Bound::new(plan, columns)
    }

    /// The distinct rows of the first that the second has, or lacks.
    fn matching(&mut self, mut pair: Vec<Bound>, is_wanted: bool) -> Result<Bound> {
        self.unify_columns(&mut pair)?;
        for Bound { plan, columns, .. } in &mut pair {
            self.hold(plan, columns.iter_mut().map(|column| &mut column.value));
        }
        let (right, left) = (pair.swap_remove(1), pair.swap_remove(0));
        let same = left.columns.iter().zip(&right.columns).map(|(left, right)| {
            Ok(compare_keys(key(left.value.clone())?, Comparison::Same, key(right.value.clone())?))
        });
        let on = Typed::and(same.collect::<Result<_>>()?);
        let plan = self.join(if is_wanted { JoinKind::Semi } else { JoinKind::Anti }, left.plan, right.plan, &on);
        let mut bound = Bound::new(plan, left.columns);
        self.distinct(&mut bound).map(|()| bound)
    }

    pub(super) fn listed_rows(&mut self, rows: &[Vec<Expr>]) -> Result<Bound> {
        if rows.iter().any(|row| row.len() != rows[0].len()) {
            return fail(10709, "The number of columns for each row in a table value constructor must be the same.");
        }
        let (rows, _) = self.within(Level::of(Vec::new(), Clause::Plain), |binder| {
            rows.iter().map(|row| binder.values(row)).collect::<Result<Vec<_>>>()
        })?;
        let unnamed = |value| Named { name: String::new(), value };
        let branches = rows.into_iter().map(|row| Bound::new(one_row(), row.into_iter().map(unnamed).collect()));
        self.union(branches.collect(), false)
    }
}

pub(super) fn unequal_lists<T>() -> Result<T> {
    fail(
        205,
        "All queries combined using a UNION, INTERSECT or EXCEPT operator must have an equal number of expressions in \
         their target lists.",
    )
}

/// The type that a column of a table has, for a value of this one.
pub(crate) fn settled(data_type: SqlType) -> SqlType {
    if data_type == SqlType::Null { SqlType::Int } else { data_type }
}
