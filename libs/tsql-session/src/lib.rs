//! A T-SQL session: batches, procedures, transactions and the statements that define objects.
//!
//! ```text
//! request ─▶ compile ─▶ flow ─▶ statement ─▶ transaction::atomically ─▶ tsql_query, define
//!                        ▲          │                                        │
//!                        └── call ◀─┘◀──────── functions, triggers ◀─────────┘
//! ```
//!
//! A [`State`] lasts as long as the connection. Each batch, call and view has a [`Scope`] of its own.
//!
//! Invariant: no `RefCell` is borrowed across a call out of its module, since a running plan calls back in.

mod arguments;
mod bulk;
mod call;
mod catalog;
mod compile;
mod cursor;
mod define;
mod describe;
mod edition;
mod endpoint;
mod environment;
mod examine;
mod failure;
mod flow;
mod functions;
mod globals;
mod inspector;
mod modules;
mod names;
mod options;
mod output;
mod permission;
mod platform;
mod procedures;
mod raise;
mod relations;
mod request;
mod scope;
mod state;
mod statement;
mod transaction;
mod trigger;
mod walk;

pub use platform::{Attachment, DatabaseItem, Login, Platform};

use relational::session::{Client, Request};
use scope::Scope;
use state::State;
use std::cell::RefCell;
use std::rc::Rc;
use transaction::Work;
use tsql_catalog::Database;
use tsql_syntax::ast::ObjectName;
use tsql_values::Result;

pub struct Session {
    state: RefCell<Rc<State>>,
}

impl Session {
    pub fn open(platform: Rc<dyn Platform>, database: DatabaseItem, client: Client) -> Result<Self> {
        let state = State::new(platform, Rc::new(database), client)?;
        state.announce(&state.home)?;
        Ok(Self { state: RefCell::new(state) })
    }

    /// Everything that it has to say is an event, errors included.
    pub fn perform(&self, request: Request) {
        let state = self.state();
        if request != Request::Reset && !request::is_reset(&request) {
            return request::perform(&state, request);
        }
        match state.renewed(request != Request::Reset) {
            Ok(renewed) => *self.state.borrow_mut() = renewed,
            Err(error) => state.report(&error, "RESET"),
        }
    }

    /// Lets later batches read attached rows as the table variable `name`.
    pub fn offer(&self, name: &str, rows: Attachment) {
        self.state().offered.borrow_mut().insert(scope::fold(name), rows);
    }

    /// While a project is applied, a view or function that names a missing object is created all the same, with an
    /// `Info` event that says so, and is bound when it is used.
    pub fn set_defers_binding(&self, defers: bool) {
        self.state().defers_binding.set(defers);
    }

    /// The current one, as the session's transaction sees it, or else as of now.
    pub fn database(&self) -> Result<Rc<Database>> {
        let scope = Scope::batch(&self.state());
        scope.state.atomically(Work::Read, || scope.own_database())
    }

    /// Waits for a table's writers, and keeps others out until the transaction ends. Even a fixed snapshot then moves,
    /// so that it has all their rows.
    pub fn hold_table(&self, schema: &str, name: &str) -> Result<()> {
        let (scope, name) =
            (Scope::batch(&self.state()), ObjectName { schema: Some(schema.into()), ..ObjectName::bare(name) });
        scope.state.atomically(Work::Read, || match scope.find_locked(&name, true)? {
            Some(_) => Ok(scope.state.access()?.refresh()?),
            None => Ok(()),
        })
    }

    /// The statements of a procedure that do not bind against the database as it is now. Nothing is run.
    pub fn examine_procedure(&self, schema: &str, name: &str) -> Result<Vec<tsql_values::SqlError>> {
        let (scope, name) =
            (Scope::batch(&self.state()), ObjectName { schema: Some(schema.into()), ..ObjectName::bare(name) });
        scope.state.atomically(Work::Read, || scope.examine_procedure(&name))
    }

    /// The same, of a batch.
    pub fn examine_text(&self, text: &str) -> Result<Vec<tsql_values::SqlError>> {
        let scope = Scope::batch(&self.state());
        scope.state.atomically(Work::Read, || scope.examine_text(text))
    }

    fn state(&self) -> Rc<State> {
        self.state.borrow().clone()
    }
}
