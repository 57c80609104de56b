//! Values from the wire.

use crate::collation::{Dialect, Encoding};
use crate::fault::{Fault, Result, error};
use crate::reading::Reader;
use crate::types::{DAYS_FROM_1900, DAYS_FROM_YEAR_ONE, Framing, NO_LENGTH, WireType, id, reorder_guid, time_layout};
use relational::{TICKS_PER_DAY, TICKS_PER_SECOND, Value};
use std::borrow::Cow;

const TICKS_PER_MINUTE: i64 = 60 * TICKS_PER_SECOND;

/// 9999-12-31 and 1753-01-01, in days since 1970.
const LAST_DAY: i64 = 2_932_896;
const FIRST_DATETIME_DAY: i64 = -79_257;

/// A parameter's type and value. A `sql_variant` is taken as what it holds.
pub fn parameter(input: &mut Reader, name: &str, dialect: Dialect) -> Result<(WireType, Value)> {
    let id = input.u8()?;
    if id == id::VARIANT {
        input.u32()?;
        return variant(Reader(input.counted()?), name, dialect);
    }
    let (wire_type, framing) = WireType::read(id, input, dialect)?;
    Ok((wire_type, value(input, wire_type, framing, name)?))
}

fn variant(mut content: Reader, name: &str, dialect: Dialect) -> Result<(WireType, Value)> {
    if content.0.is_empty() {
        return Ok((WireType::read(id::NULL, &mut content, dialect)?.0, Value::Null));
    }
    let [id, count] = content.array()?;
    // Its properties are a TYPE_INFO's, but for their order and the widths that go without saying.
    let properties = match (id, content.bytes(count.into())?) {
        (id::GUID | id::DECIMAL | id::NUMERIC, properties) => [&[16], properties].concat(),
        (_, [collation @ .., low, high]) => [&[*low, *high], collation].concat(),
        (_, properties) => properties.to_vec(),
    };
    let (wire_type, _) = WireType::read(id, &mut Reader(&properties), dialect)?;
    Ok((wire_type, checked(wire_type, content.0, name)?))
}

pub fn value(input: &mut Reader, wire_type: WireType, framing: Framing, name: &str) -> Result<Value> {
    let length = match framing {
        Framing::Fixed(width) => Some(width.into()).filter(|width| *width > 0),
        Framing::OneByte => Some(input.u8()?.into()).filter(|width| *width > 0),
        Framing::TwoBytes => Some(input.u16()?).filter(|length| *length != NO_LENGTH).map(usize::from),
        Framing::FourBytes => Some(input.u32()?).filter(|length| *length != u32::MAX).map(|length| length as usize),
        Framing::Chunks => return chunks(input)?.map_or(Ok(Value::Null), |bytes| checked(wire_type, &bytes, name)),
    };
    length.map_or(Ok(Value::Null), |length| checked(wire_type, input.bytes(length)?, name))
}

fn chunks<'a>(input: &mut Reader<'a>) -> Result<Option<Cow<'a, [u8]>>> {
    const UNKNOWN_LENGTH: u64 = u64::MAX - 1;
    let (total, mut whole) = (input.u64()?, Cow::<[u8]>::default());
    if total == u64::MAX {
        return Ok(None);
    }
    loop {
        match input.counted()? {
            [] if total == UNKNOWN_LENGTH || total == whole.len() as u64 => return Ok(Some(whole)),
            [] => return Err(Fault::malformed("a value's chunks do not add up to its length")),
            first if whole.is_empty() => whole = Cow::Borrowed(first),
            chunk => whole.to_mut().extend_from_slice(chunk),
        }
    }
}

fn checked(wire_type: WireType, bytes: &[u8], name: &str) -> Result<Value> {
    decode(wire_type, bytes).ok_or_else(|| {
        let declared = wire_type.column(String::new()).declared;
        let text = format_args!(
            "The incoming tabular data stream (TDS) protocol stream is incorrect. \"{name}\": The supplied value is \
             not a valid instance of data type {declared}. Check the source data for invalid values."
        );
        Fault::Refused(error(8023, 16, text))
    })
}

/// `None` for bytes that are no value of the type.
fn decode(wire_type: WireType, bytes: &[u8]) -> Option<Value> {
    let four = |offset: usize| bytes.get(offset..)?.first_chunk().map(|it| i64::from(i32::from_le_bytes(*it)));
    Some(match (wire_type, bytes) {
        (WireType::Bit, [bit]) => Value::Boolean(*bit != 0),
        (WireType::Integer(width) | WireType::Float(width) | WireType::Money(width) | WireType::DateTime(width), _)
            if bytes.len() != usize::from(width) =>
        {
            return None;
        }
        (WireType::Integer(_), [byte]) => Value::Integer((*byte).into()),
        (WireType::Integer(_), [low, high]) => Value::Integer(i16::from_le_bytes([*low, *high]).into()),
        (WireType::Integer(4), _) => Value::Integer(four(0)?),
        (WireType::Integer(_), _) => Value::Integer(i64::from_le_bytes(bytes.try_into().ok()?)),
        (WireType::Float(4), _) => finite(f32::from_le_bytes(bytes.try_into().ok()?).into())?,
        (WireType::Float(_), _) => finite(f64::from_le_bytes(bytes.try_into().ok()?))?,
        (WireType::Money(4), _) => Value::Wide(four(0)?.into()),
        (WireType::Money(_), _) => Value::Wide((four(0)? << 32 | four(4)? & 0xFFFF_FFFF).into()),
        (WireType::DateTime(4), _) => {
            let (days, minutes) = (unsigned(&bytes[..2]) as i64, unsigned(&bytes[2..]) as i64);
            Value::Integer(instant(days - DAYS_FROM_1900, minutes * TICKS_PER_MINUTE)?)
        }
        (WireType::DateTime(_), _) => {
            let days = Some(four(0)? - DAYS_FROM_1900).filter(|days| *days >= FIRST_DATETIME_DAY)?;
            let milliseconds = (four(4).filter(|it| *it >= 0)? * 10 + 1) / 3;
            Value::Integer(instant(days, milliseconds * (TICKS_PER_SECOND / 1000))?)
        }
        (WireType::Decimal { precision, .. }, [sign, digits @ ..]) if digits.len() <= 16 => {
            let magnitude = Some(unsigned(digits)).filter(|it| *it < 10_u128.pow(precision.into()))?.cast_signed();
            Value::Wide(if *sign == 0 { -magnitude } else { magnitude })
        }
        (WireType::Guid, _) => Value::Bytes(reorder_guid(bytes.try_into().ok()?).into()),
        (WireType::Date, _) => Value::Integer(day(bytes)?),
        (WireType::Time(scale), _) => Value::Integer(instant(0, time(bytes, scale)?)?),
        (WireType::DateTime2(scale), _) => Value::Integer(date_and_time(bytes, scale)?),
        (WireType::DateTimeOffset(scale), [utc @ .., low, high]) => {
            let minutes = Some(i16::from_le_bytes([*low, *high])).filter(|it| it.unsigned_abs() <= 14 * 60)?;
            let utc = date_and_time(utc, scale)?;
            instant((utc + i64::from(minutes) * TICKS_PER_MINUTE).div_euclid(TICKS_PER_DAY), 0)?;
            Value::offset_timestamp(utc, minutes)
        }
        (WireType::Text { bytes: Some(limit), .. } | WireType::Binary { bytes: Some(limit), .. }, _)
            if bytes.len() > limit.into() =>
        {
            return None;
        }
        (WireType::Text { encoding: Encoding::Utf16, .. }, _) if !bytes.len().is_multiple_of(2) => return None,
        (WireType::Text { encoding, .. }, _) => Value::Text(encoding.decode(bytes)),
        (WireType::Binary { .. }, _) => Value::Bytes(bytes.to_vec()),
        _ => return None,
    })
}

/// Of at most sixteen bytes.
fn unsigned(bytes: &[u8]) -> u128 {
    bytes.iter().rfold(0, |number, byte| number << 8 | u128::from(*byte))
}

fn finite(number: f64) -> Option<Value> {
    number.is_finite().then_some(Value::Float(number))
}

fn day(bytes: &[u8]) -> Option<i64> {
    (bytes.len() == 3).then(|| unsigned(bytes) as i64 - DAYS_FROM_YEAR_ONE).filter(|day| *day <= LAST_DAY)
}

/// Some clients send more bytes than the scale needs.
fn time(bytes: &[u8], scale: u8) -> Option<i64> {
    (3..=5).contains(&bytes.len()).then(|| unsigned(bytes) as i64)?.checked_mul(time_layout(scale).1)
}

fn date_and_time(bytes: &[u8], scale: u8) -> Option<i64> {
    let (time_of_day, date) = bytes.split_last_chunk::<3>()?;
    instant(day(date)?, time(time_of_day, scale)?)
}

fn instant(day: i64, ticks: i64) -> Option<i64> {
    ((-DAYS_FROM_YEAR_ONE..=LAST_DAY).contains(&day) && ticks < TICKS_PER_DAY).then(|| day * TICKS_PER_DAY + ticks)
}
