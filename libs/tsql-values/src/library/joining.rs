//! Functions that make a longer text of shorter ones.

use super::{Call, Entry};
use crate::access::{Access, index};
use crate::operator::{join_natively, printed_length};
use crate::text::Builder;
use crate::unify::blend;
use crate::{Function, Nulls, Result, SqlType, TextType, lower};
use relational::plan::Expr;
use std::iter::{repeat, repeat_n};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("CONCAT", 2..=254, concat),
    ("CONCAT_WS", 3..=254, concat_with),
    ("REPLICATE", 2..=2, replicate),
    ("SPACE", 1..=1, space),
];

/// The type that holds all the arguments, if the first comes this many times.
fn joined(call: &Call, firsts: usize) -> Result<TextType> {
    let kind = blend(call.settings.text(), call.types(), &call.title())?;
    let size = |it: SqlType| match it {
        SqlType::Null => Some(0),
        SqlType::Text(text) => text.length_in(kind.encoding()),
        SqlType::Binary { .. } => printed_length(it).map(|bytes| bytes.div_ceil(kind.unit_bytes())),
        _ => printed_length(it),
    };
    Ok(kind.sized(call.types().chain(repeat_n(call.data_type(0), firsts - 1)).map(size).sum()))
}

fn concat(call: &Call) -> Result<Function> {
    let result = joined(call, 1)?;
    let native =
        join_natively(&call.types().collect::<Vec<_>>(), result, |it| Expr::Coalesce(vec![it, lower::text("")]));
    let inputs = call.takes(repeat(SqlType::Text(result.varying(None))))?.native(Some(native));
    let function = inputs.lenient(SqlType::Text(result), move |it| {
        let mut out = Builder::new(result);
        _ = it.iter().all(|value| out.push(value.text()));
        result.finish(out.into_text())
    });
    Ok(function.with_nulls(Nulls::Never))
}

fn concat_with(call: &Call) -> Result<Function> {
    let result = joined(call, call.operands.len() - 2)?;
    let function = call.takes(repeat(SqlType::Text(result.varying(None))))?.lenient(SqlType::Text(result), move |it| {
        let mut out = Builder::new(result);
        let mut parts =
            it[1..].iter().filter(|value| !value.is_null()).zip([""].into_iter().chain(repeat(it[0].text())));
        _ = parts.all(|(value, separator)| out.push(separator) && out.push(value.text()));
        result.finish(out.into_text())
    });
    Ok(function.with_nulls(Nulls::Never))
}

fn replicate(call: &Call) -> Result<Function> {
    let kind = call.text(0);
    let length = kind.length.map(|length| match call.literal(1) {
        Some(..=0) => 2 / kind.unit_bytes(),
        times => index(times.unwrap_or(i64::MAX)).saturating_mul(length.into()),
    });
    let result = kind.sized(length);
    Ok(call.takes([SqlType::Text(kind), call.position(0)])?.strict(SqlType::Text(result), move |it| {
        let (text, size, times) = (it[0].text(), kind.encoding().size(it[0].text()), index(it[1].int()));
        if result.length.is_none() {
            result.check_size(size.saturating_mul(times))?;
        }
        // Only whole copies are kept.
        Ok((it[1].int() >= 0).then(|| text.repeat(times.min(result.capacity() / size.max(1)))).into())
    }))
}

fn space(call: &Call) -> Result<Function> {
    let result = call.varchar(None).sized(Some(index(call.literal(0).unwrap_or(i64::MAX))));
    let spaces = |count: i64| (count >= 0).then(|| " ".repeat(index(count).min(8000)));
    Ok(call.takes([SqlType::Int])?.strict(SqlType::Text(result), move |it| Ok(spaces(it[0].int()).into())))
}
