//! The way of events to the client.
//!
//! Those of a change are held back until it has succeeded, because it may be run again. The results of the `EXEC` in an
//! `INSERT ... EXEC` never get there.

use crate::state::State;
use relational::session::{self, Event, Message};
use std::cell::{Cell, RefCell};
use tsql_catalog::Column;
use tsql_system::Listing;
use tsql_values::{Result, SqlError, SqlType, Value};

#[derive(Default)]
pub struct Output {
    held: RefCell<Option<Vec<Event>>>,
    captured: RefCell<Option<Vec<Listing>>>,
    /// The client has had `Columns`, and no `Done` since.
    is_in_result: Cell<bool>,
    /// How many more rows `SET ROWCOUNT` lets the result have.
    pub allowance: Cell<Option<u64>>,
}

pub fn wire_column(name: &str, data_type: SqlType, is_nullable: bool) -> session::Column {
    let data_type = if data_type == SqlType::Null { SqlType::Int } else { data_type };
    session::Column {
        name: name.into(),
        data_type: data_type.physical(),
        declared: data_type.to_string(),
        collation: data_type.collation().map(|it| it.to_string()),
        is_nullable,
        is_identity: false,
    }
}

impl Output {
    pub fn is_capturing(&self) -> bool {
        self.captured.borrow().is_some()
    }

    pub fn capture<T>(&self, run: impl FnOnce() -> T) -> (T, Vec<Listing>) {
        self.captured.replace(Some(Vec::new()));
        let outcome = run();
        (outcome, self.captured.take().unwrap_or_default())
    }

    /// Gives what [`Output::forget`] goes back to, and whether this is the outermost hold.
    pub fn hold(&self) -> (usize, bool) {
        let mut held = self.held.borrow_mut();
        let is_outermost = held.is_none();
        (held.get_or_insert_default().len(), is_outermost)
    }

    pub fn forget(&self, since: usize) {
        if let Some(held) = &mut *self.held.borrow_mut() {
            held.truncate(since);
        }
        self.is_in_result.set(false);
    }
}

impl State {
    pub fn emit(&self, event: Event) -> Result<()> {
        if let Some(held) = &mut *self.output.held.borrow_mut() {
            held.push(event);
            return Ok(());
        }
        self.platform.emit(event)
    }

    pub fn release_events(&self) -> Result<()> {
        self.output.held.take().into_iter().flatten().try_for_each(|event| self.platform.emit(event))
    }

    /// Says whether the engine may send the rows itself.
    pub fn start_result(&self, columns: &[Column]) -> Result<bool> {
        if let Some(results) = &mut *self.output.captured.borrow_mut() {
            results.push(Listing { columns: columns.to_vec(), rows: Vec::new() });
            return Ok(false);
        }
        // A trigger's result may follow that of its statement's `OUTPUT`.
        self.close_result()?;
        let described = columns.iter().map(|it| wire_column(&it.name, it.data_type, it.is_nullable));
        self.emit(Event::Columns(described.collect()))?;
        self.output.is_in_result.set(true);
        let is_direct = self.output.held.borrow().is_none() && self.output.allowance.get().is_none();
        Ok(is_direct && self.platform.streams_rows())
    }

    pub fn send_rows(&self, mut rows: Vec<Vec<Value>>) -> Result<()> {
        if let Some(allowance) = self.output.allowance.get() {
            rows.truncate(usize::try_from(allowance).unwrap_or(usize::MAX));
            self.output.allowance.set(Some(allowance - rows.len() as u64));
        }
        if let Some(result) = self.output.captured.borrow_mut().as_mut().and_then(|it| it.last_mut()) {
            result.rows.append(&mut rows);
        }
        if rows.is_empty() { Ok(()) } else { self.emit(Event::Rows(rows)) }
    }

    pub fn send_listing(&self, listing: Listing) -> Result<()> {
        let count = listing.rows.len() as u64;
        self.start_result(&listing.columns)?;
        self.send_rows(listing.rows)?;
        self.finish("SELECT", count)
    }

    /// Ends a statement that has returned or changed `count` rows.
    pub fn finish(&self, verb: &str, count: u64) -> Result<()> {
        self.registers.row_count.set(count);
        let is_counted = !self.options.borrow().no_count && !self.output.is_capturing();
        if self.is_in_function() || !(self.output.is_in_result.take() || is_counted) {
            return Ok(());
        }
        self.emit(Event::Done { verb: verb.into(), count: is_counted.then_some(count), has_failed: false })
    }

    pub fn close_result(&self) -> Result<()> {
        if !self.output.is_in_result.take() {
            return Ok(());
        }
        self.emit(Event::Done { verb: "SELECT".into(), count: None, has_failed: false })
    }

    pub fn inform(&self, number: i32, text: impl Into<String>) -> Result<()> {
        self.emit(Event::Info(Message { number, severity: 0, state: 1, text: text.into(), procedure: None, line: 1 }))
    }

    pub fn report(&self, error: &SqlError, verb: &str) {
        self.report_all([Event::Error((*error.message).clone())], verb);
    }

    /// A client that cannot be told has gone, which the next statement finds out.
    pub fn report_all(&self, events: impl IntoIterator<Item = Event>, verb: &str) {
        self.output.is_in_result.set(false);
        let done = Event::Done { verb: verb.into(), count: None, has_failed: true };
        let _ = events.into_iter().chain([done]).try_for_each(|event| self.emit(event));
    }
}
