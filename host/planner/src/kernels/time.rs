//! Dates and times: their parts, and their plainest spellings.

use arrow::array::{ArrayRef, AsArray, Int32Array};
use arrow::datatypes::{Date32Type, Int64Type};
use chrono::{Datelike, NaiveDate};
use relational::plan::DatePart;
use relational::{TICKS_PER_DAY, TICKS_PER_SECOND, Type};
use std::sync::Arc;

/// Of a second.
const TICK_DIGITS: usize = 7;

pub fn part(array: &ArrayRef, from: Type, part: DatePart) -> ArrayRef {
    let of = |days: i32| {
        let date = NaiveDate::from_epoch_days(days).unwrap_or_default();
        match part {
            DatePart::Year => date.year(),
            DatePart::Quarter => date.quarter().cast_signed(),
            DatePart::Month => date.month().cast_signed(),
            DatePart::Day => date.day().cast_signed(),
            DatePart::DayOfYear => date.ordinal().cast_signed(),
        }
    };
    let parts: Int32Array = match from {
        Type::Date => array.as_primitive::<Date32Type>().unary(of),
        _ => array.as_primitive::<Int64Type>().unary(|it| of(it.div_euclid(TICKS_PER_DAY) as i32)),
    };
    Arc::new(parts)
}

fn number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |value, digit| Some(value * 10 + char::from(*digit).to_digit(10)?))
}

pub fn days(text: &str) -> Option<i64> {
    let [year @ .., b'-', m, n, b'-', d, e] = *<&[u8; 10]>::try_from(text.as_bytes()).ok()? else { return None };
    let year = number(&year).filter(|it| *it > 0)?.cast_signed();
    Some(NaiveDate::from_ymd_opt(year, number(&[m, n])?, number(&[d, e])?)?.to_epoch_days().into())
}

pub fn ticks_of_day(text: &str) -> Option<i64> {
    let [h, i, b':', m, n, b':', s, t, ref rest @ ..] = *text.as_bytes() else { return None };
    let below = |digits: [u8; 2], limit| number(&digits).filter(|it| *it < limit);
    let seconds = (below([h, i], 24)? * 60 + below([m, n], 60)?) * 60 + below([s, t], 60)?;
    let fraction = match rest {
        [] => 0,
        [b'.', digits @ ..] if (1..=TICK_DIGITS).contains(&digits.len()) => {
            number(digits)? * 10_u32.pow((TICK_DIGITS - digits.len()) as u32)
        }
        _ => return None,
    };
    Some(i64::from(seconds) * TICKS_PER_SECOND + i64::from(fraction))
}

pub fn ticks(text: &str) -> Option<i64> {
    match text.split_once([' ', 'T']) {
        Some((date, time)) => Some(days(date)? * TICKS_PER_DAY + ticks_of_day(time)?),
        None => Some(days(text)? * TICKS_PER_DAY),
    }
}
