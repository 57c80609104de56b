//! Keeps the catalog in SQLite, and a copy in memory that readers share without waiting.
//!
//! Invariant: a change is synced before any view shows it.

use crate::database::{self, Durability};
use crate::{Change, Folder, Item, MAX_PART_BYTES, Parts, Principal, SavedConnection, Workspace};
use indexmap::IndexMap;
use muslin_error::{Error, OrFail, Result};
use parking_lot::{Mutex, RwLock};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;
use std::sync::Arc;
use uuid::Uuid;

pub(crate) const SUBJECT: &str = "the catalog";

const MIGRATIONS: &[&str] = &[
    "CREATE TABLE workspaces (id TEXT PRIMARY KEY, body TEXT NOT NULL);
     CREATE TABLE items (
         id TEXT PRIMARY KEY, workspace_id TEXT NOT NULL, body TEXT NOT NULL, digest TEXT NOT NULL,
         listed INTEGER NOT NULL
     );
     CREATE TABLE parts (item_id TEXT NOT NULL, path TEXT NOT NULL, content BLOB, PRIMARY KEY (item_id, path));
     CREATE TABLE done (task TEXT PRIMARY KEY);",
    "CREATE TABLE records (kind TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (kind, id));
     CREATE TABLE receipts (id TEXT PRIMARY KEY, body TEXT NOT NULL, written INTEGER NOT NULL);
     CREATE INDEX receipts_by_age ON receipts (written);
     INSERT INTO records SELECT 'workspaces', id, body FROM workspaces;
     INSERT INTO records SELECT iif(listed, 'items', 'departed'), id, json_set(body, '$.loaded', '') FROM items;
     DROP TABLE workspaces;
     DROP TABLE items;",
    "CREATE TABLE audit (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, written INTEGER, body TEXT);
     CREATE INDEX audit_by_age ON audit (written);
     UPDATE records SET body = json_set(body, '$.loaded', '') WHERE kind = 'items'
         AND body ->> 'loaded' IS NOT NULL AND NOT body ->> 'is_edited'
         AND id IN (SELECT item_id FROM parts WHERE path = 'shortcuts.metadata.json');",
];

/// By id, oldest first.
pub type Table<T> = IndexMap<Uuid, Arc<T>>;

macro_rules! view {
    ($($(#[$doc:meta])* $visibility:vis $kind:ident: $record:ty),+) => {
        /// The catalog at one moment, without the definitions.
        #[derive(Clone, Default)]
        pub struct View {
            $($(#[$doc])* $visibility $kind: Table<$record>),+
        }

        impl View {
            fn read(connection: &Connection) -> Result<Self, Failure> {
                Ok(Self { $($kind: read_table(connection, stringify!($kind))?),+ })
            }

            fn write(&self, connection: &Connection, before: &Self) -> Result<(), Failure> {
                $(write_table(connection, stringify!($kind), &before.$kind, &self.$kind)?;)+
                Ok(())
            }
        }
    };
}

view! {
    pub workspaces: Workspace,
    pub folders: Folder,
    pub items: Item,
    /// Items of a Git folder that left it, and find their data again if they come back, or that a client deleted.
    pub(crate) departed: Item,
    pub principals: Principal,
    pub connections: SavedConnection,
    pub schedules: crate::Schedule,
    pub records: crate::Record,
    /// By the id of their item.
    pub shortcuts: Vec<crate::Shortcut>
}

type Failure = Box<dyn std::error::Error>;

pub struct Catalog {
    /// With SQLite's count of other processes' commits, as of the view.
    connection: Mutex<(Connection, i64)>,
    view: RwLock<Arc<View>>,
}

impl Catalog {
    pub fn open(data_dir: &Path) -> Result<Self> {
        let mut connection = database::open(&data_dir.join("catalog.db"), MIGRATIONS, Durability::Synced)?;
        let snapshot = connection.transaction().or_fail(SUBJECT)?;
        let (view, version) = (View::read(&snapshot).or_fail(SUBJECT)?, data_version(&snapshot)?);
        drop(snapshot);
        Ok(Self { connection: Mutex::new((connection, version)), view: RwLock::new(Arc::new(view)) })
    }

    pub fn view(&self) -> Arc<View> {
        self.view.read().clone()
    }

    /// Takes up what other processes have changed. It blocks.
    pub fn refresh(&self) -> Result<()> {
        let is_current = {
            let (connection, seen) = &*self.connection.lock();
            data_version(connection)? == *seen
        };
        if is_current { Ok(()) } else { self.change(|_| Ok(())) }
    }

    /// Makes all of `work` happen, or none of it. Changes take turns, so what `work` checks stays true. It blocks.
    pub fn change<T, E: From<Error>>(&self, work: impl FnOnce(&mut Change) -> Result<T, E>) -> Result<T, E> {
        let (connection, seen) = &mut *self.connection.lock();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate).or_fail(SUBJECT)?;
        let version = data_version(&transaction)?;
        let before = if version == *seen { self.view() } else { Arc::new(View::read(&transaction).or_fail(SUBJECT)?) };
        let mut change = Change { view: View::clone(&before), connection: &transaction, has_removed: false };
        let result = work(&mut change)?;
        if change.has_removed {
            change.drop_orphans();
        }
        let after = change.view;
        after.write(&transaction, &before).or_fail(SUBJECT)?;
        transaction.commit().or_fail(SUBJECT)?;
        (*seen, *self.view.write()) = (version, Arc::new(after));
        Ok(result)
    }

    pub fn part_paths(&self, item: &Item) -> Result<Vec<String>> {
        match &item.proposed_parts {
            Some(parts) => Ok(parts.keys().cloned().collect()),
            None => self.rows("SELECT path FROM parts WHERE item_id = ? ORDER BY path", [item.id.to_string()], first),
        }
    }

    pub fn part(&self, item: &Item, path: &str) -> Result<Option<Vec<u8>>> {
        let query = "SELECT content FROM parts WHERE item_id = ? AND path = ?";
        let found = match &item.proposed_parts {
            Some(parts) => parts.get(path).cloned(),
            None => self.rows(query, params![item.id.to_string(), path], first)?.pop(),
        };
        found.map(|content| whole(item, path, content)).transpose()
    }

    /// The whole definition, as of one moment.
    pub fn parts(&self, item: &Item) -> Result<Vec<(String, Vec<u8>)>> {
        let query = "SELECT path, content FROM parts WHERE item_id = ?";
        let parts = match &item.proposed_parts {
            Some(parts) => Parts::clone(parts),
            None => Parts::from_iter(self.rows(query, [item.id.to_string()], |row| Ok((row.get(0)?, row.get(1)?)))?),
        };
        parts.into_iter().map(|(path, content)| whole(item, &path, content).map(|content| (path, content))).collect()
    }

    /// What [`Change::keep_receipt`] kept.
    pub fn receipt(&self, id: Uuid) -> Result<Option<String>> {
        let query = "SELECT body FROM receipts WHERE id = ?";
        self.connection.lock().0.query_row(query, [id.to_string()], first).optional().or_fail(SUBJECT)
    }

    /// Whether something that happens once per data directory has happened.
    pub fn is_done(&self, task: &str) -> Result<bool> {
        Ok(!self.rows("SELECT task FROM done WHERE task = ?", [task], first::<String>)?.is_empty())
    }

    /// A task that holds an item's id is forgotten with that item.
    pub fn mark_done(&self, task: &str) -> Result<()> {
        self.connection.lock().0.execute("INSERT OR IGNORE INTO done VALUES (?)", [task]).map(drop).or_fail(SUBJECT)
    }

    pub(crate) fn rows<T>(
        &self,
        query: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let (connection, _) = &*self.connection.lock();
        let mut statement = connection.prepare_cached(query).or_fail(SUBJECT)?;
        statement.query_map(values, read).and_then(Iterator::collect).or_fail(SUBJECT)
    }
}

fn first<T: rusqlite::types::FromSql>(row: &rusqlite::Row) -> rusqlite::Result<T> {
    row.get(0)
}

fn whole(item: &Item, path: &str, content: Option<Vec<u8>>) -> Result<Vec<u8>> {
    content.ok_or_else(|| Error::invalid(format!("{}/{path} is over {} MB", item.source, MAX_PART_BYTES >> 20)))
}

fn data_version(connection: &Connection) -> Result<i64> {
    connection.pragma_query_value(None, "data_version", first).or_fail(SUBJECT)
}

fn read_table<T: DeserializeOwned>(connection: &Connection, kind: &str) -> Result<Table<T>, Failure> {
    let mut query = connection.prepare_cached("SELECT id, body FROM records WHERE kind = ? ORDER BY rowid")?;
    let record = |row: &rusqlite::Row| -> Result<_, Failure> {
        Ok((row.get_ref(0)?.as_str()?.parse()?, serde_json::from_str(row.get_ref(1)?.as_str()?)?))
    };
    query.query_and_then([kind], record)?.collect()
}

/// Writes only what changed, so loading the same folder again costs no sync.
fn write_table<T: Serialize>(
    connection: &Connection,
    kind: &str,
    before: &Table<T>,
    after: &Table<T>,
) -> Result<(), Failure> {
    for id in before.keys().filter(|id| !after.contains_key(*id)) {
        connection.prepare_cached("DELETE FROM records WHERE kind = ? AND id = ?")?.execute([kind, &id.to_string()])?;
    }
    for (id, record) in after.iter().filter(|(id, new)| !before.get(*id).is_some_and(|old| Arc::ptr_eq(old, new))) {
        let upsert = "INSERT INTO records VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET body = ?3 WHERE body <> ?3";
        connection.prepare_cached(upsert)?.execute([kind, &id.to_string(), &serde_json::to_string(record)?])?;
    }
    Ok(())
}
