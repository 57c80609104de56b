//! Set-up steps: what happens once per data directory, before any other run.

use crate::boundary::Boundary;
use crate::config::SetupConfig;
use muslin_catalog::text;
use muslin_error::{Error, Result};
use serde_json::{Map, Value};

pub struct SetupStep {
    /// As a user names it.
    pub item: String,
    pub work: SetupWork,
}

pub enum SetupWork {
    /// The item's default job, with these parameters.
    Job(Map<String, Value>),
    /// A file in the item's own language. One that cannot be read fails only a step that is still to run.
    Text { file: String, text: Result<String> },
}

impl SetupStep {
    pub(crate) fn read(config: SetupConfig, boundary: &Boundary) -> Result<Self> {
        match config {
            SetupConfig { run: Some(item), parameters, sql: None, item: None } => {
                Ok(Self { item, work: SetupWork::Job(parameters.unwrap_or_default()) })
            }
            SetupConfig { run: None, parameters: None, sql: Some(path), item: Some(item) } => {
                let file = path.display().to_string();
                let bytes = boundary.readable(&path).and_then(|path| std::fs::read(path).map_err(Error::invalid));
                let text = bytes.and_then(|bytes| text(&bytes, &file));
                Ok(Self { item, work: SetupWork::Text { file, text } })
            }
            _ => Err(Error::invalid("a [[setup]] step has either `run`, with any `parameters`, or `sql` and `item`")),
        }
    }
}
