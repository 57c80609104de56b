//! `JSON_MODIFY`. It edits the text, so that everything else stays as it was written.

use super::path::{Path, Step, advanced};
use super::scan::{Item, Kind};
use super::{document_type, not_found, paths, write};
use crate::access::Access;
use crate::library::Call;
use crate::text::Builder;
use crate::{Function, Result, SqlType, TextType, Value};
use std::ops::Range;

pub(super) fn modify(call: &Call) -> Result<Function> {
    call.require([2], |it| it.is_text() || (it.is_number() && !it.is_money()))?;
    let (path, result, operand) = (paths(call)?, document_type(call), call.operands[2].clone());
    let function = call.as_given()?.lenient(SqlType::Text(result), move |it| {
        let (path, mut text) = (path(it)?, it[0].text().to_owned());
        if it[0].is_null() {
            return Ok(Value::Null);
        }
        if let Some((range, new)) =
            edit(&path, &text, &write::written(&operand, &it[2], result)?, it[2].is_null(), result)?
        {
            text.replace_range(range, &new);
        }
        result.finish(text)
    });
    Ok(Function { is_json: true, ..function })
}

/// Which bytes to replace, and with what.
fn edit(
    path: &Path,
    text: &str,
    value: &str,
    is_null: bool,
    result: TextType,
) -> Result<Option<(Range<usize>, String)>> {
    if !path.steps.iter().all(Step::is_single) {
        return Err(advanced("JsonModify"));
    }
    Path::default().select(text)?;
    let nothing = || path.lacking(|| not_found().with_state(2)).map(|()| None);
    if path.appends
        && let [target] = path.select(text)?[..]
    {
        return match target.kind {
            Kind::Array => add(target, value).map(Some),
            _ => path.lacking(|| error!(13621, "Array cannot be found in the specified JSON path.")).map(|()| None),
        };
    }
    let unusable = || error!(13619, "Unsupported JSON path found in argument 2 of JSON_MODIFY.");
    let (last, leading) = path.steps.split_last().ok_or_else(unusable)?;
    let parents = Path { steps: leading.to_vec(), ..Path::default() }.select(text)?;
    let Some(parent) = parents.into_iter().find(|parent| parent.kind.is_container()) else { return nothing() };
    let children = parent.children()?;
    let place = |range: Range<usize>| parent.start + range.start..parent.start + range.end;
    match (children.iter().enumerate().find(|(index, (name, _))| last.takes(*name, *index)), last) {
        (Some((index, (Some(name), old))), _) if is_null && !path.is_strict => {
            // The comma before it goes too, or for the first member the one after.
            let comma_after = |at: usize| parent.raw[at..].find(',').map(|offset| at + offset);
            let range = match index.checked_sub(1) {
                Some(previous) => comma_after(children[previous].1.end()).unwrap_or(name.start)..old.end(),
                None => name.start..comma_after(old.end()).map_or(old.end(), |comma| comma + 1),
            };
            Ok(Some((place(range), String::new())))
        }
        (Some((_, (_, old))), _) => Ok(Some((place(old.start..old.end()), value.to_owned()))),
        (None, Step::Member(name)) if parent.kind == Kind::Object && !path.is_strict && (path.appends || !is_null) => {
            let mut member = Builder::new(result);
            write::quote(name, &mut member);
            member.push(&if path.appends { format!(":[{value}]") } else { format!(":{value}") });
            add(parent, &member.into_text()).map(Some)
        }
        (None, _) => nothing(),
    }
}

/// As the last child.
fn add(container: Item, child: &str) -> Result<(Range<usize>, String)> {
    let (end, comma) = (container.end() - 1, if container.children()?.is_empty() { "" } else { "," });
    Ok((end..end, [comma, child].concat()))
}
