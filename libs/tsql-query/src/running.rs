//! Runs a plan, and answers the engine's calls meanwhile.

use crate::binder::Binder;
use crate::lowering::{Callback, one_row};
use crate::typed::{Node, Typed};
use relational::plan::{ColumnId, FunctionId, Plan};
use relational::store::{Answer, Destination, Fault, Step};
use std::collections::HashMap;
use tsql_values::{Result, Timing, Value};

pub(crate) type Row = Vec<Value>;

impl Binder {
    pub fn execute(
        &self,
        plan: Plan,
        destination: Destination,
        mut take: impl FnMut(Vec<Row>) -> Result<()>,
    ) -> Result<u64> {
        let mut execution = self.names.env.store().execute(plan, destination)?;
        let mut failure = None;
        loop {
            match execution.step() {
                Ok(Step::Rows(rows)) => take(rows)?,
                Ok(Step::Call { .. }) if failure.is_some() => execution.answer(None)?,
                Ok(Step::Call { function, rows, arguments }) => {
                    let answer = self.answer(function, rows, arguments).map_err(|error| failure = Some(error));
                    execution.answer(answer.ok())?;
                }
                Ok(Step::Done(count)) => return failure.map_or(Ok(count), Err),
                Err(fault) => return Err(failure.unwrap_or_else(|| fault.into())),
            }
        }
    }

    /// Hands over the values for each row of the plan, a piece at a time.
    pub fn fetch(
        &mut self,
        mut plan: Plan,
        mut values: Vec<Typed>,
        mut take: impl FnMut(Vec<Row>) -> Result<()>,
    ) -> Result<u64> {
        match local_rows(&plan, &values) {
            Some((columns, rows)) => {
                let row = |row: &Row| values.iter().map(|value| self.compute(value, &columns, row)).collect();
                take(rows.iter().map(row).collect::<Result<_>>()?).map(|()| rows.len() as u64)
            }
            None => {
                let ids = self.hold(&mut plan, &mut values);
                self.execute(plan, Destination::Caller(ids), take)
            }
        }
    }

    pub fn collect(&mut self, plan: Plan, values: Vec<Typed>) -> Result<Vec<Row>> {
        let mut all = Vec::new();
        self.fetch(plan, values, |rows| {
            all.extend(rows);
            Ok(())
        })?;
        Ok(all)
    }

    /// Of an expression that uses no column. Each subquery is run only if it is reached.
    pub fn evaluate(&mut self, value: &Typed) -> Result<Value> {
        value.compute(&mut |leaf| match &*leaf.node {
            Node::Subquery(_) => {
                Ok(self.collect(one_row(), vec![leaf.clone()])?.into_iter().flatten().next().unwrap_or_default())
            }
            _ => self.compute(leaf, &[], &[]),
        })
    }

    /// Of an expression with no subquery, for a row that has these columns.
    pub fn compute(&self, value: &Typed, columns: &[ColumnId], row: &[Value]) -> Result<Value> {
        value.compute(&mut |leaf| match &*leaf.node {
            Node::Variable(name, _) => Ok(self.names.env.variable(name)?.1),
            _ => {
                let position = columns.iter().position(|id| leaf.column_id() == Some(*id));
                let missing = || Fault::Failed("an expression needs more than its row".to_owned()).into();
                position.map(|position| row[position].clone()).ok_or_else(missing)
            }
        })
    }

    fn answer(&self, function: FunctionId, rows: u32, arguments: Vec<Vec<Value>>) -> Result<Answer> {
        let mut arguments = Vec::from_iter(arguments.into_iter().map(Vec::into_iter));
        let rows = (0..rows).map(|_| Row::from_iter(arguments.iter_mut().filter_map(Iterator::next)));
        let column = match &self.callbacks[function as usize] {
            Callback::Identity(numbering) => numbering.next(&self.names.env, rows.len())?,
            Callback::Scalar(program) => scalars(program, rows)?,
            Callback::Table(function) => {
                let mut answer = Answer { columns: vec![Vec::new(); function.columns.len()], origins: Vec::new() };
                for (origin, arguments) in (0..).zip(rows) {
                    for row in (function.run)(&arguments)? {
                        answer.origins.push(origin);
                        answer.columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
                    }
                }
                return Ok(answer);
            }
        };
        Ok(Answer { columns: vec![column], origins: Vec::new() })
    }
}

fn scalars(program: &Typed, rows: impl Iterator<Item = Row>) -> Result<Vec<Value>> {
    // A program reads each argument once.
    let compute = |mut row: Row| {
        program.compute(&mut |leaf| Ok(std::mem::take(&mut row[leaf.column_id().unwrap_or_default() as usize])))
    };
    if !program.has_timing(Timing::Late) || program.has_timing(Timing::EveryRow) {
        return rows.map(compute).collect();
    }
    // A user's function may run queries, so it is worth remembering.
    let mut known = HashMap::new();
    let remembered = |row: Row| match known.get(&row) {
        Some(value) => Ok(Value::clone(value)),
        None => compute(row.clone()).inspect(|value| _ = known.insert(row, value.clone())),
    };
    rows.map(remembered).collect()
}

/// The plan's columns and rows, if it is a list of them from which the values can be computed here.
pub(crate) fn local_rows<'a>(plan: &'a Plan, values: &[Typed]) -> Option<(Vec<ColumnId>, &'a [Row])> {
    match plan {
        Plan::Values { columns, rows } if !values.iter().any(Typed::has_subquery) => {
            Some((columns.iter().map(|(id, _)| *id).collect(), rows))
        }
        _ => None,
    }
}
