//! Operators, conditions, and calls of the functions that need no context.

use super::{ANY, Entry, given};
use crate::binder::{Binder, Scope};
use crate::bound::{Form, Scalar, either, evaluate_all};
use crate::lists::{by_kind, each_or_error, picked};
use crate::scans::RowExpr;
use dax_syntax::ast::{Expr, Kind};
use dax_values::{Error, Function, Operator, Result, Value, calendar};
use std::rc::Rc;

pub const SCALARS: &[Entry<Scalar>] = &[
    ("IF", 2, 3, |b, a| Ok(choice(b.scalar(&a[0])?, b.scalar(&a[1])?, b.optional(a.get(2), Value::Blank)?))),
    ("IF.EAGER", 2, 3, |b, a| Ok(choice(b.scalar(&a[0])?, b.scalar(&a[1])?, b.optional(a.get(2), Value::Blank)?))),
    ("AND", 2, 2, |b, a| b.binary(Operator::And, &a[0], &a[1])),
    ("OR", 2, 2, |b, a| b.binary(Operator::Or, &a[0], &a[1])),
    ("SWITCH", 3, ANY, switch),
    ("COALESCE", 2, ANY, |b, a| {
        Ok(b.scalars(a)?.into_iter().reduce(|first, next| unless(first, next, false)).unwrap_or(Scalar::constant(0)))
    }),
    ("IFERROR", 2, 2, |b, a| Ok(unless(b.scalar(&a[0])?, b.scalar(&a[1])?, true))),
    ("ISERROR", 1, 1, |b, a| {
        let value = b.scalar(&a[0])?;
        Ok(Scalar::new(move |engine, contexts| {
            Ok(each_or_error(contexts, &|it| value.evaluate(engine, it))?
                .iter()
                .map(|it| is_error(it).into())
                .collect())
        }))
    }),
    ("NOW", 0, 0, |_, _| Ok(now(calendar::SECOND / 1000))),
    ("UTCNOW", 0, 0, |_, _| Ok(now(calendar::SECOND / 1000))),
    ("TODAY", 0, 0, |_, _| Ok(now(calendar::DAY))),
    ("UTCTODAY", 0, 0, |_, _| Ok(now(calendar::DAY))),
    ("RAND", 0, 0, |b, _| Ok(random(b))),
    ("RANDBETWEEN", 2, 2, |b, a| {
        Ok(Scalar::computed(vec![b.scalar(&a[0])?, b.scalar(&a[1])?, random(b)], |it| {
            match (it[0].real()?.ceil(), it[1].real()?.floor()) {
                (low, high) if low > high => Err(Error::value("The bottom of RANDBETWEEN is above its top.")),
                (low, high) => {
                    Value::Real((low + it[2].real()? * (high - low + 1.0)).floor()).integer().map(Into::into)
                }
            }
        }))
    }),
];

fn now(precision: i64) -> Scalar {
    Scalar::each(move |engine, _| Ok(Value::Date(engine.now - engine.now.rem_euclid(precision))))
}

/// It counts as using every current row, so that no two share a number.
fn random(binder: &mut Binder) -> Scalar {
    binder.transition();
    Scalar::each(|engine, _| Ok(((engine.database.platform.random() >> 11) as f64 / (1_u64 << 53) as f64).into()))
}

/// A division by zero gives an infinity, which counts as an error too.
fn is_error(outcome: &Result<Value>) -> bool {
    outcome.is_err() || matches!(outcome, Ok(Value::Real(it)) if !it.is_finite())
}

/// Evaluates each branch only for the contexts that take it.
fn branching(
    branches: Vec<Scalar>,
    choose: impl Fn(&crate::engine::Engine, &[crate::context::Context]) -> Result<Vec<usize>> + 'static,
) -> Scalar {
    let support = either(branches.iter().map(|it| it.support.clone()));
    let run = Scalar::new(move |engine, contexts| {
        by_kind(choose(engine, contexts)?, |branch, members| match members.len() == contexts.len() {
            true => branches[*branch].evaluate(engine, contexts),
            false => branches[*branch].evaluate(engine, &picked(contexts, members)),
        })
    });
    run.supported(support)
}

fn choice(condition: Scalar, then: Scalar, otherwise: Scalar) -> Scalar {
    branching(vec![otherwise, then], move |engine, contexts| {
        condition.evaluate(engine, contexts)?.iter().map(|it| it.boolean().map(usize::from)).collect()
    })
}

/// BLANK matches only BLANK.
fn switch(binder: &mut Binder, arguments: &[Expr]) -> Result<Scalar> {
    let (subject, cases) = (binder.scalar(&arguments[0])?, arguments[1..].chunks_exact(2));
    let otherwise = binder.optional(cases.remainder().first(), Value::Blank)?;
    let tests = cases.clone().map(|it| binder.scalar(&it[0])).collect::<Result<Vec<_>>>()?;
    let branches = cases.map(|it| binder.scalar(&it[1])).chain([Ok(otherwise)]).collect::<Result<_>>()?;
    Ok(branching(branches, move |engine, contexts| {
        let (subjects, mut chosen) = (subject.evaluate(engine, contexts)?, vec![tests.len(); contexts.len()]);
        for (branch, test) in tests.iter().enumerate() {
            let open = Vec::from_iter((0..contexts.len()).filter(|it| chosen[*it] == tests.len()));
            for (at, value) in open.iter().zip(test.evaluate(engine, &picked(contexts, &open))?) {
                if Operator::Same.apply(&subjects[*at], &value)?.boolean()? {
                    chosen[*at] = branch;
                }
            }
        }
        Ok(chosen)
    }))
}

/// `first`, unless it is an error, or else BLANK.
fn unless(first: Scalar, second: Scalar, is_for_errors: bool) -> Scalar {
    let support = either([first.support.clone(), second.support.clone()]).filter(|_| !is_for_errors);
    let run = Scalar::new(move |engine, contexts| {
        let mut values = match is_for_errors {
            true => each_or_error(contexts, &|it| first.evaluate(engine, it))?,
            false => first.evaluate(engine, contexts)?.into_iter().map(Ok).collect(),
        };
        let is_replaced =
            |it: &Result<Value>| if is_for_errors { is_error(it) } else { matches!(it, Ok(Value::Blank)) };
        let open = Vec::from_iter((0..contexts.len()).filter(|it| is_replaced(&values[*it])));
        open.iter()
            .zip(second.evaluate(engine, &picked(contexts, &open))?)
            .for_each(|(at, value)| values[*at] = Ok(value));
        values.into_iter().collect()
    });
    run.supported(support)
}

fn constants(scalars: &[Scalar]) -> Option<Vec<Value>> {
    scalars.iter().map(|it| if let Form::Constant(value) = &it.form { Some(value.clone()) } else { None }).collect()
}

impl Scalar {
    /// Once, if the arguments are constant and it does not fail.
    pub fn computed(arguments: Vec<Self>, compute: impl Fn(&[Value]) -> Result<Value> + 'static) -> Self {
        if let Some(Ok(value)) = constants(&arguments).map(|it| compute(&it)) {
            return Self::constant(value);
        }
        Self::new(move |engine, contexts| match &arguments[..] {
            [left, right] => left
                .evaluate(engine, contexts)?
                .into_iter()
                .zip(right.evaluate(engine, contexts)?)
                .map(|it| compute(&<[_; 2]>::from(it)))
                .collect(),
            all => evaluate_all(all, engine, contexts)?.iter().map(|it| compute(it)).collect(),
        })
    }
}

fn of_row(operator: Operator, left: &Form, right: &Form) -> Option<Form> {
    let part = |form: &Form| match form {
        Form::OfRow(scope, expr) => Some((Some(*scope), expr.clone())),
        Form::Constant(value) => Some((None, RowExpr::Constant(value.clone(), value.data_type()?))),
        _ => None,
    };
    let ((a, left), (b, right)) = (part(left)?, part(right)?);
    Some(Form::OfRow(a.or(b).filter(|it| b.unwrap_or(*it) == *it)?, RowExpr::Binary(operator, Rc::new([left, right]))))
}

impl Binder<'_> {
    pub fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Result<Scalar> {
        let (left, right) = (self.scalar(left)?, self.scalar(right)?);
        let truth = |it| Scalar::computed(vec![it], |it| it[0].boolean().map(Into::into));
        let support = match operator {
            Operator::And => return Ok(choice(left, truth(right), Scalar::constant(false))),
            Operator::Or => return Ok(choice(left, Scalar::constant(true), truth(right))),
            Operator::Add | Operator::Subtract => either([left.support.clone(), right.support.clone()]),
            Operator::Multiply => left.support.clone().or(right.support.clone()),
            Operator::Divide => left.support.clone(),
            _ => None,
        };
        let form = of_row(operator, &left.form, &right.form);
        let bound = Scalar::computed(vec![left, right], move |it| operator.apply(&it[0], &it[1])).supported(support);
        Ok(if let Some(form) = form { bound.formed(form) } else { bound })
    }

    pub(super) fn plain_call(&mut self, function: &'static Function, arguments: &[Expr]) -> Result<Scalar> {
        let bind = |(position, it): (usize, &Expr)| match (&it.kind, it.word()) {
            (Kind::Word(name), _)
                if self.frame.scopes.iter().any(|it| matches!(it, Scope::Variable(own, ..) if own == name)) =>
            {
                self.scalar(it)
            }
            (_, Some(word)) if function.takes_word(position) => Ok(Scalar::constant(word)),
            _ => self.scalar(it),
        };
        let bound = arguments.iter().enumerate().map(bind).collect::<Result<Vec<_>>>()?;
        let is_given = Vec::from_iter((0..arguments.len()).map(|it| given(arguments, it).is_some()));
        let keeps_blank = function.keeps_blank
            || function.name == "DIVIDE" && bound.get(2).is_none_or(|it| it.support == Some(Vec::new()));
        let support = bound.first().and_then(|it| it.support.clone()).filter(|_| keeps_blank);
        let scalar = Scalar::computed(bound, move |values| {
            function.call(&Vec::from_iter(
                values.iter().zip(&is_given).map(|(value, is_given)| is_given.then(|| value.clone())),
            ))
        });
        Ok(if support.is_some() { scalar.supported(support) } else { scalar })
    }
}
