//! Writes delimited text that `dialect` reads back, or fails where the format has no way to write a value.

use super::dialect::Dialect;
use super::scanner::Scanner;
use crate::convert::{Printer, Style};
use crate::formats::text_files::{self, Frame};
use crate::formats::{Charset, DelimitedFormat, Encoded};
use crate::{Context, DataType, Rows};
use dotnet_format::excerpt;
use muslin_error::{Error, Result};
use std::array;

pub(in crate::formats) fn encode(
    cx: &Context,
    rows: Rows,
    format: &DelimitedFormat,
    max_rows_per_file: Option<u64>,
) -> Result<Vec<Encoded>> {
    let row_end = format.row_delimiter.as_deref().unwrap_or("\r\n");
    let dialect = Dialect::new(format)?;
    let escaped_starts = [format.quote, format.escape].map(|it| it.map_or(0xFF, |it| it.to_string().as_bytes()[0]));
    let starts = |byte: u8| escaped_starts.contains(&byte);
    let is_special: [bool; 256] = array::from_fn(|byte| dialect.bare_stops.has(byte as u8) || starts(byte as u8));
    let writer = &Writer { dialect, format, row_end, is_special, escaped_starts };
    let columns = &rows.columns();
    // Such values are spelled with these bytes alone, and are never empty.
    let is_harmless = |byte: u8| !is_special[usize::from(byte)];
    let spares_scalars = format.null_value.is_empty()
        && (0..=u8::MAX).filter(|it| it.is_ascii_alphanumeric() || b" .:+-".contains(it)).all(is_harmless);
    if columns.len() > 1 && format.column_delimiter.is_empty() {
        return Err(Error::failed(format!("{} columns cannot be written with no column delimiter", columns.len())));
    }
    let mut head = String::new();
    if format.header && !columns.is_empty() {
        for (index, column) in columns.iter().enumerate() {
            writer.value(&column.name, false, &mut head)?;
            head.push_str(writer.after(index, columns.len()));
        }
    }
    let frame = Frame { charset: Charset::named(&format.encoding)?, head: &head, between: "", tail: "" };
    let style = Style::standard()?;
    text_files::write(cx, rows, &frame, max_rows_per_file, |data| {
        let printers = data.columns().iter().map(|array| Printer::text(array, &style)).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move |row, out| {
            for (index, (printer, column)) in printers.iter().zip(columns).enumerate() {
                if printer.is_null(row) {
                    out.push_str(&format.null_value);
                } else {
                    let printed = match column.data_type {
                        DataType::Text | DataType::Json | DataType::Other(_) => {
                            writer.print(printer, row, format.quote_all_text, out)
                        }
                        _ if spares_scalars && !matches!(column.data_type, DataType::Binary) => printer.print(row, out),
                        _ => writer.print(printer, row, false, out),
                    };
                    printed.map_err(|error| error.within(format_args!("column `{}`", column.name)))?;
                }
                match writer.after(index, columns.len()) {
                    "," => out.push(','),
                    other => out.push_str(other),
                }
            }
            Ok(())
        }))
    })
}

struct Writer<'a> {
    dialect: Dialect,
    format: &'a DelimitedFormat,
    row_end: &'a str,
    /// By byte: whether a value that holds it may need quotes or escapes.
    is_special: [bool; 256],
    /// The first bytes of the quote and the escape. UTF-8 never has the 0xFF that stands for none.
    escaped_starts: [u8; 2],
}

impl Writer<'_> {
    fn after(&self, index: usize, columns: usize) -> &str {
        if index + 1 == columns { self.row_end } else { &self.format.column_delimiter }
    }

    /// Writes a value where it belongs, and again with care if it turns out to need that.
    #[inline]
    fn print(&self, printer: &Printer, row: usize, always_quote: bool, out: &mut String) -> Result<()> {
        let (start, quote) = (out.len(), self.format.quote.filter(|_| always_quote));
        quote.inspect(|it| out.push(*it));
        let inside = out.len();
        printer.print(row, out)?;
        let bytes = &out.as_bytes()[inside..];
        // Quotes that are there anyway cover a delimiter.
        let needs_care = match quote {
            Some(_) => bytes
                .iter()
                .fold(false, |any, it| any | (*it == self.escaped_starts[0]) | (*it == self.escaped_starts[1])),
            None => {
                bytes.iter().any(|it| self.is_special[usize::from(*it)]) || bytes == self.format.null_value.as_bytes()
            }
        };
        if needs_care {
            let text = out.split_off(inside);
            out.truncate(start);
            return self.value(&text, always_quote, out);
        }
        quote.inspect(|it| out.push(*it));
        Ok(())
    }

    fn value(&self, text: &str, always_quote: bool, out: &mut String) -> Result<()> {
        let has_stop = text.bytes().any(|byte| self.dialect.bare_stops.has(byte));
        let DelimitedFormat { quote, escape, null_value, .. } = self.format;
        match (*quote, *escape) {
            (Some(quote), _) if always_quote || has_stop || text == null_value || text.contains(quote) => {
                out.push(quote);
                match *escape {
                    Some(escape) if text.contains([quote, escape]) => self.escaped(text, escape, out),
                    None if text.contains(quote) => return Err(unwritable(text, "a quote", "an escape")),
                    _ => out.push_str(text),
                }
                out.push(quote);
            }
            (None, Some(escape)) if has_stop => self.escaped(text, escape, out),
            (None, None) if has_stop && self.would_split(text) => {
                return Err(unwritable(text, "a delimiter", "a quote or escape"));
            }
            _ => out.push_str(text),
        }
        Ok(())
    }

    fn escaped(&self, text: &str, escape: char, out: &mut String) {
        for c in text.chars() {
            if self.dialect.escapable.iter().any(|literal| literal.starts_with(c)) {
                out.push(escape);
            }
            out.push(c);
        }
    }

    /// Whether a delimiter starts in `text`, even one that ends in the delimiter after it.
    fn would_split(&self, text: &str) -> bool {
        [&self.format.column_delimiter, self.row_end].iter().any(|after| {
            Scanner::new(&self.dialect, [text, after].concat().as_bytes()).field(0).content.end < text.len()
        })
    }
}

fn unwritable(text: &str, holds: &str, remedy: &str) -> Error {
    Error::failed(format!("the value `{}` holds {holds}, so it could not be read back", excerpt(text)))
        .with_hint(format!("set {remedy} character"))
}
