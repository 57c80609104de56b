//! Our errors as gRPC's.

use muslin_error::{Error, ErrorKind};
use std::fmt::Display;
use tonic::{Code, Status};

/// A message travels percent-encoded in a header, and clients refuse headers past 8 kB.
const MAX_MESSAGE_BYTES: usize = 2_000;

pub fn status(error: Error) -> Status {
    let code = match error.kind {
        _ if error.code == muslin_runtime::SCRIPT_FAILED => Code::InvalidArgument,
        ErrorKind::Invalid => Code::InvalidArgument,
        ErrorKind::NotFound => Code::NotFound,
        ErrorKind::Unsupported => Code::Unimplemented,
        ErrorKind::Denied => Code::PermissionDenied,
        ErrorKind::Failed => Code::Internal,
        ErrorKind::Cancelled => Code::Cancelled,
    };
    with_code(code, error)
}

pub fn with_code(code: Code, Error { mut message, hint, .. }: Error) -> Status {
    message.extend(hint.map(|hint| format!("\nhint: {hint}")));
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    Status::new(code, message)
}

pub fn unsupported(what: impl Display) -> Error {
    Error::unsupported(format!("Muslin's Flight SQL does not support {what}"))
}
