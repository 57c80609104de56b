//! Text as a number or a `uniqueidentifier`.

use super::cannot_convert;
use crate::error::overflow;
use crate::{Result, SqlError, SqlType, Value};

const CURRENCY_SYMBOLS: &str = "$¢£¤¥৲৳฿៛₠₡₢₣₤₥₦₧₨₩₪₫€₭₮₯₰₱﷼﹩＄￠￡￥￦\\";

pub(super) fn convert(from: SqlType, text: &str, to: SqlType) -> Result<Value> {
    let trimmed = text.trim_matches(' ');
    match to {
        SqlType::Guid => guid(text).map(Value::Bytes).ok_or_else(|| {
            error!(8169, "Conversion failed when converting from a character string to uniqueidentifier.").with_state(2)
        }),
        SqlType::Bit if trimmed.eq_ignore_ascii_case("true") => Ok(true.into()),
        SqlType::Bit if trimmed.eq_ignore_ascii_case("false") => Ok(false.into()),
        SqlType::Real | SqlType::Float => {
            let value = read_float(text).ok_or_else(|| cannot_convert(from, to))?;
            to.pack_float(value).ok_or_else(|| overflow("expression", to))
        }
        SqlType::Money | SqlType::SmallMoney => read_money(text, to),
        SqlType::Decimal { scale, .. } => {
            let numeral = Numeral::read(trimmed).filter(|it| it.has_digits).ok_or_else(|| cannot_convert(from, to))?;
            numeral.scaled(scale).and_then(|it| to.pack(it)).ok_or_else(|| overflow(from.kind(), to).with_state(8))
        }
        _ => match Numeral::read(trimmed).filter(|_| !text.contains('.')) {
            Some(numeral) if to == SqlType::Bit => Ok((!numeral.whole.is_empty()).into()),
            Some(numeral) => numeral.scaled(0).and_then(|it| to.pack(it)).ok_or_else(|| too_large(from, text, to)),
            None if to == SqlType::BigInt => Err(cannot_convert(from, to)),
            None => Err(error!(
                245,
                "Conversion failed when converting the {} value '{}' to data type {to}.",
                from.kind(),
                start(text)
            )),
        },
    }
}

/// As much as a message shows.
fn start(text: &str) -> &str {
    crate::text::split_at(text, 1900).0
}

fn too_large(from: SqlType, text: &str, to: SqlType) -> SqlError {
    let what = format!("The conversion of the {} value '{}' overflowed an", from.kind(), start(text));
    match to {
        SqlType::TinyInt => error!(244, "{what} INT1 column. Use a larger integer column."),
        SqlType::SmallInt => error!(244, "{what} INT2 column. Use a larger integer column.").with_state(2),
        SqlType::Int => error!(248, "{what} int column."),
        _ => overflow("expression", to),
    }
}

/// Digits, with perhaps a sign and a point.
pub(crate) struct Numeral<'a> {
    is_negative: bool,
    has_digits: bool,
    /// With no leading zeros.
    pub whole: &'a str,
    pub fraction: &'a str,
}

impl<'a> Numeral<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text).trim_start_matches(' ');
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()).then(|| Self {
            is_negative: text.starts_with('-'),
            has_digits: whole.len() + fraction.len() > 0,
            whole: whole.trim_start_matches('0'),
            fraction,
        })
    }

    /// Without its point, rounded half away from zero.
    pub fn scaled(&self, scale: u8) -> Option<i128> {
        let decimals = self.fraction.bytes().chain(std::iter::repeat(b'0')).take(scale.into());
        let mut digits = self.whole.bytes().chain(decimals);
        let size = digits.try_fold(0_i128, |size, digit| size.checked_mul(10)?.checked_add((digit - b'0').into()))?;
        let size = size.checked_add((self.fraction.as_bytes().get(usize::from(scale)) >= Some(&b'5')).into())?;
        Some(if self.is_negative { -size } else { size })
    }
}

/// It may be infinite.
pub(crate) fn read_float(text: &str) -> Option<f64> {
    match text.split('\0').next()?.trim_start().trim_end_matches(' ') {
        "" => Some(0.0),
        text if text.contains(['i', 'I', 'n', 'N']) => None,
        text if text.contains(['d', 'D']) => text.replace(['d', 'D'], "e").parse().ok(),
        text => text.parse().ok(),
    }
}

pub(crate) fn read_money(text: &str, to: SqlType) -> Result<Value> {
    let text = text.trim_matches([' ', '\t', '\n', '\r', '\u{b}', '\u{c}']);
    let (sign, rest) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let rest = rest.trim_start_matches(' ');
    let rest = rest.strip_prefix(|it| CURRENCY_SYMBOLS.contains(it)).unwrap_or(rest).trim_start_matches(' ');
    let plain = format!("{sign}{}", rest.replace(',', ""));
    let numeral = Numeral::read(&plain).ok_or_else(|| match to {
        SqlType::Money => error!(235, "Cannot convert a char value to money. The char value has incorrect syntax."),
        _ => error!(293, "Cannot convert char value to smallmoney. The char value has incorrect syntax."),
    })?;
    numeral.scaled(4).and_then(|it| to.pack(it)).ok_or_else(|| overflow("expression", to))
}

/// Whatever follows it is ignored.
fn guid(text: &str) -> Option<Vec<u8>> {
    let digits = match text.strip_prefix('{') {
        Some(rest) => rest.split_at_checked(36).filter(|(_, after)| after.starts_with('}'))?.0,
        None => text.get(..36)?,
    };
    digits.split('-').map(str::len).eq([8, 4, 4, 4, 12]).then(|| hex::decode(digits.replace('-', "")).ok())?
}
