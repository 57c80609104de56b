//! An operator's rows, and the ways to bring its parts together.

use super::{Batch, Job, fusion, positions};
use crate::OrFault;
use crate::tree::{Column, Set};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::execution::memory_pool::MemoryReservation;
use muslin_columnar::arrow_type;
use parking_lot::Mutex;
use relational::store::{Fault, Result};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;

/// Past this, threads mostly wait for memory and for the steps that only one of them can do.
const MAX_THREADS: usize = 16;

/// Below this many rows, starting threads costs more than it saves.
const MIN_DIVIDED_ROWS: f64 = 50_000.0;

/// No batch is empty. After a fault, nobody pulls it again.
pub type Part = Box<dyn Iterator<Item = Result<Batch>> + Send>;

pub struct Flow {
    pub job: Arc<Job>,
    pub columns: Vec<Column>,
    /// At least one. Only the rows of a single part have an order.
    pub parts: Vec<Part>,
}

/// Rows that count against the memory pool.
pub struct Held {
    pub columns: Vec<Column>,
    pub batches: Vec<Batch>,
    pub memory: MemoryReservation,
}

/// How many parts are worth having.
pub fn parts_for(rows: f64) -> usize {
    static THREADS: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    if rows < MIN_DIVIDED_ROWS { 1 } else { THREADS.min(MAX_THREADS) }
}

/// Does nothing until it is first pulled.
pub fn lazy<T>(start: impl FnOnce() -> Result<T> + Send + 'static) -> Part
where
    T: Iterator<Item = Result<Batch>> + Send + 'static,
{
    Box::new(std::iter::once_with(start).flat_map(|started| {
        let (part, fault) = started.map_or_else(|fault| (None, Some(Err(fault))), |part| (Some(part), None));
        part.into_iter().flatten().chain(fault)
    }))
}

/// Parts that each get one of the results of `prepare`, which the first to be pulled runs for all.
pub fn after<T: Send + 'static>(
    count: usize,
    prepare: impl FnOnce() -> Result<Vec<T>> + Send + 'static,
    finish: impl Fn(T) -> Result<Part> + Clone + Send + 'static,
) -> Vec<Part> {
    let shares = Arc::new(LazyLock::new(|| prepare().map(Mutex::new)));
    let part = |_| {
        let (shares, finish) = (shares.clone(), finish.clone());
        lazy(move || {
            let share = shares.as_ref().as_ref().map_err(Fault::clone)?.lock().pop();
            Ok(share.map(finish).transpose()?.into_iter().flatten())
        })
    };
    (0..count).map(part).collect()
}

impl Job {
    pub fn schema(&self, columns: &[Column]) -> SchemaRef {
        let types = columns.iter().map(|it| arrow_type(self.query.type_of(*it)));
        Arc::new(Schema::new(Vec::from_iter(
            types.enumerate().map(|(place, it)| Field::new(place.to_string(), it, true)),
        )))
    }

    /// Works on every part at once. One of them has this thread.
    pub fn on_each<T: Send>(&self, mut parts: Vec<Part>, work: impl Fn(Part) -> Result<T> + Sync) -> Result<Vec<T>> {
        let (last, work) = (parts.pop(), &work);
        thread::scope(|scope| {
            let start = |part| self.thread().spawn_scoped(scope, || self.work(|| work(part)));
            let others = parts.into_iter().map(start).collect::<std::io::Result<Vec<_>>>();
            let others = others.map_err(|error| self.fail(no_thread(error)))?;
            let own = last.map(|part| work(part).map_err(|fault| self.fail(fault)));
            others.into_iter().map(|it| it.join().unwrap_or(Err(Fault::Cancelled))).chain(own).collect()
        })
    }

    fn thread(&self) -> thread::Builder {
        thread::Builder::new().name("query".into()).stack_size(2 * self.stack)
    }
}

fn no_thread(error: std::io::Error) -> Fault {
    Fault::Failed(format!("cannot start a thread for the query: {error}"))
}

impl Flow {
    pub fn schema(&self) -> SchemaRef {
        self.job.schema(&self.columns)
    }

    /// `start` makes each part's own step, which may keep a state.
    pub fn map<S>(self, columns: Vec<Column>, mut start: impl FnMut() -> S) -> Self
    where
        S: FnMut(Batch) -> Result<Batch> + Send + 'static,
    {
        let parts = self.parts.into_iter().map(|part| {
            let mut step = start();
            Box::new(part.map(move |batch| step(batch?)).filter(|it| !matches!(it, Ok(Batch { rows: 0, .. })))) as Part
        });
        Self { parts: parts.collect(), columns, job: self.job }
    }

    pub fn project(self, columns: &[Column]) -> Result<Self> {
        if columns == self.columns {
            return Ok(self);
        }
        let places = Arc::new(positions(&self.columns, columns.iter().copied())?);
        Ok(self.map(columns.to_vec(), || {
            let places = places.clone();
            move |batch| Ok(batch.project(&places))
        }))
    }

    pub fn among(&self, wanted: &Set) -> Vec<Column> {
        self.columns.iter().copied().filter(|it| wanted.has(*it)).collect()
    }

    /// As one part. Several are each pulled by a thread, which stops when nobody listens.
    pub fn gather(self) -> Part {
        let Self { job, mut parts, .. } = self;
        if parts.len() == 1 {
            return parts.swap_remove(0);
        }
        lazy(move || {
            let (sender, receiver) = mpsc::sync_channel(2 * parts.len());
            for mut part in parts {
                let (own, sender) = (job.clone(), sender.clone());
                let pull = move || {
                    while let Some(next) = own.work(|| part.next().transpose()).transpose() {
                        let is_last = next.is_err();
                        if sender.send(next).is_err() || is_last {
                            break;
                        }
                    }
                };
                job.thread().spawn(pull).map_err(no_thread)?;
            }
            Ok(receiver.into_iter())
        })
    }

    pub fn gathered(self) -> Self {
        Self { job: self.job.clone(), columns: self.columns.clone(), parts: vec![self.gather()] }
    }

    pub fn hold(self) -> Result<Arc<Held>> {
        let memory = fusion::reservation();
        let counted = |batch: Result<Batch>| batch.and_then(|it| memory.try_grow(it.bytes()).or_fault().map(|()| it));
        let batches = self.job.on_each(self.parts, |part| part.map(counted).collect::<Result<Vec<_>>>())?.concat();
        Ok(Arc::new(Held { columns: self.columns, batches, memory }))
    }
}

impl Held {
    pub fn rows(&self) -> usize {
        self.batches.iter().map(|it| it.rows).sum()
    }

    /// As one batch, which is counted too.
    pub fn whole(&self) -> Result<Option<Batch>> {
        self.memory.try_grow(self.memory.size()).or_fault()?;
        Batch::join(&self.batches)
    }
}
