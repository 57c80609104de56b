//! Texts with a structure: addresses, paths, versions, records, command lines and XML.

use super::encodings::url_decode;
use super::patterns::regex;
use crate::function::{Arguments, some};
use crate::{Bag, Function, Value};
use quick_xml::events::{BytesStart, Event};
use std::rc::Rc;

const URL: &str = r"^([a-zA-Z][a-zA-Z0-9+.-]*)://(?:([^:@/?#]*)(?::([^@/?#]*))?@)?(\[[^\]]*\]|[^:/?#]*)(?::(\d*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$";
/// Kusto's.
const MAX_XML_BYTES: usize = 1 << 20;
/// Each level may be an array and a bag, and JSON is read to a depth of 128.
const MAX_XML_DEPTH: usize = 60;

pub const FUNCTIONS: &[Function] = &[
    Function::new("parse_url parseurl", "string -> dynamic", |a| {
        let found = a.check(regex(URL))?.captures(a.text(0));
        let part = |group| found.as_ref().and_then(|it| it.get(group)).map_or("", |it| it.as_str());
        let plain = [("Scheme", 1), ("Host", 4), ("Port", 5), ("Path", 6), ("Username", 2), ("Password", 3)];
        let others = [("Query Parameters", parameters(part(7))), ("Fragment", part(8).into())];
        Some(Value::bag(plain.map(|(name, group)| (name, part(group).into())).into_iter().chain(others)))
    }),
    Function::new("parse_urlquery parseurlquery", "string -> dynamic", |a| {
        Some(Value::bag([("Query Parameters", parameters(a.text(0).split_once('?').map_or(a.text(0), |it| it.1)))]))
    }),
    Function::new("parse_path", "string -> dynamic", parse_path),
    // Its four parts of eight digits fill a decimal, whose point therefore comes within the second.
    Function::new("parse_version", "string -> decimal", |a| {
        let mut parts = a.text(0).split('.').map(|it| it.parse::<u32>().ok().filter(|it| *it < 100_000_000));
        let version =
            (0..4).try_fold(0, |all, _| Some(all * 100_000_000 + i128::from(parts.next().unwrap_or(Some(0))?)))?;
        parts.next().is_none().then_some(Value::Decimal(version))
    }),
    Function::new("parse_csv", "string -> dynamic", |a| Some(Value::array(first_record(a.text(0))))),
    Function::new("parse_command_line", "string string -> dynamic", |a| match a.text(1).to_lowercase().as_str() {
        "windows" => Some(Value::array(command_line(a.text(0)))),
        _ => a.fail("the only kind of parser is 'windows'"),
    }),
    Function::new("parse_xml", "string -> dynamic", |a| {
        parse_xml(Some(a.text(0)).filter(|it| it.len() <= MAX_XML_BYTES)?)
    }),
];

fn parameters(query: &str) -> Value {
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    Value::bag(pairs.map(|(name, value)| (url_decode(name), url_decode(value))))
}

fn parse_path(arguments: &Arguments) -> Option<Value> {
    const SLASHES: [char; 2] = ['/', '\\'];
    let (scheme, path) = arguments.text(0).split_once("://").unwrap_or(("", arguments.text(0)));
    let path = path.strip_prefix(r"\\?\").unwrap_or(path);
    let root = path.get(..2).filter(|it| it.ends_with(':')).unwrap_or_default();
    let (directory, file) = path.rsplit_once(SLASHES).unwrap_or((root, &path[root.len()..]));
    let (file, stream) = file.split_once(':').unwrap_or((file, ""));
    Some(Value::bag([
        ("Scheme", scheme),
        ("RootPath", root),
        ("DirectoryPath", directory),
        ("DirectoryName", directory[root.len().min(directory.len())..].rsplit(SLASHES).next()?),
        ("Filename", file),
        ("Extension", file.rsplit_once('.').map_or("", |it| it.1)),
        ("AlternateDataStreamName", stream),
    ]))
}

fn first_record(text: &str) -> Vec<String> {
    let (mut fields, mut field, mut is_quoted, mut rest) = (Vec::new(), String::new(), false, text.chars().peekable());
    while let Some(character) = rest.next() {
        match character {
            '"' if is_quoted && rest.next_if_eq(&'"').is_some() => field.push('"'),
            '"' if is_quoted || field.is_empty() => is_quoted = !is_quoted,
            ',' if !is_quoted => fields.push(std::mem::take(&mut field)),
            '\r' | '\n' if !is_quoted => break,
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

/// As Windows splits one: backslashes count only before a quote.
fn command_line(text: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted, mut slashes) = (Vec::new(), None::<String>, false, 0);
    for character in text.chars() {
        match character {
            ' ' | '\t' if !is_quoted => words.extend(word.take()),
            '"' => {
                let word = word.get_or_insert_default();
                word.truncate(word.len() - usize::div_ceil(slashes, 2));
                if slashes % 2 == 1 { word.push('"') } else { is_quoted = !is_quoted }
            }
            _ => word.get_or_insert_default().push(character),
        }
        slashes = if character == '\\' { slashes + 1 } else { 0 };
    }
    words.extend(word);
    words
}

struct Element {
    name: String,
    members: Bag,
    text: String,
}

impl Element {
    fn open(tag: &BytesStart) -> Option<Self> {
        let name = |name: quick_xml::name::QName| String::from_utf8_lossy(name.as_ref()).into_owned();
        let attribute = |it: quick_xml::events::attributes::Attribute| {
            Some((format!("@{}", name(it.key)), it.unescape_value().ok()?.into()))
        };
        let members = tag.attributes().map(|it| attribute(it.ok()?)).collect::<Option<_>>()?;
        Some(Self { name: name(tag.name()), members, text: String::new() })
    }

    fn adopt(&mut self, Self { name, mut members, text }: Self) {
        let text = Some(text.trim()).filter(|it| !it.is_empty());
        let value = if members.is_empty() {
            text.into()
        } else {
            members.extend(text.map(|it| ("#text".to_owned(), it.into())));
            members.into()
        };
        match self.members.get_mut(&name) {
            Some(Value::Array(all)) => Rc::make_mut(all).push(value),
            Some(first) => *first = Value::array([first.clone(), value]),
            None => _ = self.members.insert(name, value),
        }
    }
}

fn parse_xml(text: &str) -> Option<Value> {
    let (mut reader, mut open) = (quick_xml::Reader::from_str(text), vec![Element::open(&BytesStart::new(""))?]);
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader.read_event().ok().filter(|_| open.len() <= MAX_XML_DEPTH)? {
            Event::Start(tag) => open.push(Element::open(&tag)?),
            Event::End(_) => {
                let element = open.pop()?;
                open.last_mut()?.adopt(element);
            }
            Event::Text(piece) => open.last_mut()?.text += &piece.decode().ok()?,
            Event::CData(piece) => open.last_mut()?.text += &piece.decode().ok()?,
            Event::GeneralRef(name) => {
                open.last_mut()?.text += &quick_xml::escape::unescape(&format!("&{};", name.decode().ok()?)).ok()?;
            }
            Event::Eof => return some(open.pop().filter(|it| open.is_empty() && !it.members.is_empty())?.members),
            _ => {}
        }
    }
}
