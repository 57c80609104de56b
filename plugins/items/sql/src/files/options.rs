//! The options of `COPY INTO` and `OPENROWSET`, as a format that the host reads.
//!
//! Invariant: each option is followed, changes no result, or is refused by name.

use plugin_data::without_query;
use plugin_sdk::rows::{DelimitedFormat, Format, JsonFormat, ParquetFormat};
use std::collections::BTreeMap;
use tsql_syntax::ast::BulkFiles;
use tsql_values::{Result, SqlError};

const INVALID_OPTION: i32 = 155;
const INVALID_VALUE: i32 = 46529;

/// Those that only delimited text has.
const DELIMITED: [&str; 8] = [
    "FIELDQUOTE",
    "FIELDTERMINATOR",
    "ROWTERMINATOR",
    "FIRSTROW",
    "HEADER_ROW",
    "PARSER_VERSION",
    "ESCAPECHAR",
    "MATCH_COLUMN_COUNT",
];

/// The binder follows three of these. A bound connection's credentials take the place of `CREDENTIAL`.
const COPY_ONLY: [&str; 8] = [
    "FILE_TYPE",
    "COMPRESSION",
    "ENCODING",
    "CREDENTIAL",
    "DATEFORMAT",
    "MATCH_COLUMN_COUNT",
    "IDENTITY_INSERT",
    "ERRORFILE_CREDENTIAL",
];
const ROWSET_ONLY: [&str; 9] = [
    "FORMAT",
    "CODEPAGE",
    "DATAFILETYPE",
    "HEADER_ROW",
    "ESCAPECHAR",
    "LASTROW",
    "ROWS_PER_BATCH",
    "DATA_SOURCE",
    "DATA_COMPRESSION",
];
const SHARED: [&str; 7] =
    ["FIELDQUOTE", "FIELDTERMINATOR", "ROWTERMINATOR", "FIRSTROW", "PARSER_VERSION", "MAXERRORS", "ERRORFILE"];

const UNBUILT: [&str; 4] = ["DATA_SOURCE", "ERRORFILE", "ERRORFILE_CREDENTIAL", "ESCAPECHAR"];

pub struct Options {
    pub format: Format,
    pub is_gzip: bool,
}

/// By their names in capitals.
struct Given<'a>(BTreeMap<String, &'a str>);

impl Options {
    pub fn read(bulk: &BulkFiles, is_copy: bool) -> Result<Self> {
        let given = Given::read(bulk, is_copy)?;
        let kind = match is_copy {
            true => given.choice("FILE_TYPE", &["CSV", "PARQUET", "JSONL"])?.unwrap_or("CSV"),
            false => given.choice("FORMAT", &["CSV", "PARQUET", "JSONL"])?.map_or_else(|| by_extension(bulk), Ok)?,
        };
        let text_only = ["ENCODING", "CODEPAGE", "DATAFILETYPE"].iter().filter(|_| kind == "PARQUET");
        let mut misplaced = DELIMITED.iter().filter(|_| kind != "CSV").chain(text_only);
        if let Some(name) = misplaced.find(|name| given.0.contains_key(**name)) {
            return Err(SqlError::new(
                INVALID_OPTION,
                format_args!("Option '{name}' is not supported for {kind} files."),
            ));
        }
        let format = match kind {
            "PARQUET" => Format::Parquet(ParquetFormat { codec: String::new() }),
            "JSONL" => Format::Json(JsonFormat { encoding: given.encoding()?, as_array: false }),
            _ => Format::Delimited(given.delimited(!is_copy && extension(bulk) == "tsv")?),
        };
        let codecs = if kind == "PARQUET" { &["GZIP", "SNAPPY"][..] } else { &["GZIP"] };
        let codec = given.choice("COMPRESSION", codecs)?.or(given.choice("DATA_COMPRESSION", codecs)?);
        Ok(Self { format, is_gzip: codec == Some("GZIP") })
    }
}

fn extension(bulk: &BulkFiles) -> String {
    let url = bulk.locations.first().map_or("", |url| without_query(url)).to_ascii_lowercase();
    url.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default().to_owned()
}

fn by_extension(bulk: &BulkFiles) -> Result<&'static str> {
    match extension(bulk).as_str() {
        "csv" | "tsv" => Ok("CSV"),
        "parquet" | "parq" => Ok("PARQUET"),
        "jsonl" | "ldjson" | "ndjson" => Ok("JSONL"),
        _ => Err(SqlError::new(INVALID_VALUE, "The FORMAT option is needed, since the path's extension names none.")),
    }
}

impl<'a> Given<'a> {
    fn read(bulk: &'a BulkFiles, is_copy: bool) -> Result<Self> {
        let (statement, own) = if is_copy { ("COPY INTO", &COPY_ONLY[..]) } else { ("OPENROWSET", &ROWSET_ONLY[..]) };
        let mut given = Self(BTreeMap::new());
        for (name, value) in &bulk.options {
            let name = name.to_ascii_uppercase();
            let invalid = |text: String| Err(SqlError::new(INVALID_OPTION, text).with_severity(15));
            if !own.contains(&&*name) && !SHARED.contains(&&*name) {
                return invalid(format!("'{name}' is not a recognized {statement} option."));
            }
            if UNBUILT.contains(&&*name) {
                return Err(SqlError::unsupported(format_args!("The {statement} option {name}")));
            }
            if given.0.insert(name.clone(), value).is_some() {
                return invalid(format!("The {statement} option '{name}' is specified more than once."));
            }
        }
        for name in ["MAXERRORS", "LASTROW"] {
            if given.number(name)?.is_some_and(|number| number > 0) {
                return Err(SqlError::unsupported(format_args!("The {statement} option {name}, other than 0,")));
            }
        }
        given.number("ROWS_PER_BATCH")?;
        given.choice("PARSER_VERSION", &["1.0", "2.0"])?;
        given.choice("MATCH_COLUMN_COUNT", &["ON", "OFF"])?;
        Ok(given)
    }

    fn parsed<T>(&self, name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let Some(value) = self.0.get(name) else { return Ok(None) };
        let text = format!("Value '{value}' is not valid for the option {name}. It must be {expected}.");
        parse(value).map(Some).ok_or_else(|| SqlError::new(INVALID_VALUE, text))
    }

    fn choice(&self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        self.parsed(name, &choices.join(" or "), |value| {
            choices.iter().copied().find(|it| it.eq_ignore_ascii_case(value))
        })
    }

    fn number(&self, name: &str) -> Result<Option<u32>> {
        self.parsed(name, "a whole number", |value| value.parse().ok())
    }

    fn encoding(&self) -> Result<String> {
        let is_wide = self.choice("ENCODING", &["UTF8", "UTF16"])? == Some("UTF16")
            || self.choice("DATAFILETYPE", &["char", "widechar"])? == Some("widechar");
        let page = self.parsed("CODEPAGE", "ACP, OEM, RAW or a number", |value| {
            Some(match value.to_ascii_uppercase().as_str() {
                "RAW" | "65001" => "UTF-8".to_owned(),
                "1200" => "UTF-16".to_owned(),
                "ACP" => "windows-1252".to_owned(),
                "OEM" => "IBM437".to_owned(),
                other => match other.parse::<u16>().ok()? {
                    page @ (874 | 1250..=1258) => format!("windows-{page}"),
                    page @ 28591..=28605 => format!("ISO-8859-{}", page - 28590),
                    page => format!("IBM{page}"),
                },
            })
        })?;
        Ok(if is_wide { "UTF-16".to_owned() } else { page.unwrap_or_else(|| "UTF-8".to_owned()) })
    }

    fn delimited(&self, has_tabs: bool) -> Result<DelimitedFormat> {
        let terminator = |name| self.parsed(name, "some characters", |it| unescaped(it).filter(|it| !it.is_empty()));
        let quote =
            self.parsed("FIELDQUOTE", "one character", |it| unescaped(it).filter(|it| it.chars().count() <= 1))?;
        let quote = quote.map_or(Some('"'), |quote| quote.chars().next());
        let skip_lines = self.parsed("FIRSTROW", "1 or more", |value| value.parse::<u32>().ok()?.checked_sub(1))?;
        Ok(DelimitedFormat {
            column_delimiter: terminator("FIELDTERMINATOR")?.unwrap_or(if has_tabs { "\t" } else { "," }.to_owned()),
            row_delimiter: terminator("ROWTERMINATOR")?,
            quote,
            escape: quote,
            header: self.choice("HEADER_ROW", &["TRUE", "FALSE"])? == Some("TRUE"),
            null_value: String::new(),
            encoding: self.encoding()?,
            skip_lines: skip_lines.unwrap_or(0),
            quote_all_text: false,
        })
    }
}

/// Reads `0x0D0A` as bytes, and `\t` and its like as what they stand for.
fn unescaped(text: &str) -> Option<String> {
    if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        return String::from_utf8((0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?).ok();
    }
    let plain = |piece: &str| piece.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r").replace("\\0", "\0");
    Some(Vec::from_iter(text.split("\\\\").map(plain)).join("\\"))
}
