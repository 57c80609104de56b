//! Walks the columns of a plan, so that a copy of it can have its own.

use crate::{Binder, Table};
use relational::plan::{ColumnId, Expr, Plan};
use std::collections::HashMap;

impl Binder<'_> {
    /// Columns of an enclosing query stay as they are.
    pub fn copy(&mut self, table: &Table) -> Table {
        let (mut copy, mut renamed) = (table.clone(), HashMap::new());
        walk(&mut copy.plan, &mut |id, is_definition| {
            if is_definition {
                renamed.insert(*id, self.id_like(*id));
            }
            *id = renamed.get(id).copied().unwrap_or(*id);
        });
        let mut rename = |id: &mut ColumnId| *id = renamed.get(id).copied().unwrap_or(*id);
        copy.columns.iter_mut().map(|it| &mut it.id).chain(&mut copy.ingested_at).for_each(&mut rename);
        copy.origin.iter_mut().for_each(|it| rename(&mut it.1));
        copy.order.iter_mut().for_each(|it| each_use(&mut it.value, &mut rename));
        copy
    }
}

/// Whether it reads a column that it does not define.
pub fn is_correlated(plan: &mut Plan) -> bool {
    let (mut defined, mut found) = (std::collections::HashSet::new(), false);
    walk(plan, &mut |id, is_definition| found |= defined.insert(*id) && !is_definition);
    found
}

/// A definition comes before its uses.
fn walk(plan: &mut Plan, visit: &mut dyn FnMut(&mut ColumnId, bool)) {
    let (mut used, mut defined) = (Vec::<&mut Expr>::new(), Vec::<&mut ColumnId>::new());
    match plan {
        Plan::Scan { columns, .. } => defined.extend(columns.iter_mut().map(|it| &mut it.0)),
        Plan::Values { columns, .. } | Plan::Previous { columns } => {
            defined.extend(columns.iter_mut().map(|it| &mut it.0))
        }
        Plan::Series { column, .. } => defined.push(column),
        Plan::Filter { input, condition } => {
            walk(input, visit);
            used.push(condition);
        }
        Plan::Extend { input, columns } => {
            walk(input, visit);
            (defined, used) = columns.iter_mut().map(|(id, expr)| (id, expr)).unzip();
        }
        Plan::Join { left, right, on, .. } => {
            walk(left, visit);
            walk(right, visit);
            used.push(on);
        }
        Plan::Aggregate { input, groups, aggregates } => {
            walk(input, visit);
            (defined, used) = groups.iter_mut().map(|(id, expr)| (id, expr)).unzip();
            for (id, it) in aggregates {
                defined.push(id);
                used.extend(
                    it.arguments.iter_mut().chain(&mut it.distinct).chain(it.order.iter_mut().map(|it| &mut it.value)),
                );
            }
        }
        Plan::Window { input, columns } => {
            walk(input, visit);
            for (id, it) in columns {
                defined.push(id);
                used.extend(
                    it.arguments.iter_mut().chain(&mut it.partition).chain(it.order.iter_mut().map(|it| &mut it.value)),
                );
            }
        }
        Plan::Sort { input, keys } => {
            walk(input, visit);
            used.extend(keys.iter_mut().map(|it| &mut it.value));
        }
        Plan::Limit { input, .. } => walk(input, visit),
        Plan::Union { columns, inputs } => {
            for (input, listed) in inputs {
                walk(input, visit);
                listed.iter_mut().for_each(|it| visit(it, false));
            }
            defined.extend(columns);
        }
        Plan::Expand { input, arguments, columns, .. } => {
            walk(input, visit);
            used.extend(arguments);
            defined.extend(columns.iter_mut().map(|it| &mut it.0));
        }
        // KQL has no recursion.
        Plan::Recursive { .. } => {}
    }
    used.into_iter().for_each(|it| each_use(it, &mut |id| visit(id, false)));
    defined.into_iter().for_each(|it| visit(it, true));
}

pub fn each_use(expr: &mut Expr, visit: &mut dyn FnMut(&mut ColumnId)) {
    match expr {
        Expr::Column(id) => visit(id),
        Expr::And(all)
        | Expr::Or(all)
        | Expr::Coalesce(all)
        | Expr::Kernel(_, all)
        | Expr::Call { arguments: all, .. } => {
            all.iter_mut().for_each(|it| each_use(it, visit));
        }
        Expr::Not(inner) | Expr::IsNull(inner) | Expr::InList(inner, _) => each_use(inner, visit),
        Expr::Compare(_, left, right) => [left, right].into_iter().for_each(|it| each_use(it, visit)),
        Expr::Case { branches, otherwise } => {
            branches
                .iter_mut()
                .flat_map(|it| [&mut it.0, &mut it.1])
                .chain([&mut **otherwise])
                .for_each(|it| each_use(it, visit));
        }
        // A subquery is run while it is bound.
        Expr::Literal(..) | Expr::Exists(_) | Expr::Scalar(..) | Expr::Any { .. } => {}
    }
}
