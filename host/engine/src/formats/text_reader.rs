//! A window on a text file, as unchecked UTF-8, from which a parser cuts whole records.

use super::charset::{Charset, Decoder};
use muslin_error::{OrFail, Result};
use muslin_lake::File;
use std::io::{Cursor, Read};
use std::sync::Arc;

/// Large enough that threads seldom meet at the source, and small enough that a few per core cost little memory.
pub(crate) const PART_BYTES: usize = 1 << 20;

const LONGEST_MARK: usize = 4;

pub(crate) struct TextReader {
    pub label: Arc<str>,
    /// As declared, unless a byte order mark says otherwise.
    pub charset: Charset,
    /// What has been read and not yet taken.
    pub window: Vec<u8>,
    /// The window reaches the end of the file.
    pub at_end: bool,
    source: Box<dyn Read + Send>,
    decoder: Option<Decoder>,
    unread: u64,
    uncounted: u64,
    is_started: bool,
}

impl TextReader {
    pub fn open(file: &File, charset: Charset) -> Result<Self> {
        Ok(Self::new(file.label(), file.size(), Box::new(file.open()?), charset))
    }

    pub fn of_text(label: &str, text: String) -> Self {
        Self::new(label, text.len() as u64, Box::new(Cursor::new(text)), Charset::Utf8)
    }

    fn new(label: &str, size: u64, source: Box<dyn Read + Send>, charset: Charset) -> Self {
        Self {
            label: label.into(),
            charset,
            window: Vec::new(),
            at_end: false,
            source,
            decoder: None,
            unread: size,
            uncounted: 0,
            is_started: false,
        }
    }

    /// Widens the window by `bytes` of the file, or doubles it if that is more, so a long record is scanned few times.
    /// It stops at `limit`, so that the caller's limit on a record is exact.
    pub fn widen(&mut self, bytes: usize, limit: usize) -> Result<()> {
        if self.at_end {
            return Ok(());
        }
        let kept = self.window.len();
        let wanted = bytes.max(kept).min(limit.saturating_sub(kept)).max(LONGEST_MARK) as u64;
        self.window.reserve_exact(wanted.min(self.unread + 1) as usize);
        let read = self.source.by_ref().take(wanted).read_to_end(&mut self.window).or_fail(&self.label)? as u64;
        self.at_end = read < wanted;
        self.unread = self.unread.saturating_sub(read);
        self.uncounted += read;
        if !std::mem::replace(&mut self.is_started, true) {
            if let Some((charset, length)) = Charset::marked(&self.window) {
                self.charset = charset;
                self.window.drain(..length);
            } else if matches!(self.charset, Charset::Utf16 { .. }) && is_narrow_lines(&self.window) {
                return Err(self.charset.misfit(format_args!("`{}`, row 1", self.label)));
            }
            self.decoder = self.charset.decoder();
        }
        if let Some(decoder) = &mut self.decoder {
            let raw = self.window.split_off(kept);
            decoder.decode(&raw, self.at_end, &mut self.window);
        }
        Ok(())
    }

    /// Takes the front of the window. Also gives how much of the file was read since the last time.
    pub fn take(&mut self, length: usize) -> (Vec<u8>, u64) {
        let rest = self.window.split_off(length);
        (std::mem::replace(&mut self.window, rest), std::mem::take(&mut self.uncounted))
    }
}

/// Almost any even number of bytes decodes as UTF-16, but its line breaks hold a zero byte.
fn is_narrow_lines(start: &[u8]) -> bool {
    !start.contains(&0) && start.contains(&b'\n') && start.is_ascii()
}
