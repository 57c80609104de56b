//! The tree that the passes rewrite, and what is known about its columns.
//!
//! Invariant: a column is defined once in a tree, so a set of columns means the same thing everywhere in it.

mod expr;
mod extremes;
mod node;
mod set;

pub use expr::{Expr, Op, Question, Subquery};
pub use extremes::Extremes;
pub use node::{Fold, Join, Key, Kind, Node, Order, Origin, Recursive, Step, Windowed};
pub use set::{Set, bits};

use muslin_columnar::{ColumnStatistics, Source};
use relational::Type;
use relational::plan::{Field, Kernel};
use std::sync::{Arc, OnceLock};

pub type Column = usize;

/// With fewer rows than this in all its tables, a query runs as written: statistics would cost more than they save.
const SMALL_ROWS: u64 = 2_000;

#[derive(Default)]
pub struct Query {
    facts: Vec<Facts>,
    /// Each refers only to earlier ones.
    pub shared: Vec<Shared>,
    /// Of all its tables.
    pub rows_read: u64,
}

/// Rows that are computed at most once, when something first asks for them.
#[derive(Default)]
pub struct Shared {
    pub node: Node,
    pub wanted: Set,
    pub rows: f64,
}

struct Facts {
    data_type: Type,
    lineage: Lineage,
    /// An outer join may fill it with nulls.
    is_padded: bool,
}

pub enum Lineage {
    Unknown,
    NeverNull,
    Stored(Arc<dyn Source>, Field, Box<OnceLock<ColumnStatistics>>),
    /// Has some of that column's values.
    Drawn(Column),
    /// A function of that column, which is null only where it is.
    Derived(Column),
}

impl Query {
    pub fn define(&mut self, data_type: Type, lineage: Lineage) -> Column {
        self.facts.push(Facts { data_type, lineage, is_padded: false });
        self.facts.len() - 1
    }

    pub fn define_like(&mut self, column: Column) -> Column {
        self.define(self.type_of(column), Lineage::Drawn(column))
    }

    pub fn define_as(&mut self, expr: &Expr) -> Column {
        let lineage = match (expr.as_column(), expr.underlying()) {
            (Some(column), _) => Lineage::Drawn(column),
            (None, Some(column)) => Lineage::Derived(column),
            (None, None) => Lineage::Unknown,
        };
        self.define(expr.data_type, lineage)
    }

    pub fn type_of(&self, column: Column) -> Type {
        self.facts[column].data_type
    }

    pub fn read(&self, column: Column) -> Expr {
        Expr::leaf(Op::Column(column), self.type_of(column))
    }

    pub fn is_small(&self) -> bool {
        self.rows_read < SMALL_ROWS
    }

    pub fn pad(&mut self, node: &Node) {
        node.columns().iter().for_each(|column| self.facts[column].is_padded = true);
    }

    pub fn share(&mut self, node: Node) -> usize {
        self.shared.push(Shared { node, ..Shared::default() });
        self.shared.len() - 1
    }

    /// Of the stored column that this one's values come from, with the rows of its table.
    pub fn statistics(&self, column: Column) -> Option<(&ColumnStatistics, u64)> {
        match &self.facts[column].lineage {
            // A column that cannot be read fails the scan, if it comes to that.
            Lineage::Stored(source, field, kept) if !self.is_small() => {
                Some((kept.get_or_init(|| source.statistics(*field).unwrap_or_default()), source.rows()))
            }
            Lineage::Drawn(other) => self.statistics(*other),
            _ => None,
        }
    }

    /// At most about this many, before any row is removed.
    pub fn distinct(&self, column: Column) -> Option<f64> {
        match &self.facts[column].lineage {
            Lineage::Drawn(other) | Lineage::Derived(other) => self.distinct(*other),
            _ => self.statistics(column).map(|(it, rows)| it.distinct.unwrap_or(rows).min(rows).max(1) as f64),
        }
    }

    pub fn is_never_null(&self, column: Column) -> bool {
        let facts = &self.facts[column];
        !facts.is_padded
            && match &facts.lineage {
                Lineage::NeverNull => true,
                Lineage::Drawn(other) | Lineage::Derived(other) => self.is_never_null(*other),
                _ => self.statistics(column).is_some_and(|(it, _)| it.has_no_nulls),
            }
    }

    pub fn may_be_null(&self, expr: &Expr) -> bool {
        match &expr.op {
            Op::Column(column) => !self.is_never_null(*column),
            Op::Literal(value) => value.is_null(),
            Op::Kernel(
                Kernel::Parse(_)
                | Kernel::Lenient(_)
                | Kernel::Snap
                | Kernel::Capture(..)
                | Kernel::JsonAt(_)
                | Kernel::Unquote,
            ) => true,
            _ if expr.is_strict() => expr.args.iter().any(|it| self.may_be_null(it)),
            _ => true,
        }
    }

    /// Whether its rows come in an order that was asked for.
    pub fn is_ordered(&self, node: &Node) -> bool {
        match node {
            Node::Step(_, Step::Sort(_)) => true,
            Node::Step(_, Step::Group { .. } | Step::Window { .. }) => false,
            Node::Step(input, _) => self.is_ordered(input),
            Node::Join(join) => join.keeps_order,
            Node::Read(Origin::Shared(index), _) => self.is_ordered(&self.shared[*index].node),
            _ => false,
        }
    }
}
