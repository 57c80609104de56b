//! What an error ends: its statement, its scope, or the batch and perhaps the transaction.

use crate::flow::{Flow, Jump};
use crate::scope::{Kind, Scope};
use crate::state::State;
use relational::session::{Event, Message};
use relational::store::{Fault, TableId};
use tsql_catalog::Edition;
use tsql_values::SqlError;

/// These end the batch and the transaction, whatever `XACT_ABORT` says.
const FATAL: &[i32] = &[
    // Conversions of text.
    234, 235, 241, 244, 245, 248, 281, 293, 295, 8114, 8169, 9807, 9809, 9819,
    // Limits, and transactions that cannot go on.
    217, 530, 628, 1205, 3609, 3616, 3915, 3916, 3960, 3961, 24_556, 24_706,
    // Faults that a plan finds in its data.
    3623, 8672, 13_607, 13_608, 13_609, 13_621, 13_623, 13_624, // Definitions.
    1505, 1750, 1752, 1753, 1761, 1767, 1769, 1770, 1773, 1776, 1778, 1779, 1781, 1785, 1902, 1911, 1919, 2705, 2714,
    3725, 3728, 4901, 4902, 4923, 4924, 8110, 8111,
];

/// These come from running a statement, even if a constant or a look-up meets them while it is bound.
const OF_RUNNING: &[i32] = &[
    220, 229, 232, 242, 289, 512, 515, 517, 535, 537, 544, 545, 547, 2601, 2627, 2628, 3930, 8115, 8134, 8152, 11_728,
];

/// A change that fails with one of these is said to have been terminated.
const TERMINATING: &[i32] = &[220, 232, 242, 512, 515, 517, 547, 2601, 2627, 2628, 8115, 8134, 8152];

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Reach {
    /// That of `RAISERROR`, which `XACT_ABORT` does not extend.
    Message,
    Statement,
    Scope,
    /// That of text that does not compile, which `XACT_ABORT` does not extend either.
    Text,
    Batch,
    Transaction,
}

fn reach_of(error: &SqlError) -> Reach {
    match error.number() {
        number if FATAL.contains(&number) => Reach::Transaction,
        266 => Reach::Message,
        number if error.is_from_binding && error.fault.is_none() && !OF_RUNNING.contains(&number) => Reach::Scope,
        _ => Reach::Statement,
    }
}

impl Scope {
    pub fn fail(&self, error: SqlError, verb: &str) -> Flow {
        if let Some(jump) = self.state.pending_jump.take() {
            return Err(jump);
        }
        if matches!(self.kind, Kind::Function(_)) {
            return Err(Jump::Failed(error));
        }
        let error = self.state.explain(error);
        let reach = reach_of(&error);
        self.raise(error, reach, verb)
    }

    pub fn fail_to_compile(&self, error: SqlError) -> Jump {
        if matches!(self.kind, Kind::Function(_)) {
            return Jump::Failed(error);
        }
        self.raise(self.state.explain(error), Reach::Text, "EXECUTE").err().unwrap_or(Jump::EndScope)
    }

    pub fn raise(&self, mut error: SqlError, reach: Reach, verb: &str) -> Flow {
        let (state, registers) = (&self.state, &self.state.registers);
        let aborts = state.options.borrow().aborts_transaction;
        if error.fault.as_deref() == Some(&Fault::Cancelled) {
            let _ = state.close_result();
            if aborts || !registers.triggers.borrow().is_empty() {
                let _ = state.roll_back_all();
            }
            return Err(Jump::EndBatch);
        }
        if error.message.procedure.is_none() && verb != "THROW" {
            error.message.procedure = self.module.as_ref().map(|it| it.object.name.clone());
        }
        registers.error.set(error.number());
        registers.row_count.set(0);

        let is_compiling = matches!(reach, Reach::Scope | Reach::Text);
        if registers.tries.get() > if is_compiling { self.tries.get() } else { 0 } {
            if reach == Reach::Transaction || aborts {
                state.doom(error.fault.as_deref() == Some(&Fault::Deadlock));
            }
            let _ = state.close_result();
            return Err(if is_compiling { Jump::CaughtOutside(error) } else { Jump::Caught(error) });
        }

        let reach = if aborts && !matches!(reach, Reach::Message | Reach::Text) { Reach::Transaction } else { reach };
        self.worst_severity.update(|it| it.max(error.message.severity));
        let is_terminated = reach == Reach::Statement
            && matches!(verb, "INSERT" | "UPDATE" | "DELETE" | "MERGE")
            && TERMINATING.contains(&error.number());
        let text = || "The statement has been terminated.".into();
        let note =
            is_terminated.then(|| Message { number: 3621, severity: 0, text: text(), ..(*error.message).clone() });
        if reach == Reach::Transaction {
            let _ = state.roll_back_all();
        }
        state.report_all([Event::Error(*error.message)].into_iter().chain(note.map(Event::Info)), verb);
        match reach {
            Reach::Message | Reach::Statement => Ok(()),
            Reach::Scope | Reach::Text => Err(Jump::EndScope),
            Reach::Batch | Reach::Transaction => Err(Jump::EndBatch),
        }
    }
}

impl State {
    /// Carries a jump through code that knows only errors. [`Scope::fail`] takes it back.
    pub fn disguise(&self, jump: Jump) -> SqlError {
        match jump {
            Jump::Failed(error) => error,
            jump => {
                self.pending_jump.replace(Some(jump));
                SqlError::new(3621, "The statement has been terminated.")
            }
        }
    }

    /// Gives the faults of transactions their numbers and their wording.
    pub fn explain(&self, error: SqlError) -> SqlError {
        let explained = match error.fault.as_deref() {
            Some(Fault::Conflict { table }) => self.conflict(*table),
            Some(Fault::Stale) => self.conflict(None),
            Some(Fault::TimedOut) => SqlError::new(1222, "Lock request time out period exceeded."),
            Some(Fault::Deadlock) => {
                let text = format!(
                    "Transaction (Process ID {}) was deadlocked on lock resources with another process and has been \
                     chosen as the deadlock victim. Rerun the transaction.",
                    self.id
                );
                SqlError::new(1205, text).with_severity(13)
            }
            _ => return error,
        };
        SqlError { fault: error.fault, ..explained.at(error.message.line) }
    }

    fn conflict(&self, table: Option<TableId>) -> SqlError {
        let owner = table.and_then(|it| self.catalog.owner_of(it));
        let database = owner.as_ref().map_or_else(|| self.current.borrow().name.clone(), |(it, _)| it.name.clone());
        let start = "Snapshot isolation transaction aborted due to update conflict.";
        match (self.home.edition, owner) {
            (Edition::SqlDatabase, owner) => {
                let table = owner.map_or("a table".into(), |(_, it)| format!("table '{}.{}'", it.schema, it.name));
                let text = format!(
                    "{start} You cannot use snapshot isolation to access {table} directly or indirectly in database \
                     '{database}' to update, delete, or insert the row that has been modified or deleted by another \
                     transaction. Retry the transaction or change the isolation level for the update/delete statement."
                );
                SqlError::new(3960, text)
            }
            (_, Some((_, table))) => {
                let text = format!(
                    "{start} Using snapshot isolation to access table '{}' directly or indirectly in database \
                     '{database}' can cause update conflicts if rows in that table have been deleted or updated by \
                     another concurrent transaction. Retry the transaction.",
                    table.name
                );
                SqlError::new(24_556, text)
            }
            (_, None) => {
                let text = format!(
                    "{start} You cannot use snapshot isolation to access an object directly or indirectly in database \
                     '{database}' that has been modified or deleted by another transaction. Please retry the transaction."
                );
                SqlError::new(24_706, text)
            }
        }
    }
}
