//! Functions in `FROM`.

use super::Bound;
use crate::Relation;
use crate::binder::{Binder, fail};
use crate::lowering::{Callback, one_row};
use crate::scope::{Clause, Level, Named};
use crate::typed::Typed;
use relational::plan::Plan;
use std::rc::Rc;
use tsql_catalog::Column;
use tsql_syntax::ast::{Call, SchemaColumn};
use tsql_values::{Conversion, JsonColumn, Result, SqlError, SqlType, TableFunction, Value};

/// Where its bounds differ from row to row, all of a series crosses from the plugin at once.
const MAX_COMPUTED_SERIES: i64 = 1_000_000;

impl Binder {
    pub(super) fn table_function(&mut self, call: &Call, schema: &[SchemaColumn]) -> Result<Bound> {
        let name = if call.name.is_bare() { call.name.name.to_uppercase() } else { String::new() };
        let level = Level::of(Vec::new(), Clause::Plain);
        let ((mut values, operands), _) = self.within(level, |binder| binder.arguments(&call.arguments))?;
        if name == "GENERATE_SERIES" {
            return self.series(values);
        }
        let column = |it: &SchemaColumn| {
            Ok(JsonColumn {
                name: it.name.clone(),
                data_type: self.declared_type(it)?,
                path: it.path.clone(),
                as_json: it.as_json,
            })
        };
        let columns = schema.iter().map(column).collect::<Result<Vec<_>>>()?;
        if let Some(function) = tsql_values::table_function(&name, &operands, &columns, &self.names.settings)? {
            let pieces = function.columns.first().filter(|_| name == "STRING_SPLIT").map(|(_, it)| *it);
            let mut bound = self.expansion(function, &values);
            // The pieces of a variable or a literal yield to a column's collation, as their whole would.
            if let (Some(value), Some(data_type)) = (bound.values().next(), pieces) {
                value.data_type = data_type;
            }
            bound.values().zip(schema).for_each(|(value, column)| value.is_json = column.as_json);
            return Ok(bound);
        }
        let Some(relation) = self.names.env.table_function(&call.name, &operands)? else {
            return fail(208, format_args!("Invalid object name '{}'.", call.name));
        };
        if let Relation::View(view) = &relation {
            check_count(&call.name.to_string(), values.len(), view.parameters.len()..=view.parameters.len())?;
            let given = values.iter_mut().zip(operands).zip(&view.parameters);
            for ((value, _), (_, data_type, default)) in given.filter(|((_, operand), _)| operand.is_default) {
                *value = Typed::constant(*data_type, default.clone());
            }
        }
        self.relation(relation, &call.name, values)
    }

    pub(super) fn expansion(&mut self, function: TableFunction, arguments: &[Typed]) -> Bound {
        let columns =
            Vec::from_iter(function.columns.iter().map(|(name, data_type)| Column::new(0, name, *data_type, true)));
        let (columns, named) = self.fresh_columns(&columns);
        let arguments = arguments.iter().map(|argument| self.lower(argument)).collect();
        let function = self.register(Callback::Table(function));
        Bound::new(Plan::Expand { input: Box::new(one_row()), function, arguments, columns }, named)
    }

    /// The value is `start + index * step`, for each index up to `(stop - start) / step`.
    fn series(&mut self, mut values: Vec<Typed>) -> Result<Bound> {
        check_count("GENERATE_SERIES", values.len(), 2..=3)?;
        let is_exact = |it: SqlType| it.is_integer() || matches!(it, SqlType::Decimal { .. } | SqlType::Null);
        let types = Vec::from_iter(values.iter().map(|it| it.data_type).filter(|it| *it != SqlType::Null));
        if !types.iter().all(|it| {
            is_exact(*it) && it.is_integer() == types[0].is_integer() && (!it.is_integer() || *it == types[0])
        }) {
            return fail(
                5373,
                "All the input parameters should be of the same type. Supported types are tinyint, smallint, int, bigint, decimal and numeric.",
            );
        }
        let mut before = one_row();
        self.hold(&mut before, values.iter_mut().filter(|value| value.has_subquery()));
        let (data_type, values) = self.unify(values)?;
        let wide = if data_type.is_integer() { SqlType::BigInt } else { data_type };
        let values = values.into_iter().map(|value| self.implicit(value, wide)).collect::<Result<Vec<_>>>()?;
        let span = self.operator("-", vec![values[1].clone(), values[0].clone()])?;
        let direction = self.built_in("SIGN", vec![span.clone()])?;
        let step = values.get(2).cloned().unwrap_or_else(|| direction.clone());
        let step_direction = self.built_in("SIGN", vec![step.clone()])?;
        let [direction, step_direction] =
            [direction, step_direction].map(|it| self.convert(it, SqlType::Int, Conversion::Explicit));
        let (direction, step_direction) = (direction?, step_direction?);
        let is_still = step_direction.clone().among(vec![0.into()]);
        let steps = self.operator("/", vec![span, step.clone()])?;
        let steps = self.convert(steps, SqlType::BigInt, Conversion::Explicit)?;
        let when_still = match values.len() {
            2 => Typed::big(0),
            _ => Typed::failure(
                SqlError::new(4199, "Argument value 0 is invalid for argument 3 of generate_series function."),
                SqlType::BigInt,
            ),
        };
        let leads_away = self.operator("*", vec![direction, step_direction])?.among(vec![(-1).into()]);
        let last = Typed::case(vec![(is_still, when_still), (leads_away, Typed::big(-1))], steps);

        let Bound { plan, columns, .. } = self.indices(&last);
        let plan = if crate::lowering::is_one_row(&before) {
            plan
        } else {
            self.join(relational::plan::JoinKind::Inner, before, plan, &Typed::truth(true))
        };
        let offset = self.operator("*", vec![columns[0].value.clone(), step])?;
        let value = self.operator("+", vec![values[0].clone(), offset])?;
        let value = Typed { is_nullable: false, ..self.implicit(value, data_type)? };
        Ok(Bound::new(plan, vec![Named { name: "value".to_owned(), value }]))
    }

    /// From 0 to `last`.
    fn indices(&mut self, last: &Typed) -> Bound {
        if let Some(&Value::Integer(last)) = last.value() {
            let column = self.new_id();
            let index = Named { name: String::new(), value: Typed::column(column, SqlType::BigInt, false) };
            return Bound::new(Plan::Series { column, count: last.saturating_add(1).unsigned_abs() }, vec![index]);
        }
        let run = Rc::new(|values: &[Value]| match *values {
            [Value::Integer(MAX_COMPUTED_SERIES..)] => Err(SqlError::unsupported(format_args!(
                "GENERATE_SERIES of more than {MAX_COMPUTED_SERIES} values, with bounds that are not constants or variables,"
            ))),
            [Value::Integer(last)] => Ok((0..=last).map(|index| vec![index.into()]).collect()),
            _ => Ok(Vec::new()),
        });
        self.expansion(
            TableFunction { columns: vec![(String::new(), SqlType::BigInt)], run },
            std::slice::from_ref(last),
        )
    }
}

fn check_count(name: &str, count: usize, allowed: std::ops::RangeInclusive<usize>) -> Result<()> {
    match count {
        _ if count < *allowed.start() => fail(
            313,
            format_args!("An insufficient number of arguments were supplied for the procedure or function {name}."),
        ),
        _ if count > *allowed.end() => {
            fail(8144, format_args!("Procedure or function {name} has too many arguments specified."))
        }
        _ => Ok(()),
    }
}
