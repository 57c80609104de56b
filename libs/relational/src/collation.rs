//! Which texts are equal, and in what order they come. Trailing spaces never count.

use serde::{Deserialize, Serialize};
use unicode_normalization::char::decompose_canonical;

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Collation {
    /// By code point.
    Binary,
    /// By letter, then by accent, then with small letters before capitals, and last by hyphens and apostrophes.
    Linguistic {
        ignores_case: bool,
        ignores_accents: bool,
        /// Whether a full-width letter is the plain one.
        ignores_width: bool,
        /// Whether katakana is hiragana.
        ignores_kana: bool,
        /// The order of a code page instead: capitals first, punctuation by its code, and no character passed over.
        is_simple: bool,
    },
}

/// What counts of one letter, from the most to the least.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct Weight {
    /// A rank in the first byte, and beyond ASCII the code point in the rest.
    pub letter: u32,
    pub accent: u32,
    /// Case, width and kana.
    pub form: u32,
}

/// What comes before the digits, in Windows' order.
const PUNCTUATION: &[u8] = b" '-!\"#$%&()*,./:;?@[\\]^_`{|}~+<=>";
const SIMPLE_PUNCTUATION: &[u8] = b" !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";

/// The common accents, in Windows' order.
const ACCENTS: &str = "\u{301}\u{300}\u{307}\u{302}\u{308}\u{30c}\u{306}\u{304}\u{303}\u{30a}\u{328}\u{327}\u{30b}";

/// The ranks of what is not ASCII: before the digits, and after the letters.
const OTHER_SYMBOLS: u32 = 79;
const OTHER_LETTERS: u32 = 120;

/// Ends a level of a key, and is below every rank.
const END_OF_LEVEL: u8 = 0;

static RANKS: [[u8; 128]; 2] = [ranks(PUNCTUATION), ranks(SIMPLE_PUNCTUATION)];

/// Control characters, punctuation, digits and letters.
const fn ranks(punctuation: &[u8]) -> [u8; 128] {
    let (mut ranks, mut code, mut next) = ([0; 128], 0, 1);
    while code < ranks.len() {
        if (code as u8).is_ascii_control() {
            (ranks[code], next) = (next, next + 1);
        } else if (code as u8).is_ascii_digit() {
            ranks[code] = 80 + code as u8 - b'0';
        } else if (code as u8).is_ascii_alphabetic() {
            ranks[code] = 90 + (code as u8).to_ascii_lowercase() - b'a';
        }
        code += 1;
    }
    code = 0;
    while code < punctuation.len() {
        ranks[punctuation[code] as usize] = next + code as u8;
        code += 1;
    }
    ranks
}

impl Collation {
    /// The usual order for names, in which only case does not count.
    pub const IGNORING_CASE: Self = Self::Linguistic {
        ignores_case: true,
        ignores_accents: false,
        ignores_width: false,
        ignores_kana: false,
        is_simple: false,
    };

    /// Appends bytes that compare as the text does.
    pub fn key(self, text: &str, key: &mut Vec<u8>) {
        let text = text.trim_end_matches(' ');
        let Self::Linguistic { ignores_case, is_simple, .. } = self else {
            return key.extend_from_slice(text.as_bytes());
        };
        let ranks = &RANKS[usize::from(is_simple)];
        let is_minor = |rank: u8| !is_simple && (rank == ranks[usize::from(b'-')] || rank == ranks[usize::from(b'\'')]);
        if ignores_case && text.bytes().all(|byte| matches!(byte, 1..128) && !is_minor(ranks[usize::from(byte)])) {
            return key.extend(text.bytes().map(|byte| ranks[usize::from(byte)]));
        }
        // A later level lists its exceptions. The later one of them is, the sooner the text comes.
        let (mut levels, mut place): ([Vec<u8>; 3], u32) = (Default::default(), u32::MAX);
        self.weigh(text, |_, Weight { letter, accent, form }| {
            let bytes @ [rank, ..] = letter.to_be_bytes();
            let minor = if is_minor(rank) { letter } else { 0 };
            for (level, weight) in levels.iter_mut().zip([accent, form, minor]).filter(|(_, weight)| *weight != 0) {
                level.extend([place, weight].into_iter().flat_map(u32::to_be_bytes));
            }
            if minor == 0 {
                key.extend_from_slice(if letter << 8 == 0 { &bytes[..1] } else { &bytes });
                place -= 1;
            }
        });
        let used = levels.iter().rposition(|level| !level.is_empty()).map_or(0, |last| last + 1);
        for level in &levels[..used] {
            key.push(END_OF_LEVEL);
            key.extend_from_slice(level);
        }
    }

    pub fn key_of(self, text: &str) -> Vec<u8> {
        let mut key = Vec::with_capacity(text.len());
        self.key(text, &mut key);
        key
    }

    /// Gives each letter, with the offset of the character that it comes from. `æ` is two, and an accent is none.
    pub fn weigh(self, text: &str, mut visit: impl FnMut(usize, Weight)) {
        let Self::Linguistic { ignores_case, ignores_accents, ignores_width, ignores_kana, is_simple } = self else {
            return text
                .char_indices()
                .for_each(|(at, it)| visit(at, Weight { letter: it.into(), ..Weight::default() }));
        };
        let mut last: Option<(usize, Weight)> = None;
        for (offset, written) in text.char_indices().filter(|(_, it)| is_simple || *it != '\0') {
            let shifted = |by: u32| char::from_u32(u32::from(written) - by).unwrap_or(written);
            let (plain, mut form) = match written {
                '！'..='～' => (shifted(0xfee0), u32::from(!ignores_width)),
                'ァ'..='ヶ' => (shifted(0x60), u32::from(!ignores_kana)),
                _ => (written, 0),
            };
            if !ignores_case && if is_simple { plain.is_lowercase() } else { plain.is_uppercase() } {
                form += 2;
            }
            spell(plain, is_simple, |part| match (&mut last, part) {
                (Some(_), '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}') if ignores_accents => {}
                (Some((_, weight)), '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}') => {
                    let common = ACCENTS.find(part).filter(|_| !is_simple);
                    weight.accent = weight.accent.rotate_left(14) ^ common.map_or(part.into(), |at| at as u32 + 1);
                }
                _ => {
                    let letter = match RANKS[usize::from(is_simple)].get(part as usize) {
                        Some(&rank) => u32::from(rank) << 24,
                        None if part.is_alphanumeric() => OTHER_LETTERS << 24 | u32::from(part),
                        None => OTHER_SYMBOLS << 24 | u32::from(part),
                    };
                    if let Some((offset, weight)) = last.replace((offset, Weight { letter, accent: 0, form })) {
                        visit(offset, weight);
                    }
                }
            });
        }
        if let Some((offset, weight)) = last {
            visit(offset, weight);
        }
    }
}

/// The character in small letters, each followed by its accents.
fn spell(character: char, is_simple: bool, mut visit: impl FnMut(char)) {
    if character.is_ascii() {
        return visit(character.to_ascii_lowercase());
    }
    for small in character.to_lowercase() {
        let spelled = match small {
            'ß' if is_simple => "ss\u{338}",
            'æ' if is_simple => "ae\u{338}",
            'ß' => "ss",
            'æ' => "ae",
            'œ' => "oe",
            'þ' => "th",
            'ﬁ' => "fi",
            'ﬂ' => "fl",
            'ø' => "o\u{338}",
            'đ' => "d\u{338}",
            'ð' => "d\u{335}",
            'ł' => "l\u{338}",
            'ı' => "i\u{335}",
            'ς' => "σ",
            _ => "",
        };
        if spelled.is_empty() { decompose_canonical(small, &mut visit) } else { spelled.chars().for_each(&mut visit) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exact(is_simple: bool) -> Collation {
        let (ignores_case, ignores_accents, ignores_width, ignores_kana) = (false, false, false, false);
        Collation::Linguistic { ignores_case, ignores_accents, ignores_width, ignores_kana, is_simple }
    }

    #[test]
    fn letters_count_before_accents_case_and_hyphens() {
        let words = ["_a", "€", "1", "a", "A", "á", "à", "ab", "a-b", "ac", "cote", "coté", "côte", "z", "Ω"];
        assert!(words.map(|it| exact(false).key_of(it)).is_sorted_by(|a, b| a < b));
        assert!(["A", "a", "à", "á", "a-c", "ab"].map(|it| exact(true).key_of(it)).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn what_is_ignored_leaves_the_key_alone() {
        let key = |text| Collation::IGNORING_CASE.key_of(text);
        assert_eq!(key("Éte\u{301} "), key("été"));
        assert_eq!(key("Straße"), key("STRASSE"));
        assert_ne!(key("été"), key("ete"));
        assert_eq!(Collation::Binary.key_of("a  "), b"a");
    }
}
