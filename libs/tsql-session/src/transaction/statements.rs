//! `BEGIN`, `COMMIT`, `ROLLBACK` and `SAVE`.

use super::doomed;
use crate::edition;
use crate::scope::Scope;
use relational::session::{Event, TransactionChange};
use tsql_query::Environment;
use tsql_syntax::ast::TransactionVerb;
use tsql_values::{Result, SqlError, Value};

impl Scope {
    pub fn transact(&self, verb: TransactionVerb, name: Option<&str>, is_marked: bool) -> Result<()> {
        let (state, transaction) = (&self.state, &self.state.transaction);
        edition::check_transaction(self.edition(), verb, name.is_some(), is_marked)?;
        let name = name.map(|name| self.transaction_name(name)).transpose()?;
        let fail = |number, text: &str| Err(SqlError::new(number, text));
        match (verb, transaction.count.get()) {
            (TransactionVerb::Commit, 0) => {
                fail(3902, "The COMMIT TRANSACTION request has no corresponding BEGIN TRANSACTION.")
            }
            (TransactionVerb::RollBack, 0) => {
                fail(3903, "The ROLLBACK TRANSACTION request has no corresponding BEGIN TRANSACTION.")
            }
            (TransactionVerb::Save, 0) => {
                fail(628, "Cannot issue SAVE TRANSACTION when there is no active transaction.")
            }
            (TransactionVerb::RollBack, _) if state.output.is_capturing() => {
                fail(3915, "Cannot use the ROLLBACK statement within an INSERT-EXEC statement.")
            }
            (TransactionVerb::RollBack, _) => name.map_or_else(|| state.conclude(false), |it| self.roll_back_to(&it)),
            (TransactionVerb::Commit | TransactionVerb::Save, _) if transaction.is_doomed.get() => Err(doomed()),
            (TransactionVerb::Commit, 1) if state.output.is_capturing() => fail(
                3916,
                "Cannot use the COMMIT statement within an INSERT-EXEC statement unless BEGIN TRANSACTION is used first.",
            ),
            (TransactionVerb::Commit, 1) => state.conclude(true),
            (TransactionVerb::Commit, count) => {
                transaction.count.set(count - 1);
                Ok(())
            }
            (TransactionVerb::Save, _) => {
                let savepoint = state.access()?.savepoint()?;
                transaction.savepoints.borrow_mut().push((name.unwrap_or_default(), savepoint));
                Ok(())
            }
            (TransactionVerb::Begin, 0) => {
                transaction.name.replace(name);
                if state.options.borrow().implicit_transactions {
                    transaction.count.set(2);
                    return state.emit(Event::Transaction(TransactionChange::Began));
                }
                state.begin()
            }
            (TransactionVerb::Begin, _) => state.begin(),
        }
    }

    fn roll_back_to(&self, name: &str) -> Result<()> {
        let transaction = &self.state.transaction;
        let position = transaction.savepoints.borrow().iter().rposition(|(it, _)| it == name);
        let Some(position) = position else {
            if transaction.name.borrow().as_deref() == Some(name) {
                return self.state.conclude(false);
            }
            let text = format!("Cannot roll back {name}. No transaction or savepoint of that name was found.");
            return Err(SqlError::new(6401, text));
        };
        if transaction.is_doomed.get() {
            let text = "The current transaction cannot be committed and cannot be rolled back to a savepoint. Roll \
                        back the entire transaction.";
            return Err(SqlError::new(3931, text));
        }
        let savepoint = transaction.savepoints.borrow_mut().drain(position..).next().map(|(_, it)| it);
        transaction.moment.update(|it| it + 1);
        Ok(savepoint.map_or(Ok(()), |it| self.state.platform.store().roll_back_to(it))?)
    }

    fn transaction_name(&self, written: &str) -> Result<String> {
        if !written.starts_with('@') {
            return Ok(written.into());
        }
        match self.variable(written)? {
            (_, Value::Text(name)) => Ok(name.trim_end().chars().take(32).collect()),
            (data_type, _) => Err(SqlError::new(
                3914,
                format!(
                    "The data type \"{}\" is invalid for transaction names or savepoint names. Allowed data types are \
                     char, varchar, nchar, varchar(max), nvarchar, and nvarchar(max).",
                    data_type.name()
                ),
            )),
        }
    }
}
