//! The edge between our blocking parts and DataFusion's operators, which are polled with no runtime.

use super::batch::BATCH_ROWS;
use super::flow::{Part, lazy};
use super::{Batch, Job};
use crate::OrFault;
use arrow::datatypes::SchemaRef;
use datafusion::error::DataFusionError;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion::prelude::SessionConfig;
use futures::StreamExt;
use muslin_engine::memory::POOL;
use parking_lot::Mutex;
use relational::store::{Fault, Result};
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use tokio::runtime::{Builder, Runtime};

/// The runtime is never run. Under one of a single thread, DataFusion's sorts spawn nothing.
static SETTING: LazyLock<Result<(Arc<TaskContext>, Runtime)>> = LazyLock::new(|| {
    let no_disk = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
    let runtime = RuntimeEnvBuilder::new().with_disk_manager_builder(no_disk).with_memory_pool(POOL.clone());
    let mut config = SessionConfig::new().with_batch_size(BATCH_ROWS).with_sort_spill_reservation_bytes(0);
    config.options_mut().execution.perfect_hash_join_min_key_density = super::keyed::MIN_DENSITY;
    let context = TaskContext::default().with_session_config(config).with_runtime(runtime.build_arc().or_fault()?);
    let idle = Builder::new_current_thread().build().map_err(|error| Fault::Failed(error.to_string()))?;
    Ok((Arc::new(context), idle))
});

pub fn reservation() -> MemoryReservation {
    MemoryConsumer::new("query").register(&POOL)
}

pub fn column(place: usize) -> Arc<dyn PhysicalExpr> {
    Arc::new(Column::new(&place.to_string(), place))
}

/// The job keeps the fault itself.
pub fn raise(job: &Job, fault: Fault) -> DataFusionError {
    DataFusionError::Execution(format!("{:?}", job.fail(fault)))
}

struct Feed {
    job: Arc<Job>,
    schema: SchemaRef,
    part: Mutex<Option<Part>>,
}

impl std::fmt::Debug for Feed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Feed")
    }
}

impl PartitionStream for Feed {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (job, schema) = (self.job.clone(), self.schema.clone());
        let batches = self.part.lock().take().into_iter().flatten();
        let batches = batches.map(move |it| it.and_then(|it| it.into_record(&schema)).map_err(|it| raise(&job, it)));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), futures::stream::iter(batches)))
    }
}

/// An outer join keeps its input's order only if it is told of one, and any will do.
pub fn feed(job: &Arc<Job>, schema: &SchemaRef, parts: Vec<Part>, has_order: bool) -> Result<Arc<dyn ExecutionPlan>> {
    let feed = |part| Arc::new(Feed { job: job.clone(), schema: schema.clone(), part: Mutex::new(Some(part)) }) as _;
    let order = LexOrdering::new(has_order.then(|| PhysicalSortExpr::new_default(column(0))));
    let feeds = parts.into_iter().map(feed).collect();
    Ok(Arc::new(StreamingTableExec::try_new(schema.clone(), feeds, None, order, false, None).or_fault()?))
}

pub fn parts(job: &Arc<Job>, operator: Arc<dyn ExecutionPlan>) -> Vec<Part> {
    let part = |partition| {
        let (job, operator) = (job.clone(), operator.clone());
        lazy(move || {
            let (context, idle) = SETTING.as_ref().map_err(Fault::clone)?;
            let mut stream = operator.execute(partition, context.clone()).or_fault()?;
            let batches = std::iter::from_fn(move || {
                let _entered = idle.enter();
                let next = block_on(stream.next())?.or_fault();
                Some(job.check().and(next).map(Batch::from))
            });
            Ok(batches.filter(|it| !matches!(it, Ok(Batch { rows: 0, .. }))))
        })
    };
    (0..operator.output_partitioning().partition_count()).map(part).collect()
}

struct Sleeper(Thread);

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Unlike the libraries', it may be nested, and be called on any runtime's thread.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, waker) =
        (pin!(tokio::task::unconstrained(future)), Waker::from(Arc::new(Sleeper(thread::current()))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            // Something that blocked inside the future may have used up a wake.
            Poll::Pending => thread::park_timeout(std::time::Duration::from_millis(10)),
        }
    }
}
