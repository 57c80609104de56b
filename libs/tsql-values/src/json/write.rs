//! Values as JSON.

use crate::access::Access;
use crate::convert::{print, scientific};
use crate::library::Call;
use crate::text::Builder;
use crate::{Function, LANGUAGES, Operand, Result, Settings, SqlType, TextType, Value};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::rc::Rc;

/// The value as `FOR JSON` writes it, in an `nvarchar(max)`. Null stays null.
pub fn json_text(operand: &Operand, settings: &Rc<Settings>) -> Result<Function> {
    let (result, operand) = (TextType::new(None, true, settings.collation), operand.clone());
    Ok(Function::new(SqlType::Text(result), move |values| {
        let Some(value) = values.first().filter(|value| !value.is_null()) else { return Ok(Value::Null) };
        let mut out = Builder::new(result);
        write(&operand, value, &mut out)?;
        result.finish(out.into_text())
    }))
}

/// Without quotes.
pub(crate) fn escape(mut text: &str, out: &mut Builder) {
    while let Some(at) = text.find(|it| it < ' ' || matches!(it, '"' | '\\' | '/')) {
        let code = text.as_bytes()[at];
        let short = b"\"\\/\x08\x0c\n\r\t".iter().position(|it| *it == code).map(|at| &"\"\\/bfnrt"[at..=at]);
        if !(out.push(&text[..at])
            && out.push("\\")
            && out.push(&short.map_or_else(|| format!("u{code:04x}"), String::from)))
        {
            return;
        }
        text = &text[at + 1..];
    }
    out.push(text);
}

pub(super) fn quote(text: &str, out: &mut Builder) {
    out.push("\"");
    escape(text, out);
    out.push("\"");
}

/// With no quotes or escapes.
fn plain(from: SqlType, value: &Value) -> Result<String> {
    Ok(match value {
        Value::Null => "null".into(),
        Value::Boolean(value) => value.to_string(),
        Value::Text(text) => text.clone(),
        Value::Bytes(bytes) if from.is_binary() => STANDARD.encode(bytes),
        _ => {
            let text = print(from, value, Some(126), from, &LANGUAGES[0])?;
            text.strip_suffix("+00:00").map_or(text.clone(), |local| format!("{local}Z"))
        }
    })
}

pub(super) fn write(operand: &Operand, value: &Value, out: &mut Builder) -> Result<()> {
    let text = plain(operand.data_type, value)?;
    if value.is_null() || operand.data_type.is_number() || operand.is_json {
        out.push(&text);
    } else {
        quote(&text, out);
    }
    Ok(())
}

/// As `JSON_MODIFY` writes it, where a `real` has all the digits of a `float`.
pub(super) fn written(operand: &Operand, value: &Value, result: TextType) -> Result<String> {
    let mut out = Builder::new(result);
    match value {
        Value::Float(_) => Ok(scientific(value.float(), 16)),
        _ => write(operand, value, &mut out).map(|()| out.into_text()),
    }
}

/// An object's arguments are names and values in turn.
pub(super) fn container(call: &Call, is_object: bool) -> Result<Function> {
    let (result, operands, skips_nulls) =
        (call.nvarchar(None), call.operands.to_vec(), call.skips_nulls.unwrap_or(!is_object));
    let (width, open, close) = if is_object { (2, "{", "}") } else { (1, "[", "]") };
    let function = call.as_given()?.lenient(SqlType::Text(result), move |values| {
        let (mut out, mut separator) = (Builder::new(result), "");
        out.push(open);
        for (operands, values) in operands.chunks_exact(width).zip(values.chunks_exact(width)) {
            if is_object && values[0].is_null() {
                return Err(error!(
                    13638,
                    "User error : Name parameter value in 'json_object' function cannot be null."
                ));
            }
            if skips_nulls && values[width - 1].is_null() {
                continue;
            }
            out.push(std::mem::replace(&mut separator, ","));
            if is_object {
                quote(&plain(operands[0].data_type, &values[0])?, &mut out);
                out.push(":");
            }
            write(&operands[width - 1], &values[width - 1], &mut out)?;
        }
        out.push(close);
        result.finish(out.into_text())
    });
    Ok(Function { is_json: true, ..function })
}
