//! A function's view of one call: its arguments, by position and type.
//!
//! An argument is evaluated when it is asked for, which is all that `if`, `and`, `or` and `coalesce` need in order
//! to be lazy. A function asks for each at most once.

use crate::ast::Expr;
use crate::error::{Error, Result};
use crate::evaluate::Evaluator;
use crate::value::describe;
use dotnet_format::Culture;
use serde_json::Value;
use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

pub(crate) struct Call<'a> {
    pub evaluator: &'a Evaluator<'a>,
    pub name: &'static str,
    pub args: &'a [Expr],
    pub span: &'a Range<usize>,
}

impl<'a> Call<'a> {
    pub fn has(&self, index: usize) -> bool {
        index < self.args.len()
    }

    pub fn value(&self, index: usize) -> Result<Cow<'a, Value>> {
        self.evaluator.evaluate(self.args.get(index).ok_or_else(|| self.error("an argument is missing"))?)
    }

    pub fn values(&self) -> Result<Vec<Cow<'a, Value>>> {
        let mut values = Vec::with_capacity(self.args.len());
        for arg in self.args {
            values.push(self.evaluator.evaluate(arg)?);
        }
        Ok(values)
    }

    pub fn text(&self, index: usize) -> Result<Cow<'a, str>> {
        match self.value(index)? {
            Cow::Borrowed(Value::String(text)) => Ok(text.into()),
            Cow::Owned(Value::String(text)) => Ok(text.into()),
            other => Err(self.mismatch(index, "a string", &other)),
        }
    }

    pub fn integer(&self, index: usize) -> Result<i64> {
        let value = self.value(index)?;
        value.as_i64().ok_or_else(|| self.mismatch(index, "an integer", &value))
    }

    /// An integer that is not negative.
    pub fn count(&self, index: usize) -> Result<usize> {
        let value = self.value(index)?;
        let count = value.as_u64().ok_or_else(|| self.mismatch(index, "an integer of 0 or more", &value))?;
        Ok(usize::try_from(count).unwrap_or(usize::MAX))
    }

    pub fn boolean(&self, index: usize) -> Result<bool> {
        let value = self.value(index)?;
        value.as_bool().ok_or_else(|| self.mismatch(index, "a boolean", &value))
    }

    /// An optional culture name; Fabric's default is `en-US`.
    pub fn culture(&self, index: usize) -> Result<&'static Culture> {
        let name = if self.has(index) { self.text(index)? } else { "en-US".into() };
        Culture::named(&name).map_err(|error| self.error_at(index, error))
    }

    pub fn check_room(&self, bytes: usize) -> Result<()> {
        self.evaluator.check_room(bytes, self.span)
    }

    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.evaluator.charge(bytes, self.span)
    }

    /// An error about the whole call.
    pub fn error(&self, reason: impl Display) -> Error {
        Error::new(format!("the function '{}' failed: {reason}", self.name), self.span)
    }

    /// An error about one argument.
    pub fn error_at(&self, index: usize, reason: impl Display) -> Error {
        Error::new(self.error(reason), self.span_of(index))
    }

    pub fn mismatch(&self, index: usize, expected: &str, found: &Value) -> Error {
        let (name, position, found) = (self.name, index + 1, describe(found));
        let message = format!("the function '{name}' expects argument {position} to be {expected}, but it is {found}");
        Error::new(message, self.span_of(index))
    }

    fn span_of(&self, index: usize) -> &Range<usize> {
        self.args.get(index).map_or(self.span, |arg| &arg.span)
    }
}
