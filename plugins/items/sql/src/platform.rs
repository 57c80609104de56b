//! What a T-SQL session needs from around it, in terms of the host's capabilities.

use crate::endpoint::OpenTables;
use crate::errors::{of_sql, to_sql};
use crate::{databases, files};
use plugin_data::Store;
use plugin_sdk::catalog::Item;
use plugin_sdk::rows::RowStream;
use plugin_sdk::workspaces::{self, Role};
use plugin_sdk::{Error, ErrorKind, client, clock};
use relational::session::{Client, Event};
use relational::store::{Connection, Fault};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::time::Duration;
use tsql_session::{Attachment, DatabaseItem, Login, Platform, Session};
use tsql_syntax::ast::BulkFiles;
use tsql_values::{CollationName, Result};

const TICKS_PER_MICROSECOND: i64 = 10;

/// Where a session's events go.
pub trait Sink {
    fn emit(&self, event: Event) -> Result<()>;

    /// Whether the engine may send the rows of the result that has just begun to the host's client, past `emit`.
    fn streams_rows(&self) -> bool {
        false
    }
}

/// Hands events to the host: to a session's client, or in a connector's `read` to its reader.
pub struct ToClient;

impl Sink for ToClient {
    fn emit(&self, event: Event) -> Result<()> {
        client::emit(&relational::encode(&event).map_err(|error| to_sql(Error::failed(error)))?).map_err(to_sql)
    }

    fn streams_rows(&self) -> bool {
        true
    }
}

#[derive(Default)]
pub struct Collector(RefCell<Vec<Event>>);

impl Collector {
    pub fn take(&self) -> Vec<Event> {
        self.0.take()
    }
}

impl Sink for Collector {
    fn emit(&self, event: Event) -> Result<()> {
        self.0.borrow_mut().push(event);
        Ok(())
    }
}

/// One connection to the managed tables, for a session with one item.
pub struct Sandbox {
    item: Item,
    store: Store,
    sink: Rc<dyn Sink>,
    is_owner: bool,
    /// The item, if its project is being applied.
    unprepared: OnceCell<DatabaseItem>,
    /// When, in job time, the request under way counts as cancelled.
    deadline: Cell<Option<i64>>,
}

impl Sandbox {
    /// With the rights of the job's principal.
    pub fn new(item: &Item, sink: Rc<dyn Sink>) -> plugin_sdk::Result<Rc<Self>> {
        Self::connect(item, sink, false)
    }

    /// With all rights in the database, so that whoever first uses an item can have its project applied.
    pub fn as_owner(item: &Item, sink: Rc<dyn Sink>) -> plugin_sdk::Result<Rc<Self>> {
        Self::connect(item, sink, true)
    }

    fn connect(item: &Item, sink: Rc<dyn Sink>, is_owner: bool) -> plugin_sdk::Result<Rc<Self>> {
        Ok(Rc::new(Self {
            item: item.clone(),
            store: Store::connect()?,
            sink,
            is_owner,
            unprepared: OnceCell::new(),
            deadline: Cell::new(None),
        }))
    }

    /// Has the item prepared first.
    pub fn open(self: &Rc<Self>, client: Client) -> plugin_sdk::Result<Session> {
        Session::open(self.clone(), databases::ready(&self.item)?, client).map_err(of_sql)
    }

    pub fn open_unprepared(self: &Rc<Self>, collation: CollationName) -> plugin_sdk::Result<Session> {
        let database = databases::with_collation(&self.item, collation)?;
        Session::open(self.clone(), self.unprepared.get_or_init(|| database).clone(), Client::default()).map_err(of_sql)
    }

    pub fn limit_time(&self, timeout: Duration) {
        let ticks = i64::try_from(timeout.as_micros()).ok().and_then(|it| it.checked_mul(TICKS_PER_MICROSECOND));
        self.deadline.set(ticks.and_then(|ticks| self.now().checked_add(ticks)));
    }

    pub fn attach_rows(&self, rows: RowStream) -> plugin_sdk::Result<Attachment> {
        self.store.attach_rows(rows).map(attachment).map_err(|fault| of_sql(fault.into()))
    }

    fn find(&self, name: &str) -> plugin_sdk::Result<Option<DatabaseItem>> {
        let found = databases::find(&self.item, name)?;
        let Some(own) = self.unprepared.get() else { return found.as_ref().map(databases::ready).transpose() };
        match found {
            Some(item) if item.id == own.id => Ok(Some(own.clone())),
            // The catalog does not yet have an item that is being created.
            None => Ok(Some(own.clone()).filter(|_| name.eq_ignore_ascii_case(&self.item.name))),
            // Its project may in turn need this one, or be faulty, and neither stops this one.
            Some(item) => match databases::ready(&item) {
                Err(error) if error.kind != ErrorKind::Cancelled => databases::as_it_is(&item).map(Some),
                ready => ready.map(Some),
            },
        }
    }
}

fn attachment((id, columns): plugin_data::Attachment) -> Attachment {
    Attachment { id, columns }
}

fn open_tables(endpoint: &DatabaseItem) -> Result<Option<OpenTables>> {
    workspaces::item(&endpoint.id).and_then(|item| OpenTables::of(&item)).map_err(to_sql)
}

impl Platform for Sandbox {
    fn store(&self) -> &dyn Connection {
        &self.store
    }

    fn emit(&self, event: Event) -> Result<()> {
        self.sink.emit(event)
    }

    fn streams_rows(&self) -> bool {
        self.sink.streams_rows()
    }

    fn check(&self) -> Result<()> {
        let is_late = self.deadline.get().is_some_and(|deadline| self.now() >= deadline);
        if is_late || client::is_cancelled() { Err(Fault::Cancelled.into()) } else { Ok(()) }
    }

    fn now(&self) -> i64 {
        clock::now().timestamp_micros() * TICKS_PER_MICROSECOND
    }

    fn sleep(&self, ticks: i64) -> Result<()> {
        let ticks = self.deadline.get().map_or(ticks, |deadline| ticks.min(deadline - self.now()));
        clock::sleep(Duration::from_micros((ticks / TICKS_PER_MICROSECOND).try_into().unwrap_or(0))).map_err(to_sql)?;
        self.check()
    }

    fn random(&self) -> fn() -> u64 {
        plugin_sdk::random
    }

    fn login(&self) -> Login {
        let caller = workspaces::caller(&self.item.workspace_id).ok();
        let has_control = self.is_owner || caller.as_ref().is_some_and(|it| it.role >= Some(Role::Contributor));
        let (name, id, groups) = caller.map(|it| (it.name, it.id, it.groups)).unwrap_or_default();
        Login { name, id, groups, has_control }
    }

    fn database(&self, name: &str) -> Result<Option<DatabaseItem>> {
        self.find(name).map_err(to_sql)
    }

    fn databases(&self) -> Result<Vec<DatabaseItem>> {
        databases::beside(&self.item).and_then(|items| items.iter().map(databases::as_it_is).collect()).map_err(to_sql)
    }

    fn open_tables(&self, endpoint: &DatabaseItem) -> Result<Vec<(String, String)>> {
        let Some(tables) = open_tables(endpoint)? else { return Ok(Vec::new()) };
        Ok(tables.all().map_err(to_sql)?.into_iter().map(|table| (table.schema, table.name)).collect())
    }

    fn attach_table(&self, endpoint: &DatabaseItem, schema: &str, name: &str) -> Result<Attachment> {
        let tables =
            open_tables(endpoint)?.ok_or_else(|| Fault::Failed(format!("`{}` has no tables", endpoint.name)))?;
        Ok(attachment(self.store.attach_table(&tables.folder(schema, name).map_err(to_sql)?)?))
    }

    fn attach_files(&self, bulk: &BulkFiles, is_copy: bool) -> Result<Attachment> {
        Ok(attachment(self.store.attach_rows(files::read(&self.item, bulk, is_copy)?)?))
    }

    fn detach(&self, id: u32) {
        self.store.detach(id);
    }
}
