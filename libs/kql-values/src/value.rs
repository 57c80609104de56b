//! Single values: their order, their text, and their forms in the engine.

use crate::{DECIMAL, Type, time};
use indexmap::IndexMap;
use relational::{Value as Stored, decimal, lenient};
use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// Of an array that a function or an aggregate makes. It is Kusto's.
pub const MAX_ELEMENTS: usize = 1 << 20;
/// Of a string that a function makes by repeating or decompressing.
pub const MAX_TEXT_BYTES: usize = 64 << 20;

pub type Bag = IndexMap<String, Value>;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// An `int` too.
    Long(i64),
    Real(f64),
    /// Without its point. See [`DECIMAL`].
    Decimal(i128),
    String(String),
    /// Ticks since 1970.
    DateTime(i64),
    TimeSpan(i64),
    Guid(uuid::Uuid),
    Array(Rc<Vec<Value>>),
    Bag(Rc<Bag>),
}

impl Value {
    /// What stands for null in a type.
    pub fn null_of(data_type: Type) -> Self {
        if data_type == Type::String { Self::String(String::new()) } else { Self::Null }
    }

    pub fn array<T: Into<Self>>(elements: impl IntoIterator<Item = T>) -> Self {
        Self::Array(Rc::new(elements.into_iter().map(Into::into).collect()))
    }

    pub fn bag<K: Into<String>, T: Into<Self>>(entries: impl IntoIterator<Item = (K, T)>) -> Self {
        Self::Bag(Rc::new(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect()))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_empty(&self) -> bool {
        self.is_null() || self.as_str() == Some("")
    }

    /// `Dynamic` for an array, a bag or null.
    pub fn data_type(&self) -> Type {
        match self {
            Self::Bool(_) => Type::Bool,
            Self::Long(_) => Type::Long,
            Self::Real(_) => Type::Real,
            Self::Decimal(_) => Type::Decimal,
            Self::String(_) => Type::String,
            Self::DateTime(_) => Type::DateTime,
            Self::TimeSpan(_) => Type::TimeSpan,
            Self::Guid(_) => Type::Guid,
            Self::Null | Self::Array(_) | Self::Bag(_) => Type::Dynamic,
        }
    }

    /// As `gettype` names what a `dynamic` holds.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Real(_) => "double",
            Self::Array(_) => "array",
            Self::Bag(_) => "dictionary",
            other => other.data_type().name(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// The ticks of a time too.
    pub fn as_long(&self) -> Option<i64> {
        if let Self::Long(it) | Self::DateTime(it) | Self::TimeSpan(it) = self { Some(*it) } else { None }
    }

    /// Of any number.
    pub fn as_real(&self) -> Option<f64> {
        match self {
            Self::Long(it) => Some(*it as f64),
            Self::Real(it) => Some(*it),
            Self::Decimal(it) => Some(decimal::to_float(*it, DECIMAL.1)),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(elements) = self { Some(elements) } else { None }
    }

    pub fn as_bag(&self) -> Option<&Bag> {
        if let Self::Bag(entries) = self { Some(entries) } else { None }
    }

    /// An array's elements, and else the value alone.
    pub fn elements(&self) -> &[Self] {
        self.as_array().unwrap_or(std::slice::from_ref(self))
    }

    /// What `self[key]` is.
    pub fn get(&self, key: &Self) -> Option<&Self> {
        match (self, key) {
            (Self::Bag(entries), Self::String(key)) => entries.get(key),
            (Self::Array(all), Self::Long(index)) => {
                all.get(usize::try_from(if *index < 0 { index + all.len() as i64 } else { *index }).ok()?)
            }
            _ => None,
        }
    }

    /// `None` unless both are numbers or of one scalar type, and neither is NaN.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            (Self::Long(a), Self::Long(b))
            | (Self::DateTime(a), Self::DateTime(b))
            | (Self::TimeSpan(a), Self::TimeSpan(b)) => Some(a.cmp(b)),
            (Self::Decimal(a), Self::Decimal(b)) => Some(a.cmp(b)),
            (Self::String(a), Self::String(b)) => Some(a.cmp(b)),
            (Self::Guid(a), Self::Guid(b)) => Some(a.cmp(b)),
            _ => self.as_real()?.partial_cmp(&other.as_real()?),
        }
    }

    /// An order of all values: by kind, and within a kind by value.
    pub fn order(&self, other: &Self) -> Ordering {
        let rank = |it: &Self| (it.as_real().map(f64::is_nan), it.data_type().max(Type::Decimal));
        rank(self).cmp(&rank(other)).then_with(|| self.compare(other).unwrap_or_else(|| self.text().cmp(&other.text())))
    }

    /// As `tostring` gives what a `dynamic` holds.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "".into(),
            Self::String(text) => text.into(),
            Self::Bool(flag) => flag.to_string().into(),
            Self::Long(number) => number.to_string().into(),
            Self::Real(number) => real_text(*number).into(),
            Self::Decimal(number) => decimal_text(*number).into(),
            Self::DateTime(ticks) => time::date_time_text(*ticks).into(),
            Self::TimeSpan(ticks) => time::span_text(*ticks).into(),
            Self::Guid(guid) => guid.to_string().into(),
            Self::Array(_) | Self::Bag(_) => self.json().into(),
        }
    }

    /// It must be a value of that type.
    pub fn store(self, data_type: Type) -> Stored {
        match self {
            Self::Null if data_type == Type::String => "".into(),
            Self::Null => Stored::Null,
            _ if data_type == Type::Dynamic => self.json().into(),
            Self::Bool(flag) => flag.into(),
            Self::Long(number) | Self::DateTime(number) | Self::TimeSpan(number) => number.into(),
            Self::Real(number) => lenient::plain(number).into(),
            Self::Decimal(number) => Stored::Wide(number),
            Self::String(text) => text.into(),
            other => other.text().into_owned().into(),
        }
    }

    pub fn load(stored: Stored, data_type: Type) -> Self {
        match (stored, data_type) {
            (Stored::Boolean(flag), _) => flag.into(),
            (Stored::Integer(ticks), Type::DateTime) => time::date_time(ticks).into(),
            (Stored::Integer(ticks), Type::TimeSpan) => Self::TimeSpan(ticks),
            (Stored::Integer(number), _) => number.into(),
            (Stored::Float(number), _) => number.into(),
            (Stored::Wide(number), _) => Self::Decimal(number),
            (Stored::Text(text), Type::Dynamic) => Self::from_json(&text).unwrap_or(Self::String(text)),
            (Stored::Text(text), _) => Self::String(text).convert(data_type),
            (Stored::Null | Stored::Bytes(_), _) => Self::null_of(data_type),
        }
    }
}

fn real_text(number: f64) -> String {
    match number {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ => match format!("{number:?}").split_once('e') {
            Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0)),
            None => format!("{number:?}"),
        },
    }
}

fn decimal_text(number: i128) -> String {
    let (size, one) = (number.unsigned_abs(), decimal::power_of_ten(DECIMAL.1).unsigned_abs());
    let digits = format!("{}{}.{:018}", if number < 0 { "-" } else { "" }, size / one, size % one);
    digits.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Sameness, as sets see it: null is null, and 1 is 1.0.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Bag(a), Self::Bag(b)) => a == b,
            (Self::Real(a), Self::Real(b)) if a.is_nan() => b.is_nan(),
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Array(elements) => elements.hash(state),
            Self::Bag(entries) => {
                let mut sorted = Vec::from_iter(entries.iter());
                sorted.sort_by_key(|it| it.0);
                sorted.hash(state);
            }
            Self::DateTime(ticks) | Self::TimeSpan(ticks) => ticks.hash(state),
            other => match other.as_real() {
                Some(number) => lenient::plain(number + 0.0).to_bits().hash(state),
                None => other.text().hash(state),
            },
        }
    }
}

macro_rules! from {
    ($($source:ty => $variant:ident),+) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

from!(bool => Bool, i32 => Long, u32 => Long, i64 => Long, f64 => Real, String => String, &str => String);
from!(Cow<'_, str> => String, Vec<Value> => Array, Bag => Bag, uuid::Uuid => Guid);

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Long(count as i64)
    }
}

impl From<&Self> for Value {
    fn from(value: &Self) -> Self {
        value.clone()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
