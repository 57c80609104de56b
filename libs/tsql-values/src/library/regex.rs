//! Regular expressions, in RE2's syntax. They take no notice of a collation.

use super::{Call, Entry, numbered, rows};
use crate::access::{Access, Memo, count, index};
use crate::text::{Builder, split_at};
use crate::{CollationName, Function, Result, SqlError, SqlType, TableFunction, TextType, Value, json};
use regex_lite::{Captures, Regex, RegexBuilder};
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("REGEXP_LIKE", 2..=3, |call| {
        resolve(call, "ttf", SqlType::Bit, |regex, it| Ok(regex.is_match(it[0].text()).into()))
    }),
    ("REGEXP_COUNT", 2..=4, |call| {
        resolve(call, "ttsf", SqlType::Int, |regex, it| Ok(count(regex.find_iter(from_start(it, 2).1).count())))
    }),
    ("REGEXP_INSTR", 2..=7, position),
    ("REGEXP_SUBSTR", 2..=6, |call| {
        resolve(call, "ttsofg", SqlType::Text(call.text(0)), |regex, it| {
            Ok(group(regex, it, 5).map(|found| found.as_str()).into())
        })
    }),
    ("REGEXP_REPLACE", 2..=6, replace),
];

/// Checks a call's arguments, and compiles its pattern once for each change of it.
struct Compiler {
    /// A letter for each argument: `t`ext, `f`lags, or a number (see `check`).
    layout: &'static str,
    function: String,
    memo: Memo<Regex>,
}

impl Compiler {
    fn new(call: &Call, layout: &'static str) -> Result<Self> {
        call.require([1], |it| !it.is_max())?;
        for (index, letter) in layout.chars().enumerate() {
            call.require([index], if matches!(letter, 't' | 'f') { SqlType::is_text } else { SqlType::is_integer })?;
        }
        Ok(Self { layout, function: call.name.to_owned(), memo: Memo::new() })
    }

    fn check(&self, letter: char, value: i64) -> Result<()> {
        let (name, allowed) = match letter {
            's' => ("START", 1..=i64::MAX),
            'o' => ("OCCURRENCE", 1..=i64::MAX),
            'a' => ("OCCURRENCE", 0..=i64::MAX),
            'g' => ("GROUP", 0..=i64::MAX),
            'r' => ("RETURN_OPTION", 0..=1),
            _ => return Ok(()),
        };
        let (least, function) = (allowed.start(), &self.function);
        let invalid = || {
            error!(
                19301,
                "'{name}' value should be greater than or equal to {least} but '{value}' is provided in '{function}' \
                 function."
            )
        };
        if allowed.contains(&value) { Ok(()) } else { Err(invalid()) }
    }

    fn regex(&self, values: &[Value]) -> Result<Rc<Regex>> {
        self.layout.chars().zip(values).try_for_each(|(letter, value)| self.check(letter, value.int()))?;
        let flags = self.layout.find('f').and_then(|at| values.get(at)).map_or("", Access::text);
        self.memo.get(&[values[1].clone(), flags.into()], || compile(values[1].text(), flags))
    }
}

fn compile(pattern: &str, flags: &str) -> Result<Regex> {
    if !flags.chars().all(|flag| "cims".contains(flag)) {
        return Err(error!(
            19303,
            "Invalid flag provided. '{flags}' are not valid flags. Only {{c,i,s,m}} flags are valid."
        ));
    }
    let ignores_case = flags.rfind('i') > flags.rfind('c');
    if (ignores_case || pattern.contains("(?i"))
        && pattern.chars().any(|it| !it.is_ascii() && (it.is_lowercase() || it.is_uppercase()))
    {
        return Err(SqlError::unsupported("A regular expression that ignores the case of letters beyond ASCII"));
    }
    let mut builder = RegexBuilder::new(pattern);
    builder.case_insensitive(ignores_case).multi_line(flags.contains('m')).dot_matches_new_line(flags.contains('s'));
    builder.build().map_err(|reason| match ["\\p", "\\P", "\\Q", "\\C"].into_iter().find(|it| pattern.contains(it)) {
        Some(escape) => SqlError::unsupported(format_args!("{escape} in a regular expression")),
        None => error!(
            19300,
            "An invalid Pattern '{pattern}' was provided. Error '{reason}' occurred during evaluation of the Pattern."
        ),
    })
}

fn resolve(
    call: &Call,
    layout: &'static str,
    result: SqlType,
    body: impl Fn(&Regex, &[Value]) -> Result<Value> + 'static,
) -> Result<Function> {
    let compiler = Compiler::new(call, layout)?;
    let types = call.types().map(|it| if it.is_integer() { SqlType::Int } else { it });
    Ok(call.takes(types)?.strict(result, move |it| body(&*compiler.regex(it)?, it)))
}

fn number(values: &[Value], at: usize, default: usize) -> usize {
    values.get(at).map_or(default, |value| index(value.int()))
}

/// The text before and from the position in the argument `at`.
fn from_start(values: &[Value], at: usize) -> (&str, &str) {
    split_at(values[0].text(), number(values, at, 1) - 1)
}

/// Of the match that the third and fourth arguments choose, the group that the argument `at` does.
fn group<'a>(regex: &Regex, values: &'a [Value], at: usize) -> Option<regex_lite::Match<'a>> {
    regex.captures_iter(from_start(values, 2).1).nth(number(values, 3, 1) - 1)?.get(number(values, at, 0))
}

fn position(call: &Call) -> Result<Function> {
    resolve(call, "ttsorfg", SqlType::Int, |regex, it| {
        let offset = group(regex, it, 6).map(|found| if number(it, 4, 0) == 0 { found.start() } else { found.end() });
        Ok(count(
            offset.map_or(0, |offset| it[0].text()[..from_start(it, 2).0.len() + offset].encode_utf16().count() + 1),
        ))
    })
}

fn replace(call: &Call) -> Result<Function> {
    let result = call.widest(call.text(0), 0);
    resolve(call, "tttsaf", SqlType::Text(result), move |regex, it| {
        let ((before, text), wanted) = (from_start(it, 3), number(it, 4, 0));
        let (mut out, mut done) = (Builder::new(result), 0);
        out.push(before);
        for found in
            regex.captures_iter(text).skip(wanted.saturating_sub(1)).take(if wanted == 0 { usize::MAX } else { 1 })
        {
            let range = found.get(0).map_or(done..done, |whole| whole.range());
            if !out.push(&text[std::mem::replace(&mut done, range.end)..range.start]) {
                break;
            }
            expand(it.get(2).map_or("", Access::text), &found, &mut out);
        }
        out.push(&text[done..]);
        result.finish(result.encoding().admit(&out.into_text()).into_owned())
    })
}

/// `\1` to `\9` stand for groups.
fn expand(mut replacement: &str, found: &Captures, out: &mut Builder) {
    while let Some((plain, rest)) = replacement.split_once('\\') {
        let (text, used) = match rest.bytes().next() {
            Some(digit @ b'1'..=b'9') => (found.get(usize::from(digit - b'0')).map_or("", |it| it.as_str()), 1),
            next => ("\\", usize::from(next == Some(b'\\'))),
        };
        _ = out.push(plain) && out.push(text);
        replacement = &rest[used..];
    }
    out.push(replacement);
}

fn table(
    call: &Call,
    columns: &[(&str, SqlType)],
    body: fn(&Regex, &str) -> Result<Vec<Vec<Value>>>,
) -> Result<TableFunction> {
    let compiler = Compiler::new(call, "ttf")?;
    let run = move |it: &[Value]| {
        if it.iter().any(Value::is_null) { Ok(Vec::new()) } else { body(&*compiler.regex(it)?, it[0].text()) }
    };
    Ok(TableFunction {
        columns: columns.iter().map(|(name, it)| ((*name).to_owned(), *it)).collect(),
        run: Rc::new(run),
    })
}

pub(super) fn matches(call: &Call) -> Result<TableFunction> {
    let columns = [
        ("match_id", SqlType::BigInt),
        ("start_position", SqlType::Int),
        ("end_position", SqlType::Int),
        ("match_value", SqlType::Text(call.text(0))),
        ("substring_matches", SqlType::varchar(None, CollationName::BINARY)),
    ];
    table(call, &columns, |regex, text| {
        let (length, mut counted) = (text.chars().count(), (0, 0));
        let row = |(found, id): (Captures, usize)| {
            let whole = found.get(0)?;
            counted = (whole.start(), counted.1 + text[counted.0..whole.start()].chars().count());
            let place = |it: regex_lite::Match| {
                (counted.1 + text[counted.0..it.start()].chars().count() + 1, it.as_str().chars().count())
            };
            let describe = |group: Option<regex_lite::Match>| match group.map(|it| (it.as_str(), place(it))) {
                None => r#"{"value":null,"start":null,"length":null}"#.to_owned(),
                Some((value, (start, length))) => {
                    let mut out = Builder::new(TextType::new(None, false, CollationName::BINARY));
                    json::escape(value, &mut out);
                    format!(r#"{{"value":"{}","start":{start},"length":{length}}}"#, out.into_text())
                }
            };
            let groups: Vec<String> = found.iter().skip(usize::from(found.len() > 1)).map(describe).collect();
            let (start, size) = place(whole);
            let [start, end] = [start, start + size.max(1) - 1].map(|at| count(at.min(length)));
            Some(vec![count(id), start, end, whole.as_str().into(), format!("[{}]", groups.join(",")).into()])
        };
        rows(regex.captures_iter(text).zip(1..).filter_map(row).map(Ok))
    })
}

pub(super) fn split(call: &Call) -> Result<TableFunction> {
    table(call, &[("value", SqlType::Text(call.text(0))), ("ordinal", SqlType::BigInt)], |regex, text| {
        let (mut parts, mut done) = (Vec::new(), 0);
        for found in regex.find_iter(text) {
            // An empty match parts only what has something on both sides.
            if !found.is_empty() || (found.start() > done && found.start() < text.len()) {
                parts.push(&text[std::mem::replace(&mut done, found.end())..found.start()]);
            }
        }
        numbered(parts.into_iter().chain([&text[done..]]), 2)
    })
}
