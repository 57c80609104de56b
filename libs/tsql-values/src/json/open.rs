//! `OPENJSON`.

use super::path::{Path, Step, advanced};
use super::scan::{Item, Kind};
use super::{document_type, no_container, not_found, paths};
use crate::access::{Access, count};
use crate::convert::Cast;
use crate::library::{Call, rows};
use crate::{CollationName, Conversion, JsonColumn, Precedence, Result, SqlType, TableFunction, Value};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::rc::Rc;

pub(crate) fn open(call: &Call, schema: &[JsonColumn]) -> Result<TableFunction> {
    let (path, text) = (paths(call)?, SqlType::Text(document_type(call)));
    let readers = schema.iter().map(|column| Reader::new(call, column, text)).collect::<Result<Vec<_>>>()?;
    let key = SqlType::nvarchar(Some(4000), CollationName::JSON_KEYS).with_precedence(Precedence::Implicit);
    let columns = match schema {
        [] => {
            [("key", key), ("value", text), ("type", SqlType::TinyInt)].map(|(name, it)| (name.to_owned(), it)).into()
        }
        _ => schema.iter().map(|column| (column.name.clone(), column.data_type)).collect(),
    };
    let run = move |it: &[Value]| {
        let path = path(it)?;
        let Some(container) = container(&path, &it[0])? else { return Ok(Vec::new()) };
        let typed = |item| readers.iter().map(|reader| reader.read(item)).collect();
        let plain = |(index, (name, item)): (usize, (Option<Item>, Item))| {
            let key = name.and_then(|name| name.text()).unwrap_or_else(|| index.to_string());
            vec![key.into(), item.text().into(), count(item.kind as usize)]
        };
        match container.kind {
            _ if readers.is_empty() => rows(container.children()?.into_iter().enumerate().map(plain).map(Ok)),
            Kind::Object => Ok(vec![typed(container)?]),
            _ => rows(container.children()?.into_iter().map(|(_, item)| typed(item))),
        }
    };
    Ok(TableFunction { columns, run: Rc::new(run) })
}

fn container<'a>(path: &Path, document: &'a Value) -> Result<Option<Item<'a>>> {
    if !path.steps.iter().all(Step::is_single) {
        return Err(advanced("OpenJson with default schema"));
    }
    if document.is_null() {
        return Ok(None);
    }
    match path.select(document.text()).map_err(|error| error.with_state(4))?[..] {
        [item] if item.kind.is_container() => Ok(Some(item)),
        [] => path.lacking(|| not_found().with_state(3)).map(|()| None),
        _ => path
            .lacking(|| {
                error!(
                    13611,
                    "Value referenced by JSON path is not an array or object and cannot be opened with OPENJSON."
                )
            })
            .map(|()| None),
    }
}

/// One column of the `WITH` clause.
struct Reader {
    path: Path,
    as_json: bool,
    /// Such a column is read as Base64.
    is_binary: bool,
    cast: Cast,
}

impl Reader {
    fn new(call: &Call, column: &JsonColumn, text: SqlType) -> Result<Self> {
        let to = column.data_type;
        if column.as_json && !to.as_text().is_some_and(|text| text.is_unicode && text.length.is_none()) {
            return Err(error!(
                13618,
                "AS JSON option can be specified only for column of nvarchar(max) type in WITH clause."
            ));
        }
        let by_name = || Ok(Path { steps: vec![Step::Member(column.name.clone())], ..Path::default() });
        let path = column.path.as_deref().map_or_else(by_name, |path| Path::parse(path, false))?;
        let from = if to.is_binary() { SqlType::varbinary(None) } else { text };
        let cast = Cast::new(from, to, &Conversion::Explicit, None, call.settings)?;
        Ok(Self { path, as_json: column.as_json, is_binary: to.is_binary(), cast })
    }

    fn read(&self, item: Item) -> Result<Value> {
        let found = self.path.select_in(item)?;
        let text = if self.as_json { self.path.fragment(found)? } else { self.path.scalar(found, no_container)? };
        let invalid = |_| {
            error!(
                13612,
                "Cannot convert a string value found in the JSON text to binary value because it is not Base64 encoded."
            )
        };
        self.cast.apply(&match text {
            Some(text) if self.is_binary => STANDARD.decode(text).map_err(invalid)?.into(),
            text => text.into(),
        })
    }
}
