//! Conditions.

use super::Parser;
use super::call::plain_call;
use super::expression::{binary_operator, text};
use crate::ast::{Comparison, Condition, Expr};
use crate::lexer::Kind;
use crate::{Result, SyntaxError};

const COMPARISONS: [(&str, Comparison); 9] = [
    ("=", Comparison::Equal),
    ("< >", Comparison::NotEqual),
    ("< =", Comparison::LessOrEqual),
    ("<", Comparison::Less),
    ("> =", Comparison::GreaterOrEqual),
    (">", Comparison::Greater),
    ("! =", Comparison::NotEqual),
    ("! <", Comparison::GreaterOrEqual),
    ("! >", Comparison::LessOrEqual),
];

fn negated_if(is_negated: bool, condition: Condition) -> Condition {
    if is_negated { Condition::Not(Box::new(condition)) } else { condition }
}

impl Parser<'_> {
    pub fn condition(&mut self) -> Result<Condition> {
        self.joined_by("OR", Condition::Or, |parser| parser.joined_by("AND", Condition::And, Self::negation))
    }

    fn joined_by(
        &mut self,
        word: &str,
        join: fn(Vec<Condition>) -> Condition,
        operand: fn(&mut Self) -> Result<Condition>,
    ) -> Result<Condition> {
        let first = operand(self)?;
        if !self.is(word) {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat(word) {
            operands.push(operand(self)?);
        }
        Ok(join(operands))
    }

    fn negation(&mut self) -> Result<Condition> {
        let line = self.line();
        match self.key() {
            "NOT" => {
                self.advance();
                Ok(Condition::Not(Box::new(self.nested(Self::negation)?)))
            }
            "EXISTS" => {
                self.advance();
                self.subquery().map(Condition::Exists)
            }
            "UPDATE" if self.ahead(1).key == "(" => {
                self.advance();
                Ok(Condition::Call(plain_call("UPDATE", vec![text(self.bracketed(Self::name)?)], line)))
            }
            key @ ("CONTAINS" | "FREETEXT") => Err(self.unsupported(key)),
            "(" if !self.token().holds_query && !self.is_bracket_an_operand() => self.bracketed(Self::condition),
            _ => self.predicate(),
        }
    }

    /// What follows a bracket tells a value from a condition.
    fn is_bracket_an_operand(&self) -> bool {
        let next = self.after_bracket().key;
        matches!(next, "=" | "<" | ">" | "!" | "IS" | "IN" | "LIKE" | "BETWEEN" | "NOT" | "COLLATE" | "AT" | ".")
            || binary_operator(next).is_some()
    }

    fn predicate(&mut self) -> Result<Condition> {
        let first = self.at;
        let value = Box::new(self.expression()?);
        if let Some((_, comparison)) = COMPARISONS.iter().find(|(symbols, _)| self.eat(symbols)) {
            return self.comparison(*comparison, value);
        }
        if self.eat("IS") {
            return self.is_predicate(value);
        }
        let is_negated = self.eat("NOT");
        let condition = match self.eat_any(&["IN", "LIKE", "BETWEEN"]) {
            Some("IN") if self.token().holds_query => {
                Condition::Quantified { comparison: Comparison::Equal, value, is_all: false, query: self.subquery()? }
            }
            Some("IN") => Condition::In(value, self.bracketed_list(Self::expression)?),
            Some("LIKE") => {
                Condition::Like { value, pattern: Box::new(self.expression()?), escape: self.like_escape()? }
            }
            Some(_) => {
                let low = Box::new(self.expression()?);
                self.expect("AND")?;
                Condition::Between { value, low, high: Box::new(self.expression()?) }
            }
            None if is_negated || self.assignment_at(0).is_some() => return Err(self.unexpected()),
            None => match *value {
                Expr::Call(call) if call.name.is_bare() && call.name.name.eq_ignore_ascii_case("REGEXP_LIKE") => {
                    Condition::Call(call)
                }
                _ => return Err(self.not_a_condition(first)),
            },
        };
        Ok(negated_if(is_negated, condition))
    }

    fn comparison(&mut self, comparison: Comparison, value: Box<Expr>) -> Result<Condition> {
        Ok(match self.eat_any(&["ALL", "ANY", "SOME"]) {
            Some(word) => Condition::Quantified { comparison, value, is_all: word == "ALL", query: self.subquery()? },
            None => Condition::Compare(comparison, value, Box::new(self.expression()?)),
        })
    }

    fn is_predicate(&mut self, value: Box<Expr>) -> Result<Condition> {
        let is_negated = self.eat("NOT");
        if !self.eat("DISTINCT FROM") {
            self.expect("NULL")?;
            return Ok(negated_if(is_negated, Condition::IsNull(value)));
        }
        let mut condition = self.comparison(Comparison::Distinct, value)?;
        // The `NOT` belongs to each comparison, so moving it outside turns `ANY` into `ALL`.
        if let Condition::Quantified { is_all, .. } = &mut condition {
            *is_all ^= is_negated;
        }
        Ok(negated_if(is_negated, condition))
    }

    fn like_escape(&mut self) -> Result<Option<Box<Expr>>> {
        let is_odbc = self.is("{ ESCAPE") && self.eat("{");
        let escape = self.after("ESCAPE", Self::expression)?;
        if is_odbc {
            self.expect("}")?;
        }
        Ok(escape.map(Box::new))
    }

    /// Brackets around the value alone are part of it, so the message shows what follows them.
    fn not_a_condition(&mut self, mut first: usize) -> SyntaxError {
        while first > 0 && self.token_at(first - 1).partner == self.at && self.kind() != Kind::End {
            first -= 1;
            self.advance();
        }
        let message = format!(
            "An expression of non-boolean type specified in a context where a condition is expected, near '{}'.",
            self.near()
        );
        self.error(4145, message)
    }
}
