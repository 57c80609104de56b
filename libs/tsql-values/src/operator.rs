//! Operators: which types each takes, and what it gives.

mod arithmetic;
mod concatenate;

pub(crate) use concatenate::{join_natively, printed_length};

use crate::access::Access;
use crate::convert::check_allowed;
use crate::error::overflow;
use crate::inputs::Inputs;
use crate::library::{self, Call};
use crate::unify::higher;
use crate::{Function, Nulls, Operand, Result, Settings, SqlError, SqlType, Value, lower};
use relational::plan::{Arithmetic, Expr};
use std::rc::Rc;

/// By its symbol, with one operand or two. `AT TIME ZONE` is one too.
pub fn operator(symbol: &str, operands: &[Operand], settings: &Rc<Settings>) -> Result<Function> {
    let call = |name| Call { name, operands, skips_nulls: None, settings };
    let calculate = |operation, name| arithmetic::resolve(operation, name, operands, settings);
    let is_string = |it: &Operand| it.data_type.is_text() || it.data_type.is_binary();
    let are_strings =
        operands.iter().any(is_string) && operands.iter().all(|it| is_string(it) || it.data_type == SqlType::Null);
    match (symbol, operands) {
        ("+", [operand]) => {
            let same = Function::new(operand.data_type, |values| Ok(values[0].clone()));
            Ok(Function { native: lower::exact(|it| it), ..same.with_nulls(Nulls::IfAnOperandIs) })
        }
        ("-", [operand]) => negate(operand, settings),
        ("~", [operand]) => invert(operand.data_type),
        ("+", [_, _]) if are_strings => concatenate::resolve(operands, true, settings),
        ("||", [_, _]) => concatenate::resolve(operands, false, settings),
        ("+", [_, _]) => calculate(Arithmetic::Add, "add"),
        ("-", [_, _]) => calculate(Arithmetic::Subtract, "subtract"),
        ("*", [_, _]) => calculate(Arithmetic::Multiply, "multiply"),
        ("/", [_, _]) => calculate(Arithmetic::Divide, "divide"),
        ("%", [_, _]) => calculate(Arithmetic::Remainder, "modulo"),
        ("&", [_, _]) => bitwise(&call("'&'"), |a, b| a & b),
        ("|", [_, _]) => bitwise(&call("'|'"), |a, b| a | b),
        ("^", [_, _]) => bitwise(&call("'^'"), |a, b| a ^ b),
        ("<<", [_, _]) => library::shift(&call("LEFT_SHIFT"), 1),
        (">>", [_, _]) => library::shift(&call("RIGHT_SHIFT"), -1),
        ("AT TIME ZONE", [_, _]) => library::at_time_zone(&call("AT TIME ZONE")),
        _ => Err(SqlError::unsupported(format_args!("The operator {symbol}"))),
    }
}

pub(crate) fn incompatible(left: SqlType, right: SqlType, operator: &str) -> SqlError {
    error!(402, "The data types {} and {} are incompatible in the {operator} operator.", left.label(), right.label())
}

fn invalid(operand: SqlType, operator: &str) -> SqlError {
    error!(8117, "Operand data type {} is invalid for {operator} operator.", operand.label())
}

fn negate(operand: &Operand, settings: &Rc<Settings>) -> Result<Function> {
    let result = match operand.data_type {
        SqlType::Null => SqlType::Int,
        SqlType::Binary { .. } if operand.is_literal => SqlType::Int,
        SqlType::TinyInt => SqlType::SmallInt,
        // The lowest `int` has no literal of its own.
        from if from == SqlType::numeric(10, 0)
            && operand.is_literal
            && operand.constant == Some(Value::Wide(1 << 31)) =>
        {
            return Ok(Function::new(SqlType::Int, |_| Ok(i32::MIN.into())).with_nulls(Nulls::Never));
        }
        from if from.is_number() && from != SqlType::Bit => from,
        from => return Err(invalid(from, "minus")),
    };
    let (zero, physical) = (result.pack_float(0.0).or(result.pack(0)).unwrap_or_default(), result.physical());
    let native = lower::exact(move |it| {
        lower::calculate(Arithmetic::Subtract, Expr::Literal(zero.clone(), physical), it, physical)
    });
    let inputs =
        Inputs::new(std::slice::from_ref(operand), [result], settings)?.native(native.filter(|_| !result.is_money()));
    let function = inputs.strict(result, move |values| match values[0] {
        Value::Float(value) => Ok((0.0 - value).into()),
        ref value => result.pack(value.exact().saturating_neg()).ok_or_else(|| overflow("expression", result)),
    });
    Ok(function.with_nulls(Nulls::IfAnOperandIs))
}

fn invert(from: SqlType) -> Result<Function> {
    let result = if from == SqlType::Null { SqlType::Int } else { from };
    if !result.is_integer() && result != SqlType::Bit {
        return Err(invalid(from, "'~'"));
    }
    let (low, high) = result.limits();
    let run = move |values: &[Value]| {
        Ok(if values[0].is_null() { None } else { result.pack(low + high - values[0].exact()) }.into())
    };
    Ok(Function::new(result, run).with_nulls(Nulls::IfAnOperandIs))
}

fn bitwise(call: &Call, combine: fn(i128, i128) -> i128) -> Result<Function> {
    let (left, right) = (call.data_type(0), call.data_type(1));
    let result = if (left, right) == (SqlType::Null, SqlType::Null) { SqlType::Int } else { higher(left, right) };
    if !result.is_integer() && result != SqlType::Bit {
        return Err(incompatible(left, right, call.name));
    }
    [left, right].into_iter().try_for_each(|from| check_allowed(from, result, false))?;
    let run = move |values: &[Value]| Ok(result.pack(combine(values[0].exact(), values[1].exact())).into());
    Ok(call.takes([result; 2])?.strict(result, run).with_nulls(Nulls::IfAnOperandIs))
}
