//! Which changes of a column's type keep every value that it can hold.

use tsql_values::SqlType::{self, *};

pub fn keeps_values(from: SqlType, to: SqlType) -> bool {
    let fits = |old: Option<u16>, new: Option<u16>| new.is_none_or(|new| old.is_some_and(|old| old <= new));
    match (from, to) {
        _ if from == to => true,
        (Text(old), Text(new)) => {
            let has_all_letters = new.is_unicode || new.collation.is_utf8();
            let keeps_letters = has_all_letters || (!old.is_unicode && !old.collation.is_utf8());
            keeps_letters && fits(old.length, new.length) && (old.is_fixed || !new.is_fixed)
        }
        (Binary { length: old, .. }, Binary { length: new, is_fixed: false }) => fits(old, new),
        (Bit | TinyInt | SmallInt, Real) | (Bit | TinyInt | SmallInt | Int | Real, Float) => true,
        (Date, DateTime2(_) | DateTimeOffset(_)) | (SmallDateTime, DateTime | DateTime2(_) | DateTimeOffset(_)) => true,
        (DateTime, DateTime2(digits) | DateTimeOffset(digits)) => digits >= 3,
        (Time(old), Time(new))
        | (DateTime2(old), DateTime2(new) | DateTimeOffset(new))
        | (DateTimeOffset(old), DateTimeOffset(new)) => old <= new,
        _ => match (digits(from), digits(to)) {
            // Only a decimal holds every number of its length.
            (Some((old, old_scale)), Some((new, new_scale))) => {
                old_scale <= new_scale && if matches!(to, Decimal { .. }) { old <= new } else { old < new }
            }
            _ => false,
        },
    }
}

/// Before the point, and after it.
fn digits(data_type: SqlType) -> Option<(u8, u8)> {
    Some(match data_type {
        Bit => (1, 0),
        TinyInt => (3, 0),
        SmallInt => (5, 0),
        Int => (10, 0),
        BigInt => (19, 0),
        SmallMoney => (6, 4),
        Money => (15, 4),
        Decimal { precision, scale, .. } => (precision - scale, scale),
        _ => return None,
    })
}
