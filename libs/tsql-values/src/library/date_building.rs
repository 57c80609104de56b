//! Dates from the clock, from their parts, and in other time zones. The server's own zone is UTC.

use super::{Call, Entry};
use crate::access::{Access, Memo};
use crate::time::{DAY, MAX_OFFSET, MINUTE, Moment, YEAR_1, YEAR_10000, clock, day_number, tick_unit};
use crate::{Function, Nulls, Result, SqlError, SqlType, Value};
use dotnet_format::TimeZone;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("GETDATE", 0..=0, |call| now(call, SqlType::DateTime)),
    ("GETUTCDATE", 0..=0, |call| now(call, SqlType::DateTime)),
    ("CURRENT_TIMESTAMP", 0..=0, |call| now(call, SqlType::DateTime)),
    ("CURRENT_DATE", 0..=0, |call| now(call, SqlType::Date)),
    ("SYSDATETIME", 0..=0, |call| now(call, SqlType::DateTime2(7))),
    ("SYSUTCDATETIME", 0..=0, |call| now(call, SqlType::DateTime2(7))),
    ("SYSDATETIMEOFFSET", 0..=0, |call| now(call, SqlType::DateTimeOffset(7))),
    ("CURRENT_TIMEZONE", 0..=0, |call| own_zone(call, "(UTC) Coordinated Universal Time")),
    ("CURRENT_TIMEZONE_ID", 0..=0, |call| own_zone(call, "UTC")),
    ("DATEFROMPARTS", 3..=3, |call| from_parts(call, SqlType::Date, 3)),
    ("SMALLDATETIMEFROMPARTS", 5..=5, |call| from_parts(call, SqlType::SmallDateTime, 5)),
    ("DATETIMEFROMPARTS", 7..=7, |call| from_parts(call, SqlType::DateTime, 7)),
    ("TIMEFROMPARTS", 5..=5, |call| from_parts(call, scaled(call, SqlType::Time)?, 4)),
    ("DATETIME2FROMPARTS", 8..=8, |call| from_parts(call, scaled(call, SqlType::DateTime2)?, 7)),
    ("DATETIMEOFFSETFROMPARTS", 10..=10, |call| from_parts(call, scaled(call, SqlType::DateTimeOffset)?, 9)),
    ("SWITCHOFFSET", 2..=2, |call| with_offset(call, Moment::shown_at)),
    ("TODATETIMEOFFSET", 2..=2, |call| with_offset(call, |moment, offset| Moment { offset, ..moment })),
];

fn now(call: &Call, result: SqlType) -> Result<Function> {
    let value = Value::from(Moment::at(call.settings.now).to(result));
    Ok(Function::new(result, move |_| Ok(value.clone())).with_nulls(Nulls::Never))
}

fn own_zone(call: &Call, name: &'static str) -> Result<Function> {
    Ok(Function::new(SqlType::Text(call.nvarchar(Some(256))), move |_| Ok(name.into())))
}

/// With the scale that the last argument gives.
fn scaled(call: &Call, data_type: fn(u8) -> SqlType) -> Result<SqlType> {
    match call.constant(call.operands.len() - 1) {
        Some(scale @ 0..=7) => Ok(data_type(scale as u8)),
        Some(scale) => Err(error!(1002, "Line 1: Specified scale {scale} is invalid.").with_state(2)),
        None => Err(error!(
            10760,
            "Scale argument is not valid. Valid expressions for data type {} scale argument are integer constants and \
             integer constant expressions.",
            data_type(0).name()
        )),
    }
}

/// The first `count` arguments are parts, from the largest that the type has.
fn from_parts(call: &Call, result: SqlType, count: usize) -> Result<Function> {
    let first = if matches!(result, SqlType::Time(_)) { 3 } else { 0 };
    let function = call.takes([SqlType::Int; 10])?.strict(result, move |it| {
        let mut parts = [1900, 1, 1, 0, 0, 0, 0, 0, 0];
        parts[first..].iter_mut().zip(&it[..count]).for_each(|(part, value)| *part = value.int());
        assemble(parts, result).ok_or_else(|| {
            error!(
                289,
                "Cannot construct data type {}, some of the arguments have values which are not valid.",
                result.name()
            )
        })
    });
    Ok(function.with_nulls(if call.types().all(SqlType::is_integer) { Nulls::IfAnOperandIs } else { Nulls::Always }))
}

fn assemble(
    [year, month, day, hour, minute, second, fraction, hours, minutes]: [i64; 9],
    result: SqlType,
) -> Option<Value> {
    let offset = hours * 60 + minutes;
    let is_valid_offset = hours.signum() * minutes.signum() >= 0 && minutes.abs() < 60 && offset.abs() <= MAX_OFFSET;
    if !is_valid_offset || !(0..10_i64.pow(result.scale().into())).contains(&fraction) {
        return None;
    }
    let ticks =
        day_number(year, month, day)? * DAY + clock(hour, minute, second)? + fraction * tick_unit(result.scale());
    Moment { ticks, offset }.to(result)
}

fn zoned(from: SqlType) -> SqlType {
    SqlType::DateTimeOffset(if from.is_temporal() && from != SqlType::Date { from.scale() } else { 7 })
}

fn out_of_range(function: &str) -> SqlError {
    error!(
        9813,
        "The timezone provided to builtin function {function} would cause the datetimeoffset to overflow the range of \
         valid date range in either UTC or local time."
    )
}

fn with_offset(call: &Call, apply: fn(Moment, i64) -> Moment) -> Result<Function> {
    let (result, function) = (zoned(call.data_type(0)), call.title());
    let zone = Some(call.data_type(1)).filter(|it| it.is_text()).unwrap_or(SqlType::Int);
    Ok(call.takes([result, zone])?.strict(result, move |it| {
        let offset = if let Value::Text(text) = &it[1] { read_offset(text) } else { Some(it[1].int()) };
        let offset = offset.filter(|offset| offset.abs() <= MAX_OFFSET);
        let offset =
            offset.ok_or_else(|| error!(9812, "The timezone provided to builtin function {function} is invalid."))?;
        apply(Moment::of(result, &it[0]), offset).to(result).ok_or_else(|| out_of_range(&function))
    }))
}

/// `+05:30` or `Z`, in minutes.
fn read_offset(text: &str) -> Option<i64> {
    if text == "Z" {
        return Some(0);
    }
    let (hours, minutes) = text.strip_prefix(['+', '-'])?.split_once(':')?;
    let number =
        |digits: &str| digits.parse::<u8>().ok().filter(|it| *it < 60 && digits.len() <= 2 && !digits.starts_with('+'));
    let size = i64::from(number(hours)?) * 60 + i64::from(number(minutes)?);
    Some(if text.starts_with('-') { -size } else { size })
}

pub(crate) fn at_time_zone(call: &Call) -> Result<Function> {
    call.require([0], |it| it.is_temporal() && !matches!(it, SqlType::Date | SqlType::Time(_)))?;
    call.require([1], SqlType::is_text)?;
    let (from, memo) = (call.data_type(0), Memo::new());
    let result = zoned(from);
    Ok(call.takes([result, call.data_type(1)])?.strict(result, move |it| {
        let invalid =
            |_| error!(9820, "The time zone parameter '{}' provided to AT TIME ZONE clause is invalid.", it[1].text());
        let zone = memo.get(&it[1..], || TimeZone::named(it[1].text()).map_err(invalid))?;
        // Windows has no local mean time, so it gives older dates the standard offset.
        let offset_at = |utc: i64| {
            let utc = Moment::at(utc.max(0));
            (Moment::from_naive(zone.to_local(utc.naive())).ticks - utc.ticks) / MINUTE
        };
        let moment = Moment::of(result, &it[0]);
        let utc = match from {
            SqlType::DateTimeOffset(_) => moment.utc(),
            // A time that the clocks skip or repeat is read with the offset from before they changed.
            _ => {
                let [before, after] = [-DAY, DAY].map(|shift| offset_at(moment.ticks + shift));
                let fits = |offset: i64| offset_at(moment.ticks - offset * MINUTE) == offset;
                moment.ticks - if fits(after) && !fits(before) { after } else { before } * MINUTE
            }
        };
        let last = if utc < 0 { YEAR_1 * DAY } else { YEAR_10000 * DAY - 1 };
        let clamped = || Moment::at(last).to(result).filter(|_| matches!(from, SqlType::DateTimeOffset(_)));
        Moment::at(utc).shown_at(offset_at(utc)).to(result).or_else(clamped).ok_or_else(|| out_of_range("AT TIME ZONE"))
    }))
}
