//! Arrays and sets. A set keeps the order in which its elements were first seen.

use super::text::index_of;
use crate::function::{Arguments, some};
use crate::{Function, MAX_ELEMENTS, Value, time};
use indexmap::IndexSet;
use std::cmp::Ordering;

pub const FUNCTIONS: &[Function] = &[
    Function::new("pack_array", "any any* -> dynamic", |a| Some(Value::array(a.values))),
    Function::new("array_length arraylength", "dynamic -> long", |a| some(a.array(0)?.len())),
    Function::new("array_concat", "dynamic dynamic* -> dynamic", |a| {
        let arrays = Vec::from_iter(a.values.iter().filter_map(Value::as_array));
        a.elements(arrays.iter().map(|it| it.len() as i64).sum())?;
        (!arrays.is_empty()).then(|| arrays.concat().into())
    }),
    Function::new("array_reverse", "dynamic -> dynamic", |a| Some(Value::array(a.array(0)?.iter().rev()))),
    Function::new("array_index_of", "dynamic any long? long? long? -> long", |a| {
        index_of(a, a.array(0)?, &a.values[1..2])
    }),
    Function::new("array_slice", "dynamic long long -> dynamic", |a| {
        let (all, last) = (a.array(0)?, a.long(2)?);
        let end = if last == -1 { all.len() } else { place(all, last.saturating_add(1)) };
        Some(Value::array(all.get(place(all, a.long(1)?)..end).unwrap_or_default()))
    }),
    Function::new("array_split", "dynamic any -> dynamic", |a| {
        let all = a.array(0)?;
        let cuts = a.rest(1).map(|it| Some(place(all, it.as_long()?))).collect::<Option<Vec<_>>>()?;
        let cuts = [&[0], &cuts[..], &[all.len()]].concat();
        Some(Value::array(cuts.windows(2).map(|it| Value::array(all.get(it[0]..it[1]).unwrap_or_default()))))
    }),
    Function::new("array_rotate_left", "dynamic long -> dynamic", |a| rotate(a.array(0)?, a.long(1)?)),
    Function::new("array_rotate_right", "dynamic long -> dynamic", |a| rotate(a.array(0)?, a.long(1)?.wrapping_neg())),
    Function::new("array_shift_left", "dynamic long any? -> dynamic", |a| shift(a, a.long(1)?)),
    Function::new("array_shift_right", "dynamic long any? -> dynamic", |a| shift(a, a.long(1)?.wrapping_neg())),
    Function::new("array_iff array_iif", "dynamic any any -> dynamic", |a| {
        let choose = |(index, condition): (usize, &Value)| {
            let is_true = condition.as_bool().or_else(|| Some(condition.as_real()? != 0.0))?;
            let side = a.any(if is_true { 1 } else { 2 });
            side.as_array().map_or(Some(side), |all| all.get(index))
        };
        Some(Value::array(a.array(0)?.iter().enumerate().map(choose)))
    }),
    Function::new("array_sum", "dynamic -> real", |a| {
        some(a.array(0)?.iter().map(Value::as_real).sum::<Option<f64>>())
    }),
    Function::new("array_sort_asc", "dynamic any* -> dynamic", |a| sort(a, Ordering::Less)),
    Function::new("array_sort_desc", "dynamic any* -> dynamic", |a| sort(a, Ordering::Greater)),
    Function::new("repeat", "any long -> dynamic", |a| {
        some(vec![a.any(0).clone(); a.elements(a.long(1).filter(|it| *it >= 0)?)?])
    }),
    Function::new("range", "any any any? -> dynamic", range),
    Function::new("zip", "dynamic dynamic dynamic* -> dynamic", |a| {
        let arrays = a.values.iter().map(Value::as_array).collect::<Option<Vec<_>>>()?;
        let length = arrays.iter().map(|it| it.len()).max()?;
        Some(Value::array((0..length).map(|index| Value::array(arrays.iter().map(|it| it.get(index))))))
    }),
    Function::new("set_has_element", "dynamic any -> bool", |a| some(a.array(0)?.contains(a.any(1)))),
    Function::new("set_union", "dynamic dynamic dynamic* -> dynamic", |a| Some(Value::array(set(a.values)))),
    Function::new("set_intersect", "dynamic dynamic dynamic* -> dynamic", |a| {
        Some(Value::array(a.values.chunks(1).map(set).reduce(|all, next| &all & &next)?))
    }),
    Function::new("set_difference", "dynamic dynamic dynamic* -> dynamic", |a| {
        a.array(0).map(|_| Value::array(&set(&a.values[..1]) - &set(&a.values[1..])))
    }),
    Function::new("jaccard_index", "dynamic dynamic -> real", |a| {
        let (first, second) = a.array(0).and(a.array(1)).map(|_| (set(&a.values[..1]), set(&a.values[1..])))?;
        some(first.intersection(&second).count() as f64 / first.union(&second).count() as f64)
    }),
];

/// From the end if negative.
fn place(all: &[Value], index: i64) -> usize {
    (if index < 0 { index + all.len() as i64 } else { index }).clamp(0, all.len() as i64) as usize
}

fn set(arrays: &[Value]) -> IndexSet<&Value> {
    arrays.iter().filter_map(Value::as_array).flatten().collect()
}

fn rotate(all: &[Value], left: i64) -> Option<Value> {
    let (first, second) = all.split_at(left.rem_euclid(all.len().max(1) as i64) as usize);
    some([second, first].concat())
}

fn shift(arguments: &Arguments, left: i64) -> Option<Value> {
    let all = arguments.array(0)?;
    let moved = |index: usize| all.get(usize::try_from(left.checked_add(index as i64)?).ok()?);
    Some(Value::array((0..all.len()).map(|index| moved(index).unwrap_or(arguments.any(2)))))
}

/// Several arrays are put in the order of the first, and given as one array of them.
fn sort(arguments: &Arguments, first: Ordering) -> Option<Value> {
    let (nulls_last, arrays) = match arguments.values.split_last()? {
        (Value::Bool(flag), arrays) => (*flag, arrays),
        _ => (true, arguments.values),
    };
    let keys = arguments.array(0)?;
    let mut places = Vec::from_iter(0..keys.len());
    places.sort_by(|a, b| {
        let (a, b) = (&keys[*a], &keys[*b]);
        let by_value = if first == Ordering::Less { a.order(b) } else { b.order(a) };
        (a.is_null() == nulls_last).cmp(&(b.is_null() == nulls_last)).then(by_value)
    });
    let sorted = |array: &Value| {
        let all = array.as_array().filter(|it| it.len() == keys.len())?;
        Some(Value::array(places.iter().map(|it| &all[*it])))
    };
    if let [only] = arrays { sorted(only) } else { Some(Value::array(arrays.iter().map(sorted))) }
}

/// It stops at the most that an array may have, as Kusto's does.
fn range(arguments: &Arguments) -> Option<Value> {
    if arguments.values.iter().any(|it| matches!(it, Value::Real(_) | Value::Decimal(_))) {
        let (start, step) = (arguments.real(0)?, arguments.real_or(2, 1.0).filter(|it| *it != 0.0)?);
        let count = (((arguments.real(1)? - start) / step + 1e-9).floor() + 1.0) as usize;
        return Some(Value::array((0..count.min(MAX_ELEMENTS)).map(|index| start + index as f64 * step)));
    }
    let (make, default): (fn(i64) -> Value, _) = match arguments.any(0) {
        Value::DateTime(_) => (Value::DateTime, time::HOUR),
        Value::TimeSpan(_) => (Value::TimeSpan, time::HOUR),
        _ => (Value::Long, 1),
    };
    let (stop, step) = (arguments.long(1)?, arguments.long_or(2, default).filter(|it| *it != 0)?);
    let all = std::iter::successors(Some(arguments.long(0)?), |it| it.checked_add(step));
    Some(Value::array(
        all.take_while(|it| if step > 0 { *it <= stop } else { *it >= stop }).take(MAX_ELEMENTS).map(make),
    ))
}
