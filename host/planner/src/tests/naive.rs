//! What a plan of integers means, a row at a time.

use super::{Rows, Table, place};
use relational::Value::{self, Boolean, Integer, Null};
use relational::plan::*;
use relational::store::{Fault, Result};
use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::BTreeMap;

/// With the outer rows' columns. One that is missing is null.
type Row = BTreeMap<ColumnId, Value>;

/// A plan that makes more is given up.
const MAX_ROWS: usize = 20_000;

#[derive(Clone, Copy)]
struct Naive<'a> {
    tables: &'a [Table],
    previous: &'a [Vec<Value>],
    made: &'a Cell<usize>,
}

pub fn run(tables: &[Table], plan: &Plan, output: &[ColumnId]) -> Result<Rows> {
    Naive { tables, previous: &[], made: &Cell::new(0) }.listed(plan, output, &Row::new())
}

fn compare(a: &Value, b: &Value) -> Ordering {
    let rank = |it: &Value| {
        if let Integer(it) = it { Some(*it) } else { (!it.is_null()).then_some(i64::from(*it == Boolean(true))) }
    };
    rank(a).cmp(&rank(b))
}

pub fn compare_all(a: &[Value], b: &[Value]) -> Ordering {
    a.iter().zip(b).map(|(a, b)| compare(a, b)).find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
}

fn with(row: &Row, ids: impl IntoIterator<Item = ColumnId>, values: impl IntoIterator<Item = Value>) -> Row {
    row.clone().into_iter().chain(ids.into_iter().zip(values)).collect()
}

fn ids<T>(columns: &[(ColumnId, T)]) -> impl Iterator<Item = ColumnId> {
    columns.iter().map(|it| it.0)
}

fn fold(function: &AggregateFunction, values: Vec<Value>) -> Value {
    let numbers = values.into_iter().filter_map(|it| if let Integer(it) = it { Some(it) } else { None });
    match function {
        AggregateFunction::Count => Integer(numbers.count() as i64),
        AggregateFunction::Sum => numbers.reduce(|a, b| a + b).into(),
        AggregateFunction::Xor => numbers.reduce(|a, b| a ^ b).into(),
        AggregateFunction::Min => numbers.min().into(),
        AggregateFunction::Max => numbers.max().into(),
        _ => numbers.reduce(|a, _| a).into(),
    }
}

/// Stops at the first that is `decisive`.
fn connect(values: impl Iterator<Item = Result<Value>>, decisive: bool) -> Result<Value> {
    let mut result = Boolean(!decisive);
    for value in values {
        match value? {
            Boolean(value) if value == decisive => return Ok(Boolean(value)),
            Null => result = Null,
            _ => {}
        }
    }
    Ok(result)
}

impl Naive<'_> {
    fn listed(self, plan: &Plan, ids: &[ColumnId], outer: &Row) -> Result<Rows> {
        let pick = |row: Row| ids.iter().map(|id| row.get(id).cloned().unwrap_or_default()).collect();
        Ok(self.rows(plan, outer)?.into_iter().map(pick).collect())
    }

    fn rows(self, plan: &Plan, outer: &Row) -> Result<Vec<Row>> {
        let named = |ids: &[ColumnId], rows: &[Vec<Value>]| {
            Vec::from_iter(rows.iter().map(|it| with(outer, ids.to_vec(), it.clone())))
        };
        let mut rows = Vec::new();
        match plan {
            Plan::Scan { source: Source::Attached(table), columns } => {
                let pick = |row: &Vec<Value>| {
                    with(outer, columns.iter().map(|it| it.0), columns.iter().map(|it| row[place(it.1)].clone()))
                };
                rows.extend(self.tables[*table as usize].rows.iter().map(pick));
            }
            Plan::Values { columns, rows: values } => rows = named(&Vec::from_iter(ids(columns)), values),
            Plan::Previous { columns } => rows = named(&Vec::from_iter(ids(columns)), self.previous),
            Plan::Filter { input, condition } => rows = self.passing(self.rows(input, outer)?, condition)?,
            Plan::Extend { input, columns } => {
                for row in self.rows(input, outer)? {
                    rows.push(with(&row, ids(columns), self.values(columns.iter().map(|it| &it.1), &row)?));
                }
            }
            Plan::Join { kind, left, right, on } => rows = self.join(*kind, left, right, on, outer)?,
            Plan::Aggregate { input, groups, aggregates } => {
                let mut all =
                    self.grouped(self.rows(input, outer)?, &Vec::from_iter(groups.iter().map(|it| it.1.clone())))?;
                all.extend((all.is_empty() && groups.is_empty()).then(Default::default));
                for (key, members) in all {
                    let results = aggregates
                        .iter()
                        .map(|it| self.aggregate(&it.1, members.clone()))
                        .collect::<Result<Vec<_>>>()?;
                    rows.push(with(outer, ids(groups).chain(ids(aggregates)), [key, results].concat()));
                }
            }
            Plan::Window { input, columns } => {
                let (id, window) = &columns[0];
                for (_, members) in self.grouped(self.rows(input, outer)?, &window.partition)? {
                    let members = self.sorted(members, &window.order)?;
                    for (index, row) in members.iter().enumerate() {
                        rows.push(with(row, [*id], [self.window(window, &members, index)?]));
                    }
                }
            }
            Plan::Sort { input, keys } => rows = self.sorted(self.rows(input, outer)?, keys)?,
            Plan::Limit { input, skip, take } => {
                rows.extend(
                    self.rows(input, outer)?.into_iter().skip(*skip as usize).take(take.unwrap_or(u64::MAX) as usize),
                );
            }
            Plan::Union { columns, inputs } => {
                for (input, listed) in inputs {
                    rows.extend(named(columns, &self.listed(input, listed, outer)?));
                }
            }
            Plan::Expand { input, arguments, columns, .. } => {
                for row in self.rows(input, outer)? {
                    let count = if let Integer(count) = self.value(&arguments[0], &row)? { count } else { 0 };
                    rows.extend((0..count).map(|it| with(&row, ids(columns), [Integer(it)])));
                }
            }
            Plan::Recursive { columns, seed, step } => {
                let mut round = self.listed(&seed.0, &seed.1, outer)?;
                while !round.is_empty() {
                    rows.extend(named(columns, &round));
                    round = Naive { previous: &round, ..self }.listed(&step.0, &step.1, outer)?;
                }
            }
            _ => panic!("no naive meaning for {plan:?}"),
        }
        self.made.set(self.made.get() + rows.len());
        if self.made.get() > MAX_ROWS { Err(Fault::Cancelled) } else { Ok(rows) }
    }

    fn join(self, kind: JoinKind, left: &Plan, right: &Plan, on: &Expr, outer: &Row) -> Result<Vec<Row>> {
        let (lefts, mut rows) = (self.rows(left, outer)?, Vec::new());
        if lefts.is_empty() {
            // A join may run either side first.
            self.rows(right, outer)?;
        }
        for row in &lefts {
            let matches = self.passing(self.rows(right, row)?, on)?;
            match (kind, matches.is_empty()) {
                (JoinKind::Inner | JoinKind::Left | JoinKind::Full, false) => rows.extend(matches),
                (JoinKind::Left | JoinKind::Full | JoinKind::Anti, true) | (JoinKind::Semi, false) => {
                    rows.push(row.clone())
                }
                _ => {}
            }
        }
        for row in if kind == JoinKind::Full { self.rows(right, outer)? } else { Vec::new() } {
            let pairs = lefts.iter().map(|it| it.clone().into_iter().chain(row.clone()).collect());
            rows.extend(self.passing(pairs.collect(), on)?.is_empty().then_some(row));
        }
        Ok(rows)
    }

    fn passing(self, rows: Vec<Row>, condition: &Expr) -> Result<Vec<Row>> {
        let tested = rows.into_iter().map(|row| Ok((self.value(condition, &row)? == Boolean(true)).then_some(row)));
        tested.filter_map(Result::transpose).collect()
    }

    fn grouped(self, rows: Vec<Row>, keys: &[Expr]) -> Result<Vec<(Vec<Value>, Vec<Row>)>> {
        let mut groups = Vec::<(_, Vec<_>)>::new();
        for row in rows {
            let key = self.values(keys, &row)?;
            match groups.iter_mut().find(|it| it.0 == key) {
                Some(group) => group.1.push(row),
                None => groups.push((key, vec![row])),
            }
        }
        Ok(groups)
    }

    fn sorted(self, mut rows: Vec<Row>, keys: &[SortKey]) -> Result<Vec<Row>> {
        for key in keys.iter().rev() {
            let mut keyed =
                rows.into_iter().map(|it| Ok((self.value(&key.value, &it)?, it))).collect::<Result<Vec<_>>>()?;
            keyed.sort_by(|a, b| if key.is_descending { compare(&b.0, &a.0) } else { compare(&a.0, &b.0) });
            rows = keyed.into_iter().map(|it| it.1).collect();
        }
        Ok(rows)
    }

    fn arguments(self, arguments: &[Expr], rows: &[Row]) -> Result<Vec<Value>> {
        rows.iter().map(|row| arguments.first().map_or(Ok(Integer(1)), |it| self.value(it, row))).collect()
    }

    fn aggregate(self, aggregate: &Aggregate, rows: Vec<Row>) -> Result<Value> {
        let mut values = self.arguments(&aggregate.arguments, &self.sorted(rows, &aggregate.order)?)?;
        if aggregate.distinct.is_some() {
            values.sort_by(compare);
            values.dedup();
        }
        Ok(fold(&aggregate.function, values))
    }

    fn window(self, window: &Window, rows: &[Row], index: usize) -> Result<Value> {
        let keys = rows
            .iter()
            .map(|row| self.values(window.order.iter().map(|it| &it.value), row))
            .collect::<Result<Vec<_>>>()?;
        let (values, Frame { start, end, has_peers }) = (self.arguments(&window.arguments, rows)?, window.frame);
        let offset = |row: usize| if has_peers && keys[row] == keys[index] { 0 } else { row as i64 - index as i64 };
        let framed = (0..rows.len())
            .filter(|it| start.is_none_or(|start| offset(*it) >= start) && end.is_none_or(|end| offset(*it) <= end));
        let counted = |rows: Vec<usize>, skips_nulls: bool| {
            Vec::from_iter(rows.into_iter().map(|it| values[it].clone()).filter(|it| !(skips_nulls && it.is_null())))
        };
        Ok(match window.function {
            WindowFunction::RowNumber => Integer(index as i64 + 1),
            WindowFunction::Rank => keys.iter().position(|it| *it == keys[index]).map(|it| it as i64 + 1).into(),
            WindowFunction::DenseRank => Integer(keys[..=index].chunk_by(|a, b| a == b).count() as i64),
            WindowFunction::Shift { rows: by, skips_nulls } => {
                let rows = if by < 0 { (0..index).rev().collect() } else { (index + 1..rows.len()).collect() };
                counted(rows, skips_nulls).get(by.unsigned_abs() as usize - 1).cloned().into()
            }
            WindowFunction::FirstValue { skips_nulls } => {
                counted(framed.collect(), skips_nulls).first().cloned().into()
            }
            WindowFunction::LastValue { skips_nulls } => counted(framed.collect(), skips_nulls).pop().into(),
            WindowFunction::Aggregate(ref function) => fold(function, counted(framed.collect(), true)),
            _ => panic!("no naive meaning for {window:?}"),
        })
    }

    fn values<'e>(self, exprs: impl IntoIterator<Item = &'e Expr>, row: &Row) -> Result<Vec<Value>> {
        exprs.into_iter().map(|it| self.value(it, row)).collect()
    }

    fn value(self, expr: &Expr, row: &Row) -> Result<Value> {
        let value = |it: &Expr| self.value(it, row);
        Ok(match expr {
            Expr::Column(id) => row.get(id).cloned().unwrap_or_default(),
            Expr::Literal(value, _) => value.clone(),
            Expr::And(operands) => connect(operands.iter().map(value), false)?,
            Expr::Or(operands) => connect(operands.iter().map(value), true)?,
            Expr::Not(operand) => {
                Some(value(operand)?).filter(|it| !it.is_null()).map(|it| it == Boolean(false)).into()
            }
            Expr::IsNull(operand) => value(operand)?.is_null().into(),
            Expr::Compare(comparison, left, right) => {
                let (left, right) = (value(left)?, value(right)?);
                let order = compare(&left, &right);
                Boolean(match comparison {
                    Comparison::Same => order.is_eq(),
                    _ if left.is_null() || right.is_null() => return Ok(Null),
                    Comparison::Equal => order.is_eq(),
                    Comparison::NotEqual => order.is_ne(),
                    Comparison::Less => order.is_lt(),
                    Comparison::LessOrEqual => order.is_le(),
                    Comparison::Greater => order.is_gt(),
                    Comparison::GreaterOrEqual => order.is_ge(),
                })
            }
            Expr::InList(operand, list) => {
                Some(value(operand)?).filter(|it| !it.is_null()).map(|it| list.contains(&it)).into()
            }
            Expr::Case { branches, otherwise } => {
                for (condition, result) in branches {
                    if value(condition)? == Boolean(true) {
                        return value(result);
                    }
                }
                value(otherwise)?
            }
            Expr::Coalesce(operands) => operands.iter().map(value).find(|it| *it != Ok(Null)).unwrap_or(Ok(Null))?,
            Expr::Kernel(kernel, operands) => match (kernel, &self.values(operands, row)?[..]) {
                (Kernel::Cast(_), [only]) => only.clone(),
                (Kernel::Arithmetic(Arithmetic::Add, _), [Integer(a), Integer(b)]) => Integer(a + b),
                (Kernel::Arithmetic(Arithmetic::Remainder, _), [Integer(a), Integer(b)]) => Integer(a % b),
                (_, [Integer(a), Integer(b)]) => Integer(a.checked_div(*b).ok_or(Fault::DivideByZero)?),
                _ => Null,
            },
            Expr::Call { arguments, .. } => {
                Some(value(&arguments[0])?).filter(|it| *it != Integer(0)).ok_or(Fault::CallFailed)?
            }
            Expr::Exists(plan) => Boolean(!self.rows(plan, row)?.is_empty()),
            Expr::Scalar(plan, id) => match &self.listed(plan, &[*id], row)?[..] {
                [] => Null,
                [only] => only[0].clone(),
                _ => return Err(Fault::TooManyRows),
            },
            Expr::Any { plan, condition } => {
                let all =
                    self.rows(plan, row)?.iter().map(|it| self.value(condition, it)).collect::<Result<Vec<_>>>()?;
                connect(all.into_iter().map(Ok), true)?
            }
        })
    }
}
