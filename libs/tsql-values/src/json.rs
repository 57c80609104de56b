//! The JSON functions. They work on the text itself, and read no more of it than they need, as SQL Server does.

mod modify;
mod open;
mod path;
mod scan;
mod write;

pub(crate) use open::open;
pub(crate) use write::escape;
pub use write::json_text;

use crate::access::{Access, Memo};
use crate::library::{Call, Entry};
use crate::text::Encoding;
use crate::{Function, Result, SqlError, SqlType, TextType, Value};
use path::Path;
use scan::{Item, Kind, Scanner};

pub(crate) const FUNCTIONS: &[Entry] = &[
    ("ISJSON", 1..=2, is_json),
    ("JSON_VALUE", 2..=2, |call| selecting(call, SqlType::Text(document_type(call).varying(Some(4000))), value)),
    ("JSON_QUERY", 1..=2, |call| {
        let length = call.text(0).length.filter(|length| *length <= 4000).map(|_| 4000);
        let result = SqlType::Text(document_type(call).varying(length));
        Ok(Function {
            is_json: true,
            ..selecting(call, result, |path, text| Ok(path.fragment(path.select(text)?)?.into()))?
        })
    }),
    ("JSON_PATH_EXISTS", 2..=2, |call| selecting(call, SqlType::Int, exists)),
    ("JSON_MODIFY", 3..=3, modify::modify),
    ("JSON_OBJECT", 0..=1024, |call| write::container(call, true)),
    ("JSON_ARRAY", 0..=1024, |call| write::container(call, false)),
];

/// `nvarchar(max)`, in the collation of the first argument.
fn document_type(call: &Call) -> TextType {
    TextType { is_unicode: true, ..call.text(0).varying(None) }
}

/// Compiles the second argument, which is `$` if it is left out.
fn paths(call: &Call) -> Result<impl Fn(&[Value]) -> Result<std::rc::Rc<Path>> + use<>> {
    call.require([0], SqlType::is_text)?;
    if call.operands.len() > 1 {
        call.insist(1, SqlType::is_text)?;
    }
    let (memo, null, may_append) =
        (Memo::new(), crate::error::bad_argument(SqlType::Null, 1, call.name), call.name == "JSON_MODIFY");
    Ok(move |values: &[Value]| match values.get(1) {
        Some(Value::Null) => Err(null.clone().with_state(8)),
        path => {
            memo.get(values.get(1..2).unwrap_or_default(), || Path::parse(path.map_or("$", Access::text), may_append))
        }
    })
}

fn selecting(call: &Call, result: SqlType, body: fn(&Path, &str) -> Result<Value>) -> Result<Function> {
    let path = paths(call)?;
    Ok(call.as_given()?.lenient(result, move |it| {
        let path = path(it)?;
        if it[0].is_null() { Ok(Value::Null) } else { body(&path, it[0].text()) }
    }))
}

fn value(path: &Path, text: &str) -> Result<Value> {
    match path.scalar(path.select(text)?, || {
        error!(13623, "Scalar value cannot be found in the specified JSON path.").with_state(2)
    })? {
        Some(text) if Encoding::Utf16.size(&text) > 4000 => path
            .lacking(|| error!(13625, "String value in the specified JSON path would be truncated."))
            .map(|()| Value::Null),
        text => Ok(text.into()),
    }
}

/// The kind of a whole document, or none if it is malformed. One that is nested too deeply is an error.
fn kind_of(text: &str) -> Result<Option<Kind>> {
    let mut scanner = Scanner::new(text);
    match scanner.item().and_then(|item| scanner.end().map(|()| item)) {
        Ok(Item { kind, .. }) => Ok(Some(kind)),
        Err(error) if error.number() == scan::MALFORMED => Ok(None),
        Err(error) => Err(error),
    }
}

fn exists(path: &Path, text: &str) -> Result<Value> {
    Ok(i32::from(kind_of(text)?.is_some_and(Kind::is_container) && !path.select(text)?.is_empty()).into())
}

fn is_json(call: &Call) -> Result<Function> {
    call.require([0], SqlType::is_text)?;
    let word = call.operands.get(1).map(|it| it.constant_text().unwrap_or_default());
    let accepts: fn(Kind) -> bool = match word.map(str::to_ascii_uppercase).as_deref() {
        None => Kind::is_container,
        Some("VALUE") => |_| true,
        Some("OBJECT") => |kind| kind == Kind::Object,
        Some("ARRAY") => |kind| kind == Kind::Array,
        Some("SCALAR") => |kind| matches!(kind, Kind::String | Kind::Number),
        Some(_) => {
            return Err(
                error!(155, "'{}' is not a recognized isjson option.", word.unwrap_or_default()).with_severity(15)
            );
        }
    };
    Ok(call
        .as_given()?
        .strict(SqlType::Int, move |it| Ok(i32::from(kind_of(it[0].text())?.is_some_and(accepts)).into())))
}

fn not_found() -> SqlError {
    error!(13608, "Property cannot be found on the specified JSON path.")
}

fn no_container() -> SqlError {
    error!(13624, "Object or array cannot be found in the specified JSON path.").with_state(2)
}
