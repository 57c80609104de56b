//! Values as text, written here so that a fault in T-SQL's own conversions cannot hide itself.

use chrono::{DateTime, TimeDelta};
use relational::session::Column;
use relational::{TICKS_PER_SECOND, Type, Value};

pub fn show(column: &Column, value: &Value) -> String {
    match (column.data_type, value) {
        (_, Value::Null) => "NULL".into(),
        (_, Value::Boolean(value)) => u8::from(*value).to_string(),
        (Type::Date, Value::Integer(days)) => {
            (DateTime::UNIX_EPOCH + TimeDelta::days(*days)).format("%Y-%m-%d").to_string()
        }
        (Type::Time, Value::Integer(ticks)) => moment(*ticks, "%H:%M:%S"),
        (Type::Timestamp, Value::Integer(ticks)) => moment(*ticks, "%Y-%m-%d %H:%M:%S"),
        (_, Value::Integer(value)) => value.to_string(),
        (Type::Float32, Value::Float(value)) => format!("{:?}", *value as f32).trim_end_matches(".0").into(),
        (_, Value::Float(value)) => format!("{value:?}").trim_end_matches(".0").into(),
        (Type::Decimal(_, scale), Value::Wide(value)) => {
            let digits = format!("{:01$}", value.unsigned_abs(), usize::from(scale) + 1);
            let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
            format!("{}{whole}{}{fraction}", if *value < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" })
        }
        (_, Value::Wide(packed)) => {
            let (ticks, minutes) = Value::split_offset_timestamp(*packed);
            let local = moment(ticks + i64::from(minutes) * 60 * TICKS_PER_SECOND, "%Y-%m-%d %H:%M:%S");
            format!(
                "{local} {}{:02}:{:02}",
                if minutes < 0 { '-' } else { '+' },
                minutes.abs() / 60,
                minutes.abs() % 60
            )
        }
        (_, Value::Text(text)) if text.is_empty() => "(empty)".into(),
        (_, Value::Text(text)) => text.replace('\n', "⏎"),
        (Type::Guid, Value::Bytes(bytes)) => {
            let parts =
                [0..4, 4..6, 6..8, 8..10, 10..16].map(|it| hex::encode_upper(bytes.get(it).unwrap_or_default()));
            parts.join("-")
        }
        (_, Value::Bytes(bytes)) => format!("0x{}", hex::encode_upper(bytes)),
    }
}

/// Its fraction of a second has no zeros at the end.
fn moment(ticks: i64, format: &str) -> String {
    let whole = DateTime::UNIX_EPOCH + TimeDelta::seconds(ticks.div_euclid(TICKS_PER_SECOND));
    let fraction = format!(".{:07}", ticks.rem_euclid(TICKS_PER_SECOND));
    format!("{}{}", whole.format(format), fraction.trim_end_matches('0').trim_end_matches('.'))
}
