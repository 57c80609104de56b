//! The one Parquet writer, for plain files and for Delta.
//!
//! Each thread encodes its share of the stream into a whole row group in memory. Only the copying of finished row
//! groups into a staged file is sequential, and the file is synced behind it while encoding goes on.

use super::Encoded;
use super::chunks::{self, Chunk, ColumnWriter, looks_unique};
use super::pages::Pages;
use crate::{Context, Rows, parallel};
use arrow::array::RecordBatch;
use arrow::compute::cast;
use arrow::datatypes::{DataType as Arrow, Field, Schema, SchemaRef, TimeUnit};
use muslin_error::{Error, OrFail, Result};
use muslin_lake::{File, FileWriter, Staging};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::ArrowRowGroupWriterFactory;
use parquet::basic::Compression;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnPath, SchemaDescriptor, TypePtr};
use std::sync::Arc;

/// The source behind one row group: enough rows to read efficiently, few enough that the cores finish together.
pub(crate) const SHARE_BYTES: u64 = 8 << 20;

const WRITING: &str = "cannot write Parquet";

/// Writes at least one file, and as many as `max_rows_per_file` needs.
pub(crate) fn write_files(
    cx: &Context,
    rows: Rows,
    codec: &str,
    max_rows_per_file: Option<u64>,
) -> Result<Vec<Encoded>> {
    let fields: Vec<Field> = rows.schema.fields().iter().map(|field| storable(field)).collect();
    let encoder = Encoder::new(Arc::new(Schema::new(fields)), compression(codec)?)?;
    let mut file = encoder.create(&cx.staging)?;
    let mut files = Vec::new();
    match max_rows_per_file {
        None => parallel::drive(
            cx,
            rows,
            SHARE_BYTES,
            |share| encoder.encode(share.map(|batch| Ok(batch?.data))),
            |group| group.map_or(Ok(()), |group| file.append(group)),
        )?,
        Some(0) => return Err(Error::invalid("the most rows per file must be at least 1")),
        // Where a file ends depends on all the rows before it, so only the reading is concurrent.
        Some(limit) => parallel::drive(
            cx,
            rows,
            SHARE_BYTES,
            |share| share.map(|batch| Ok(batch?.data)).collect::<Result<Vec<_>>>(),
            |mut batches| {
                batches.retain(|batch| batch.num_rows() > 0);
                batches.reverse();
                while !batches.is_empty() {
                    cx.check()?;
                    if file.rows == limit {
                        files.push(std::mem::replace(&mut file, encoder.create(&cx.staging)?).into_encoded()?);
                    }
                    let group = encoder.encode(pop_rows(&mut batches, limit - file.rows).map(Ok))?;
                    group.map_or(Ok(()), |group| file.append(group))?;
                }
                Ok(())
            },
        )?,
    }
    files.push(file.into_encoded()?);
    Ok(files)
}

fn compression(codec: &str) -> Result<Compression> {
    Ok(match codec.to_ascii_lowercase().as_str() {
        "none" => Compression::UNCOMPRESSED,
        "snappy" => Compression::SNAPPY,
        "gzip" => Compression::GZIP(Default::default()),
        "zstd" => Compression::ZSTD(Default::default()),
        "lz4" => Compression::LZ4_RAW,
        "lz4hadoop" => Compression::LZ4,
        "brotli" => Compression::BROTLI(Default::default()),
        _ => {
            return Err(Error::unsupported(format!("the Parquet codec `{codec}` is not supported"))
                .with_hint("use none, snappy, gzip, zstd, lz4, lz4hadoop or brotli"));
        }
    })
}

/// Drops the metadata, which makes JSON plain text. Parquet has no unit of seconds.
fn storable(field: &Field) -> Field {
    let data_type = match field.data_type() {
        Arrow::Timestamp(TimeUnit::Second, zone) => Arrow::Timestamp(TimeUnit::Millisecond, zone.clone()),
        Arrow::Time32(TimeUnit::Second) => Arrow::Time32(TimeUnit::Millisecond),
        other => other.clone(),
    };
    Field::new(field.name(), data_type, true)
}

/// Takes up to `wanted` rows from a stack of batches.
fn pop_rows(stack: &mut Vec<RecordBatch>, mut wanted: u64) -> impl Iterator<Item = RecordBatch> {
    std::iter::from_fn(move || {
        let batch = stack.pop_if(|_| wanted > 0)?;
        let taken = wanted.min(batch.num_rows() as u64) as usize;
        wanted -= taken as u64;
        stack.extend((taken < batch.num_rows()).then(|| batch.slice(taken, batch.num_rows() - taken)));
        Some(batch.slice(0, taken))
    })
}

/// Makes row groups, and the files that they go into, for one schema.
pub struct Encoder {
    schema: SchemaRef,
    root: TypePtr,
    compression: Compression,
}

pub(crate) struct RowGroup {
    chunks: Vec<Chunk>,
    rows: u64,
}

impl Encoder {
    pub fn new(schema: SchemaRef, compression: Compression) -> Result<Self> {
        let root = ArrowSchemaConverter::new().with_coerce_types(true).convert(&schema).or_fail(WRITING)?;
        Ok(Self { schema, root: root.root_schema_ptr(), compression })
    }

    /// A staged file of one row group, and that group's footer. Nothing is synced.
    pub fn file(
        &self,
        staging: &Staging,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<(File, Vec<RowGroupMetaData>)> {
        let mut file = self.create(staging)?;
        self.encode(batches)?.map_or(Ok(()), |group| file.write(group))?;
        file.finish()
    }

    /// Whether a stored row group has these very columns.
    pub(crate) fn fits(&self, group: &RowGroupMetaData) -> bool {
        group.schema_descr().root_schema().get_fields() == self.root.get_fields()
    }

    pub(crate) fn create(&self, staging: &Staging) -> Result<ParquetFile> {
        let output = staging.create("a Parquet file")?;
        let writer = SerializedFileWriter::new(output, self.root.clone(), self.properties().build().into());
        Ok(ParquetFile { writer: writer.or_fail(WRITING)?, rows: 0 })
    }

    /// None if there are no rows.
    pub(crate) fn encode(&self, batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<Option<RowGroup>> {
        let mut batches = batches.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
        let Some(first) = batches.next().transpose()? else { return Ok(None) };
        let mut writers = self.writers(&first)?;
        let mut rows = 0;
        for batch in std::iter::once(Ok(first)).chain(batches) {
            let batch = batch?;
            rows += batch.num_rows() as u64;
            for ((field, column), writer) in self.schema.fields().iter().zip(batch.columns()).zip(&mut writers) {
                let column = cast(column, field.data_type()).or_fail(field.name())?;
                writer.write(field, &column).or_fail(format_args!("{WRITING} column `{}`", field.name()))?;
            }
        }
        let mut chunks = Vec::new();
        for writer in writers {
            chunks.extend(writer.close().or_fail(WRITING)?);
        }
        Ok(Some(RowGroup { chunks, rows }))
    }

    fn writers(&self, sample: &RecordBatch) -> Result<Vec<ColumnWriter>> {
        let (fields, descriptor) = (self.schema.fields(), SchemaDescriptor::new(self.root.clone()));
        let (mut properties, mut kinds, mut next_leaf) = (self.properties(), Vec::new(), 0);
        for (root, (field, column)) in fields.iter().zip(sample.columns()).enumerate() {
            let is_own = |leaf: &usize| descriptor.get_column_root_idx(*leaf) == root;
            let leaves = (next_leaf..descriptor.num_columns()).take_while(is_own).count();
            let repeats = !looks_unique(column);
            let pages = (leaves == 1 && self.compression == Compression::SNAPPY)
                .then(|| Pages::new(descriptor.column(next_leaf), field.data_type(), repeats))
                .flatten();
            if pages.is_some() || !repeats {
                properties = properties.set_column_dictionary_enabled(ColumnPath::from(field.name().as_str()), false);
            }
            kinds.push((leaves, pages));
            next_leaf += leaves;
        }
        // The factory takes its settings only from a file, so it gets one that goes nowhere.
        let file = SerializedFileWriter::new(std::io::sink(), self.root.clone(), properties.build().into());
        let factory = ArrowRowGroupWriterFactory::new(&file.or_fail(WRITING)?, self.schema.clone());
        let mut leaves = factory.create_column_writers(0).or_fail(WRITING)?.into_iter();
        let writer = |(count, pages)| ColumnWriter::new(leaves.by_ref().take(count).collect(), pages);
        Ok(kinds.into_iter().map(writer).collect())
    }

    fn properties(&self) -> WriterPropertiesBuilder {
        WriterProperties::builder()
            .set_compression(self.compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_write_batch_size(crate::rows::BATCH_ROWS)
    }
}

/// A staged file that takes row groups.
pub(crate) struct ParquetFile {
    writer: SerializedFileWriter<FileWriter>,
    rows: u64,
}

impl ParquetFile {
    pub fn size(&self) -> u64 {
        self.writer.bytes_written() as u64
    }

    pub fn append(&mut self, group: RowGroup) -> Result<()> {
        self.write(group)?;
        self.writer.inner_mut().sync_behind()
    }

    /// Takes a row group that [`Encoder::fits`], as it is stored.
    pub fn copy(&mut self, source: &File, group: &RowGroupMetaData) -> Result<()> {
        let (input, mut output) = (source.open()?, self.writer.next_row_group().or_fail(WRITING)?);
        for chunk in group.columns() {
            chunks::copy(&input, chunk.clone(), &mut output, group.num_rows() as u64).or_fail(WRITING)?;
        }
        output.close().or_fail(WRITING)?;
        self.rows += group.num_rows() as u64;
        self.writer.inner_mut().sync_behind()
    }

    fn write(&mut self, group: RowGroup) -> Result<()> {
        let mut output = self.writer.next_row_group().or_fail(WRITING)?;
        group.chunks.into_iter().try_for_each(|chunk| chunk.append_to(&mut output, group.rows)).or_fail(WRITING)?;
        output.close().or_fail(WRITING)?;
        self.rows += group.rows;
        Ok(())
    }

    /// The file, and the footer of each of its row groups.
    pub fn finish(self) -> Result<(File, Vec<RowGroupMetaData>)> {
        let groups = self.writer.flushed_row_groups().to_vec();
        Ok((self.writer.into_inner().or_fail(WRITING)?.finish()?, groups))
    }

    fn into_encoded(self) -> Result<Encoded> {
        let rows = self.rows;
        Ok(Encoded { file: self.finish()?.0, rows })
    }
}
