//! Kusto's REST API: queries, commands and streaming ingestion.

mod blobs;
mod queued;
mod queues;

pub use blobs::uploaded;
pub use queued::ingestion_report;

use crate::errors::to_kql;
use crate::eventhouse;
use crate::platform::Sandbox;
use kql_database::{Data, Session, Version, error_response};
use kql_syntax::ast::Options;
use kql_values::{Error, ErrorKind, Result, Value};
use plugin_data::staged;
use plugin_sdk::catalog::Item;
use plugin_sdk::files::Codec;
use plugin_sdk::services::{Request, Response};

const JSON: &str = "application/json; charset=utf-8";
/// Kusto's, before decompression.
const MAX_STREAMED_BYTES: usize = 4 << 20;

pub fn serve(request: &Request) -> plugin_sdk::Result<Response> {
    let names = request
        .path
        .trim_matches('/')
        .split('/')
        .map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy());
    let names = Vec::from_iter(names);
    let answer = match (request.method.as_str(), &Vec::from_iter(names.iter().map(|it| &**it))[..]) {
        (_, ["blobs", name @ ..]) => return blobs::serve(request, &name.join("/")),
        ("POST", ["ready", "messages"]) => return queued::ingest(request),
        (_, [queue @ (queues::FAILED | queues::SUCCEEDED), "messages", rest @ ..]) => {
            return queues::serve(request, queue, rest);
        }
        _ if request.has_key => {
            Err(Error::new(ErrorKind::Denied, "A shared access signature is good only for queued ingestion"))
        }
        ("GET" | "POST", ["v1", "rest", "query" | "mgmt"]) => run(request, Version::One),
        ("GET" | "POST", ["v2", "rest", "query"]) => run(request, Version::Two),
        ("POST", ["v1", "rest", "ingest", database, table]) => stream(request, database, table),
        (method, _) => Err(Error::unsupported(format_args!("{method} {}", request.path))),
    };
    let (status, body) = answer.map_or_else(|error| error_response(&error), |body| (200, body));
    let mut response = Response::new(status, JSON, body);
    response
        .headers
        .extend(request.header("x-ms-client-request-id").map(|it| ("x-ms-client-request-id".into(), it.into())));
    Ok(response)
}

/// A request that needs no database names none, or Kusto's default.
fn in_database<T>(house: &Item, name: &str, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
    let found = if name.is_empty() { None } else { eventhouse::database(house, name).map_err(to_kql)? };
    if found.is_none() && !["", "NetDefaultDB"].contains(&name) {
        return Err(Error::not_found(format_args!("Entity ID '{name}' of kind 'Database' was not found")));
    }
    let database = found.as_ref().unwrap_or(house);
    work(&Sandbox::new(database).map_err(to_kql)?.session(database))
}

fn run(request: &Request, version: Version) -> Result<String> {
    let unpacked =
        || staged("the body", &request.body)?.decompress(Codec::Gzip)?.read(kql_syntax::MAX_TEXT_BYTES as u64 * 2);
    let unpacked = (request.header("content-encoding") == Some("gzip")).then(unpacked).transpose().map_err(to_kql)?;
    let body = match request.method.as_str() {
        "GET" => Value::bag(request.query.iter().cloned()),
        _ => serde_json::from_slice(unpacked.as_ref().unwrap_or(&request.body))
            .map_err(|it| Error::syntax(format_args!("The body is not JSON: {it}")))?,
    };
    let field = |bag: &Value, name: &str| {
        bag.as_bag()
            .and_then(|all| Some(all.iter().find(|it| it.0.eq_ignore_ascii_case(name))?.1.clone()))
            .unwrap_or_default()
    };
    let properties = field(&body, "properties");
    let properties = properties.as_str().and_then(Value::from_json).unwrap_or(properties);
    let entries = |name| field(&properties, name).as_bag().cloned().unwrap_or_default().into_iter();
    let parameters = entries("Parameters").map(|(name, value)| (name, value.text().into())).collect();
    let query = kql_database::Request {
        text: field(&body, "csl").text().into(),
        parameters,
        options: Options(entries("Options").collect()),
    };
    let (is_command, name) = (kql_syntax::is_command(&query.text), field(&body, "db"));
    match (is_command, request.path.contains("mgmt")) {
        (true, false) => Err(Error::syntax("A management command must be sent to /v1/rest/mgmt")),
        (false, true) => Err(Error::syntax("A management command must start with a dot")),
        _ => {
            let needs_one = is_command
                && !query.text.trim_start().starts_with(".show")
                && !query.text.trim_start().starts_with(".get");
            if needs_one && ["", "NetDefaultDB"].contains(&&*name.text()) {
                return Err(Error::semantic("The command needs a database"));
            }
            in_database(&request.item, &name.text(), |session| session.respond(&query, version))
        }
    }
}

fn stream(request: &Request, database: &str, table: &str) -> Result<String> {
    if request.body.len() > MAX_STREAMED_BYTES {
        return Err(Error::limit(format_args!(
            "A streaming ingestion may have at most {MAX_STREAMED_BYTES} bytes. Use queued ingestion"
        )));
    }
    let names = [("format", "streamFormat"), ("ingestionMappingReference", "mappingName")].into_iter();
    let options =
        Options(names.filter_map(|(name, given)| Some((name.into(), request.parameter(given)?.into()))).collect());
    let source =
        request.parameter("sourceKind").and_then(|_| serde_json::from_slice::<serde_json::Value>(&request.body).ok());
    let data = match source.as_ref().and_then(|it| it["sourceUri"].as_str()) {
        Some(url) => Data::File(url),
        None => Data::Bytes { content: &request.body, is_gzip: request.header("content-encoding") == Some("gzip") },
    };
    let count =
        in_database(&request.item, database, |session| session.writing(|| session.stream(table, data, &options)))?;
    let columns = r#"[{"ColumnName":"ConsumedRecordsCount","DataType":"Int64","ColumnType":"long"}]"#;
    Ok(format!(r#"{{"Tables":[{{"TableName":"Table_0","Columns":{columns},"Rows":[[{count}]]}}]}}"#))
}
