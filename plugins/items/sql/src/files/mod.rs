//! The files of `COPY INTO` and `OPENROWSET`, as one stream that the host decodes.
//!
//! ```text
//! URL ──location──▶ a directory and a pattern ──selection──▶ files ──options──▶ rows
//! ```

mod location;
mod options;
mod selection;

use crate::errors::to_sql;
use options::Options;
use plugin_sdk::catalog::Item;
use plugin_sdk::files::{Codec, File};
use plugin_sdk::rows::{
    self, Column, Conversion, DataType, Format, ProjectedColumn, RowStream, SourceFile, ValueSource,
};
use tsql_syntax::ast::BulkFiles;
use tsql_values::Result;

pub fn read(home: &Item, bulk: &BulkFiles, is_copy: bool) -> Result<RowStream> {
    let options = Options::read(bulk, is_copy)?;
    let mut files = Vec::new();
    for url in &bulk.locations {
        files.extend(selection::files(&location::open(home, url)?, is_copy)?);
    }
    decode(files, &options, bulk.fields, !is_copy && bulk.schema.is_empty()).map_err(to_sql)
}

fn decode(
    files: Vec<File>,
    Options { format, is_gzip }: &Options,
    fields: Option<u16>,
    infers_types: bool,
) -> plugin_sdk::Result<RowStream> {
    let is_packed = |file: &File| !matches!(format, Format::Parquet(_)) && (*is_gzip || file.label().ends_with(".gz"));
    let files = files.into_iter().map(|file| if is_packed(&file) { file.decompress(Codec::Gzip) } else { Ok(file) });
    let files = files.collect::<plugin_sdk::Result<Vec<_>>>()?;
    let sources = Vec::from_iter(files.iter().map(|file| SourceFile { file, extra_values: Vec::new() }));
    let decoded = || match (format, fields) {
        (Format::Delimited(format), Some(count)) => rows::decode_fields(&Vec::from_iter(&files), format, count),
        _ => rows::decode(&sources, format, &[]),
    };
    let rows = if let Format::Json(_) = format { rows::flatten(decoded()?, None, None)? } else { decoded()? };
    let is_delimited = matches!(format, Format::Delimited(_));
    let inferred = if is_delimited && infers_types { rows::infer_types(decoded()?)? } else { Vec::new() };
    let shown = |(Column { name, data_type }, index): (Column, u32)| {
        let types = match (inferred.get(index as usize), data_type) {
            (Some(DataType::Int8 | DataType::Int16 | DataType::Int32), _) => vec![DataType::Int64],
            (Some(inferred), _) => vec![inferred.clone()],
            (None, DataType::Json | DataType::Other(_)) => vec![DataType::Text],
            (None, _) => Vec::new(),
        };
        let name = if is_delimited && name == format!("Prop_{index}") { format!("C{}", index + 1) } else { name };
        ProjectedColumn { name, source: ValueSource::Column(index), types }
    };
    let columns = Vec::from_iter(rows.columns().into_iter().zip(0..).map(shown));
    let (boolean_as_number, date_time_format, date_format, time_format, culture) = Default::default();
    let conversion =
        Conversion { allow_truncation: true, boolean_as_number, date_time_format, date_format, time_format, culture };
    if columns.is_empty() { Ok(rows) } else { rows::project(rows, &columns, &conversion) }
}
