//! The tabular Islamic calendar of styles 130 and 131.

use super::YEAR_1;

pub(super) const MONTHS: &str =
    "محرم,صفر,ربيع الاول,ربيع الثاني,جمادى الاولى,جمادى الثانية,رجب,شعبان,رمضان,شوال,ذو القعدة,ذو الحجة";

/// 18 July 622.
const FIRST_DAY: i64 = YEAR_1 + 227_013;

/// Eleven years of thirty have one more day, and months have 30 and 29 in turn.
fn start(year: i64, month: i64) -> i64 {
    FIRST_DAY + 354 * (year - 1) + (11 * (year - 1) + 14) / 30 + (59 * (month - 1) + 1) / 2
}

pub(super) fn civil(day: i64) -> Option<(i64, i64, i64)> {
    let year = (1..=(day - FIRST_DAY) / 354 + 1).rev().find(|year| start(*year, 1) <= day)?;
    let month = (1..=12).rev().find(|month| start(year, *month) <= day)?;
    Some((year, month, day - start(year, month) + 1))
}

pub(super) fn day_number(year: i64, month: i64, day: i64) -> Option<i64> {
    Some(start(year, month) + day - 1).filter(|number| civil(*number) == Some((year, month, day)))
}
