//! The aggregates that put a group's rows in an order.

use super::accumulate::Accumulator;
use super::batch::own_texts;
use super::{Batch, Job, positions, sort};
use crate::OrFault;
use crate::kernels::comparable;
use crate::tree::{Column, Order};
use arrow::array::{Array, ArrayRef, AsArray, BinaryViewBuilder, PrimitiveArray, new_null_array};
use arrow::compute;
use arrow::datatypes::ArrowNativeTypeOp;
use arrow::datatypes::ArrowPrimitiveType;
use arrow::row::{RowConverter, Rows, SortField};
use muslin_columnar::arrow_type;
use relational::Type;
use relational::plan::QUANTILE_SCALE;
use relational::store::{Fault, Result};
use std::sync::Arc;

/// Batches that hold a first row are kept whole, until they have this many rows more than there are groups.
const MAX_SPARE_ROWS: usize = 1 << 18;

/// Gives rows bytes that compare in an order.
pub struct Ranking {
    keys: Vec<usize>,
    converter: RowConverter,
}

impl Ranking {
    pub fn new(job: &Job, columns: &[Column], order: &[Order]) -> Result<Self> {
        let form = |it: &Order| comparable(&new_null_array(&arrow_type(job.query.type_of(it.column)), 0));
        let fields =
            order.iter().map(|it| SortField::new_with_options(form(it).data_type().clone(), sort::options(it)));
        let converter = RowConverter::new(fields.collect()).or_fault()?;
        Ok(Self { keys: positions(columns, order.iter().map(|it| it.column))?, converter })
    }

    /// `None` if there is no order.
    fn ranks(&self, batch: &Batch) -> Result<Option<Rows>> {
        let keys = Vec::from_iter(self.keys.iter().map(|it| comparable(&batch.arrays[*it])));
        (!keys.is_empty()).then(|| self.converter.convert_columns(&keys).or_fault()).transpose()
    }
}

/// Some columns of each group's first row.
pub struct Firsts {
    arguments: Vec<usize>,
    /// Whether rows are passed over where the first argument is null.
    skips_nulls: bool,
    ranking: Ranking,
    /// A row of nulls, and then the batches that have had a first row.
    chunks: Vec<Batch>,
    /// Each group's chunk and place in it.
    places: Vec<(usize, usize)>,
    ranks: Vec<Vec<u8>>,
    held_rows: usize,
    held_bytes: usize,
}

impl Firsts {
    pub fn new(arguments: Vec<(usize, Type)>, skips_nulls: bool, ranking: Ranking) -> Self {
        let nulls = arguments.iter().map(|it| new_null_array(&arrow_type(it.1), 1)).collect();
        let (chunks, arguments) = (vec![Batch { arrays: nulls, rows: 1 }], arguments.iter().map(|it| it.0).collect());
        let (places, ranks) = Default::default();
        Self { arguments, skips_nulls, ranking, chunks, places, ranks, held_rows: 0, held_bytes: 0 }
    }

    fn gathered(&self) -> Result<Vec<ArrayRef>> {
        let column = |index: usize| {
            let chunks = Vec::from_iter(self.chunks.iter().map(|it| it.arrays[index].as_ref()));
            Ok(own_texts(&compute::interleave(&chunks, &self.places).or_fault()?))
        };
        (0..self.arguments.len()).map(column).collect()
    }

    fn hold(&mut self, chunk: Batch) {
        self.held_rows += chunk.rows;
        self.held_bytes += chunk.bytes();
        self.chunks.push(chunk);
    }
}

impl Accumulator for Firsts {
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()> {
        let (values, ranks, chunk) = (batch.project(&self.arguments), self.ranking.ranks(batch)?, self.chunks.len());
        let (valid, mut is_used) = (values.arrays[0].nulls().filter(|_| self.skips_nulls), false);
        self.places.resize(count, (0, 0));
        self.ranks.resize(if ranks.is_some() { count } else { 0 }, Vec::new());
        // From the end, since the last of rows in time order is most often the one that is wanted.
        for (row, group) in groups.iter().enumerate().rev().filter(|it| valid.is_none_or(|valid| valid.is_valid(it.0)))
        {
            let place = &mut self.places[*group];
            if let Some(ranks) = &ranks {
                let (rank, best) = (ranks.row(row).data(), &mut self.ranks[*group]);
                match rank.cmp(best) {
                    order if place.0 == 0 || order.is_lt() => rank.clone_into(best),
                    order if order.is_eq() && place.0 == chunk => {}
                    _ => continue,
                }
            } else if place.0 != 0 && place.0 != chunk {
                continue;
            }
            (*place, is_used) = ((chunk, row), true);
        }
        if is_used {
            self.hold(values);
        }
        if self.held_rows > 4 * count + MAX_SPARE_ROWS {
            let arrays = self.gathered()?;
            self.places.iter_mut().enumerate().filter(|it| it.1.0 != 0).for_each(|(group, place)| *place = (1, group));
            self.chunks.truncate(1);
            (self.held_rows, self.held_bytes) = (0, 0);
            self.hold(Batch { arrays, rows: count });
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        let rank_bytes = self.ranks.first().map_or(0, |it| size_of_val(it) + it.len());
        self.held_bytes + size_of_val(&self.places[..]) + self.ranks.len() * rank_bytes
    }

    fn finish(mut self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>> {
        self.places.resize(count, (0, 0));
        self.gathered()
    }
}

/// Each group's texts or bytes, one after another.
pub struct Joined {
    argument: usize,
    to: Type,
    ranking: Ranking,
    separator: Vec<u8>,
    /// Every value, after its rank.
    buffer: Vec<u8>,
    /// Where in that each of a group's ranks starts, where its value does, and where that ends.
    groups: Vec<Vec<[usize; 3]>>,
    entries: usize,
}

impl Joined {
    pub fn new(argument: usize, to: Type, ranking: Ranking, separator: &str) -> Self {
        Self { argument, to, ranking, separator: separator.into(), buffer: Vec::new(), groups: Vec::new(), entries: 0 }
    }
}

impl Accumulator for Joined {
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()> {
        self.groups.resize(count, Vec::new());
        let ranks = self.ranking.ranks(batch)?;
        let values = compute::cast(&batch.arrays[self.argument], &arrow_type(Type::Binary)).or_fault()?;
        for (row, value) in values.as_binary_view().iter().enumerate() {
            let Some(value) = value else { continue };
            let (start, rank) = (self.buffer.len(), ranks.as_ref().map_or(&[][..], |it| it.row(row).data()));
            self.buffer.extend_from_slice(rank);
            self.buffer.extend_from_slice(value);
            self.groups[groups[row]].push([start, start + rank.len(), self.buffer.len()]);
            self.entries += 1;
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        let entry_bytes = size_of::<[usize; 3]>() + self.separator.len();
        2 * self.buffer.len() + self.entries * entry_bytes + size_of_val(&self.groups[..])
    }

    fn finish(mut self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>> {
        self.groups.resize(count, Vec::new());
        let (mut joined, buffer) = (BinaryViewBuilder::with_capacity(count), &self.buffer);
        for mut entries in self.groups {
            entries.sort_by_key(|it| &buffer[it[0]..it[1]]);
            match Vec::from_iter(entries.iter().map(|it| &buffer[it[1]..it[2]])) {
                values if values.is_empty() => joined.append_null(),
                values => {
                    joined.try_append_value(values.join(&self.separator[..])).or(Err(Fault::Overflow(self.to)))?
                }
            }
        }
        Ok(vec![compute::cast(&joined.finish(), &arrow_type(self.to)).or_fault()?])
    }
}

/// Several quantiles of one column, which is held once.
pub struct Quantiles<T: ArrowPrimitiveType> {
    argument: usize,
    shares: Vec<u32>,
    groups: Vec<Vec<T::Native>>,
    rows: usize,
}

impl<T: ArrowPrimitiveType> Quantiles<T> {
    pub fn new(argument: usize, shares: Vec<u32>) -> Self {
        Self { argument, shares, groups: Vec::new(), rows: 0 }
    }
}

impl<T: ArrowPrimitiveType> Accumulator for Quantiles<T> {
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()> {
        self.groups.resize(count, Vec::new());
        self.rows += batch.rows;
        let values = batch.arrays[self.argument].as_primitive::<T>();
        groups.iter().zip(values).for_each(|(group, value)| self.groups[*group].extend(value));
        Ok(())
    }

    fn bytes(&self) -> usize {
        2 * self.rows * size_of::<T::Native>() + size_of_val(&self.groups[..])
    }

    fn finish(mut self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>> {
        self.groups.resize(count, Vec::new());
        let column = |share: &u32| {
            let quantile = |values: &mut Vec<T::Native>| {
                let rank = (values.len() as u128 * u128::from(*share)).div_ceil(QUANTILE_SCALE.into()) as usize;
                let index = rank.saturating_sub(1).min(values.len().checked_sub(1)?);
                Some(*values.select_nth_unstable_by(index, |a, b| a.compare(*b)).1)
            };
            Arc::new(PrimitiveArray::<T>::from_iter(self.groups.iter_mut().map(quantile))) as ArrayRef
        };
        Ok(self.shares.iter().map(column).collect())
    }
}
