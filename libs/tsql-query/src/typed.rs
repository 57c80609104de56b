//! Expressions whose names are resolved and whose types are known.
//!
//! Whatever is constant is computed as the tree is built. A failure becomes a node, and is raised only if a row
//! reaches it.

use relational::plan::{self, ColumnId};
use std::rc::Rc;
use tsql_values::{Function, Nulls, Operand, Result, SqlError, SqlType, Timing, Value};

#[derive(Clone)]
pub(crate) struct Typed {
    pub node: Rc<Node>,
    pub data_type: SqlType,
    pub is_nullable: bool,
    pub is_literal: bool,
    pub is_json: bool,
}

pub(crate) enum Node {
    Constant(Value),
    Failure(SqlError),
    Column(ColumnId),
    /// One that the statement itself sets, with the value that it has at first.
    Variable(String, Value),
    /// Only the engine can compute it.
    Subquery(plan::Expr),
    Operation(Operation, Vec<Typed>),
}

#[derive(Clone)]
pub(crate) enum Operation {
    /// With the same name, operands and result type, two are the same function.
    Apply(Rc<str>, Function),
    And,
    Or,
    Not,
    IsNull,
    InList(Rc<[Value]>),
    /// Conditions and results in turn, then the result for no match.
    Case,
    Coalesce,
}

impl Typed {
    pub fn new(node: Node, data_type: SqlType, is_nullable: bool) -> Self {
        Self { node: Rc::new(node), data_type, is_nullable, is_literal: false, is_json: false }
    }

    pub fn constant(data_type: SqlType, value: impl Into<Value>) -> Self {
        let value = value.into();
        let is_nullable = value.is_null();
        Self::new(Node::Constant(value), data_type, is_nullable)
    }

    pub fn null(data_type: SqlType) -> Self {
        Self::constant(data_type, Value::Null)
    }

    pub fn truth(value: bool) -> Self {
        Self::constant(SqlType::Bit, value)
    }

    pub fn big(value: i64) -> Self {
        Self::constant(SqlType::BigInt, value)
    }

    pub fn column(id: ColumnId, data_type: SqlType, is_nullable: bool) -> Self {
        Self::new(Node::Column(id), data_type, is_nullable)
    }

    pub fn failure(error: SqlError, data_type: SqlType) -> Self {
        Self::new(Node::Failure(error), data_type, true)
    }

    /// The same thing, read from a column.
    pub fn held_in(&self, id: ColumnId) -> Self {
        Self { node: Rc::new(Node::Column(id)), is_literal: false, ..self.clone() }
    }

    /// The same value, which no longer simply is a column.
    pub fn copied(&self) -> Self {
        Self { node: Rc::new(Node::Operation(Operation::Coalesce, vec![self.clone()])), ..self.clone() }
    }

    /// For a type that has the same form in the engine.
    pub fn retyped(self, data_type: SqlType) -> Self {
        Self { data_type, ..self }
    }

    pub fn nullable(self) -> Self {
        Self { is_nullable: true, ..self }
    }

    pub fn value(&self) -> Option<&Value> {
        if let Node::Constant(value) = &*self.node { Some(value) } else { None }
    }

    pub fn column_id(&self) -> Option<ColumnId> {
        if let Node::Column(id) = *self.node { Some(id) } else { None }
    }

    pub fn is_true(&self) -> bool {
        self.value() == Some(&Value::Boolean(true))
    }

    pub fn operand(&self) -> Operand {
        let Self { is_literal, is_json, .. } = *self;
        Operand { constant: self.value().cloned(), is_literal, is_json, ..self.data_type.into() }
    }

    pub fn apply(name: &str, function: Function, operands: Vec<Self>) -> Self {
        let is_nullable = match function.nulls {
            Nulls::Always => true,
            Nulls::IfAnOperandIs => operands.iter().any(|it| it.is_nullable),
            Nulls::Never => false,
        };
        let (data_type, is_json) = (function.result, function.is_json);
        Self { is_json, ..Self::operation(Operation::Apply(name.into(), function), operands, data_type, is_nullable) }
    }

    /// A function of the binder's own.
    pub fn computed(
        name: &str,
        result: SqlType,
        operands: Vec<Self>,
        run: impl Fn(&[Value]) -> Result<Value> + 'static,
    ) -> Self {
        Self::apply(name, Function::new(result, run), operands)
    }

    pub fn and(operands: Vec<Self>) -> Self {
        Self::junction(Operation::And, operands, false)
    }

    pub fn or(operands: Vec<Self>) -> Self {
        Self::junction(Operation::Or, operands, true)
    }

    fn junction(operation: Operation, mut operands: Vec<Self>, decisive: bool) -> Self {
        if operands.iter().any(|it| it.value() == Some(&Value::Boolean(decisive))) {
            return Self::truth(decisive);
        }
        operands.retain(|it| it.value() != Some(&Value::Boolean(!decisive)));
        match <[Self; 1]>::try_from(operands) {
            Ok([only]) => only,
            Err(operands) => Self::operation(operation, operands, SqlType::Bit, true),
        }
    }

    pub fn negated(self) -> Self {
        Self::operation(Operation::Not, vec![self], SqlType::Bit, true)
    }

    pub fn is_missing(&self) -> Self {
        Self::operation(Operation::IsNull, vec![self.clone()], SqlType::Bit, false)
    }

    pub fn among(self, values: Vec<Value>) -> Self {
        Self::operation(Operation::InList(values.into()), vec![self], SqlType::Bit, true)
    }

    /// The results have one type.
    pub fn case(branches: Vec<(Self, Self)>, mut otherwise: Self) -> Self {
        let results = || branches.iter().map(|(_, result)| result).chain([&otherwise]);
        let (data_type, is_nullable) = (otherwise.data_type, results().any(|it| it.is_nullable));
        let is_json =
            results().any(|it| it.is_json) && results().all(|it| it.is_json || it.value().is_some_and(Value::is_null));
        let mut operands = Vec::new();
        for (condition, result) in branches {
            if condition.is_true() {
                otherwise = result;
                break;
            } else if condition.value().is_none() {
                operands.extend([condition, result]);
            }
        }
        if operands.is_empty() {
            return Self { is_nullable, is_literal: false, ..otherwise };
        }
        operands.push(otherwise);
        Self { is_json, ..Self::operation(Operation::Case, operands, data_type, is_nullable) }
    }

    /// Null where `condition` is not true.
    pub fn only_if(self, condition: Self) -> Self {
        let otherwise = Self::null(self.data_type);
        Self::case(vec![(condition, self)], otherwise)
    }

    pub fn coalesce(data_type: SqlType, mut operands: Vec<Self>) -> Self {
        let (is_nullable, is_json) = (operands.iter().all(|it| it.is_nullable), operands.iter().all(|it| it.is_json));
        operands.retain(|it| !it.value().is_some_and(Value::is_null));
        operands.truncate(operands.iter().position(|it| it.value().is_some()).map_or(usize::MAX, |last| last + 1));
        match <[Self; 1]>::try_from(operands) {
            Ok([only]) => Self { is_literal: false, ..only },
            Err(operands) => Self { is_json, ..Self::operation(Operation::Coalesce, operands, data_type, is_nullable) },
        }
    }

    fn operation(operation: Operation, operands: Vec<Self>, data_type: SqlType, is_nullable: bool) -> Self {
        let is_early = !matches!(&operation, Operation::Apply(_, function) if function.timing != Timing::Early);
        let is_known = operands.iter().all(|it| matches!(*it.node, Node::Constant(_) | Node::Failure(_)));
        let typed = Self::new(Node::Operation(operation, operands), data_type, is_nullable);
        if !(is_early && is_known) {
            return typed;
        }
        let node = typed.compute(&mut |_| Ok(Value::Null)).map_or_else(Node::Failure, Node::Constant);
        Self::new(node, data_type, is_nullable)
    }

    /// `read` gives the value of a column, a variable or a subquery.
    pub fn compute(&self, read: &mut dyn FnMut(&Self) -> Result<Value>) -> Result<Value> {
        let (operation, operands) = match &*self.node {
            Node::Constant(value) => return Ok(value.clone()),
            Node::Failure(error) => return Err(error.clone()),
            Node::Column(_) | Node::Variable(..) | Node::Subquery(_) => return read(self),
            Node::Operation(operation, operands) => (operation, operands),
        };
        let mut values = operands.iter().map(|operand| operand.compute(read));
        Ok(match operation {
            Operation::Apply(_, function) => (function.run)(&values.collect::<Result<Vec<_>>>()?)?,
            Operation::And | Operation::Or => {
                let decisive = matches!(operation, Operation::Or);
                let mut result = Value::Boolean(!decisive);
                for value in values {
                    match value? {
                        Value::Boolean(truth) if truth == decisive => return Ok(truth.into()),
                        Value::Null => result = Value::Null,
                        _ => {}
                    }
                }
                result
            }
            Operation::Not => match values.next().transpose()? {
                Some(Value::Boolean(truth)) => (!truth).into(),
                _ => Value::Null,
            },
            Operation::IsNull => values.next().transpose()?.is_some_and(|it| it.is_null()).into(),
            Operation::InList(list) => {
                values.next().transpose()?.filter(|it| !it.is_null()).map(|it| list.contains(&it)).into()
            }
            Operation::Coalesce => values.find(|it| !matches!(it, Ok(Value::Null))).transpose()?.unwrap_or_default(),
            Operation::Case => {
                for branch in operands.chunks(2) {
                    match branch {
                        [condition, _] if condition.compute(read)? != Value::Boolean(true) => {}
                        [_, result] | [result] => return result.compute(read),
                        _ => {}
                    }
                }
                Value::Null
            }
        })
    }

    /// Whether any node of it is one that `is_meant` accepts.
    pub fn has(&self, is_meant: &impl Fn(&Node) -> bool) -> bool {
        is_meant(&self.node)
            || matches!(&*self.node, Node::Operation(_, operands) if operands.iter().any(|it| it.has(is_meant)))
    }

    pub fn has_subquery(&self) -> bool {
        self.has(&|node| matches!(node, Node::Subquery(_)))
    }

    /// For a default, a check or a computed column.
    pub fn without_subquery(self) -> Result<Self> {
        let text = "Subqueries are not allowed in this context. Only scalar expressions are allowed.";
        if self.has_subquery() { crate::binder::malformed(1046, text) } else { Ok(self) }
    }

    pub fn has_variable(&self) -> bool {
        self.has(&|node| matches!(node, Node::Variable(..)))
    }

    pub fn has_timing(&self, timing: Timing) -> bool {
        self.has(&|node| matches!(node, Node::Operation(Operation::Apply(_, it), _) if it.timing == timing))
    }

    /// Rebuilds it from the top. Where `replace` gives a tree, that takes the place of a whole subtree.
    pub fn rewrite(&self, replace: &mut dyn FnMut(&Self) -> Result<Option<Self>>) -> Result<Self> {
        match (replace(self)?, &*self.node) {
            (Some(replacement), _) => Ok(replacement),
            (None, Node::Operation(operation, operands)) => {
                let operands = operands.iter().map(|it| it.rewrite(replace)).collect::<Result<_>>()?;
                Ok(Self { node: Rc::new(Node::Operation(operation.clone(), operands)), ..self.clone() })
            }
            (None, _) => Ok(self.clone()),
        }
    }

    /// Whether both are written alike, once their names are resolved.
    pub fn is_same(&self, other: &Self) -> bool {
        self.data_type == other.data_type
            && match (&*self.node, &*other.node) {
                (Node::Constant(a), Node::Constant(b)) => a == b,
                (Node::Failure(a), Node::Failure(b)) => a == b,
                (Node::Column(a), Node::Column(b)) => a == b,
                (Node::Variable(a, _), Node::Variable(b, _)) => a == b,
                (Node::Operation(a, left), Node::Operation(b, right)) => {
                    a.is_same(b) && left.len() == right.len() && left.iter().zip(right).all(|(a, b)| a.is_same(b))
                }
                _ => false,
            }
    }
}

impl Operation {
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Apply(a, _), Self::Apply(b, _)) => a == b,
            (Self::InList(a), Self::InList(b)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

pub(crate) fn operands(values: &[Typed]) -> Vec<Operand> {
    values.iter().map(Typed::operand).collect()
}
