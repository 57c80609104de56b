//! Values and conditions. T-SQL has no Boolean values, so the grammar keeps the two apart.

use super::{ObjectName, Query, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Literal),
    /// With its `@` or `@@`.
    Variable(String),
    /// The table's name, if it is given. `$action` and `IDENTITYCOL` are columns.
    Column {
        table: Option<ObjectName>,
        name: String,
        line: u32,
    },
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    Collate(Box<Expr>, String),
    AtTimeZone(Box<Expr>, Box<Expr>),
    /// `CASE x WHEN`.
    SimpleCase {
        operand: Box<Expr>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    /// `CASE WHEN`, and `IIF`.
    SearchedCase {
        branches: Vec<(Condition, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    /// `CAST`, `CONVERT` and their `TRY_` forms.
    Cast {
        value: Box<Expr>,
        to: TypeName,
        style: Option<Box<Expr>>,
        is_try: bool,
    },
    /// `PARSE` and `TRY_PARSE`.
    Parse {
        value: Box<Expr>,
        to: TypeName,
        culture: Option<Box<Expr>>,
        is_try: bool,
    },
    Call(Box<Call>),
    Subquery(Box<Query>),
    /// `NEXT VALUE FOR`.
    NextValue(ObjectName),
    /// `IDENTITY(type, seed, step)`, in `SELECT INTO`.
    Identity {
        data_type: TypeName,
        seed: i64,
        step: i64,
    },
    /// The keyword, in `VALUES`, `SET` and arguments.
    Default,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    /// As written, with no sign: `12`, `1.50`, `2e+`.
    Number(String),
    /// Without the currency symbol.
    Money(String),
    Text {
        text: String,
        is_unicode: bool,
    },
    Binary(Vec<u8>),
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum UnaryOperator {
    Plus,
    Minus,
    BitNot,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    /// `||`.
    Concatenate,
}

/// Special syntax becomes plain arguments:
///
/// | Written | Held as |
/// | --- | --- |
/// | `CURRENT_TIMESTAMP`, `USER` and the like | A call with no arguments |
/// | `DATEADD(day, ...)` and its kin | The part is a text literal |
/// | `TRIM([LEADING \| TRAILING \| BOTH] c FROM s)` | `LTRIM(s, c)`, `RTRIM(s, c)` or `TRIM(s, c)` |
/// | `JSON_OBJECT(k: v, ...)`, `JSON_OBJECTAGG(k: v)` | Keys and values in turn |
/// | ODBC's `{fn f(...)}`, and `{d '...'}` | The call, and a cast to `datetime` |
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub name: ObjectName,
    pub arguments: Vec<Expr>,
    /// `COUNT(*)`, `CHECKSUM(*)`.
    pub has_star: bool,
    pub is_distinct: bool,
    /// `ABSENT ON NULL` and `IGNORE NULLS` are true. `NULL ON NULL` and `RESPECT NULLS` are false.
    pub skips_nulls: Option<bool>,
    /// `WITHIN GROUP (ORDER BY ...)`, or `ORDER BY` inside `JSON_ARRAYAGG`.
    pub order: Vec<OrderKey>,
    pub over: Option<WindowSpec>,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OrderKey {
    pub value: Expr,
    pub is_descending: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WindowSpec {
    /// A window of the `WINDOW` clause that this one is, or adds to.
    pub base: Option<String>,
    pub partition: Vec<Expr>,
    pub order: Vec<OrderKey>,
    pub frame: Option<WindowFrame>,
}

/// Each end counts from the current row, with `PRECEDING` negative. `None` is `UNBOUNDED`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct WindowFrame {
    pub is_range: bool,
    pub start: Option<i64>,
    pub end: Option<i64>,
}

/// `NOT IN`, `NOT LIKE`, `NOT BETWEEN`, `IS NOT NULL` and `IS NOT DISTINCT FROM` are `Not` of the plain form.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// A chain is one flat list.
    And(Vec<Condition>),
    Or(Vec<Condition>),
    Not(Box<Condition>),
    Compare(Comparison, Box<Expr>, Box<Expr>),
    /// `ALL`, or else `ANY` and `SOME`. `IN (SELECT ...)` is `= ANY`.
    Quantified {
        comparison: Comparison,
        value: Box<Expr>,
        is_all: bool,
        query: Box<Query>,
    },
    IsNull(Box<Expr>),
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    In(Box<Expr>, Vec<Expr>),
    Like {
        value: Box<Expr>,
        pattern: Box<Expr>,
        escape: Option<Box<Expr>>,
    },
    Exists(Box<Query>),
    /// A function that is a condition: `REGEXP_LIKE`, or a trigger's `UPDATE(column)` with the column as a text literal.
    Call(Box<Call>),
}

/// `!<` and `!>` are `GreaterOrEqual` and `LessOrEqual`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// `IS DISTINCT FROM`.
    Distinct,
}
