//! Compares files by meaning: the layout and key order of JSON, the encoding and the ends of lines do not count.

use crate::{File, PLATFORM};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet};

/// Of a value that a difference quotes.
const SHOWN_CHARACTERS: usize = 120;

#[derive(PartialEq)]
enum Meaning<'a> {
    Json(Value),
    Text(String),
    Bytes(&'a [u8]),
}

/// UTF-8, or UTF-16 with a byte order mark.
pub(crate) fn text(content: &[u8]) -> Option<String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit))).ok()
    };
    match content {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).ok().map(str::to_owned),
    }
}

fn meanings(files: &[File]) -> BTreeMap<&str, Meaning<'_>> {
    fn meaning(content: &[u8]) -> Meaning<'_> {
        let Some(text) = text(content) else { return Meaning::Bytes(content) };
        match serde_json::from_str::<Value>(&text) {
            Ok(mut value) if value.is_object() || value.is_array() => {
                value.sort_all_objects();
                Meaning::Json(value)
            }
            _ => Meaning::Text(text.replace("\r\n", "\n").trim_end_matches('\n').to_owned()),
        }
    }
    files.iter().filter(|it| it.0 != PLATFORM).map(|(path, content)| (path.as_str(), meaning(content))).collect()
}

/// `labels` stand for `.platform`: whatever else of the item is to count.
pub fn digest(labels: &[&str], files: &[File]) -> String {
    let mut hash = Sha256::new_with_prefix(format!("{labels:?}"));
    for (path, meaning) in meanings(files) {
        let content = match meaning {
            Meaning::Json(value) => value.to_string().into_bytes(),
            Meaning::Text(text) => text.into_bytes(),
            Meaning::Bytes(bytes) => bytes.to_vec(),
        };
        hash.update(format!("{path}\0{}\0", content.len()));
        hash.update(content);
    }
    hex::encode(&hash.finalize()[..16])
}

/// Of a whole item. `folders` are the workspace's, outermost first.
pub fn item_digest(name: &str, description: &str, folders: &[String], files: &[File]) -> String {
    digest(&[name, description, &folders.join("/")], files)
}

/// One line for each, which starts with the file's path.
pub fn differences(old: &[File], new: &[File]) -> Vec<String> {
    let (old, new, mut lines) = (meanings(old), meanings(new), Vec::new());
    for path in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        match (old.get(path), new.get(path)) {
            (old, new) if old == new => {}
            (None, _) => lines.push(format!("{path}: added")),
            (_, None) => lines.push(format!("{path}: removed")),
            (Some(Meaning::Json(old)), Some(Meaning::Json(new))) => {
                compare_values(&format!("{path}: "), Some(old), Some(new), &mut lines);
            }
            (Some(Meaning::Text(old)), Some(Meaning::Text(new))) => lines.push(compare_lines(path, old, new)),
            _ => lines.push(format!("{path}: changed")),
        }
    }
    lines
}

fn compare_values(place: &str, old: Option<&Value>, new: Option<&Value>, lines: &mut Vec<String>) {
    match (old, new) {
        _ if old == new => {}
        (Some(old), Some(new)) if old.is_array() == new.is_array() && is_container(old) && is_container(new) => {
            let (old, new, before) = (members(old), members(new), lines.len());
            for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                compare_values(&format!("{place}{key}"), old.get(key).copied(), new.get(key).copied(), lines);
            }
            if lines.len() == before {
                lines.push(format!("{place}: in another order"));
            }
        }
        (None, Some(new)) => lines.push(format!("{place}: added {}", shown(&new.to_string()))),
        (Some(_), None) => lines.push(format!("{place}: removed")),
        _ => {
            let [old, new] = [old, new].map(|it| shown(&it.map(Value::to_string).unwrap_or_default()));
            lines.push(format!("{place}: {old} -> {new}"));
        }
    }
}

fn is_container(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

/// The elements of an array go by their names, if each has its own.
fn members(value: &Value) -> BTreeMap<String, &Value> {
    let Value::Array(elements) = value else {
        return value.as_object().into_iter().flatten().map(|(key, it)| (format!(".{key}"), it)).collect();
    };
    let named = BTreeMap::from_iter(elements.iter().filter_map(|it| Some((format!("[{}]", it["name"].as_str()?), it))));
    match named.len() == elements.len() {
        true => named,
        false => elements.iter().enumerate().map(|(index, it)| (format!("[{index}]"), it)).collect(),
    }
}

fn compare_lines(path: &str, old: &str, new: &str) -> String {
    let same = old.split('\n').zip(new.split('\n')).take_while(|(old, new)| old == new).count();
    let [old, new] =
        [old, new].map(|it| it.split('\n').nth(same).map_or("the end".into(), |it| shown(&format!("{it:?}"))));
    format!("{path}: from line {}: {old} -> {new}", same + 1)
}

fn shown(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
