//! Steps of a transformation, over streams and over rows that are held.

use crate::rows::RowStream;
use crate::{Error, Result};
use serde::de::DeserializeOwned;

pub use crate::wit::frames::{Frame, compute, concat, look_up, repeated, sieve, tap};

/// Runs one statement of DataFusion's SQL over frames, by these names, and holds its result.
pub fn query(sql: &str, frames: &[(&str, &Frame)]) -> Result<Frame> {
    let frames = Vec::from_iter(frames.iter().map(|(name, frame)| ((*name).to_owned(), *frame)));
    Frame::hold(crate::wit::frames::query(sql, &frames)?)
}

/// A column's name, as SQL has it.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Text, as SQL has it.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl Frame {
    pub fn names(&self) -> Vec<String> {
        self.columns().into_iter().map(|it| it.name).collect()
    }

    /// With every column.
    pub fn rows(&self) -> Result<RowStream> {
        self.read(&self.names())
    }
}

impl RowStream {
    pub fn names(&self) -> Vec<String> {
        self.columns().into_iter().map(|it| it.name).collect()
    }

    /// Up to `most` rows, each read from an object of its columns.
    pub fn first<T: DeserializeOwned>(&self, most: u32) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        while let Some(room) = most.checked_sub(rows.len() as u32).filter(|room| *room > 0)
            && let Some((page, _)) = self.next_json(room.min(1024), u64::MAX)?
        {
            rows.extend(serde_json::from_str::<Vec<T>>(&page).map_err(Error::failed)?);
        }
        Ok(rows)
    }
}
