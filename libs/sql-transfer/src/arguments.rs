//! Typed parameters, converted as .NET converts them and then written as T-SQL's variables.

use crate::{Row, list, literal};
use base64::prelude::{BASE64_STANDARD, Engine};
use dotnet_format::{Culture, DateTime};
use plugin_sdk::json::{self, Value};
use plugin_sdk::{Error, Result};
use serde::Deserialize;
use tsql_syntax::quote;

/// The most characters that an `nvarchar` other than `max` holds.
const LONGEST_TEXT: usize = 4000;

/// A procedure's, by name.
pub type Arguments = Row;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Argument {
    pub name: String,
    value: Value,
    r#type: String,
    pub direction: Direction,
    size: Option<u32>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
pub enum Direction {
    #[default]
    #[serde(alias = "")]
    Input,
    Output,
    InputOutput,
}

/// The batch that calls a procedure. `table` is the name of a parameter, and the variable to pass as it.
pub fn call(procedure: &str, arguments: &Arguments, table: Option<(&str, &str)>) -> Result<String> {
    let (mut sql, mut passed) = (String::new(), Vec::new());
    for (index, (name, written)) in arguments.iter().enumerate() {
        let argument = json::read::<Option<Argument>>(written).map_err(|error| error.within(subject(name)))?;
        let (data_type, value) = Argument { name: name.clone(), ..argument.unwrap_or_default() }.typed()?;
        sql += &format!("DECLARE @p{index} {data_type} = {value}; ");
        passed.push(format!("{} = @p{index}", variable(name)?));
    }
    if let Some((name, rows)) = table {
        passed.push(format!("{} = {rows}", variable(name)?));
    }
    Ok(format!("{sql}EXEC {} {}", object_name(procedure)?, list(passed)))
}

/// The batch that runs `text` with parameters. If any is an output, its last result is one row of those.
pub fn with_parameters(text: &str, parameters: &[Argument]) -> Result<String> {
    if parameters.is_empty() {
        return Ok(text.to_owned());
    }
    let (mut sql, mut declared, mut passed, mut returned) = (String::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, parameter) in parameters.iter().enumerate() {
        let (data_type, value) = parameter.typed()?;
        let mode = if parameter.direction == Direction::Input { "" } else { " OUTPUT" };
        sql += &format!("DECLARE @p{index} {data_type} = {value}; ");
        declared.push(format!("{} {data_type}{mode}", variable(&parameter.name)?));
        passed.push(format!("@p{index}{mode}"));
        returned.extend((!mode.is_empty()).then(|| format!("@p{index} AS {}", quote(&parameter.name))));
    }
    sql += &format!("EXEC sp_executesql {}, {}, {}", literal(text), literal(&list(declared)), list(passed));
    Ok(if returned.is_empty() { sql } else { format!("{sql}; SELECT {}", list(returned)) })
}

/// A name of one to three parts, each in brackets.
pub(crate) fn object_name(text: &str) -> Result<String> {
    let name = tsql_syntax::parse_name(text.trim()).filter(|name| name.server.is_none() && !name.name.is_empty());
    let name = name.ok_or_else(|| Error::invalid(format!("`{text}` is not a name such as `[schema].[name]`")))?;
    let qualifiers = [&name.database, &name.schema].into_iter().skip_while(|part| part.is_none());
    let parts = qualifiers.map(|part| part.as_deref().map(quote).unwrap_or_default()).chain([quote(&name.name)]);
    Ok(Vec::from_iter(parts).join("."))
}

fn subject(name: &str) -> String {
    format!("the parameter `{name}`")
}

/// A parameter's name cannot be quoted, so it is checked.
fn variable(name: &str) -> Result<String> {
    let bare = name.trim().strip_prefix('@').unwrap_or(name.trim());
    match !bare.is_empty() && bare.chars().all(|it| it.is_alphanumeric() || "_@#$".contains(it)) {
        true => Ok(format!("@{bare}")),
        false => Err(Error::invalid(format!("`{name}` is not a valid name for a parameter"))),
    }
}

impl Argument {
    /// Its T-SQL type, and its value as a literal.
    fn typed(&self) -> Result<(String, String)> {
        let text = match &self.value {
            Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
            other => json::text(other),
        };
        let kind = match (self.r#type.to_ascii_lowercase(), &self.value) {
            (named, _) if !named.is_empty() => named,
            (_, Value::Bool(_)) => "boolean".to_owned(),
            (_, Value::Number(number)) => if number.is_i64() { "int64" } else { "double" }.to_owned(),
            _ => "string".to_owned(),
        };
        let (data_type, value) = self.convert(&kind, &text).ok_or_else(|| {
            Error::invalid(format!("{} has the unknown type `{}`", subject(&self.name), self.r#type))
                .with_hint("use one such as String, Int32, Int64, Decimal, Boolean, Guid or Datetime")
        })?;
        if self.value.is_null() || self.direction == Direction::Output {
            return Ok((data_type, "NULL".to_owned()));
        }
        // The value may be a secret, so the message leaves it out.
        let invalid = || Error::failed(format!("the value of {} is not a valid {}", subject(&self.name), self.r#type));
        Ok((data_type, value.ok_or_else(invalid)?))
    }

    /// `None` for an unknown type. The literal is `None` if the text is not of the type.
    fn convert(&self, kind: &str, text: &str) -> Option<(String, Option<String>)> {
        let trimmed = text.trim();
        let whole = |bits: u32| {
            let value = trimmed.parse::<i64>().ok().filter(|value| matches!(value >> (bits - 1), 0 | -1));
            value.map(|value| value.to_string())
        };
        let real = || trimmed.parse::<f64>().ok().filter(|value| value.is_finite()).map(|value| format!("{value:e}"));
        let moment = || DateTime::parse(trimmed, Culture::invariant()).ok();
        let size = |longest: usize, needed: usize| match self.size.filter(|_| self.direction != Direction::Input) {
            Some(size @ 1..) if size as usize <= longest => size.to_string(),
            None if needed <= longest && self.direction == Direction::Input => longest.to_string(),
            _ => "max".to_owned(),
        };
        let (data_type, value) = match kind {
            "string" | "securestring" => {
                let size = size(LONGEST_TEXT, text.encode_utf16().count());
                return Some((format!("nvarchar({size})"), Some(literal(text))));
            }
            "byte[]" | "bytearray" => {
                let value = BASE64_STANDARD.decode(trimmed).ok().map(|bytes| format!("0x{}", hex::encode(bytes)));
                return Some((format!("varbinary({})", size(2 * LONGEST_TEXT, trimmed.len())), value));
            }
            "decimal" => return Some(self.decimal(trimmed)),
            "boolean" | "bool" => match trimmed.to_ascii_lowercase().as_str() {
                "true" | "1" => ("bit", Some("1".to_owned())),
                "false" | "0" => ("bit", Some("0".to_owned())),
                _ => ("bit", None),
            },
            "byte" => ("tinyint", trimmed.parse::<u8>().ok().map(|value| value.to_string())),
            "int16" => ("smallint", whole(16)),
            "int" | "int32" => ("int", whole(32)),
            "int64" => ("bigint", whole(64)),
            "single" => ("real", real()),
            "double" => ("float", real()),
            "guid" => ("uniqueidentifier", guid(trimmed)),
            "date" | "datetime" => ("datetime2(7)", moment().map(|it| format!("'{}'", it.to_utc()))),
            "datetimeoffset" => (
                "datetimeoffset(7)",
                moment().map(|it| {
                    let minutes = (it.local - it.to_utc()).num_minutes();
                    let sign = if minutes < 0 { '-' } else { '+' };
                    format!("'{} {sign}{:02}:{:02}'", it.local, minutes.abs() / 60, minutes.abs() % 60)
                }),
            ),
            "timespan" => (
                "time(7)",
                dotnet_format::parse_timespan(trimmed).ok().filter(|it| it.as_secs() < 86_400).map(|it| {
                    let (seconds, ticks) = (it.as_secs(), it.subsec_nanos() / 100);
                    format!("'{:02}:{:02}:{:02}.{ticks:07}'", seconds / 3600, seconds / 60 % 60, seconds % 60)
                }),
            ),
            _ => return None,
        };
        Some((data_type.to_owned(), value))
    }

    /// It has the scale that it is written with. An output needs room for any.
    fn decimal(&self, text: &str) -> (String, Option<String>) {
        let plain = text.parse::<f64>().ok().filter(|_| text.contains(['e', 'E'])).map(|value| value.to_string());
        let text = plain.as_deref().unwrap_or(text);
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = format!("{whole}{fraction}");
        let is_valid = (1..=38).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
        let scale = if is_valid && self.direction == Direction::Input { fraction.len() } else { 18 };
        (format!("decimal(38, {scale})"), is_valid.then(|| text.to_owned()))
    }
}

/// With or without hyphens and brackets.
fn guid(text: &str) -> Option<String> {
    let digits = text.trim_start_matches(['{', '(']).trim_end_matches(['}', ')']).replace('-', "");
    let hex = Some(digits).filter(|digits| digits.len() == 32 && digits.bytes().all(|it| it.is_ascii_hexdigit()))?;
    Some(format!("'{}-{}-{}-{}-{}'", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]))
}
