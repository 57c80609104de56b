//! Between the host's errors and the faults that a plugin sees.

use muslin_error::{Error, ErrorKind};
use relational::store::{Fault, Result};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub fn failed(message: impl Display) -> Fault {
    Fault::Failed(message.to_string())
}

pub fn of_error(error: Error) -> Fault {
    let message = match error.hint {
        Some(hint) => format!("{} ({hint})", error.message),
        None => error.message,
    };
    match error.kind {
        ErrorKind::Cancelled => Fault::Cancelled,
        ErrorKind::Denied => Fault::Denied(message),
        ErrorKind::Unsupported => Fault::Unsupported(message),
        ErrorKind::Invalid | ErrorKind::NotFound | ErrorKind::Failed => Fault::Failed(message),
    }
}

pub fn to_error(fault: Fault) -> Error {
    match fault {
        Fault::Cancelled => Error::cancelled(),
        Fault::Denied(message) => Error::denied(message),
        Fault::Unsupported(message) => Error::unsupported(message),
        Fault::Failed(message) => Error::failed(message),
        other => Error::failed(format!("{other:?}")),
    }
}

/// A library that panics fails one call, and leaves nobody waiting for it.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(failed("the engine crashed on this input")))
}
