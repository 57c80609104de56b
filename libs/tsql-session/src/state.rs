//! What lasts from one request to the next.

use crate::bulk::BulkInsert;
use crate::catalog::Catalog;
use crate::cursor::Cursors;
use crate::flow::Jump;
use crate::modules::Modules;
use crate::options::Options;
use crate::output::Output;
use crate::procedures::Prepared;
use crate::transaction::Transaction;
use crate::{Attachment, DatabaseItem, Login, Platform};
use relational::session::{Client, Event};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use tsql_catalog::ObjectId;
use tsql_values::{Result, Settings, SqlError, SqlType, Value};

/// The ids of a database and of an object in it.
pub type ObjectKey = (i32, ObjectId);

pub struct State {
    pub platform: Rc<dyn Platform>,
    pub client: Client,
    pub login: Login,
    /// The login's, as of the request under way, since a role can change while a session is open.
    pub has_control: Cell<bool>,
    /// `@@SPID`.
    pub id: i16,
    /// The database that it opened in, and the one that `USE` has chosen since.
    pub home: Rc<DatabaseItem>,
    pub current: RefCell<Rc<DatabaseItem>>,
    pub options: RefCell<Options>,
    pub transaction: Transaction,
    pub catalog: Catalog,
    pub modules: Modules,
    pub output: Output,
    pub registers: Registers,
    pub cursors: Cursors,
    pub prepared: Prepared,
    pub offered: RefCell<HashMap<String, Attachment>>,
    pub bulk_insert: RefCell<Option<BulkInsert>>,
    pub defers_binding: Cell<bool>,
    /// Of the statement under way, made when it first asks.
    pub settings: RefCell<Option<Rc<Settings>>>,
    /// The Delta tables and files that the statements under way have attached, the former with their objects.
    pub attachments: RefCell<Vec<(Option<ObjectKey>, Attachment)>>,
    /// A jump out of a trigger or an `INSERT ... EXEC`, while an error stands in for it.
    pub pending_jump: RefCell<Option<Jump>>,
}

/// What the `@@` variables and the session's functions read.
#[derive(Default)]
pub struct Registers {
    pub row_count: Cell<u64>,
    pub error: Cell<i32>,
    pub identity: Cell<Option<i64>>,
    /// `SCOPE_IDENTITY` of batches, which are one scope in this.
    pub batch_identity: Cell<Option<i64>>,
    pub fetch_status: Cell<i32>,
    pub cursor_rows: Cell<i32>,
    /// The `TRY` blocks that are under way, in all scopes.
    pub tries: Cell<u32>,
    /// The error of each `CATCH` block that is under way.
    pub caught: RefCell<Vec<SqlError>>,
    /// The triggers that are under way.
    pub triggers: RefCell<Vec<ObjectId>>,
    pub context_info: RefCell<Option<Vec<u8>>>,
    pub context: RefCell<HashMap<String, ContextValue>>,
}

#[derive(Clone)]
pub struct ContextValue {
    pub data_type: SqlType,
    pub value: Value,
    pub is_read_only: bool,
}

impl State {
    pub fn new(platform: Rc<dyn Platform>, home: Rc<DatabaseItem>, client: Client) -> Result<Rc<Self>> {
        // SQL Server keeps the first 50 for itself.
        let id = 51 + (platform.random()() % 32_000) as i16;
        Self::with_id(platform, home, client, id)
    }

    fn with_id(platform: Rc<dyn Platform>, home: Rc<DatabaseItem>, client: Client, id: i16) -> Result<Rc<Self>> {
        let mut settings = Settings::new(home.collation, platform.random());
        if let Some(language) = client.language.as_deref().filter(|it| !it.is_empty()) {
            settings.set_language(language)?;
        }
        Ok(Rc::new(Self {
            login: platform.login(),
            has_control: Cell::new(platform.login().has_control),
            platform,
            client,
            id,
            current: RefCell::new(home.clone()),
            options: RefCell::new(Options::new(settings)),
            transaction: Transaction::default(),
            catalog: Catalog::new(&home),
            home,
            modules: Modules::default(),
            output: Output::default(),
            registers: Registers::default(),
            cursors: Cursors::default(),
            prepared: Prepared::default(),
            offered: RefCell::default(),
            bulk_insert: RefCell::default(),
            defers_binding: Cell::new(false),
            settings: RefCell::default(),
            attachments: RefCell::default(),
            pending_jump: RefCell::default(),
        }))
    }

    /// Undoes all that the session has done to its connection, and gives the state that it opened with.
    pub fn renewed(&self, is_call: bool) -> Result<Rc<Self>> {
        self.roll_back_all()?;
        self.drop_temporaries(None)?;
        self.set_patience(None)?;
        if self.current.borrow().id != self.home.id {
            self.announce(&self.home)?;
        }
        if is_call {
            self.emit(Event::Entered)?;
            self.emit(Event::Returned(Some(0)))?;
        }
        let renewed = Self::with_id(self.platform.clone(), self.home.clone(), self.client.clone(), self.id)?;
        renewed.catalog.inherit(&self.catalog);
        Ok(renewed)
    }

    pub fn announce(&self, database: &DatabaseItem) -> Result<()> {
        self.emit(Event::Database { name: database.name.clone(), collation: database.collation.to_string() })
    }
}
