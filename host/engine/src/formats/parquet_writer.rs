//! The one Parquet writer, for plain files and for Delta.
//!
//! Each thread encodes its share of the stream into a whole row group in memory. Only the copying of finished row
//! groups into a staged file is sequential, and the file is synced behind it while encoding goes on.

use super::Encoded;
use super::extremes::{extremes, has_quick_extremes};
use crate::{Context, Rows, parallel};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType as Arrow, Field, Float32Type, Float64Type, Schema, SchemaRef, TimeUnit};
use arrow::row::{RowConverter, SortField};
use muslin_error::{Error, OrFail, Result};
use muslin_lake::{File, FileWriter, Staging};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnPath, TypePtr};
use std::sync::Arc;

/// The source behind one row group: enough rows to read efficiently, few enough that the cores finish together.
pub(crate) const SHARE_BYTES: u64 = 8 << 20;

/// How many values show whether a column repeats itself, and how few are too few to tell.
const SAMPLE_ROWS: usize = 4096;
const MIN_SAMPLE_ROWS: usize = 256;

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
    chunks: Vec<ArrowColumnChunk>,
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
        let mut leaves = self.leaves(&first)?;
        let mut rows = 0;
        for batch in std::iter::once(Ok(first)).chain(batches) {
            let batch = batch?;
            rows += batch.num_rows() as u64;
            let mut leaves = leaves.iter_mut();
            for (field, column) in self.schema.fields().iter().zip(batch.columns()) {
                let failure = |error| Error::failed(error).within(format_args!("{WRITING} column `{}`", field.name()));
                let column = cast(column, field.data_type()).or_fail(field.name())?;
                for (values, leaf) in compute_leaves(field, &column).map_err(failure)?.iter().zip(&mut leaves) {
                    leaf.values.write(values).and_then(|()| leaf.note(field, &column)).map_err(failure)?;
                }
            }
        }
        let chunks = leaves.into_iter().map(Leaf::close).collect::<ParquetResult<_>>();
        Ok(Some(RowGroup { chunks: chunks.or_fail(WRITING)?, rows }))
    }

    fn leaves(&self, sample: &RecordBatch) -> Result<Vec<Leaf>> {
        let mut properties = self.properties();
        for (field, column) in self.schema.fields().iter().zip(sample.columns()) {
            let path = ColumnPath::from(field.name().as_str());
            if looks_unique(column) {
                properties = properties.set_column_dictionary_enabled(path.clone(), false);
            }
            if has_quick_extremes(field.data_type()) {
                properties = properties.set_column_statistics_enabled(path, EnabledStatistics::None);
            }
        }
        let bounds = self.writers(self.properties().set_dictionary_enabled(false))?;
        let pairs = self.writers(properties)?.into_iter().zip(bounds);
        Ok(pairs.map(|(values, bounds)| Leaf { values, bounds, is_bounded_apart: false, has_nan: false }).collect())
    }

    fn writers(&self, properties: WriterPropertiesBuilder) -> Result<Vec<ArrowColumnWriter>> {
        // The factory takes its settings only from a file, so it gets one that goes nowhere.
        let file = SerializedFileWriter::new(std::io::sink(), self.root.clone(), properties.build().into());
        let factory = ArrowRowGroupWriterFactory::new(&file.or_fail(WRITING)?, self.schema.clone());
        factory.create_column_writers(0).or_fail(WRITING)
    }

    fn properties(&self) -> WriterPropertiesBuilder {
        WriterProperties::builder()
            .set_compression(self.compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_write_batch_size(crate::rows::BATCH_ROWS)
    }
}

/// One column of a row group that is being encoded.
struct Leaf {
    values: ArrowColumnWriter,
    /// Takes each batch's extremes and nulls, and so makes the statistics that all its values would.
    bounds: ArrowColumnWriter,
    is_bounded_apart: bool,
    has_nan: bool,
}

impl Leaf {
    fn note(&mut self, field: &Field, column: &ArrayRef) -> ParquetResult<()> {
        self.is_bounded_apart = has_quick_extremes(field.data_type());
        if !self.is_bounded_apart {
            return Ok(());
        }
        for stand_in in [extremes(column), new_null_array(field.data_type(), column.null_count())] {
            self.has_nan |= holds_nan(&stand_in);
            compute_leaves(field, &stand_in)?.iter().try_for_each(|it| self.bounds.write(it))?;
        }
        Ok(())
    }

    fn close(self) -> ParquetResult<ArrowColumnChunk> {
        let mut chunk = self.values.close()?;
        // The bounds leave NaN out, yet SQL sorts it above every number: a reader would skip rows that match.
        if self.is_bounded_apart
            && !self.has_nan
            && let Some(statistics) = self.bounds.close()?.close().metadata.statistics()
        {
            let metadata = &mut chunk.close_mut().metadata;
            *metadata = metadata.clone().into_builder().set_statistics(statistics.clone()).build()?;
        }
        Ok(chunk)
    }
}

/// A dictionary of values that hardly repeat costs a hash each and is then thrown away.
fn looks_unique(column: &ArrayRef) -> bool {
    let sample = column.slice(0, column.len().min(SAMPLE_ROWS));
    let values = sample.len() - sample.logical_null_count();
    if values < MIN_SAMPLE_ROWS || sample.data_type().is_nested() {
        return false;
    }
    RowConverter::new(vec![SortField::new(sample.data_type().clone())])
        .and_then(|converter| converter.convert_columns(&[sample]))
        .is_ok_and(|rows| rows.iter().collect::<foldhash::HashSet<_>>().len() * 5 > values * 4)
}

fn holds_nan(column: &ArrayRef) -> bool {
    match column.data_type() {
        Arrow::Float32 => column.as_primitive::<Float32Type>().values().iter().any(|it| it.is_nan()),
        Arrow::Float64 => column.as_primitive::<Float64Type>().values().iter().any(|it| it.is_nan()),
        _ => false,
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
            let stored = ColumnCloseResult {
                bytes_written: chunk.compressed_size() as u64,
                rows_written: group.num_rows() as u64,
                metadata: chunk.clone(),
                bloom_filter: None,
                column_index: None,
                offset_index: None,
            };
            output.append_column(&input, stored).or_fail(WRITING)?;
        }
        output.close().or_fail(WRITING)?;
        self.rows += group.num_rows() as u64;
        self.writer.inner_mut().sync_behind()
    }

    fn write(&mut self, group: RowGroup) -> Result<()> {
        let mut output = self.writer.next_row_group().or_fail(WRITING)?;
        group.chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut output)).or_fail(WRITING)?;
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
