//! `FOR XML PATH` and `RAW` with flat columns, which is how older code joins strings. There is no `xml` type.

use super::Bound;
use super::for_json::COLUMN_SUFFIX;
use crate::binder::{Binder, fail};
use crate::scope::Named;
use crate::typed::{Typed, operands};
use tsql_syntax::ast::ForClause;
use tsql_values::{Conversion, Result, SqlError, SqlType, Value};

/// CONVERT's style for XML's form of times and floats.
const XML_STYLE: i32 = 126;

enum Place {
    Attribute(String),
    Element(String),
    Text,
    /// Text, with a space between it and that of the row before.
    Data,
}

impl Binder {
    pub(super) fn for_xml(&mut self, bound: Bound, format: &ForClause, is_statement: bool) -> Result<Bound> {
        let ForClause::Xml { mode, element, root, directives } = format else { return Ok(bound) };
        self.require_sql_database("FOR XML")?;
        let unknown =
            directives.iter().find(|it| *it != "ELEMENTS").or(Some(mode).filter(|it| *it != "PATH" && *it != "RAW"));
        if let Some(word) = unknown {
            return Err(SqlError::unsupported(format_args!("FOR XML with {word}")));
        }
        let (element, has_attributes) =
            (element.clone().unwrap_or_else(|| "row".to_owned()), mode == "RAW" && directives.is_empty());
        let (mut places, mut texts) = (Vec::new(), Vec::new());
        for Named { name, value } in &bound.columns {
            let place = place_of(name, has_attributes)?;
            if matches!(place, Place::Attribute(_))
                && (element.is_empty() || places.iter().any(|it| !matches!(it, Place::Attribute(_))))
            {
                return fail(
                    6852,
                    format_args!(
                        "Attribute-centric column '{name}' must not come after a non-attribute-centric sibling in XML hierarchy in FOR XML PATH."
                    ),
                );
            }
            places.push(place);
            texts.push(self.xml_text(value.clone())?);
        }
        let is_spaced = element.is_empty() && matches!(places[..], [Place::Data]);
        if !is_spaced && places.iter().any(|place| matches!(place, Place::Data)) {
            return Err(SqlError::unsupported("FOR XML with data() beside other columns or in an element"));
        }
        let row = Typed::computed("XML", self.nvarchar(None), texts, move |values| {
            Ok(Some(row_text(&element, &places, values)).filter(|text| !text.is_empty()).into())
        });
        let ends = root.as_ref().map(|root| [format!("<{root}>"), format!("</{root}>")]).unwrap_or_default();
        Ok(self.document(
            bound,
            &row,
            if is_spaced { " " } else { "" },
            ends,
            is_statement.then(|| format!("XML_{COLUMN_SUFFIX}")),
        ))
    }

    fn xml_text(&mut self, value: Typed) -> Result<Typed> {
        if matches!(value.data_type, SqlType::Binary { .. }) {
            return self.built_in("BASE64_ENCODE", vec![value]);
        }
        let values = vec![value, Typed::constant(SqlType::Int, XML_STYLE)];
        let function =
            tsql_values::convert(&operands(&values), self.nvarchar(None), Conversion::Explicit, &self.names.settings)?;
        Ok(Typed::apply("CAST", function, values))
    }
}

fn place_of(name: &str, is_attribute: bool) -> Result<Place> {
    let plain = name.strip_prefix('@').unwrap_or(name);
    Ok(match name {
        "" | "*" | "text()" | "node()" => Place::Text,
        "data()" => Place::Data,
        _ if !plain.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it)) => {
            return Err(SqlError::unsupported(format_args!("FOR XML with the column name '{name}'")));
        }
        _ if is_attribute || plain != name => Place::Attribute(plain.to_owned()),
        _ => Place::Element(name.to_owned()),
    })
}

fn row_text(element: &str, places: &[Place], values: &[Value]) -> String {
    let (mut attributes, mut content) = (String::new(), None::<String>);
    for (place, value) in places.iter().zip(values) {
        let Value::Text(text) = value else { continue };
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#x0D;");
        match place {
            Place::Attribute(name) => {
                attributes += &format!(" {name}=\"{}\"", text.replace('"', "&quot;").replace('\n', "&#x0A;"))
            }
            Place::Element(name) => *content.get_or_insert_default() += &format!("<{name}>{text}</{name}>"),
            Place::Text | Place::Data => *content.get_or_insert_default() += &text,
        }
    }
    match content {
        _ if element.is_empty() => content.unwrap_or_default(),
        Some(content) => format!("<{element}{attributes}>{content}</{element}>"),
        None => format!("<{element}{attributes}/>"),
    }
}
