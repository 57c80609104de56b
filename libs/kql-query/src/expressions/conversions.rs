//! Changes of type, and steps into dynamic values.

use crate::Scalar;
use crate::scalar::{literal, nothing, or_else, when};
use kql_values::{Error, Result, Type, Value};
use relational::json::JsonStep;
use relational::plan::{Comparison, Expr, Kernel};

impl Scalar {
    /// As `tolong` and its kin do.
    pub fn convert(self, to: Type) -> Self {
        use Type::*;
        let from = self.data_type;
        if from == to {
            return self;
        }
        let converted = self.map(to, move |value| match value {
            Value::Bool(flag) if (from, to) == (Bool, String) => if *flag { "True" } else { "False" }.into(),
            Value::Long(number) if to == Int => (*number as i32).into(),
            _ => value.clone().convert(to),
        });
        let through = |kernel: Kernel| move |it: &[Expr]| it[0].clone().through(kernel.clone());
        match (from, to) {
            (Bool | Int, Int | Long | Real) | (Long, Real) => converted.native(through(Kernel::Cast(to.stored()))),
            (TimeSpan, Long) | (Long, TimeSpan) => converted.native(|it| it[0].clone()),
            (Int | Long, Dynamic) => converted.native(through(Kernel::Print)),
            (Int | Long, String) => converted.native(|it| or_else(it[0].clone().through(Kernel::Print), "", String)),
            (Guid, String) => converted.native(|it| or_else(it[0].clone(), "", String)),
            (Long | Real, Int | Long) => converted.mostly_native(move |it| {
                let limit = if to == Int { i64::from(i32::MAX) } else { 1 << 62 };
                let is = |comparison, bound: i64| {
                    it[0].clone().compare(comparison, literal(Value::Long(bound).convert(from), from))
                };
                let fits = Expr::And(vec![is(Comparison::Greater, -limit), is(Comparison::Less, limit)]);
                when(fits, it[0].clone().through(Kernel::Cast(to.stored())), nothing(to))
            }),
            (String | Dynamic, Int | Long | Real) | (String, DateTime) => {
                converted.mostly_native(through(Kernel::Parse(to.stored())))
            }
            (Dynamic, String) => converted.mostly_native(through(Kernel::Unquote)),
            (Dynamic | String, Bool) => converted.mostly_native(move |it| {
                let is = |flag: bool| {
                    (it[0].clone().compare(Comparison::Equal, literal(flag.to_string(), String)), literal(flag, Bool))
                };
                Expr::Case { branches: vec![is(true), is(false)], otherwise: Box::new(nothing(Bool)) }
            }),
            _ => converted,
        }
    }

    /// What Kusto converts unasked.
    pub fn coerce(self, to: Type) -> Result<Self> {
        let from = self.data_type;
        let is_numeric = |it: Type| it.is_number() || it == Type::Bool;
        let is_spelled = from == Type::String && to == Type::Guid;
        if from == to
            || from == Type::Dynamic
            || to == Type::Dynamic
            || is_numeric(from) && is_numeric(to)
            || is_spelled
        {
            return Ok(self.convert(to));
        }
        Err(Error::semantic(format_args!("A value of type {to} is expected here, and not one of type {from}")))
    }

    /// Text that is not JSON stays a string.
    pub fn parse_json(self) -> Self {
        self.map(Type::Dynamic, |text| match text.as_str() {
            Some("") => Value::Null,
            Some(json) => Value::from_json(json).unwrap_or_else(|| text.clone()),
            None => text.clone(),
        })
    }

    pub fn index(self, key: Self) -> Result<Self> {
        if self.data_type != Type::Dynamic {
            return Err(Error::semantic(format_args!(
                "Only a dynamic value has elements or properties, and this is a {}",
                self.data_type
            )));
        }
        let key = if key.data_type.is_number() { key.convert(Type::Long) } else { key };
        let step = match key.as_constant() {
            Some(Value::String(name)) => Some(JsonStep::Key(name.clone())),
            Some(Value::Long(index)) => Some(JsonStep::Index(*index)),
            _ => None,
        };
        let found = Self::apply(Type::Dynamic, vec![self, key], |it| Ok(it[0].get(&it[1]).into()));
        let Some(step) = step else { return Ok(found) };
        Ok(found.native(move |it| match &it[0] {
            Expr::Kernel(Kernel::JsonAt(path), owner) => {
                Expr::Kernel(Kernel::JsonAt([&path[..], std::slice::from_ref(&step)].concat()), owner.clone())
            }
            owner => owner.clone().through(Kernel::JsonAt(vec![step.clone()])),
        }))
    }
}

/// The widest of numbers, or else the one type besides `dynamic`.
pub fn common_type<'a>(all: impl IntoIterator<Item = &'a Scalar>) -> Result<Type> {
    all.into_iter().try_fold(Type::Dynamic, |common, it| match (common, it.data_type) {
        (Type::Dynamic, other) | (other, Type::Dynamic) => Ok(other),
        (a, b) if a == b || a.is_number() && b.is_number() => Ok(a.max(b)),
        (a, b) => Err(Error::semantic(format_args!("The values must have one type, and not both {a} and {b}"))),
    })
}
