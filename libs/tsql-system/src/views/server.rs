//! What is outside the database: the other databases, the session, and time zones.

use super::security::BUILT_IN_DATE;
use super::{View, each};
use crate::catalog::Catalog;
use crate::listing::{Row, row};
use chrono::{DateTime, TimeDelta};
use dotnet_format::TimeZone;
use relational::TICKS_PER_SECOND;
use tsql_values::Result;

pub const VIEWS: &[View] = &[
    View::new("databases", &[DATABASE], databases),
    View::new("dm_exec_sessions", &[SESSION], sessions),
    View::new("time_zone_info", &["name sysname, current_utc_offset nvarchar(6), is_currently_dst bit"], time_zones),
];

const DATABASE: &str = "name sysname, database_id int, source_database_id int=NULL, owner_sid varbinary(85)=NULL, \
    create_date datetime, compatibility_level tinyint=160, collation_name sysname?, user_access tinyint?=0, \
    user_access_desc label?=MULTI_USER, is_read_only|is_auto_close_on|is_auto_shrink_on bit?=0, state tinyint?=0, \
    state_desc label?=ONLINE, is_in_standby|is_cleanly_shutdown|is_supplemental_logging_enabled bit?=0, \
    snapshot_isolation_state tinyint?=1, snapshot_isolation_state_desc label?=ON, is_read_committed_snapshot_on bit?=1, \
    recovery_model tinyint?=1, recovery_model_desc label?=FULL, page_verify_option tinyint?=2, \
    page_verify_option_desc label?=CHECKSUM, is_auto_create_stats_on bit?=1, is_auto_create_stats_incremental_on bit?=0, \
    is_auto_update_stats_on bit?=1, is_auto_update_stats_async_on|is_ansi_null_default_on|is_ansi_nulls_on|\
    is_ansi_padding_on|is_ansi_warnings_on|is_arithabort_on|is_concat_null_yields_null_on|is_numeric_roundabort_on|\
    is_quoted_identifier_on|is_recursive_triggers_on|is_cursor_close_on_commit_on|is_local_cursor_default|\
    is_fulltext_enabled|is_trustworthy_on|is_db_chaining_on|is_parameterization_forced|\
    is_master_key_encrypted_by_server|is_query_store_on|is_published|is_subscribed|is_merge_published|is_distributor|\
    is_sync_with_backup bit?=0, service_broker_guid uniqueidentifier=NULL, is_broker_enabled bit=0, \
    log_reuse_wait tinyint?=0, log_reuse_wait_desc label?=NOTHING, \
    is_date_correlation_on|is_cdc_enabled|is_encrypted|is_honor_broker_priority_on bit?=0, \
    replica_id|group_database_id uniqueidentifier=NULL, resource_pool_id int=NULL, default_language_lcid smallint=NULL, \
    default_language_name sysname=NULL, default_fulltext_language_lcid int=NULL, \
    default_fulltext_language_name sysname=NULL, is_nested_triggers_on|is_transform_noise_words_on bit=NULL, \
    two_digit_year_cutoff smallint=NULL, containment tinyint?=0, containment_desc label?=NONE, \
    target_recovery_time_in_seconds int?=60, delayed_durability int?=0, delayed_durability_desc label?=DISABLED, \
    is_memory_optimized_elevate_to_snapshot_on|is_federation_member|is_remote_data_archive_enabled|\
    is_mixed_page_allocation_on|is_temporal_history_retention_enabled bit?=0, catalog_collation_type int=0, \
    catalog_collation_type_desc label?=DATABASE_DEFAULT, physical_database_name sysname?, \
    is_result_set_caching_on|is_accelerated_database_recovery_on|is_tempdb_spill_to_remote_store|\
    is_stale_page_detection_on|is_memory_optimized_enabled|is_data_retention_enabled|is_ledger_on|\
    is_change_feed_enabled|is_vorder_enabled bit?=0";

fn databases(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.databases()?, |(id, name, collation)| row![name, id, BUILT_IN_DATE, collation, name])
}

const SESSION: &str = "session_id smallint, host_name|program_name sysname?, login_name sysname, \
    status nvarchar(30)=running, is_user_process bit=1, language sysname?, date_format nvarchar(3)?, \
    date_first smallint, ansi_nulls|concat_null_yields_null bit, transaction_isolation_level smallint, \
    original_login_name sysname, database_id smallint, open_transaction_count int";

/// As for a user without `VIEW DATABASE STATE`, it is the user's own session alone.
fn sessions(catalog: &Catalog) -> Result<Vec<Row>> {
    let (session, settings, login) =
        (catalog.inspector.session(), catalog.inspector.settings(), catalog.inspector.login());
    let client = row![session.id, session.host, session.program, login];
    let dates = row![settings.language, settings.date_format, settings.date_first];
    let rules = row![settings.ansi_nulls, settings.concat_null_yields_null, session.isolation];
    Ok(vec![[client, dates, rules, row![login, catalog.database.id, session.open_transactions]].concat()])
}

fn time_zones(catalog: &Catalog) -> Result<Vec<Row>> {
    let now = DateTime::from_timestamp(catalog.inspector.settings().now / TICKS_PER_SECOND, 0).unwrap_or_default();
    each(TimeZone::all(), |zone| {
        let offset_in = |days| {
            let instant = now.naive_utc() + TimeDelta::days(days);
            (zone.to_local(instant) - instant).num_minutes()
        };
        // Standard time is the least offset of the coming year.
        let (offset, standard) = (offset_in(0), (0..4).map(|quarter| offset_in(quarter * 91)).min());
        let shown = format!("{}{:02}:{:02}", if offset < 0 { '-' } else { '+' }, offset.abs() / 60, offset.abs() % 60);
        row![zone.id(), shown, Some(offset) > standard]
    })
}
