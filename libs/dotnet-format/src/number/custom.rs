//! Number format strings that draw the result, such as `#,##0.00;(#,##0.00)`.

use super::digits::Digits;
use crate::Culture;

#[derive(Clone, Copy, PartialEq)]
enum Token {
    /// `0` is always written, and `#` only where it counts.
    Digit {
        is_required: bool,
    },
    Point,
    Comma,
    /// `%` or `‰`, with its power of ten.
    Share(char, i32),
    Exponent {
        letter: char,
        has_plus: bool,
        width: usize,
    },
    Literal(char),
}

pub(super) fn format(digits: Digits, format: &str, culture: &Culture) -> String {
    let sections = sections(format);
    let own = |index: usize| sections.get(index).filter(|section| !section.is_empty());
    let first = sections.first().map_or(&[][..], Vec::as_slice);
    let negative = own(1).filter(|_| digits.is_negative);
    let (text, rounded) = write(digits, negative.map_or(first, Vec::as_slice), culture);
    match negative {
        _ if rounded.is_zero() => write(rounded, own(2).map_or(first, Vec::as_slice), culture).0,
        None if rounded.is_negative => format!("-{text}"),
        _ => text,
    }
}

/// For positive numbers, negative ones and zero.
fn sections(format: &str) -> Vec<Vec<Token>> {
    let (mut sections, mut tokens, mut chars) = (Vec::new(), Vec::new(), format.chars());
    while let Some(next) = chars.next() {
        let unsigned = chars.as_str().strip_prefix(['+', '-']).unwrap_or(chars.as_str());
        match next {
            ';' => sections.push(std::mem::take(&mut tokens)),
            '0' | '#' => tokens.push(Token::Digit { is_required: next == '0' }),
            '.' => tokens.extend((!tokens.contains(&Token::Point)).then_some(Token::Point)),
            ',' => tokens.push(Token::Comma),
            '%' => tokens.push(Token::Share(next, 2)),
            '‰' => tokens.push(Token::Share(next, 3)),
            '\\' => tokens.extend(chars.next().map(Token::Literal)),
            '\'' | '"' => tokens.extend(chars.by_ref().take_while(|it| *it != next).map(Token::Literal)),
            'e' | 'E' if unsigned.starts_with('0') => {
                let rest = unsigned.trim_start_matches('0');
                let (has_plus, width) = (chars.as_str().starts_with('+'), unsigned.len() - rest.len());
                tokens.push(Token::Exponent { letter: next, has_plus, width });
                chars = rest.chars();
            }
            _ => tokens.push(Token::Literal(next)),
        }
    }
    sections.push(tokens);
    sections
}

/// The text, with no sign, and the number as it was rounded.
fn write(digits: Digits, tokens: &[Token], culture: &Culture) -> (String, Digits) {
    let (whole, fraction) = tokens.split_at(tokens.iter().position(|it| *it == Token::Point).unwrap_or(tokens.len()));
    let places = |tokens: &[Token]| -> Vec<bool> {
        tokens
            .iter()
            .filter_map(|it| if let Token::Digit { is_required } = it { Some(*is_required) } else { None })
            .collect()
    };
    let (whole_places, decimal_places) = (places(whole), places(fraction));
    let (mut power, most_decimals) = (whole_places.len() as i32, decimal_places.len() as i32);

    // A comma between digits groups them. One after the last divides by a thousand.
    let is_digit = |token: &Token| matches!(token, Token::Digit { .. });
    let commas =
        |tokens: &[Token]| tokens.iter().skip_while(|it| !is_digit(it)).filter(|it| **it == Token::Comma).count();
    let thousands = whole.iter().rposition(is_digit).map_or(0, |last| commas(&whole[last..]));
    let groups = (commas(whole) > thousands).then_some(culture);
    let shares: i32 = tokens.iter().map(|it| if let Token::Share(_, power) = it { *power } else { 0 }).sum();
    let mut digits = digits.shifted(shares - 3 * thousands as i32);

    let mut exponent = 0;
    if tokens.iter().any(|it| matches!(it, Token::Exponent { .. })) && !digits.is_zero() {
        digits = digits.rounded(power + most_decimals);
        exponent = digits.point - power;
    }
    digits = digits.shifted(-exponent).with_decimals(most_decimals);
    let whole_digits = digits.point.max(whole_places.iter().skip_while(|is_required| !**is_required).count() as i32);
    let least_decimals = decimal_places.iter().rposition(|is_required| *is_required).map_or(0, |last| last + 1);
    let decimals = (digits.count() - digits.point).max(least_decimals as i32);

    let (mut out, mut unwritten) = (String::new(), whole_digits);
    for token in tokens {
        if is_digit(token) {
            power -= 1;
        }
        while (is_digit(token) || *token == Token::Point) && unwritten > power.max(0) {
            unwritten -= 1;
            digits.push_whole(unwritten, groups, &mut out);
        }
        match *token {
            Token::Digit { .. } if (-decimals..0).contains(&power) => out.push(digits.at(digits.point - 1 - power)),
            Token::Point if decimals > 0 => out.push(culture.decimal_separator()),
            Token::Share(sign, _) | Token::Literal(sign) => out.push(sign),
            Token::Exponent { letter, has_plus, width } => {
                let sign = if exponent < 0 {
                    "-"
                } else if has_plus {
                    "+"
                } else {
                    ""
                };
                out += &format!("{letter}{sign}{:0width$}", exponent.abs(), width = width.min(10));
            }
            _ => {}
        }
    }
    (out, digits)
}
