//! `databases`: SQL sessions on the call's connection.

use super::RowStream;
use crate::Capability::Databases;
use crate::bindings::wit::connection::Credentials;
use crate::bindings::wit::databases::{Host, HostSession, Reply, ResultColumn, Target};
use crate::instance::State;
use crate::signing::Token;
use muslin_databases::sql_server::SqlServerSession;
use muslin_databases::{Address, DriverSession, Login, Session};
use muslin_error::{Error, Result};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;
use wasmtime::component::Resource;

/// How long a token may take to arrive.
const TOKEN_PATIENCE: Duration = Duration::from_secs(30);

pub type DatabaseSession = Arc<Mutex<Box<dyn Session>>>;

type Handle = Resource<DatabaseSession>;

impl State {
    async fn in_session<T, F>(&mut self, handle: &Handle, work: F) -> Result<T>
    where
        T: Send + 'static,
        F: FnOnce(&mut dyn Session) -> Result<T> + Send + 'static,
    {
        let session = self.get(handle)?.clone();
        self.granted(Databases)?.blocking(move |_| work(&mut **session.lock())).await
    }
}

impl Host for State {}

impl HostSession for State {
    async fn open(&mut self, database: Option<String>, timeout_milliseconds: u64) -> Result<Handle> {
        let caller = self.granted(Databases)?;
        let given = self.connection().await?;
        let Some((given, url)) = given.as_deref().and_then(|given| Some((given, given.url()?))) else {
            return Err(Error::invalid(format!("{} has no connection that is bound to a URL", self.plugin)));
        };
        let within = |error: Error| error.within(format!("connection `{}`", given.name));
        let address = Address::new(url, database.as_deref()).map_err(within)?;
        let driver = caller.host.registry.drivers.get(url.scheme()).filter(|_| !address.is_sql_server()).cloned();
        if driver.is_none() && !address.is_sql_server() {
            return Err(within(address.missing_driver()));
        }
        let with_token = |password| Some(Login { username: String::new(), password });
        self.plugin.permit(url, given.url())?;
        caller.reach(url)?;
        let login = match caller.credentials(given).await? {
            Credentials::Anonymous => None,
            Credentials::Basic(basic) => Some(Login { username: basic.username, password: basic.password }),
            Credentials::Bearer(token) if driver.is_none() => with_token(token),
            Credentials::Client(client) if driver.is_none() => {
                with_token(Token::fetch(&caller, &client, TOKEN_PATIENCE).await.map_err(within)?.text)
            }
            _ => {
                let error = Error::unsupported("a database takes only `auth` of type `basic`");
                return Err(within(error.with_hint("SQL Server also takes `bearer` and `client-credentials`")));
            }
        };
        let timeout = Duration::from_millis(timeout_milliseconds);
        let project = caller.actor.project.clone();
        let opening = caller.blocking(move |cx| -> Result<Box<dyn Session>> {
            let Some(driver) = driver else {
                let permit = |url: &_| project.connections.permit(url);
                return Ok(Box::new(SqlServerSession::open(cx, &address, login.as_ref(), timeout, permit)?));
            };
            let driver = muslin_databases::load(&driver.path, driver.entrypoint.as_deref())?;
            Ok(Box::new(DriverSession::open(cx, driver, &address, login.as_ref(), timeout)?))
        });
        let session = opening.await.map_err(within)?;
        self.give(Arc::new(Mutex::new(session)))
    }

    async fn describe(&mut self, session: Handle, sql: String) -> Result<Vec<ResultColumn>> {
        let columns = self.in_session(&session, move |session| session.describe(&sql)).await?;
        Ok(columns.into_iter().map(|it| ResultColumn { column: it.column.into(), metadata: it.metadata }).collect())
    }

    async fn query(&mut self, session: Handle, sql: String) -> Result<Resource<RowStream>> {
        let rows = self.in_session(&session, move |session| session.query(&sql)).await?;
        self.give(rows.into())
    }

    async fn execute(&mut self, session: Handle, sql: String) -> Result<Option<u64>> {
        self.in_session(&session, move |session| session.execute(&sql)).await
    }

    async fn run(&mut self, session: Handle, sql: String, max_rows: u32) -> Result<Reply> {
        let reply = self.in_session(&session, move |session| session.run(&sql, max_rows)).await?;
        Ok(Reply { results: reply.results, affected: reply.affected, messages: reply.messages })
    }

    async fn ingest(&mut self, session: Handle, target: Target, rows: Resource<RowStream>) -> Result<u64> {
        let rows = self.take(rows)?.into_rows()?;
        let target = match target {
            Target::Table((schema, name)) => muslin_databases::Target::Table { schema, name },
            Target::Temporary(name) => muslin_databases::Target::Temporary(name),
        };
        self.in_session(&session, move |session| session.ingest(&target, rows)).await
    }

    async fn begin(&mut self, session: Handle) -> Result<()> {
        self.in_session(&session, |session| session.begin()).await
    }

    async fn commit(&mut self, session: Handle) -> Result<()> {
        self.in_session(&session, |session| session.commit()).await
    }

    async fn drop(&mut self, session: Handle) -> wasmtime::Result<()> {
        self.release(session)
    }
}
