//! A session's values as text, with every digit that they have.

use arrow::datatypes::{Decimal128Type, DecimalType};
use base64::Engine;
use chrono::{DateTime, FixedOffset, Offset, Utc};
use relational::{TICKS_PER_DAY, TICKS_PER_SECOND, Type, Value};

/// `None` for null.
pub fn text(data_type: Type, value: &Value) -> Option<String> {
    spelled(data_type, value, " ")
}

/// Numbers are exact. What JSON has no type for is a string: times in ISO 8601, and bytes in base64.
pub fn json(data_type: Type, value: &Value) -> String {
    let quoted = |text: String| serde_json::Value::from(text).to_string();
    match (data_type, value, spelled(data_type, value, "T")) {
        (_, _, None) => "null".to_owned(),
        (Type::Binary, Value::Bytes(bytes), _) => quoted(base64::prelude::BASE64_STANDARD.encode(bytes)),
        (_, Value::Float(number), Some(text)) if !number.is_finite() => quoted(text),
        (
            Type::Text | Type::Guid | Type::Date | Type::Time | Type::Timestamp | Type::OffsetTimestamp,
            _,
            Some(text),
        ) => quoted(text),
        (_, _, Some(text)) => text,
    }
}

/// `between` goes between a date and its time.
fn spelled(data_type: Type, value: &Value, between: &str) -> Option<String> {
    let timestamp =
        |ticks: i64| date(ticks.div_euclid(TICKS_PER_DAY)) + between + &time(ticks.rem_euclid(TICKS_PER_DAY));
    Some(match (data_type, value) {
        (_, Value::Null) => return None,
        (_, Value::Boolean(value)) => value.to_string(),
        (Type::Date, Value::Integer(days)) => date(*days),
        (Type::Time, Value::Integer(ticks)) => time(*ticks),
        (Type::Timestamp, Value::Integer(ticks)) => timestamp(*ticks),
        (_, Value::Integer(value)) => value.to_string(),
        (Type::Float32, Value::Float(value)) => format!("{:?}", *value as f32),
        (_, Value::Float(value)) => format!("{value:?}"),
        (Type::Decimal(precision, scale), Value::Wide(digits)) => {
            Decimal128Type::format_decimal(*digits, precision, scale.cast_signed())
        }
        (_, Value::Wide(packed)) => {
            let (ticks, minutes) = Value::split_offset_timestamp(*packed);
            let offset = FixedOffset::east_opt(i32::from(minutes) * 60).unwrap_or(Utc.fix());
            format!("{}{offset}", timestamp(ticks.saturating_add(i64::from(minutes) * 60 * TICKS_PER_SECOND)))
        }
        (_, Value::Text(text)) => text.clone(),
        (Type::Guid, Value::Bytes(bytes)) => format!("{:X}", uuid::Uuid::from_slice(bytes).unwrap_or_default()),
        (_, Value::Bytes(bytes)) => format!("0x{}", hex::encode_upper(bytes)),
    })
}

fn date(days: i64) -> String {
    DateTime::from_timestamp(days.saturating_mul(86_400), 0)
        .map_or_else(|| days.to_string(), |it| it.date_naive().to_string())
}

fn time(ticks: i64) -> String {
    let (seconds, fraction) = (ticks / TICKS_PER_SECOND, format!(".{:07}", ticks % TICKS_PER_SECOND));
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
