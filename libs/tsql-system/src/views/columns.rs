//! Columns and types.

use super::{View, each, each_of, system_items};
use crate::catalog::Catalog;
use crate::item::Item;
use crate::listing::{Row, joined, row};
use crate::normal_form;
use crate::types::TypeFacts;
use tsql_catalog::Column;
use tsql_values::Result;

pub const VIEWS: &[View] = &[
    View::new("columns", &[COLUMN], |catalog| columns(catalog, catalog.objects())),
    View::new("system_columns", &[COLUMN], |catalog| columns(catalog, system_items())),
    View::new("all_columns", &[COLUMN], |catalog| columns(catalog, catalog.objects().chain(system_items()))),
    View::new("identity_columns", &[COLUMN, IDENTITY], identity_columns),
    View::new("computed_columns", &[COLUMN, COMPUTED], computed_columns),
    View::new("types", &[TYPE], |catalog| each(catalog.types(), |facts| data_type(&facts))),
    View::new("table_types", &[TYPE, "type_table_object_id int, is_memory_optimized bit=0"], table_types),
];

pub const COLUMN: &str = "object_id int, name sysname?, column_id int, system_type_id tinyint, user_type_id int, \
    max_length smallint, precision|scale tinyint, collation_name sysname?, is_nullable bit?, is_ansi_padded bit, \
    is_rowguidcol bit=0, is_identity|is_computed bit, is_filestream|is_replicated|is_non_sql_subscribed|\
    is_merge_published|is_dts_replicated|is_xml_document bit=0, xml_collection_id int=0, default_object_id int, \
    rule_object_id int=0, is_sparse|is_column_set bit=0, generated_always_type tinyint=0, \
    generated_always_type_desc label=NOT_APPLICABLE, encryption_type int=NULL, encryption_type_desc nvarchar(64)=NULL, \
    encryption_algorithm_name sysname=NULL, column_encryption_key_id int=NULL, \
    column_encryption_key_database_name sysname=NULL, is_hidden|is_masked bit=0, graph_type int=NULL, \
    graph_type_desc label=NULL, is_data_deletion_filter_column bit=0, ledger_view_column_type int=NULL, \
    ledger_view_column_type_desc label=NULL, is_dropped_ledger_column bit=0, vector_dimensions int=NULL, \
    vector_base_type tinyint=NULL, vector_base_type_desc nvarchar(10)=NULL";

fn column(catalog: &Catalog, item: &Item, column: &Column) -> Row {
    let facts = catalog.type_of(column);
    let default = item.default_of(column.id).map_or(0, |constraint| constraint.id);
    let (is_identity, is_computed) = (item.is_identity(column.id), column.computed.is_some());
    let traits = row![facts.collation, column.is_nullable, facts.is_padded(), is_identity, is_computed, default];
    joined(joined(row![item.id(), column.name, column.id], facts.row()), traits)
}

fn columns(catalog: &Catalog, items: impl Iterator<Item = Item>) -> Result<Vec<Row>> {
    each_of(items, |item| catalog.columns(&item).iter().map(|it| column(catalog, &item, it)).collect::<Vec<_>>())
}

const IDENTITY: &str = "seed_value|increment_value|last_value bigint?, is_not_for_replication bit?=0";

fn identity_columns(catalog: &Catalog) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for item in catalog.of_kind(&["U"]) {
        if let Some(table) = item.table()
            && let Some(identity) = table.identity
            && let Some(it) = table.column(identity.column)
        {
            let last = catalog.inspector.last_identity(&catalog.database, table)?;
            rows.push(joined(column(catalog, &item, it), row![identity.seed, identity.step, last]));
        }
    }
    Ok(rows)
}

const COMPUTED: &str = "definition nvarchar(max)?, uses_database_collation bit=1, is_persisted bit=0";

fn computed_columns(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        let computed = |it: &Column| {
            Some(joined(column(catalog, &item, it), row![normal_form::expression(it.computed.as_ref()?)]))
        };
        item.table().into_iter().flat_map(|table| &table.columns).filter_map(computed).collect::<Vec<_>>()
    })
}

pub const TYPE: &str = "name sysname, system_type_id tinyint, user_type_id|schema_id int, principal_id int=NULL, \
    max_length smallint, precision|scale tinyint, collation_name sysname?, is_nullable bit?, \
    is_user_defined|is_assembly_type bit, default_object_id|rule_object_id int=0, is_table_type bit";

fn data_type(it: &TypeFacts) -> Row {
    let traits = row![it.collation, it.is_nullable, it.is_user_defined(), it.is_clr(), it.is_table()];
    joined(row![it.name, it.system_id, it.user_id, it.schema_id, it.length, it.precision, it.scale], traits)
}

fn table_types(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.types().filter(TypeFacts::is_table), |facts| joined(data_type(&facts), row![facts.user_id]))
}
