//! From rows to the staged data files of a table, which nobody sees yet.

use super::conform::{self, Matching};
use super::layout::{self, Layout};
use super::partition::{self, PartitionValues};
use super::read::{self, DataFile};
use super::spill::Bucket;
use super::stats;
use crate::formats::parquet_writer::{Encoder, ParquetFile, RowGroup, SHARE_BYTES};
use crate::{Batch, Context, Origin, Part, Rows, parallel};
use arrow::datatypes::SchemaRef;
use muslin_error::{Error, Result};
use muslin_lake::File;
use parquet::basic::Compression;
use parquet::file::metadata::RowGroupMetaData;
use uuid::Uuid;

/// A file ends once it is this large, which bounds what an upsert of one row rewrites.
pub(super) const FILE_BYTES: u64 = 128 << 20;

const SMALL_GROUP_BYTES: i64 = 256 << 10;

#[derive(Clone)]
pub(super) struct NewFile {
    pub id: Uuid,
    pub data: DataFile,
    pub rows: u64,
    pub stats: String,
}

/// Columns are matched by name, and those that `rows` lacks are null. No rows make no files.
pub(super) fn files(cx: &Context, layout: &Layout, rows: Rows) -> Result<Vec<NewFile>> {
    let rows = to_physical(layout, rows);
    let schema = layout::select(&layout.physical, &layout.stored_columns());
    let encoder = Encoder::new(schema.clone(), Compression::SNAPPY)?;
    let encode = |share: parallel::Share<'_>| encoder.encode(share.map(|batch| Ok(batch?.data)));
    let mut files = Files { cx, encoder: &encoder, schema: schema.clone(), open: None, finished: Vec::new() };
    if layout.partition_columns.is_empty() {
        parallel::drive(cx, rows, SHARE_BYTES, encode, |group| files.append(&PartitionValues::new(), group))?;
    } else {
        // One partition after another, so each gets as few files as can be and only one file is open.
        let (mut owners, mut cuts) = (Vec::new(), Vec::new());
        for (values, bucket) in partition::split(cx, layout, rows)? {
            for cut in bucket.split(SHARE_BYTES) {
                owners.push(values.clone());
                cuts.push(cut);
            }
        }
        // Shares of one byte are one part each, so they arrive in step with their owners.
        let mut owners = owners.into_iter();
        let rows = Rows::new(schema, cuts.into_iter().map(|cut| Ok(part(cut))));
        parallel::drive(cx, rows, 1, encode, |group| files.append(&owners.next().unwrap_or_default(), group))?;
    }
    files.close()?;
    Ok(files.finished)
}

/// The same for row groups of the table, of which `change` alters the marked ones. The others are copied undecoded.
pub(super) fn revised(
    cx: &Context,
    layout: &Layout,
    groups: Vec<(read::RowGroup, bool)>,
    change: impl Fn(Rows) -> Result<Rows>,
) -> Result<Vec<NewFile>> {
    let (schema, columns) = (layout.physical.clone(), layout.every_column());
    let encoder = Encoder::new(schema.clone(), Compression::SNAPPY)?;
    // Small ones are better joined, and one with other columns has to be converted.
    let stays_apart = |(group, _): &(read::RowGroup, bool)| {
        let fits = |(_, footer): (_, _)| encoder.fits(footer) && footer.total_byte_size() >= SMALL_GROUP_BYTES;
        layout.partition_columns.is_empty() && group.stored().is_some_and(fits)
    };
    let (apart, joined): (Vec<_>, Vec<_>) = groups.into_iter().partition(stays_apart);
    let changed = |groups| change(read::RowGroup::stream(groups, layout, &columns));
    let marked = apart.iter().filter(|it| it.1).map(|it| it.0.clone()).collect();
    let mut kept = Files { cx, encoder: &encoder, schema, open: None, finished: Vec::new() };
    let mut pending = apart.iter();
    let mut copy_to_next_mark = |files: &mut Files<'_>| {
        let unmarked = pending.by_ref().take_while(|it| !it.1);
        unmarked.filter_map(|it| it.0.stored()).try_for_each(|(file, footer)| files.copy(file, footer))
    };
    let encode = |share: parallel::Share<'_>| encoder.encode(share.map(|batch| Ok(batch?.data)));
    parallel::drive(cx, to_physical(layout, changed(marked)?), 1, encode, |group| {
        copy_to_next_mark(&mut kept)?;
        kept.append(&PartitionValues::new(), group)
    })?;
    copy_to_next_mark(&mut kept)?;
    kept.close()?;
    Ok([kept.finished, files(cx, layout, changed(joined.into_iter().map(|it| it.0).collect())?)?].concat())
}

fn to_physical(layout: &Layout, rows: Rows) -> Rows {
    let Layout { logical, physical, .. } = layout.clone();
    rows.map(physical.clone(), move |Batch { data, origin }| {
        let (given, rows) = (data.schema_ref().fields(), data.num_rows());
        let columns = conform::columns(given, data.columns(), rows, logical.fields(), Matching::Name)?;
        for (field, column) in logical.fields().iter().zip(&columns).filter(|(field, _)| !field.is_nullable()) {
            if let Some(row) = column.nulls().and_then(|nulls| nulls.iter().position(|is_valid| !is_valid)) {
                let (label, row, name) = (origin.label(), origin.row(row), field.name());
                return Err(Error::failed(format!(
                    "`{label}`, row {row}: column `{name}` is NOT NULL and has no value"
                )));
            }
        }
        let columns = conform::columns(logical.fields(), &columns, rows, physical.fields(), Matching::Position)?;
        Ok(Batch { data: conform::assemble(&physical, columns, rows)?, origin })
    })
}

fn part(bucket: Bucket) -> Part {
    let origin = Origin::Consecutive { label: "a partition".into(), first_row: 1 };
    let bytes = bucket.size();
    let batches = std::iter::once_with(move || bucket.read()).flat_map(move |batches| match batches {
        Ok(batches) => batches.into_iter().map(|data| Ok(Batch { data, origin: origin.clone() })).collect(),
        Err(error) => vec![Err(error)],
    });
    Part { bytes, batches: Box::new(batches) }
}

struct Files<'a> {
    cx: &'a Context,
    encoder: &'a Encoder,
    schema: SchemaRef,
    open: Option<(PartitionValues, ParquetFile)>,
    finished: Vec<NewFile>,
}

impl Files<'_> {
    fn append(&mut self, partition: &PartitionValues, group: Option<RowGroup>) -> Result<()> {
        group.map_or(Ok(()), |group| self.file_for(partition)?.append(group))
    }

    fn copy(&mut self, source: &File, group: &RowGroupMetaData) -> Result<()> {
        self.cx.check()?;
        self.file_for(&PartitionValues::new())?.copy(source, group)
    }

    fn file_for(&mut self, partition: &PartitionValues) -> Result<&mut ParquetFile> {
        if self.open.as_ref().is_some_and(|(values, file)| values != partition || file.size() >= FILE_BYTES) {
            self.close()?;
        }
        let (_, file) = match &mut self.open {
            Some(open) => open,
            none => none.insert((partition.clone(), self.encoder.create(&self.cx.staging)?)),
        };
        Ok(file)
    }

    fn close(&mut self) -> Result<()> {
        let Some((partition_values, file)) = self.open.take() else { return Ok(()) };
        let (file, groups) = file.finish()?;
        let (rows, stats) = stats::of(&self.schema, &groups)?;
        self.finished.push(NewFile {
            id: Uuid::new_v4(),
            data: DataFile { file, partition_values, live: None },
            rows,
            stats,
        });
        Ok(())
    }
}
