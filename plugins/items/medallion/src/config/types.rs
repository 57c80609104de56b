//! How the files spell a column's type, and a list that may be a single name.

use plugin_sdk::rows::DataType;
use serde::{Deserialize, Deserializer, Serialize};

const NAMES: [(&str, DataType); 11] = [
    ("string", DataType::Text),
    ("int64", DataType::Int64),
    ("int32", DataType::Int32),
    ("int16", DataType::Int16),
    ("int8", DataType::Int8),
    ("float64", DataType::Float64),
    ("float32", DataType::Float32),
    ("bool", DataType::Boolean),
    ("date", DataType::Date),
    ("timestamp", DataType::Timestamp),
    ("binary", DataType::Binary),
];

#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Type(pub DataType);

impl TryFrom<String> for Type {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lower = text.to_lowercase().replace(' ', "");
        let name = match lower.as_str() {
            "boolean" => "bool",
            "datetime" => "timestamp",
            other => other,
        };
        let decimal = || {
            let (precision, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
            let (precision, scale) = (precision.parse().ok()?, scale.parse().ok()?);
            ((1..=38).contains(&precision) && scale <= precision).then_some(DataType::Decimal((precision, scale)))
        };
        NAMES.iter().find(|it| it.0 == name).map(|it| it.1.clone()).or_else(decimal).map(Self).ok_or_else(|| {
            format!("unknown type `{text}`, expected {} or `decimal(18,2)`", super::listed(NAMES.map(|it| it.0)))
        })
    }
}

impl From<Type> for String {
    fn from(Type(data_type): Type) -> Self {
        type_name(&data_type)
    }
}

pub fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Decimal((precision, scale)) => format!("decimal({precision},{scale})"),
        DataType::Other(notation) => notation.clone(),
        DataType::Time => "time".into(),
        plain => NAMES.iter().find(|it| it.1 == *plain).map_or("string", |it| it.0).into(),
    }
}

pub fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a name, or a list of names")]
    enum Names {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Names::deserialize(deserializer)? {
        Names::One(name) => vec![name],
        Names::Many(names) => names,
    })
}
