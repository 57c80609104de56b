//! When two spellings are one value. That depends on what the found column holds.

use crate::file::time;

/// `None` is null.
pub type Cell = Option<String>;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Text,
    Number,
    Boolean,
    Time,
}

impl Kind {
    /// One spelling for each value, or what the text should have been.
    pub fn canonical(self, text: &str) -> Result<String, &'static str> {
        match self {
            Self::Text => Ok(text.replace("\r\n", "\n")),
            Self::Number => number(text.trim()).ok_or("a number, with a point before any decimals and no other mark"),
            Self::Boolean => match text.trim().to_lowercase().as_str() {
                "true" | "1" => Ok("true".into()),
                "false" | "0" => Ok("false".into()),
                _ => Err("true or false"),
            },
            Self::Time => time(text)
                .map(|it| it.naive_utc().to_string().trim_end_matches(" 00:00:00").into())
                .ok_or("a time such as 2026-03-02 or 2026-03-02T09:00:00"),
        }
    }

    /// Of canonical cells.
    pub fn is_near(self, expected: &Cell, found: &Cell, tolerance: f64) -> bool {
        let parsed = |it: &Cell| it.as_ref()?.parse::<f64>().ok().filter(|_| self == Self::Number && tolerance > 0.0);
        // The slack is for a difference of exactly the tolerance, which binary fractions overshoot.
        expected == found
            || parsed(expected).zip(parsed(found)).is_some_and(|(a, b)| (a - b).abs() <= tolerance * (1.0 + 1e-9))
    }
}

/// Keeps every digit of a plain decimal, which a float would not.
fn number(text: &str) -> Option<String> {
    let parsed = text.parse::<f64>().ok()?;
    if parsed == 0.0 || text.contains(char::is_alphabetic) {
        return Some((parsed + 0.0).to_string());
    }
    let digits = text.trim_start_matches(['+', '-']);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (sign, whole) = (if parsed < 0.0 { "-" } else { "" }, whole.trim_start_matches('0'));
    Some(format!("{sign}{whole:0>1}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_has_one_spelling_with_all_of_its_digits() {
        for (written, canonical) in [
            ("10.50", "10.5"),
            ("+010.", "10"),
            ("-.50", "-0.5"),
            ("-0.0", "0"),
            ("1E3", "1000"),
            ("9007199254740993", "9007199254740993"),
        ] {
            assert_eq!(number(written).unwrap(), canonical);
        }
        assert_eq!(number("1,5"), None);
    }
}
