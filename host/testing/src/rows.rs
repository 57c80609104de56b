//! Compares rows, and shows how they differ.

use crate::ExpectedRows;
use crate::cells::{Cell, Kind};
use crate::file::time;
use indexmap::{IndexMap, IndexSet};
use muslin_error::{Error, Result};
use muslin_loader::Json;
use serde_json::value::RawValue;
use std::collections::{HashMap, VecDeque};
use std::path::Path;

const DIFFERENCES_SHOWN: usize = 20;

/// Without keys, each row that has no exact partner is tried against every other.
const MAX_PAIRS_TRIED: usize = 25_000_000;

type Row = Vec<Cell>;

#[derive(Default)]
pub struct Table {
    pub(crate) columns: Vec<(String, Kind)>,
    pub(crate) rows: Vec<Row>,
}

impl Table {
    /// From an array of objects. A key that a row lacks is null.
    pub fn of_json(text: &str) -> Result<Self> {
        let objects: Vec<IndexMap<String, &RawValue>> = serde_json::from_str(text).map_err(Error::failed)?;
        let names = IndexSet::<&String>::from_iter(objects.iter().flat_map(IndexMap::keys));
        let cell = |raw: &RawValue| serde_json::from_str::<Cell>(raw.get()).unwrap_or_else(|_| Some(raw.get().into()));
        let kind = |name: &String| {
            let cells = objects.iter().filter_map(|it| it.get(name)).map(|it| it.get()).filter(|it| *it != "null");
            let is_time = |it: &str| it.len() >= 12 && time(it.trim_matches('"')).is_some();
            match cells.clone().next() {
                Some(_) if cells.clone().all(|it| it.parse::<f64>().is_ok()) => Kind::Number,
                Some(_) if cells.clone().all(|it| it.parse::<bool>().is_ok()) => Kind::Boolean,
                Some(_) if cells.clone().all(is_time) => Kind::Time,
                _ => Kind::Text,
            }
        };
        let rows = objects.iter().map(|object| names.iter().map(|name| cell(object.get(*name)?)).collect()).collect();
        Ok(Self { columns: names.iter().map(|it| ((*it).clone(), kind(it))).collect(), rows })
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        let mut names = self.columns.iter().map(|it| &it.0);
        names
            .clone()
            .position(|it| it == name)
            .or_else(|| names.position(|it| it.to_lowercase() == name.trim().to_lowercase()))
    }

    fn names(&self) -> String {
        Vec::from_iter(self.columns.iter().map(|it| format!("`{}`", it.0))).join(", ")
    }

    fn shown(&self, row: &Row, columns: impl Iterator<Item = usize>) -> String {
        Vec::from_iter(columns.map(|at| format!("{}={}", self.columns[at].0, self.shown_cell(row, at)))).join(", ")
    }

    fn shown_cell(&self, row: &Row, at: usize) -> String {
        match (&row[at], self.columns[at].1) {
            (None, _) => "null".into(),
            (Some(text), Kind::Text) => format!("{:.200}", format!("{text:?}")),
            (Some(text), _) => text.clone(),
        }
    }
}

impl ExpectedRows {
    pub fn subject(&self) -> String {
        format!(
            "the rows of `{:.80}` in `{}`",
            self.table.as_ref().or(self.query.as_ref()).map_or("", |it| it.trim()),
            self.item
        )
    }

    fn read(&self, base: &Path) -> Result<Table> {
        if let Some(file) = &self.file {
            return Table::read(&base.join(file)).map_err(|it| it.within(file.display()));
        }
        let plain = |row: &IndexMap<String, Json>| {
            serde_json::Value::from_iter(row.iter().map(|it| (it.0.clone(), it.1.0.clone())))
        };
        Table::of_json(&serde_json::Value::from_iter(self.rows.iter().flatten().map(plain)).to_string())
    }

    /// Only the expected columns count. Fails with the differences.
    pub fn judge(&self, base: &Path, found: &Table) -> Result<()> {
        let mut expected = self.read(base)?;
        let found = self.align(&mut expected, found)?;
        let key = |it: &String| {
            expected.position(it).ok_or_else(|| Error::invalid(format!("the key `{it}` is not an expected column")))
        };
        let keys = if expected.rows.is_empty() {
            Vec::new()
        } else {
            self.keys.iter().map(key).collect::<Result<Vec<_>>>()?
        };
        let (all, mut lines) = (0..expected.columns.len(), Vec::new());
        let unequal = |a: &Row, b: &Row| {
            Vec::from_iter(all.clone().filter(|at| !expected.columns[*at].1.is_near(&a[*at], &b[*at], self.tolerance)))
        };
        let identity = |(number, row): (usize, &Row)| match &keys[..] {
            _ if self.ordered => vec![Some(number.to_string())],
            [] => row.clone(),
            keys => keys.iter().map(|at| row[*at].clone()).collect(),
        };
        let mut waiting = HashMap::<Row, VecDeque<usize>>::new();
        found.iter().enumerate().for_each(|it| waiting.entry(identity(it)).or_default().push_back(it.0));
        let mut missing = Vec::new();
        for (number, row) in expected.rows.iter().enumerate() {
            let Some(twins) = waiting.get_mut(&identity((number, row))).filter(|it| !it.is_empty()) else {
                missing.push(row);
                continue;
            };
            let best = twins.iter().position(|at| unequal(row, &found[*at]).is_empty()).unwrap_or(0);
            let Some(other) = twins.remove(best).map(|at| &found[at]) else { continue };
            let name =
                if self.ordered { format!("row {}", number + 1) } else { expected.shown(row, keys.iter().copied()) };
            lines.extend(unequal(row, other).into_iter().map(|at| {
                let (wanted, got) = (expected.shown_cell(row, at), expected.shown_cell(other, at));
                format!("~ {name}: `{}` is {got}, and {wanted} was expected", expected.columns[at].0)
            }));
        }
        let mut extra = Vec::from_iter(waiting.into_values().flatten());
        extra.sort_unstable();
        if keys.is_empty() && !self.ordered && self.tolerance > 0.0 {
            if missing.len() * extra.len() > MAX_PAIRS_TRIED {
                return Err(
                    Error::invalid("too many rows differ to pair them by `tolerance` alone").with_hint("give `keys`")
                );
            }
            missing.retain(|row| {
                extra.iter().position(|at| unequal(row, &found[*at]).is_empty()).map(|at| extra.remove(at)).is_none()
            });
        }
        lines.extend(missing.iter().map(|row| format!("- {}", expected.shown(row, all.clone()))));
        lines.extend(extra.iter().map(|at| format!("+ {}", expected.shown(&found[*at], all.clone()))));
        if lines.is_empty() {
            return Ok(());
        }
        let more = lines.len().checked_sub(DIFFERENCES_SHOWN + 1).map(|it| format!("and {} more", it + 1));
        let lines = Vec::from_iter(lines.into_iter().take(DIFFERENCES_SHOWN).chain(more)).join("\n");
        Err(Error::failed(format!(
            "{} expected and {} found (- missing, + unexpected, ~ changed)\n{lines}",
            expected.rows.len(),
            found.len()
        )))
    }

    /// Makes both canonical, and returns the found rows with the expected columns.
    fn align(&self, expected: &mut Table, found: &Table) -> Result<Vec<Row>> {
        if expected.columns.is_empty() {
            expected.columns.clone_from(&found.columns);
            expected.rows.iter_mut().for_each(|it| it.resize(found.columns.len(), None));
        }
        let mut rows = vec![Row::new(); found.rows.len()];
        for (at, (name, kind)) in expected.columns.iter_mut().enumerate().filter(|_| !found.rows.is_empty()) {
            let source = found.position(name).ok_or_else(|| {
                let hint = self
                    .file
                    .as_ref()
                    .map(|_| "the file's first row must be its header, with commas between the names".into());
                Error { hint, ..Error::invalid(format!("they have no column `{name}`, but have {}", found.names())) }
            })?;
            *kind = found.columns[source].1;
            // A file cannot tell null from empty text.
            let canonical = |cell: &Cell| {
                let text = cell.as_ref().filter(|it| !it.is_empty() || self.file.is_none() && *kind == Kind::Text);
                let refused = |text, wanted| {
                    Error::invalid(format!("the expected `{name}` has `{text:.80}`, where it needs {wanted}"))
                };
                text.map(|text| kind.canonical(text).map_err(|wanted| refused(text, wanted))).transpose()
            };
            expected.rows.iter_mut().try_for_each(|row| canonical(&row[at]).map(|cell| row[at] = cell))?;
            rows.iter_mut()
                .zip(&found.rows)
                .try_for_each(|(row, whole)| canonical(&whole[source]).map(|cell| row.push(cell)))?;
        }
        Ok(rows)
    }
}
