//! Joins that may be done in any order, as relations and the conditions between them.

use super::estimate::{distinct, rows, share};
use super::keys::{growth, matches};
use super::{order, pushdown};
use crate::tree::{Column, Expr, Join, Kind, Node, Op, Query, Set, bits};
use std::mem::take;

/// Some relations, one bit each.
pub type Mask = u64;

#[derive(Default)]
pub struct Region {
    pub relations: Vec<Relation>,
    pub conditions: Vec<Condition>,
    /// Columns that are all equal, each of another relation.
    pub classes: Vec<Vec<Member>>,
    /// Relations that share several classes, and by how much that makes the classes overstate what they remove.
    overlaps: Vec<(Mask, f64)>,
    joins: u32,
}

pub struct Relation {
    pub node: Node,
    columns: Set,
    /// For an attachment, what it multiplies the rows by.
    rows: f64,
    pub attachment: Option<Attachment>,
}

/// The right side of a join that is not an inner one. It can only be joined, whole, to what its conditions use.
pub struct Attachment {
    pub kind: Kind,
    pub on: Vec<Expr>,
    pub needs: Mask,
    pub rows: f64,
}

pub struct Condition {
    /// Taken once it has its place.
    pub expr: Option<Expr>,
    pub needs: Mask,
    /// What the two sides of an equality need.
    sides: Option<(Mask, Mask)>,
    pub can_fail: bool,
    share: f64,
}

pub struct Member {
    pub column: Column,
    pub relation: Mask,
    values: f64,
}

impl Condition {
    pub fn is_key(&self, left: Mask, right: Mask) -> bool {
        self.sides.is_some_and(|(a, b)| (a & !left == 0 && b & !right == 0) || (a & !right == 0 && b & !left == 0))
    }
}

pub fn is_movable(join: &Join) -> bool {
    !join.keeps_order
        && match join.kind {
            Kind::Inner => !join.on.iter().any(Expr::is_volatile),
            Kind::Full => false,
            _ => !join.on.iter().any(Expr::can_fail),
        }
}

impl Region {
    pub fn new(query: &mut Query, node: Node) -> Self {
        let (mut region, mut conditions) = (Self::default(), Vec::new());
        region.absorb(node, &mut conditions);
        for relation in &mut region.relations {
            let mut node = take(&mut relation.node);
            let implied = Vec::from_iter(conditions.iter().filter_map(|it| implied(it, &relation.columns)));
            if relation.attachment.is_none() && !implied.is_empty() {
                node = pushdown::push(query, node, implied);
            }
            relation.node = order::order(query, node);
            relation.rows = rows(query, &relation.node);
        }
        (0..region.relations.len()).for_each(|index| region.weigh_attachment(query, index));
        conditions.into_iter().for_each(|it| region.add(query, it));
        region.find_overlaps(query);
        region
    }

    fn absorb(&mut self, node: Node, conditions: &mut Vec<Expr>) {
        match node {
            Node::Join(join) if is_movable(&join) && self.joins + 2 < Mask::BITS => {
                let Join { kind, left, right, on, .. } = *join;
                self.joins += 1;
                self.absorb(left, conditions);
                if kind == Kind::Inner {
                    self.absorb(right, conditions);
                    return conditions.extend(on);
                }
                let mut columns = right.columns();
                columns.extend(if let Kind::Mark(mark) = kind { Some(mark) } else { None });
                let attachment = Some(Attachment { kind, on, needs: 0, rows: 0.0 });
                self.relations.push(Relation { node: right, columns, rows: 0.0, attachment });
            }
            _ => self.relations.push(Relation { columns: node.columns(), node, rows: 0.0, attachment: None }),
        }
    }

    fn needs(&self, expr: &Expr) -> Mask {
        let used = expr.uses();
        self.relations.iter().enumerate().filter(|it| it.1.columns.meets(&used)).map(|it| 1 << it.0).sum()
    }

    fn largest(&self, mask: Mask) -> f64 {
        let sizes =
            bits(mask).map(|it| &self.relations[it]).map(|it| it.attachment.as_ref().map_or(it.rows, |it| it.rows));
        sizes.fold(1.0, f64::max)
    }

    fn weigh_attachment(&mut self, query: &Query, index: usize) {
        let Some(mut attachment) = self.relations[index].attachment.take() else { return };
        attachment.needs = attachment.on.iter().fold(0, |mask, it| mask | self.needs(it)) & !(1 << index);
        let left = bits(attachment.needs).flat_map(|it| self.relations[it].columns.iter()).collect();
        let left = (&left, self.largest(attachment.needs));
        let relation = &mut self.relations[index];
        attachment.rows = relation.rows;
        relation.rows =
            growth(attachment.kind, matches(query, left, (&relation.columns, relation.rows), &attachment.on));
        relation.attachment = Some(attachment);
    }

    fn add(&mut self, query: &Query, expr: Expr) {
        let equality =
            expr.as_equality().map(|(a, b, matches_nulls)| (a, b, self.needs(a), self.needs(b), matches_nulls));
        let equality = equality.filter(|(.., a, b, _)| *a != 0 && *b != 0 && a & b == 0);
        let values = |side, needs| distinct(query, side, self.largest(needs));
        let (mut sides, mut share) = (None, share(query, expr.conjuncts()));
        if let Some((a, b, a_needs, b_needs, matches_nulls)) = equality {
            let (a_values, b_values) = (values(a, a_needs), values(b, b_needs));
            let are_plain = bits(a_needs | b_needs).all(|it| self.relations[it].attachment.is_none());
            if let (Some(a), Some(b), false, true) = (a.as_column(), b.as_column(), matches_nulls, are_plain)
                && self.unite(
                    Member { column: a, relation: a_needs, values: a_values },
                    Member { column: b, relation: b_needs, values: b_values },
                )
            {
                return;
            }
            (sides, share) = (Some((a_needs, b_needs)), a_values.max(b_values).recip());
        }
        let (needs, can_fail) = (self.needs(&expr), expr.can_fail());
        self.conditions.push(Condition { expr: Some(expr), needs, sides, can_fail, share });
    }

    /// Declines if one class would then have two columns of a relation.
    fn unite(&mut self, a: Member, b: Member) -> bool {
        let [a, b] = [a, b].map(|member| {
            let found = self.classes.iter().position(|class| class.iter().any(|it| it.column == member.column));
            found.unwrap_or_else(|| {
                self.classes.push(vec![member]);
                self.classes.len() - 1
            })
        });
        if a != b && reach(&self.classes[a]) & reach(&self.classes[b]) != 0 {
            return false;
        }
        let moved = take(&mut self.classes[b]);
        self.classes[a].extend(moved);
        true
    }

    /// A key of several columns has no more values than the smaller of its two tables has rows.
    fn find_overlaps(&mut self, query: &Query) {
        let count = self.relations.len();
        for pair in (0..count).flat_map(|a| (0..a).map(move |b| 1 << a | 1 << b)) {
            let shared = self.classes.iter().filter(|it| reach(it) & pair == pair);
            let members = || shared.clone().map(|class| class.iter().filter(|it| it.relation & pair != 0));
            let values = Vec::from_iter(members().map(|it| it.map(|it| it.values).fold(1.0, f64::max)));
            if values.len() > 1 {
                let table_rows =
                    |it: &Member| query.statistics(it.column).map_or(self.largest(it.relation), |it| it.1 as f64);
                let smaller = members().flatten().map(table_rows).fold(f64::MAX, f64::min);
                let product = values.iter().product::<f64>();
                self.overlaps.push((pair, (product / values.into_iter().fold(smaller, f64::max)).max(1.0)));
            }
        }
    }

    /// Of the join of these relations.
    pub fn rows(&self, mask: Mask) -> f64 {
        let mut rows = bits(mask).map(|it| self.relations[it].rows).product::<f64>();
        rows *= self.conditions.iter().filter(|it| it.needs & !mask == 0).map(|it| it.share).product::<f64>();
        rows *= self.overlaps.iter().filter(|it| it.0 & !mask == 0).map(|it| it.1).product::<f64>();
        for class in &self.classes {
            let values = || class.iter().filter(|it| it.relation & mask != 0).map(|it| it.values);
            rows *= values().reduce(f64::min).unwrap_or(1.0) / values().product::<f64>();
        }
        if rows.is_nan() { 1e30 } else { rows.clamp(1.0, 1e30) }
    }

    /// Those between the two that are in no class.
    pub fn safe_keys(&self, left: Mask, right: Mask) -> Vec<Expr> {
        self.conditions
            .iter()
            .filter(|it| !it.can_fail && it.is_key(left, right))
            .filter_map(|it| it.expr.clone())
            .collect()
    }

    /// Whether there is a key between them, of those that can fail or of those that cannot.
    pub fn links(&self, left: Mask, right: Mask, can_fail: bool) -> bool {
        (!can_fail && self.classes.iter().map(|it| reach(it)).any(|it| it & left != 0 && it & right != 0))
            || self.conditions.iter().any(|it| it.can_fail == can_fail && it.is_key(left, right))
    }
}

fn reach(class: &[Member]) -> Mask {
    class.iter().fold(0, |mask, it| mask | it.relation)
}

/// What an `Or` over several relations asks of one of them.
fn implied(condition: &Expr, columns: &Set) -> Option<Expr> {
    if condition.op != Op::Or {
        return None;
    }
    let operands = condition.args.iter().map(|operand| {
        let own = operand.conjuncts().iter().filter(|it| it.is_harmless() && it.uses().is_within(columns));
        let own = Vec::from_iter(own.cloned());
        (!own.is_empty()).then(|| Expr::connect(Op::And, own))
    });
    Some(Expr::connect(Op::Or, operands.collect::<Option<_>>()?))
}
