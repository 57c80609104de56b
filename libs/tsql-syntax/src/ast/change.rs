//! Statements that change rows.

use super::{
    BinaryOperator, CommonTable, Condition, Expr, ObjectName, Query, QueryOptions, SelectItem, TableSource, Top,
};

/// What all four have.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub with: Vec<CommonTable>,
    pub top: Option<Top>,
    /// A table, a view, a common table, or an alias in `from`.
    pub target: ObjectName,
    pub hints: Vec<String>,
    pub action: ChangeAction,
    /// At most one with `INTO`, and one without.
    pub outputs: Vec<Output>,
    pub options: QueryOptions,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ChangeAction {
    Insert { columns: Vec<String>, rows: InsertRows },
    Update { assignments: Vec<Assignment>, from: Vec<TableSource>, filter: Option<Condition> },
    Delete { from: Vec<TableSource>, filter: Option<Condition> },
    Merge { alias: Option<String>, source: Box<TableSource>, on: Condition, clauses: Vec<MergeClause> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum InsertRows {
    /// `DEFAULT VALUES` is one row with no values.
    Values(Vec<Vec<Expr>>),
    Query(Box<Query>),
    /// The results of the `EXEC` that the statement ends with.
    Executed,
}

/// `c = x`, `@v = x` or `@v = c = x`, each perhaps with an operator as in `c += x`.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub variable: Option<String>,
    pub column: Option<(Option<ObjectName>, String)>,
    pub operator: Option<BinaryOperator>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MergeClause {
    pub when: MergeMatch,
    pub condition: Option<Condition>,
    pub action: MergeAction,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum MergeMatch {
    Matched,
    NotMatchedByTarget,
    NotMatchedBySource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MergeAction {
    /// `DEFAULT VALUES` has no values.
    Insert {
        columns: Vec<String>,
        values: Vec<Expr>,
    },
    Update(Vec<Assignment>),
    Delete,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub items: Vec<SelectItem>,
    pub into: Option<(ObjectName, Vec<String>)>,
}
