//! Dates and times. Every type is read as a [`Moment`], and a moment is rounded into any type.

mod hijri;
mod read;
mod tokens;
mod write;

pub(crate) use read::Reader;
pub(crate) use write::write;

use crate::access::Access;
use crate::{SqlType, Value};
use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use std::ops::Range;

pub(crate) const SECOND: i64 = relational::TICKS_PER_SECOND;
pub(crate) const MILLISECOND: i64 = SECOND / 1000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = relational::TICKS_PER_DAY;

/// In days since 1970.
pub(crate) const YEAR_1: i64 = -719_162;
pub(crate) const YEAR_1753: i64 = -79_257;
pub(crate) const YEAR_1900: i64 = -25_567;
pub(crate) const YEAR_10000: i64 = 2_932_897;

/// A `datetime` counts three-hundredths of a second.
pub(crate) const BEATS_PER_DAY: i64 = 300 * 86_400;
pub(crate) const MAX_OFFSET: i64 = 14 * 60;

/// A reading of a clock. A time alone is on the first day of 1900.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Moment {
    /// Since 1970.
    pub ticks: i64,
    /// Minutes ahead of UTC.
    pub offset: i64,
}

impl Moment {
    pub fn at(ticks: i64) -> Self {
        Self { ticks, offset: 0 }
    }

    /// A `datetime` gives its exact thirds of a millisecond.
    pub fn of(data_type: SqlType, value: &Value) -> Self {
        let (ticks, offset) = match data_type {
            SqlType::Date => (value.int().saturating_mul(DAY), 0),
            SqlType::Time(_) => (value.int().rem_euclid(DAY) + YEAR_1900 * DAY, 0),
            SqlType::DateTimeOffset(_) => Value::split_offset_timestamp(value.exact()),
            _ => (value.int(), 0),
        };
        // A file may hold a date that no type does. This leaves it out of range, with room for arithmetic.
        let moment = Self::at(ticks.clamp(-3 << 60, 3 << 60)).shown_at(offset.into());
        if data_type == SqlType::DateTime { Self::from_beats(moment.beats()) } else { moment }
    }

    /// None if it is out of the type's range.
    pub fn to(self, data_type: SqlType) -> Option<Value> {
        let unit = tick_unit(data_type.scale());
        let ticks = match data_type {
            SqlType::Date => return days_of(data_type).contains(&self.day()).then(|| self.day().into()),
            SqlType::Time(_) => return Some((round(self.time(), unit) % DAY).into()),
            SqlType::SmallDateTime => round(Self::from_beats(self.beats()).ticks, MINUTE),
            SqlType::DateTime => round(Self::from_beats(self.beats()).ticks, MILLISECOND),
            // The last instant of all is cut, where any other would be rounded up.
            _ if self.day() == YEAR_10000 - 1 => round(self.ticks, unit).min(YEAR_10000 * DAY - unit),
            _ => round(self.ticks, unit),
        };
        let is_in_range = |ticks: i64| days_of(data_type).contains(&ticks.div_euclid(DAY));
        let utc = Self { ticks, ..self }.utc();
        match data_type {
            _ if !is_in_range(ticks) => None,
            SqlType::DateTimeOffset(_) => is_in_range(utc).then(|| Value::offset_timestamp(utc, self.offset as i16)),
            _ => Some(ticks.into()),
        }
    }

    /// Since 1900.
    pub fn from_beats(beats: i64) -> Self {
        let time = (beats.rem_euclid(BEATS_PER_DAY) * 100_000 + 1) / 3;
        Self::at((beats.div_euclid(BEATS_PER_DAY) + YEAR_1900) * DAY + time)
    }

    pub fn beats(self) -> i64 {
        (self.day() - YEAR_1900) * BEATS_PER_DAY + (self.time() * 3 + 50_000) / 100_000
    }

    pub fn day(self) -> i64 {
        self.ticks.div_euclid(DAY)
    }

    pub fn time(self) -> i64 {
        self.ticks.rem_euclid(DAY)
    }

    pub fn utc(self) -> i64 {
        self.ticks - self.offset * MINUTE
    }

    /// The same instant, on another clock.
    pub fn shown_at(self, offset: i64) -> Self {
        Self { ticks: self.utc() + offset * MINUTE, offset }
    }

    /// The year, the month and the day.
    pub fn civil(self) -> (i64, i64, i64) {
        let date = self.date();
        (date.year().into(), date.month().into(), date.day().into())
    }

    pub fn date(self) -> NaiveDate {
        NaiveDate::from_epoch_days(self.day() as i32).unwrap_or_default()
    }

    /// Since the year 0.
    pub fn months(self) -> i64 {
        let (year, month, _) = self.civil();
        year * 12 + month - 1
    }

    /// A day that the new month lacks becomes its last.
    pub fn plus_months(self, count: i64) -> Option<Self> {
        let (months, day) = (self.months().checked_add(count)?, self.civil().2);
        let day = (day.min(28)..=day).rev().find_map(|day| day_number(months / 12, months % 12 + 1, day))?;
        Some(Self { ticks: day * DAY + self.time(), ..self })
    }

    pub fn naive(self) -> NaiveDateTime {
        self.date().and_time(chrono::NaiveTime::MIN) + chrono::TimeDelta::nanoseconds(self.time() * 100)
    }

    pub fn from_naive(time: NaiveDateTime) -> Self {
        Self::at(time.and_utc().timestamp().saturating_mul(SECOND).saturating_add(i64::from(time.nanosecond() / 100)))
    }
}

/// Since 1970, if there is such a day in the years 1 to 9999.
pub(crate) fn day_number(year: i64, month: i64, day: i64) -> Option<i64> {
    let year = i32::try_from(year).ok().filter(|year| (1..=9999).contains(year))?;
    Some(NaiveDate::from_ymd_opt(year, month.try_into().ok()?, day.try_into().ok()?)?.to_epoch_days().into())
}

/// Since midnight, if a clock can show it.
pub(crate) fn clock(hour: i64, minute: i64, second: i64) -> Option<i64> {
    let is_valid = (0..24).contains(&hour) && (0..60).contains(&minute) && (0..60).contains(&second);
    is_valid.then(|| hour * HOUR + minute * MINUTE + second * SECOND)
}

/// The days that the type holds.
pub(crate) fn days_of(data_type: SqlType) -> Range<i64> {
    match data_type {
        SqlType::SmallDateTime => YEAR_1900..YEAR_1900 + 65_536,
        SqlType::DateTime => YEAR_1753..YEAR_10000,
        _ => YEAR_1..YEAR_10000,
    }
}

/// The ticks in the last digit of a fraction of this scale.
pub(crate) fn tick_unit(scale: u8) -> i64 {
    10_i64.pow(7_u32.saturating_sub(scale.into()))
}

fn round(ticks: i64, unit: i64) -> i64 {
    (ticks + unit / 2).div_euclid(unit) * unit
}
