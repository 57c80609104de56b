//! Dynamic values as JSON, which is also how the engine holds them.
//!
//! JSON has no times, so a string that is spelled exactly as a `datetime` is written reads back as one.

use crate::{Bag, Value, time};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};

/// Of `2020-01-02T03:04:05.0000000Z`.
const DATE_TIME_BYTES: usize = 28;

impl Value {
    pub fn from_json(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The keys of a path such as `$.a['b c'][0]`. `None` if it is not one.
    pub fn json_path(path: &str) -> Option<Vec<Self>> {
        let (mut rest, mut keys) = (path.trim().strip_prefix('$')?, Vec::new());
        while !rest.is_empty() {
            let key;
            let bracketed = rest.strip_prefix('.').unwrap_or(rest).strip_prefix('[');
            (key, rest) = match bracketed.map(|it| (it.chars().next(), it)) {
                Some((Some(quote @ ('\'' | '"')), inner)) => {
                    inner[1..].split_once(&format!("{quote}]")).map(|(key, rest)| (key.into(), rest))?
                }
                Some((_, inner)) => {
                    let (index, rest) = inner.split_once(']')?;
                    (Self::Long(index.trim().parse().ok()?), rest)
                }
                None => {
                    let name = rest.strip_prefix('.')?;
                    let (key, rest) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
                    (Some(key).filter(|it| !it.is_empty())?.into(), rest)
                }
            };
            keys.push(key);
        }
        Some(keys)
    }

    pub fn at(&self, keys: &[Self]) -> Option<&Self> {
        keys.iter().try_fold(self, Self::get)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Long(number) => serializer.serialize_i64(*number),
            Self::Real(number) if number.is_finite() => serializer.serialize_f64(*number),
            Self::Array(elements) => elements.serialize(serializer),
            Self::Bag(entries) => entries.serialize(serializer),
            other => serializer.serialize_str(&other.text()),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader)
    }
}

struct Reader;

impl<'de> Visitor<'de> for Reader {
    type Value = Value;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or(Value::Real(number as f64), Value::Long))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        let is_shaped = text.len() == DATE_TIME_BYTES && text.ends_with('Z') && text.as_bytes()[10] == b'T';
        Ok(is_shaped.then(|| time::iso_date_time(text)).flatten().map_or_else(|| text.into(), Value::DateTime))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose()).collect::<Result<Vec<Value>, _>>().map(Value::from)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut bag = Bag::new();
        while let Some((key, value)) = access.next_entry()? {
            bag.entry(key).or_insert(value);
        }
        Ok(bag.into())
    }
}
