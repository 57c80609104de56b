//! A data directory's managed tables, and this process's turn at them.
//!
//! Locks and indexes live in memory, so processes that share a data directory take turns: one holds a file lock while
//! it has any transaction open, and starts from the log again if another has written meanwhile.
//!
//! Invariant: the latest snapshot changes, and an item is loaded, only under the log's mutex.

use crate::Holder;
use crate::attached::Deltas;
use crate::commit::Queue;
use crate::connection::Connection;
use crate::counters::Counters;
use crate::fault::{failed, to_error};
use crate::files::Files;
use crate::locks::{Locks, Patience};
use crate::log::{self, Edit, Log, OWN};
use crate::publish::Progress;
use crate::table::{Item, Items, Sequence, Snapshot};
use crate::tidy::Chores;
use muslin_catalog::database::Durability;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use relational::store::{Result, TableId};
use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

const TURN_FILE: &str = "managed.turn";

/// Short, since the other process is free only between its transactions.
const TURN_POLL: Duration = Duration::from_millis(1);

/// The store's own counters.
pub const SEQUENCE: &str = "sequence";
const TABLES: &str = "tables";

/// A data directory's. It touches no file until it is first used.
pub struct Store {
    data_dir: PathBuf,
    gate: Mutex<Gate>,
    log: Mutex<Option<Log>>,
    memory: Mutex<Memory>,
    pub(crate) files: Files,
    pub(crate) counters: Mutex<Counters>,
    pub(crate) locks: Locks,
    pub(crate) queue: Queue,
    pub(crate) chores: Mutex<Chores>,
    pub(crate) deltas: Deltas,
}

#[derive(Default)]
struct Gate {
    file: Option<File>,
    holders: usize,
}

/// All that another process's commit makes stale.
#[derive(Default)]
struct Memory {
    latest: Arc<Snapshot>,
    earlier: Vec<Weak<Snapshot>>,
    owners: HashMap<TableId, String>,
    publishing: HashMap<String, Progress>,
}

/// While there is one, no other process uses the store.
pub struct Turn(Arc<Store>);

impl Store {
    pub fn new(data_dir: &Path) -> Arc<Self> {
        Arc::new(Self {
            data_dir: data_dir.to_owned(),
            gate: Mutex::default(),
            log: Mutex::default(),
            memory: Mutex::default(),
            files: Files::new(data_dir),
            counters: Mutex::default(),
            locks: Locks::default(),
            queue: Queue::default(),
            chores: Mutex::default(),
            deltas: Deltas::default(),
        })
    }

    pub fn connect(self: &Arc<Self>, holder: Arc<dyn Holder>) -> Connection {
        Connection::new(self.clone(), holder)
    }

    /// Removes all that a deleted item had.
    pub fn remove(self: &Arc<Self>, item: &str) -> muslin_error::Result<()> {
        let remove = || {
            let _turn = self.take_turn(&Patience::new(None, Default::default()))?;
            // Loaded first, so that the snapshots from before keep what they had.
            self.item(&self.latest(), item).ok();
            let mut log = self.log()?;
            self.counters.lock().forget(item);
            log.write(&self.files, &[Edit::Forget { item: item.to_owned() }], Durability::Synced)?;
            let (sequence, items) = self.head();
            self.advance(sequence, items.insert(item.to_owned(), Item::default()));
            self.memory.lock().publishing.remove(item);
            Ok(())
        };
        if item == OWN || !self.exists() { Ok(()) } else { remove().map_err(to_error) }
    }

    pub(crate) fn exists(&self) -> bool {
        self.gate.lock().file.is_some() || self.data_dir.join(log::FILE).exists()
    }

    pub(crate) fn take_turn(self: &Arc<Self>, patience: &Patience) -> Result<Turn> {
        let mut gate = self.gate.lock();
        while gate.holders == 0 && !self.enter(&mut gate)? {
            let pause = patience.pause()?.min(TURN_POLL);
            MutexGuard::unlocked(&mut gate, || std::thread::sleep(pause));
        }
        gate.holders += 1;
        Ok(Turn(self.clone()))
    }

    /// False if another process has the turn.
    fn enter(&self, gate: &mut Gate) -> Result<bool> {
        let failure = |error| failed(format!("`{}`: {error}", self.data_dir.join(TURN_FILE).display()));
        let file = match &mut gate.file {
            Some(file) => file,
            none => none.insert(File::create(self.data_dir.join(TURN_FILE)).map_err(failure)?),
        };
        match file.try_lock() {
            Ok(()) => self.catch_up().inspect_err(|_| _ = file.unlock()).map(|()| true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(failure(error)),
        }
    }

    fn catch_up(&self) -> Result<()> {
        let mut log = self.log.lock();
        let log = match &mut *log {
            Some(log) => log,
            none => {
                let log = Log::open(&self.data_dir)?;
                self.files.sweep(&log.files()?);
                none.insert(log)
            }
        };
        let Some(news) = log.news()? else { return Ok(()) };
        let mut counters = Counters::default();
        log.counters(OWN)?.into_iter().for_each(|(name, next)| counters.load(OWN, &name, Some(next)));
        let sequence = counters.reserve(OWN, SEQUENCE, 0)?.cast_unsigned();
        *self.counters.lock() = counters;
        *self.memory.lock() =
            Memory { latest: Arc::new(Snapshot { sequence, ..Snapshot::default() }), ..Memory::default() };
        log.acknowledge(news);
        Ok(())
    }

    pub(crate) fn log(&self) -> Result<MappedMutexGuard<'_, Log>> {
        MutexGuard::try_map(self.log.lock(), Option::as_mut).map_err(|_| failed("no transaction is open"))
    }

    pub(crate) fn latest(&self) -> Arc<Snapshot> {
        self.memory.lock().latest.clone()
    }

    /// What the next snapshot is made from.
    pub(crate) fn head(&self) -> (Sequence, Items) {
        let latest = self.latest();
        let items = latest.items.lock().clone();
        (latest.sequence, items)
    }

    pub(crate) fn advance(&self, sequence: Sequence, items: Items) {
        let mut memory = self.memory.lock();
        let before = std::mem::replace(&mut memory.latest, Arc::new(Snapshot { sequence, items: Mutex::new(items) }));
        memory.earlier.retain(|snapshot| snapshot.strong_count() > 0);
        memory.earlier.push(Arc::downgrade(&before));
        // Dropping a snapshot may remove files.
        drop(memory);
    }

    pub(crate) fn item(&self, snapshot: &Snapshot, id: &str) -> Result<Item> {
        let loaded = || snapshot.items.lock().get(id).cloned();
        if let Some(item) = loaded() {
            return Ok(item);
        }
        if id == OWN {
            return Err(failed("an item needs an id"));
        }
        let log = self.log()?;
        if let Some(item) = loaded() {
            return Ok(item);
        }
        let (item, counters) = (log.item(&self.files, id)?, log.counters(id)?);
        counters.into_iter().for_each(|(name, next)| self.counters.lock().load(id, &name, Some(next)));
        let memory = self.memory.lock();
        for snapshot in memory.earlier.iter().filter_map(Weak::upgrade).chain([memory.latest.clone()]) {
            let mut items = snapshot.items.lock();
            if !items.contains_key(id) {
                items.insert_mut(id.to_owned(), item.clone());
            }
        }
        Ok(item)
    }

    /// The item that has, or had, a committed table.
    pub(crate) fn owner(&self, snapshot: &Snapshot, table: TableId) -> Result<Option<String>> {
        if let Some(owner) = self.memory.lock().owners.get(&table) {
            return Ok(Some(owner.clone()));
        }
        let loaded = snapshot.items.lock().clone();
        let owner = match loaded.iter().find(|(_, item)| item.tables.contains_key(&table)) {
            Some((id, _)) => Some(id.clone()),
            None => self.log()?.owner(table)?,
        };
        self.memory.lock().owners.extend(owner.clone().map(|owner| (table, owner)));
        Ok(owner)
    }

    pub(crate) fn new_table_id(&self) -> Result<TableId> {
        Ok(self.counters.lock().reserve(OWN, TABLES, 1)?.cast_unsigned() + 1)
    }

    pub(crate) fn publishing(&self, item: &str) -> Progress {
        self.memory.lock().publishing.entry(item.to_owned()).or_default().clone()
    }

    /// Writes the counters that have moved, and then `edits`.
    pub(crate) fn write(&self, log: &mut Log, edits: Vec<Edit>, durability: Durability) -> Result<()> {
        let mut all = self.counters.lock().take_unwritten();
        let moved = all.len();
        all.extend(edits);
        log.write(&self.files, &all, durability).inspect_err(|_| self.counters.lock().put_back(&all[..moved]))
    }

    /// For numbers that were given out with no commit to follow.
    pub(crate) fn save_counters(&self) -> Result<()> {
        let has_unwritten = self.counters.lock().has_unwritten();
        if has_unwritten { self.write(&mut *self.log()?, Vec::new(), Durability::Unsynced) } else { Ok(()) }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut gate = self.0.gate.lock();
        gate.holders -= 1;
        if gate.holders == 0 {
            gate.file.as_ref().map(File::unlock);
        }
    }
}
