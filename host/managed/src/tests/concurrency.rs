use super::*;
use std::thread::scope;

/// Starts `blocked`, sees that it waits, ends the other transaction, and returns what became of it.
fn after<T: Send>(blocked: impl FnOnce() -> T + Send, end: impl FnOnce() -> Result<()>) -> T {
    scope(|scope| {
        let waiter = scope.spawn(blocked);
        std::thread::sleep(Duration::from_millis(100));
        assert!(!waiter.is_finished());
        end().unwrap();
        waiter.join().unwrap()
    })
}

#[test]
fn the_second_to_delete_from_a_table_conflicts_and_inserts_never_do() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Table), rows(0..3));
    let [first, second, third] = [(); 3].map(|()| fixture.begin());
    delete(&first, table, |n| n == 0).unwrap();
    delete(&second, table, |n| n == 1).unwrap();
    insert(&third, table, rows([3])).unwrap();
    first.commit().unwrap();
    second.refresh().unwrap();
    assert_eq!(second.commit(), Err(Fault::Conflict { table: Some(table) }));
    third.commit().unwrap();
    second.begin().unwrap();
    assert_eq!(numbers(&second, table), [1, 2, 3]);
}

#[test]
fn truncating_conflicts_even_with_no_rows() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Table), Vec::new());
    let loads = [(); 2].map(|()| fixture.begin());
    loads.iter().for_each(|it| _ = it.truncate_table(table).and_then(|()| insert(it, table, rows([1]))).unwrap());
    assert_eq!(loads.map(|it| it.commit().is_ok()), [true, false]);
}

#[test]
fn a_writer_of_the_same_row_waits_and_is_then_stale() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Row), rows(0..3));
    let [first, second] = [(); 2].map(|()| fixture.begin());
    delete(&first, table, |n| n == 0).unwrap();
    delete(&second, table, |n| n == 1).unwrap();
    assert_eq!(after(|| delete(&second, table, |n| n == 0), || first.commit()), Err(Fault::Stale));
    second.refresh().unwrap();
    assert_eq!(numbers(&second, table), [2]);
    first.begin().unwrap();
    assert_eq!(after(|| first.truncate_table(table), || second.roll_back()), Ok(()));
}

#[test]
fn a_key_waits_for_whoever_has_added_or_deleted_it() {
    let fixture = Fixture::new();
    let table = fixture.create(&keyed(Contention::Row), rows([1]));
    let race = |key: i64, change: &dyn Fn(&Connection) -> Result<u64>, end: fn(&Connection) -> Result<()>| {
        let [first, second] = [(); 2].map(|()| fixture.begin());
        change(&first).unwrap();
        after(|| insert(&second, table, rows([key])), || end(&first)).is_ok()
    };
    assert!(race(2, &|it| insert(it, table, rows([2])), Connection::roll_back));
    assert!(!race(2, &|it| insert(it, table, rows([2])), Connection::commit));
    assert!(!race(1, &|it| delete(it, table, |n| n == 1), Connection::roll_back));
    assert!(race(1, &|it| delete(it, table, |n| n == 1), Connection::commit));
}

#[test]
fn where_nobody_waits_the_second_to_commit_a_key_conflicts() {
    let fixture = Fixture::new();
    let table = fixture.create(&keyed(Contention::Table), Vec::new());
    for (key, order) in [(1, [0, 1, 2]), (2, [1, 0, 2])] {
        let all = [key, key, -key].map(|key| (fixture.begin(), key));
        all.iter().for_each(|(it, key)| _ = insert(it, table, rows([*key])).unwrap());
        assert_eq!(order.map(|at| all[at].0.commit().is_ok()), [true, false, true]);
    }
}

#[test]
fn definitions_and_entries_conflict_with_what_was_committed_meanwhile() {
    type Change = fn(&Connection, TableId) -> Result<()>;
    let add: Change = |it, table| insert(it, table, rows([1])).map(drop);
    let key: Change = |it, table| it.alter_table(table, &keyed(Contention::Row));
    let (remove, put): (Change, Change) = (Connection::drop_table, |it, _| it.put(&item(), "k", None));
    let fixture = Fixture::new();
    for (one, other) in [(add, key), (key, add), (remove, add), (key, key), (remove, remove), (put, put)] {
        let table = fixture.create(&plain(Contention::Row), rows([1]));
        let [first, second] = [(); 2].map(|()| fixture.begin());
        one(&first, table).and_then(|()| other(&second, table)).and_then(|()| first.commit()).unwrap();
        assert!(matches!(second.commit(), Err(Fault::Conflict { .. })));
    }
}

#[test]
fn a_wait_ends_in_a_deadlock_a_timeout_or_a_cancellation() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Row), rows([1]));
    let [first, second] = [(); 2].map(|()| fixture.begin());
    first.lock(&item(), "name", true).unwrap();
    delete(&second, table, |_| true).unwrap();
    second.set_patience(Some(10)).unwrap();
    assert_eq!(second.lock(&item(), "name", false), Err(Fault::TimedOut));
    second.set_patience(None).unwrap();
    let cancel = || Ok(std::mem::take(&mut fixture.job.cx.lock().cancellation)).map(|token| token.cancel());
    assert_eq!(after(|| second.lock(&item(), "name", false), cancel), Err(Fault::Cancelled));
    let close_the_cycle = || {
        assert_eq!(second.lock(&item(), "name", false), Err(Fault::Deadlock));
        second.roll_back()
    };
    assert_eq!(after(|| delete(&first, table, |_| true), close_the_cycle), Ok(1));
}

#[test]
fn a_lock_says_whether_to_look_again() {
    let fixture = Fixture::new();
    let [reader, writer] = [(); 2].map(|()| fixture.begin());
    assert_eq!([&reader, &writer].map(|it| it.lock(&item(), "name", false)), [Ok(false), Ok(false)]);
    writer.put(&item(), "key", Some("value")).unwrap();
    let before = reader.stamp(&item());
    assert_eq!(after(|| reader.lock(&item(), "name", true), || writer.commit()), Ok(true));
    assert_eq!(reader.stamp(&item()), before);
    reader.refresh().unwrap();
    assert_ne!(reader.stamp(&item()), before);
    assert_eq!(reader.lock(&item(), "name", true), Ok(false));
}

#[test]
fn concurrent_transfers_keep_the_total() {
    const ACCOUNTS: i64 = 6;
    let mut fixture = Fixture::new();
    let mut definition = keyed(Contention::Row);
    definition.columns[1].data_type = Type::Int64;
    let table = fixture.create(&definition, (0..ACCOUNTS).map(|key| vec![key.into(), 0.into()]).collect());
    let add = |it: &Connection, key: i64, amount: i64| loop {
        it.refresh()?;
        let old = read_at(it, table, None)?.into_iter().find(|row| number(&row[0]) == key).unwrap();
        match write(it, table, &old[2..], vec![vec![key.into(), (number(&old[1]) + amount).into()]]) {
            Err(Fault::Stale) => {}
            outcome => break outcome,
        }
    };
    let check = |it: &Connection| {
        let rows = read_at(it, table, None).unwrap();
        assert_eq!((rows.len() as i64, rows.iter().map(|row| number(&row[1])).sum()), (ACCOUNTS, 0));
    };
    scope(|scope| {
        for mut random in (0..6).map(fastrand::Rng::with_seed) {
            let fixture = &fixture;
            scope.spawn(move || {
                for amount in 1..60 {
                    let it = fixture.begin();
                    check(&it);
                    match [amount, -amount]
                        .into_iter()
                        .try_for_each(|by| add(&it, random.i64(0..ACCOUNTS), by).map(drop))
                    {
                        Err(Fault::Deadlock) => {}
                        outcome => outcome.and_then(|()| it.commit()).unwrap(),
                    }
                }
            });
        }
    });
    fixture.reopen();
    check(&fixture.begin());
}

#[test]
fn processes_take_turns_and_see_each_others_commits() {
    let fixture = Fixture::new();
    let table = fixture.create(&keyed(Contention::Row), rows([1]));
    let (ours, theirs) = (fixture.begin(), Store::new(fixture.folder.path()).connect(fixture.job.clone()));
    insert(&ours, table, rows([2])).unwrap();
    assert_eq!(ours.reserve(&item(), "c", 5), Ok(0));
    after(|| theirs.begin(), || ours.commit()).unwrap();
    insert(&theirs, table, rows([3])).unwrap();
    assert_eq!(theirs.reserve(&item(), "c", 1), Ok(5));
    after(|| ours.begin(), || theirs.commit()).unwrap();
    assert!(matches!(insert(&ours, table, rows([3])), Err(Fault::Duplicate { .. })));
    assert_eq!((numbers(&ours, table), ours.reserve(&item(), "c", 1)), (vec![1, 2, 3], Ok(6)));
}
