//! Guesses how many rows there are. Values are taken to be spread evenly, and conditions to be independent.

use crate::tree::{Column, Expr, Node, Op, Origin, Query, Step};
use relational::plan::{Comparison, Kernel};

/// The share that passes a condition about which nothing is known.
const UNKNOWN_SHARE: f64 = 0.33;

/// The share that equals a value or matches a pattern, with no statistics.
const MATCHING_SHARE: f64 = 0.08;

/// The rows that a function gives for one, that a round of a recursion has, and the number of its rounds.
const UNKNOWN_ROWS: f64 = 10.0;

/// The node's joins have been ordered.
pub fn rows(query: &Query, node: &Node) -> f64 {
    let rows = match node {
        Node::Read(Origin::Table(source, _), _) => source.rows() as f64,
        Node::Read(Origin::Values(batch), _) => batch.rows as f64,
        Node::Read(Origin::Series(count), _) => *count as f64,
        Node::Read(Origin::Shared(index), _) => query.shared[*index].rows,
        Node::Read(Origin::Previous(_), _) => UNKNOWN_ROWS,
        Node::Step(input, step) => {
            let rows = rows(query, input);
            match step {
                Step::Where(conditions) => rows * share(query, conditions),
                Step::Group { keys, .. } => {
                    keys.iter().map(|it| query.distinct(it.1).unwrap_or(rows)).product::<f64>().min(rows)
                }
                Step::Limit { take: Some(take), .. } => rows.min(*take as f64),
                Step::Expand { .. } => rows * UNKNOWN_ROWS,
                _ => rows,
            }
        }
        Node::Join(join) => join.rows,
        Node::Union(_, inputs) => inputs.iter().map(|it| rows(query, &it.0)).sum(),
        Node::Recursive(it) => rows(query, &it.seed.0) + UNKNOWN_ROWS * rows(query, &it.step.0),
    };
    rows.clamp(1.0, 1e30)
}

/// The values that an expression takes over a side of so many rows, before the side's conditions.
pub fn distinct(query: &Query, expr: &Expr, rows: f64) -> f64 {
    match expr.as_literal() {
        Some(_) => 1.0,
        None => expr.underlying().and_then(|it| query.distinct(it)).unwrap_or(rows),
    }
}

/// The share of rows that pass them all.
pub fn share(query: &Query, conditions: &[Expr]) -> f64 {
    // Two bounds on one column are not independent.
    let (mut windows, mut share) = (Vec::<(Column, f64, f64)>::new(), 1.0);
    for condition in conditions {
        match (bound(query, condition), &mut windows) {
            (Some((column, from, to)), windows) => match windows.iter_mut().find(|it| it.0 == column) {
                Some(window) => *window = (column, window.1.max(from), window.2.min(to)),
                None => windows.push((column, from, to)),
            },
            (None, _) => share *= single_share(query, condition),
        }
    }
    share * windows.iter().map(|(_, from, to)| (to - from).max(0.001)).product::<f64>()
}

fn single_share(query: &Query, condition: &Expr) -> f64 {
    let share_of = |it: &Expr| share(query, it.conjuncts());
    let one_value = |sides: &[Expr]| {
        let counts = sides.iter().filter_map(|it| query.distinct(it.underlying()?));
        counts.reduce(f64::max).map_or(MATCHING_SHARE, f64::recip)
    };
    match &condition.op {
        Op::And => share_of(condition),
        Op::Or => 1.0 - condition.args.iter().map(|it| 1.0 - share_of(it)).product::<f64>(),
        Op::Not => (1.0 - share_of(&condition.args[0])).max(0.01),
        Op::IsNull if !query.may_be_null(&condition.args[0]) => 0.0,
        Op::IsNull | Op::Kernel(Kernel::Like(_) | Kernel::Find(_) | Kernel::Matches(_)) => MATCHING_SHARE,
        Op::Compare(Comparison::Equal | Comparison::Same) => one_value(&condition.args),
        Op::Compare(Comparison::NotEqual) => (1.0 - one_value(&condition.args)).max(0.01),
        Op::InList(values) => (values.len() as f64 * one_value(&condition.args)).min(1.0),
        _ => UNKNOWN_SHARE,
    }
}

/// The part of a column's range that a comparison with a constant lets through.
fn bound(query: &Query, condition: &Expr) -> Option<(Column, f64, f64)> {
    use Comparison::*;
    let (Op::Compare(comparison @ (Less | LessOrEqual | Greater | GreaterOrEqual)), [left, right]) =
        (&condition.op, &condition.args[..])
    else {
        return None;
    };
    let is_less = matches!(comparison, Less | LessOrEqual);
    let (column, limit, is_upper) = match (left.as_column(), right.as_column()) {
        (Some(column), None) => (column, right.as_number()?, is_less),
        (None, Some(column)) => (column, left.as_number()?, !is_less),
        _ => return None,
    };
    let (low, high) = query.statistics(column)?.0.range.as_ref()?;
    let [low, high] = [low, high].map(|it| Expr::literal(it.clone(), query.type_of(column)).as_number());
    let place = ((limit - low?) / (high? - low?)).clamp(0.0, 1.0);
    place.is_finite().then_some(if is_upper { (column, 0.0, place) } else { (column, place, 1.0) })
}
