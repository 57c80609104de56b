//! What went wrong, and where in the user's text.

use relational::store::Fault;
use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum ErrorKind {
    Syntax,
    /// A name or a type is wrong, whatever the data.
    Semantic,
    /// Kusto has it, and Muslin does not.
    Unsupported,
    /// What a command names does not exist.
    NotFound,
    Denied,
    Limit,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// In bytes, in the text that is being read.
    pub offset: Option<usize>,
    /// The line and the column, from 1, once [`Error::located`] has had that text.
    pub position: Option<(usize, usize)>,
}

macro_rules! constructors {
    ($($name:ident => $kind:ident),+) => {$(
        pub fn $name(message: impl Display) -> Self {
            Self::new(ErrorKind::$kind, message)
        }
    )+};
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), offset: None, position: None }
    }

    constructors!(syntax => Syntax, semantic => Semantic, not_found => NotFound, limit => Limit, failed => Failed);

    pub fn unsupported(what: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, format_args!("Muslin does not support {what}"))
    }

    /// The innermost place counts.
    pub fn at(self, offset: usize) -> Self {
        Self { offset: self.offset.or(Some(offset)), ..self }
    }

    pub fn located(self, text: &str) -> Self {
        let position = self
            .offset
            .and_then(|offset| text.get(..offset))
            .map(|before| (before.split('\n').count(), before.chars().rev().take_while(|it| *it != '\n').count() + 1));
        Self { position: position.or(self.position), offset: None, ..self }
    }

    /// For a fault in another text than the request's, such as a stored function's.
    pub fn within(self, subject: impl Display) -> Self {
        Self::new(self.kind, format_args!("{subject}: {self}"))
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        self.position.map_or(Ok(()), |(line, column)| write!(formatter, " [line:position={line}:{column}]"))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Cancelled => Self::new(ErrorKind::Cancelled, "The request was cancelled"),
            Fault::Denied(message) => Self::new(ErrorKind::Denied, message),
            Fault::Unsupported(what) => Self::unsupported(what),
            Fault::Failed(message) => Self::failed(message),
            Fault::Overflow(data_type) => Self::failed(format_args!("A value does not fit the type {data_type:?}")),
            other => Self::failed(format_args!("The engine failed: {other:?}")),
        }
    }
}
