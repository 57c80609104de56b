//! Finds a text file's delimiter, its header and its spelling, from its first lines.

use super::spelling::{self, Spelling, Verdict};
use super::{Origin, Piece, Wanted};
use crate::config::entity::Source;
use plugin_sdk::files::File;
use plugin_sdk::rows::{self, DataType, DelimitedFormat, Format};
use plugin_sdk::{Error, Result};
use std::collections::HashMap;

const DELIMITERS: [u8; 4] = *b",;\t|";

/// The first number of lines is read, and the second if they leave a question open.
const SAMPLE_LINES: [u32; 2] = [1_000, 200_000];

/// A header is looked for among so many lines.
const HEAD_LINES: usize = 30;

/// `None` for a file with no text.
pub fn piece(file: File, source: &Source, wanted: &Wanted) -> Result<Option<Piece>> {
    let encoding = source.encoding.clone().unwrap_or("UTF-8".into());
    let whole_lines = DelimitedFormat { encoding: encoding.clone(), ..plugin_data::delimited(None, false) };
    let (stream, mut lines) = (rows::decode_fields(&[&file], &whole_lines, 1).map_err(undecodable)?, Vec::new());
    for most in SAMPLE_LINES {
        let more = stream.first::<HashMap<String, Option<String>>>(most).map_err(undecodable)?;
        let is_whole = more.len() < most as usize;
        lines.extend(more.into_iter().flat_map(HashMap::into_values).flatten().filter(|it| !it.is_empty()));
        let Some((delimiter, skipped)) = header(&lines, source, wanted) else { return Ok(None) };
        let mut records = records(&lines[skipped..].join("\n"), &delimiter);
        let headings = records.remove(0);
        records.truncate(records.len().saturating_sub(usize::from(!is_whole)));
        let sample = Sample { headings, records, delimiter: &delimiter, source };
        let names = wanted.names_for(&sample.headings());
        let types = Vec::from_iter(names.iter().map(|it| wanted.type_of(it.as_deref()?)));
        let spelling = match sample.spelling(&types) {
            Err(_) if !is_whole && most == SAMPLE_LINES[0] => continue,
            spelling => spelling.map_err(|error| error.within(format_args!("`{}`", file.label())))?,
        };
        let guess = |at| sample.values(at).map(|it| spelling::type_of(it, &spelling)).reduce(spelling::wider);
        let columns = sample.headings().into_iter().enumerate().map(|(at, heading)| (heading, guess(at))).collect();
        let format = Format::Delimited(DelimitedFormat {
            column_delimiter: delimiter.clone(),
            header: true,
            skip_lines: skipped as u32,
            null_value: source.null_value.clone().unwrap_or_default(),
            encoding,
            ..plugin_data::delimited(None, true)
        });
        return Ok(Some(Piece { label: file.label(), origin: Origin::Files(vec![file], format), columns, spelling }));
    }
    Ok(None)
}

fn undecodable(error: Error) -> Error {
    error.with_hint("if it is text, name its encoding under [source], such as `encoding = \"windows-1252\"`")
}

/// A delimiter of several characters is stood in for by one that text lacks.
fn records(text: &str, delimiter: &str) -> Vec<Vec<String>> {
    let (text, delimiter) = match delimiter.as_bytes() {
        [only] => (text.to_owned(), *only),
        _ => (text.replace(delimiter, "\u{1f}"), 0x1f),
    };
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    reader.into_records().flatten().map(|record| record.iter().map(str::to_owned).collect()).collect()
}

/// The delimiter, and how many lines are above the header. That is the line with most of the names that the entity
/// expects, or else the first that fills the width which most lines have.
fn header(lines: &[String], source: &Source, wanted: &Wanted) -> Option<(String, usize)> {
    let usual = || Vec::from_iter(DELIMITERS.map(|it| char::from(it).to_string()));
    let given_row = source.header_row.map(|it| it.get() as usize - 1);
    let head = &lines[..lines.len().min(HEAD_LINES + given_row.unwrap_or(0))];
    let mut best = None::<(_, String, usize)>;
    for delimiter in source.delimiter.clone().map_or_else(usual, |it| vec![it]) {
        let split = Vec::from_iter(head.iter().map(|line| records(line, &delimiter).pop().unwrap_or_default()));
        let filled = |fields: &[String]| fields.iter().filter(|it| !it.trim().is_empty()).count();
        let widest = split.iter().map(|it| filled(it)).max().unwrap_or(0);
        for (at, fields) in split.iter().enumerate().filter(|(at, _)| given_row.is_none_or(|row| row == *at)) {
            let alike = split[at..].iter().filter(|it| it.len() == fields.len()).count();
            let is_header_like = fields.len() > 1 && 2 * filled(fields) > widest && 2 * alike > split.len() - at;
            let score = (wanted.recognises(fields), if is_header_like { alike } else { 0 }, std::cmp::Reverse(at));
            if filled(fields) > 0 && best.as_ref().is_none_or(|(known, ..)| score > *known) {
                let is_padded = fields.len() > 1 && fields[1..].iter().all(|it| it.starts_with(' '));
                best = Some((score, if is_padded { format!("{delimiter} ") } else { delimiter.clone() }, at));
            }
        }
    }
    best.map(|(_, delimiter, at)| (delimiter, at))
}

struct Sample<'a> {
    headings: Vec<String>,
    records: Vec<Vec<String>>,
    delimiter: &'a str,
    source: &'a Source,
}

impl Sample<'_> {
    /// A column with values and no heading is named by its place. With neither, it has no name.
    fn headings(&self) -> Vec<String> {
        let named = |(at, heading): (usize, &String)| match heading.trim() {
            "" if self.values(at).next().is_some() => format!("column_{}", at + 1),
            heading => heading.to_owned(),
        };
        self.headings.iter().enumerate().map(named).collect()
    }

    fn values(&self, column: usize) -> impl Iterator<Item = &str> {
        let values = self.records.iter().filter_map(move |it| it.get(column)).map(|it| it.trim());
        values.filter(|it| !it.is_empty() && Some(*it) != self.source.null_value.as_deref())
    }

    /// `types` are those that the columns must get. Their values count before those of the other columns.
    fn spelling(&self, types: &[Option<DataType>]) -> Result<Spelling> {
        let is_date = |it: &DataType| matches!(it, DataType::Date | DataType::Timestamp);
        let is_number =
            |it: &DataType| !is_date(it) && !matches!(it, DataType::Text | DataType::Boolean | DataType::Binary);
        let typed = |is_meant: &dyn Fn(&DataType) -> bool| {
            Vec::from_iter((0..types.len()).filter(|at| types[*at].as_ref().is_some_and(is_meant)))
        };
        let untyped = |looks_so: fn(&str) -> bool| {
            Vec::from_iter((0..types.len()).filter(|at| types[*at].is_none() && self.values(*at).all(looks_so)))
        };
        let has_semicolons = self.delimiter.starts_with(';');
        let numbers = typed(&is_number);
        // Where commas part the fields, `1,2` in a column of no known type may as well be a list.
        let others = untyped(if self.delimiter.starts_with(',') {
            |it| spelling::is_number(it) && (it.contains('.') || !it.contains(','))
        } else {
            spelling::is_number
        });
        let decimal = match self.source.decimal {
            None => {
                self.settle([&numbers, &others], |it| spelling::decimal_of(it, has_semicolons)).map_err(|place| {
                    Error::failed(format!("{place} has either a decimal mark or a thousands separator")).with_hint(
                        "say which mark is the decimal one under [source]: `decimal = \",\"` or `decimal = \".\"`",
                    )
                })?
            }
            given => given,
        };
        let date_order = match self.source.date_order {
            None if self.source.date_format.is_none() => {
                self.settle([&typed(&is_date), &untyped(spelling::is_date)], spelling::order_of).map_err(|place| {
                    Error::failed(format!("{place} starts with either the day or the month"))
                        .with_hint("say which under [source]: `date_order = \"dmy\"` or `date_order = \"mdy\"`")
                })?
            }
            given => given,
        };
        let has_spaces =
            numbers.iter().chain(&others).flat_map(|at| self.values(*at)).any(|it| it.contains(char::is_whitespace));
        Ok(Spelling { decimal, has_spaces, date_order, date_format: self.source.date_format.clone() })
    }

    /// The error names a value of the first columns that stays in doubt.
    fn settle<T>(
        &self,
        [needed, others]: [&[usize]; 2],
        judge: impl Fn(&str) -> Verdict<T>,
    ) -> Result<Option<T>, String> {
        let of = |at: usize| match spelling::verdict(self.values(at).map(&judge)) {
            Verdict::Open(value) => Verdict::Open(format!("`{value}` in the column `{}`", self.headings[at])),
            other => other,
        };
        match (spelling::verdict(needed.iter().copied().map(of)), spelling::verdict(others.iter().copied().map(of))) {
            (Verdict::Settled(answer), _) | (_, Verdict::Settled(answer)) => Ok(Some(answer)),
            (Verdict::Open(place), _) => Err(place),
            _ => Ok(None),
        }
    }
}
