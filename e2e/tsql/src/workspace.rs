//! Databases in a temporary directory, and connections to them.

use crate::Result;
use crate::platform::Native;
use case_files::{Engine, Mailbox};
use parking_lot::Mutex;
use relational::session::{self, Event, Request};
use std::rc::Rc;
use std::sync::Arc;
use tsql_catalog::Edition;
use tsql_session::{DatabaseItem, Login, Session};
use tsql_values::CollationName;

pub struct Workspace {
    pub databases: Mutex<Vec<DatabaseItem>>,
    pub engine: Engine,
}

pub struct Client {
    session: Session,
    mailbox: Arc<Mailbox>,
}

impl Workspace {
    pub fn new() -> Result<Arc<Self>> {
        Ok(Arc::new(Self { databases: Mutex::default(), engine: Engine::new()? }))
    }

    pub fn add(&self, name: &str, edition: &str) -> Result<()> {
        let (edition, collation) = match edition {
            "warehouse" => (Edition::Warehouse, CollationName::BINARY),
            "warehouse-ci" => (Edition::Warehouse, CollationName::CASE_INSENSITIVE),
            "database" => (Edition::SqlDatabase, CollationName::SQL_DEFAULT),
            other => return Err(format!("there is no edition `{other}`").into()),
        };
        self.databases.lock().push(DatabaseItem {
            id: name.into(),
            name: name.into(),
            edition,
            collation,
            mirrors: None,
        });
        Ok(())
    }

    /// With no viewer's name, it signs in as an administrator.
    pub fn connect(self: &Arc<Self>, database: &str, viewer: Option<&str>) -> Result<Client> {
        let item = self.databases.lock().iter().find(|it| it.name == database).cloned();
        let item = item.ok_or_else(|| format!("there is no database `{database}`"))?;
        let name = viewer.unwrap_or("admin").to_owned();
        let login = Login { id: name.clone(), name, groups: Vec::new(), has_control: viewer.is_none() };
        let (connection, mailbox) = self.engine.connect();
        let platform =
            Native { connection, mailbox: mailbox.clone(), login, edition: item.edition, workspace: self.clone() };
        let client =
            session::Client { application: "tsql-cases".into(), host_name: "localhost".into(), language: None };
        let session = Session::open(Rc::new(platform), item, client).map_err(|it| it.to_string())?;
        mailbox.events.lock().clear();
        Ok(Client { session, mailbox })
    }
}

impl Client {
    pub fn run(&self, batch: &str) -> Vec<Event> {
        self.perform(Request::Run(batch.into()))
    }

    pub fn perform(&self, request: Request) -> Vec<Event> {
        self.session.perform(request);
        std::mem::take(&mut self.mailbox.events.lock())
    }
}
