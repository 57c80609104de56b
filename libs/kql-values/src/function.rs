//! What a built-in function takes and gives, and how it is called.

use crate::{Bag, Error, MAX_ELEMENTS, MAX_TEXT_BYTES, Result, Type, Value, library};
use std::cell::Cell;

pub struct Function {
    /// Its name and then any older ones, with spaces between.
    names: &'static str,
    /// Such as `string long? -> string`. `*` repeats the last parameter. See [`Accepts`] and [`Returns`].
    signature: &'static str,
    /// `None` is null.
    run: fn(&Arguments) -> Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Accepts {
    /// A `dynamic` is converted to it, and a number to another number.
    Only(Type),
    /// `text`: anything, as `tostring` gives it.
    Text,
    /// `number`: any, unconverted.
    Number,
    Any,
}

pub enum Returns {
    Only(Type),
    /// `first`: the type of the first argument.
    First,
    /// `common`: the type that all the arguments are converted to.
    Common,
    /// `name:type ...`: several columns, as an array.
    Columns(Vec<(&'static str, Type)>),
}

pub struct Signature {
    pub parameters: Vec<Accepts>,
    pub required: usize,
    pub repeats: bool,
    pub returns: Returns,
}

impl Function {
    pub(crate) const fn new(
        names: &'static str,
        signature: &'static str,
        run: fn(&Arguments) -> Option<Value>,
    ) -> Self {
        Self { names, signature, run }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        library::ALL.iter().copied().flatten().find(|it| it.names.split(' ').any(|it| it == name))
    }

    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    pub fn signature(&self) -> Signature {
        let (parameters, result) = self.signature.split_once("->").unwrap_or_default();
        let accepts = |word: &str| match word.trim_end_matches(['?', '*']) {
            "text" => Accepts::Text,
            "number" => Accepts::Number,
            name => Type::named(name).map_or(Accepts::Any, Accepts::Only),
        };
        let column = |it: &'static str| it.split_once(':').and_then(|it| Some((it.0, Type::named(it.1)?)));
        Signature {
            parameters: parameters.split_whitespace().map(accepts).collect(),
            required: parameters.split_whitespace().filter(|it| !it.ends_with(['?', '*'])).count(),
            repeats: parameters.contains('*'),
            returns: match result.trim() {
                "first" => Returns::First,
                "common" => Returns::Common,
                all => Type::named(all)
                    .map_or_else(|| Returns::Columns(all.split(' ').filter_map(column).collect()), Returns::Only),
            },
        }
    }

    /// The arguments fit the signature. A null string is not made empty.
    pub fn call(&self, values: &[Value]) -> Result<Value> {
        let arguments = Arguments { values, error: Cell::new(None) };
        let result = (self.run)(&arguments).unwrap_or_default();
        let named = |error: Error| Error { message: format!("{}(): {}", self.name(), error.message), ..error };
        arguments.error.take().map(named).map_or(Ok(result), Err)
    }
}

/// An accessor gives `None` for null, or for a `dynamic` that holds something else.
pub(crate) struct Arguments<'a> {
    pub values: &'a [Value],
    error: Cell<Option<Error>>,
}

impl Arguments<'_> {
    /// Null if it was left out.
    pub fn any(&self, index: usize) -> &Value {
        self.values.get(index).unwrap_or(&Value::Null)
    }

    pub fn text(&self, index: usize) -> &str {
        self.text_or(index, "")
    }

    pub fn text_or<'a>(&'a self, index: usize, default: &'a str) -> &'a str {
        self.any(index).as_str().unwrap_or(default)
    }

    pub fn long(&self, index: usize) -> Option<i64> {
        self.any(index).as_long()
    }

    pub fn long_or(&self, index: usize, default: i64) -> Option<i64> {
        self.values.get(index).map_or(Some(default), Value::as_long)
    }

    pub fn real(&self, index: usize) -> Option<f64> {
        self.any(index).as_real()
    }

    pub fn real_or(&self, index: usize, default: f64) -> Option<f64> {
        self.values.get(index).map_or(Some(default), Value::as_real)
    }

    pub fn flag_or(&self, index: usize, default: bool) -> bool {
        self.any(index).as_bool().unwrap_or(default)
    }

    pub fn array(&self, index: usize) -> Option<&[Value]> {
        self.any(index).as_array()
    }

    pub fn bag(&self, index: usize) -> Option<&Bag> {
        self.any(index).as_bag()
    }

    /// Those from `index` on, with the elements of any arrays among them.
    pub fn rest(&self, index: usize) -> impl Iterator<Item = &Value> {
        self.values.iter().skip(index).flat_map(Value::elements)
    }

    /// Makes the call fail on an error.
    pub fn check<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.error.set(Some(error))).ok()
    }

    pub fn fail<T>(&self, message: impl std::fmt::Display) -> Option<T> {
        self.check(Err(Error::failed(message)))
    }

    pub fn elements(&self, count: i64) -> Option<usize> {
        self.bounded(count, MAX_ELEMENTS, "elements")
    }

    pub fn bytes(&self, count: i64) -> Option<usize> {
        self.bounded(count, MAX_TEXT_BYTES, "bytes")
    }

    fn bounded(&self, count: i64, limit: usize, unit: &str) -> Option<usize> {
        let refusal = || Error::limit(format_args!("the result would have more than {limit} {unit}"));
        self.check(if count > limit as i64 { Err(refusal()) } else { Ok(count.max(0) as usize) })
    }
}

pub(crate) fn some(value: impl Into<Value>) -> Option<Value> {
    Some(value.into())
}
