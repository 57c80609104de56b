//! A query's result as a lazy stream, which holds one of the driver's batches at a time.

use crate::watch::Watch;
use adbc_driver_manager::ManagedStatement;
use arrow::array::{AsArray, RecordBatch, RecordBatchReader};
use arrow::compute::{max, min};
use arrow::datatypes::{Date32Type, TimestampMicrosecondType};
use muslin_engine::convert::{self, Conversion, ProjectedColumn, ValueSource};
use muslin_engine::{Batch, Column, Rows};
use muslin_error::{Error, Result};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Drivers' batches are many megabytes, and the engine's stages want theirs to fit a cache.
pub(crate) const BATCH_ROWS: usize = 8192;

/// The years 1 to 9999, in days since 1970.
const DAYS: RangeInclusive<i64> = -719_162..=2_932_896;

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// The fields are dropped in this order, so the session is free only once the driver has let go.
pub(crate) struct Cursor {
    pub reader: Box<dyn RecordBatchReader + Send>,
    pub _statement: ManagedStatement,
    pub _in_use: Arc<()>,
}

impl Cursor {
    pub fn into_rows(self, watch: Watch) -> Result<Rows> {
        let (schema, label, mut cursor) = (self.reader.schema(), watch.label.clone(), Some(self));
        let batches = std::iter::from_fn(move || {
            let mut open = cursor.take()?;
            let batch = watch.call(|| Ok(open.reader.next().transpose()?)).transpose()?;
            cursor = batch.is_ok().then_some(open);
            Some(batch)
        });
        let rows = in_engine_types(Rows::from_batches(schema, &label, batches.flat_map(slices)))?;
        let schema = rows.schema.clone();
        Ok(rows.map(schema, with_real_dates))
    }
}

fn slices(batch: Result<RecordBatch>) -> Vec<Result<RecordBatch>> {
    let Ok(whole) = &batch else { return vec![batch] };
    let slice = |start| Ok(whole.slice(start, BATCH_ROWS.min(whole.num_rows() - start)));
    (0..whole.num_rows()).step_by(BATCH_ROWS).map(slice).collect()
}

/// Gives each column the one Arrow type that its engine type has.
pub(crate) fn in_engine_types(rows: Rows) -> Result<Rows> {
    let same = |(index, Column { name, data_type })| ProjectedColumn {
        name,
        source: ValueSource::Column(index),
        types: vec![data_type],
    };
    let columns = Vec::from_iter((0..).zip(rows.columns()).map(same));
    convert::project(rows, &columns, &Conversion::default())
}

/// A driver may hand over `infinity` as a number that has wrapped around.
fn with_real_dates(batch: Batch) -> Result<Batch> {
    for (field, array) in batch.data.schema_ref().fields().iter().zip(batch.data.columns()) {
        let days = match (array.as_primitive_opt::<Date32Type>(), array.as_primitive_opt::<TimestampMicrosecondType>())
        {
            (Some(dates), _) => [min(dates), max(dates)].map(|day| day.map(i64::from)),
            (_, Some(times)) => [min(times), max(times)].map(|time| Some(time?.div_euclid(MICROS_PER_DAY))),
            _ => continue,
        };
        if days.iter().flatten().any(|day| !DAYS.contains(day)) {
            let (label, name) = (batch.origin.label(), field.name());
            return Err(Error::failed(format!("`{label}`: column `{name}` has a date outside the years 1 to 9999"))
                .with_hint("replace it in a query, or cast the column to text"));
        }
    }
    Ok(batch)
}
