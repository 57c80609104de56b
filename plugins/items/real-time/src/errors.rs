//! Between the SDK's errors and KQL's.

use kql_values::ErrorKind as Kql;
use plugin_sdk::{Error, ErrorKind};

pub fn of_kql(error: kql_values::Error) -> Error {
    match error.kind {
        Kql::Cancelled => Error::new(ErrorKind::Cancelled, "Cancelled", "the job was cancelled"),
        Kql::Unsupported => Error::unsupported(error),
        Kql::Denied => Error::new(ErrorKind::Denied, "InsufficientPrivileges", error),
        _ => Error::failed(error),
    }
}

pub fn to_kql(error: Error) -> kql_values::Error {
    let kind = match error.kind {
        ErrorKind::Cancelled => Kql::Cancelled,
        ErrorKind::Denied => Kql::Denied,
        ErrorKind::NotFound => Kql::NotFound,
        ErrorKind::Unsupported => Kql::Unsupported,
        ErrorKind::Failed | ErrorKind::Invalid => Kql::Failed,
    };
    kql_values::Error::new(kind, error.full_text())
}
