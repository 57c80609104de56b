//! Pieces of the engine's SQL, and the small changes to a stream's columns that need none.

use chrono::{DateTime, SecondsFormat, Utc};
use plugin_sdk::Result;
use plugin_sdk::frames::{self, Frame};
pub use plugin_sdk::frames::{literal, quoted};
use plugin_sdk::rows::{self, Column, Conversion, DataType, ProjectedColumn, RowStream, ValueSource};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Those that expressions commonly have.
const KEYWORDS: [&str; 36] = [
    "and",
    "as",
    "between",
    "bigint",
    "boolean",
    "case",
    "current_date",
    "current_timestamp",
    "date",
    "day",
    "distinct",
    "double",
    "else",
    "end",
    "false",
    "float",
    "from",
    "hour",
    "ilike",
    "in",
    "int",
    "integer",
    "interval",
    "is",
    "like",
    "month",
    "not",
    "null",
    "or",
    "string",
    "then",
    "timestamp",
    "true",
    "varchar",
    "when",
    "year",
];

/// Nothing is cut or guessed.
pub fn exact() -> Conversion {
    Conversion {
        allow_truncation: false,
        boolean_as_number: true,
        culture: Some("plain".into()),
        ..Conversion::TRUNCATING
    }
}

pub fn iso(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}

/// The value that this text spells, in a type.
pub fn typed(text: &str, data_type: &DataType) -> String {
    cast(&literal(text), data_type)
}

pub fn cast(expression: &str, data_type: &DataType) -> String {
    let arrow = match data_type {
        DataType::Text | DataType::Json => "Utf8".into(),
        DataType::Date => "Date32".into(),
        DataType::Time => "Time64(Microsecond)".into(),
        DataType::Timestamp => r#"Timestamp(Microsecond, Some("UTC"))"#.into(),
        DataType::Decimal((precision, scale)) => format!("Decimal128({precision}, {scale})"),
        DataType::Other(notation) => notation.clone(),
        same => format!("{same:?}").replace("DataType::", ""),
    };
    format!("arrow_cast(({expression}\n), {})", literal(&arrow))
}

/// With `prefix` in front of each, such as `a.`.
pub fn list(prefix: &str, names: &[String]) -> String {
    Vec::from_iter(names.iter().map(|it| format!("{prefix}{}", quoted(it)))).join(", ")
}

/// As a balanced tree, since a wide table would make a chain too deep to plan.
fn joined(terms: &[String], operator: &str, of_none: &str) -> String {
    match terms {
        [] => of_none.into(),
        [only] => format!("({only}\n)"),
        _ => {
            let (left, right) = terms.split_at(terms.len() / 2);
            format!("({} {operator} {})", joined(left, operator, of_none), joined(right, operator, of_none))
        }
    }
}

pub fn all(terms: impl IntoIterator<Item = String>) -> String {
    joined(&Vec::from_iter(terms), "AND", "true")
}

pub fn any(terms: impl IntoIterator<Item = String>) -> String {
    joined(&Vec::from_iter(terms), "OR", "false")
}

pub fn same_keys(left: &str, right: &str, keys: &[String]) -> String {
    all(keys.iter().map(|it| quoted(it)).map(|key| format!("{left}.{key} = {right}.{key}")))
}

pub fn differ(left: &str, right: &str, columns: &[String]) -> String {
    any(columns.iter().map(|it| quoted(it)).map(|name| format!("{left}.{name} IS DISTINCT FROM {right}.{name}")))
}

pub fn has_word(text: &str, word: &str) -> bool {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == word)
}

/// The words of an expression that may be columns: all but those in text and comments, and the functions.
pub fn words(expression: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), expression);
    let is_part = |it: char| it.is_alphanumeric() || it == '_';
    while let Some(first) = rest.chars().next() {
        let ends = [("'", "'"), ("\"", "\""), ("`", "`"), ("--", "\n"), ("/*", "*/")];
        if let Some((start, end)) = ends.into_iter().find(|it| rest.starts_with(it.0)) {
            let (inside, after) = rest[start.len()..].split_once(end).unwrap_or((&rest[start.len()..], ""));
            words.extend(matches!(first, '"' | '`').then(|| inside.to_owned()));
            rest = after;
        } else if is_part(first) {
            let (word, after) = rest.split_at(rest.find(|it| !is_part(it)).unwrap_or(rest.len()));
            words.extend((!first.is_ascii_digit() && !after.starts_with('(')).then(|| word.to_owned()));
            rest = after;
        } else {
            rest = &rest[first.len_utf8()..];
        }
    }
    words
}

pub fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word.to_lowercase().as_str())
}

pub fn is_same_name(left: &str, right: &str) -> bool {
    left.to_lowercase() == right.to_lowercase()
}

pub fn names(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|it| it.name.clone()).collect()
}

pub fn column(name: &str, data_type: DataType) -> Column {
    Column { name: name.into(), data_type }
}

pub fn type_of(columns: &[Column], name: &str) -> Option<DataType> {
    columns.iter().find(|it| it.name == name).map(|it| it.data_type.clone())
}

/// Sets columns, each to an expression over the old ones. A new one goes last.
pub fn set(rows: RowStream, changes: impl IntoIterator<Item = (String, String)>) -> Result<RowStream> {
    let mut columns =
        indexmap::IndexMap::<_, _>::from_iter(rows.names().into_iter().map(|it| (it.clone(), quoted(&it))));
    let mut changes = changes.into_iter().peekable();
    if changes.peek().is_none() {
        return Ok(rows);
    }
    columns.extend(changes);
    frames::compute(rows, &Vec::from_iter(columns), None)
}

pub fn filter(rows: RowStream, condition: &str) -> Result<RowStream> {
    let columns = Vec::from_iter(rows.names().into_iter().map(|it| (it.clone(), quoted(&it))));
    frames::compute(rows, &columns, Some(condition))
}

/// These columns in these types. One that the rows lack is null.
pub fn conform(rows: RowStream, columns: &[Column]) -> Result<RowStream> {
    let given = rows.columns();
    if given == columns {
        return Ok(rows);
    }
    // Text converts to no list or struct, so their nulls take SQL.
    let nested = columns.iter().filter(|it| matches!(it.data_type, DataType::Other(_)) && !given.contains(it));
    let lacking = nested.filter(|it| type_of(&given, &it.name).is_none());
    let rows = set(rows, lacking.map(|it| (it.name.clone(), cast("NULL", &it.data_type))))?;
    let given = rows.names();
    let projected = columns.iter().map(|Column { name, data_type }| {
        let position =
            given.iter().position(|it| it == name).or_else(|| given.iter().position(|it| is_same_name(it, name)));
        let source = position.map_or(ValueSource::Constant(None), |it| ValueSource::Column(it as u32));
        ProjectedColumn { name: name.clone(), source, types: vec![data_type.clone()] }
    });
    rows::project(rows, &Vec::from_iter(projected), &exact())
}

/// Those of its columns that have these names, in this order.
pub fn pick(rows: RowStream, names: &[String]) -> Result<RowStream> {
    let given = rows.columns();
    conform(rows, &Vec::from_iter(names.iter().filter_map(|name| given.iter().find(|it| it.name == *name).cloned())))
}

/// Rows from JSON objects, whose fields are the columns.
pub fn rows_of(objects: &[Value], columns: &[Column]) -> Result<RowStream> {
    let row = |object: &Value| Value::from_iter(columns.iter().map(|it| object[&it.name].clone()));
    let text = Value::from_iter(objects.iter().map(row)).to_string();
    plugin_data::from_arrays(&text, columns.iter().map(|it| (it.name.clone(), it.data_type.clone())))
}

/// The one value of an aggregate over a frame.
pub fn aggregate<T: DeserializeOwned>(frame: &Frame, expression: &str) -> Result<Option<T>> {
    let found = frames::query(&format!("SELECT {expression} AS v FROM t"), &[("t", frame)])?;
    plugin_sdk::json::read(&found.rows()?.first::<Value>(1)?.pop().unwrap_or_default()["v"])
}

/// A row for a message, such as `id = 7, code = "A"`.
pub fn example(rows: RowStream) -> Result<String> {
    let row = rows.first::<serde_json::Map<String, Value>>(1)?.pop().unwrap_or_default();
    Ok(Vec::from_iter(row.iter().map(|(name, value)| format!("{name} = {:.80}", value.to_string()))).join(", "))
}

/// Such as `1 row` and `2 rows`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or_default();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_words_of_an_expression_leave_out_text_comments_and_functions() {
        let words = super::words("amount - coalesce(\"net price\", 1e3) || 'it''s a' -- note\n + größe /* x */");
        assert_eq!(words, ["amount", "net price", "größe"]);
    }
}
