//! The columns of a result or of a table, as drivers ask for them.

use super::{Call, Procedure};
use crate::catalog::Catalog;
use crate::collation::CollationFacts;
use crate::listing::{Listing, Row, joined, row};
use crate::types::TypeFacts;
use tsql_catalog::Column;
use tsql_values::{Result, SqlError, SqlType, Value};

pub const PROCEDURES: &[Procedure] = &[
    ("sp_describe_first_result_set", "tsql! params browse_information_mode", first_result),
    ("sp_tablecollations sp_tablecollations_90 sp_tablecollations_100", "object!", collations),
];

/// Null is how SQL Server too says that it cannot tell.
pub const DESCRIPTION: &str = "is_hidden bit?=0, column_ordinal int, name sysname?, is_nullable bit?, \
    system_type_id int?, system_type_name nvarchar(256)?, max_length smallint?, precision|scale tinyint?, \
    collation_name sysname?, user_type_id int?, user_type_database|user_type_schema|user_type_name sysname?, \
    assembly_qualified_type_name nvarchar(4000)=NULL, xml_collection_id int=NULL, \
    xml_collection_database|xml_collection_schema|xml_collection_name sysname=NULL, is_xml_document bit=0, \
    is_case_sensitive bit, is_fixed_length_clr_type bit=0, \
    source_server|source_database|source_schema|source_table|source_column sysname=NULL, \
    is_identity_column|is_part_of_unique_key|is_updateable|is_computed_column bit=NULL, is_sparse_column_set bit?=0, \
    ordinal_in_order_by_list smallint=NULL, order_by_is_descending bit=NULL, order_by_list_length smallint=NULL";

pub fn column(catalog: &Catalog, column: &Column, place: u32) -> Row {
    let it = catalog.type_of(column);
    let data_type = if column.data_type == SqlType::Null { SqlType::Int } else { column.data_type };
    let name = Some(&column.name).filter(|name| !name.is_empty());
    let sizes = row![it.system_id, data_type.to_string(), it.length, it.precision, it.scale, it.collation];
    let alias = match it.user_id == i32::from(it.system_id) {
        true => vec![Value::Null; 4],
        false => row![it.user_id, catalog.database.name, catalog.schema_name(it.schema_id), it.name],
    };
    let is_case_sensitive = it.collation.is_some_and(|it| !CollationFacts::of(it).ignores_case());
    [row![place, name, column.is_nullable], sizes, alias, row![is_case_sensitive]].concat()
}

/// What stands before an error.
pub fn no_column() -> Row {
    [row![0], vec![Value::Null; 12], row![false]].concat()
}

pub fn refuse_browsing(is_asked_for: bool) -> Result<()> {
    if is_asked_for { Err(SqlError::unsupported("Browse information")) } else { Ok(()) }
}

/// Its type and length in TDS, where a column that takes nulls has a type of varying length.
fn on_the_wire(column: &Column) -> Row {
    let it = TypeFacts::of(column.data_type);
    let code = match it.base {
        "decimal" | "numeric" => it.system_id,
        "bit" => {
            if column.is_nullable {
                104
            } else {
                50
            }
        }
        "bigint" if column.is_nullable => 38,
        _ if column.is_nullable && matches!(it.storage_code(true), 38 | 109..=111) => it.storage_code(true),
        _ => it.system_id,
    };
    let length = if matches!(it.base, "decimal" | "numeric") { 17 } else { i32::from(it.length.cast_unsigned()) };
    let collation = it.collation.map(CollationFacts::of);
    row![
        code,
        length,
        collation.as_ref().map(CollationFacts::wire_id),
        collation.as_ref().map(CollationFacts::sort_order)
    ]
}

fn first_result(call: &Call) -> Result<Vec<Listing>> {
    refuse_browsing(call.number("browse_information_mode").is_some_and(|mode| mode != 0))?;
    let (batch, parameters) = (call.text("tsql").unwrap_or_default(), call.text("params").unwrap_or_default());
    let columns = call.catalog.inspector.describe(batch, parameters)?;
    let rows = columns.iter().zip(1..).map(|(it, place)| joined(column(&call.catalog, it, place), on_the_wire(it)));
    call.result(
        &[DESCRIPTION, "tds_type_id|tds_length int, tds_collation_id int?, tds_collation_sort_id tinyint?"],
        rows.collect(),
    )
}

/// Bulk loaders ask for a temporary table by its bare name, in `tempdb`.
fn collations(call: &Call) -> Result<Vec<Listing>> {
    let mut name = call.text("object").unwrap_or_default().trim_start_matches('.').to_owned();
    if let Some(temporary) = tsql_syntax::parse_name(&name).filter(|it| it.name.starts_with('#')) {
        name = format!("tempdb..{}", tsql_syntax::quote(&temporary.name));
    }
    let columns = call.catalog.by_name(&name)?.map(|(catalog, item)| catalog.columns(&item)).unwrap_or_default();
    let rows = columns.iter().map(|column| {
        let collation = column.data_type.collation();
        row![column.id, column.name, collation.map(|it| CollationFacts::of(it).wire_bytes()), collation]
    });
    call.result(&["colid int, name sysname?, tds_collation binary(5)?, collation sysname?"], rows.collect())
}
