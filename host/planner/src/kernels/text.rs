//! Functions of text.

use super::Vector;
use crate::OrFault;
use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewBuilder, Int64Array, StringViewArray, StringViewBuilder, UInt32Array,
};
use arrow::datatypes::Int64Type;
use relational::Type;
use relational::collation::Collation;
use relational::plan::Unit;
use relational::store::{Fault, Result};
use std::sync::Arc;

/// Of one batch's joined texts, which no memory pool counts.
const MAX_JOINED_BYTES: usize = i32::MAX as usize;

pub fn key(array: &ArrayRef, collation: Collation) -> Result<ArrayRef> {
    if collation == Collation::Binary {
        return Ok(trim(array, false, true));
    }
    // Weighing costs far more than a hash, and texts that come from a dictionary or a join share their views.
    let (texts, mut places) = (array.as_string_view(), foldhash::HashMap::default());
    let (mut keys, mut key) = (BinaryViewBuilder::new(), Vec::new());
    let mut place = |(view, row): (&u128, usize)| {
        let (is_valid, next) = (texts.is_valid(row), places.len());
        *places.entry(if is_valid { *view } else { u128::MAX }).or_insert_with(|| {
            key.clear();
            collation.key(if is_valid { texts.value(row) } else { "" }, &mut key);
            keys.append_option(is_valid.then_some(&key));
            next as u32
        })
    };
    let places = UInt32Array::from_iter_values(texts.views().iter().zip(0..).map(&mut place));
    arrow::compute::take(&keys.finish(), &places, None).or_fault()
}

pub fn trim(array: &ArrayRef, start: bool, end: bool) -> ArrayRef {
    let texts = array.as_string_view();
    if !texts.bytes_iter().any(|it| (start && it.first() == Some(&b' ')) || (end && it.last() == Some(&b' '))) {
        return array.clone();
    }
    let trimmed = texts.iter().map(|text| {
        let text = if start { text?.trim_start_matches(' ') } else { text? };
        Some(if end { text.trim_end_matches(' ') } else { text })
    });
    Arc::new(StringViewArray::from_iter(trimmed))
}

pub fn length(array: &ArrayRef, unit: Unit) -> ArrayRef {
    Arc::new(match (array.as_string_view_opt(), unit) {
        (Some(texts), Unit::CodePoints) => Int64Array::from_unary(texts, |it| it.chars().count() as i64),
        (Some(texts), Unit::Bytes) => Int64Array::from_unary(texts, |it| it.len() as i64),
        (None, _) => Int64Array::from_unary(array.as_binary_view(), |it| it.len() as i64),
    })
}

/// After so many code points, or at the end.
fn boundary(text: &str, count: usize) -> usize {
    let bytes = count.min(text.len());
    match text.as_bytes()[..bytes].is_ascii() {
        true => bytes,
        false => text.char_indices().nth(count).map_or(text.len(), |it| it.0),
    }
}

pub fn substring(text: &Vector, start: &Vector, length: &Vector, rows: usize) -> Result<ArrayRef> {
    let texts = text.array.as_string_view();
    let [start, length] = [start, length].map(|counts| {
        let array = counts.array.as_primitive::<Int64Type>();
        move |row| {
            array.is_valid(counts.place(row)).then(|| usize::try_from(array.value(counts.place(row))).unwrap_or(0))
        }
    });
    let parts = (0..rows).map(|row| {
        let whole = texts.is_valid(text.place(row)).then(|| texts.value(text.place(row)))?;
        let rest = &whole[boundary(whole, start(row)?)..];
        Some(&rest[..boundary(rest, length(row)?)])
    });
    Ok(Arc::new(StringViewArray::from_iter(parts)))
}

pub fn concatenate(parts: &[Vector], rows: usize) -> Result<ArrayRef> {
    let parts = Vec::from_iter(parts.iter().map(|it| (it, it.array.as_string_view())));
    let (mut texts, mut text, mut bytes) = (StringViewBuilder::with_capacity(rows), String::new(), 0);
    for row in 0..rows {
        if parts.iter().any(|(part, array)| array.is_null(part.place(row))) {
            texts.append_null();
            continue;
        }
        let pieces = parts.iter().map(|(part, array)| array.value(part.place(row)));
        bytes += pieces.clone().map(str::len).sum::<usize>();
        if bytes > MAX_JOINED_BYTES {
            return Err(Fault::Overflow(Type::Text));
        }
        text.clear();
        text.extend(pieces);
        texts.try_append_value(&text).or_fault()?;
    }
    Ok(Arc::new(texts.finish()))
}
