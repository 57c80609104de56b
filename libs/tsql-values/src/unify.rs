//! The one type that several operands meet in.

use crate::convert::check_allowed;
use crate::types::MAX_PRECISION;
use crate::{Operand, Precedence, Result, SqlError, SqlType, TextType};

/// The type of a `CASE` with these results, or of a `UNION` of these columns.
pub fn common_type(operands: &[Operand]) -> Result<SqlType> {
    let types = || operands.iter().map(|operand| operand.data_type);
    let highest = types().fold(SqlType::Null, higher);
    types().try_for_each(|from| check_allowed(from, highest, false))?;
    let scale = || types().filter(|it| it.is_temporal()).map(SqlType::scale).max().unwrap_or(0);
    let longest = |most: u16| {
        let sized = types().filter(|it| it.is_text() || it.is_binary());
        sized.map(SqlType::length).try_fold(1, |longest, length| Some(length?.clamp(longest, most)))
    };
    Ok(match highest {
        SqlType::Decimal { is_numeric, .. } => {
            let digits = operands.iter().filter(|it| it.data_type.is_exact()).map(Operand::digits);
            let (whole, scale) =
                digits.fold((0, 0), |all, (digits, scale)| (all.0.max(digits - scale), all.1.max(scale)));
            let scale = scale.min(MAX_PRECISION - whole);
            SqlType::Decimal { precision: whole + scale, scale, is_numeric }
        }
        SqlType::Time(_) => SqlType::Time(scale()),
        SqlType::DateTime2(_) => SqlType::DateTime2(scale()),
        SqlType::DateTimeOffset(_) => SqlType::DateTimeOffset(scale()),
        SqlType::Text(text) => {
            let (TextType { collation, precedence, .. }, length) =
                (blend(text, types(), "CASE")?, longest(text.longest()));
            SqlType::Text(TextType {
                length,
                is_fixed: text.is_fixed && length.is_some(),
                collation,
                precedence,
                ..text
            })
        }
        SqlType::Binary { is_fixed, .. } => SqlType::Binary { length: longest(8000), is_fixed },
        _ => highest,
    })
}

/// By type precedence. Of two alike, the first.
pub(crate) fn higher(a: SqlType, b: SqlType) -> SqlType {
    if rank(b) > rank(a) { b } else { a }
}

fn rank(data_type: SqlType) -> u8 {
    match data_type {
        SqlType::Null => 0,
        SqlType::Binary { is_fixed, .. } => 2 - u8::from(is_fixed),
        SqlType::Text(text) => 4 + 2 * u8::from(text.is_unicode) - u8::from(text.is_fixed),
        SqlType::Guid => 7,
        SqlType::Bit => 8,
        SqlType::TinyInt => 9,
        SqlType::SmallInt => 10,
        SqlType::Int => 11,
        SqlType::BigInt => 12,
        SqlType::SmallMoney => 13,
        SqlType::Money => 14,
        SqlType::Decimal { is_numeric, .. } => 15 + u8::from(is_numeric),
        SqlType::Real => 17,
        SqlType::Float => 18,
        SqlType::Time(_) => 19,
        SqlType::Date => 20,
        SqlType::SmallDateTime => 21,
        SqlType::DateTime => 22,
        SqlType::DateTime2(_) => 23,
        SqlType::DateTimeOffset(_) => 24,
    }
}

/// The `max` type that holds all the texts among these, or `default` if there are none. It is for an operation that
/// compares nothing, so its precedence may be `Conflict`.
pub(crate) fn blend(default: TextType, types: impl IntoIterator<Item = SqlType>, operation: &str) -> Result<TextType> {
    Ok(meet(default, types, operation)?.0)
}

/// Likewise, for an operation that needs a collation.
pub(crate) fn collate(
    default: TextType,
    types: impl IntoIterator<Item = SqlType>,
    operation: &str,
) -> Result<TextType> {
    match meet(default, types, operation)? {
        (TextType { precedence: Precedence::Conflict, .. }, clash) => {
            Err(clash.unwrap_or_else(|| error!(4191, "Cannot resolve collation conflict for {operation} operation.")))
        }
        (text, _) => Ok(text),
    }
}

/// With the error for the last two columns that clashed.
fn meet(
    default: TextType,
    types: impl IntoIterator<Item = SqlType>,
    operation: &str,
) -> Result<(TextType, Option<SqlError>)> {
    let mut texts = types.into_iter().filter_map(SqlType::as_text);
    let (mut all, mut clash) = (texts.next().unwrap_or(default).varying(None), None);
    for text in texts {
        all.is_unicode |= text.is_unicode;
        if text.precedence > all.precedence {
            (all.collation, all.precedence) = (text.collation, text.precedence);
        } else if text.precedence == all.precedence && text.collation != all.collation {
            let (first, second) = (all.collation, text.collation);
            let error = error!(
                468,
                "Cannot resolve the collation conflict between \"{second}\" and \"{first}\" in the {operation} \
                 operation."
            );
            match text.precedence {
                Precedence::Explicit => return Err(error.with_state(9)),
                Precedence::Implicit => (all.precedence, clash) = (Precedence::Conflict, Some(error.with_state(9))),
                Precedence::Default | Precedence::Conflict => {}
            }
        }
    }
    Ok((all, clash))
}
