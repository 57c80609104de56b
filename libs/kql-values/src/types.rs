//! The ten scalar types, and how the engine holds each.

use serde::{Deserialize, Serialize};
use std::fmt;

/// The precision and the scale of every `decimal`.
pub const DECIMAL: (u8, u8) = (38, 18);

/// Numbers are in the order in which they widen.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Bool,
    Int,
    Long,
    Real,
    Decimal,
    String,
    DateTime,
    TimeSpan,
    Guid,
    Dynamic,
}

/// Each with its spellings, and its name in .NET.
const TYPES: [(Type, &[&str], &str); 10] = [
    (Type::Bool, &["bool", "boolean"], "System.SByte"),
    (Type::Int, &["int", "int32"], "System.Int32"),
    (Type::Long, &["long", "int64"], "System.Int64"),
    (Type::Real, &["real", "double"], "System.Double"),
    (Type::Decimal, &["decimal"], "System.Data.SqlTypes.SqlDecimal"),
    (Type::String, &["string"], "System.String"),
    (Type::DateTime, &["datetime", "date"], "System.DateTime"),
    (Type::TimeSpan, &["timespan", "time"], "System.TimeSpan"),
    (Type::Guid, &["guid", "uuid", "uniqueid"], "System.Guid"),
    (Type::Dynamic, &["dynamic"], "System.Object"),
];

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        TYPES.iter().find(|it| it.1.contains(&name) || it.2 == name).map(|it| it.0)
    }

    pub fn name(self) -> &'static str {
        TYPES[self as usize].1[0]
    }

    pub fn dotnet_name(self) -> &'static str {
        TYPES[self as usize].2
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Long)
    }

    pub fn is_number(self) -> bool {
        (Self::Int..=Self::Decimal).contains(&self)
    }

    /// For a column of a file or a Delta table.
    pub fn holding(held: relational::Type) -> Option<Self> {
        use relational::Type as Held;
        Some(match held {
            Held::Boolean => Self::Bool,
            Held::UInt8 | Held::Int16 | Held::Int32 => Self::Int,
            Held::Int64 => Self::Long,
            Held::Float32 | Held::Float64 => Self::Real,
            Held::Decimal(..) => Self::Decimal,
            Held::Text => Self::String,
            Held::Date | Held::Timestamp => Self::DateTime,
            Held::Time => Self::TimeSpan,
            Held::Binary | Held::Guid | Held::OffsetTimestamp => return None,
        })
    }

    pub fn stored(self) -> relational::Type {
        match self {
            Self::Bool => relational::Type::Boolean,
            Self::Int => relational::Type::Int32,
            Self::Long | Self::TimeSpan => relational::Type::Int64,
            Self::Real => relational::Type::Float64,
            Self::Decimal => relational::Type::Decimal(DECIMAL.0, DECIMAL.1),
            Self::DateTime => relational::Type::Timestamp,
            Self::String | Self::Guid | Self::Dynamic => relational::Type::Text,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
