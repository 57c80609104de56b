//! What a KQL session needs from around it, in terms of the host's capabilities.

use crate::errors::{of_kql, to_kql};
use crate::{DATABASE, databases, eventhouse, kusto};
use kql_database::{Attachment, Data, DatabaseItem, Layout, Platform, Report, Session};
use kql_values::Result;
use plugin_data::{Store, decode, delimited, documents, staged};
use plugin_sdk::addresses::ONELAKE_HOST;
use plugin_sdk::catalog::Item;
use plugin_sdk::files::{self, Codec, File};
use plugin_sdk::rows::{self, DelimitedFormat, Format, ParquetFormat};
use plugin_sdk::workspaces::{self, Role};
use plugin_sdk::{Error, clock};
use relational::store::Connection;

const SHORTCUTS: &str = "Shortcut";
const TICKS_PER_MICROSECOND: i64 = 10;

pub struct Sandbox {
    /// A database, an eventhouse or an eventstream.
    item: Item,
    pub store: Store,
    /// Whoever first uses a database has its definition applied, whatever their role.
    is_preparing: bool,
    is_rehearsal: bool,
}

/// Has the database prepared first.
pub fn with_session<T>(database: &Item, work: impl FnOnce(&Session) -> Result<T>) -> plugin_sdk::Result<T> {
    work(&Sandbox::new(database)?.session(database)).map_err(of_kql)
}

pub fn now() -> i64 {
    clock::now().timestamp_micros() * TICKS_PER_MICROSECOND
}

pub fn microseconds(ticks: i64) -> i64 {
    ticks.div_euclid(TICKS_PER_MICROSECOND) + 1
}

impl Sandbox {
    pub fn new(item: &Item) -> plugin_sdk::Result<Self> {
        item.properties::<serde::de::IgnoredAny>()?;
        Ok(Self { is_preparing: false, ..Self::preparing(item)? })
    }

    pub fn preparing(item: &Item) -> plugin_sdk::Result<Self> {
        Ok(Self { item: item.clone(), store: Store::connect()?, is_preparing: true, is_rehearsal: false })
    }

    pub fn rehearsing(item: &Item) -> plugin_sdk::Result<Self> {
        Ok(Self { is_rehearsal: true, ..Self::preparing(item)? })
    }

    /// What is outside the database may arrive with it, or before its first use, so a rehearsal cannot judge it.
    fn look_outside(&self) -> plugin_sdk::Result<()> {
        if self.is_rehearsal { Err(Error::unsupported("a rehearsal reads only its own database")) } else { Ok(()) }
    }

    pub fn session(&self, database: &Item) -> Session<'_> {
        Session::new(self, known(database.clone()))
    }

    fn house(&self) -> Item {
        if self.item.item_type == DATABASE { databases::house(&self.item) } else { self.item.clone() }
    }

    fn file(&self, data: &Data) -> plugin_sdk::Result<File> {
        let (file, is_gzip) = match data {
            Data::Bytes { content, is_gzip } => (staged("the data", content)?, *is_gzip),
            Data::File(url) => {
                self.look_outside()?;
                let path = url.split(['?', ';']).next().unwrap_or_default();
                let (root, path) = kusto::uploaded(&self.house(), path).unwrap_or_else(|| self.locate(url))?;
                (root.open(&path)?, path.ends_with(".gz"))
            }
        };
        if is_gzip { file.decompress(Codec::Gzip) } else { Ok(file) }
    }

    /// The caller's own rights count, or those of a connection in `muslin.toml`, and never a key in the URL.
    fn locate(&self, url: &str) -> plugin_sdk::Result<(plugin_sdk::files::Directory, String)> {
        let url = url.split(['?', ';']).next().unwrap_or_default();
        let refusal = || {
            Err(Error::unsupported(format!(
                "`{url}` is not a URL of OneLake, Azure Blob Storage or Azure Data Lake Storage"
            )))
        };
        plugin_data::locate(&self.item, url).unwrap_or_else(refusal)
    }
}

fn known(item: Item) -> DatabaseItem {
    DatabaseItem { id: item.id, name: item.name }
}

impl Platform for Sandbox {
    fn store(&self) -> &dyn Connection {
        &self.store
    }

    fn now(&self) -> i64 {
        now()
    }

    fn random(&self) -> fn() -> u64 {
        plugin_sdk::random
    }

    fn principal(&self) -> String {
        workspaces::caller(&self.item.workspace_id).map(|it| it.name).unwrap_or_default()
    }

    fn may_write(&self) -> bool {
        self.is_preparing
            || workspaces::caller(&self.item.workspace_id).is_ok_and(|it| it.role >= Some(Role::Contributor))
    }

    fn databases(&self) -> Result<Vec<DatabaseItem>> {
        Ok(eventhouse::databases_of(&self.house()).map_err(to_kql)?.into_iter().map(known).collect())
    }

    fn database(&self, name: &str) -> Result<Option<DatabaseItem>> {
        self.look_outside().map_err(to_kql)?;
        let found = eventhouse::database(&self.house(), name).map_err(to_kql)?;
        // Its definition may in turn need this one.
        found
            .iter()
            .filter(|_| !self.is_preparing)
            .try_for_each(|it| it.properties::<serde::de::IgnoredAny>().map(drop))
            .map_err(to_kql)?;
        Ok(found.map(known))
    }

    fn attach_table(&self, location: &str) -> Result<Attachment> {
        self.look_outside().map_err(to_kql)?;
        let table =
            self.locate(location).and_then(|(root, path)| root.child(path.trim_end_matches('/'))).map_err(to_kql)?;
        Ok(self.store.attach_table(&table)?)
    }

    fn shortcut(&self, database: &str, name: &str) -> Result<Option<String>> {
        self.look_outside().map_err(to_kql)?;
        let exists =
            files::open_item_root(database, SHORTCUTS).map_err(to_kql)?.shortcuts().iter().any(|it| it == name);
        Ok(exists.then(|| format!("abfss://{}@{ONELAKE_HOST}/{database}/{SHORTCUTS}/{name}", self.item.workspace_id)))
    }

    fn attach(&self, data: &Data, layout: Layout) -> Result<Attachment> {
        let rows = self.file(data).and_then(|file| match layout {
            Layout::Delimited { delimiter, is_quoted, fields, skips_first } => rows::decode_fields(
                &[&file],
                &DelimitedFormat { skip_lines: skips_first.into(), ..delimited(delimiter, is_quoted) },
                fields,
            ),
            Layout::Json => documents(&file),
            Layout::Parquet => decode(&file, &Format::Parquet(ParquetFormat { codec: "none".into() }))
                .and_then(crate::results::attachable),
        });
        Ok(self.store.attach_rows(rows.map_err(to_kql)?)?)
    }

    fn show(&self, words: &[&str]) -> Result<Option<Report>> {
        kusto::ingestion_report(|| self.house(), words).map_err(to_kql)
    }
}
