//! A version of a table as the planner's [`Source`]: row groups from the cache, without the rows that it lacks.

use crate::cache::Chunks;
use crate::fault::{failed, guarded};
use crate::segment::{Column, FULL_WEIGHT, Segment};
use crate::statistics::{Summaries, Summary};
use crate::{RowSet, arrays};
use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder, Int64Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use muslin_columnar::{Batches, ColumnStatistics, Source};
use relational::Type;
use relational::plan::Field;
use relational::store::Result;
use std::sync::Arc;

/// Some rows that are decoded together.
pub trait Piece: Send + Sync {
    fn rows(&self) -> u64;

    /// Only a managed table's rows have ids.
    fn ids(&self) -> Option<&RowSet>;

    /// Every column is cut at the same rows.
    fn column(&self, column: Column) -> Result<Chunks>;

    fn summaries(&self) -> &Summaries;
}

/// A piece, and the rows that count in it, if not all do.
#[derive(Clone)]
pub struct Slice {
    piece: Arc<dyn Piece>,
    visible: Option<Arc<RowSet>>,
    pub rows: u64,
}

pub struct Scan {
    slices: Vec<Slice>,
    columns: Vec<Column>,
}

impl Slice {
    pub fn whole(piece: Arc<dyn Piece>) -> Self {
        Self { rows: piece.rows(), piece, visible: None }
    }

    pub fn of(segment: &Arc<Segment>, visible: &Arc<RowSet>) -> Self {
        let rows = segment.ids.intersection_len(visible);
        Self { piece: segment.clone(), visible: (rows < segment.ids.len()).then(|| visible.clone()), rows }
    }

    /// Nothing is read until the first batch is pulled.
    pub fn batches(self, fields: Arc<[(Field, Type)]>, schema: SchemaRef) -> Batches {
        let read = std::iter::once_with(move || self.read(&fields, schema));
        Box::new(read.flat_map(|read| read.unwrap_or_else(|fault| Box::new(std::iter::once(Err(fault))))))
    }

    fn read(self, fields: &[(Field, Type)], schema: SchemaRef) -> Result<Batches> {
        let columns = fields.iter().map(|(field, data_type)| match field {
            Field::Stored(id) => self.piece.column((*id, *data_type)),
            Field::RowId => self.piece.ids().map(id_column).ok_or_else(|| failed("an attached table has no row ids")),
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let (lengths, mask): (Vec<_>, _) = match columns.first() {
            Some(first) => (first.iter().map(|chunk| chunk.len()).collect(), self.mask()),
            None => (arrays::strides(self.rows as usize).map(|(_, rows)| rows).collect(), None),
        };
        let mut end = 0;
        let batches = lengths.into_iter().enumerate().map(move |(number, rows)| {
            let chunks = columns.iter().filter_map(|chunks| chunks.get(number).cloned());
            let batch = arrays::batch(&schema, chunks.collect(), rows)?;
            end += rows;
            let Some(mask) = &mask else { return Ok(batch) };
            filter_record_batch(&batch, &BooleanArray::new(mask.slice(end - rows, rows), None)).map_err(failed)
        });
        Ok(Box::new(batches.filter(|batch| !batch.as_ref().is_ok_and(|batch: &RecordBatch| batch.num_rows() == 0))))
    }

    fn mask(&self) -> Option<BooleanBuffer> {
        let (ids, visible) = (self.piece.ids()?, self.visible.as_deref()?);
        let (hidden, rows) = (ids - visible, ids.len() as usize);
        let mut mask = BooleanBufferBuilder::new(rows);
        mask.append_n(rows, true);
        if let Some(first) = first_if_consecutive(ids) {
            hidden.iter().for_each(|id| mask.set_bit((id - first) as usize, false));
        } else {
            let mut hidden = hidden.iter().peekable();
            let places = ids.iter().enumerate().filter(|(_, id)| hidden.next_if_eq(id).is_some());
            places.for_each(|(place, _)| mask.set_bit(place, false));
        }
        Some(mask.finish())
    }

    fn summary(&self, column: Column) -> Result<Arc<Summary>> {
        self.piece.summaries().of(column.0, || self.piece.column(column))
    }
}

fn first_if_consecutive(ids: &RowSet) -> Option<u64> {
    ids.min().filter(|first| ids.max() == Some(first + ids.len() - 1))
}

fn id_column(ids: &RowSet) -> Chunks {
    let all = match first_if_consecutive(ids) {
        Some(first) => Int64Array::from_iter_values(first.cast_signed()..(first + ids.len()).cast_signed()),
        None => Int64Array::from_iter_values(ids.iter().map(u64::cast_signed)),
    };
    arrays::strides(all.len()).map(|(start, rows)| Arc::new(all.slice(start, rows)) as ArrayRef).collect()
}

impl Scan {
    pub fn new(slices: impl Iterator<Item = Slice>, columns: Vec<Column>) -> Self {
        Self { slices: slices.filter(|slice| slice.rows > 0).collect(), columns }
    }

    /// The first look at a large column decodes it, on every core.
    fn summarise(&self, column: Column) {
        let is_due = |slice: &&Slice| slice.rows >= FULL_WEIGHT && !slice.piece.summaries().has(column.0);
        let due = Vec::from_iter(self.slices.iter().filter(is_due));
        if due.len() < 2 {
            return;
        }
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        std::thread::scope(|scope| {
            for share in due.chunks(due.len().div_ceil(threads)) {
                // The caller meets any fault again.
                scope.spawn(move || guarded(|| share.iter().try_for_each(|slice| slice.summary(column).map(drop))));
            }
        });
    }
}

/// Fails unless a table of these columns has the fields, with these types.
pub fn check_fields(columns: &[Column], fields: &[(Field, Type)]) -> Result<()> {
    let is_known = |(field, data_type): &&(Field, Type)| match field {
        Field::Stored(id) => columns.contains(&(*id, *data_type)),
        Field::RowId => *data_type == Type::Int64,
    };
    let unknown = fields.iter().find(|field| !is_known(field));
    unknown.map_or(Ok(()), |(field, it)| Err(failed(format!("the table has no column {field:?} of the type {it:?}"))))
}

impl Source for Scan {
    fn rows(&self) -> u64 {
        self.slices.iter().map(|slice| slice.rows).sum()
    }

    fn statistics(&self, field: Field) -> Result<ColumnStatistics> {
        let Field::Stored(id) = field else {
            return Ok(ColumnStatistics { distinct: Some(self.rows()), has_no_nulls: true, ..Default::default() });
        };
        let column = self.columns.iter().find(|column| column.0 == id);
        let column = *column.ok_or_else(|| failed(format!("the table has no column {id}")))?;
        self.summarise(column);
        let mut total = Summary::default();
        for slice in &self.slices {
            total.add(&*slice.summary(column)?);
        }
        Ok(total.statistics(self.rows()))
    }

    fn scan(&self, fields: &[(Field, Type)]) -> Result<Vec<Batches>> {
        check_fields(&self.columns, fields)?;
        let (fields, schema) = (Arc::<[_]>::from(fields), arrays::schema(fields.iter().map(|field| field.1)));
        // Light slices share a part, so a small table takes one thread.
        let (mut parts, mut rows) = (vec![Vec::new()], 0);
        for slice in &self.slices {
            if rows >= FULL_WEIGHT {
                parts.push(Vec::new());
                rows = 0;
            }
            rows += slice.rows;
            let last = parts.len() - 1;
            parts[last].push(slice.clone().batches(fields.clone(), schema.clone()));
        }
        Ok(parts.into_iter().map(|part| Box::new(part.into_iter().flatten()) as Batches).collect())
    }
}
