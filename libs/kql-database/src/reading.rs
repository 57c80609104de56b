//! Turns data in a format into rows of a schema. A value that does not fit its column is null, as in Kusto.

use crate::mappings::{self, Place, Rule};
use crate::{Data, Layout, Session};
use kql_query::{Binder, Relation, Scalar, Table};
use kql_syntax::ast::{Options, Schema};
use kql_values::{Error, Result, Type, Value};
use relational::plan::Source;

/// Each with its delimiter, and whether fields may be in quotes.
const DELIMITED: [(&str, Option<char>, bool); 6] = [
    ("csv", Some(','), true),
    ("tsv", Some('\t'), false),
    ("psv", Some('|'), true),
    ("scsv", Some(';'), true),
    ("sohsv", Some('\u{1}'), true),
    ("txt", None, false),
];

/// As it is given, or else as the file's name says.
pub fn format_of(data: &Data, options: &Options) -> String {
    let url = if let Data::File(url) = data { url.to_lowercase() } else { String::new() };
    let named = url.split(['?', ';']).next().map(|it| it.trim_end_matches(".gz"));
    let is_known = |it: &&str| {
        DELIMITED.iter().any(|known| known.0 == *it) || ["json", "multijson", "parquet", "avro", "orc"].contains(it)
    };
    options
        .text("format")
        .or(named.and_then(|it| it.rsplit('.').next()).filter(is_known))
        .unwrap_or("csv")
        .to_lowercase()
}

/// Of the mappings for a format.
pub fn mapping_kind(format: &str) -> &str {
    match format {
        "json" | "multijson" | "singlejson" => "json",
        _ if DELIMITED.iter().any(|it| it.0 == format) => "csv",
        other => other,
    }
}

impl Session<'_> {
    pub(crate) fn decode(
        &self,
        binder: &mut Binder,
        schema: &Schema,
        data: &Data,
        mapping: Option<&str>,
        options: &Options,
    ) -> Result<Table> {
        let format = format_of(data, options);
        let delimited = DELIMITED.iter().find(|it| it.0 == format);
        let rules = mapping.map_or_else(|| Ok(plain_rules(schema, delimited.is_some())), mappings::parse)?;
        let layout = match (delimited, mapping_kind(&format)) {
            (Some((_, delimiter, is_quoted)), _) => {
                let fields =
                    rules.iter().map(|it| if let Place::Ordinal(ordinal) = it.place { ordinal + 1 } else { 1 }).max();
                let (fields, skips_first) =
                    (fields.unwrap_or(1) as u16, options.flag("ignoreFirstRecord") == Some(true));
                Layout::Delimited { delimiter: *delimiter, is_quoted: *is_quoted, fields, skips_first }
            }
            (_, "json") => Layout::Json,
            (_, "parquet") => Layout::Parquet,
            _ => return Err(Error::unsupported(format_args!("the format '{format}'"))),
        };
        let mut rows = binder.read(&attached(self.platform.attach(data, layout)?, matches!(layout, Layout::Json)))?;
        let source = if let Data::File(url) = data { url } else { "" };
        map(binder, &mut rows, schema, &rules, layout, source)?;
        Ok(rows)
    }

    /// Rows whose columns are matched by name, or by a mapping of paths. If they are one `dynamic`, so are its keys.
    pub(crate) fn fit(
        binder: &mut Binder,
        mut rows: Table,
        schema: &Schema,
        mapping: Option<&str>,
        are_documents: bool,
    ) -> Result<Table> {
        let rules = mapping.map_or_else(|| Ok(plain_rules(schema, false)), mappings::parse)?;
        map(binder, &mut rows, schema, &rules, if are_documents { Layout::Json } else { Layout::Parquet }, "")?;
        Ok(rows)
    }

    /// For rows that the platform has attached.
    pub fn attached(binder: &mut Binder, rows: crate::Attachment, are_documents: bool) -> Result<Table> {
        binder.read(&attached(rows, are_documents))
    }
}

fn attached((id, held): crate::Attachment, holds_json: bool) -> Relation {
    let column = |(field, (name, held))| {
        Some((name, if holds_json { Type::Dynamic } else { Type::holding(held)? }, field, held))
    };
    let columns = (0..).zip(held).filter_map(column).collect();
    Relation { source: Source::Attached(id), columns, ingestion: None, rows: None, holds_json }
}

fn plain_rules(schema: &Schema, is_by_position: bool) -> Vec<Rule> {
    let place = |position, name: &str| {
        if is_by_position { Place::Ordinal(position) } else { Place::Path(String::new(), vec![name.into()]) }
    };
    schema.iter().enumerate().map(|(position, it)| Rule::plain(&it.0, place(position, &it.0))).collect()
}

fn map(
    binder: &mut Binder,
    rows: &mut Table,
    schema: &Schema,
    rules: &[Rule],
    layout: Layout,
    source: &str,
) -> Result<()> {
    let mut columns = Vec::new();
    for (name, data_type) in schema {
        let mut value = Scalar::null(*data_type);
        if let Some(rule) = rules.iter().find(|it| it.column == *name) {
            let walk = |start: Scalar, keys: &[Value]| keys.iter().try_fold(start, |it, key| it.index(Scalar::of(key)));
            let found = match (&rule.place, layout) {
                (Place::Constant(constant), _) => Some(Scalar::of(constant)),
                (Place::Ordinal(position), Layout::Delimited { .. }) => {
                    rows.columns.get(*position).map(|it| it.scalar())
                }
                (Place::Path(_, keys), Layout::Json) => {
                    rows.columns.first().map(|it| walk(it.scalar(), keys)).transpose()?
                }
                (Place::Path(_, keys), Layout::Parquet) => {
                    match keys.split_first().and_then(|it| Some((rows.find(&it.0.text())?.scalar(), it.1))) {
                        Some((column, [])) => Some(column),
                        nested => nested.map(|it| walk(it.0.parse_json(), it.1)).transpose()?,
                    }
                }
                _ => return Err(Error::semantic(format_args!("The mapping of '{name}' is not for this format"))),
            };
            value = rule.transformed(found.unwrap_or(value), rules, source)?;
        }
        let is_text = (value.data_type, *data_type) == (Type::String, Type::Dynamic);
        columns.push(binder.define(rows, name, &if is_text { value.parse_json() } else { value.convert(*data_type) }));
    }
    rows.columns = columns;
    Ok(())
}
