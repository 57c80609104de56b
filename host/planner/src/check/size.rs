//! Bounds a plan before anything recurses into it. Every later pass, and the run, has one stack that is large enough.

use relational::plan::{Expr, MAX_DEPTH, Plan, SortKey};
use relational::store::{Fault, Result};

/// Operators and subqueries in one plan.
pub const MAX_OPERATORS: usize = 50_000;

/// What is left for sources, calls and DataFusion at the deepest point.
const SPARE_BYTES: usize = 384 << 10;

/// For one level of any pass, or of the run. Unoptimised frames are far larger.
const LEVEL_BYTES: usize = if cfg!(debug_assertions) { 48 << 10 } else { 8 << 10 };

/// A subquery becomes about this many operators.
const SUBQUERY_LEVELS: usize = 8;

enum Part<'a> {
    Plan(&'a Plan),
    Expr(&'a Expr),
}

pub fn too_large() -> Fault {
    Fault::Unsupported(format!("a query of more than {MAX_OPERATORS} operators"))
}

pub fn stack_bytes(plan: &Plan) -> Result<usize> {
    let (mut pending, mut deepest, mut operators, mut stacked) = (vec![(Part::Plan(plan), 1)], 0, 0, 0);
    while let Some((part, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        // Rewriting may put joins, windows and subqueries that were side by side on top of one another.
        stacked += match part {
            Part::Plan(Plan::Join { .. }) => SUBQUERY_LEVELS / 2,
            Part::Plan(Plan::Window { columns, .. }) => columns.len(),
            Part::Expr(Expr::Exists(_) | Expr::Scalar(..) | Expr::Any { .. }) => SUBQUERY_LEVELS,
            Part::Expr(Expr::Case { branches, .. }) => branches.len() / 2,
            Part::Expr(Expr::And(all) | Expr::Or(all) | Expr::Coalesce(all)) => all.len() / 2,
            _ => 0,
        };
        let (plans, exprs) = match part {
            Part::Plan(plan) => of_plan(plan),
            Part::Expr(expr) => of_expr(expr),
        };
        operators += plans.len();
        let parts = plans.into_iter().map(Part::Plan).chain(exprs.into_iter().map(Part::Expr));
        pending.extend(parts.map(|it| (it, depth + 1)));
    }
    if deepest > MAX_DEPTH {
        return Err(Fault::Unsupported(format!("a query that is nested more than {MAX_DEPTH} deep")));
    }
    if operators > MAX_OPERATORS {
        return Err(too_large());
    }
    Ok(SPARE_BYTES + (deepest + stacked).min(MAX_OPERATORS) * LEVEL_BYTES)
}

pub fn has_subquery(expr: &Expr) -> bool {
    let (plans, exprs) = of_expr(expr);
    !plans.is_empty() || exprs.into_iter().any(has_subquery)
}

fn of_plan(plan: &Plan) -> (Vec<&Plan>, Vec<&Expr>) {
    fn keys(order: &[SortKey]) -> impl Iterator<Item = &Expr> {
        order.iter().map(|it| &it.value)
    }
    match plan {
        Plan::Scan { .. } | Plan::Values { .. } | Plan::Series { .. } | Plan::Previous { .. } => Default::default(),
        Plan::Filter { input, condition } => (vec![input], vec![condition]),
        Plan::Extend { input, columns } => (vec![input], columns.iter().map(|it| &it.1).collect()),
        Plan::Join { left, right, on, .. } => (vec![left, right], vec![on]),
        Plan::Aggregate { input, groups, aggregates } => {
            let used = aggregates.iter().flat_map(|(_, it)| keys(&it.order).chain(&it.arguments).chain(&it.distinct));
            (vec![input], groups.iter().map(|it| &it.1).chain(used).collect())
        }
        Plan::Window { input, columns } => {
            let used = columns.iter().flat_map(|(_, it)| keys(&it.order).chain(&it.arguments).chain(&it.partition));
            (vec![input], used.collect())
        }
        Plan::Sort { input, keys: order } => (vec![input], keys(order).collect()),
        Plan::Limit { input, .. } => (vec![input], Vec::new()),
        Plan::Union { inputs, .. } => (inputs.iter().map(|it| &it.0).collect(), Vec::new()),
        Plan::Expand { input, arguments, .. } => (vec![input], arguments.iter().collect()),
        Plan::Recursive { seed, step, .. } => (vec![&seed.0, &step.0], Vec::new()),
    }
}

fn of_expr(expr: &Expr) -> (Vec<&Plan>, Vec<&Expr>) {
    let operands = match expr {
        Expr::Column(_) | Expr::Literal(..) => Vec::new(),
        Expr::And(all) | Expr::Or(all) | Expr::Coalesce(all) | Expr::Kernel(_, all) => all.iter().collect(),
        Expr::Call { arguments, .. } => arguments.iter().collect(),
        Expr::Not(only) | Expr::IsNull(only) | Expr::InList(only, _) => vec![&**only],
        Expr::Compare(_, left, right) => vec![&**left, right],
        Expr::Case { branches, otherwise } => {
            branches.iter().flat_map(|it| [&it.0, &it.1]).chain([&**otherwise]).collect()
        }
        Expr::Exists(plan) | Expr::Scalar(plan, _) => return (vec![plan], Vec::new()),
        Expr::Any { plan, condition } => return (vec![plan], vec![condition]),
    };
    (Vec::new(), operands)
}
