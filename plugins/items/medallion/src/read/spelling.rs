//! How a file spells numbers and dates, judged from its own values. What they leave open is never guessed.

use crate::config::entity::{DateOrder, Decimal};
use plugin_sdk::rows::DataType;

/// What some values say of one question.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict<T> {
    /// No value depends on the answer.
    Silent,
    /// This value does, and none gives it.
    Open(String),
    Settled(T),
}

#[derive(Clone, Default, PartialEq)]
pub struct Spelling {
    pub decimal: Option<Decimal>,
    /// Whether thousands are set apart by spaces.
    pub has_spaces: bool,
    pub date_order: Option<DateOrder>,
    pub date_format: Option<String>,
}

impl Spelling {
    /// The culture that reads its values of this type.
    pub fn culture(&self, data_type: &DataType) -> &'static str {
        match (data_type, self.date_order, self.decimal) {
            (DataType::Date | DataType::Timestamp, Some(DateOrder::Dmy), _) => "en-GB",
            (DataType::Date | DataType::Timestamp, Some(DateOrder::Mdy), _) => "en-US",
            (DataType::Date | DataType::Timestamp, None, _) | (_, _, None) => "plain",
            (_, _, Some(Decimal::Comma)) if self.has_spaces => "fr-FR",
            (_, _, Some(Decimal::Comma)) => "de-DE",
            (_, _, Some(Decimal::Point)) => "en-US",
        }
    }
}

impl<T> Verdict<T> {
    pub fn settled(self) -> Option<T> {
        if let Self::Settled(answer) = self { Some(answer) } else { None }
    }
}

/// The first value that settles it counts. One that disagrees fails later, when it is converted.
pub fn verdict<T>(mut all: impl Iterator<Item = Verdict<T>>) -> Verdict<T> {
    let mut open = Verdict::Silent;
    let settled = all.find_map(|it| match it {
        Verdict::Open(_) if matches!(open, Verdict::Silent) => {
            open = it;
            None
        }
        other => other.settled(),
    });
    settled.map_or(open, Verdict::Settled)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit())
}

/// Whether it is a number when this is the decimal mark.
fn reads_with(value: &str, decimal: Decimal) -> bool {
    let (mark, group) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let unsigned = value.strip_prefix(['-', '+']).unwrap_or(value);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, "0"));
    let mut groups = whole.split(|it: char| it == group || decimal == Decimal::Comma && it.is_whitespace());
    let first = groups.next().unwrap_or_default();
    let may_lead = first.len() <= 3 && is_digits(first) && !first.starts_with('0');
    (is_digits(first) || first.is_empty() && mantissa.len() > 1)
        && groups.all(|it| may_lead && it.len() == 3 && is_digits(it))
        && is_digits(fraction)
        && is_digits(exponent.trim_start_matches(['-', '+']))
}

pub fn is_number(value: &str) -> bool {
    reads_with(value, Decimal::Point) || reads_with(value, Decimal::Comma)
}

/// Only where semicolons part the fields is `1.234` in doubt.
pub fn decimal_of(value: &str, has_semicolons: bool) -> Verdict<Decimal> {
    match (reads_with(value, Decimal::Point), reads_with(value, Decimal::Comma)) {
        (true, false) => Verdict::Settled(Decimal::Point),
        (false, true) => Verdict::Settled(Decimal::Comma),
        (true, true) if value.contains(',') || has_semicolons && value.contains('.') => Verdict::Open(value.into()),
        _ => Verdict::Silent,
    }
}

/// The three numbers that a date starts with, and whether a time follows.
fn date_parts(value: &str) -> Option<([&str; 3], bool)> {
    let (date, time) = value.split_once([' ', 'T']).unwrap_or((value, ""));
    let parts: [&str; 3] = Vec::from_iter(date.split(['/', '.', '-'])).try_into().ok()?;
    let is_time = time.starts_with(|it: char| it.is_ascii_digit()) && time.contains(':');
    (parts.iter().all(|it| is_digits(it)) && (time.is_empty() || is_time)).then_some((parts, is_time))
}

/// Nobody who parts a date with dots puts the month first.
pub fn order_of(value: &str) -> Verdict<DateOrder> {
    let Some(([first, second, _], _)) = date_parts(value).filter(|(parts, _)| parts[0].len() <= 2) else {
        return Verdict::Silent;
    };
    match (first.parse().unwrap_or(0_u32), second.parse().unwrap_or(0_u32)) {
        (13..=31, ..=12) => Verdict::Settled(DateOrder::Dmy),
        (..=12, 13..=31) => Verdict::Settled(DateOrder::Mdy),
        (..=12, ..=12) if value[first.len()..].starts_with('.') => Verdict::Settled(DateOrder::Dmy),
        _ => Verdict::Open(value.into()),
    }
}

/// A year has four digits here, so that a version such as `1.2.3` is no date.
pub fn is_date(value: &str) -> bool {
    date_parts(value).is_some_and(|(parts, _)| {
        let [first, second, third] = parts.map(|it| (it.len(), it.parse().unwrap_or(0_u32)));
        matches!(
            [first, second, third],
            [(4, _), (..=2, 1..=12), (..=2, 1..=31)] | [(..=2, 1..=31), (..=2, 1..=31), (4, _)]
        )
    })
}

/// The type that holds a value with nothing lost: `007` is text.
pub fn type_of(value: &str, spelling: &Spelling) -> DataType {
    let unsigned = value.strip_prefix('-').unwrap_or(value);
    let is_padded =
        unsigned.starts_with('+') || unsigned.strip_prefix('0').is_some_and(|it| it.starts_with(char::is_numeric));
    let has_order = spelling.date_order.is_some() || order_of(value) == Verdict::Silent;
    match date_parts(value) {
        Some((_, has_time)) if is_date(value) && has_order => {
            if has_time {
                DataType::Timestamp
            } else {
                DataType::Date
            }
        }
        _ if value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false") => DataType::Boolean,
        _ if is_padded || unsigned.contains(['e', 'E']) => DataType::Text,
        _ if is_digits(unsigned) => {
            if unsigned.len() <= 18 {
                DataType::Int64
            } else {
                DataType::Text
            }
        }
        _ if spelling.decimal.is_some_and(|it| reads_with(value, it)) => DataType::Float64,
        _ => DataType::Text,
    }
}

/// The type that holds the values of both.
pub fn wider(left: DataType, right: DataType) -> DataType {
    use DataType::{Date, Float32, Float64, Int8, Int16, Int32, Int64, Text, Timestamp};
    match (left, right) {
        (left, right) if left == right => left,
        (Int8 | Int16 | Int32 | Int64, Int8 | Int16 | Int32 | Int64) => Int64,
        (Int8 | Int16 | Int32 | Int64 | Float32 | Float64, Int8 | Int16 | Int32 | Int64 | Float32 | Float64) => Float64,
        (Date | Timestamp, Date | Timestamp) => Timestamp,
        _ => Text,
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Open, Settled, Silent};
    use super::*;

    #[test]
    fn a_number_settles_the_decimal_mark_only_if_it_reads_one_way() {
        for value in ["1,5", "1.234,50", "0,125", "1234,567", "1.234.567", "1 234,5"] {
            assert_eq!(decimal_of(value, true), Settled(Decimal::Comma), "{value}");
        }
        for value in ["1.5", "1,234.50", "-0.125", "1,234,567"] {
            assert_eq!(decimal_of(value, true), Settled(Decimal::Point), "{value}");
        }
        assert_eq!(decimal_of("1,234", false), Open("1,234".into()));
        assert_eq!([decimal_of("1.234", true), decimal_of("1.234", false)], [Open("1.234".into()), Silent]);
        assert_eq!(verdict(["12", "1,234", "2,5"].into_iter().map(|it| decimal_of(it, true))), Settled(Decimal::Comma));
    }

    #[test]
    fn a_date_settles_the_order_only_if_one_number_is_no_month() {
        let orders = ["31/01/2026", "1/31/2026 9:30", "01.02.2026", "01/02/2026", "2026-01-02"].map(order_of);
        let (dmy, mdy) = (Settled(DateOrder::Dmy), Settled(DateOrder::Mdy));
        assert_eq!(orders, [dmy.clone(), mdy, dmy, Open("01/02/2026".into()), Silent]);
    }

    #[test]
    fn a_value_is_typed_only_if_nothing_is_lost() {
        let spelling = Spelling { decimal: Some(Decimal::Point), ..Spelling::default() };
        for value in ["007", "+4412", "1e5", "1.2.3", "01/02/2026", "1234567890123456789", "1,2"] {
            assert_eq!(type_of(value, &spelling), DataType::Text, "{value}");
        }
        let types = ["0", "-0.5", "2026-01-02", "2026-01-02T03:04:05Z", "TRUE"].map(|it| type_of(it, &spelling));
        assert_eq!(types, [DataType::Int64, DataType::Float64, DataType::Date, DataType::Timestamp, DataType::Boolean]);
    }
}
