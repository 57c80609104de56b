//! Delimited text in Fabric's dialect.
//!
//! One thread at a time cuts a file into chunks of whole records (`chunks`), and any thread turns a chunk into
//! batches (`parse`). Both go by the one grammar in `dialect`.

mod chunks;
mod dialect;
mod parse;
mod scanner;
mod stops;
mod write;

pub(super) use write::encode;

use super::columns::{self, Names};
use super::{Charset, DelimitedFormat, SourceFile, TextReader};
use crate::rows::BadRows;
use crate::{Context, DataType, Part, Rows};
use arrow::datatypes::SchemaRef;
use chunks::{Chunk, Chunks};
use dialect::Dialect;
use muslin_error::Result;
use parse::{Layout, Parser};
use std::sync::Arc;

/// With a `width`, records may have more fields or fewer.
pub(super) fn decode(
    cx: &Context,
    files: Vec<SourceFile>,
    format: &DelimitedFormat,
    extra_columns: &[String],
    width: Option<usize>,
    part_bytes: usize,
) -> Result<Rows> {
    let dialect = Arc::new(Dialect::new(format)?);
    let opener =
        Opener { dialect, charset: Charset::named(&format.encoding)?, format: format.clone(), width, part_bytes };
    let mut files = files.into_iter();
    let first = loop {
        cx.check()?;
        let Some(source) = files.next() else {
            return Ok(Rows::new(columns::schema(Vec::new(), extra_columns)?, std::iter::empty()));
        };
        if let Some(opened) = opener.open(source)? {
            break opened;
        }
    };
    let (names, has_header) = (first.names.clone(), format.header);
    let fields = names.names.iter().map(|name| DataType::Text.field(name));
    let schema = columns::schema(fields.collect::<Result<_>>()?, extra_columns)?;
    let stream =
        Stream { schema: schema.clone(), names, has_header, is_ragged: width.is_some(), bad_rows: BadRows::default() };
    let bad_rows = stream.bad_rows.clone();
    let first = stream.parts(first)?;
    let rest = columns::parts_of_each(cx.clone(), files, move |source| {
        Ok(opener.open(source)?.map(|opened| stream.parts(opened)).transpose()?.into_iter().flatten())
    });
    Ok(Rows::new(schema, first.chain(rest)).rejecting_to(bad_rows))
}

struct Opener {
    dialect: Arc<Dialect>,
    charset: Charset,
    format: DelimitedFormat,
    width: Option<usize>,
    part_bytes: usize,
}

/// A file that has been read as far as its first record.
struct Opened {
    names: Arc<Names>,
    dialect: Arc<Dialect>,
    extra_values: Vec<Option<String>>,
    started: Vec<Chunk>,
    rest: Chunks,
}

impl Opener {
    /// None if the file has no record.
    fn open(&self, SourceFile { file, extra_values }: SourceFile) -> Result<Option<Opened>> {
        let mut rest = Chunks::new(TextReader::open(&file, self.charset)?, self.dialect.clone(), self.part_bytes);
        rest.skip_lines(self.format.skip_lines)?;
        let mut started = Vec::new();
        while let Some(mut chunk) = rest.next().transpose()? {
            let record = parse::first_record(&self.dialect, &mut chunk, self.format.header)?;
            started.push(chunk);
            let Some(mut values) = record else { continue };
            values.resize(self.width.unwrap_or(values.len()), String::new());
            let name = |(value, index): (String, usize)| {
                if self.format.header && !value.is_empty() { value } else { format!("Prop_{index}") }
            };
            let names = Arc::new(Names::new(file.label(), values.into_iter().zip(0..).map(name).collect())?);
            return Ok(Some(Opened { names, dialect: self.dialect.clone(), extra_values, started, rest }));
        }
        Ok(None)
    }
}

/// What the first file settles for all of them.
struct Stream {
    schema: SchemaRef,
    names: Arc<Names>,
    has_header: bool,
    is_ragged: bool,
    bad_rows: BadRows,
}

impl Stream {
    fn parts(&self, file: Opened) -> Result<impl Iterator<Item = Result<Part>> + use<>> {
        let names = if self.has_header { file.names } else { self.names.clone() };
        let layout = Arc::new(Layout {
            places: self.names.places_in(&names)?,
            names,
            dialect: file.dialect,
            is_ragged: self.is_ragged,
            schema: self.schema.clone(),
            extra_values: file.extra_values,
            bad_rows: self.bad_rows.clone(),
        });
        Ok(file.started.into_iter().map(Ok).chain(file.rest).map(move |chunk| {
            let (chunk, layout) = (chunk?, layout.clone());
            Ok(Part::deferred(chunk.source_bytes, move || Parser::new(layout, chunk)))
        }))
    }
}
