//! Moves conditions toward the tables, and turns outer joins whose padding they reject into inner ones.
//!
//! A condition that can fail passes no step that removes rows, and no earlier condition. Nothing passes what is
//! volatile. A condition with a subquery or an outer column stays where it is.

use crate::run::Batch;
use crate::tree::{Column, Expr, Join, Kind, Node, Op, Origin, Query, Set, Step};
use relational::Value;
use std::mem::{swap, take};

/// A computed column is put into a condition only while that stays this small, so that none grows without end.
const MAX_INLINED_SIZE: usize = 64;

pub fn push(query: &Query, mut node: Node, mut conditions: Vec<Expr>) -> Node {
    for expr in node.exprs_mut() {
        expr.each_subquery(&mut |it| it.node = push(query, take(&mut it.node), Vec::new()));
    }
    if conditions.iter().any(|it| matches!(it.as_literal(), Some(Value::Null | Value::Boolean(false))))
        && !conditions.iter().any(Expr::is_volatile)
    {
        return empty(query, &node);
    }
    match node {
        Node::Step(input, Step::Where(mut own)) => {
            own.append(&mut conditions);
            push(query, *input, own)
        }
        Node::Step(input, Step::Limit { skip, take }) => {
            limited(push(query, *input, Vec::new()), skip, take).keep(conditions)
        }
        Node::Step(input, step) => {
            let passed = if conditions.is_empty() { Vec::new() } else { through(&input, &step, &mut conditions) };
            push(query, *input, passed).then(step).keep(conditions)
        }
        Node::Join(join) => join_with(query, join, conditions),
        Node::Union(columns, inputs) => {
            let passed = split(&mut conditions, false, within(&columns.iter().copied().collect()));
            let inputs = inputs.into_iter().map(|(input, listed)| {
                let pairs = Vec::from_iter(columns.iter().copied().zip(listed.iter().copied()));
                (push(query, input, passed.iter().map(|it| renamed(it, &pairs)).collect()), listed)
            });
            let inputs = inputs.collect();
            Node::Union(columns, inputs).keep(conditions)
        }
        _ => node.map_inputs(|input| push(query, input, Vec::new())).keep(conditions),
    }
}

fn empty(query: &Query, like: &Node) -> Node {
    let columns = Vec::from_iter(like.columns().iter().zip(0..));
    let types = columns.iter().map(|it| muslin_columnar::arrow_type(query.type_of(it.0)));
    let arrays = types.map(|it| arrow::array::new_empty_array(&it)).collect();
    Node::Read(Origin::Values(Batch { arrays, rows: 0 }), columns)
}

/// Nothing is computed for the rows that a limit leaves out.
fn limited(input: Node, skip: u64, take: Option<u64>) -> Node {
    match input {
        Node::Step(input, Step::Extend(columns)) if !columns.iter().any(|it| it.1.is_volatile()) => {
            limited(*input, skip, take).extend(columns)
        }
        _ => input.then(Step::Limit { skip, take }),
    }
}

/// Takes out the conditions that may pass something, in the form that `below` gives them.
fn split(conditions: &mut Vec<Expr>, removes_rows: bool, below: impl Fn(&Expr) -> Option<Expr>) -> Vec<Expr> {
    let (mut passed, mut is_barred) = (Vec::new(), false);
    for condition in take(conditions) {
        is_barred |= condition.is_volatile();
        let is_next = !removes_rows && conditions.is_empty();
        let may_pass = !is_barred && !condition.has_subquery() && (is_next || !condition.can_fail());
        match may_pass.then(|| below(&condition)).flatten() {
            Some(condition) => passed.push(condition),
            None => conditions.push(condition),
        }
    }
    passed
}

fn within(columns: &Set) -> impl Fn(&Expr) -> Option<Expr> {
    |condition| condition.uses().is_within(columns).then(|| condition.clone())
}

fn renamed(condition: &Expr, pairs: &[(Column, Column)]) -> Expr {
    let mut condition = condition.clone();
    condition.rename(&|column| pairs.iter().find(|it| it.0 == column).map_or(column, |it| it.1));
    condition
}

fn through(input: &Node, step: &Step, conditions: &mut Vec<Expr>) -> Vec<Expr> {
    match step {
        Step::Extend(columns) if !columns.iter().any(|it| it.1.is_volatile()) => {
            let local = input.columns();
            split(conditions, false, |condition| {
                let (mut inlined, mut size) = (condition.clone(), 0);
                inlined.replace(&mut |it| {
                    let (_, expr) = columns.iter().find(|column| Some(column.0) == it.as_column())?;
                    size += expr.size();
                    expr.is_harmless().then(|| expr.clone())
                });
                let is_small = size == 0 || inlined.size() <= MAX_INLINED_SIZE;
                (is_small && inlined.uses().is_within(&local)).then_some(inlined)
            })
        }
        Step::Group { keys, .. } if !keys.is_empty() => {
            let columns = keys.iter().map(|it| it.0).collect();
            split(conditions, false, |it| it.uses().is_within(&columns).then(|| renamed(it, keys)))
        }
        Step::Window { partition, .. } | Step::Number { partition, .. } => {
            split(conditions, false, within(&partition.iter().copied().collect()))
        }
        Step::Sort(_) => split(conditions, false, within(&input.columns())),
        Step::Expand { .. } | Step::Gate(_) => split(conditions, true, within(&input.columns())),
        _ => Vec::new(),
    }
}

fn join_with(query: &Query, mut join: Box<Join>, mut conditions: Vec<Expr>) -> Node {
    let (mut left, mut right) = (join.left.columns(), join.right.columns());
    let rejects = |side: &Set| conditions.iter().take_while(|it| !it.is_volatile()).any(|it| rejects_padding(it, side));
    if join.kind == Kind::Full && (rejects(&left) || rejects(&right)) {
        if !rejects(&left) {
            swap(&mut join.left, &mut join.right);
            swap(&mut left, &mut right);
        }
        join.kind = Kind::Left;
    }
    if join.kind == Kind::Left && rejects(&right) {
        join.kind = Kind::Inner;
    }
    let (mut to_left, mut to_right) = (Vec::new(), Vec::new());
    if join.kind == Kind::Inner {
        conditions.splice(0..0, take(&mut join.on));
        to_left = split(&mut conditions, true, within(&left));
        to_right = split(&mut conditions, true, within(&right));
        left.extend(right.iter());
        join.on = split(&mut conditions, false, within(&left));
    } else if join.kind != Kind::Full {
        if join.kind == Kind::Semi {
            to_left = split(&mut join.on, true, within(&left));
        }
        to_right = split(&mut join.on, true, within(&right));
        if !join.on.iter().any(Expr::is_volatile) {
            to_left.extend(split(&mut conditions, matches!(join.kind, Kind::Semi | Kind::Anti), within(&left)));
        }
    }
    join.left = push(query, take(&mut join.left), to_left);
    join.right = push(query, take(&mut join.right), to_right);
    Node::Join(join).keep(conditions)
}

/// It is not true where all these columns are null.
fn rejects_padding(condition: &Expr, padded: &Set) -> bool {
    match &condition.op {
        Op::And => condition.args.iter().any(|it| rejects_padding(it, padded)),
        Op::Or => condition.args.iter().all(|it| rejects_padding(it, padded)),
        Op::Not if condition.args[0].op == Op::IsNull => is_padding(&condition.args[0].args[0], padded),
        _ => is_padding(condition, padded),
    }
}

fn is_padding(expr: &Expr, padded: &Set) -> bool {
    let is_null = |it: &Expr| is_padding(it, padded);
    match &expr.op {
        Op::Column(column) => padded.has(*column),
        Op::Literal(value) => value.is_null(),
        Op::Case => expr.args.iter().skip(1).step_by(2).chain(expr.args.last()).all(is_null),
        Op::Coalesce => expr.args.iter().all(is_null),
        _ => expr.is_strict() && expr.args.iter().any(is_null),
    }
}
