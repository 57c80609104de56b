use super::*;
use muslin_engine::delta;

pub fn read(fixture: &Fixture, table: &Directory) -> Vec<Row> {
    let it = fixture.connect();
    let (id, columns) = it.attach_table(table).unwrap();
    let fields = Vec::from_iter((0..).zip(columns).map(|(id, (_, data_type))| (Field::Stored(id), data_type)));
    let parts = it.attachments.source(&fixture.job.context(), id, false).unwrap().scan(&fields).unwrap();
    parts.into_iter().flatten().flat_map(|batch| muslin_columnar::rows(&batch.unwrap()).unwrap()).collect()
}

fn at(folder: &str) -> TableDefinition {
    TableDefinition { published_as: Some(folder.into()), ..plain(Contention::Table) }
}

/// Returns the data files under the root.
fn publish(fixture: &Fixture) -> Vec<String> {
    let root = fixture.directory("Tables");
    fixture.store.publish(&fixture.job.context(), "a", &root).unwrap();
    let paths = root.entries("", true).unwrap_or_default().into_iter().map(|entry| entry.path);
    paths.filter(|path| path.ends_with("snappy.parquet")).collect()
}

fn version(fixture: &Fixture, folder: &str) -> Option<u64> {
    let table = fixture.directory("Tables").child(folder).unwrap();
    delta::describe(&fixture.job.context(), &table).unwrap().map(|description| description.version)
}

#[test]
fn types_become_those_of_delta() {
    let (fixture, (definition, mut rows)) = (Fixture::new(), storage::every_type());
    fixture.create(&TableDefinition { published_as: Some("s/t".into()), ..definition }, rows.clone());
    publish(&fixture);
    rows[0][11] = vec![3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15].into();
    (rows[0][13], rows[1][13]) = ("00:00:00.000000".into(), "23:59:59.999999".into());
    (rows[1][14], rows[0][15], rows[1][15]) = (2_534_023_007_999_999_990_i64.into(), (-10).into(), 10.into());
    assert_eq!(read(&fixture, &fixture.directory("Tables/s/t")), rows);
}

#[test]
fn only_what_has_changed_is_written() {
    let mut fixture = Fixture::new();
    assert!(publish(&fixture).is_empty() && !fixture.store.exists());
    let table = fixture.create(&at("s/t"), rows(0..500));
    let first = publish(&fixture);
    fixture.reopen();
    fixture.transact(|it| it.put(&item(), "key", None));
    assert_eq!((publish(&fixture), version(&fixture, "s/t")), (first.clone(), Some(0)));
    fixture.transact(|it| insert(it, table, rows([500])));
    assert_eq!((publish(&fixture).len(), version(&fixture, "s/t")), (2, Some(1)));
    fixture.transact(|it| it.alter_table(table, &at("other/u")));
    assert!(publish(&fixture).contains(&first[0].replace("s/t", "other/u")));
    assert_eq!(
        (version(&fixture, "other/u"), fixture.directory("Tables/s").entry("").unwrap().is_none()),
        (Some(1), true)
    );
    fixture.transact(|it| it.drop_table(table).and_then(|()| it.create_table(&item(), &at("other/u"))));
    publish(&fixture);
    assert_eq!((version(&fixture, "other/u"), read(&fixture, &fixture.directory("Tables/other/u"))), (Some(2), vec![]));
}

#[test]
fn a_name_that_cannot_be_published_holds_up_no_other() {
    let fixture = Fixture::new();
    let names = ["s/t", "s/T", "S/u", "s/t/inner", "s", "../out", "s/", &"x".repeat(300), "s/u"];
    let tables = names.map(|name| fixture.create(&at(name), rows([1])));
    let folders = || Vec::from_iter(publish(&fixture).iter().map(|path| path[..3].to_owned()));
    assert_eq!(folders(), ["s/t", "s/u"]);
    fixture.transact(|it| it.drop_table(tables[0]));
    assert_eq!(folders(), ["s/T", "s/u"]);
}

#[test]
fn each_of_many_callers_sees_its_own_commit() {
    let fixture = Fixture::new();
    let table = fixture.create(&at("s/t"), Vec::new());
    std::thread::scope(|scope| {
        for first in [0, 100, 200] {
            let fixture = &fixture;
            scope.spawn(move || {
                for n in first..first + 6 {
                    fixture.transact(|it| insert(it, table, rows([n])));
                    publish(fixture);
                    assert!(read(fixture, &fixture.directory("Tables/s/t")).contains(&row(n)));
                }
            });
        }
    });
}
