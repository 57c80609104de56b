//! One value, and its conversions.
//!
//! `Eq`, `Ord` and `Hash` are those of `==`, grouping and sorting: BLANK is a value of its own, and comes first.

use crate::{Error, Locale, Result, Text, calendar};
use dotnet_format::{Number, NumberStyle};
use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// A fixed decimal counts these parts of one.
pub const CURRENCY_UNIT: i64 = 10_000;

#[derive(Clone, Copy, Debug, serde::Deserialize, Eq, Hash, PartialEq, serde::Serialize)]
pub enum Type {
    Boolean,
    Integer,
    Currency,
    Real,
    Date,
    Text,
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Blank,
    Boolean(bool),
    Integer(i64),
    Currency(i64),
    Real(f64),
    /// Ticks of 100 ns since 1970.
    Date(i64),
    Text(Rc<Text>),
}

impl Type {
    /// As `CONVERT` and `DATATABLE` spell it.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_uppercase().as_str() {
            "BOOLEAN" | "LOGICAL" => Self::Boolean,
            "INTEGER" | "INT64" => Self::Integer,
            "CURRENCY" | "DECIMAL" => Self::Currency,
            "DOUBLE" => Self::Real,
            "DATETIME" => Self::Date,
            "STRING" | "TEXT" => Self::Text,
            _ => return None,
        })
    }

    /// What BLANK equals.
    pub fn zero(self) -> Value {
        match self {
            Self::Boolean => false.into(),
            Self::Integer => 0.into(),
            Self::Currency => Value::Currency(0),
            Self::Real => 0.0.into(),
            Self::Date => Value::Date(calendar::DAY_ZERO),
            Self::Text => "".into(),
        }
    }

    /// Dates count.
    pub fn is_number(self) -> bool {
        !matches!(self, Self::Boolean | Self::Text)
    }
}

impl Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Boolean => "True/False",
            Self::Integer => "Integer",
            Self::Currency => "Currency",
            Self::Real => "Number",
            Self::Date => "Date",
            Self::Text => "Text",
        })
    }
}

impl Value {
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Blank)
    }

    pub fn data_type(&self) -> Option<Type> {
        Some(match self {
            Self::Blank => return None,
            Self::Boolean(_) => Type::Boolean,
            Self::Integer(_) => Type::Integer,
            Self::Currency(_) => Type::Currency,
            Self::Real(_) => Type::Real,
            Self::Date(_) => Type::Date,
            Self::Text(_) => Type::Text,
        })
    }

    /// Of a number or a date.
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Integer(it) => Some(it as f64),
            Self::Currency(it) => Some(it as f64 / CURRENCY_UNIT as f64),
            Self::Real(it) => Some(it),
            Self::Date(it) => Some(calendar::serial(it)),
            _ => None,
        }
    }

    pub fn real(&self) -> Result<f64> {
        match self {
            Self::Blank => Ok(0.0),
            Self::Boolean(it) => Ok(f64::from(*it)),
            Self::Text(it) => {
                let text = it.as_str().trim();
                let read = |style: NumberStyle| style.read(text, Locale::current().culture)?.parse().ok();
                let number = read(NumberStyle::Float).or_else(|| read(NumberStyle::Currency));
                number.or_else(|| calendar::parse(text).map(calendar::serial)).ok_or_else(|| self.unfit(Type::Real))
            }
            number => Ok(number.as_number().unwrap_or_default()),
        }
    }

    /// Rounds half away from zero.
    pub fn integer(&self) -> Result<i64> {
        match self {
            Self::Integer(it) => Ok(*it),
            Self::Text(it) if let Ok(exact) = it.as_str().trim().parse() => Ok(exact),
            other => whole(other.real()?.round()).ok_or_else(|| self.unfit(Type::Integer)),
        }
    }

    pub fn ticks(&self) -> Result<i64> {
        let ticks = match self {
            Self::Date(it) => Some(*it),
            Self::Text(it) if let Some(ticks) = calendar::parse(it.as_str().trim()) => Some(ticks),
            other => other.real().ok().and_then(calendar::of_serial),
        };
        ticks.ok_or_else(|| self.unfit(Type::Date))
    }

    pub fn boolean(&self) -> Result<bool> {
        match self {
            Self::Boolean(it) => Ok(*it),
            Self::Text(it) => it.as_str().to_lowercase().parse().map_err(|_| self.unfit(Type::Boolean)),
            other => Ok(other.real()? != 0.0),
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        let culture = Locale::current().culture;
        match self {
            Self::Blank => "".into(),
            Self::Boolean(it) => if *it { "TRUE" } else { "FALSE" }.into(),
            Self::Integer(it) => it.to_string().into(),
            Self::Date(it) => calendar::general(*it, culture).into(),
            Self::Text(it) => it.as_str().into(),
            number => {
                let number = Number::Double(number.as_number().unwrap_or_default() + 0.0);
                number.format("G15", culture).unwrap_or_default().into()
            }
        }
    }

    /// BLANK stays BLANK.
    pub fn convert(&self, to: Type) -> Result<Self> {
        Ok(match (self, to) {
            _ if self.data_type().is_none_or(|it| it == to) => self.clone(),
            (_, Type::Boolean) => self.boolean()?.into(),
            (_, Type::Integer) => self.integer()?.into(),
            (Self::Integer(it), Type::Currency) => {
                Self::Currency(it.checked_mul(CURRENCY_UNIT).ok_or_else(|| self.unfit(to))?)
            }
            (_, Type::Currency) => {
                let parts = crate::library::round(self.real()?, 4) * CURRENCY_UNIT as f64;
                Self::Currency(whole(parts.round()).ok_or_else(|| self.unfit(to))?)
            }
            (_, Type::Real) => self.real()?.into(),
            (_, Type::Date) => Self::Date(self.ticks()?),
            (_, Type::Text) => self.text().into_owned().into(),
        })
    }

    /// As `<` and `=` do: BLANK is the other side's zero, and a text is never a number.
    pub fn compare(&self, other: &Self) -> Result<Ordering> {
        match (self.data_type(), other.data_type()) {
            (None, Some(it)) => Ok(it.zero().cmp(other)),
            (Some(it), None) => Ok(self.cmp(&it.zero())),
            (Some(a), Some(b)) if a != b && !(a.is_number() && b.is_number()) => Err(Error::invalid(format_args!(
                "DAX comparison operations do not support comparing values of type {a} with values of type {b}. \
                 Consider using the VALUE or FORMAT function to convert one of the values."
            ))),
            _ => Ok(self.cmp(other)),
        }
    }

    fn unfit(&self, to: Type) -> Error {
        let from = self.data_type().unwrap_or(to);
        let text = self.text();
        Error::value(format_args!(
            "Cannot convert value '{}' of type {from} to type {to}.",
            dotnet_format::excerpt(&text)
        ))
    }

    fn family(&self) -> u8 {
        match self {
            Self::Blank => 0,
            Self::Text(_) => 2,
            Self::Boolean(_) => 3,
            _ => 1,
        }
    }

    /// Has one zero, and one NaN, which comes last.
    fn plain_number(&self) -> f64 {
        relational::lenient::plain(self.as_number().unwrap_or_default() + 0.0)
    }
}

/// Of a number that has no fraction.
pub(crate) fn whole(number: f64) -> Option<i64> {
    (number.abs() < i64::MAX as f64).then_some(number as i64)
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b))
            | (Self::Currency(a), Self::Currency(b))
            | (Self::Date(a), Self::Date(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) if Rc::ptr_eq(a, b) => Ordering::Equal,
            (Self::Text(a), Self::Text(b)) => a.key().cmp(b.key()),
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            _ => self.family().cmp(&other.family()).then_with(|| self.plain_number().total_cmp(&other.plain_number())),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(it) => state.write(it.key()),
            Self::Boolean(it) => it.hash(state),
            other => other.plain_number().to_bits().hash(state),
        }
    }
}

macro_rules! from {
    ($($source:ty => $make:expr),+ $(,)?) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                ($make)(value)
            }
        }
    )+};
}

from!(
    bool => Self::Boolean,
    i64 => Self::Integer,
    i32 => |it: i32| Self::Integer(it.into()),
    u32 => |it: u32| Self::Integer(it.into()),
    usize => |it| Self::Integer(it as i64),
    f64 => Self::Real,
    &str => |it| Self::Text(Rc::new(Text::new(it))),
    String => |it| Self::Text(Rc::new(Text::new(it))),
);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Blank, Into::into)
    }
}
