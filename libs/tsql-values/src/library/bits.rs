//! Functions of the bits of an integer or of binary data. Both are worked on as bytes, with the highest first.

use super::{Call, Entry};
use crate::access::{Access, count};
use crate::convert::to_bytes;
use crate::{Function, Result, SqlType, Value};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("LEFT_SHIFT", 2..=2, |call| shift(call, 1)),
    ("RIGHT_SHIFT", 2..=2, |call| shift(call, -1)),
    ("BIT_COUNT", 1..=1, |call| {
        of_bytes(call, Some(SqlType::BigInt), |bytes, _| {
            Ok(count(bytes.iter().map(|it| it.count_ones() as usize).sum()))
        })
    }),
    ("GET_BIT", 2..=2, |call| {
        of_bytes(call, Some(SqlType::Bit), |bytes, it| Ok(bit(&bytes, offset(&bytes, &it[0], "get_bit")?).into()))
    }),
    ("SET_BIT", 2..=3, set),
];

/// `body` gets the other arguments too. With no `result`, the bytes that it gives have the first argument's type.
fn of_bytes(
    call: &Call,
    result: Option<SqlType>,
    body: impl Fn(Vec<u8>, &[Value]) -> Result<Value> + 'static,
) -> Result<Function> {
    let own = call.insist(0, |it| it.is_integer() || (it.is_binary() && !it.is_max()))?;
    call.require([1], SqlType::is_integer)?;
    call.require([2], |it| it.is_integer() || it == SqlType::Bit)?;
    Ok(call.as_given()?.strict(result.unwrap_or(own), move |it| match body(to_bytes(own, &it[0]), &it[1..])? {
        Value::Bytes(bytes) if own.is_integer() => {
            let is_negative = own != SqlType::TinyInt && bytes[0] >= 0x80;
            Ok(bytes.iter().fold(-i64::from(is_negative), |all, byte| all << 8 | i64::from(*byte)).into())
        }
        value => Ok(value),
    }))
}

/// There are only zeros beyond either end.
fn bit(bytes: &[u8], offset: i64) -> bool {
    usize::try_from(offset)
        .ok()
        .and_then(|at| bytes.iter().rev().nth(at / 8))
        .is_some_and(|byte| byte >> (offset % 8) & 1 == 1)
}

fn offset(bytes: &[u8], value: &Value, function: &str) -> Result<i64> {
    let last = 8 * bytes.len() as i64 - 1;
    let invalid = || error!(9838, "Parameter 2 in function '{function}' is out of range 0 to {last}.");
    Some(value.int()).filter(|offset| (0..=last).contains(offset)).ok_or_else(invalid)
}

/// `direction` is 1 for left and -1 for right.
pub(crate) fn shift(call: &Call, direction: i64) -> Result<Function> {
    of_bytes(call, None, move |bytes, it| {
        let by = it[0].int().clamp(-1 << 20, 1 << 20) * direction;
        let byte = |at: i64| (0..8).fold(0, |byte, place| byte | u8::from(bit(&bytes, at * 8 + place - by)) << place);
        Ok(Value::Bytes((0..bytes.len() as i64).rev().map(byte).collect()))
    })
}

fn set(call: &Call) -> Result<Function> {
    of_bytes(call, None, |mut bytes, it| {
        let offset = offset(&bytes, &it[0], "set_bit")? as usize;
        let (at, mask) = (bytes.len() - 1 - offset / 8, 1 << (offset % 8));
        match it.get(1).map_or(1, Access::int) {
            0 => bytes[at] &= !mask,
            1 => bytes[at] |= mask,
            _ => return Err(error!(9839, "Parameter 3 in function 'set_bit' must be 0 or 1.")),
        }
        Ok(bytes.into())
    })
}
