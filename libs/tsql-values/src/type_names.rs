//! Types as they are written.

use crate::types::MAX_PRECISION;
use crate::{CollationName, Precedence, Result, SqlError, SqlType, TextType};
use std::fmt;

impl SqlType {
    /// A built-in type by any of its names, in any case. A size of `None` is `max`. `default_length` is 1 in a
    /// declaration and 30 in a cast.
    pub fn named(
        name: &str,
        sizes: &[Option<u32>],
        default_length: u16,
        collation: CollationName,
    ) -> Result<Option<Self>> {
        let name = name.to_ascii_lowercase();
        let written = Written { name: &name, sizes, default_length };
        let text = |is_unicode, is_fixed| {
            let length = written.length(if is_unicode { 4000 } else { 8000 }, is_fixed)?;
            Ok(Self::Text(TextType { length, is_unicode, is_fixed, collation, precedence: Precedence::Default }))
        };
        let binary = |is_fixed| Ok(Self::Binary { length: written.length(8000, is_fixed)?, is_fixed });
        let plain = |data_type| if sizes.is_empty() { Ok(data_type) } else { Err(written.misfit()) };
        match name.as_str() {
            "bit" => plain(Self::Bit),
            "tinyint" => plain(Self::TinyInt),
            "smallint" => plain(Self::SmallInt),
            "int" | "integer" => plain(Self::Int),
            "bigint" => plain(Self::BigInt),
            "decimal" | "dec" | "numeric" => written.decimal(),
            "smallmoney" => plain(Self::SmallMoney),
            "money" => plain(Self::Money),
            "real" => plain(Self::Real),
            "double precision" => plain(Self::Float),
            "float" => written.float(),
            "date" => plain(Self::Date),
            "time" => written.scale().map(Self::Time),
            "smalldatetime" => plain(Self::SmallDateTime),
            "datetime" => plain(Self::DateTime),
            "datetime2" => written.scale().map(Self::DateTime2),
            "datetimeoffset" => written.scale().map(Self::DateTimeOffset),
            "char" | "character" => text(false, true),
            "varchar" | "char varying" | "character varying" => text(false, false),
            "nchar" | "national char" | "national character" => text(true, true),
            "nvarchar" | "nchar varying" | "national char varying" | "national character varying" => text(true, false),
            "sysname" => plain(Self::nvarchar(Some(128), collation)),
            "binary" => binary(true),
            "varbinary" | "binary varying" => binary(false),
            "uniqueidentifier" => plain(Self::Guid),
            "text" | "ntext" | "national text" | "image" | "xml" | "json" | "vector" | "sql_variant" | "geography"
            | "geometry" | "hierarchyid" | "rowversion" | "timestamp" => {
                Err(SqlError::unsupported(format_args!("The data type '{name}'")))
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// Without its sizes, as in `varchar`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bit => "bit",
            Self::TinyInt => "tinyint",
            Self::SmallInt => "smallint",
            Self::Null | Self::Int => "int",
            Self::BigInt => "bigint",
            Self::Decimal { is_numeric: true, .. } => "numeric",
            Self::Decimal { .. } => "decimal",
            Self::SmallMoney => "smallmoney",
            Self::Money => "money",
            Self::Real => "real",
            Self::Float => "float",
            Self::Date => "date",
            Self::Time(_) => "time",
            Self::SmallDateTime => "smalldatetime",
            Self::DateTime => "datetime",
            Self::DateTime2(_) => "datetime2",
            Self::DateTimeOffset(_) => "datetimeoffset",
            Self::Text(TextType { is_unicode: true, is_fixed: true, .. }) => "nchar",
            Self::Text(TextType { is_unicode: true, .. }) => "nvarchar",
            Self::Text(TextType { is_fixed: true, .. }) => "char",
            Self::Text(_) => "varchar",
            Self::Binary { is_fixed: true, .. } => "binary",
            Self::Binary { .. } => "varbinary",
            Self::Guid => "uniqueidentifier",
        }
    }

    /// As an error found in binding names it.
    pub(crate) fn label(self) -> String {
        match self {
            Self::Null => "NULL".into(),
            _ if self.is_max() => self.to_string(),
            _ => self.name().into(),
        }
    }

    /// As an error found in running names it.
    pub(crate) fn kind(self) -> &'static str {
        match self {
            Self::Decimal { .. } => "numeric",
            Self::Text(text) => Self::Text(text.varying(None)).name(),
            Self::Binary { .. } => "varbinary",
            _ => self.name(),
        }
    }
}

/// As it is declared, in small letters and with every size: `varchar(max)`, `numeric(18,0)`, `datetime2(7)`.
impl fmt::Display for SqlType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())?;
        match (*self, self.length()) {
            (Self::Decimal { precision, scale, .. }, _) => write!(formatter, "({precision},{scale})"),
            (Self::Time(scale) | Self::DateTime2(scale) | Self::DateTimeOffset(scale), _) => {
                write!(formatter, "({scale})")
            }
            (_, Some(length)) => write!(formatter, "({length})"),
            _ if self.is_max() => formatter.write_str("(max)"),
            _ => Ok(()),
        }
    }
}

struct Written<'a> {
    name: &'a str,
    sizes: &'a [Option<u32>],
    default_length: u16,
}

impl Written<'_> {
    fn misfit(&self) -> SqlError {
        match self.default_length {
            1 => error!(2716, "Cannot specify a column width on data type {}.", self.name),
            _ => error!(291, "CAST or CONVERT: invalid attributes specified for type '{}'", self.name),
        }
    }

    fn size(&self, default: u32) -> Result<u32> {
        match *self.sizes {
            [] => Ok(default),
            [Some(size)] => Ok(size),
            _ => Err(self.misfit()),
        }
    }

    fn length(&self, most: u32, is_fixed: bool) -> Result<Option<u16>> {
        if self.sizes == [None] && !is_fixed {
            return Ok(None);
        }
        let (length, name) = (positive(self.size(self.default_length.into())?)?, self.name);
        if length > most {
            let limit = format!("the maximum allowed for any data type ({most})");
            return Err(
                error!(131, "The size ({length}) given to the type '{name}' exceeds {limit}.").with_severity(15)
            );
        }
        Ok(Some(length as u16))
    }

    fn scale(&self) -> Result<u8> {
        match self.size(7)? {
            scale @ ..=7 => Ok(scale as u8),
            scale => Err(error!(1002, "Line 1: Specified scale {scale} is invalid.").with_severity(15)),
        }
    }

    fn float(&self) -> Result<SqlType> {
        Ok(if precision(self.size(53)?, 53)? <= 24 { SqlType::Real } else { SqlType::Float })
    }

    fn decimal(&self) -> Result<SqlType> {
        let (digits, scale) =
            if let [Some(digits), Some(scale)] = *self.sizes { (digits, scale) } else { (self.size(18)?, 0) };
        let precision = precision(digits, MAX_PRECISION)?;
        if scale > digits {
            return Err(error!(192, "The scale must be less than or equal to the precision."));
        }
        Ok(SqlType::Decimal { precision, scale: scale as u8, is_numeric: self.name == "numeric" })
    }
}

fn positive(size: u32) -> Result<u32> {
    let invalid = || error!(1001, "Line 1: Length or precision specification 0 is invalid.").with_severity(15);
    if size == 0 { Err(invalid()) } else { Ok(size) }
}

fn precision(size: u32, most: u8) -> Result<u8> {
    u8::try_from(positive(size)?).ok().filter(|size| *size <= most).ok_or_else(|| {
        error!(
            2750,
            "Column or parameter #1: Specified column precision {size} is greater than the maximum precision of {most}."
        )
    })
}
