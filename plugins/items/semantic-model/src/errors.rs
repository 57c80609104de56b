//! Between the SDK's errors and DAX's.

use dax_values::ErrorKind as Dax;
use plugin_sdk::{Error, ErrorKind};

pub fn of_dax(error: dax_values::Error) -> Error {
    match error.kind {
        Dax::Cancelled => Error::new(ErrorKind::Cancelled, "Cancelled", "the job was cancelled"),
        Dax::Unsupported => Error::unsupported(error),
        Dax::Denied => Error::new(ErrorKind::Denied, "InsufficientPrivileges", error),
        Dax::Value | Dax::Invalid | Dax::Failed => Error::failed(error),
    }
}

pub fn to_dax(Error { kind, message, hint, .. }: Error) -> dax_values::Error {
    let kind = match kind {
        ErrorKind::Cancelled => Dax::Cancelled,
        ErrorKind::Denied => Dax::Denied,
        ErrorKind::Unsupported => Dax::Unsupported,
        ErrorKind::Failed | ErrorKind::Invalid | ErrorKind::NotFound => Dax::Failed,
    };
    dax_values::Error::new(kind, hint.map_or_else(|| message.clone(), |hint| format!("{message}; {hint}")))
}
