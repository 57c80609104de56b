//! Conversions between the language's types.

use super::{Function, MANY, builds, picks};
use crate::binary::Binary;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::value::{describe, to_text, whole_number};
use crate::{json, xml};
use dotnet_format::{Culture, excerpt};
use serde_json::{Map, Value};
use std::borrow::Cow;

pub(super) static FUNCTIONS: &[Function] = &[
    picks("array", 1..=1, array),
    builds("bool", 1..=1, boolean),
    builds("createArray", 1..=MANY, |call| Ok(call.values()?.into_iter().map(Cow::into_owned).collect())),
    builds("float", 1..=2, float),
    builds("int", 1..=1, int),
    builds("json", 1..=1, json),
    builds("string", 1..=1, |call| Ok(to_text(&*call.value(0)?).into())),
];

fn array<'a>(call: &Call<'a>) -> Result<Cow<'a, Value>> {
    let value = call.value(0)?;
    Ok(if value.is_array() { value } else { Cow::Owned(vec![value.into_owned()].into()) })
}

fn boolean(call: &Call) -> Result<Value> {
    let value = call.value(0)?;
    let converted = match &*value {
        Value::String(text) => text.trim().to_ascii_lowercase().parse().ok(),
        other => to_float(other, Culture::invariant()).map(|number| number != 0.0),
    };
    converted.map(Value::Bool).ok_or_else(|| unconvertible(call, &value, "a boolean"))
}

fn float(call: &Call) -> Result<Value> {
    let value = call.value(0)?;
    to_float(&value, call.culture(1)?).map(Value::from).ok_or_else(|| unconvertible(call, &value, "a float"))
}

fn int(call: &Call) -> Result<Value> {
    let value = call.value(0)?;
    // Going through a float first would lose the last digits of a large integer.
    let exact = value.as_i64().or_else(|| value.as_str()?.trim().parse().ok());
    let converted = exact.or_else(|| to_float(&value, Culture::invariant()).and_then(whole_number));
    converted.map(Value::from).ok_or_else(|| unconvertible(call, &value, "an integer"))
}

fn to_float(value: &Value, culture: &Culture) -> Option<f64> {
    match value {
        Value::Bool(flag) => Some(u8::from(*flag).into()),
        Value::Number(number) => number.as_f64(),
        Value::String(text) => parse_float(text.trim(), culture),
        _ => None,
    }
}

fn parse_float(text: &str, culture: &Culture) -> Option<f64> {
    let (whole, fraction) = text.split_once(culture.decimal_separator()).unwrap_or((text, ""));
    // Where digits are grouped with a no-break space, any space will do.
    let group = culture.group_separator();
    let is_group = |c: char| c == group || (group.is_whitespace() && c.is_whitespace());
    if whole.starts_with(is_group) || (whole.contains('.') && group != '.') {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{}{point}{fraction}", whole.replace(is_group, "")).parse().ok().filter(|number: &f64| number.is_finite())
}

fn unconvertible(call: &Call, value: &Value, target: &str) -> Error {
    call.error_at(0, format!("{} cannot be converted to {target}", describe(value)))
}

fn json(call: &Call) -> Result<Value> {
    let value = call.value(0)?;
    match (&*value, Binary::from_value(&value)) {
        (Value::Null, _) => Ok(Map::new().into()),
        (Value::String(text), _) => read_json(call, text),
        (_, Some(binary)) if binary.is_xml() => read_xml(call, &binary.text()),
        (_, Some(binary)) => read_json(call, &binary.text()),
        (other, None) => Err(call.mismatch(0, "a string or XML", other)),
    }
}

fn read_json(call: &Call, text: &str) -> Result<Value> {
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    call.charge(json::tree_size(text))?;
    json::read(text).map_err(|error| call.error_at(0, format!("'{}' is not valid JSON: {error}", excerpt(text))))
}

fn read_xml(call: &Call, text: &str) -> Result<Value> {
    call.charge(xml::tree_size(text))?;
    Ok(xml::to_json(&xml::parse(text).map_err(|reason| call.error_at(0, reason))?))
}

#[cfg(test)]
mod tests {
    crate::check::cases! {
        array: r#"
            @array(null) => [null]
            @array(variables('list')) => [1, 2, 3]
        "#
        bool: r#"
            @bool(' TRUE ') => true
            @bool(-0.5) => true
            @bool('1') => error: the string '1' cannot be converted to a boolean
        "#
        create_array: r#"
            @createArray(1, 'a', createArray(null)) => [1, "a", [null]]
        "#
        float: r#"
            @float(' 1,000.5 ') => 1000.5
            @float('1.000,5', 'de-DE') => 1000.5
            @float('1 000,5', 'fr-FR') => 1000.5
            @float('2.5e-1') => 0.25
            @float('1e999') => error: cannot be converted
        "#
        int: r#"
            @int('9007199254740993') => 9007199254740993
            @int('-1,000.0') => -1000
            @int(1.5) => error: cannot be converted to an integer
            @int('9223372036854775808') => error: cannot be converted
        "#
        json: r#"
            @json('{a: ''it\''s "x"'', /* why */ "b": [1e2,],}') => {"a": "it's \"x\"", "b": [100.0]}
            @json(decodeUriComponent('"a%0Ab"')) => "a\nb"
            @json(null) => {}
            @json('') => null
            @json(binary('[1]')) => [1]
            @json('abc') => error: 'abc' is not valid JSON
        "#
        string: r#"
            @string(null) => ""
            @string(1e21) => "1E+21"
            @string(json('{"a": [2.0, true, null, "é"]}')) => "{\"a\":[2.0,true,null,\"é\"]}"
        "#
    }
}
