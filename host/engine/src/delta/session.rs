//! Tables as DataFusion sees them.
//!
//! Invariant: a session has no store but those of the tables that were opened in it, so it reaches no other file.

use super::Version;
use super::log::{Log, Table};
use crate::Context;
use arrow::buffer::BooleanBuffer;
use datafusion::catalog::TableProvider;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use deltalake_core::delta_datafusion::{DeltaScanConfig, DeltaScanNext};
use muslin_error::{OrFail, Result};
use muslin_lake::Directory;
use percent_encoding::percent_decode_str;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

pub(crate) use super::log::wait;

/// Without a folder to `spill` into, what passes the memory limit fails.
pub(crate) fn new(config: SessionConfig, spill: Option<&Path>) -> Result<SessionContext> {
    const STARTING: &str = "cannot start the query engine";
    let mode = spill.map_or(DiskManagerMode::Disabled, |folder| DiskManagerMode::Directories(vec![folder.into()]));
    let disk = DiskManagerBuilder::default().with_mode(mode);
    let runtime =
        RuntimeEnvBuilder::new().with_disk_manager_builder(disk).with_memory_pool(crate::memory::POOL.clone());
    let runtime = runtime.build_arc().or_fail(STARTING)?;
    runtime.deregister_object_store(ObjectStoreUrl::local_filesystem().as_ref()).or_fail(STARTING)?;
    Ok(SessionContext::new_with_config_rt(config, runtime))
}

/// The latest version of a table, ready to be given a name in `session`.
pub(crate) fn open(cx: &Context, session: &SessionContext, table: &Directory) -> Result<Arc<dyn TableProvider>> {
    let table = Log::new(table)?.require(cx, Version::Latest)?;
    table.confined_entries()?;
    Ok(Arc::new(provider(session, &table)?))
}

/// For each file that has a deletion vector, which rows are left. delta-rs decodes them only through a session.
pub(super) fn live_rows(cx: &Context, table: &Table) -> Result<HashMap<String, BooleanBuffer>> {
    let session = new(SessionConfig::new(), None)?;
    let (provider, state) = (provider(&session, table)?, session.state());
    let vectors = wait(cx, provider.deletion_vectors(&state))?.map_err(|error| table.log.failure(error))?;
    let root = table.log.root();
    let path = |url: &str| percent_decode_str(url.strip_prefix(&root).unwrap_or(url)).decode_utf8_lossy().into_owned();
    Ok(vectors.into_iter().map(|vector| (path(&vector.filepath), vector.keep_mask.into())).collect())
}

fn provider(session: &SessionContext, table: &Table) -> Result<DeltaScanNext> {
    session.register_object_store(table.log.store.root_url(), table.log.store.root_object_store(None));
    let config = DeltaScanConfig::new().with_wrap_partition_values(false).with_parquet_pushdown(false);
    DeltaScanNext::new(table.snapshot.clone(), config).map_err(|error| table.log.failure(error))
}
