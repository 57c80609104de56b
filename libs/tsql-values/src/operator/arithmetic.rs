//! `+`, `-`, `*`, `/` and `%`, of numbers and of `datetime`.

use super::{incompatible, invalid};
use crate::access::Access;
use crate::convert::check_allowed;
use crate::error::{divide_by_zero, overflow};
use crate::inputs::Inputs;
use crate::time::Moment;
use crate::types::MAX_PRECISION;
use crate::unify::higher;
use crate::{Function, Native, Nulls, Operand, Result, Settings, SqlType, Value};
use relational::decimal::{self, Problem};
use relational::plan::Arithmetic::{self, Add, Divide, Multiply, Remainder, Subtract};
use relational::plan::{Expr, Kernel};
use std::rc::Rc;

/// There are two operands.
pub(super) fn resolve(
    operation: Arithmetic,
    name: &str,
    operands: &[Operand],
    settings: &Rc<Settings>,
) -> Result<Function> {
    let highest = check(operation, name, operands[0].data_type, operands[1].data_type)?;
    let (types, result) = match highest {
        SqlType::Decimal { is_numeric, .. } => {
            let digits = [&operands[0], &operands[1]]
                .map(|it| if it.data_type.is_exact() { it.digits() } else { (highest.precision(), highest.scale()) });
            let (precision, scale) = decimal_result(operation, digits);
            (
                digits.map(|(precision, scale)| SqlType::numeric(precision, scale)),
                SqlType::Decimal { precision, scale, is_numeric },
            )
        }
        _ => ([highest; 2], highest),
    };
    let inputs = Inputs::new(operands, types, settings)?;
    let too_large = move || overflow("expression", result);
    if result.is_legacy_time() {
        return Ok(inputs.strict(result, move |values| {
            let [a, b] = [&values[0], &values[1]].map(|it| Moment::of(result, it).beats());
            let beats = if operation == Add { a + b } else { a - b };
            (beats.abs() < 1 << 47).then(|| Moment::from_beats(beats).to(result)).flatten().ok_or_else(too_large)
        }));
    }
    // Money ends before its last digit does, which the engine cannot know.
    let kernel = Kernel::Arithmetic(operation, result.physical());
    let native =
        (!result.is_money()).then(|| Native::Exact(Rc::new(move |operands| Expr::Kernel(kernel.clone(), operands))));
    let inputs = inputs.native(native);
    if result.is_float() {
        let run = move |values: &[Value]| {
            result.pack_float(floats(operation, values[0].float(), values[1].float())?).ok_or_else(too_large)
        };
        return Ok(inputs.strict(result, run).with_nulls(Nulls::IfAnOperandIs));
    }
    let (scales, digits) = (types.map(SqlType::scale), (MAX_PRECISION, result.scale()));
    Ok(inputs.strict(result, move |values| {
        let (a, b) = (values[0].exact(), values[1].exact());
        let value = match operation {
            Divide | Remainder if b == 0 => return Err(divide_by_zero()),
            _ if !result.is_integer() => decimal::calculate(operation, (a, scales[0]), (b, scales[1]), digits),
            Add => Ok(a + b),
            Subtract => Ok(a - b),
            Multiply => Ok(a * b),
            Divide => Ok(a / b),
            Remainder => result.pack(a / b).map(|_| a % b).ok_or(Problem::Overflow),
        };
        value.ok().and_then(|it| result.pack(it)).ok_or_else(too_large)
    }))
}

/// Gives the type that both operands meet in.
fn check(operation: Arithmetic, name: &str, left: SqlType, right: SqlType) -> Result<SqlType> {
    let highest = higher(left, right);
    let lowest = if highest == left { right } else { left };
    let is_sum = matches!(operation, Add | Subtract);
    match highest {
        SqlType::Null => return Ok(SqlType::Int),
        SqlType::Bit if lowest == SqlType::Null => return Ok(SqlType::Int),
        SqlType::Real | SqlType::Float if operation == Remainder => return Err(incompatible(left, right, name)),
        _ if highest.is_number() && highest != SqlType::Bit => {}
        SqlType::SmallDateTime | SqlType::DateTime if is_sum && (lowest.is_legacy_time() || !lowest.is_temporal()) => {}
        _ if lowest.is_number() && highest.is_temporal() => check_allowed(highest, lowest, false)?,
        _ if (is_sum || operation == Remainder)
            && (left.name() != right.name() || !(left.is_temporal() || left == SqlType::Guid)) =>
        {
            return Err(incompatible(left, right, name));
        }
        _ => return Err(invalid(highest, name)),
    }
    check_allowed(lowest, highest, false)?;
    Ok(highest)
}

/// The precision and the scale. Past 38 digits the fraction gives way to the whole part, in a product or a quotient
/// down to six.
fn decimal_result(operation: Arithmetic, [(p1, s1), (p2, s2)]: [(u8, u8); 2]) -> (u8, u8) {
    let (w1, w2) = (p1 - s1, p2 - s2);
    let (whole, scale) = match operation {
        Add | Subtract => (w1.max(w2) + 1, s1.max(s2).min(MAX_PRECISION - w1.max(w2))),
        Remainder => (w1.min(w2), s1.max(s2)),
        Multiply => (w1 + w2 + 1, s1 + s2),
        Divide => (w1 + s2, (s1 + p2 + 1).max(6)),
    };
    let kept = if matches!(operation, Multiply | Divide) {
        scale.min(MAX_PRECISION.saturating_sub(whole).max(6))
    } else {
        scale
    };
    ((whole + scale).min(MAX_PRECISION), kept)
}

fn floats(operation: Arithmetic, a: f64, b: f64) -> Result<f64> {
    Ok(match operation {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide | Remainder if b == 0.0 => return Err(divide_by_zero()),
        Divide => a / b,
        Remainder => a % b,
    })
}
