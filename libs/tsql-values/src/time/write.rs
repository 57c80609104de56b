//! Dates and times as text, in the styles of `CONVERT`.

use super::{HOUR, MINUTE, Moment, SECOND, hijri, tick_unit};
use crate::convert::cannot_convert;
use crate::language::{Language, nth};
use crate::{Result, SqlType, Value};
use std::fmt::Write;

/// The date's layout and the time's.
///
/// | Letter | Is |
/// | --- | --- |
/// | `Y`, `y` | The year. `y` has two digits in a style below 100 |
/// | `m`, `b` | The month, and its short name |
/// | `d`, `e` | The day, padded with a zero or a space |
/// | `H`, `I`, `p` | The hour of 24, the hour of 12, and AM or PM |
/// | `M`, `S` | The minute and the second |
/// | `f`, `F`, `o` | The fraction. `F` follows a colon in the older types, and `o` is left out if it is zero |
fn layouts(style: i64) -> Option<(&'static str, &'static str)> {
    Some(match style {
        0 | 100 => ("b e Y", "I:Mp"),
        1 | 101 => ("m/d/y", ""),
        2 | 102 => ("y.m.d", ""),
        3 | 103 => ("d/m/y", ""),
        4 | 104 => ("d.m.y", ""),
        5 | 105 => ("d-m-y", ""),
        6 | 106 => ("d b y", ""),
        7 | 107 => ("b d, y", ""),
        8 | 24 | 108 => ("", "H:M:S"),
        9 | 109 => ("b e Y", "I:M:SFp"),
        10 | 110 => ("m-d-y", ""),
        11 | 111 => ("y/m/d", ""),
        12 | 112 => ("ymd", ""),
        13 | 113 => ("d b Y", "H:M:SF"),
        14 | 114 => ("", "H:M:SF"),
        20 | 120 => ("Y-m-d", "H:M:S"),
        21 | 25 | 121 => ("Y-m-d", "H:M:Sf"),
        22 => ("m/d/y", "I:M:S p"),
        23 => ("Y-m-d", ""),
        26..=35 => {
            let date = ["Y-d-m", "m-d-Y", "m-Y-d", "d-m-Y", "d-Y-m"][(style as usize - 26) % 5];
            (date, if style <= 30 { "H:M:Sf" } else { "" })
        }
        126 | 127 => ("Y-m-d", "H:M:So"),
        130 => ("e b Y", "I:M:SFp"),
        131 => ("e/m/Y", "I:M:SFp"),
        _ => return None,
    })
}

pub(crate) fn write(
    from: SqlType,
    value: &Value,
    style: Option<i64>,
    to: SqlType,
    language: &Language,
) -> Result<String> {
    let style = style.unwrap_or(if from.is_legacy_time() { 0 } else { 121 });
    let (date, time) =
        layouts(style).filter(|_| from != SqlType::Date || !matches!(style, 14 | 114)).ok_or_else(|| {
            error!(
                281,
                "{style} is not a valid style number when converting from {} to a character string.",
                from.name()
            )
        })?;
    let date = if matches!(from, SqlType::Time(_)) { "" } else { date };
    let time = if from == SqlType::Date { "" } else { time };
    let between = match (date, time) {
        ("", "") => return Err(cannot_convert(from, to)),
        ("", _) | (_, "") => "",
        _ => {
            if matches!(style, 126 | 127) {
                "T"
            } else {
                " "
            }
        }
    };

    // The older types are held as they are shown.
    let (held_as, scale) = if from.is_legacy_time() { (SqlType::DateTime2(3), 3) } else { (from, from.scale()) };
    let moment = Moment::of(held_as, value);
    let moment = if style == 127 { moment.shown_at(0) } else { moment };
    let ((year, month, day), months) = match style {
        130 | 131 => {
            let too_early = || {
                error!(
                    9814,
                    "The date provided is before the start of the Hijri calendar which in Microsoft's 'Kuwaiti \
                     Algorithm' is July 15th, 622 C.E. (Julian calendar) or July 18th, 622 C.E (proleptic Gregorian \
                     calendar)."
                )
            };
            (hijri::civil(moment.day()).ok_or_else(too_early)?, hijri::MONTHS)
        }
        _ => (moment.civil(), language.short_months),
    };
    let (hour, fraction) = (moment.time() / HOUR, moment.time() % SECOND / tick_unit(scale));
    let (mut out, digits) = (String::with_capacity(34), usize::from(scale));
    for letter in date.chars().chain(between.chars()).chain(time.chars()) {
        _ = match letter {
            'y' if style < 100 => write!(out, "{:02}", year % 100),
            'y' | 'Y' => write!(out, "{year:04}"),
            'm' => write!(out, "{month:02}"),
            'b' => out.write_str(nth(months, month)),
            'd' => write!(out, "{day:02}"),
            'e' => write!(out, "{day:2}"),
            'H' => write!(out, "{hour:02}"),
            'I' if date.is_empty() && matches!(style % 100, 0 | 9) => write!(out, "{}", (hour + 11) % 12 + 1),
            'I' => write!(out, "{:2}", (hour + 11) % 12 + 1),
            'M' => write!(out, "{:02}", moment.time() / MINUTE % 60),
            'S' => write!(out, "{:02}", moment.time() / SECOND % 60),
            'p' => out.write_str(if hour < 12 { "AM" } else { "PM" }),
            'f' | 'F' | 'o' if scale == 0 || (letter == 'o' && fraction == 0) => Ok(()),
            'F' if from.is_legacy_time() => write!(out, ":{fraction:03}"),
            'f' | 'F' | 'o' => write!(out, ".{fraction:0digits$}"),
            _ => out.write_char(letter),
        };
    }
    if matches!(from, SqlType::DateTimeOffset(_)) && !time.is_empty() {
        match style {
            127 => out.push('Z'),
            126 => out += &moment.zone(),
            _ => out = format!("{out} {}", moment.zone()),
        }
    }
    Ok(out)
}

impl Moment {
    /// Its offset, as in `+05:30`.
    pub fn zone(self) -> String {
        format!(
            "{}{:02}:{:02}",
            if self.offset < 0 { '-' } else { '+' },
            self.offset.abs() / 60,
            self.offset.abs() % 60
        )
    }
}
