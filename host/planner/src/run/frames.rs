//! Aggregates over sliding frames, in time that does not depend on a frame's size.

use super::accumulate::{Spread, narrowed, widened};
use crate::kernels::finite;
use crate::{OrFault, faulty};
use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array, UInt64Array, make_comparator};
use arrow::compute::{self, SortOptions};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use ethnum::I256;
use relational::Type;
use relational::decimal::power_of_ten;
use relational::plan::AggregateFunction;
use relational::store::{Fault, Result};
use std::ops::Range;
use std::sync::Arc;

/// Neither end of a frame is before that of the one before it.
pub fn aggregate(
    function: &AggregateFunction,
    argument: Option<&ArrayRef>,
    to: Type,
    frames: impl Iterator<Item = Range<usize>>,
) -> Result<ArrayRef> {
    use AggregateFunction::*;
    let Some(values) = argument else {
        return Ok(Arc::new(Int64Array::from(Vec::from_iter(frames.map(|it| it.len() as i64)))));
    };
    let frames = Frames { frames: Box::new(frames), values };
    let overflow = || Fault::Overflow(to);
    match (function, to) {
        (Count, _) => narrowed(Int64Array::from_iter(frames.slide(|_| 1, |a, b| a + b).map(|it| it.unwrap_or(0))), to),
        (Min | Max, _) => {
            let options = SortOptions { descending: *function == Max, nulls_first: true };
            let compare = make_comparator(values, values, options).or_fault()?;
            let rows = frames.slide(|row| row, |a, b| if compare(a, b).is_le() { a } else { b });
            compute::take(values, &UInt64Array::from_iter(rows.map(|it| it.map(|it| it as u64))), None).or_fault()
        }
        (Sum, Type::Decimal(..)) => {
            let values = values.as_primitive::<Decimal128Type>();
            let fit = |it: I256| if it.abs() < power_of_ten(38) { Ok(it.as_i128()) } else { Err(overflow()) };
            let sums = frames.slide(|row| I256::new(values.value(row)), |a, b| a + b);
            narrowed(sums.map(|it| it.map(fit).transpose()).collect::<Result<Decimal128Array>>()?, to)
        }
        (Sum | Variance { .. }, Type::Float64) => {
            let values = widened(values, &DataType::Float64)?;
            let values = values.as_primitive::<Float64Type>();
            let results: Float64Array = match function {
                Variance { is_sample } => frames
                    .slide(|row| Spread::of(values.value(row)), Spread::with)
                    .map(|it| it?.variance(*is_sample))
                    .collect(),
                _ => frames.slide(|row| values.value(row), |a, b| a + b).collect(),
            };
            finite(narrowed(results, to)?, to)
        }
        (Sum | Xor, _) => {
            let values = widened(values, &DataType::Int64)?;
            let values = values.as_primitive::<Int64Type>();
            let results =
                frames.slide(|row| i128::from(values.value(row)), |a, b| if *function == Sum { a + b } else { a ^ b });
            let fit = |it| i64::try_from(it).map_err(|_| overflow());
            narrowed(results.map(|it| it.map(fit).transpose()).collect::<Result<Int64Array>>()?, to)
        }
        _ => Err(faulty(format_args!("there is no window {function:?}"))),
    }
}

struct Frames<'a> {
    frames: Box<dyn Iterator<Item = Range<usize>> + 'a>,
    values: &'a ArrayRef,
}

impl Frames<'_> {
    /// A frame is some rows before a middle, whose results up to it are kept, and the running result after it.
    fn slide<T: Sized + Copy>(
        self,
        of: impl Fn(usize) -> T,
        combine: impl Fn(T, T) -> T,
    ) -> impl Iterator<Item = Option<T>> {
        let of = move |row| self.values.is_valid(row).then(|| of(row));
        let combine = move |a: Option<T>, b: Option<T>| a.zip(b).map(|(a, b)| combine(a, b)).or(a).or(b);
        let (mut front, mut middle, mut back, mut end) = (Vec::new(), 0, None, 0);
        self.frames.map(move |frame| {
            if frame.start > middle {
                (middle, back) = (end.max(frame.start), None);
                end = middle;
                front.clear();
                (frame.start..middle)
                    .rev()
                    .for_each(|row| front.push(combine(of(row), front.last().copied().flatten())));
            }
            back = (end..frame.end).fold(back, |back, row| combine(back, of(row)));
            end = end.max(frame.end);
            combine((middle - frame.start).checked_sub(1).and_then(|it| front[it]), back)
        })
    }
}
