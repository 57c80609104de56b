//! The `to...` functions. What cannot be converted is null.

use crate::{DECIMAL, Type, Value, time};
use relational::decimal;

impl Value {
    pub fn convert(self, to: Type) -> Self {
        match to {
            Type::String if self.data_type() != to => self.text().into(),
            _ if to == Type::Dynamic || self.data_type() == to => self,
            _ => self.converted(to).into(),
        }
    }

    fn converted(&self, to: Type) -> Option<Self> {
        let whole = || match self {
            Self::Bool(flag) => Some(i64::from(*flag)),
            Self::DateTime(ticks) => Some(ticks + time::EPOCH),
            Self::Real(number) => (number.abs() < i64::MAX as f64).then_some(*number as i64),
            Self::Decimal(number) => (number / decimal::power_of_ten(DECIMAL.1)).try_into().ok(),
            _ => self.as_long(),
        };
        Some(match (self, to) {
            (Self::String(text), _) => parse(text.trim(), to)?,
            (_, Type::Bool) => Self::Bool(self.as_real().filter(|it| !it.is_nan())? != 0.0),
            (_, Type::Int) => (whole()? as i32).into(),
            (_, Type::Long) => whole()?.into(),
            (_, Type::Real) => self.as_real().or_else(|| Some(whole()? as f64))?.into(),
            (Self::Real(_), Type::Decimal) => parse(&self.text(), to)?,
            (_, Type::Decimal) => Self::Decimal(decimal::rescale(whole()?.into(), 0, DECIMAL).ok()?),
            (Self::Long(_) | Self::Real(_) | Self::TimeSpan(_), Type::DateTime) => {
                time::date_time(whole()?.checked_sub(time::EPOCH)?)?
            }
            (Self::Long(_) | Self::Real(_), Type::TimeSpan) => Self::TimeSpan(whole()?),
            _ => return None,
        })
    }
}

fn parse(text: &str, to: Type) -> Option<Value> {
    let whole = || match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(u64::cast_signed),
        None => text.parse::<i64>().ok(),
    };
    Some(match to {
        Type::Bool => Value::Bool(text.to_ascii_lowercase().parse().ok().or_else(|| Some(whole()? != 0))?),
        Type::Int => i32::try_from(whole()?).ok()?.into(),
        Type::Long => whole()?.into(),
        Type::Real => Value::Real(text.parse().ok()?),
        Type::Decimal => Value::Decimal(parse_decimal(text)?),
        Type::DateTime => Value::DateTime(time::parse_date_time(text)?),
        Type::TimeSpan => Value::TimeSpan(time::parse_span(text)?),
        Type::Guid => Value::Guid(text.parse().ok()?),
        Type::String | Type::Dynamic => text.into(),
    })
}

fn parse_decimal(text: &str) -> Option<i128> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let fraction = fraction.get(..fraction.len().min(38_usize.saturating_sub(whole.len())))?;
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    match fraction.len() as i32 - i32::from(exponent.parse::<i16>().ok()?) {
        scale @ 0..=76 => decimal::rescale(digits, scale as u8, DECIMAL).ok(),
        scale @ -38..0 => decimal::rescale(digits.checked_mul(decimal::power_of_ten(-scale as u8))?, 0, DECIMAL).ok(),
        scale => (scale > 0).then_some(0),
    }
}
