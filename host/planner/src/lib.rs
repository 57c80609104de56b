//! Runs a [`Plan`]: removes its correlation, orders its joins, and hands them to DataFusion's operators.
//!
//! ```text
//! Plan ─▶ check ─▶ simplify, prune, push down ─▶ decorrelate ─▶ push down, prune, order ─▶ run ─▶ batches
//! ```
//!
//! Invariant: no pass lets an expression that can fail see a row that the plan as written keeps from it, unless the
//! expression is a join's key.

mod check;
mod decorrelate;
mod kernels;
mod optimize;
mod run;
#[cfg(test)]
mod tests;
mod tree;

use arrow::array::ArrayRef;
use muslin_columnar::{Batches, Source};
use relational::Type;
use relational::plan::{self, ColumnId, FunctionId, Plan};
use relational::store::{Fault, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// What a plan refers to.
pub trait Surroundings: Send + Sync {
    /// Asked while the plan is prepared, and never later.
    fn source(&self, source: plan::Source) -> Result<Arc<dyn Source>>;

    /// Blocks until the plugin has answered, which may take other plans. Several threads may ask at once.
    fn call(&self, function: FunctionId, rows: usize, arguments: &[ArrayRef], results: &[Type]) -> Result<Called>;
}

pub struct Called {
    pub columns: Vec<ArrayRef>,
    /// For `Expand`, the row of the call that each row belongs to.
    pub origins: Vec<u32>,
}

pub struct Prepared {
    pub types: Vec<Type>,
    /// Nothing runs until the first is pulled, and dropping them stops the work. None is empty.
    pub batches: Batches,
}

/// It blocks, as pulling the batches does. A plan comes from a plugin, so a faulty one is an error and never a panic.
pub fn prepare(
    plan: Plan,
    output: &[ColumnId],
    surroundings: Arc<dyn Surroundings>,
    cancellation: &CancellationToken,
) -> Result<Prepared> {
    let stack = check::stack_bytes(&plan)?;
    guarded(stack, move || {
        let (mut query, root, mut output) = check::check(&plan, output, surroundings.as_ref())?;
        drop(plan);
        let root = optimize::optimize(&mut query, root, &mut output);
        let types = output.iter().map(|it| query.type_of(*it)).collect();
        Ok(Prepared { types, batches: run::start(query, root, &output, surroundings, cancellation, stack)? })
    })
}

/// Runs `work` with that much stack, and turns a crash into a fault.
fn guarded<T>(stack: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    stacker::maybe_grow(stack, stack, || catch_unwind(AssertUnwindSafe(work))).unwrap_or_else(|crash| {
        let text = crash.downcast_ref::<String>().map(String::as_str).or(crash.downcast_ref::<&str>().copied());
        Err(Fault::Failed(format!("the query engine crashed: {}", text.unwrap_or("it gave no reason"))))
    })
}

fn faulty(what: impl std::fmt::Display) -> Fault {
    Fault::Failed(format!("the plan is faulty: {what}"))
}

trait OrFault<T> {
    fn or_fault(self) -> Result<T>;
}

impl<T> OrFault<T> for std::result::Result<T, arrow::error::ArrowError> {
    fn or_fault(self) -> Result<T> {
        self.map_err(|error| Fault::Failed(error.to_string()))
    }
}

impl<T> OrFault<T> for datafusion::error::Result<T> {
    fn or_fault(self) -> Result<T> {
        self.map_err(|error| match error.find_root() {
            datafusion::error::DataFusionError::ResourcesExhausted(_) => {
                Fault::Failed("the query needs more memory than is free: read fewer rows or columns at once".into())
            }
            other => Fault::Failed(other.to_string()),
        })
    }
}
