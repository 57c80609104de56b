use super::*;
use muslin_engine::Rows;
use relational::plan::{Comparison, Expr, JoinKind, Source};
use relational::store::Answer;
use std::sync::atomic::AtomicUsize;

fn scan(source: Source, first: u32, ids: [u32; 2]) -> Plan {
    let columns = vec![(first, Field::Stored(ids[0]), Type::Int64), (first + 1, Field::Stored(ids[1]), Type::Text)];
    Plan::Scan { source, columns }
}

fn managed(table: TableId) -> Plan {
    scan(Source::Managed { table, as_of: None }, 0, [1, 2])
}

fn into(table: TableId, insert: Vec<u32>) -> Destination {
    Destination::Table(Write { table, delete: None, insert, insert_if: None })
}

/// Adds column 2, which the plugin computes from column 1.
fn calling(input: Plan) -> Plan {
    let call = Expr::Call { function: 7, arguments: vec![Expr::Column(1)], result: Type::Text, is_volatile: true };
    Plan::Extend { input: Box::new(input), columns: vec![(2, call)] }
}

/// Batches of a hundred rows, and how many have been pulled.
fn stream(batches: i64) -> (Rows, Arc<AtomicUsize>) {
    let pulled = Arc::new(AtomicUsize::new(0));
    let (counter, columns) = (pulled.clone(), [("n".into(), Type::Int64), ("t".into(), Type::Text)]);
    let batches = (0..batches).map(move |n| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(muslin_columnar::batch(&[Type::Int64, Type::Text], &rows(n * 100..n * 100 + 100)).unwrap())
    });
    (crate::outside_rows(&columns, batches).unwrap(), pulled)
}

#[test]
fn a_plan_does_not_see_its_own_write_and_others_run_while_it_waits() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Row), rows(0..10_000));
    let it = fixture.begin();
    let mut execution = it.execute(calling(managed(table)), into(table, vec![0, 2])).unwrap();
    let mut calls = 0;
    while let Step::Call { function: 7, arguments, .. } = execution.step().unwrap() {
        assert_eq!(finish(&it, managed(table), Destination::Client(vec![1, 0, 1])), Ok(10_000 + calls));
        calls += insert(&it, table, rows([-1])).unwrap();
        execution.answer(Some(Answer { columns: arguments, origins: Vec::new() })).unwrap();
    }
    assert_eq!(it.count_rows(table), Ok(20_000 + calls));
    assert!(fixture.job.delivered.lock().iter().all(|batch| batch.num_columns() == 3));
}

#[test]
fn a_failed_unfit_or_cancelled_call_writes_nothing() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Row), rows(0..2));
    let it = fixture.begin();
    let after = |columns: Option<Vec<Row>>, meanwhile: &dyn Fn()| {
        let mut execution = it.execute(calling(managed(table)), into(table, vec![0, 2]))?;
        execution.step()?;
        meanwhile();
        execution.answer(columns.map(|columns| Answer { columns, origins: Vec::new() }))?;
        execution.step()
    };
    assert_eq!(after(None, &|| {}), Err(Fault::CallFailed));
    for unfit in [vec![], vec![vec![]], vec![vec!["a".into()]], vec![vec![1.into(), 2.into()]]] {
        assert_fails(after(Some(unfit), &|| {}), "");
    }
    let cancel = || std::mem::take(&mut fixture.job.cx.lock().cancellation).cancel();
    assert_eq!(after(Some(vec![vec![Value::Null; 2]]), &cancel), Err(Fault::Cancelled));
    assert_fails(
        finish(&it, scan(Source::Managed { table, as_of: None }, 0, [2, 1]), into(table, vec![0, 1])),
        "no column",
    );
    assert_eq!(finish(&it, managed(table), Destination::Client(vec![])), Ok(2));
}

#[test]
fn long_values_cross_in_bounded_pieces() {
    let fixture = Fixture::new();
    let long = |n: i64| vec![n.into(), n.to_string().repeat(1 << 20).into()];
    let it = fixture.begin();
    let table = it.create_table(&Space::Scratch, &plain(Contention::Row)).unwrap();
    insert(&it, table, (0..10).map(long).collect()).unwrap();
    let (mut execution, mut seen) =
        (it.execute(calling(managed(table)), Destination::Caller(vec![0, 2])).unwrap(), vec![]);
    loop {
        let step = execution.step().unwrap();
        assert!(relational::encode(&step).unwrap().len() < 4 << 20);
        match step {
            Step::Call { arguments, .. } => {
                execution.answer(Some(Answer { columns: arguments, origins: vec![] })).unwrap()
            }
            Step::Rows(rows) => seen.extend(rows),
            Step::Done(_) => break,
        }
    }
    assert!(seen.into_iter().eq((0..10).map(long)));
}

#[test]
fn a_stream_that_is_read_once_flows() {
    let (fixture, (rows, pulled)) = (Fixture::new(), stream(1_000_000));
    let it = fixture.begin();
    let source = Source::Attached(it.attach_rows(rows).unwrap().0);
    let plan = Plan::Limit { input: Box::new(scan(source, 0, [0, 1])), skip: 0, take: Some(150) };
    assert_eq!(finish(&it, plan.clone(), Destination::Client(vec![0])), Ok(150));
    assert!(pulled.load(Ordering::Relaxed) < 1000);
    assert_fails(finish(&it, plan, Destination::Client(vec![0])), "already been read");
}

#[test]
fn a_stream_can_be_joined_to_itself() {
    let fixture = Fixture::new();
    let it = fixture.begin();
    let source = Source::Attached(it.attach_rows(stream(30).0).unwrap().0);
    let (left, right) = (Box::new(scan(source, 0, [0, 1])), Box::new(scan(source, 2, [0, 1])));
    let on = Expr::Column(0).compare(Comparison::Equal, Expr::Column(2));
    let table = it.create_table(&Space::Temporary, &keyed(Contention::Row)).unwrap();
    assert_eq!(finish(&it, Plan::Join { kind: JoinKind::Inner, left, right, on }, into(table, vec![0, 3])), Ok(3000));
    assert_eq!((it.count_rows(table), fixture.files()), (Ok(3000), 0));
}

#[test]
fn an_attached_table_is_the_version_of_its_moment() {
    let fixture = Fixture::new();
    let (it, directory) = (fixture.begin(), fixture.directory("t"));
    let append = || {
        let mode = muslin_engine::delta::WriteMode::Append;
        muslin_engine::delta::write(&fixture.job.context(), &directory, stream(2).0, &mode, &[]).unwrap();
        Source::Attached(it.attach_table(&directory).unwrap().0)
    };
    let counts = [append(), append()].map(|source| finish(&it, scan(source, 0, [0, 1]), Destination::Client(vec![1])));
    assert_eq!(counts, [Ok(200), Ok(400)]);
    directory.remove(&[""]).unwrap();
    assert_eq!(finish(&it, scan(append(), 0, [0, 1]), Destination::Client(vec![])), Ok(200));
}
