//! Reads a TOML file that a user wrote.

use muslin_catalog::text;
use muslin_error::{Error, Result};
use serde::de::{Deserialize, DeserializeOwned, Deserializer};
use serde_json::{Value, json};

/// Written as TOML, whose dates become text.
#[derive(Clone, PartialEq)]
pub struct Json(pub Value);

impl Default for Json {
    fn default() -> Self {
        Self(json!({}))
    }
}

impl<'a> Deserialize<'a> for Json {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        fn convert(value: toml::Value) -> Value {
            match value {
                toml::Value::Datetime(time) => time.to_string().into(),
                toml::Value::Array(values) => values.into_iter().map(convert).collect(),
                toml::Value::Table(fields) => fields.into_iter().map(|(key, value)| (key, convert(value))).collect(),
                scalar => json!(scalar),
            }
        }
        toml::Value::deserialize(deserializer).map(convert).map(Self)
    }
}

pub fn read_toml<T: DeserializeOwned>(bytes: &[u8], file: &str) -> Result<T> {
    let text = text(bytes, file)?;
    // The library's own rendering quotes the line, which may hold a secret that was pasted in.
    toml::from_str(&text).map_err(|error| {
        let line = error.span().map_or(0, |span| text.as_bytes()[..span.start].split(|b| *b == b'\n').count());
        let hint = suggestion(error.message());
        Error { hint, ..Error::invalid(format!("{file}, line {line}: {}", without_value(error.message()))) }
    })
}

/// Serde quotes the unknown name, and then the known ones.
fn suggestion(message: &str) -> Option<String> {
    let mut names = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    did_you_mean(names.next()?, names)
}

pub fn did_you_mean<'a>(written: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let scored = known.map(|it| (strsim::jaro(&written.to_lowercase(), &it.to_lowercase()), it));
    let (_, nearest) = scored.filter(|it| it.0 > 0.7).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!("did you mean `{nearest}`?"))
}

/// Serde and `url` quote the text that they refuse, and the line number already says where it is.
fn without_value(message: &str) -> String {
    let start = message.find("string \"").map(|at| at + "string".len()).or_else(|| message.find(": \""));
    match (start, message.rsplit_once('"')) {
        (Some(start), Some((_, rest))) => format!("{}{rest}", &message[..start]),
        _ => message.to_owned(),
    }
}
