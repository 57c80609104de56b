//! Gives expressions their types.

use super::{Checker, valid};
use crate::faulty;
use crate::tree::{Expr, Node, Op, Question, Subquery};
use relational::collation::Collation;
use relational::plan::{self, Comparison, Kernel, Unit};
use relational::store::Result;
use relational::{Type, Value};

pub(super) fn is_integer(data_type: Type) -> bool {
    matches!(data_type, Type::UInt8 | Type::Int16 | Type::Int32 | Type::Int64)
}

fn is_number(data_type: Type) -> bool {
    is_integer(data_type) || matches!(data_type, Type::Float32 | Type::Float64 | Type::Decimal(..))
}

impl Checker<'_> {
    pub(super) fn exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a plan::Expr>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|it| self.expr(it)).collect()
    }

    pub(super) fn condition(&mut self, expr: &plan::Expr) -> Result<Expr> {
        let expr = self.expr(expr)?;
        match expr.data_type {
            Type::Boolean => Ok(expr),
            other => Err(faulty(format_args!("a condition has the type {other:?}"))),
        }
    }

    fn conditions(&mut self, op: Op, operands: &[plan::Expr]) -> Result<Expr> {
        Ok(Expr::connect(op, operands.iter().map(|it| self.condition(it)).collect::<Result<_>>()?))
    }

    pub(super) fn expr(&mut self, expr: &plan::Expr) -> Result<Expr> {
        match expr {
            plan::Expr::Column(id) => Ok(self.query.read(self.column(*id)?)),
            plan::Expr::Literal(value, data_type) => literal(value, *data_type),
            plan::Expr::And(operands) => self.conditions(Op::And, operands),
            plan::Expr::Or(operands) => self.conditions(Op::Or, operands),
            plan::Expr::Not(operand) => self.condition(operand).map(Expr::negated),
            plan::Expr::IsNull(operand) => self.expr(operand).map(Expr::null_test),
            plan::Expr::Compare(comparison, left, right) => compare(*comparison, self.expr(left)?, self.expr(right)?),
            plan::Expr::InList(operand, values) => {
                let operand = self.expr(operand)?;
                if muslin_columnar::array(operand.data_type, values.iter())?.null_count() > 0 {
                    return Err(faulty("a list holds a null"));
                }
                Ok(Expr::test(Op::InList(values.as_slice().into()), [operand]))
            }
            plan::Expr::Case { branches, otherwise } => self.case(branches, otherwise),
            plan::Expr::Coalesce(operands) => {
                let args = self.exprs(operands)?;
                Ok(Expr { op: Op::Coalesce, data_type: common_type(args.iter())?, args })
            }
            plan::Expr::Kernel(kernel, operands) => {
                let args = self.exprs(operands)?;
                let types = Vec::from_iter(args.iter().map(|it| it.data_type));
                let refusal = || faulty(format_args!("{kernel:?} does not take {types:?}"));
                let data_type = valid(result_type(kernel, &types).ok_or_else(refusal)?)?;
                Ok(Expr { op: Op::Kernel(kernel.clone()), args, data_type })
            }
            plan::Expr::Call { function, arguments, result, is_volatile } => {
                let op = Op::Call { function: *function, is_volatile: *is_volatile };
                Ok(Expr { op, args: self.exprs(arguments)?, data_type: valid(*result)? })
            }
            plan::Expr::Exists(plan) => Ok(Expr::test(ask(self.plan(plan)?.0, Question::Exists), [])),
            plan::Expr::Scalar(plan, id) => {
                let (node, columns) = self.listed(plan, &[*id])?;
                Ok(Expr::leaf(ask(node, Question::Scalar(columns[0])), self.query.type_of(columns[0])))
            }
            plan::Expr::Any { plan, condition } => {
                let (node, mut scope) = self.plan(plan)?;
                Ok(Expr::test(ask(node, Question::Any), [self.within(&mut scope, |it| it.condition(condition))?]))
            }
        }
    }

    fn case(&mut self, branches: &[(plan::Expr, plan::Expr)], otherwise: &plan::Expr) -> Result<Expr> {
        let mut args = Vec::new();
        for (condition, value) in branches {
            args.extend([self.condition(condition)?, self.expr(value)?]);
        }
        args.push(self.expr(otherwise)?);
        Ok(Expr { op: Op::Case, data_type: common_type(args.iter().skip(1).step_by(2).chain(args.last()))?, args })
    }
}

fn ask(node: Node, question: Question) -> Op {
    Op::Subquery(Box::new(Subquery { node, question }))
}

fn literal(value: &Value, data_type: Type) -> Result<Expr> {
    let array = muslin_columnar::array(valid(data_type)?, [value].into_iter())?;
    let value = match value {
        Value::Float(_) => muslin_columnar::values(&array)?.swap_remove(0),
        _ => value.clone(),
    };
    Ok(Expr::literal(value, data_type))
}

fn common_type<'a>(exprs: impl Iterator<Item = &'a Expr>) -> Result<Type> {
    let mut types = Vec::from_iter(exprs.map(|it| it.data_type));
    types.dedup();
    if let [only] = types[..] { Ok(only) } else { Err(faulty(format_args!("a choice has the types {types:?}"))) }
}

fn compare(comparison: Comparison, left: Expr, right: Expr) -> Result<Expr> {
    let align = |it, scale| Expr { op: Op::Align, args: vec![it], data_type: Type::Decimal(38, scale) };
    match (left.data_type, right.data_type) {
        (Type::Decimal(_, a), Type::Decimal(_, b)) if a < b => Ok(align(left, b).compare(comparison, right)),
        (Type::Decimal(_, a), Type::Decimal(_, b)) if a > b => Ok(left.compare(comparison, align(right, a))),
        (Type::Decimal(..), Type::Decimal(..)) => Ok(left.compare(comparison, right)),
        (a, b) if a == b => Ok(left.compare(comparison, right)),
        (a, b) => Err(faulty(format_args!("{a:?} is compared with {b:?}"))),
    }
}

fn result_type(kernel: &Kernel, operands: &[Type]) -> Option<Type> {
    use Type::*;
    Some(match (kernel, operands) {
        (Kernel::Arithmetic(_, result @ Decimal(..)), [Decimal(..), Decimal(..)]) => *result,
        (Kernel::Arithmetic(_, result), [left, right]) if is_number(*result) && [left, right] == [result; 2] => *result,
        (Kernel::Cast(to), [from]) if [from, to].into_iter().all(|it| is_number(*it) || *it == Boolean) => *to,
        (Kernel::Cast(to @ (Date | Timestamp)), [Date | Timestamp])
        | (Kernel::Reinterpret(to @ (Date | Int32)), [Date | Int32])
        | (Kernel::Reinterpret(to @ (Time | Timestamp | Int64)), [Time | Timestamp | Int64])
        | (Kernel::Parse(to), [Text]) => *to,
        (Kernel::Print, [from]) if is_integer(*from) => Text,
        (Kernel::Key(Collation::Binary) | Kernel::Trim { .. }, [Text]) | (Kernel::Substring, [Text, Int64, Int64]) => {
            Text
        }
        (Kernel::Key(_), [Text]) => Binary,
        (Kernel::Like(_), [Text]) => Boolean,
        (Kernel::Length(_), [Text]) | (Kernel::Length(Unit::Bytes), [Binary]) => Int64,
        (Kernel::Concatenate, all) if all.iter().all(|it| *it == Text) => Text,
        (Kernel::DatePart(_), [Date | Timestamp]) => Int32,
        (Kernel::Lenient(_) | Kernel::Snap, [Int64, Int64]) => Int64,
        (Kernel::Lenient(_) | Kernel::Snap, [Float64, Float64]) | (Kernel::Math(_), [Float64]) => Float64,
        (Kernel::Find(_) | Kernel::Matches(_), [Text]) => Boolean,
        (Kernel::Capture(..) | Kernel::LetterCase { .. } | Kernel::JsonAt(_) | Kernel::Unquote, [Text]) => Text,
        (Kernel::Pack, _) => Binary,
        _ => return None,
    })
}
