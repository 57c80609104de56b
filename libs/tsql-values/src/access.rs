//! Reading values whose types are already known, and keeping what was made from one.

use crate::Result;
use relational::Value;
use std::cell::RefCell;
use std::rc::Rc;

/// A value of another kind, null included, reads as zero or as empty.
pub(crate) trait Access {
    fn int(&self) -> i64;
    /// Of a bit, an integer or a decimal, without its point.
    fn exact(&self) -> i128;
    fn float(&self) -> f64;
    fn text(&self) -> &str;
    fn bytes(&self) -> &[u8];
}

impl Access for Value {
    fn int(&self) -> i64 {
        self.exact() as i64
    }

    fn exact(&self) -> i128 {
        match *self {
            Self::Boolean(value) => value.into(),
            Self::Integer(value) => value.into(),
            Self::Wide(value) => value,
            _ => 0,
        }
    }

    fn float(&self) -> f64 {
        if let Self::Float(value) = self { *value } else { 0.0 }
    }

    fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }
}

pub(crate) fn count(count: usize) -> Value {
    Value::Integer(count as i64)
}

/// A position or a length. What is negative is 0.
pub(crate) fn index(value: i64) -> usize {
    value.clamp(0, i32::MAX.into()) as usize
}

/// What was last compiled, such as a pattern, which is nearly always the same for the next row.
pub(crate) struct Memo<T>(RefCell<Option<(Vec<Value>, Rc<T>)>>);

impl<T> Memo<T> {
    pub fn new() -> Self {
        Self(RefCell::new(None))
    }

    pub fn get(&self, key: &[Value], make: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        if let Some((_, made)) = self.0.borrow().as_ref().filter(|(known, _)| known == key) {
            return Ok(made.clone());
        }
        let made = Rc::new(make()?);
        self.0.replace(Some((key.to_vec(), made.clone())));
        Ok(made)
    }
}
