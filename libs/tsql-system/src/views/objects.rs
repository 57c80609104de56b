//! Schemas, and the objects in them.

use super::{View, each, each_of, system_items};
use crate::catalog::Catalog;
use crate::item::Item;
use crate::listing::{Row, joined, row};
use crate::types::TypeFacts;
use tsql_catalog::{ObjectKind, Securable};
use tsql_values::Result;

pub const VIEWS: &[View] = &[
    View::new("schemas", &["name sysname, schema_id int, principal_id int?"], schemas),
    View::new("objects", &[OBJECT], |catalog| objects(catalog, catalog.items())),
    View::new("system_objects", &[OBJECT], |catalog| objects(catalog, system_items())),
    View::new("all_objects", &[OBJECT], |catalog| objects(catalog, catalog.items().chain(system_items()))),
    View::new("tables", &[OBJECT, TABLE], tables),
    View::new("views", &[OBJECT, VIEW], |catalog| objects(catalog, catalog.of_kind(&["V"]))),
    View::new("system_views", &[OBJECT, VIEW], |catalog| objects(catalog, system_items())),
    View::new("all_views", &[OBJECT, VIEW], |catalog| objects(catalog, catalog.of_kind(&["V"]).chain(system_items()))),
    View::new("procedures", &[OBJECT, PROCEDURE], |catalog| objects(catalog, catalog.of_kind(&["P"]))),
    View::new("sequences", &[OBJECT, SEQUENCE], sequences),
    View::new("synonyms", &[OBJECT, "base_object_name nvarchar(1035)?"], synonyms),
    View::new("extended_properties", &[PROPERTY], properties),
];

pub const OBJECT: &str = "name sysname, object_id int, principal_id int=NULL, schema_id|parent_object_id int, \
    type code(2)?, type_desc label?, create_date|modify_date datetime, is_ms_shipped bit, \
    is_published|is_schema_published bit=0";

pub fn object(catalog: &Catalog, item: &Item) -> Row {
    let (schema, created, modified) = (catalog.schema_id(item.schema()), item.object.created, item.object.modified);
    row![
        item.name(),
        item.id(),
        schema,
        item.parent(),
        item.kind(),
        item.description(),
        created,
        modified,
        item.is_system() || item.is(&["TT"])
    ]
}

fn objects(catalog: &Catalog, items: impl Iterator<Item = Item>) -> Result<Vec<Row>> {
    each(items, |item| object(catalog, &item))
}

fn schemas(catalog: &Catalog) -> Result<Vec<Row>> {
    each(&catalog.database.schemas, |schema| row![schema.name, schema.id, schema.owner])
}

const VIEW: &str = "is_replicated|has_replication_filter|has_opaque_metadata|has_unchecked_assembly_data|\
    with_check_option|is_date_correlation_view|is_tracked_by_cdc|has_snapshot bit=0, ledger_view_type tinyint=0, \
    ledger_view_type_desc label=NON_LEDGER_VIEW, is_dropped_ledger_view bit=0";

const PROCEDURE: &str =
    "is_auto_executed|is_execution_replicated|is_repl_serializable_only|skips_repl_constraints bit=0";

const TABLE: &str = "lob_data_space_id int=0, filestream_data_space_id int=NULL, max_column_id_used int, \
    lock_on_bulk_load bit=0, uses_ansi_nulls bit=1, is_replicated|has_replication_filter|is_merge_published|\
    is_sync_tran_subscribed|has_unchecked_assembly_data bit=0, text_in_row_limit int=0, \
    large_value_types_out_of_row|is_tracked_by_cdc bit=0, lock_escalation tinyint=0, lock_escalation_desc label=TABLE, \
    is_filetable|is_memory_optimized bit=0, durability tinyint=0, durability_desc label=SCHEMA_AND_DATA, \
    temporal_type tinyint=0, temporal_type_desc label=NON_TEMPORAL_TABLE, history_table_id int=NULL, \
    is_remote_data_archive_enabled|is_external bit=0, history_retention_period|history_retention_period_unit int=NULL, \
    history_retention_period_unit_desc nvarchar(10)=NULL, is_node|is_edge bit=0, \
    data_retention_period|data_retention_period_unit int=-1, data_retention_period_unit_desc nvarchar(10)=INFINITE, \
    ledger_type tinyint=0, ledger_type_desc label=NON_LEDGER_TABLE, ledger_view_id int=NULL, \
    is_dropped_ledger_table bit=0";

fn tables(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.of_kind(&["U"]), |item| {
        let last = item.table().map_or_else(|| catalog.columns(&item).len() as u32, |table| table.last_column_id);
        joined(object(catalog, &item), row![last])
    })
}

const SEQUENCE: &str = "start_value|increment|minimum_value|maximum_value bigint, is_cycling bit?, is_cached bit?=1, \
    cache_size int=NULL, system_type_id tinyint, user_type_id int, precision tinyint, scale tinyint?, \
    current_value bigint, is_exhausted bit, last_used_value bigint?";

fn sequences(catalog: &Catalog) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for item in catalog.objects() {
        let ObjectKind::Sequence(sequence) = &item.object.kind else { continue };
        let next = catalog.inspector.next_number(&catalog.database, &sequence.counter(item.id()))?;
        let (minimum, maximum) = (i128::from(sequence.minimum), i128::from(sequence.maximum));
        let is_exhausted = !(minimum..=maximum).contains(&sequence.value(next));
        let last = (next > 0).then(|| sequence.value(next - 1).clamp(minimum, maximum));
        let facts = TypeFacts::of(sequence.data_type);
        let range = row![sequence.start, sequence.step, minimum, maximum, sequence.cycles];
        let data_type = row![facts.system_id, facts.user_id, facts.precision, facts.scale];
        rows.push(
            [object(catalog, &item), range, data_type, row![last.unwrap_or(sequence.origin), is_exhausted, last]]
                .concat(),
        );
    }
    Ok(rows)
}

fn synonyms(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        let ObjectKind::Synonym(target) = &item.object.kind else { return None };
        let quoted = |part: &String| if part.is_empty() { String::new() } else { tsql_syntax::quote(part) };
        let parts: Vec<_> = tsql_syntax::split_name(target)?.iter().map(quoted).collect();
        Some(joined(object(catalog, &item), row![parts.join(".")]))
    })
}

const PROPERTY: &str = "class tinyint, class_desc label?, major_id|minor_id int, name sysname, value nvarchar(4000)?";

fn properties(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(&catalog.database.properties, |property| {
        let class = match property.on {
            Securable::Object(id) if catalog.by_id(id)?.is(&["P", "FN"]) && property.part > 0 => {
                row![2, "PARAMETER", id]
            }
            on => super::security::class(on),
        };
        Some(joined(class, row![property.part, property.name, property.value]))
    })
}
