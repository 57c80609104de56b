//! Grouping, on DataFusion's tables of groups.
//!
//! Threads each group their own rows, and then deal their results out by key to be grouped again. Where results cannot
//! be combined, the rows themselves are dealt out.

use super::accumulate::{Accumulator, accumulator, are_shared};
use super::batch::BATCH_ROWS;
use super::dense::Dense;
use super::flow::{Flow, Part, after, lazy};
use super::recent::{MOST_GROUPS, Recent};
use super::{Batch, Job, fusion, positions};
use crate::OrFault;
use crate::kernels::comparable;
use crate::tree::{Column, Fold};
use arrow::array::{ArrayRef, Int64Array, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp;
use arrow::datatypes::{Field, Schema};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::logical_expr::EmitTo;
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use relational::plan::AggregateFunction;
use relational::store::Result;
use std::sync::Arc;

/// Numbers keys from 0 as they come.
#[derive(Default)]
pub struct Groups {
    /// With no keys there is none, and one group.
    table: Option<Box<dyn GroupValues>>,
    /// Of the last batch's rows.
    pub numbers: Vec<usize>,
    /// From when many rows have made few groups, for as long as it knows most keys.
    recent: Option<Recent>,
    rows: usize,
    /// How many batches in a row it has mostly not known.
    misses: usize,
}

impl Groups {
    pub fn add(&mut self, keys: &Batch) -> Result<()> {
        if keys.arrays.is_empty() {
            self.numbers.resize(keys.rows, 0);
            return Ok(());
        }
        let table = match &mut self.table {
            Some(table) => table,
            None => {
                let fields = Vec::from_iter(keys.arrays.iter().map(|it| Field::new("", it.data_type().clone(), true)));
                let hashed = new_group_values(Arc::new(Schema::new(fields)), &GroupOrdering::None).or_fault()?;
                self.table.insert(match Dense::suits(&keys.arrays) {
                    true => Box::new(Dense::new(keys.arrays[0].data_type().clone(), hashed)),
                    false => hashed,
                })
            }
        };
        let plain = |it: &ArrayRef| if it.data_type().is_floating() { comparable(it) } else { it.clone() };
        let arrays = Vec::from_iter(keys.arrays.iter().map(plain));
        let Some(changes) = runs(&arrays)? else {
            let is_worthwhile =
                self.rows >= 4 * BATCH_ROWS && table.len() <= MOST_GROUPS && self.misses < 4 && !Dense::suits(&arrays);
            self.rows += keys.rows;
            self.recent = is_worthwhile.then(|| self.recent.take().or_else(|| Recent::new(&arrays))).flatten();
            let mut intern = |keys: &[ArrayRef], numbers: &mut Vec<usize>| table.intern(keys, numbers).or_fault();
            let Some(recent) = &mut self.recent else { return intern(&arrays, &mut self.numbers) };
            let unknown = recent.number(&Batch { arrays, rows: keys.rows }, &mut self.numbers, intern)?;
            self.misses = if 2 * unknown > keys.rows { self.misses + 1 } else { 0 };
            return Ok(());
        };
        let (starts, mut numbers) = ([0].into_iter().chain(changes.set_indices_u32().map(|it| it + 1)), Vec::new());
        let starts = Batch { arrays, rows: keys.rows }.take(&UInt32Array::from(Vec::from_iter(starts)))?;
        table.intern(&starts.arrays, &mut numbers).or_fault()?;
        self.numbers.clear();
        if 16 * numbers.len() < keys.rows {
            let ends = changes.set_indices().map(|it| it + 1).chain([keys.rows]);
            ends.zip(numbers).for_each(|(end, number)| self.numbers.resize(end, number));
            return Ok(());
        }
        let mut run = 0;
        self.numbers.extend([false].into_iter().chain(&changes).map(|is_new| {
            run += usize::from(is_new);
            numbers[run]
        }));
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.table.as_ref().map_or(1, |it| it.len())
    }

    pub fn bytes(&self) -> usize {
        self.table.as_ref().map_or(0, |it| it.size())
    }

    /// Adds the keys, and gives the rows that are the first of their groups.
    pub fn add_new(&mut self, keys: &Batch) -> Result<UInt32Array> {
        let known = self.table.as_ref().map_or(0, |it| it.len());
        self.add(keys)?;
        let mut is_new = vec![true; self.count() - known];
        let is_first = |row: &u32| {
            self.numbers[*row as usize].checked_sub(known).is_some_and(|it| std::mem::take(&mut is_new[it]))
        };
        Ok(UInt32Array::from_iter_values(Vec::from_iter((0..keys.rows as u32).filter(is_first))))
    }
}

/// Which rows differ from the next, if few of the first ones do. Tables are often in the order of some key.
fn runs(keys: &[ArrayRef]) -> Result<Option<BooleanBuffer>> {
    const SAMPLE_ROWS: usize = 256;
    let changes = |rows| {
        keys.iter().try_fold(BooleanBuffer::new_unset(rows), |changes, key| {
            Ok(&changes | cmp::distinct(&key.slice(0, rows), &key.slice(1, rows)).or_fault()?.values())
        })
    };
    let are_long = keys[0].len() > 4 * SAMPLE_ROWS && changes(SAMPLE_ROWS)?.count_set_bits() < SAMPLE_ROWS / 3;
    are_long.then(|| changes(keys[0].len() - 1)).transpose()
}

/// The first row of each distinct key, and for every row which of those it is like.
pub fn deduplicate(keys: &[ArrayRef]) -> Result<(UInt32Array, UInt32Array)> {
    let mut groups = Groups::default();
    let firsts = groups.add_new(&Batch { arrays: keys.to_vec(), rows: keys[0].len() })?;
    let mut places = vec![0; firsts.len()];
    firsts.values().iter().zip(0..).for_each(|(row, place)| places[groups.numbers[*row as usize]] = place);
    Ok((firsts, UInt32Array::from_iter_values(groups.numbers.iter().map(|it| places[*it]))))
}

pub fn hashes(keys: &[ArrayRef]) -> Result<Vec<u64>> {
    let mut hashes = vec![0; keys[0].len()];
    create_hashes(keys, &RandomState::with_seed(1), &mut hashes).or_fault()?;
    // Their low bits are weak, and the tables that the rows go to use the same function.
    hashes.iter_mut().for_each(|it| *it = it.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32));
    Ok(hashes)
}

/// As many parts, with all the rows of a key in one.
pub fn deal(input: Flow, keys: &[Column]) -> Result<Flow> {
    if input.parts.len() == 1 || keys.is_empty() {
        return Ok(input.gathered());
    }
    let (keys, count, job) = (positions(&input.columns, keys.iter().copied())?, input.parts.len(), input.job.clone());
    let prepare = move || {
        let memory = Arc::new(fusion::reservation());
        let dealt = job.on_each(input.parts, |part| {
            let mut hands = vec![Vec::new(); count];
            for batch in part {
                let (batch, mut rows) = (batch?, vec![Vec::new(); count]);
                memory.try_grow(batch.bytes()).or_fault()?;
                let hashes = hashes(&Vec::from_iter(keys.iter().map(|it| comparable(&batch.arrays[*it]))))?;
                let hand = |hash: u64| ((u64::from(hash as u32) * count as u64) >> 32) as usize;
                hashes.into_iter().zip(0..).for_each(|(hash, row)| rows[hand(hash)].push(row));
                for (hand, rows) in hands.iter_mut().zip(rows).filter(|it| !it.1.is_empty()) {
                    hand.push(batch.take(&UInt32Array::from(rows))?);
                }
            }
            Ok(hands)
        })?;
        let mut hands = vec![(Vec::new(), memory, job); count];
        dealt.into_iter().for_each(|own| hands.iter_mut().zip(own).for_each(|(hand, own)| hand.0.extend(own)));
        Ok(hands)
    };
    let parts = after(count, prepare, |(batches, memory, job): (Vec<Batch>, _, Arc<Job>)| {
        Ok(Box::new(batches.into_iter().map(move |it| (&memory, job.check()).1.map(|()| it))) as Part)
    });
    Ok(Flow { job: input.job, columns: input.columns, parts })
}

pub fn group(input: Flow, keys: &[(Column, Column)], mut folds: Vec<(Column, Fold)>) -> Result<Flow> {
    let (own, given): (Vec<_>, Vec<_>) = keys.iter().copied().unzip();
    let pick = folds.iter().map(|it| &it.1).find(|it| it.function == AggregateFunction::Pick).cloned();
    let again = folds.iter().map(|(column, fold)| Some((*column, combining(*column, fold, pick.as_ref())?)));
    let Some(again) = again.collect::<Option<Vec<_>>>().filter(|_| input.parts.len() > 1) else {
        return group_parts(deal(input, &given)?, &own, &given, folds);
    };
    // A picked row is ranked again, so it brings the columns of its order along, under their own names.
    if let Some(pick) = pick {
        folds.extend(pick.order.iter().map(|it| (it.column, Fold { argument: Some(it.column), ..pick.clone() })));
    }
    group_parts(deal(group_parts(input, &own, &given, folds)?, &own)?, &own, &own, again)
}

/// What makes one result of the several in `column`.
fn combining(column: Column, fold: &Fold, first_pick: Option<&Fold>) -> Option<Fold> {
    use AggregateFunction::*;
    let function = match fold.function {
        _ if fold.distinct.is_some() => return None,
        Pick if are_shared(fold, first_pick?) => Pick,
        _ if !fold.order.is_empty() => return None,
        Count | Sum => Sum,
        Total | Min | Max | First | Xor => fold.function.clone(),
        Pick | Quantile(_) | Concatenate(_) | Variance { .. } => return None,
    };
    Some(Fold { order: fold.order.clone(), ..Fold::of(function, Some(column)) })
}

fn group_parts(input: Flow, own: &[Column], given: &[Column], folds: Vec<(Column, Fold)>) -> Result<Flow> {
    let (keys, mut sets) = (positions(&input.columns, given.iter().copied())?, Vec::<Vec<(Column, Fold)>>::new());
    for fold in folds {
        match sets.iter_mut().find(|set| are_shared(&set[0].1, &fold.1)) {
            Some(set) => set.push(fold),
            None => sets.push(vec![fold]),
        }
    }
    let parts = input.parts.into_iter().map(|part| {
        let accumulators = sets.iter().map(|set| accumulator(&input.job, &input.columns, set));
        let (job, keys, accumulators) = (input.job.clone(), keys.clone(), accumulators.collect::<Result<_>>()?);
        Ok(lazy(move || group_part(job, part, &keys, accumulators)))
    });
    let (parts, results) = (parts.collect::<Result<_>>()?, sets.iter().flatten().map(|it| it.0));
    Ok(Flow { columns: own.iter().copied().chain(results).collect(), parts, job: input.job })
}

fn group_part(job: Arc<Job>, part: Part, keys: &[usize], mut accumulators: Vec<Box<dyn Accumulator>>) -> Result<Part> {
    let (mut groups, memory) = (Groups::default(), fusion::reservation());
    for batch in part {
        let batch = batch?;
        groups.add(&batch.project(keys))?;
        accumulators.iter_mut().try_for_each(|it| it.add(&batch, &groups.numbers, groups.count()))?;
        memory.try_resize(groups.bytes() + accumulators.iter().map(|it| it.bytes()).sum::<usize>()).or_fault()?;
    }
    let rows = groups.count();
    let mut arrays = match groups.table {
        Some(mut table) => table.emit(EmitTo::All).or_fault()?,
        None if keys.is_empty() => Vec::new(),
        None => return Ok(Box::new(std::iter::empty())),
    };
    for accumulator in accumulators {
        arrays.extend(accumulator.finish(rows)?);
    }
    Ok(Box::new(Batch { arrays, rows }.pieces().map(move |it| (&memory, job.check()).1.map(|()| it))))
}

pub fn number(input: Flow, partition: &[Column], column: Column) -> Result<Flow> {
    let keys = positions(&input.columns, partition.iter().copied())?;
    let columns = [&input.columns[..], &[column]].concat();
    Ok(input.gathered().map(columns, || {
        let (keys, mut groups, mut counts, memory) =
            (keys.clone(), Groups::default(), Vec::new(), fusion::reservation());
        move |mut batch: Batch| {
            groups.add(&batch.project(&keys))?;
            counts.resize(groups.count(), 0);
            memory.try_resize(groups.bytes() + size_of_val(&counts[..])).or_fault()?;
            let numbers = groups.numbers.iter().map(|group| {
                counts[*group] += 1;
                counts[*group]
            });
            batch.arrays.push(Arc::new(Int64Array::from_iter_values(numbers)));
            Ok(batch)
        }
    }))
}
