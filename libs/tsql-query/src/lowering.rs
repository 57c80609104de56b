//! From typed expressions to the engine's. What the engine has no kernel for comes back to the plugin as a call.

use crate::binder::{Binder, key};
use crate::change::Numbering;
use crate::typed::{Node, Operation, Typed};
use relational::plan::{ColumnId, Expr, FunctionId, JoinKind, Plan, SortKey};
use tsql_values::{Native, Nulls, Result, TableFunction, Timing, Value};

/// What the engine may ask for while a plan runs.
pub(crate) enum Callback {
    /// Its columns are the call's arguments, by position.
    Scalar(Typed),
    Table(TableFunction),
    Identity(Numbering),
}

/// The one row, with no columns, that a query without `FROM` reads.
pub(crate) fn one_row() -> Plan {
    Plan::Values { columns: Vec::new(), rows: vec![Vec::new()] }
}

pub(crate) fn is_one_row(plan: &Plan) -> bool {
    matches!(plan, Plan::Values { columns, rows } if columns.is_empty() && rows.len() == 1)
}

/// Puts a node on top of the plan.
pub(crate) fn wrap(plan: &mut Plan, node: impl FnOnce(Box<Plan>) -> Plan) {
    let input = std::mem::replace(plan, Plan::Previous { columns: Vec::new() });
    *plan = node(Box::new(input));
}

impl Binder {
    pub fn register(&mut self, callback: Callback) -> FunctionId {
        self.callbacks.push(callback);
        self.callbacks.len() as FunctionId - 1
    }

    pub fn lower(&mut self, typed: &Typed) -> Expr {
        let (operation, operands) = match &*typed.node {
            Node::Constant(value) | Node::Variable(_, value) => {
                return Expr::Literal(value.clone(), typed.data_type.physical());
            }
            Node::Column(id) => return Expr::Column(*id),
            Node::Subquery(subquery) => return subquery.clone(),
            Node::Failure(_) => return self.call(typed),
            Node::Operation(operation, operands) => (operation, operands),
        };
        let mut lowered = || Vec::from_iter(operands.iter().map(|operand| self.lower(operand)));
        let only = |mut lowered: Vec<Expr>| Box::new(lowered.swap_remove(0));
        match operation {
            Operation::And => Expr::And(lowered()),
            Operation::Or => Expr::Or(lowered()),
            Operation::Not => Expr::Not(only(lowered())),
            Operation::IsNull => Expr::IsNull(only(lowered())),
            Operation::InList(values) => Expr::InList(only(lowered()), values.to_vec()),
            Operation::Coalesce if operands.len() == 1 => *only(lowered()),
            Operation::Coalesce => Expr::Coalesce(lowered()),
            Operation::Case => {
                let mut parts = lowered();
                let otherwise = only(parts.split_off(parts.len() - 1));
                let mut parts = parts.into_iter();
                Expr::Case { branches: std::iter::from_fn(|| parts.next().zip(parts.next())).collect(), otherwise }
            }
            Operation::Apply(_, function) => match &function.native {
                Some(Native::Exact(native)) => native(lowered()),
                Some(Native::Shortcut(native)) if operands.iter().all(can_repeat) => {
                    let lowered = lowered();
                    let unknown = lowered.iter().filter(|it| !matches!(it, Expr::Literal(it, _) if !it.is_null()));
                    let has_null = Expr::Or(unknown.map(|it| Expr::IsNull(Box::new(it.clone()))).collect());
                    let mut call = self.call(typed);
                    if function.nulls != Nulls::Never && has_null != Expr::Or(Vec::new()) {
                        let null = Expr::Literal(Value::Null, typed.data_type.physical());
                        call = Expr::Case { branches: vec![(has_null, null)], otherwise: Box::new(call) };
                    }
                    Expr::Coalesce(vec![native(lowered), call])
                }
                _ => self.call(typed),
            },
        }
    }

    /// One call computes the top of the tree, down to where the engine can take over.
    fn call(&mut self, typed: &Typed) -> Expr {
        let mut arguments = Vec::new();
        let program = self.program(typed, &mut arguments);
        let is_volatile = program.has_timing(Timing::EveryRow) || program.has(&|it| matches!(it, Node::Failure(_)));
        let function = self.register(Callback::Scalar(program));
        Expr::Call { function, arguments, result: typed.data_type.physical(), is_volatile }
    }

    fn program(&mut self, typed: &Typed, arguments: &mut Vec<Expr>) -> Typed {
        let Node::Operation(operation, operands) = &*typed.node else { return typed.clone() };
        let operands = operands.iter().map(|operand| match &*operand.node {
            Node::Constant(_) | Node::Failure(_) => operand.clone(),
            Node::Operation(Operation::Apply(_, function), _) if function.native.is_none() => {
                self.program(operand, arguments)
            }
            _ => {
                arguments.push(self.lower(operand));
                operand.held_in(arguments.len() as ColumnId - 1)
            }
        });
        Typed::new(Node::Operation(operation.clone(), operands.collect()), typed.data_type, true)
    }

    pub fn sort_key(&mut self, value: Typed, is_descending: bool) -> Result<SortKey> {
        Ok(SortKey { value: self.lower(&key(value)?), is_descending })
    }

    /// Makes the plan hold each value in a column, and has the value read that column.
    pub fn hold<'a>(&mut self, plan: &mut Plan, values: impl IntoIterator<Item = &'a mut Typed>) -> Vec<ColumnId> {
        let mut columns = Vec::new();
        let ids = values.into_iter().map(|value| {
            value.column_id().unwrap_or_else(|| {
                let id = self.new_id();
                columns.push((id, self.lower(value)));
                *value = value.held_in(id);
                id
            })
        });
        let ids = ids.collect();
        if !columns.is_empty() {
            wrap(plan, |input| Plan::Extend { input, columns });
        }
        ids
    }

    pub fn filter(&mut self, plan: &mut Plan, condition: &Typed) {
        match (condition.value(), &mut *plan) {
            (Some(Value::Boolean(true)), _) => {}
            (Some(_), Plan::Values { rows, .. }) => rows.clear(),
            (Some(_), _) => wrap(plan, |input| Plan::Limit { input, skip: 0, take: Some(0) }),
            (None, _) => {
                let condition = self.lower(condition);
                wrap(plan, |input| Plan::Filter { input, condition });
            }
        }
    }

    pub fn join(&mut self, kind: JoinKind, left: Plan, right: Plan, on: &Typed) -> Plan {
        match right {
            Plan::Expand { input, function, arguments, columns }
                if kind == JoinKind::Inner && is_one_row(&input) && on.is_true() =>
            {
                Plan::Expand { input: Box::new(left), function, arguments, columns }
            }
            _ => Plan::Join { kind, left: Box::new(left), right: Box::new(right), on: self.lower(on) },
        }
    }
}

/// Whether computing it twice is cheap, and gives the same value.
fn can_repeat(typed: &Typed) -> bool {
    !typed.has(&|node| match node {
        Node::Operation(Operation::Apply(_, function), _) => {
            function.timing != Timing::Early || !matches!(function.native, Some(Native::Exact(_)))
        }
        other => matches!(other, Node::Subquery(_)),
    })
}
