//! Aggregations. The host's engine computes those that it can, and the rest are reduced here.

use super::ordering::{Blanks, sort_keys};
use super::{ANY, Entry, given, keyword};
use crate::binder::Binder;
use crate::bound::{Form, Rows, Scalar, Table, lifting};
use crate::engine::Engine;
use crate::filters::{Row, Selection};
use crate::iteration::Loop;
use crate::lists::{by_kind, once_each, picked};
use crate::scans::{RowExpr, Total, Want};
use dax_syntax::ast::Expr;
use dax_values::statistics::{self, Weighted, tally};
use dax_values::{Error, Result, Value};
use std::rc::Rc;

pub const SCALARS: &[Entry<Scalar>] = &[
    ("SUM", 1, 1, |b, a| of_column(b, a, SUM)),
    ("SUMX", 2, 2, |b, a| of_rows(b, a, SUM)),
    ("AVERAGE", 1, 1, |b, a| of_column(b, a, AVERAGE)),
    ("AVERAGEX", 2, 2, |b, a| of_rows(b, a, AVERAGE)),
    ("AVERAGEA", 1, 1, |b, a| of_column(b, a, reducing(|it| statistics::average(&as_numbers(it))))),
    ("MIN", 1, 1, |b, a| of_column(b, a, MIN)),
    ("MINX", 2, 3, |b, a| of_rows(b, a, MIN)),
    ("MINA", 1, 1, |b, a| of_column(b, a, reducing(|it| Ok(statistics::extreme(&as_numbers(it), false))))),
    ("MAX", 1, 1, |b, a| of_column(b, a, MAX)),
    ("MAXX", 2, 3, |b, a| of_rows(b, a, MAX)),
    ("MAXA", 1, 1, |b, a| of_column(b, a, reducing(|it| Ok(statistics::extreme(&as_numbers(it), true))))),
    ("COUNT", 1, 1, |b, a| of_column(b, a, COUNT)),
    ("COUNTA", 1, 1, |b, a| of_column(b, a, COUNT)),
    ("COUNTX", 2, 2, |b, a| of_rows(b, a, COUNT)),
    ("COUNTAX", 2, 2, |b, a| of_rows(b, a, COUNT)),
    ("COUNTBLANK", 1, 1, |b, a| {
        of_column(b, a, reducing(|it| Ok(tally(it.iter().filter(|it| it.0.text().is_empty()).map(|it| it.1).sum()))))
    }),
    ("DISTINCTCOUNT", 1, 1, |b, a| distinct_count(b, a, true)),
    ("APPROXIMATEDISTINCTCOUNT", 1, 1, |b, a| distinct_count(b, a, true)),
    ("DISTINCTCOUNTNOBLANK", 1, 1, |b, a| distinct_count(b, a, false)),
    ("PRODUCT", 1, 1, |b, a| of_column(b, a, reducing(statistics::product))),
    ("PRODUCTX", 2, 2, |b, a| of_rows(b, a, reducing(statistics::product))),
    ("GEOMEAN", 1, 1, |b, a| of_column(b, a, reducing(statistics::geometric_mean))),
    ("GEOMEANX", 2, 2, |b, a| of_rows(b, a, reducing(statistics::geometric_mean))),
    ("VAR.S", 1, 1, |b, a| of_column(b, a, reducing(|it| statistics::variance(it, true)))),
    ("VAR.P", 1, 1, |b, a| of_column(b, a, reducing(|it| statistics::variance(it, false)))),
    ("VARX.S", 2, 2, |b, a| of_rows(b, a, reducing(|it| statistics::variance(it, true)))),
    ("VARX.P", 2, 2, |b, a| of_rows(b, a, reducing(|it| statistics::variance(it, false)))),
    ("STDEV.S", 1, 1, |b, a| of_column(b, a, reducing(|it| deviation(it, true)))),
    ("STDEV.P", 1, 1, |b, a| of_column(b, a, reducing(|it| deviation(it, false)))),
    ("STDEVX.S", 2, 2, |b, a| of_rows(b, a, reducing(|it| deviation(it, true)))),
    ("STDEVX.P", 2, 2, |b, a| of_rows(b, a, reducing(|it| deviation(it, false)))),
    ("MEDIAN", 1, 1, |b, a| of_column(b, a, reducing(|it| statistics::percentile(it, 0.5, false)))),
    ("MEDIANX", 2, 2, |b, a| of_rows(b, a, reducing(|it| statistics::percentile(&blanks_as_zero(it), 0.5, false)))),
    ("PERCENTILE.INC", 2, 2, |b, a| {
        with_value(b.each_value(&a[0])?, b.scalar(&a[1])?, |it, k| statistics::percentile(it, k.real()?, false))
    }),
    ("PERCENTILE.EXC", 2, 2, |b, a| {
        with_value(b.each_value(&a[0])?, b.scalar(&a[1])?, |it, k| statistics::percentile(it, k.real()?, true))
    }),
    ("PERCENTILEX.INC", 3, 3, |b, a| {
        with_value(b.each_row(&a[0], &a[1])?, b.scalar(&a[2])?, |it, k| statistics::percentile(it, k.real()?, false))
    }),
    ("PERCENTILEX.EXC", 3, 3, |b, a| {
        with_value(b.each_row(&a[0], &a[1])?, b.scalar(&a[2])?, |it, k| statistics::percentile(it, k.real()?, true))
    }),
    ("COUNTROWS", 1, 1, |b, a| b.table(&a[0]).map(|it| count_rows(b, it))),
    ("ISEMPTY", 1, 1, |b, a| {
        b.table(&a[0]).map(|it| Scalar::computed(vec![count_rows(b, it)], |it| Ok(it[0].is_blank().into())))
    }),
    ("CONCATENATEX", 2, ANY, concatenation),
    ("RANKX", 2, 5, |b, a| {
        let (each, value) = (b.each_row(&a[0], &a[1])?, b.scalar(given(a, 2).unwrap_or(&a[1]))?);
        let is_dense = given(a, 4).map_or(Ok(false), |it| keyword(it, &[("SKIP", false), ("DENSE", true)]))?;
        Ok(rank(each, value, given(a, 3).map_or(Ok(true), super::ordering::is_descending)?, is_dense, false))
    }),
    ("RANK.EQ", 2, 3, |b, a| {
        Ok(rank(
            b.each_value(&a[1])?,
            b.scalar(&a[0])?,
            given(a, 2).map_or(Ok(true), super::ordering::is_descending)?,
            false,
            true,
        ))
    }),
    ("XNPV", 4, 4, |b, a| cash_flows(b, a, Value::Blank, |flows, rate| Some(statistics::present_value(flows, rate)))),
    ("XIRR", 3, 5, |b, a| cash_flows(b, a, 0.1.into(), statistics::rate_of_return)),
];

/// What to ask the engine for, and what to make of its answers.
type Native = (fn(RowExpr) -> Vec<Total>, fn(&[Value]) -> Result<Value>);

/// Of amounts with their dates, and a rate.
type OfFlows = fn(&[(f64, f64)], f64) -> Option<f64>;

#[derive(Clone, Copy)]
struct Aggregation {
    native: Option<Native>,
    reduce: fn(Weighted) -> Result<Value>,
}

const SUM: Aggregation = Aggregation { native: Some((|it| vec![Total::Sum(it)], first)), reduce: statistics::sum };
const MIN: Aggregation =
    Aggregation { native: Some((|it| vec![Total::Min(it)], first)), reduce: |it| Ok(statistics::extreme(it, false)) };
const MAX: Aggregation =
    Aggregation { native: Some((|it| vec![Total::Max(it)], first)), reduce: |it| Ok(statistics::extreme(it, true)) };
const COUNT: Aggregation =
    Aggregation { native: Some((|it| vec![Total::Count(it)], counted)), reduce: |it| Ok(statistics::count(it)) };
const AVERAGE: Aggregation = Aggregation {
    native: Some((|it| vec![Total::Sum(it.clone()), Total::Count(it)], |it| statistics::mean(&it[0], &it[1]))),
    reduce: statistics::average,
};

fn reducing(reduce: fn(Weighted) -> Result<Value>) -> Aggregation {
    Aggregation { native: None, reduce }
}

fn first(totals: &[Value]) -> Result<Value> {
    Ok(totals[0].clone())
}

fn counted(totals: &[Value]) -> Result<Value> {
    Ok(tally(totals[0].integer()? as u64))
}

fn deviation(values: Weighted, is_sample: bool) -> Result<Value> {
    Ok(statistics::variance(values, is_sample)?.as_number().map(f64::sqrt).into())
}

/// TRUE is 1, and a text is 0.
fn as_numbers(values: Weighted) -> Vec<(Value, u64)> {
    let number = |value: &Value| match value {
        Value::Boolean(it) => i64::from(*it).into(),
        Value::Text(_) => 0.into(),
        other => other.clone(),
    };
    values.iter().map(|it| (number(&it.0), it.1)).collect()
}

/// Unlike `MEDIAN`, `MEDIANX` counts them, unless there is nothing else.
fn blanks_as_zero(values: Weighted) -> Vec<(Value, u64)> {
    let zero = values.iter().find_map(|it| it.0.data_type()).map(dax_values::Type::zero).unwrap_or_default();
    values.iter().map(|it| (if it.0.is_blank() { zero.clone() } else { it.0.clone() }, it.1)).collect()
}

impl Binder<'_> {
    fn each_value(&mut self, column: &Expr) -> Result<Loop<Scalar>> {
        let column = self.column(column)?;
        let (table, field) = (self.schema.owner(column), self.schema.position(column));
        let rows = Table::stored(self.schema, table, false, Clone::clone).supported(Some(vec![(table, Vec::new())]));
        self.over(rows, |it| Ok(it.field(it.frame.scopes.len() - 1, field)))
    }

    fn share_totals(&mut self, table: &Table, totals: &[Total], expr: Option<&RowExpr>) {
        let Some(table) = table.shape.base else { return };
        if expr.is_none_or(|it| {
            it.all_columns(&|it| self.schema.owner(it) == table && self.schema.column(it).expression.is_none())
        }) {
            let new = Vec::from_iter(
                totals.iter().map(|it| (table, it.clone())).filter(|it| !self.program.totals.contains(it)),
            );
            self.program.totals.extend(new);
        }
    }
}

impl Engine<'_> {
    /// The selections are of one table, and have no blank row.
    fn totals(
        &self,
        selections: &[Selection],
        wanted: &[Total],
        finish: impl Fn(&[Value]) -> Result<Value>,
    ) -> Result<Vec<Value>> {
        let shared = self.program.totals.iter().filter(|it| it.0 == selections[0].table).map(|it| &it.1);
        let is_shared = wanted.iter().all(|it| shared.clone().any(|known| known == it));
        let totals = if is_shared {
            shared.filter(|it| it.is_native(self.database).unwrap_or(false)).cloned().collect()
        } else {
            wanted.to_vec()
        };
        let positions = Vec::from_iter(wanted.iter().filter_map(|it| totals.iter().position(|known| known == it)));
        let found = self.select(selections, Want { columns: &[], totals: &totals, is_grouped: true })?;
        found.iter().map(|rows| rows.first().map_or(Ok(Value::Blank), |row| finish(&picked(row, &positions)))).collect()
    }
}

fn of_column(binder: &mut Binder, arguments: &[Expr], aggregation: Aggregation) -> Result<Scalar> {
    let each = binder.each_value(&arguments[0])?;
    Ok(aggregate(binder, each, aggregation))
}

fn of_rows(binder: &mut Binder, arguments: &[Expr], aggregation: Aggregation) -> Result<Scalar> {
    let each = binder.each_row(&arguments[0], &arguments[1])?;
    Ok(aggregate(binder, each, aggregation))
}

fn aggregate(binder: &mut Binder, each: Loop<Scalar>, Aggregation { native, reduce }: Aggregation) -> Scalar {
    let native = match (&each.body.form, native) {
        (Form::OfRow(scope, expr), Some((totals, finish))) if *scope == each.scope => {
            binder.share_totals(&each.table, &totals(expr.clone()), Some(expr));
            Some((totals(expr.clone()), finish))
        }
        _ => None,
    };
    let support =
        each.table.support.clone().or(lifting(each.body.support.clone(), &each.table.shape.lifted(binder.schema)));
    let run = Scalar::new(move |engine, contexts| {
        let sources = each.table.evaluate(engine, contexts)?;
        let selections =
            sources.iter().map(|it| it.selection().filter(|it| !it.has_blank_row).cloned()).collect::<Option<Vec<_>>>();
        if let (Some((totals, finish)), Some(selections)) = (&native, selections)
            && totals.iter().try_fold(true, |all, it| it.is_native(engine.database).map(|it| all && it))?
        {
            return engine.totals(&selections, totals, finish);
        }
        Loop::reduced(&each.values_of(engine, contexts, &sources)?, reduce)
    });
    run.supported(support)
}

fn with_value(each: Loop<Scalar>, value: Scalar, reduce: fn(Weighted, &Value) -> Result<Value>) -> Result<Scalar> {
    let support = each.table.support.clone();
    let run = Scalar::new(move |engine, contexts| {
        let all = Vec::from_iter(each.values(engine, contexts)?.into_iter().zip(value.evaluate(engine, contexts)?));
        once_each(
            &all,
            |it| (Rc::as_ptr(&it.0), &it.1),
            |all| all.into_iter().map(|it| reduce(&it.0.weighted(), &it.1)).collect(),
        )
    });
    Ok(run.supported(support))
}

fn distinct_count(binder: &mut Binder, arguments: &[Expr], counts_blank: bool) -> Result<Scalar> {
    let column = binder.column(&arguments[0])?;
    let (table, totals) =
        (binder.schema.owner(column), [Total::Distinct(column), Total::Count(RowExpr::Column(column)), Total::Rows]);
    let run = Scalar::new(move |engine, contexts| {
        let selections = Vec::from_iter(contexts.iter().map(|it| Selection::new(table, it.filters.clone())));
        engine.totals(&selections, &totals, |it| {
            Ok(tally(it[0].integer()? as u64 + u64::from(counts_blank && it[1] < it[2])))
        })
    });
    Ok(run.supported(Some(vec![(table, Vec::new())])))
}

fn count_rows(binder: &mut Binder, table: Table) -> Scalar {
    binder.share_totals(&table, &[Total::Rows], None);
    let support = table.support.clone();
    let run = Scalar::new(move |engine, contexts| {
        let all = table.evaluate(engine, contexts)?;
        by_kind(all.iter().map(|it| it.selection().map(|it| it.has_blank_row)), |has_blank_row, members| {
            let selections = Vec::from_iter(members.iter().filter_map(|it| all[*it].selection().cloned()));
            match has_blank_row {
                None => {
                    Ok(members.iter().map(|it| tally(Rows::held(&all[*it]).map_or(0, |it| it.len() as u64))).collect())
                }
                Some(false) => engine.totals(&selections, &[Total::Rows], counted),
                Some(true) => {
                    let found =
                        engine.select(&selections, Want { columns: &[], totals: &[Total::Rows], is_grouped: true })?;
                    found.iter().map(|it| it.first().map_or(Ok(Value::Blank), |it| counted(it))).collect()
                }
            }
        })
    });
    run.supported(support)
}

fn concatenation(binder: &mut Binder, arguments: &[Expr]) -> Result<Scalar> {
    let (table, delimiter) = (binder.table(&arguments[0])?, binder.optional(arguments.get(2), "")?);
    let (keys, order) = sort_keys(arguments.get(3..).unwrap_or_default(), false, Blanks::Lowest)?;
    let each = binder.over(table, |binder| {
        keys.into_iter().chain([&arguments[1]]).map(|it| binder.scalar(it)).collect::<Result<Vec<_>>>()
    })?;
    Ok(Scalar::new(move |engine, contexts| {
        let join = |(pass, delimiter): (Rc<crate::iteration::Pass<Row>>, Value)| {
            let texts = Vec::from_iter(
                order.sorted(&pass.results).into_iter().filter_map(|it| pass.results[it].last()).map(Value::text),
            );
            (!texts.is_empty()).then(|| texts.join(&delimiter.text())).into()
        };
        Ok(each.rows(engine, contexts)?.into_iter().zip(delimiter.evaluate(engine, contexts)?).map(join).collect())
    }))
}

/// For `RANKX`, BLANK counts as zero. For `RANK.EQ`, a value that is not there has no rank.
fn rank(each: Loop<Scalar>, value: Scalar, is_descending: bool, is_dense: bool, is_exact: bool) -> Scalar {
    let order =
        move |a: &Value, b: &Value| if is_descending { Blanks::Zero.compare(b, a) } else { Blanks::Zero.compare(a, b) };
    Scalar::new(move |engine, contexts| {
        let ladders = Loop::reduced(&each.values(engine, contexts)?, |values| {
            let (mut sorted, mut above) = (Vec::from_iter(values.iter().filter(|it| !is_exact || !it.0.is_blank())), 0);
            sorted.sort_by(|a, b| order(&a.0, &b.0));
            let step = |alike: &[&(Value, u64)]| {
                above += if is_dense { 1 } else { alike.iter().map(|it| it.1 as i64).sum() };
                (alike[0].0.clone(), above)
            };
            Ok(Rc::new(Vec::from_iter(sorted.chunk_by(|a, b| order(&a.0, &b.0).is_eq()).map(step))))
        })?;
        let place = |(ladder, value): (Rc<Vec<(Value, i64)>>, Value)| match ladder
            .binary_search_by(|it| order(&it.0, &value))
        {
            Err(_) if is_exact => Value::Blank,
            Ok(at) | Err(at) => (at.checked_sub(1).map_or(0, |it| ladder[it].1) + 1).into(),
        };
        Ok(ladders.into_iter().zip(value.evaluate(engine, contexts)?).map(place).collect())
    })
}

/// The fourth argument is a rate, and any fifth is the result where there is none.
fn cash_flows(binder: &mut Binder, arguments: &[Expr], rate: Value, compute: OfFlows) -> Result<Scalar> {
    let (table, rate) = (binder.table(&arguments[0])?, binder.optional(arguments.get(3), rate)?);
    let (each, otherwise) = (
        binder.over(table, |it| it.scalars(&arguments[1..3]))?,
        given(arguments, 4).map(|it| binder.scalar(it)).transpose()?,
    );
    Ok(Scalar::new(move |engine, contexts| {
        let flows = each.map(engine, contexts, |pass| {
            let mut flows =
                pass.results.iter().map(|it| Ok((it[0].real()?, it[1].real()?))).collect::<Result<Vec<_>>>()?;
            flows.sort_by(|a, b| a.1.total_cmp(&b.1));
            Ok(flows)
        })?;
        let results = flows.iter().zip(rate.evaluate(engine, contexts)?).map(|(flows, rate)| {
            Ok(if flows.is_empty() { Some(Value::Blank) } else { compute(flows, rate.real()?).map(Value::Real) })
        });
        let results = results.collect::<Result<Vec<_>>>()?;
        by_kind(results.iter().map(Option::is_some), |is_found, members| match &otherwise {
            _ if *is_found => Ok(picked(&results, members).into_iter().flatten().collect()),
            Some(otherwise) => otherwise.evaluate(engine, &picked(contexts, members)),
            None => Err(Error::value("The XIRR function could not find a solution.")),
        })
    }))
}
