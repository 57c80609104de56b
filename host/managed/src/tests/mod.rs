//! Tests of the whole crate, in which files are far lighter and checkpoints far more frequent than in use.

mod concurrency;
mod guards;
mod model;
mod plans;
mod publishing;
mod storage;

use crate::{Connection, Holder, Store};
use arrow::array::RecordBatch;
use muslin_columnar::Source as _;
use muslin_engine::Context;
use muslin_lake::{Directory, Staging};
use parking_lot::Mutex;
use relational::collation::Collation;
use relational::plan::{Field, Plan};
use relational::store::{
    Connection as _, Contention, Destination, Fault, Result, Space, Step, StoredColumn, TableDefinition, TableId,
    UniqueKey, Write,
};
use relational::{Type, Value};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

const DAY: i64 = 86_400_000_000;

type Row = Vec<Value>;

struct Fixture {
    store: Arc<Store>,
    job: Arc<Job>,
    folder: tempfile::TempDir,
}

struct Job {
    cx: Mutex<Context>,
    time: AtomicI64,
    forbidden: Mutex<Option<(&'static str, bool)>>,
    delivered: Mutex<Vec<RecordBatch>>,
}

impl Holder for Job {
    fn context(&self) -> Context {
        self.cx.lock().clone()
    }

    fn now(&self) -> i64 {
        self.time.load(Ordering::Relaxed)
    }

    fn permit(&self, item: &str, is_change: bool) -> Result<()> {
        match *self.forbidden.lock() {
            Some((other, may_read)) if other == item && (is_change || !may_read) => Err(Fault::Denied(item.into())),
            _ => Ok(()),
        }
    }

    fn deliver(&self, batch: RecordBatch) -> Result<()> {
        self.delivered.lock().push(batch);
        Ok(())
    }
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let staging = Staging::open(&folder.path().join("staging")).unwrap();
        let cx = Mutex::new(Context { staging, cancellation: Default::default(), runtime: RUNTIME.handle().clone() });
        let (forbidden, delivered) = Default::default();
        let job = Arc::new(Job { cx, time: (20_000 * DAY).into(), forbidden, delivered });
        Self { store: Store::new(folder.path()), job, folder }
    }

    fn connect(&self) -> Connection {
        self.store.connect(self.job.clone())
    }

    fn begin(&self) -> Connection {
        let connection = self.connect();
        connection.begin().unwrap();
        connection
    }

    /// Commits, at a later time than before.
    fn transact<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> T {
        let connection = self.begin();
        let outcome = work(&connection).unwrap();
        self.pass(1);
        connection.commit().unwrap();
        outcome
    }

    fn create(&self, definition: &TableDefinition, rows: Vec<Row>) -> TableId {
        self.transact(|it| it.create_table(&item(), definition).inspect(|table| _ = insert(it, *table, rows).unwrap()))
    }

    fn pass(&self, microseconds: i64) {
        self.job.time.fetch_add(microseconds, Ordering::Relaxed);
    }

    fn rest(&self) {
        while self.store.chores.lock().is_running {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn reopen(&mut self) {
        self.rest();
        self.store = Store::new(self.folder.path());
    }

    fn files(&self) -> usize {
        self.rest();
        self.folder.path().join("managed").read_dir().map_or(0, Iterator::count)
    }

    fn directory(&self, name: &str) -> Directory {
        Directory::open(self.folder.path(), "data", &self.job.context().staging).unwrap().child(name).unwrap()
    }
}

fn item() -> Space {
    Space::Item("a".into())
}

fn column(id: u32, name: &str, data_type: Type) -> StoredColumn {
    StoredColumn { id, name: name.into(), data_type }
}

/// A number and a text.
fn plain(contention: Contention) -> TableDefinition {
    let columns = vec![column(1, "n", Type::Int64), column(2, "t", Type::Text)];
    TableDefinition { columns, unique: Vec::new(), contention, published_as: None }
}

/// Likewise, with a key on the number.
fn keyed(contention: Contention) -> TableDefinition {
    let key = UniqueKey { name: "pk".into(), columns: vec![(1, None)], skips_nulls: false };
    TableDefinition { unique: vec![key], ..plain(contention) }
}

fn row(number: i64) -> Row {
    vec![number.into(), format!("the text of row {number}").into()]
}

fn rows(numbers: impl IntoIterator<Item = i64>) -> Vec<Row> {
    numbers.into_iter().map(row).collect()
}

fn columns_of(connection: &Connection, table: TableId) -> Result<Vec<(u32, Type)>> {
    Ok(connection.state.lock().view.find(table, false)?.shape.columns.clone())
}

/// With each row's id last.
fn read_at(connection: &Connection, table: TableId, as_of: Option<i64>) -> Result<Vec<Row>> {
    let view = connection.state.lock().view.clone();
    let found = view.find(table, false)?;
    let fields = found.shape.columns.iter().map(|(id, data_type)| (Field::Stored(*id), *data_type));
    let fields = Vec::from_iter(fields.chain([(Field::RowId, Type::Int64)]));
    let batches = view.version(&found, as_of)?.scan(&found.shape.columns).scan(&fields)?.into_iter().flatten();
    Ok(batches.map(|batch| muslin_columnar::rows(&batch?)).collect::<Result<Vec<_>>>()?.concat())
}

fn number(value: &Value) -> i64 {
    let Value::Integer(number) = value else { return i64::MIN };
    *number
}

/// The first column, in the order of the scan.
fn numbers(connection: &Connection, table: TableId) -> Vec<i64> {
    read_at(connection, table, None).unwrap().iter().map(|row| number(&row[0])).collect()
}

fn finish(connection: &Connection, plan: Plan, destination: Destination) -> Result<u64> {
    match connection.execute(plan, destination)?.step()? {
        Step::Done(count) => Ok(count),
        other => Err(Fault::Failed(format!("{other:?}"))),
    }
}

/// One statement that deletes the rows with these ids, and adds others.
fn write(connection: &Connection, table: TableId, deleted: &[Value], added: Vec<Row>) -> Result<u64> {
    let types = columns_of(connection, table)?.into_iter().map(|column| column.1);
    let columns = Vec::from_iter((0..).zip(types.chain([Type::Int64, Type::Boolean])));
    let width = columns.len() as u32 - 2;
    let deleted = deleted.iter().map(|id| [vec![Value::Null; width as usize], vec![id.clone(), false.into()]].concat());
    let rows = deleted.chain(added.into_iter().map(|row| [row, vec![Value::Null, true.into()]].concat())).collect();
    let write = Write { table, delete: Some(width), insert: (0..width).collect(), insert_if: Some(width + 1) };
    finish(connection, Plan::Values { columns, rows }, Destination::Table(write))
}

fn insert(connection: &Connection, table: TableId, rows: Vec<Row>) -> Result<u64> {
    write(connection, table, &[], rows)
}

fn ids(connection: &Connection, table: TableId, is_wanted: impl Fn(i64) -> bool) -> Vec<Value> {
    let rows = read_at(connection, table, None).unwrap().into_iter();
    rows.filter(|row| is_wanted(number(&row[0]))).filter_map(|mut row| row.pop()).collect()
}

fn delete(connection: &Connection, table: TableId, is_wanted: impl Fn(i64) -> bool) -> Result<u64> {
    write(connection, table, &ids(connection, table, is_wanted), Vec::new())
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, part: &str) {
    let fault = outcome.err();
    assert!(matches!(&fault, Some(Fault::Failed(message)) if message.contains(part)), "{fault:?}");
}
