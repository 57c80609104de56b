//! `AFTER` triggers. They nest, but none fires itself directly.

use crate::flow::{Flow, Jump};
use crate::modules::body_of;
use crate::names::Found;
use crate::scope::{Kind, Scope};
use tsql_catalog::{Module, ModuleKind, Object, Table};
use tsql_query::{Relation, Transition};
use tsql_values::{Result, SqlError};

impl Scope {
    pub fn fire_triggers(&self, table: &Found, transition: &Transition) -> Result<()> {
        let state = &self.state;
        let running = state.registers.triggers.borrow().last().copied();
        let fires = |trigger: &Object| match trigger.module() {
            Some(Module { kind: ModuleKind::Trigger { events, is_enabled: true, .. }, .. }) => {
                running != Some(trigger.id) && events.iter().any(|it| it == transition.verb)
            }
            _ => false,
        };
        let mut triggers = table.database.triggers(table.object.id).filter(|it| fires(it));
        let run_all = || {
            triggers.try_for_each(|it| {
                self.run_trigger(&Found { database: table.database.clone(), object: it.clone() }, table, transition)
            })
        };
        state.enclose(run_all).map_err(|jump| state.disguise(jump))
    }

    fn run_trigger(&self, trigger: &Found, table: &Found, transition: &Transition) -> Flow {
        let (state, registers) = (&self.state, &self.state.registers);
        let parsed = state.modules.parsed(trigger)?;
        let scope = self.child(Kind::Trigger(transition.columns.clone()), Some(trigger))?;
        let columns = table.object.table().map(|it| it.columns.clone()).unwrap_or_default();
        for (name, id) in [("inserted", transition.inserted), ("deleted", transition.deleted)] {
            let rows = table.with_table(Table { id, columns: columns.clone(), ..Table::default() });
            scope.provide(name, Relation::Table(rows.database, rows.object), true);
        }
        let epoch = state.transaction.epoch.get();
        registers.row_count.set(transition.count);
        registers.triggers.borrow_mut().push(trigger.object.id);
        let flow = state.keeping_options(|| {
            state.options.borrow_mut().aborts_transaction = true;
            scope.run_all(&parsed.declarations, body_of(&parsed.syntax))
        });
        registers.triggers.borrow_mut().pop();
        scope.leave();
        match flow {
            Err(Jump::CaughtOutside(error)) => Err(Jump::Caught(error)),
            Err(Jump::EndScope) => Err(Jump::EndBatch),
            Err(jump) => Err(jump),
            Ok(()) if state.transaction.is_doomed.get() => {
                let text = "An error was raised during trigger execution. The batch has been aborted and the user \
                            transaction, if any, has been rolled back.";
                Err(SqlError::new(3616, text).into())
            }
            Ok(()) if state.transaction.epoch.get() != epoch => {
                Err(SqlError::new(3609, "The transaction ended in the trigger. The batch has been aborted.").into())
            }
            Ok(()) => Ok(()),
        }
    }

    /// `UPDATE(column)`.
    pub fn is_updated(&self, name: &str) -> Result<bool> {
        let (Kind::Trigger(updated), Some((Relation::Table(database, inserted), _))) =
            (&self.kind, self.table_variable("inserted")?)
        else {
            return Err(
                SqlError::new(140, "Can only use IF UPDATE within a CREATE TRIGGER statement.").with_severity(15)
            );
        };
        let mut columns = inserted.table().into_iter().flat_map(|it| &it.columns);
        let column = columns.find(|it| database.collation.is_same(&it.name, name));
        Ok(updated.contains(&column.ok_or_else(|| SqlError::new(207, format!("Invalid column name '{name}'.")))?.id))
    }
}
