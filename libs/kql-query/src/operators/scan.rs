//! `scan`: a state machine over the rows in order.

use crate::expressions::{Site, qualified};
use crate::scalar::Program;
use crate::{Binder, Column, Row, Scope, Table};
use kql_syntax::ast::{self, Options, Parameter, ParameterKind};
use kql_values::{Error, Result, Type, Value};

struct Step {
    name: String,
    /// `all`, `last` or `none`.
    output: String,
    condition: Program,
    /// Each with the place of its column.
    assignments: Vec<(usize, Program)>,
}

/// The last row that each step has matched, up to the step that holds it.
#[derive(Clone)]
struct Sequence {
    id: usize,
    rows: Vec<Row>,
    /// Which output row a later match replaces, for `output=last`.
    last: Option<usize>,
}

impl Binder<'_> {
    pub(super) fn scan_steps(
        &mut self,
        table: Table,
        declared: &[Parameter],
        steps: &[ast::Step],
        options: &Options,
        scope: &Scope,
    ) -> Result<Table> {
        if !table.is_serialized {
            return Err(Error::semantic("scan needs a serialized row set. Sort it, or use the serialize operator"));
        }
        let (mut schema, mut blank) = (table.schema(), Vec::from_iter(table.types().into_iter().map(Value::null_of)));
        for Parameter { name, kind, default } in declared {
            let ParameterKind::Scalar(data_type) = *kind else { return Err(Error::semantic("scan declares scalars")) };
            blank.push(
                default.as_ref().map_or(Ok(Value::null_of(data_type)), |it| self.constant(it, data_type, scope))?,
            );
            schema.push((name.clone(), data_type));
        }
        // The current row's columns, and then each step's.
        let mut visible = Table { columns: self.declare(&schema), ..Table::unit() };
        for step in steps {
            visible.columns.extend(
                self.declare(&schema).into_iter().map(|it| Column { name: qualified(&step.name, &it.name), ..it }),
            );
        }
        let mut bound = Vec::new();
        for ast::Step { name, options, condition, assignments } in steps {
            let mut program = |expr, data_type| {
                self.typed(expr, data_type, &mut Site::over(&mut visible, scope))?.program_over(&visible)
            };
            let (condition, mut assigned) = (program(condition, Type::Bool)?, Vec::new());
            for item in assignments {
                let place = schema.iter().rposition(|it| item.names.first() == Some(&it.0));
                let place =
                    place.ok_or_else(|| Error::semantic("A step assigns to a declared column").at(item.value.at))?;
                assigned.push((place, program(&item.value, schema[place].1)?));
            }
            bound.push(Step {
                name: name.clone(),
                output: options.text("output").unwrap_or("all").into(),
                condition,
                assignments: assigned,
            });
        }
        let extras = [("with_match_id", Type::Long), ("with_step_name", Type::String)];
        schema.extend(extras.map(|(option, data_type)| (options.text(option).unwrap_or_default().into(), data_type)));
        let values = table.scalars();
        let mut output = self.reshape(table, &values, &schema, move |rows, sink| {
            run(&bound, &blank, &rows)?.into_iter().try_for_each(|it| sink.push(it))
        });
        output.columns.retain(|it| !it.name.is_empty());
        Ok(Table { is_serialized: true, ..output })
    }
}

fn run(steps: &[Step], blank: &Row, rows: &[&[Value]]) -> Result<Vec<Row>> {
    let (mut states, mut output, mut matches) = (vec![None::<Sequence>; steps.len()], Vec::<Option<Row>>::new(), 0);
    for row in rows {
        let row = [row, &blank[row.len()..]].concat();
        for (position, step) in steps.iter().enumerate().rev() {
            let evaluate = |program: &Program, state: Option<&Sequence>| {
                program.evaluate(|column| match (column / blank.len()).checked_sub(1) {
                    None => row[column].clone(),
                    Some(owner) => {
                        state.and_then(|it| it.rows.get(owner)).unwrap_or(blank)[column % blank.len()].clone()
                    }
                })
            };
            let holds = |state: Option<&Sequence>| evaluate(&step.condition, state).map(|it| it == true.into());
            let earlier = position.checked_sub(1).and_then(|it| states[it].as_ref());
            let mut sequence = if earlier.is_some() && holds(earlier)? {
                states[position - 1].take().map(|it| Sequence { last: None, ..it })
            } else if (position == 0 || states[position].is_some()) && holds(states[position].as_ref())? {
                states[position].take()
            } else {
                continue;
            };
            let mut extended = row.clone();
            for (place, program) in &step.assignments {
                extended[*place] = evaluate(program, sequence.as_ref())?;
            }
            matches += usize::from(sequence.is_none());
            let state =
                sequence.get_or_insert(Sequence { id: matches.saturating_sub(1), rows: Vec::new(), last: None });
            state.rows.truncate(position);
            state.rows.push(extended.clone());
            if step.output != "none" {
                state.last.into_iter().for_each(|it| output[it] = None);
                state.last = (step.output == "last").then_some(output.len());
                extended.extend([state.id.into(), step.name.as_str().into()]);
                output.push(Some(extended));
            }
            states[position] = sequence;
        }
    }
    Ok(output.into_iter().flatten().collect())
}
