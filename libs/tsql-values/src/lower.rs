//! Pieces of the engine's expressions, from which native forms are built.

use crate::{Native, Value};
use relational::Type;
use relational::plan::{Arithmetic, Comparison, Expr, Kernel, Unit};
use std::rc::Rc;

pub(crate) fn operand(operands: &[Expr], index: usize) -> Expr {
    operands.get(index).cloned().unwrap_or(Expr::Literal(Value::Null, Type::Int32))
}

/// Moves it, so that a long chain of operators is not copied at each link.
pub(crate) fn take(operands: Vec<Expr>, index: usize) -> Expr {
    operands.into_iter().nth(index).unwrap_or(Expr::Literal(Value::Null, Type::Int32))
}

/// Of one operand. The others are constants.
pub(crate) fn exact_of(index: usize, lower: impl Fn(Expr) -> Expr + 'static) -> Option<Native> {
    Some(Native::Exact(Rc::new(move |operands| lower(take(operands, index)))))
}

/// Of the first operand, as `shortcut` is.
pub(crate) fn exact(lower: impl Fn(Expr) -> Expr + 'static) -> Option<Native> {
    exact_of(0, lower)
}

pub(crate) fn shortcut(lower: impl Fn(Expr) -> Expr + 'static) -> Option<Native> {
    Some(Native::Shortcut(Rc::new(move |operands| lower(take(operands, 0)))))
}

/// Null unless the condition holds.
pub(crate) fn when(condition: Expr, value: Expr, data_type: Type) -> Expr {
    Expr::Case { branches: vec![(condition, value)], otherwise: Box::new(Expr::Literal(Value::Null, data_type)) }
}

pub(crate) fn within(value: &Expr, [low, high]: [Value; 2], data_type: Type) -> Expr {
    let bound = |comparison, limit| value.clone().compare(comparison, Expr::Literal(limit, data_type));
    Expr::And(vec![bound(Comparison::GreaterOrEqual, low), bound(Comparison::LessOrEqual, high)])
}

pub(crate) fn cast(value: Expr, from: Type, to: Type) -> Expr {
    if from == to { value } else { value.through(Kernel::Cast(to)) }
}

pub(crate) fn calculate(operation: Arithmetic, left: Expr, right: Expr, result: Type) -> Expr {
    Expr::Kernel(Kernel::Arithmetic(operation, result), vec![left, right])
}

pub(crate) fn text(text: impl Into<String>) -> Expr {
    Expr::Literal(Value::Text(text.into()), Type::Text)
}

pub(crate) fn is_short(value: &Expr, unit: Unit, most: usize) -> Expr {
    value.clone().through(Kernel::Length(unit)).compare(Comparison::LessOrEqual, Expr::int64(most as i64))
}

pub(crate) fn is_ascii(text: &Expr) -> Expr {
    let length = |unit| text.clone().through(Kernel::Length(unit));
    length(Unit::Bytes).compare(Comparison::Equal, length(Unit::CodePoints))
}

/// Whether a `Time` or a `Timestamp` is a whole number of these.
pub(crate) fn is_round(value: &Expr, ticks: i64) -> Expr {
    let count = value.clone().through(Kernel::Reinterpret(Type::Int64));
    calculate(Arithmetic::Remainder, count, Expr::int64(ticks), Type::Int64).compare(Comparison::Equal, Expr::int64(0))
}

pub(crate) fn substring(text: Expr, start: usize, length: usize) -> Expr {
    Expr::Kernel(Kernel::Substring, vec![text, Expr::int64(start as i64), Expr::int64(length as i64)])
}

pub(crate) fn trim_end(text: Expr) -> Expr {
    text.through(Kernel::Trim { start: false, end: true })
}
