//! Load to tables: CSV or Parquet files under `Files` become one commit of a table.
//!
//! The route refuses what is wrong with the request, and the job what is wrong with the files. A CSV file is read
//! twice, first for its types, unless its rows join a table that has types already.

mod columns;
mod selection;

use crate::layout::{Lakehouse, Table};
use crate::names::{self, TableName};
use plugin_sdk::files::File;
use plugin_sdk::routes::Reply;
use plugin_sdk::rows::{self, DelimitedFormat, Format, ParquetFormat, SourceFile};
use plugin_sdk::tables::{self, WriteMode};
use plugin_sdk::{Error, Result, json};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub const JOB: &str = "TableLoad";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Load {
    relative_path: String,
    path_type: PathType,
    /// `fab` sends the shorter name.
    #[serde(alias = "extension")]
    file_extension: Option<String>,
    mode: Option<Mode>,
    #[serde(default)]
    recursive: bool,
    format_options: Option<FormatOptions>,
}

#[derive(Deserialize, PartialEq)]
enum PathType {
    File,
    Folder,
}

#[derive(Deserialize, PartialEq)]
enum Mode {
    Overwrite,
    Append,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FormatOptions {
    format: FileFormat,
    header: Option<bool>,
    delimiter: Option<String>,
}

#[derive(Deserialize, PartialEq)]
enum FileFormat {
    Csv,
    Parquet,
}

pub fn start(lakehouse: &Lakehouse, path: &Value, body: &Value) -> Result<Reply> {
    let mut parameters = json::read::<Option<Map<String, Value>>>(body)?.unwrap_or_default();
    parameters.extend(["schemaName", "tableName"].map(|key| (key.to_owned(), path[key].clone())));
    let parameters = parameters.into();
    read(lakehouse, &parameters).map(|_| Reply::Operation { job_type: JOB, parameters })
}

pub fn run(lakehouse: &Lakehouse, parameters: &Value) -> Result<Value> {
    let (load, format, table) = read(lakehouse, parameters)?;
    let source = Source { files: selection::files(lakehouse, &load)?, format };
    let (mode, kept) = match load.mode {
        Some(Mode::Append) => (WriteMode::Append, tables::describe(&table.directory)?),
        Some(Mode::Overwrite) | None => (WriteMode::Overwrite, None),
    };
    let rows = columns::fitted(&source, kept.map(|kept| kept.columns).as_deref())
        .map_err(|error| error.within(format_args!("cannot load `{}` into {}", load.relative_path, table.label)))?;
    let written = tables::write(&table.directory, rows, &mode, &[])?;
    Ok(json!({"version": written.version, "rowsWritten": written.rows, "filesRead": source.files.len()}))
}

/// Makes every check that needs no file.
fn read(lakehouse: &Lakehouse, parameters: &Value) -> Result<(Load, Format, Table)> {
    let load: Load = json::read(parameters)?;
    names::under_files(&load.relative_path)?;
    let is_plain = |text: &str| {
        (1..=16).contains(&text.len()) && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
    };
    if let Some(extension) = load.extension().filter(|extension| !is_plain(extension)) {
        let rule = "must be up to 16 letters, digits, `_` and `-`";
        return Err(Error::invalid(format!("`fileExtension` is `{extension}`, but {rule}")));
    }
    let format = load.format()?;
    Ok((load, format, json::read::<TableName>(parameters)?.find(lakehouse)?))
}

impl Load {
    fn extension(&self) -> Option<&str> {
        crate::given(&self.file_extension).map(|extension| extension.strip_prefix('.').unwrap_or(extension))
    }

    fn format(&self) -> Result<Format> {
        let options = self.format_options.as_ref();
        let ending = self.extension().or(self.relative_path.rsplit('.').next()).unwrap_or_default();
        if options.map_or(ending.eq_ignore_ascii_case("parquet"), |options| options.format == FileFormat::Parquet) {
            return Ok(Format::Parquet(ParquetFormat { codec: String::new() }));
        }
        let delimiter = options.and_then(|options| options.delimiter.as_deref()).unwrap_or(",");
        if !(1..=8).contains(&delimiter.chars().count()) || delimiter.contains(|c| "()[]{}'\"\r\n".contains(c)) {
            return Err(Error::invalid(format!("{delimiter:?} is not a valid `delimiter`"))
                .with_hint("use 1 to 8 characters, with no bracket, quote or line break among them"));
        }
        Ok(Format::Delimited(DelimitedFormat {
            // As in Spark, a tab may be spelled out.
            column_delimiter: delimiter.replace("\\t", "\t"),
            row_delimiter: None,
            quote: Some('"'),
            escape: Some('"'),
            header: options.and_then(|options| options.header).unwrap_or(true),
            null_value: String::new(),
            encoding: "UTF-8".to_owned(),
            skip_lines: 0,
            quote_all_text: false,
        }))
    }
}

struct Source {
    files: Vec<File>,
    format: Format,
}

impl Source {
    fn rows(&self) -> Result<rows::RowStream> {
        self.rows_as(&self.format)
    }

    fn rows_as(&self, format: &Format) -> Result<rows::RowStream> {
        let files = Vec::from_iter(self.files.iter().map(|file| SourceFile { file, extra_values: Vec::new() }));
        let decoded = rows::decode(&files, format, &[])?;
        if matches!(format, Format::Delimited(_)) { rows::without_blanks(decoded, false) } else { Ok(decoded) }
    }
}
