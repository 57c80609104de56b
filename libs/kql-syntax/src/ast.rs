//! Queries as they are written. One kind of expression covers scalars and tables, since only binding tells them apart.

use kql_values::{Type, Value};
use relational::plan::{Arithmetic, Comparison};
use relational::search::Edge;
use std::rc::Rc;

pub type Schema = Vec<(String, Type)>;

#[derive(Debug)]
pub enum Statement {
    Let(String, Expr),
    /// A request option.
    Set(String, Value),
    Parameters(Vec<Parameter>),
    Pattern(String, Rc<Vec<PatternCase>>),
    /// Another name for a database.
    Alias(String, Expr),
    Expression(Expr),
}

#[derive(Debug)]
pub struct PatternCase {
    /// The arguments, and then any path.
    pub keys: Vec<String>,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    pub body: Vec<Statement>,
    /// It counts as a table for `union *` and `search`.
    pub is_view: bool,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
    pub default: Option<Expr>,
}

#[derive(Debug)]
pub enum ParameterKind {
    Scalar(Type),
    /// The columns that it must have.
    Table(Schema),
}

#[derive(Debug)]
pub struct Expr {
    /// In bytes.
    pub at: usize,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Literal(Value, Type),
    Name(String),
    /// A name with `*` in it, or `*` alone.
    Wildcard(String),
    TypeOf(Type),
    Call(String, Vec<Named>),
    /// The second is a `Name`, a `Wildcard` or a `Call`.
    Member(Box<Expr>, Box<Expr>),
    Index(Box<Expr>, Box<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    In(Membership, Box<Expr>, Vec<Expr>),
    /// A value and its two bounds.
    Between(Box<[Expr; 3]>),
    Function(Rc<Function>),
    /// With no first expression, the first stage makes a table, or takes the one that an enclosing operator gives.
    Pipe(Option<Box<Expr>>, Vec<Stage>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Find(TextTest),
    Matches,
    /// `column:"term"`, in `search`.
    Holds,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextTest {
    pub start: Edge,
    pub end: Edge,
    pub ignores_case: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Membership {
    Equal,
    EqualIgnoringCase,
    HasAny,
    HasAll,
}

/// An expression with the names that it is given: none, one, or several for `(a, b) = f(x)`.
#[derive(Debug)]
pub struct Named {
    pub names: Vec<String>,
    pub value: Expr,
}

/// Settings such as `kind=inner`. A bare word is a string.
#[derive(Clone, Debug, Default)]
pub struct Options(pub Vec<(String, Value)>);

#[derive(Debug)]
pub struct Stage {
    pub at: usize,
    pub options: Options,
    pub operator: Operator,
}

#[derive(Debug)]
pub enum Operator {
    Print(Vec<Named>),
    /// A name, and from, to and step.
    Range(String, Box<[Expr; 3]>),
    DataTable(Schema, Vec<Expr>),
    ExternalData(Schema, Vec<Expr>),
    Where(Expr),
    Extend(Vec<Named>),
    Project(Vec<Named>),
    ProjectAway(Vec<String>),
    ProjectKeep(Vec<String>),
    ProjectRename(Vec<Named>),
    /// Each pattern with any word after it, such as `granny-asc`.
    ProjectReorder(Vec<(String, Option<&'static str>)>),
    ProjectByNames(Vec<Expr>),
    Summarize {
        aggregates: Vec<Named>,
        by: Vec<Named>,
    },
    Distinct(Vec<Named>),
    Count(String),
    Take(Expr),
    Sample(Expr),
    SampleDistinct {
        count: Expr,
        of: Named,
    },
    Sort(Vec<SortKey>),
    Top(Expr, Vec<SortKey>),
    TopHitters {
        count: Expr,
        of: Named,
        by: Option<Named>,
    },
    TopNested(Vec<Level>),
    Serialize(Vec<Named>),
    Join {
        is_lookup: bool,
        right: Expr,
        on: Vec<Expr>,
    },
    Union(Vec<Expr>),
    MvExpand(Expansion),
    MvApply(Expansion, Expr),
    Parse {
        is_filter: bool,
        subject: Expr,
        pattern: Vec<Piece>,
    },
    ParseKv(Expr, Schema),
    MakeSeries(Box<Series>),
    Partition(String, Expr),
    Scan {
        declared: Vec<Parameter>,
        steps: Vec<Step>,
    },
    Search {
        tables: Vec<Expr>,
        predicate: Expr,
    },
    Find {
        tables: Vec<Expr>,
        predicate: Expr,
        project: Option<Vec<Named>>,
    },
    Evaluate {
        plugin: String,
        arguments: Vec<Named>,
        output: Option<Output>,
    },
    Invoke(Expr),
    As(String),
    /// Its kind is the option `Visualization`.
    Render,
    GetSchema,
    Consume,
    Fork(Vec<Named>),
    Facet(Vec<String>, Option<Expr>),
    Reduce(Expr),
    MakeGraph(Box<Graph>),
    GraphMatch(Box<GraphMatch>),
    GraphToTable(Vec<GraphPart>),
    GraphMarkComponents,
}

#[derive(Debug)]
pub struct SortKey {
    pub value: Named,
    pub is_descending: bool,
    pub has_nulls_first: bool,
}

#[derive(Debug)]
pub struct Level {
    pub count: Option<Expr>,
    pub of: Named,
    pub others: Option<Expr>,
    pub by: SortKey,
}

#[derive(Debug)]
pub struct Expansion {
    pub items: Vec<(Named, Option<Type>)>,
    pub limit: Option<Expr>,
}

#[derive(Debug)]
pub enum Piece {
    Anything,
    Text(String),
    Column(String, Type),
}

#[derive(Debug)]
pub struct Series {
    /// Each with its default.
    pub aggregates: Vec<(Named, Option<Expr>)>,
    pub on: Named,
    pub from: Option<Expr>,
    pub to: Option<Expr>,
    pub step: Expr,
    /// As in the older `in range(from, to, step)`.
    pub includes_end: bool,
    pub by: Vec<Named>,
}

#[derive(Debug)]
pub struct Step {
    pub name: String,
    pub options: Options,
    pub condition: Expr,
    pub assignments: Vec<Named>,
}

/// The schema after a plugin's call.
#[derive(Debug)]
pub struct Output {
    pub keeps_input: bool,
    pub columns: Schema,
}

#[derive(Debug)]
pub struct Graph {
    pub source: String,
    pub target: String,
    /// Each table with the column that holds its ids.
    pub nodes: Vec<(Expr, String)>,
    /// A column, and what is done to each of its values' graphs.
    pub partition: Option<(String, Expr)>,
}

#[derive(Debug)]
pub struct GraphMatch {
    pub is_shortest: bool,
    /// A first node's name, and the hops from it. A name may be empty.
    pub paths: Vec<(String, Vec<Hop>)>,
    pub condition: Option<Expr>,
    pub project: Vec<Named>,
}

#[derive(Debug)]
pub struct Hop {
    pub edge: String,
    pub goes_forward: bool,
    pub goes_backward: bool,
    /// The least and the most edges, if their number may vary.
    pub length: Option<(Expr, Expr)>,
    pub node: String,
}

#[derive(Debug)]
pub struct GraphPart {
    pub is_nodes: bool,
    pub name: Option<String>,
    pub options: Options,
}

impl Expr {
    pub fn name(&self) -> Option<&str> {
        if let Kind::Name(name) = &self.kind { Some(name) } else { None }
    }

    pub fn is_star(&self) -> bool {
        matches!(&self.kind, Kind::Wildcard(pattern) if pattern == "*")
    }
}

impl Options {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().rev().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| &it.1)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name)?.clone().convert(Type::Bool).as_bool()
    }
}
