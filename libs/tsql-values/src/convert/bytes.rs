//! Every type's binary form.

use super::numbers::number_to_number;
use super::{cannot_convert, check_not_stored, unknown_style};
use crate::access::Access;
use crate::error::truncated;
use crate::time::{BEATS_PER_DAY, DAY, MAX_OFFSET, MINUTE, Moment, YEAR_1, YEAR_1900, tick_unit};
use crate::types::{MAX_PRECISION, check_size};
use crate::{Conversion, Result, SqlType, Value};

/// From the order in which a `uniqueidentifier` is written to that in which it is stored, and back.
const GUID_ORDER: [usize; 16] = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15];

pub(super) fn convert(
    from: SqlType,
    value: &Value,
    style: Option<i64>,
    to: SqlType,
    how: &Conversion,
) -> Result<Value> {
    let mut bytes = match (value, style.unwrap_or(0)) {
        (Value::Text(text), 1) => {
            let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).or(text.is_empty().then_some(""));
            digits.and_then(|it| hex::decode(it.trim_end_matches(' ')).ok()).ok_or_else(|| cannot_convert(from, to))?
        }
        (Value::Text(text), 2) => hex::decode(text.trim_end_matches(' ')).map_err(|_| cannot_convert(from, to))?,
        (Value::Text(_), style) if style != 0 => return Err(unknown_style(style, from, to)),
        _ => to_bytes(from, value),
    };
    let Some(length) = to.length().map(usize::from) else { return check_size(bytes.len()).map(|()| bytes.into()) };
    let is_right_aligned = from.is_number() || from.is_legacy_time();
    if bytes.len() > length {
        if from.is_temporal() && !from.is_legacy_time() {
            return Err(truncated().with_state(17));
        } else if is_right_aligned && !matches!(from, SqlType::Decimal { .. }) {
            bytes.drain(..bytes.len() - length);
        } else if bytes.drain(length..).any(|byte| byte != 0) {
            check_not_stored(how, "")?;
        }
    } else if matches!(to, SqlType::Binary { is_fixed: true, .. }) {
        let padding = length - bytes.len();
        bytes.resize(length, 0);
        bytes.rotate_right(if is_right_aligned { padding } else { 0 });
    }
    Ok(bytes.into())
}

pub(crate) fn to_bytes(from: SqlType, value: &Value) -> Vec<u8> {
    let big = |number: i64, count: usize| number.to_be_bytes()[8 - count..].to_vec();
    let little = |number: i64, count: usize| number.to_le_bytes()[..count].to_vec();
    match from {
        SqlType::Text(text) => text.encoding().encode(value.text()),
        SqlType::Binary { .. } => value.bytes().to_vec(),
        SqlType::Guid => reorder_guid(value.bytes()),
        SqlType::Real => (value.float() as f32).to_be_bytes().into(),
        SqlType::Float => value.float().to_be_bytes().into(),
        SqlType::Decimal { precision, scale, .. } => {
            let size = value.exact().unsigned_abs();
            let words = (128 - size.leading_zeros() as usize).div_ceil(32).max(1);
            [&[precision, scale, 0, u8::from(value.exact() >= 0)], &size.to_le_bytes()[..4 * words]].concat()
        }
        _ if from.is_temporal() => {
            let moment = Moment::of(from, value);
            let (utc, scale) = (moment.shown_at(0), from.scale());
            let date = little(utc.day() - YEAR_1, 3);
            let time =
                [vec![scale], little(utc.time() / tick_unit(scale), SqlType::Time(scale).stored_size())].concat();
            match from {
                SqlType::SmallDateTime => [big(moment.day() - YEAR_1900, 2), big(moment.time() / MINUTE, 2)].concat(),
                SqlType::DateTime => {
                    [big(moment.day() - YEAR_1900, 4), big(moment.beats().rem_euclid(BEATS_PER_DAY), 4)].concat()
                }
                SqlType::Date => date,
                SqlType::Time(_) => time,
                SqlType::DateTime2(_) => [time, date].concat(),
                _ => [time, date, little(moment.offset, 2)].concat(),
            }
        }
        _ => big(value.int(), from.stored_size()),
    }
}

fn reorder_guid(bytes: &[u8]) -> Vec<u8> {
    GUID_ORDER.iter().map(|at| bytes.get(*at).copied().unwrap_or(0)).collect()
}

pub(super) fn from_bytes(bytes: &[u8], to: SqlType) -> Result<Value> {
    let tail = bytes[bytes.len().saturating_sub(to.stored_size().min(8))..]
        .iter()
        .fold(0, |all, byte| all << 8 | i64::from(*byte));
    match to {
        SqlType::Guid => Ok(reorder_guid(bytes).into()),
        SqlType::Bit => Ok((tail != 0).into()),
        SqlType::TinyInt | SqlType::BigInt => Ok(tail.into()),
        SqlType::SmallInt => Ok(i64::from(tail as i16).into()),
        SqlType::Int => Ok((tail as i32).into()),
        SqlType::SmallMoney => Ok(Value::Wide((tail as i32).into())),
        SqlType::Money => Ok(Value::Wide(tail.into())),
        SqlType::Decimal { .. } => {
            let (from, value) = decimal(bytes).ok_or_else(|| cannot_convert(SqlType::varbinary(None), to))?;
            number_to_number(from, &value, to)
        }
        SqlType::SmallDateTime | SqlType::DateTime => {
            let (days, beats) = if to == SqlType::DateTime {
                (tail >> 32, tail & 0xffff_ffff)
            } else {
                (tail >> 16, (tail & 0xffff) * 18_000)
            };
            let is_valid = beats < BEATS_PER_DAY && days.abs() < 1 << 22;
            let value = is_valid.then(|| Moment::from_beats(days * BEATS_PER_DAY + beats).to(to)).flatten();
            value.ok_or_else(|| error!(210, "Conversion failed when converting {to} from binary/varbinary string."))
        }
        _ => moment(bytes, to)
            .and_then(|moment| moment.to(to))
            .ok_or_else(|| error!(241, "Conversion failed when converting date and/or time from character string.")),
    }
}

fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |all, byte| all << 8 | u128::from(*byte))
}

fn decimal(bytes: &[u8]) -> Option<(SqlType, Value)> {
    let (&[precision, scale, _, sign], digits) = bytes.split_first_chunk()?;
    let size = i128::try_from(little_endian(digits.get(..digits.len().clamp(4, 16))?)).ok()?;
    let data_type = SqlType::numeric(precision, scale);
    (precision <= MAX_PRECISION && scale <= precision)
        .then(|| (data_type, Value::Wide(if sign == 0 { -size } else { size })))
}

/// Of the newer types.
fn moment(mut bytes: &[u8], to: SqlType) -> Option<Moment> {
    let mut take = |count: usize| bytes.split_off(..count).map(|part| little_endian(part) as i64);
    let time = match to {
        SqlType::Date => 0,
        _ => {
            let scale = take(1).filter(|scale| *scale <= 7)? as u8;
            Some(take(SqlType::Time(scale).stored_size())? * tick_unit(scale)).filter(|time| *time < DAY)?
        }
    };
    let day = if matches!(to, SqlType::Time(_)) { 0 } else { take(3).filter(|day| *day < 1 << 22)? + YEAR_1 };
    let offset = if matches!(to, SqlType::DateTimeOffset(_)) { i64::from(take(2)? as i16) } else { 0 };
    (offset.abs() <= MAX_OFFSET).then(|| Moment::at(day * DAY + time).shown_at(offset))
}
