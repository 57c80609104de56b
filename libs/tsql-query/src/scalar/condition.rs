//! Comparisons, `IN`, `LIKE`, `EXISTS` and their combinations.

use crate::binder::{Binder, compare_keys, fail};
use crate::lowering::is_one_row;
use crate::typed::{Node, Typed, operands};
use relational::plan::{self, Comparison};
use tsql_syntax::ast::{self, Condition, Expr, Query};
use tsql_values::{Result, SqlType};

impl Binder {
    pub fn condition(&mut self, condition: &Condition) -> Result<Typed> {
        Ok(match condition {
            Condition::And(all) => Typed::and(all.iter().map(|it| self.condition(it)).collect::<Result<_>>()?),
            Condition::Or(any) => Typed::or(any.iter().map(|it| self.condition(it)).collect::<Result<_>>()?),
            Condition::Not(condition) => self.condition(condition)?.negated(),
            Condition::Compare(comparison, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.written_comparison(left, *comparison, right)?
            }
            Condition::Quantified { comparison, value, is_all, query } => {
                self.quantified(value, *comparison, *is_all, query)?
            }
            Condition::IsNull(value) => self.value(value)?.is_missing(),
            Condition::Between { value, low, high } => self.between(value, low, high)?,
            Condition::In(value, list) => self.in_list(value, list)?,
            Condition::Like { value, pattern, escape } => {
                let values = self.values([value, pattern].into_iter().chain(escape).map(|it| &**it))?;
                Typed::apply("LIKE", tsql_values::like(&operands(&values), &self.names.settings)?, values)
            }
            Condition::Exists(query) => match self.subquery(query)?.plan {
                plan if is_one_row(&plan) => Typed::truth(true),
                plan => exists(plan),
            },
            Condition::Call(call) => self.call_of(call).map_err(|error| error.at(call.line))?,
        })
    }

    pub fn condition_or_true(&mut self, condition: Option<&Condition>) -> Result<Typed> {
        condition.map_or(Ok(Typed::truth(true)), |condition| self.condition(condition))
    }

    fn written_comparison(&mut self, left: Typed, comparison: ast::Comparison, right: Typed) -> Result<Typed> {
        let nulls_match = !self.names.settings.ansi_nulls && (left.value().is_some() || right.value().is_some());
        let (comparison, is_negated) = match comparison {
            ast::Comparison::Equal if nulls_match => (Comparison::Same, false),
            ast::Comparison::NotEqual if nulls_match => (Comparison::Same, true),
            ast::Comparison::Distinct => (Comparison::Same, true),
            ast::Comparison::Equal => (Comparison::Equal, false),
            ast::Comparison::NotEqual => (Comparison::NotEqual, false),
            ast::Comparison::Less => (Comparison::Less, false),
            ast::Comparison::LessOrEqual => (Comparison::LessOrEqual, false),
            ast::Comparison::Greater => (Comparison::Greater, false),
            ast::Comparison::GreaterOrEqual => (Comparison::GreaterOrEqual, false),
        };
        let compared = self.compare(left, comparison, right)?;
        Ok(if is_negated { compared.negated() } else { compared })
    }

    fn between(&mut self, value: &Expr, low: &Expr, high: &Expr) -> Result<Typed> {
        let (first, low, high) = (self.value(value)?, self.value(low)?, self.value(high)?);
        let second = self.again(value, &first)?;
        let above = self.compare(first, Comparison::GreaterOrEqual, low)?;
        Ok(Typed::and(vec![above, self.compare(second, Comparison::LessOrEqual, high)?]))
    }

    /// The constants that are compared in one way become one list for the engine.
    fn in_list(&mut self, value: &Expr, list: &[Expr]) -> Result<Typed> {
        let bound = self.value(value)?;
        let (mut lists, mut others) = (Vec::<(Typed, Vec<_>)>::new(), Vec::new());
        for item in list {
            let (value, item) = (self.again(value, &bound)?, self.value(item)?);
            if item.value().is_none_or(|it| it.is_null()) || list.len() == 1 {
                others.push(self.written_comparison(value, ast::Comparison::Equal, item)?);
                continue;
            }
            let [value, item] = self.comparable(value, item, Comparison::Equal)?;
            let is_listable = value.data_type.physical() == item.data_type.physical()
                && !matches!(value.data_type, SqlType::Float | SqlType::Real);
            match (item.value().filter(|_| is_listable), lists.iter_mut().find(|(it, _)| it.is_same(&value))) {
                (Some(constant), Some((_, constants))) => constants.push(constant.clone()),
                (Some(constant), None) => lists.push((value, vec![constant.clone()])),
                (None, _) => others.push(compare_keys(value, Comparison::Equal, item)),
            }
        }
        Ok(Typed::or(lists.into_iter().map(|(value, constants)| value.among(constants)).chain(others).collect()))
    }

    fn quantified(&mut self, value: &Expr, comparison: ast::Comparison, is_all: bool, query: &Query) -> Result<Typed> {
        let value = self.value(value)?;
        let (mut plan, mut column) = self.one_column(query)?;
        if is_one_row(&plan) {
            return self.written_comparison(value, comparison, column);
        }
        if comparison == ast::Comparison::Distinct {
            return fail(156, "Incorrect syntax near the keyword 'DISTINCT'.");
        }
        self.hold(&mut plan, [&mut column]);
        // The value ends up inside the subquery, where its query cannot regroup it later.
        let value = self.regrouped(value)?;
        let comparison = if is_all { opposite(comparison) } else { comparison };
        let condition = self.written_comparison(value, comparison, column)?;
        let any = plan::Expr::Any { plan: Box::new(plan), condition: Box::new(self.lower(&condition)) };
        let any = Typed::new(Node::Subquery(any), SqlType::Bit, true);
        Ok(if is_all { any.negated() } else { any })
    }
}

fn exists(plan: plan::Plan) -> Typed {
    Typed::new(Node::Subquery(plan::Expr::Exists(Box::new(plan))), SqlType::Bit, false)
}

fn opposite(comparison: ast::Comparison) -> ast::Comparison {
    use ast::Comparison::*;
    match comparison {
        Equal => NotEqual,
        NotEqual | Distinct => Equal,
        Less => GreaterOrEqual,
        LessOrEqual => Greater,
        Greater => LessOrEqual,
        GreaterOrEqual => Less,
    }
}
