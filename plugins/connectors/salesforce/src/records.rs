//! Salesforce's CSV: the host reads it, and this module writes it.

use plugin_sdk::files::File;
use plugin_sdk::rows::{self, Column, Conversion, DataType, DelimitedFormat, Format, RowStream, SourceFile};
use plugin_sdk::rows::{ProjectedColumn, ValueSource};
use plugin_sdk::{Error, Result};
use serde_json::value::RawValue;

/// Sets a field to null. An empty one leaves it as it is.
pub const NULL: &str = "#N/A";

/// Salesforce has no empty text, and writes null as `""`.
pub fn decode(files: &[File]) -> Result<RowStream> {
    let format = Format::Delimited(DelimitedFormat {
        column_delimiter: ",".into(),
        row_delimiter: None,
        quote: Some('"'),
        escape: Some('"'),
        header: true,
        null_value: String::new(),
        encoding: "UTF-8".into(),
        skip_lines: 0,
        quote_all_text: false,
    });
    let files: Vec<_> = files.iter().map(|file| SourceFile { file, extra_values: Vec::new() }).collect();
    rows::without_blanks(rows::decode(&files, &format, &[])?, false)
}

/// Converts each column to the types that `route` gives it, in turn. `formats` are those of a timestamp and a time.
pub fn convert(
    rows: RowStream,
    formats: Option<(&str, &str)>,
    mut route: impl FnMut(&Column) -> Result<Vec<DataType>>,
) -> Result<RowStream> {
    let project = |(index, column): (u32, Column)| {
        Ok(ProjectedColumn { types: route(&column)?, name: column.name, source: ValueSource::Column(index) })
    };
    let columns = (0..).zip(rows.columns()).map(project).collect::<Result<Vec<_>>>()?;
    if columns.iter().all(|column| column.types.is_empty()) {
        return Ok(rows);
    }
    let conversion = Conversion {
        allow_truncation: true,
        boolean_as_number: false,
        date_time_format: formats.map(|(timestamp, _)| timestamp.to_owned()),
        date_format: None,
        time_format: formats.map(|(_, time)| time.to_owned()),
        culture: None,
    };
    rows::project(rows, &columns, &conversion)
}

/// A value that is not null, as a field.
pub fn value(value: &RawValue, data_type: &DataType) -> Result<String> {
    let text = match value.get() {
        json if json.starts_with('"') => serde_json::from_str(json).map_err(Error::failed)?,
        json => json.to_owned(),
    };
    Ok(match data_type {
        DataType::Decimal(_) if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        _ => quoted(text),
    })
}

pub fn quoted(text: String) -> String {
    let is_plain = !text.is_empty() && text != NULL && text.trim() == text && !text.contains([',', '"', '\r', '\n']);
    if is_plain { text } else { format!("\"{}\"", text.replace('"', "\"\"")) }
}

pub fn line(fields: &[String]) -> String {
    match fields {
        // A blank line would be no record.
        [only] if only.is_empty() => "\"\"\n".to_owned(),
        _ => fields.join(",") + "\n",
    }
}
