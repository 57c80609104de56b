//! Folders that have one writer, as every other sees them.

use crate::{Directory, within};
use muslin_error::{Error, Result};
use std::sync::Arc;

#[derive(Debug)]
pub struct Reserved {
    /// From the top of the store.
    pub path: String,
    /// Who writes there, and what to do instead.
    pub writer: String,
    pub hint: String,
}

impl Directory {
    pub fn with_reserved(mut self, all: Vec<Reserved>) -> Self {
        self.reserved = (!all.is_empty()).then(|| Arc::from(all));
        self
    }

    /// Those inside this folder, by their paths from it.
    pub fn reserved(&self) -> Vec<&str> {
        self.reserved.iter().flat_map(|all| all.iter()).filter_map(|it| within(&self.prefix, &it.path)).collect()
    }

    /// Takes a path from the top of the store. A change to a whole tree also reaches what is reserved inside it.
    pub(crate) fn refuse_reserved(&self, full: &str, is_tree: bool) -> Result<()> {
        let Some(all) = &self.reserved else { return Ok(()) };
        let full = full.to_lowercase();
        let is_reached = |path: String| within(&path, &full).is_some() || is_tree && within(&full, &path).is_some();
        all.iter().find(|it| is_reached(it.path.to_lowercase())).map_or(Ok(()), |Reserved { path, writer, hint }| {
            Err(Error::denied(format!("`{}` is written only by {writer}", self.top().label(path))).with_hint(hint))
        })
    }
}
