//! Between the SDK's errors and SQL Server's.

use plugin_sdk::{Error, ErrorKind};
use relational::session::Message;
use relational::store::Fault;
use tsql_values::SqlError;

pub fn of_message(message: &Message) -> Error {
    Error::failed(message)
}

pub fn of_sql(error: SqlError) -> Error {
    match error.fault.as_deref() {
        Some(Fault::Cancelled) => Error::new(ErrorKind::Cancelled, "Cancelled", "the job was cancelled"),
        _ => of_message(&error.message),
    }
}

pub fn to_sql(error: Error) -> SqlError {
    match error.kind {
        ErrorKind::Cancelled => Fault::Cancelled,
        ErrorKind::Denied => Fault::Denied(explained(&error)),
        ErrorKind::Failed | ErrorKind::Invalid | ErrorKind::NotFound | ErrorKind::Unsupported => {
            Fault::Failed(explained(&error))
        }
    }
    .into()
}

/// A SQL error has no hint of its own.
pub fn explained(Error { message, hint, .. }: &Error) -> String {
    hint.as_ref().map_or_else(|| message.clone(), |hint| format!("{message}; {hint}"))
}
