//! Indexes, statistics and partitions.

use super::{View, each_of};
use crate::catalog::Catalog;
use crate::index::IndexFacts;
use crate::item::Item;
use crate::listing::{Row, joined, row};
use crate::normal_form;
use tsql_values::Result;

pub const VIEWS: &[View] = &[
    View::new("indexes", &[INDEX], indexes),
    View::new("index_columns", &[INDEX_COLUMN], index_columns),
    View::new("stats", &[STATISTICS], statistics),
    View::new("stats_columns", &["object_id|stats_id int, stats_column_id|column_id int?"], statistics_columns),
    View::new("partitions", &[PARTITION], partitions),
    View::new("data_spaces", &[DATA_SPACE, PRIMARY], |_| Ok(vec![row![]])),
    View::new("filegroups", &[DATA_SPACE, PRIMARY, FILEGROUP], |_| Ok(vec![row![]])),
];

const DATA_SPACE: &str = "name sysname=PRIMARY, data_space_id int=1";
const PRIMARY: &str = "type code(2)=FG, type_desc label?=ROWS_FILEGROUP, is_default bit=1, is_system bit?=0";
const FILEGROUP: &str =
    "filegroup_guid uniqueidentifier=NULL, log_filegroup_id int=NULL, is_read_only|is_autogrow_all_files bit?=0";

fn each_index(catalog: &Catalog, rows: impl Fn(&Item, &IndexFacts) -> Vec<Row>) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| item.indexes().iter().flat_map(|index| rows(&item, index)).collect::<Vec<_>>())
}

pub const INDEX: &str = "object_id int, name sysname?, index_id int, type tinyint, type_desc label?, is_unique bit?, \
    data_space_id int?=1, ignore_dup_key bit?=0, is_primary_key|is_unique_constraint bit?, fill_factor tinyint=0, \
    is_padded|is_disabled|is_hypothetical|is_ignored_in_optimization bit?=0, \
    allow_row_locks|allow_page_locks|has_filter bit?, filter_definition nvarchar(max)?, compression_delay int=NULL, \
    suppress_dup_key_messages|auto_created|optimize_for_sequential_key bit?=0";

fn indexes(catalog: &Catalog) -> Result<Vec<Row>> {
    each_index(catalog, |item, index| {
        let (code, kind) = index.kind();
        let keys = row![index.is_unique, index.is_primary, index.key.is_some() && !index.is_primary];
        let locks = !index.is_columnstore;
        let rest = row![locks, locks, index.filter.is_some(), index.filter.map(normal_form::condition)];
        vec![[row![item.id(), index.name, index.id, code, kind], keys, rest].concat()]
    })
}

const INDEX_COLUMN: &str = "object_id|index_id|index_column_id|column_id int, key_ordinal tinyint, \
    partition_ordinal tinyint=0, is_descending_key|is_included_column bit?, \
    column_store_order_ordinal|data_clustering_ordinal tinyint?=0";

/// A columnstore has no key, so all of its columns count as included.
fn index_columns(catalog: &Catalog) -> Result<Vec<Row>> {
    each_index(catalog, |item, index| {
        let (keys, included) = match index.is_columnstore {
            true if index.is_clustered => (&[][..], catalog.columns(item).iter().map(|column| column.id).collect()),
            true => (&[][..], index.columns.iter().map(|(id, _)| *id).collect()),
            false => (index.columns, index.included.to_vec()),
        };
        let keys = keys.iter().zip(1..).map(|((id, is_descending), place)| row![id, place, is_descending, false]);
        let columns = keys.chain(included.iter().map(|id| row![id, 0, false, true]));
        columns.zip(1..).map(|(column, place)| joined(row![item.id(), index.id, place], column)).collect()
    })
}

const STATISTICS: &str = "object_id int, name sysname?, stats_id int, auto_created bit?=0, user_created bit?, \
    no_recompute|has_filter bit?=0, filter_definition nvarchar(max)=NULL, \
    is_temporary|is_incremental|has_persisted_sample bit?=0, stats_generation_method int=0, \
    stats_generation_method_desc varchar(80)=Sort based statistics, auto_drop bit?=0";

fn statistics(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        item.statistics()
            .into_iter()
            .map(|(id, name, _, is_made)| row![item.id(), name, id, is_made])
            .collect::<Vec<_>>()
    })
}

fn statistics_columns(catalog: &Catalog) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for item in catalog.objects() {
        for (id, _, columns, _) in item.statistics() {
            rows.extend(columns.iter().zip(1..).map(|(column, place)| row![item.id(), id, place, column]));
        }
    }
    Ok(rows)
}

const PARTITION: &str = "partition_id bigint, object_id|index_id int, partition_number int=1, hobt_id bigint, \
    rows bigint?, filestream_filegroup_id smallint=0, data_compression tinyint=0, data_compression_desc label?=NONE, \
    xml_compression bit?=0, xml_compression_desc varchar(3)?=OFF";

fn partitions(catalog: &Catalog) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for item in catalog.of_kind(&["U"]) {
        let count = catalog.inspector.count_rows(&catalog.database, &item.object)?;
        for index in item.indexes() {
            let id = i64::from(item.id()) << 16 | i64::from(index.id);
            rows.push(row![id, item.id(), index.id, id, count.filter(|_| index.filter.is_none())]);
        }
    }
    Ok(rows)
}
