//! The views of what no database here can have. Tools join them, and they are truly empty.

use super::View;
use super::columns::{COLUMN, TYPE};
use super::indexes::INDEX;
use super::objects::OBJECT;

const SPACE: &str = "name sysname, data_space_id int, type code(2), type_desc label?, is_default bit, is_system bit?";

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View::empty("assemblies", &["name sysname, principal_id int?, assembly_id int, clr_name nvarchar(4000)?, \
        permission_set tinyint?, permission_set_desc label?, is_visible bit, create_date|modify_date datetime, \
        is_user_defined bit?"]),
    View::empty("assembly_modules", &["object_id|assembly_id int, assembly_class|assembly_method sysname?, \
        null_on_null_input bit?, execute_as_principal_id int?"]),
    View::empty("assembly_types", &[TYPE, "assembly_id int, assembly_class sysname?, \
        is_binary_ordered|is_fixed_length bit?, prog_id nvarchar(40)?, assembly_qualified_name nvarchar(4000)?"]),
    View::empty("change_tracking_databases", &["database_id int, is_auto_cleanup_on tinyint?, retention_period int?, \
        retention_period_units tinyint?, retention_period_units_desc label?, max_cleanup_version bigint?"]),
    View::empty("change_tracking_tables", &["object_id int, is_track_columns_updated_on bit, \
        min_valid_version|begin_version|cleanup_version bigint?"]),
    View::empty("column_encryption_keys", &["name sysname, column_encryption_key_id int, \
        create_date|modify_date datetime"]),
    View::empty("database_scoped_credentials", &["name sysname, principal_id int?, credential_id int, \
        credential_identity nvarchar(4000)?, create_date|modify_date datetime, target_type label?, target_id int?"]),
    View::empty("destination_data_spaces", &["partition_scheme_id|destination_id|data_space_id int"]),
    View::empty("external_data_sources", &["data_source_id int, name sysname, location nvarchar(4000), \
        type_desc nvarchar(255)?, type tinyint, resource_manager_location nvarchar(4000)?, credential_id int, \
        database_name|shard_map_name sysname?, connection_options nvarchar(4000)?, pushdown nvarchar(256)"]),
    View::empty("external_file_formats", &["file_format_id int, name sysname, format_type nvarchar(100), \
        field_terminator|string_delimiter nvarchar(10)?, date_format nvarchar(50)?, use_type_default bit?, \
        serde_method nvarchar(255)?, row_terminator|encoding nvarchar(10)?, data_compression nvarchar(255)?, \
        first_row int?"]),
    View::empty("external_tables", &[OBJECT, "max_column_id_used int?, uses_ansi_nulls bit?, data_source_id int, \
        file_format_id int?, location nvarchar(4000)?, reject_type nvarchar(20)?, \
        reject_value|reject_sample_value float?, distribution_type tinyint?, distribution_desc nvarchar(120)?, \
        sharding_col_id int?, remote_schema_name|remote_object_name sysname?"]),
    View::empty("fulltext_catalogs", &["fulltext_catalog_id int, name sysname, path nvarchar(260)?, \
        is_default|is_accent_sensitivity_on bit, data_space_id|file_id|principal_id int?, is_importing bit"]),
    View::empty("fulltext_index_columns", &["object_id|column_id int, type_column_id int?, \
        language_id|statistical_semantics int"]),
    View::empty("fulltext_indexes", &["object_id|unique_index_id int, fulltext_catalog_id int?, is_enabled bit, \
        change_tracking_state code(1)?, change_tracking_state_desc label?, has_crawl_completed bit, \
        stoplist_id|property_list_id|data_space_id int?"]),
    View::empty("hash_indexes", &[INDEX, "bucket_count int"]),
    View::empty("masked_columns", &[COLUMN, "masking_function nvarchar(4000)?"]),
    View::empty("numbered_procedures", &["object_id int, procedure_number smallint?, definition nvarchar(max)?"]),
    View::empty("partition_functions", &["name sysname, function_id int, type code(2), type_desc label?, fanout int, \
        boundary_value_on_right|is_system bit, create_date|modify_date datetime"]),
    View::empty("partition_parameters", &["function_id|parameter_id int, system_type_id tinyint, max_length smallint, \
        precision|scale tinyint, collation_name sysname?, user_type_id int"]),
    View::empty("partition_range_values", &["function_id|boundary_id|parameter_id int, value nvarchar(4000)?"]),
    View::empty("partition_schemes", &[SPACE, "function_id int"]),
    View::empty("periods", &["name sysname?, period_type tinyint?, period_type_desc label?, \
        object_id|start_column_id|end_column_id int"]),
    View::empty("security_policies", &[OBJECT, "is_enabled|is_not_for_replication bit, uses_database_collation bit?, \
        is_schema_bound bit"]),
    View::empty("security_predicates", &["object_id|security_predicate_id|target_object_id int, \
        predicate_definition nvarchar(max)?, predicate_type int?, predicate_type_desc label?, operation int?, \
        operation_desc label?"]),
    View::empty("spatial_indexes", &[INDEX, "spatial_index_type int, spatial_index_type_desc label?, \
        tessellation_scheme sysname?"]),
    View::empty("xml_indexes", &[INDEX, "using_xml_index_id int?, secondary_type code(1)?, secondary_type_desc label?, \
        xml_index_type tinyint?, xml_index_type_description label?, path_id int?"]),
    View::empty("xml_schema_collections", &["xml_collection_id|schema_id int, principal_id int?, name sysname, \
        create_date|modify_date datetime"]),
];
