//! Carries an edit out: new values, constraints, the write, and then whatever follows from it.
//!
//! Rows that are known here stay here, so an `INSERT` of values reaches the engine as a list and is never planned.

use super::update::row_id;
use super::{Edit, Verb};
use crate::Transition;
use crate::binder::{Binder, stored};
use crate::lowering::wrap;
use crate::query::Base;
use crate::running::{Row, local_rows};
use crate::typed::{Node, Typed};
use relational::plan::Plan;
use relational::store::{Destination, Fault, Write};
use tsql_catalog::{Constraint, ModuleKind, Rule};
use tsql_values::{Result, SqlError, Value};

impl Edit {
    /// Those of its verbs that an enabled trigger waits for.
    pub(super) fn triggered(&self) -> Vec<Verb> {
        let waits_for = |verb: &Verb| {
            self.base.database.triggers(self.base.object.id).filter_map(|it| it.module()).any(|module| {
                matches!(&module.kind, ModuleKind::Trigger { events, is_enabled: true, .. } if events.iter().any(|it| it == verb.word()))
            })
        };
        self.verbs.iter().copied().filter(waits_for).collect()
    }
}

impl Binder {
    pub fn apply(&mut self, mut edit: Edit) -> Result<u64> {
        for listed in std::mem::take(&mut edit.listed) {
            let row = listed.iter().map(|value| self.evaluate(value)).collect::<Result<_>>()?;
            if let Plan::Values { rows, .. } = &mut edit.plan {
                rows.push(row);
            }
        }
        if let Some(top) = &edit.top {
            self.top(&mut edit.plan, &[], top)?;
        }
        self.extend(&mut edit.plan, edit.new.clone())?;
        let guards = self.guards(&edit)?;
        self.require(&mut edit.plan, &guards)?;
        let outputs = std::mem::take(&mut edit.outputs);
        let output_values = outputs
            .iter()
            .flat_map(|output| &output.values)
            .map(|(column, value)| (column.value.clone(), value.clone()));
        let output_values = Vec::from_iter(output_values);
        let mut kept = Vec::from_iter(output_values.iter().map(|(column, _)| column.clone()));
        self.extend(&mut edit.plan, output_values)?;

        let triggered = edit.triggered();
        if outputs.is_empty() && triggered.is_empty() && !edit.gives_identity && !edit.meets_foreign_keys() {
            let plan = std::mem::replace(&mut edit.plan, crate::lowering::one_row());
            return self.write(&edit, plan);
        }
        kept.extend(edit.inserted().into_iter().chain([edit.verb.clone()]));
        if edit.has_old_rows() {
            kept.extend(edit.base.stored.iter().cloned().chain([row_id(&edit.base)]));
        }
        let _frozen = self.freeze(&mut edit.plan, kept)?;
        let count = self.write(&edit, edit.plan.clone())?;
        if edit.gives_identity {
            self.pass_given_identities(&edit)?;
        }
        if count > 0 {
            self.keep_foreign_keys(&edit, count)?;
        }
        for output in outputs {
            self.deliver(output, edit.plan.clone())?;
        }
        triggered.into_iter().try_for_each(|verb| self.fire(&edit, verb)).map(|()| count)
    }

    /// Has each column hold the value beside it.
    fn extend(&mut self, plan: &mut Plan, added: Vec<(Typed, Typed)>) -> Result<()> {
        let (ids, values): (Vec<_>, Vec<_>) =
            added.into_iter().filter_map(|(column, value)| Some((column.column_id()?, value))).unzip();
        if ids.is_empty() {
            return Ok(());
        }
        let compute = |(own, rows): (Vec<_>, &[Row])| {
            rows.iter()
                .map(|row| values.iter().map(|value| self.compute(value, &own, row)).collect())
                .collect::<Result<Vec<Row>>>()
        };
        match (local_rows(plan, &values).map(compute).transpose()?, &mut *plan) {
            (Some(computed), Plan::Values { columns, rows }) => {
                columns.extend(ids.into_iter().zip(values.iter().map(|value| value.data_type.physical())));
                rows.iter_mut().zip(computed).for_each(|(row, more)| row.extend(more));
            }
            _ => {
                let columns = ids.into_iter().zip(values.iter().map(|value| self.lower(value))).collect();
                wrap(plan, |input| Plan::Extend { input, columns });
            }
        }
        Ok(())
    }

    fn require(&mut self, plan: &mut Plan, guard: &Typed) -> Result<()> {
        match local_rows(plan, std::slice::from_ref(guard)) {
            Some((columns, rows)) => rows.iter().try_for_each(|row| self.compute(guard, &columns, row).map(drop))?,
            None => self.filter(plan, guard),
        }
        Ok(())
    }

    /// Fails for a new row that breaks `NOT NULL` or a check, and is true for any other.
    fn guards(&mut self, edit: &Edit) -> Result<Typed> {
        let (base, inserted, mut faults) = (&edit.base, edit.inserted(), Vec::new());
        for (position, column) in
            base.table().stored().enumerate().filter(|(position, it)| !it.is_nullable && edit.set.contains(position))
        {
            let place = format_args!("into column '{}', table '{}'", column.name, base.full_name());
            let verb = if edit.verbs == [Verb::Insert] { "INSERT" } else { "UPDATE" };
            let error = SqlError::new(
                515,
                format_args!("Cannot insert the value NULL {place}; column does not allow nulls. {verb} fails."),
            );
            faults.push((inserted[position].is_missing(), error));
        }
        for constraint in base.table().constraints.iter().filter(|it| it.is_enforced && !inserted.is_empty()) {
            let Some((is_broken, used)) = self.broken_check(base, constraint, &inserted)? else { continue };
            if edit.does(Verb::Insert) || used.iter().any(|position| edit.set.contains(position)) {
                faults.push((is_broken, conflict(edit.statement, "CHECK", constraint, base, &used)));
            }
        }
        let is_deleted = (edit.is(&[Verb::Delete]), Typed::truth(true));
        let faults =
            faults.into_iter().map(|(is_wrong, error)| (is_wrong, Typed::failure(error, tsql_values::SqlType::Bit)));
        Ok(Typed::case([is_deleted].into_iter().chain(faults).collect(), Typed::truth(true)))
    }

    /// For a check: whether a row with these values breaks it, and the positions of the columns that it reads.
    pub(super) fn broken_check(
        &mut self,
        base: &Base,
        constraint: &Constraint,
        values: &[Typed],
    ) -> Result<Option<(Typed, Vec<usize>)>> {
        let Rule::Check(text) = &constraint.rule else { return Ok(None) };
        let (written, row) = (stored(tsql_syntax::parse_condition(text))?, self.row_of(base, values)?);
        let is_met = self.over_row(&base.origin.0, row, |binder| binder.condition(&written))?.without_subquery()?;
        let is_read = |position: &usize| {
            is_met.has(&|node| matches!(node, Node::Column(id) if values[*position].column_id() == Some(*id)))
        };
        let used = (0..values.len()).filter(is_read).collect();
        Ok(Some((is_met.negated(), used)))
    }

    fn write(&mut self, edit: &Edit, mut plan: Plan) -> Result<u64> {
        let is_mixed = edit.does(Verb::Delete) && !edit.new.is_empty();
        let write = Write {
            table: edit.base.table().id,
            delete: edit.has_old_rows().then_some(edit.base.row_id),
            insert: edit.inserted().iter().filter_map(Typed::column_id).collect(),
            insert_if: is_mixed.then(|| self.hold(&mut plan, [&mut edit.is(&[Verb::Insert, Verb::Update])])[0]),
        };
        self.execute(plan, Destination::Table(write), |_| Ok(())).map_err(|error| match error.fault.as_deref() {
            Some(Fault::Duplicate { table, key, values }) if *table == edit.base.table().id => {
                duplicate(&edit.base, key, values)
            }
            _ => error,
        })
    }

    fn fire(&mut self, edit: &Edit, verb: Verb) -> Result<()> {
        let (base, ids) = (&edit.base, edit.base.table().stored().map(|column| column.id));
        let mut version = |values: Vec<Typed>, is_wanted: bool| {
            let (mut plan, nothing) = (edit.plan.clone(), base.stored.iter().map(|own| Typed::null(own.data_type)));
            self.filter(&mut plan, &if is_wanted { edit.is(&[verb]) } else { Typed::truth(false) });
            self.set_aside(plan, ids.clone().zip(if is_wanted { values } else { nothing.collect() }).collect())
        };
        let (inserted, added) = version(edit.inserted(), verb != Verb::Delete)?;
        let (deleted, removed) = version(base.stored.clone(), verb != Verb::Insert)?;
        let columns = ids
            .enumerate()
            .filter(|(position, _)| verb != Verb::Delete && edit.set.contains(position))
            .map(|(_, id)| id)
            .collect();
        let transition = Transition {
            verb: verb.word(),
            inserted: inserted.id,
            deleted: deleted.id,
            count: added.max(removed),
            columns,
        };
        self.names.env.fire(&base.database, &base.object, &transition)
    }
}

/// `base` is the table where it occurred, and `positions` its columns that the constraint has.
pub(super) fn conflict(
    statement: &str,
    kind: &str,
    constraint: &Constraint,
    base: &Base,
    positions: &[usize],
) -> SqlError {
    let column = match positions {
        [position] => base.table().stored().nth(*position).map(|column| format!(", column '{}'", column.name)),
        _ => None,
    };
    let (database, object) = (&base.database.name, &base.object);
    let place =
        format!("database \"{database}\", table \"{}.{}\"{}", object.schema, object.name, column.unwrap_or_default());
    let name = &constraint.name;
    SqlError::new(
        547,
        format_args!(
            "The {statement} statement conflicted with the {kind} constraint \"{name}\". The conflict occurred in {place}."
        ),
    )
}

fn duplicate(base: &Base, key: &str, values: &[Value]) -> SqlError {
    let table = base.table();
    let constraint = table.constraints.iter().filter(|it| it.name == key).find_map(|it| match &it.rule {
        Rule::Key { is_primary, columns, .. } => {
            Some((if *is_primary { "PRIMARY KEY" } else { "UNIQUE KEY" }, columns))
        }
        _ => None,
    });
    let columns =
        constraint.map(|(_, columns)| columns).or(table.indexes.iter().find(|it| it.name == key).map(|it| &it.columns));
    let shown =
        columns.into_iter().flatten().filter_map(|(id, _)| table.column(*id)).zip(values).map(|(column, value)| {
            match value {
                Value::Null => "<NULL>".to_owned(),
                _ => tsql_values::show(column.data_type, value),
            }
        });
    let value = format!("The duplicate key value is ({}).", Vec::from_iter(shown).join(", "));
    let object = format!("{}.{}", base.object.schema, base.object.name);
    match constraint {
        Some((kind, _)) => SqlError::new(
            2627,
            format_args!(
                "Violation of {kind} constraint '{key}'. Cannot insert duplicate key in object '{object}'. {value}"
            ),
        ),
        None => SqlError::new(
            2601,
            format_args!("Cannot insert duplicate key row in object '{object}' with unique index '{key}'. {value}"),
        ),
    }
    .with_severity(14)
}
