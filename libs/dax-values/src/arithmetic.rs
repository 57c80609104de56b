//! The operators, with DAX's rules for BLANK and for the type of a result.

use crate::value::CURRENCY_UNIT;
use crate::{Error, Result, Type, Value};
use Value::{Blank, Currency, Date, Integer, Real};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Concatenate,
    Equal,
    /// `==`, under which BLANK equals only itself.
    Same,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
}

/// In characters.
pub const MAX_TEXT: usize = 2 << 20;

impl Operator {
    pub fn apply(self, left: &Value, right: &Value) -> Result<Value> {
        let order = || left.compare(right);
        Ok(match self {
            Self::Add | Self::Subtract => return self.sum(left, right),
            Self::Multiply => return product(left, right),
            Self::Divide => return quotient(left, right),
            Self::Power if left.is_blank() && right.real()? > 0.0 => Blank,
            Self::Power => match libm::pow(left.real()?, right.real()?) {
                power if power.is_finite() && (left.real()? != 0.0 || right.real()? != 0.0) => power.into(),
                _ => return Err(Error::value("The result of a power is undefined, too large or too small.")),
            },
            Self::Concatenate => return bounded(left.text().into_owned() + &right.text()),
            Self::Equal => order()?.is_eq().into(),
            Self::Same => (order()?.is_eq() && left.is_blank() == right.is_blank()).into(),
            Self::NotEqual => order()?.is_ne().into(),
            Self::Less => order()?.is_lt().into(),
            Self::LessOrEqual => order()?.is_le().into(),
            Self::Greater => order()?.is_gt().into(),
            Self::GreaterOrEqual => order()?.is_ge().into(),
            Self::And => (left.boolean()? && right.boolean()?).into(),
            Self::Or => (left.boolean()? || right.boolean()?).into(),
        })
    }

    fn sum(self, left: &Value, right: &Value) -> Result<Value> {
        let is_added = self == Self::Add;
        let exact = |a: i64, b: i64| if is_added { a.checked_add(b) } else { a.checked_sub(b) }.ok_or_else(overflow);
        let real = || Ok::<_, Error>(left.real()? + if is_added { right.real()? } else { -right.real()? });
        Ok(match (number(left)?, number(right)?) {
            (left, Blank) => left,
            (Blank, right) if is_added => right,
            (Blank, right) => right.negated()?,
            (Integer(a), Integer(b)) => Integer(exact(a, b)?),
            (a @ (Currency(_) | Integer(_)), b @ (Currency(_) | Integer(_))) => {
                Currency(exact(parts(&a)?, parts(&b)?)?)
            }
            (Date(_), _) | (_, Date(_)) => Date(Real(real()?).ticks()?),
            _ => Real(real()?),
        })
    }
}

impl Value {
    pub fn negated(&self) -> Result<Self> {
        product(self, &Integer(-1))
    }
}

pub(crate) fn bounded(text: String) -> Result<Value> {
    if text.len() > MAX_TEXT && text.chars().count() > MAX_TEXT { Err(too_long()) } else { Ok(text.into()) }
}

pub(crate) fn too_long() -> Error {
    Error::value(format_args!("A text is longer than {MAX_TEXT} characters."))
}

fn overflow() -> Error {
    Error::value("The result of a conversion or arithmetic operation is either too large or too small.")
}

pub(crate) fn number(value: &Value) -> Result<Value> {
    Ok(match value {
        Value::Boolean(it) => Integer((*it).into()),
        Value::Text(_) => Real(value.real()?),
        other => other.clone(),
    })
}

fn parts(value: &Value) -> Result<i64> {
    if let Currency(parts) = value.convert(Type::Currency)? { Ok(parts) } else { Ok(0) }
}

fn product(left: &Value, right: &Value) -> Result<Value> {
    Ok(match (number(left)?, number(right)?) {
        (Blank, _) | (_, Blank) => Blank,
        (Integer(a), Integer(b)) => Integer(a.checked_mul(b).ok_or_else(overflow)?),
        (Currency(a), Integer(b)) | (Integer(b), Currency(a)) => Currency(a.checked_mul(b).ok_or_else(overflow)?),
        (Currency(a), Real(b)) | (Real(b), Currency(a)) => {
            Real(a as f64 * b / CURRENCY_UNIT as f64).convert(Type::Currency)?
        }
        (a, b) => Real(a.real()? * b.real()?),
    })
}

fn quotient(left: &Value, right: &Value) -> Result<Value> {
    let plain = Real(left.real()? / right.real()?);
    match (left, right) {
        (Blank, _) => Ok(Blank),
        (Currency(_), Integer(_) | Real(_)) if right.real()? != 0.0 => plain.convert(Type::Currency),
        _ => Ok(plain),
    }
}
