//! Runs a correlated side once for all the distinct values of its outer columns.
//!
//! The values are joined in where the correlation begins and are carried up from there: groupings, windows and
//! limits each work within them.

use super::{Guard, Related, apply, close, cross, join, subquery};
use crate::tree::{Column, Expr, Join, Kind, Lineage, Node, Op, Origin, Query, Recursive, Set, Step};
use relational::Type;
use relational::plan::Comparison;
use std::mem::take;

struct Domain<'a> {
    query: &'a mut Query,
    outer: Vec<Column>,
    /// The shared rows that will hold the values, and their columns.
    shared: usize,
    values: Vec<Column>,
    is_read: bool,
    /// The side cannot fail, so it may be run for values that no outer row has.
    is_harmless: bool,
}

/// A closed node, and the columns in which it carries the outer ones.
type Carrying = (Node, Vec<Column>);

pub(super) fn relate(query: &mut Query, mut left: Node, mut right: Node, guard: Guard) -> Related {
    hoist(query, &mut left, &mut right);
    let mut outer = Vec::from_iter(right.outer().iter());
    if right.is_volatile() {
        // Each row has a run of its own.
        let column = query.define(Type::Int64, Lineage::NeverNull);
        left = left.then(Step::Number { partition: Vec::new(), column });
        outer.push(column);
    }
    let (held, shared) = (query.share(Node::default()), query.share(Node::default()));
    let (values, is_harmless) = (outer.iter().map(|it| query.define_like(*it)).collect(), !right.can_fail());
    let mut domain = Domain { query, outer, shared, values, is_read: false, is_harmless };
    let (mut right, carried) = domain.carry(right);
    let Domain { outer, values, is_read, .. } = domain;
    if is_read || !is_harmless {
        let keys = values.into_iter().zip(outer.iter().copied()).collect();
        left = hold(query, left, held);
        query.shared[shared].node = reaching(query, &left, guard).then(Step::Group { keys, folds: Vec::new() });
    }
    if !is_harmless {
        right = right.then(Step::Gate(shared));
    }
    Related { on: same(query, &outer, &carried), left, right }
}

/// Keeps the right side from running if no row reaches it.
pub(super) fn gated(query: &mut Query, Related { left, right, on }: Related, guard: Guard) -> Related {
    let held = query.share(Node::default());
    let left = hold(query, left, held);
    let gate = query.share(reaching(query, &left, guard).first(1));
    Related { left, right: right.then(Step::Gate(gate)), on }
}

/// Shares the rows, and reads them back under the same names.
fn hold(query: &mut Query, node: Node, shared: usize) -> Node {
    let columns = node.columns().iter().map(|it| (it, it)).collect();
    query.shared[shared].node = node;
    Node::Read(Origin::Shared(shared), columns)
}

fn reaching(query: &Query, held: &Node, guard: Guard) -> Node {
    held.clone().keep(Vec::from_iter(guard.map(|it| query.read(it))))
}

fn same(query: &Query, left: &[Column], right: &[Column]) -> Vec<Expr> {
    left.iter().zip(right).map(|(a, b)| query.read(*a).compare(Comparison::Same, query.read(*b))).collect()
}

/// Computes on the left what the right side compares with, such as a text's key, so that it is one column to equal.
pub(super) fn hoist(query: &mut Query, left: &mut Node, right: &mut Node) {
    let (outer, mut computed) = (right.outer(), Vec::<(Column, Expr)>::new());
    right.each_node(&mut |node| {
        let equalities = node.exprs_mut().into_iter().filter(|it| it.as_equality().is_some());
        for side in equalities.flat_map(|it| &mut it.args).filter(|it| !it.args.is_empty() && it.is_harmless()) {
            if !side.uses().is_empty() && side.uses().is_within(&outer) {
                let column = computed.iter().find(|it| it.1 == *side).map(|it| it.0).unwrap_or_else(|| {
                    let column = query.define_as(side);
                    computed.push((column, side.clone()));
                    column
                });
                *side = query.read(column);
            }
        }
    });
    *left = take(left).extend(computed);
}

impl Domain<'_> {
    fn naming<'a>(&self, carried: &'a [Column]) -> impl Fn(Column) -> Column + use<'a> {
        let outer = self.outer.clone();
        move |column| outer.iter().position(|it| *it == column).map_or(column, |it| carried[it])
    }

    fn fresh(&mut self) -> Vec<Column> {
        self.outer.iter().map(|it| self.query.define(self.query.type_of(*it), Lineage::Unknown)).collect()
    }

    fn read(&mut self) -> Carrying {
        self.is_read = true;
        let columns = Vec::from_iter(self.values.iter().map(|it| (self.query.define_like(*it), *it)));
        let carried = columns.iter().map(|it| it.0).collect();
        (Node::Read(Origin::Shared(self.shared), columns), carried)
    }

    fn carry(&mut self, node: Node) -> Carrying {
        let is_correlated = !node.outer().is_empty();
        match node {
            Node::Step(input, step) if is_correlated => self.step(*input, step),
            Node::Join(join) if is_correlated => self.join(*join),
            Node::Union(mut columns, inputs) if is_correlated => {
                let (inputs, carried) = (inputs.into_iter().map(|it| self.listed(it)).collect(), self.fresh());
                columns.extend(&carried);
                (Node::Union(columns, inputs), carried)
            }
            Node::Recursive(recursive) if is_correlated => self.recursive(*recursive),
            _ => {
                let (left, (right, carried)) = (close(self.query, node), self.read());
                (join(self.query, Kind::Inner, Related { left, right, on: Vec::new() }), carried)
            }
        }
    }

    fn listed(&mut self, (node, mut columns): (Node, Vec<Column>)) -> (Node, Vec<Column>) {
        let (node, carried) = self.carry(node);
        columns.extend(carried);
        (node, columns)
    }

    fn step(&mut self, input: Node, mut step: Step) -> Carrying {
        match &mut step {
            Step::Group { keys, .. } if keys.is_empty() => {
                // Every value has a row, even one that no row of the input has.
                let ((values, carried), mut node) = (self.read(), input.then(step));
                node.rename(&self.naming(&carried));
                return (cross(self.query, values, node), carried);
            }
            Step::Where(conditions) if self.is_harmless && input.outer().is_empty() => {
                if let Some(equals) = self.equals(conditions, &input.columns()) {
                    return self.substitute(input, take(conditions), equals);
                }
            }
            _ => {}
        }
        let (input, mut carried) = self.carry(input);
        step.rename(&self.naming(&carried));
        match &mut step {
            Step::Group { keys, .. } => {
                for column in &mut carried {
                    *column = keys.iter().find(|it| it.1 == *column).map(|it| it.0).unwrap_or_else(|| {
                        let key = self.query.define_like(*column);
                        keys.push((key, *column));
                        key
                    });
                }
            }
            Step::Window { partition, .. } | Step::Number { partition, .. } => partition.extend(&carried),
            Step::Limit { skip, take } => {
                let column = self.query.define(Type::Int64, Lineage::NeverNull);
                let is = |comparison, rows: u64| {
                    let rows = Expr::literal(i64::try_from(rows).unwrap_or(i64::MAX), Type::Int64);
                    self.query.read(column).compare(comparison, rows)
                };
                let last = take.map(|it| is(Comparison::LessOrEqual, it.saturating_add(*skip)));
                let bounds = last.into_iter().chain((*skip > 0).then(|| is(Comparison::Greater, *skip))).collect();
                return (input.then(Step::Number { partition: carried.clone(), column }).keep(bounds), carried);
            }
            _ => {}
        }
        (subquery::step(self.query, input, step), carried)
    }

    /// For each outer column, which condition equates it with something of the input, and on which side that is.
    fn equals(&self, conditions: &[Expr], inner: &Set) -> Option<Vec<(usize, usize)>> {
        let find = |outer: &Column| {
            let equalities = conditions.iter().enumerate().filter(|it| it.1.as_equality().is_some());
            equalities.flat_map(|(index, it)| [(index, 0, it), (index, 1, it)]).find_map(|(index, side, it)| {
                let (ours, theirs) = (&it.args[side], &it.args[1 - side]);
                let fits = theirs.as_column() == Some(*outer) && ours.data_type == theirs.data_type;
                (fits && ours.is_harmless() && ours.uses().is_within(inner)).then_some((index, side))
            })
        };
        self.outer.iter().map(find).collect()
    }

    /// The input's own values stand in for the domain.
    fn substitute(&mut self, input: Node, mut conditions: Vec<Expr>, equals: Vec<(usize, usize)>) -> Carrying {
        let (mut computed, mut carried) = (Vec::new(), Vec::new());
        for (index, side) in equals {
            let mut equality = take(&mut conditions[index]);
            let value = equality.args.swap_remove(side);
            let may_be_unequal = equality.op == Op::Compare(Comparison::Equal) && self.query.may_be_null(&value);
            let column = value.as_column().unwrap_or_else(|| self.query.define_as(&value));
            computed.extend(value.as_column().is_none().then_some((column, value)));
            if may_be_unequal {
                conditions[index] = self.query.read(column).null_test().negated();
            }
            carried.push(column);
        }
        let mut step = Step::Where(conditions.into_iter().flat_map(Expr::into_conjuncts).collect());
        step.rename(&self.naming(&carried));
        let input = close(self.query, input).extend(computed);
        (subquery::step(self.query, input, step), carried)
    }

    fn join(&mut self, Join { kind, mut left, mut right, mut on, .. }: Join) -> Carrying {
        if kind == Kind::Inner && left.outer().is_empty() && !right.outer().meets(&left.columns()) {
            std::mem::swap(&mut left, &mut right);
        }
        let (left, ours) = self.carry(left);
        on.iter_mut().for_each(|it| it.rename(&self.naming(&ours)));
        if kind != Kind::Full {
            right.rename(&self.naming(&ours));
            return (apply(self.query, kind, left, right, on), ours);
        }
        let ((right, theirs), carried) = (self.carry(right), self.fresh());
        on.splice(0..0, same(self.query, &ours, &theirs));
        [&left, &right].into_iter().for_each(|it| self.query.pad(it));
        let either = ours.iter().zip(theirs).map(|(a, b)| self.query.read(*a).or_else(self.query.read(b)));
        (left.join(kind, right, on).extend(carried.iter().copied().zip(either).collect()), carried)
    }

    /// The rounds carry the values too, and each value's step reads only its own rows of the round before.
    fn recursive(&mut self, Recursive { name, mut columns, seed, mut step }: Recursive) -> Carrying {
        let carried = self.fresh();
        columns.extend(&carried);
        step.0.each_node(&mut |node| {
            if let Node::Read(Origin::Previous(of), read) = node
                && *of == name
            {
                let own = self.fresh();
                read.extend(own.iter().copied().zip(carried.iter().copied()));
                *node = take(node).keep(same(self.query, &own, &self.outer));
            }
        });
        let (seed, step) = (self.listed(seed), self.listed(step));
        (Node::Recursive(Box::new(Recursive { name, columns, seed, step })), carried)
    }
}
