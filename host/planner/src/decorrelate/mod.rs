//! Turns subqueries and lateral joins into plain joins, from the outside in.
//!
//! A side that only tests outer columns gives its tests to the join. Any other is run once over the [`domain`], the
//! distinct values of the outer columns that it uses, and joined back on them.
//!
//! Invariant: every `left` and `input` here is closed. It uses no outer column and holds no subquery.

mod domain;
mod subquery;

use crate::tree::{Column, Expr, Fold, Join, Kind, Lineage, Node, Query, Set, Step};
use relational::Type;
use relational::plan::AggregateFunction;
use std::mem::take;

/// A column that is true for the rows that reach an expression, if not all do.
type Guard = Option<Column>;

/// Two closed sides, and the conditions under which a right row is one of a left row's own.
struct Related {
    left: Node,
    right: Node,
    on: Vec<Expr>,
}

/// The node uses no outer column.
pub fn close(query: &mut Query, node: Node) -> Node {
    match node {
        Node::Step(input, step) => {
            let input = close(query, *input);
            subquery::step(query, input, step)
        }
        Node::Join(join) if join.kind != Kind::Full => {
            let Join { kind, left, right, on, .. } = *join;
            let left = close(query, left);
            apply(query, kind, left, right, on)
        }
        _ => node.map_inputs(|it| close(query, it)),
    }
}

fn join(query: &mut Query, kind: Kind, Related { left, right, on }: Related) -> Node {
    match kind {
        Kind::Inner if right.is_unit() => return left.keep(on),
        Kind::Inner if left.is_unit() => return right.keep(on),
        Kind::Left => query.pad(&right),
        _ => {}
    }
    Node::Join(Box::new(Join { kind, keeps_order: query.is_ordered(&left), left, right, on, ..Join::default() }))
}

/// Joins `left` to a side, and on conditions, that may use its columns and hold subqueries.
fn apply(query: &mut Query, kind: Kind, left: Node, mut right: Node, mut on: Vec<Expr>) -> Node {
    on.iter_mut().for_each(|it| subquery::settle(query, it));
    if kind == Kind::Inner || (kind == Kind::Left && on.is_empty() && right.has_one_row()) {
        let crossed = cross(query, left, right);
        return subquery::keep(query, crossed, on);
    }
    if on.iter().any(Expr::has_subquery) {
        right = right.keep(take(&mut on));
    } else if right.outer().is_empty() {
        let right = close(query, right);
        return join(query, kind, Related { left, right, on });
    }
    let mut related = relate(query, left, right, None);
    related.on.append(&mut on);
    join(query, kind, related)
}

/// Each left row with each of its own right rows.
fn cross(query: &mut Query, left: Node, right: Node) -> Node {
    if right.outer().is_empty() {
        let right = close(query, right);
        return join(query, Kind::Inner, Related { left, right, on: Vec::new() });
    }
    match right {
        Node::Step(input, step @ (Step::Where(_) | Step::Extend(_) | Step::Expand { .. })) => {
            let crossed = cross(query, left, *input);
            subquery::step(query, crossed, step)
        }
        Node::Step(input, Step::Group { keys, folds }) if keys.is_empty() => total(query, left, *input, folds, None),
        _ => {
            let related = relate(query, left, right, None);
            join(query, Kind::Inner, related)
        }
    }
}

/// Adds to each left row the aggregates of its own right rows. With none, it still has counts of 0.
fn total(query: &mut Query, mut left: Node, input: Node, mut folds: Vec<(Column, Fold)>, guard: Guard) -> Node {
    let mut counts = Vec::new();
    for (column, _) in folds.iter_mut().filter(|it| it.1.function == AggregateFunction::Count) {
        let found = query.define(Type::Int64, Lineage::Unknown);
        counts.push((std::mem::replace(column, found), query.read(found).or_else(Expr::literal(0, Type::Int64))));
    }
    let mut right = input.then(Step::Group { keys: Vec::new(), folds });
    domain::hoist(query, &mut left, &mut right);
    // Any key stops the empty group from having a row.
    let outer = right.outer().iter().next();
    if let Node::Step(_, Step::Group { keys, .. }) = &mut right {
        keys.extend(outer.map(|it| (query.define_like(it), it)));
    }
    let related = relate(query, left, right, guard);
    join(query, Kind::Left, related).extend(counts)
}

/// Rows that `guard` leaves out may be given any right rows or none, and nothing fails for their sake.
fn relate(query: &mut Query, left: Node, mut right: Node, guard: Guard) -> Related {
    right.exprs_mut().into_iter().for_each(|it| subquery::settle(query, it));
    let outer = right.outer();
    if !only_tests(&right, &outer) {
        return domain::relate(query, left, right, guard);
    }
    let mut on = Vec::new();
    let right = take_tests(right, &outer, &mut on);
    let is_guarded = guard.is_some() && on.iter().any(Expr::can_fail);
    if is_guarded {
        on.splice(0..0, guard.map(|it| query.read(it)));
    }
    let (can_fail, right) = (is_guarded || right.can_fail(), close(query, right));
    if can_fail { domain::gated(query, Related { left, right, on }, guard) } else { Related { left, right, on } }
}

/// Whether the outer columns are used only by conditions that can be moved to the top.
fn only_tests(node: &Node, outer: &Set) -> bool {
    let is_plain = |it: &Expr| !it.has_subquery() && !it.is_volatile();
    match node {
        _ if !node.outer().meets(outer) => true,
        Node::Step(input, Step::Where(conditions)) => {
            let is_local = |it: &&Expr| !input.outer().meets(outer) && !it.uses().meets(outer);
            conditions.iter().skip_while(is_local).all(is_plain) && only_tests(input, outer)
        }
        Node::Step(input, Step::Extend(columns)) => {
            columns.iter().all(|it| it.1.is_harmless() && !it.1.uses().meets(outer)) && only_tests(input, outer)
        }
        _ => false,
    }
}

fn take_tests(node: Node, outer: &Set, on: &mut Vec<Expr>) -> Node {
    match node {
        _ if !node.outer().meets(outer) => node,
        Node::Step(input, Step::Where(mut conditions)) => {
            let input = take_tests(*input, outer, on);
            let local = conditions.iter().take_while(|it| on.is_empty() && !it.uses().meets(outer)).count();
            on.extend(conditions.drain(local..));
            input.keep(conditions)
        }
        Node::Step(input, step) => take_tests(*input, outer, on).then(step),
        _ => node,
    }
}
