//! A session's events as a response.
//!
//! A DONE token says whether more follows, so each is held back until the next token or the end.

use crate::collation::{Collation, Dialect};
use crate::encoding::{Cell, Cells};
use crate::fault::{Fault, Result};
use crate::tokens::{Described, Done, Tokens, token};
use crate::types::WireType;
use arrow::array::RecordBatch;
use relational::Value;
use relational::session::{Column, Event, Message, TransactionChange};

const MORE: u16 = 0x01;
const ERROR: u16 = 0x02;
const COUNT: u16 = 0x10;
const ATTENTION: u16 = 0x20;
const MORE_CALLS: u16 = 0x80;

const EXECUTE: u16 = 0xE0;

/// Drivers tell a count of rows that were read from one of rows that were changed by these.
const COMMANDS: [(&str, u16); 7] = [
    ("SELECT", 0xC1),
    ("INSERT", 0xC3),
    ("DELETE", 0xC4),
    ("UPDATE", 0xC5),
    ("MERGE", 0x117),
    ("EXEC", EXECUTE),
    ("EXECUTE", EXECUTE),
];
const SELECT_INTO: u16 = 0xC2;

/// What a response answers.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Batch,
    Calls,
    /// Statements that we wrote, whose ends the client does not expect.
    Silent,
}

#[derive(Default)]
pub struct Response {
    pub dialect: Dialect,
    database: String,
    transactions: u64,
    is_in_transaction: bool,
    tokens: Tokens,
    progress: Progress,
}

/// What lasts for one request.
#[derive(Default)]
struct Progress {
    form: Form,
    held: Option<Done>,
    /// Of the result that is open.
    columns: Vec<Described>,
    /// The columns of a result, until its first rows or its end.
    announced: Option<Vec<Column>>,
    is_in_procedure: bool,
    /// Whether there has been an error since the last DONE.
    has_failed: bool,
    is_cancelled: bool,
}

impl Response {
    pub fn begin(&mut self, form: Form) {
        self.progress = Progress { form, ..Progress::default() };
    }

    pub fn is_in_transaction(&self) -> bool {
        self.is_in_transaction
    }

    pub fn is_cancelled(&self) -> bool {
        self.progress.is_cancelled
    }

    /// From now on only changes to the connection's state are passed on.
    pub fn cancel(&mut self) {
        (self.progress.is_cancelled, self.progress.announced) = (true, None);
    }

    /// The client broke its request off.
    pub fn abandon(&mut self) {
        self.progress.has_failed = true;
    }

    /// For writing a token, which shows that the DONE before it was not the last.
    pub fn tokens(&mut self) -> &mut Tokens {
        if let Some(done) = self.progress.held.take() {
            self.tokens.done(Done { status: done.status | MORE, ..done });
        }
        self.describe(|_| false);
        &mut self.tokens
    }

    /// A column that is sent as one that cannot be null could not carry one, so its first rows have the last word.
    fn describe(&mut self, has_null: impl Fn(usize) -> bool) {
        let Some(columns) = self.progress.announced.take() else { return };
        let described = columns.into_iter().enumerate().map(|(index, column)| {
            Described::new(Column { is_nullable: column.is_nullable || has_null(index), ..column }, self.dialect)
        });
        self.progress.columns = described.collect();
        self.tokens.columns(&self.progress.columns);
    }

    /// What is settled, and can be sent.
    pub fn written(&mut self) -> &mut Vec<u8> {
        &mut self.tokens.0
    }

    pub fn fail(&mut self, message: &Message) {
        self.tokens().message(token::ERROR, message);
        self.progress.has_failed = true;
    }

    pub fn event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Transaction(change) => {
                self.is_in_transaction = change == TransactionChange::Began;
                self.transactions += u64::from(self.is_in_transaction);
                let descriptor = self.transactions;
                self.tokens().transaction(change, descriptor);
            }
            Event::Database { name, collation } => {
                self.dialect.collation = Collation::named(&collation);
                let (before, collation) =
                    (std::mem::replace(&mut self.database, name.clone()), self.dialect.announced());
                self.tokens().database(&name, &before, collation);
            }
            _ if self.progress.is_cancelled => {}
            Event::Columns(columns) => {
                self.tokens();
                self.progress.announced = Some(columns);
            }
            Event::Rows(rows) => {
                self.describe(|index| rows.iter().any(|row| row.get(index).is_some_and(Value::is_null)));
                rows.iter().try_for_each(|row| self.row(row.iter().map(Cell::from)))?;
            }
            Event::Done { verb, count, has_failed } => self.end_statement(&verb, count, has_failed),
            Event::Info(message) => self.tokens().message(token::INFO, &message),
            Event::Error(message) => self.fail(&message),
            Event::Entered => self.progress.is_in_procedure = true,
            Event::Returned(code) => {
                code.inspect(|code| self.tokens().return_code(*code));
                self.progress.is_in_procedure = false;
                self.progress.has_failed |= code.is_none();
                self.hold(token::DONE_PROCEDURE, EXECUTE, None);
            }
            // It goes before the DONEPROC that is being held.
            Event::Output { position, column, value } => {
                let wire_type = WireType::of(&column, self.dialect);
                self.tokens
                    .output(position, &column.name, wire_type, (&value).into())
                    .ok_or_else(|| misfit(&column))?;
            }
        }
        Ok(())
    }

    pub fn batch(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.progress.is_cancelled {
            return Ok(());
        }
        self.describe(|index| batch.columns().get(index).is_some_and(|array| array.null_count() > 0));
        let columns = batch.columns().iter().map(|array| Cells::of(array)).collect::<Option<Vec<_>>>();
        let columns = columns.ok_or_else(|| Fault::session_over("a result has a type that TDS lacks"))?;
        (0..batch.num_rows()).try_for_each(|row| self.row(columns.iter().map(|cells| cells.get(row))))
    }

    fn row<'a>(&mut self, cells: impl ExactSizeIterator<Item = Cell<'a>>) -> Result<()> {
        let columns = &self.progress.columns;
        if cells.len() != columns.len() {
            return Err(Fault::session_over("a row does not have its result's columns"));
        }
        self.tokens.row(columns, cells).map_err(|index| misfit(&columns[index].column))
    }

    fn end_statement(&mut self, verb: &str, count: Option<u64>, has_failed: bool) {
        self.describe(|_| false);
        let Progress { form, is_in_procedure, .. } = self.progress;
        self.progress.has_failed |= has_failed;
        let has_result = !std::mem::take(&mut self.progress.columns).is_empty();
        let command = match COMMANDS.iter().find(|it| it.0 == verb) {
            Some(&("SELECT", _)) | None if !has_result && count.is_some() => SELECT_INTO,
            Some((_, command)) if *command != EXECUTE || !has_result => *command,
            _ if has_result => COMMANDS[0].1,
            _ => 0,
        };
        match form {
            Form::Silent => {}
            Form::Batch if !is_in_procedure => self.hold(token::DONE, command, count),
            Form::Calls if !is_in_procedure && !has_result && count.is_none() => {}
            _ => self.hold(token::DONE_IN_PROCEDURE, command, count),
        }
    }

    fn hold(&mut self, token: u8, command: u16, count: Option<u64>) {
        self.tokens();
        let failure = if std::mem::take(&mut self.progress.has_failed) { ERROR } else { 0 };
        let status = failure | count.map_or(0, |_| COUNT);
        self.progress.held = Some(Done { token, status, command, count: count.unwrap_or_default() });
    }

    pub fn begin_call(&mut self) {
        if let Some(done) = &mut self.progress.held {
            done.status |= MORE_CALLS;
        }
        self.tokens();
    }

    /// Leaves the token that ends a request of this form held.
    pub fn end_call(&mut self) {
        match (self.progress.form, self.progress.held.map(|done| done.token)) {
            (_, Some(token::DONE_PROCEDURE)) | (Form::Batch | Form::Silent, Some(token::DONE)) => {}
            _ if self.progress.is_cancelled => {}
            (Form::Calls, _) => self.hold(token::DONE_PROCEDURE, EXECUTE, None),
            _ => self.hold(token::DONE, 0, None),
        }
    }

    /// The rest of the response.
    pub fn finish(&mut self) -> Vec<u8> {
        self.end_call();
        if self.progress.is_cancelled {
            self.tokens().done(Done { token: token::DONE, status: ATTENTION, command: 0, count: 0 });
        }
        if let Some(last) = self.progress.held.take() {
            self.tokens.done(last);
        }
        std::mem::take(&mut self.tokens.0)
    }
}

fn misfit(Column { name, declared, .. }: &Column) -> Fault {
    Fault::session_over(format_args!("a value of '{name}' does not fit its type, {declared}"))
}
