//! `xml` and `xpath` (XPath 1.0).

use super::{Function, builds};
use crate::binary::Binary;
use crate::call::Call;
use crate::error::Result;
use crate::evaluate::shallow_size;
use crate::limits::{MAX_XPATH_LENGTH, MAX_XPATH_VISITS};
use crate::xml;
use dotnet_format::format_double;
use serde_json::Value;
use uppsala::{Document, NodeId, NodeKind, XPathEvaluator, XPathValue};

pub(super) static FUNCTIONS: &[Function] = &[builds("xml", 1..=1, to_xml), builds("xpath", 2..=2, xpath)];

fn to_xml(call: &Call) -> Result<Value> {
    let value = call.value(0)?;
    let text = match (&*value, Binary::from_value(&value)) {
        (_, Some(binary)) => binary.text(),
        (Value::String(text), _) => text.clone(),
        (Value::Object(object), _) => xml::from_json(object).map_err(|reason| call.error_at(0, reason))?,
        (other, _) => return Err(call.mismatch(0, "a string or an object", other)),
    };
    call.check_room(xml::tree_size(&text))?;
    normalise(&text).map_err(|reason| call.error_at(0, reason))
}

fn normalise(text: &str) -> Result<Value, String> {
    Ok(xml::to_value(xml::compact(&xml::parse(text)?)))
}

fn xpath(call: &Call) -> Result<Value> {
    let value = call.value(0)?;
    let binary = Binary::from_value(&value).filter(Binary::is_xml);
    let text = binary.ok_or_else(|| call.mismatch(0, "XML, as xml() gives", &value))?.text();
    let query = call.text(1)?;
    if query.chars().count() > MAX_XPATH_LENGTH {
        return Err(call.error_at(1, format!("the query is longer than {MAX_XPATH_LENGTH} characters")));
    }
    run_query(call, &text, &query)
}

/// Apart from `xpath`, so that its large locals are not on the stack while nested arguments are evaluated.
#[inline(never)]
fn run_query(call: &Call, text: &str, query: &str) -> Result<Value> {
    call.check_room(xml::tree_size(text))?;
    let mut document = xml::parse(text).map_err(|reason| call.error_at(0, reason))?;
    document.prepare_xpath();
    let result =
        XPathEvaluator::new().with_max_node_visits(MAX_XPATH_VISITS).evaluate(&document, document.root(), query);
    Ok(match result.map_err(|error| call.error_at(1, xml::reason(&error)))? {
        XPathValue::NodeSet(nodes) => {
            // Each holds its descendants again, so together they can be far larger than the document.
            let values = nodes.into_iter().map(|node| node_value(&document, node));
            values.map(|value| call.charge(shallow_size(&value)).map(|()| value)).collect::<Result<_>>()?
        }
        XPathValue::Boolean(flag) => flag.into(),
        XPathValue::Number(number) if number.is_finite() => number.into(),
        // JSON has no such numbers.
        XPathValue::Number(number) => format_double(number).into(),
        XPathValue::String(text) => text.into(),
    })
}

fn node_value(document: &Document, node: NodeId) -> Value {
    match document.node_kind(node) {
        Some(NodeKind::Text(text) | NodeKind::CData(text)) => text.as_ref().into(),
        Some(NodeKind::Attribute(name, value)) => xml::attribute(&name.prefixed_name(), value).into(),
        Some(NodeKind::Element(_) | NodeKind::Document) => xml::to_value(xml::indented(document, node)),
        _ => xml::indented(document, node).into(),
    }
}

#[cfg(test)]
mod tests {
    crate::check::cases! {
        xml_from_text: r#"
            @xml('<a/>') => {"$content-type": "application/xml;charset=utf-8", "$content": "PGEgLz4="}
            @string(xml('<?xml version="1.0"?> <a> <b x=''&lt;''></b> </a>')) => "<?xml version=\"1.0\"?><a><b x=\"&lt;\"></b></a>"
            @xml('<a>') => error: not valid XML
            @xml('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>') => error: not valid XML
        "#
        xml_from_json: r#"
            @string(xml(json('{"a":{"@x":1,"b":[true,null],"c d":"<"}}'))) => "<a x=\"1\"><b>true</b><b /><c_x0020_d>&lt;</c_x0020_d></a>"
            @xml(json('{"a":1,"b":2}')) => error: exactly one root
        "#
        xml_to_json: r##"
            @json(xml(variables('doc'))).r => {"@xmlns:p": "u", "i": [{"@n": "1", "#text": "2"}, "3"], "p:g": {"e": null}}
            @json(xml('<?xml version="1.0"?><a></a>')) => {"?xml": {"@version": "1.0"}, "a": ""}
        "##
        xpath: r#"
            @xpath(xml(variables('doc')), 'sum(//i)') => 5
            @xpath(xml(variables('doc')), '/r/i/text()') => ["2", "3"]
            @xpath(xml(variables('doc')), 'string(//i[1]/@n)') => "1"
            @xpath(xml(variables('doc')), '//@n') => ["n=\"1\""]
            @xpath(xml(variables('doc')), 'count(/r/node()) = 3') => true
            @xpath(xml(variables('doc')), '/x') => []
            @string(xpath(xml(variables('doc')), '//*[local-name()="g"]')[0]) => "<p:g xmlns:p=\"u\">\n  <e />\n</p:g>"
            @xpath(xml('<a/>'), '/a[') => error: the function 'xpath' failed
            @xpath('<a/>', '/a') => error: XML, as xml() gives
        "#
    }
}
