//! The aggregates, each over all groups at once.

use super::batch::{bytes, own_texts};
use super::group::Groups;
use super::{Batch, Job, position, positions, sort};
use crate::kernels::{comparable, finite};
use crate::tree::{Column, Fold, Order};
use crate::{OrFault, faulty};
use arrow::array::{
    Array, ArrayRef, AsArray, Int64Array, PrimitiveArray, StringViewBuilder, UInt32Array, UInt64Array, new_null_array,
};
use arrow::compute;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type};
use arrow::row::{RowConverter, Rows, SortField};
use muslin_columnar::arrow_type;
use relational::Type;
use relational::decimal::power_of_ten;
use relational::plan::AggregateFunction;
use relational::store::{Fault, Result};
use std::sync::Arc;

pub trait Accumulator: Send {
    /// `groups` has each row's, of `count` so far.
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()>;

    fn bytes(&self) -> usize;

    fn finish(self: Box<Self>, count: usize) -> Result<ArrayRef>;
}

pub fn accumulator(job: &Job, columns: &[Column], result: Column, fold: &Fold) -> Result<Box<dyn Accumulator>> {
    use AggregateFunction::*;
    let (argument, to) = (fold.argument.map(|it| position(columns, it)).transpose()?, job.query.type_of(result));
    let ranking = |order: &[Order]| Ranking::new(job, columns, order);
    let by_value = |is_descending| Vec::from_iter(fold.argument.map(|column| Order { column, is_descending }));
    let plain: Box<dyn Accumulator> = match (&fold.function, argument) {
        (Count, _) => Box::new(Counts { argument, counts: Vec::new() }),
        (_, None) => return Err(faulty("an aggregate has no argument")),
        (Concatenate(separator), Some(argument)) => {
            let (ranking, separator) = (ranking(&fold.order)?, separator.clone());
            Box::new(Texts { argument, ranking, separator, groups: Vec::new(), bytes: 0 })
        }
        (First, Some(argument)) => Box::new(Firsts::new(argument, ranking(&fold.order)?, to)),
        (function, Some(argument)) => match numeric(function, argument, to) {
            Some(accumulator) => accumulator,
            None => Box::new(Firsts::new(argument, ranking(&by_value(*function == Max))?, to)),
        },
    };
    let Some(key) = fold.distinct else { return Ok(plain) };
    Ok(Box::new(Distinct { key: position(columns, key)?, argument, seen: Groups::default(), plain }))
}

/// The count, the mean and the sum of squared distances from it.
#[derive(Clone, Copy, Default)]
pub struct Spread(f64, f64, f64);

impl Spread {
    pub fn of(value: f64) -> Self {
        Self(1.0, value, 0.0)
    }

    pub fn with(self, other: Self) -> Self {
        let (count, distance) = (self.0 + other.0, other.1 - self.1);
        let weight = other.0 / count.max(1.0);
        Self(count, self.1 + distance * weight, self.2 + other.2 + distance * self.0 * weight * distance)
    }

    pub fn variance(self, is_sample: bool) -> Option<f64> {
        Some(self.0 - f64::from(is_sample)).filter(|it| *it > 0.0).map(|it| self.2 / it)
    }
}

/// Makes a result's array of the widest integers, floats or decimals.
pub fn narrowed<T: ArrowPrimitiveType>(values: PrimitiveArray<T>, to: Type) -> Result<ArrayRef> {
    match arrow_type(to) {
        decimal @ DataType::Decimal128(..) => Ok(Arc::new(values.with_data_type(decimal))),
        other => finite(widened(&(Arc::new(values) as ArrayRef), &other)?, to),
    }
}

pub fn widened(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    match (array.data_type(), to) {
        (DataType::Decimal128(..), _) => Ok(array.clone()),
        _ => compute::cast(array, to).or_fault(),
    }
}

fn numeric(function: &AggregateFunction, argument: usize, to: Type) -> Option<Box<dyn Accumulator>> {
    use AggregateFunction::*;
    macro_rules! folding {
        ($native:ty, $start:expr, $step:expr, $result:expr) => {
            Box::new(Folding::<$native, _, _, _> {
                argument,
                to,
                start: $start,
                step: $step,
                result: $result,
                states: Vec::new(),
                is_seen: Vec::new(),
                has_nulls: false,
                native: std::marker::PhantomData,
            })
        };
    }
    let overflow = move || Fault::Overflow(to);
    Some(match (function, arrow_type(to)) {
        (Sum, DataType::Int64) => folding!(Int64Type, 0, |sum: i128, it: i64| sum + i128::from(it), move |it: i128| {
            i64::try_from(it).map(Some).map_err(|_| overflow())
        }),
        (Sum, DataType::Float64) => folding!(Float64Type, 0.0, |sum: f64, it: f64| sum + it, whole),
        // The least number is no decimal, so it can stand for an overflow.
        (Sum, _) => folding!(
            Decimal128Type,
            0,
            |sum: i128, it: i128| sum.checked_add(it).filter(|_| sum != i128::MIN).unwrap_or(i128::MIN),
            move |it: i128| if it.unsigned_abs() < power_of_ten(38).unsigned_abs() {
                whole(it)
            } else {
                Err(overflow())
            }
        ),
        (Xor, _) => folding!(Int64Type, 0, |all: i64, it: i64| all ^ it, whole),
        (&Variance { is_sample }, _) => {
            folding!(Float64Type, Spread::default(), |all: Spread, it| all.with(Spread::of(it)), move |it: Spread| {
                Ok(it.variance(is_sample))
            })
        }
        (Min, DataType::Decimal128(..)) => folding!(Decimal128Type, i128::MAX, i128::min, whole),
        (Max, DataType::Decimal128(..)) => folding!(Decimal128Type, i128::MIN, i128::max, whole),
        (Min, it) if it.is_floating() => folding!(Float64Type, f64::MAX, f64::min, whole),
        (Max, it) if it.is_floating() => folding!(Float64Type, f64::MIN, f64::max, whole),
        (Min, it) if it.is_primitive() => folding!(Int64Type, i64::MAX, i64::min, whole),
        (Max, it) if it.is_primitive() => folding!(Int64Type, i64::MIN, i64::max, whole),
        _ => return None,
    })
}

fn whole<T>(value: T) -> Result<Option<T>> {
    Ok(Some(value))
}

struct Counts {
    argument: Option<usize>,
    counts: Vec<i64>,
}

impl Accumulator for Counts {
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()> {
        self.counts.resize(count, 0);
        match (self.argument.and_then(|it| batch.arrays[it].nulls()), &mut self.counts[..]) {
            (Some(valid), counts) => valid.valid_indices().for_each(|row| counts[groups[row]] += 1),
            (None, [only]) => *only += batch.rows as i64,
            (None, counts) => groups.iter().for_each(|group| counts[*group] += 1),
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.counts[..])
    }

    fn finish(mut self: Box<Self>, count: usize) -> Result<ArrayRef> {
        self.counts.resize(count, 0);
        Ok(Arc::new(Int64Array::from(self.counts)))
    }
}

/// A state of a fixed size for each group, which numbers of the type `T` are folded into.
struct Folding<T, State, Step, End> {
    argument: usize,
    to: Type,
    start: State,
    step: Step,
    result: End,
    states: Vec<State>,
    is_seen: Vec<bool>,
    /// Before the first null, every group has had a value.
    has_nulls: bool,
    native: std::marker::PhantomData<fn(T)>,
}

impl<T: ArrowPrimitiveType, State: Send + Copy, Step, End> Accumulator for Folding<T, State, Step, End>
where
    Step: Fn(State, T::Native) -> State + Send,
    End: Fn(State) -> Result<Option<T::Native>> + Send,
{
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()> {
        let array = widened(&batch.arrays[self.argument], &T::DATA_TYPE)?;
        self.has_nulls |= array.null_count() > 0;
        self.states.resize(count, self.start);
        self.is_seen.resize(count, !self.has_nulls);
        let (values, states) = (array.as_primitive::<T>().values(), &mut self.states[..]);
        let mut add = |group: usize, value| states[group] = (self.step)(states[group], value);
        if self.has_nulls {
            for row in (0..batch.rows).filter(|row| array.nulls().is_none_or(|it| it.is_valid(*row))) {
                add(groups[row], values[row]);
                self.is_seen[groups[row]] = true;
            }
        } else {
            groups.iter().zip(values).for_each(|(group, value)| add(*group, *value));
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.states[..]) + self.is_seen.len()
    }

    fn finish(self: Box<Self>, count: usize) -> Result<ArrayRef> {
        let (mut values, mut is_valid) = (vec![T::Native::default(); count], self.is_seen);
        is_valid.resize(count, false);
        for ((state, value), is_valid) in self.states.into_iter().zip(&mut values).zip(&mut is_valid).filter(|it| *it.1)
        {
            let result = (self.result)(state)?;
            (*value, *is_valid) = (result.unwrap_or_default(), result.is_some());
        }
        let nulls = is_valid.contains(&false).then(|| is_valid.into());
        narrowed(PrimitiveArray::<T>::new(values.into(), nulls), self.to)
    }
}

/// Gives rows bytes that compare in an order.
struct Ranking {
    keys: Vec<usize>,
    converter: RowConverter,
}

impl Ranking {
    fn new(job: &Job, columns: &[Column], order: &[Order]) -> Result<Self> {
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

struct Firsts {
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
    fn new(argument: usize, ranking: Ranking, to: Type) -> Self {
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

struct Texts {
    argument: usize,
    ranking: Ranking,
    separator: String,
    /// Each text with its rank.
    groups: Vec<Vec<(Vec<u8>, String)>>,
    bytes: usize,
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

/// Hands on only the first row of each key in each group.
struct Distinct {
    key: usize,
    argument: Option<usize>,
    seen: Groups,
    plain: Box<dyn Accumulator>,
}

impl Accumulator for Distinct {
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()> {
        // A row with no argument must not use up its key.
        let valid = self.argument.and_then(|it| batch.arrays[it].nulls()).cloned();
        let owners = UInt64Array::new(groups.iter().map(|it| *it as u64).collect(), valid);
        let keys = Batch { arrays: vec![Arc::new(owners), batch.arrays[self.key].clone()], rows: batch.rows };
        let rows = self.seen.add_new(&keys)?;
        self.plain.add(&batch.take(&rows)?, &Vec::from_iter(rows.values().iter().map(|it| groups[*it as usize])), count)
    }

    fn bytes(&self) -> usize {
        self.seen.bytes() + self.plain.bytes()
    }

    fn finish(self: Box<Self>, count: usize) -> Result<ArrayRef> {
        self.plain.finish(count)
    }
}
