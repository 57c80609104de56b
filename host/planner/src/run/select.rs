//! Keeps the rows that pass conditions and sieves. Those that cannot fail are timed, and the most useful go first.

use super::evaluate::Rows;
use super::flow::Flow;
use super::sieve::{Sieve, Sieves};
use super::{Batch, Run, positions};
use crate::tree::{Column, Expr, Set};
use arrow::buffer::BooleanBuffer;
use relational::store::Result;
use std::sync::Arc;
use std::time::Instant;

/// A sieve that lets more than this share through is not worth its time.
const USELESS_SHARE: f64 = 0.9;

/// Every sieve has a turn at one batch in this many, since a table's later rows may be unlike its first.
const TRIAL_BATCHES: usize = 16;

#[derive(Clone)]
enum Test {
    Condition(Arc<Expr>),
    Sieve(Column, Arc<Sieve>),
}

#[derive(Clone)]
struct Tried {
    test: Test,
    can_fail: bool,
    seconds: f64,
    given: f64,
    passed: f64,
}

#[derive(Clone)]
struct Selector {
    run: Arc<Run>,
    columns: Vec<Column>,
    kept: Vec<usize>,
    tests: Vec<Tried>,
    /// So many at the start may be in any order.
    movable: usize,
    batches: usize,
}

pub fn select(run: &Arc<Run>, input: Flow, conditions: Vec<Expr>, sieves: Sieves, wanted: &Set) -> Result<Flow> {
    let columns = input.among(wanted);
    if conditions.is_empty() && sieves.is_empty() {
        return input.project(&columns);
    }
    let tried = |can_fail, test| Tried { test, can_fail, seconds: 0.0, given: 0.0, passed: 0.0 };
    let barrier = conditions.iter().position(Expr::is_volatile);
    let mut tests =
        Vec::from_iter(conditions.into_iter().map(|it| tried(it.can_fail(), Test::Condition(Arc::new(it)))));
    tests.extend(sieves.into_iter().map(|(column, sieve)| tried(false, Test::Sieve(column, sieve))));
    let free = barrier.unwrap_or(tests.len());
    tests[..free].sort_by_key(|it| it.can_fail);
    let movable = tests.iter().take_while(|it| !it.can_fail).count();
    let kept = positions(&input.columns, columns.clone())?;
    let selector = Selector { run: run.clone(), columns: input.columns.clone(), kept, tests, movable, batches: 0 };
    Ok(input.map(columns, || {
        let mut selector = selector.clone();
        move |batch| selector.select(batch)
    }))
}

impl Selector {
    fn select(&mut self, batch: Batch) -> Result<Batch> {
        let is_trial = self.batches.is_multiple_of(TRIAL_BATCHES);
        self.batches += 1;
        let all = Rows::all(&self.run, &self.columns, &batch);
        let (mut open, mut count) = (BooleanBuffer::new_set(batch.rows), batch.rows);
        for tried in &mut self.tests {
            let is_useless = matches!(tried.test, Test::Sieve(..)) && tried.passed > USELESS_SHARE * tried.given;
            if count == 0 || (is_useless && !is_trial) {
                continue;
            }
            let start = Instant::now();
            let test = |rows: &Rows| match &tried.test {
                Test::Condition(condition) => rows.test(condition),
                Test::Sieve(column, sieve) => sieve.test(&rows.column(*column)?),
            };
            open = all.narrow((&open, count), tried.can_fail, test)?;
            let given = std::mem::replace(&mut count, open.count_set_bits());
            // What is long past fades.
            let blend = |old: f64, new: f64| 0.75 * old + new;
            (tried.given, tried.passed) = (blend(tried.given, given as f64), blend(tried.passed, count as f64));
            tried.seconds = blend(tried.seconds, start.elapsed().as_secs_f64());
        }
        let cost = |it: &Tried| it.seconds / (it.given - it.passed + 1.0);
        self.tests[..self.movable].sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        let kept = batch.project(&self.kept);
        match count {
            0 => Ok(Batch { arrays: Vec::new(), rows: 0 }),
            _ if count == batch.rows || kept.arrays.is_empty() => Ok(Batch { rows: count, ..kept }),
            _ => kept.keep(open, count),
        }
    }
}
