//! The `[[clean]]` blocks that change one value at a time.

use crate::config::entity::{Case, Clean};
use crate::config::{Entity, bare};
use crate::read::Readable;
use crate::sql::{self, literal, quoted};
use plugin_sdk::Result;
use plugin_sdk::rows::{Column, DataType, RowStream};

pub struct Cleaned<'a> {
    pub rows: &'a dyn Readable,
    pub entity: &'a Entity,
}

impl Readable for Cleaned<'_> {
    fn columns(&self) -> Vec<Column> {
        self.rows.columns()
    }

    fn read(&self, names: &[String]) -> Result<RowStream> {
        self.entity.clean.iter().try_fold(self.rows.read(names)?, apply)
    }
}

impl Clean {
    pub fn is_for_text(&self) -> bool {
        self.trim || self.case.is_some() || !self.replace.is_empty()
    }

    pub fn changes_values(&self) -> bool {
        self.is_for_text() || !self.null_if.is_empty() || self.fill_null.is_some()
    }
}

/// A block that names no column is for all that hold text.
pub fn apply(rows: RowStream, clean: &Clean) -> Result<RowStream> {
    let is_meant = |it: &Column| {
        if clean.column.is_empty() { it.data_type == DataType::Text } else { clean.column.contains(&it.name) }
    };
    let columns = rows.columns().into_iter().filter(|it| clean.changes_values() && is_meant(it));
    sql::set(rows, columns.map(|it| (it.name.clone(), expression(clean, &it))))
}

fn expression(clean: &Clean, Column { name, data_type }: &Column) -> String {
    let mut value = quoted(name);
    if clean.trim {
        value = format!("btrim({value}, ' \t\r\n\u{a0}')");
    }
    value = match clean.case {
        Some(Case::Lower) => format!("lower({value})"),
        Some(Case::Upper) => format!("upper({value})"),
        Some(Case::Title) => format!("initcap({value})"),
        None => value,
    };
    if !clean.replace.is_empty() {
        let cases = clean.replace.iter().map(|(old, new)| format!(" WHEN {} THEN {}", literal(old), literal(new)));
        value = format!("CASE {value}{} ELSE {value} END", String::from_iter(cases));
    }
    value = clean.null_if.iter().fold(value, |value, it| format!("nullif({value}, {})", sql::typed(it, data_type)));
    clean.fill_null.iter().fold(value, |value, it| format!("coalesce({value}, {})", sql::typed(&bare(it), data_type)))
}
