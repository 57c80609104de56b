//! Typed expressions, all of one shape so that a walk needs no cases.

use super::{Column, Node, Set};
use relational::plan::{Arithmetic, Comparison, FunctionId, Kernel};
use relational::{Type, Value};
use std::sync::Arc;

#[derive(Clone, PartialEq)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub data_type: Type,
}

#[derive(Clone, PartialEq)]
pub enum Op {
    Column(Column),
    Literal(Value),
    And,
    Or,
    Not,
    IsNull,
    /// Decimals have one scale.
    Compare(Comparison),
    InList(Arc<[Value]>),
    /// Conditions and values by turns, and then the value for no condition.
    Case,
    Coalesce,
    Kernel(Kernel),
    /// Raises a decimal's scale for a comparison. What does not fit becomes larger than any decimal.
    Align,
    Call {
        function: FunctionId,
        is_volatile: bool,
    },
    TooManyRows,
    /// None is left after decorrelation.
    Subquery(Box<Subquery>),
    /// The one value of some shared rows or, with no column, whether there are any.
    Once {
        shared: usize,
        column: Option<Column>,
        can_fail: bool,
    },
}

#[derive(Clone)]
pub struct Subquery {
    pub node: Node,
    pub question: Question,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Exists,
    Scalar(Column),
    /// The condition is the expression's argument.
    Any,
}

/// No two define the same columns.
impl PartialEq for Subquery {
    fn eq(&self, _: &Self) -> bool {
        false
    }
}

impl Default for Expr {
    fn default() -> Self {
        Self::truth(true)
    }
}

impl Expr {
    pub fn leaf(op: Op, data_type: Type) -> Self {
        Self { op, args: Vec::new(), data_type }
    }

    pub fn literal(value: impl Into<Value>, data_type: Type) -> Self {
        Self::leaf(Op::Literal(value.into()), data_type)
    }

    pub fn null(data_type: Type) -> Self {
        Self::literal(Value::Null, data_type)
    }

    pub fn truth(value: bool) -> Self {
        Self::literal(value, Type::Boolean)
    }

    pub fn test(op: Op, args: impl Into<Vec<Self>>) -> Self {
        Self { op, args: args.into(), data_type: Type::Boolean }
    }

    /// Their `And` or their `Or`.
    pub fn connect(op: Op, operands: Vec<Self>) -> Self {
        match <[Self; 1]>::try_from(operands) {
            Ok([only]) => only,
            Err(operands) if operands.is_empty() => Self::truth(op == Op::And),
            Err(operands) => Self::test(op, operands),
        }
    }

    pub fn compare(self, comparison: Comparison, other: Self) -> Self {
        Self::test(Op::Compare(comparison), [self, other])
    }

    pub fn negated(self) -> Self {
        Self::test(Op::Not, [self])
    }

    pub fn null_test(self) -> Self {
        Self::test(Op::IsNull, [self])
    }

    pub fn choose(condition: Self, then: Self, otherwise: Self) -> Self {
        Self { op: Op::Case, data_type: then.data_type, args: vec![condition, then, otherwise] }
    }

    /// Null, and not computed, where the condition does not hold.
    pub fn only_if(self, condition: Self) -> Self {
        let null = Self::null(self.data_type);
        Self::choose(condition, self, null)
    }

    pub fn or_else(self, other: Self) -> Self {
        Self { op: Op::Coalesce, data_type: self.data_type, args: vec![self, other] }
    }

    pub fn into_conjuncts(self) -> Vec<Self> {
        match self.op {
            Op::And => self.args.into_iter().flat_map(Self::into_conjuncts).collect(),
            Op::Literal(Value::Boolean(true)) => Vec::new(),
            _ => vec![self],
        }
    }

    pub fn conjuncts(&self) -> &[Self] {
        if self.op == Op::And { &self.args } else { std::slice::from_ref(self) }
    }

    pub fn as_column(&self) -> Option<Column> {
        if let Op::Column(column) = self.op { Some(column) } else { None }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        if let Op::Literal(value) = &self.op { Some(value) } else { None }
    }

    /// The two sides, and whether nulls match.
    pub fn as_equality(&self) -> Option<(&Self, &Self, bool)> {
        match (&self.op, self.args.as_slice()) {
            (Op::Compare(Comparison::Equal), [left, right]) => Some((left, right, false)),
            (Op::Compare(Comparison::Same), [left, right]) => Some((left, right, true)),
            _ => None,
        }
    }

    /// The column that this is another form of.
    pub fn underlying(&self) -> Option<Column> {
        match &self.op {
            Op::Kernel(Kernel::Key(_) | Kernel::Cast(_) | Kernel::Reinterpret(_)) | Op::Align => {
                self.args[0].underlying()
            }
            _ => self.as_column(),
        }
    }

    /// It is null if any argument is.
    pub fn is_strict(&self) -> bool {
        matches!(self.op, Op::Not | Op::InList(_) | Op::Kernel(_) | Op::Align | Op::Compare(_))
            && !matches!(self.op, Op::Compare(Comparison::Same) | Op::Kernel(Kernel::Pack))
    }

    /// Does not look inside subqueries.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.args.iter().any(|it| it.any(test))
    }

    pub fn size(&self) -> usize {
        1 + self.args.iter().map(Self::size).sum::<usize>()
    }

    pub fn has_subquery(&self) -> bool {
        self.any(&|it| matches!(it.op, Op::Subquery(_)))
    }

    pub fn is_volatile(&self) -> bool {
        self.any(&|it| match &it.op {
            Op::Call { is_volatile, .. } => *is_volatile,
            Op::Subquery(subquery) => subquery.node.is_volatile(),
            _ => false,
        })
    }

    /// Whatever is volatile can.
    pub fn can_fail(&self) -> bool {
        self.any(&|it| match &it.op {
            Op::Call { .. } | Op::TooManyRows => true,
            Op::Once { can_fail, .. } => *can_fail,
            Op::Subquery(subquery) => {
                let is_scalar = matches!(subquery.question, Question::Scalar(_));
                (is_scalar && !subquery.node.has_one_row_at_most()) || subquery.node.can_fail()
            }
            Op::Kernel(Kernel::Arithmetic(operation, _)) => !it.always_fits(*operation),
            Op::Kernel(Kernel::Cast(_)) => !it.always_converts(),
            _ => false,
        })
    }

    /// It may be computed anywhere, and any number of times.
    pub fn is_harmless(&self) -> bool {
        !self.has_subquery() && !self.can_fail()
    }

    fn always_fits(&self, operation: Arithmetic) -> bool {
        let (left, right) = (self.args[0].magnitude(), self.args[1].magnitude());
        let is_divisor_known = self.args[1].as_literal().is_some() && right > 0.0;
        let largest = match operation {
            Arithmetic::Subtract | Arithmetic::Add => left + right,
            Arithmetic::Multiply => left * right,
            _ if !is_divisor_known => return false,
            Arithmetic::Divide if right > 1.0 && !matches!(self.data_type, Type::Decimal(..)) => return true,
            Arithmetic::Divide => left / right,
            Arithmetic::Remainder if right == 1.0 => left,
            Arithmetic::Remainder => right,
        };
        self.data_type != Type::UInt8 && largest * 1.001 < limit(self.data_type)
    }

    fn always_converts(&self) -> bool {
        let from = &self.args[0];
        match (from.data_type, self.data_type) {
            (Type::Date | Type::Timestamp, _) | (_, Type::Boolean | Type::Float64) => true,
            (Type::Boolean | Type::UInt8, Type::UInt8) => true,
            (_, Type::UInt8) => false,
            (Type::Decimal(digits, scale), Type::Decimal(precision, wanted)) if wanted >= scale => {
                precision - wanted >= digits - scale
            }
            (_, to) => from.magnitude() * 1.001 < limit(to),
        }
    }

    /// No value is further from zero.
    fn magnitude(&self) -> f64 {
        match (&self.op, self.data_type) {
            (Op::Literal(value), data_type) => number(value, data_type).map_or(0.0, f64::abs),
            (Op::Kernel(Kernel::Cast(_)), data_type) => (self.args[0].magnitude() + 1.0).min(limit(data_type)),
            (Op::Kernel(Kernel::DatePart(_)), _) => 300_000.0,
            (_, data_type) => limit(data_type),
        }
    }

    /// A literal number, date or time.
    pub fn as_number(&self) -> Option<f64> {
        number(self.as_literal()?, self.data_type)
    }

    /// The columns that it needs from outside itself.
    pub fn uses(&self) -> Set {
        let (mut used, mut defined) = Default::default();
        self.survey(&mut used, &mut defined);
        used.without(&defined)
    }

    pub(super) fn survey(&self, used: &mut Set, defined: &mut Set) {
        match &self.op {
            Op::Column(column) => used.insert(*column),
            Op::Subquery(subquery) => subquery.node.survey(used, defined),
            _ => {}
        }
        self.args.iter().for_each(|it| it.survey(used, defined));
    }

    /// Inside subqueries too.
    pub fn rename(&mut self, name: &impl Fn(Column) -> Column) {
        match &mut self.op {
            Op::Column(column) => *column = name(*column),
            Op::Subquery(subquery) => subquery.node.rename(name),
            _ => {}
        }
        self.args.iter_mut().for_each(|it| it.rename(name));
    }

    /// Outermost first, and not inside subqueries or what has been put in.
    pub fn replace(&mut self, replacement: &mut impl FnMut(&Self) -> Option<Self>) {
        match replacement(self) {
            Some(new) => *self = new,
            None => self.args.iter_mut().for_each(|it| it.replace(replacement)),
        }
    }

    /// Not those that are inside another's rows.
    pub fn each_subquery(&mut self, visit: &mut impl FnMut(&mut Subquery)) {
        self.args.iter_mut().for_each(|it| it.each_subquery(visit));
        if let Op::Subquery(subquery) = &mut self.op {
            visit(subquery);
        }
    }
}

fn number(value: &Value, data_type: Type) -> Option<f64> {
    match (value, data_type) {
        (Value::Integer(it), _) => Some(*it as f64),
        (Value::Float(it), _) => Some(*it),
        (Value::Wide(it), Type::Decimal(_, scale)) => Some(*it as f64 / 10_f64.powi(scale.into())),
        _ => None,
    }
}

/// About the largest number of the type.
fn limit(data_type: Type) -> f64 {
    match data_type {
        Type::Boolean => 1.0,
        Type::UInt8 => u8::MAX.into(),
        Type::Int16 => i16::MAX.into(),
        Type::Int32 => i32::MAX.into(),
        Type::Int64 => i64::MAX as f64,
        Type::Float32 => f32::MAX.into(),
        Type::Decimal(precision, scale) => 10_f64.powi((precision - scale).into()),
        _ => f64::MAX,
    }
}
