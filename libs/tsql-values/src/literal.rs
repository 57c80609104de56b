//! The types and values of literals.

use crate::convert::Numeral;
use crate::types::MAX_PRECISION;
use crate::{CollationName, Result, SqlType, TextType, Value};

/// As written: `12`, `1.50`, `2e+`.
pub fn number(written: &str) -> Result<(SqlType, Value)> {
    if written.contains(['e', 'E']) {
        let value = written.trim_end_matches(['+', '-']).trim_end_matches(['e', 'E']).parse::<f64>();
        let value = value.ok().filter(|it| it.is_finite()).ok_or_else(|| {
            error!(
                168,
                "The floating point value '{written}' is out of the range of computer representation (8 bytes)."
            )
            .with_severity(15)
        })?;
        return Ok((SqlType::Float, if value.is_normal() { value } else { 0.0 }.into()));
    }
    if let Ok(value) = written.parse::<i32>() {
        return Ok((SqlType::Int, value.into()));
    }
    let read = Numeral::read(written).and_then(|numeral| {
        let precision =
            u8::try_from(numeral.whole.len() + numeral.fraction.len()).ok().filter(|it| *it <= MAX_PRECISION)?;
        let scale = numeral.fraction.len() as u8;
        Some((SqlType::numeric(precision.max(1), scale), Value::Wide(numeral.scaled(scale)?)))
    });
    read.ok_or_else(|| {
        error!(1007, "The number '{written}' is out of the range for numeric representation (maximum precision 38).")
            .with_severity(15)
    })
}

/// Without its currency symbol.
pub fn money(written: &str) -> Result<(SqlType, Value)> {
    let value = Numeral::read(written).and_then(|numeral| SqlType::Money.pack(numeral.scaled(4)?));
    let value = value.ok_or_else(|| error!(151, "'${written}' is an invalid money value.").with_severity(15))?;
    Ok((SqlType::Money, value))
}

pub fn text(text: &str, is_unicode: bool, collation: CollationName) -> (SqlType, Value) {
    let data_type = TextType::new(None, is_unicode, collation);
    let text = data_type.encoding().admit(text);
    let size = data_type.encoding().size(&text);
    let length = (size <= data_type.longest().into()).then_some(size.max(1) as u16);
    (SqlType::Text(data_type.varying(length)), Value::Text(text.into_owned()))
}

pub fn binary(bytes: &[u8]) -> (SqlType, Value) {
    (SqlType::varbinary((bytes.len() <= 8000).then_some(bytes.len().max(1) as u16)), bytes.to_vec().into())
}
