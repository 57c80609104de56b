//! Short ways to have the host decode bytes.

use plugin_sdk::Result;
use plugin_sdk::files::{File, FileWriter};
use plugin_sdk::rows::{
    self, DataType, DelimitedFormat, DocumentField, Format, JsonFormat, PathStep, RowStream, SourceFile,
};

/// Rows from a JSON array that has an array for each.
pub fn from_arrays(text: &str, columns: impl Iterator<Item = (String, DataType)>) -> Result<RowStream> {
    let field = |(index, (name, data_type))| DocumentField {
        name,
        path: vec![PathStep::Index(index)],
        in_collection: false,
        data_type: Some(data_type),
    };
    rows::flatten(
        documents(&staged("the result", text.as_bytes())?)?,
        None,
        Some(&Vec::from_iter((0..).zip(columns).map(field))),
    )
}

pub fn staged(label: &str, content: &[u8]) -> Result<File> {
    let writer = FileWriter::create(label)?;
    writer.write(content)?;
    FileWriter::finish(writer)
}

pub fn decode(file: &File, format: &Format) -> Result<RowStream> {
    rows::decode(&[SourceFile { file, extra_values: Vec::new() }], format, &[])
}

pub fn documents(file: &File) -> Result<RowStream> {
    decode(file, &Format::Json(JsonFormat { encoding: "UTF-8".into(), as_array: false }))
}

pub fn delimited(delimiter: Option<char>, is_quoted: bool) -> DelimitedFormat {
    DelimitedFormat {
        column_delimiter: String::from_iter(delimiter),
        row_delimiter: None,
        quote: is_quoted.then_some('"'),
        escape: is_quoted.then_some('"'),
        header: false,
        null_value: String::new(),
        encoding: "UTF-8".into(),
        skip_lines: 0,
        quote_all_text: false,
    }
}
