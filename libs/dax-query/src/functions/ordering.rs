//! Sort keys and their directions.

use super::keyword;
use crate::filters::Row;
use dax_syntax::ast::Expr;
use dax_values::{Result, Value};
use std::cmp::Ordering;

/// Where BLANK sorts.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Blanks {
    Lowest,
    /// It ties with zero, or the empty text.
    Zero,
    /// Just below zero, or the empty text.
    BelowZero,
    /// Whatever the direction.
    First,
    Last,
}

/// Whether each key descends.
#[derive(Clone)]
pub struct Order(pub Vec<(bool, Blanks)>);

impl Blanks {
    pub fn compare(self, a: &Value, b: &Value) -> Ordering {
        let as_zero = || a.compare(b).unwrap_or_else(|_| a.cmp(b));
        match self {
            Self::Zero => as_zero(),
            Self::BelowZero => as_zero().then_with(|| a.cmp(b)),
            _ => a.cmp(b),
        }
    }
}

impl Order {
    /// By as many keys as both have.
    pub fn compare(&self, a: &[Value], b: &[Value]) -> Ordering {
        let by_key = |((is_descending, blanks), (a, b)): (&(bool, Blanks), (&Value, &Value))| match blanks {
            Blanks::First if a.is_blank() != b.is_blank() => b.is_blank().cmp(&a.is_blank()),
            Blanks::Last if a.is_blank() != b.is_blank() => a.is_blank().cmp(&b.is_blank()),
            _ if *is_descending => blanks.compare(b, a),
            _ => blanks.compare(a, b),
        };
        self.0.iter().zip(a.iter().zip(b)).map(by_key).find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// The positions of the keys, in order. Ties keep theirs.
    pub fn sorted(&self, keys: &[Row]) -> Vec<usize> {
        let mut positions = Vec::from_iter(0..keys.len());
        positions.sort_by(|a, b| self.compare(&keys[*a], &keys[*b]));
        positions
    }
}

pub fn is_descending(expr: &Expr) -> Result<bool> {
    keyword(expr, &[("ASC", false), ("DESC", true), ("1", false), ("0", true), ("TRUE", false), ("FALSE", true)])
}

/// Of arguments that are a key and a direction in turn.
pub fn sort_keys(arguments: &[Expr], descends: bool, blanks: Blanks) -> Result<(Vec<&Expr>, Order)> {
    let direction = |pair: &[Expr]| Ok((super::given(pair, 1).map_or(Ok(descends), is_descending)?, blanks));
    Ok((arguments.iter().step_by(2).collect(), Order(arguments.chunks(2).map(direction).collect::<Result<_>>()?)))
}
