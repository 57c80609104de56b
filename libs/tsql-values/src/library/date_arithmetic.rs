//! Adding to dates, and counting between them.

use super::date_parts::{Part, check, reading};
use super::{Call, Entry};
use crate::access::Access;
use crate::time::{DAY, Moment, YEAR_1, YEAR_1900, YEAR_10000};
use crate::{Function, Native, Result, SqlType, Value, lower};
use relational::Type;
use relational::plan::{Arithmetic, DatePart, Expr, Kernel};
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("DATEADD", 3..=3, add),
    ("DATEDIFF", 3..=3, |call| difference(call, SqlType::Int)),
    ("DATEDIFF_BIG", 3..=3, |call| difference(call, SqlType::BigInt)),
    ("EOMONTH", 1..=2, end_of_month),
    ("DATE_BUCKET", 3..=4, bucket),
];

/// None if it is far out of range. A time alone wraps round.
fn plus_ticks(moment: Moment, ticks: i128, data_type: SqlType) -> Option<Moment> {
    let ticks = if matches!(data_type, SqlType::Time(_)) { ticks % i128::from(DAY) } else { ticks };
    let ticks = i128::from(moment.ticks) + ticks;
    (ticks.abs() < 1 << 62).then_some(Moment { ticks: ticks as i64, ..moment })
}

fn overflowed(result: SqlType) -> crate::SqlError {
    error!(517, "Adding a value to a '{}' column caused an overflow.", result.name())
}

fn add(call: &Call) -> Result<Function> {
    let part = Part::of(call)?;
    call.insist(1, SqlType::is_number)?;
    let result = Some(call.data_type(2)).filter(|it| it.is_temporal()).unwrap_or(SqlType::DateTime);
    let is_too_fine = result.is_legacy_time() && part > Part::Millisecond;
    let refusal = part.refusal("dateadd", result, !is_too_fine && !matches!(part, Part::IsoWeek | Part::Offset));
    let is_by_days = result == SqlType::Date && matches!(part, Part::Day | Part::DayOfYear | Part::Weekday);
    let inputs = call.takes([call.data_type(0), SqlType::BigInt, result])?.native(is_by_days.then(add_days));
    Ok(inputs.strict(result, move |it| {
        check(&refusal)?;
        let (count, moment) = (it[1].exact(), Moment::of(result, &it[2]));
        let sum = match part.months() {
            Some(months) => it[1].int().checked_mul(months).and_then(|months| moment.plus_months(months)),
            None if part == Part::Nanosecond => plus_ticks(moment, (count + count.signum() * 50) / 100, result),
            None => plus_ticks(moment, count * i128::from(part.ticks()), result),
        };
        sum.and_then(|sum| sum.to(result)).ok_or_else(|| overflowed(result))
    }))
}

fn day_of(date: Expr, from: Type) -> Expr {
    lower::cast(date, from, Type::Date).through(Kernel::Reinterpret(Type::Int32))
}

fn add_days() -> Native {
    Native::Shortcut(Rc::new(|operands| {
        let (count, date) = (lower::operand(&operands, 1), lower::operand(&operands, 2));
        let sum = lower::calculate(
            Arithmetic::Add,
            day_of(date, Type::Date).through(Kernel::Cast(Type::Int64)),
            count.clone(),
            Type::Int64,
        );
        let is_valid = Expr::And(vec![
            lower::within(&count, [i32::MIN, i32::MAX].map(Value::from), Type::Int64),
            lower::within(&sum, [YEAR_1, YEAR_10000 - 1].map(Value::from), Type::Int64),
        ]);
        lower::when(
            is_valid,
            sum.through(Kernel::Cast(Type::Int32)).through(Kernel::Reinterpret(Type::Date)),
            Type::Date,
        )
    }))
}

fn difference(call: &Call, result: SqlType) -> Result<Function> {
    let (part, function, types) = (Part::of(call)?, call.title(), [1, 2].map(|index| reading(call.data_type(index))));
    let is_native = matches!(part, Part::Day | Part::Year)
        && types.iter().all(|it| matches!(it.physical(), Type::Date | Type::Timestamp));
    let native = Native::Exact(Rc::new(move |operands| {
        let [start, end] = [0, 1].map(|side| match (part, lower::operand(&operands, side + 1)) {
            (Part::Year, date) => date.through(Kernel::DatePart(DatePart::Year)),
            (_, date) => day_of(date, types[side].physical()),
        });
        lower::cast(lower::calculate(Arithmetic::Subtract, end, start, Type::Int32), Type::Int32, result.physical())
    }));
    Ok(call.takes([call.data_type(0), types[0], types[1]])?.native(is_native.then_some(native)).strict(
        result,
        move |it| {
            if matches!(part, Part::IsoWeek | Part::Offset) {
                return Err(error!(9806, "The datepart {} is not supported by date function {function}.", part.name()));
            }
            let [start, end] = [0, 1].map(|side| boundaries(part, Moment::of(types[side], &it[side + 1]).shown_at(0)));
            result.pack(end - start).ok_or_else(|| {
                error!(
                    535,
                    "The {function} function resulted in an overflow. The number of dateparts separating two date/time \
                 instances is too large. Try to use {function} with a less precise datepart."
                )
            })
        },
    ))
}

/// How many times the part has begun, since some time long ago. A week always begins on Sunday.
fn boundaries(part: Part, moment: Moment) -> i128 {
    match (part, part.months()) {
        (_, Some(months)) => (moment.months() / months).into(),
        (Part::Week, _) => (moment.day() + 4).div_euclid(7).into(),
        (Part::Nanosecond, _) => i128::from(moment.ticks) * 100,
        _ => moment.ticks.div_euclid(part.ticks()).into(),
    }
}

fn end_of_month(call: &Call) -> Result<Function> {
    call.require([0], |it| !matches!(it, SqlType::Time(_)))?;
    let from = reading(call.data_type(0));
    Ok(call.takes([from, SqlType::Int])?.strict(SqlType::Date, move |it| {
        // January has a day for the end of every month.
        let (year, month, _) = Moment::of(from, &it[0]).civil();
        let january = crate::time::day_number(year, 1, 31).map(|day| Moment::at(day * DAY));
        let end = january.and_then(|january| january.plus_months(month - 1 + it.get(1).map_or(0, Access::int)));
        end.and_then(|end| end.to(SqlType::Date)).ok_or_else(|| overflowed(SqlType::Date))
    }))
}

fn bucket(call: &Call) -> Result<Function> {
    let part = Part::of(call)?;
    call.insist(1, SqlType::is_number)?;
    let (own, origin) = (call.insist(2, SqlType::is_temporal)?, call.data_type(3));
    call.require([3], |it| it.name() == own.name())?;
    let result = if origin.scale() > own.scale() { origin } else { own };
    let is_allowed = part <= Part::Millisecond && !matches!(part, Part::DayOfYear | Part::IsoWeek | Part::Weekday);
    let refusal = part.refusal("Date_Bucket", result, is_allowed);
    Ok(call.takes([call.data_type(0), SqlType::Int, result, result])?.lenient(result, move |it| {
        if it[1].is_null() || it[2].is_null() {
            return Ok(Value::Null);
        }
        check(&refusal)?;
        let width = Some(it[1].int()).filter(|width| *width > 0).ok_or_else(|| {
            error!(9834, "Invalid bucket width value passed to date_bucket function. Only positive values are allowed.")
        })?;
        let origin =
            it.get(3).filter(|it| !it.is_null()).map_or(Moment::at(YEAR_1900 * DAY), |it| Moment::of(result, it));
        let moment = Moment::of(result, &it[2]);
        let start = bucket_start(part, width, moment.shown_at(0), origin.shown_at(0), result);
        start
            .and_then(|start| start.shown_at(moment.offset).to(result))
            .ok_or_else(|| error!(9835, "Calculating date bucket for '{}' column caused an overflow.", result.name()))
    }))
}

fn bucket_start(part: Part, width: i64, moment: Moment, origin: Moment, data_type: SqlType) -> Option<Moment> {
    let Some(months) = part.months().map(|months| months * width) else {
        let elapsed = i128::from(moment.ticks - origin.ticks);
        return plus_ticks(moment, -elapsed.rem_euclid(i128::from(width) * i128::from(part.ticks())), data_type);
    };
    let elapsed = (moment.months() - origin.months()).div_euclid(months) * months;
    origin
        .plus_months(elapsed)
        .filter(|start| start.ticks <= moment.ticks)
        .or_else(|| origin.plus_months(elapsed - months))
}
