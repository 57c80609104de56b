//! Arithmetic on numbers and times, and rounding into bins.

use crate::Scalar;
use kql_values::{DECIMAL, Error, Result, Type, Value, time};
use relational::plan::{Arithmetic, Expr, Kernel};
use relational::{decimal, lenient};

impl Scalar {
    pub fn calculate(self, operation: Arithmetic, other: Self) -> Result<Self> {
        use Arithmetic::*;
        use Type::*;
        let is_scaling = matches!(operation, Multiply | Divide);
        let beside = |own, other| match (own, other) {
            (Dynamic, Dynamic) | (Bool, _) => Long,
            (Dynamic, TimeSpan) if is_scaling => Real,
            (Dynamic, DateTime) if operation == Add => TimeSpan,
            (Dynamic, _) => other,
            _ => own,
        };
        let (a, b) = (beside(self.data_type, other.data_type), beside(other.data_type, self.data_type));
        let (left, right) = (self.convert(a), other.convert(b));
        let on = |data_type, left: Self, right: Self| {
            left.ticks().convert(data_type).of_one_type(operation, right.ticks().convert(data_type))
        };
        Ok(match (a, operation, b) {
            _ if a.is_number() && b.is_number() => on(a.max(b).max(Long), left, right),
            (TimeSpan, Add | Subtract | Remainder, TimeSpan) | (DateTime, Subtract, DateTime) => {
                on(Long, left, right).into_time(TimeSpan)
            }
            (DateTime, Add | Subtract, TimeSpan) | (TimeSpan, Add, DateTime) => {
                on(Long, left, right).into_time(DateTime)
            }
            (DateTime, Remainder, TimeSpan) => on(Long, left.since_year_one(), right).into_time(TimeSpan),
            // Their sum is only good for halving.
            (DateTime, Add, DateTime) => on(Long, left, right.since_year_one()).into_time(DateTime),
            (DateTime, Divide, number) if number.is_number() => on(b.max(Long), left.since_year_one(), right)
                .convert(Long)
                .of_one_type(Subtract, Self::of(time::EPOCH))
                .into_time(DateTime),
            (TimeSpan, Divide, TimeSpan) => on(Real, left, right),
            (DateTime, Divide, TimeSpan) => on(Real, left.since_year_one(), right),
            (TimeSpan, Multiply | Divide, number) | (number, Multiply, TimeSpan) if number.is_number() => {
                on(if number.is_integer() { Long } else { Real }, left, right).convert(Long).into_time(TimeSpan)
            }
            _ => {
                return Err(Error::semantic(format_args!(
                    "The operation '{operation:?}' is not defined for the types {a} and {b}"
                )));
            }
        })
    }

    /// Both are `long`, `real` or `decimal`.
    pub(crate) fn of_one_type(self, operation: Arithmetic, other: Self) -> Self {
        let data_type = self.data_type;
        let result = Self::apply(data_type, vec![self, other], move |it| {
            Ok(match (&it[0], &it[1]) {
                (Value::Long(a), Value::Long(b)) => lenient::integer(operation, *a, *b).into(),
                (Value::Real(a), Value::Real(b)) => lenient::float(operation, *a, *b).into(),
                (Value::Decimal(a), Value::Decimal(b)) => {
                    decimal::calculate(operation, (*a, DECIMAL.1), (*b, DECIMAL.1), DECIMAL)
                        .ok()
                        .map(Value::Decimal)
                        .into()
                }
                _ => Value::Null,
            })
        });
        if data_type == Type::Decimal {
            result
        } else {
            result.native(move |it| Expr::Kernel(Kernel::Lenient(operation), it.to_vec()))
        }
    }

    /// Of a time, as the engine counts them. Anything else stays as it is.
    pub(crate) fn ticks(self) -> Self {
        match self.data_type {
            Type::DateTime => {
                self.map(Type::Long, |it| it.as_long().into()).native(|it| reinterpret(&it[0], Type::Long))
            }
            Type::TimeSpan => self.convert(Type::Long),
            _ => self,
        }
    }

    /// The reverse of [`Self::ticks`].
    pub(crate) fn into_time(self, data_type: Type) -> Self {
        if data_type != Type::DateTime {
            return self.convert(data_type);
        }
        self.map(data_type, |it| it.as_long().and_then(time::date_time).into())
            .native(|it| reinterpret(&it[0], Type::DateTime))
    }

    fn since_year_one(self) -> Self {
        self.ticks().of_one_type(Arithmetic::Add, Self::of(time::EPOCH))
    }

    /// Rounds down to a whole number of steps from `origin`, or else from zero or the year 1.
    pub(crate) fn bin(self, step: Self, origin: Option<Self>) -> Result<Self> {
        let is_time = step.data_type == Type::TimeSpan;
        let value = match self.data_type {
            Type::Dynamic => self.convert(if is_time { Type::DateTime } else { Type::Real }),
            _ => self,
        };
        let (own, by) = (value.data_type, step.data_type);
        let (result, working) = match own {
            Type::DateTime | Type::TimeSpan if is_time || by.is_integer() => (own, Type::Long),
            _ if own.is_number() && by.is_number() => {
                let widest = own
                    .max(by)
                    .max(origin.as_ref().map_or(Type::Long, |it| it.data_type.min(Type::Decimal)))
                    .max(Type::Long);
                (widest, widest.min(Type::Real))
            }
            _ => {
                return Err(Error::semantic(format_args!(
                    "A value of type {own} cannot be binned by one of type {by}"
                )));
            }
        };
        let divides_epoch =
            step.as_constant().and_then(Value::as_long).is_some_and(|it| it > 0 && time::EPOCH % it == 0);
        let origin = match origin {
            Some(origin) => Some(origin.coerce(result)?.ticks().convert(working)),
            None => (own == Type::DateTime && !divides_epoch).then(|| Self::of(-time::EPOCH)),
        };
        let shifted =
            |value: Self, operation| origin.iter().fold(value, |value, it| value.of_one_type(operation, it.clone()));
        let operands =
            vec![shifted(value.ticks().convert(working), Arithmetic::Subtract), step.ticks().convert(working)];
        let snapped = Self::apply(working, operands, |it| {
            Ok(match (&it[0], &it[1]) {
                (Value::Long(value), Value::Long(step)) => lenient::snap_integer(*value, *step).into(),
                (Value::Real(value), Value::Real(step)) => lenient::snap_float(*value, *step).into(),
                _ => Value::Null,
            })
        });
        Ok(shifted(snapped.native(|it| Expr::Kernel(Kernel::Snap, it.to_vec())), Arithmetic::Add).into_time(result))
    }
}

pub(super) fn reinterpret(expr: &Expr, to: Type) -> Expr {
    match expr {
        Expr::Kernel(Kernel::Reinterpret(_), inner) => inner[0].clone(),
        _ => expr.clone().through(Kernel::Reinterpret(to.stored())),
    }
}
