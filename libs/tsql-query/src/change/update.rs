//! `UPDATE` and `DELETE`.

use super::{Edit, Verb};
use crate::binder::{Binder, fail};
use crate::lowering::wrap;
use crate::query::{Base, Sources};
use crate::scalar::symbol;
use crate::scope::{Clause, Named, Visible};
use crate::typed::Typed;
use relational::plan::{Expr as Planned, Frame, Plan, Window, WindowFunction};
use tsql_syntax::ast::{Assignment, Change, Condition, TableSource};
use tsql_values::{Result, SqlError, SqlType, Value};

impl Binder {
    pub(super) fn delete(&mut self, change: &Change, from: &[TableSource], filter: Option<&Condition>) -> Result<Edit> {
        let (mut sources, target) = self.target_among(change, from, Verb::Delete)?;
        let (base, _) = self.base_of(&sources.tables[target], &[], &[Verb::Delete])?;
        self.choose_rows(&mut sources, &base, change, filter)?;
        let mut edit = Edit::new(base, sources.plan, Verb::Delete);
        let target = sources.tables.remove(target);
        self.bind_outputs(&mut edit, change, &target, sources.tables).map(|()| edit)
    }

    pub(super) fn update(
        &mut self,
        change: &Change,
        list: &[Assignment],
        from: &[TableSource],
        filter: Option<&Condition>,
    ) -> Result<Edit> {
        let (mut sources, target) = self.target_among(change, from, Verb::Update)?;
        let shown = sources.tables[target].clone();
        let (base, set) = self.assigned_columns(&shown, list, &[Verb::Update])?;
        self.choose_rows(&mut sources, &base, change, filter)?;
        self.names.assigned = list.iter().filter_map(|it| it.variable.clone()).collect();
        let (values, variables) = self.over(&mut sources.tables, Clause::Set, |binder| {
            let values = binder.updated_row(&base, &set, list)?;
            let alone = list.iter().filter(|it| it.column.is_none()).filter_map(|it| Some((it.variable.as_ref()?, it)));
            let variables = alone.map(|(name, it)| {
                Ok(Named { name: name.clone(), value: binder.assignment(name, it.operator, &it.value)? })
            });
            Ok((values, variables.collect::<Result<Vec<_>>>()?))
        })?;
        self.names.assigned.clear();
        if values.iter().chain(variables.iter().map(|it| &it.value)).any(Typed::has_variable) {
            return Err(SqlError::unsupported("An UPDATE that reads a variable which it also sets"));
        }
        let mut edit = Edit { set, ..Edit::new(base, sources.plan, Verb::Update) };
        self.set_values(&mut edit, values);
        self.bind_variables(&mut edit, list, variables)?;
        sources.tables.remove(target);
        self.bind_outputs(&mut edit, change, &shown, sources.tables).map(|()| edit)
    }

    /// Adds those of `@v = c = x`, which get what the column gets.
    fn bind_variables(&mut self, edit: &mut Edit, list: &[Assignment], mut variables: Vec<Named>) -> Result<()> {
        for (assignment, position) in list.iter().filter(|it| it.column.is_some()).zip(&edit.set) {
            if let Some(name) = &assignment.variable {
                let value = self.implicit(edit.new[*position].0.clone(), self.variable(name)?.data_type)?;
                variables.push(Named { name: name.clone(), value });
            }
        }
        edit.outputs.extend((!variables.is_empty()).then(|| self.output_to_variables(variables)));
        Ok(())
    }

    pub(super) fn assigned_columns(
        &self,
        target: &Visible,
        list: &[Assignment],
        verbs: &[Verb],
    ) -> Result<(Base, Vec<usize>)> {
        let columns = Vec::from_iter(list.iter().filter_map(|it| it.column.as_ref()));
        for (qualifier, name) in &columns {
            let is_own =
                |it: &&_| self.is_named(target, it) || self.is_named(&Visible { alias: None, ..target.clone() }, it);
            if let Some(table) = qualifier.as_ref().filter(|it| !is_own(it)) {
                return fail(4104, format_args!("The multi-part identifier \"{table}.{name}\" could not be bound."));
            }
        }
        let (base, set) =
            self.base_of(target, &Vec::from_iter(columns.iter().map(|(_, name)| name.as_str())), verbs)?;
        match set.iter().position(|position| Some(*position) == base.identity_position()) {
            Some(index) => fail(8102, format_args!("Cannot update identity column '{}'.", columns[index].1)),
            None => Ok((base, set)),
        }
    }

    /// A value for every stored column.
    pub(super) fn updated_row(&mut self, base: &Base, set: &[usize], list: &[Assignment]) -> Result<Vec<Typed>> {
        let mut row = base.stored.clone();
        for (assignment, &position) in list.iter().filter(|it| it.column.is_some()).zip(set) {
            row[position] = match assignment.operator {
                None => self.written_value(base, position, &assignment.value)?,
                Some(operator) => {
                    let operands = vec![base.stored[position].clone(), self.value(&assignment.value)?];
                    self.storable(base, position, self.operator(symbol(operator), operands)?)?
                }
            };
        }
        Ok(row)
    }

    /// Leaves one row of the plan for each row of the table that the statement touches.
    fn choose_rows(
        &mut self,
        sources: &mut Sources,
        base: &Base,
        change: &Change,
        filter: Option<&Condition>,
    ) -> Result<()> {
        let may_repeat = !is_single_scan(&sources.plan);
        let filter = self.over(&mut sources.tables, Clause::Where, |binder| binder.condition_or_true(filter))?;
        self.filter(&mut sources.plan, &filter);
        if may_repeat {
            self.filter(&mut sources.plan, &row_id(base).is_missing().negated());
            let number = self.per_row(&mut sources.plan, base, WindowFunction::RowNumber, None);
            self.filter(&mut sources.plan, &number.among(vec![Value::Integer(1)]));
        }
        change.top.as_ref().map_or(Ok(()), |top| self.top(&mut sources.plan, &[], top))
    }

    /// A count over the plan's rows that are for one row of the table.
    pub(super) fn per_row(
        &mut self,
        plan: &mut Plan,
        base: &Base,
        function: WindowFunction,
        argument: Option<&Typed>,
    ) -> Typed {
        let (arguments, partition) =
            (argument.map(|it| self.lower(it)).into_iter().collect(), vec![Planned::Column(base.row_id)]);
        let (id, window) =
            (self.new_id(), Window { function, arguments, partition, order: Vec::new(), frame: Frame::default() });
        wrap(plan, |input| Plan::Window { input, columns: vec![(id, window)] });
        Typed::column(id, SqlType::BigInt, false)
    }
}

pub(super) fn row_id(base: &Base) -> Typed {
    Typed::column(base.row_id, SqlType::BigInt, true)
}

fn is_single_scan(plan: &Plan) -> bool {
    match plan {
        Plan::Scan { .. } => true,
        Plan::Filter { input, .. } | Plan::Extend { input, .. } | Plan::Window { input, .. } => is_single_scan(input),
        Plan::Sort { input, .. } | Plan::Limit { input, .. } => is_single_scan(input),
        _ => false,
    }
}
