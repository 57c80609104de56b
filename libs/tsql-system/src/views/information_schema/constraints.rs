//! The standard's views of constraints. A default is not one.

use super::{DOMAIN, TABLE, names};
use crate::catalog::Catalog;
use crate::item::Item;
use crate::listing::{Row, joined, row};
use crate::views::constraints::{action, columns_of};
use crate::views::{View, each, each_of};
use tsql_catalog::Rule;
use tsql_values::Result;

pub const VIEWS: &[View] = &[
    View::new("TABLE_CONSTRAINTS", &[CONSTRAINT, TABLE, "CONSTRAINT_TYPE varchar(11)?", DEFERRAL], constraints),
    View::new("CHECK_CONSTRAINTS", &[CONSTRAINT, "CHECK_CLAUSE nvarchar(4000)?"], checks),
    View::new("REFERENTIAL_CONSTRAINTS", &[CONSTRAINT, REFERENCE], references),
    View::new("KEY_COLUMN_USAGE", &[CONSTRAINT, TABLE, "COLUMN_NAME sysname?, ORDINAL_POSITION int"], key_columns),
    View::new("CONSTRAINT_TABLE_USAGE", &[TABLE, CONSTRAINT], tables),
    View::new("CONSTRAINT_COLUMN_USAGE", &[TABLE, "COLUMN_NAME sysname?", CONSTRAINT], columns),
    View::empty("DOMAIN_CONSTRAINTS", &[CONSTRAINT, DOMAIN, DEFERRAL]),
];

const KINDS: [&str; 4] = ["PK", "UQ", "F", "C"];

const CONSTRAINT: &str = "CONSTRAINT_CATALOG|CONSTRAINT_SCHEMA sysname?, CONSTRAINT_NAME sysname";
const DEFERRAL: &str = "IS_DEFERRABLE|INITIALLY_DEFERRED varchar(2)=NO";

fn table_names(catalog: &Catalog, constraint: &Item) -> Row {
    row![catalog.database.name, constraint.schema(), constraint.object.name]
}

fn constraints(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.of_kind(&KINDS), |item| {
        let kind = item.description().trim_end_matches("_CONSTRAINT").replace('_', " ");
        [names(catalog, &item), table_names(catalog, &item), row![kind]].concat()
    })
}

fn checks(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.of_kind(&["C"]), |item| joined(names(catalog, &item), row![catalog.definition(&item)]))
}

const REFERENCE: &str = "UNIQUE_CONSTRAINT_CATALOG|UNIQUE_CONSTRAINT_SCHEMA|UNIQUE_CONSTRAINT_NAME sysname?, \
    MATCH_OPTION varchar(7)?=SIMPLE, UPDATE_RULE|DELETE_RULE varchar(11)?";

fn references(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.items(), |item| {
        let Rule::Foreign { table, ref referenced, on_delete, on_update, .. } = item.constraint()?.rule else {
            return None;
        };
        let table = catalog.by_id(table)?;
        let key =
            row![catalog.database.name, table.schema(), table.unique_index(referenced).and_then(|index| index.name)];
        Some([names(catalog, &item), key, row![action(on_update).1, action(on_delete).1]].concat())
    })
}

fn key_columns(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.of_kind(&["PK", "UQ", "F"]), |item| {
        columns_of(catalog, &item).into_iter().zip(1..).map(move |(id, place)| {
            [names(catalog, &item), table_names(catalog, &item), row![item.column_name(id), place]].concat()
        })
    })
}

fn tables(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.of_kind(&KINDS), |item| joined(table_names(catalog, &item), names(catalog, &item)))
}

fn columns(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.of_kind(&KINDS), |item| {
        let columns = columns_of(catalog, &item).into_iter();
        columns.map(move |id| [table_names(catalog, &item), row![item.column_name(id)], names(catalog, &item)].concat())
    })
}
