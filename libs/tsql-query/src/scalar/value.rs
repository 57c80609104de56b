//! Literals, variables, operators, `CASE`, conversions and subqueries.

use crate::binder::{Binder, fail, malformed, too_large};
use crate::lowering::is_one_row;
use crate::query::{Bound, settled};
use crate::scope::Named;
use crate::typed::{Node, Typed, operands};
use relational::plan::{self, Comparison};
use std::cell::Cell;
use tsql_syntax::ast::{BinaryOperator, Expr, Literal, Query, TypeName, UnaryOperator};
use tsql_values::{CollationName, Conversion, Precedence, Result, SqlType, TextType, Value, literal};

/// What `varchar` means in a cast.
const CAST_LENGTH: u16 = 30;

/// Of a value that is computed twice. Each `NULLIF` around it doubles it.
const MAX_REPEATED_NODES: usize = 20_000;

pub(crate) fn symbol(operator: BinaryOperator) -> &'static str {
    match operator {
        BinaryOperator::Add => "+",
        BinaryOperator::Subtract => "-",
        BinaryOperator::Multiply => "*",
        BinaryOperator::Divide => "/",
        BinaryOperator::Modulo => "%",
        BinaryOperator::BitAnd => "&",
        BinaryOperator::BitOr => "|",
        BinaryOperator::BitXor => "^",
        BinaryOperator::ShiftLeft => "<<",
        BinaryOperator::ShiftRight => ">>",
        BinaryOperator::Concatenate => "||",
    }
}

impl Binder {
    pub fn value(&mut self, value: &Expr) -> Result<Typed> {
        match value {
            Expr::Literal(written) => self.literal(written),
            Expr::Variable(name) => self.variable(name),
            Expr::Column { table, name, line } => self.column(table.as_ref(), name).map_err(|error| error.at(*line)),
            Expr::Unary(operator, operand) => self.unary(*operator, operand),
            Expr::Binary(operator, left, right) => self.binary(symbol(*operator), left, right),
            Expr::AtTimeZone(time, zone) => self.binary("AT TIME ZONE", time, zone),
            Expr::Collate(text, name) => self.collate(text, name),
            Expr::SimpleCase { operand, branches, otherwise } => {
                self.simple_case(operand, branches, otherwise.as_deref())
            }
            Expr::SearchedCase { branches, otherwise } => {
                let conditions = branches.iter().map(|(when, _)| self.condition(when)).collect::<Result<_>>()?;
                self.case(conditions, branches.iter().map(|(_, result)| result), otherwise.as_deref())
            }
            Expr::Cast { value, to, style, is_try } => self.cast(value, to, style.as_deref(), *is_try),
            Expr::Parse { value, to, culture, is_try } => self.parse(value, to, culture.as_deref(), *is_try),
            Expr::Call(call) => self.call_of(call).map_err(|error| error.at(call.line)),
            Expr::Subquery(query) => self.scalar_subquery(query),
            Expr::NextValue(name) => Ok(Typed::apply(&name.to_string(), self.names.env.sequence(name)?, Vec::new())),
            Expr::Identity { .. } => {
                malformed(177, "The IDENTITY function can only be used when the SELECT statement has an INTO clause.")
            }
            Expr::Default => malformed(156, "Incorrect syntax near the keyword 'DEFAULT'."),
        }
    }

    pub fn values<'a>(&mut self, values: impl IntoIterator<Item = &'a Expr>) -> Result<Vec<Typed>> {
        values.into_iter().map(|value| self.value(value)).collect()
    }

    /// For a second use of a value. A subquery's plan must have columns of its own each time.
    pub fn again(&mut self, written: &Expr, bound: &Typed) -> Result<Typed> {
        self.check_size()?;
        let nodes = Cell::new(0);
        if bound.has(&|_| nodes.replace(nodes.get() + 1) > MAX_REPEATED_NODES) {
            return too_large();
        }
        if bound.has_subquery() { self.value(written) } else { Ok(bound.clone()) }
    }

    fn literal(&self, written: &Literal) -> Result<Typed> {
        let (data_type, value) = match written {
            Literal::Null => (SqlType::Null, Value::Null),
            Literal::Number(digits) => literal::number(digits)?,
            Literal::Money(digits) => literal::money(digits)?,
            Literal::Text { text, is_unicode } => literal::text(text, *is_unicode, self.names.settings.collation),
            Literal::Binary(bytes) => literal::binary(bytes),
        };
        Ok(Typed { is_literal: true, ..Typed::constant(data_type, value) })
    }

    pub fn variable(&self, name: &str) -> Result<Typed> {
        let is_meant = |other: &String| other.eq_ignore_ascii_case(name);
        if let Some((_, value)) = self.names.parameters.iter().find(|(parameter, _)| is_meant(parameter)) {
            return Ok(value.clone());
        }
        if self.undeclared.iter().any(|(parameter, _)| is_meant(parameter)) {
            return Ok(Typed::new(Node::Variable(name.to_owned(), Value::Null), SqlType::Null, true));
        }
        let (data_type, value) = self.names.env.variable(name)?;
        let is_nullable = !name.starts_with("@@") || value.is_null();
        let is_assigned = self.names.assigned.iter().any(is_meant);
        let node = if is_assigned { Node::Variable(name.to_owned(), value) } else { Node::Constant(value) };
        Ok(Typed::new(node, data_type, is_nullable))
    }

    fn unary(&mut self, operator: UnaryOperator, operand: &Expr) -> Result<Typed> {
        let operand = self.value(operand)?;
        match operator {
            UnaryOperator::Plus => Ok(operand),
            UnaryOperator::BitNot => self.operator("~", vec![operand]),
            UnaryOperator::Minus if operand.is_literal => {
                Ok(Typed { is_literal: true, is_nullable: operand.is_nullable, ..self.operator("-", vec![operand])? })
            }
            UnaryOperator::Minus => self.operator("-", vec![operand]),
        }
    }

    fn binary(&mut self, symbol: &str, left: &Expr, right: &Expr) -> Result<Typed> {
        let operands = vec![self.value(left)?, self.value(right)?];
        self.operator(symbol, operands)
    }

    pub fn collation(&self, name: &str) -> Result<CollationName> {
        match ["database_default", "catalog_default"].iter().any(|word| word.eq_ignore_ascii_case(name)) {
            true => Ok(self.names.settings.collation),
            false => CollationName::parse(name),
        }
    }

    fn collate(&mut self, text: &Expr, name: &str) -> Result<Typed> {
        let (text, collation) = (self.value(text)?, self.collation(name)?);
        let SqlType::Text(own) = text.data_type else {
            return fail(447, format_args!("Expression type {} is invalid for COLLATE clause.", text.data_type.name()));
        };
        self.implicit(text, SqlType::Text(TextType { collation, precedence: Precedence::Explicit, ..own }))
    }

    fn simple_case(&mut self, operand: &Expr, branches: &[(Expr, Expr)], otherwise: Option<&Expr>) -> Result<Typed> {
        let bound = self.value(operand)?;
        let conditions = branches.iter().map(|(when, _)| {
            let (operand, when) = (self.again(operand, &bound)?, self.value(when)?);
            self.compare(operand, Comparison::Equal, when)
        });
        let conditions = conditions.collect::<Result<_>>()?;
        self.case(conditions, branches.iter().map(|(_, result)| result), otherwise)
    }

    pub fn case<'a>(
        &mut self,
        conditions: Vec<Typed>,
        results: impl Iterator<Item = &'a Expr>,
        otherwise: Option<&'a Expr>,
    ) -> Result<Typed> {
        let results = self.values(results.chain(otherwise))?;
        if results.iter().all(|result| result.data_type == SqlType::Null && result.is_literal) {
            let rule = "must be an expression other than the NULL constant";
            return fail(8133, format_args!("At least one of the result expressions in a CASE specification {rule}."));
        }
        let (data_type, mut results) = self.unify(results)?;
        let otherwise = otherwise.and_then(|_| results.pop()).unwrap_or_else(|| Typed::null(data_type));
        Ok(Typed::case(conditions.into_iter().zip(results).collect(), otherwise))
    }

    fn cast(&mut self, value: &Expr, to: &TypeName, style: Option<&Expr>, is_try: bool) -> Result<Typed> {
        let (values, to) = (self.values([value].into_iter().chain(style))?, self.names.env.data_type(to, CAST_LENGTH)?);
        let (name, how) = if is_try { ("TRY_CAST", Conversion::Try) } else { ("CAST", Conversion::Explicit) };
        if !self.undeclared.is_empty() && values[0].data_type == SqlType::Null {
            self.implicit(values[0].clone(), to)?;
        }
        let function = tsql_values::convert(&operands(&values), to, how, &self.names.settings)?;
        Ok(Typed::apply(name, function, values).nullable())
    }

    fn parse(&mut self, value: &Expr, to: &TypeName, culture: Option<&Expr>, is_try: bool) -> Result<Typed> {
        let values = self.values([value].into_iter().chain(culture))?;
        let to = self.names.env.data_type(to, CAST_LENGTH)?;
        let function = tsql_values::parse(&operands(&values), to, is_try, &self.names.settings)?;
        Ok(Typed::apply(if is_try { "TRY_PARSE" } else { "PARSE" }, function, values))
    }

    /// The plan of a subquery that must have one column, and that column.
    pub fn one_column(&mut self, query: &Query) -> Result<(plan::Plan, Typed)> {
        let Bound { plan, columns, .. } = self.subquery(query)?;
        match <[_; 1]>::try_from(columns) {
            Ok([Named { value, .. }]) => {
                Ok((plan, Typed { data_type: settled(value.data_type), is_literal: false, ..value }))
            }
            Err(_) => fail(
                116,
                "Only one expression can be specified in the select list when the subquery is not introduced with EXISTS.",
            ),
        }
    }

    fn scalar_subquery(&mut self, query: &Query) -> Result<Typed> {
        let (mut plan, mut value) = self.one_column(query)?;
        if is_one_row(&plan) {
            return Ok(value.nullable());
        }
        // An outer column must become one of the plan's own, so that it is null where the plan has no row.
        let id = self.new_id();
        let columns = vec![(id, self.lower(&value))];
        plan = plan::Plan::Extend { input: Box::new(plan), columns };
        value.node = Node::Subquery(plan::Expr::Scalar(Box::new(plan), id)).into();
        Ok(value.nullable())
    }
}
