//! Replaces the subqueries of expressions with the columns of joins.

use super::{Guard, Related, close, join, relate, total};
use crate::tree::{Column, Expr, Extremes, Fold, Kind, Lineage, Node, Op, Origin, Query, Question, Step};
use relational::Type;
use relational::plan::{AggregateFunction, Comparison};
use std::mem::take;

pub(super) fn step(query: &mut Query, mut input: Node, step: Step) -> Node {
    match step {
        Step::Where(conditions) => keep(query, input, conditions),
        Step::Extend(mut columns) => {
            for (_, expr) in &mut columns {
                settle(query, expr);
                Lifter { query, rows: &mut input }.lift(expr, None, false);
            }
            input.extend(columns)
        }
        _ => input.then(step),
    }
}

pub(super) fn keep(query: &mut Query, mut input: Node, mut conditions: Vec<Expr>) -> Node {
    if !conditions.iter().any(Expr::has_subquery) {
        return input.keep(conditions);
    }
    conditions.iter_mut().for_each(|it| settle(query, it));
    let movable = conditions.iter().position(Expr::is_volatile).unwrap_or(conditions.len());
    conditions[..movable].sort_by_cached_key(|it| (!it.is_harmless(), it.can_fail()));
    for mut condition in conditions {
        let mut lifter = Lifter { query, rows: &mut input };
        let (kind, test) =
            if condition.op == Op::Not { (Kind::Anti, &mut condition.args[0]) } else { (Kind::Semi, &mut condition) };
        match lifter.as_existence(test, None, kind == Kind::Semi) {
            Some(right) => lifter.attach(kind, right, None),
            None => {
                lifter.lift(&mut condition, None, true);
                input = input.keep(vec![condition]);
            }
        }
    }
    input
}

/// Leaves the subqueries that use no outer column to be run when a row first reaches them.
pub(super) fn settle(query: &mut Query, expr: &mut Expr) {
    expr.args.iter_mut().for_each(|it| settle(query, it));
    if !matches!(&expr.op, Op::Subquery(it) if it.question != Question::Any && it.node.outer().is_empty()) {
        return;
    }
    let can_fail = expr.can_fail();
    if let Op::Subquery(subquery) = &mut expr.op {
        let column = if let Question::Scalar(column) = subquery.question { Some(column) } else { None };
        let node = close(query, take(&mut subquery.node)).first(if column.is_some() { 2 } else { 1 });
        expr.op = Op::Once { shared: query.share(node), column, can_fail };
    }
}

/// Without what has no bearing on whether there is a row.
fn bare(node: Node) -> Node {
    match node {
        Node::Step(input, Step::Sort(_) | Step::Limit { skip: 0, take: None | Some(1..) }) => bare(*input),
        Node::Step(input, Step::Group { keys, .. }) if !keys.is_empty() => bare(*input),
        Node::Step(input, Step::Extend(columns)) if !columns.iter().any(|it| it.1.is_volatile()) => bare(*input),
        _ => node,
    }
}

struct Lifter<'a> {
    query: &'a mut Query,
    /// Those that the expression is computed for. They gain columns.
    rows: &'a mut Node,
}

impl Lifter<'_> {
    /// If `is_test`, false will do for null.
    fn lift(&mut self, expr: &mut Expr, guard: Guard, is_test: bool) {
        if !expr.has_subquery() {
            return;
        }
        if let Some(right) = self.as_existence(expr, guard, is_test) {
            let mark = self.query.define(Type::Boolean, Lineage::NeverNull);
            self.attach(Kind::Mark(mark), right, guard);
            *expr = self.query.read(mark);
        } else if let Op::Subquery(subquery) = &mut expr.op {
            let node = take(&mut subquery.node);
            *expr = match subquery.question {
                Question::Scalar(column) => self.scalar(node, column, guard),
                _ => self.any(node, expr.args.swap_remove(0), guard),
            };
        } else if matches!(expr.op, Op::And | Op::Or | Op::Case | Op::Coalesce) && expr.can_fail() {
            self.lift_lazily(expr, guard, is_test);
        } else {
            for index in 0..expr.args.len() {
                let is_test = is_tested(expr, index, is_test);
                self.lift(&mut expr.args[index], guard, is_test);
            }
        }
    }

    /// Computes the operands before a subquery as columns, to know which rows reach it.
    fn lift_lazily(&mut self, expr: &mut Expr, mut open: Guard, is_test: bool) {
        let (last, mut taken) = (expr.args.iter().rposition(Expr::has_subquery).unwrap_or(0), None);
        for index in 0..=last {
            let (is_value, is_test) = (expr.op == Op::Case && index % 2 == 1, is_tested(expr, index, is_test));
            self.lift(&mut expr.args[index], if is_value { taken } else { open }, is_test);
            if is_value || index == last {
                continue;
            }
            self.compute(&mut expr.args[index], open);
            let operand = expr.args[index].clone();
            let decides = match expr.op {
                Op::Coalesce => operand.null_test().negated(),
                _ => operand.compare(Comparison::Same, Expr::truth(expr.op != Op::And)),
            };
            if expr.op == Op::Case && expr.args[index + 1].has_subquery() {
                taken = self.narrow(open, decides.clone());
            }
            open = self.narrow(open, decides.negated());
        }
    }

    fn narrow(&mut self, guard: Guard, condition: Expr) -> Guard {
        let earlier = guard.map(|it| self.query.read(it));
        Some(self.add(Expr::connect(Op::And, earlier.into_iter().chain([condition]).collect())))
    }

    fn add(&mut self, expr: Expr) -> Column {
        let column = self.query.define_as(&expr);
        *self.rows = take(self.rows).extend(vec![(column, expr)]);
        column
    }

    fn guarded(&self, expr: Expr, guard: Guard) -> Expr {
        match guard {
            Some(guard) if expr.can_fail() => expr.only_if(self.query.read(guard)),
            _ => expr,
        }
    }

    /// Makes a column of it.
    fn compute(&mut self, expr: &mut Expr, guard: Guard) {
        if !matches!(expr.op, Op::Column(_) | Op::Literal(_)) {
            let column = self.add(self.guarded(take(expr), guard));
            *expr = self.query.read(column);
        }
    }

    fn attach(&mut self, kind: Kind, right: Node, guard: Guard) {
        let related = relate(self.query, take(self.rows), right, guard);
        *self.rows = join(self.query, kind, related);
    }

    /// Takes the rows out of a subquery that only asks whether there are any.
    fn as_existence(&mut self, expr: &mut Expr, guard: Guard, is_test: bool) -> Option<Node> {
        let Op::Subquery(subquery) = &mut expr.op else { return None };
        match (subquery.question, &mut expr.args[..]) {
            (Question::Exists, _) => Some(bare(take(&mut subquery.node))),
            (Question::Any, [condition]) => {
                let inner = subquery.node.columns();
                // What is sought is computed once for each outer row, if it is a key or that makes a difference.
                let is_sought = condition.as_equality().is_some()
                    || (matches!(condition.op, Op::Compare(_)) && condition.is_volatile());
                for side in condition.args.iter_mut().filter(|it| is_sought && !it.uses().meets(&inner)) {
                    self.lift(side, guard, false);
                    if side.can_fail() {
                        self.compute(side, guard);
                    }
                }
                let is_two_valued = is_test || !self.query.may_be_null(condition);
                is_two_valued.then(|| take(&mut subquery.node).keep(take(condition).into_conjuncts()))
            }
            _ => None,
        }
    }

    fn scalar(&mut self, node: Node, column: Column, guard: Guard) -> Expr {
        if node.has_one_row_at_most() {
            self.attach_row(node, guard);
            return self.query.read(column);
        }
        let data_type = self.query.type_of(column);
        let [count, value] = [Type::Int64, data_type].map(|it| self.query.define(it, Lineage::Unknown));
        let first = Fold::of(AggregateFunction::First, Some(column));
        let folds = vec![(count, Fold::of(AggregateFunction::Count, None)), (value, first)];
        *self.rows = total(self.query, take(self.rows), node, folds, guard);
        let are_many = self.query.read(count).compare(Comparison::Greater, Expr::literal(1, Type::Int64));
        Expr::choose(are_many, Expr::leaf(Op::TooManyRows, data_type), self.query.read(value))
    }

    fn attach_row(&mut self, node: Node, guard: Guard) {
        match node {
            _ if node.is_unit() => {}
            Node::Step(input, Step::Extend(mut columns)) if input.has_one_row() => {
                self.attach_row(*input, guard);
                for (_, expr) in &mut columns {
                    settle(self.query, expr);
                    self.lift(expr, guard, false);
                    *expr = self.guarded(take(expr), guard);
                }
                *self.rows = take(self.rows).extend(columns);
            }
            Node::Step(input, Step::Group { keys, folds }) if keys.is_empty() => {
                *self.rows = total(self.query, take(self.rows), *input, folds, guard);
            }
            _ => self.attach(Kind::Left, node, guard),
        }
    }

    /// With all three values.
    fn any(&mut self, node: Node, condition: Expr, guard: Guard) -> Expr {
        let (inner, outer) = (node.columns(), self.rows.columns());
        if let Some((first, second, false)) = condition.as_equality()
            && !condition.has_subquery()
            && let Some((sought, found)) = [(first, second), (second, first)]
                .into_iter()
                .find(|(sought, found)| sought.uses().is_within(&outer) && found.uses().is_within(&inner))
        {
            return self.membership(node, sought.clone(), found.clone(), guard);
        }
        if let Some(extremes) = Extremes::of(self.query, &condition, &inner) {
            return self.beyond(node, extremes, guard);
        }
        // The greatest of false, null and true, in that order.
        let rank = |value| Expr::literal(value, Type::Int32);
        let [truth, ranked, best] =
            [Type::Boolean, Type::Int32, Type::Int32].map(|it| self.query.define(it, Lineage::Unknown));
        let (is_true, is_null) = (self.query.read(truth), self.query.read(truth).null_test());
        let node = node.extend(vec![(truth, condition)]);
        let node = node.extend(vec![(ranked, Expr::choose(is_true, rank(2), rank(1).only_if(is_null)))]);
        let folds = vec![(best, Fold::of(AggregateFunction::Max, Some(ranked)))];
        *self.rows = total(self.query, take(self.rows), node, folds, guard);
        let is = |value| self.query.read(best).compare(Comparison::Same, rank(value));
        unknown_if(is(2), is(1))
    }

    fn beyond(&mut self, node: Node, Extremes { sought, found, mut folds, condition }: Extremes, guard: Guard) -> Expr {
        let [rows, values] = [None, Some(found.0)].map(|argument| {
            let column = self.query.define(Type::Int64, Lineage::NeverNull);
            folds.push((column, Fold::of(AggregateFunction::Count, argument)));
            self.query.read(column)
        });
        *self.rows = total(self.query, take(self.rows), node.extend(vec![found]), folds, guard);
        let is_in_doubt = Expr::test(Op::Or, [sought.null_test(), values.compare(Comparison::Less, rows.clone())]);
        let has_rows = rows.compare(Comparison::Greater, Expr::literal(0, Type::Int64));
        Expr::choose(has_rows, unknown_if(condition, is_in_doubt), Expr::truth(false))
    }

    /// It is unknown if nothing is equal but a null is among the rows, or a null is sought and there are rows.
    fn membership(&mut self, node: Node, sought: Expr, found: Expr, guard: Guard) -> Expr {
        let (value, may_find_null) = (self.query.define_as(&found), self.query.may_be_null(&found));
        let Related { left, right, on } = relate(self.query, take(self.rows), node.extend(vec![(value, found)]), guard);
        *self.rows = left;
        let (columns, value) = (Vec::from_iter(right.columns().iter()), self.query.read(value));
        let (may_seek_null, shared) = (self.query.may_be_null(&sought), self.query.share(right));
        let mut mark = |test: Option<Expr>| {
            let columns = Vec::from_iter(columns.iter().map(|it| (self.query.define_like(*it), *it)));
            let mut on = Vec::from_iter(on.iter().cloned().chain(test));
            let name = |column| columns.iter().find(|it| it.1 == column).map_or(column, |it| it.0);
            on.iter_mut().for_each(|it| it.rename(&name));
            let related = Related { left: take(self.rows), right: Node::Read(Origin::Shared(shared), columns), on };
            let mark = self.query.define(Type::Boolean, Lineage::NeverNull);
            *self.rows = join(self.query, Kind::Mark(mark), related);
            self.query.read(mark)
        };
        let is_found = mark(Some(sought.clone().compare(Comparison::Equal, value.clone())));
        let mut doubts = Vec::from_iter(may_find_null.then(|| mark(Some(value.null_test()))));
        doubts.extend(may_seek_null.then(|| Expr::test(Op::And, [sought.null_test(), mark(None)])));
        unknown_if(is_found, Expr::connect(Op::Or, doubts))
    }
}

fn is_tested(parent: &Expr, index: usize, is_test: bool) -> bool {
    match parent.op {
        Op::And | Op::Or => is_test,
        Op::Case => index.is_multiple_of(2) && index + 1 < parent.args.len(),
        _ => false,
    }
}

fn unknown_if(is_true: Expr, is_in_doubt: Expr) -> Expr {
    Expr::test(Op::Or, [is_true, Expr::test(Op::And, [is_in_doubt, Expr::null(Type::Boolean)])])
}
