//! Regular expressions. Kusto's are those of the crate `regex`.

use crate::function::{Arguments, some};
use crate::{Error, Function, Result, Value};
use regex::Regex;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

const MAX_KEPT: usize = 64;

thread_local! {
    static KEPT: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

pub fn regex(pattern: &str) -> Result<Rc<Regex>> {
    KEPT.with_borrow_mut(|kept| {
        if let Some(known) = kept.get(pattern) {
            return Ok(known.clone());
        }
        if kept.len() >= MAX_KEPT {
            kept.clear();
        }
        let new = Regex::new(pattern).map_err(|error| {
            let reason = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            Error::semantic(format_args!("'{pattern}' is not a regular expression: {reason}"))
        })?;
        Ok(kept.entry(pattern.to_owned()).or_insert(Rc::new(new)).clone())
    })
}

pub const FUNCTIONS: &[Function] = &[
    Function::new("extract", "string long string -> string", |a| {
        some(a.check(regex(a.text(0)))?.captures(a.text(2))?.get(a.long(1)?.try_into().ok()?)?.as_str())
    }),
    Function::new("extract_all extractall", "string any string? -> dynamic", extract_all),
    Function::new("replace_regex", "string string string -> string", |a| replace(a, a.text(0), a.text(1), a.text(2))),
    Function::new("replace", "string string string -> string", |a| replace(a, a.text(2), a.text(0), a.text(1))),
    Function::new("trim_start", "string string -> string", |a| some(trim_start(a, a.text(1))?)),
    Function::new("trim_end", "string string -> string", |a| some(trim_end(a, a.text(1))?)),
    Function::new("trim", "string string -> string", |a| some(trim_end(a, trim_start(a, a.text(1))?)?)),
    Function::new("regex_quote", "string -> string", |a| some(regex::escape(a.text(0)))),
    Function::new("countof", "string string string? -> long", |a| match a.text_or(2, "normal") {
        "regex" => some(a.check(regex(a.text(1)))?.find_iter(a.text(0)).count()),
        "normal" => some(a.text(0).char_indices().filter(|it| a.text(0)[it.0..].starts_with(a.text(1))).count()),
        other => a.fail(format_args!("the kind '{other}' is neither 'normal' nor 'regex'")),
    }),
    Function::new("indexof_regex", "text string long? long? long? -> long", |a| {
        let (start, length) =
            (usize::try_from(a.long_or(2, 0)?).ok()?, Some(a.long_or(3, -1)?).filter(|it| *it >= -1)?);
        let text = String::from_iter(a.text(0).chars().skip(start).take(length.try_into().unwrap_or(usize::MAX)));
        let skipped = usize::try_from(a.long_or(4, 1)? - 1).ok()?;
        let found = a.check(regex(a.text(1)))?.find_iter(&text).nth(skipped).map(|it| it.start());
        some(found.map_or(-1, |place| (start + text[..place].chars().count()) as i64))
    }),
];

fn extract_all(arguments: &Arguments) -> Option<Value> {
    let (regex, text) = (arguments.check(regex(arguments.text(0)))?, arguments.text(arguments.values.len() - 1));
    let number = |group: &Value| match group.as_str() {
        Some(name) => regex.capture_names().position(|it| it == Some(name)),
        None => group.as_long()?.try_into().ok(),
    };
    let groups: Vec<usize> = match arguments.array(1) {
        Some(chosen) => chosen.iter().map(number).collect::<Option<_>>()?,
        None => (1..regex.captures_len()).collect(),
    };
    if groups.is_empty() {
        return arguments.fail("the regular expression needs a capturing group");
    }
    let found = regex.captures_iter(text).map(|captures| {
        let group = |index: &usize| Value::from(captures.get(*index).map_or("", |it| it.as_str()));
        if let [only] = &groups[..] { group(only) } else { Value::array(groups.iter().map(group)) }
    });
    Some(Vec::from_iter(found)).filter(|it| !it.is_empty()).map(Value::from)
}

/// `rewrite` names groups as `\1`.
fn replace(arguments: &Arguments, text: &str, pattern: &str, rewrite: &str) -> Option<Value> {
    let (mut template, mut rest) = (String::new(), rewrite.chars().peekable());
    while let Some(character) = rest.next() {
        match (character, rest.next_if(|it| character == '\\' && (it.is_ascii_digit() || *it == '\\'))) {
            (_, Some(group @ '0'..='9')) => template += &format!("${{{group}}}"),
            ('$', _) => template += "$$",
            _ => template.push(character),
        }
    }
    let (regex, mut added) = (arguments.check(regex(pattern))?, 0);
    let replaced = regex.replace_all(text, |captures: &regex::Captures| {
        let mut piece = String::new();
        if arguments.bytes(added).is_some() {
            captures.expand(&template, &mut piece);
        }
        added += piece.len() as i64;
        piece
    });
    some(replaced)
}

fn trim_start<'a>(arguments: &Arguments, text: &'a str) -> Option<&'a str> {
    let found = arguments.check(regex(&format!("^(?:{})", arguments.text(0))))?.find(text);
    Some(&text[found.map_or(0, |it| it.end())..])
}

fn trim_end<'a>(arguments: &Arguments, text: &'a str) -> Option<&'a str> {
    let found = arguments.check(regex(&format!("(?:{})$", arguments.text(0))))?.find(text);
    Some(&text[..found.map_or(text.len(), |it| it.start())])
}
