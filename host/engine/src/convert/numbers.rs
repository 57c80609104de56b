//! One number at a time: from text, and from one numeric type to another.
//!
//! Each parser tries the plain spelling first, and only then trims the text and applies the culture. A group
//! separator counts only between groups of three digits, so `1,5` is never read as 15.

use super::{Fault, Style};
use std::str::FromStr;

/// The powers of ten that a double holds exactly.
const POWERS: [f64; 19] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];

/// `units` divided by ten to the power of `scale`.
#[derive(Clone, Copy)]
pub(super) struct Exact {
    pub units: i128,
    pub scale: u8,
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Exact(Exact),
    Single(f32),
    Double(f64),
}

impl Number {
    pub fn to_integer(self, style: &Style) -> Result<i128, Fault> {
        if let Self::Exact(_) = self {
            return self.to_units(0, style);
        }
        match self.to_double()? {
            value if !value.is_finite() => Err(Fault::Overflow),
            value if value.fract() != 0.0 && !style.allow_truncation => Err(Fault::Truncation),
            // Saturates far outside every integer type.
            value => Ok(value as i128),
        }
    }

    pub fn to_units(self, scale: u8, style: &Style) -> Result<i128, Fault> {
        // .NET keeps 7 digits of a single and 15 of a double, which hides the error of binary fractions.
        let digits = match self {
            Self::Exact(exact) => return exact.to_units(scale, style),
            Self::Single(value) => format!("{value:.6e}"),
            Self::Double(value) => format!("{value:.14e}"),
        };
        units(&digits, scale, style.allow_truncation)
    }

    pub fn to_double(self) -> Result<f64, Fault> {
        match self {
            Self::Single(value) => Ok(value.into()),
            Self::Double(value) => Ok(value),
            Self::Exact(Exact { units, scale: 0 }) => Ok(units as f64),
            Self::Exact(Exact { units, scale }) => match POWERS.get(usize::from(scale)) {
                Some(power) if units.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => Ok(units as f64 / power),
                _ => format!("{units}e-{scale}").parse().or(Err(Fault::Overflow)),
            },
        }
    }

    pub fn to_single(self) -> Result<f32, Fault> {
        let double = self.to_double()?;
        if double.is_finite() && (double as f32).is_infinite() { Err(Fault::Overflow) } else { Ok(double as f32) }
    }
}

impl Exact {
    #[inline]
    fn to_units(self, scale: u8, style: &Style) -> Result<i128, Fault> {
        if scale == self.scale {
            return Ok(self.units);
        }
        let factor = 10_i128.pow(scale.abs_diff(self.scale).into());
        if scale > self.scale {
            self.units.checked_mul(factor).ok_or(Fault::Overflow)
        } else if style.allow_truncation || self.units % factor == 0 {
            Ok(self.units / factor)
        } else {
            Err(Fault::Truncation)
        }
    }
}

/// No branch depends on which of the two it is, since that cannot be foreseen.
#[inline]
pub(super) fn parse_boolean(text: &str, style: &Style) -> Result<bool, Fault> {
    let word = text.trim_ascii().as_bytes();
    let lower = |letters: Option<&[u8; 4]>| letters.map(|it| (u32::from_le_bytes(*it) | 0x2020_2020).to_le_bytes());
    let ends = [lower(word.first_chunk()), lower(word.last_chunk())];
    match word {
        _ if (4..=5).contains(&word.len())
            && ends == [[*b"true"; 2], [*b"fals", *b"alse"]][word.len() - 4].map(Some) =>
        {
            Ok(word.len() == 4)
        }
        [digit @ (b'0' | b'1')] if style.boolean_as_number => Ok(*digit == b'1'),
        _ => Err(Fault::Malformed),
    }
}

/// As in .NET, text with a fraction is no integer, even where truncation is allowed.
#[inline]
pub(super) fn parse_integer(text: &str, style: &Style) -> Result<i64, Fault> {
    text.parse().or_else(|_| match units(&invariant(text, style)?, 0, false) {
        Ok(units) => units.try_into().or(Err(Fault::Overflow)),
        Err(Fault::Truncation) => Err(Fault::Malformed),
        Err(fault) => Err(fault),
    })
}

/// Dividing two doubles that are exact rounds correctly. Zero goes the long way, which keeps its sign.
#[inline]
pub(super) fn parse_double(text: &str, style: &Style) -> Result<f64, Fault> {
    match short_decimal(text.as_bytes(), style.culture.decimal_separator()) {
        Some(Exact { units, scale }) if (1..1 << f64::MANTISSA_DIGITS).contains(&units.unsigned_abs()) => {
            Ok(units as i64 as f64 / POWERS[usize::from(scale)])
        }
        _ => parse_float(text, style),
    }
}

#[inline]
pub(super) fn parse_float<F: FromStr + Into<f64> + Copy>(text: &str, style: &Style) -> Result<F, Fault> {
    let finite = |value: F| if value.into().is_finite() { Ok(value) } else { Err(Fault::Overflow) };
    if style.culture.decimal_separator() == '.'
        && let Ok(Ok(value)) = text.parse().map(finite)
    {
        return Ok(value);
    }
    if ["NaN", "Infinity", "+Infinity", "-Infinity"].iter().any(|word| word.eq_ignore_ascii_case(text.trim())) {
        return text.trim().parse().or(Err(Fault::Malformed));
    }
    finite(invariant(text, style)?.parse().or(Err(Fault::Malformed))?)
}

#[inline]
pub(super) fn parse_decimal(text: &str, scale: u8, style: &Style) -> Result<i128, Fault> {
    match short_decimal(text.as_bytes(), style.culture.decimal_separator()) {
        Some(exact) => exact.to_units(scale, style),
        None => units(&invariant(text, style)?, scale, style.allow_truncation),
    }
}

/// Reads `-123.45`, if its digits are sure to fit in 64 bits.
#[inline]
fn short_decimal(text: &[u8], point: char) -> Option<Exact> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if digits.len() > 18 || !digits.first()?.is_ascii_digit() {
        return None;
    }
    let (mut units, mut scale) = (0_i64, None);
    for (index, byte) in digits.iter().enumerate() {
        if byte.is_ascii_digit() {
            units = units * 10 + i64::from(byte - b'0');
        } else if char::from(*byte) != point || scale.replace(digits.len() - index - 1).is_some() {
            return None;
        }
    }
    let units = if digits.len() < text.len() { -units } else { units };
    Some(Exact { units: units.into(), scale: scale.unwrap_or(0) as u8 })
}

/// Respells a number with no white space, no group separators and a point.
#[cold]
fn invariant(text: &str, style: &Style) -> Result<String, Fault> {
    let (text, group) = (text.trim(), style.culture.group_separator());
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    // People type a plain space where a culture has a no-break one.
    let is_group = |c: char| c == group || group.is_whitespace() && c.is_whitespace();
    let (whole, rest) =
        unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && !is_group(c)).unwrap_or(unsigned.len()));
    let mut groups = whole.split(is_group);
    let first = groups.next().unwrap_or_default();
    let may_lead = !style.is_plain && (1..=3).contains(&first.len()) && !first.starts_with('0');
    let fraction = rest.strip_prefix(style.culture.decimal_separator());
    let tail = fraction.unwrap_or(rest);
    if !groups.all(|group| may_lead && group.len() == 3) || !tail.chars().all(|c| "0123456789eE+-".contains(c)) {
        return Err(Fault::Malformed);
    }
    let (sign, point) = (&text[..text.len() - unsigned.len()], if fraction.is_some() { "." } else { "" });
    Ok([sign, &whole.replace(is_group, ""), point, tail].concat())
}

/// Reads an invariant number of any length, with or without an exponent, as units of `scale`.
fn units(text: &str, scale: u8, allow_truncation: bool) -> Result<i128, Fault> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: i32 = exponent.parse().or(Err(Fault::Malformed))?;
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
        return Err(Fault::Malformed);
    }
    // How many digits are left of the point once it has moved.
    let mut wanted = whole.len() as i64 + i64::from(exponent) + i64::from(scale);
    let mut units = 0_i128;
    for digit in digits() {
        if wanted > 0 {
            units = units.checked_mul(10).and_then(|u| u.checked_add((digit - b'0').into())).ok_or(Fault::Overflow)?;
            wanted -= 1;
        } else if digit != b'0' && !allow_truncation {
            return Err(Fault::Truncation);
        }
    }
    while wanted > 0 && units != 0 {
        units = units.checked_mul(10).ok_or(Fault::Overflow)?;
        wanted -= 1;
    }
    Ok(if mantissa.starts_with('-') { -units } else { units })
}
