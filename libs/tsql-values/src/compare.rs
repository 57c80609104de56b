//! Comparing: two operands meet in a type, each gives a key, and the keys are compared by their stored form.

use crate::access::Access;
use crate::convert::check_allowed;
use crate::operator::incompatible;
use crate::unify::{collate, higher};
use crate::{Function, Nulls, Operand, Precedence, Result, SqlType, TextType, Value, lower};
use relational::collation::Collation;
use relational::plan::{Comparison, Kernel};
use relational::{TICKS_PER_DAY, Type, decimal};
use std::cmp::Ordering;

/// Which bytes of a `uniqueidentifier`, as it is written, count the most.
const GUID_ORDER: [usize; 16] = [10, 11, 12, 13, 14, 15, 8, 9, 7, 6, 5, 4, 3, 2, 1, 0];

/// What each operand is converted to before the two are compared, with no loss. It is the operand's own type where
/// that has the right form in the engine, as any text or any decimal has, but for the collation that wins.
pub fn comparison_types(left: &Operand, right: &Operand, operation: &str) -> Result<[SqlType; 2]> {
    let types @ [a, b] = [left.data_type, right.data_type];
    let highest = higher(a, b);
    if a.is_temporal() && b.is_temporal() && matches!(a, SqlType::Time(_)) != matches!(b, SqlType::Time(_)) {
        return Err(incompatible(a, b, operation));
    }
    types.into_iter().try_for_each(|from| check_allowed(from, highest, false))?;
    // A column of dates is left as it is, so that the engine can pass over the files that are out of range.
    let is_midnight = |it: &Operand| {
        it.data_type.physical() == Type::Timestamp
            && it.constant.as_ref().is_some_and(|it| it.int() % TICKS_PER_DAY == 0)
    };
    if types.contains(&SqlType::Date) && (is_midnight(left) || is_midnight(right)) {
        return Ok([SqlType::Date; 2]);
    }
    if let SqlType::Text(text) = highest {
        let common = collate(text, types, operation)?;
        return Ok(types.map(|own| match own {
            SqlType::Text(own) if own.encoding() == common.encoding() => {
                SqlType::Text(TextType { length: own.length, is_fixed: own.is_fixed, ..common })
            }
            _ => SqlType::Text(common),
        }));
    }
    Ok(types.map(|own| match (own, highest) {
        (SqlType::Binary { .. }, SqlType::Binary { .. }) => own,
        _ if own.is_decimal_or_money() && highest.is_decimal_or_money() => own,
        _ if own.is_exact() && highest.is_decimal_or_money() => SqlType::numeric(own.precision(), 0),
        (SqlType::SmallDateTime | SqlType::DateTime, SqlType::DateTime) => own,
        (SqlType::DateTime2(_), SqlType::DateTime2(_)) => own,
        (SqlType::Date, SqlType::SmallDateTime | SqlType::DateTime) | (_, SqlType::DateTime2(_)) => {
            SqlType::DateTime2(7)
        }
        (_, SqlType::Time(_)) => SqlType::Time(7),
        (_, SqlType::DateTimeOffset(_)) => SqlType::DateTimeOffset(7),
        _ => highest,
    }))
}

/// What stands for a value when it is compared, sorted or grouped, unless it stands for itself.
pub fn key(data_type: SqlType) -> Result<Option<Function>> {
    let bytes = SqlType::varbinary(None);
    Ok(Some(match data_type {
        SqlType::Text(TextType { precedence: Precedence::Conflict, .. }) => {
            return Err(error!(451, "Cannot resolve collation conflict for a column that is sorted or grouped."));
        }
        SqlType::Text(text) => {
            let rules = text.rules();
            let key = match rules {
                Collation::Binary => {
                    keyed(SqlType::Text(text.varying(text.length)), |it| it.text().trim_end_matches(' ').into())
                }
                _ => keyed(bytes, move |it| rules.key_of(it.text()).into()),
            };
            Function { native: lower::exact(move |it| it.through(Kernel::Key(rules))), ..key }
        }
        SqlType::Binary { .. } => keyed(bytes, |it| without_padding(it.bytes()).to_vec().into()),
        SqlType::Guid => {
            keyed(bytes, |it| Value::Bytes(GUID_ORDER.iter().filter_map(|at| it.bytes().get(*at).copied()).collect()))
        }
        SqlType::DateTimeOffset(_) => {
            keyed(SqlType::DateTime2(7), |it| Value::split_offset_timestamp(it.exact()).0.into())
        }
        _ => return Ok(None),
    }))
}

fn keyed(result: SqlType, key: impl Fn(&Value) -> Value + 'static) -> Function {
    let run = move |values: &[Value]| Ok(values.first().filter(|it| !it.is_null()).map(&key).into());
    Function::new(result, run).with_nulls(Nulls::IfAnOperandIs)
}

/// Zeros at the end of binary data count no more than spaces at the end of text.
pub(crate) fn without_padding(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)]
}

/// Of two keys, by their stored form. It is always native.
pub fn compare(comparison: Comparison, left: SqlType, right: SqlType) -> Function {
    let scales = if left.is_decimal_or_money() { [left.scale(), right.scale()] } else { [0, 0] };
    let holds = match comparison {
        Comparison::Equal | Comparison::Same => Ordering::is_eq,
        Comparison::NotEqual => Ordering::is_ne,
        Comparison::Less => Ordering::is_lt,
        Comparison::LessOrEqual => Ordering::is_le,
        Comparison::Greater => Ordering::is_gt,
        Comparison::GreaterOrEqual => Ordering::is_ge,
    };
    let run = move |values: &[Value]| {
        Ok(match values {
            [a, b] if !a.is_null() && !b.is_null() => holds(order(a, b, scales)).into(),
            _ if comparison == Comparison::Same => values.iter().all(Value::is_null).into(),
            _ => Value::Null,
        })
    };
    Function::new(SqlType::Bit, run).with_native(move |mut operands| {
        let right = lower::take(operands.split_off(operands.len().min(1)), 0);
        lower::take(operands, 0).compare(comparison, right)
    })
}

pub(crate) fn order(a: &Value, b: &Value, [left, right]: [u8; 2]) -> Ordering {
    match (a, b) {
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b).unwrap_or(Ordering::Equal),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        (Value::Bytes(a), Value::Bytes(b)) => a.cmp(b),
        _ if left == right => a.exact().cmp(&b.exact()),
        _ => decimal::compare((a.exact(), left), (b.exact(), right)),
    }
}
