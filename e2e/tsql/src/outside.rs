//! Runs outside cases: a JSON object a line, with batches that set up an empty warehouse, a query and its last result.
//!
//! A cell is text, and is compared as a value of the column that the query gave.

use crate::cells::show;
use crate::records::first_error;
use crate::workspace::Workspace;
use crate::{Result, on_all_cores};
use relational::session::{Column, Event};
use relational::{Type, Value};

#[derive(serde::Deserialize)]
struct Case {
    id: String,
    topic: String,
    setup: Vec<String>,
    query: String,
    rows: Vec<Vec<Option<String>>>,
    ordered: bool,
    /// By default, a warehouse.
    edition: Option<String>,
}

/// Gives the failures, and prints the score.
pub fn run(file: &str, pattern: &str) -> Vec<String> {
    let read = || -> Result<Vec<Case>> {
        Ok(std::fs::read_to_string(file)?.lines().map(serde_json::from_str).collect::<serde_json::Result<_>>()?)
    };
    let mut cases = match read() {
        Ok(cases) => cases,
        Err(error) => return vec![format!("{file}: {error}")],
    };
    cases.retain(|it| it.id.contains(pattern) || it.topic.contains(pattern));
    let outcomes = cases.iter().zip(on_all_cores(&cases, |case| check(case).map(|()| Vec::new())));
    let failures = outcomes.filter_map(|(case, said)| Some(format!("{} ({}): {}", case.id, case.topic, said.first()?)));
    let failures: Vec<_> = failures.collect();
    eprintln!("{} of {} pass", cases.len() - failures.len(), cases.len());
    failures
}

fn check(case: &Case) -> Result<()> {
    let workspace = Workspace::new()?;
    workspace.add("test", case.edition.as_deref().unwrap_or("warehouse"))?;
    let (client, mut last) = (workspace.connect("test", None)?, None);
    for batch in case.setup.iter().chain([&case.query]) {
        let events = client.run(batch);
        first_error(&events).map_or(Ok(()), |it| Err(it.to_string()))?;
        last = None;
        for event in events {
            match (event, &mut last) {
                (Event::Columns(columns), _) => last = Some((columns, Vec::new())),
                (Event::Rows(rows), Some((_, all))) => all.extend(rows),
                _ => {}
            }
        }
    }
    let (columns, mut left) = last.ok_or("no result set")?;
    if left.len() != case.rows.len() {
        return Err(format!("expected {} rows, got {}", case.rows.len(), left.len()).into());
    }
    let ignores_padding = case.id.starts_with("docs/");
    for wanted in &case.rows {
        let fits = |row: &Vec<Value>| {
            let is_same = |((cell, column), value): ((&Option<String>, _), &Value)| match cell {
                Some(cell) => is_same(cell, column, value, ignores_padding),
                None => value.is_null(),
            };
            row.len() == wanted.len() && wanted.iter().zip(&columns).zip(row).all(is_same)
        };
        let Some(position) = left.iter().take(if case.ordered { 1 } else { usize::MAX }).position(fits) else {
            let first: Vec<_> = columns.iter().zip(&left[0]).map(|(it, value)| show(it, value)).collect();
            return Err(format!("expected {wanted:?}, got {first:?}").into());
        };
        left.remove(position);
    }
    Ok(())
}

fn is_same(cell: &str, column: &Column, value: &Value, ignores_padding: bool) -> bool {
    let shown = show(column, value);
    match (column.data_type, value) {
        (_, Value::Null) => false,
        (_, Value::Text(text)) if ignores_padding => cell.trim_end() == text.trim_end(),
        (_, Value::Text(text)) => cell == text,
        (_, Value::Float(value)) => {
            let tolerance = if f64::from(*value as f32) == *value { 1e-6 } else { 1e-12 };
            cell.trim().parse().is_ok_and(|it: f64| (it - value).abs() <= tolerance * it.abs().max(value.abs()))
        }
        (_, Value::Bytes(_)) => cell.trim_start_matches("0x").eq_ignore_ascii_case(shown.trim_start_matches("0x")),
        (Type::Date, _) => cell.trim() == shown,
        (Type::Time | Type::Timestamp | Type::OffsetTimestamp, _) => {
            let ((before, micros, after), given) = (split_moment(cell.trim()), split_moment(&shown));
            // A `datetime` is written to the millisecond.
            let slack = if micros % 1_000 == 0 && column.data_type != Type::Time { 999 } else { 0 };
            let is_same_second = before == given.0 || format!("{before} 00:00:00") == given.0;
            is_same_second && after == given.2 && micros.abs_diff(given.1) <= slack
        }
        _ => exact_number(cell.trim()).is_some_and(|it| Some(it) == exact_number(&shown)),
    }
}

/// Up to its seconds, its microseconds, and its offset.
fn split_moment(text: &str) -> (&str, u32, &str) {
    let (local, offset) = text.split_at(text.rfind(" +").or_else(|| text.rfind(" -")).unwrap_or(text.len()));
    let (whole, fraction) = local.split_once('.').unwrap_or((local, ""));
    (whole, format!("{fraction:0<6.6}").parse().unwrap_or(0), offset)
}

/// Its sign, its digits with no zeros at either end, and the power of ten of the last.
fn exact_number(text: &str) -> Option<(bool, String, i32)> {
    let (mantissa, exponent) = text.split_once(['E', 'e']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{}{fraction}", whole.trim_start_matches('-'));
    let kept = digits.trim_end_matches('0');
    let power = exponent.parse::<i32>().ok()? - fraction.len() as i32 + (digits.len() - kept.len()) as i32;
    let kept = kept.trim_start_matches('0');
    Some(if kept.is_empty() { (false, String::new(), 0) } else { (text.starts_with('-'), kept.into(), power) })
}
