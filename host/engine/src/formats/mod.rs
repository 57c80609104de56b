//! File formats: files to rows, and rows to staged files.
//!
//! Invariant: settings are followed, never guessed. What does not fit them is an error that names the file and row.

mod charset;
mod chunks;
mod columns;
mod delimited;
mod extremes;
pub mod ipc;
mod json;
mod pages;
mod parquet_reader;
pub(crate) mod parquet_writer;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod text_column;
mod text_files;
mod text_reader;

pub(crate) use charset::Charset;
pub use json::JsonPager;
pub use parquet_writer::Encoder as ParquetEncoder;
pub(crate) use text_column::TextColumn;
pub(crate) use text_reader::{PART_BYTES, TextReader};

use crate::{Context, Rows};
use muslin_error::{Error, Result};
use muslin_lake::File;

/// The code of an error for text that is not in its declared encoding.
pub const WRONG_ENCODING: &str = "WrongEncoding";

#[derive(Clone, Debug)]
pub enum Format {
    Delimited(DelimitedFormat),
    Json(JsonFormat),
    Parquet(ParquetFormat),
}

#[derive(Clone, Debug)]
pub struct DelimitedFormat {
    /// Empty when each row is a single value.
    pub column_delimiter: String,
    /// None reads CRLF, CR or LF, and writes CRLF. `\n` and `\r\n` each read both.
    pub row_delimiter: Option<String>,
    pub quote: Option<char>,
    pub escape: Option<char>,
    /// Without a header the columns are `Prop_0`, `Prop_1`, ...
    pub header: bool,
    /// Stands for null unless it is quoted, so by default `""` is the empty text.
    pub null_value: String,
    /// A name that .NET knows.
    pub encoding: String,
    /// When reading: how many non-empty lines come before the header or the data.
    pub skip_lines: u32,
    /// When writing: quote every text value, not only those that need it.
    pub quote_all_text: bool,
}

#[derive(Clone, Debug)]
pub struct JsonFormat {
    pub encoding: String,
    /// When writing: one array, not one document per line. Reading takes either.
    pub as_array: bool,
}

#[derive(Clone, Debug)]
pub struct ParquetFormat {
    /// When writing: `none`, `snappy`, `gzip`, `zstd`, `lz4`, `lz4hadoop` or `brotli`.
    pub codec: String,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub file: File,
    /// This file's value for each of the extra columns.
    pub extra_values: Vec<Option<String>>,
}

#[derive(Clone, Debug)]
pub struct Encoded {
    pub file: File,
    pub rows: u64,
}

/// Reads files as one stream, with `extra_columns` (text) after their own. The first file that has columns decides
/// them, and the others are matched to it by name. JSON gives documents.
pub fn decode(cx: &Context, files: Vec<SourceFile>, format: &Format, extra_columns: &[String]) -> Result<Rows> {
    decode_in_parts(cx, files, format, extra_columns, PART_BYTES)
}

/// Reads the first `count` fields of each record, however many it has. Those that it lacks are null.
pub fn decode_fields(cx: &Context, files: Vec<File>, format: &DelimitedFormat, count: u16) -> Result<Rows> {
    if format.header || count == 0 {
        return Err(Error::invalid("to read fields by their number, there must be one at least, and no header"));
    }
    let files = files.into_iter().map(|file| SourceFile { file, extra_values: Vec::new() });
    delimited::decode(cx, files.collect(), format, &[], Some(count.into()), PART_BYTES)
}

fn decode_in_parts(
    cx: &Context,
    files: Vec<SourceFile>,
    format: &Format,
    extra_columns: &[String],
    part_bytes: usize,
) -> Result<Rows> {
    if let Some(source) = files.iter().find(|source| source.extra_values.len() != extra_columns.len()) {
        return Err(Error::invalid(format!("`{}` needs one value for each extra column", source.file.label())));
    }
    match format {
        Format::Delimited(format) => delimited::decode(cx, files, format, extra_columns, None, part_bytes),
        Format::Json(format) => json::decode(cx, files, format, extra_columns, part_bytes),
        Format::Parquet(_) => parquet_reader::decode(cx, files, extra_columns),
    }
}

/// Writes as many staged files as `max_rows_per_file` needs, and one even for no rows.
pub fn encode(cx: &Context, rows: Rows, format: &Format, max_rows_per_file: Option<u64>) -> Result<Vec<Encoded>> {
    if max_rows_per_file == Some(0) {
        return Err(Error::invalid("the most rows per file must be at least 1"));
    }
    match format {
        Format::Delimited(format) => delimited::encode(cx, rows, format, max_rows_per_file),
        Format::Json(format) => json::encode(cx, rows, format, max_rows_per_file),
        Format::Parquet(format) => parquet_writer::write_files(cx, rows, &format.codec, max_rows_per_file),
    }
}
