//! Collations as the wire has them, and the encodings of text that follow from them.

/// A locale in 20 bits, 8 of flags, 4 of version, and then the id of an old sort order.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Collation(pub [u8; 5]);

const US_ENGLISH: u32 = 0x0409;
const IGNORES_CASE: u32 = 1 << 20;
const IGNORES_ACCENTS: u32 = 1 << 21;
const IGNORES_WIDTH: u32 = 1 << 22;
const IGNORES_KANA: u32 = 1 << 23;
const BINARY: u32 = 1 << 24;
const CODE_POINTS: u32 = 1 << 25;
const UTF8: u32 = 1 << 26;
const VERSION_100: u32 = 2 << 28;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Encoding {
    Windows1252,
    Utf8,
    Utf16,
}

/// What decides how a connection's text is encoded.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub reads_utf8: bool,
    /// The current database's.
    pub collation: Collation,
}

impl Collation {
    /// Every collation is given the English locale, so its code page is 1252.
    pub fn named(name: &str) -> Self {
        let name = name.to_ascii_uppercase();
        let mut bits = US_ENGLISH | IGNORES_WIDTH | IGNORES_KANA;
        for word in name.split('_') {
            bits = match word {
                "CI" => bits | IGNORES_CASE,
                "AI" => bits | IGNORES_ACCENTS,
                "WS" => bits & !IGNORES_WIDTH,
                "KS" => bits & !IGNORES_KANA,
                "BIN" => bits & !(IGNORES_WIDTH | IGNORES_KANA) | BINARY,
                "BIN2" => bits & !(IGNORES_WIDTH | IGNORES_KANA) | CODE_POINTS,
                "UTF8" => bits | UTF8,
                "100" => bits | VERSION_100,
                _ => bits,
            };
        }
        let order = match name.strip_prefix("SQL_LATIN1_GENERAL_CP1_") {
            Some("CS_AS") => 51,
            Some("CI_AS") => 52,
            Some("CI_AI") => 54,
            _ => 0,
        };
        Self::of(bits, order)
    }

    fn of(bits: u32, order: u8) -> Self {
        let [a, b, c, d] = bits.to_le_bytes();
        Self([a, b, c, d, order])
    }

    fn bits(self) -> u32 {
        let [a, b, c, d, _] = self.0;
        u32::from_le_bytes([a, b, c, d])
    }

    pub fn is_case_sensitive(self) -> bool {
        self.bits() & IGNORES_CASE == 0
    }

    /// That of `char` and `varchar`.
    pub fn encoding(self) -> Encoding {
        if self.bits() & UTF8 == 0 { Encoding::Windows1252 } else { Encoding::Utf8 }
    }
}

impl Dialect {
    /// A client that cannot read UTF-8 is not asked to write it either.
    pub fn announced(self) -> Collation {
        if self.reads_utf8 { self.collation } else { Collation::of(self.collation.bits() & !UTF8, self.collation.0[4]) }
    }
}

impl Encoding {
    /// A character that the code page lacks becomes `?`.
    pub fn encode(self, text: &str, out: &mut Vec<u8>) {
        match self {
            Self::Utf16 if text.is_ascii() => out.extend(text.bytes().flat_map(|byte| [byte, 0])),
            Self::Utf16 => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Windows1252 if !text.is_ascii() => {
                let mut encoder = encoding_rs::WINDOWS_1252.new_encoder();
                out.extend(text.chars().map(|character| {
                    let (mut utf8, mut byte) = ([0; 4], [b'?'; 2]);
                    _ = encoder.encode_from_utf8_without_replacement(
                        character.encode_utf8(&mut utf8),
                        &mut byte,
                        false,
                    );
                    byte[0]
                }));
            }
            _ => out.extend_from_slice(text.as_bytes()),
        }
    }

    pub fn decode(self, bytes: &[u8]) -> String {
        let encoding = match self {
            Self::Windows1252 => encoding_rs::WINDOWS_1252,
            Self::Utf8 => encoding_rs::UTF_8,
            Self::Utf16 => encoding_rs::UTF_16LE,
        };
        encoding.decode_without_bom_handling(bytes).0.into_owned()
    }
}
