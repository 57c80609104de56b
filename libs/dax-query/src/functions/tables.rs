//! The functions that go through a table's rows to make another table.

use super::ordering::{Blanks, Order, sort_keys};
use super::{ANY, Entry, named_pairs, text_literal};
use crate::binder::Binder;
use crate::bound::{Field, Form, Held, Scalar, Shape, Table, evaluate_all};
use crate::filters::Row;
use crate::iteration::{Need, Pass};
use crate::lists::{once_each, picked};
use crate::scans::RowExpr;
use dax_syntax::ast::{Expr, Kind};
use dax_values::{Error, Result, Value};
use std::rc::Rc;

pub const TABLES: &[Entry<Table>] = &[
    ("FILTER", 2, 2, |b, a| Ok(b.each_row(&a[0], &a[1])?.filtered())),
    ("ADDCOLUMNS", 3, ANY, add_columns),
    ("SELECTCOLUMNS", 2, ANY, select_columns),
    ("GENERATE", 2, 2, |b, a| generate(b, a, false)),
    ("GENERATEALL", 2, 2, |b, a| generate(b, a, true)),
    ("TOPN", 2, ANY, |b, a| chosen(b, 1, a, |sorted, counts, is_tied| top(sorted, 0, counts[0], is_tied))),
    ("TOPNSKIP", 3, ANY, |b, a| chosen(b, 2, a, |sorted, counts, is_tied| top(sorted, counts[1], counts[0], is_tied))),
    ("SAMPLE", 3, ANY, |b, a| {
        chosen(b, 1, a, |sorted, counts, _| {
            let count = counts[0].min(sorted.len());
            (0..count)
                .map(|it| sorted[(it as u64 * (sorted.len() as u64 - 1) / (count as u64 - 1).max(1)) as usize])
                .collect()
        })
    }),
];

pub(super) fn joined(a: &[Value], b: &[Value]) -> Row {
    a.iter().chain(b).cloned().collect()
}

impl Binder<'_> {
    /// No two may have one name.
    pub(super) fn shape(&self, fields: Vec<Field>) -> Result<Rc<Shape>> {
        let clashes = |(at, it): &(usize, &Field)| {
            fields[..*at].iter().any(|other| tabular_model::same_name(&other.title(), &it.title()))
        };
        match fields.iter().enumerate().find(clashes) {
            Some((_, field)) => {
                Err(Error::invalid(format_args!("The table would have two columns named {}.", field.title())))
            }
            None => Ok(Shape::new(self.schema, fields)),
        }
    }
}

fn add_columns(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let (table, pairs) = (binder.table(&arguments[0])?, named_pairs(&arguments[1..])?);
    let shape =
        binder.shape(table.shape.fields.iter().cloned().chain(pairs.iter().map(|it| Field::named(it.0))).collect())?;
    let (support, each) = (
        table.support.clone(),
        binder.over(table, |binder| pairs.iter().map(|it| binder.scalar(it.1)).collect::<Result<Vec<_>>>())?,
    );
    let run = Table::holding(shape, move |engine, contexts| {
        each.map(engine, contexts, |pass| {
            Ok(Rc::new(pass.rows.iter().zip(&pass.results).map(|(row, added)| joined(row, added)).collect()))
        })
    });
    Ok(run.supported(support))
}

/// A plain reference to a column keeps its lineage, and with no name given, its name.
fn select_columns(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let (table, mut rest, mut fields) = (binder.table(&arguments[0])?, &arguments[1..], Vec::new());
    let (source, support) = (table.shape.clone(), table.support.clone());
    let each = binder.over(table, |binder| {
        let mut values = Vec::new();
        while let Some(first) = rest.split_off_first() {
            let (name, expr) = match text_literal(first).filter(|_| !rest.is_empty()) {
                Some(name) => (Some(name), rest.split_off_first().unwrap_or(first)),
                None => (None, first),
            };
            let value = binder.scalar(expr)?;
            let lineage = if let Form::OfRow(_, RowExpr::Column(column)) = value.form { Some(column) } else { None };
            let own =
                if let Kind::Member(table, name) = &expr.kind { source.find(table.as_deref(), name) } else { None };
            fields.push(match (name, own, lineage) {
                (Some(name), ..) => Field { lineage, ..Field::named(name) },
                (None, Some(own), _) => Field { is_whole: false, ..source.fields[own].clone() },
                (None, None, Some(column)) => Field::of(binder.schema, column),
                _ => return Err(Error::invalid("A name in quotes is expected before this expression.").at(expr.at)),
            });
            values.push(value);
        }
        Ok(values)
    })?;
    let run = Table::holding(binder.shape(fields)?, move |engine, contexts| {
        each.map(engine, contexts, |pass| Ok(Rc::new(pass.results.clone())))
    });
    Ok(run.supported(support))
}

fn generate(binder: &mut Binder, arguments: &[Expr], keeps_unmatched: bool) -> Result<Table> {
    let outer = binder.table(&arguments[0])?;
    let each = binder.over(outer, |it| it.table(&arguments[1]))?;
    let shape = binder.shape([&each.table.shape.fields[..], &each.body.shape.fields].concat())?;
    let blanks = [Row::from(vec![Value::Blank; each.body.shape.fields.len()])];
    Ok(Table::holding(shape, move |engine, contexts| {
        let passes = each.passes(engine, (contexts, &each.table.evaluate(engine, contexts)?), Need::Rows, |it| {
            each.body.held(engine, it)
        })?;
        let combine = |pass: &Rc<Pass<Held>>| {
            crate::check_size(pass.results.iter().fold(0, |sum, it| it.len().saturating_add(sum)))?;
            let inner =
                pass.results.iter().map(|it| if it.is_empty() && keeps_unmatched { &blanks[..] } else { &it[..] });
            Ok(Rc::new(
                pass.rows.iter().zip(inner).flat_map(|(row, inner)| inner.iter().map(|it| joined(row, it))).collect(),
            ))
        };
        once_each(&passes, Rc::as_ptr, |all| all.into_iter().map(combine).collect())
    }))
}

/// Rows that tie with the last one come too.
fn top(sorted: &[usize], skip: usize, count: usize, is_tied: &dyn Fn(usize, usize) -> bool) -> Vec<usize> {
    let rest = sorted.get(skip..).unwrap_or_default();
    let last = count.checked_sub(1).and_then(|it| rest.get(it));
    rest.iter()
        .enumerate()
        .take_while(|(at, it)| *at < count || last.is_some_and(|last| is_tied(*last, **it)))
        .map(|it| *it.1)
        .collect()
}

type Choose = fn(&[usize], &[usize], &dyn Fn(usize, usize) -> bool) -> Vec<usize>;

/// The arguments are `counts` numbers, a table, and sort keys.
fn chosen(binder: &mut Binder, counts: usize, arguments: &[Expr], choose: Choose) -> Result<Table> {
    let (table, (keys, order)): (_, (_, Order)) =
        (binder.table(&arguments[counts])?, sort_keys(&arguments[counts + 1..], true, Blanks::Zero)?);
    let (shape, support, counts) = (table.shape.clone(), table.support.clone(), binder.scalars(&arguments[..counts])?);
    let each = binder.over(table, |binder| keys.iter().map(|it| binder.scalar(it)).collect::<Result<Vec<Scalar>>>())?;
    let run = Table::holding(shape, move |engine, contexts| {
        let all =
            Vec::from_iter(each.rows(engine, contexts)?.into_iter().zip(evaluate_all(&counts, engine, contexts)?));
        let pick = |(pass, counts): &(Rc<Pass<Row>>, Row)| {
            let counts = counts
                .iter()
                .map(|it| Ok(it.integer()?.clamp(0, crate::MAX_ROWS as i64) as usize))
                .collect::<Result<Vec<_>>>()?;
            let is_tied =
                |a: usize, b: usize| !order.0.is_empty() && order.compare(&pass.results[a], &pass.results[b]).is_eq();
            Ok(Rc::new(picked(&pass.rows, &choose(&order.sorted(&pass.results), &counts, &is_tied))))
        };
        once_each(&all, |it| (Rc::as_ptr(&it.0), &it.1), |all| all.into_iter().map(pick).collect())
    });
    Ok(run.supported(support))
}
