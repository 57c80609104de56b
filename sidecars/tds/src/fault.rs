//! What can go wrong, by what becomes of the connection.

use relational::session::Message;
use std::fmt::Display;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// Fabric's number for what it does not support.
const UNSUPPORTED: i32 = 15868;

#[derive(Debug)]
pub enum Fault {
    /// The request fails with this, and the connection goes on.
    Refused(Message),
    /// The connection ends, after this has been sent.
    Fatal(Message),
    /// There is nobody to tell, or no way to.
    Broken(String),
}

pub fn error(number: i32, severity: u8, text: impl Display) -> Message {
    Message { number, severity, state: 1, text: text.to_string(), procedure: None, line: 1 }
}

impl Fault {
    pub fn malformed(what: impl Display) -> Self {
        let text = format_args!("The incoming tabular data stream (TDS) protocol stream is incorrect: {what}.");
        Self::Fatal(error(4002, 20, text))
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::Refused(error(UNSUPPORTED, 16, format_args!("{what} is not supported by Muslin.")))
    }

    pub fn session_over(why: impl Display) -> Self {
        let text = format_args!("Cannot continue the execution because the session is in the kill state: {why}");
        Self::Fatal(error(596, 21, text))
    }
}

impl Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Refused(Message { text, .. }) | Self::Fatal(Message { text, .. }) | Self::Broken(text)) = self;
        formatter.write_str(text)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Broken(error.to_string())
    }
}
