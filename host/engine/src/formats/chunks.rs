//! One column of a row group, from its first value to its place in a file.

use super::extremes::extremes;
use super::pages::Pages;
use crate::rows::BATCH_ROWS;
use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::datatypes::{DataType, Field, Float32Type, Float64Type};
use arrow::row::{RowConverter, SortField};
use bytes::Bytes;
use muslin_lake::FileWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, compute_leaves};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use parquet::file::writer::SerializedRowGroupWriter;

/// How many values show whether a column repeats itself, and how few are too few to tell.
const SAMPLE_ROWS: usize = 4096;
const MIN_SAMPLE_ROWS: usize = 256;

type Group<'a> = SerializedRowGroupWriter<'a, FileWriter>;

pub(super) struct ColumnWriter {
    /// One for each leaf. Beside `pages` it takes only extremes and nulls, and so makes the column's statistics.
    leaves: Vec<ArrowColumnWriter>,
    pages: Option<Pages>,
    has_nan: bool,
}

impl ColumnWriter {
    pub fn new(leaves: Vec<ArrowColumnWriter>, pages: Option<Pages>) -> Self {
        Self { leaves, pages, has_nan: false }
    }

    pub fn write(&mut self, field: &Field, column: &ArrayRef) -> Result<()> {
        let mut to_leaves = |column: &ArrayRef| {
            self.has_nan |= holds_nan(column);
            compute_leaves(field, column)?.iter().zip(&mut self.leaves).try_for_each(|(it, leaf)| leaf.write(it))
        };
        let Some(pages) = &mut self.pages else { return to_leaves(column) };
        for start in (0..column.len()).step_by(BATCH_ROWS) {
            to_leaves(&extremes(&pages.write(&column.slice(start, BATCH_ROWS.min(column.len() - start)))?))?;
        }
        to_leaves(&new_null_array(field.data_type(), column.null_count()))
    }

    pub fn close(self) -> Result<Vec<Chunk>> {
        let mut leaves = self.leaves.into_iter().map(ArrowColumnWriter::close).collect::<Result<Vec<_>>>()?;
        // The bounds leave NaN out, yet SQL sorts it above every number: a reader would skip rows that match.
        for leaf in leaves.iter_mut().filter(|_| self.has_nan) {
            let footer = &mut leaf.close_mut().metadata;
            *footer = footer.clone().into_builder().clear_statistics().build()?;
        }
        let Some(pages) = self.pages else { return Ok(leaves.into_iter().map(Box::new).map(Chunk::Library).collect()) };
        let (bytes, mut footer) = pages.close()?;
        if let Some(statistics) = leaves.first().and_then(|leaf| leaf.close().metadata.statistics()) {
            footer = footer.set_statistics(statistics.clone());
        }
        Ok(vec![Chunk::Pages(bytes, footer.build()?.into())])
    }
}

pub(super) enum Chunk {
    Library(Box<ArrowColumnChunk>),
    Pages(Bytes, Box<ColumnChunkMetaData>),
}

impl Chunk {
    pub fn append_to(self, group: &mut Group<'_>, rows: u64) -> Result<()> {
        match self {
            Self::Library(chunk) => chunk.append_to_row_group(group),
            Self::Pages(bytes, footer) => copy(&bytes, *footer, group, rows),
        }
    }
}

/// Appends a chunk as it is stored.
pub(super) fn copy(
    source: &impl ChunkReader,
    metadata: ColumnChunkMetaData,
    group: &mut Group<'_>,
    rows_written: u64,
) -> Result<()> {
    let bytes_written = metadata.compressed_size() as u64;
    let (bloom_filter, column_index, offset_index) = (None, None, None);
    group.append_column(
        source,
        ColumnCloseResult { bytes_written, rows_written, metadata, bloom_filter, column_index, offset_index },
    )
}

/// A dictionary of values that hardly repeat costs a hash each and saves nothing. One repeat in 32 of a full sample
/// points to some 60,000 values, which is what a dictionary holds.
pub(super) fn looks_unique(column: &ArrayRef) -> bool {
    let sample = column.slice(0, column.len().min(SAMPLE_ROWS));
    let values = sample.len() - sample.logical_null_count();
    if values < MIN_SAMPLE_ROWS || sample.data_type().is_nested() {
        return false;
    }
    RowConverter::new(vec![SortField::new(sample.data_type().clone())])
        .and_then(|converter| converter.convert_columns(&[sample]))
        .is_ok_and(|rows| rows.iter().collect::<foldhash::HashSet<_>>().len() * 32 > values * 31)
}

fn holds_nan(column: &ArrayRef) -> bool {
    match column.data_type() {
        DataType::Float32 => column.as_primitive::<Float32Type>().iter().flatten().any(f32::is_nan),
        DataType::Float64 => column.as_primitive::<Float64Type>().iter().flatten().any(f64::is_nan),
        _ => false,
    }
}
