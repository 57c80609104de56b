//! `FROM`: its tables, and the joins between them.

use super::{Bound, settled};
use crate::binder::{Binder, fail};
use crate::lowering::one_row;
use crate::scope::{Clause, Named, Visible};
use relational::plan::{ColumnId, JoinKind, Plan};
use tsql_syntax::ast::{self, Alias, JoinStep, TableSource};
use tsql_values::{Precedence, Result, SqlType};

pub(crate) struct Sources {
    pub plan: Plan,
    pub tables: Vec<Visible>,
    /// See [`Bound::round`].
    pub round: Option<ColumnId>,
}

impl Binder {
    pub fn sources(&mut self, list: &[TableSource]) -> Result<Sources> {
        let Some((first, rest)) = list.split_first() else {
            return Ok(Sources { plan: one_row(), tables: Vec::new(), round: None });
        };
        let first = self.source(first)?;
        rest.iter().try_fold(first, |left, right| {
            let right = self.source(right)?;
            self.joined(ast::JoinKind::Inner, left, right, None)
        })
    }

    pub fn source(&mut self, source: &TableSource) -> Result<Sources> {
        match source {
            TableSource::Named { name, alias, line, .. } => {
                self.named(name, alias.as_ref(), &["SELECT"]).map_err(|error| error.at(*line))
            }
            TableSource::Derived { query, alias } => self.subquery(query).and_then(|bound| self.derived(bound, alias)),
            TableSource::Values { rows, alias } => self.listed_rows(rows).and_then(|bound| self.derived(bound, alias)),
            TableSource::Function { call, schema, alias } => {
                let bound = self.table_function(call, schema).map_err(|error| error.at(call.line))?;
                let mut sources = self.aliased(bound, alias.as_ref())?;
                sources.tables[0].written = Some(call.name.clone());
                Ok(sources)
            }
            TableSource::Files { files, alias } => {
                self.files(files).and_then(|bound| self.aliased(bound, alias.as_ref()))
            }
            TableSource::Joined { first, rest } => {
                let first = self.source(first)?;
                rest.iter().try_fold(first, |left, step| self.join_step(left, step))
            }
        }
    }

    fn join_step(&mut self, mut left: Sources, step: &JoinStep) -> Result<Sources> {
        match step {
            JoinStep::Join { kind, source, on } => {
                let right = self.source(source)?;
                self.joined(*kind, left, right, on.as_ref())
            }
            JoinStep::Apply { is_outer, source } => {
                let right = self.over(&mut left.tables, Clause::Apply, |binder| binder.source(source))?;
                self.joined(if *is_outer { ast::JoinKind::Left } else { ast::JoinKind::Inner }, left, right, None)
            }
            JoinStep::Pivot { aggregate, column, values, alias } => {
                self.pivot(left, aggregate, column, values).and_then(|bound| self.derived(bound, alias))
            }
            JoinStep::Unpivot { value, name, columns, alias } => {
                self.unpivot(left, value, name, columns).and_then(|bound| self.derived(bound, alias))
            }
        }
    }

    pub fn joined(
        &mut self,
        kind: ast::JoinKind,
        left: Sources,
        right: Sources,
        on: Option<&ast::Condition>,
    ) -> Result<Sources> {
        right.tables.iter().try_for_each(|table| self.check_exposed_name(&left.tables, table))?;
        let (split, mut tables) = (left.tables.len(), left.tables);
        tables.extend(right.tables);
        let on = self.over(&mut tables, Clause::Plain, |binder| binder.condition_or_true(on))?;
        let (plan, padded, round) = match kind {
            ast::JoinKind::Inner => {
                (self.join(JoinKind::Inner, left.plan, right.plan, &on), 0..0, left.round.or(right.round))
            }
            ast::JoinKind::Left => {
                (self.join(JoinKind::Left, left.plan, right.plan, &on), split..tables.len(), left.round)
            }
            ast::JoinKind::Right => (self.join(JoinKind::Left, right.plan, left.plan, &on), 0..split, right.round),
            ast::JoinKind::Full => (self.join(JoinKind::Full, left.plan, right.plan, &on), 0..tables.len(), None),
        };
        tables[padded].iter_mut().for_each(Visible::make_nullable);
        Ok(Sources { plan, tables, round })
    }

    fn check_exposed_name(&self, earlier: &[Visible], table: &Visible) -> Result<()> {
        let name = table.name();
        for other in earlier.iter().filter(|other| !name.is_empty() && self.is_same_name(other.name(), name)) {
            match (
                other.written.as_ref().filter(|_| other.alias.is_none()),
                table.written.as_ref().filter(|_| table.alias.is_none()),
            ) {
                (None, None) => {
                    return fail(
                        1011,
                        format_args!("The correlation name '{name}' is specified multiple times in a FROM clause."),
                    );
                }
                (Some(first), Some(second)) if first.is_bare() || second.is_bare() || first == second => {
                    let advice = "have the same exposed names. Use correlation names to distinguish them";
                    return fail(
                        1013,
                        format_args!("The objects \"{first}\" and \"{second}\" in the FROM clause {advice}."),
                    );
                }
                (Some(written), None) | (None, Some(written)) if written.is_bare() => {
                    return fail(
                        1012,
                        format_args!("The correlation name '{name}' has the same exposed name as table '{written}'."),
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn derived(&mut self, mut bound: Bound, alias: &Alias) -> Result<Sources> {
        self.name_columns(&mut bound.columns, &alias.name, &alias.columns)?;
        Ok(self.as_table(bound, Some(&alias.name)))
    }

    pub(super) fn aliased(&mut self, mut bound: Bound, alias: Option<&Alias>) -> Result<Sources> {
        if let Some(alias) = alias.filter(|alias| !alias.columns.is_empty()) {
            self.name_columns(&mut bound.columns, &alias.name, &alias.columns)?;
        }
        Ok(self.as_table(bound, alias.map(|alias| alias.name.as_str())))
    }

    pub fn as_table(
        &mut self,
        Bound { mut plan, mut columns, bases, round, .. }: Bound,
        alias: Option<&str>,
    ) -> Sources {
        // An outer query's column is copied, so that it is null where an outer join finds no row.
        let is_outer = |id| self.names.levels.iter().any(|level| level.holds(id));
        for Named { value, .. } in columns.iter_mut().filter(|it| it.value.column_id().is_some_and(is_outer)) {
            *value = value.copied();
        }
        self.hold(&mut plan, columns.iter_mut().map(|column| &mut column.value));
        for Named { value, .. } in &mut columns {
            value.data_type = match value.data_type {
                SqlType::Text(text) if text.precedence == Precedence::Explicit => {
                    value.data_type.with_precedence(Precedence::Implicit)
                }
                other => settled(other),
            };
        }
        let (alias, collation) = (alias.map(str::to_owned), self.names.settings.collation);
        Sources { plan, tables: vec![Visible { alias, written: None, schema: None, collation, columns, bases }], round }
    }

    /// Gives a table's columns the names in `list`, if it has any. Each must end up with one of its own.
    pub(super) fn name_columns(&self, columns: &mut [Named], table: &str, list: &[String]) -> Result<()> {
        if !list.is_empty() && list.len() != columns.len() {
            let (number, word) = if columns.len() > list.len() { (8158, "more") } else { (8159, "fewer") };
            return fail(number, format_args!("'{table}' has {word} columns than were specified in the column list."));
        }
        columns.iter_mut().zip(list).for_each(|(column, name)| column.name.clone_from(name));
        let (rules, mut seen) = (self.names.settings.collation.rules(), std::collections::HashSet::new());
        for (position, Named { name, .. }) in (1..).zip(columns) {
            if name.is_empty() {
                return fail(8155, format_args!("No column name was specified for column {position} of '{table}'."));
            }
            if !seen.insert(rules.key_of(name)) {
                return fail(8156, format_args!("The column '{name}' was specified multiple times for '{table}'."));
            }
        }
        Ok(())
    }
}
