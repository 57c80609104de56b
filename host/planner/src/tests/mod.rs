//! Plans built by hand, and random ones against a naive interpreter.

mod generate;
mod kernels;
mod naive;
mod operators;

use crate::{Called, Surroundings, prepare};
use arrow::array::ArrayRef;
use muslin_columnar::{Batches, ColumnStatistics, Source};
use relational::plan::{self, ColumnId, Expr, Field, FunctionId, Plan};
use relational::store::{Fault, Result};
use relational::{Type, Value};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tokio_util::sync::CancellationToken;

type Rows = Vec<Vec<Value>>;

/// Gives its argument, and fails on 0.
const STRICT: FunctionId = 0;
/// Gives the numbers below its argument, as rows.
const BELOW: FunctionId = 1;
/// Gives the next number.
const NEXT: FunctionId = 2;
/// Gives its argument after running that many plans, each inside the other.
const NESTED: FunctionId = 3;

/// Of `Int32` columns.
#[derive(Clone)]
struct Table {
    rows: Rows,
    /// A large claim makes the planner use statistics and threads.
    claimed: u64,
}

#[derive(Default)]
struct World {
    tables: Vec<Table>,
    next: AtomicUsize,
}

impl Source for Table {
    fn rows(&self) -> u64 {
        self.claimed
    }

    fn statistics(&self, field: Field) -> Result<ColumnStatistics> {
        let has_no_nulls = self.rows.iter().all(|row| !row[place(field)].is_null());
        Ok(ColumnStatistics { distinct: Some(self.claimed % 7 * 5_000 + 3), has_no_nulls, ..Default::default() })
    }

    fn scan(&self, columns: &[(Field, Type)]) -> Result<Vec<Batches>> {
        let types = Vec::from_iter(columns.iter().map(|it| it.1));
        let picked = |row: &Vec<Value>| columns.iter().map(|it| row[place(it.0)].clone()).collect();
        let parts =
            self.rows.chunks(3).map(|rows| muslin_columnar::batch(&types, &Vec::from_iter(rows.iter().map(picked))));
        Ok(parts.map(|batch| Box::new(std::iter::once(batch)) as Batches).collect())
    }
}

fn place(field: Field) -> usize {
    if let Field::Stored(place) = field { place as usize } else { 0 }
}

impl Surroundings for World {
    fn source(&self, source: plan::Source) -> Result<Arc<dyn Source>> {
        match source {
            plan::Source::Attached(number) => Ok(Arc::new(self.tables[number as usize].clone())),
            _ => Err(Fault::Denied("no such table".into())),
        }
    }

    fn call(&self, function: FunctionId, rows: usize, arguments: &[ArrayRef], results: &[Type]) -> Result<Called> {
        let (mut values, mut origins) = (Vec::new(), Vec::new());
        let given = arguments.first().map_or(Ok(vec![Value::Null; rows]), |it| muslin_columnar::values(it))?;
        for (argument, row) in given.into_iter().zip(0..) {
            match (function, &argument) {
                (STRICT, Value::Integer(0)) => return Err(Fault::CallFailed),
                (BELOW, Value::Integer(count)) => {
                    values.extend((0..*count).inspect(|_| origins.push(row)).map(Value::from))
                }
                (BELOW, _) => {}
                (NEXT, _) => values.push(Value::Integer(self.next.fetch_add(1, Ordering::Relaxed) as i64)),
                (NESTED, Value::Integer(depth @ 1..)) => {
                    let inner = filter(scan(0, &[1]), Expr::IsNull(Box::new(call(NESTED, int(depth - 1)))));
                    run(&self.tables, inner, &[1])?;
                    values.push(argument);
                }
                _ => values.push(argument),
            }
        }
        Ok(Called { columns: vec![muslin_columnar::array(results[0], values.iter())?], origins })
    }
}

fn run(tables: &[Table], plan: Plan, output: &[ColumnId]) -> Result<Rows> {
    let world = Arc::new(World { tables: tables.to_vec(), ..World::default() });
    let batches = prepare(plan, output, world, &CancellationToken::new())?.batches;
    Ok(batches.map(|it| muslin_columnar::rows(&it?)).collect::<Result<Vec<_>>>()?.concat())
}

fn scan(table: u32, ids: &[ColumnId]) -> Plan {
    let columns = ids.iter().zip(0..).map(|(id, place)| (*id, Field::Stored(place), Type::Int32)).collect();
    Plan::Scan { source: plan::Source::Attached(table), columns }
}

fn unit() -> Plan {
    Plan::Values { columns: Vec::new(), rows: vec![Vec::new()] }
}

fn filter(input: Plan, condition: Expr) -> Plan {
    Plan::Filter { input: Box::new(input), condition }
}

fn extend(input: Plan, id: ColumnId, expr: Expr) -> Plan {
    Plan::Extend { input: Box::new(input), columns: vec![(id, expr)] }
}

fn join(kind: plan::JoinKind, left: Plan, right: Plan, on: Expr) -> Plan {
    Plan::Join { kind, left: Box::new(left), right: Box::new(right), on }
}

fn int(value: i64) -> Expr {
    Expr::Literal(Value::Integer(value), Type::Int32)
}

fn calculate(operation: plan::Arithmetic, left: Expr, right: Expr) -> Expr {
    Expr::Kernel(plan::Kernel::Arithmetic(operation, Type::Int32), vec![left, right])
}

fn call(function: FunctionId, argument: Expr) -> Expr {
    Expr::Call { function, arguments: vec![argument], result: Type::Int32, is_volatile: function == NEXT }
}

/// Where the naive answer is a fault, a better order of work may avoid it. It must never find a new one.
#[test]
fn random_plans_have_the_naive_answer() {
    let seeds = std::env::var("PLANNER_SEEDS").map_or(1_500, |it| it.parse().unwrap());
    let (mut compared, mut wrong) = (0, Vec::new());
    // The last once found a subquery of a join's condition that ran for no row.
    for seed in (0..seeds).chain([14_329]) {
        let generate::Case { tables, plan, output, is_ordered } = generate::case(seed);
        let Ok(mut expected) = naive::run(&tables, &plan, &output) else { continue };
        let mut found = run(&tables, plan.clone(), &output);
        for rows in found.iter_mut().chain([&mut expected]).filter(|_| !is_ordered) {
            rows.sort_by(|a, b| naive::compare_all(a, b));
        }
        if found.as_ref() != Ok(&expected) {
            wrong.push(format!("seed {seed}: {plan:?}\nexpected {expected:?}\nfound {found:?}"));
        }
        compared += 1;
    }
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} are wrong. The shortest:\n{}", wrong.len(), wrong[..wrong.len().min(3)].join("\n\n"));
    assert!(compared > seeds / 2);
}
