//! JSON text as Fabric reads and writes it, which is as Json.NET does.
//!
//! Pipelines build JSON with `concat` and rely on a forgiving reader. Text that `serde_json` refuses is rewritten
//! to strict JSON and tried again, so well-formed text pays nothing for this.

use dotnet_format::format_double;
use serde_json::Value;
use std::str::Chars;

/// Reads JSON that may have single quotes, bare keys, trailing commas, comments, or line breaks inside strings.
pub(crate) fn read(text: &str) -> Result<Value, serde_json::Error> {
    // The first error is the one whose position is in the user's text.
    serde_json::from_str(text).or_else(|error| serde_json::from_str(&to_strict(text)).map_err(|_| error))
}

/// Roughly what [`read`] would build, which can be dozens of times the text.
pub(crate) fn tree_size(text: &str) -> usize {
    text.bytes().filter(|byte| b"[{,".contains(byte)).count().saturating_mul(size_of::<Value>())
}

/// Writes compact JSON, with floats in .NET's form.
pub(crate) fn write(value: &Value) -> String {
    let mut out = String::new();
    append(value, &mut out);
    out
}

fn append(value: &Value, out: &mut String) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let text = format_double(number.as_f64().unwrap_or_default());
            out.extend([text.as_str(), if text.contains(['.', 'E']) { "" } else { ".0" }]);
        }
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                append(item, out);
            }
            out.push(']');
        }
        Value::Object(object) => {
            out.push('{');
            for (index, (key, item)) in object.iter().enumerate() {
                out.extend([if index > 0 { "," } else { "" }, &Value::from(key.as_str()).to_string(), ":"]);
                append(item, out);
            }
            out.push('}');
        }
        _ => out.push_str(&value.to_string()),
    }
}

fn to_strict(text: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let mut out = String::with_capacity(text.len());
    let mut chars = text.trim_start_matches('\u{feff}').chars();
    loop {
        let rest = chars.as_str();
        let Some(next) = chars.next() else { return out };
        match next {
            '"' | '\'' => copy_string(next, &mut chars, &mut out),
            '/' if rest.starts_with("//") || rest.starts_with("/*") => {
                let end = if rest.starts_with("//") { "\n" } else { "*/" };
                chars = rest[2..].split_once(end).unwrap_or_default().1.chars();
                out.push(' ');
            }
            ']' | '}' => {
                let kept = out.trim_end();
                out.truncate(kept.strip_suffix(',').unwrap_or(kept).len());
                out.push(next);
            }
            _ if is_word(next) => {
                let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
                let quote = if after.trim_start().starts_with(':') { "\"" } else { "" };
                out.extend([quote, word, quote]);
                chars = after.chars();
            }
            _ => out.push(if next.is_whitespace() { ' ' } else { next }),
        }
    }
}

fn copy_string(quote: char, chars: &mut Chars, out: &mut String) {
    out.push('"');
    while let Some(next) = chars.next() {
        match next {
            _ if next == quote => return out.push('"'),
            '"' => out.push_str("\\\""),
            '\\' => match chars.next() {
                Some('\'') => out.push('\''),
                escaped => out.extend(['\\'].into_iter().chain(escaped)),
            },
            ..' ' => out.push_str(&format!("\\u{:04x}", u32::from(next))),
            _ => out.push(next),
        }
    }
}
