//! `SELECT` and its clauses.

use super::{BinaryOperator, Call, Condition, Expr, ObjectName, OrderKey, TypeName, WindowSpec};

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub with: Vec<CommonTable>,
    pub body: QueryBody,
    pub order: Vec<OrderKey>,
    pub offset: Option<Expr>,
    pub fetch: Option<Expr>,
    pub format: Option<ForClause>,
    pub options: QueryOptions,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommonTable {
    pub name: String,
    pub columns: Vec<String>,
    pub query: Query,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueryBody {
    Select(Box<Select>),
    /// A chain of one precedence is flat, and is read from the left. `INTERSECT` binds tighter, so it nests.
    Set {
        first: Box<QueryBody>,
        rest: Vec<(SetOperator, QueryBody)>,
    },
    /// In brackets.
    Nested(Box<Query>),
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum SetOperator {
    Union,
    UnionAll,
    Except,
    Intersect,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub is_distinct: bool,
    pub top: Option<Top>,
    pub items: Vec<SelectItem>,
    pub into: Option<ObjectName>,
    /// What commas separate.
    pub from: Vec<TableSource>,
    pub filter: Option<Condition>,
    /// `WITH ROLLUP` and `WITH CUBE` are held as the functions.
    pub group: Vec<Grouping>,
    pub having: Option<Condition>,
    pub windows: Vec<(String, WindowSpec)>,
    pub qualify: Option<Condition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Top {
    pub count: Expr,
    pub is_percent: bool,
    pub with_ties: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SelectItem {
    Value {
        value: Expr,
        alias: Option<String>,
    },
    /// `*` or `t.*`.
    Star(Option<ObjectName>),
    /// `@v = x`, or with an operator `@v += x`.
    Assign {
        variable: String,
        operator: Option<BinaryOperator>,
        value: Expr,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Grouping {
    /// One expression, several in brackets, or `()`.
    Values(Vec<Expr>),
    Rollup(Vec<Vec<Expr>>),
    Cube(Vec<Vec<Expr>>),
    /// Each set is a list like that of `GROUP BY` itself.
    Sets(Vec<Vec<Grouping>>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Alias {
    pub name: String,
    pub columns: Vec<String>,
}

/// Join hints and index hints change no result, and are dropped.
#[derive(Clone, Debug, PartialEq)]
pub enum TableSource {
    Named {
        name: ObjectName,
        alias: Option<Alias>,
        hints: Vec<String>,
        line: u32,
    },
    Derived {
        query: Box<Query>,
        alias: Alias,
    },
    Values {
        rows: Vec<Vec<Expr>>,
        alias: Alias,
    },
    /// `schema` is the `WITH (...)` of `OPENJSON`.
    Function {
        call: Box<Call>,
        schema: Vec<SchemaColumn>,
        alias: Option<Alias>,
    },
    /// `OPENROWSET(BULK ...)`.
    Files {
        files: Box<BulkFiles>,
        alias: Option<Alias>,
    },
    /// A chain is flat, and is read from the left. Brackets, and an `ON` that is put off, nest.
    Joined {
        first: Box<TableSource>,
        rest: Vec<JoinStep>,
    },
}

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a query has few")]
pub enum JoinStep {
    /// `CROSS JOIN` is `Inner` with no condition.
    Join {
        kind: JoinKind,
        source: TableSource,
        on: Option<Condition>,
    },
    Apply {
        is_outer: bool,
        source: TableSource,
    },
    Pivot {
        aggregate: Call,
        column: Expr,
        values: Vec<String>,
        alias: Alias,
    },
    Unpivot {
        value: String,
        name: String,
        columns: Vec<String>,
        alias: Alias,
    },
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SchemaColumn {
    pub name: String,
    pub data_type: TypeName,
    pub collation: Option<String>,
    /// A JSON path.
    pub path: Option<String>,
    /// A file's column, from 1.
    pub ordinal: Option<u32>,
    pub as_json: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BulkFiles {
    /// How many fields to read of each row, however many it has. The binder sets it.
    pub fields: Option<u16>,
    pub locations: Vec<String>,
    /// Each value as written, without quotes. A flag's is empty, and that of `CREDENTIAL` is all inside its brackets.
    pub options: Vec<(String, String)>,
    pub schema: Vec<SchemaColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ForClause {
    Json {
        is_auto: bool,
        root: Option<String>,
        includes_nulls: bool,
        has_no_array: bool,
    },
    /// `mode` is `PATH`, `RAW`, `AUTO` or `EXPLICIT`, and `element` what follows it in brackets.
    Xml {
        mode: String,
        element: Option<String>,
        root: Option<String>,
        directives: Vec<String>,
    },
}

/// `OPTION (...)`. Hints that change no result are checked and dropped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueryOptions {
    /// `FOR TIMESTAMP AS OF`.
    pub as_of: Option<String>,
    pub max_recursion: Option<u32>,
}
