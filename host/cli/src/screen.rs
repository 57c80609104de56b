//! What a task shows its user, as messages, so that a server can perform it for a command in another process.

use crate::progress::Progress;
use console::style;
use muslin_error::{Error, Result};
use muslin_jobs::Event;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::sync::OnceLock;

#[derive(Deserialize, Serialize)]
pub enum Message {
    Progress(Event),
    /// For standard output.
    Data(String),
    Note(String),
    Warning(Error),
    /// The last one that a server sends.
    End(Result<()>),
}

pub trait Screen: Send + Sync {
    /// Fails as cancelled once nobody reads any more.
    fn show(&self, message: Message) -> Result<()>;

    /// Blocks until the reader has caught up, so that a long output is never held in memory.
    fn wait_for_reader(&self) {}
}

/// This process's own standard output and error.
#[derive(Default)]
pub struct Terminal(OnceLock<Progress>);

impl Terminal {
    /// Draws the run a last time. Whatever follows is printed below it.
    pub fn finish(&self) {
        self.0.get().inspect(|progress| progress.finish());
    }
}

impl Screen for Terminal {
    fn show(&self, message: Message) -> Result<()> {
        if let Message::Progress(event) = &message {
            self.0.get_or_init(Progress::start).show(event);
            return Ok(());
        }
        self.finish();
        match message {
            Message::Data(text) => return print(&text),
            Message::Note(text) => eprintln!("{text}"),
            Message::Warning(warning) => eprintln!("\n{}", describe("warning", &warning)),
            Message::Progress(_) | Message::End(_) => {}
        }
        Ok(())
    }
}

fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Error::cancelled().with_code(READER_LEFT),
        _ => Error::failed(error),
    })
}

const READER_LEFT: &str = "ReaderLeft";

/// A reader that has had enough, such as `head`, is no error.
pub fn unless_reader_left(result: Result<()>) -> Result<()> {
    result.or_else(|error| if error.code == READER_LEFT { Ok(()) } else { Err(error) })
}

pub fn print_line(text: impl std::fmt::Display) -> Result<()> {
    unless_reader_left(print(&format!("{text}\n")))
}

pub fn json(value: &impl Serialize) -> Result<Message> {
    serde_json::to_string_pretty(value).map(|text| Message::Data(text + "\n")).map_err(Error::failed)
}

/// `level: message`, then the hint.
pub fn describe(level: &str, error: &Error) -> String {
    let heading = format!("{} {}", style(format!("{level}:")).for_stderr().red().bold(), error.message);
    let hint = error.hint.as_ref().map(|hint| format!("\n\n{} {hint}", style("hint:").for_stderr().cyan().bold()));
    heading + &hint.unwrap_or_default()
}

/// With control characters spelt out, so that users' text cannot drive the terminal. Line breaks stay.
pub fn printable(text: &str) -> String {
    let shown = |it: char| if it.is_control() && it != '\n' { it.escape_debug().to_string() } else { it.into() };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}
