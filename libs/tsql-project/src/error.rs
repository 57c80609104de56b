//! What is wrong with a project, and where.

use relational::session::Message;
use relational::store::Fault;
use std::fmt::{self, Display};
use tsql_values::SqlError;

pub type Result<T> = std::result::Result<T, Error>;

/// The default is no place: the project as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    pub file: String,
    /// From 1, or 0 for the whole file.
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub place: Place,
    pub message: String,
    pub hint: Option<&'static str>,
}

impl Place {
    pub(crate) fn whole(file: &str) -> Self {
        Self { file: file.to_owned(), line: 0 }
    }

    /// That of a line of the text that starts here.
    pub(crate) fn down(&self, line: u32) -> Self {
        Self { file: self.file.clone(), line: self.line + line.saturating_sub(1) }
    }

    pub(crate) fn error(&self, message: impl Display) -> Error {
        Error { place: self.clone(), message: message.to_string(), hint: None }
    }

    pub(crate) fn failure(&self, message: &Message) -> Error {
        self.error(format_args!("Msg {}: {}", message.number, message.text))
    }

    pub(crate) fn loss(&self, change: impl Display) -> Error {
        self.error(format_args!("{change} would lose data, so nothing was changed")).with_hint(
            "undo the change, or first move or delete the data, as a pre-deployment script can; \
             a new --data-dir starts afresh",
        )
    }
}

impl Error {
    pub(crate) fn with_hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        Place::default().failure(&error.message)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        SqlError::from(fault).into()
    }
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.file)?;
        if self.line > 0 { write!(formatter, ", line {}", self.line) } else { Ok(()) }
    }
}
