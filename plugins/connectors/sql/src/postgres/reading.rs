//! Runs a query so that each column arrives in the right type.
//!
//! Apache's driver gives `numeric` as text, which the engine parses. It gives `money` as cents and many types as raw
//! bytes, so a query that has such columns is wrapped in one that casts them.

use super::{list, types};
use plugin_sdk::Result;
use plugin_sdk::databases::{ResultColumn, Session};
use plugin_sdk::rows::{Column, DataType, RowStream};
use sql_transfer::{Dialect::Postgres, converted};

/// `decimal` is the precision and scale of a `numeric` that declares none.
pub fn query(session: &Session, sql: &str, decimal: (u8, u8)) -> Result<RowStream> {
    // The driver puts the text in brackets, which a last comment would swallow.
    let mut sql = format!("{}\n", sql.trim_end_matches(|it: char| it == ';' || it.is_whitespace()));
    let (columns, casts): (Vec<_>, Vec<_>) = session.describe(&sql)?.iter().map(|it| plan(it, decimal)).unzip();
    if casts.iter().any(|cast| !cast.is_empty()) {
        let inner = list((0..columns.len()).map(|index| format!("c{index}")));
        let outer = columns.iter().zip(casts).enumerate();
        let outer = list(outer.map(|(index, (it, cast))| format!("c{index}{cast} AS {}", Postgres.name(&it.name))));
        sql = format!("WITH muslin_source ({inner}) AS ({sql}) SELECT {outer} FROM muslin_source");
    }
    converted(session.query(&sql)?, &columns)
}

/// The column as it is to be, and the cast that the server must make.
fn plan(found: &ResultColumn, decimal: (u8, u8)) -> (Column, &'static str) {
    let fact = |wanted: &str| found.metadata.iter().find(|(key, _)| key == wanted).map(|(_, value)| value.as_str());
    let name = fact("POSTGRESQL:type").or(fact("ADBC:postgresql:typname"));
    let modifier = fact("POSTGRESQL:typmod").and_then(|it| it.parse().ok()).unwrap_or(types::UNSIZED);
    let (data_type, cast) = match (name, name.and_then(|name| types::exact(name, modifier)), &found.column.data_type) {
        (Some("money"), Some(exact), _) => (exact, "::numeric"),
        (_, Some(exact), _) => (exact, ""),
        (Some("numeric"), ..) if modifier == types::UNSIZED => (DataType::Decimal(decimal), ""),
        (.., DataType::Text | DataType::Json) => (DataType::Text, ""),
        // Older drivers name only the types that they cannot read.
        (None, _, plain) if !matches!(plain, DataType::Other(_)) => (plain.clone(), ""),
        _ => (DataType::Text, "::text"),
    };
    (Column { name: found.column.name.clone(), data_type }, cast)
}
