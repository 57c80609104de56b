//! Chooses the order of joins: the cheapest of all for a few relations, and a relation at a time for many.

use super::keys::{are_weak, settle};
use super::region::{Mask, Region, is_movable};
use crate::tree::{Join, Node, Query, bits};
use relational::plan::Comparison;
use std::mem::take;

/// The search takes three to this power steps.
const MAX_SEARCHED: usize = 10;

/// What a row costs to hold, and to look up, against 1 for a row that is joined. Most lookups end at a sieve.
const BUILD_COST: f64 = 2.0;
const PROBE_COST: f64 = 0.2;

/// For each set of relations that is joined, its left part.
type Splits = foldhash::HashMap<Mask, Mask>;

pub fn order(query: &mut Query, node: Node) -> Node {
    match node {
        Node::Join(ref join) if is_movable(join) => {
            let mut region = Region::new(query, node);
            let all = Mask::MAX >> (Mask::BITS as usize - region.relations.len());
            let is_searched = !query.is_small() && region.relations.len() <= MAX_SEARCHED;
            let splits = is_searched.then(|| search(&region, all)).flatten();
            let splits = splits.unwrap_or_else(|| chain(&region, all, query.is_small()));
            build(query, &mut region, &splits, all, all)
        }
        _ => match node.map_inputs(|it| order(query, it)) {
            Node::Join(join) => settle(query, join, None),
            other => other,
        },
    }
}

fn search(region: &Region, all: Mask) -> Option<Splits> {
    let attached: Mask = bits(all).filter(|it| region.relations[*it].attachment.is_some()).map(|it| 1 << it).sum();
    // Only what has used up its safe keys is joined without one.
    let is_whole = |mask: Mask| !region.links(mask, all & !mask & !attached, false);
    let (mut best, mut splits) = (vec![None::<(f64, f64)>; all as usize + 1], Splits::default());
    for mask in 1..=all {
        let rows = region.rows(mask);
        if mask.is_power_of_two() {
            best[mask as usize] = (mask & attached == 0).then_some((0.0, rows));
            continue;
        }
        let parts = std::iter::successors(Some(mask), |it| Some((it - 1) & mask).filter(|it| *it != 0));
        for (left, right) in parts.skip(1).map(|right| (mask & !right, right)) {
            let Some((left_cost, left_rows)) = best[left as usize] else { continue };
            let attachment = &region.relations[right.trailing_zeros() as usize].attachment;
            let ((right_cost, right_rows), is_keyed) = match (attachment, best[right as usize]) {
                (Some(it), _) if right.is_power_of_two() && it.needs & !left == 0 => ((0.0, it.rows), true),
                (_, Some(found)) if left < right && region.links(left, right, false) => (found, true),
                (_, Some(found)) if left < right && is_whole(left) && is_whole(right) => {
                    (found, region.links(left, right, true))
                }
                _ => continue,
            };
            let pairs = if is_keyed { rows } else { left_rows * right_rows };
            let own = pairs + BUILD_COST * left_rows.min(right_rows) + PROBE_COST * left_rows.max(right_rows);
            let cost = left_cost + right_cost + own;
            if best[mask as usize].is_none_or(|(least, _)| cost < least) {
                best[mask as usize] = Some((cost, rows));
                splits.insert(mask, left);
            }
        }
    }
    best[all as usize].map(|_| splits)
}

/// Adds the relation that has the safest key and then gives the fewest rows, or comes first as written.
fn chain(region: &Region, all: Mask, is_as_written: bool) -> Splits {
    let (mut joined, mut splits) = (0, Splits::default());
    loop {
        let choices = bits(all & !joined).filter_map(|index| {
            let rank = match &region.relations[index].attachment {
                Some(it) => (joined != 0 && it.needs & !joined == 0).then_some(0)?,
                None => [false, true].iter().position(|it| region.links(joined, 1 << index, *it)).unwrap_or(2),
            };
            Some((rank, if is_as_written { 0 } else { region.rows(joined | 1 << index) as u128 }, index))
        });
        let Some((.., index)) = choices.min() else { return splits };
        splits.insert(joined | 1 << index, joined);
        joined |= 1 << index;
    }
}

fn build(query: &mut Query, region: &mut Region, splits: &Splits, mask: Mask, all: Mask) -> Node {
    let Some(&left) = splits.get(&mask).filter(|_| !mask.is_power_of_two()) else {
        return take(&mut region.relations[mask.trailing_zeros() as usize].node);
    };
    let right = mask & !left;
    let mut join = Box::new(Join::default());
    (join.left, join.right) = (build(query, region, splits, left, all), build(query, region, splits, right, all));

    let mut conditions = Vec::new();
    for class in &region.classes {
        let of = |side: Mask| class.iter().find(|it| it.relation & side != 0).map(|it| query.read(it.column));
        conditions.extend(of(left).zip(of(right)).map(|(left, right)| left.compare(Comparison::Equal, right)));
    }
    // What can fail waits for the last join, unless this one needs it for a key or it comes before such a key.
    let rows = region.rows(mask);
    let is_weak = |region: &Region| {
        let on = [&conditions[..], &region.safe_keys(left, right)].concat();
        are_weak(query, (&join.left.columns(), region.rows(left)), (&join.right.columns(), region.rows(right)), &on)
    };
    let attachment = region.relations[right.trailing_zeros() as usize].attachment.as_ref();
    let attachment = attachment.filter(|_| right.is_power_of_two()).map(|it| (it.kind, it.on.clone()));
    let last_key = region.conditions.iter().rposition(|it| it.can_fail && it.is_key(left, right));
    let last_key = last_key.filter(|_| attachment.is_none() && is_weak(region));
    for (index, condition) in region.conditions.iter_mut().enumerate() {
        if condition.needs & !mask == 0 && (!condition.can_fail || mask == all || Some(index) <= last_key) {
            conditions.extend(condition.expr.take());
        }
    }
    match attachment {
        Some(attachment) => (join.kind, join.on) = attachment,
        None => join.on = take(&mut conditions),
    }
    settle(query, join, Some(rows)).keep(conditions)
}
