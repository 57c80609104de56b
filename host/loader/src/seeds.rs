//! Fills an item's storage from local files: as they are, out of a zip, or from a CSV file into a table.
//!
//! Invariant: a seed never overwrites data that is newer than it, and never mixes files into an existing table.

use crate::boundary::Boundary;
use crate::config::Seed;
use chrono::{DateTime, Utc};
use muslin_catalog::{Catalog, Item};
use muslin_engine::archive::{self, ArchiveFormat};
use muslin_engine::formats::{self, DelimitedFormat, Format, SourceFile};
use muslin_engine::{Context, delta};
use muslin_error::{Error, Result};
use muslin_lake::{Directory, File, Lake};
use std::collections::BTreeSet;

const TABLE_LOG: &str = "_delta_log";

pub struct Seeder<'a> {
    pub item: &'a Item,
    pub roots: &'a [String],
    pub catalog: &'a Catalog,
    pub lake: &'a Lake,
    pub boundary: &'a Boundary,
    pub cx: &'a Context,
}

/// A file, where it goes, and when it last changed.
type Candidate = (String, File, DateTime<Utc>);

impl Seeder<'_> {
    pub fn apply(&self, seed: &Seed) -> Result<()> {
        let path = self.boundary.readable(&seed.from)?;
        let (parent, name) = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if !path.is_dir() => (parent, name.to_string_lossy()),
            _ => (path.as_path(), "".into()),
        };
        let source = Directory::open(parent, &parent.display().to_string(), self.lake.staging())?;
        let missing = || Error::invalid(format!("`{}` does not exist", seed.from.display()));
        let entry = source.entry(&name)?.ok_or_else(missing)?;
        match (&seed.to, &seed.unzip_to, &seed.table, &seed.delimiter) {
            (Some(to), None, None, None) if entry.is_directory => {
                let files = source.entries("", true)?.into_iter().filter(|entry| !entry.is_directory);
                let files = files.map(|entry| Ok((entry.path.clone(), source.file(&entry.path)?, entry.modified)));
                self.place(&self.target(to)?, files.collect::<Result<_>>()?)
            }
            (Some(to), None, None, None) => {
                // As with `cp`, a path that names a folder keeps the file's own name.
                let is_folder = to.ends_with('/') || !to.contains('/');
                let (folder, name) = to.rsplit_once('/').filter(|_| !is_folder).unwrap_or((to, &name));
                self.place(&self.target(folder)?, vec![(name.to_owned(), source.file(&entry.path)?, entry.modified)])
            }
            (None, Some(to), None, None) => self.unzip(&source.file(&name)?, entry.modified, to),
            (None, None, Some(table), delimiter) => self
                .load_table(source.file(&name)?, entry.modified, &self.target(table)?, delimiter.as_deref())
                .map_err(|error| match error.code == formats::WRONG_ENCODING {
                    true => error.with_hint("a seed has no setting for its encoding: save the file as UTF-8"),
                    false => error,
                }),
            _ => {
                Err(Error::invalid("a seed needs one of `to`, `unzip_to` and `table`; only `table` takes `delimiter`"))
            }
        }
    }

    fn target(&self, path: &str) -> Result<Directory> {
        let (root, rest) = path.split_once('/').unwrap_or((path, ""));
        if !self.roots.iter().any(|known| known == root) {
            return Err(Error::invalid(format!(
                "`{path}` must start with one of the item's folders, {:?}",
                self.roots
            )));
        }
        self.lake.item_root(self.item.workspace_id, self.item.id, &self.item.to_string(), root, None)?.child(rest)
    }

    fn place(&self, target: &Directory, candidates: Vec<Candidate>) -> Result<()> {
        let mut tables = BTreeSet::new();
        for (table, _) in candidates.iter().filter_map(|(path, ..)| path.split_once(TABLE_LOG)) {
            if target.entry(&format!("{table}{TABLE_LOG}"))?.is_some() {
                tables.insert(table.to_owned());
            }
        }
        let mut files = Vec::new();
        for (path, file, modified) in candidates {
            let is_in_table = tables.iter().any(|table| path.starts_with(table));
            if !is_in_table && target.entry(&path)?.is_none_or(|present| present.modified < modified) {
                files.push((path, file));
            }
        }
        target.publish(&files, &|| self.cx.check())
    }

    /// Unpacking is slow, so each version of a zip is applied once.
    fn unzip(&self, zip: &File, modified: DateTime<Utc>, to: &str) -> Result<()> {
        let task = format!("unzip {} {to} {} {} {modified}", self.item.id, zip.label(), zip.size());
        if self.catalog.is_done(&task)? {
            return Ok(());
        }
        let files = archive::unpack(self.cx, zip, ArchiveFormat::Zip)?;
        self.place(&self.target(to)?, files.into_iter().map(|(path, file)| (path, file, modified)).collect())?;
        self.catalog.mark_done(&task)
    }

    fn load_table(&self, csv: File, modified: DateTime<Utc>, table: &Directory, delimiter: Option<&str>) -> Result<()> {
        if table.entry(TABLE_LOG)?.is_some_and(|log| log.modified >= modified) {
            return Ok(());
        }
        let format = Format::Delimited(DelimitedFormat {
            column_delimiter: delimiter.unwrap_or(",").to_owned(),
            row_delimiter: None,
            quote: Some('"'),
            escape: Some('"'),
            header: true,
            null_value: String::new(),
            encoding: "UTF-8".to_owned(),
            skip_lines: 0,
            quote_all_text: false,
        });
        let label = csv.label().to_owned();
        let rows = formats::decode(self.cx, vec![SourceFile { file: csv, extra_values: Vec::new() }], &format, &[])?;
        let columns = rows.columns();
        if let ([only], None) = (&columns[..], delimiter)
            && let Some(likely) = only.name.chars().find(|character| ";\t|".contains(*character))
        {
            return Err(Error::invalid(format!("`{label}` has no comma in its header, `{}`", only.name)).with_hint(
                format!("if the separator is {likely:?}, add `delimiter = {:?}` to the seed", likely.to_string()),
            ));
        }
        // A spreadsheet pads a title with empty fields. An unnamed first column is only a data frame's index.
        let unnamed = columns.iter().enumerate().skip(1).filter(|(index, it)| it.name == format!("Prop_{index}"));
        let unnamed = unnamed.count();
        if let [first, ..] = &columns[..]
            && unnamed * 2 >= columns.len()
        {
            return Err(Error::invalid(format!(
                "`{label}`: the first row, which starts with `{}`, leaves {unnamed} of {} columns without a name",
                first.name,
                columns.len()
            ))
            .with_hint("the first row must be the header: remove any title above it, or name the columns"));
        }
        delta::write(self.cx, table, rows, &delta::WriteMode::Overwrite, &[]).map(drop)
    }
}
