//! Reading a number as a culture writes it.

use crate::Culture;

/// What a number's text may hold, as in .NET's `NumberStyles`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum NumberStyle {
    /// Groups, and a sign before or after.
    Number,
    /// A sign before, and an exponent.
    Float,
    /// As `Number`, with the culture's symbol, and brackets for a negative amount.
    Currency,
}

impl NumberStyle {
    /// The number as Rust spells it, such as `-1234.5`.
    pub fn read(self, text: &str, culture: &Culture) -> Option<String> {
        let text = if self == Self::Currency { text.replacen(culture.money().symbol, "", 1) } else { text.to_owned() };
        let text = text.trim();
        let bracketed = text.strip_prefix('(').and_then(|it| it.strip_suffix(')')).filter(|_| self == Self::Currency);
        let before = text.strip_prefix(['-', '+']).map(|rest| (text.starts_with('-'), rest));
        let after = text.strip_suffix(['-', '+']).map(|rest| (text.ends_with('-'), rest.trim_end()));
        let signed = bracketed.map(|it| (true, it.trim())).or(before).or(after.filter(|_| self != Self::Float));
        let (is_negative, text) = signed.unwrap_or((false, text));
        let (text, exponent) = text.split_once(['e', 'E']).filter(|_| self == Self::Float).unwrap_or((text, ""));
        let (whole, fraction) = text.split_once(culture.decimal_separator()).unwrap_or((text, ""));

        let group = culture.group_separator();
        let is_group = |it: char| self != Self::Float && (it == group || (it == ' ' && group.is_whitespace()));
        let digits = whole.replace(is_group, "");
        let is_valid = !whole.starts_with(is_group)
            && digits.len() + fraction.len() > 0
            && digits.bytes().chain(fraction.bytes()).all(|it| it.is_ascii_digit());
        let (sign, letter) = (if is_negative { "-" } else { "" }, if exponent.is_empty() { "" } else { "e" });
        is_valid.then(|| format!("{sign}0{digits}.{fraction}{letter}{exponent}"))
    }
}
