//! Operators. Only `Where`, `Extend` and joins hold expressions; the others name columns.

use super::{Column, Expr, Set};
use crate::run::Batch;
use muslin_columnar::Source;
use relational::plan::{AggregateFunction, Field, Frame, FunctionId, WindowFunction};
use std::sync::Arc;

#[derive(Clone)]
pub enum Node {
    /// Each column comes with its place in the origin.
    Read(Origin, Vec<(Column, usize)>),
    Step(Box<Node>, Step),
    Join(Box<Join>),
    Union(Vec<Column>, Vec<(Node, Vec<Column>)>),
    Recursive(Box<Recursive>),
}

#[derive(Clone)]
pub enum Origin {
    Table(Arc<dyn Source>, Vec<Field>),
    Values(Batch),
    Series(u64),
    /// The places are columns of the query's shared rows of this number.
    Shared(usize),
    /// The places are columns of the recursion of this name.
    Previous(Column),
}

#[derive(Clone)]
pub enum Step {
    /// Each sees only the rows that pass those before it.
    Where(Vec<Expr>),
    Extend(Vec<(Column, Expr)>),
    /// A key is its own column and then the input's.
    Group {
        keys: Vec<(Column, Column)>,
        folds: Vec<(Column, Fold)>,
    },
    Window {
        partition: Vec<Column>,
        order: Vec<Order>,
        columns: Vec<(Column, Windowed)>,
    },
    Sort(Vec<Order>),
    Limit {
        skip: u64,
        take: Option<u64>,
    },
    /// Counts each partition's rows from 1 as they pass.
    Number {
        partition: Vec<Column>,
        column: Column,
    },
    Expand {
        function: FunctionId,
        arguments: Vec<Column>,
        columns: Vec<Column>,
    },
    /// Has no rows, and does not run its input, if these shared rows are none.
    Gate(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Order {
    pub column: Column,
    pub is_descending: bool,
}

#[derive(Clone, PartialEq)]
pub struct Fold {
    pub function: AggregateFunction,
    pub argument: Option<Column>,
    pub distinct: Option<Column>,
    pub order: Vec<Order>,
    pub can_overflow: bool,
}

#[derive(Clone)]
pub struct Windowed {
    pub function: WindowFunction,
    pub argument: Option<Column>,
    /// What a shift adds to its distance, row by row.
    pub offset: Option<Column>,
    pub frame: Frame,
    pub can_overflow: bool,
}

#[derive(Clone, Default)]
pub struct Join {
    pub kind: Kind,
    pub left: Node,
    pub right: Node,
    pub on: Vec<Expr>,
    /// The left side's order must come through.
    pub keeps_order: bool,
    /// This and what follows are settled last, when joins are ordered. Keys are taken out of `on`.
    pub keys: Vec<Key>,
    pub builds_left: bool,
    pub rows: f64,
}

#[derive(Clone)]
pub struct Key {
    pub left: Expr,
    pub right: Expr,
    pub matches_nulls: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Inner,
    Left,
    Full,
    Semi,
    Anti,
    /// Every left row, with whether it has a match.
    Mark(Column),
}

#[derive(Clone)]
pub struct Recursive {
    /// What `Origin::Previous` knows it by.
    pub name: Column,
    pub columns: Vec<Column>,
    pub seed: (Node, Vec<Column>),
    pub step: (Node, Vec<Column>),
}

impl Fold {
    pub fn of(function: AggregateFunction, argument: Option<Column>) -> Self {
        Self { function, argument, distinct: None, order: Vec::new(), can_overflow: false }
    }

    pub fn uses(&self) -> impl Iterator<Item = Column> {
        self.argument.into_iter().chain(self.distinct).chain(self.order.iter().map(|it| it.column))
    }
}

/// One row of no columns.
impl Default for Node {
    fn default() -> Self {
        Self::Read(Origin::Values(Batch { arrays: Vec::new(), rows: 1 }), Vec::new())
    }
}

impl Node {
    pub fn then(self, step: Step) -> Self {
        Self::Step(Box::new(self), step)
    }

    pub fn keep(self, mut conditions: Vec<Expr>) -> Self {
        match self {
            _ if conditions.is_empty() => self,
            Self::Step(input, Step::Where(mut earlier)) => {
                earlier.append(&mut conditions);
                Self::Step(input, Step::Where(earlier))
            }
            _ => self.then(Step::Where(conditions)),
        }
    }

    pub fn extend(self, columns: Vec<(Column, Expr)>) -> Self {
        if columns.is_empty() { self } else { self.then(Step::Extend(columns)) }
    }

    pub fn first(self, rows: u64) -> Self {
        self.then(Step::Limit { skip: 0, take: Some(rows) })
    }

    pub fn join(self, kind: Kind, right: Self, on: Vec<Expr>) -> Self {
        Self::Join(Box::new(Join { kind, left: self, right, on, ..Join::default() }))
    }

    pub fn is_unit(&self) -> bool {
        matches!(self, Self::Read(Origin::Values(Batch { rows: 1, .. }), columns) if columns.is_empty())
    }

    pub fn has_one_row(&self) -> bool {
        match self {
            Self::Read(Origin::Values(batch), _) => batch.rows == 1,
            Self::Step(_, Step::Group { keys, .. }) => keys.is_empty(),
            Self::Step(input, Step::Extend(_)) => input.has_one_row(),
            _ => false,
        }
    }

    pub fn has_one_row_at_most(&self) -> bool {
        match self {
            Self::Step(_, Step::Limit { take: Some(0 | 1), .. }) => true,
            Self::Step(_, Step::Group { .. } | Step::Expand { .. }) => self.has_one_row(),
            Self::Step(input, _) => input.has_one_row_at_most(),
            _ => self.has_one_row(),
        }
    }

    /// A join's left side is first.
    pub fn inputs(&self) -> Vec<&Self> {
        match self {
            Self::Read(..) => Vec::new(),
            Self::Step(input, _) => vec![input],
            Self::Join(join) => vec![&join.left, &join.right],
            Self::Union(_, inputs) => inputs.iter().map(|it| &it.0).collect(),
            Self::Recursive(recursive) => vec![&recursive.seed.0, &recursive.step.0],
        }
    }

    pub fn inputs_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Read(..) => Vec::new(),
            Self::Step(input, _) => vec![input],
            Self::Join(join) => vec![&mut join.left, &mut join.right],
            Self::Union(_, inputs) => inputs.iter_mut().map(|it| &mut it.0).collect(),
            Self::Recursive(recursive) => vec![&mut recursive.seed.0, &mut recursive.step.0],
        }
    }

    pub fn map_inputs(mut self, mut change: impl FnMut(Self) -> Self) -> Self {
        self.inputs_mut().into_iter().for_each(|input| *input = change(std::mem::take(input)));
        self
    }

    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Step(_, Step::Where(conditions)) => conditions.iter().collect(),
            Self::Step(_, Step::Extend(columns)) => columns.iter().map(|it| &it.1).collect(),
            Self::Join(join) => join.keys.iter().flat_map(|it| [&it.left, &it.right]).chain(&join.on).collect(),
            _ => Vec::new(),
        }
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Step(_, Step::Where(conditions)) => conditions.iter_mut().collect(),
            Self::Step(_, Step::Extend(columns)) => columns.iter_mut().map(|it| &mut it.1).collect(),
            Self::Join(join) => {
                join.keys.iter_mut().flat_map(|it| [&mut it.left, &mut it.right]).chain(&mut join.on).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The columns that it names outside expressions.
    pub fn references(&self) -> Vec<Column> {
        match self {
            Self::Step(_, Step::Group { keys, folds }) => {
                keys.iter().map(|it| it.1).chain(folds.iter().flat_map(|it| it.1.uses())).collect()
            }
            Self::Step(_, Step::Window { partition, order, columns }) => {
                let keys = partition.iter().copied().chain(order.iter().map(|it| it.column));
                keys.chain(columns.iter().flat_map(|it| [it.1.argument, it.1.offset]).flatten()).collect()
            }
            Self::Step(_, Step::Sort(order)) => order.iter().map(|it| it.column).collect(),
            Self::Step(_, Step::Number { partition: columns, .. } | Step::Expand { arguments: columns, .. }) => {
                columns.clone()
            }
            Self::Union(_, inputs) => inputs.iter().flat_map(|it| &it.1).copied().collect(),
            Self::Recursive(recursive) => [&recursive.seed.1[..], &recursive.step.1].concat(),
            _ => Vec::new(),
        }
    }

    pub fn references_mut(&mut self) -> Vec<&mut Column> {
        match self {
            Self::Step(_, step) => step.references_mut(),
            Self::Union(_, inputs) => inputs.iter_mut().flat_map(|it| &mut it.1).collect(),
            Self::Recursive(recursive) => recursive.seed.1.iter_mut().chain(&mut recursive.step.1).collect(),
            _ => Vec::new(),
        }
    }

    fn definitions(&self, into: &mut Set) {
        match self {
            Self::Read(_, columns) => into.extend(columns.iter().map(|it| it.0)),
            Self::Step(_, Step::Extend(columns)) => into.extend(columns.iter().map(|it| it.0)),
            Self::Step(_, Step::Group { keys, folds }) => {
                into.extend(keys.iter().map(|it| it.0).chain(folds.iter().map(|it| it.0)));
            }
            Self::Step(_, Step::Window { columns, .. }) => into.extend(columns.iter().map(|it| it.0)),
            Self::Step(_, Step::Number { column, .. }) => into.insert(*column),
            Self::Step(_, Step::Expand { columns, .. }) | Self::Union(columns, _) => into.extend(columns.clone()),
            Self::Step(..) => {}
            Self::Join(join) => into.extend(if let Kind::Mark(mark) = join.kind { Some(mark) } else { None }),
            Self::Recursive(recursive) => into.extend(recursive.columns.clone()),
        }
    }

    pub fn columns(&self) -> Set {
        let (mut columns, mut pending) = (Set::default(), vec![self]);
        while let Some(node) = pending.pop() {
            node.definitions(&mut columns);
            match node {
                Self::Step(_, Step::Group { .. }) => {}
                Self::Step(input, _) => pending.push(input),
                Self::Join(join) if matches!(join.kind, Kind::Inner | Kind::Left | Kind::Full) => {
                    pending.extend([&join.left, &join.right]);
                }
                Self::Join(join) => pending.push(&join.left),
                _ => {}
            }
        }
        columns
    }

    /// The columns that it takes from outside itself.
    pub fn outer(&self) -> Set {
        let (mut used, mut defined) = Default::default();
        self.survey(&mut used, &mut defined);
        used.without(&defined)
    }

    pub(super) fn survey(&self, used: &mut Set, defined: &mut Set) {
        self.definitions(defined);
        used.extend(self.references());
        self.exprs().into_iter().for_each(|it| it.survey(used, defined));
        self.inputs().into_iter().for_each(|it| it.survey(used, defined));
    }

    /// Changes what is used, at any depth, and not what is defined.
    pub fn rename(&mut self, name: &impl Fn(Column) -> Column) {
        self.references_mut().into_iter().for_each(|it| *it = name(*it));
        self.exprs_mut().into_iter().for_each(|it| it.rename(name));
        self.inputs_mut().into_iter().for_each(|it| it.rename(name));
    }

    /// Innermost first, and inside subqueries too.
    pub fn each_node(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        self.inputs_mut().into_iter().for_each(|it| it.each_node(visit));
        self.exprs_mut().into_iter().for_each(|it| it.each_subquery(&mut |it| it.node.each_node(visit)));
        visit(self);
    }

    /// Does not look inside subqueries.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.inputs().into_iter().any(|it| it.any(test))
    }

    pub fn is_volatile(&self) -> bool {
        self.any(&|node| node.exprs().into_iter().any(Expr::is_volatile))
    }

    /// A recursion counts, since it may never end.
    pub fn can_fail(&self) -> bool {
        self.any(&|node| match node {
            Self::Recursive(_) | Self::Step(_, Step::Expand { .. }) | Self::Read(Origin::Shared(_), _) => true,
            Self::Step(_, Step::Group { folds, .. }) => folds.iter().any(|it| it.1.can_overflow),
            Self::Step(_, Step::Window { columns, .. }) => columns.iter().any(|it| it.1.can_overflow),
            _ => node.exprs().into_iter().any(Expr::can_fail),
        })
    }
}

impl Step {
    fn references_mut(&mut self) -> Vec<&mut Column> {
        fn sorted(order: &mut [Order]) -> impl Iterator<Item = &mut Column> {
            order.iter_mut().map(|it| &mut it.column)
        }
        match self {
            Self::Group { keys, folds } => {
                let folds = folds.iter_mut().map(|it| &mut it.1);
                let used = folds.flat_map(|it| sorted(&mut it.order).chain(&mut it.argument).chain(&mut it.distinct));
                keys.iter_mut().map(|it| &mut it.1).chain(used).collect()
            }
            Self::Window { partition, order, columns } => sorted(order)
                .chain(partition)
                .chain(columns.iter_mut().flat_map(|it| it.1.argument.iter_mut().chain(&mut it.1.offset)))
                .collect(),
            Self::Sort(order) => sorted(order).collect(),
            Self::Number { partition: columns, .. } | Self::Expand { arguments: columns, .. } => {
                columns.iter_mut().collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn rename(&mut self, name: &impl Fn(Column) -> Column) {
        self.references_mut().into_iter().for_each(|it| *it = name(*it));
        match self {
            Self::Where(conditions) => conditions.iter_mut().for_each(|it| it.rename(name)),
            Self::Extend(columns) => columns.iter_mut().for_each(|it| it.1.rename(name)),
            _ => {}
        }
    }
}
