//! Some row is greater than a value if the greatest is, so such a question needs no pairs.

use super::{Column, Expr, Fold, Lineage, Op, Query, Set};
use relational::plan::{AggregateFunction, Comparison};

pub struct Extremes {
    /// What the rows are compared with, and what of theirs is compared.
    pub sought: Expr,
    pub found: (Column, Expr),
    pub folds: Vec<(Column, Fold)>,
    /// Of `sought` and the folds.
    pub condition: Expr,
}

impl Extremes {
    /// `None` unless the condition is an inequality between something of the rows' `inner` columns and something else.
    pub fn of(query: &mut Query, condition: &Expr, inner: &Set) -> Option<Self> {
        use AggregateFunction::{Max, Min};
        use Comparison::*;
        let Op::Compare(comparison) = condition.op else { return None };
        let uses = |side: usize| condition.args[side].uses();
        let side = [0, 1].into_iter().find(|it| uses(*it).is_within(inner) && !uses(1 - it).meets(inner))?;
        let functions = match (comparison, side) {
            _ if condition.has_subquery() || condition.is_volatile() => return None,
            (Equal | Same, _) => return None,
            (NotEqual, _) => vec![Min, Max],
            (Less | LessOrEqual, 0) | (Greater | GreaterOrEqual, 1) => vec![Min],
            _ => vec![Max],
        };
        let found = (query.define_as(&condition.args[side]), condition.args[side].clone());
        let (mut folds, mut tests) = (Vec::new(), Vec::new());
        for function in functions {
            let (column, mut test) = (query.define(found.1.data_type, Lineage::Unknown), condition.clone());
            test.args[side] = query.read(column);
            folds.push((column, Fold::of(function, Some(found.0))));
            tests.push(test);
        }
        Some(Self { sought: condition.args[1 - side].clone(), found, folds, condition: Expr::connect(Op::Or, tests) })
    }
}
