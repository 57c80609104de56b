//! A table's `_metadata.json`: its keys, and how its files are found and read.

use crate::changes::MARKER;
use crate::replica::project;
use plugin_sdk::files::{Codec, File};
use plugin_sdk::rows::{self, DataType, DelimitedFormat, Format, ParquetFormat, RowStream};
use plugin_sdk::{Error, Result, json};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub key_columns: Vec<String>,
    pub is_upsert_default_row_marker: bool,
    file_detection_strategy: Detection,
    schema_definition: Schema,
    file_format: Option<FileFormat>,
    file_extension: Option<String>,
    file_format_type_properties: Delimiters,
    conditional_update_column: Option<String>,
}

#[derive(Default, Deserialize, PartialEq)]
enum Detection {
    #[default]
    SequentialFileName,
    LastUpdateTimeFileDetection,
}

#[derive(Deserialize, PartialEq)]
enum FileFormat {
    Csv,
    DelimitedText,
    Parquet,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema {
    columns: Vec<Declared>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Declared {
    name: String,
    data_type: DeclaredType,
    is_nullable: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
enum DeclaredType {
    Boolean,
    ByteArray,
    DateTime,
    Double,
    IDate,
    Int16,
    Int32,
    Int64,
    ITime,
    Single,
    String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Delimiters {
    first_row_as_header: Option<bool>,
    row_separator: Option<String>,
    column_separator: Option<String>,
    quote_character: Option<String>,
    escape_character: Option<String>,
    null_value: String,
    encoding: Option<String>,
}

impl Metadata {
    pub fn parse(text: &str) -> Result<Self> {
        let metadata: Self = json::read(&json::parse(text.trim_start_matches('\u{feff}'))?)?;
        if metadata.conditional_update_column.is_some() {
            return Err(Error::unsupported("`ConditionalUpdateColumn` is not supported"));
        }
        if metadata.file_format == Some(FileFormat::DelimitedText) && metadata.file_extension.is_none() {
            return Err(Error::invalid("`DelimitedText` needs a `FileExtension`"));
        }
        if metadata.file_format_type_properties.first_row_as_header == Some(false) {
            return Err(Error::invalid("`FirstRowAsHeader` must be true"));
        }
        Ok(metadata)
    }

    pub fn is_numbered(&self) -> bool {
        self.file_detection_strategy == Detection::SequentialFileName
    }

    /// The columns that take no null.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.schema_definition.columns.iter().filter(|it| it.is_nullable == Some(false)).map(|it| it.name.as_str())
    }

    pub fn decode(&self, name: &str, file: File) -> Result<RowStream> {
        let name = name.to_lowercase();
        if name.ends_with(".parquet") {
            return plugin_data::decode(&file, &Format::Parquet(ParquetFormat { codec: "none".into() }));
        }
        if name.ends_with(".zst") || name.ends_with(".snappy") {
            return Err(Error::unsupported("text that is compressed with ZSTD or Snappy is not supported")
                .with_hint("use GZIP, or Parquet"));
        }
        let extension = self.file_extension.as_deref().unwrap_or("csv").trim_start_matches('.').to_lowercase();
        let file = match name.rsplit_once(&format!(".{extension}")).map(|it| it.1) {
            Some("") => file,
            Some(".gz") => file.decompress(Codec::Gzip)?,
            _ => return Err(Error::invalid(format!("its name ends in neither `.parquet` nor `.{extension}`"))),
        };
        self.typed(plugin_data::decode(&file, &Format::Delimited(self.file_format_type_properties.format()))?)
    }

    fn typed(&self, text: RowStream) -> Result<RowStream> {
        let column = |(at, rows::Column { name, .. })| {
            let declared = self.schema_definition.columns.iter().find(|it| it.name == name);
            match declared.map(|it| it.data_type).or((name == MARKER).then_some(DeclaredType::Int32)) {
                Some(declared) => Ok((at, name, vec![declared.into()])),
                None => Err(Error::invalid(format!("the column `{name}` is not in `SchemaDefinition`"))
                    .with_hint("delimited text needs the type of each column in `_metadata.json`")),
            }
        };
        let columns = (0..).zip(text.columns()).map(column).collect::<Result<Vec<_>>>()?;
        project(text, columns.into_iter())
    }
}

impl Delimiters {
    fn format(&self) -> DelimitedFormat {
        let character = |given: &Option<String>, usual| given.as_ref().map_or(Some(usual), |it| it.chars().next());
        DelimitedFormat {
            column_delimiter: self.column_separator.clone().unwrap_or_else(|| ",".into()),
            row_delimiter: self.row_separator.clone(),
            quote: character(&self.quote_character, '"'),
            escape: character(&self.escape_character, '\\'),
            header: true,
            null_value: self.null_value.clone(),
            encoding: self.encoding.clone().unwrap_or_else(|| "UTF-8".into()),
            skip_lines: 0,
            quote_all_text: false,
        }
    }
}

impl From<DeclaredType> for DataType {
    fn from(declared: DeclaredType) -> Self {
        match declared {
            DeclaredType::Boolean => Self::Boolean,
            DeclaredType::ByteArray => Self::Binary,
            DeclaredType::DateTime => Self::Timestamp,
            DeclaredType::Double => Self::Float64,
            DeclaredType::IDate => Self::Date,
            DeclaredType::Int16 => Self::Int16,
            DeclaredType::Int32 => Self::Int32,
            DeclaredType::Int64 => Self::Int64,
            DeclaredType::ITime => Self::Time,
            DeclaredType::Single => Self::Float32,
            DeclaredType::String => Self::Text,
        }
    }
}
