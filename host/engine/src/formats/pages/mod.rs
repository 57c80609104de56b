//! The Snappy pages of a flat column of numbers or texts, which is most of what Muslin writes.
//!
//! The Parquet library takes a value at a time through levels, a general dictionary and a run detector. Here a batch is
//! copied or looked up whole. The library still writes the headers, the footer and every other kind of column.

mod runs;
#[cfg(test)]
mod tests;
mod values;

use crate::rows::BATCH_ROWS;
use arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder};
use arrow::compute::filter;
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use values::{Dictionary, Values};

/// A page ends at either, so that it is compressed while it is still in the cache.
const PAGE_ROWS: usize = 4 * BATCH_ROWS;
const PAGE_BYTES: usize = 128 << 10;

/// One column of one row group.
pub(super) struct Pages {
    column: ColumnDescPtr,
    dictionary: Dictionary,
    /// False once the dictionary is full, or if none is wanted.
    is_coded: bool,
    has_coded_pages: bool,
    /// The page that is being filled.
    valid: BooleanBufferBuilder,
    codes: Vec<u16>,
    plain: Vec<u8>,
    finished: Finished,
    rows: usize,
}

impl Pages {
    /// None if the column is of a kind that is left to the library.
    pub fn new(column: ColumnDescPtr, data_type: &DataType, wants_dictionary: bool) -> Option<Self> {
        Values::can_hold(data_type, column.physical_type()).then(|| Self {
            column,
            dictionary: Dictionary::default(),
            is_coded: wants_dictionary,
            has_coded_pages: false,
            valid: BooleanBufferBuilder::new(0),
            codes: Vec::new(),
            plain: Vec::new(),
            finished: Finished::new(),
            rows: 0,
        })
    }

    /// Takes at most [`BATCH_ROWS`] rows, and gives their values but for nulls and any that it knows to have had.
    pub fn write(&mut self, column: &ArrayRef) -> Result<ArrayRef> {
        if self.is_coded && !self.dictionary.has_room_for(column.len()) {
            self.end_page()?;
            self.is_coded = false;
        }
        let mut values = match column.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(_) if self.column.max_def_level() == 0 => {
                return Err(ParquetError::General("it cannot hold a null".into()));
            }
            Some(nulls) => {
                self.valid.append_buffer(nulls.inner());
                filter(column, &BooleanArray::new(nulls.inner().clone(), None))?
            }
            None => {
                self.valid.append_n(column.len(), true);
                column.clone()
            }
        };
        if self.is_coded {
            values = self.dictionary.encode(&values, self.column.physical_type(), &mut self.codes)?;
        } else {
            Values::of(&values, self.column.physical_type()).push_plain(&mut self.plain);
        }
        if self.valid.len() >= PAGE_ROWS || self.plain.len() >= PAGE_BYTES {
            self.end_page()?;
        }
        Ok(values)
    }

    fn end_page(&mut self) -> Result<()> {
        let valid = self.valid.finish();
        if valid.is_empty() {
            return Ok(());
        }
        let mut body = Vec::with_capacity(valid.len() / 8 + 2 * self.codes.len() + self.plain.len() + 256);
        if self.column.max_def_level() > 0 {
            runs::push_levels(&valid, &mut body);
        }
        if self.is_coded {
            runs::push_codes(&self.codes, self.dictionary.entries, &mut body);
        }
        body.append(&mut self.plain);
        self.codes.clear();
        self.has_coded_pages |= self.is_coded;
        self.rows += valid.len();
        let encoding = if self.is_coded { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
        self.finished.push(&body, |buf| Page::DataPage {
            buf,
            num_values: valid.len() as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })
    }

    /// The chunk's bytes, and its footer but for the statistics.
    pub fn close(mut self) -> Result<(Bytes, ColumnChunkMetaDataBuilder)> {
        self.end_page()?;
        let (mut first, mut encodings) = (Finished::new(), vec![Encoding::PLAIN, Encoding::RLE]);
        if self.has_coded_pages {
            let (num_values, encoding) = (self.dictionary.entries as u32, Encoding::PLAIN);
            first.push(&self.dictionary.page, |buf| Page::DictionaryPage {
                buf,
                num_values,
                encoding,
                is_sorted: false,
            })?;
            encodings.push(Encoding::RLE_DICTIONARY);
        }
        let footer = ColumnChunkMetaData::builder(self.column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(encodings)
            .set_num_values(self.rows as i64)
            .set_dictionary_page_offset(self.has_coded_pages.then_some(0))
            .set_data_page_offset(first.bytes.bytes_written() as i64)
            .set_total_uncompressed_size((first.uncompressed + self.finished.uncompressed) as i64);
        let (head, mut bytes) = (first.bytes.into_inner()?, self.finished.bytes.into_inner()?);
        bytes.splice(..0, head);
        let size = bytes.len() as i64;
        Ok((bytes.into(), footer.set_total_compressed_size(size)))
    }
}

/// Compressed pages, each after its header.
struct Finished {
    bytes: TrackedWrite<Vec<u8>>,
    uncompressed: usize,
}

impl Finished {
    fn new() -> Self {
        Self { bytes: TrackedWrite::new(Vec::new()), uncompressed: 0 }
    }

    fn push(&mut self, body: &[u8], page: impl FnOnce(Bytes) -> Page) -> Result<()> {
        let compressed = snap::raw::Encoder::new().compress_vec(body)?;
        let page = CompressedPage::new(page(compressed.into()), body.len());
        self.uncompressed += SerializedPageWriter::new(&mut self.bytes).write_page(page)?.uncompressed_size;
        Ok(())
    }
}
