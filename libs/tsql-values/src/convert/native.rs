//! The conversions that the engine can do itself, always or for the values that need no care.

use super::numbers::always_fits;
use crate::lower::{self, exact, shortcut, when};
use crate::text::Encoding;
use crate::time::{DAY, days_of, tick_unit};
use crate::{Native, Settings, SqlType, TextType, Value};
use relational::Type;
use relational::plan::{Comparison, Expr, Kernel, Unit};

pub(super) fn lower(
    from: SqlType,
    to: SqlType,
    is_try: bool,
    style: Option<i64>,
    settings: &Settings,
) -> Option<Native> {
    let (source, target) = (from.physical(), to.physical());
    match (from, to) {
        (SqlType::Text(from), SqlType::Text(to)) => fitted(from.encoding() == Encoding::Latin, to, |it| it),
        (SqlType::Text(_), _) => parsed(to, style, settings),
        (_, SqlType::Text(to)) if from.is_integer() => match to.length {
            Some(length) if to.is_fixed || length <= from.precision().into() => {
                fitted(true, to, |it| it.through(Kernel::Print))
            }
            _ => exact(|it| it.through(Kernel::Print)),
        },
        (SqlType::Binary { .. }, SqlType::Binary { length: Some(length), is_fixed: false }) => {
            shortcut(move |it| when(lower::is_short(&it, Unit::Bytes, length.into()), it, target))
        }
        _ if from.is_number() && to.is_number() => number(from, to, is_try),
        (SqlType::Date, SqlType::DateTime2(_))
        | (SqlType::SmallDateTime | SqlType::DateTime | SqlType::DateTime2(_), SqlType::Date) => {
            exact(move |it| lower::cast(it, source, target))
        }
        _ if matches!((source, target), (Type::Date | Type::Timestamp, Type::Timestamp) | (Type::Time, Type::Time)) => {
            shortcut(move |it| if_held(lower::cast(it, source, target), to, from == SqlType::DateTime))
        }
        _ => None,
    }
}

/// The time, where it needs no rounding and is in range. Only a hundredth of a second is exact in a `datetime`.
fn if_held(time: Expr, to: SqlType, is_from_datetime: bool) -> Expr {
    let unit = match to {
        SqlType::SmallDateTime => crate::time::MINUTE,
        _ if to == SqlType::DateTime || is_from_datetime => tick_unit(to.scale().min(2)),
        _ => tick_unit(to.scale()),
    };
    let mut condition = lower::is_round(&time, unit);
    if to.is_legacy_time() {
        let limits = [days_of(to).start * DAY, days_of(to).end * DAY - 1].map(Value::Integer);
        condition = Expr::And(vec![condition, lower::within(&time, limits, Type::Timestamp)]);
    }
    if unit == 1 { time } else { when(condition, time, to.physical()) }
}

/// Text that needs no cutting. `is_latin` says that it has only characters of the code page.
fn fitted(is_latin: bool, to: TextType, source: fn(Expr) -> Expr) -> Option<Native> {
    let is_by_character = is_latin && to.encoding() != Encoding::Utf8;
    let needs_ascii = !is_by_character && (to.is_fixed || to.encoding() == Encoding::Latin);
    shortcut(move |value| {
        let (text, most) = (source(value), to.capacity());
        let mut condition = lower::is_short(&text, if is_by_character { Unit::CodePoints } else { Unit::Bytes }, most);
        if needs_ascii {
            condition = Expr::And(vec![condition, lower::is_ascii(&text)]);
        }
        let padded = |text| {
            lower::substring(Expr::Kernel(Kernel::Concatenate, vec![text, lower::text(" ".repeat(most))]), 0, most)
        };
        when(condition, if to.is_fixed { padded(text) } else { text }, Type::Text)
    })
}

fn parsed(to: SqlType, style: Option<i64>, settings: &Settings) -> Option<Native> {
    let target = to.physical();
    let is_month_first = settings.date_format.find('m') < settings.date_format.find('d');
    match to {
        SqlType::Bit => shortcut(|text| {
            let words = [("1", true), ("0", false), ("true", true), ("false", false), ("True", true), ("False", false)];
            let branch = |(word, value): (&str, bool)| {
                (text.clone().compare(Comparison::Equal, lower::text(word)), Expr::Literal(value.into(), Type::Boolean))
            };
            Expr::Case {
                branches: words.map(branch).into(),
                otherwise: Box::new(Expr::Literal(Value::Null, Type::Boolean)),
            }
        }),
        // One digit fewer always fits.
        SqlType::Money | SqlType::SmallMoney => shortcut(move |text| {
            text.through(Kernel::Parse(Type::Decimal(to.precision() - 1, 4))).through(Kernel::Cast(target))
        }),
        _ if to.is_number() => shortcut(move |text| text.through(Kernel::Parse(target))),
        _ if !matches!(style, None | Some(0 | 20 | 21 | 120 | 121)) => None,
        SqlType::Date => shortcut(move |text| text.through(Kernel::Parse(target))),
        SqlType::Time(_) | SqlType::DateTime2(_) => {
            shortcut(move |text| if_held(text.through(Kernel::Parse(target)), to, false))
        }
        // They take at most three digits of a fraction.
        SqlType::SmallDateTime | SqlType::DateTime if is_month_first => shortcut(move |text| {
            when(
                lower::is_short(&text, Unit::Bytes, 23),
                if_held(text.through(Kernel::Parse(target)), to, false),
                target,
            )
        }),
        _ => None,
    }
}

fn number(from: SqlType, to: SqlType, is_try: bool) -> Option<Native> {
    let (source, target) = (from.physical(), to.physical());
    let cast = move |it| lower::cast(it, source, target);
    if to == SqlType::Bit {
        let zero = from.pack_float(0.0).or(from.pack(0))?;
        return exact(move |it| it.compare(Comparison::NotEqual, Expr::Literal(zero.clone(), source)));
    }
    if from.is_money() && to.is_integer() {
        return None;
    }
    let cannot_fail =
        if to.is_float() { to == SqlType::Float || from.is_exact() } else { from.is_exact() && always_fits(from, to) };
    // The engine's overflow is error 8115. Where SQL Server has another, the values that might not fit come back.
    let fails_alike = matches!(to, SqlType::Decimal { .. } | SqlType::BigInt)
        || (to.is_integer() && matches!(from, SqlType::BigInt | SqlType::Decimal { .. }));
    if cannot_fail || (fails_alike && !is_try) {
        return exact(cast);
    }
    let limits = if to.is_float() {
        [f32::MIN, f32::MAX].map(|limit| Value::Float(limit.into()))
    } else {
        // Whole numbers that are well inside both types.
        let (low, high) = to.limits();
        let whole = |limit: i128| (limit / relational::decimal::power_of_ten(to.scale())).clamp(-1 << 52, 1 << 52);
        let held = |limit: i128| match from {
            SqlType::Real => Some(Value::Float(limit.clamp(-1 << 24, 1 << 24) as f64)),
            SqlType::Float => Some(Value::Float(limit as f64)),
            _ => {
                let scaled = limit.saturating_mul(relational::decimal::power_of_ten(from.scale()));
                from.pack(scaled.clamp(from.limits().0, from.limits().1))
            }
        };
        [held(whole(low))?, held(whole(high))?]
    };
    shortcut(move |it| when(lower::within(&it, limits.clone(), source), cast(it), target))
}
