//! Collations by name, and which one wins where two meet.

use crate::{Result, SqlError};
use relational::collation::Collation;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Which collation wins where two meet.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub enum Precedence {
    /// Of a literal or a variable.
    Default,
    /// Of a column.
    Implicit,
    /// Of columns of two collations. Whatever needs one fails.
    Conflict,
    Explicit,
}

/// A bit for each part of the name. It is stored as its name.
#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct CollationName(u16);

const SQL: u16 = 1;
const V100: u16 = 1 << 1;
const BIN: u16 = 1 << 2;
const BIN2: u16 = 1 << 3;
const CI: u16 = 1 << 4;
const CS: u16 = 1 << 5;
const AI: u16 = 1 << 6;
const AS: u16 = 1 << 7;
const KS: u16 = 1 << 8;
const WS: u16 = 1 << 9;
const SC: u16 = 1 << 10;
const UTF8: u16 = 1 << 11;

/// In the order of their bits, from the second.
const SUFFIXES: [&str; 11] = ["_100", "_BIN", "_BIN2", "_CI", "_CS", "_AI", "_AS", "_KS", "_WS", "_SC", "_UTF8"];

/// How the names of SQL Server's other collations start.
const OTHERS: &str = "albanian amharic arabic assamese azeri bashkir bengali bosnian breton chinese corsican croatian \
    cyrillic czech danish dari divehi estonian finnish french frisian georgian german greek hebrew hindi hungarian \
    icelandic indic japanese kazakh khmer korean lao latvian lithuanian macedonian maltese maori mapudungan modern \
    mohawk nepali norwegian pashto persian polish romanian romansh sami serbian slovak slovenian syriac tamazight \
    tatar thai tibetan traditional turkish turkmen uighur ukrainian upper urdu uzbek vietnamese welsh yakut sql";

impl CollationName {
    /// `Latin1_General_100_BIN2_UTF8`.
    pub const BINARY: Self = Self(V100 | BIN2 | UTF8);
    /// `Latin1_General_100_CI_AS_KS_WS_SC_UTF8`.
    pub const CASE_INSENSITIVE: Self = Self(V100 | CI | AS | KS | WS | SC | UTF8);
    /// `SQL_Latin1_General_CP1_CI_AS`.
    pub const SQL_DEFAULT: Self = Self(SQL | CI | AS);
    /// `Latin1_General_BIN2`.
    pub(crate) const JSON_KEYS: Self = Self(BIN2);

    pub fn all() -> impl Iterator<Item = Self> {
        let senses = [CI | AI, CI | AS, CS | AI, CS | AS].into_iter();
        let senses = senses.flat_map(|sense| [0, WS, KS, KS | WS].map(|more| sense | more));
        let linguistic = senses.flat_map(|sense| [0, V100, V100 | SC, V100 | SC | UTF8].map(|kind| kind | sense));
        let rest = [BIN, BIN2, V100 | BIN, V100 | BIN2, Self::BINARY.0, SQL | CI | AI, SQL | CI | AS, SQL | CS | AS];
        rest.into_iter().chain(linguistic).map(Self)
    }

    pub fn parse(name: &str) -> Result<Self> {
        let capitals = name.to_ascii_uppercase();
        let parts = || capitals.split('_');
        let bits = SUFFIXES.iter().zip(1..).filter(|(suffix, _)| parts().any(|part| part == &suffix[1..]));
        let read = Self(bits.fold(u16::from(capitals.starts_with("SQL_")), |all, (_, bit)| all | 1 << bit));
        if read.to_string().eq_ignore_ascii_case(name) && Self::all().any(|it| it == read) {
            return Ok(read);
        }
        let is_other = OTHERS.split(' ').any(|other| parts().next().is_some_and(|it| it.eq_ignore_ascii_case(other)));
        Err(match is_other && (read.has(BIN | BIN2) || (read.has(CI | CS) && read.has(AI | AS))) {
            true => SqlError::unsupported(format_args!("The collation '{name}'")),
            false => error!(448, "Invalid collation '{name}'."),
        })
    }

    pub fn rules(self) -> Collation {
        self.rules_for(true)
    }

    /// A `SQL_` collation has an order of its own for text that is not Unicode.
    pub(crate) fn rules_for(self, is_unicode: bool) -> Collation {
        if self.has(BIN | BIN2) {
            return Collation::Binary;
        }
        Collation::Linguistic {
            ignores_case: self.has(CI),
            ignores_accents: self.has(AI),
            ignores_width: !self.has(WS),
            ignores_kana: !self.has(KS),
            is_simple: self.has(SQL) && !is_unicode,
        }
    }

    /// Whether two names are the same one in a database of this collation.
    pub fn is_same(self, a: &str, b: &str) -> bool {
        let (a, b) = (a.trim_end_matches(' '), b.trim_end_matches(' '));
        match self.rules() {
            Collation::Binary => a == b,
            _ if a.is_ascii() && b.is_ascii() => a == b || (self.has(CI) && a.eq_ignore_ascii_case(b)),
            rules => rules.key_of(a) == rules.key_of(b),
        }
    }

    pub fn is_utf8(self) -> bool {
        self.has(UTF8)
    }

    pub fn code_page(self) -> i32 {
        if self.is_utf8() { 65001 } else { 1252 }
    }

    /// Whether a character beyond 16 bits counts as one, and not as two.
    pub(crate) fn is_supplementary(self) -> bool {
        self.has(SC | UTF8)
    }

    fn has(self, any: u16) -> bool {
        self.0 & any != 0
    }
}

impl fmt::Display for CollationName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.has(SQL) { "SQL_Latin1_General_CP1" } else { "Latin1_General" })?;
        let mut suffixes = SUFFIXES.iter().zip(1..).filter(|(_, bit)| self.has(1 << bit));
        suffixes.try_for_each(|(suffix, _)| formatter.write_str(suffix))
    }
}

impl fmt::Debug for CollationName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl From<CollationName> for String {
    fn from(name: CollationName) -> Self {
        name.to_string()
    }
}

impl TryFrom<String> for CollationName {
    type Error = SqlError;

    fn try_from(name: String) -> Result<Self> {
        Self::parse(&name)
    }
}
