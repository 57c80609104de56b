//! Rows as an activity's output has them, which is how .NET writes its values.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, TimeDelta};
use relational::session::Column;
use relational::{TICKS_PER_DAY, TICKS_PER_SECOND, Type, Value};
use serde_json::Value as Json;
use sql_transfer::Row;

pub fn row(columns: &[Column], values: &[Value]) -> Row {
    columns.iter().zip(values).map(|(column, value)| (column.name.clone(), cell(column.data_type, value))).collect()
}

fn cell(data_type: Type, value: &Value) -> Json {
    let number = |text: String| text.parse().map_or(Json::Null, Json::Number);
    match (data_type, value) {
        (_, Value::Null) => Json::Null,
        (_, Value::Boolean(flag)) => (*flag).into(),
        (Type::Date, Value::Integer(days)) => moment(days * TICKS_PER_DAY, "%Y-%m-%dT%H:%M:%S", "Z"),
        (Type::Time, Value::Integer(ticks)) => moment(*ticks, "%H:%M:%S", ""),
        (Type::Timestamp, Value::Integer(ticks)) => moment(*ticks, "%Y-%m-%dT%H:%M:%S", "Z"),
        (_, Value::Integer(whole)) => (*whole).into(),
        (Type::Float32, Value::Float(real)) => number((*real as f32).to_string()),
        (_, Value::Float(real)) => (*real).into(),
        (Type::Decimal(_, 0), Value::Wide(units)) => number(units.to_string()),
        (Type::Decimal(_, scale), Value::Wide(units)) => number(format!("{units}e-{scale}")),
        (_, Value::Wide(packed)) => {
            let (ticks, minutes) = Value::split_offset_timestamp(*packed);
            let zone =
                format!("{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60);
            moment(ticks + i64::from(minutes) * 60 * TICKS_PER_SECOND, "%Y-%m-%dT%H:%M:%S", &zone)
        }
        (_, Value::Text(text)) => text.as_str().into(),
        (Type::Guid, Value::Bytes(_)) => tsql_values::show(tsql_values::SqlType::Guid, value).to_lowercase().into(),
        (_, Value::Bytes(bytes)) => BASE64_STANDARD.encode(bytes).into(),
    }
}

/// The fraction of a second has only the digits that it needs.
fn moment(ticks: i64, format: &str, zone: &str) -> Json {
    let whole = DateTime::UNIX_EPOCH + TimeDelta::seconds(ticks.div_euclid(TICKS_PER_SECOND));
    let fraction = format!(".{:07}", ticks.rem_euclid(TICKS_PER_SECOND));
    format!("{}{}{zone}", whole.format(format), fraction.trim_end_matches('0').trim_end_matches('.')).into()
}
