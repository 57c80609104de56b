//! The tree. Each `at` is an offset in bytes.

use dax_values::{Operator, Value};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub at: usize,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Literal(Value),
    /// A variable, a table or a keyword such as `ASC`.
    Word(String),
    /// A table's name in quotes.
    Table(String),
    /// A column or a measure, with or without its table.
    Member(Option<String>, String),
    /// The name is in capitals. `NOT x` and `x IN t` are calls too.
    Call(String, Vec<Expr>),
    /// An argument that was left out.
    Missing,
    Negation(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// `(a, b)`.
    Row(Vec<Expr>),
    /// `{a, b}`.
    Rows(Vec<Expr>),
    Let(Vec<(String, Expr)>, Box<Expr>),
}

#[derive(Debug, Default)]
pub struct Query {
    pub measures: Vec<Measure>,
    pub variables: Vec<(String, Expr)>,
    pub statements: Vec<Evaluate>,
}

#[derive(Debug)]
pub struct Measure {
    pub table: String,
    pub name: String,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Evaluate {
    pub table: Expr,
    /// Each with whether it descends.
    pub order: Vec<(Expr, bool)>,
    pub start: Vec<Expr>,
}

impl Expr {
    pub fn call(name: &str, arguments: Vec<Self>, at: usize) -> Self {
        Self { kind: Kind::Call(name.into(), arguments), at }
    }

    /// The arguments, if it is a call of that function.
    pub fn arguments_of(&self, function: &str) -> Option<&[Self]> {
        match &self.kind {
            Kind::Call(name, arguments) if name == function => Some(arguments),
            _ => None,
        }
    }

    /// A keyword, which may be in quotes or a number, in capitals.
    pub fn word(&self) -> Option<String> {
        match &self.kind {
            Kind::Word(word) => Some(word.to_uppercase()),
            Kind::Literal(value) => Some(value.text().to_uppercase()),
            Kind::Call(name, arguments) if arguments.is_empty() => Some(name.clone()),
            _ => None,
        }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.kind, Kind::Missing)
    }
}
