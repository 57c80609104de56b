//! Reads settings the way Fabric does: loosely as to types, since any of them may come from an expression.
//!
//! `"5"` is a number and `"true"` a boolean where one is wanted, a number or boolean is text where text is wanted,
//! and the names of fields and enum variants ignore case. A null field counts as left out.
//!
//! Invariant: this holds for plain structs and enums. `#[serde(flatten)]`, `untagged` and `tag` buffer their input
//! and lose it, so read the same value twice, as two types, in their place.

use crate::{Error, Result};
use serde::de::value::{BorrowedStrDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
pub use serde_json::Value;

pub fn parse(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(|error| Error::invalid(format!("not valid JSON: {error}")))
}

/// An error gives the path of the setting at fault.
pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    serde_path_to_error::deserialize(Loose(value)).map_err(|error| match error.path().iter().len() {
        0 => Error::invalid(error.inner()),
        _ => Error::invalid(format!("`{}`: {}", error.path(), error.inner())),
    })
}

/// A setting that stands for text: itself, a `SecureString`'s content, or any other value as JSON.
pub fn text(value: &Value) -> String {
    let value = if value["type"] == "SecureString" { &value["value"] } else { value };
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// An object without its null fields, which Fabric's API leaves out.
pub fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

#[derive(Clone, Copy)]
struct Loose<'a>(&'a Value);

type Outcome<T> = std::result::Result<T, serde_json::Error>;

fn spelled_as<'a>(known: &'static [&'static str], name: &'a str) -> &'a str {
    let alike = || known.iter().find(|candidate| candidate.eq_ignore_ascii_case(name));
    if known.contains(&name) { name } else { alike().map_or(name, |candidate| candidate) }
}

macro_rules! numbers_from_text {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Outcome<V::Value> {
            match self.0.as_str().and_then(|text| text.trim().parse::<serde_json::Number>().ok()) {
                Some(number) => number.deserialize_any(visitor),
                None => self.0.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'a> Deserializer<'a> for Loose<'a> {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Outcome<V::Value> {
        match self.0 {
            Value::Array(items) => SeqDeserializer::new(items.iter().map(Loose)).deserialize_any(visitor),
            Value::Object(fields) => {
                visitor.visit_map(MapDeserializer::new(fields.iter().map(|(key, value)| (key.as_str(), Loose(value)))))
            }
            scalar => scalar.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _name: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        let Value::Object(fields) = self.0 else { return self.0.deserialize_map(visitor) };
        let given = fields.iter().filter(|(_, value)| !value.is_null());
        visitor.visit_map(MapDeserializer::new(given.map(|(key, value)| (spelled_as(known, key), Loose(value)))))
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        match self.0 {
            Value::String(text) => visitor.visit_enum(BorrowedStrDeserializer::new(spelled_as(variants, text))),
            other => other.deserialize_enum(name, variants, visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Outcome<V::Value> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _name: &'static str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Outcome<V::Value> {
        match self.0.as_str().and_then(|text| text.trim().to_ascii_lowercase().parse().ok()) {
            Some(flag) => visitor.visit_bool(flag),
            None => self.0.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Outcome<V::Value> {
        match self.0 {
            Value::Number(_) | Value::Bool(_) => visitor.visit_string(self.0.to_string()),
            other => other.deserialize_any(visitor),
        }
    }

    numbers_from_text! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_u8 deserialize_u16
        deserialize_u32 deserialize_u64 deserialize_f32 deserialize_f64
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        char str bytes byte_buf unit unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl<'a> IntoDeserializer<'a, serde_json::Error> for Loose<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[derive(Debug, Default, PartialEq, serde::Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Settings {
        row_count: u32,
        recursive: bool,
        folder: Option<String>,
        modes: Vec<Mode>,
    }

    #[derive(Debug, PartialEq, serde::Deserialize)]
    enum Mode {
        Append,
    }

    #[test]
    fn text_numbers_and_letter_case_are_read_as_the_wanted_type() {
        let value = json!({"RowCount": " 5", "recursive": "True", "folder": 2024, "modes": ["append"]});
        let wanted = Settings { row_count: 5, recursive: true, folder: Some("2024".into()), modes: vec![Mode::Append] };
        assert_eq!(super::read::<Settings>(&value).unwrap(), wanted);
        assert_eq!(super::read::<Settings>(&json!({"recursive": null})).unwrap(), Settings::default());
    }

    #[test]
    fn an_error_names_the_setting() {
        let error = super::read::<Settings>(&json!({"modes": ["Merge"]})).unwrap_err();
        assert_eq!(error.message, "`modes[0]`: unknown variant `Merge`, expected `Append`");
    }
}
