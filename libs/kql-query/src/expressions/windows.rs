//! The functions of a row's place in a serialized table.

use super::{Site, check_count};
use crate::binder::Bound;
use crate::scalar::{is_null, literal, not, nothing, when};
use crate::{Binder, Column, Scalar, Table};
use kql_syntax::ast::Named;
use kql_values::{Error, Result, Type, Value};
use relational::plan::{AggregateFunction, Arithmetic, Comparison, Expr, JoinKind, WindowFunction};

impl Binder<'_> {
    pub(super) fn window_function(
        &mut self,
        name: &str,
        arguments: &[Named],
        site: &mut Site,
    ) -> Result<Option<Bound>> {
        let allowed = match name {
            "row_number" => 0..=2,
            "prev" | "next" => 1..=3,
            "row_cumsum" | "row_rank_dense" | "row_rank_min" | "row_rank" => 1..=2,
            "row_window_session" => 3..=4,
            _ => return Ok(None),
        };
        check_count(name, arguments.len(), allowed)?;
        let (mut all, table) = (self.scalars(arguments, site)?, site.rows()?);
        if !table.is_serialized {
            return Err(Error::semantic(format_args!(
                "{name}() needs a serialized row set. Sort it, or use the serialize operator"
            )));
        }
        // Rows that tie must be in one order for all the windows.
        if !matches!(&table.order[..], [key] if matches!(key.value, Expr::Column(id) if self.numbered.contains(&id))) {
            let id = self.number(table);
            self.numbered.insert(id);
        }
        all.extend(all.is_empty().then(|| Scalar::of(1)));
        Ok(Some(Bound::Scalar(match name {
            "prev" | "next" => self.neighbour(table, &all, if name == "prev" { -1 } else { 1 })?,
            "row_window_session" => self.session_start(table, all)?,
            _ => self.running(table, name, &all)?,
        })))
    }

    fn neighbour(&mut self, table: &mut Table, all: &[Scalar], direction: i64) -> Result<Scalar> {
        let distance = all.get(1).map_or(Ok(1.into()), |it| it.clone().coerce(Type::Long)?.value())?;
        let shift = WindowFunction::Shift {
            rows: distance.as_long().unwrap_or(1).saturating_mul(direction),
            skips_nulls: false,
        };
        let (value, data_type) = (self.lower(&all[0]), all[0].data_type);
        let found = self.window(table, (shift.clone(), vec![value]), Vec::new(), data_type);
        let default = all.get(2).map_or(Ok(Scalar::null(data_type)), |it| it.clone().coerce(data_type))?;
        if default.as_constant() == Some(&Value::Null) {
            return Ok(Scalar::column(found, data_type));
        }
        let exists = Scalar::column(self.window(table, (shift, vec![Expr::TRUE]), Vec::new(), Type::Bool), Type::Bool);
        Ok(Scalar::case(vec![(exists, Scalar::column(found, data_type))], default))
    }

    /// Those that start again where their second argument is true.
    fn running(&mut self, table: &mut Table, name: &str, all: &[Scalar]) -> Result<Scalar> {
        let counted = |condition| {
            (
                WindowFunction::Aggregate(AggregateFunction::Count),
                vec![when(condition, Expr::TRUE, nothing(Type::Bool))],
            )
        };
        let mut runs = Vec::new();
        if let Some(restart) = all.get(1) {
            let restart = self.condition(&restart.clone().coerce(Type::Bool)?);
            runs.push(Expr::Column(self.window(table, counted(restart), Vec::new(), Type::Long)));
        }
        let numbers = (WindowFunction::RowNumber, Vec::new());
        let long = |id| Scalar::column(id, Type::Long);
        if name == "row_number" {
            let offset = all[0].clone().coerce(Type::Long)?.of_one_type(Arithmetic::Subtract, Scalar::of(1));
            return Ok(long(self.window(table, numbers, runs, Type::Long)).of_one_type(Arithmetic::Add, offset));
        }
        if name == "row_cumsum" {
            let term = all[0].clone().calculate(Arithmetic::Multiply, Scalar::of(1))?;
            let sum = (WindowFunction::Aggregate(AggregateFunction::Sum), vec![self.lower(&term)]);
            return Ok(Scalar::column(self.window(table, sum, runs, term.data_type), term.data_type));
        }
        let (term, shift) = (self.lower(&all[0]), WindowFunction::Shift { rows: -1, skips_nulls: false });
        let earlier = Expr::Column(self.window(table, (shift, vec![term.clone()]), runs.clone(), all[0].data_type));
        let number = Expr::Column(self.window(table, numbers, runs.clone(), Type::Long));
        let is_first = number.clone().compare(Comparison::Equal, literal(1, Type::Long));
        let is_new = Expr::Or(vec![is_first, not(term.compare(Comparison::Same, earlier))]);
        let rank = match name {
            "row_rank_min" => {
                (WindowFunction::Aggregate(AggregateFunction::Max), vec![when(is_new, number, nothing(Type::Long))])
            }
            _ => counted(is_new),
        };
        Ok(long(self.window(table, rank, runs, Type::Long)))
    }

    /// Each row's answer depends on the last one's, so all are found at once and joined back by number.
    fn session_start(&mut self, table: &mut Table, mut all: Vec<Scalar>) -> Result<Scalar> {
        all.extend([Scalar::of(false)].into_iter().take(4 - all.len()));
        let (types, number) = ([Type::DateTime, Type::TimeSpan, Type::TimeSpan, Type::Bool], self.ordinal(table));
        let mut columns = vec![Column { name: String::new(), data_type: Type::Long, id: number }];
        for (value, data_type) in all.into_iter().zip(types) {
            columns.push(self.define(table, "", &value.coerce(data_type)?));
        }
        let copy = self.copy(&Table { columns, ..table.clone() });
        let (values, schema) = (copy.scalars(), vec![(String::new(), Type::Long), (String::new(), Type::DateTime)]);
        let starts = self.reshape(copy, &values, &schema, |rows, sink| {
            let (mut first, mut last) = (None, None);
            rows.into_iter().try_for_each(|row| {
                let time = row[1].as_long();
                let is_far = |from: Option<i64>, limit: &Value| {
                    time.zip(from).is_none_or(|it| Some(it.0 - it.1) > limit.as_long())
                };
                if is_far(first, &row[2]) || is_far(last, &row[3]) || row[4] == true.into() {
                    first = time;
                }
                last = time;
                sink.push([row[0].clone(), first.map(Value::DateTime).into()])
            })
        });
        let (key, start) = (Expr::Column(starts.columns[0].id), starts.columns[1].scalar());
        let on = Expr::And(vec![not(is_null(key.clone())), key.compare(Comparison::Equal, Expr::Column(number))]);
        table.join(JoinKind::Inner, starts, on);
        Ok(start)
    }
}
