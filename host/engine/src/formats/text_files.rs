//! Writes rows as text files: rendered and encoded on every core, then appended in order.

use super::{Charset, Encoded};
use crate::{Context, Rows, parallel};
use arrow::array::RecordBatch;
use muslin_error::{Error, OrFail, Result};
use muslin_lake::FileWriter;
use std::io::Write;

/// Enough work to be worth a thread's turn.
const SHARE_BYTES: u64 = 1 << 20;

const LABEL: &str = "the output file";

/// Appends the text of one row of a batch.
pub(super) type RowText<'a> = Box<dyn FnMut(usize, &mut String) -> Result<()> + 'a>;

/// What each file has around its rows.
pub(super) struct Frame<'a> {
    pub charset: Charset,
    pub head: &'a str,
    pub between: &'a str,
    pub tail: &'a str,
}

/// Encoded rows, each with the frame's `between` in front.
struct Rendered {
    bytes: Vec<u8>,
    /// Where each row starts, and where the last one ends.
    bounds: Vec<usize>,
}

pub(super) fn write<'a>(
    cx: &Context,
    rows: Rows,
    frame: &Frame,
    max_rows_per_file: Option<u64>,
    text_of: impl Fn(&RecordBatch) -> Result<RowText<'a>> + Sync,
) -> Result<Vec<Encoded>> {
    let render = |share: parallel::Share<'_>| {
        let (mut rendered, mut text) = (Rendered { bytes: Vec::new(), bounds: vec![0] }, String::new());
        let is_utf8 = matches!(frame.charset, Charset::Utf8);
        for batch in share {
            let batch = batch?;
            let mut row_text = text_of(&batch.data)?;
            for row in 0..batch.data.num_rows() {
                let placed = |error: Error| error.within(batch.origin.place(row));
                text.push_str(frame.between);
                row_text(row, &mut text).map_err(placed)?;
                if !is_utf8 {
                    frame.charset.encode(&text, &mut rendered.bytes).map_err(placed)?;
                    text.clear();
                }
                rendered.bounds.push(rendered.bytes.len() + text.len());
            }
        }
        if is_utf8 {
            rendered.bytes = text.into_bytes();
        }
        Ok(rendered)
    };
    let mut files = Files::start(cx, frame, max_rows_per_file.unwrap_or(u64::MAX))?;
    parallel::drive(cx, rows.in_small_parts(), SHARE_BYTES, render, |rendered| files.append(&rendered))?;
    files.finish()
}

struct Files<'a> {
    cx: &'a Context,
    head: Vec<u8>,
    between_length: usize,
    tail: Vec<u8>,
    max_rows: u64,
    open: FileWriter,
    rows: u64,
    done: Vec<Encoded>,
}

impl<'a> Files<'a> {
    fn start(cx: &'a Context, frame: &Frame, max_rows: u64) -> Result<Self> {
        let encode = |text: &str| {
            let mut bytes = Vec::new();
            frame.charset.encode(text, &mut bytes).map(|()| bytes)
        };
        let head = encode(&[frame.charset.mark(), frame.head].concat())?;
        let (between_length, tail) = (encode(frame.between)?.len(), encode(frame.tail)?);
        Ok(Self { cx, open: begin(cx, &head)?, head, between_length, tail, max_rows, rows: 0, done: Vec::new() })
    }

    fn append(&mut self, rendered: &Rendered) -> Result<()> {
        let mut bounds = &rendered.bounds[..];
        while bounds.len() > 1 {
            if self.rows == self.max_rows {
                let full = std::mem::replace(&mut self.open, begin(self.cx, &self.head)?);
                self.done.push(end(full, &self.tail, std::mem::take(&mut self.rows))?);
            }
            let count = (self.max_rows - self.rows).min(bounds.len() as u64 - 1) as usize;
            let start = bounds[0] + if self.rows == 0 { self.between_length } else { 0 };
            self.open.write_all(&rendered.bytes[start..bounds[count]]).or_fail(LABEL)?;
            self.rows += count as u64;
            bounds = &bounds[count..];
        }
        self.open.sync_behind()
    }

    fn finish(mut self) -> Result<Vec<Encoded>> {
        self.done.push(end(self.open, &self.tail, self.rows)?);
        Ok(self.done)
    }
}

fn begin(cx: &Context, head: &[u8]) -> Result<FileWriter> {
    cx.check()?;
    let mut writer = cx.staging.create(LABEL)?;
    writer.write_all(head).or_fail(LABEL)?;
    Ok(writer)
}

fn end(mut writer: FileWriter, tail: &[u8], rows: u64) -> Result<Encoded> {
    writer.write_all(tail).or_fail(LABEL)?;
    Ok(Encoded { file: writer.finish()?, rows })
}
