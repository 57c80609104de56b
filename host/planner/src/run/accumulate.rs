//! The aggregates, each over all groups at once.

use super::distinct::Distinct;
use super::ranked::{Firsts, Joined, Quantiles, Ranking};
use super::{Batch, Job, position};
use crate::tree::{Column, Fold, Order};
use crate::{OrFault, faulty};
use arrow::array::{Array, ArrayRef, AsArray, Int64Array, PrimitiveArray};
use arrow::compute;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type};
use muslin_columnar::arrow_type;
use relational::Type;
use relational::decimal::power_of_ten;
use relational::lenient;
use relational::plan::AggregateFunction;
use relational::store::{Fault, Result};
use std::sync::Arc;

pub trait Accumulator: Send {
    /// `groups` has each row's, of `count` so far.
    fn add(&mut self, batch: &Batch, groups: &[usize], count: usize) -> Result<()>;

    fn bytes(&self) -> usize;

    /// An array for each of its folds.
    fn finish(self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>>;
}

/// Whether one accumulator computes both, and so ranks or holds its rows once.
pub fn are_shared(a: &Fold, b: &Fold) -> bool {
    use AggregateFunction::{Pick, Quantile};
    a.distinct == b.distinct
        && match (&a.function, &b.function) {
            (Pick, Pick) => a.order == b.order,
            (Quantile(_), Quantile(_)) => a.argument == b.argument,
            _ => false,
        }
}

/// There is at least one fold, and all [`are_shared`].
pub fn accumulator(job: &Job, columns: &[Column], folds: &[(Column, Fold)]) -> Result<Box<dyn Accumulator>> {
    use AggregateFunction::*;
    let (fold, to) = (&folds[0].1, job.query.type_of(folds[0].0));
    let typed = |it: Column| Ok((position(columns, it)?, job.query.type_of(it)));
    let arguments = folds.iter().filter_map(|it| it.1.argument).map(typed).collect::<Result<Vec<_>>>()?;
    let argument = arguments.first().map(|it| it.0);
    let ranking = |order: &[Order]| Ranking::new(job, columns, order);
    let by_value = |is_descending| Vec::from_iter(fold.argument.map(|column| Order { column, is_descending }));
    let shares = || folds.iter().map(|it| if let Quantile(share) = it.1.function { share } else { 0 }).collect();
    let plain: Box<dyn Accumulator> = match (&fold.function, argument) {
        (Count, _) => Box::new(Counts { argument, counts: Vec::new() }),
        (_, None) => return Err(faulty("an aggregate has no argument")),
        (Concatenate(separator), Some(it)) => Box::new(Joined::new(it, to, ranking(&fold.order)?, separator)),
        (First | Pick, _) => Box::new(Firsts::new(arguments, fold.function == First, ranking(&fold.order)?)),
        (Quantile(_), Some(it)) if to == Type::Float64 => Box::new(Quantiles::<Float64Type>::new(it, shares())),
        (Quantile(_), Some(it)) => Box::new(Quantiles::<Int64Type>::new(it, shares())),
        (function, Some(argument)) => match numeric(function, argument, to) {
            Some(accumulator) => accumulator,
            None => Box::new(Firsts::new(arguments, true, ranking(&by_value(*function == Max))?)),
        },
    };
    let Some(key) = fold.distinct else { return Ok(plain) };
    Ok(Box::new(Distinct::new(position(columns, key)?, argument, plain)))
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
        other => widened(&(Arc::new(values) as ArrayRef), &other),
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
    let finite = move |it: Option<f64>| if it.is_none_or(f64::is_finite) { Ok(it) } else { Err(overflow()) };
    Some(match (function, arrow_type(to)) {
        (Sum, DataType::Int64) => folding!(Int64Type, 0, |sum: i128, it: i64| sum + i128::from(it), move |it: i128| {
            i64::try_from(it).map(Some).map_err(|_| overflow())
        }),
        (Sum, DataType::Float64) => {
            folding!(Float64Type, 0.0, |sum: f64, it: f64| sum + it, move |it| finite(Some(it)))
        }
        (Total, DataType::Int64) => folding!(Int64Type, 0, i64::wrapping_add, whole),
        (Total, _) => folding!(Float64Type, 0.0, |sum: f64, it: f64| sum + it, |it| whole(lenient::plain(it))),
        (Sum, _) => folding!(Decimal128Type, 0, add_decimal, move |it: i128| if it.unsigned_abs()
            < power_of_ten(38).unsigned_abs()
        {
            whole(it)
        } else {
            Err(overflow())
        }),
        (Xor, _) => folding!(Int64Type, 0, |all: i64, it: i64| all ^ it, whole),
        (&Variance { is_sample }, _) => {
            folding!(Float64Type, Spread::default(), |all: Spread, it| all.with(Spread::of(it)), move |it: Spread| {
                finite(it.variance(is_sample))
            })
        }
        (Min, DataType::Decimal128(..)) => folding!(Decimal128Type, i128::MAX, i128::min, whole),
        (Max, DataType::Decimal128(..)) => folding!(Decimal128Type, i128::MIN, i128::max, whole),
        (Min, it) if it.is_floating() => folding!(Float64Type, f64::INFINITY, f64::min, whole),
        (Max, it) if it.is_floating() => folding!(Float64Type, f64::NEG_INFINITY, f64::max, whole),
        (Min, it) if it.is_primitive() => folding!(Int64Type, i64::MAX, i64::min, whole),
        (Max, it) if it.is_primitive() => folding!(Int64Type, i64::MIN, i64::max, whole),
        _ => return None,
    })
}

/// A sum that has overflowed stays far past any decimal, from where no number of narrow values can bring it back or
/// make it wrap. So those need no check.
#[inline(always)]
fn add_decimal(sum: i128, value: i128) -> i128 {
    const FAR: i128 = 15 * 10_i128.pow(37);
    if i64::try_from(value).is_ok() {
        return sum.wrapping_add(value);
    }
    let is_near = |it: &i128| it.unsigned_abs() < (FAR - FAR / 15).unsigned_abs();
    Some(sum).filter(is_near).and_then(|it| it.checked_add(value)).filter(is_near).unwrap_or(FAR)
}

fn whole<T>(value: T) -> Result<Option<T>> {
    Ok(Some(value))
}

const BLOCK_ROWS: usize = 128;

/// The group of a block that has just one, as sorted rows have. Its state can then stay in a register.
fn only(groups: &[usize]) -> Option<usize> {
    let first = groups[0];
    (first == groups[groups.len() - 1] && groups.iter().fold(0, |other, it| other | (it ^ first)) == 0).then_some(first)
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
            (None, counts) => groups.chunks(BLOCK_ROWS).for_each(|groups| match only(groups) {
                Some(group) => counts[group] += groups.len() as i64,
                None => groups.iter().for_each(|group| counts[*group] += 1),
            }),
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.counts[..])
    }

    fn finish(mut self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>> {
        self.counts.resize(count, 0);
        Ok(vec![Arc::new(Int64Array::from(self.counts))])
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
        if self.has_nulls {
            for row in (0..batch.rows).filter(|row| array.nulls().is_none_or(|it| it.is_valid(*row))) {
                states[groups[row]] = (self.step)(states[groups[row]], values[row]);
                self.is_seen[groups[row]] = true;
            }
        } else {
            for (groups, values) in groups.chunks(BLOCK_ROWS).zip(values.chunks(BLOCK_ROWS)) {
                match only(groups) {
                    Some(group) => states[group] = values.iter().fold(states[group], |all, it| (self.step)(all, *it)),
                    None => groups
                        .iter()
                        .zip(values)
                        .for_each(|(group, it)| states[*group] = (self.step)(states[*group], *it)),
                }
            }
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.states[..]) + self.is_seen.len()
    }

    fn finish(self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>> {
        let (mut values, mut is_valid) = (vec![T::Native::default(); count], self.is_seen);
        is_valid.resize(count, false);
        for ((state, value), is_valid) in self.states.into_iter().zip(&mut values).zip(&mut is_valid).filter(|it| *it.1)
        {
            let result = (self.result)(state)?;
            (*value, *is_valid) = (result.unwrap_or_default(), result.is_some());
        }
        let nulls = is_valid.contains(&false).then(|| is_valid.into());
        Ok(vec![narrowed(PrimitiveArray::<T>::new(values.into(), nulls), self.to)?])
    }
}
