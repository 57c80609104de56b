//! Window functions. The current row is found in a sorted relation by the current rows, or else by the filters.

use super::ordering::{Blanks, Order, sort_keys};
use super::{Entry, call, given, keyword};
use crate::binder::Binder;
use crate::bound::{Form, Scalar, Table, evaluate_all};
use crate::context::{Context, filters_of};
use crate::engine::Engine;
use crate::filters::{Row, Tuples};
use crate::iteration::{Loop, Pass};
use crate::lists::{Map, Set, picked};
use crate::scans::{BlankRow, RowExpr, Want};
use crate::schema::ColumnId;
use dax_syntax::ast::{Expr, Kind};
use dax_values::{Error, Result, Value};
use std::ops::Range;
use std::rc::Rc;

pub const TABLES: &[Entry<Table>] = &[
    ("OFFSET", 1, 6, |b, a| frame(b, [(&a[0], false); 2], &a[1..], false)),
    ("INDEX", 1, 6, |b, a| frame(b, [(&a[0], true); 2], &a[1..], false)),
    ("WINDOW", 2, 9, |b, mut a| {
        let mut bound = || {
            let position = a.split_off_first().ok_or_else(|| Error::invalid("WINDOW needs a start and an end."))?;
            let kind = a
                .first()
                .filter(|it| it.is_missing() || ["ABS", "REL"].contains(&it.word().unwrap_or_default().as_str()));
            a = &a[usize::from(kind.is_some())..];
            Ok((position, kind.and_then(Expr::word).is_some_and(|it| it == "ABS")))
        };
        frame(b, [bound()?, bound()?], a, true)
    }),
];

pub const SCALARS: &[Entry<Scalar>] = &[
    ("ROWNUMBER", 0, 5, |b, a| rank(b, a, None)),
    ("RANK", 0, 6, |b, a| match a.first().map(|it| keyword(it, &[("SKIP", false), ("DENSE", true)])) {
        Some(Ok(is_dense)) => rank(b, &a[1..], Some(is_dense)),
        _ => rank(b, a, Some(false)),
    }),
];

struct Window {
    /// Gives the partition's keys, then the sort keys, and then the values by which the current row is found.
    each: Loop<Vec<Scalar>>,
    partitions: usize,
    order: Order,
    /// For each of those last values, where the current one comes from.
    matches: Vec<Outer>,
}

enum Outer {
    Row(Scalar),
    Filters(ColumnId),
}

/// A relation in order, partition by partition.
struct Sorted {
    rows: Vec<Row>,
    keys: Vec<Row>,
    /// Of each row.
    partitions: Vec<Range<usize>>,
    /// By the values that current rows give.
    index: Map<Vec<Value>, Vec<usize>>,
}

impl Window {
    fn bind(binder: &mut Binder, clauses: &[Expr], is_by_partition: bool) -> Result<Self> {
        let clause = |name| clauses.iter().find_map(|it| it.arguments_of(name)).unwrap_or_default();
        let (ordering, partitions, matched) = (clause("ORDERBY"), clause("PARTITIONBY"), clause("MATCHBY"));
        let choices = [("DEFAULT", Blanks::BelowZero), ("FIRST", Blanks::First), ("LAST", Blanks::Last)];
        let blanks = clauses.iter().find_map(|it| keyword(it, &choices).ok()).unwrap_or(Blanks::BelowZero);
        let is_clause =
            |it: &Expr| ["ORDERBY", "PARTITIONBY", "MATCHBY"].iter().any(|name| it.arguments_of(name).is_some());
        let (keys, mut order) = sort_keys(ordering, false, blanks)?;
        let relation = match given(clauses, 0).filter(|it| !is_clause(it)) {
            Some(relation) => binder.table(relation)?,
            None if keys.is_empty() => return Err(Error::invalid("A window function needs a relation or ORDERBY.")),
            None => binder.table(&call("ALLSELECTED", &Vec::from_iter(keys.iter().copied().chain(partitions))))?,
        };
        let (shape, mut columns) = (relation.shape.clone(), Vec::new());
        let each = binder.over(relation, |binder| {
            let scope = binder.frame.scopes.len() - 1;
            let mut values = partitions.iter().map(|it| binder.current_or_related(it)).collect::<Result<Vec<_>>>()?;
            let own = Vec::from_iter(shape.traced.iter().map(|it| binder.field(scope, *it)));
            let identity = match matched {
                _ if is_by_partition => values.clone(),
                [] => own.clone(),
                _ => matched
                    .iter()
                    .map(|it| binder.current_or_related(it))
                    .chain(values.iter().cloned().map(Ok))
                    .collect::<Result<_>>()?,
            };
            let key = |it: &&Expr| {
                if matches!(it.kind, Kind::Member(Some(_), _)) {
                    binder.scalar(it).or_else(|_| binder.current_or_related(it))
                } else {
                    binder.scalar(it)
                }
            };
            values.extend(if keys.is_empty() { own } else { keys.iter().map(key).collect::<Result<_>>()? });
            order.0.resize(values.len() - partitions.len(), (false, blanks));
            for value in identity {
                let Form::OfRow(_, RowExpr::Column(column)) = value.form else {
                    return Err(Error::unsupported("a window that is matched or partitioned by an added column"));
                };
                columns.push(column);
                values.push(value);
            }
            Ok(values)
        })?;
        if columns.is_empty() && !is_by_partition {
            return Err(Error::invalid("The relation of a window function needs a column of the model."));
        }
        let mut outer = |column: ColumnId| {
            let found = binder.rows().find_map(|(scope, row)| {
                Some((scope, row.shape.fields.iter().position(|it| it.lineage == Some(column))?))
            });
            found.map_or(Outer::Filters(column), |(scope, field)| Outer::Row(binder.field(scope, field)))
        };
        let matches = columns.into_iter().map(&mut outer).collect();
        binder.frame.reads_filters = true;
        Ok(Self { each, partitions: partitions.len(), order, matches })
    }

    fn of_rows(&self) -> impl Iterator<Item = (usize, &Scalar)> {
        let start = self.partitions + self.order.0.len();
        (start..)
            .zip(&self.matches)
            .filter_map(|(at, it)| if let Outer::Row(scalar) = it { Some((at, scalar)) } else { None })
    }

    /// Ties are broken by the rows' own values.
    fn sort(&self, pass: &Pass<Row>) -> Sorted {
        let (width, mut positions) = (self.partitions, Vec::from_iter(0..pass.rows.len()));
        positions.sort_by(|a, b| {
            let (x, y) = (&pass.results[*a], &pass.results[*b]);
            x[..width]
                .cmp(&y[..width])
                .then_with(|| self.order.compare(&x[width..], &y[width..]))
                .then_with(|| pass.rows[*a].cmp(&pass.rows[*b]))
        });
        let (keys, mut partitions, mut index) =
            (picked(&pass.results, &positions), Vec::new(), Map::<_, Vec<_>>::default());
        for alike in keys.chunk_by(|a, b| a[..width] == b[..width]) {
            partitions.extend(std::iter::repeat_n(partitions.len()..partitions.len() + alike.len(), alike.len()));
        }
        let fields = Vec::from_iter(self.of_rows().map(|it| it.0));
        keys.iter().enumerate().for_each(|(at, it)| index.entry(picked(it, &fields)).or_default().push(at));
        Sorted { rows: picked(&pass.rows, &positions), keys, partitions, index }
    }

    /// For each context, the relation and the positions of its current rows.
    fn locate(&self, engine: &Engine, contexts: &[Context]) -> Result<Vec<(Rc<Sorted>, Vec<usize>)>> {
        let current = evaluate_all(&Vec::from_iter(self.of_rows().map(|it| it.1.clone())), engine, contexts)?;
        let sorted = self.each.map(engine, contexts, |it| Ok(Rc::new(self.sort(it))))?;
        let mut found = Vec::from_iter(
            sorted
                .into_iter()
                .zip(current)
                .map(|(it, row)| (it.clone(), it.index.get(&row[..]).cloned().unwrap_or_default())),
        );
        let mut tables = Map::<_, (Vec<usize>, Vec<ColumnId>)>::default();
        for (at, outer) in (self.partitions + self.order.0.len()..).zip(&self.matches) {
            if let Outer::Filters(column) = outer {
                tables.entry(engine.schema.owner(*column)).or_default().extend([(at, *column)]);
            }
        }
        for (table, (fields, columns)) in tables {
            let visible = engine.scan(table, &filters_of(contexts), Want::groups(&columns), BlankRow::IfAny)?;
            for ((sorted, positions), visible) in found.iter_mut().zip(visible) {
                let visible = Tuples::new(visible.iter().cloned());
                positions.retain(|it| visible.contains(&picked(&sorted.keys[*it], &fields)));
            }
        }
        Ok(found)
    }
}

/// Each bound has whether it is absolute. With `is_clamped`, one beyond the partition stops at its edge.
fn frame(binder: &mut Binder, bounds: [(&Expr, bool); 2], clauses: &[Expr], is_clamped: bool) -> Result<Table> {
    let (is_absolute, positions) =
        (bounds.map(|it| it.1), vec![binder.scalar(bounds[0].0)?, binder.scalar(bounds[1].0)?]);
    let window = Window::bind(binder, clauses, is_absolute == [true; 2])?;
    Ok(Table::holding(window.each.table.shape.clone(), move |engine, contexts| {
        let rows = |((sorted, current), bounds): ((Rc<Sorted>, Vec<usize>), Row)| {
            let mut spans = Set::default();
            for at in current {
                let Range { start, end } = sorted.partitions[at];
                let place = |side: usize| {
                    bounds[side].integer().map(|offset| match offset {
                        _ if !is_absolute[side] => offset.saturating_add(at as i64),
                        0 if is_clamped => start as i64,
                        0.. => offset.saturating_add(start as i64 - 1),
                        _ => end as i64 + offset,
                    })
                };
                spans.insert(place(0)?.max(start as i64)..place(1)?.saturating_add(1).min(end as i64));
            }
            Ok(Rc::new(
                Set::from_iter(spans.into_iter().flatten())
                    .into_iter()
                    .map(|it| sorted.rows[it as usize].clone())
                    .collect(),
            ))
        };
        window
            .locate(engine, contexts)?
            .into_iter()
            .zip(evaluate_all(&positions, engine, contexts)?)
            .map(rows)
            .collect()
    }))
}

/// `is_dense` is `None` for a row's number. It is BLANK unless the current rows agree on it.
fn rank(binder: &mut Binder, clauses: &[Expr], is_dense: Option<bool>) -> Result<Scalar> {
    let window = Window::bind(binder, clauses, false)?;
    Ok(Scalar::new(move |engine, contexts| {
        let (width, mut known) = (window.partitions, Map::<*const Sorted, Vec<usize>>::default());
        let ranks = |sorted: &Sorted| {
            (0..sorted.keys.len()).fold(Vec::<usize>::new(), |mut ranks, at| {
                let start = sorted.partitions[at].start;
                ranks.push(match is_dense.filter(|_| at > start) {
                    Some(_)
                        if window.order.compare(&sorted.keys[at - 1][width..], &sorted.keys[at][width..]).is_eq() =>
                    {
                        ranks[at - 1]
                    }
                    Some(true) => ranks[at - 1] + 1,
                    _ => at - start + 1,
                });
                ranks
            })
        };
        let located = window.locate(engine, contexts)?;
        let rank = |(sorted, current): &(Rc<Sorted>, Vec<usize>)| {
            let found =
                Set::from_iter(picked(known.entry(Rc::as_ptr(sorted)).or_insert_with(|| ranks(sorted)), current));
            found.first().copied().filter(|_| found.len() == 1).into()
        };
        Ok(located.iter().map(rank).collect())
    }))
}
