//! Finding a value: in a related table, in an outer row, or by a search.

use super::filtering::only_or;
use super::{ANY, Entry, given};
use crate::binder::Binder;
use crate::bound::{Form, Scalar, Table, evaluate_all};
use crate::context::Context;
use crate::engine::Engine;
use crate::filters::{Columns, Filter, Filters, Row, Tuples};
use crate::lists::{Map, by_kind, once_each, picked};
use crate::routes::Hop;
use crate::scans::{BlankRow, RowExpr, Want};
use crate::schema::ColumnId;
use dax_syntax::ast::{Expr, Kind};
use dax_values::{Error, Result, Value, calendar, statistics};
use std::rc::Rc;

pub const SCALARS: &[Entry<Scalar>] = &[
    ("RELATED", 1, 1, |b, a| b.column(&a[0]).and_then(|it| b.related(it))),
    ("EARLIER", 1, 2, |b, a| {
        let steps = a.get(1).map_or(Some(1), |it| it.word()?.parse::<usize>().ok());
        outer_field(b, &a[0], |all| all.get(steps?).copied())
    }),
    ("EARLIEST", 1, 1, |b, a| outer_field(b, &a[0], |all| all.last().copied())),
    ("LOOKUPVALUE", 3, ANY, look_up),
    ("IN", 2, 2, |b, a| contains_row(b, &a[1], if let Kind::Row(cells) = &a[0].kind { cells } else { &a[..1] })),
    ("CONTAINSROW", 2, ANY, |b, a| contains_row(b, &a[0], &a[1..])),
    ("CONTAINS", 3, ANY, |b, a| {
        let (table, columns) = (b.table(&a[0])?, Vec::from_iter(a[1..].iter().step_by(2)));
        let (shape, values) =
            (table.shape.clone(), a[2..].iter().step_by(2).map(|it| b.scalar(it)).collect::<Result<Vec<_>>>()?);
        let each = b.over(table, |b| columns.iter().map(|it| b.current_or_related(it)).collect::<Result<Vec<_>>>())?;
        let found = Table::holding(shape, move |engine, contexts| {
            each.map(engine, contexts, |it| Ok(Rc::new(it.results.clone())))
        });
        membership(found, columns.len(), values)
    }),
    ("PATH", 2, 2, path),
    ("NETWORKDAYS", 2, 4, |b, a| {
        let values = vec![b.scalar(&a[0])?, b.scalar(&a[1])?, b.optional(a.get(2), 1)?];
        let holidays = given(a, 3).map(|it| b.table(it)).transpose()?;
        Ok(Scalar::new(move |engine, contexts| {
            let dates = |it: &crate::bound::Held| Ok(Rc::new(Vec::from_iter(it.iter().map(|it| it[0].clone()))));
            let holidays = holidays
                .as_ref()
                .map_or(Ok(vec![Rc::default(); contexts.len()]), |it| it.map_held(engine, contexts, dates))?;
            let count = |(it, holidays): (&Row, Rc<Vec<Value>>)| {
                statistics::working_days(&it[0], &it[1], it[2].integer()?, &holidays)
            };
            evaluate_all(&values, engine, contexts)?.iter().zip(holidays).map(count).collect()
        }))
    }),
];

fn outer_field(
    binder: &mut Binder,
    column: &Expr,
    choose: impl Fn(&[(usize, usize)]) -> Option<(usize, usize)>,
) -> Result<Scalar> {
    let all = if let Kind::Member(table, name) = &column.kind {
        binder.fields(table.as_deref(), name).collect()
    } else {
        Vec::new()
    };
    let (scope, field) = choose(&all)
        .ok_or_else(|| Error::invalid("EARLIER or EARLIEST refers to an earlier row context which does not exist."))?;
    Ok(binder.field(scope, field))
}

impl Binder<'_> {
    /// A field of the innermost row, or a column of its expanded table.
    pub(super) fn current_or_related(&mut self, expr: &Expr) -> Result<Scalar> {
        let own =
            if let Kind::Member(table, name) = &expr.kind { self.fields(table.as_deref(), name).next() } else { None };
        match own.filter(|it| it.0 + 1 == self.frame.scopes.len()) {
            Some(_) => self.scalar(expr),
            None => self.column(expr).and_then(|it| self.related(it)).map_err(|it| it.at(expr.at)),
        }
    }

    /// The relationships that are in use when it runs decide the path.
    fn related(&mut self, column: ColumnId) -> Result<Scalar> {
        let (schema, target) = (self.schema, self.schema.owner(column));
        let leads =
            |table| table != target && crate::bound::Shape::of_table(schema, table).lifted(schema).contains(&column);
        let found = self.rows().find_map(|(scope, row)| {
            let table = row
                .shape
                .fields
                .iter()
                .filter(|it| it.is_whole)
                .filter_map(|it| it.lineage)
                .map(|it| schema.owner(it))
                .find(|it| leads(*it))?;
            Some((scope, table, row.shape.clone()))
        });
        let unrelated = Error::invalid(format_args!(
            "The column {} has no relationship to any table in the current context.",
            schema.label(column)
        ));
        let Some((scope, table, shape)) = found else { return Err(unrelated) };
        let ends =
            schema.links.iter().flat_map(|it| [(it.from, it.to, it.is_to_one), (it.to, it.from, it.is_from_one)]);
        let keys = ends.filter(|it| {
            it.2 && schema.owner(it.0) == table && (schema.owner(it.1) == target || leads(schema.owner(it.1)))
        });
        let fields = Map::from_iter(
            keys.filter_map(|it| Some((it.0, shape.fields.iter().position(|field| field.lineage == Some(it.0))?))),
        );
        let distance = self.note_use(scope, &Vec::from_iter(fields.values().copied()));
        let run = Scalar::new(move |engine, contexts| {
            by_kind(contexts.iter().map(|it| &it.filters.changes), |_, members| {
                let reach = engine.reach(table, &contexts[members[0]].filters)?;
                let hops = reach.expansion(engine.schema, target)?.ok_or_else(|| unrelated.clone())?;
                let keys = members.iter().map(|it| contexts[*it].field(distance, fields[&hops[0].near])).collect();
                let wanted = hops.iter().skip(1).map(|it| it.near).chain([column]);
                hops.iter().zip(wanted).try_fold(keys, |keys, (hop, wanted)| follow(engine, hop, wanted, keys))
            })
        });
        Ok(run.formed(Form::OfRow(scope, RowExpr::Column(column))))
    }
}

fn follow(engine: &Engine, hop: &Hop, wanted: ColumnId, keys: Vec<Value>) -> Result<Vec<Value>> {
    engine.database.check_key(hop.far)?;
    let key = |it: &Value| match it {
        Value::Date(ticks) if engine.schema.links[hop.link].ignores_time => {
            Value::Date(ticks - ticks.rem_euclid(calendar::DAY))
        }
        other => other.clone(),
    };
    let rows = engine.all_values(&[hop.far, wanted], BlankRow::Never)?;
    let index = Map::from_iter(rows.iter().filter(|it| !it[0].is_blank()).map(|it| (key(&it[0]), &it[1])));
    Ok(keys.iter().map(|it| index.get(&key(it)).map(|it| (*it).clone()).unwrap_or_default()).collect())
}

/// It ignores the filter context.
fn look_up(binder: &mut Binder, arguments: &[Expr]) -> Result<Scalar> {
    let (result, pairs) = (binder.column(&arguments[0])?, arguments[1..].chunks_exact(2));
    let otherwise = pairs.remainder().first().map(|it| binder.scalar(it)).transpose()?;
    let columns = pairs.clone().map(|it| binder.column(&it[0])).collect::<Result<Columns>>()?;
    let (values, table) =
        (pairs.map(|it| binder.scalar(&it[1])).collect::<Result<Vec<_>>>()?, binder.schema.owner(result));
    Ok(Scalar::new(move |engine, contexts| {
        let found = once_each(
            &evaluate_all(&values, engine, contexts)?,
            |it| it,
            |wanted| {
                for (column, value) in wanted.iter().flat_map(|it| columns.iter().zip(it.iter())) {
                    engine.database.column(*column)?.data_type.zero().compare(value)?;
                }
                let filters = Vec::from_iter(
                    wanted.into_iter().map(|it| Filters::default().with([Filter::of_row(columns.clone(), it.clone())])),
                );
                engine.scan(table, &filters, Want::groups(&[result]), BlankRow::Never)
            },
        )?;
        if otherwise.is_none() && found.iter().any(|it| it.len() > 1) {
            return Err(Error::value("A table of multiple values was supplied where a single value was expected."));
        }
        only_or(engine, contexts, &found, otherwise.as_ref().unwrap_or(&Scalar::constant(Value::Blank)))
    }))
}

fn contains_row(binder: &mut Binder, table: &Expr, values: &[Expr]) -> Result<Scalar> {
    let (table, values) = (binder.table(table)?, binder.scalars(values)?);
    let width = table.shape.fields.len();
    membership(table, width, values)
}

/// BLANK matches only BLANK.
fn membership(table: Table, width: usize, values: Vec<Scalar>) -> Result<Scalar> {
    if width != values.len() {
        return Err(Error::invalid(format_args!("{} values are looked for in {width} columns.", values.len())));
    }
    Ok(Scalar::new(move |engine, contexts: &[Context]| {
        let tables = table.map_held(engine, contexts, |it| Ok(Tuples::new(it.iter().cloned())))?;
        let test = |(row, tuples): (&Row, Rc<Tuples>)| {
            tuples
                .rows
                .last()
                .into_iter()
                .flat_map(|it| it.iter().zip(row.iter()))
                .try_for_each(|(a, b)| a.compare(b).map(drop))?;
            Ok(tuples.contains(row).into())
        };
        evaluate_all(&values, engine, contexts)?.iter().zip(tables).map(test).collect()
    }))
}

fn path(binder: &mut Binder, arguments: &[Expr]) -> Result<Scalar> {
    let (columns, current) =
        ([binder.column(&arguments[0])?, binder.column(&arguments[1])?], binder.scalar(&arguments[0])?);
    Ok(Scalar::new(move |engine, contexts| {
        let rows = engine.all_values(&columns, BlankRow::Never)?;
        let parents = Map::from_iter(rows.iter().map(|it| (&it[0], &it[1])));
        if parents.len() < rows.len() {
            return Err(Error::invalid("For PATH, each value of the first column must have one parent."));
        }
        let ancestry = |id: Value| {
            let mut chain = Vec::from_iter(parents.get_index_of(&id));
            while let Some((own, parent)) =
                chain.last().and_then(|it| parents.get_index(*it)).filter(|it| !it.1.is_blank() && it.0 != it.1)
            {
                let next = parents.get_index_of(parent).filter(|_| chain.len() <= parents.len());
                chain.push(next.ok_or_else(|| {
                    Error::value(format_args!(
                        "For PATH, the parent of '{}' is missing, or is its own ancestor.",
                        own.text()
                    ))
                })?);
            }
            let keys = Vec::from_iter(parents.keys().copied());
            Ok(Vec::from_iter(picked(&keys, &chain).iter().rev().map(|it| it.text())).join("|").into())
        };
        current.evaluate(engine, contexts)?.into_iter().map(ancestry).collect()
    }))
}
