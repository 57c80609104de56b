//! XML values: reading them, writing them as .NET does, and converting to and from JSON.
//!
//! An XML value is binary content that holds the document's text. The `uppsala` crate parses it and runs XPath.
//!
//! Invariant: a document type declaration is refused, so no entity is ever expanded or fetched.

mod from_json;
mod to_json;
mod write;

use crate::binary::Binary;
use crate::limits::{MAX_XML_DEPTH, XML_NODE_BYTES};
use dotnet_format::excerpt;
pub(crate) use from_json::from_json;
use serde_json::Value;
pub(crate) use to_json::to_json;
use uppsala::{Document, NodeId, NodeKind, Parser};
pub(crate) use write::{attribute, compact, indented};

pub(crate) fn parse(text: &str) -> Result<Document<'_>, String> {
    let parser = Parser::new().with_max_depth(MAX_XML_DEPTH).with_forbid_dtd(true);
    parser
        .parse(text.trim_start_matches('\u{feff}').trim_start())
        .map_err(|error| format!("the text is not valid XML: {}", reason(&error)))
}

/// Roughly what [`parse`] would build, which can be dozens of times the text.
pub(crate) fn tree_size(text: &str) -> usize {
    text.bytes().filter(|byte| b"<=".contains(byte)).count().saturating_mul(XML_NODE_BYTES)
}

/// The library's message, which may quote names of any length, with each word cut short.
pub(crate) fn reason(error: &uppsala::XmlError) -> String {
    error.to_string().split(' ').take(20).map(excerpt).collect::<Vec<_>>().join(" ")
}

pub(crate) fn to_value(text: String) -> Value {
    Binary::new("application/xml;charset=utf-8", text).to_value()
}

/// A node's children, less the white space between them, which .NET drops.
fn children(document: &Document, node: NodeId) -> Vec<NodeId> {
    let is_blank =
        |child| matches!(document.node_kind(child), Some(NodeKind::Text(text)) if text.trim_ascii().is_empty());
    document.children_iter(node).filter(|&child| !is_blank(child)).collect()
}

/// .NET keeps `<a/>` and `<a></a>` apart: in JSON they are null and the empty string.
fn is_self_closing(document: &Document, node: NodeId) -> bool {
    document.node_source(node).is_some_and(|source| source.ends_with("/>"))
}

/// An element's namespace declarations and attributes, as names and values.
fn attributes<'d>(element: &'d uppsala::Element) -> Vec<(String, &'d str)> {
    let declared = element.namespace_declarations.iter().map(|(prefix, uri)| (declaration_name(prefix), &**uri));
    declared
        .chain(element.attributes.iter().map(|attribute| (attribute.name.prefixed_name().into(), &*attribute.value)))
        .collect()
}

fn declaration_name(prefix: &str) -> String {
    if prefix.is_empty() { "xmlns".into() } else { format!("xmlns:{prefix}") }
}

/// The parts of the `<?xml … ?>` line, as names and values.
fn declaration<'d>(document: &'d Document) -> Option<Vec<(&'static str, &'d str)>> {
    let line = document.xml_declaration.as_ref()?;
    let standalone = line.standalone.map(|yes| if yes { "yes" } else { "no" });
    let parts = [("version", Some(&*line.version)), ("encoding", line.encoding.as_deref()), ("standalone", standalone)];
    Some(parts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
}
