//! Functions that look for one text in another, under a collation.

use super::{Call, Entry, is_string, is_whole_or_decimal, numbered};
use crate::access::{Access, Memo, count, index};
use crate::like::{Pattern, letters};
use crate::text::{Builder, split_at};
use crate::{Function, Result, SqlType, TableFunction, Value};
use relational::collation::{Collation, Weight};
use std::ops::Range;
use std::rc::Rc;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("CHARINDEX", 2..=3, find),
    ("PATINDEX", 2..=2, find_pattern),
    ("REPLACE", 3..=3, replace),
    ("TRANSLATE", 3..=3, translate),
];

/// Visits the bytes of each match, none overlapping, for as long as `visit` gives true.
fn search(text: &str, wanted: &str, rules: Collation, mut visit: impl FnMut(Range<usize>) -> bool) {
    let mut plainly = |text: &str, wanted: &str| {
        _ = !wanted.is_empty() && text.match_indices(wanted).all(|(at, found)| visit(at..at + found.len()));
    };
    let is_plain = |text: &str| text.bytes().all(|byte| matches!(byte, 1..128));
    match rules {
        Collation::Binary => return plainly(text, wanted),
        _ if !is_plain(text) || !is_plain(wanted) => {}
        Collation::Linguistic { ignores_case: false, .. } => return plainly(text, wanted),
        Collation::Linguistic { .. } => return plainly(&text.to_ascii_lowercase(), &wanted.to_ascii_lowercase()),
    }
    let weigh = |text: &str| {
        let mut all: (Vec<usize>, Vec<Weight>) = Default::default();
        rules.weigh(text, |offset, weight| all.extend([(offset, weight)]));
        all
    };
    let ((mut offsets, weights), (_, wanted)) = (weigh(text), weigh(wanted));
    offsets.push(text.len());
    // No match starts or ends between the letters of `æ`.
    let is_edge = |at: usize| at == 0 || offsets[at - 1] != offsets[at];
    let mut at = 0;
    while !wanted.is_empty() && at + wanted.len() <= weights.len() {
        let end = at + wanted.len();
        let is_match = weights[at..end] == wanted && is_edge(at) && is_edge(end);
        if is_match && !visit(offsets[at]..offsets[end]) {
            return;
        }
        at = if is_match { end } else { at + 1 };
    }
}

fn find(call: &Call) -> Result<Function> {
    call.require([0], is_string)?;
    call.require([2], is_whole_or_decimal)?;
    let result = call.position(1);
    let skipped = |it: &[Value]| index(it.get(2).map_or(0, |start| start.int().saturating_sub(1)));
    if call.data_type(0).is_binary() {
        return Ok(call.takes([SqlType::varbinary(None), SqlType::varbinary(None), result])?.strict(
            result,
            move |it| {
                let mut windows = it[1].bytes().windows(it[0].bytes().len().max(1)).enumerate().skip(skipped(it));
                Ok(count(windows.find(|(_, window)| *window == it[0].bytes()).map_or(0, |(at, _)| at + 1)))
            },
        ));
    }
    let kind = call.collate(0..2)?;
    Ok(call.takes([SqlType::Text(kind), SqlType::Text(kind), result])?.by_characters(kind, result, move |it| {
        let (text, mut position) = (split_at(it[1].text(), skipped(it)).1, 0);
        search(text, it[0].text(), kind.rules(), |found| {
            position = skipped(it) + text[..found.start].chars().count() + 1;
            false
        });
        Ok(count(position))
    }))
}

fn find_pattern(call: &Call) -> Result<Function> {
    call.insist(1, SqlType::is_text)?;
    let (kind, memo) = (call.collate(0..2)?, Memo::new());
    Ok(call.takes([SqlType::Text(kind); 2])?.by_characters(kind, call.position(1), move |it| {
        let (pattern, text) = (memo.get(&it[..1], || Pattern::new(it[0].text(), None, kind))?, it[1].text());
        Ok(count(pattern.find(text).map_or(0, |at| text[..at].chars().count() + 1)))
    }))
}

fn replace(call: &Call) -> Result<Function> {
    let kind = call.collate(0..3)?;
    let result = call.widest(kind, 0);
    Ok(call.takes([SqlType::Text(kind); 3])?.by_characters(kind, SqlType::Text(result), move |it| {
        let (text, mut out, mut done) = (it[0].text(), Builder::new(result), 0);
        search(text, it[1].text(), kind.rules(), |found| {
            out.push(&text[std::mem::replace(&mut done, found.end)..found.start]) && out.push(it[2].text())
        });
        out.push(&text[done..]);
        Ok(out.into_text().into())
    }))
}

fn translate(call: &Call) -> Result<Function> {
    call.require(1..3, is_string)?;
    let (kind, memo) = (call.collate(0..3)?, Memo::new());
    let weigh = move |character: char| {
        let weights = letters(character.encode_utf8(&mut [0; 4]), kind.rules());
        weights.first().map(|(_, weight)| *weight)
    };
    Ok(call.takes([SqlType::Text(kind); 3])?.by_characters(kind, SqlType::Text(call.widest(kind, 0)), move |it| {
        let pairs = memo.get(&it[1..], || {
            let (from, to) = (it[1].text().chars(), it[2].text().chars());
            if from.clone().count() != to.clone().count() {
                return Err(error!(
                    9828,
                    "The second and third arguments of the TRANSLATE built-in function must contain an equal number \
                     of characters."
                ));
            }
            // The first of two alike wins.
            Ok(from.rev().map(weigh).zip(to.rev()).collect::<std::collections::BTreeMap<_, _>>())
        })?;
        Ok(Value::Text(it[0].text().chars().map(|it| pairs.get(&weigh(it)).copied().unwrap_or(it)).collect()))
    }))
}

pub(super) fn split(call: &Call) -> Result<TableFunction> {
    call.require(0..2, SqlType::is_text)?;
    call.require([2], |it| it.is_integer() || it == SqlType::Bit)?;
    let kind = call.collate(0..2)?;
    let mut columns = vec![("value".to_owned(), SqlType::Text(kind.sized(call.text(0).length_in(kind.encoding()))))];
    match call.operands.get(2).map(|operand| operand.constant.as_ref().map(Access::int)) {
        None | Some(Some(0)) => {}
        Some(Some(1)) => columns.push(("ordinal".to_owned(), SqlType::BigInt)),
        Some(Some(other)) => {
            return Err(error!(4199, "Argument value {other} is invalid for argument 3 of string_split function."));
        }
        Some(None) => {
            return Err(error!(
                8748,
                "The enable_ordinal argument for string_split only supports constant values (not variables or columns)."
            ));
        }
    }
    let width = columns.len();
    let run = move |it: &[Value]| {
        let (text, separator) = (it[0].text(), it[1].text());
        if separator.chars().count() != 1 {
            return Err(
                error!(214, "Procedure expects parameter 'separator' of type 'nchar(1)/nvarchar(1)'.").with_state(11)
            );
        }
        let (mut parts, mut done) = (Vec::new(), 0);
        search(text, separator, kind.rules(), |found| {
            parts.push(&text[std::mem::replace(&mut done, found.end)..found.start]);
            true
        });
        parts.extend((!it[0].is_null()).then_some(&text[done..]));
        numbered(parts, width)
    };
    Ok(TableFunction { columns, run: Rc::new(run) })
}
