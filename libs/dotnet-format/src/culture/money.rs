//! How each culture writes amounts and percentages.

use super::Culture;

/// In a layout, `n` is the number and `¤` the symbol. The second of a pair is for a negative number.
pub(crate) struct Money {
    pub symbol: &'static str,
    pub decimals: i32,
    pub layouts: [&'static str; 2],
    pub percent: [&'static str; 2],
}

const BEFORE: [&str; 2] = ["¤n", "-¤n"];
const APART: [&str; 2] = ["¤ n", "¤ -n"];
const AFTER: [&str; 2] = ["n ¤", "-n ¤"];
const TIGHT: [&str; 2] = ["n%", "-n%"];
const SPACED: [&str; 2] = ["n %", "-n %"];

impl Culture {
    pub(crate) fn money(&self) -> Money {
        let (symbol, layouts, percent) = match self.name {
            "en-US" => ("$", ["¤n", "(¤n)"], TIGHT),
            "en-AU" | "en-CA" | "en-NZ" | "es-MX" => ("$", BEFORE, TIGHT),
            "en-GB" => ("£", BEFORE, TIGHT),
            "en-IE" => ("€", BEFORE, TIGHT),
            "en-IN" => ("₹", APART, TIGHT),
            "de-DE" | "fr-FR" | "es-ES" | "fi-FI" => ("€", AFTER, SPACED),
            "it-IT" | "pt-PT" => ("€", AFTER, TIGHT),
            "nl-NL" => ("€", APART, TIGHT),
            "de-CH" => ("CHF", ["¤ n", "¤-n"], TIGHT),
            "fr-CA" => ("$", ["n ¤", "(n ¤)"], SPACED),
            "pt-BR" => ("R$", ["¤ n", "-¤ n"], TIGHT),
            "sv-SE" => ("kr", AFTER, SPACED),
            "da-DK" => ("kr.", AFTER, SPACED),
            "nb-NO" => ("kr", APART, SPACED),
            "pl-PL" => ("zł", AFTER, TIGHT),
            "ru-RU" => ("₽", AFTER, TIGHT),
            "ja-JP" => ("¥", BEFORE, TIGHT),
            "zh-CN" => ("¥", ["¤n", "¤-n"], TIGHT),
            _ => ("¤", ["¤n", "(¤n)"], SPACED),
        };
        Money { symbol, decimals: if self.name == "ja-JP" { 0 } else { 2 }, layouts, percent }
    }

    /// Whether a separator follows the digit that has `power` others between it and the point.
    pub(crate) fn ends_group(&self, power: i32) -> bool {
        power >= 3 && if self.name == "en-IN" { power % 2 == 1 } else { power % 3 == 0 }
    }
}
