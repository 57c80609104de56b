//! T-SQL's types.

use crate::{CollationName, Precedence, Result, Value};
use relational::Type;
use relational::collation::Collation;
use relational::decimal::power_of_ten;
use serde::{Deserialize, Serialize};

/// Of a value of a `max` type, as in a warehouse.
pub const MAX_BYTES: usize = 16 << 20;

pub(crate) const MAX_PRECISION: u8 = 38;

pub(crate) fn check_size(bytes: usize) -> Result<()> {
    let too_large = || error!(7119, "Attempting to grow LOB beyond maximum allowed size of {MAX_BYTES} bytes.");
    if bytes > MAX_BYTES { Err(too_large()) } else { Ok(()) }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum SqlType {
    /// Of the bare word `NULL`, which yields to any other type. Alone, it is an `int`.
    Null,
    /// Also the type of a condition.
    Bit,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Decimal {
        precision: u8,
        scale: u8,
        is_numeric: bool,
    },
    SmallMoney,
    Money,
    Real,
    Float,
    Date,
    Time(u8),
    SmallDateTime,
    DateTime,
    DateTime2(u8),
    DateTimeOffset(u8),
    Text(TextType),
    /// No length means `max`.
    Binary {
        length: Option<u16>,
        is_fixed: bool,
    },
    Guid,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct TextType {
    /// In bytes, or in UTF-16 units if `is_unicode`. None means `max`.
    pub length: Option<u16>,
    pub is_unicode: bool,
    pub is_fixed: bool,
    pub collation: CollationName,
    pub precedence: Precedence,
}

impl TextType {
    pub(crate) fn new(length: Option<u16>, is_unicode: bool, collation: CollationName) -> Self {
        Self { length, is_unicode, is_fixed: false, collation, precedence: Precedence::Default }
    }

    pub(crate) fn varying(self, length: Option<u16>) -> Self {
        Self { length, is_fixed: false, ..self }
    }

    /// Of a length that a function works out, which is kept within what can be declared.
    pub(crate) fn sized(self, length: Option<usize>) -> Self {
        self.varying(length.map(|length| length.clamp(1, self.longest().into()) as u16))
    }

    /// How its values compare.
    pub fn rules(self) -> Collation {
        self.collation.rules_for(self.is_unicode)
    }

    pub(crate) fn unit_bytes(self) -> usize {
        1 + usize::from(self.is_unicode)
    }

    /// The greatest length but `max`.
    pub(crate) fn longest(self) -> u16 {
        if self.is_unicode { 4000 } else { 8000 }
    }

    pub(crate) fn capacity(self) -> usize {
        self.length.map_or(MAX_BYTES / self.unit_bytes(), usize::from)
    }
}

impl SqlType {
    /// How a SQL endpoint shows a column of a Delta table or a file.
    pub fn of_outside(physical: Type, collation: CollationName) -> Self {
        match physical {
            Type::Boolean => Self::Bit,
            Type::UInt8 => Self::TinyInt,
            Type::Int16 => Self::SmallInt,
            Type::Int32 => Self::Int,
            Type::Int64 => Self::BigInt,
            Type::Float32 => Self::Real,
            Type::Float64 => Self::Float,
            Type::Decimal(precision, scale) => Self::Decimal { precision, scale, is_numeric: false },
            Type::Text => Self::varchar(Some(8000), collation).with_precedence(Precedence::Implicit),
            Type::Binary => Self::varbinary(Some(8000)),
            Type::Guid => Self::Guid,
            Type::Date => Self::Date,
            Type::Time => Self::Time(6),
            Type::Timestamp => Self::DateTime2(6),
            Type::OffsetTimestamp => Self::DateTimeOffset(6),
        }
    }

    pub fn varchar(length: Option<u16>, collation: CollationName) -> Self {
        Self::Text(TextType::new(length, false, collation))
    }

    pub fn nvarchar(length: Option<u16>, collation: CollationName) -> Self {
        Self::Text(TextType::new(length, true, collation))
    }

    pub fn varbinary(length: Option<u16>) -> Self {
        Self::Binary { length, is_fixed: false }
    }

    pub fn numeric(precision: u8, scale: u8) -> Self {
        Self::Decimal { precision, scale, is_numeric: true }
    }

    /// Any other type than text stays as it is.
    pub fn with_precedence(self, precedence: Precedence) -> Self {
        if let Self::Text(text) = self { Self::Text(TextType { precedence, ..text }) } else { self }
    }

    pub fn collation(self) -> Option<CollationName> {
        if let Self::Text(text) = self { Some(text.collation) } else { None }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    pub fn as_text(self) -> Option<TextType> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text(_))
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Binary { .. })
    }

    pub fn is_money(self) -> bool {
        matches!(self, Self::SmallMoney | Self::Money)
    }

    pub(crate) fn is_decimal_or_money(self) -> bool {
        matches!(self.physical(), Type::Decimal(..))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Real | Self::Float)
    }

    /// A number that is no float. A `bit` is one.
    pub fn is_exact(self) -> bool {
        self == Self::Bit || self.is_integer() || self.is_decimal_or_money()
    }

    pub fn is_number(self) -> bool {
        self.is_exact() || self.is_float()
    }

    pub(crate) fn is_legacy_time(self) -> bool {
        matches!(self, Self::SmallDateTime | Self::DateTime)
    }

    pub fn is_temporal(self) -> bool {
        matches!(self.physical(), Type::Date | Type::Time | Type::Timestamp | Type::OffsetTimestamp)
    }

    /// Of text or binary data that is not `max`.
    pub fn length(self) -> Option<u16> {
        if let Self::Text(TextType { length, .. }) | Self::Binary { length, .. } = self { length } else { None }
    }

    pub fn is_max(self) -> bool {
        (self.is_text() || self.is_binary()) && self.length().is_none()
    }

    /// As the catalog gives it.
    pub fn precision(self) -> u8 {
        let fraction = self.scale() + self.scale().min(1);
        match self {
            Self::Bit => 1,
            Self::TinyInt => 3,
            Self::SmallInt => 5,
            Self::Null | Self::Int | Self::SmallMoney | Self::Date => 10,
            Self::BigInt | Self::Money => 19,
            Self::Decimal { precision, .. } => precision,
            Self::Real => 24,
            Self::Float => 53,
            Self::Time(_) => 8 + fraction,
            Self::SmallDateTime => 16,
            Self::DateTime | Self::DateTime2(_) => 19 + fraction,
            Self::DateTimeOffset(_) => 26 + fraction,
            Self::Text(_) | Self::Binary { .. } | Self::Guid => 0,
        }
    }

    /// The digits after the point, of a number or of a second.
    pub fn scale(self) -> u8 {
        match self {
            Self::Decimal { scale, .. } | Self::Time(scale) | Self::DateTime2(scale) | Self::DateTimeOffset(scale) => {
                scale
            }
            Self::SmallMoney | Self::Money => 4,
            Self::DateTime => 3,
            _ => 0,
        }
    }

    /// The most bytes that SQL Server keeps a value in.
    pub fn stored_size(self) -> usize {
        let time = 3 + usize::from(self.scale() > 2) + usize::from(self.scale() > 4);
        match self {
            Self::Bit | Self::TinyInt => 1,
            Self::SmallInt => 2,
            Self::Date => 3,
            Self::Null | Self::Int | Self::SmallMoney | Self::Real | Self::SmallDateTime => 4,
            Self::BigInt | Self::Money | Self::Float | Self::DateTime => 8,
            Self::Decimal { precision, .. } => 5 + 4 * [9, 19, 28].iter().filter(|most| precision > **most).count(),
            Self::Time(_) => time,
            Self::DateTime2(_) => time + 3,
            Self::DateTimeOffset(_) => time + 5,
            Self::Text(text) => text.capacity() * text.unit_bytes(),
            Self::Binary { length, .. } => length.map_or(MAX_BYTES, usize::from),
            Self::Guid => 16,
        }
    }

    /// The lowest and highest values of an exact type, without their points.
    pub(crate) fn limits(self) -> (i128, i128) {
        match self {
            Self::Bit => (0, 1),
            Self::TinyInt => (0, u8::MAX.into()),
            Self::SmallInt => (i16::MIN.into(), i16::MAX.into()),
            Self::Null | Self::Int | Self::SmallMoney => (i32::MIN.into(), i32::MAX.into()),
            Self::Decimal { precision, .. } => (1 - power_of_ten(precision), power_of_ten(precision) - 1),
            _ => (i64::MIN.into(), i64::MAX.into()),
        }
    }

    /// A value of an exact type, if it fits.
    pub(crate) fn pack(self, value: i128) -> Option<Value> {
        let (low, high) = self.limits();
        (low..=high).contains(&value).then_some(match self {
            Self::Bit => Value::Boolean(value != 0),
            Self::Decimal { .. } | Self::SmallMoney | Self::Money => Value::Wide(value),
            _ => Value::Integer(value as i64),
        })
    }

    /// A value of a float type, if this is one and it fits.
    pub(crate) fn pack_float(self, value: f64) -> Option<Value> {
        let value = if self == Self::Real { (value as f32).into() } else { value };
        (self.is_float() && value.is_finite()).then_some(Value::Float(value))
    }

    pub fn physical(self) -> Type {
        match self {
            Self::Bit => Type::Boolean,
            Self::TinyInt => Type::UInt8,
            Self::SmallInt => Type::Int16,
            Self::Null | Self::Int => Type::Int32,
            Self::BigInt => Type::Int64,
            Self::Decimal { precision, scale, .. } => Type::Decimal(precision, scale),
            Self::SmallMoney => Type::Decimal(10, 4),
            Self::Money => Type::Decimal(19, 4),
            Self::Real => Type::Float32,
            Self::Float => Type::Float64,
            Self::Date => Type::Date,
            Self::Time(_) => Type::Time,
            // A `datetime` is held as it is shown, to the millisecond.
            Self::SmallDateTime | Self::DateTime | Self::DateTime2(_) => Type::Timestamp,
            Self::DateTimeOffset(_) => Type::OffsetTimestamp,
            Self::Text(_) => Type::Text,
            Self::Binary { .. } => Type::Binary,
            Self::Guid => Type::Guid,
        }
    }
}
