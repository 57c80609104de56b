//! SQL Server's errors.

use crate::{CollationName, SqlType};
use relational::session::Message;
use relational::store::Fault;
use std::fmt::{self, Display};

pub type Result<T, E = SqlError> = std::result::Result<T, E>;

/// Fabric's number for what it does not support. Muslin's own refusals have it too, and say whose they are.
const UNSUPPORTED: i32 = 15868;

/// A number, and then what `format!` takes.
macro_rules! error {
    ($number:expr, $($text:tt)+) => {
        $crate::SqlError::new($number, format_args!($($text)+))
    };
}

#[derive(Clone, Debug, PartialEq)]
pub struct SqlError {
    pub message: Box<Message>,
    /// What the engine said, if that is the cause.
    pub fault: Option<Box<Fault>>,
    /// It was found while the statement was bound, so no `CATCH` of the same scope gets it.
    pub is_from_binding: bool,
}

impl SqlError {
    /// Of severity 16.
    pub fn new(number: i32, text: impl Display) -> Self {
        let message = Message { number, severity: 16, state: 1, text: text.to_string(), procedure: None, line: 0 };
        Self { message: Box::new(message), fault: None, is_from_binding: false }
    }

    /// Valid T-SQL that Muslin cannot run.
    pub fn unsupported(what: impl Display) -> Self {
        Self::new(UNSUPPORTED, format_args!("{what} is not supported by Muslin."))
    }

    /// What Fabric refuses for this kind of item.
    pub fn refused(what: impl Display) -> Self {
        Self::new(UNSUPPORTED, format_args!("{what} is not supported in this edition of SQL Server."))
    }

    pub fn with_severity(mut self, severity: u8) -> Self {
        self.message.severity = severity;
        self
    }

    pub fn with_state(mut self, state: u8) -> Self {
        self.message.state = state;
        self
    }

    /// Leaves a line that is already known.
    pub fn at(mut self, line: u32) -> Self {
        if self.message.line == 0 {
            self.message.line = line;
        }
        self
    }

    pub fn number(&self) -> i32 {
        self.message.number
    }
}

pub(crate) fn overflow(from: &str, to: SqlType) -> SqlError {
    error!(8115, "Arithmetic overflow error converting {from} to data type {}.", to.kind()).with_state(2)
}

pub(crate) fn truncated() -> SqlError {
    error!(8152, "String or binary data would be truncated.")
}

pub(crate) fn divide_by_zero() -> SqlError {
    error!(8134, "Divide by zero error encountered.")
}

/// `index` counts from 0.
pub(crate) fn bad_argument(data_type: SqlType, index: usize, function: &str) -> SqlError {
    error!(
        8116,
        "Argument data type {} is invalid for argument {} of {function} function.",
        data_type.label(),
        index + 1
    )
}

/// Whoever knows the names of tables and keys can do better for `Duplicate` and `Conflict`.
impl From<Fault> for SqlError {
    fn from(fault: Fault) -> Self {
        const CONFLICT: &str = "Snapshot isolation transaction aborted due to update conflict.";
        let error = match &fault {
            Fault::Overflow(physical) => overflow("expression", SqlType::of_outside(*physical, CollationName::BINARY)),
            Fault::DivideByZero => divide_by_zero(),
            Fault::TooManyRows => error!(
                512,
                "Subquery returned more than 1 value. This is not permitted when the subquery follows =, !=, <, <= , \
                 >, >= or when the subquery is used as an expression."
            ),
            Fault::Duplicate { key, .. } => {
                error!(2627, "Violation of UNIQUE KEY constraint '{key}'. Cannot insert duplicate key.")
                    .with_severity(14)
            }
            Fault::Stale => error!(3960, "{CONFLICT} Another transaction has changed the row. Retry the transaction."),
            Fault::Conflict { table: Some(_) } => error!(
                24556,
                "{CONFLICT} Using snapshot isolation to access a table directly or indirectly can cause update \
                 conflicts if rows in that table have been deleted or updated by another concurrent transaction. \
                 Retry the transaction."
            ),
            Fault::Conflict { table: None } => error!(
                24706,
                "{CONFLICT} You cannot use snapshot isolation to update, delete, or insert what has been modified or \
                 deleted by another transaction. Please retry the transaction."
            ),
            Fault::Deadlock => error!(
                1205,
                "Transaction was deadlocked on lock resources with another process and has been chosen as the \
                 deadlock victim. Rerun the transaction."
            )
            .with_severity(13),
            Fault::TimedOut => error!(1222, "Lock request time out period exceeded."),
            Fault::Cancelled => error!(3980, "The request failed to run because the batch is aborted."),
            Fault::Denied(reason) => error!(229, "Permission was denied: {reason}").with_severity(14),
            Fault::Unsupported(what) => Self::unsupported(what),
            Fault::CallFailed => error!(8630, "The query failed in one of its functions."),
            Fault::Failed(reason) => error!(8630, "The query failed: {reason}"),
        };
        Self { fault: Some(Box::new(fault)), ..error }
    }
}

impl Display for SqlError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message.text)
    }
}
