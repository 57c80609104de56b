//! `FORMAT` and `PARSE`, which are .NET's, and `STR`.

use super::{Call, Entry};
use crate::access::{Access, Memo};
use crate::convert::{Numeral, significant};
use crate::text::split_at;
use crate::time::{DAY, Moment};
use crate::{Function, Operand, Result, Settings, SqlError, SqlType, Value};
use chrono::FixedOffset;
use dotnet_format::{Culture, DatePattern, DateTime, Number, NumberStyle, Zone, format_time_of_day};
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Entry] = &[("FORMAT", 2..=3, format), ("STR", 1..=3, fixed)];

/// The session's, if none is given.
fn culture(name: Option<&Value>, settings: &Settings) -> Result<&'static Culture> {
    let written = name.map_or(settings.names().culture, |name| if name.is_null() { "NULL" } else { name.text() });
    let tag = written.replace('_', "-");
    let is_part = |(at, part): (usize, &str)| {
        let is_spelled = part.bytes().all(|it| it.is_ascii_alphabetic() || (at > 0 && it.is_ascii_digit()));
        is_spelled && (2..=if at == 0 { 3 } else { 4 }).contains(&part.len())
    };
    match tag.split('-').enumerate().all(is_part) {
        false => Err(error!(9818, "The culture parameter '{written}' provided in the function call is not supported.")),
        true if tag.eq_ignore_ascii_case("iv") => Ok(Culture::invariant()),
        true => Culture::named(&tag).map_err(|_| SqlError::unsupported(format_args!("The culture '{written}'"))),
    }
}

fn format(call: &Call) -> Result<Function> {
    let from = call.insist(0, |it| it.is_temporal() || (it.is_number() && it != SqlType::Bit))?;
    call.insist(1, SqlType::is_text)?;
    call.require([2], SqlType::is_text)?;
    let (result, settings, memo) = (call.nvarchar(Some(4000)), call.settings.clone(), Memo::new());
    Ok(call.as_given()?.lenient(SqlType::Text(result), move |it| {
        let format = split_at(it[1].text(), 4000).0;
        let compiled = memo.get(&it[1..], || {
            let culture = culture(it.get(2), &settings)?;
            Ok((culture, from.is_temporal().then(|| DatePattern::new(format, culture).ok()).flatten()))
        })?;
        let (culture, pattern) = (compiled.0, compiled.1.as_ref());
        let text = match (from, &it[0]) {
            (_, Value::Null) => None,
            (SqlType::Time(_), time) => format_time_of_day(time.int().rem_euclid(DAY) as u64, format, culture),
            (SqlType::DateTimeOffset(_), _) if format == "U" => None,
            (_, time) if from.is_temporal() => pattern.map(|pattern| pattern.format(&date_time(from, time))),
            (SqlType::Real, value) => Number::Single(value.float() as f32).format(format, culture),
            (SqlType::Float, value) => Number::Double(value.float()).format(format, culture),
            (_, Value::Integer(value)) => {
                Number::Integer(*value, 8 * from.stored_size() as u32).format(format, culture)
            }
            (_, value) => Number::Decimal(value.exact(), from.scale()).format(format, culture),
        };
        text.map_or(Ok(Value::Null), |text| result.finish(text))
    }))
}

fn date_time(from: SqlType, value: &Value) -> DateTime {
    // A `datetime` reaches .NET in whole milliseconds.
    let moment = Moment::of(if from == SqlType::DateTime { SqlType::DateTime2(3) } else { from }, value);
    let offset =
        FixedOffset::east_opt(moment.offset as i32 * 60).filter(|_| matches!(from, SqlType::DateTimeOffset(_)));
    DateTime { local: moment.naive(), zone: offset.map_or(Zone::Unspecified, Zone::Offset) }
}

/// `PARSE` and `TRY_PARSE`, of the text and perhaps a culture.
pub fn parse(operands: &[Operand], to: SqlType, is_try: bool, settings: &Rc<Settings>) -> Result<Function> {
    let call = Call { name: if is_try { "TRY_PARSE" } else { "PARSE" }, operands, skips_nulls: None, settings };
    if to == SqlType::Bit || !(to.is_number() || to.is_temporal()) {
        return Err(error!(10761, "Invalid data type {} in function {}.", to.name(), call.name).with_severity(15));
    }
    call.insist(0, SqlType::is_text)?;
    call.require([1], SqlType::is_text)?;
    let (settings, memo) = (settings.clone(), Memo::new());
    Ok(call.as_given()?.lenient(to, move |it| {
        let (text, culture) = (it[0].text(), *memo.get(&it[1..], || culture(it.get(1), &settings))?);
        let value =
            if to.is_temporal() { read_time(text, to, culture, settings.now) } else { read_number(text, to, culture) };
        value.or((is_try || it[0].is_null()).then_some(Value::Null)).ok_or_else(|| {
            let (text, culture) = (split_at(text, 1900).0, it.get(1).map_or("", Access::text));
            error!(
                9819,
                "Error converting string value '{text}' into data type {} using culture '{culture}'.",
                to.kind()
            )
        })
    }))
}

fn read_number(text: &str, to: SqlType, culture: &Culture) -> Option<Value> {
    if to.is_float() {
        return to.pack_float(NumberStyle::Float.read(text, culture)?.parse().ok()?);
    }
    let plain = if to.is_money() { NumberStyle::Currency } else { NumberStyle::Number }.read(text, culture)?;
    let numeral =
        Numeral::read(&plain).filter(|it| !to.is_integer() || it.fraction.bytes().all(|digit| digit == b'0'))?;
    to.pack(numeral.scaled(to.scale())?)
}

fn read_time(text: &str, to: SqlType, culture: &Culture, now: i64) -> Option<Value> {
    // A time alone is today's.
    let today =
        || DateTime::parse(&format!("{} {text}", Moment::at(now).date()), culture).ok().filter(|_| text.contains(':'));
    let time = DateTime::parse(text, culture).ok().or_else(today)?;
    let offset = if let Zone::Offset(offset) = time.zone { i64::from(offset.local_minus_utc() / 60) } else { 0 };
    let moment = Moment { offset, ..Moment::from_naive(time.local) };
    if matches!(to, SqlType::DateTimeOffset(_)) { moment } else { moment.shown_at(0) }.to(to)
}

fn fixed(call: &Call) -> Result<Function> {
    call.require(1..3, SqlType::is_integer)?;
    let length = if call.operands.len() == 1 { 10 } else { call.literal(1).unwrap_or(8000) };
    let result = SqlType::Text(call.varchar(Some(length.clamp(1, 8000) as u16)));
    Ok(call.takes([SqlType::Float, SqlType::Int, SqlType::Int])?.lenient(result, |it| {
        let (width, decimals) = (it.get(1).map_or(10, Access::int), it.get(2).map_or(0, Access::int));
        let is_valid = !it[0].is_null() && (1..=8000).contains(&width) && decimals >= 0;
        Ok(is_valid.then(|| right_aligned(it[0].float(), width as usize, decimals.min(16) as usize)).into())
    }))
}

/// With as many of the decimals as there is room for, or as stars if there is none for the rest.
fn right_aligned(value: f64, width: usize, decimals: usize) -> String {
    let ((digits, exponent), sign) = (significant(value, 17), if value < 0.0 { "-" } else { "" });
    let whole = (exponent + 1).max(0) as usize;
    let decimals = decimals.min(width.saturating_sub(sign.len() + whole.max(1) + 1));
    let size = match digits.parse().ok().zip(u8::try_from(16 - exponent).ok()) {
        Some((digits, scale @ ..=38)) => {
            Number::Decimal(digits, scale).format(&format!("F{decimals}"), Culture::invariant())
        }
        _ => Some(format!(
            "{:0<whole$}{}",
            if exponent < 0 { "0" } else { &digits },
            &format!("{:.decimals$}", 0.0)[1..]
        )),
    };
    let text = format!("{sign}{}", size.unwrap_or_default());
    if text.len() > width { "*".repeat(width) } else { format!("{text:>width$}") }
}
