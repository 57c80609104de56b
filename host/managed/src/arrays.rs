//! The sizes of arrays, and batches of them.

use crate::fault::failed;
use arrow::array::{Array, ArrayRef, AsArray, GenericByteViewArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{ByteViewType, DataType, Field, Schema, SchemaRef};
use muslin_columnar::arrow_type;
use muslin_engine::BATCH_ROWS;
use relational::Type;
use relational::store::Result;
use std::sync::Arc;

/// Well under what may cross the sandbox at once, and than a segment holds.
const PIECE_BYTES: usize = 4 << 20;

/// No value takes more when it is encoded, apart from its text or bytes.
const CELL_BYTES: usize = 20;

/// Its columns are named by their positions.
pub fn schema(types: impl IntoIterator<Item = Type>) -> SchemaRef {
    let fields = types.into_iter().enumerate().map(|(at, it)| Field::new(at.to_string(), arrow_type(it), true));
    Arc::new(Schema::new(Vec::from_iter(fields)))
}

/// Fails unless the arrays have the schema's types and this length.
pub fn batch(schema: &SchemaRef, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), arrays, &options).map_err(failed)
}

/// What the values take, whatever else their buffers hold.
pub fn bytes(arrays: &[ArrayRef]) -> u64 {
    let size = |array: &ArrayRef| match views(array) {
        Some(views) => views.iter().map(|view| size_of::<u128>() + length(*view)).sum(),
        None => array.len() * array.data_type().primitive_width().unwrap_or(1),
    };
    arrays.iter().map(size).sum::<usize>() as u64
}

/// Lets go of the text that no view points at.
pub fn compact(array: ArrayRef) -> ArrayRef {
    fn collected<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Option<ArrayRef> {
        let held: usize = array.data_buffers().iter().map(|buffer| buffer.capacity()).sum();
        (array.data_buffers().len() > 1 || held > 2 * array.total_buffer_bytes_used())
            .then(|| Arc::new(array.gc()) as _)
    }
    let collected = match array.data_type() {
        DataType::Utf8View => collected(array.as_string_view()),
        DataType::BinaryView => collected(array.as_binary_view()),
        _ => None,
    };
    collected.unwrap_or(array)
}

/// The start and length of consecutive pieces of bounded size. None is empty.
pub fn pieces(arrays: &[ArrayRef], rows: usize) -> Vec<(usize, usize)> {
    let long = Vec::from_iter(arrays.iter().filter_map(views));
    let (mut pieces, mut start, mut bytes) = (Vec::new(), 0, 0);
    for row in 0..rows {
        let size = arrays.len() * CELL_BYTES + long.iter().map(|views| length(views[row])).sum::<usize>();
        if row > start && (bytes + size > PIECE_BYTES || row - start == BATCH_ROWS) {
            pieces.push((start, row - start));
            (start, bytes) = (row, 0);
        }
        bytes += size;
    }
    pieces.extend((rows > start).then_some((start, rows - start)));
    pieces
}

pub fn cut(batch: &RecordBatch) -> Vec<RecordBatch> {
    pieces(batch.columns(), batch.num_rows()).into_iter().map(|(start, rows)| batch.slice(start, rows)).collect()
}

/// The start and length of each batch of so many rows.
pub fn strides(rows: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).step_by(BATCH_ROWS).map(move |start| (start, BATCH_ROWS.min(rows - start)))
}

fn views(array: &ArrayRef) -> Option<&[u128]> {
    match array.data_type() {
        DataType::Utf8View => Some(array.as_string_view().views()),
        DataType::BinaryView => Some(array.as_binary_view().views()),
        _ => None,
    }
}

fn length(view: u128) -> usize {
    view as u32 as usize
}
