//! A lazy stream of rows, in parts that different threads can work on.
//!
//! Taking the next [`Part`] is cheap and sequential: it reads raw bytes at most. The costly work (parsing,
//! converting) happens as the part's batches are pulled, so a sink that gives each thread a part runs the whole
//! chain on every core, a cache-sized batch at a time.

use crate::Column;
use arrow::array::{BooleanArray, Int64Array, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use muslin_error::{Error, Result};
use parking_lot::Mutex;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// Small enough that a batch stays in a core's cache from parsing to encoding.
pub const BATCH_ROWS: usize = 8192;

/// Bounds the memory that a file of nothing but bad rows can take.
const SKIPPED_ROWS_KEPT: usize = 10_000;

type Lazy<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

pub struct Rows {
    pub schema: SchemaRef,
    pub parts: Lazy<Part>,
    pub(crate) bad_rows: BadRows,
    /// Its parts are row groups, which are as large as their writer made them.
    has_row_groups: bool,
}

pub struct Part {
    /// Roughly the bytes of source behind it. Sinks join light parts, so tiny files make no tiny row groups.
    pub bytes: u64,
    pub batches: Lazy<Batch>,
}

pub struct Batch {
    pub data: RecordBatch,
    pub origin: Origin,
}

/// Where a batch's rows came from, for messages. Rows count from 1.
#[derive(Clone, Debug)]
pub enum Origin {
    Consecutive { label: Arc<str>, first_row: u64 },
    Listed { label: Arc<str>, rows: Arc<[u64]> },
}

impl Origin {
    pub fn label(&self) -> &Arc<str> {
        let (Self::Consecutive { label, .. } | Self::Listed { label, .. }) = self;
        label
    }

    /// The source's number for the row at `index` of the batch.
    pub fn row(&self, index: usize) -> u64 {
        match self {
            Self::Consecutive { first_row, .. } => first_row + index as u64,
            Self::Listed { rows, .. } => rows[index],
        }
    }

    /// How a message names the row at `index` of the batch.
    pub(crate) fn place(&self, index: usize) -> String {
        format!("`{}`, row {}", self.label(), self.row(index))
    }

    /// The origin of a batch made of the rows at `indices`.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        Self::Listed { label: self.label().clone(), rows: indices.into_iter().map(|index| self.row(index)).collect() }
    }
}

impl Rows {
    pub fn new(schema: SchemaRef, parts: impl Iterator<Item = Result<Part>> + Send + 'static) -> Self {
        Self { schema, parts: Box::new(parts), bad_rows: BadRows::default(), has_row_groups: false }
    }

    pub(crate) fn of_row_groups(schema: SchemaRef, parts: impl Iterator<Item = Result<Part>> + Send + 'static) -> Self {
        Self { has_row_groups: true, ..Self::new(schema, parts) }
    }

    /// Makes the stream send its bad rows where an earlier stage does.
    pub(crate) fn rejecting_to(self, bad_rows: BadRows) -> Self {
        Self { bad_rows, ..self }
    }

    /// `resource` lasts as long as the stream.
    pub(crate) fn keeping(self, resource: impl Send + 'static) -> Self {
        Self { parts: Box::new(self.parts.inspect(move |_| _ = &resource)), ..self }
    }

    /// For a sink whose output is much larger than a row group: each batch of one becomes a part. Decoding is then
    /// sequential, and is the smaller share of such a sink's work.
    pub(crate) fn in_small_parts(self) -> Self {
        if !self.has_row_groups {
            return self;
        }
        let parts = Part::chain(self.parts).map(|batch| batch.map(Part::from));
        Self::new(self.schema, parts).rejecting_to(self.bad_rows)
    }

    /// A stream of batches that are ready made, numbered in order.
    pub fn from_batches(
        schema: SchemaRef,
        label: &str,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    ) -> Self {
        let label = Arc::<str>::from(label);
        let mut first_row = 1;
        let parts = batches.map(move |data| {
            let data = data?;
            let origin = Origin::Consecutive { label: label.clone(), first_row };
            first_row += data.num_rows() as u64;
            Ok(Batch { data, origin }.into())
        });
        Self::new(schema, parts)
    }

    pub fn columns(&self) -> Vec<Column> {
        Column::all(&self.schema)
    }

    /// Adds a stage, which runs on whichever thread pulls the batch.
    pub fn map(self, schema: SchemaRef, stage: impl Fn(Batch) -> Result<Batch> + Send + Sync + 'static) -> Self {
        let stage = Arc::new(stage);
        let parts = self.parts.map(move |part| {
            let (Part { bytes, batches }, stage) = (part?, stage.clone());
            Ok(Part { bytes, batches: Box::new(batches.map(move |batch| stage(batch?))) as Lazy<Batch> })
        });
        Self { schema, parts: Box::new(parts), ..self }
    }

    /// Reports what is read to `tally`, which also decides what becomes of bad rows, before this stage and after.
    pub fn counted(self, tally: &Tally, on_progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        self.bad_rows.0.get_or_init(|| tally.clone());
        let (for_bytes, for_rows) = (tally.clone(), tally.clone());
        let parts = self.parts.inspect(move |part| {
            for_bytes.0.bytes_read.fetch_add(part.as_ref().map_or(0, |part| part.bytes), Relaxed);
        });
        Self { parts: Box::new(parts), schema: self.schema.clone(), ..self }.map(self.schema, move |batch| {
            for_rows.0.rows_read.fetch_add(batch.data.num_rows() as u64, Relaxed);
            on_progress(batch.data.num_rows() as u64);
            Ok(batch)
        })
    }

    /// Adds a column that counts the rows from 1. Whoever takes the next part then does its work too.
    pub fn numbered(self, name: &str) -> Self {
        let column = Arc::new(Field::new(name, DataType::Int64, true));
        let schema = Arc::new(Schema::new(Vec::from_iter(self.schema.fields().iter().cloned().chain([column]))));
        let (wider, mut next) = (schema.clone(), 1);
        let parts = Part::chain(self.parts).map(move |batch| {
            let (Batch { data, origin }, first) = (batch?, next);
            next += data.num_rows() as i64;
            let columns =
                data.columns().iter().cloned().chain([Arc::new(Int64Array::from_iter_values(first..next)) as _]);
            Ok(Batch { data: RecordBatch::try_new(wider.clone(), columns.collect()).map_err(Error::failed)?, origin }
                .into())
        });
        Self::new(schema, parts).rejecting_to(self.bad_rows)
    }

    /// Whether all its parts together weigh no more than this. It takes them only as far as it must.
    pub(crate) fn weigh(mut self, bytes: u64) -> Result<(bool, Self)> {
        let (mut taken, mut weight) = (Vec::new(), 0);
        while weight <= bytes {
            let Some(part) = self.parts.next().transpose()? else {
                return Ok((true, Self { parts: Box::new(taken.into_iter()), ..self }));
            };
            weight += part.bytes;
            taken.push(Ok(part));
        }
        Ok((false, Self { parts: Box::new(taken.into_iter().chain(self.parts)), ..self }))
    }

    /// Pulls everything on the calling thread, in order.
    pub fn into_batches(self) -> Lazy<Batch> {
        Box::new(Part::chain(self.parts))
    }
}

impl Batch {
    /// `keep` has no nulls.
    pub(crate) fn filtered(&self, keep: &BooleanArray) -> Result<Self> {
        let origin =
            if keep.has_false() { self.origin.select(keep.values().set_indices()) } else { self.origin.clone() };
        Ok(Self { data: filter_record_batch(&self.data, keep).map_err(Error::failed)?, origin })
    }
}

impl From<Batch> for Part {
    fn from(batch: Batch) -> Self {
        let sizes = batch.data.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0));
        Self { bytes: sizes.sum::<usize>() as u64, batches: Box::new(std::iter::once(Ok(batch))) }
    }
}

impl Part {
    /// A part whose work, even opening it, waits for the thread that pulls it.
    pub(crate) fn deferred<I>(bytes: u64, start: impl FnOnce() -> Result<I> + Send + 'static) -> Self
    where
        I: Iterator<Item = Result<Batch>> + Send + 'static,
    {
        let started = std::iter::once_with(move || Ok(Self { bytes, batches: Box::new(start()?) }));
        Self { bytes, batches: Box::new(Self::chain(started)) }
    }

    pub(crate) fn chain(parts: impl Iterator<Item = Result<Self>>) -> impl Iterator<Item = Result<Batch>> {
        parts.flat_map(|part| match part {
            Ok(part) => part.batches,
            Err(error) => Box::new(std::iter::once(Err(error))),
        })
    }
}

/// Where every stage of one stream sends the rows that it cannot handle.
#[derive(Clone, Default)]
pub(crate) struct BadRows(Arc<OnceLock<Tally>>);

impl BadRows {
    /// Sets aside a row that had entered the stream, or fails with `code` if bad rows are not skipped.
    pub fn reject(&self, code: &str, row: SkippedRow) -> Result<()> {
        let Some(tally) = self.0.get().filter(|tally| tally.0.skips_bad_rows) else {
            return Err(Error::failed(row).with_code(code));
        };
        tally.0.rows_skipped.fetch_add(1, Relaxed);
        let mut kept = tally.0.skipped.lock();
        if kept.len() < SKIPPED_ROWS_KEPT {
            kept.push(row);
        }
        Ok(())
    }

    /// Likewise for a row that could not be parsed, which still counts as read.
    pub fn reject_unparsed(&self, code: &str, row: SkippedRow) -> Result<()> {
        self.reject(code, row)?;
        self.0.get().inspect(|tally| _ = tally.0.rows_read.fetch_add(1, Relaxed));
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct SkippedRow {
    pub origin: String,
    pub row: u64,
    /// The whole row, as text.
    pub values: String,
    /// Names the column and the value.
    pub reason: String,
}

impl fmt::Display for SkippedRow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`, row {}: {}", self.origin, self.row, self.reason)
    }
}

#[derive(Clone)]
pub struct Tally(Arc<Counts>);

#[derive(Default)]
struct Counts {
    skips_bad_rows: bool,
    rows_read: AtomicU64,
    bytes_read: AtomicU64,
    rows_skipped: AtomicU64,
    skipped: Mutex<Vec<SkippedRow>>,
}

impl Tally {
    pub fn new(skips_bad_rows: bool) -> Self {
        Self(Arc::new(Counts { skips_bad_rows, ..Counts::default() }))
    }

    pub fn rows_read(&self) -> u64 {
        self.0.rows_read.load(Relaxed)
    }

    pub fn bytes_read(&self) -> u64 {
        self.0.bytes_read.load(Relaxed)
    }

    pub fn rows_skipped(&self) -> u64 {
        self.0.rows_skipped.load(Relaxed)
    }

    pub fn skipped(&self) -> Vec<SkippedRow> {
        let mut rows = self.0.skipped.lock().clone();
        rows.sort_by(|a, b| (&a.origin, a.row).cmp(&(&b.origin, b.row)));
        rows
    }
}
