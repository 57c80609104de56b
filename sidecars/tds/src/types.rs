//! The types of the wire, and their TYPE_INFO in both directions.

use crate::collation::{Collation, Dialect, Encoding};
use crate::fault::{Fault, Result};
use crate::reading::Reader;
use relational::Type;
use relational::session::Column;

/// Days from 0001-01-01, and from 1900-01-01, to 1970.
pub const DAYS_FROM_YEAR_ONE: i64 = 719_162;
pub const DAYS_FROM_1900: i64 = 25_567;

/// In place of a length: a `max` type, or else a null.
pub const NO_LENGTH: u16 = 0xFFFF;

const MAX_BYTES: u16 = 8_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WireType {
    Bit,
    /// These four have their width in bytes.
    Integer(u8),
    Float(u8),
    Money(u8),
    DateTime(u8),
    Decimal {
        precision: u8,
        scale: u8,
        is_numeric: bool,
    },
    Guid,
    Date,
    /// These three have their scale.
    Time(u8),
    DateTime2(u8),
    DateTimeOffset(u8),
    /// No `bytes` means `max`.
    Text {
        bytes: Option<u16>,
        is_fixed: bool,
        encoding: Encoding,
        collation: Collation,
    },
    Binary {
        bytes: Option<u16>,
        is_fixed: bool,
    },
}

/// What comes before a value to give its length.
#[derive(Clone, Copy)]
pub enum Framing {
    /// Nothing: it has this many bytes, and is null if that is none.
    Fixed(u8),
    OneByte,
    TwoBytes,
    FourBytes,
    /// PLP.
    Chunks,
}

pub mod id {
    pub const NULL: u8 = 0x1F;
    pub const IMAGE: u8 = 0x22;
    pub const TEXT: u8 = 0x23;
    pub const GUID: u8 = 0x24;
    pub const INTEGER: u8 = 0x26;
    pub const DATE: u8 = 0x28;
    pub const TIME: u8 = 0x29;
    pub const DATETIME2: u8 = 0x2A;
    pub const DATETIMEOFFSET: u8 = 0x2B;
    pub const VARIANT: u8 = 0x62;
    pub const NTEXT: u8 = 0x63;
    pub const BIT: u8 = 0x68;
    pub const DECIMAL: u8 = 0x6A;
    pub const NUMERIC: u8 = 0x6C;
    pub const FLOAT: u8 = 0x6D;
    pub const MONEY: u8 = 0x6E;
    pub const DATETIME: u8 = 0x6F;
    pub const VARBINARY: u8 = 0xA5;
    pub const VARCHAR: u8 = 0xA7;
    pub const BINARY: u8 = 0xAD;
    pub const CHAR: u8 = 0xAF;
    pub const NVARCHAR: u8 = 0xE7;
    pub const NCHAR: u8 = 0xEF;
    pub const USER_DEFINED: u8 = 0xF0;
    pub const XML: u8 = 0xF1;
    pub const TABLE: u8 = 0xF3;
    pub const JSON: u8 = 0xF4;
    pub const VECTOR: u8 = 0xF5;
}

impl WireType {
    /// The types that cannot be null, and have no length on the wire.
    pub fn fixed(id: u8) -> Option<(Self, u8)> {
        let with_width = |of: fn(u8) -> Self, width| Some((of(width), width));
        match id {
            0x30 => with_width(Self::Integer, 1),
            0x32 => Some((Self::Bit, 1)),
            0x34 => with_width(Self::Integer, 2),
            0x38 => with_width(Self::Integer, 4),
            0x3A => with_width(Self::DateTime, 4),
            0x3B => with_width(Self::Float, 4),
            0x3C => with_width(Self::Money, 8),
            0x3D => with_width(Self::DateTime, 8),
            0x3E => with_width(Self::Float, 8),
            0x7A => with_width(Self::Money, 4),
            0x7F => with_width(Self::Integer, 8),
            _ => None,
        }
    }

    /// Its id as one of those, if it has such a form. ODBC takes any other form of these types to be nullable.
    pub fn fixed_id(self) -> Option<u8> {
        (0x30..=0x7F).find(|id| Self::fixed(*id).is_some_and(|(fixed, _)| fixed == self))
    }

    /// Reads what follows the type's id.
    pub fn read(id: u8, input: &mut Reader, dialect: Dialect) -> Result<(Self, Framing)> {
        if let Some((fixed, width)) = Self::fixed(id) {
            return Ok((fixed, Framing::Fixed(width)));
        }
        let text = |bytes, collation: Collation| {
            let collation = if collation == Collation::default() { dialect.collation } else { collation };
            let is_unicode = matches!(id, id::NULL | id::NVARCHAR | id::NCHAR | id::NTEXT | id::XML);
            let encoding = if is_unicode { Encoding::Utf16 } else { collation.encoding() };
            Self::Text { bytes, is_fixed: matches!(id, id::CHAR | id::NCHAR), encoding, collation }
        };
        let framing = |length| if length == NO_LENGTH { Framing::Chunks } else { Framing::TwoBytes };
        let limit = |length| Some(length).filter(|length| *length <= MAX_BYTES);
        Ok(match id {
            id::NULL => (text(Some(2), dialect.collation), Framing::Fixed(0)),
            id::VARBINARY | id::BINARY => {
                let length = input.u16()?;
                (Self::Binary { bytes: limit(length), is_fixed: id == id::BINARY }, framing(length))
            }
            id::VARCHAR | id::CHAR | id::NVARCHAR | id::NCHAR => {
                let length = input.u16()?;
                (text(limit(length), Collation(input.array()?)), framing(length))
            }
            id::IMAGE => input.u32().map(|_| (Self::Binary { bytes: None, is_fixed: false }, Framing::FourBytes))?,
            id::TEXT | id::NTEXT => {
                input.u32()?;
                (text(None, Collation(input.array()?)), Framing::FourBytes)
            }
            id::XML if input.u8()? == 0 => (text(None, dialect.collation), Framing::Chunks),
            id::XML => return Err(Fault::unsupported("A value of typed xml")),
            id::USER_DEFINED => return Err(Fault::unsupported("A value of a CLR type")),
            id::JSON => return Err(Fault::unsupported("A value of the json type")),
            id::VECTOR => return Err(Fault::unsupported("A value of the vector type")),
            _ => (Self::read_small(id, input)?, Framing::OneByte),
        })
    }

    fn read_small(id: u8, input: &mut Reader) -> Result<Self> {
        if id == id::DATE {
            return Ok(Self::Date);
        }
        Ok(match (id, input.u8()?) {
            (id::BIT, _) => Self::Bit,
            (id::GUID, _) => Self::Guid,
            (id::INTEGER, width @ (1 | 2 | 4 | 8)) => Self::Integer(width),
            (id::FLOAT, width @ (4 | 8)) => Self::Float(width),
            (id::MONEY, width @ (4 | 8)) => Self::Money(width),
            (id::DATETIME, width @ (4 | 8)) => Self::DateTime(width),
            (id::TIME, scale @ ..=7) => Self::Time(scale),
            (id::DATETIME2, scale @ ..=7) => Self::DateTime2(scale),
            (id::DATETIMEOFFSET, scale @ ..=7) => Self::DateTimeOffset(scale),
            (id::DECIMAL | id::NUMERIC, _) => match input.array()? {
                [precision @ 1..=38, scale] if scale <= precision => {
                    Self::Decimal { precision, scale, is_numeric: id == id::NUMERIC }
                }
                _ => return Err(Fault::malformed("a decimal has an invalid precision or scale")),
            },
            (_, size) => return Err(Fault::malformed(format_args!("there is no type {id:#04X} of size {size}"))),
        })
    }

    /// How a column is sent. As from SQL Server, UTF-8 reaches a client that cannot read it as `nvarchar`.
    pub fn of(column: &Column, dialect: Dialect) -> Self {
        let (name, sizes) = column.declared.split_once('(').unwrap_or((&column.declared, ""));
        let size = sizes.trim_end_matches(')').parse::<u16>().ok();
        let scale = size.map_or(7, |scale| scale.min(7) as u8);
        match (column.data_type, name) {
            (Type::Boolean, _) => Self::Bit,
            (Type::UInt8, _) => Self::Integer(1),
            (Type::Int16, _) => Self::Integer(2),
            (Type::Int32, _) => Self::Integer(4),
            (Type::Int64, _) => Self::Integer(8),
            (Type::Float32, _) => Self::Float(4),
            (Type::Float64, _) => Self::Float(8),
            (Type::Decimal(..), "smallmoney") => Self::Money(4),
            (Type::Decimal(..), "money") => Self::Money(8),
            (Type::Decimal(precision, scale), _) => Self::Decimal { precision, scale, is_numeric: name == "numeric" },
            (Type::Guid, _) => Self::Guid,
            (Type::Date, _) => Self::Date,
            (Type::Time, _) => Self::Time(scale),
            (Type::Timestamp, "smalldatetime") => Self::DateTime(4),
            (Type::Timestamp, "datetime") => Self::DateTime(8),
            (Type::Timestamp, _) => Self::DateTime2(scale),
            (Type::OffsetTimestamp, _) => Self::DateTimeOffset(scale),
            (Type::Binary, _) => Self::Binary { bytes: bytes(size, 1), is_fixed: name == "binary" },
            (Type::Text, _) => {
                let collation = column.collation.as_deref().map_or(dialect.collation, Collation::named);
                let is_unreadable = collation.encoding() == Encoding::Utf8 && !dialect.reads_utf8;
                let is_fixed = name == "nchar" || name == "char" && !is_unreadable;
                match name {
                    "char" | "varchar" if !is_unreadable => {
                        Self::Text { bytes: bytes(size, 1), is_fixed, encoding: collation.encoding(), collation }
                    }
                    _ => Self::Text { bytes: bytes(size, 2), is_fixed, encoding: Encoding::Utf16, collation },
                }
            }
        }
    }

    /// A parameter, or a column of a bulk load, as the session knows it.
    pub fn column(self, name: String) -> Column {
        let sized = |varying: &str, fixed: &str, is_fixed, size: Option<u16>| match size {
            Some(size) => format!("{}({})", if is_fixed { fixed } else { varying }, size.max(1)),
            None => format!("{varying}(max)"),
        };
        let (data_type, declared) = match self {
            Self::Bit => (Type::Boolean, "bit".into()),
            Self::Integer(1) => (Type::UInt8, "tinyint".into()),
            Self::Integer(2) => (Type::Int16, "smallint".into()),
            Self::Integer(4) => (Type::Int32, "int".into()),
            Self::Integer(_) => (Type::Int64, "bigint".into()),
            Self::Float(4) => (Type::Float32, "real".into()),
            Self::Float(_) => (Type::Float64, "float".into()),
            Self::Money(4) => (Type::Decimal(10, 4), "smallmoney".into()),
            Self::Money(_) => (Type::Decimal(19, 4), "money".into()),
            Self::DateTime(4) => (Type::Timestamp, "smalldatetime".into()),
            Self::DateTime(_) => (Type::Timestamp, "datetime".into()),
            Self::Decimal { precision, scale, is_numeric } => {
                let name = if is_numeric { "numeric" } else { "decimal" };
                (Type::Decimal(precision, scale), format!("{name}({precision},{scale})"))
            }
            Self::Guid => (Type::Guid, "uniqueidentifier".into()),
            Self::Date => (Type::Date, "date".into()),
            Self::Time(scale) => (Type::Time, format!("time({scale})")),
            Self::DateTime2(scale) => (Type::Timestamp, format!("datetime2({scale})")),
            Self::DateTimeOffset(scale) => (Type::OffsetTimestamp, format!("datetimeoffset({scale})")),
            Self::Text { bytes, is_fixed, encoding: Encoding::Utf16, .. } => {
                (Type::Text, sized("nvarchar", "nchar", is_fixed, bytes.map(|bytes| bytes / 2)))
            }
            Self::Text { bytes, is_fixed, .. } => (Type::Text, sized("varchar", "char", is_fixed, bytes)),
            Self::Binary { bytes, is_fixed } => (Type::Binary, sized("varbinary", "binary", is_fixed, bytes)),
        };
        Column { name, data_type, declared, collation: None, is_nullable: true, is_identity: false }
    }

    /// In the form that can be null.
    pub fn write(self, out: &mut Vec<u8>) {
        let sized = |id, bytes: Option<u16>| [id].into_iter().chain(bytes.unwrap_or(NO_LENGTH).to_le_bytes());
        match self {
            Self::Bit => out.extend([id::BIT, 1]),
            Self::Integer(width) => out.extend([id::INTEGER, width]),
            Self::Float(width) => out.extend([id::FLOAT, width]),
            Self::Money(width) => out.extend([id::MONEY, width]),
            Self::DateTime(width) => out.extend([id::DATETIME, width]),
            Self::Decimal { precision, scale, is_numeric } => {
                out.extend([if is_numeric { id::NUMERIC } else { id::DECIMAL }, 17, precision, scale]);
            }
            Self::Guid => out.extend([id::GUID, 16]),
            Self::Date => out.push(id::DATE),
            Self::Time(scale) => out.extend([id::TIME, scale]),
            Self::DateTime2(scale) => out.extend([id::DATETIME2, scale]),
            Self::DateTimeOffset(scale) => out.extend([id::DATETIMEOFFSET, scale]),
            Self::Text { bytes, is_fixed, encoding, collation } => {
                let id = match (encoding, is_fixed && bytes.is_some()) {
                    (Encoding::Utf16, true) => id::NCHAR,
                    (Encoding::Utf16, false) => id::NVARCHAR,
                    (_, true) => id::CHAR,
                    (_, false) => id::VARCHAR,
                };
                out.extend(sized(id, bytes).chain(collation.0));
            }
            Self::Binary { bytes, is_fixed } => {
                out.extend(sized(if is_fixed { id::BINARY } else { id::VARBINARY }, bytes))
            }
        }
    }
}

fn bytes(size: Option<u16>, each: u16) -> Option<u16> {
    size?.max(1).checked_mul(each).filter(|bytes| *bytes <= MAX_BYTES)
}

/// The bytes of a time of day at this scale, and the ticks in its unit.
pub fn time_layout(scale: u8) -> (usize, i64) {
    ([3, 3, 3, 4, 4, 5, 5, 5][usize::from(scale)], 10_i64.pow(7 - u32::from(scale)))
}

/// Between the order in which a GUID is written and the wire's, either way.
pub fn reorder_guid(mut bytes: [u8; 16]) -> [u8; 16] {
    [0..4, 4..6, 6..8].into_iter().for_each(|group| bytes[group].reverse());
    bytes
}
