//! The tables that a query spells out.

use crate::expressions::Site;
use crate::table::{SMALL_ROWS, ascending};
use crate::{Binder, Scalar, Scope, Table};
use kql_syntax::ast::{Expr, Named, Schema};
use kql_values::{Error, Result, Type, Value};
use relational::plan::{Arithmetic, Plan};

impl Binder<'_> {
    pub(super) fn print(&mut self, items: &[Named], scope: &Scope) -> Result<Table> {
        let mut table = Table { is_serialized: true, ..Table::unit() };
        for (position, item) in items.iter().enumerate() {
            let bound = self.bind(&item.value, &mut Site::over(&mut table, scope))?;
            let default =
                item.value.name().filter(|it| table.find(it).is_some()).map_or(format!("print_{position}"), Into::into);
            for (name, value) in super::columns::named(item, bound, Some(default))? {
                let column = self.define(&mut table, &name.unwrap_or_default(), &value);
                table.put(column);
            }
        }
        Ok(table)
    }

    pub(super) fn range(&mut self, name: &str, bounds: &[Expr; 3], scope: &Scope) -> Result<Table> {
        let [from, to, step] = bounds.each_ref().map(|it| self.scalar(it, &mut Site::of(scope)));
        let (from, to, step) = (from?, to?, step?);
        let zero = step.clone().calculate(Arithmetic::Multiply, Scalar::of(0))?;
        let length = to.calculate(Arithmetic::Subtract, from.clone())?;
        let count =
            steps_within(&length.value()?, &step.value()?).map_err(|it| it.at(bounds[2].at))?.map_or(0, |it| it + 1);
        let id = self.id(relational::Type::Int64);
        let mut table = Table::new(Plan::Series { column: id, count }, Vec::new());
        let offset = if zero.data_type == length.data_type { step } else { step.coerce(length.data_type)? };
        let value =
            from.calculate(Arithmetic::Add, offset.calculate(Arithmetic::Multiply, Scalar::column(id, Type::Long))?)?;
        let columns = vec![self.define(&mut table, name, &value)];
        Ok(Table { columns, order: vec![ascending(id)], is_serialized: true, is_small: count < SMALL_ROWS, ..table })
    }

    pub(super) fn data_table(&mut self, schema: &Schema, cells: &[Expr], scope: &Scope) -> Result<Table> {
        if !cells.len().is_multiple_of(schema.len()) {
            return Err(Error::semantic("The number of values is not a multiple of the number of columns"));
        }
        let mut cell = |(expr, column): (&Expr, &(String, Type))| match self.scalar(expr, &mut Site::of(scope))? {
            text if text.data_type == Type::String => text.convert(column.1).value(),
            other => other.coerce(column.1).and_then(|it| it.value()).map_err(|it| it.at(expr.at)),
        };
        let rows = cells.chunks(schema.len().max(1)).map(|row| row.iter().zip(schema).map(&mut cell).collect());
        let rows = rows.collect::<Result<Vec<_>>>()?;
        Ok(Table { is_serialized: true, ..self.values(schema, rows) })
    }

    pub(super) fn schema_of(&mut self, table: &Table) -> Table {
        let schema = [
            ("ColumnName", Type::String),
            ("ColumnOrdinal", Type::Int),
            ("DataType", Type::String),
            ("ColumnType", Type::String),
        ];
        let rows = table.columns.iter().enumerate().map(|(position, it)| {
            vec![
                it.name.as_str().into(),
                position.into(),
                it.data_type.dotnet_name().into(),
                it.data_type.name().into(),
            ]
        });
        Table { is_serialized: true, ..self.values(&schema.map(|it| (it.0.into(), it.1)).into(), rows) }
    }
}

/// How many whole steps fit. `None` if they lead the other way, or either is null.
pub(super) fn steps_within(length: &Value, step: &Value) -> Result<Option<u64>> {
    let real = |it: &Value| it.as_real().or(it.as_long().map(|it| it as f64));
    let Some((share, size)) = real(length).zip(real(step)).map(|(length, step)| (length / step, step)) else {
        return Ok(None);
    };
    if size == 0.0 {
        return Err(Error::semantic("The step cannot be zero"));
    }
    Ok((share >= 0.0).then(|| match length.as_long().zip(step.as_long()) {
        Some((length, step)) => length.unsigned_abs() / step.unsigned_abs(),
        None => ((share + 1e-9) as u64).min(u64::MAX >> 1),
    }))
}
