//! `ORDER BY`, `TOP` and `OFFSET`.

use super::Bound;
use crate::binder::{Binder, fail, malformed};
use crate::lowering::{is_one_row, wrap};
use crate::scope::Named;
use crate::typed::Typed;
use relational::plan::{AggregateFunction, Comparison, Frame, Plan, SortKey, Window, WindowFunction};
use tsql_syntax::ast::{Expr, Literal, OrderKey, Top};
use tsql_values::{Result, SqlError, SqlType, Value};

/// What follows a query's body.
#[derive(Default)]
pub(super) struct Tail<'a> {
    pub order: &'a [OrderKey],
    pub offset: Option<&'a Expr>,
    pub fetch: Option<&'a Expr>,
}

pub(super) struct OrderedBy {
    /// A position in the select list, or else what that lacks.
    value: std::result::Result<usize, Typed>,
    is_descending: bool,
}

impl OrderedBy {
    pub fn position(&self) -> Option<usize> {
        self.value.as_ref().ok().copied()
    }
}

impl Binder {
    pub(super) fn order_by(&mut self, order: &[OrderKey], columns: &[Named]) -> Result<Vec<OrderedBy>> {
        let key = |(place, OrderKey { value, is_descending }): (usize, &OrderKey)| {
            let value = match self.listed(place, value, columns)? {
                Some(position) => Ok(position),
                None => {
                    let value = self.grouped_value(value)?;
                    columns.iter().position(|column| column.value.is_same(&value)).ok_or(value)
                }
            };
            Ok(OrderedBy { value, is_descending: *is_descending })
        };
        (1..).zip(order).map(key).collect()
    }

    /// The item of the select list that a number or a bare name means.
    fn listed(&self, place: usize, value: &Expr, columns: &[Named]) -> Result<Option<usize>> {
        match value {
            Expr::Literal(Literal::Number(digits)) if let Ok(number) = digits.parse::<usize>() => {
                if (1..=columns.len()).contains(&number) {
                    return Ok(Some(number - 1));
                }
                fail(
                    108,
                    format_args!(
                        "The ORDER BY position number {number} is out of range of the number of items in the select list."
                    ),
                )
            }
            Expr::Literal(_) => {
                fail(408, format_args!("A constant expression was encountered in the ORDER BY list, position {place}."))
            }
            Expr::Variable(_) => malformed(
                1008,
                format_args!(
                    "The SELECT item identified by the ORDER BY number {place} contains a variable as part of the \
                     expression identifying a column position. Variables are only allowed when ordering by an \
                     expression referencing a column name."
                ),
            ),
            Expr::Column { table: None, name, line } => {
                let mut named = columns.iter().enumerate().filter(|(_, column)| self.is_same_name(&column.name, name));
                match (named.next(), named.next()) {
                    (Some(_), Some(_)) => {
                        fail(209, format_args!("Ambiguous column name '{name}'.")).map_err(|error| error.at(*line))
                    }
                    (first, _) => Ok(first.map(|(position, _)| position)),
                }
            }
            _ => Ok(None),
        }
    }

    pub(super) fn arrange(
        &mut self,
        bound: &mut Bound,
        order: Vec<OrderedBy>,
        top: Option<&Top>,
        tail: &Tail,
    ) -> Result<()> {
        if top.is_some() && tail.offset.is_some() {
            return malformed(10741, "A TOP can not be used in the same query or sub-query as a OFFSET.");
        }
        if top.is_some_and(|top| top.with_ties) && order.is_empty() {
            return malformed(
                1062,
                "The TOP N WITH TIES clause is not allowed without a corresponding ORDER BY clause.",
            );
        }
        if !order.is_empty() && !is_one_row(&bound.plan) {
            bound.order.clear();
            for OrderedBy { mut value, is_descending } in order {
                let value = match &mut value {
                    Ok(position) => &mut bound.columns[*position].value,
                    Err(own) => own,
                };
                // A value that reads a variable of its own statement is computed again for each row.
                let mut copy = value.clone();
                let value = if value.has_variable() { &mut copy } else { value };
                self.hold(&mut bound.plan, [&mut *value]);
                bound.order.push(self.sort_key(value.clone(), is_descending)?);
            }
        }
        if top.is_some() || tail.offset.is_some() {
            bound.round = None;
        }
        match (top, tail.offset) {
            (Some(top), _) => self.top(&mut bound.plan, &bound.order, top),
            (None, Some(offset)) => {
                let skip = self.row_count(offset, &OFFSET)?;
                let take = tail.fetch.map(|fetch| self.row_count(fetch, &FETCH)).transpose()?;
                self.keep_rows(&mut bound.plan, &bound.order, WindowFunction::RowNumber, skip, take)
            }
            (None, None) => {
                sort(&mut bound.plan, &bound.order);
                Ok(())
            }
        }
    }

    pub fn top(&mut self, plan: &mut Plan, order: &[SortKey], top: &Top) -> Result<()> {
        let take = if top.is_percent {
            self.share_of_rows(plan, &top.count)?
        } else {
            Some(self.row_count(&top.count, &TOP)?)
        };
        let numbering = if top.with_ties { WindowFunction::Rank } else { WindowFunction::RowNumber };
        self.keep_rows(plan, order, numbering, Typed::big(0), take)
    }

    fn row_count(&mut self, written: &Expr, rule: &CountRule) -> Result<Typed> {
        let count = self.value(written)?;
        if !count.data_type.is_integer()
            && !matches!(count.data_type, SqlType::Null | SqlType::Decimal { scale: 0, .. })
        {
            return malformed(1060, NOT_AN_INTEGER);
        }
        let count = self.implicit(count, SqlType::BigInt)?;
        let (once, twice) = (self.again(written, &count)?, self.again(written, &count)?);
        let is_low = self.compare(once, Comparison::Less, Typed::big(rule.least))?;
        let failure = |number, text| Typed::failure(SqlError::new(number, text).with_severity(15), SqlType::BigInt);
        let branches = vec![
            (twice.is_missing(), failure(1014, "A TOP or FETCH clause contains an invalid value.")),
            (is_low, failure(rule.number, rule.text)),
        ];
        Ok(Typed::case(branches, count))
    }

    /// None for all of them.
    fn share_of_rows(&mut self, plan: &mut Plan, percent: &Expr) -> Result<Option<Typed>> {
        let percent = self.value(percent)?;
        let percent = self.implicit(percent, SqlType::Float)?;
        if percent.value() == Some(&Value::Float(100.0)) {
            return Ok(None);
        }
        let all = self.numbered(plan, WindowFunction::Aggregate(AggregateFunction::Count), &[]);
        Ok(Some(Typed::computed("PERCENT", SqlType::BigInt, vec![percent, all], |values| match *values {
            [Value::Float(percent @ 0.0..=100.0), Value::Integer(all)] => {
                Ok(((all as f64 * percent / 100.0).ceil() as i64).into())
            }
            _ => malformed(1031, "Percent values must be between 0 and 100."),
        })))
    }

    fn numbered(&mut self, plan: &mut Plan, function: WindowFunction, order: &[SortKey]) -> Typed {
        let window = Window {
            function,
            arguments: Vec::new(),
            partition: Vec::new(),
            order: order.to_vec(),
            frame: Frame::default(),
        };
        let id = self.new_id();
        wrap(plan, |input| Plan::Window { input, columns: vec![(id, window)] });
        Typed::column(id, SqlType::BigInt, false)
    }

    fn keep_rows(
        &mut self,
        plan: &mut Plan,
        order: &[SortKey],
        numbering: WindowFunction,
        mut skip: Typed,
        take: Option<Typed>,
    ) -> Result<()> {
        let known = |count: &Typed| {
            if let Some(Value::Integer(count)) = count.value() { Some(count.unsigned_abs()) } else { None }
        };
        match (known(&skip), take.as_ref().map(known)) {
            (Some(0), None) => sort(plan, order),
            (Some(0), Some(Some(1..))) if is_one_row(plan) => {}
            (Some(skip), take @ (None | Some(Some(_)))) if numbering == WindowFunction::RowNumber => {
                sort(plan, order);
                wrap(plan, |input| Plan::Limit { input, skip, take: take.flatten() });
            }
            _ => {
                let number = self.numbered(plan, numbering, order);
                self.hold(plan, [&mut skip]);
                let place = self.operator("-", vec![number, skip])?;
                let mut conditions = vec![self.compare(place.clone(), Comparison::Greater, Typed::big(0))?];
                conditions.extend(take.map(|take| self.compare(place, Comparison::LessOrEqual, take)).transpose()?);
                self.filter(plan, &Typed::and(conditions));
                sort(plan, order);
            }
        }
        Ok(())
    }
}

fn sort(plan: &mut Plan, order: &[SortKey]) {
    if !order.is_empty() {
        wrap(plan, |input| Plan::Sort { input, keys: order.to_vec() });
    }
}

/// The least that a count may be, and the error for less.
struct CountRule {
    least: i64,
    number: i32,
    text: &'static str,
}

const NOT_AN_INTEGER: &str =
    "The number of rows provided for a TOP or FETCH clauses row count parameter must be an integer.";
const TOP: CountRule =
    CountRule { least: 0, number: 127, text: "A TOP N or FETCH rowcount value may not be negative." };
const OFFSET: CountRule =
    CountRule { least: 0, number: 10742, text: "The offset specified in a OFFSET clause may not be negative." };
const FETCH: CountRule = CountRule {
    least: 1,
    number: 10744,
    text: "The number of rows provided for a FETCH clause must be greater then zero.",
};
