//! Time intelligence, on a column of dates. Each function chooses spans of days, and gives the column's dates in them.

use super::{Entry, call, given, keyword, text_literal};
use crate::binder::Binder;
use crate::bound::{Held, Scalar, Shape, Table, evaluate_all};
use crate::filters::Row;
use crate::lists::once_each;
use crate::scans::BlankRow;
use chrono::{Datelike, NaiveDate};
use dax_syntax::ast::{Expr, Kind};
use dax_values::calendar::{add_days, add_months, day_of, end_of_month, is_end_of_month, parse};
use dax_values::{Error, Result, Value};
use std::rc::Rc;

const MONTH: i64 = 1;
const QUARTER: i64 = 3;
const YEAR: i64 = 12;
/// Where the others count months.
const DAY: i64 = 0;

pub const TABLES: &[Entry<Table>] = &[
    ("DATESMTD", 1, 1, |b, a| to_date(b, a, MONTH)),
    ("DATESQTD", 1, 1, |b, a| to_date(b, a, QUARTER)),
    ("DATESYTD", 1, 2, |b, a| to_date(b, a, YEAR)),
    ("PREVIOUSDAY", 1, 1, |b, a| neighbour(b, a, DAY, -1)),
    ("PREVIOUSMONTH", 1, 1, |b, a| neighbour(b, a, MONTH, -1)),
    ("PREVIOUSQUARTER", 1, 1, |b, a| neighbour(b, a, QUARTER, -1)),
    ("PREVIOUSYEAR", 1, 2, |b, a| neighbour(b, a, YEAR, -1)),
    ("NEXTDAY", 1, 1, |b, a| neighbour(b, a, DAY, 1)),
    ("NEXTMONTH", 1, 1, |b, a| neighbour(b, a, MONTH, 1)),
    ("NEXTQUARTER", 1, 1, |b, a| neighbour(b, a, QUARTER, 1)),
    ("NEXTYEAR", 1, 2, |b, a| neighbour(b, a, YEAR, 1)),
    ("STARTOFMONTH", 1, 1, |b, a| edge(b, a, MONTH, false)),
    ("STARTOFQUARTER", 1, 1, |b, a| edge(b, a, QUARTER, false)),
    ("STARTOFYEAR", 1, 2, |b, a| edge(b, a, YEAR, false)),
    ("ENDOFMONTH", 1, 1, |b, a| edge(b, a, MONTH, true)),
    ("ENDOFQUARTER", 1, 1, |b, a| edge(b, a, QUARTER, true)),
    ("ENDOFYEAR", 1, 2, |b, a| edge(b, a, YEAR, true)),
    ("FIRSTDATE", 1, 1, |b, a| b.column_argument(&a[0]).map(|it| extreme(it, false))),
    ("LASTDATE", 1, 1, |b, a| b.column_argument(&a[0]).map(|it| extreme(it, true))),
    ("FIRSTNONBLANK", 2, 2, |b, a| non_blank(b, a, false, 0)),
    ("LASTNONBLANK", 2, 2, |b, a| non_blank(b, a, true, 0)),
    ("SAMEPERIODLASTYEAR", 1, 1, |b, a| shifted(b, &a[0], Scalar::constant(-1), YEAR)),
    ("DATEADD", 3, 3, |b, a| b.scalar(&a[1]).and_then(|count| shifted(b, &a[0], count, interval(&a[2])?))),
    ("PARALLELPERIOD", 3, 3, |b, a| {
        let (count, period) = (
            b.scalar(&a[1])?,
            Period::new(keyword(&a[2], &[("MONTH", MONTH), ("QUARTER", QUARTER), ("YEAR", YEAR)])?, None)?,
        );
        spans(b, &a[0], Some(vec![count]), move |it| {
            let count = it.arguments[0].integer()?;
            Ok(Vec::from_iter(
                it.ends()
                    .and_then(|(first, last)| Some((period.around(first, count)?.0, period.around(last, count)?.1))),
            ))
        })
    }),
    ("DATESBETWEEN", 3, 3, |b, a| {
        let bounds = b.scalars(&a[1..])?;
        unfiltered_spans(b, &a[0], bounds, |it| {
            let bound =
                |at: usize, open| if it.arguments[at].is_blank() { Ok(open) } else { day_of(&it.arguments[at]) };
            Ok(vec![(bound(0, NaiveDate::MIN)?, bound(1, NaiveDate::MAX)?)])
        })
    }),
    ("DATESINPERIOD", 4, 4, |b, a| {
        let (arguments, months) = (b.scalars(&a[1..3])?, interval(&a[3])?);
        unfiltered_spans(b, &a[0], arguments, move |it| {
            Ok(Vec::from_iter(in_period(day_of(&it.arguments[0])?, it.arguments[1].integer()?, months)))
        })
    }),
];

pub const SCALARS: &[Entry<Scalar>] = &[
    ("TOTALMTD", 2, 3, |b, a| over_dates(b, a, "DATESMTD", false)),
    ("TOTALQTD", 2, 3, |b, a| over_dates(b, a, "DATESQTD", false)),
    ("TOTALYTD", 2, 4, |b, a| over_dates(b, a, "DATESYTD", false)),
    ("CLOSINGBALANCEMONTH", 2, 3, |b, a| over_dates(b, a, "ENDOFMONTH", false)),
    ("CLOSINGBALANCEQUARTER", 2, 3, |b, a| over_dates(b, a, "ENDOFQUARTER", false)),
    ("CLOSINGBALANCEYEAR", 2, 4, |b, a| over_dates(b, a, "ENDOFYEAR", false)),
    ("OPENINGBALANCEMONTH", 2, 3, |b, a| over_dates(b, a, "STARTOFMONTH", true)),
    ("OPENINGBALANCEQUARTER", 2, 3, |b, a| over_dates(b, a, "STARTOFQUARTER", true)),
    ("OPENINGBALANCEYEAR", 2, 4, |b, a| over_dates(b, a, "STARTOFYEAR", true)),
    ("FIRSTNONBLANKVALUE", 2, 2, |b, a| non_blank_value(b, a, false)),
    ("LASTNONBLANKVALUE", 2, 2, |b, a| non_blank_value(b, a, true)),
];

/// Both ends are in it.
type Span = (NaiveDate, NaiveDate);

/// The lists are sorted.
struct Dates<'a> {
    current: &'a [NaiveDate],
    all: &'a [NaiveDate],
    arguments: &'a [Value],
}

#[derive(Clone, Copy)]
struct Period {
    months: i64,
    /// The first day of any one.
    start: NaiveDate,
}

impl Dates<'_> {
    fn ends(&self) -> Option<Span> {
        Some((*self.current.first()?, *self.current.last()?))
    }
}

impl Period {
    fn new(months: i64, year_end: Option<&Expr>) -> Result<Self> {
        let read = |text: &str| {
            [format!("{text}/2001"), format!("{text}-2001"), format!("{text} 2001"), text.into()]
                .iter()
                .find_map(|it| parse(it))
        };
        let end = year_end
            .map_or(NaiveDate::from_ymd_opt(2000, 12, 31), |it| day_of(&Value::Date(read(text_literal(it)?)?)).ok());
        let start = end
            .and_then(|it| it.succ_opt())
            .ok_or_else(|| Error::invalid("The end of the year must be a date in quotes, such as \"6/30\"."))?;
        Ok(Self { months, start })
    }

    /// The one that lies `count` after the day's.
    fn around(self, day: NaiveDate, count: i64) -> Option<Span> {
        if self.months == DAY {
            return add_days(day, count).map(|it| (it, it));
        }
        let months =
            i64::from(day.year() - self.start.year()) * 12 + i64::from(day.month0()) - i64::from(self.start.month0());
        let index = (months - i64::from(day.day() < self.start.day())).div_euclid(self.months).checked_add(count)?;
        let start = |index: i64| add_months(self.start, index.checked_mul(self.months)?);
        Some((start(index)?, start(index.checked_add(1)?)?.pred_opt()?))
    }
}

fn interval(expr: &Expr) -> Result<i64> {
    keyword(expr, &[("DAY", DAY), ("MONTH", MONTH), ("QUARTER", QUARTER), ("YEAR", YEAR)])
}

fn days(rows: &[Row]) -> Result<Vec<NaiveDate>> {
    let day = |it: &Row| {
        if let Value::Date(_) = it[0] {
            day_of(&it[0])
        } else {
            Err(Error::invalid("Time intelligence needs a column of dates."))
        }
    };
    let mut days = rows.iter().filter(|it| !it[0].is_blank()).map(day).collect::<Result<Vec<_>>>()?;
    days.sort_unstable();
    Ok(days)
}

fn spans(
    binder: &mut Binder,
    dates: &Expr,
    arguments: Option<Vec<Scalar>>,
    choose: impl Fn(Dates) -> Result<Vec<Span>> + 'static,
) -> Result<Table> {
    if matches!(&dates.kind, Kind::Table(name) if binder.schema.find_table(name).is_none()) {
        return Err(Error::unsupported("time intelligence on a calendar").at(dates.at));
    }
    let current = binder.column_argument(dates)?;
    within_spans(binder, current, arguments.unwrap_or_default(), choose)
}

/// For a function that ignores the current dates.
fn unfiltered_spans(
    binder: &mut Binder,
    dates: &Expr,
    arguments: Vec<Scalar>,
    choose: impl Fn(Dates) -> Result<Vec<Span>> + 'static,
) -> Result<Table> {
    let column = binder.column(dates)?;
    within_spans(binder, Table::constant(Shape::of_columns(binder.schema, &[column]), Vec::new()), arguments, choose)
}

fn within_spans(
    binder: &Binder,
    current: Table,
    arguments: Vec<Scalar>,
    choose: impl Fn(Dates) -> Result<Vec<Span>> + 'static,
) -> Result<Table> {
    let column = current.shape.fields[0]
        .lineage
        .ok_or_else(|| Error::invalid("Time intelligence needs the dates of a column of the model."))?;
    Ok(Table::holding(Shape::of_columns(binder.schema, &[column]), move |engine, contexts| {
        let rows = engine.all_values(&[column], BlankRow::Never)?;
        let all = days(&rows)?;
        let rows = &rows[rows.len() - all.len()..];
        let select = |(current, arguments): &(Held, Row)| {
            let (mut spans, mut chosen, mut done) =
                (choose(Dates { current: &days(current)?, all: &all, arguments })?, Vec::new(), 0);
            spans.sort_unstable();
            for (first, last) in spans {
                let start = all.partition_point(|it| *it < first).max(done);
                done = all.partition_point(|it| *it <= last).max(start);
                chosen.extend_from_slice(&rows[start..done]);
            }
            Ok(Rc::new(chosen))
        };
        let given = Vec::from_iter(
            current.held(engine, contexts)?.into_iter().zip(evaluate_all(&arguments, engine, contexts)?),
        );
        once_each(&given, |it| (Rc::as_ptr(&it.0), &it.1), |all| all.into_iter().map(select).collect())
    }))
}

fn to_date(binder: &mut Binder, arguments: &[Expr], months: i64) -> Result<Table> {
    let period = Period::new(months, given(arguments, 1))?;
    spans(binder, &arguments[0], None, move |it| {
        Ok(Vec::from_iter(it.ends().and_then(|(_, last)| Some((period.around(last, 0)?.0, last)))))
    })
}

/// The period before the first date's, or after the last date's.
fn neighbour(binder: &mut Binder, arguments: &[Expr], months: i64, step: i64) -> Result<Table> {
    let period = Period::new(months, given(arguments, 1))?;
    spans(binder, &arguments[0], None, move |it| {
        Ok(Vec::from_iter(it.ends().and_then(|it| period.around(if step < 0 { it.0 } else { it.1 }, step))))
    })
}

fn edge(binder: &mut Binder, arguments: &[Expr], months: i64, is_last: bool) -> Result<Table> {
    let period = Period::new(months, given(arguments, 1))?;
    let whole = spans(binder, &arguments[0], None, move |it| {
        Ok(Vec::from_iter(it.ends().and_then(|it| period.around(if is_last { it.1 } else { it.0 }, 0))))
    })?;
    Ok(extreme(whole, is_last))
}

fn extreme(table: Table, is_last: bool) -> Table {
    super::sets::combined(table.shape.clone(), vec![table], move |it| {
        let rows = it[0].iter().filter(|it| !it[0].is_blank());
        Ok(Vec::from_iter(if is_last { rows.max() } else { rows.min() }.cloned()))
    })
}

/// A selection that has the last two of a month's dates reaches the end of the month to which it moves.
fn shifted(binder: &mut Binder, dates: &Expr, count: Scalar, months: i64) -> Result<Table> {
    spans(binder, dates, Some(vec![count]), move |Dates { current, all, arguments }| {
        let count = arguments[0].integer()?;
        let shift = |(at, day): (usize, &NaiveDate)| {
            if months == DAY {
                return add_days(*day, count).map(|it| (it, it));
            }
            let (moved, place) = (add_months(*day, count.checked_mul(months)?)?, all.partition_point(|it| it <= day));
            let is_last = all.get(place).is_none_or(|it| *it > end_of_month(*day));
            let before = place.checked_sub(2).map(|it| all[it]).filter(|it| it.with_day(1) == day.with_day(1));
            match before {
                Some(before) if is_last && current[..at].last() == Some(&before) => Some((moved, end_of_month(moved))),
                _ => Some((moved, moved)),
            }
        };
        Ok(current.iter().enumerate().filter_map(shift).collect())
    })
}

/// From a month's last day backward, it takes whole months.
fn in_period(start: NaiveDate, count: i64, months: i64) -> Option<Span> {
    let other = if months == DAY { add_days(start, count) } else { add_months(start, count.checked_mul(months)?) }?;
    match count {
        0.. => Some((start, other.pred_opt()?)),
        _ if months != DAY && is_end_of_month(start) => Some((end_of_month(other).succ_opt()?, start)),
        _ => Some((other.succ_opt()?, start)),
    }
}

/// `CALCULATE` over the dates that `function` gives, or over the day before them.
fn over_dates(binder: &mut Binder, arguments: &[Expr], function: &str, is_day_before: bool) -> Result<Scalar> {
    let (year_end, filters): (Vec<_>, Vec<_>) =
        arguments[2..].iter().filter(|it| !it.is_missing()).partition(|it| text_literal(it).is_some());
    let dates = call(function, &[&[&arguments[1]], &year_end[..]].concat());
    let dates = if is_day_before { call("PREVIOUSDAY", &[&dates]) } else { dates };
    binder.scalar(&call("CALCULATE", &[&[&arguments[0], &dates], &filters[..]].concat()))
}

/// The first or last value for which the expression is not BLANK (at `field` 0), or the expression's result (at 1).
fn non_blank(binder: &mut Binder, arguments: &[Expr], is_last: bool, field: usize) -> Result<Table> {
    let table = binder.column_argument(&arguments[0])?;
    let (shape, each) = (table.shape.clone(), binder.over(table, |it| it.scalars(&arguments[1..]))?);
    Ok(Table::holding(shape, move |engine, contexts| {
        each.map(engine, contexts, |pass| {
            let found = pass.rows.iter().zip(&pass.results).filter(|it| !it.0[0].is_blank() && !it.1[0].is_blank());
            Ok(Rc::new(Vec::from_iter(
                if is_last { found.max() } else { found.min() }.map(|it| [it.0, it.1][field].clone()),
            )))
        })
    }))
}

fn non_blank_value(binder: &mut Binder, arguments: &[Expr], is_last: bool) -> Result<Scalar> {
    let found = non_blank(binder, &[arguments[0].clone(), call("CALCULATE", &[&arguments[1]])], is_last, 1)?;
    Ok(Scalar::new(move |engine, contexts| {
        found.map_held(engine, contexts, |it| Ok(it.first().map(|it| it[0].clone()).unwrap_or_default()))
    }))
}
