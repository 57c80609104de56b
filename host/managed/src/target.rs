//! Where a plan's rows go: to a reader in bounded pieces, or into segments and a set of rows to delete.

use crate::changes::Rows;
use crate::fault::failed;
use crate::view::Found;
use crate::{RowSet, arrays, writer};
use arrow::array::{AsArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Int64Type;
use muslin_engine::Context;
use muslin_planner::Prepared;
use parking_lot::Mutex;
use relational::plan::ColumnId;
use relational::store::{Result, Write};
use relational::{Type, Value};
use std::sync::Arc;

pub struct Target {
    /// What the plan is asked for: each column once.
    pub output: Vec<ColumnId>,
    /// Where in that the destination's columns are. A write's are those it inserts, its row id and its condition.
    places: Vec<usize>,
    pub kind: Kind,
}

pub enum Kind {
    Caller,
    Client,
    Table(Write, Found),
}

impl Target {
    pub fn new(columns: &[ColumnId], kind: Kind) -> Self {
        let mut output = columns.to_vec();
        output.sort_unstable();
        output.dedup();
        Self { places: columns.iter().map(|id| output.partition_point(|other| other < id)).collect(), output, kind }
    }

    pub fn values(&self, columns: &[(ColumnId, Type)], rows: &[Vec<Value>]) -> Result<Prepared> {
        let types = Vec::from_iter(columns.iter().map(|(_, data_type)| *data_type));
        let place = |id: &ColumnId| {
            columns.iter().position(|(other, _)| other == id).ok_or_else(|| failed(format!("there is no column {id}")))
        };
        let places = self.output.iter().map(place).collect::<Result<Vec<_>>>()?;
        let batch = muslin_columnar::batch(&types, rows)?.project(&places).map_err(failed)?;
        let types = places.iter().map(|place| types[*place]).collect();
        Ok(Prepared { types, batches: Box::new(std::iter::once(Ok(batch))) })
    }

    /// Runs the plan to its end. Returns the number of its rows, and what they do to a table.
    pub fn pull(
        &self,
        cx: &Context,
        prepared: Prepared,
        send: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<(u64, Option<Rows>)> {
        let types = Vec::from_iter(self.places.iter().map(|place| prepared.types[*place]));
        let (schema, places) = (arrays::schema(types.iter().copied()), self.places.clone());
        let batches = prepared.batches.map(move |batch| {
            let batch = batch?;
            arrays::batch(&schema, places.iter().map(|place| batch.column(*place).clone()).collect(), batch.num_rows())
        });
        if let Kind::Table(write, found) = &self.kind {
            return stage(cx, write, found, &types, batches);
        }
        let mut count = 0;
        for batch in batches {
            let batch = batch?;
            count += batch.num_rows() as u64;
            arrays::cut(&batch).into_iter().try_for_each(&mut *send)?;
        }
        Ok((count, None))
    }
}

/// Makes segments of the rows to insert, and a set of those to delete. The table sees neither yet.
fn stage(
    cx: &Context,
    write: &Write,
    found: &Found,
    types: &[Type],
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
) -> Result<(u64, Option<Rows>)> {
    let columns = if write.insert.is_empty() { &[] } else { &found.shape.columns[..] };
    let extras = [write.delete.map(|_| Type::Int64), write.insert_if.map(|_| Type::Boolean)];
    let expected = Vec::from_iter(columns.iter().map(|column| column.1).chain(extras.into_iter().flatten()));
    if types != expected {
        return Err(failed(format!("the table takes the types {expected:?}, and the plan gives {types:?}")));
    }
    let tally = Arc::new(Mutex::new((0, RowSet::new())));
    let (shared, inserted) = (tally.clone(), Vec::from_iter(0..columns.len()));
    let (deletes, is_conditional) = (write.delete.is_some(), write.insert_if.is_some());
    let batches = batches.map(move |batch| {
        let (batch, (count, deleted)) = (batch?, &mut *shared.lock());
        *count += batch.num_rows() as u64;
        let ids = deletes.then(|| batch.column(inserted.len()).as_primitive::<Int64Type>());
        if let Some(id) = ids.into_iter().flatten().flatten().find(|id| !deleted.insert(id.cast_unsigned())) {
            return Err(failed(format!("the row {id} is to be deleted twice")));
        }
        let rows = batch.project(&inserted).map_err(failed)?;
        match batch.columns().last() {
            _ if inserted.is_empty() => Ok(rows.slice(0, 0)),
            Some(condition) if is_conditional => filter_record_batch(&rows, condition.as_boolean()).map_err(failed),
            _ => Ok(rows),
        }
    });
    let segments = writer::write(cx, columns, Box::new(batches), &found.shared.next_row)?;
    let (count, deleted) = std::mem::take(&mut *tally.lock());
    Ok((count, Some(Rows { segments, deleted, is_truncation: false })))
}
