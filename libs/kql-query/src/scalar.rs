//! Typed scalar expressions. Each can be computed here, and many can be by the engine, which is far faster.
//!
//! What the engine cannot compute is fused into one call, whose arguments are the largest parts that it can.
//!
//! Invariant: a native form gives what `run` gives.

use crate::Binder;
use crate::running::{Callback, Form};
use kql_values::{Error, Result, Type, Value};
use relational::plan::{ColumnId, Comparison, Expr};
use std::rc::Rc;

const MAX_SIZE: u32 = 200_000;
const MAX_DEPTH: u32 = 400;
/// A native form that names its arguments several times is for arguments up to this size.
const MAX_COPIED_SIZE: u32 = 60;

type Run = Rc<dyn Fn(&[Value]) -> Result<Value>>;
type Lower = Rc<dyn Fn(&[Expr]) -> Expr>;

#[derive(Clone)]
pub struct Scalar {
    pub data_type: Type,
    node: Rc<Node>,
    /// About that of its native form.
    size: u32,
    depth: u32,
    is_all_native: bool,
    is_volatile: bool,
}

enum Node {
    Constant(Value),
    Column(ColumnId),
    /// An array of all the values in a column of joined packs.
    Packed(ColumnId, Vec<Type>),
    /// See [`Scalar::split`].
    Argument(usize),
    Apply(Vec<Scalar>, Run, Native),
    /// Conditions and values by turns, and then the value for no condition.
    Case(Vec<Scalar>),
}

#[derive(Clone)]
enum Native {
    None,
    Exact(Lower),
    /// It is null where it has no answer.
    Partial(Lower),
}

impl Scalar {
    fn new(data_type: Type, node: Node) -> Self {
        let parts = node.parts();
        Self {
            data_type,
            size: parts.iter().map(|it| it.size).fold(1, u32::saturating_add),
            depth: parts.iter().map(|it| it.depth + 1).max().unwrap_or(0),
            is_all_native: !matches!(node, Node::Apply(..) | Node::Packed(..))
                && parts.iter().all(|it| it.is_all_native),
            is_volatile: parts.iter().any(|it| it.is_volatile),
            node: Rc::new(node),
        }
    }

    pub fn constant(value: impl Into<Value>, data_type: Type) -> Self {
        let value = Some(value.into()).filter(|it| !it.is_null());
        Self::new(data_type, Node::Constant(value.unwrap_or_else(|| Value::null_of(data_type))))
    }

    pub fn of(value: impl Into<Value>) -> Self {
        let value = value.into();
        let data_type = value.data_type();
        Self::constant(value, data_type)
    }

    pub fn null(data_type: Type) -> Self {
        Self::constant(Value::Null, data_type)
    }

    pub(crate) fn column(id: ColumnId, data_type: Type) -> Self {
        Self::new(data_type, Node::Column(id))
    }

    pub(crate) fn packed(id: ColumnId, fields: Vec<Type>) -> Self {
        Self::new(Type::Dynamic, Node::Packed(id, fields))
    }

    pub fn apply(data_type: Type, arguments: Vec<Self>, run: impl Fn(&[Value]) -> Result<Value> + 'static) -> Self {
        let is_constant = arguments.iter().all(|it| it.as_constant().is_some());
        let applied = Self::new(data_type, Node::Apply(arguments, Rc::new(run), Native::None));
        // One that fails may be in a branch that no row takes.
        is_constant.then(|| applied.evaluate(&[]).ok()).flatten().map_or(applied, |it| Self::constant(it, data_type))
    }

    pub fn map(self, data_type: Type, run: impl Fn(&Value) -> Value + 'static) -> Self {
        Self::apply(data_type, vec![self], move |it| Ok(run(&it[0])))
    }

    pub(crate) fn volatile(data_type: Type, arguments: Vec<Self>, run: impl Fn(&[Value]) -> Value + 'static) -> Self {
        let node = Node::Apply(arguments, Rc::new(move |it| Ok(run(it))), Native::None);
        Self { is_volatile: true, ..Self::new(data_type, node) }
    }

    /// The values have one type.
    pub(crate) fn case(branches: Vec<(Self, Self)>, mut otherwise: Self) -> Self {
        let mut parts = Vec::new();
        for (condition, value) in branches {
            match condition.as_constant() {
                Some(Value::Bool(true)) => {
                    otherwise = value;
                    break;
                }
                Some(_) => {}
                None => parts.extend([condition, value]),
            }
        }
        if parts.is_empty() {
            return otherwise;
        }
        let data_type = otherwise.data_type;
        parts.push(otherwise);
        Self::new(data_type, Node::Case(parts))
    }

    /// Gives what [`Self::apply`] has made a native form that names each argument once.
    pub(crate) fn native(self, lower: impl Fn(&[Expr]) -> Expr + 'static) -> Self {
        self.with_native(Native::Exact(Rc::new(lower)), 1)
    }

    pub(crate) fn native_with_copies(self, lower: impl Fn(&[Expr]) -> Expr + 'static) -> Self {
        self.with_native(Native::Exact(Rc::new(lower)), 3)
    }

    pub(crate) fn mostly_native(self, lower: impl Fn(&[Expr]) -> Expr + 'static) -> Self {
        self.with_native(Native::Partial(Rc::new(lower)), 4)
    }

    fn with_native(self, native: Native, copies: u32) -> Self {
        let Node::Apply(arguments, run, _) = &*self.node else { return self };
        if copies > 1 && (self.size > MAX_COPIED_SIZE || self.is_volatile) {
            return self;
        }
        Self {
            size: self.size * copies,
            is_all_native: arguments.iter().all(|it| it.is_all_native),
            node: Rc::new(Node::Apply(arguments.clone(), run.clone(), native)),
            ..self
        }
    }

    pub(crate) fn as_constant(&self) -> Option<&Value> {
        if let Node::Constant(value) = &*self.node { Some(value) } else { None }
    }

    pub(crate) fn as_column(&self) -> Option<ColumnId> {
        if let Node::Column(id) = &*self.node { Some(*id) } else { None }
    }

    pub(crate) fn value(&self) -> Result<Value> {
        match self.program() {
            (program, leaves) if leaves.is_empty() => program.evaluate(&[]),
            _ => Err(Error::semantic("A constant is expected here, and not a value that depends on a row")),
        }
    }

    /// What to [`Self::evaluate`], and the columns whose values it must then be given.
    pub(crate) fn program(&self) -> (Self, Vec<Self>) {
        self.split(&|it| it.as_column().is_some())
    }

    pub(crate) fn program_over(&self, table: &crate::Table) -> Result<Program> {
        let (scalar, leaves) = self.program();
        let columns = leaves.iter().map(|leaf| table.columns.iter().position(|it| Some(it.id) == leaf.as_column()));
        let columns = columns
            .collect::<Option<_>>()
            .ok_or_else(|| Error::semantic("Only the operator's own columns can be used here"))?;
        Ok(Program { scalar, columns })
    }

    pub(crate) fn bounded(self) -> Result<Self> {
        if self.size > MAX_SIZE || self.depth > MAX_DEPTH {
            return Err(Error::limit(format_args!("An expression is over {MAX_DEPTH} deep or {MAX_SIZE} terms long")));
        }
        Ok(self)
    }

    pub(crate) fn evaluate(&self, given: &[Value]) -> Result<Value> {
        let value = match &*self.node {
            Node::Constant(value) => value.clone(),
            Node::Argument(index) => given[*index].clone(),
            Node::Column(_) | Node::Packed(..) => return Err(Error::failed("A column was read outside the engine")),
            Node::Apply(arguments, run, _) => match &arguments[..] {
                [only] => match *only.node {
                    Node::Argument(index) => run(&given[index..=index])?,
                    _ => run(&[only.evaluate(given)?])?,
                },
                [first, second] => run(&[first.evaluate(given)?, second.evaluate(given)?])?,
                all => run(&all.iter().map(|it| it.evaluate(given)).collect::<Result<Vec<_>>>()?)?,
            },
            Node::Case(parts) => {
                let mut chosen = 0;
                while chosen + 1 < parts.len() && parts[chosen].evaluate(given)?.as_bool() != Some(true) {
                    chosen += 2;
                }
                parts[(chosen + 1).min(parts.len() - 1)].evaluate(given)?
            }
        };
        Ok(if value.is_null() { Value::null_of(self.data_type) } else { value })
    }

    /// What to [`Self::evaluate`], and the parts whose values it must then be given.
    fn split(&self, is_leaf: &dyn Fn(&Self) -> bool) -> (Self, Vec<Self>) {
        let mut leaves = Vec::new();
        (self.without_leaves(is_leaf, &mut leaves), leaves)
    }

    fn without_leaves(&self, is_leaf: &dyn Fn(&Self) -> bool, leaves: &mut Vec<Self>) -> Self {
        let mut parts = || self.node.parts().iter().map(|it| it.without_leaves(is_leaf, leaves)).collect();
        let node = match &*self.node {
            Node::Constant(_) => return self.clone(),
            Node::Apply(_, run, _) if !is_leaf(self) => Node::Apply(parts(), run.clone(), Native::None),
            Node::Case(_) if !is_leaf(self) => Node::Case(parts()),
            _ => {
                let is_same = |it: &Self| it.data_type == self.data_type && it.as_column() == self.as_column();
                let earlier = self.as_column().and_then(|_| leaves.iter().position(is_same));
                leaves.extend(earlier.is_none().then(|| self.clone()));
                Node::Argument(earlier.unwrap_or(leaves.len() - 1))
            }
        };
        Self::new(self.data_type, node)
    }
}

/// A scalar of rows that the engine does not hold.
pub(crate) struct Program {
    scalar: Scalar,
    /// The places of those that it reads.
    pub columns: Vec<usize>,
}

impl Program {
    pub fn evaluate(&self, column: impl Fn(usize) -> Value) -> Result<Value> {
        self.scalar.evaluate(&Vec::from_iter(self.columns.iter().map(|it| column(*it))))
    }
}

impl Node {
    fn parts(&self) -> &[Scalar] {
        if let Self::Apply(parts, ..) | Self::Case(parts) = self { parts } else { &[] }
    }
}

impl Binder<'_> {
    pub(crate) fn lower(&mut self, scalar: &Scalar) -> Expr {
        // A dynamic value that is made here stays here, so that it is not written as JSON and read again.
        let stays = scalar.node.parts().iter().any(|it| it.data_type == Type::Dynamic && !it.is_all_native);
        let mut parts = || Vec::from_iter(scalar.node.parts().iter().map(|it| self.lower(it)));
        match &*scalar.node {
            Node::Constant(value) => literal(value.clone(), scalar.data_type),
            Node::Column(id) => Expr::Column(*id),
            Node::Case(_) if !stays => {
                let mut parts = parts();
                let otherwise = Box::new(parts.pop().unwrap_or(Expr::TRUE));
                let mut parts = parts.into_iter();
                Expr::Case {
                    branches: std::iter::from_fn(|| Some((truthy(parts.next()?), parts.next()?))).collect(),
                    otherwise,
                }
            }
            Node::Apply(_, _, Native::Exact(lower)) if !stays => lower(&parts()),
            Node::Apply(arguments, run, Native::Partial(lower)) if scalar.is_all_native => {
                let parts = parts();
                let (fast, mut slow) = (lower(&parts), self.call(scalar, &|it| it.depth < scalar.depth));
                // Rows with nothing in them are common, and their answer is known.
                let mut varying = arguments.iter().zip(parts).filter(|it| it.0.as_constant().is_none());
                let blank = |it: &Scalar| it.as_constant().cloned().unwrap_or(Value::null_of(it.data_type));
                let answer = run(&Vec::from_iter(arguments.iter().map(blank)));
                if let (Some((argument, part)), None, Ok(answer)) = (varying.next(), varying.next(), answer) {
                    slow = when(is_blank(part, argument.data_type), literal(answer, scalar.data_type), slow);
                }
                Expr::Coalesce(vec![fast, slow])
            }
            _ => self.call(scalar, &|it| it.is_all_native),
        }
    }

    /// For where null counts as false.
    pub(crate) fn condition(&mut self, scalar: &Scalar) -> Expr {
        truthy(self.lower(scalar))
    }

    fn call(&mut self, scalar: &Scalar, is_leaf: &dyn Fn(&Scalar) -> bool) -> Expr {
        let (program, leaves) = scalar.split(is_leaf);
        let (inputs, arguments) = self.inputs(&leaves);
        let function = self.register(Callback::Scalar { inputs, program });
        Expr::Call { function, arguments, result: scalar.data_type.stored(), is_volatile: scalar.is_volatile }
    }

    pub(crate) fn inputs(&mut self, scalars: &[Scalar]) -> (Vec<Form>, Vec<Expr>) {
        let input = |it: &Scalar| match &*it.node {
            Node::Packed(id, fields) => (Form::Packed(fields.clone()), Expr::Column(*id)),
            _ => (Form::Single(it.data_type), self.lower(it)),
        };
        scalars.iter().map(input).unzip()
    }
}

pub(crate) fn literal(value: impl Into<Value>, data_type: Type) -> Expr {
    Expr::Literal(value.into().store(data_type), data_type.stored())
}

pub(crate) fn nothing(data_type: Type) -> Expr {
    Expr::Literal(relational::Value::Null, data_type.stored())
}

pub(crate) fn when(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::Case { branches: vec![(condition, then)], otherwise: Box::new(otherwise) }
}

pub(crate) fn or_else(expr: Expr, value: impl Into<Value>, data_type: Type) -> Expr {
    Expr::Coalesce(vec![expr, literal(value, data_type)])
}

pub(crate) fn is_null(expr: Expr) -> Expr {
    Expr::IsNull(Box::new(expr))
}

pub(crate) fn not(expr: Expr) -> Expr {
    Expr::Not(Box::new(expr))
}

pub(crate) fn is_blank(expr: Expr, data_type: Type) -> Expr {
    if data_type == Type::String { expr.compare(Comparison::Equal, literal("", data_type)) } else { is_null(expr) }
}

/// Drops what only turns null into false, so that the engine sees the comparisons that it can push down.
fn truthy(expr: Expr) -> Expr {
    match expr {
        Expr::And(all) => Expr::And(all.into_iter().map(truthy).collect()),
        Expr::Or(all) => Expr::Or(all.into_iter().map(truthy).collect()),
        Expr::Coalesce(mut all) if all.len() == 2 && all[1] == literal(false, Type::Bool) => truthy(all.swap_remove(0)),
        other => other,
    }
}
