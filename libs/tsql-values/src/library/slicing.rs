//! Functions that measure a text or take a part of it.

use super::{Call, Entry, UTF8_ROOM, is_string, is_whole_or_decimal};
use crate::access::{Access, count, index};
use crate::inputs::by_characters;
use crate::like::letters;
use crate::text::{Encoding, split_at};
use crate::{Function, Result, SqlType, TextType, Value, lower};
use relational::Type;
use relational::plan::{Kernel, Unit};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("LEN", 1..=1, len),
    ("SUBSTRING", 2..=3, substring),
    ("LEFT", 2..=2, |call| end(call, true)),
    ("RIGHT", 2..=2, |call| end(call, false)),
    ("LTRIM", 1..=2, |call| trim(call, true, false)),
    ("RTRIM", 1..=2, |call| trim(call, false, true)),
    ("TRIM", 1..=2, |call| trim(call, true, true)),
    ("STUFF", 4..=4, stuff),
];

fn len(call: &Call) -> Result<Function> {
    let (kind, result) = (call.text(0), call.position(0));
    if call.data_type(0).is_binary() {
        let length = |bytes: &[u8]| bytes.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1);
        return Ok(call.as_given()?.strict(result, move |it| Ok(count(length(it[0].bytes())))));
    }
    let inputs = call.takes([SqlType::Text(kind)])?.native_by_code_points(kind, result, move |text| {
        lower::cast(lower::trim_end(text).through(Kernel::Length(Unit::CodePoints)), Type::Int64, result.physical())
    });
    Ok(inputs.by_characters(kind, result, |it| Ok(count(it[0].text().trim_end_matches(' ').chars().count()))))
}

/// The length that holds a part of the first argument, whose count of characters is the argument at `index`.
fn part_length(call: &Call, index: usize) -> Result<Option<usize>> {
    let (kind, wanted) = (call.text(0), call.literal(index));
    if wanted.is_some_and(|count| count < 0) {
        return Err(error!(536, "Invalid length parameter passed to the {} function.", call.title()).with_state(6));
    }
    let widest = match kind.encoding() {
        _ if !call.data_type(0).is_text() => 1,
        Encoding::Utf8 => UTF8_ROOM,
        Encoding::Utf16 if !kind.splits_pairs() => 2,
        _ => 1,
    };
    let needed = wanted.map(|count| crate::access::index(count).saturating_mul(widest));
    Ok(kind.length.map(|length| needed.unwrap_or(usize::MAX).clamp(1, length.into())))
}

fn not_negative(length: i64) -> Result<i64> {
    let invalid = || error!(537, "Invalid length parameter passed to the LEFT or SUBSTRING function.").with_state(2);
    if length < 0 { Err(invalid()) } else { Ok(length) }
}

/// The characters to skip and to take. What would come before the first still counts towards the length.
fn span(start: i64, length: Option<i64>) -> Result<(usize, usize)> {
    let (start, length) = (start.saturating_sub(1), length.map(not_negative).transpose()?);
    Ok((index(start), index(length.map_or(i64::MAX, |length| length.saturating_add(start.min(0))))))
}

fn substring(call: &Call) -> Result<Function> {
    let source = call.insist(0, is_string)?;
    call.require(1..3, |it| it.is_number() && it != SqlType::Bit)?;
    let (kind, length) = (call.text(0), part_length(call, 2)?);
    let mut inputs = call.takes([source, SqlType::BigInt, SqlType::BigInt])?;
    let wanted = |it: &[Value]| span(it[1].int(), it.get(2).map(Access::int));
    if source.is_binary() {
        return Ok(inputs.strict(SqlType::varbinary(length.map(|it| it as u16)), move |it| {
            let (skip, take) = wanted(it)?;
            Ok(Value::Bytes(it[0].bytes().iter().skip(skip).take(take).copied().collect()))
        }));
    }
    let result = SqlType::Text(kind.sized(length));
    if let Some(Ok((skip, take))) =
        call.constant(1).zip(call.constant(2)).map(|(start, length)| span(start, Some(length)))
    {
        inputs = inputs.native_by_code_points(kind, result, move |text| lower::substring(text, skip, take));
    }
    Ok(inputs.by_characters(kind, result, move |it| {
        let (skip, take) = wanted(it)?;
        Ok(split_at(split_at(it[0].text(), skip).1, take).0.into())
    }))
}

fn end(call: &Call, is_left: bool) -> Result<Function> {
    let kind = call.text(0);
    let result = SqlType::Text(kind.sized(part_length(call, 1)?));
    let mut inputs = call.takes([SqlType::Text(kind), call.position(0)])?;
    if let Some(take) = call.constant(1).filter(|take| is_left && *take >= 0) {
        inputs = inputs.native_by_code_points(kind, result, move |text| lower::substring(text, 0, index(take)));
    }
    Ok(inputs.by_characters(kind, result, move |it| match (it[0].text(), it[1].int()) {
        (text, take) if is_left => Ok(split_at(text, index(not_negative(take)?)).0.into()),
        (_, ..0) => Err(error!(536, "Invalid length parameter passed to the RIGHT function.").with_state(4)),
        (text, take) => Ok(split_at(text, text.chars().count().saturating_sub(index(take))).1.into()),
    }))
}

fn trim(call: &Call, start: bool, end: bool) -> Result<Function> {
    if start && end {
        call.require(0..2, is_string)?;
    }
    if call.operands.len() == 1 {
        let result = SqlType::Text(call.text(0));
        let inputs = call.takes([result])?.native(lower::exact(move |text| text.through(Kernel::Trim { start, end })));
        return Ok(inputs.strict(result, move |it| {
            let text = if start { it[0].text().trim_start_matches(' ') } else { it[0].text() };
            Ok(if end { text.trim_end_matches(' ') } else { text }.into())
        }));
    }
    call.require([1], |it| !it.is_max())?;
    let kind = call.collate(0..2)?;
    let result = SqlType::Text(kind.sized(call.text(0).length_in(kind.encoding())));
    Ok(call.takes([SqlType::Text(kind); 2])?.by_characters(kind, result, move |it| {
        let (text, unwanted) = (it[0].text(), letters(it[1].text(), kind.rules()));
        let letters = letters(text, kind.rules());
        let is_kept = |at: &usize| unwanted.iter().all(|(_, weight)| *weight != letters[*at].1);
        let offset = |at: usize| letters.get(at).map_or(text.len(), |(offset, _)| *offset);
        let Some(first) = (0..letters.len()).find(is_kept) else { return Ok("".into()) };
        let last = (0..letters.len()).rfind(is_kept).unwrap_or(first);
        Ok(text[if start { offset(first) } else { 0 }..if end { offset(last + 1) } else { text.len() }].into())
    }))
}

fn stuff(call: &Call) -> Result<Function> {
    call.require(1..3, is_whole_or_decimal)?;
    let kind = call.collate([0, 3])?;
    let [whole, added] = [0, 3].map(|index| call.text(index).length_in(kind.encoding()));
    let length = whole.zip(added).map(|(whole, added)| match call.literal(1).zip(call.literal(2)) {
        Some((start, removed)) => whole - index(removed).min((whole + 1).saturating_sub(index(start).max(1))) + added,
        None => usize::MAX,
    });
    // The characters to keep before the new ones, and to drop.
    let place = |it: &[Value], size: usize| {
        let is_valid =
            it[..3].iter().all(|it| !it.is_null()) && (1..=size as i64).contains(&it[1].int()) && it[2].int() >= 0;
        is_valid.then(|| (index(it[1].int() - 1), index(it[2].int())))
    };
    let takes = |data_type| call.takes([data_type, SqlType::BigInt, SqlType::BigInt, data_type]);
    if call.data_type(0).is_binary() && !call.data_type(3).is_text() {
        let length = length.map(|it| it.clamp(1, 8000));
        return Ok(takes(SqlType::varbinary(None))?.lenient(
            SqlType::varbinary(length.map(|it| it as u16)),
            move |it| {
                let Some((kept, dropped)) = place(it, it[0].bytes().len()) else { return Ok(Value::Null) };
                let (before, after) = it[0].bytes().split_at(kept);
                let mut bytes = [before, it[3].bytes(), after.get(dropped..).unwrap_or_default()].concat();
                bytes.truncate(length.unwrap_or(usize::MAX));
                crate::types::check_size(bytes.len()).map(|()| bytes.into())
            },
        ));
    }
    let result = SqlType::Text(TextType::sized(kind, length));
    let body = move |it: &[Value]| {
        let stuffed = place(it, it[0].text().chars().count()).map(|(kept, dropped)| {
            let (before, after) = split_at(it[0].text(), kept);
            [before, it[3].text(), split_at(after, dropped).1].concat()
        });
        Ok(stuffed.into())
    };
    Ok(takes(SqlType::Text(kind))?.lenient(result, by_characters(kind, result, body)))
}
