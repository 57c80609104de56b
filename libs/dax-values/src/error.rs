//! What can go wrong, and where in the user's text.

use std::fmt::{self, Display};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum ErrorKind {
    /// A calculation failed for the values that it met. `IFERROR` catches only this kind.
    Value,
    /// The text or the model is wrong, whatever the data.
    Invalid,
    Unsupported,
    Denied,
    Cancelled,
    Failed,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    place: Place,
}

#[derive(Clone, Copy, Debug)]
enum Place {
    Unknown,
    /// In bytes, within the innermost text.
    Offset(usize),
    /// The message says where.
    Told,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), place: Place::Unknown }
    }

    pub fn value(message: impl Display) -> Self {
        Self::new(ErrorKind::Value, message)
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, format_args!("Muslin does not support {what}"))
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub fn uncatchable(self) -> Self {
        if self.kind == ErrorKind::Value { Self { kind: ErrorKind::Invalid, ..self } } else { self }
    }

    /// The first place that is given stands.
    pub fn at(self, offset: usize) -> Self {
        if let Place::Unknown = self.place { Self { place: Place::Offset(offset), ..self } } else { self }
    }

    /// Puts `describe(line, column)` before the message, unless an inner text has claimed it. Both count from 1.
    pub fn within(self, text: &str, describe: impl FnOnce(usize, usize) -> String) -> Self {
        let before = match self.place {
            Place::Told => return self,
            Place::Offset(offset) => text.get(..offset).unwrap_or_default(),
            Place::Unknown => "",
        };
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        let place = describe(before.matches('\n').count() + 1, column + 1);
        Self { message: format!("{place} {}", self.message), place: Place::Told, ..self }
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
