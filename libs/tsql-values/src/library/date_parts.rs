//! The parts of a date, and the functions that read them.

use super::{Call, Entry};
use crate::access::Access;
use crate::language::nth;
use crate::time::{DAY, HOUR, MILLISECOND, MINUTE, Moment, Reader, SECOND, day_number, tick_unit};
use crate::{Function, Result, SqlError, SqlType, lower};
use chrono::Datelike;
use relational::Type;
use relational::plan::{DatePart, Kernel};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("YEAR", 1..=1, |call| number(call, Part::Year)),
    ("MONTH", 1..=1, |call| number(call, Part::Month)),
    ("DAY", 1..=1, |call| number(call, Part::Day)),
    ("DATEPART", 2..=2, |call| number(call, Part::of(call)?)),
    ("DATENAME", 2..=2, name),
    ("DATETRUNC", 2..=2, truncate),
    ("ISDATE", 1..=1, is_date),
];

/// Those of a date come before those of a time.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Part {
    Year,
    Quarter,
    Month,
    DayOfYear,
    Day,
    Week,
    IsoWeek,
    Weekday,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
    Offset,
}

const NAMES: [(Part, &[&str]); 15] = [
    (Part::Year, &["year", "yy", "yyyy"]),
    (Part::Quarter, &["quarter", "qq", "q"]),
    (Part::Month, &["month", "mm", "m"]),
    (Part::DayOfYear, &["dayofyear", "dy", "y"]),
    (Part::Day, &["day", "dd", "d"]),
    (Part::Week, &["week", "wk", "ww"]),
    (Part::IsoWeek, &["iso_week", "isowk", "isoww"]),
    (Part::Weekday, &["weekday", "dw", "w"]),
    (Part::Hour, &["hour", "hh"]),
    (Part::Minute, &["minute", "mi", "n"]),
    (Part::Second, &["second", "ss", "s"]),
    (Part::Millisecond, &["millisecond", "ms"]),
    (Part::Microsecond, &["microsecond", "mcs"]),
    (Part::Nanosecond, &["nanosecond", "ns"]),
    (Part::Offset, &["tzoffset", "tz"]),
];

impl Part {
    /// The first argument.
    pub fn of(call: &Call) -> Result<Self> {
        let invalid = || error!(1023, "Invalid parameter 1 specified for {}.", call.title()).with_severity(15);
        let word = call.operands.first().and_then(|it| it.constant_text()).ok_or_else(invalid)?;
        let found = NAMES.iter().find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(word)));
        found
            .map(|(part, _)| *part)
            .ok_or_else(|| error!(155, "'{word}' is not a recognized {} option.", call.title()).with_severity(15))
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1[0]
    }

    pub fn months(self) -> Option<i64> {
        [12, 3, 1].get(self as usize).copied()
    }

    /// Of a part that is shorter than a month. A nanosecond is a hundredth of this.
    pub fn ticks(self) -> i64 {
        match self {
            Self::Week | Self::IsoWeek => 7 * DAY,
            Self::Hour => HOUR,
            Self::Minute => MINUTE,
            Self::Second => SECOND,
            Self::Millisecond => MILLISECOND,
            Self::Microsecond => 10,
            Self::Nanosecond => 1,
            _ => DAY,
        }
    }

    /// The error for a type that lacks this part, or where `is_allowed` is false. It is raised only for a value.
    pub fn refusal(self, function: &str, data_type: SqlType, is_allowed: bool) -> Option<SqlError> {
        let has_part = match data_type {
            SqlType::Date => self < Self::Hour,
            SqlType::Time(_) => self >= Self::Hour && self != Self::Offset,
            SqlType::SmallDateTime | SqlType::DateTime => self != Self::Offset,
            _ => true,
        };
        let (part, data_type) = (self.name(), data_type.name());
        (!has_part || !is_allowed).then(|| {
            error!(9810, "The datepart {part} is not supported by date function {function} for data type {data_type}.")
        })
    }
}

pub(super) fn check(refusal: &Option<SqlError>) -> Result<()> {
    refusal.clone().map_or(Ok(()), Err)
}

/// What an argument is read as, where its own type is not the result's.
pub(super) fn reading(data_type: SqlType) -> SqlType {
    match data_type {
        SqlType::Text(_) => SqlType::DateTimeOffset(7),
        _ if data_type.is_temporal() => data_type,
        _ => SqlType::DateTime,
    }
}

/// From 0, in a week that starts on `first`, where Monday is 1.
fn weekday(day: i64, first: u8) -> i64 {
    (day + 4 - i64::from(first)).rem_euclid(7)
}

fn extract(part: Part, moment: Moment, from: SqlType, first: u8) -> i64 {
    let (date, fraction) = (moment.date(), moment.time() % SECOND);
    // The thirds of a `datetime` go on past the seventh digit.
    let nanoseconds =
        if from == SqlType::DateTime { moment.beats().rem_euclid(300) * 10_000_000 / 3 } else { fraction * 100 };
    match part {
        Part::Year => date.year().into(),
        Part::Quarter => (date.month0() / 3 + 1).into(),
        Part::Month => date.month().into(),
        Part::DayOfYear => date.ordinal().into(),
        Part::Day => date.day().into(),
        Part::Week => (i64::from(date.ordinal0()) + weekday(moment.day() - i64::from(date.ordinal0()), first)) / 7 + 1,
        Part::IsoWeek => date.iso_week().week().into(),
        Part::Weekday => weekday(moment.day(), first) + 1,
        Part::Hour => moment.time() / HOUR,
        Part::Minute => moment.time() / MINUTE % 60,
        Part::Second => moment.time() / SECOND % 60,
        Part::Millisecond if from == SqlType::DateTime => (nanoseconds + 500_000) / 1_000_000,
        Part::Millisecond => nanoseconds / 1_000_000,
        Part::Microsecond => nanoseconds / 1000,
        Part::Nanosecond => nanoseconds,
        Part::Offset => moment.offset,
    }
}

/// Of the last argument.
fn number(call: &Call, part: Part) -> Result<Function> {
    let last = call.operands.len() - 1;
    let (from, first) = (reading(call.data_type(last)), call.settings.date_first);
    let refusal = part.refusal("datepart", from, true);
    let kernel = [DatePart::Year, DatePart::Quarter, DatePart::Month, DatePart::DayOfYear, DatePart::Day]
        .get(part as usize)
        .copied();
    let native = kernel.filter(|_| matches!(from.physical(), Type::Date | Type::Timestamp));
    let native = native.and_then(|kernel| lower::exact_of(last, move |date| date.through(Kernel::DatePart(kernel))));
    Ok(call.takes(call.types().take(last).chain([from]))?.native(native).strict(SqlType::Int, move |it| {
        check(&refusal).map(|()| extract(part, Moment::of(from, &it[last]), from, first).into())
    }))
}

fn name(call: &Call) -> Result<Function> {
    let (part, from) = (Part::of(call)?, reading(call.data_type(1)));
    let (refusal, language, first) =
        (part.refusal("datename", from, true), call.settings.names(), call.settings.date_first);
    Ok(call.takes([call.data_type(0), from])?.strict(SqlType::Text(call.nvarchar(Some(30))), move |it| {
        check(&refusal)?;
        let moment = Moment::of(from, &it[1]);
        Ok(match part {
            Part::Month => nth(language.months, moment.civil().1).into(),
            Part::Weekday => nth(language.days, weekday(moment.day(), 1) + 1).into(),
            Part::Offset => moment.zone().into(),
            _ => extract(part, moment, from, first).to_string().into(),
        })
    }))
}

fn truncate(call: &Call) -> Result<Function> {
    call.require([1], |it| it.is_temporal() || it.is_text())?;
    let (part, first) = (Part::of(call)?, call.settings.date_first);
    let result = Some(call.data_type(1)).filter(|it| it.is_temporal()).unwrap_or(SqlType::DateTime2(7));
    let is_allowed =
        !matches!(part, Part::Weekday | Part::Nanosecond | Part::Offset) && part.ticks() >= tick_unit(result.scale());
    let refusal = part.refusal("datetrunc", result, is_allowed);
    Ok(call.takes([call.data_type(0), result])?.strict(result, move |it| {
        check(&refusal)?;
        let moment = Moment::of(result, &it[1]);
        let ticks = match (part, part.months()) {
            (_, Some(months)) => {
                let start = moment.months() / months * months;
                day_number(start / 12, start % 12 + 1, 1).map(|day| day * DAY)
            }
            (Part::Week, _) => Some((moment.day() - weekday(moment.day(), first)) * DAY),
            (Part::IsoWeek, _) => Some((moment.day() - weekday(moment.day(), 1)) * DAY),
            _ => Some(moment.ticks - moment.ticks.rem_euclid(part.ticks())),
        };
        ticks.and_then(|ticks| Moment { ticks, ..moment }.to(result)).ok_or_else(|| {
            error!(
                9837,
                "An invalid {} value was encountered: The date value is less than the minimum date value allowed for \
                 the data type.",
                result.name()
            )
        })
    }))
}

fn is_date(call: &Call) -> Result<Function> {
    call.require([0], |it| !it.is_temporal() || it.is_legacy_time())?;
    let from = SqlType::Text(call.text(0));
    let reader = Reader::new(from, SqlType::DateTime, None, call.settings);
    Ok(call.takes([from])?.lenient(SqlType::Int, move |it| {
        Ok(i32::from(!it[0].text().trim_matches(' ').is_empty() && reader.read(it[0].text()).is_ok()).into())
    }))
}
