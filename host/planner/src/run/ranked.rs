//! The aggregates that put a group's rows in an order.

use super::accumulate::Accumulator;
use super::batch::{bytes, own_texts};
use super::{Batch, Job, positions, sort};
use crate::OrFault;
use crate::kernels::comparable;
use crate::tree::{Column, Order};
use arrow::array::{Array, ArrayRef, AsArray, StringViewBuilder, UInt32Array, new_null_array};
use arrow::compute;
use arrow::row::{RowConverter, Rows, SortField};
use muslin_columnar::arrow_type;
use relational::Type;
use relational::store::{Fault, Result};
use std::sync::Arc;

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

pub struct Firsts {
    argument: usize,
    ranking: Ranking,
    /// The values that were once first, after a null.
    chunks: Vec<ArrayRef>,
    /// Each group's chunk and place in it.
    places: Vec<(usize, usize)>,
    ranks: Vec<Vec<u8>>,
    bytes: usize,
}

impl Firsts {
    pub fn new(argument: usize, ranking: Ranking, to: Type) -> Self {
        let chunks = vec![new_null_array(&arrow_type(to), 1)];
        Self { argument, ranking, chunks, places: Vec::new(), ranks: Vec::new(), bytes: 0 }
    }
}

impl Accumulator for Firsts {
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()> {
        let (values, ranks, mut rows) = (&batch.arrays[self.argument], self.ranking.ranks(batch)?, Vec::new());
        let (valid, chunk) = (values.nulls(), self.chunks.len());
        self.places.resize(count, (0, 0));
        self.ranks.resize(if ranks.is_some() { count } else { 0 }, Vec::new());
        for (row, group) in groups.iter().enumerate().filter(|it| valid.is_none_or(|valid| valid.is_valid(it.0))) {
            let place = &mut self.places[*group];
            match ranks.as_ref().map(|it| it.row(row).data()) {
                Some(rank) if place.0 == 0 || rank < &self.ranks[*group][..] => {
                    rank.clone_into(&mut self.ranks[*group])
                }
                None if place.0 == 0 => {}
                _ => continue,
            }
            if place.0 != chunk {
                *place = (chunk, rows.len());
                rows.push(0);
            }
            rows[place.1] = row as u32;
        }
        if !rows.is_empty() {
            let firsts = own_texts(&compute::take(values, &UInt32Array::from(rows), None).or_fault()?);
            self.bytes += bytes(&firsts) * if ranks.is_some() { 2 } else { 1 };
            self.chunks.push(firsts);
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.bytes + size_of_val(&self.places[..]) + size_of_val(&self.ranks[..])
    }

    fn finish(mut self: Box<Self>, count: usize) -> Result<ArrayRef> {
        self.places.resize(count, (0, 0));
        compute::interleave(&Vec::from_iter(self.chunks.iter().map(|it| &**it)), &self.places).or_fault()
    }
}

pub struct Texts {
    argument: usize,
    ranking: Ranking,
    separator: String,
    /// Each text with its rank.
    groups: Vec<Vec<(Vec<u8>, String)>>,
    bytes: usize,
}

impl Texts {
    pub fn new(argument: usize, ranking: Ranking, separator: &str) -> Self {
        Self { argument, ranking, separator: separator.into(), groups: Vec::new(), bytes: 0 }
    }
}

impl Accumulator for Texts {
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()> {
        self.groups.resize(count, Vec::new());
        let ranks = self.ranking.ranks(batch)?;
        for (row, text) in batch.arrays[self.argument].as_string_view().iter().enumerate() {
            let Some(text) = text else { continue };
            let entry = (ranks.as_ref().map_or(&[][..], |it| it.row(row).data()).to_vec(), text.to_owned());
            self.bytes += size_of_val(&entry) + entry.0.len() + 2 * text.len() + self.separator.len();
            self.groups[groups[row]].push(entry);
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.bytes + size_of_val(&self.groups[..])
    }

    fn finish(mut self: Box<Self>, count: usize) -> Result<ArrayRef> {
        self.groups.resize(count, Vec::new());
        let mut joined = StringViewBuilder::with_capacity(count);
        for mut entries in self.groups {
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            match Vec::from_iter(entries.into_iter().map(|it| it.1)) {
                texts if texts.is_empty() => joined.append_null(),
                texts => {
                    joined.try_append_value(texts.join(&self.separator)).map_err(|_| Fault::Overflow(Type::Text))?
                }
            }
        }
        Ok(Arc::new(joined.finish()))
    }
}
