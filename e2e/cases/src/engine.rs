//! Managed tables in a temporary directory.

use crate::Result;
use arrow::array::RecordBatch;
use muslin_engine::Context;
use muslin_engine::formats::SourceFile;
use muslin_lake::Staging;
use muslin_managed::{Connection, Holder, Store};
use parking_lot::Mutex;
use relational::session::Event;
use relational::store;
use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::time::SystemTime;

pub struct Engine {
    /// Each file's content, by what its location ends in.
    pub files: Mutex<HashMap<String, Vec<u8>>>,
    pub context: Context,
    store: Arc<Store>,
    _runtime: tokio::runtime::Runtime,
    _folder: tempfile::TempDir,
}

pub struct Mailbox {
    context: Context,
    pub events: Mutex<Vec<Event>>,
}

impl Engine {
    pub fn new() -> Result<Self> {
        // A commit is synced, which costs nothing in memory.
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_time().build()?;
        let staging = Staging::open(folder.path()).map_err(|it| it.message)?;
        Ok(Self {
            files: Mutex::default(),
            store: Store::new(folder.path()),
            context: Context { staging, cancellation: Default::default(), runtime: runtime.handle().clone() },
            _runtime: runtime,
            _folder: folder,
        })
    }

    pub fn connect(&self) -> (Connection, Arc<Mailbox>) {
        let mailbox = Arc::new(Mailbox { context: self.context.clone(), events: Default::default() });
        (self.store.connect(mailbox.clone()), mailbox)
    }

    pub fn file(&self, location: &str) -> Result<SourceFile> {
        let files = self.files.lock();
        let found = files.iter().find(|(name, _)| location.ends_with(*name));
        let (name, content) =
            found.ok_or_else(|| format!("Content of directory on path '{location}' cannot be listed."))?;
        self.stage(name, content)
    }

    pub fn stage(&self, name: &str, content: &[u8]) -> Result<SourceFile> {
        let mut writer = self.context.staging.create(name).map_err(|it| it.message)?;
        writer.write_all(content)?;
        Ok(SourceFile { file: writer.finish().map_err(|it| it.message)?, extra_values: Vec::new() })
    }
}

impl Holder for Mailbox {
    fn context(&self) -> Context {
        self.context.clone()
    }

    fn now(&self) -> i64 {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64
    }

    fn permit(&self, _: &str, _: bool) -> store::Result<()> {
        Ok(())
    }

    fn deliver(&self, batch: RecordBatch) -> store::Result<()> {
        self.events.lock().push(Event::Rows(muslin_columnar::rows(&batch)?));
        Ok(())
    }
}
