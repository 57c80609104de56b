//! Tables that are made of scalars.

use super::{ANY, Entry, keyword, named_pairs};
use crate::binder::Binder;
use crate::bound::{Field, Scalar, Shape, Table, evaluate_all};
use crate::filters::Row;
use crate::scans::BlankRow;
use chrono::{Datelike, NaiveDate};
use dax_syntax::ast::{Expr, Kind};
use dax_values::calendar::{self, DAY};
use dax_values::{Error, Operator, Result, Type, Value};
use std::rc::Rc;

pub const TABLES: &[Entry<Table>] = &[
    ("ROW", 2, ANY, |b, a| {
        let pairs = named_pairs(a)?;
        let values = pairs.iter().map(|it| b.scalar(it.1)).collect::<Result<_>>()?;
        Ok(Table::computed(b.shape(pairs.iter().map(|it| Field::named(it.0)).collect())?, values, |row| {
            Ok(vec![row.into()])
        }))
    }),
    ("DATATABLE", 3, ANY, data_table),
    ("GENERATESERIES", 2, 3, |b, a| {
        let bounds = vec![b.scalar(&a[0])?, b.scalar(&a[1])?, b.optional(a.get(2), 1)?];
        Ok(Table::computed(b.shape(vec![Field::named("Value")])?, bounds, series))
    }),
    ("CALENDAR", 2, 2, |b, a| {
        Ok(Table::computed(b.shape(vec![Field::named("Date")])?, b.scalars(a)?, |it| days(&it[0], &it[1])))
    }),
    ("CALENDARAUTO", 0, 1, automatic_calendar),
];

impl Table {
    pub fn computed(
        shape: Rc<Shape>,
        arguments: Vec<Scalar>,
        compute: impl Fn(&[Value]) -> Result<Vec<Row>> + 'static,
    ) -> Self {
        Self::holding(shape, move |engine, contexts| {
            let all = evaluate_all(&arguments, engine, contexts)?;
            let key =
                |row: &Row| Vec::from_iter(row.iter().map(|it| (it.data_type(), it.text().into_owned(), it.clone())));
            crate::lists::once_each(&all, key, |all| all.into_iter().map(|it| compute(it).map(Rc::new)).collect())
        })
    }
}

/// Gives each column one type, as a table constructor and `UNION` do.
pub fn unified(mut rows: Vec<Row>) -> Result<Vec<Row>> {
    for field in 0..rows.first().map_or(0, |it| it.len()) {
        let types = crate::lists::Set::from_iter(rows.iter().filter_map(|it| it[field].data_type()));
        let widest = [Type::Text, Type::Date, Type::Real, Type::Currency, Type::Integer]
            .into_iter()
            .find(|it| types.contains(it));
        if let Some(widest) = widest.filter(|_| types.len() > 1) {
            for row in &mut rows {
                Rc::make_mut(row)[field] = row[field].convert(widest)?;
            }
        }
    }
    Ok(rows)
}

fn data_table(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let (columns, last) = (named_pairs(&arguments[..arguments.len() - 1])?, &arguments[arguments.len() - 1]);
    let choices = ["BOOLEAN", "CURRENCY", "DATETIME", "DOUBLE", "INTEGER", "STRING"]
        .map(|it| (it, Type::named(it).unwrap_or(Type::Text)));
    let types = columns.iter().map(|it| keyword(it.1, &choices)).collect::<Result<Vec<_>>>()?;
    let items = |it: &Expr, count: Option<usize>| match &it.kind {
        Kind::Rows(items) if count.is_none_or(|count| count == items.len()) => Ok(items.clone()),
        _ => Err(Error::invalid("Rows in braces, with a value for each column, are expected here.").at(it.at)),
    };
    let cells = items(last, None)?.iter().map(|it| items(it, Some(types.len()))).collect::<Result<Vec<_>>>()?.concat();
    let shape = binder.shape(columns.iter().map(|it| Field::named(it.0)).collect())?;
    Ok(Table::computed(shape, binder.scalars(&cells)?, move |cells| {
        cells
            .chunks(types.len())
            .map(|row| row.iter().zip(&types).map(|(value, it)| value.convert(*it)).collect())
            .collect()
    }))
}

fn series(bounds: &[Value]) -> Result<Vec<Row>> {
    if bounds.iter().any(Value::is_blank) || bounds[2].real()? == 0.0 {
        return Err(Error::value("The arguments of GENERATESERIES cannot be BLANK, and its increment cannot be zero."));
    }
    let count = ((bounds[1].real()? - bounds[0].real()?) / bounds[2].real()? + 1e-9).floor() + 1.0;
    crate::check_size(count as usize)?;
    let value = |at: i64| Operator::Add.apply(&bounds[0], &Operator::Multiply.apply(&bounds[2], &at.into())?);
    (0..count as i64).map(|at| Ok(Row::from([value(at)?]))).collect()
}

fn days(start: &Value, end: &Value) -> Result<Vec<Row>> {
    if start.is_blank() || end.is_blank() || start.ticks()? > end.ticks()? {
        return Err(Error::value(
            "The start date of CALENDAR cannot be later than its end date, and neither can be BLANK.",
        ));
    }
    Ok((start.ticks()?.div_euclid(DAY)..=end.ticks()?.div_euclid(DAY))
        .map(|it| Row::from([Value::Date(it * DAY)]))
        .collect())
}

/// The whole fiscal years of every date that is not calculated.
fn automatic_calendar(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let (schema, last_month) = (binder.schema, binder.optional(arguments.first(), 12)?);
    let stored = schema.tables().filter(|it| schema.table(*it).formula().is_none()).flat_map(|it| schema.columns(it));
    let columns = Vec::from_iter(
        stored.filter(|it| schema.column(*it).data_type.is("dateTime") && schema.column(*it).expression.is_none()),
    );
    Ok(Table::holding(binder.shape(vec![Field::named("Date")])?, move |engine, contexts| {
        let all = columns.iter().map(|it| engine.all_values(&[*it], BlankRow::Never)).collect::<Result<Vec<_>>>()?;
        let dates = all.iter().flat_map(|it| it.iter()).map(|it| &it[0]).filter(|it| !it.is_blank());
        let (first, last) = dates
            .clone()
            .min()
            .zip(dates.max())
            .ok_or_else(|| Error::value("CALENDARAUTO finds no date in the model."))?;
        let rows = |month: Value| {
            let month = month.integer()?;
            let start = |day: NaiveDate| {
                calendar::add_months(day.with_day(1)?, -(i64::from(day.month0()) - month).rem_euclid(12))
            };
            let end = start(calendar::day_of(last)?).and_then(|it| calendar::add_months(it, 12)?.pred_opt());
            days(&calendar::date(start(calendar::day_of(first)?))?, &calendar::date(end)?).map(Rc::new)
        };
        last_month.evaluate(engine, contexts)?.into_iter().map(rows).collect()
    }))
}
