//! Builds a column of texts that are cut from a larger one.

use arrow::array::{ArrayRef, BooleanBufferBuilder, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use muslin_error::{OrFail, Result};
use std::sync::Arc;

const BLOCK: usize = 32;

/// Appends the first `length` bytes of `rest`. A short text is copied as one fixed block, which is quicker than a call
/// to `memcpy`.
#[inline(always)]
pub(super) fn push_start(rest: &[u8], length: usize, out: &mut Vec<u8>) {
    let end = out.len() + length;
    match rest.first_chunk::<BLOCK>().filter(|_| length <= BLOCK) {
        Some(block) => out.extend_from_slice(block),
        None => out.extend_from_slice(&rest[..length]),
    }
    out.truncate(end);
}

pub(crate) struct TextColumn {
    values: Vec<u8>,
    offsets: Vec<i32>,
    null_rows: Vec<usize>,
}

impl TextColumn {
    pub fn new(rows: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { values: Vec::with_capacity(bytes + BLOCK), offsets, null_rows: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        self.values.len()
    }

    /// The first `length` bytes of `rest`.
    #[inline(always)]
    pub fn push(&mut self, rest: &[u8], length: usize) {
        self.push_with(|out| push_start(rest, length, out));
    }

    #[inline(always)]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.values);
        // The limits on a record and on a document keep a batch far below 2 GiB.
        self.offsets.push(self.values.len() as i32);
    }

    #[inline(always)]
    pub fn push_null(&mut self) {
        self.null_rows.push(self.offsets.len() - 1);
        self.push_with(|_| {});
    }

    /// Takes back a last row.
    pub fn truncate(&mut self, rows: usize) {
        self.offsets.truncate(rows + 1);
        self.values.truncate(self.offsets[rows] as usize);
        self.null_rows.pop_if(|row| *row == rows);
    }

    pub fn finish(self) -> Result<ArrayRef> {
        let nulls = (!self.null_rows.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(self.offsets.len());
            valid.append_n(self.offsets.len() - 1, true);
            self.null_rows.iter().for_each(|row| valid.set_bit(*row, false));
            NullBuffer::new(valid.finish())
        });
        let array = StringArray::try_new(OffsetBuffer::new(self.offsets.into()), self.values.into(), nulls);
        Ok(Arc::new(array.or_fail("cannot build a column")?))
    }
}
