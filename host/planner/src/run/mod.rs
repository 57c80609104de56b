//! Runs an optimised tree. Each operator is a [`Flow`](flow::Flow): lazy, blocking parts that threads may pull at once.
//!
//! Hash joins, sorts and the tables of groups are DataFusion's. They are polled on the thread that wants their rows,
//! and a large query starts threads of its own. No runtime is shared, so a call or a source may block for as long as
//! it likes.
//!
//! Invariant: the first fault is kept, stops every thread, and is what the query fails with.

mod accumulate;
mod batch;
mod dense;
mod distinct;
mod evaluate;
mod flow;
mod frames;
mod fusion;
mod group;
mod join;
mod keyed;
mod lower;
mod ranked;
mod read;
mod recent;
mod select;
mod sieve;
mod sort;
mod window;

pub use batch::Batch;

use crate::tree::{Column, Node, Query};
use crate::{Surroundings, faulty, guarded};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use flow::{Held, Part};
use muslin_columnar::Batches;
use relational::store::{Fault, Result};
use std::sync::{Arc, OnceLock};
use tokio_util::sync::CancellationToken;

/// What all the threads and rounds of a query have in common.
struct Job {
    query: Query,
    surroundings: Arc<dyn Surroundings>,
    stop: CancellationToken,
    fault: OnceLock<Fault>,
    /// What each thread needs.
    stack: usize,
}

/// A query, or one round of a recursion in it.
struct Run {
    job: Arc<Job>,
    shared: Vec<Arc<OnceLock<Result<Arc<Held>>>>>,
    /// The round before, of each recursion that this is a round of.
    previous: Vec<(Column, Arc<Held>)>,
}

impl Job {
    fn check(&self) -> Result<()> {
        if self.stop.is_cancelled() { Err(self.fail(Fault::Cancelled)) } else { Ok(()) }
    }

    /// Gives the first fault of all.
    fn fail(&self, fault: Fault) -> Fault {
        let first = self.fault.get_or_init(|| fault).clone();
        self.stop.cancel();
        first
    }

    /// What a thread does, whether it is ours or the caller's.
    fn work<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        guarded(self.stack, work).map_err(|fault| self.fail(fault))
    }
}

impl Run {
    fn shared(self: &Arc<Self>, index: usize) -> Result<Arc<Held>> {
        let shared = &self.job.query.shared[index];
        let compute = || lower::lower(self, shared.node.clone(), &shared.wanted, Vec::new())?.hold();
        self.shared[index].get_or_init(compute).clone()
    }
}

struct Output {
    /// Both are dropped on a stack that is deep enough for them.
    work: Option<(Arc<Job>, Part)>,
    schema: SchemaRef,
}

pub fn start(
    query: Query,
    root: Node,
    output: &[Column],
    surroundings: Arc<dyn Surroundings>,
    cancellation: &CancellationToken,
    stack: usize,
) -> Result<Batches> {
    let shared = query.shared.iter().map(|_| Arc::default()).collect();
    let job = Arc::new(Job { query, surroundings, stop: cancellation.child_token(), fault: OnceLock::new(), stack });
    let run = Arc::new(Run { job: job.clone(), shared, previous: Vec::new() });
    let flow = lower::lower_in_order(&run, root, &output.iter().copied().collect())?.project(output)?;
    Ok(Box::new(Output { schema: flow.schema(), work: Some((job, flow.gather())) }))
}

impl Output {
    fn stop(&mut self) {
        if let Some((job, part)) = self.work.take() {
            job.stop.cancel();
            stacker::maybe_grow(job.stack, job.stack, || drop((part, job)));
        }
    }
}

impl Iterator for Output {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let (job, part) = self.work.as_mut()?;
        let next = job.work(|| {
            job.check()?;
            part.next().transpose()?.map(|it| it.into_record(&self.schema)).transpose()
        });
        if !matches!(next, Ok(Some(_))) {
            self.stop();
        }
        next.transpose()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.stop();
    }
}

fn position(columns: &[Column], column: Column) -> Result<usize> {
    columns.iter().position(|it| *it == column).ok_or_else(|| faulty("the engine has lost a column"))
}

fn positions(columns: &[Column], wanted: impl IntoIterator<Item = Column>) -> Result<Vec<usize>> {
    wanted.into_iter().map(|it| position(columns, it)).collect()
}
