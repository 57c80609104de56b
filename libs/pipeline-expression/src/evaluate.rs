//! Walking the tree: calling functions and selecting from their results.
//!
//! Invariant: a value that comes from the scope or from a literal stays borrowed until a function must change it.

use crate::Scope;
use crate::ast::{Expr, Kind, Step};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::functions::Body;
use crate::limits::MAX_BUILT_BYTES;
use crate::value::{describe, property};
use dotnet_format::excerpt;
use serde_json::{Map, Value};
use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

/// How many of an object's properties a message lists.
const MAX_LISTED_PROPERTIES: usize = 40;

pub(crate) struct Evaluator<'a> {
    pub scope: &'a dyn Scope,
    built_bytes: Cell<usize>,
}

impl<'a> Evaluator<'a> {
    pub fn new(scope: &'a dyn Scope) -> Self {
        Evaluator { scope, built_bytes: Cell::new(0) }
    }

    pub fn evaluate(&'a self, expr: &'a Expr) -> Result<Cow<'a, Value>> {
        let (function, args, path) = match &expr.kind {
            Kind::Literal(value) => return Ok(Cow::Borrowed(value)),
            Kind::Call { function, args, path } => (function, args, &path[..]),
        };
        if function.name == "pipeline" {
            return self.pipeline(path);
        }
        let call = Call { evaluator: self, name: function.name, args, span: &expr.span };
        let value = match function.body {
            Body::Picks(pick) => pick(&call)?,
            Body::Builds(build) => {
                let value = build(&call)?;
                self.charge(shallow_size(&value), &expr.span)?;
                Cow::Owned(value)
            }
        };
        self.follow(value, path)
    }

    /// Fails if `bytes` more would pass the limit. For use before building something that may be huge.
    pub fn check_room(&self, bytes: usize, span: &Range<usize>) -> Result<()> {
        if self.built_bytes.get().saturating_add(bytes) > MAX_BUILT_BYTES {
            return Err(Error::new(
                format!("the expression builds more than {} MB of data", MAX_BUILT_BYTES >> 20),
                span,
            ));
        }
        Ok(())
    }

    /// Counts `bytes` against the limit.
    pub fn charge(&self, bytes: usize, span: &Range<usize>) -> Result<()> {
        self.check_room(bytes, span)?;
        self.built_bytes.set(self.built_bytes.get() + bytes);
        Ok(())
    }

    /// Library variables look like properties of `pipeline()`, but are fetched one at a time.
    fn pipeline(&'a self, path: &'a [Step]) -> Result<Cow<'a, Value>> {
        if let [first, second, rest @ ..] = path
            && first.key.literal_text().is_some_and(|key| key.eq_ignore_ascii_case("libraryVariables"))
        {
            let alias = self.evaluate(&second.key)?;
            let value = match alias.as_str() {
                Some(alias) => self.scope.library_variable(alias),
                None => Err(format!("a library variable is selected by its name, not by {}", describe(&alias))),
            };
            return self.follow(Cow::Owned(value.map_err(|message| Error::new(message, &second.key.span))?), rest);
        }
        self.follow(Cow::Borrowed(self.scope.pipeline()), path)
    }

    fn follow(&'a self, value: Cow<'a, Value>, path: &'a [Step]) -> Result<Cow<'a, Value>> {
        match value {
            _ if path.is_empty() => Ok(value),
            Cow::Borrowed(value) => self.walk(value, path).map(Cow::Borrowed),
            Cow::Owned(value) => self.walk(&value, path).map(|found| Cow::Owned(found.clone())),
        }
    }

    fn walk<'v>(&'a self, mut value: &'v Value, path: &'a [Step]) -> Result<&'v Value> {
        for step in path {
            let key = self.evaluate(&step.key)?;
            value = select(value, &key, step.optional).map_err(|message| Error::new(message, &step.key.span))?;
        }
        Ok(value)
    }
}

/// One step of a path. `optional` forgives null and what is missing, but not a value of the wrong type.
pub(crate) fn select<'v>(value: &'v Value, key: &Value, optional: bool) -> Result<&'v Value, String> {
    let or_null = |found: Option<&'v Value>| found.or(optional.then_some(&Value::Null));
    match (value, key) {
        (Value::Object(object), Value::String(name)) => {
            or_null(property(object, name)).ok_or_else(|| missing(object, name))
        }
        (Value::Array(items), Value::Number(index)) if !index.is_f64() => {
            let found = index.as_u64().and_then(|index| items.get(usize::try_from(index).ok()?));
            or_null(found).ok_or_else(|| match items.len() {
                0 => format!("array index '{index}' cannot be selected from an empty array"),
                length => format!("array index '{index}' is outside bounds (0, {}) of array", length - 1),
            })
        }
        (Value::Null, _) if optional => Ok(&Value::Null),
        (_, Value::String(name)) => {
            Err(format!("property '{}' cannot be selected from {}", excerpt(name), describe(value)))
        }
        _ => Err(format!("{} cannot be used to select from {}", describe(key), describe(value))),
    }
}

fn missing(object: &Map<String, Value>, name: &str) -> String {
    let mut names: Vec<_> = object.keys().take(MAX_LISTED_PROPERTIES).map(|key| excerpt(key)).collect();
    if object.len() > names.len() {
        names.push("…".into());
    }
    format!("property '{}' doesn't exist, available properties are '{}'", excerpt(name), names.join(", "))
}

pub(crate) fn shallow_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => size_of_val(&items[..]),
        // The content of a binary value is one level down.
        Value::Object(object) => object.values().filter_map(Value::as_str).map(str::len).sum(),
        _ => 0,
    }
}
