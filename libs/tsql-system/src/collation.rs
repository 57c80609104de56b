//! What a collation's name says of it.

use tsql_values::CollationName;

/// Of US English, which the `Latin1_General` collations have.
pub const LOCALE: u32 = 1033;

pub struct CollationFacts(String);

impl CollationFacts {
    pub fn of(collation: CollationName) -> Self {
        Self(collation.to_string().to_ascii_uppercase())
    }

    fn has(&self, part: &str) -> bool {
        self.0.split('_').any(|it| it == part)
    }

    /// Whether it ignores case, accents, the kind of kana, and width.
    fn ignores(&self) -> [bool; 4] {
        let is_linguistic = !self.has("BIN") && !self.has("BIN2");
        [self.has("CI"), self.has("AI"), is_linguistic && !self.has("KS"), is_linguistic && !self.has("WS")]
    }

    pub fn ignores_case(&self) -> bool {
        self.has("CI")
    }

    pub fn character_set(&self) -> &'static str {
        if self.has("UTF8") { "utf8" } else { "iso_1" }
    }

    pub fn comparison_style(&self) -> u32 {
        flags(self.ignores(), [1, 2, 1 << 16, 1 << 17])
    }

    pub fn version(&self) -> u32 {
        flags([self.has("90"), self.has("100"), self.has("140")], [1, 2, 3])
    }

    pub fn sort_order(&self) -> u8 {
        match self.ignores() {
            _ if !self.has("SQL") => 0,
            [false, ..] => 51,
            [true, false, ..] => 52,
            [true, true, ..] => 54,
        }
    }

    /// The first four of its five bytes in TDS. The fifth is the sort order.
    pub fn wire_id(&self) -> u32 {
        let kinds = flags([self.has("BIN"), self.has("BIN2"), self.has("UTF8")], [1 << 24, 1 << 25, 1 << 26]);
        LOCALE | flags(self.ignores(), [1 << 20, 1 << 21, 1 << 23, 1 << 22]) | kinds | self.version() << 28
    }

    pub fn wire_bytes(&self) -> Vec<u8> {
        self.wire_id().to_le_bytes().into_iter().chain([self.sort_order()]).collect()
    }
}

fn flags<const N: usize>(are_set: [bool; N], bits: [u32; N]) -> u32 {
    are_set.into_iter().zip(bits).filter(|(is_set, _)| *is_set).map(|(_, bit)| bit).sum()
}
