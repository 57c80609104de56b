//! Number format strings of one letter and perhaps a precision, such as `N2`, as .NET Framework reads them.

use super::custom;
use super::digits::Digits;
use crate::Culture;

/// A value of one of .NET's numeric types.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// With the bits of its type.
    Integer(i64, u32),
    /// Without its point, and its scale.
    Decimal(i128, u8),
    Single(f32),
    Double(f64),
}

impl Number {
    /// What `ToString` gives. There is none for an unknown standard format, or one that is not for this type.
    pub fn format(self, format: &str, culture: &Culture) -> Option<String> {
        let (letter, precision) = match format.as_bytes() {
            [] => (b'G', None),
            [letter, rest @ ..]
                if letter.is_ascii_alphabetic() && rest.len() < 3 && rest.iter().all(u8::is_ascii_digit) =>
            {
                (*letter, format[1..].parse::<i32>().ok())
            }
            _ => return Some(custom::format(self.digits(0), format, culture)),
        };
        let (money, exponent) = (culture.money(), if letter.is_ascii_lowercase() { 'e' } else { 'E' });
        let fixed = |shift, usual, is_grouped, [positive, negative]: [&str; 2]| {
            let decimals = precision.unwrap_or(usual);
            let digits = self.digits(0).shifted(shift).with_decimals(decimals);
            let layout = if digits.is_negative { negative } else { positive };
            layout.replace('n', &digits.fixed(decimals, is_grouped, culture)).replace('¤', money.symbol)
        };
        let sign = if self.digits(0).is_negative { "-" } else { "" };
        let width = precision.unwrap_or(0) as usize;
        Some(match (letter.to_ascii_uppercase(), self) {
            (b'C', _) => fixed(0, money.decimals, true, money.layouts),
            (b'F', _) => fixed(0, 2, false, ["n", "-n"]),
            (b'N', _) => fixed(0, 2, true, ["n", "-n"]),
            (b'P', _) => fixed(2, 2, true, money.percent),
            (b'D', Self::Integer(value, _)) => format!("{sign}{:0width$}", value.unsigned_abs()),
            (b'X', Self::Integer(value, bits)) => {
                let hex = format!("{:0width$x}", value as u64 & u64::MAX >> 64u32.saturating_sub(bits).min(63));
                if letter == b'X' { hex.to_uppercase() } else { hex }
            }
            (b'E', _) => {
                let decimals = precision.unwrap_or(6);
                format!(
                    "{sign}{}",
                    self.digits(decimals + 1).rounded(decimals + 1).scientific(decimals, exponent, 3, culture)
                )
            }
            (b'G', Self::Decimal(_, scale)) if width == 0 => fixed(0, scale.into(), false, ["n", "-n"]),
            (b'G', _) => format!("{sign}{}", self.general(precision.filter(|it| *it > 0), exponent, culture)),
            (b'R', Self::Single(_) | Self::Double(_)) => {
                let short = self.general(None, 'E', Culture::invariant());
                let precision = match self {
                    Self::Single(value) => (short.parse() != Ok(value.abs())).then_some(9),
                    Self::Double(value) => (short.parse() != Ok(value.abs())).then_some(17),
                    _ => None,
                };
                format!("{sign}{}", self.general(precision, 'E', culture))
            }
            _ => return None,
        })
    }

    fn usual_precision(self) -> i32 {
        match self {
            Self::Single(_) => 7,
            Self::Double(_) => 15,
            Self::Integer(..) | Self::Decimal(..) => 39,
        }
    }

    /// A float shows two more digits than usual if more are wanted.
    fn digits(self, wanted: i32) -> Digits {
        let precision = (self.usual_precision() + if wanted > self.usual_precision() { 2 } else { 0 }) as usize;
        match self {
            Self::Integer(value, _) => Digits::exact(value.into(), 0),
            Self::Decimal(value, scale) => Digits::exact(value, scale),
            Self::Single(value) => Digits::approximate(value.into(), precision),
            Self::Double(value) => Digits::approximate(value, precision),
        }
    }

    fn general(self, precision: Option<i32>, exponent: char, culture: &Culture) -> String {
        let precision = precision.unwrap_or(self.usual_precision());
        let digits = self.digits(precision).rounded(precision);
        let count = digits.count();
        if (-3..=precision).contains(&digits.point) {
            digits.fixed(count - digits.point, false, culture)
        } else {
            digits.scientific(count - 1, exponent, 2, culture)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Number::*;
    use super::*;

    #[test]
    fn formats_follow_dotnet_framework() {
        for (number, format, culture, expected) in [
            (Decimal(-1_234_565, 3), "C", "en-US", Some("($1,234.57)")),
            (Decimal(12_345, 1), "C", "de-DE", Some("1.234,50 €")),
            (Decimal(-1, 3), "N2", "", Some("0.00")),
            (Decimal(4250, 2), "G", "", Some("42.50")),
            (Integer(12_345_678, 32), "N0", "en-IN", Some("1,23,45,678")),
            (Integer(-1, 16), "X", "", Some("FFFF")),
            (Integer(-42, 32), "D5", "", Some("-00042")),
            (Double(0.00001), "G", "", Some("1E-05")),
            (Double(12345.678), "e2", "", Some("1.23e+004")),
            (Double(0.1 + 0.2), "R", "", Some("0.30000000000000004")),
            (Double(1.5), "D", "", None),
            (Integer(5_551_234_567, 64), "(###) ###-####", "", Some("(555) 123-4567")),
            (Decimal(-5, 1), "#,##0.00;(#,##0.00);nil", "", Some("(0.50)")),
            (Decimal(1, 3), "0.0;(0.0);nil", "", Some("nil")),
            (Integer(1_234_567, 32), "#,##0,.0'K'", "", Some("1,234.6K")),
            (Double(0.256), "#.#%", "", Some("25.6%")),
            (Double(12345.0), "00.0E+0", "", Some("12.3E+3")),
        ] {
            let written = number.format(format, Culture::named(culture).unwrap());
            assert_eq!(written.as_deref(), expected, "{format}");
        }
    }
}
