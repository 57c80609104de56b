//! Rows that can be read again: few in memory, and many in staged files that are encoded as a table's are.
//!
//! So a writer can check all its rows before it commits, and still encode them only once.

use super::conform::Matching;
use super::layout::Layout;
use super::read;
use super::stage::{self, NewFile};
use crate::convert::plain;
use crate::rows::BATCH_ROWS;
use crate::{Context, Part, Rows, parallel};
use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use muslin_error::{OrFail, Result};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

/// Of the source's bytes.
const MEMORY_BYTES: u64 = 16 << 20;

const LABEL: &str = "the rows";

#[derive(Clone)]
pub struct Frame(Arc<Mutex<Content>>);

pub struct WeakFrame(Weak<Mutex<Content>>);

/// The files come first.
#[derive(Clone)]
struct Content {
    schema: SchemaRef,
    files: Vec<NewFile>,
    batches: Vec<RecordBatch>,
    batch_bytes: u64,
}

impl Frame {
    pub(crate) fn of(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self(Arc::new(Mutex::new(Content { schema, files: Vec::new(), batches, batch_bytes: 0 })))
    }

    pub fn hold(cx: &Context, rows: Rows) -> Result<Self> {
        let (is_small, rows) = plain(rows)?.weigh(MEMORY_BYTES)?;
        let frame = Self::of(rows.schema.clone(), Vec::new());
        if !is_small {
            let files = stage::files(cx, &layout(&rows.schema), rows)?;
            frame.0.lock().files = files;
            return Ok(frame);
        }
        let work = |share: parallel::Share<'_>| share.map(|batch| Ok(batch?.data)).collect::<Result<Vec<_>>>();
        parallel::drive(cx, rows, 1 << 20, work, |batches| {
            frame.0.lock().batches.extend(batches.into_iter().filter(|it| it.num_rows() > 0));
            Ok(())
        })?;
        Ok(frame)
    }

    /// Any thread may add rows.
    pub(crate) fn push(&self, cx: &Context, batch: RecordBatch) -> Result<()> {
        let (schema, full) = {
            let mut content = self.0.lock();
            content.batch_bytes += batch.get_array_memory_size() as u64;
            content.batches.push(batch);
            if content.batch_bytes < MEMORY_BYTES {
                return Ok(());
            }
            content.batch_bytes = 0;
            (content.schema.clone(), std::mem::take(&mut content.batches))
        };
        let files = stage::files(cx, &layout(&schema), Rows::from_batches(schema, LABEL, full.into_iter().map(Ok)))?;
        self.0.lock().files.extend(files);
        Ok(())
    }

    pub fn replace(&self, other: &Self) {
        let content = other.0.lock().clone();
        *self.0.lock() = content;
    }

    pub fn schema(&self) -> SchemaRef {
        self.0.lock().schema.clone()
    }

    pub fn count(&self) -> u64 {
        let Content { files, batches, .. } = &*self.0.lock();
        files.iter().map(|it| it.rows).chain(batches.iter().map(|it| it.num_rows() as u64)).sum()
    }

    pub fn read(&self, cx: &Context, columns: &[usize]) -> Result<Rows> {
        let (Content { schema, files, batches, .. }, picked) = (self.0.lock().clone(), columns.to_vec());
        let stored = read::rows(cx, &layout(&schema), columns, files.into_iter().map(|it| it.data).collect())?;
        let pieces = batches.into_iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows).step_by(BATCH_ROWS).map(move |start| batch.slice(start, BATCH_ROWS.min(rows - start)))
        });
        let rest = Rows::from_batches(schema, LABEL, pieces.map(move |it| it.project(&picked).or_fail(LABEL)));
        Ok(Rows::new(stored.schema, stored.parts.chain(rest.parts)))
    }

    pub fn rows(&self, cx: &Context) -> Result<Rows> {
        self.read(cx, &Vec::from_iter(0..self.schema().fields().len()))
    }

    pub(crate) fn in_memory(&self, cx: &Context) -> Result<RecordBatch> {
        let batches = Part::chain(self.rows(cx)?.parts).map(|batch| cx.check().and(batch).map(|it| it.data));
        concat_batches(&self.schema(), &batches.collect::<Result<Vec<_>>>()?).or_fail(LABEL)
    }

    /// As data files of a table.
    pub(super) fn files(&self, cx: &Context, table: &Layout) -> Result<Vec<NewFile>> {
        let Content { schema, files, batches, .. } = self.0.lock().clone();
        match batches.is_empty() && *table == layout(&schema) {
            true => Ok(files),
            false => stage::files(cx, table, self.rows(cx)?),
        }
    }

    pub fn downgrade(&self) -> WeakFrame {
        WeakFrame(Arc::downgrade(&self.0))
    }
}

impl WeakFrame {
    pub fn upgrade(&self) -> Option<Frame> {
        self.0.upgrade().map(Frame)
    }
}

fn layout(schema: &SchemaRef) -> Layout {
    Layout { logical: schema.clone(), physical: schema.clone(), partition_columns: vec![], matching: Matching::Name }
}
