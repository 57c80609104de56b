//! Removes the columns that nothing uses, and the steps that only make them. What is volatile stays.

use crate::tree::{Column, Expr, Kind, Node, Op, Origin, Query, Question, Set, Step};
use std::mem::take;

pub fn prune(query: &mut Query, root: &mut Node, output: &[Column]) {
    let mut needed = Set::from_iter(output.iter().copied());
    prune_node(root, &mut needed);
    for shared in query.shared.iter_mut().rev() {
        shared.wanted = shared.node.columns().iter().filter(|it| needed.has(*it)).collect();
        prune_node(&mut shared.node, &mut needed);
    }
}

/// Whatever may use the node's columns has been seen.
fn prune_node(node: &mut Node, needed: &mut Set) {
    let is_idle = match node {
        Node::Read(origin, columns) => {
            columns.retain(|it| needed.has(it.0));
            if matches!(origin, Origin::Shared(_)) {
                needed.extend(columns.iter().map(|it| it.1));
            }
            false
        }
        Node::Step(_, Step::Extend(columns)) => {
            columns.retain(|it| needed.has(it.0) || it.1.is_volatile());
            columns.is_empty()
        }
        Node::Step(_, Step::Group { folds, .. }) => {
            folds.retain(|it| needed.has(it.0));
            false
        }
        Node::Step(_, Step::Window { columns, .. }) => {
            columns.retain(|it| needed.has(it.0));
            columns.is_empty()
        }
        Node::Step(_, Step::Number { column, .. }) => !needed.has(*column),
        Node::Join(join) => matches!(join.kind, Kind::Mark(mark) if !needed.has(mark)) && !join.right.is_volatile(),
        Node::Union(columns, inputs) => {
            for (_, listed) in inputs {
                *listed = listed.iter().zip(&*columns).filter(|it| needed.has(*it.1)).map(|it| *it.0).collect();
            }
            columns.retain(|it| needed.has(*it));
            false
        }
        _ => false,
    };
    if is_idle {
        *node = take(node.inputs_mut().swap_remove(0));
        return prune_node(node, needed);
    }
    needed.extend(node.references());
    node.exprs_mut().into_iter().for_each(|it| prune_expr(it, needed));
    node.inputs_mut().into_iter().rev().for_each(|it| prune_node(it, needed));
}

fn prune_expr(expr: &mut Expr, needed: &mut Set) {
    expr.args.iter_mut().for_each(|it| prune_expr(it, needed));
    match &mut expr.op {
        Op::Column(column) | Op::Once { column: Some(column), .. } => needed.insert(*column),
        Op::Subquery(subquery) => {
            if let Question::Scalar(column) = subquery.question {
                needed.insert(column);
            }
            prune_node(&mut subquery.node, needed);
        }
        _ => {}
    }
}
