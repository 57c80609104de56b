//! Where rows come from: tables, constants, shared rows and recursions.

use super::batch::BATCH_ROWS;
use super::flow::{Flow, Held, Part, lazy};
use super::lower::{lower, lower_in_order};
use super::{Batch, Run, fusion, positions};
use crate::tree::{Column, Node, Op, Origin, Recursive, Step};
use crate::{OrFault, faulty};
use arrow::array::Int64Array;
use muslin_columnar::{Source, arrow_type};
use parking_lot::Mutex;
use relational::Type;
use relational::plan::Field;
use relational::store::{Fault, Result};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

type Opening = Box<dyn FnOnce() -> Result<Vec<Part>> + Send>;

pub fn read(run: &Arc<Run>, origin: &Origin, columns: Vec<(Column, usize)>, count: usize) -> Result<Flow> {
    let (columns, places): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let open: Opening = match origin {
        Origin::Table(source, fields) => {
            let wanted = places.iter().zip(&columns).map(|(place, it)| (fields[*place], run.job.query.type_of(*it)));
            let (source, wanted) = (source.clone(), Vec::from_iter(wanted));
            Box::new(move || scan(&*source, &wanted))
        }
        Origin::Values(batch) => {
            let batch = batch.project(&places);
            Box::new(move || Ok(vec![Box::new(batch.pieces().map(Ok))]))
        }
        &Origin::Series(count) => {
            let batch = move |start: u64| {
                let end = count.min(start.saturating_add(BATCH_ROWS as u64));
                let numbers = |_| Arc::new(Int64Array::from_iter_values((start..end).map(u64::cast_signed))) as _;
                Ok(Batch { arrays: places.iter().map(numbers).collect(), rows: (end - start) as usize })
            };
            Box::new(move || Ok(vec![Box::new((0..count).step_by(BATCH_ROWS).map(batch))]))
        }
        &Origin::Shared(index) => {
            let run = run.clone();
            Box::new(move || reread(run.shared(index)?, places))
        }
        Origin::Previous(name) => {
            let held =
                run.previous.iter().rfind(|it| it.0 == *name).ok_or_else(|| faulty("no recursion is running"))?;
            let held = held.1.clone();
            Box::new(move || reread(held, places))
        }
    };
    Ok(Flow { job: run.job.clone(), columns, parts: divide(run, open, count) })
}

fn scan(source: &dyn Source, columns: &[(Field, Type)]) -> Result<Vec<Part>> {
    let types = Arc::new(Vec::from_iter(columns.iter().map(|it| arrow_type(it.1))));
    let parts = source.scan(columns)?.into_iter().map(|batches| {
        let types = types.clone();
        let checked = batches.map(move |batch| {
            let batch = Batch::from(batch?);
            let fits = batch.arrays.iter().map(|it| it.data_type()).eq(types.iter());
            if fits { Ok(batch) } else { Err(faulty("a table's columns have other types than its scan")) }
        });
        Box::new(checked.flat_map(|batch| {
            let (batch, fault) = batch.map_or_else(|fault| (None, Some(Err(fault))), |batch| (Some(batch), None));
            batch.into_iter().flat_map(Batch::pieces).map(Ok).chain(fault)
        })) as Part
    });
    Ok(parts.collect())
}

fn reread(held: Arc<Held>, columns: Vec<Column>) -> Result<Vec<Part>> {
    let places = positions(&held.columns, columns)?;
    Ok(vec![Box::new((0..held.batches.len()).map(move |index| Ok(held.batches[index].project(&places))))])
}

/// Each reader takes the next stretch that nobody has, and when none is left it helps with the others.
fn divide(run: &Run, open: Opening, count: usize) -> Vec<Part> {
    let stretches =
        LazyLock::new(|| Ok::<_, Fault>(Vec::from_iter(open()?.into_iter().map(|it| Mutex::new(it.fuse())))));
    let shared = Arc::new((stretches, AtomicUsize::new(0), run.job.clone()));
    let reader = |_| {
        let (shared, mut turn, mut helped) = (shared.clone(), None, 0..0);
        let mut next = move || {
            let (stretches, taken, job) = &*shared;
            job.check()?;
            let stretches = stretches.as_ref().map_err(Fault::clone)?;
            loop {
                if let Some(batch) = turn.and_then(|it: usize| stretches[it].lock().next()) {
                    return batch.map(Some);
                }
                let free = taken.fetch_add(1, Ordering::Relaxed);
                if free >= stretches.len() && helped.end == 0 {
                    helped = 0..stretches.len();
                }
                turn = if free < stretches.len() { Some(free) } else { helped.next() };
                if turn.is_none() {
                    return Ok(None);
                }
            }
        };
        Box::new(std::iter::from_fn(move || next().transpose())) as Part
    };
    (0..count).map(reader).collect()
}

/// A round's rows are handed on as they come, so a limit ends a recursion that would not end.
pub fn recursion(run: &Arc<Run>, Recursive { name, columns, seed, step }: Recursive) -> Result<Flow> {
    let mut is_stale = Vec::new();
    for shared in &run.job.query.shared {
        is_stale.push(reads(&shared.node, name, &is_stale));
    }
    let mut round = lower_in_order(run, seed.0, &seed.1.iter().copied().collect())?.project(&seed.1)?.gather();
    let (outer, names) = (run.clone(), columns.clone());
    let fresh = move || Held { columns: names.clone(), batches: Vec::new(), memory: fusion::reservation() };
    let mut held = fresh();
    let mut next = move || loop {
        if let Some(batch) = round.next().transpose()? {
            held.memory.try_grow(batch.bytes()).or_fault()?;
            held.batches.push(batch.clone());
            return Ok(Some(batch));
        }
        if held.batches.is_empty() {
            return Ok(None);
        }
        let shared = outer
            .shared
            .iter()
            .zip(&is_stale)
            .map(|(it, is_stale)| if *is_stale { Arc::default() } else { it.clone() });
        let previous = [&outer.previous[..], &[(name, Arc::new(std::mem::replace(&mut held, fresh())))]].concat();
        let run = Arc::new(Run { job: outer.job.clone(), shared: shared.collect(), previous });
        round = lower(&run, step.0.clone(), &step.1.iter().copied().collect(), Vec::new())?.project(&step.1)?.gather();
    };
    let part = lazy(move || Ok(std::iter::from_fn(move || next().transpose()).fuse()));
    Ok(Flow { job: run.job.clone(), columns, parts: vec![part] })
}

/// Whether it depends on that recursion's round before, given which of the earlier shared rows do.
fn reads(node: &Node, name: Column, is_stale: &[bool]) -> bool {
    node.any(&|node| match node {
        Node::Read(Origin::Previous(of), _) => *of == name,
        Node::Read(Origin::Shared(index), _) | Node::Step(_, Step::Gate(index)) => is_stale[*index],
        _ => node.exprs().iter().any(|it| it.any(&|it| matches!(it.op, Op::Once { shared, .. } if is_stale[shared]))),
    })
}
