//! `+` and `||`, of text and of binary data.

use super::incompatible;
use crate::access::Access;
use crate::inputs::Inputs;
use crate::text::Encoding;
use crate::types::check_size;
use crate::unify::blend;
use crate::{Function, Native, Nulls, Operand, Result, Settings, SqlType, TextType, Value, lower};
use relational::Type;
use relational::plan::{Expr, Kernel, Unit};
use std::rc::Rc;

/// There are two operands.
pub(super) fn resolve(operands: &[Operand], is_plus: bool, settings: &Rc<Settings>) -> Result<Function> {
    let types @ [left, right] = [operands[0].data_type, operands[1].data_type];
    let (has_text, has_binary) = (left.is_text() || right.is_text(), left.is_binary() || right.is_binary());
    if (has_text == has_binary && types != [SqlType::Null; 2])
        || types.contains(&SqlType::Bit)
        || (has_binary && (left.is_number() || right.is_number()))
    {
        return Err(incompatible(left, right, if is_plus { "add" } else { "concat" }));
    }
    let length = |most: usize| Some((printed_length(left)? + printed_length(right)?).min(most) as u16);
    let is_fixed = |it: SqlType| {
        matches!(it, SqlType::Binary { is_fixed: true, .. } | SqlType::Text(TextType { is_fixed: true, .. }))
    };
    let is_fixed = is_fixed(left) && is_fixed(right);
    if has_binary {
        let length = length(8000);
        let inputs = Inputs::new(operands, [SqlType::varbinary(None); 2], settings)?;
        let function = inputs.strict(SqlType::Binary { length, is_fixed }, move |values| {
            check_size(values[0].bytes().len() + values[1].bytes().len())?;
            let mut bytes = [values[0].bytes(), values[1].bytes()].concat();
            bytes.truncate(length.map_or(usize::MAX, usize::from));
            Ok(bytes.into())
        });
        return Ok(function.with_nulls(Nulls::IfAnOperandIs));
    }
    let kind = blend(settings.text(), types, if is_plus { "add" } else { "concat" })?;
    let is_padded = is_fixed
        && is_plus
        && types.iter().all(|it| {
            it.as_text().is_some_and(|it| (it.encoding() == Encoding::Utf8) == (kind.encoding() == Encoding::Utf8))
        });
    let result = TextType { length: length(kind.longest().into()), is_fixed: is_padded, ..kind };
    let inputs = Inputs::new(operands, [SqlType::Text(kind); 2], settings)?;
    let join = move |values: &[Value]| result.finish([values[0].text(), values[1].text()].concat());
    let function = if settings.concat_null_yields_null || !is_plus {
        inputs.native(Some(join_natively(&types, result, |it| it))).strict(SqlType::Text(result), join)
    } else {
        inputs.lenient(SqlType::Text(result), move |values| {
            if values.iter().all(Value::is_null) { Ok(Value::Null) } else { join(values) }
        })
    };
    Ok(function.with_nulls(Nulls::IfAnOperandIs))
}

/// It is exact if the result cannot be cut.
pub(crate) fn join_natively(types: &[SqlType], result: TextType, each: fn(Expr) -> Expr) -> Native {
    let join = move |operands: Vec<Expr>| Expr::Kernel(Kernel::Concatenate, operands.into_iter().map(each).collect());
    let size = |it: &SqlType| it.as_text().map_or(printed_length(*it), |text| text.length_in(result.encoding()));
    if types.iter().map(size).sum::<Option<usize>>().is_some_and(|size| size <= result.capacity()) {
        return Native::Exact(Rc::new(join));
    }
    Native::Shortcut(Rc::new(move |operands| {
        let joined = join(operands);
        lower::when(lower::is_short(&joined, Unit::Bytes, result.capacity()), joined, Type::Text)
    }))
}

/// The length of the text that a value becomes where text is wanted. None is `max`.
pub(crate) fn printed_length(data_type: SqlType) -> Option<usize> {
    Some(match data_type {
        SqlType::Text(_) | SqlType::Binary { .. } => data_type.length()?.into(),
        SqlType::Null | SqlType::Bit => 1,
        SqlType::TinyInt => 4,
        SqlType::SmallInt => 6,
        SqlType::Int => 12,
        SqlType::BigInt => 24,
        SqlType::Decimal { .. } => 41,
        SqlType::Real | SqlType::Float => 23,
        _ => 40,
    })
}
