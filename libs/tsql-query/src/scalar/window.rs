//! Functions with an `OVER` clause.

use super::{Extent, argument_count, is_aggregate};
use crate::binder::{Binder, fail, key, malformed};
use crate::scope::Clause;
use crate::typed::{Node, Typed};
use relational::plan::{AggregateFunction, ColumnId, Comparison, Expr as Planned, Frame, Window, WindowFunction};
use tsql_syntax::ast::{Call, Expr, WindowSpec};
use tsql_values::{Result, SqlError, SqlType, Value};

/// They need an order and take no frame.
const RANKING: [&str; 8] = ["ROW_NUMBER", "RANK", "DENSE_RANK", "NTILE", "PERCENT_RANK", "CUME_DIST", "LAG", "LEAD"];
const FRAMED: [&str; 2] = ["FIRST_VALUE", "LAST_VALUE"];
const PERCENTILES: [&str; 2] = ["PERCENTILE_CONT", "PERCENTILE_DISC"];

const UP_TO_PEERS: Frame = Frame { start: None, end: Some(0), has_peers: true };

fn needs_over(name: &str) -> bool {
    RANKING.iter().chain(&FRAMED).chain(&PERCENTILES).any(|it| *it == name)
}

pub(super) fn require_no_over(name: &str) -> Result<()> {
    if needs_over(name) {
        malformed(10753, format_args!("The function '{name}' must have an OVER clause."))
    } else {
        Ok(())
    }
}

impl Binder {
    pub(super) fn windowed(&mut self, name: &str, call: &Call, over: &WindowSpec) -> Result<Typed> {
        let (clause, written) = (self.level().clause, &call.name);
        if clause == Clause::Window || self.names.aggregated_levels.is_some() {
            return malformed(
                4109,
                "Windowed functions cannot be used in the context of another windowed function or aggregate.",
            );
        }
        if !matches!(clause, Clause::Select | Clause::OrderBy) {
            return malformed(4108, "Windowed functions can only appear in the SELECT or ORDER BY clauses.");
        }
        if !needs_over(name) && !is_aggregate(name) {
            let rule = "is not a valid windowing function, and cannot be used with the OVER clause";
            return malformed(4113, format_args!("The function '{written}' {rule}."));
        }
        if call.is_distinct {
            return malformed(10759, "Use of DISTINCT is not allowed with the OVER clause.");
        }
        let over = self.whole_window(over, 0)?;
        if over.order.is_empty() && (RANKING.contains(&name) || FRAMED.contains(&name)) {
            return malformed(4112, format_args!("The function '{written}' must have an OVER clause with ORDER BY."));
        }
        if over.frame.is_some() && (RANKING.contains(&name) || PERCENTILES.contains(&name)) {
            return malformed(10752, format_args!("The function '{written}' may not have a window frame."));
        }
        self.level().clause = Clause::Window;
        let bound = self.window(&over).and_then(|window| self.window_function(name, call, window));
        self.level().clause = clause;
        bound
    }

    /// With what it takes from the windows that it names.
    fn whole_window(&mut self, own: &WindowSpec, depth: usize) -> Result<WindowSpec> {
        let Some(name) = &own.base else { return Ok(own.clone()) };
        let named = self.level().named_windows.clone();
        let Some((_, base)) = named.iter().find(|(it, _)| self.is_same_name(it, name)) else {
            return malformed(5362, format_args!("Window '{name}' is undefined."));
        };
        if depth >= named.len() {
            return malformed(5365, "Cyclic window references are not permitted.");
        }
        let base = self.whole_window(base, depth + 1)?;
        let repeats_partition = !base.partition.is_empty() && !own.partition.is_empty();
        if repeats_partition || (!base.order.is_empty() && !own.order.is_empty()) || base.frame.and(own.frame).is_some()
        {
            return malformed(4123, "Window element in OVER clause can not also be specified in WINDOW clause.");
        }
        let (partition, order) =
            ([base.partition, own.partition.clone()].concat(), [base.order, own.order.clone()].concat());
        Ok(WindowSpec { base: None, partition, order, frame: own.frame.or(base.frame) })
    }

    fn window(&mut self, over: &WindowSpec) -> Result<Window> {
        let frame = match over.frame {
            None if over.order.is_empty() => Frame::default(),
            None => UP_TO_PEERS,
            Some(_) if over.order.is_empty() => {
                return malformed(10756, "Window frame with ROWS or RANGE must have an ORDER BY clause.");
            }
            Some(frame) if frame.is_range && [frame.start, frame.end].iter().flatten().any(|rows| *rows != 0) => {
                return fail(4194, "RANGE is only supported with UNBOUNDED and CURRENT ROW window frame delimiters.");
            }
            Some(frame) if frame.start.zip(frame.end).is_some_and(|(start, end)| start.signum() > end.signum()) => {
                return fail(
                    4193,
                    "'BETWEEN ... FOLLOWING AND ... PRECEDING' is not a valid window frame and cannot be used with the OVER clause.",
                );
            }
            Some(frame) => Frame { start: frame.start, end: frame.end, has_peers: frame.is_range },
        };
        let mut window = Window {
            function: WindowFunction::RowNumber,
            arguments: Vec::new(),
            partition: Vec::new(),
            order: Vec::new(),
            frame,
        };
        for value in &over.partition {
            let value = key(self.grouped_value(value)?)?;
            window.partition.push(self.lower(&value));
        }
        for order in &over.order {
            let value = self.grouped_value(&order.value)?;
            if value.is_literal && value.data_type.is_integer() {
                return fail(
                    5308,
                    "Windowed functions, aggregates and NEXT VALUE FOR functions do not support integer indices as ORDER BY clause expressions.",
                );
            }
            window.order.push(self.sort_key(value, order.is_descending)?);
        }
        Ok(window)
    }

    pub fn add_window(&mut self, stage: usize, window: Window) -> ColumnId {
        if let Some((id, _)) = self.level().windows[stage].iter().find(|(_, it)| *it == window) {
            return *id;
        }
        let id = self.new_id();
        self.level().windows[stage].push((id, window));
        id
    }

    fn window_function(&mut self, name: &str, call: &Call, window: Window) -> Result<Typed> {
        let skips_nulls = call.skips_nulls == Some(true);
        let (function, data_type) = match name {
            "ROW_NUMBER" => (WindowFunction::RowNumber, SqlType::BigInt),
            "RANK" => (WindowFunction::Rank, SqlType::BigInt),
            "DENSE_RANK" => (WindowFunction::DenseRank, SqlType::BigInt),
            "PERCENT_RANK" => (WindowFunction::PercentRank, SqlType::Float),
            "CUME_DIST" => (WindowFunction::CumulativeShare, SqlType::Float),
            "NTILE" => return self.tile(argument_count(call)?, window),
            "LAG" | "LEAD" => return self.shift(call, if name == "LAG" { -1 } else { 1 }, window),
            "FIRST_VALUE" | "LAST_VALUE" => {
                let value = self.grouped_value(&argument_count::<1>(call)?[0])?;
                let is_first = name == "FIRST_VALUE";
                let function = if is_first {
                    WindowFunction::FirstValue { skips_nulls }
                } else {
                    WindowFunction::LastValue { skips_nulls }
                };
                return Ok(self.picked(function, &[&value], &window));
            }
            "PERCENTILE_CONT" | "PERCENTILE_DISC" => return self.percentile(call, name == "PERCENTILE_CONT", window),
            _ => {
                let values = self.aggregate_arguments(name, call)?.into_iter().map(|value| self.regrouped(value));
                let values = values.collect::<Result<_>>()?;
                return self.aggregate(name, values, call.skips_nulls, &Extent::Window(window));
            }
        };
        if !call.arguments.is_empty() {
            return malformed(4114, format_args!("The function '{}' takes exactly 0 argument(s).", call.name));
        }
        Ok(Typed::column(self.add_window(0, Window { function, ..window }), data_type, true))
    }

    /// The first of the values, as some other row of the window has it.
    fn picked(&mut self, function: WindowFunction, values: &[&Typed], window: &Window) -> Typed {
        let arguments = values.iter().map(|value| self.lower(value)).collect();
        values[0].held_in(self.add_window(0, Window { function, arguments, ..window.clone() })).nullable()
    }

    /// An argument that must be the same for every row.
    fn fixed(&mut self, written: &Expr, data_type: SqlType, what: &str) -> Result<Value> {
        let value = self.value(written)?;
        if value.has(&|node| matches!(node, Node::Column(_))) {
            return Err(SqlError::unsupported(format_args!("{what} that differs from row to row")));
        }
        let value = self.implicit(value, data_type)?;
        self.evaluate(&value)
    }

    fn tile(&mut self, [count]: &[Expr; 1], window: Window) -> Result<Typed> {
        Ok(match self.fixed(count, SqlType::BigInt, "A count for NTILE")? {
            Value::Integer(count @ 1..) => {
                let function = WindowFunction::Tile(count.unsigned_abs());
                Typed::column(self.add_window(0, Window { function, ..window }), SqlType::BigInt, true)
            }
            _ => {
                let text = "The function 'ntile' takes only a positive int or bigint expression as its input.";
                Typed::failure(SqlError::new(4116, text).with_severity(15), SqlType::BigInt)
            }
        })
    }

    fn shift(&mut self, call: &Call, direction: i64, window: Window) -> Result<Typed> {
        let ([value, rest @ ..], 1..=3) = (&call.arguments[..], call.arguments.len()) else {
            return malformed(10755, format_args!("The function '{}' takes between 1 and 3 arguments.", call.name));
        };
        let value = self.grouped_value(value)?;
        let distance = match rest.first() {
            Some(offset) => self.distance(offset, direction)?,
            None => Typed::big(direction),
        };
        let skips_nulls = call.skips_nulls == Some(true);
        let shifted = |binder: &mut Self, value: &Typed, distance: &Typed| match distance.value() {
            Some(&Value::Integer(rows)) => {
                binder.picked(WindowFunction::Shift { rows, skips_nulls }, &[value], &window)
            }
            _ => binder.picked(WindowFunction::Shift { rows: 0, skips_nulls }, &[value, distance], &window),
        };
        let found = shifted(self, &value, &distance);
        let [offset, default] = rest else { return Ok(found) };
        let default = self.grouped_value(default)?;
        let default = self.implicit(default, value.data_type)?;
        let (again, once_more) = (self.distance(offset, direction)?, self.distance(offset, direction)?);
        let reached = if skips_nulls { found.clone() } else { shifted(self, &Typed::truth(true), &again) };
        let is_beyond = Typed::and(vec![reached.is_missing(), once_more.is_missing().negated()]);
        Ok(Typed::case(vec![(is_beyond, default)], found))
    }

    /// How many rows later the offset of `LAG` or `LEAD` points.
    fn distance(&mut self, offset: &Expr, direction: i64) -> Result<Typed> {
        let offset = self.grouped_value(offset)?;
        let offset = self.implicit(offset, SqlType::BigInt)?;
        Ok(Typed::computed(
            &format!("DISTANCE {direction}"),
            SqlType::BigInt,
            vec![offset],
            move |values| match values {
                [Value::Integer(offset @ 0..)] => Ok((direction * offset).into()),
                [Value::Null] => Ok(Value::Null),
                _ => fail(8730, "Offset parameter for Lag and Lead functions cannot be a negative value."),
            },
        ))
    }

    /// Numbers the values that are not null, and then picks those at the share's place.
    fn percentile(&mut self, call: &Call, is_continuous: bool, window: Window) -> Result<Typed> {
        let ([order], true) = (&call.order[..], window.order.is_empty()) else {
            return malformed(10754, format_args!("The function '{}' must have a WITHIN GROUP clause.", call.name));
        };
        let share = match self.fixed(&argument_count::<1>(call)?[0], SqlType::Float, "A percentile")? {
            Value::Float(share @ 0.0..=1.0) => Typed::constant(SqlType::Float, share),
            _ => return fail(8727, "Input parameter of percentile function is outside of range [0, 1]."),
        };
        let value = self.grouped_value(&order.value)?;
        if value.has_subquery() {
            return Err(SqlError::unsupported("A subquery in WITHIN GROUP"));
        }
        let value = if is_continuous { self.implicit(value, SqlType::Float)? } else { value };
        let count = self.engine_aggregate(
            AggregateFunction::Count,
            Some(value.clone()),
            SqlType::BigInt,
            &Extent::Window(window.clone()),
        )?;
        let mut numbered = Window { order: vec![self.sort_key(value.clone(), order.is_descending)?], ..window.clone() };
        numbered.partition.push(Planned::IsNull(Box::new(self.lower(&value))));
        let number = Typed::column(self.add_window(0, numbered), SqlType::BigInt, false);
        let at = |binder: &mut Self, place: Typed| {
            let there = value.clone().only_if(binder.compare(number.clone(), Comparison::Equal, place)?);
            let (function, arguments) = (WindowFunction::Aggregate(AggregateFunction::Max), vec![binder.lower(&there)]);
            Ok::<_, SqlError>(there.held_in(binder.add_window(1, Window { function, arguments, ..window.clone() })))
        };
        if !is_continuous {
            let place = self.built_in("CEILING", vec![self.operator("*", vec![share, count])?])?;
            return at(self, self.built_in("GREATEST", vec![place, Typed::big(1)])?);
        }
        let gaps = self.operator("-", vec![count, Typed::big(1)])?;
        let place = self.operator("+", vec![self.operator("*", vec![share, gaps])?, Typed::big(1)])?;
        let floor = self.built_in("FLOOR", vec![place.clone()])?;
        let (low, high) = (at(self, floor.clone())?, at(self, self.built_in("CEILING", vec![place.clone()])?)?);
        let (fraction, span) = (self.operator("-", vec![place, floor])?, self.operator("-", vec![high, low.clone()])?);
        self.operator("+", vec![low, self.operator("*", vec![fraction, span])?])
    }
}
