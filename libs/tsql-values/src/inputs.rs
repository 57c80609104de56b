//! A function's operands, converted to the types that its body works on.

use crate::convert::Cast;
use crate::function::Lowering;
use crate::{Conversion, Function, Native, Operand, Result, Settings, SqlType, TextType, Value, lower, text};
use relational::plan::Expr;
use std::rc::Rc;

pub(crate) struct Inputs {
    casts: Vec<Cast>,
    native: Option<Native>,
}

impl Inputs {
    /// There may be more types than operands.
    pub fn new(
        operands: &[Operand],
        types: impl IntoIterator<Item = SqlType>,
        settings: &Rc<Settings>,
    ) -> Result<Self> {
        let cast = |(operand, to): (&Operand, SqlType)| {
            let cast = Cast::new(operand.data_type, to, &Conversion::Implicit, None, settings)?;
            Ok(match operand.constant.as_ref().map(|value| cast.apply(value)) {
                Some(Ok(value)) => cast.folded(value, to),
                _ => cast,
            })
        };
        Ok(Self { casts: operands.iter().zip(types).map(cast).collect::<Result<_>>()?, native: None })
    }

    /// The native form of the body alone. It is kept if every conversion has an exact one.
    pub fn native(mut self, native: Option<Native>) -> Self {
        let exact =
            |cast: &Cast| if let Some(Native::Exact(lower)) = &cast.native { Some(lower.clone()) } else { None };
        let casts: Option<Vec<Lowering>> = self.casts.iter().map(exact).collect();
        self.native = native.zip(casts).map(|(native, casts)| {
            let compose = |body: Lowering| -> Lowering {
                Rc::new(move |operands| {
                    body(operands.into_iter().zip(&casts).map(|(it, cast)| cast(vec![it])).collect())
                })
            };
            match native {
                Native::Exact(body) => Native::Exact(compose(body)),
                Native::Shortcut(body) => Native::Shortcut(compose(body)),
            }
        });
        self
    }

    /// A native form of the first operand that counts code points, which other units agree with only in ASCII.
    pub fn native_by_code_points(
        self,
        kind: TextType,
        result: SqlType,
        lower: impl Fn(Expr) -> Expr + 'static,
    ) -> Self {
        self.native(match kind.splits_pairs() {
            true => lower::shortcut(move |it| lower::when(lower::is_ascii(&it), lower(it), result.physical())),
            false => lower::exact(lower),
        })
    }

    /// The body gets nulls too.
    pub fn lenient(self, result: SqlType, body: impl Fn(&[Value]) -> Result<Value> + 'static) -> Function {
        let (casts, native) = (self.casts, self.native);
        if casts.iter().all(Cast::is_identity) {
            return Function { native, ..Function::new(result, body) };
        }
        let run = move |values: &[Value]| {
            body(&casts.iter().zip(values).map(|(cast, value)| cast.apply(value)).collect::<Result<Vec<_>>>()?)
        };
        Function { native, ..Function::new(result, run) }
    }

    /// Null if any operand is.
    pub fn strict(self, result: SqlType, body: impl Fn(&[Value]) -> Result<Value> + 'static) -> Function {
        self.lenient(result, unless_null(body))
    }

    /// Like `strict`, but in the texts that the body gets, a `char` is what the collation counts as one character. A
    /// text that it gives is cut to the result's length.
    pub fn by_characters(
        self,
        kind: TextType,
        result: SqlType,
        body: impl Fn(&[Value]) -> Result<Value> + 'static,
    ) -> Function {
        self.lenient(result, by_characters(kind, result, unless_null(body)))
    }
}

fn unless_null(body: impl Fn(&[Value]) -> Result<Value>) -> impl Fn(&[Value]) -> Result<Value> {
    move |values| if values.iter().any(Value::is_null) { Ok(Value::Null) } else { body(values) }
}

pub(crate) fn by_characters(
    kind: TextType,
    result: SqlType,
    body: impl Fn(&[Value]) -> Result<Value>,
) -> impl Fn(&[Value]) -> Result<Value> {
    move |values| {
        let has_pairs = |value: &Value| matches!(value, Value::Text(it) if text::has_pairs(it));
        let split =
            |value: &Value| if let Value::Text(it) = value { text::split_pairs(it).into() } else { value.clone() };
        let value = match kind.splits_pairs() && values.iter().any(has_pairs) {
            true => body(&values.iter().map(split).collect::<Vec<_>>())?,
            false => body(values)?,
        };
        match (value, result) {
            (Value::Text(text), SqlType::Text(result)) => result.finish(text),
            (value, _) => Ok(value),
        }
    }
}
