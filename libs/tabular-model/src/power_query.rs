//! Follows a Power Query formula for as long as it only navigates. A step that would change rows is refused by name.

use crate::{Model, same_name};
use std::cell::Cell;

/// Of steps and nesting together, which also ends a cycle.
const MAX_DEPTH: usize = 100;

/// Of the parts of a formula that are evaluated. A step counts at each use, so a few that double can make billions.
const MAX_PARTS: usize = 2_000;

/// Where navigation has got to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location {
    /// A URL in OneLake.
    pub url: Option<String>,
    /// A SQL host.
    pub server: Option<String>,
    pub workspace: Option<String>,
    /// A database's name, or an item's id.
    pub item: Option<String>,
    pub schema: Option<String>,
    pub table: Option<String>,
    pub query: Option<String>,
}

impl Location {
    /// With the workspace and the item that any URL ends in.
    pub fn by_ids(self) -> Self {
        let Some(url) = &self.url else { return self };
        let mut ids = url.trim_end_matches('/').trim_end_matches("/Tables").rsplit('/').map(str::to_owned);
        Self { item: ids.next(), workspace: ids.next(), ..self.clone() }
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Name(String),
    Text(String),
    Symbol(char),
}

#[derive(Clone)]
enum Value {
    Text(String),
    Record(Vec<(String, Value)>),
    Place(Location),
    /// A number, `null`, a list of options and the like.
    Other,
}

/// Steps by name, in scopes from the outermost.
type Steps<'a> = [(&'a str, &'a [Token])];

/// An error says what it does besides navigating.
pub fn locate(model: &Model, formula: &str) -> Result<Location, String> {
    match evaluate(model, &tokens(formula), &[], 0, &Cell::new(0))? {
        Value::Place(location) => Ok(location),
        _ => Err("it gives no table".into()),
    }
}

fn tokens(mut rest: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|it: char| !it.is_alphanumeric() && !"_.#".contains(it)).unwrap_or(rest.len());
        rest = if rest.starts_with("//") || rest.starts_with("/*") {
            rest.split_once(if rest.starts_with("//") { "\n" } else { "*/" }).unwrap_or_default().1
        } else if let Some(quoted) = rest.strip_prefix('"').or(rest.strip_prefix("#\"")) {
            let mut end = 0;
            while let Some(at) = quoted[end..].find('"').filter(|at| quoted[end + at..].starts_with("\"\"")) {
                end += at + 2;
            }
            let (text, after) = quoted.split_at(quoted[end..].find('"').map_or(quoted.len(), |it| end + it));
            let escapes = [
                ("\"\"", "\""),
                ("#(lf)", "\n"),
                ("#(cr)", "\r"),
                ("#(cr,lf)", "\r\n"),
                ("#(tab)", "\t"),
                ("#(#)", "#"),
            ];
            let text = escapes.iter().fold(text.to_owned(), |text, it| text.replace(it.0, it.1));
            tokens.push(if first == '#' { Token::Name(text) } else { Token::Text(text) });
            after.get(1..).unwrap_or_default()
        } else if length > 0 {
            tokens.push(Token::Name(rest[..length].into()));
            &rest[length..]
        } else {
            tokens.extend((!first.is_whitespace()).then_some(Token::Symbol(first)));
            &rest[first.len_utf8()..]
        };
    }
    tokens
}

fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Name(it) if it == word)
}

/// The positions of the tokens that are inside no bracket and no `let`.
fn outermost(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tokens.len()).filter(move |at| {
        let opens = matches!(tokens[*at], Token::Symbol('(' | '[' | '{')) || is_word(&tokens[*at], "let");
        depth -= i32::from(matches!(tokens[*at], Token::Symbol(')' | ']' | '}')) || is_word(&tokens[*at], "in"));
        let is_outside = depth == 0;
        depth += i32::from(opens);
        is_outside
    })
}

fn split(tokens: &[Token], separator: char) -> Vec<&[Token]> {
    let ends = outermost(tokens).filter(|at| tokens[*at] == Token::Symbol(separator)).chain([tokens.len()]);
    let mut start = 0;
    ends.map(|end| &tokens[std::mem::replace(&mut start, end + 1)..end]).filter(|it| !it.is_empty()).collect()
}

fn fields(tokens: &[Token]) -> Vec<(&str, &[Token])> {
    let fields = split(tokens, ',').into_iter().filter_map(|it| match it {
        [Token::Name(name), Token::Symbol('='), value @ ..] => Some((name.as_str(), value)),
        _ => None,
    });
    fields.collect()
}

fn evaluate(
    model: &Model,
    formula: &[Token],
    steps: &Steps,
    depth: usize,
    parts: &Cell<usize>,
) -> Result<Value, String> {
    if depth > MAX_DEPTH {
        return Err(format!("it is more than {MAX_DEPTH} steps deep"));
    }
    if parts.replace(parts.get() + 1) >= MAX_PARTS {
        return Err(format!("it has more than {MAX_PARTS} parts, with its steps written out"));
    }
    let inner = |tokens: &[Token]| evaluate(model, tokens, steps, depth + 1, parts);
    let find = |wanted: &dyn Fn(&Token) -> bool| outermost(formula).filter(|at| wanted(&formula[*at])).last();
    if let Some(end) = find(&|it| is_word(it, "in")).filter(|_| is_word(&formula[0], "let")) {
        return evaluate(model, &formula[end + 1..], &[steps, &fields(&formula[1..end])].concat(), depth + 1, parts);
    }
    if let Some(at) = find(&|it| is_word(it, "meta")) {
        return inner(&formula[..at]);
    }
    if let pieces @ [_, _, ..] = &split(formula, '&')[..] {
        let text = |tokens: &&[Token]| inner(tokens)?.text().ok_or("it combines tables".to_owned());
        return pieces.iter().map(text).collect::<Result<_, _>>().map(Value::Text);
    }
    let opening = find(&|it| matches!(it, Token::Symbol('(' | '[' | '{'))).unwrap_or(formula.len());
    let (before, inside) =
        (&formula[..opening], formula.get(opening + 1..formula.len().saturating_sub(1)).unwrap_or_default());
    match (before, formula.last()) {
        ([], Some(Token::Symbol(')'))) => inner(inside),
        ([], Some(Token::Symbol(']'))) => {
            let field = |(name, value): (&str, _)| {
                Ok((name.to_owned(), if name.ends_with("Timeout") { Value::Other } else { inner(value)? }))
            };
            fields(inside).into_iter().map(field).collect::<Result<_, _>>().map(Value::Record)
        }
        ([Token::Name(function)], Some(Token::Symbol(')'))) => call(function, &split(inside, ','), inner),
        ([_, ..], Some(Token::Symbol(']'))) if inside == [Token::Name("Data".into())] => inner(before),
        ([_, ..], Some(Token::Symbol('}'))) => navigate(inner(before)?, &inner(inside)?),
        ([Token::Text(text)], Some(Token::Text(_))) => Ok(Value::Text(text.clone())),
        ([Token::Name(name)], Some(Token::Name(_))) => {
            if let Some((_, step)) = steps.iter().rfind(|it| it.0 == name) {
                return inner(step);
            }
            let shared = model.expressions.iter().find(|it| same_name(&it.name, name));
            shared.map_or(Ok(Value::Other), |it| evaluate(model, &tokens(&it.expression.text), &[], depth + 1, parts))
        }
        _ => Err("it computes something".into()),
    }
}

impl Value {
    fn text(&self) -> Option<String> {
        if let Self::Text(text) = self { Some(text.clone()) } else { None }
    }

    fn field(&self, name: &str) -> Option<String> {
        if let Self::Record(fields) = self { fields.iter().find(|it| it.0 == name)?.1.text() } else { None }
    }
}

fn call(
    function: &str,
    arguments: &[&[Token]],
    evaluate: impl Fn(&[Token]) -> Result<Value, String>,
) -> Result<Value, String> {
    let argument = |position: usize| arguments.get(position).map_or(Ok(Value::Other), |it| evaluate(it));
    let text = |position| argument(position)?.text().map(Some).ok_or(format!("it gives `{function}` no plain text"));
    Ok(Value::Place(match function {
        "AzureStorage.DataLake" => Location { url: text(0)?, ..Location::default() },
        "Sql.Databases" => Location { server: text(0)?, ..Location::default() },
        "Sql.Database" => {
            Location { server: text(0)?, item: text(1)?, query: argument(2)?.field("Query"), ..Location::default() }
        }
        "Lakehouse.Contents" | "Fabric.Warehouse" => Location::default(),
        "Value.NativeQuery" if arguments.get(2).is_none_or(|it| *it == [Token::Name("null".into())]) => {
            match argument(0)? {
                Value::Place(database) => Location { query: text(1)?, ..database },
                _ => return Err("its native query has no database".into()),
            }
        }
        _ => return Err(format!("it calls `{function}`")),
    }))
}

fn navigate(from: Value, key: &Value) -> Result<Value, String> {
    let Value::Place(mut place @ Location { table: None, query: None, .. }) = from else {
        return Err("it picks a row".into());
    };
    let first = |names: &[&str]| names.iter().find_map(|it| key.field(it));
    place.workspace = key.field("workspaceId").or(place.workspace);
    place.schema = key.field("Schema").or(place.schema);
    match first(&["Item", "Name", "Id"]) {
        name if place.item.is_none() => place.item = first(&["lakehouseId", "warehouseId"]).or(name),
        name if first(&["Kind", "ItemKind"]).as_deref() == Some("Schema") => place.schema = name,
        None => return Err("it navigates by something other than a name".into()),
        name => place.table = name,
    }
    Ok(Value::Place(place))
}
