//! An operator, conversion or function whose operands' types are known.

use crate::{Result, SqlType};
use relational::Value;
use relational::plan::Expr;
use std::rc::Rc;

/// What is known of an operand when its statement is bound.
#[derive(Clone, Debug)]
pub struct Operand {
    pub data_type: SqlType,
    /// A variable's value is known too.
    pub constant: Option<Value>,
    /// An integer literal counts as a decimal of just its digits.
    pub is_literal: bool,
    /// JSON functions take it as it is, and not as a string.
    pub is_json: bool,
    /// The word `DEFAULT`, for a user's function.
    pub is_default: bool,
}

impl From<SqlType> for Operand {
    fn from(data_type: SqlType) -> Self {
        Self { data_type, constant: None, is_literal: false, is_json: false, is_default: false }
    }
}

impl Operand {
    /// Its precision and scale beside a decimal.
    pub(crate) fn digits(&self) -> (u8, u8) {
        match self.constant {
            Some(Value::Integer(value)) if self.is_literal && self.data_type == SqlType::Int => {
                (value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1, 0)
            }
            _ => (self.data_type.precision(), self.data_type.scale()),
        }
    }

    pub(crate) fn constant_text(&self) -> Option<&str> {
        if let Some(Value::Text(text)) = &self.constant { Some(text) } else { None }
    }
}

pub type Run<T> = Rc<dyn Fn(&[Value]) -> Result<T>>;
pub type Lowering = Rc<dyn Fn(Vec<Expr>) -> Expr>;

/// It takes its operands in their own types, nulls included, and converts them itself.
#[derive(Clone)]
pub struct Function {
    pub result: SqlType,
    pub run: Run<Value>,
    pub native: Option<Native>,
    pub timing: Timing,
    pub nulls: Nulls,
    pub is_json: bool,
}

/// The same function in the engine's kernels, which spares each value a trip into the plugin.
#[derive(Clone)]
pub enum Native {
    /// Gives what `run` gives, and fails where it fails. It uses each operand once.
    Exact(Lowering),
    /// Gives what `run` gives or else null, in which case `run` is asked. It never fails, and may repeat an operand.
    /// Unless its `nulls` is `Never`, a null operand gives null, so `run` need not be asked about that.
    Shortcut(Lowering),
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Timing {
    /// With constant operands, it is run once, as the statement is bound.
    Early,
    /// Only when the statement runs, and only for the rows that reach it.
    Late,
    /// Once for each row.
    EveryRow,
}

/// When a column that it fills is declared nullable.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Nulls {
    Always,
    IfAnOperandIs,
    Never,
}

impl Function {
    pub fn new(result: SqlType, run: impl Fn(&[Value]) -> Result<Value> + 'static) -> Self {
        Self { result, run: Rc::new(run), native: None, timing: Timing::Early, nulls: Nulls::Always, is_json: false }
    }

    pub fn with_nulls(self, nulls: Nulls) -> Self {
        Self { nulls, ..self }
    }

    pub fn with_native(self, lower: impl Fn(Vec<Expr>) -> Expr + 'static) -> Self {
        Self { native: Some(Native::Exact(Rc::new(lower))), ..self }
    }
}

#[derive(Clone)]
pub struct TableFunction {
    pub columns: Vec<(String, SqlType)>,
    pub run: Run<Vec<Vec<Value>>>,
}

/// One column of the `WITH` clause of `OPENJSON`.
pub struct JsonColumn {
    pub name: String,
    pub data_type: SqlType,
    pub path: Option<String>,
    pub as_json: bool,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Conversion {
    /// Between operands, and to a variable or a parameter. Text is cut silently.
    Implicit,
    Explicit,
    Try,
    /// Implicit, but to cut anything more than trailing spaces is an error. `table` has three parts.
    Store {
        table: String,
        column: String,
    },
}
