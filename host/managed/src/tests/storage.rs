use super::*;

fn segments(connection: &Connection, table: TableId) -> usize {
    connection.state.lock().view.find(table, false).unwrap().rows().0.len()
}

/// A column of each type, with its two ends and a null.
pub fn every_type() -> (TableDefinition, Vec<Row>) {
    let offset = Value::offset_timestamp;
    let columns: [(Type, Value, Value); 16] = [
        (Type::Boolean, false.into(), true.into()),
        (Type::UInt8, 0.into(), 255.into()),
        (Type::Int16, (-32_768).into(), 32_767.into()),
        (Type::Int32, i32::MIN.into(), i32::MAX.into()),
        (Type::Int64, i64::MIN.into(), i64::MAX.into()),
        (Type::Float32, (-1.5).into(), 2.25.into()),
        (Type::Float64, (-0.1).into(), 1e300.into()),
        (Type::Decimal(5, 2), Value::Wide(-99_999), Value::Wide(99_999)),
        (Type::Decimal(38, 0), Value::Wide(1 - 10_i128.pow(38)), Value::Wide(10_i128.pow(38) - 1)),
        (Type::Text, "".into(), "a text that is too long for a view ".into()),
        (Type::Binary, vec![].into(), vec![255; 20].into()),
        (Type::Guid, Vec::from_iter(0..16).into(), vec![255; 16].into()),
        (Type::Date, (-719_162).into(), 2_932_896.into()),
        (Type::Time, 0.into(), 863_999_999_999_i64.into()),
        (Type::Timestamp, (-621_355_968_000_000_000_i64).into(), 2_534_023_007_999_999_999_i64.into()),
        (Type::OffsetTimestamp, offset(-1, -840), offset(10, 840)),
    ];
    let named = (0..).zip(&columns).map(|(id, (data_type, ..))| column(id, &format!("c {id}"), *data_type)).collect();
    let (low, high) = columns.into_iter().map(|(_, low, high)| (low, high)).unzip();
    (TableDefinition { columns: named, ..plain(Contention::Table) }, vec![low, high, vec![Value::Null; 16]])
}

#[test]
fn every_type_comes_back_from_the_log_and_from_a_file() {
    let (mut fixture, (definition, rows)) = (Fixture::new(), every_type());
    for (count, files) in [(3, 0), (9000, 2)] {
        let rows = Vec::from_iter(rows.iter().cycle().take(count).cloned());
        let table = fixture.create(&definition, rows.clone());
        fixture.reopen();
        let it = fixture.begin();
        assert!(read_at(&it, table, None).unwrap().iter().map(|row| &row[..16]).eq(&rows));
        assert_eq!(fixture.files(), files);
    }
}

#[test]
fn statistics_add_up_over_segments() {
    let fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Table), rows(5..20_000));
    let it = fixture.begin();
    let statistics = |id| {
        let view = it.state.lock().view.clone();
        let found = view.find(table, false).unwrap();
        view.version(&found, None).unwrap().scan(&found.shape.columns).statistics(Field::Stored(id)).unwrap()
    };
    assert!(statistics(1).has_no_nulls && statistics(2).is_trimmed);
    insert(&it, table, vec![vec![Value::Null, "padded ".into()], vec![(-1).into(), Value::Null]]).unwrap();
    assert!(!statistics(1).has_no_nulls && !statistics(2).is_trimmed);
    assert_eq!(statistics(1).range, Some(((-1).into(), 19_999.into())));
    assert!([1, 2].iter().all(|id| (18_000..20_000).contains(&statistics(*id).distinct.unwrap())));
}

#[test]
fn single_rows_end_up_in_few_segments_in_order_with_the_same_ids() {
    let mut fixture = Fixture::new();
    let table = fixture.create(&keyed(Contention::Row), rows([0]));
    let first = ids(&fixture.begin(), table, |_| true);
    (1..400).for_each(|n| _ = fixture.transact(|it| insert(it, table, rows([n]))));
    fixture.transact(|it| {
        (400..1400).try_for_each(|n| insert(it, table, rows([n])).map(drop))?;
        Ok(segments(it, table)).inspect(|segments| assert!(*segments < 40))
    });
    fixture.reopen();
    let it = fixture.begin();
    assert_eq!((numbers(&it, table), ids(&it, table, |n| n == 0)), (Vec::from_iter(0..1400), first));
    assert!(segments(&it, table) < 20 && fixture.files() < 15);
}

#[test]
fn a_file_stays_while_history_a_clone_or_a_reader_needs_it() {
    let mut fixture = Fixture::new();
    let definition = plain(Contention::Table);
    let (table, created) = (fixture.create(&definition, rows(0..500)), fixture.job.now());
    fixture.transact(|it| it.truncate_table(table));
    assert_eq!(fixture.files(), 1);
    assert_fails(read_at(&fixture.begin(), table, Some(created - 1)), "did not exist at 2024-10-04 00:00:00 UTC");
    let clone = fixture.transact(|it| it.clone_table(table, Some(created), &definition));
    fixture.transact(|it| it.drop_table(table));
    fixture.reopen();
    let reader = fixture.begin();
    fixture.transact(|it| it.truncate_table(clone));
    fixture.rest();
    fixture.pass(31 * DAY);
    fixture.transact(|it| it.put(&item(), "key", None));
    assert_eq!((numbers(&reader, clone).len(), fixture.files()), (500, 1));
    assert_fails(read_at(&reader, clone, Some(created + 2)), "30 days");
    drop(reader);
    assert_eq!(fixture.files(), 0);
}

#[test]
fn a_file_that_no_commit_names_is_removed() {
    let mut fixture = Fixture::new();
    let table = fixture.create(&plain(Contention::Table), rows(0..500));
    let loser = fixture.begin();
    insert(&loser, table, rows(0..500)).and_then(|_| delete(&loser, table, |n| n == 0)).unwrap();
    fixture.transact(|it| delete(it, table, |n| n == 1));
    assert!(loser.commit().is_err());
    assert_eq!(fixture.files(), 1);
    std::fs::write(fixture.folder.path().join(format!("managed/{}.parquet", uuid::Uuid::new_v4())), "").unwrap();
    fixture.reopen();
    assert_eq!((numbers(&fixture.begin(), table).len(), fixture.files()), (499, 1));
}

#[test]
fn a_key_follows_its_collation_and_its_rule_for_nulls() {
    let fixture = Fixture::new();
    let it = fixture.begin();
    let offset = Value::offset_timestamp;
    for (data_type, collation, skips_nulls, pair, are_alike) in [
        (Type::Text, Some(Collation::IGNORING_CASE), false, ["É".into(), "é ".into()], true),
        (Type::Text, Some(Collation::IGNORING_CASE), false, ["e".into(), "é".into()], false),
        (Type::Text, Some(Collation::Binary), false, ["a".into(), "A".into()], false),
        (Type::Text, None, false, [Value::Null, "".into()], false),
        (Type::Text, None, false, [Value::Null, Value::Null], true),
        (Type::Text, None, true, [Value::Null, Value::Null], false),
        (Type::Float64, None, false, [0.0.into(), (-0.0).into()], true),
        (Type::OffsetTimestamp, None, false, [offset(5, 60), offset(5, 0)], true),
    ] {
        let mut definition = TableDefinition { columns: vec![column(1, "c", data_type)], ..plain(Contention::Row) };
        let rows = Vec::from(pair.map(|value| vec![value]));
        let late = it.create_table(&item(), &definition).unwrap();
        insert(&it, late, rows.clone()).unwrap();
        definition.unique = vec![UniqueKey { name: "k".into(), columns: vec![(1, collation)], skips_nulls }];
        let early = it.create_table(&item(), &definition).unwrap();
        let expected = |table| are_alike.then(|| Fault::Duplicate { table, key: "k".into(), values: rows[1].clone() });
        assert_eq!(insert(&it, early, rows.clone()).err(), expected(early));
        assert_eq!(it.alter_table(late, &definition).err(), expected(late));
    }
}

#[test]
fn no_number_is_given_twice_and_only_a_step_back_is_undone() {
    let mut fixture = Fixture::new();
    for space in [Space::Temporary, item()] {
        let it = fixture.begin();
        assert_eq!(it.reserve(&space, "c", 10), Ok(0));
        it.set_counter(&space, "c", Some(20)).and_then(|()| it.set_counter(&space, "c", None)).unwrap();
        assert_eq!([it.reserve(&space, "c", 2), it.reserve(&space, "c", 1)], [Ok(0), Ok(2)]);
        it.roll_back().and_then(|()| it.begin()).unwrap();
        assert_eq!(it.reserve(&space, "c", 1), Ok(20));
        it.set_counter(&space, "c", Some(-5)).and_then(|()| it.commit()).unwrap();
        assert_eq!(it.reserve(&space, "c", 1), Ok(-5));
        assert_eq!(it.reserve(&space, "c", u64::MAX), Err(Fault::Overflow(Type::Int64)));
    }
    let undone = fixture.begin().create_table(&item(), &plain(Contention::Row)).unwrap();
    fixture.reopen();
    assert_eq!(fixture.connect().reserve(&item(), "c", 1), Ok(-4));
    assert!(fixture.create(&plain(Contention::Row), Vec::new()) > undone);
}
