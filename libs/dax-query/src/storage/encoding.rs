//! Between DAX's values and the engine's.

use dax_values::{Error, Locale, Result, Type, Value, calendar};
use relational::collation::Collation;
use relational::plan::{Arithmetic, Expr, Kernel};
use relational::{Type as Stored, Value as Raw};

pub type Typed = (Expr, Type);

pub fn stored_type(data_type: Type) -> Stored {
    match data_type {
        Type::Boolean => Stored::Boolean,
        Type::Integer => Stored::Int64,
        Type::Currency => Stored::Decimal(19, 4),
        Type::Real => Stored::Float64,
        Type::Date => Stored::Timestamp,
        Type::Text => Stored::Text,
    }
}

pub fn stored(value: &Value) -> Raw {
    match value {
        Value::Blank => Raw::Null,
        Value::Boolean(it) => Raw::Boolean(*it),
        Value::Integer(it) | Value::Date(it) => Raw::Integer(*it),
        Value::Currency(it) => Raw::Wide((*it).into()),
        Value::Real(it) => Raw::Float(*it),
        Value::Text(it) => it.as_str().into(),
    }
}

/// As in Power BI, a stored text has no trailing spaces.
pub fn value_of(raw: Raw, data_type: Type) -> Result<Value> {
    Ok(match raw {
        Raw::Null | Raw::Bytes(_) => Value::Blank,
        Raw::Boolean(it) => it.into(),
        Raw::Integer(it) if data_type == Type::Date => Value::Date(it),
        Raw::Integer(it) => it.into(),
        Raw::Float(it) => it.into(),
        Raw::Wide(it) => {
            Value::Currency(it.try_into().map_err(|_| Error::value("A fixed decimal number is too large."))?)
        }
        Raw::Text(it) => it.trim_end_matches(' ').into(),
    })
}

/// What stands for it in comparisons.
pub fn keyed((expr, data_type): Typed) -> Typed {
    (if data_type == Type::Text { expr.through(Kernel::Key(Locale::current().collation)) } else { expr }, data_type)
}

pub fn key_type(data_type: Type) -> Stored {
    let is_weighed = data_type == Type::Text && Locale::current().collation != Collation::Binary;
    if is_weighed { Stored::Binary } else { stored_type(data_type) }
}

/// `None` if no value of that type equals it.
pub fn key_of(value: &Value, data_type: Type) -> Option<Raw> {
    match value.convert(data_type).ok().filter(|it| it == value)? {
        Value::Text(text) if text.as_str().ends_with(' ') => None,
        Value::Text(text) if key_type(data_type) == Stored::Binary => Some(text.key().to_vec().into()),
        other => Some(stored(&other)),
    }
}

/// The type that a column has if the model gives it none.
pub fn natural_type(from: Stored) -> Type {
    match from {
        Stored::Boolean => Type::Boolean,
        Stored::UInt8 | Stored::Int16 | Stored::Int32 | Stored::Int64 => Type::Integer,
        Stored::Float32 | Stored::Float64 | Stored::Decimal(..) => Type::Real,
        Stored::Date | Stored::Time | Stored::Timestamp | Stored::OffsetTimestamp => Type::Date,
        Stored::Text | Stored::Binary | Stored::Guid => Type::Text,
    }
}

/// A source's column as the model's type, if it can be read so.
pub fn converted(column: Expr, from: Stored, to: Type) -> Option<Expr> {
    let is_number = |it| matches!(it, Type::Integer | Type::Currency | Type::Real);
    match (from, natural_type(from)) {
        _ if from == stored_type(to) => Some(column),
        (Stored::Time, _) if to == Type::Date => {
            let operands = vec![column.through(Kernel::Reinterpret(Stored::Int64)), Expr::int64(calendar::DAY_ZERO)];
            let ticks = Expr::Kernel(Kernel::Arithmetic(Arithmetic::Add, Stored::Int64), operands);
            Some(ticks.through(Kernel::Reinterpret(Stored::Timestamp)))
        }
        (_, Type::Integer) if to == Type::Text => Some(column.through(Kernel::Print)),
        (_, Type::Integer) if to == Type::Boolean => Some(
            column.through(Kernel::Cast(Stored::Int64)).compare(relational::plan::Comparison::NotEqual, Expr::int64(0)),
        ),
        (Stored::Date, _) if to == Type::Date => Some(column.through(Kernel::Cast(Stored::Timestamp))),
        (Stored::Decimal(_, 1..) | Stored::Float32 | Stored::Float64, _) if to == Type::Integer => {
            Some(column.through(Kernel::Cast(Stored::Decimal(19, 0))).through(Kernel::Cast(Stored::Int64)))
        }
        (_, natural) if is_number(to) && (is_number(natural) || natural == Type::Boolean) => {
            Some(column.through(Kernel::Cast(stored_type(to))))
        }
        _ => None,
    }
}
