//! Expected rows as a CSV file, which people edit in spreadsheets.

use crate::cells::Kind;
use crate::{ExpectedRows, Table};
use muslin_error::{Error, Result};
use std::path::Path;

/// A spreadsheet would run text that starts with one. It is written after an apostrophe, which reading takes off.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

fn needs_apostrophe(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

impl Table {
    /// A row with no value is left out, unless it is a lone quoted field.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes =
            std::fs::read(path).map_err(|it| Error::invalid(it).with_hint("`muslin test --update` records it"))?;
        let text = muslin_catalog::text(&bytes, "it")?;
        let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        let plain = |it: &str| it.strip_prefix('\'').filter(|it| needs_apostrophe(it)).unwrap_or(it).to_owned();
        let mut table = Self::default();
        for record in reader.records() {
            let record = record.map_err(Error::invalid)?;
            let width = record.len() - record.iter().rev().take_while(|it| it.trim().is_empty()).count();
            let is_null_row = record.as_slice().is_empty() && record.len() == 1 && table.columns.len() == 1;
            match table.columns.len() {
                _ if width == 0 && !is_null_row => {}
                0 => table.columns.extend(record.iter().take(width).map(|it| (plain(it), Kind::Text))),
                known if width <= known => table.rows.push((0..known).map(|at| record.get(at).map(plain)).collect()),
                known => {
                    let line = record.position().map_or(0, csv::Position::line);
                    return Err(Error::invalid(format!("line {line} has {width} fields, and the header has {known}"))
                        .with_hint(
                            "the first row must be the header, with no title above it and commas between the names",
                        ));
                }
            }
        }
        Ok(table)
    }
}

impl ExpectedRows {
    /// Writes the found rows to `path`. If it has a header that they fit, only those columns are kept.
    pub fn record(&self, path: &Path, found: &Table) -> Result<()> {
        let old = Table::read(path).unwrap_or_default();
        let kept: Option<Vec<_>> = old.columns.iter().map(|it| found.position(&it.0)).collect();
        let columns = kept.filter(|it| !it.is_empty()).unwrap_or_else(|| (0..found.columns.len()).collect());
        let safe = |text: &str, kind| {
            if kind == Kind::Text && needs_apostrophe(text) { format!("'{text}") } else { text.into() }
        };
        let fields = |row: &Vec<Option<String>>| {
            Vec::from_iter(columns.iter().map(|at| safe(row[*at].as_deref().unwrap_or_default(), found.columns[*at].1)))
        };
        let mut rows = Vec::from_iter(found.rows.iter().map(fields));
        if columns.len() > 1 && rows.iter().any(|row| row.iter().all(|it| it.trim().is_empty())) {
            return Err(Error::invalid("a row has no value, and a file cannot hold one")
                .with_hint("select a column that is never null"));
        }
        if !self.ordered {
            rows.sort_by_cached_key(|row| Vec::from_iter(row.iter().map(|it| (it.parse::<i64>().ok(), it.clone()))));
        }
        let write = || {
            std::fs::create_dir_all(path.with_file_name(""))?;
            let mut writer = csv::Writer::from_path(path)?;
            let header = Vec::from_iter(columns.iter().map(|at| safe(&found.columns[*at].0, Kind::Text)));
            [header].iter().filter(|it| !it.is_empty()).chain(&rows).try_for_each(|it| writer.write_record(it))?;
            writer.flush()
        };
        write().map_err(|it| Error::failed(it).within(path.display()))
    }
}
