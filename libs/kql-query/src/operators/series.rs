//! `make-series`.

use super::literal::steps_within;
use crate::aggregates::Grouping;
use crate::expressions::Site;
use crate::naming::default_name;
use crate::table::aggregate;
use crate::{Binder, Column, Scalar, Scope, Table};
use kql_syntax::ast::{Options, Series};
use kql_values::{Error, MAX_ELEMENTS, Result, Type, Value};
use relational::plan::{AggregateFunction, Arithmetic, Comparison, Expr, JoinKind};

impl Binder<'_> {
    pub(super) fn make_series(
        &mut self,
        mut table: Table,
        series: &Series,
        options: &Options,
        scope: &Scope,
    ) -> Result<Table> {
        let axis = self.scalar(&series.on.value, &mut Site::over(&mut table, scope))?;
        let axis = self.define(&mut table, "", &axis);
        let step = self.scalar(&series.step, &mut Site::of(scope))?;
        let (from, points) = self.points(&table, &axis, &step, series, scope)?;
        let (count, offset) = (points.len(), axis.scalar().calculate(Arithmetic::Subtract, from)?);
        let index = offset.bin(step.clone(), None)?.ticks().calculate(Arithmetic::Divide, step.ticks())?;
        let index = self.define(&mut table, "", &crate::expressions::call("round", vec![index])?.convert(Type::Long));
        let mut within = vec![
            index.scalar().compare(Comparison::GreaterOrEqual, Scalar::of(0))?,
            index.scalar().compare(Comparison::Less, Scalar::of(count))?,
        ];
        if let Some(to) = series.to.as_ref().filter(|_| !series.includes_end) {
            within.push(axis.scalar().compare(Comparison::Less, self.scalar(to, &mut Site::of(scope))?)?);
        }
        self.filter(&mut table, &Scalar::connect(within, false));

        let mut keys = self.keys(&mut table, &series.by, scope)?;
        let (grouping, outputs) =
            self.aggregates(&mut table, &keys, series.aggregates.iter().map(|it| &it.0), scope)?;
        keys.push(index);
        let width = keys.len() - 1;
        let mut binned = self.summarize(table, keys, grouping, outputs);
        let (keys, values) = (binned.columns[..width].to_vec(), binned.columns[width..].to_vec());
        let (mut grouping, mut outputs) = (Grouping::default(), Vec::new());
        for (position, value) in values[1..].iter().enumerate() {
            let default = match series.aggregates.get(position).and_then(|it| it.1.as_ref()) {
                Some(default) => self.scalar(default, &mut Site::of(scope))?.value()?,
                None if value.data_type.is_number() => Value::Long(0),
                None => Value::Null,
            };
            let default = if default.as_real().is_some() && value.data_type == Type::Real {
                default.convert(Type::Real)
            } else {
                default
            };
            let (gathered, all) = self.gather(&[values[0].scalar(), value.scalar()], Vec::new());
            grouping.aggregates.push(gathered);
            outputs.push((
                Some(value.name.clone()),
                all.map(Type::Dynamic, move |it| filled(it.elements(), count, &default)),
            ));
        }
        let name = series.on.names.first().cloned().or_else(|| default_name(&series.on.value));
        outputs.push((name, Scalar::of(points)));
        let is_nonempty = options.text("kind") == Some("nonempty");
        let rows = self.id(relational::Type::Int64);
        grouping.aggregates.push((rows, aggregate(AggregateFunction::Count, Expr::Column(values[0].id), Vec::new())));
        if is_nonempty && width > 0 {
            // One row of nulls stands for no input.
            let (mut unit, mut columns) = (Table::unit(), binned.columns.clone());
            unit.join(JoinKind::Left, binned, Expr::TRUE);
            self.fill_null_strings(&mut unit, &mut columns);
            return Ok(self.summarize(unit, columns[..width].to_vec(), grouping, outputs));
        }
        binned = self.summarize(binned, keys, grouping, outputs);
        if !is_nonempty {
            binned.keep(Expr::Column(rows).compare(Comparison::Greater, Expr::int64(0)));
        }
        Ok(binned)
    }

    /// The first, and all. A bound that is left out is the data's.
    fn points(
        &mut self,
        table: &Table,
        axis: &Column,
        step: &Scalar,
        series: &Series,
        scope: &Scope,
    ) -> Result<(Scalar, Vec<Value>)> {
        let mut bound = |given: &Option<_>, function| match given {
            Some(given) => self.scalar(given, &mut Site::of(scope)),
            None => {
                let (mut copy, id) =
                    (self.copy(&Table { columns: vec![axis.clone()], ..table.clone() }), self.id_like(axis.id));
                copy.group(Vec::new(), vec![(id, aggregate(function, Expr::Column(copy.columns[0].id), Vec::new()))]);
                self.first_value(Table { columns: vec![Column { id, ..axis.clone() }], ..copy })
            }
        };
        let (mut from, to) = (bound(&series.from, AggregateFunction::Min)?, bound(&series.to, AggregateFunction::Max)?);
        if series.from.is_none() {
            from = from.bin(step.clone(), series.to.as_ref().map(|_| to.clone()))?;
        }
        let Some(last) =
            steps_within(&to.clone().calculate(Arithmetic::Subtract, from.clone())?.value()?, &step.value()?)?
        else {
            return Ok((from, Vec::new()));
        };
        if last >= MAX_ELEMENTS as u64 {
            return Err(Error::limit(format_args!("A series would have more than {MAX_ELEMENTS} points")));
        }
        let index = Scalar::column(axis.id, Type::Long);
        let (point, _) =
            from.clone().calculate(Arithmetic::Add, step.clone().calculate(Arithmetic::Multiply, index)?)?.program();
        let mut points = (0..=last as i64).map(|it| point.evaluate(&[it.into()])).collect::<Result<Vec<_>>>()?;
        let to = to.value()?;
        points.pop_if(|it| series.to.is_some() && !series.includes_end && *it == to);
        Ok((from, points))
    }
}

/// From indexes and values by turns.
fn filled(known: &[Value], count: usize, default: &Value) -> Value {
    let mut all = vec![default.clone(); count];
    for [index, value] in known.as_chunks().0 {
        if let Some(place) = index.as_long().and_then(|it| all.get_mut(it as usize)) {
            *place = value.clone();
        }
    }
    all.into()
}
