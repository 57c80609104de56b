//! Upsert, as a join that keeps only the source's keys in memory.
//!
//! The source is set aside in buckets. The table's files that hold one of its keys are rewritten without the matched
//! rows, and of those rows the columns that the source lacks go to the bucket of their match. Each bucket then gives
//! one row for each match, and one for each source row that had none.

use super::conform::{self, Matching};
use super::layout::{self, Layout};
use super::log::Table;
use super::read;
use super::spill::{Bucket, Piece, SpillWriter};
use super::stage::{self, NewFile};
use crate::formats::parquet_writer::SHARE_BYTES;
use crate::steps::Index;
use crate::{Batch, Context, Origin, Part, Rows, parallel};
use arrow::array::{Array, ArrayRef, AsArray, BooleanBufferBuilder, RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take, take_record_batch};
use arrow::datatypes::{DataType as Arrow, Field, Fields, Schema, SchemaRef, UInt32Type};
use arrow::util::display::array_value_to_string;
use deltalake_core::kernel::LogicalFileView;
use muslin_error::{Error, OrFail, Result};
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

const JOINING: &str = "cannot match rows by key";

/// A row of the table, and the batch and row of the source that it matches.
type Match = (u32, (u32, u32));

/// Rows that can be merged into a table, and again if another writer gets there first.
pub(super) struct Source {
    pub rows: u64,
    schema: SchemaRef,
    keys: Arc<Keys>,
    /// Each batch of the stream, with its origin.
    batches: Vec<(Bucket, Origin)>,
}

/// The source's keys, all its batches' one after another.
struct Keys {
    columns: SchemaRef,
    index: Index,
    /// Where each batch starts.
    starts: Vec<u32>,
}

impl Source {
    pub fn new(cx: &Context, layout: &Layout, rows: Rows, keys: &[String]) -> Result<Self> {
        let columns = layout::select(&layout.logical, &layout.positions(&rows.schema)?);
        let schema = Arc::new(Schema::new(nullable(columns.fields())));
        let columns = key_columns(&schema, keys)?;
        let mut spill = SpillWriter::new(&cx.staging)?;
        let (mut origins, mut keys, mut starts, mut count) = (Vec::<Origin>::new(), Vec::new(), Vec::new(), 0);
        let prepare = |batch: Result<Batch>| {
            let Batch { data, origin } = batch?;
            let data = conform::batch(&data, &schema, Matching::Name)?;
            Ok((Piece::new(&data)?, conform::batch(&data, &columns, Matching::Name)?, origin))
        };
        let work = |share: parallel::Share<'_>| share.map(prepare).collect::<Result<Vec<_>>>();
        parallel::drive(cx, rows, SHARE_BYTES / 4, work, |batches| {
            for (piece, own, origin) in batches {
                spill.push(origins.len(), piece)?;
                origins.push(origin);
                starts.push(count as u32);
                count += own.num_rows() as u64;
                keys.push(own);
            }
            Ok(())
        })?;
        let all = concat_batches(&columns, &std::mem::take(&mut keys)).or_fail(JOINING)?;
        let keys = Keys { index: Index::new(all.clone())?, columns, starts };
        if let Some((first, second)) = keys.index.repeats()?.next() {
            let [first, again] = [first, second].map(|it| keys.place(it));
            let [first, again] = [first, again].map(|(batch, row)| origins[batch as usize].place(row as usize));
            return Err(duplicate(&all, second as usize, &first, &again));
        }
        let batches = spill.finish()?.into_iter().zip(origins).collect();
        Ok(Self { rows: count, schema, keys: Arc::new(keys), batches })
    }

    /// The files to add, and those that they replace.
    pub fn merge(
        &self,
        cx: &Context,
        layout: &Layout,
        table: Option<&Table>,
    ) -> Result<(Vec<NewFile>, Vec<LogicalFileView>)> {
        let (replaced, files): (Vec<_>, Vec<_>) = match table {
            Some(table) => self.touched(cx, layout, table)?.into_iter().unzip(),
            None => Default::default(),
        };
        let supplied = layout.positions(&self.schema)?;
        let lacking: Vec<usize> =
            layout.every_column().into_iter().filter(|column| !supplied.contains(column)).collect();
        // The matched source row comes first. Its name cannot be a column's, since those are never empty.
        let kept = nullable(layout::select(&layout.logical, &lacking).fields());
        let match_fields = [Arc::new(Field::new("", Arrow::UInt32, false))].into_iter().chain(kept.iter().cloned());
        let match_schema = Arc::new(Schema::new(Fields::from_iter(match_fields)));

        let spill = Arc::new(Mutex::new(Some(SpillWriter::new(&cx.staging)?)));
        let (keys, matches, schema) = (self.keys.clone(), spill.clone(), match_schema.clone());
        let rest = read::rows(cx, layout, &layout.every_column(), files)?.map(layout.logical.clone(), move |batch| {
            let places = keys.find(&batch.data)?;
            for (bucket, piece) in matched_pieces(&batch.data.project(&lacking).or_fail(JOINING)?, &places, &schema)? {
                matches.lock().as_mut().map_or(Ok(()), |spill| spill.push(bucket, piece))?;
            }
            unmatched(&batch, &places)
        });
        let mut added = stage::files(cx, layout, rest)?;

        let mut matches = spill.lock().take().map_or(Ok(Vec::new()), SpillWriter::finish)?.into_iter();
        let joined = Arc::new(Schema::new(Fields::from_iter(self.schema.fields().iter().chain(&kept).cloned())));
        let schema = joined.clone();
        let parts = self.batches.clone().into_iter().map(move |(source, origin)| {
            let (matches, match_schema, joined) = (matches.next(), match_schema.clone(), joined.clone());
            let bytes = source.size() + matches.as_ref().map_or(0, Bucket::size);
            let batch = move || {
                let matches = matches.as_ref().map_or(Ok(Vec::new()), Bucket::read)?;
                let source = source.read()?.pop().ok_or_else(|| Error::failed(JOINING))?;
                join(&source, &origin, &concat_batches(&match_schema, &matches).or_fail(JOINING)?, &joined)
            };
            Ok(Part { bytes, batches: Box::new(std::iter::once_with(batch)) })
        });
        added.extend(stage::files(cx, layout, Rows::new(schema, parts))?);
        Ok((added, replaced))
    }

    /// The files that hold a matching key, found by reading the key columns alone.
    fn touched(&self, cx: &Context, layout: &Layout, table: &Table) -> Result<Vec<(LogicalFileView, read::DataFile)>> {
        let files = table.data_files(cx)?;
        let keys = read::rows(cx, layout, &layout.positions(&self.keys.columns)?, files.clone())?;
        let mut labels = HashSet::new();
        let work = |share: parallel::Share<'_>| {
            let mut labels = HashSet::new();
            for batch in share {
                let Batch { data, origin } = batch?;
                if !labels.contains(origin.label()) && !self.keys.find(&data)?.is_empty() {
                    labels.insert(origin.label().clone());
                }
            }
            Ok(labels)
        };
        parallel::drive(cx, keys, SHARE_BYTES, work, |found| {
            labels.extend(found);
            Ok(())
        })?;
        Ok(table.entries()?.into_iter().zip(files).filter(|(_, data)| labels.contains(data.file.label())).collect())
    }
}

fn key_columns(source: &Schema, keys: &[String]) -> Result<SchemaRef> {
    if keys.is_empty() {
        return Err(Error::invalid("an upsert needs at least one key column"));
    }
    let missing = |name| Error::failed(format!("the key column `{name}` is not among the columns to write"));
    let positions = keys.iter().map(|name| source.index_of(name).map_err(|_| missing(name)));
    Ok(layout::select(source, &positions.collect::<Result<Vec<_>>>()?))
}

impl Keys {
    /// The batch of a key, and its row there.
    fn place(&self, key: u32) -> (u32, u32) {
        let batch = self.starts.partition_point(|start| *start <= key) - 1;
        (batch as u32, key - self.starts[batch])
    }

    /// The rows that have a match, each with its place in the source.
    fn find(&self, data: &RecordBatch) -> Result<Vec<Match>> {
        let probe = self.index.probe(conform::batch(data, &self.columns, Matching::Name)?.columns())?;
        let found = probe.likely_rows().filter_map(|row| Some((row as u32, self.place(probe.candidates(row).next()?))));
        Ok(found.collect())
    }
}

fn unmatched(batch: &Batch, matches: &[Match]) -> Result<Batch> {
    let mut keep = BooleanBufferBuilder::new(batch.data.num_rows());
    keep.append_n(batch.data.num_rows(), true);
    matches.iter().for_each(|(row, _)| keep.set_bit(*row as usize, false));
    batch.filtered(&keep.finish().into())
}

/// For each batch of the source, the rows of `kept` that match in it, each after the number of its match.
fn matched_pieces(kept: &RecordBatch, matches: &[Match], schema: &SchemaRef) -> Result<Vec<(usize, Piece)>> {
    let mut buckets = BTreeMap::<u32, (Vec<u32>, Vec<u32>)>::new();
    for &(row, (batch, source_row)) in matches {
        buckets.entry(batch).or_default().extend([(row, source_row)]);
    }
    let piece = |(bucket, (rows, source_rows)): (u32, (Vec<u32>, Vec<u32>))| {
        let rows = UInt32Array::from(rows);
        let mut columns: Vec<ArrayRef> = vec![Arc::new(UInt32Array::from(source_rows))];
        for column in kept.columns() {
            columns.push(take(column, &rows, None).or_fail(JOINING)?);
        }
        Ok((bucket as usize, Piece::new(&conform::assemble(schema, columns, rows.len())?)?))
    };
    buckets.into_iter().map(piece).collect()
}

/// A left join, in the source's order. A key that the table has twice gives two rows.
fn join(source: &RecordBatch, origin: &Origin, matches: &RecordBatch, schema: &SchemaRef) -> Result<Batch> {
    let matched = matches.column(0).as_primitive::<UInt32Type>().values();
    let mut pairs: Vec<(u32, Option<u32>)> = matched.iter().copied().zip((0..).map(Some)).collect();
    let mut is_new = vec![true; source.num_rows()];
    matched.iter().for_each(|&row| is_new[row as usize] = false);
    pairs.extend((0..).zip(is_new).filter(|(_, is_new)| *is_new).map(|(row, _)| (row, None)));
    pairs.sort_unstable();
    let (left, right): (Vec<u32>, Vec<Option<u32>>) = pairs.into_iter().unzip();
    let origin = origin.select(left.iter().map(|&row| row as usize));
    let right = UInt32Array::from(right);
    let mut columns = take_record_batch(source, &UInt32Array::from(left)).or_fail(JOINING)?.columns().to_vec();
    for column in &matches.columns()[1..] {
        // `take` may look at the slot under a null index, and an empty column has none.
        columns.push(match column.is_empty() {
            true => arrow::array::new_null_array(column.data_type(), right.len()),
            false => take(column, &right, None).or_fail(JOINING)?,
        });
    }
    Ok(Batch { data: conform::assemble(schema, columns, right.len())?, origin })
}

fn nullable(fields: &Fields) -> Fields {
    fields.iter().map(|field| field.as_ref().clone().with_nullable(true)).collect()
}

fn duplicate(keys: &RecordBatch, row: usize, first: &str, second: &str) -> Error {
    let key = keys.schema_ref().fields().iter().zip(keys.columns()).map(|(field, column)| {
        format!("{} = {}", field.name(), array_value_to_string(column, row).unwrap_or_default())
    });
    let key = key.collect::<Vec<_>>().join(", ");
    Error::failed(format!("the key `{key}` is in the source twice: {first} and {second}"))
        .with_hint("an upsert needs each key at most once: remove the duplicates, or add a key column")
}
