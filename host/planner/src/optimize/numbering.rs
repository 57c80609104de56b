//! Bounds a huge cross join that is only there to be numbered, by how many of its numbers are wanted.

use super::rows;
use crate::tree::{Column, Expr, Kind, Node, Op, Query, Step};
use relational::plan::{Arithmetic, Comparison, Kernel, WindowFunction};
use relational::{Type, Value};
use std::mem::take;

/// Which of a node's rows matter.
#[derive(Clone, Copy)]
enum Wanted {
    Any(u64),
    Lowest(Column, u64),
    UpTo(Column, i64),
}

pub fn bound(query: &mut Query, mut root: Node) -> Node {
    root.each_node(&mut |node| match node {
        Node::Step(input, Step::Limit { skip, take: Some(count) }) => {
            cut(query, input, Wanted::Any(count.saturating_add(*skip)));
        }
        Node::Step(input, Step::Where(conditions)) if !conditions.iter().any(Expr::is_volatile) => {
            conditions.iter().filter_map(ceiling).for_each(|wanted| cut(query, input, wanted));
        }
        _ => {}
    });
    root
}

fn cut(query: &Query, node: &mut Node, wanted: Wanted) {
    match (node, wanted) {
        (Node::Step(input, Step::Extend(_)), Wanted::Any(_)) => cut(query, input, wanted),
        (Node::Step(input, Step::Extend(columns)), Wanted::Lowest(column, _) | Wanted::UpTo(column, _)) => {
            let definition = columns.iter().find(|it| it.0 == column);
            let wanted = definition.map_or(Some(wanted), |it| of_source(&it.1, wanted));
            if let Some(wanted) = wanted.filter(|_| !columns.iter().any(|it| it.1.is_volatile())) {
                cut(query, input, wanted);
            }
        }
        (Node::Step(input, Step::Sort(order)), Wanted::Any(count)) => {
            if let Some(first) = order.first().filter(|it| !it.is_descending) {
                cut(query, input, Wanted::Lowest(first.column, count));
            }
        }
        (Node::Step(input, Step::Window { partition, order, columns }), _) => {
            let only_counts = partition.is_empty()
                && order.iter().all(|it| is_constant(input, it.column))
                && columns.iter().all(|it| it.1.function == WindowFunction::RowNumber);
            let is_own = |column| columns.iter().any(|it| it.0 == column);
            match wanted {
                _ if !only_counts => {}
                Wanted::Any(count) => shorten(query, input, count),
                Wanted::Lowest(column, count) if is_own(column) => shorten(query, input, count),
                Wanted::UpTo(column, last) if is_own(column) => shorten(query, input, last.max(0).unsigned_abs()),
                _ => {}
            }
        }
        (Node::Join(join), Wanted::Any(count)) if join.kind == Kind::Inner && join.on.is_empty() => {
            [&mut join.left, &mut join.right].into_iter().for_each(|side| shorten(query, side, count));
        }
        _ => {}
    }
}

fn shorten(query: &Query, node: &mut Node, count: u64) {
    if crossed_rows(query, node) > count as f64 && !node.is_volatile() {
        cut(query, node, Wanted::Any(count));
        *node = take(node).first(count);
    }
}

/// Joins have no estimate of their own yet.
fn crossed_rows(query: &Query, node: &Node) -> f64 {
    match node {
        Node::Join(join) if join.on.is_empty() => crossed_rows(query, &join.left) * crossed_rows(query, &join.right),
        Node::Step(input, Step::Extend(_)) => crossed_rows(query, input),
        _ => rows(query, node),
    }
}

fn is_constant(node: &Node, column: Column) -> bool {
    let Node::Step(input, Step::Extend(columns)) = node else { return false };
    let definition = columns.iter().find(|it| it.0 == column);
    definition.map_or_else(|| is_constant(input, column), |it| it.1.as_literal().is_some())
}

fn integer(expr: &Expr) -> Option<i64> {
    let is_integer = matches!(expr.data_type, Type::Int32 | Type::Int64);
    if let (Some(Value::Integer(number)), true) = (expr.as_literal(), is_integer) { Some(*number) } else { None }
}

fn ceiling(condition: &Expr) -> Option<Wanted> {
    use Comparison::*;
    let (value, last) = match (&condition.op, &condition.args[..]) {
        (Op::Compare(Less | LessOrEqual | Equal), [value, last])
        | (Op::Compare(Greater | GreaterOrEqual), [last, value]) => (value, integer(last)?),
        _ => return None,
    };
    let (column, added) = shifted(value)?;
    Some(Wanted::UpTo(column, last.checked_sub(added)?))
}

/// What is wanted of the column that this definition is computed from.
fn of_source(definition: &Expr, wanted: Wanted) -> Option<Wanted> {
    let (column, added) = shifted(definition)?;
    Some(match wanted {
        Wanted::Any(_) => wanted,
        Wanted::Lowest(_, count) => Wanted::Lowest(column, count),
        Wanted::UpTo(_, last) => Wanted::UpTo(column, last.checked_sub(added)?),
    })
}

/// As a column and what is added to it.
fn shifted(expr: &Expr) -> Option<(Column, i64)> {
    let (inner, added) = match (&expr.op, &expr.args[..]) {
        (Op::Column(column), _) => return Some((*column, 0)),
        (Op::Kernel(Kernel::Cast(Type::Int32 | Type::Int64)), [inner]) => (inner, 0),
        (Op::Kernel(Kernel::Arithmetic(Arithmetic::Add, _)), [left, right]) => {
            integer(left).map(|added| (right, added)).or_else(|| Some((left, integer(right)?)))?
        }
        (Op::Kernel(Kernel::Arithmetic(Arithmetic::Subtract, _)), [left, right]) => {
            (left, integer(right)?.checked_neg()?)
        }
        _ => return None,
    };
    let (column, earlier) = shifted(inner)?;
    Some((column, earlier.checked_add(added)?))
}
