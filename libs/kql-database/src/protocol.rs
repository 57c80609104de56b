//! Results and errors as Kusto's REST API writes them.

use crate::{Request, Session};
use kql_query::{Binder, Table};
use kql_values::{Error, ErrorKind, Result, Type, Value};
use relational::Value as Stored;
use serde_json::{Value as Json, json};

/// Kusto's, unless a request sets its own.
const DEFAULT_LIMITS: (u64, u64) = (500_000, 64 << 20);
/// Whatever a request sets, since a response is held whole.
const MAX_BYTES: u64 = 400 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    One,
    Two,
}

/// One table of a response.
pub struct Written {
    pub name: Option<String>,
    pub columns: kql_syntax::ast::Schema,
    /// A JSON array of arrays.
    pub rows: String,
    rendering: Option<Json>,
}

impl Session<'_> {
    pub fn results(&self, request: &Request, version: Version) -> Result<Vec<Written>> {
        let mut all = Vec::new();
        self.run(request, |binder, table| write(binder, table, version).map(|it| all.push(it)))?;
        Ok(all)
    }

    /// The body of a response.
    pub fn respond(&self, request: &Request, version: Version) -> Result<String> {
        let results = self.results(request, version)?;
        let named = |it: &Written| it.name.clone().unwrap_or_else(|| "PrimaryResult".into());
        let renderings = results.iter().enumerate().filter_map(|(id, it)| Some((id, it.rendering.as_ref()?)));
        if version == Version::Two {
            let properties =
                Json::from_iter(renderings.map(|(id, it)| json!([id + 1, "Visualization", it]))).to_string();
            let frame = |id, kind, name: &str, columns, rows: &str| {
                format!(
                    r#"{{"FrameType":"DataTable","TableId":{id},"TableKind":"{kind}","TableName":{},"Columns":{columns},"Rows":{rows}}}"#,
                    json!(name)
                )
            };
            let mut frames = vec![r#"{"FrameType":"DataSetHeader","IsProgressive":false,"Version":"v2.0"}"#.into()];
            frames.push(frame(
                0,
                "QueryProperties",
                "@ExtendedProperties",
                fixed("TableId:int Key Value:dynamic"),
                &properties,
            ));
            frames.extend(
                (1..)
                    .zip(&results)
                    .map(|(id, it)| frame(id, "PrimaryResult", &named(it), columns(&it.columns), &it.rows)),
            );
            frames.push(r#"{"FrameType":"DataSetCompletion","HasErrors":false,"Cancelled":false}"#.into());
            return Ok(format!("[{}]", frames.join(",\n")));
        }
        let (properties, count) =
            (Json::from_iter(renderings.map(|it| json!([it.1.to_string()]))).to_string(), results.len());
        let contents = results
            .iter()
            .map(|it| ("QueryResult", named(it)))
            .chain([("QueryProperties", "@ExtendedProperties".into())]);
        let contents = Json::from_iter(
            (0..).zip(contents).map(|(place, it)| json!([place, it.0, it.1, self.new_id().to_string(), ""])),
        )
        .to_string();
        let tables = results.iter().map(|it| (columns(&it.columns), &it.rows));
        let tables =
            tables.chain([(fixed("Value"), &properties), (fixed("Ordinal:long Kind Name Id PrettyName"), &contents)]);
        let tables = tables.take(if kql_syntax::is_command(&request.text) { count } else { usize::MAX }).enumerate();
        let tables = tables.map(|(place, (columns, rows))| {
            format!(r#"{{"TableName":"Table_{place}","Columns":{columns},"Rows":{rows}}}"#)
        });
        Ok(format!(r#"{{"Tables":[{}]}}"#, Vec::from_iter(tables).join(",")))
    }
}

fn columns(schema: &[(String, Type)]) -> Json {
    schema
        .iter()
        .map(|it| json!({ "ColumnName": it.0, "DataType": it.1.dotnet_name().rsplit('.').next(), "ColumnType": it.1 }))
        .collect()
}

fn fixed(spelled: &str) -> Json {
    columns(&crate::Report::new(spelled, []).schema)
}

fn write(binder: &mut Binder, mut table: Table, version: Version) -> Result<Written> {
    let number =
        |name| binder.options.get(name).and_then(|it| u64::try_from(it.clone().convert(Type::Long).as_long()?).ok());
    let (most_rows, most_bytes) =
        if binder.options.flag("notruncation") == Some(true) { (u64::MAX, MAX_BYTES) } else { DEFAULT_LIMITS };
    let (most_rows, most_bytes) = (
        number("truncationmaxrecords").unwrap_or(most_rows),
        number("truncationmaxsize").unwrap_or(most_bytes).min(MAX_BYTES),
    );
    if let Some(count) = number("query_take_max_records") {
        table = table.take(count);
    }
    let capitalized =
        |name: &str| String::from_iter(name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)));
    let rendering =
        table.rendering.as_ref().map(|all| all.0.iter().map(|it| (capitalized(&it.0), json!(it.1))).collect());
    let (name, columns, mut text, mut count) = (table.name.clone(), table.schema(), b"[".to_vec(), 0);
    binder.stream(table, |rows| {
        for row in rows {
            text.extend(if count == 0 { &b"["[..] } else { b",[" });
            for (position, (cell, column)) in row.into_iter().zip(&columns).enumerate() {
                text.extend(&b","[..position.min(1)]);
                write_cell(cell, column.1, version, &mut text).map_err(Error::failed)?;
            }
            text.push(b']');
            count += 1;
            if count > most_rows || text.len() as u64 > most_bytes {
                let limit = if count > most_rows {
                    format!("record count limit {most_rows}")
                } else {
                    format!("data size limit {most_bytes}")
                };
                return Err(Error::limit(format_args!(
                    "Query result set has exceeded the internal {limit} (E_QUERY_RESULT_SET_TOO_LARGE)"
                )));
            }
        }
        Ok(())
    })?;
    text.push(b']');
    Ok(Written { name, columns, rows: String::from_utf8(text).map_err(Error::failed)?, rendering })
}

fn write_cell(cell: Stored, data_type: Type, version: Version, text: &mut Vec<u8>) -> serde_json::Result<()> {
    if let (Stored::Text(json), Type::Dynamic) = (&cell, data_type) {
        text.extend(json.as_bytes());
        return Ok(());
    }
    match Value::load(cell, data_type) {
        Value::Bool(flag) if version == Version::One => serde_json::to_writer(text, &u8::from(flag)),
        time @ Value::DateTime(_) => {
            let full = time.text();
            serde_json::to_writer(text, &format_args!("{}Z", full.trim_end_matches(['Z', '0']).trim_end_matches('.')))
        }
        other => serde_json::to_writer(text, &other),
    }
}

/// An HTTP status, and a body.
pub fn error_response(error: &Error) -> (u16, String) {
    let (status, code, exception, start) = match error.kind {
        ErrorKind::Syntax => (400, "General_BadRequest", "SyntaxException", "Syntax error: "),
        ErrorKind::Semantic => (400, "General_BadRequest", "SemanticException", "Semantic error: "),
        ErrorKind::Unsupported => (400, "BadRequest_NotSupported", "KustoBadRequestException", ""),
        ErrorKind::NotFound => (400, "BadRequest_EntityNotFound", "EntityNotFoundException", ""),
        ErrorKind::Denied => (403, "Forbidden", "KustoRequestDeniedException", ""),
        ErrorKind::Limit => (400, "LimitsExceeded", "KustoServicePartialQueryFailureLimitsExceededException", ""),
        ErrorKind::Failed | ErrorKind::Cancelled => (400, "BadRequest", "KustoBadRequestException", ""),
    };
    let message = format!("{start}{error}");
    let mut body = json!({ "code": code, "message": message, "@type": format!("Kusto.Data.Exceptions.{exception}"), "@message": message, "@context": {}, "@permanent": true });
    if let Some((line, column)) = error.position {
        (body["@line"], body["@pos"]) = (line.to_string().into(), column.to_string().into());
    }
    (status, json!({ "error": body }).to_string())
}
