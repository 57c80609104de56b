//! Functions that take values of any type, and those that make identifiers.

use super::{Call, Entry};
use crate::access::{Access, count};
use crate::compare::order;
use crate::convert::{read_float, read_money};
use crate::error::truncated;
use crate::{Function, Nulls, Result, SqlError, SqlType, Timing, Value, common_type, key};
use std::cell::Cell;
use std::cmp::Ordering;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("DATALENGTH", 1..=1, data_length),
    ("ISNUMERIC", 1..=1, is_numeric),
    ("GREATEST", 1..=254, |call| extreme(call, Ordering::Greater)),
    ("LEAST", 1..=254, |call| extreme(call, Ordering::Less)),
    ("SQL_VARIANT_PROPERTY", 2..=2, property),
    ("NEWID", 0..=0, new_id),
    ("NEWSEQUENTIALID", 0..=0, next_id),
    ("CRYPT_GEN_RANDOM", 1..=2, random_bytes),
];

fn size(from: SqlType, value: &Value) -> usize {
    match from {
        SqlType::Text(kind) => kind.encoding().size(value.text()) * kind.unit_bytes(),
        SqlType::Binary { .. } => value.bytes().len(),
        // A sign, and as many words as the digits need.
        SqlType::Decimal { .. } => {
            1 + 4 * (128 - value.exact().unsigned_abs().leading_zeros() as usize).div_ceil(32).max(1)
        }
        _ => from.stored_size(),
    }
}

fn data_length(call: &Call) -> Result<Function> {
    let from = call.data_type(0);
    Ok(call.as_given()?.strict(call.position(0), move |it| Ok(count(size(from, &it[0])))))
}

fn is_numeric(call: &Call) -> Result<Function> {
    call.require([0], |it| !it.is_temporal() || it.is_legacy_time())?;
    let is_number = call.data_type(0).is_number();
    let function = call.as_given()?.lenient(SqlType::Int, move |it| {
        let is_numeric = match &it[0] {
            Value::Text(text) if text.trim_matches(' ').is_empty() => false,
            Value::Text(text) => {
                read_float(text).is_some_and(f64::is_finite) || read_money(text, SqlType::Money).is_ok()
            }
            value => is_number && !value.is_null(),
        };
        Ok(i32::from(is_numeric).into())
    });
    Ok(function.with_nulls(Nulls::Never))
}

/// Nulls are passed over.
fn extreme(call: &Call, wanted: Ordering) -> Result<Function> {
    call.collate(0..call.operands.len())?;
    let common = common_type(call.operands)?;
    let result = match common {
        SqlType::Null => SqlType::Int,
        SqlType::Text(text) if common.is_max() => SqlType::Text(text.varying(Some(text.longest()))),
        SqlType::Binary { length: None, .. } => SqlType::varbinary(Some(8000)),
        _ => common,
    };
    let key = key(result)?;
    let function =
        call.takes(std::iter::repeat(if common.is_max() { common } else { result }))?.lenient(result, move |it| {
            if common.is_max() && it.iter().any(|value| size(result, value) > result.stored_size()) {
                return Err(truncated().with_state(10));
            }
            let mut best: Option<(Value, &Value)> = None;
            for value in it.iter().filter(|value| !value.is_null()) {
                let key = key.as_ref().map_or(Ok(value.clone()), |key| (key.run)(std::slice::from_ref(value)))?;
                if best.as_ref().is_none_or(|(best, _)| order(&key, best, [0, 0]) == wanted) {
                    best = Some((key, value));
                }
            }
            Ok(best.map(|(_, value)| value.clone()).into())
        });
    Ok(function.with_nulls(Nulls::IfAnOperandIs))
}

/// There is no `sql_variant`, so the result has the property's own type.
fn property(call: &Call) -> Result<Function> {
    let from = call.data_type(0);
    if from.is_max() {
        return Err(error!(206, "Operand type clash: {from} is incompatible with sql_variant"));
    }
    let name = call.operands[1].constant.as_ref().map(|name| name.text().trim_end().to_ascii_lowercase());
    let name = name.ok_or_else(|| SqlError::unsupported("SQL_VARIANT_PROPERTY of a property that is not constant"))?;
    let header = match from {
        SqlType::Text(_) => 8,
        SqlType::Binary { .. } | SqlType::Decimal { .. } => 4,
        SqlType::Time(_) | SqlType::DateTime2(_) | SqlType::DateTimeOffset(_) => 3,
        _ => 2,
    };
    let result = if matches!(name.as_str(), "basetype" | "collation") {
        SqlType::Text(call.nvarchar(Some(128)))
    } else {
        SqlType::Int
    };
    Ok(call.as_given()?.strict(result, move |it| {
        Ok(match name.as_str() {
            "basetype" => from.name().into(),
            "collation" => from.collation().map(String::from).into(),
            "precision" => count(from.precision().into()),
            "scale" => count(from.scale().into()),
            "maxlength" => {
                count(if matches!(from, SqlType::Decimal { .. }) { size(from, &it[0]) } else { from.stored_size() })
            }
            "totalbytes" => count(header + size(from, &it[0])),
            _ => Value::Null,
        })
    }))
}

fn every_row(function: Function) -> Result<Function> {
    Ok(Function { timing: Timing::EveryRow, ..function })
}

fn new_id(call: &Call) -> Result<Function> {
    let random = call.settings.random;
    every_row(Function::new(SqlType::Guid, move |_| {
        // With the bits that mark a random identifier.
        let halves = [random() & !0xf000 | 0x4000, random() >> 2 | 1 << 63];
        Ok(halves.map(u64::to_be_bytes).concat().into())
    }))
}

fn next_id(call: &Call) -> Result<Function> {
    thread_local!(static LAST: Cell<u64> = const { Cell::new(0) });
    let (random, now) = (call.settings.random, call.settings.now as u64);
    every_row(Function::new(SqlType::Guid, move |_| {
        // The time goes in the bytes that count the most.
        LAST.set(now.max(LAST.get() + 1));
        let mut bytes = [random(), LAST.get()].map(u64::to_be_bytes).concat();
        bytes[8..].rotate_right(2);
        Ok(bytes.into())
    }))
}

fn random_bytes(call: &Call) -> Result<Function> {
    let random = call.settings.random;
    every_row(call.takes([SqlType::Int, SqlType::varbinary(None)])?.lenient(
        SqlType::varbinary(Some(8000)),
        move |it| {
            let bytes = |length: i64| (0..length).map(|_| random() as u8).collect::<Vec<_>>();
            Ok(Some(it[0].int()).filter(|length| (1..=8000).contains(length)).map(bytes).into())
        },
    ))
}
