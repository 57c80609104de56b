//! The engine's types, and single values of them.

use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};

pub const TICKS_PER_SECOND: i64 = 10_000_000;
pub const TICKS_PER_DAY: i64 = 86_400 * TICKS_PER_SECOND;

/// See [`Type::OffsetTimestamp`].
pub const OFFSET_FACTOR: i128 = 4096;

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Type {
    Boolean,
    UInt8,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    /// Precision and scale.
    Decimal(u8, u8),
    Text,
    Binary,
    /// Sixteen bytes, in the order in which their digits are written.
    Guid,
    /// Days since 1970.
    Date,
    /// Ticks of 100 ns since midnight.
    Time,
    /// Ticks since 1970, in no time zone.
    Timestamp,
    /// See [`Value::offset_timestamp`].
    OffsetTimestamp,
}

/// A value does not know its [`Type`]: whatever holds it does.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub enum Value {
    #[default]
    Null,
    Boolean(bool),
    /// Every integer type, `Date`, `Time` and `Timestamp`.
    Integer(i64),
    /// A `Float32` is widened.
    Float(f64),
    /// A `Decimal` without its point, or an `OffsetTimestamp`.
    Wide(i128),
    Text(String),
    /// `Binary` and `Guid`.
    Bytes(Vec<u8>),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// One number that sorts by the instant, and then by the offset.
    pub fn offset_timestamp(utc_ticks: i64, offset_minutes: i16) -> Self {
        Self::Wide(i128::from(utc_ticks) * OFFSET_FACTOR + OFFSET_FACTOR / 2 + i128::from(offset_minutes))
    }

    /// The UTC ticks and the minutes of offset in such a number.
    pub fn split_offset_timestamp(packed: i128) -> (i64, i16) {
        (packed.div_euclid(OFFSET_FACTOR) as i64, (packed.rem_euclid(OFFSET_FACTOR) - OFFSET_FACTOR / 2) as i16)
    }
}

/// Sameness of the stored form, under no collation. Null is equal to itself.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Boolean(a), Self::Boolean(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Wide(a), Self::Wide(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => {}
            Self::Boolean(value) => value.hash(state),
            Self::Integer(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Wide(value) => value.hash(state),
            Self::Text(value) => value.hash(state),
            Self::Bytes(value) => value.hash(state),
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

from!(bool => Boolean, i32 => Integer, i64 => Integer, f64 => Float, String => Text, &str => Text, Vec<u8> => Bytes);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
