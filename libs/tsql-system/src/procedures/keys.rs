//! The procedures behind ODBC's lists of keys and indexes.

use super::odbc::TABLE;
use super::{Call, Procedure};
use crate::item::Item;
use crate::listing::{Listing, Row, joined, row};
use crate::normal_form;
use tsql_catalog::{Action, Rule};
use tsql_values::{Result, SqlError, Value};

pub const PROCEDURES: &[Procedure] = &[
    ("sp_pkeys", "table_name! table_owner table_qualifier", primary_keys),
    (
        "sp_fkeys",
        "pktable_name pktable_owner pktable_qualifier fktable_name fktable_owner fktable_qualifier",
        foreign_keys,
    ),
    (
        "sp_statistics sp_statistics_100",
        "table_name! table_owner table_qualifier index_name is_unique accuracy",
        statistics,
    ),
    (
        "sp_special_columns sp_special_columns_90 sp_special_columns_100",
        "table_name! table_owner table_qualifier col_type scope nullable ODBCVer",
        special_columns,
    ),
];

fn primary_keys(call: &Call) -> Result<Vec<Listing>> {
    let mut rows = Vec::new();
    if let Some(table) = call.table("table")?
        && let Some(key) = table.indexes().into_iter().find(|index| index.is_primary)
    {
        let column = |((id, _), place): (&(u32, bool), i32)| {
            joined(call.names(&table), row![table.column_name(*id), place, key.name])
        };
        rows.extend(key.columns.iter().zip(1..).map(column));
    }
    call.result(&[TABLE, "COLUMN_NAME sysname?, KEY_SEQ smallint?, PK_NAME sysname?"], rows)
}

const FOREIGN_KEY: &str = "PKTABLE_QUALIFIER|PKTABLE_OWNER|PKTABLE_NAME|PKCOLUMN_NAME|FKTABLE_QUALIFIER|FKTABLE_OWNER|\
    FKTABLE_NAME|FKCOLUMN_NAME sysname?, KEY_SEQ|UPDATE_RULE|DELETE_RULE smallint?, FK_NAME|PK_NAME sysname?, \
    DEFERRABILITY smallint?=7";

fn foreign_keys(call: &Call) -> Result<Vec<Listing>> {
    let (names_parent, names_child) = (call.text("pktable_name").is_some(), call.text("fktable_name").is_some());
    if !names_parent && !names_child {
        return Err(SqlError::new(15252, "The primary or foreign key table name must be given."));
    }
    let (parent, child) = (call.table("pktable")?.map(|it| it.id()), call.table("fktable")?.map(|it| it.id()));
    let children = call.sorted(call.catalog.objects().filter(|table| !names_child || Some(table.id()) == child));
    let rows = children.iter().flat_map(|child| {
        let keys = child.constraints().filter_map(|key| foreign_key(call, child, &key));
        keys.filter(|(id, _)| !names_parent || Some(*id) == parent).flat_map(|(_, rows)| rows)
    });
    call.result(&[FOREIGN_KEY], rows.collect())
}

/// The table that it refers to, and a row for each column.
fn foreign_key(call: &Call, child: &Item, key: &Item) -> Option<(i32, Vec<Row>)> {
    let Rule::Foreign { columns, table, referenced, on_delete, on_update } = &key.constraint()?.rule else {
        return None;
    };
    let parent = call.catalog.by_id(*table)?;
    let code = |action| {
        [Action::Cascade, Action::Refuse, Action::SetNull, Action::SetDefault].iter().position(|it| it == action)
    };
    let end = row![
        code(on_update),
        code(on_delete),
        key.name(),
        parent.unique_index(referenced).and_then(|index| index.name)
    ];
    let rows = columns.iter().zip(referenced).zip(1..).map(|((own, other), place)| {
        let (theirs, ours) = (row![parent.column_name(*other)], row![child.column_name(*own), place]);
        [call.names(&parent), theirs, call.names(child), ours, end.clone()].concat()
    });
    Some((*table, rows.collect()))
}

const STATISTIC: &str = "NON_UNIQUE smallint?, INDEX_QUALIFIER|INDEX_NAME sysname?, TYPE|SEQ_IN_INDEX smallint?, \
    COLUMN_NAME sysname?, COLLATION char(1)?, CARDINALITY int?, PAGES int=NULL, FILTER_CONDITION varchar(128)?";

/// The first row is the table's own.
fn statistics(call: &Call) -> Result<Vec<Listing>> {
    let Some(table) = call.table("table")?.filter(|item| item.is(&["U"])) else {
        return call.result(&[TABLE, STATISTIC], Vec::new());
    };
    let count = call.catalog.inspector.count_rows(&call.catalog.database, &table.object)?;
    let (count, null) = (count.and_then(|count| i32::try_from(count).ok()), Value::Null);
    let mut rows = vec![joined(call.names(&table), row![null, null, null, 0, null, null, null, count, null])];
    let (is_wanted, only_unique) = (call.pattern("index_name")?, call.is_letter("is_unique", "Y"));
    let mut indexes = table.indexes();
    indexes.retain(|index| index.name.is_some_and(&is_wanted) && (index.is_unique || !only_unique));
    indexes.sort_by_key(|index| (!index.is_unique, !index.is_clustered, index.name));
    for index in indexes {
        let start = row![!index.is_unique, table.name(), index.name, if index.is_clustered { 1 } else { 3 }];
        let end = row![count.filter(|_| index.is_clustered), index.filter.map(normal_form::condition)];
        for ((id, is_descending), place) in index.columns.iter().zip(1..) {
            let column = row![place, table.column_name(*id), if *is_descending { "D" } else { "A" }];
            rows.push([call.names(&table), start.clone(), column, end.clone()].concat());
        }
    }
    call.result(&[TABLE, STATISTIC], rows)
}

const SPECIAL_COLUMN: &str = "SCOPE smallint?, COLUMN_NAME sysname?, DATA_TYPE smallint?, TYPE_NAME sysname?, \
    PRECISION|LENGTH int?, SCALE smallint?, PSEUDO_COLUMN smallint?=1";

/// The columns that best identify a row. `V` asks for those that change by themselves, and there are none.
fn special_columns(call: &Call) -> Result<Vec<Listing>> {
    let mut rows = Vec::new();
    if let Some(item) = call.table("table")?.filter(|_| !call.is_letter("col_type", "V"))
        && let Some(table) = item.table()
    {
        let indexes = item.indexes().into_iter().filter(|index| index.is_unique && index.filter.is_none());
        let keys = indexes
            .map(|it| (!it.is_primary, it.columns.iter().filter_map(|it| table.column(it.0)).collect::<Vec<_>>()));
        let allowed =
            keys.filter(|(_, columns)| !call.is_letter("nullable", "O") || columns.iter().all(|it| !it.is_nullable));
        for column in allowed.min_by_key(|(is_secondary, _)| *is_secondary).into_iter().flat_map(|(_, columns)| columns)
        {
            let facts = call.catalog.type_of(column);
            let it = call.odbc_type(&facts);
            rows.push(row![
                !call.is_letter("scope", "C"),
                column.name,
                it.code,
                facts.name,
                it.precision,
                it.length,
                it.scale
            ]);
        }
    }
    call.result(&[SPECIAL_COLUMN], rows)
}
