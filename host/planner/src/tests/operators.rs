//! What random plans do not reach: faults, volatility, limits, cancelling and size.

use super::*;
use relational::plan::*;

fn table(values: &[i64], claimed: u64) -> Table {
    Table { rows: values.iter().map(|it| vec![Value::Integer(*it)]).collect(), claimed }
}

fn numbers(rows: Result<Rows>) -> Vec<i64> {
    rows.unwrap().concat().into_iter().map(|it| if let Value::Integer(it) = it { it } else { -1 }).collect()
}

fn equal(a: ColumnId, b: ColumnId) -> Expr {
    Expr::Column(a).compare(Comparison::Equal, Expr::Column(b))
}

fn series(column: ColumnId, count: u64) -> Plan {
    Plan::Series { column, count }
}

fn fold(input: Plan, groups: Vec<(ColumnId, Expr)>, function: AggregateFunction, arguments: Vec<Expr>) -> Plan {
    let aggregates = vec![(99, Aggregate { function, arguments, distinct: None, order: Vec::new() })];
    Plan::Aggregate { input: Box::new(input), groups, aggregates }
}

fn count(input: Plan) -> Plan {
    fold(input, Vec::new(), AggregateFunction::Count, Vec::new())
}

fn modulo(id: ColumnId, by: i64) -> Expr {
    Expr::Kernel(Kernel::Arithmetic(Arithmetic::Remainder, Type::Int64), vec![Expr::Column(id), Expr::int64(by)])
}

fn endless() -> Plan {
    let step = (Box::new(Plan::Previous { columns: vec![(3, Type::Int32)] }), vec![3]);
    Plan::Recursive { columns: vec![2], seed: (Box::new(extend(unit(), 1, int(7))), vec![1]), step }
}

#[test]
fn a_faulty_plan_is_a_fault() {
    let tables = [table(&[1], 1)];
    let faulty = [
        filter(scan(0, &[1]), Expr::Column(2)),
        filter(scan(0, &[1]), Expr::Column(1)),
        filter(scan(0, &[1]), Expr::Column(1).compare(Comparison::Less, Expr::int64(1))),
        extend(scan(0, &[1]), 1, int(1)),
        extend(unit(), 1, Expr::Coalesce(Vec::new())),
        extend(unit(), 1, Expr::Literal(Value::Wide(1), Type::Decimal(39, 0))),
        extend(unit(), 1, int(1).through(Kernel::Substring)),
        join(JoinKind::Full, scan(0, &[1]), filter(scan(0, &[2]), equal(1, 2)), Expr::TRUE),
        Plan::Union { columns: vec![1], inputs: Vec::new() },
        Plan::Previous { columns: vec![(1, Type::Int32)] },
    ];
    for plan in faulty {
        assert!(matches!(run(&tables, plan, &[1]), Err(Fault::Failed(it)) if it.starts_with("the plan is faulty")));
    }
}

#[test]
fn a_fault_comes_out_as_it_began_through_threads_joins_and_sorts() {
    for claimed in [3, 1_000_000] {
        let tables = [table(&[1, 1, 0], claimed)];
        let failing = [
            (call(STRICT, Expr::Column(1)), Fault::CallFailed),
            (calculate(Arithmetic::Divide, int(1), Expr::Column(1)), Fault::DivideByZero),
            (calculate(Arithmetic::Add, int(i32::MAX.into()), Expr::Column(1)), Fault::Overflow(Type::Int32)),
            (Expr::Scalar(Box::new(scan(0, &[3])), 3), Fault::TooManyRows),
            (Expr::Scalar(Box::new(filter(scan(0, &[3]), equal(1, 3))), 3), Fault::TooManyRows),
        ];
        for (expr, fault) in failing {
            let on = Expr::And(vec![equal(1, 2), expr.compare(Comparison::Less, Expr::Column(2))]);
            let input = Box::new(join(JoinKind::Left, scan(0, &[1]), scan(0, &[2]), on));
            let plan = Plan::Sort { input, keys: vec![SortKey { value: Expr::Column(2), is_descending: false }] };
            assert_eq!(run(&tables, plan, &[1]), Err(fault));
        }
    }
}

#[test]
fn a_volatile_call_runs_once_for_each_row() {
    let tables = [table(&[5, 5, 5], 3)];
    let next = |of| call(NEXT, Expr::Column(of));
    assert_eq!(numbers(run(&tables, extend(scan(0, &[1]), 2, next(1)), &[2])), [0, 1, 2]);
    let tested = filter(extend(scan(0, &[1]), 2, next(1)), Expr::Column(2).compare(Comparison::Greater, int(0)));
    assert_eq!(numbers(run(&tables, tested, &[2])), [1, 2]);
    let first = Plan::Limit { input: Box::new(extend(unit(), 2, next(1))), skip: 0, take: Some(1) };
    assert_eq!(numbers(run(&tables, join(JoinKind::Left, scan(0, &[1]), first, Expr::TRUE), &[2])), [0, 1, 2]);
}

#[test]
fn a_small_query_keeps_the_order_of_its_first_table() {
    let tables = [table(&[3, 1, 4, 2], 4), table(&[2, 1, 7, 8, 9], 5)];
    assert_eq!(
        numbers(run(&tables, join(JoinKind::Left, scan(0, &[1]), scan(1, &[2]), equal(1, 2)), &[1])),
        [3, 1, 4, 2]
    );
    assert_eq!(numbers(run(&tables, join(JoinKind::Inner, scan(0, &[1]), scan(1, &[2]), equal(1, 2)), &[1])), [1, 2]);
}

#[test]
fn calls_may_run_plans_inside_one_another() {
    let tables = [table(&[1], 1_000_000)];
    assert_eq!(
        numbers(run(&tables, count(filter(scan(0, &[1]), Expr::IsNull(Box::new(call(NESTED, int(32)))))), &[99])),
        [0]
    );
}

#[test]
fn a_limit_ends_a_recursion() {
    assert_eq!(numbers(run(&[], Plan::Limit { input: Box::new(endless()), skip: 1, take: Some(2) }, &[2])), [7, 7]);
}

#[test]
fn cancelling_stops_work_that_gives_no_rows() {
    let pairs = |on| count(join(JoinKind::Inner, series(1, 1_000_000), series(2, 1_000_000), on));
    let never = Expr::Column(1).compare(Comparison::Less, modulo(2, 1));
    for plan in [pairs(Expr::TRUE), pairs(never), count(endless()), count(series(1, u64::MAX))] {
        let cancellation = CancellationToken::new();
        let mut batches = prepare(plan, &[99], Arc::new(World::default()), &cancellation).unwrap().batches;
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(100));
            cancellation.cancel();
        });
        assert_eq!(batches.next(), Some(Err(Fault::Cancelled)));
        assert_eq!(batches.next(), None);
    }
}

#[test]
fn many_batches_are_joined_grouped_and_sorted() {
    let halves = extend(series(2, 60_000), 3, modulo(2, 30_000));
    let joined = join(JoinKind::Left, series(1, 70_000), halves, equal(1, 3));
    let grouped = fold(joined, vec![(4, modulo(1, 20_000))], AggregateFunction::Count, vec![Expr::Column(2)]);
    let keys = [99, 4].map(|it| SortKey { value: Expr::Column(it), is_descending: true }).into();
    let found = numbers(run(&[], Plan::Sort { input: Box::new(grouped), keys }, &[4, 99]));
    let expected = (0..10_000).rev().map(|it| [it, 4]).chain((10_000..20_000).rev().map(|it| [it, 2]));
    assert_eq!(found, Vec::from_iter(expected.flatten()));
}

#[test]
fn keys_that_come_in_runs_are_grouped_like_any_others() {
    let tenths =
        Expr::Kernel(Kernel::Arithmetic(Arithmetic::Divide, Type::Int64), vec![Expr::Column(1), Expr::int64(10)]);
    let input = extend(series(1, 20_000), 2, tenths);
    let grouped = fold(input, vec![(3, modulo(2, 500))], AggregateFunction::Min, vec![Expr::Column(1)]);
    assert_eq!(numbers(run(&[], grouped, &[3, 99])), Vec::from_iter((0..500).flat_map(|it| [it, 10 * it])));
}

#[test]
fn a_shift_may_differ_from_row_to_row_and_tiles_begin_with_the_larger() {
    let window = |function, arguments| {
        let window = Window { function, arguments, partition: Vec::new(), order: Vec::new(), frame: Frame::default() };
        numbers(run(&[], Plan::Window { input: Box::new(series(1, 5)), columns: vec![(2, window)] }, &[2]))
    };
    let shift = WindowFunction::Shift { rows: -1, skips_nulls: false };
    assert_eq!(window(shift, vec![Expr::Column(1), modulo(1, 3)]), [-1, 1, 3, 2, 4]);
    assert_eq!(window(WindowFunction::Tile(3), Vec::new()), [1, 1, 2, 2, 3]);
    assert_eq!(window(WindowFunction::Tile(9), Vec::new()), [1, 2, 3, 4, 5]);
}

#[test]
fn plans_as_deep_as_the_limit_run_on_a_small_stack() {
    let tables = [table(&[1], 1)];
    let deep = |levels: usize, wrap: &dyn Fn(Plan, ColumnId) -> Plan| (2..levels as u32).fold(scan(0, &[1]), wrap);
    let plans = [
        deep(MAX_DEPTH, &|plan, id| extend(plan, id, calculate(Arithmetic::Add, Expr::Column(1), int(1)))),
        deep(MAX_DEPTH, &|plan, id| join(JoinKind::Inner, plan, scan(0, &[id]), equal(id - 1, id))),
        deep(MAX_DEPTH / 8, &|plan, id| {
            let inner = Expr::Exists(Box::new(plan));
            filter(scan(0, &[if id % 2 == 0 { id } else { 1 }]), inner)
        }),
        filter(scan(0, &[1]), (4..MAX_DEPTH).fold(equal(1, 1), |it, _| Expr::Coalesce(vec![it, Expr::TRUE]))),
    ];
    for plan in plans {
        assert_eq!(run(&tables, plan, &[]), Ok(vec![Vec::new()]));
    }
    let too_deep = deep(MAX_DEPTH + 2, &|plan, _| filter(plan, Expr::TRUE));
    assert!(matches!(run(&tables, too_deep, &[]), Err(Fault::Unsupported(_))));
}
