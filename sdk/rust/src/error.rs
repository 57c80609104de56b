//! Errors say what happened, to what, and what to do next.

pub use crate::wit::types::{Error, ErrorKind};
use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(kind: ErrorKind, code: &str, message: impl Display) -> Self {
        Self { kind, code: code.to_owned(), message: message.to_string(), hint: None }
    }

    /// The request or definition cannot be read.
    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, "Invalid", message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, "NotFound", message)
    }

    /// Fabric can do this and the plugin cannot.
    pub fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, "Unsupported", message)
    }

    pub fn denied(message: impl Display) -> Self {
        Self::new(ErrorKind::Denied, "Denied", message)
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, "Failed", message)
    }

    /// Sets Fabric's `errorCode`.
    pub fn with_code(self, code: &str) -> Self {
        Self { code: code.to_owned(), ..self }
    }

    pub fn with_hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// The message and then the hint, for a protocol whose errors have one text.
    pub fn full_text(&self) -> String {
        self.hint.as_ref().map_or_else(|| self.message.clone(), |hint| format!("{}; {hint}", self.message))
    }

    /// Puts what was being worked on in front of the message.
    pub fn within(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}
