//! Some rows, with no schema: whoever holds them knows their columns.

use crate::OrFault;
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute;
use arrow::datatypes::{DataType, SchemaRef};
use relational::store::Result;
use std::sync::Arc;

/// Large enough to hide the cost of a step, and small enough for a few columns to stay in a core's cache.
pub const BATCH_ROWS: usize = 8_192;

/// Every batch that is taken from a joined array copies its list of text buffers.
const MAX_TEXT_BUFFERS: usize = 32;

#[derive(Clone)]
pub struct Batch {
    pub arrays: Vec<ArrayRef>,
    pub rows: usize,
}

impl From<RecordBatch> for Batch {
    fn from(batch: RecordBatch) -> Self {
        let (_, arrays, rows) = batch.into_parts();
        Self { arrays, rows }
    }
}

impl Batch {
    pub fn into_record(self, schema: &SchemaRef) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(schema.clone(), self.arrays, &options).or_fault()
    }

    pub fn project(&self, places: &[usize]) -> Self {
        Self { arrays: places.iter().map(|it| self.arrays[*it].clone()).collect(), rows: self.rows }
    }

    pub fn slice(&self, start: usize, rows: usize) -> Self {
        Self { arrays: self.arrays.iter().map(|it| it.slice(start, rows)).collect(), rows }
    }

    /// None is empty or larger than [`BATCH_ROWS`].
    pub fn pieces(self) -> impl Iterator<Item = Self> + Send {
        self.pieces_of(BATCH_ROWS)
    }

    pub fn pieces_of(self, rows: usize) -> impl Iterator<Item = Self> + Send {
        (0..self.rows).step_by(rows).map(move |start| self.slice(start, rows.min(self.rows - start)))
    }

    pub fn take(&self, rows: &UInt32Array) -> Result<Self> {
        Ok(Self { arrays: compute::take_arrays(&self.arrays, rows, None).or_fault()?, rows: rows.len() })
    }

    /// The `rows` rows whose bits are set.
    pub fn keep(&self, mask: BooleanBuffer, rows: usize) -> Result<Self> {
        let chosen = compute::FilterBuilder::new(&BooleanArray::new(mask, None)).optimize().build();
        Ok(Self { arrays: self.arrays.iter().map(|it| chosen.filter(it).or_fault()).collect::<Result<_>>()?, rows })
    }

    /// `None` for no batches.
    pub fn join(batches: &[Self]) -> Result<Option<Self>> {
        let [first, _, ..] = batches else { return Ok(batches.first().cloned()) };
        let arrays = (0..first.arrays.len()).map(|place| {
            let array = compute::concat(&Vec::from_iter(batches.iter().map(|it| &*it.arrays[place]))).or_fault()?;
            Ok(if texts(&array).0 > MAX_TEXT_BUFFERS { own_texts(&array) } else { array })
        });
        Ok(Some(Self { arrays: arrays.collect::<Result<_>>()?, rows: batches.iter().map(|it| it.rows).sum() }))
    }

    /// Of these rows alone, whatever larger buffers they lie in.
    pub fn bytes(&self) -> usize {
        self.arrays.iter().map(bytes).sum()
    }

    /// Copies whatever lies in a much larger buffer, which DataFusion would count whole for every batch.
    pub fn compact(mut self) -> Result<Self> {
        const SLACK_BYTES: usize = 64 << 10;
        for array in self.arrays.iter_mut().filter(|it| it.get_buffer_memory_size() > 2 * bytes(it) + SLACK_BYTES) {
            let all = UInt32Array::from_iter_values(0..self.rows as u32);
            *array = own_texts(&compute::take(array, &all, None).or_fault()?);
        }
        Ok(self)
    }
}

pub fn bytes(array: &ArrayRef) -> usize {
    array.len() * array.data_type().primitive_width().unwrap_or(size_of::<u128>()) + texts(array).1
}

/// How many buffers of text it refers to, and how many of their bytes.
fn texts(array: &ArrayRef) -> (usize, usize) {
    macro_rules! measure {
        ($views:expr) => {
            match $views.data_buffers().len() {
                0 => (0, 0),
                buffers => (buffers, $views.total_buffer_bytes_used()),
            }
        };
    }
    match array.data_type() {
        DataType::Utf8View => measure!(array.as_string_view()),
        DataType::BinaryView => measure!(array.as_binary_view()),
        _ => (0, 0),
    }
}

pub fn own_texts(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array.clone(),
    }
}
