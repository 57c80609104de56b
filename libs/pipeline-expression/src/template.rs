//! A string from a pipeline definition: plain text, one `@expression`, or text with `@{…}` in it.

use crate::Scope;
use crate::ast::{Expr, Kind};
use crate::error::{Error, Result};
use crate::evaluate::Evaluator;
use crate::parse::Parser;
use crate::value::{text_of, whole_number};
use serde_json::Value;
use std::borrow::Cow;

/// A parsed string, ready to be evaluated any number of times.
#[derive(Debug, Clone)]
pub struct Template(Form);

#[derive(Debug, Clone)]
enum Form {
    Constant(String),
    Expression(Expr),
    /// Each expression comes with the text before it; the last text follows them all.
    Interpolated(Vec<(String, Expr)>, String),
}

/// Something that a template asks for by name, spelled as the template spells it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Reference {
    /// `variables('name')`.
    Variable(String),
    /// `activity('name')`.
    Activity(String),
    /// `pipeline().parameters.name` or `parameters('name')`.
    Parameter(String),
    /// `pipeline().libraryVariables.name`.
    LibraryVariable(String),
    /// `item()`.
    Item,
}

impl Template {
    /// Parses any string value of a definition.
    ///
    /// # Errors
    /// On bad syntax, an unknown function, a wrong number of arguments, or an expression too long or too deep.
    pub fn parse(text: &str) -> Result<Template, Error> {
        Ok(Template(match text.as_bytes() {
            [b'@', b'@', ..] => Form::Constant(text[1..].to_owned()),
            [b'@', next, ..] if *next != b'{' => Form::Expression(Parser::whole(text, 1)?),
            _ => interpolated(text)?,
        }))
    }

    /// Whether the text holds no expression. Its value may still differ from the text, by an escaped `@`.
    pub fn is_constant(&self) -> bool {
        matches!(self.0, Form::Constant(_))
    }

    /// The value: of any type for `@expression`, and otherwise a string.
    ///
    /// # Errors
    /// If a function refuses its arguments, a selection finds nothing, or the scope lacks what is asked for.
    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value, Error> {
        let evaluator = Evaluator::new(scope);
        match &self.0 {
            Form::Constant(text) => Ok(text.as_str().into()),
            Form::Expression(expr) => Ok(match evaluator.evaluate(expr)? {
                // The reference gives `mul(1.5, 2)` as 3, not 3.0.
                Cow::Owned(value) => {
                    value.as_f64().filter(|_| value.is_f64()).and_then(whole_number).map_or(value, Value::from)
                }
                Cow::Borrowed(value) => value.clone(),
            }),
            Form::Interpolated(parts, last) => {
                let mut out = String::new();
                for (before, expr) in parts {
                    let value = evaluator.evaluate(expr)?;
                    let text = text_of(&value);
                    evaluator.charge(text.len(), &expr.span)?;
                    out.extend([before, &*text]);
                }
                Ok((out + last).into())
            }
        }
    }

    /// The variables, activities and parameters named by literals, each once, in order of appearance. A parameter
    /// selected with `?` need not exist, so it is left out.
    pub fn references(&self) -> Vec<Reference> {
        let mut found = Vec::new();
        match &self.0 {
            Form::Constant(_) => {}
            Form::Expression(expr) => collect_references(expr, &mut found),
            Form::Interpolated(parts, _) => parts.iter().for_each(|(_, expr)| collect_references(expr, &mut found)),
        }
        found
    }
}

fn interpolated(text: &str) -> Result<Form> {
    let (mut parts, mut literal, mut at) = (Vec::new(), String::new(), 0);
    while let Some(length) = text[at..].find("@{") {
        let before = &text[at..at + length];
        literal.push_str(before);
        at += length + 2;
        if before.ends_with('@') {
            literal.push('{');
        } else {
            let (expr, end) = Parser::interpolation(text, at)?;
            parts.push((std::mem::take(&mut literal), expr));
            at = end;
        }
    }
    literal.push_str(&text[at..]);
    Ok(if parts.is_empty() { Form::Constant(literal) } else { Form::Interpolated(parts, literal) })
}

fn collect_references(expr: &Expr, found: &mut Vec<Reference>) {
    let Kind::Call { function, args, path } = &expr.kind else { return };
    let name = |expr: &Expr| expr.literal_text().map(str::to_owned);
    let is = |expr: &Expr, name: &str| expr.literal_text().is_some_and(|key| key.eq_ignore_ascii_case(name));
    let reference = match (function.name, &args[..], &path[..]) {
        ("variables", [arg], _) => name(arg).map(Reference::Variable),
        ("activity", [arg], _) => name(arg).map(Reference::Activity),
        ("parameters", [arg], _) => name(arg).map(Reference::Parameter),
        ("pipeline", _, [first, second, ..]) if is(&first.key, "parameters") && !second.optional => {
            name(&second.key).map(Reference::Parameter)
        }
        ("pipeline", _, [first, second, ..]) if is(&first.key, "libraryVariables") && !second.optional => {
            name(&second.key).map(Reference::LibraryVariable)
        }
        ("item", ..) => Some(Reference::Item),
        _ => None,
    };
    found.extend(reference.filter(|reference| !found.contains(reference)));
    for inner in args.iter().chain(path.iter().map(|step| &step.key)) {
        collect_references(inner, found);
    }
}
