//! A number as decimal digits, which is what .NET rounds and lays out.

use crate::Culture;

#[derive(Clone)]
pub(super) struct Digits {
    pub is_negative: bool,
    /// In ASCII, with no zero at either end. Zero has none.
    digits: Vec<u8>,
    /// How many places the point is after the start of the digits.
    pub point: i32,
}

impl Digits {
    pub fn exact(value: i128, scale: u8) -> Self {
        let digits = value.unsigned_abs().to_string().into_bytes();
        Self { is_negative: value < 0, point: digits.len() as i32 - i32::from(scale), digits }.trimmed()
    }

    pub fn approximate(value: f64, precision: usize) -> Self {
        let written = format!("{:.*e}", precision - 1, value.abs());
        let (mantissa, exponent) = written.split_once('e').unwrap_or_default();
        let digits = mantissa.bytes().filter(u8::is_ascii_digit).collect();
        Self { is_negative: value < 0.0, digits, point: exponent.parse().unwrap_or(0) + 1 }.trimmed()
    }

    fn trimmed(mut self) -> Self {
        self.digits.truncate(self.digits.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1));
        if self.is_zero() { Self { is_negative: false, point: 0, ..self } } else { self }
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    pub fn count(&self) -> i32 {
        self.digits.len() as i32
    }

    /// Times a power of ten.
    pub fn shifted(self, places: i32) -> Self {
        Self { point: self.point + places, ..self }.trimmed()
    }

    /// To this many digits from the first, half away from zero.
    pub fn rounded(mut self, kept: i32) -> Self {
        let is_up = self.at(kept) >= '5';
        self.digits.truncate(kept.max(0) as usize);
        if is_up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => (self.digits, self.point) = (vec![b'1'], self.point + 1),
            }
        }
        self.trimmed()
    }

    pub fn with_decimals(self, decimals: i32) -> Self {
        let kept = self.point + decimals;
        self.rounded(kept)
    }

    pub fn at(&self, place: i32) -> char {
        usize::try_from(place).ok().and_then(|place| self.digits.get(place)).map_or('0', |digit| char::from(*digit))
    }

    /// Writes the digit that has `power` others between it and the point, and perhaps a separator after it.
    pub fn push_whole(&self, power: i32, groups: Option<&Culture>, out: &mut String) {
        out.push(self.at(self.point - 1 - power));
        out.extend(groups.filter(|culture| culture.ends_group(power)).map(Culture::group_separator));
    }

    /// With no sign.
    pub fn fixed(&self, decimals: i32, is_grouped: bool, culture: &Culture) -> String {
        let mut out = String::new();
        (0..self.point.max(1)).rev().for_each(|power| self.push_whole(power, is_grouped.then_some(culture), &mut out));
        if decimals > 0 {
            out.push(culture.decimal_separator());
            out.extend((0..decimals).map(|place| self.at(self.point + place)));
        }
        out
    }

    /// With no sign, and at least `width` digits of exponent.
    pub fn scientific(self, decimals: i32, letter: char, width: usize, culture: &Culture) -> String {
        let exponent = if self.is_zero() { 0 } else { self.point - 1 };
        format!(
            "{}{letter}{exponent:+0width$}",
            self.shifted(-exponent).fixed(decimals, false, culture),
            width = width + 1
        )
    }
}
