//! Settles how one join runs: which conditions are hashed, and which side is held.

use super::estimate::{distinct, rows, share};
use crate::tree::{Expr, Extremes, Join, Key, Kind, Node, Op, Query, Set, Step};
use std::mem::take;

/// Up to this many pairs, or a few for each row, testing each one is cheap enough.
const FEW_PAIRS: f64 = 10_000.0;

/// With more rows than this for each key, grouping them is cheaper than pairing them.
const MANY_REPEATS: f64 = 8.0;

/// Whether these conditions may leave too many pairs, so that keys that can fail are needed too. Only statistics are
/// trusted, since a wrong guess costs a call for every pair.
pub fn are_weak(query: &Query, left: (&Set, f64), right: (&Set, f64), on: &[Expr]) -> bool {
    let keys = Vec::from_iter(on.iter().filter(|it| !it.can_fail() && as_key(it, left.0, right.0).is_some()));
    let is_known = |side: &Expr| side.underlying().and_then(|it| query.distinct(it)).is_some();
    let known = Vec::from_iter(keys.iter().filter(|it| it.args.iter().any(is_known)).map(|it| (*it).clone()));
    keys.is_empty() || left.1 * matches(query, left, right, &known).0 > FEW_PAIRS.max(4.0 * (left.1 + right.1))
}

fn as_key(condition: &Expr, left: &Set, right: &Set) -> Option<Key> {
    let (first, second, matches_nulls) = condition.as_equality()?;
    let is_of = |expr: &Expr, side| !expr.uses().is_empty() && expr.uses().is_within(side);
    let mut sides = [(first, second), (second, first)].into_iter();
    let (first, second) = sides.find(|it| is_of(it.0, left) && is_of(it.1, right))?;
    Some(Key { left: first.clone(), right: second.clone(), matches_nulls })
}

/// How many right rows a left row is paired with, and the chance that there is one.
pub fn matches(query: &Query, left: (&Set, f64), right: (&Set, f64), on: &[Expr]) -> (f64, f64) {
    let (mut values, mut widest, mut chance, mut others) = (1.0, 1.0_f64, 1.0_f64, 1.0);
    for condition in on {
        if let Some(key) = as_key(condition, left.0, right.0) {
            let (ours, theirs) = (distinct(query, &key.left, left.1), distinct(query, &key.right, right.1));
            values *= ours.max(theirs);
            widest = widest.max(ours.max(theirs));
            chance = chance.min(theirs.min(right.1) / ours);
        } else {
            others *= share(query, condition.conjuncts());
        }
    }
    // The columns of one key are seldom independent.
    let fanout = right.1 / f64::min(values, widest.max(left.1).max(right.1)) * others;
    (fanout, chance.min(fanout))
}

/// What a join does to the number of its left side's rows.
pub fn growth(kind: Kind, (fanout, chance): (f64, f64)) -> f64 {
    match kind {
        Kind::Inner => fanout,
        Kind::Left | Kind::Full => fanout.max(1.0),
        Kind::Semi => chance,
        Kind::Anti => (1.0 - chance).max(0.2),
        Kind::Mark(_) => 1.0,
    }
}

/// Its sides have been ordered. `known_rows` is a better guess than the join's own.
pub fn settle(query: &mut Query, mut join: Box<Join>, known_rows: Option<f64>) -> Node {
    let (left, right) = (join.left.columns(), join.right.columns());
    let (left_rows, right_rows) = (rows(query, &join.left), rows(query, &join.right));
    let matches = || matches(query, (&left, left_rows), (&right, right_rows), &join.on);
    join.rows = known_rows.unwrap_or_else(|| left_rows * growth(join.kind, matches()));

    let movable = join.on.iter().position(Expr::is_volatile).unwrap_or(join.on.len());
    let needs_more = are_weak(query, (&left, left_rows), (&right, right_rows), &join.on[..movable]);
    for (index, condition) in take(&mut join.on).into_iter().enumerate() {
        match as_key(&condition, &left, &right).filter(|_| index < movable) {
            Some(key) if !condition.can_fail() => join.keys.push(key),
            Some(Key { left: ours, right: theirs, matches_nulls }) if needs_more => {
                let (ours, theirs) = (guarded(ours, &join, &left), guarded(theirs, &join, &right));
                join.keys.push(Key { left: ours, right: theirs, matches_nulls });
            }
            _ => join.on.push(condition),
        }
    }

    join.builds_left = left_rows < right_rows && !join.keeps_order && !query.is_small();
    if matches!(join.kind, Kind::Semi | Kind::Anti | Kind::Mark(_)) {
        let repeats = |rows: f64, side: fn(&Key) -> &Expr| {
            rows > MANY_REPEATS * join.keys.iter().map(|it| distinct(query, side(it), rows / 16.0)).product::<f64>()
        };
        let has_many_matches = !query.is_small()
            && repeats(right_rows, |it| &it.right)
            && (!join.builds_left || repeats(left_rows, |it| &it.left));
        if join.keys.is_empty() || has_many_matches {
            deduplicate(query, &mut join, &right);
        }
    }
    Node::Join(join)
}

/// A key that can fail is computed only for the rows of its side that pass the earlier conditions on that side.
fn guarded(key: Expr, join: &Join, side: &Set) -> Expr {
    let earlier = Vec::from_iter(join.on.iter().filter(|it| it.uses().is_within(side)).cloned());
    if earlier.is_empty() || !key.can_fail() { key } else { key.only_if(Expr::connect(Op::And, earlier)) }
}

/// One match is enough, and a hash join would visit them all.
fn deduplicate(query: &mut Query, join: &mut Join, right: &Set) {
    let (mut computed, mut keys, mut folds) = (Vec::new(), Vec::new(), Vec::new());
    let is_harmless = join.on.iter().all(Expr::is_harmless);
    let mut inner = join.on.iter_mut().filter(|it| it.is_volatile() || it.uses().meets(right));
    match (inner.next(), inner.next()) {
        (None, _) if join.keys.is_empty() => {
            (join.right, join.builds_left) = (take(&mut join.right).first(1), false);
            return;
        }
        (None, _) => {}
        (Some(only), None) if is_harmless => {
            let Some(extremes) = Extremes::of(query, only, right) else { return };
            (*only, folds) = (extremes.condition, extremes.folds);
            computed.push(extremes.found);
        }
        _ => return,
    }
    for key in &mut join.keys {
        let input = key.right.as_column().unwrap_or_else(|| {
            let column = query.define_as(&key.right);
            computed.push((column, key.right.clone()));
            column
        });
        let column = query.define_like(input);
        keys.push((column, input));
        key.right = query.read(column);
    }
    join.builds_left &= !keys.is_empty();
    join.right = take(&mut join.right).extend(computed).then(Step::Group { keys, folds });
}
