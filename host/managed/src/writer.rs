//! From a stream of batches to segments: a few rows stay in memory, and more are encoded on every core.

use crate::fault::{failed, of_error, to_error};
use crate::files::DataFile;
use crate::segment::{self, Body, Column, FILE_WEIGHT, FULL_WEIGHT, Segment};
use crate::{RowSet, arrays};
use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use muslin_columnar::{Batches, arrow_type};
use muslin_engine::formats::ParquetEncoder;
use muslin_engine::{Batch, Context, Origin, Part, Rows, parallel};
use parquet::basic::Compression;
use relational::store::Result;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// The batches of one segment.
#[derive(Default)]
struct Load {
    batches: Vec<RecordBatch>,
    rows: u64,
    bytes: u64,
}

/// The rows get their ids from `next_row`, in order. Files are staged, and not synced.
pub fn write(cx: &Context, columns: &[Column], batches: Batches, next_row: &AtomicU64) -> Result<Vec<Arc<Segment>>> {
    let number = |rows: u64| {
        let (first, mut ids) = (next_row.fetch_add(rows, Ordering::Relaxed), RowSet::new());
        ids.insert_range(first..first + rows);
        ids
    };
    let mut loads = loads(batches);
    let Some(first) = loads.next().transpose()? else { return Ok(Vec::new()) };
    if segment::weight(first.rows, first.bytes) < FULL_WEIGHT {
        let whole = arrow::compute::concat_batches(first.batches[0].schema_ref(), &first.batches).map_err(failed)?;
        return Ok(vec![Segment::in_memory(number(first.rows), columns, whole.into_parts().1)]);
    }
    // The engine passes on only the host's errors, so the plan's own fault goes round it.
    let fault = Arc::new(OnceLock::new());
    let noted = fault.clone();
    let parts = std::iter::once(Ok(first)).chain(loads).map(move |load| {
        let load = load.map_err(|fault| to_error(noted.get_or_init(|| fault).clone()))?;
        Ok(part(load.batches.into_iter().map(Ok)))
    });
    let (encoder, mut segments) = (encoder(columns)?, Vec::new());
    let encode = |share: parallel::Share<'_>| {
        let (mut rows, mut bytes) = (0, 0);
        let batches = share.map(|batch| Ok(batch?.data)).inspect(|batch| {
            rows += batch.as_ref().map_or(0, |batch| batch.num_rows() as u64);
            bytes += batch.as_ref().map_or(0, |batch| arrays::bytes(batch.columns()));
        });
        Ok((encoder.file(&cx.staging, batches)?.0, rows, bytes))
    };
    let written = parallel::drive(cx, Rows::new(file_schema(columns), parts), 1, encode, |(file, rows, bytes)| {
        segments.push(Segment::in_file(number(rows), bytes, DataFile::staged(file)));
        Ok(())
    });
    written.map_err(|error| fault.get().cloned().unwrap_or_else(|| of_error(error)))?;
    Ok(segments)
}

/// The same rows in a staged file.
pub fn spill(cx: &Context, segment: &Arc<Segment>) -> Result<Arc<Segment>> {
    let Body::Memory(columns) = &segment.body else { return Ok(segment.clone()) };
    let (columns, arrays): (Vec<_>, Vec<_>) = columns.iter().cloned().unzip();
    let whole = arrays::batch(&file_schema(&columns), arrays, segment.ids.len() as usize)?;
    let (file, _) = encoder(&columns)?.file(&cx.staging, std::iter::once(Ok(whole))).map_err(of_error)?;
    Ok(Segment::in_file(segment.ids.clone(), segment.bytes, DataFile::staged(file)))
}

/// One thread's share of a stream.
pub fn part(batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static) -> Part {
    let origin = Origin::Consecutive { label: "a managed table".into(), first_row: 1 };
    let batches = batches.map(move |data| Ok(Batch { data: data.map_err(to_error)?, origin: origin.clone() }));
    Part { bytes: 1, batches: Box::new(batches) }
}

fn loads(batches: Batches) -> impl Iterator<Item = Result<Load>> + Send {
    let pieces = batches.fuse().flat_map(|batch| match batch {
        Ok(batch) => arrays::cut(&batch).into_iter().map(Ok).collect(),
        Err(fault) => vec![Err(fault)],
    });
    let mut pieces = pieces.fuse();
    let mut load = move || {
        let mut load = Load::default();
        while segment::weight(load.rows, load.bytes) < FILE_WEIGHT
            && let Some(piece) = pieces.next().transpose()?
        {
            let (schema, columns, rows) = piece.into_parts();
            load.rows += rows as u64;
            load.bytes += arrays::bytes(&columns);
            load.batches.push(arrays::batch(&schema, columns.into_iter().map(arrays::compact).collect(), rows)?);
        }
        Ok((load.rows > 0).then_some(load))
    };
    std::iter::from_fn(move || load().transpose())
}

fn file_schema(columns: &[Column]) -> SchemaRef {
    let fields = columns.iter().map(|(id, data_type)| Field::new(id.to_string(), arrow_type(*data_type), true));
    Arc::new(Schema::new(Vec::from_iter(fields)))
}

fn encoder(columns: &[Column]) -> Result<ParquetEncoder> {
    ParquetEncoder::new(file_schema(columns), Compression::SNAPPY).map_err(of_error)
}
