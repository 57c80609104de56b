//! Turns a chunk of whole records into batches of text columns, with no allocation per field.
//!
//! A blank line is skipped, except in a file of one column, where it is how an empty value is written.

use super::chunks::Chunk;
use super::dialect::{Dialect, RowEnd};
use super::scanner::{Ending, Field, Scanner};
use crate::formats::columns::{self, Names};
use crate::formats::{TextColumn, WRONG_ENCODING};
use crate::rows::{BATCH_ROWS, BadRows};
use crate::{Batch, Origin, SkippedRow};
use arrow::datatypes::SchemaRef;
use dotnet_format::excerpt;
use muslin_error::{Error, Result};
use std::sync::Arc;

/// How one file's fields become the stream's columns.
pub(super) struct Layout {
    pub dialect: Arc<Dialect>,
    /// Whether a record may have more fields than there are columns, or fewer.
    pub is_ragged: bool,
    /// In the file's order.
    pub names: Arc<Names>,
    /// Where each of the stream's columns is in the file.
    pub places: Vec<usize>,
    pub schema: SchemaRef,
    pub extra_values: Vec<Option<String>>,
    pub bad_rows: BadRows,
}

/// The values of the first record that is not blank. With `consume`, the chunk moves past it.
pub(super) fn first_record(dialect: &Dialect, chunk: &mut Chunk, consume: bool) -> Result<Option<Vec<String>>> {
    let (mut at, mut values) = (chunk.at, None);
    while let Some(length) = dialect.row_end_at(&chunk.bytes, at) {
        at += length;
    }
    if at < chunk.bytes.len() {
        let (record, end) = record(dialect, chunk, at)?;
        check_encoding(dialect, chunk, end, &[])?;
        check_first_record(dialect, chunk, at, &record, consume)?;
        (at, values) = (end, Some(record));
    }
    if consume {
        (chunk.line, chunk.at) = (line_at(dialect, chunk, at), at);
    }
    Ok(values)
}

/// The slow way to read one record. Also gives where it ends.
fn record(dialect: &Dialect, chunk: &Chunk, mut at: usize) -> Result<(Vec<String>, usize)> {
    let (mut scanner, mut values) = (Scanner::new(dialect, &chunk.bytes), Vec::new());
    loop {
        let field = scanner.field(at);
        let (content, mut value) = (&chunk.bytes[field.content], Vec::new());
        if field.is_plain {
            value.extend_from_slice(content);
        } else {
            dialect.unescape(content, &mut value);
        }
        let value = String::from_utf8_lossy(&value);
        if field.ending == Ending::UnclosedQuote {
            // Never skipped: the rest of the file would go with it.
            let (label, line, column) = (&chunk.label, line_at(dialect, chunk, at), values.len() + 1);
            let value = excerpt(value.lines().next().unwrap_or_default());
            return Err(Error::failed(format!(
                "`{label}`, row {line}: the quote that opens column {column} (`{value}`) is never closed"
            ))
            .with_hint("check the quote and escape characters"));
        }
        values.push(value.into_owned());
        at = field.next;
        if field.ending != Ending::Column {
            return Ok((values, at));
        }
    }
}

fn line_at(dialect: &Dialect, chunk: &Chunk, at: usize) -> u64 {
    chunk.line + dialect.count_lines(&chunk.bytes[chunk.at..at])
}

/// The first record sets the columns, so no later one would show that it was read with the wrong settings.
fn check_first_record(dialect: &Dialect, chunk: &Chunk, at: usize, values: &[String], is_header: bool) -> Result<()> {
    let misfit = |index: usize, fault: &str| {
        let (label, line, value) = (&chunk.label, line_at(dialect, chunk, at), excerpt(&values[index]));
        Error::failed(format!("`{label}`, row {line}: column {} (`{}`) {fault}", index + 1, value.escape_debug()))
    };
    let bytes = || values.iter().flat_map(|value| value.bytes());
    // Latin text in UTF-16 is valid UTF-8, with every other byte zero.
    let zeros = bytes().filter(|byte| *byte == 0).count();
    if zeros > 1
        && zeros * 3 >= bytes().count()
        && let Some(index) = values.iter().position(|value| value.contains('\0'))
    {
        return Err(misfit(index, "is full of NUL characters, as UTF-16 is when read as another encoding")
            .with_code(WRONG_ENCODING)
            .with_hint("set the encoding to the one that the file was written with"));
    }
    let holds_rows = |name: &String| match dialect.row_end {
        RowEnd::Newline { lone_cr } => !lone_cr && name.contains('\r') && !name.contains('\n'),
        RowEnd::Custom(_) => name.contains(['\r', '\n']),
    };
    match values.iter().position(holds_rows).filter(|_| is_header) {
        Some(index) => Err(misfit(index, "of the header holds a line break that is not the row delimiter")
            .with_hint("leave the row delimiter out to end rows at CRLF, CR or LF")),
        None => Ok(()),
    }
}

fn check_encoding(dialect: &Dialect, chunk: &Chunk, end: usize, names: &[String]) -> Result<()> {
    let valid = chunk.at + encoding_rs::Encoding::utf8_valid_up_to(&chunk.bytes[chunk.at..end]);
    if valid == end {
        return Ok(());
    }
    let mut scanner = Scanner::new(dialect, &chunk.bytes);
    let (mut field, mut index) = (scanner.field(chunk.at), 0);
    while field.next <= valid {
        index = if field.ending == Ending::Column { index + 1 } else { 0 };
        field = scanner.field(field.next);
    }
    let column = names.get(index).map_or_else(|| (index + 1).to_string(), |name| format!("`{name}`"));
    let value = String::from_utf8_lossy(&chunk.bytes[field.content]).replace(char::is_control, "\u{FFFD}");
    let mut error = chunk.charset.misfit(format_args!("`{}`, row {}", chunk.label, line_at(dialect, chunk, valid)));
    error.message += &format!(" in column {column} (`{}`)", excerpt(&value));
    Err(error)
}

pub(super) struct Parser {
    layout: Arc<Layout>,
    chunk: Chunk,
    /// The bytes to reserve for each column, going by the batch before.
    sizes: Vec<usize>,
}

impl Parser {
    pub fn new(layout: Arc<Layout>, chunk: Chunk) -> Result<Self> {
        check_encoding(&layout.dialect, &chunk, chunk.bytes.len(), &layout.names.names)?;
        let width = layout.places.len();
        Ok(Self { sizes: vec![(chunk.bytes.len() / width).min(BATCH_ROWS * 16); width], layout, chunk })
    }

    fn batch(&mut self) -> Result<Batch> {
        let most_rows = BATCH_ROWS.min((self.chunk.bytes.len() - self.chunk.at) / self.sizes.len() + 1);
        let mut columns: Vec<_> = self.sizes.iter().map(|size| TextColumn::new(most_rows, *size)).collect();
        let mut lines = Vec::with_capacity(most_rows);
        let (dialect, bytes) = (&*self.layout.dialect, &self.chunk.bytes[..]);
        let mut scanner = Scanner::new(dialect, bytes);
        while self.chunk.at < bytes.len() && lines.len() < BATCH_ROWS {
            let pushed = push_record(&mut scanner, self.chunk.at, &mut columns).or_else(|| {
                self.layout.is_ragged.then(|| push_ragged(dialect, bytes, self.chunk.at, &mut columns, lines.len()))?
            });
            let (end, inner_lines) = match pushed {
                Some(pushed) => {
                    lines.push(self.chunk.line);
                    pushed
                }
                None => {
                    columns.iter_mut().for_each(|column| column.truncate(lines.len()));
                    let end = match self.pass_misfit() {
                        // The next batch fails instead, so a reader that wants only earlier rows gets them.
                        Err(_) if !lines.is_empty() => break,
                        end => end?,
                    };
                    (end, dialect.count_lines(&bytes[self.chunk.at..end]).saturating_sub(1))
                }
            };
            self.chunk.at = end;
            self.chunk.line += 1 + inner_lines;
        }
        self.sizes = columns.iter().map(|column| column.bytes() + column.bytes() / 8).collect();
        let arrays = columns.into_iter().map(TextColumn::finish).collect::<Result<Vec<_>>>()?;
        let arrays = self.layout.places.iter().map(|place| arrays[*place].clone()).collect();
        let data = columns::with_extras(&self.layout.schema, arrays, &self.layout.extra_values, lines.len())?;
        Ok(Batch { data, origin: Origin::Listed { label: self.chunk.label.clone(), rows: lines.into() } })
    }

    /// Deals with a record that does not have one field for each column, and says where it ends.
    #[cold]
    fn pass_misfit(&self) -> Result<usize> {
        let (dialect, chunk, names) = (&*self.layout.dialect, &self.chunk, &self.layout.names.names);
        if let Some(length) = dialect.row_end_at(&chunk.bytes, chunk.at) {
            return Ok(chunk.at + length);
        }
        let (values, end) = record(dialect, chunk, chunk.at)?;
        let text = String::from_utf8_lossy(&chunk.bytes[chunk.at..end]).trim_end_matches(['\r', '\n']).to_owned();
        let (found, expected) = (values.len(), names.len());
        let (code, detail) = match values.get(expected) {
            Some(value) => {
                ("DelimitedTextMoreColumnsThanDefined", format!("column {} is `{}`", expected + 1, excerpt(value)))
            }
            None => {
                let name = names.get(found).map_or("", String::as_str);
                ("DelimitedTextLessColumnsThanDefined", format!("column `{name}` is missing from `{}`", excerpt(&text)))
            }
        };
        let reason =
            format!("expected {expected} column{}, found {found}: {detail}", if expected == 1 { "" } else { "s" });
        let row = SkippedRow { origin: chunk.label.to_string(), row: chunk.line, values: text, reason };
        let rejected = self.layout.bad_rows.reject_unparsed(code, row);
        rejected.map_err(|error| error.with_hint("check the delimiters, the quote and the escape character"))?;
        Ok(end)
    }
}

impl Iterator for Parser {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let end = self.chunk.bytes.len();
        (self.chunk.at < end).then(|| self.batch().inspect_err(|_| self.chunk.at = end))
    }
}

/// Gives where the record ends and how many row delimiters its values hold. None if it does not fit the columns.
#[inline(never)]
fn push_record(scanner: &mut Scanner, mut at: usize, columns: &mut [TextColumn]) -> Option<(usize, u64)> {
    let (dialect, bytes) = (scanner.dialect, scanner.bytes);
    let (mut ending, mut inner_lines) = (Ending::Column, 0);
    for column in columns {
        if ending != Ending::Column {
            return None;
        }
        if let Some(end) = scanner.usual_field_end(at) {
            let (content, next) = (at..end, end + 1);
            push_field(column, dialect, bytes, Field { content, is_quoted: false, is_plain: true, ending, next });
            at = next;
            continue;
        }
        let field = scanner.field(at);
        if !field.is_plain {
            inner_lines += dialect.count_lines(&bytes[field.content.clone()]);
        }
        (at, ending) = (field.next, field.ending);
        push_field(column, dialect, bytes, field);
    }
    matches!(ending, Ending::Row | Ending::Input).then_some((at, inner_lines))
}

/// Tries again a record that did not fit, after the columns' first `rows`. None if it is blank, or is never closed.
#[cold]
fn push_ragged(
    dialect: &Dialect,
    bytes: &[u8],
    start: usize,
    columns: &mut [TextColumn],
    rows: usize,
) -> Option<(usize, u64)> {
    if dialect.row_end_at(bytes, start).is_some() {
        return None;
    }
    columns.iter_mut().for_each(|column| column.truncate(rows));
    let (mut scanner, mut columns) = (Scanner::new(dialect, bytes), columns.iter_mut());
    let (mut at, mut ending, mut inner_lines) = (start, Ending::Column, 0);
    while ending == Ending::Column {
        let field = scanner.field(at);
        inner_lines += dialect.count_lines(&bytes[field.content.clone()]);
        (at, ending) = (field.next, field.ending);
        if let Some(column) = columns.next() {
            push_field(column, dialect, bytes, field);
        }
    }
    columns.for_each(TextColumn::push_null);
    (ending != Ending::UnclosedQuote).then_some((at, inner_lines))
}

#[inline(always)]
fn push_field(column: &mut TextColumn, dialect: &Dialect, bytes: &[u8], field: Field) {
    let content = &bytes[field.content.clone()];
    if content.len() == dialect.null.len() && !field.is_quoted && (content.is_empty() || *content == dialect.null) {
        column.push_null();
    } else if field.is_plain {
        column.push(&bytes[field.content.start..], content.len());
    } else {
        column.push_with(|out| dialect.unescape(content, out));
    }
}
