//! What the filter context holds, and tables that set it aside.

use super::calculate::Target;
use super::{ANY, Entry};
use crate::binder::Binder;
use crate::bound::{Field, Held, Rows, Scalar, Shape, Table};
use crate::context::{Context, filters_of};
use crate::engine::Engine;
use crate::filters::{Filter, Filters, Selection, Tuples};
use crate::lists::once_each;
use crate::scans::{BlankRow, Want};
use crate::schema::ColumnId;
use dax_syntax::ast::{Expr, Kind};
use dax_values::{Error, Result, Value};
use std::rc::Rc;

pub const TABLES: &[Entry<Table>] = &[
    ("ALL", 1, ANY, |b, a| b.target(a).map(|it| unfiltered(b, it, true))),
    ("ALLNOBLANKROW", 1, ANY, |b, a| b.target(a).map(|it| unfiltered(b, it, false))),
    ("ALLEXCEPT", 2, ANY, |b, a| {
        let (table, kept) = b.exceptions(a)?;
        let rest = Vec::from_iter(b.schema.columns(table).filter(|it| !kept.contains(it)));
        if rest.is_empty() {
            Err(Error::invalid("ALLEXCEPT leaves no column."))
        } else {
            Ok(unfiltered(b, Target::Columns(rest), true))
        }
    }),
    ("ALLSELECTED", 1, ANY, selected),
    ("VALUES", 1, 1, |b, a| match b.named_table(&a[0])? {
        Some(table) => Ok(Table::stored(b.schema, table, true, Clone::clone)),
        None => visible_values(b, &a[0], BlankRow::IfAny),
    }),
    ("DISTINCT", 1, 1, |b, a| match a[0].kind {
        Kind::Member(..) => visible_values(b, &a[0], BlankRow::Never),
        _ => b.table(&a[0]).map(super::sets::distinct),
    }),
    ("FILTERS", 1, 1, |b, a| b.column(&a[0]).map(|it| direct(b, it))),
    ("TREATAS", 2, ANY, |b, a| b.retraced(a).map(existing)),
];

pub const SCALARS: &[Entry<Scalar>] = &[
    ("HASONEVALUE", 1, 1, |b, a| visible_values(b, &a[0], BlankRow::IfAny).map(has_one)),
    ("HASONEFILTER", 1, 1, |b, a| {
        let column = b.column(&a[0])?;
        let (is_filtered, has_one) =
            (Scalar::each(move |_, it| Ok(it.filters.touches(|it| it == column).into())), has_one(direct(b, column)));
        Ok(Scalar::computed(vec![is_filtered, has_one], |it| dax_values::Operator::And.apply(&it[0], &it[1])))
    }),
    ("SELECTEDVALUE", 1, 2, |b, a| {
        let (values, otherwise) = (visible_values(b, &a[0], BlankRow::IfAny)?, b.optional(a.get(1), Value::Blank)?);
        Ok(Scalar::new(move |engine, contexts| only_or(engine, contexts, &values.held(engine, contexts)?, &otherwise)))
    }),
    ("ISFILTERED", 1, 1, |b, a| {
        let columns = own_columns(b, &a[0])?;
        Ok(Scalar::each(move |_, it| Ok(it.filters.touches(|it| columns.contains(&it)).into())))
    }),
    ("ISINSCOPE", 1, 1, |b, a| {
        let column = b.column(&a[0])?;
        Ok(Scalar::each(move |_, it| {
            Ok(it.filters.list.iter().any(|it| it.is_in_scope && it.columns.contains(&column)).into())
        }))
    }),
    ("ISCROSSFILTERED", 1, 1, |b, a| {
        let table = own_columns(b, &a[0])?.first().map_or(0, |it| b.schema.owner(*it));
        Ok(Scalar::each(move |engine, Context { filters, .. }| {
            let reach = engine.reach(table, filters)?;
            Ok(filters
                .touches(|it| !matches!(reach.filtering(engine.schema, engine.schema.owner(it)), Ok(None)))
                .into())
        }))
    }),
];

fn own_columns(binder: &mut Binder, expr: &Expr) -> Result<Vec<ColumnId>> {
    Ok(match binder.named_table(expr)? {
        Some(table) => binder.schema.columns(table).collect(),
        None => vec![binder.column(expr)?],
    })
}

/// The value of each table that has one row.
pub(super) fn only_or(
    engine: &Engine,
    contexts: &[Context],
    tables: &[Held],
    otherwise: &Scalar,
) -> Result<Vec<Value>> {
    crate::lists::by_kind(tables.iter().map(|it| it.len() == 1), |is_one, members| match is_one {
        true => Ok(members.iter().map(|it| tables[*it][0][0].clone()).collect()),
        false => otherwise.evaluate(engine, &crate::lists::picked(contexts, members)),
    })
}

fn has_one(table: Table) -> Scalar {
    Scalar::new(move |engine, contexts| table.map_held(engine, contexts, |it| Ok((it.len() == 1).into())))
}

/// The combinations of columns of one table, under the filters that `visible` gives each context.
fn combinations(
    binder: &Binder,
    columns: Vec<ColumnId>,
    blank_row: BlankRow,
    visible: impl Fn(&Engine, &[Context]) -> Result<Vec<Filters>> + 'static,
) -> Table {
    let table = binder.schema.owner(columns[0]);
    Table::holding(Shape::of_columns(binder.schema, &columns), move |engine, contexts| {
        engine.scan(table, &visible(engine, contexts)?, Want::groups(&columns), blank_row)
    })
}

fn visible_values(binder: &mut Binder, column: &Expr, blank_row: BlankRow) -> Result<Table> {
    let column = binder.column(column)?;
    Ok(combinations(binder, vec![column], blank_row, |_, contexts| Ok(filters_of(contexts))))
}

fn direct(binder: &Binder, column: ColumnId) -> Table {
    combinations(binder, vec![column], BlankRow::IfAny, move |_, contexts| {
        Ok(contexts.iter().map(|it| it.filters.only(|it| it == column)).collect())
    })
}

fn unfiltered(binder: &Binder, target: Target, has_blank_row: bool) -> Table {
    let blank_row = if has_blank_row { BlankRow::IfAny } else { BlankRow::Never };
    match target {
        Target::Columns(columns) => {
            combinations(binder, columns, blank_row, |_, contexts| Ok(vec![Filters::default(); contexts.len()]))
        }
        Target::Table(table, _) => Table::stored(binder.schema, table, has_blank_row, |it| it.replaced([])),
        Target::Everything => Table::constant(Shape::new(binder.schema, Vec::new()), Vec::new()),
    }
}

/// Only the filters on the columns themselves count.
fn selected(binder: &mut Binder, arguments: &[Expr]) -> Result<Table> {
    let target = binder.target(arguments)?;
    binder.program.has_shadows = true;
    let own = target.clone();
    let restored = move |engine: &Engine, contexts: &[Context]| {
        let restore = |it: &Context| {
            let columns = own.columns(engine, &it.filters)?.unwrap_or_default();
            Ok(own.restore(engine, it, it.filters.clone())?.only(|it| columns.contains(&it)))
        };
        once_each(contexts, |it| (&it.filters, it.trail.address()), |all| all.into_iter().map(restore).collect())
    };
    Ok(match target {
        Target::Columns(columns) => combinations(binder, columns, BlankRow::IfAny, restored),
        Target::Table(table, _) => Table::new(Shape::of_table(binder.schema, table), move |engine, contexts| {
            Ok(restored(engine, contexts)?
                .into_iter()
                .map(|it| Rows::Stored(Selection { has_blank_row: true, ..Selection::new(table, it) }))
                .collect())
        }),
        Target::Everything => unfiltered(binder, target, true),
    })
}

impl Binder<'_> {
    /// `TREATAS`, with the values that the columns lack left in. As a filter it is the same.
    pub(super) fn retraced(&mut self, arguments: &[Expr]) -> Result<Table> {
        let table = self.table(&arguments[0])?;
        let columns = arguments[1..].iter().map(|it| own_columns(self, it)).collect::<Result<Vec<_>>>()?.concat();
        if columns.len() != table.shape.fields.len() {
            return Err(Error::invalid(format_args!(
                "TREATAS is given {} columns for a table of {}.",
                columns.len(),
                table.shape.fields.len()
            )));
        }
        let shape = Shape::new(self.schema, columns.iter().map(|it| Field::of(self.schema, *it)).collect());
        Ok(Table::holding(shape, move |engine, contexts| {
            let zeros = columns
                .iter()
                .map(|it| Ok(engine.database.column(*it)?.data_type.zero()))
                .collect::<Result<Vec<_>>>()?;
            table.map_held(engine, contexts, |rows| {
                rows.iter()
                    .flat_map(|row| row.iter().zip(&zeros))
                    .try_for_each(|(value, zero)| value.compare(zero).map(drop))
                    .map(|()| rows.clone())
            })
        }))
    }
}

/// Without the rows that have a value which its column lacks.
fn existing(table: Table) -> Table {
    Table::holding(table.shape.clone(), move |engine, contexts| {
        let mut all = table.held(engine, contexts)?;
        for (field, column) in table.shape.traced.iter().zip(table.shape.lineage.iter()) {
            let wanted = Filter::new([*column].into(), Tuples::project(all.iter().flat_map(|it| it.iter()), &[*field]));
            let found = engine.scan(
                engine.schema.owner(*column),
                &[Filters::default().with([wanted])],
                Want::groups(&[*column]),
                BlankRow::IfAny,
            )?;
            let found = Tuples::new(found[0].iter().cloned());
            let keep = |rows: &Held| {
                Ok(Rc::new(rows.iter().filter(|it| found.contains(&it[*field..=*field])).cloned().collect()))
            };
            all = once_each(&all, Rc::as_ptr, |all| all.into_iter().map(keep).collect())?;
        }
        Ok(all)
    })
}
