//! `records`: what a plugin keeps of its own.

use crate::Capability::{Lake, Records, Tenant};
use crate::Transaction;
use crate::bindings::wit::records::{self as wit, Entry, Host};
use crate::instance::State;
use crate::roots::RESERVED;
use muslin_catalog::Record;
use muslin_error::{Error, OrFail, Result};
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::sync::{Arc, Weak};
use std::time::Duration;
use uuid::Uuid;

/// Every record is held in memory.
const MAX_RECORD_BYTES: usize = 4 << 20;

/// By a digest of the plugin's name and its own for the lock.
#[derive(Default)]
pub(crate) struct Locks(Mutex<HashMap<Uuid, Weak<tokio::sync::Mutex<()>>>>);

fn owner_id(owner: &str) -> Result<Uuid> {
    if owner.is_empty() {
        Ok(Uuid::nil())
    } else {
        owner.parse().map_err(|_| Error::invalid(format!("`{owner}` is not an id")))
    }
}

impl State {
    /// Whose a record of this key is.
    fn keeper(&self, key: &str) -> &str {
        if key.starts_with('$') && key != RESERVED && self.plugin.grants.contains(&Tenant) {
            ""
        } else {
            &self.plugin.manifest.name
        }
    }

    pub(super) fn transaction(&self, wit::Transaction { entries, audit }: wit::Transaction) -> Result<Transaction> {
        let parse = |text: &str| serde_json::from_str::<Value>(text).map_err(Error::invalid);
        let record = |Entry { owner, key, value }| {
            match key.as_str() {
                RESERVED => drop(self.granted(Lake)?.item(&owner, muslin_catalog::Role::Contributor)?),
                _ => drop(self.granted(if key.starts_with('$') { Tenant } else { Records })?),
            }
            if value.len() > MAX_RECORD_BYTES {
                return Err(Error::denied(format!("the record `{key}` would be over {MAX_RECORD_BYTES} bytes")));
            }
            Ok(Record { owner: owner_id(&owner)?, plugin: self.keeper(&key).to_owned(), value: parse(&value)?, key })
        };
        let audit = audit.iter().map(|entry| self.granted(Tenant).and_then(|_| parse(entry)));
        Ok(Transaction {
            records: entries.into_iter().map(record).collect::<Result<_>>()?,
            audit: audit.collect::<Result<_>>()?,
        })
    }
}

impl Host for State {
    async fn get(&mut self, owner: String, key: String) -> Result<String> {
        let view = self.granted(Records)?.host.catalog.view();
        Ok(view.record(owner_id(&owner)?, self.keeper(&key), &key).unwrap_or(&Value::Null).to_string())
    }

    async fn find(&mut self, owner: Option<String>, prefix: String) -> Result<Vec<Entry>> {
        let (view, owner) = (self.granted(Records)?.host.catalog.view(), owner.as_deref().map(owner_id).transpose()?);
        let found = view.records.values().filter(|it| {
            it.plugin == self.keeper(&prefix) && it.key.starts_with(&prefix) && owner.is_none_or(|id| id == it.owner)
        });
        let entry = |it: &Arc<Record>| Entry {
            owner: if it.owner.is_nil() { String::new() } else { it.owner.to_string() },
            key: it.key.clone(),
            value: it.value.to_string(),
        };
        Ok(found.map(entry).collect())
    }

    async fn commit(&mut self, transaction: wit::Transaction) -> Result<()> {
        let (caller, transaction) = (self.granted(Records)?, self.transaction(transaction)?);
        let (host, actor) = (caller.host.clone(), caller.actor.clone());
        caller.blocking(move |_| host.catalog.change(|change| host.commit(&actor, change, transaction))).await
    }

    async fn lock(&mut self, name: String) -> Result<()> {
        let caller = self.granted(Records)?;
        let id = Uuid::new_v5(&Uuid::nil(), format!("{}/{name}", self.plugin.manifest.name).as_bytes());
        let lock = {
            let mut all = caller.host.locks.0.lock();
            all.retain(|_, lock| lock.strong_count() > 0);
            let lock = all.get(&id).and_then(Weak::upgrade).unwrap_or_default();
            all.insert(id, Arc::downgrade(&lock));
            lock
        };
        if self.locks.iter().all(|held| !Arc::ptr_eq(tokio::sync::OwnedMutexGuard::mutex(&held.0), &lock)) {
            let held = caller.job.cancellation.run_until_cancelled(lock.lock_owned()).await;
            let (held, host) = (held.ok_or_else(Error::cancelled)?, caller.host.clone());
            self.locks.push((held, caller.blocking(move |cx| among_processes(cx, &host, id)).await?));
        }
        Ok(())
    }
}

/// Commands can share a data directory. The catalog then shows what the lock's last holder did.
fn among_processes(cx: &muslin_engine::Context, host: &crate::Host, id: Uuid) -> Result<File> {
    const LOCKING: &str = "cannot take a lock";
    let folder = host.data_dir.join("locks");
    let file = std::fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(id.to_string())));
    let file = file.or_fail(LOCKING)?;
    loop {
        match file.try_lock() {
            Ok(()) => return host.catalog.refresh().map(|()| file),
            Err(TryLockError::WouldBlock) => cx.check().map(|()| std::thread::sleep(Duration::from_millis(10)))?,
            Err(error) => return Err(error).or_fail(LOCKING),
        }
    }
}
