//! Data files as a stream of a table's rows, one part for each row group.

use super::conform::{self, Matching};
use super::layout::{self, Layout};
use super::partition::{self, PartitionValues};
use crate::rows::BATCH_ROWS;
use crate::{Batch, Context, Origin, Part, Rows};
use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType as Arrow, Field, Schema, SchemaRef, TimeUnit};
use muslin_error::{OrFail, Result};
use muslin_lake::File;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type;
use parquet::file::metadata::RowGroupMetaData;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct DataFile {
    pub file: File,
    pub partition_values: PartitionValues,
    /// The rows that a deletion vector leaves. Those past its end are all left.
    pub live: Option<BooleanBuffer>,
}

/// The columns that are asked for.
struct Wanted {
    logical: SchemaRef,
    physical: SchemaRef,
    is_partition: Vec<bool>,
    matching: Matching,
}

/// A file whose footer has been read. It holds no descriptor.
struct Opened {
    source: DataFile,
    footer: ArrowReaderMetadata,
    mask: ProjectionMask,
    wanted: Arc<Wanted>,
    label: Arc<str>,
}

/// Each batch's origin has the label of its file.
pub(super) fn rows(cx: &Context, layout: &Layout, columns: &[usize], files: Vec<DataFile>) -> Result<Rows> {
    let wanted = Wanted::new(layout, columns);
    let (cx, schema) = (cx.clone(), wanted.logical.clone());
    let parts = files.into_iter().flat_map(move |file| {
        let footer = cx.check().and_then(|()| file.footer());
        flatten(footer.map(|footer| Opened::new(file, footer, wanted.clone()).parts().map(Ok)))
    });
    Ok(Rows::of_row_groups(schema, parts))
}

/// One row group of a file, whose columns can be read one at a time.
#[derive(Clone)]
pub struct RowGroup {
    /// Without the deleted ones.
    pub rows: u64,
    source: DataFile,
    footer: ArrowReaderMetadata,
    number: usize,
    first_row: usize,
}

impl RowGroup {
    pub(super) fn all(source: &DataFile) -> Result<Vec<Self>> {
        let (footer, mut end) = (source.footer()?, 0);
        let groups = footer.metadata().row_groups().iter().enumerate().map(|(number, group)| {
            let first_row = end;
            end += group.num_rows() as usize;
            let masked = source.live.as_ref().filter(|live| first_row < live.len());
            let masked = masked.map(|live| live.slice(first_row, end.min(live.len()) - first_row));
            let rows = (end - first_row - masked.map_or(0, |live| live.len() - live.count_set_bits())) as u64;
            Self { rows, source: source.clone(), footer: footer.clone(), number, first_row }
        });
        Ok(groups.collect())
    }

    /// A part for each, of at least one byte.
    pub(super) fn stream(groups: Vec<Self>, layout: &Layout, columns: &[usize]) -> Rows {
        let wanted = Wanted::new(layout, columns);
        let schema = wanted.logical.clone();
        let parts = groups.into_iter().map(move |Self { source, footer, number, first_row, .. }| {
            Ok(Opened::new(source, footer, wanted.clone()).part(number, first_row))
        });
        Rows::of_row_groups(schema, parts)
    }

    /// Its file and its footer, if every row that is stored there is live.
    pub(super) fn stored(&self) -> Option<(&File, &RowGroupMetaData)> {
        self.source.live.is_none().then(|| (&self.source.file, self.footer.metadata().row_group(self.number)))
    }

    pub(super) fn column(&self, layout: &Layout, column: usize) -> Result<Vec<ArrayRef>> {
        let file = Opened::new(self.source.clone(), self.footer.clone(), Wanted::new(layout, &[column]));
        file.batches(self.number, self.first_row)?.map(|batch| Ok(batch?.data.column(0).clone())).collect()
    }
}

impl DataFile {
    fn footer(&self) -> Result<ArrowReaderMetadata> {
        footer(&self.file.open()?).or_fail(format_args!("`{}`", self.file.label()))
    }
}

impl Wanted {
    fn new(layout: &Layout, columns: &[usize]) -> Arc<Self> {
        Arc::new(Self {
            logical: layout::select(&layout.logical, columns),
            physical: layout::select(&layout.physical, columns),
            is_partition: columns.iter().map(|column| layout.partition_columns.contains(column)).collect(),
            matching: layout.matching,
        })
    }
}

impl Opened {
    fn new(source: DataFile, footer: ArrowReaderMetadata, wanted: Arc<Wanted>) -> Arc<Self> {
        let label: Arc<str> = source.file.label().into();
        let roots = (wanted.physical.fields().iter().enumerate())
            .filter(|(position, _)| !wanted.is_partition[*position])
            .filter_map(|(position, field)| wanted.matching.find(footer.schema().fields(), position, field));
        let mask = ProjectionMask::roots(footer.parquet_schema(), roots);
        Arc::new(Self { source, footer, mask, wanted, label })
    }

    fn parts(self: Arc<Self>) -> impl Iterator<Item = Part> {
        let mut next_row = 0;
        (0..self.footer.metadata().num_row_groups()).map(move |group| {
            let first_row = next_row;
            next_row += self.footer.metadata().row_group(group).num_rows() as usize;
            self.clone().part(group, first_row)
        })
    }

    fn part(self: Arc<Self>, group: usize, first_row: usize) -> Part {
        let metadata = self.footer.metadata().row_group(group);
        let is_read = |(leaf, _): &(usize, _)| self.mask.leaf_included(*leaf);
        // Dictionaries can shrink a value to a few bits, which says little of the work that it makes.
        let chunks = metadata.columns().iter().enumerate().filter(is_read);
        let sizes = chunks.map(|(_, chunk)| chunk.uncompressed_size().max(metadata.num_rows().saturating_mul(4)));
        let bytes = sizes.fold(1, i64::saturating_add) as u64;
        let batches = std::iter::once_with(move || self.batches(group, first_row)).flat_map(flatten);
        Part { bytes, batches: Box::new(batches) }
    }

    fn batches(self: Arc<Self>, group: usize, mut next_row: usize) -> Result<impl Iterator<Item = Result<Batch>>> {
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(self.source.file.open()?, self.footer.clone())
            .with_row_groups(vec![group])
            .with_projection(self.mask.clone())
            .with_batch_size(BATCH_ROWS)
            .build()
            .or_fail(format_args!("`{}`", self.label))?;
        Ok(reader.map(move |stored| {
            let stored = stored.or_fail(format_args!("`{}`", self.label))?;
            next_row += stored.num_rows();
            let data = self.to_logical(&stored).or_fail(format_args!("`{}`", self.label))?;
            self.without_deleted(data, next_row - stored.num_rows())
        }))
    }

    fn to_logical(&self, stored: &RecordBatch) -> Result<RecordBatch> {
        let (Wanted { logical, physical, is_partition, matching }, rows) = (&*self.wanted, stored.num_rows());
        let mut columns =
            conform::columns(stored.schema_ref().fields(), stored.columns(), rows, physical.fields(), *matching)?;
        for (position, field) in physical.fields().iter().enumerate().filter(|(position, _)| is_partition[*position]) {
            let text = self.source.partition_values.get(field.name()).and_then(Option::as_deref);
            columns[position] = partition::repeated(text, field, rows)?;
        }
        conform::assemble(
            logical,
            conform::columns(physical.fields(), &columns, rows, logical.fields(), Matching::Position)?,
            rows,
        )
    }

    fn without_deleted(&self, data: RecordBatch, first_row: usize) -> Result<Batch> {
        let origin = Origin::Consecutive { label: self.label.clone(), first_row: first_row as u64 + 1 };
        let Some(live) = &self.source.live else { return Ok(Batch { data, origin }) };
        let is_live = |row: usize| first_row + row >= live.len() || live.value(first_row + row);
        let keep = BooleanBuffer::collect_bool(data.num_rows(), is_live);
        let origin = origin.select(keep.set_indices());
        Ok(Batch { data: filter_record_batch(&data, &BooleanArray::new(keep, None)).or_fail(&self.label)?, origin })
    }
}

fn footer(file: &std::fs::File) -> parquet::errors::Result<ArrowReaderMetadata> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let footer = ArrowReaderMetadata::load(file, options.clone())?;
    if footer.parquet_schema().columns().iter().all(|column| column.physical_type() != Type::INT96) {
        return Ok(footer);
    }
    // Spark's INT96 times are read as nanoseconds unless told otherwise, which garbles the years 1 and 9999.
    let fields = layout::map_fields(footer.schema().fields(), &|field: &Field| match field.data_type() {
        Arrow::Timestamp(TimeUnit::Nanosecond, None) => {
            field.clone().with_data_type(Arrow::Timestamp(TimeUnit::Microsecond, None))
        }
        _ => field.clone(),
    });
    ArrowReaderMetadata::try_new(footer.metadata().clone(), options.with_schema(Arc::new(Schema::new(fields))))
}

/// The items of an iterator that could not be made are its one error.
pub(super) fn flatten<T>(items: Result<impl Iterator<Item = Result<T>>>) -> impl Iterator<Item = Result<T>> {
    let (items, error) = match items {
        Ok(items) => (Some(items), None),
        Err(error) => (None, Some(Err(error))),
    };
    items.into_iter().flatten().chain(error)
}
