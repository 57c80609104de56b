//! Outside databases, through ADBC drivers: the one kind of native code that the host loads. SQL Server has no
//! such driver in a registry, so [`sql_server`] is built in.
//!
//! This crate knows no dialect. It passes text on and moves Arrow, and every call blocks.
//!
//! Invariant: only the operator chooses a driver, and a URL can point it at one server and at nothing else.

mod address;
mod reading;
mod session;
pub mod sql_server;
mod watch;

pub use address::{Address, Login};
pub use session::DriverSession;

use adbc_core::options::AdbcVersion;
use adbc_driver_manager::ManagedDriver;
use muslin_engine::formats::JsonPager;
use muslin_engine::{Column, Context, Rows};
use muslin_error::{Error, Result};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Of one result of [`Session::run`], as JSON.
const MAX_RESULT_BYTES: u64 = 32 << 20;

/// One connection to a database. Closing it rolls back whatever was not committed.
pub trait Session: Send {
    fn describe(&mut self, sql: &str) -> Result<Vec<ResultColumn>>;

    /// The session refuses every call until the stream has ended or is dropped.
    fn query(&mut self, sql: &str) -> Result<Rows>;

    fn execute(&mut self, sql: &str) -> Result<Option<u64>>;

    /// `max_rows` is for each result.
    fn run(&mut self, sql: &str, max_rows: u32) -> Result<Reply>;

    fn ingest(&mut self, target: &Target, rows: Rows) -> Result<u64>;

    fn begin(&mut self) -> Result<()>;

    fn commit(&mut self) -> Result<()>;
}

pub struct ResultColumn {
    pub column: Column,
    pub metadata: Vec<(String, String)>,
}

pub enum Target {
    Table { schema: Option<String>, name: String },
    Temporary(String),
}

#[derive(Default)]
pub struct Reply {
    /// Each is a JSON array of objects.
    pub results: Vec<String>,
    pub affected: u64,
    pub messages: Vec<String>,
}

fn as_json(cx: &Context, rows: Rows, max_rows: u32) -> Result<String> {
    let page = JsonPager::new(rows).next(cx, max_rows.max(1), MAX_RESULT_BYTES)?.filter(|_| max_rows > 0);
    Ok(page.map_or_else(|| "[]".to_owned(), |(text, _)| text))
}

fn still_being_read() -> Error {
    Error::failed("the session's last query is still being read")
        .with_hint("read or drop its stream first, or open another session")
}

fn cannot_commit() -> Error {
    Error::failed("the session cannot commit, since one of its calls has failed")
}

/// A library is never unloaded, since it may have started threads.
static LOADED: Mutex<BTreeMap<(PathBuf, Option<String>), ManagedDriver>> = Mutex::new(BTreeMap::new());

pub fn load(path: &Path, entrypoint: Option<&str>) -> Result<ManagedDriver> {
    let (mut loaded, key) = (LOADED.lock(), (path.to_owned(), entrypoint.map(str::to_owned)));
    if let Some(driver) = loaded.get(&key) {
        return Ok(driver.clone());
    }
    let driver = ManagedDriver::load_dynamic_from_filename(path, entrypoint.map(str::as_bytes), AdbcVersion::V110);
    let driver = driver.map_err(|error| {
        Error::failed(format!("the driver `{}` cannot be loaded: {}", path.display(), error.message))
            .with_hint("in plugins.toml, its `path` must be the shared library of an ADBC 1.1 driver")
    })?;
    Ok(loaded.entry(key).or_insert(driver).clone())
}
