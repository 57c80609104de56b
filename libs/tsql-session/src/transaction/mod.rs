//! Transactions, and the atomicity of each statement.
//!
//! The store's transaction opens at the first access, so a statement that reads no table costs it nothing. Its
//! snapshot moves before each statement, until a transaction under snapshot isolation has touched a table.

mod statements;

use crate::options::Isolation;
use crate::state::State;
use relational::session::{Event, TransactionChange};
use relational::store::{Connection, Fault, Space};
use std::cell::{Cell, RefCell};
use tsql_catalog::Edition;
use tsql_values::{Result, SqlError};

/// Each time that a statement loses, another has won, so only this many rivals can exhaust it.
const MAX_ATTEMPTS: u32 = 1_000;

#[derive(Default)]
pub struct Transaction {
    /// `@@TRANCOUNT`.
    pub count: Cell<u32>,
    pub is_doomed: Cell<bool>,
    /// Counts the transactions that have ended.
    pub epoch: Cell<u64>,
    /// Changes whenever what the session can see may have.
    pub moment: Cell<u64>,
    /// An autocommit statement began it, for its triggers or its `EXEC`. The client hears nothing of it.
    is_enclosing: Cell<bool>,
    is_open: Cell<bool>,
    needs_refresh: Cell<bool>,
    /// By the statement under way, and by one before it.
    is_touching: Cell<bool>,
    has_touched: Cell<bool>,
    /// A statement is under way, and whatever runs now is a part of it.
    is_in_statement: Cell<bool>,
    name: RefCell<Option<String>>,
    savepoints: RefCell<Vec<(String, u64)>>,
    patience: Cell<Option<u64>>,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Work {
    Read,
    /// It is run again if it loses to another transaction.
    Write,
    WriteOnce,
}

pub fn doomed() -> SqlError {
    let text = "The current transaction cannot be committed and cannot support operations that write to the log \
                file. Roll back the transaction.";
    SqlError::new(3930, text)
}

impl State {
    pub fn access(&self) -> Result<&dyn Connection> {
        let (transaction, store) = (&self.transaction, self.platform.store());
        if !transaction.is_open.get() {
            store.begin()?;
            transaction.is_open.set(true);
            transaction.needs_refresh.set(false);
        } else if transaction.needs_refresh.take() {
            store.refresh()?;
        }
        Ok(store)
    }

    pub fn is_in_function(&self) -> bool {
        self.transaction.is_in_statement.get()
    }

    pub fn is_snapshot_fixed(&self) -> bool {
        self.transaction.has_touched.get()
            && (self.home.edition != Edition::SqlDatabase || self.options.borrow().isolation == Isolation::Snapshot)
    }

    pub fn is_in_snapshot_transaction(&self) -> bool {
        self.transaction.count.get() > 0 && self.options.borrow().isolation == Isolation::Snapshot
    }

    /// The statement uses a table, or defines something.
    pub fn touch(&self) -> Result<()> {
        self.transaction.is_touching.set(true);
        let is_implicit = self.transaction.count.get() == 0 && self.options.borrow().implicit_transactions;
        if is_implicit { self.begin() } else { Ok(()) }
    }

    /// Says whether others have committed to the space since the snapshot, which has then moved if it may.
    pub fn lock(&self, space: &Space, name: &str, is_exclusive: bool) -> Result<bool> {
        if !matches!(space, Space::Item(_)) {
            return Ok(false);
        }
        let store = self.access()?;
        let is_behind = store.lock(space, name, is_exclusive)?;
        if is_behind && !self.is_snapshot_fixed() {
            store.refresh()?;
            self.transaction.moment.update(|it| it + 1);
        }
        Ok(is_behind)
    }

    pub fn set_patience(&self, milliseconds: Option<u64>) -> Result<()> {
        if self.transaction.patience.get() != milliseconds {
            self.platform.store().set_patience(milliseconds)?;
            self.transaction.patience.set(milliseconds);
        }
        Ok(())
    }

    /// Runs one statement, which happens whole or not at all.
    pub fn atomically<T>(&self, work: Work, mut body: impl FnMut() -> Result<T>) -> Result<T> {
        if self.transaction.is_in_statement.get() {
            return body();
        }
        if work != Work::Write {
            return self.attempt(work, &mut body);
        }
        let (mark, is_outermost) = self.output.hold();
        let mut attempts = 1;
        let outcome = loop {
            let is_alone = self.transaction.count.get() == 0;
            let outcome = self.attempt(work, &mut body);
            let has_lost = match outcome.as_ref().err().and_then(|it| it.fault.as_deref()) {
                Some(Fault::Stale) => !self.is_snapshot_fixed(),
                Some(Fault::Conflict { .. }) => is_alone,
                _ => false,
            };
            if !has_lost || attempts == MAX_ATTEMPTS || self.platform.check().is_err() {
                break outcome;
            }
            attempts += 1;
            self.output.forget(mark);
        };
        if is_outermost {
            self.release_events()?;
        }
        outcome
    }

    fn attempt<T>(&self, work: Work, body: &mut impl FnMut() -> Result<T>) -> Result<T> {
        let transaction = &self.transaction;
        let (is_alone, epoch) = (transaction.count.get() == 0, transaction.epoch.get());
        transaction.moment.update(|it| it + 1);
        transaction.needs_refresh.set(!self.is_snapshot_fixed());
        self.settings.take();
        let savepoint = if work == Work::Read || is_alone { None } else { Some(self.access()?.savepoint()?) };
        let attached = self.attachments.borrow().len();

        transaction.is_in_statement.set(true);
        let outcome = body();
        transaction.is_in_statement.set(false);

        let attachments = self.attachments.borrow_mut().split_off(attached);
        attachments.iter().for_each(|(_, it)| self.platform.detach(it.id));
        if transaction.is_touching.take() && transaction.is_open.get() {
            transaction.has_touched.set(true);
        }
        let store = self.platform.store();
        match savepoint.filter(|_| epoch == transaction.epoch.get()) {
            Some(savepoint) if outcome.is_ok() => store.release(savepoint)?,
            Some(savepoint) => {
                // If a part of the statement might stay, nothing may be committed.
                if store.roll_back_to(savepoint).and_then(|()| store.release(savepoint)).is_err() {
                    self.doom(true);
                }
                transaction.moment.update(|it| it + 1);
            }
            None if outcome.is_err() && (is_alone || transaction.count.get() == 0) => self.end(false)?,
            None if transaction.count.get() == 0 => self.end(true)?,
            None => {}
        }
        outcome
    }

    /// Runs whole statements, those of a trigger or of an `INSERT ... EXEC`, inside the one under way.
    pub fn enclose<T>(&self, run: impl FnOnce() -> T) -> T {
        let transaction = &self.transaction;
        let is_owner = transaction.count.get() == 0;
        if is_owner {
            transaction.count.set(1);
            transaction.is_enclosing.set(true);
        }
        let (was_in_statement, was_touching) = (transaction.is_in_statement.take(), transaction.is_touching.get());
        let outcome = run();
        transaction.is_in_statement.set(was_in_statement);
        transaction.is_touching.set(was_touching);
        transaction.needs_refresh.set(false);
        if is_owner && transaction.is_enclosing.take() {
            transaction.count.update(|count| count - 1);
            if transaction.count.get() == 0 {
                transaction.is_doomed.set(false);
            } else {
                let _ = self.emit(Event::Transaction(TransactionChange::Began));
            }
        }
        outcome
    }

    /// Leaves the transaction fit only to be rolled back. A deadlock's victim gives up its locks at once.
    pub fn doom(&self, is_undone_now: bool) {
        if self.transaction.count.get() > 0 {
            self.transaction.is_doomed.set(true);
            if is_undone_now {
                let _ = self.end(false);
            }
        }
    }

    pub fn roll_back_all(&self) -> Result<()> {
        self.conclude(false)
    }

    fn begin(&self) -> Result<()> {
        self.transaction.count.update(|count| count + 1);
        if self.transaction.count.get() == 1 { self.emit(Event::Transaction(TransactionChange::Began)) } else { Ok(()) }
    }

    fn conclude(&self, commits: bool) -> Result<()> {
        let transaction = &self.transaction;
        let outcome = self.end(commits);
        transaction.is_doomed.set(false);
        transaction.name.take();
        let is_known = !transaction.is_enclosing.take();
        if transaction.count.take() > 0 && is_known {
            let is_kept = commits && outcome.is_ok();
            let change = if is_kept { TransactionChange::Committed } else { TransactionChange::RolledBack };
            self.cursors.end_transaction(self.options.borrow().closes_cursors);
            self.emit(Event::Transaction(change))?;
        }
        outcome
    }

    /// Ends the store's transaction.
    fn end(&self, commits: bool) -> Result<()> {
        let (transaction, store) = (&self.transaction, self.platform.store());
        transaction.epoch.update(|it| it + 1);
        transaction.moment.update(|it| it + 1);
        transaction.has_touched.set(false);
        transaction.savepoints.take();
        if !transaction.is_open.take() {
            return Ok(());
        }
        Ok(if commits { store.commit() } else { store.roll_back() }?)
    }
}
