//! Code page 1252, and Windows' best fit for what it lacks.

/// From 0x80. The rest are their own code points.
const HIGH: [char; 32] = [
    '€', '\u{81}', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\u{8d}', 'Ž', '\u{8f}', '\u{90}', '‘', '’',
    '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', '\u{9d}', 'ž', 'Ÿ',
];

/// From U+0100.
const EXTENDED_LATIN: &str = "AaAaAaCcCcCcCcDdÐdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIi??JjKk?LlLlLl??LlNnNnNn???OoOoOoŒœ\
    RrRrRrSsSsSsŠšTtTtTtUuUuUuUuUuUuWwYyŸZzZzŽž?";

/// Each character, and then what stands for it.
const NEAREST: &str = "ƀbƉÐƑƒƗIƚlƟOƠOơoƫtƮTƯUưuƶzǀ|ǃ!ǍAǎaǏIǐiǑOǒoǓUǔuǕUǖuǗUǘuǙUǚuǛUǜuǞAǟaǤGǥgǦGǧgǨKǩkǪOǫoǬOǭoǰjɡg\
    ʹ'ʺ\"ʼ'˄^ˈ'ˉ¯ˊ´ˋ`ˍ_˚°\u{300}`\u{301}´\u{302}^\u{303}~\u{304}¯\u{305}¯\u{308}¨\u{30a}°\u{30e}\"\u{327}¸\u{331}_\
    \u{332}_\u{37e};ΓGΘTΣSΦFΩOαaβßδdεeμµπpσsτtφfһh։:٪%\u{2000} \u{2001} \u{2002} \u{2003} \u{2004} \u{2005} \u{2006} \
    ‐-‑-‗=․·′'‵`⁄/⁰°⁴4⁵5⁶6⁷7⁸8ⁿn₀0₁1₂2₃3₄4₅5₆6₇7₈8₉9₡¢₤£₧PℂCℇEℊgℋHℌHℍHℎhℐIℑIℒLℓlℕN℘PℙPℚQℛRℜRℝRℤZℨZ\u{212a}K\
    \u{212b}ÅℬBℭC℮eℯeℰEℱFℳMℴo∅Ø−-∓±∕/∖\\∗*∘°∙·√v∞8∣|∩n∶:∼~≈˜≡=≤=≥=≪«≫»⋅·⌃^⌐¬\u{2329}<\u{232a}>─-│¦\u{3000} 〈<〉>《«》»";

pub(super) fn decode(byte: u8) -> char {
    HIGH.get(usize::from(byte.wrapping_sub(0x80))).copied().unwrap_or(byte.into())
}

/// Of a UTF-16 unit.
pub(super) fn encode(unit: u16) -> u8 {
    let character = char::from_u32(unit.into()).unwrap_or('?');
    own_byte(character).or_else(|| own_byte(nearest(character)?)).unwrap_or(b'?')
}

fn own_byte(character: char) -> Option<u8> {
    let plain = u8::try_from(character).ok().filter(|byte| !(0x80..0xa0).contains(byte));
    plain.or_else(|| HIGH.iter().zip(0x80..).find(|(known, _)| **known == character).map(|(_, byte)| byte))
}

fn nearest(character: char) -> Option<char> {
    match character {
        '\u{100}'..='\u{17f}' => EXTENDED_LATIN.chars().nth(character as usize - 0x100),
        '！'..='～' => char::from_u32(u32::from(character) - 0xfee0),
        '\u{180}'..='\u{300b}' => NEAREST.split_once(character)?.1.chars().next(),
        _ => None,
    }
}
