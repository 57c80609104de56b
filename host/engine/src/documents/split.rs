//! Splits JSON text into documents: values one after another, or the elements of top-level arrays.
//!
//! One thread at a time finds where documents end, by brackets and quotes alone. Any thread then checks and compacts
//! them. Malformed JSON is never skipped, because there is no telling where the next document starts.

use super::text::{self, MAX_DEPTH, Unended};
use crate::formats::{Charset, TextReader};
use crate::rows::BATCH_ROWS;
use crate::{Batch, Origin, Part};
use arrow::array::{ArrayRef, RecordBatch, StringBuilder};
use muslin_error::{Error, Result};
use std::ops::Range;
use std::sync::Arc;

/// A document is held whole. A top-level array is not, so it may be of any size.
const MAX_DOCUMENT_BYTES: usize = 256 << 20;

/// Makes a batch from its column of documents.
pub(crate) type ToBatch = Arc<dyn Fn(ArrayRef) -> Result<RecordBatch> + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Outside,
    AfterBracket,
    AfterElement,
    AfterComma,
}

pub(crate) struct Splitter {
    reader: TextReader,
    part_bytes: usize,
    state: State,
    /// Of the start of the window.
    position: Position,
    next_row: u64,
    /// Whether any document so far needs compacting.
    has_spaces: bool,
}

/// What stopped a scan short of the window's end, and where.
type Snag = (usize, String);

impl Splitter {
    pub fn new(reader: TextReader, part_bytes: usize) -> Self {
        let position = Position { line: 1, column: 1 };
        Self { reader, part_bytes, state: State::Outside, position, next_row: 1, has_spaces: false }
    }

    pub fn parts(self, to_batch: ToBatch) -> impl Iterator<Item = Result<Part>> + Send {
        let mut splitter = Some(self);
        std::iter::from_fn(move || {
            let (chunk, bytes) = match splitter.as_mut()?.chunk() {
                Ok(chunk) => chunk,
                Err(error) => return splitter.take().map(|_| Err(error)),
            };
            splitter.take_if(|splitter| splitter.reader.at_end || chunk.snag.is_some());
            Some(Ok(Part { bytes, batches: Box::new(chunk.batches(to_batch.clone())) }))
        })
    }

    fn chunk(&mut self) -> Result<(Chunk, u64)> {
        let mut documents = Vec::new();
        let (length, snag) = loop {
            self.reader.widen(self.part_bytes, MAX_DOCUMENT_BYTES)?;
            match self.scan(&mut documents) {
                Ok(0) if !self.reader.at_end => {}
                Ok(length) => break (length, None),
                Err(snag) => break (self.reader.window.len(), Some(snag)),
            }
        };
        let (bytes, source_bytes) = self.reader.take(length);
        let (label, charset, position, first_row) =
            (self.reader.label.clone(), self.reader.charset, self.position, self.next_row);
        if !self.reader.at_end {
            self.position = position.after(&bytes);
        }
        self.next_row += documents.len() as u64;
        let has_spaces = self.has_spaces;
        Ok((Chunk { label, charset, position, first_row, bytes, documents, has_spaces, snag }, source_bytes))
    }

    /// Adds the window's whole documents, and says how far it got.
    fn scan(&mut self, documents: &mut Vec<Range<usize>>) -> Result<usize, Snag> {
        let (bytes, at_end, mut at) = (&self.reader.window[..], self.reader.at_end, 0);
        while let Some(&byte) = bytes.get(at) {
            (self.state, at) = match (self.state, byte) {
                (state, _) if text::is_space(byte) => (state, at + 1),
                (State::Outside, b'[') => (State::AfterBracket, at + 1),
                (State::AfterBracket | State::AfterElement, b']') => (State::Outside, at + 1),
                (State::AfterElement, b',') => (State::AfterComma, at + 1),
                (State::AfterElement, _) => return Err((at, "expected `,` or `]`".into())),
                (state, _) => match text::spaced_value_end(bytes, at, &mut self.has_spaces) {
                    Ok(end) if end < bytes.len() || at_end => {
                        documents.push(at..end);
                        (if state == State::Outside { state } else { State::AfterElement }, end)
                    }
                    Err(Unended::TooDeep) => {
                        return Err((at, format!("the document is nested over the limit of {MAX_DEPTH} levels")));
                    }
                    _ if at_end => return Err((at, "the document is never closed".into())),
                    _ if bytes.len() - at >= MAX_DOCUMENT_BYTES => {
                        return Err((
                            at,
                            format!("the document is over the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20),
                        ));
                    }
                    _ => return Ok(at),
                },
            };
        }
        if at_end && self.state != State::Outside { Err((at, "the array is never closed".into())) } else { Ok(at) }
    }
}

/// Columns count bytes of UTF-8.
#[derive(Clone, Copy)]
struct Position {
    line: usize,
    column: usize,
}

impl Position {
    fn after(self, bytes: &[u8]) -> Self {
        match memchr::memrchr(b'\n', bytes) {
            Some(last) => {
                Self { line: self.line + memchr::memchr_iter(b'\n', bytes).count(), column: bytes.len() - last }
            }
            None => Self { column: self.column + bytes.len(), ..self },
        }
    }
}

struct Chunk {
    label: Arc<str>,
    charset: Charset,
    position: Position,
    first_row: u64,
    bytes: Vec<u8>,
    documents: Vec<Range<usize>>,
    has_spaces: bool,
    /// Reported after the documents before it, one of which may be the true cause.
    snag: Option<Snag>,
}

impl Chunk {
    fn batches(self, to_batch: ToBatch) -> impl Iterator<Item = Result<Batch>> {
        let mut starts = (0..self.documents.len()).step_by(BATCH_ROWS);
        let mut snag = self.snag.clone();
        std::iter::from_fn(move || match starts.next() {
            Some(start) => Some(self.batch(start, &to_batch)),
            None => snag.take().map(|snag| Err(self.explain(snag))),
        })
    }

    fn batch(&self, start: usize, to_batch: &ToBatch) -> Result<Batch> {
        let ranges = &self.documents[start..self.documents.len().min(start + BATCH_ROWS)];
        let mut documents = StringBuilder::with_capacity(ranges.len(), ranges.iter().map(Range::len).sum());
        let (mut compact, first, end) = (String::new(), ranges[0].start, ranges[ranges.len() - 1].end);
        let all = simdutf8::compat::from_utf8(&self.bytes[first..end])
            .map_err(|error| self.charset.misfit(self.place(first + error.valid_up_to(), 1, 1)))?;
        for range in ranges {
            let document = all.get(range.start - first..range.end - first).unwrap_or_default();
            text::validate(document).map_err(|error| self.malformed(range.start, &error))?;
            if self.has_spaces {
                compact.clear();
                text::compact(document, &mut compact);
            }
            documents.append_value(if self.has_spaces { &compact } else { document });
        }
        let origin = Origin::Consecutive { label: self.label.clone(), first_row: self.first_row + start as u64 };
        Ok(Batch { data: to_batch(Arc::new(documents.finish()))?, origin })
    }

    /// A missing bracket shows up as a document with no end, and the parser can say where it went missing.
    fn explain(&self, (at, reason): Snag) -> Error {
        let rest = &self.bytes[at..];
        let is_unended = text::value_end(rest, 0).is_err();
        match serde_json::from_slice::<serde::de::IgnoredAny>(rest) {
            Err(error) if is_unended && error.is_syntax() => self.malformed(at, &error),
            _ => invalid(&self.place(at, 1, 1), &reason),
        }
    }

    fn malformed(&self, start: usize, error: &serde_json::Error) -> Error {
        let message = error.to_string();
        let reason = message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason);
        invalid(&self.place(start, error.line(), error.column()), reason)
    }

    /// Names a line and column that are counted from `start`.
    fn place(&self, start: usize, line: usize, column: usize) -> String {
        let base = self.position.after(&self.bytes[..start]);
        let column = if line > 1 { column } else { base.column + column - 1 };
        format!("`{}`, line {}, position {column}", self.label, base.line + line - 1)
    }
}

fn invalid(place: &str, reason: &str) -> Error {
    Error::failed(format!("{place}: cannot read the JSON: {reason}")).with_code("JsonInvalidDataFormat")
}
