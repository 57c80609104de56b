//! Numbers as .NET writes and reads them.
//!
//! For a float with no format, libraries find the same shortest digits that read back exactly, so only their layout is
//! done here.

mod custom;
mod digits;
mod read;
mod standard;

pub use read::NumberStyle;
pub use standard::Number;
use std::fmt::{Display, LowerExp};

/// The shortest text that reads back as `value`: `0.1`, `1E+21`, `1E-05`, `NaN`, `-Infinity`.
pub fn format_double(value: f64) -> String {
    let mut text = String::new();
    write_double(value, &mut text);
    text
}

/// Appends what [`format_double`] gives, with no allocation for the usual sizes.
pub fn write_double(value: f64, out: &mut String) {
    if value == 0.0 || (0.001..1e15).contains(&value.abs()) {
        let mut digits = zmij::Buffer::new();
        let text = digits.format_finite(value);
        out.push_str(text.strip_suffix(".0").unwrap_or(text));
    } else {
        out.push_str(&format_float(value, 17));
    }
}

/// As [`format_double`], for a 32-bit number.
pub fn format_single(value: f32) -> String {
    format_float(value, 9)
}

/// `precision` is how many whole digits .NET writes before it turns to an exponent.
fn format_float<F: Copy + Display + LowerExp>(value: F, precision: i32) -> String {
    let scientific = format!("{value:e}");
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.replace("inf", "Infinity");
    };
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if (-4..precision).contains(&exponent) { value.to_string() } else { format!("{mantissa}E{exponent:+03}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_turn_to_an_exponent_where_dotnet_does() {
        for (value, expected) in [
            (0.0, "0"),
            (-0.0, "-0"),
            (0.1 + 0.2, "0.30000000000000004"),
            (0.0001, "0.0001"),
            (-0.000015, "-1.5E-05"),
            (1e16, "10000000000000000"),
            (1e17, "1E+17"),
            (1e21, "1E+21"),
            (1234567890123456.0, "1234567890123456"),
            (f64::MAX, "1.7976931348623157E+308"),
            (f64::NEG_INFINITY, "-Infinity"),
            (f64::NAN, "NaN"),
        ] {
            assert_eq!(format_double(value), expected);
        }
    }

    #[test]
    fn doubles_of_the_usual_sizes_have_no_exponent_and_read_back() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let value = (1.0 + random.f64()) * 10_f64.powi(random.i32(-4..16));
            let text = format_double(value);
            assert_eq!((text.parse(), text.len()), (Ok(value), value.to_string().len()), "{text}");
        }
    }

    #[test]
    fn singles_keep_their_own_digits() {
        for (value, expected) in [(0.1, "0.1"), (16_777_216.0, "16777216"), (1e9, "1E+09")] {
            assert_eq!(format_single(value), expected);
        }
    }
}
