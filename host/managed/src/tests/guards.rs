use super::*;

#[test]
fn a_write_that_does_not_fit_changes_nothing() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Row), rows([1]));
    let it = fixture.begin();
    let id = ids(&it, table, |_| true).remove(0);
    assert_fails(write(&it, table, &[id.clone(), id], rows([2])), "twice");
    assert_fails(write(&it, table, &[(-1).into()], rows([2])), "no row");
    assert_fails(insert(&it, table, vec![vec!["1".into(), "a".into()]]), "not a value");
    assert_fails(insert(&it, table, vec![vec![1.into()]]), "does not have");
    assert_fails(insert(&it, table + 1, rows([2])), "no table");
    let plan = Plan::Values { columns: vec![(0, Type::Int64), (1, Type::Text)], rows: rows([2]) };
    for (insert, delete, part) in
        [(vec![1, 0], None, "types"), (vec![], Some(1), "types"), (vec![0, 2], None, "column")]
    {
        assert_fails(
            finish(&it, plan.clone(), Destination::Table(Write { table, delete, insert, insert_if: None })),
            part,
        );
    }
    assert_eq!(numbers(&it, table), [1]);
}

#[test]
fn a_definition_must_be_sound_and_follow_from_the_last() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Row), rows([1]));
    let it = fixture.begin();
    let with = |columns: &[(u32, Type)]| TableDefinition {
        columns: columns.iter().map(|(id, data_type)| column(*id, "c", *data_type)).collect(),
        ..keyed(Contention::Row)
    };
    it.alter_table(table, &with(&[(1, Type::Int64)])).unwrap();
    for (columns, part) in [
        (&[(1, Type::Int64), (2, Type::Text)][..], "dropped"),
        (&[(1, Type::Int64), (1, Type::Int64)], "another"),
        (&[(1, Type::Int64), (3, Type::Decimal(39, 0))], "no such type"),
        (&[(1, Type::Text)], "cannot change"),
        (&[(3, Type::Text)], "the key"),
        (&[], "needs a column"),
    ] {
        assert_fails(it.alter_table(table, &with(columns)), part);
        assert_fails(it.clone_table(table, None, &with(columns)), part);
    }
}

#[test]
fn a_table_is_checked_against_its_own_item() {
    let mut fixture = Fixture::new();
    let definition = plain(Contention::Row);
    let table = fixture.create(&definition, rows([1]));
    fixture.reopen();
    let (it, denied) = (fixture.begin(), Some(Fault::Denied("a".into())));
    *fixture.job.forbidden.lock() = Some(("a", false));
    assert_eq!([it.count_rows(table).err(), it.keys(&item()).err()], [denied.clone(), denied.clone()]);
    *fixture.job.forbidden.lock() = Some(("a", true));
    assert_eq!(it.count_rows(table), Ok(1));
    let changes = [
        insert(&it, table, rows([2])).err(),
        it.truncate_table(table).err(),
        it.drop_table(table).err(),
        it.alter_table(table, &definition).err(),
        it.clone_table(table, None, &definition).err(),
        it.create_table(&item(), &definition).err(),
        it.put(&item(), "key", None).err(),
        it.reserve(&item(), "counter", 1).err(),
        it.set_counter(&item(), "counter", None).err(),
    ];
    assert!(changes.iter().all(|fault| *fault == denied));
    assert_fails(it.reserve(&Space::Item(String::new()), "tables", 1), "needs an id");
}

#[test]
fn private_and_uncommitted_tables_are_their_connections_alone() {
    let fixture = Fixture::new();
    let [ours, theirs] = [(); 2].map(|()| fixture.begin());
    let spaces = [Space::Temporary, Space::Scratch, item()];
    let tables = spaces.map(|space| ours.create_table(&space, &plain(Contention::Row)).unwrap());
    tables.into_iter().for_each(|table| assert_fails(theirs.count_rows(table), "no table"));
    ours.roll_back().and_then(|()| ours.begin()).unwrap();
    assert_eq!(tables.map(|table| ours.count_rows(table).is_ok()), [false, true, false]);
}

#[test]
fn calls_out_of_order_fail() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Row), Vec::new());
    let it = fixture.connect();
    assert_fails(it.commit(), "no transaction");
    assert_fails(it.count_rows(table), "no transaction");
    it.begin().unwrap();
    assert_fails(it.begin(), "already");
    let [first, second] = [(); 2].map(|()| it.savepoint().unwrap());
    it.roll_back_to(first).unwrap();
    assert_fails(it.release(second), "no savepoint");
    let plan = Plan::Values { columns: vec![(0, Type::Int64), (1, Type::Text)], rows: rows([1]) };
    let write = Write { table, delete: None, insert: vec![0, 1], insert_if: None };
    let mut execution = it.execute(plan, Destination::Table(write)).unwrap();
    assert_fails(execution.answer(None), "no call");
    it.commit().and_then(|()| it.begin()).unwrap();
    assert_fails(execution.step(), "transaction has ended");
    assert_fails(execution.step(), "plan has ended");
}
