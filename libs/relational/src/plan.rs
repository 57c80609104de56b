//! Queries, bound and typed. A language says what it wants; the engine removes correlation, orders joins and runs it.
//!
//! Columns have numbers and no names. A node passes on all its input's columns unless it says otherwise, and the
//! engine drops those that nothing uses. No type is ever coerced: operands that must agree already do.
//!
//! Invariant: a column is defined once, except that the inputs of one `Union` may repeat a subtree.

use crate::collation::Collation;
use crate::json::JsonStep;
use crate::lenient::Math;
use crate::search::Search;
use crate::store::TableId;
use crate::{Type, Value};
use serde::{Deserialize, Serialize};

/// Of plans and expressions together.
pub const MAX_DEPTH: usize = 1_200;

/// See [`AggregateFunction::Quantile`].
pub const QUANTILE_SCALE: u32 = 1_000_000_000;

pub type ColumnId = u32;

/// The plugin's own number for something that it computes when the engine [asks](crate::store::Step::Call).
pub type FunctionId = u32;

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(remote = "Self")]
pub enum Plan {
    Scan {
        source: Source,
        columns: Vec<(ColumnId, Field, Type)>,
    },
    /// A row with no columns is the input of a query that reads no table.
    Values {
        columns: Vec<(ColumnId, Type)>,
        rows: Vec<Vec<Value>>,
    },
    /// `count` rows, numbered from 0 in an `Int64`.
    Series {
        column: ColumnId,
        count: u64,
    },
    /// Keeps its input's order, as `Extend` and `Limit` do.
    Filter {
        input: Box<Plan>,
        condition: Expr,
    },
    /// Adds columns, which are computed from the input's alone.
    Extend {
        input: Box<Plan>,
        columns: Vec<(ColumnId, Expr)>,
    },
    /// Unless the join is `Full`, `right` may use the columns of `left`, at any depth.
    Join {
        kind: JoinKind,
        left: Box<Plan>,
        right: Box<Plan>,
        on: Expr,
    },
    /// Has only these columns. Nulls form one group. With no groups there is always one row.
    Aggregate {
        input: Box<Plan>,
        groups: Vec<(ColumnId, Expr)>,
        aggregates: Vec<(ColumnId, Aggregate)>,
    },
    Window {
        input: Box<Plan>,
        columns: Vec<(ColumnId, Window)>,
    },
    Sort {
        input: Box<Plan>,
        keys: Vec<SortKey>,
    },
    Limit {
        input: Box<Plan>,
        skip: u64,
        take: Option<u64>,
    },
    /// Every row of every input. Each lists its columns in the order of `columns`, which are all that it has.
    Union {
        columns: Vec<ColumnId>,
        inputs: Vec<(Plan, Vec<ColumnId>)>,
    },
    /// Repeats each row for each row that the plugin's function gives for it, with that row's `columns` added.
    Expand {
        input: Box<Plan>,
        function: FunctionId,
        arguments: Vec<Expr>,
        columns: Vec<(ColumnId, Type)>,
    },
    /// A union of `seed` and each round of `step`, until one is empty. `step` reads the round before as `Previous`.
    Recursive {
        columns: Vec<ColumnId>,
        seed: (Box<Plan>, Vec<ColumnId>),
        step: (Box<Plan>, Vec<ColumnId>),
    },
    /// In the order of the columns of the nearest `Recursive` whose `step` holds it.
    Previous {
        columns: Vec<(ColumnId, Type)>,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Source {
    /// With `as_of`, in microseconds since 1970, the rows of that time under today's columns.
    Managed { table: TableId, as_of: Option<i64> },
    /// A Delta table or a stream of rows that the plugin has attached to its connection.
    Attached(u32),
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Field {
    /// A managed table's column by its id, or an attached one's by its position.
    Stored(u32),
    /// An `Int64` that names a row of a managed table, for as long as the row is unchanged.
    RowId,
}

/// `Semi` and `Anti` have only the left side's columns.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
}

/// Nulls are the lowest values.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct SortKey {
    pub value: Expr,
    pub is_descending: bool,
}

/// Null goes in, null comes out, unless a variant says otherwise.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(remote = "Self")]
pub enum Expr {
    Column(ColumnId),
    Literal(Value, Type),
    /// Three-valued, as `Or` and `Not` are. An operand that can fail sees only the rows that earlier ones left open.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    IsNull(Box<Expr>),
    /// Of one type, by the stored form. Two decimals may differ in precision and scale.
    Compare(Comparison, Box<Expr>, Box<Expr>),
    /// The values have the expression's type, and none is null.
    InList(Box<Expr>, Vec<Value>),
    /// Nothing is computed for a row that does not reach it, a subquery's failure included.
    Case {
        branches: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    /// The first that is not null. It is as lazy as `Case`.
    Coalesce(Vec<Expr>),
    /// What the engine computes itself.
    Kernel(Kernel, Vec<Expr>),
    /// What the plugin computes. It gets nulls too, and it may fail. A volatile one runs exactly once for each row.
    Call {
        function: FunctionId,
        arguments: Vec<Expr>,
        result: Type,
        is_volatile: bool,
    },
    /// Never null.
    Exists(Box<Plan>),
    /// Null for no row, and the fault `TooManyRows` for two.
    Scalar(Box<Plan>, ColumnId),
    /// The `Or` of `condition` over the plan's rows. The condition may use the columns of both.
    Any {
        plan: Box<Plan>,
        condition: Box<Expr>,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Equal, or both null. Never null itself.
    Same,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    /// Cuts toward zero.
    Divide,
    /// Has the sign of the dividend.
    Remainder,
}

/// A result that does not fit is the fault `Overflow`, except under the rules of [`crate::lenient`].
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Kernel {
    /// Both operands have the result's type, or all three are any decimals, under the rules of [`crate::decimal`].
    Arithmetic(Arithmetic, Type),
    /// Between numbers: to an integer it cuts, and to a decimal it rounds half away from zero. Also from `Boolean` to
    /// a number, and between `Date` and `Timestamp`.
    Cast(Type),
    /// Between a `Date` and its `Int32`, or a `Time` or `Timestamp` and its `Int64`.
    Reinterpret(Type),
    /// `Text` in its plainest spelling as this type, and null for any other text or a value that does not fit: `-12`,
    /// `-12.5` within a decimal's scale, `2020-03-15`, `2020-03-15 23:59:29.1234567` (or with `T`, or fewer digits).
    Parse(Type),
    /// An integer as `Text`.
    Print,
    /// What stands for a value in comparisons. See [`Collation::key`]. It is `Text` if binary, and else `Binary`.
    Key(Collation),
    /// The whole text against `%` and `_`, by code point. `\` escapes.
    Like(String),
    /// An `Int64`, of `Text` or, in bytes, of `Binary`.
    Length(Unit),
    /// Of text, a start from 0 and a length, in code points. Both are `Int64` and not negative.
    Substring,
    /// Without spaces at the start, the end, or both.
    Trim {
        start: bool,
        end: bool,
    },
    /// Of any number of texts.
    Concatenate,
    /// An `Int32`, of a `Date` or a `Timestamp`.
    DatePart(DatePart),
    /// Of two `Int64` or two `Float64`, as `Snap` is.
    Lenient(Arithmetic),
    /// Rounds down to a multiple of the second operand.
    Snap,
    /// Of a `Float64`.
    Math(Math),
    Find(Search),
    /// Whether a regular expression of the crate `regex` matches anywhere.
    Matches(String),
    /// A group of its first match, or null.
    Capture(String, u32),
    /// Small letters, or else capitals.
    LetterCase {
        is_lower: bool,
    },
    /// See [`crate::json::at`].
    JsonAt(Vec<JsonStep>),
    /// See [`crate::json::unquote`].
    Unquote,
    /// Any values, nulls too, as one `Binary` that [`crate::unpack`] reads. It is never null.
    Pack,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum Unit {
    Bytes,
    CodePoints,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum DatePart {
    Year,
    Quarter,
    Month,
    Day,
    DayOfYear,
}

/// Each passes over the rows whose first argument is null, and is null if none is left, except for the counts.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Aggregate {
    pub function: AggregateFunction,
    pub arguments: Vec<Expr>,
    /// Of the rows for which this is equal, only one counts.
    pub distinct: Option<Expr>,
    /// For `First`, `Pick` and `Concatenate`.
    pub order: Vec<SortKey>,
}

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum AggregateFunction {
    /// An `Int64`. With no argument, it counts rows.
    Count,
    /// Gives an `Int64`, a `Float64` or a decimal of precision 38 and the argument's scale. It never wraps.
    Sum,
    /// The sum of `Int64` or `Float64`, under the rules of [`crate::lenient`].
    Total,
    Min,
    Max,
    /// The first in `order`, or any if there is none.
    First,
    /// Likewise, and even if it is null. Those with one order take one row.
    Pick,
    /// Of `Int64` or `Float64`: the least value that this share of them does not exceed, out of [`QUANTILE_SCALE`].
    Quantile(u32),
    /// Of `Text` or `Binary`, with this between.
    Concatenate(String),
    /// Of `Float64`.
    Variance {
        is_sample: bool,
    },
    /// Of an integer type.
    Xor,
}

#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Window {
    pub function: WindowFunction,
    pub arguments: Vec<Expr>,
    pub partition: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub frame: Frame,
}

/// Numbers and ranks are `Int64`, and shares are `Float64`.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumulativeShare,
    Tile(u64),
    /// The value this many rows later (plus any second argument), or earlier if negative. Null if there is no such row.
    Shift {
        rows: i64,
        skips_nulls: bool,
    },
    FirstValue {
        skips_nulls: bool,
    },
    LastValue {
        skips_nulls: bool,
    },
    /// `Count`, `Sum`, `Min`, `Max`, `Variance` or `Xor`.
    Aggregate(AggregateFunction),
}

/// Each end is in rows from the current one, or open. If `has_peers`, an end is open or 0, and ties count as one row.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Frame {
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub has_peers: bool,
}

impl Expr {
    pub const TRUE: Self = Self::Literal(Value::Boolean(true), Type::Boolean);

    pub fn compare(self, comparison: Comparison, other: Self) -> Self {
        Self::Compare(comparison, Box::new(self), Box::new(other))
    }

    pub fn through(self, kernel: Kernel) -> Self {
        Self::Kernel(kernel, vec![self])
    }

    pub fn int64(value: i64) -> Self {
        Self::Literal(Value::Integer(value), Type::Int64)
    }
}
