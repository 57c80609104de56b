//! The system's views. Each is a [heading](crate::listing) and a function that gives its rows.

mod absent;
mod columns;
mod compatibility;
pub mod constraints;
mod indexes;
mod information_schema;
mod modules;
mod objects;
mod security;
mod server;

use crate::Inspector;
use crate::catalog::{Catalog, Memory};
use crate::item::Item;
use crate::listing::{Heading, Listing, Row};
use std::rc::Rc;
use tsql_catalog::{Database, ObjectId};
use tsql_values::{Result, SqlError};

/// Far from the ids of both users' objects and temporary tables.
const FIRST_ID: ObjectId = -1_000_000_000;

const GROUPS: [(&str, &[View]); 11] = [
    ("sys", objects::VIEWS),
    ("sys", columns::VIEWS),
    ("sys", constraints::VIEWS),
    ("sys", indexes::VIEWS),
    ("sys", modules::VIEWS),
    ("sys", security::VIEWS),
    ("sys", server::VIEWS),
    ("sys", compatibility::VIEWS),
    ("sys", absent::VIEWS),
    ("INFORMATION_SCHEMA", information_schema::VIEWS),
    ("INFORMATION_SCHEMA", information_schema::CONSTRAINT_VIEWS),
];

/// SQL Server's views that would have rows here, and that we lack. So do all the other `dm_` views.
#[rustfmt::skip]
const LACKING: [&str; 16] = [
    "allocation_units", "configurations", "database_files", "database_scoped_configurations", "internal_tables",
    "master_files", "messages", "server_permissions", "server_principals", "servers", "sql_dependencies", "sql_logins",
    "sysindexes", "syslanguages", "sysmessages", "sysprocesses",
];

pub struct View {
    pub name: &'static str,
    pub heading: Heading,
    rows: fn(&Catalog) -> Result<Vec<Row>>,
}

impl View {
    const fn new(name: &'static str, heading: Heading, rows: fn(&Catalog) -> Result<Vec<Row>>) -> Self {
        Self { name, heading, rows }
    }

    const fn empty(name: &'static str, heading: Heading) -> Self {
        Self::new(name, heading, |_| Ok(Vec::new()))
    }
}

fn all() -> impl Iterator<Item = (ObjectId, (&'static str, &'static View))> {
    (FIRST_ID..).zip(GROUPS.into_iter().flat_map(|(schema, views)| views.iter().map(move |view| (schema, view))))
}

pub fn system_items() -> impl Iterator<Item = Item> {
    all().map(|(id, (schema, view))| Item::of_system(id, schema, view))
}

pub fn system_item(id: ObjectId) -> Option<Item> {
    let (_, (schema, view)) = all().nth(usize::try_from(id.checked_sub(FIRST_ID)?).ok().filter(|_| id < 0)?)?;
    Some(Item::of_system(id, schema, view))
}

/// The compatibility views, such as `sysobjects`, are also in `dbo`.
pub fn named(catalog: &Catalog, schema: &str, name: &str) -> Option<Item> {
    let is_compatible = compatibility::VIEWS.iter().any(|view| view.name.eq_ignore_ascii_case(name));
    let schema = if is_compatible && (schema.is_empty() || catalog.is_same(schema, "dbo")) { "sys" } else { schema };
    let is_it = |own: &str, written: &str| own.eq_ignore_ascii_case(written) && catalog.is_same(own, written);
    let (id, (schema, view)) = all().find(|(_, (own, view))| is_it(own, schema) && is_it(view.name, name))?;
    Some(Item::of_system(id, schema, view))
}

pub fn view(inspector: &dyn Inspector, database: &Rc<Database>, schema: &str, name: &str) -> Result<Option<Listing>> {
    let catalog = Catalog { inspector, database: database.clone(), memory: &Memory::default() };
    match named(&catalog, schema, name).and_then(|item| item.system_view()) {
        Some(view) => catalog.listing(view.heading, (view.rows)(&catalog)?).map(Some),
        None if schema == "queryinsights"
            || (schema == "sys" && (name.starts_with("dm_") || LACKING.contains(&name))) =>
        {
            Err(SqlError::unsupported(format_args!("The view {schema}.{name}")))
        }
        None => Ok(None),
    }
}

/// One row for each.
fn each<T>(items: impl IntoIterator<Item = T>, row: impl FnMut(T) -> Row) -> Result<Vec<Row>> {
    Ok(items.into_iter().map(row).collect())
}

/// Any number of rows for each.
fn each_of<T, R: IntoIterator<Item = Row>>(
    items: impl IntoIterator<Item = T>,
    rows: impl FnMut(T) -> R,
) -> Result<Vec<Row>> {
    Ok(items.into_iter().flat_map(rows).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use tsql_values::CollationName;

    #[test]
    fn every_heading_can_be_read() {
        for (_, (_, view)) in all() {
            let listing = Listing::new(view.heading, CollationName::BINARY, Vec::new());
            assert!(listing.is_ok(), "{}", view.name);
        }
    }
}
