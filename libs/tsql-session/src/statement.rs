//! The statements that hold no others.

use crate::compile::has_into;
use crate::edition;
use crate::flow::{Flow, Jump};
use crate::scope::{Kind, Scope};
use crate::transaction::Work;
use relational::{TICKS_PER_DAY, Value};
use std::borrow::Cow;
use tsql_catalog::Edition;
use tsql_query::{Environment, Relation};
use tsql_syntax::ast::{
    BinaryOperator, Change, ChangeAction, Execute, Expr, Literal, Query, Statement, StatementKind, Top, TransactionVerb,
};
use tsql_values::{Result, SqlError, SqlType};

pub fn verb_of(kind: &StatementKind) -> &'static str {
    match kind {
        StatementKind::Select(_) => "SELECT",
        StatementKind::Change(change) | StatementKind::InsertExecute(change, _) => match change.action {
            ChangeAction::Insert { .. } => "INSERT",
            ChangeAction::Update { .. } => "UPDATE",
            ChangeAction::Delete { .. } => "DELETE",
            ChangeAction::Merge { .. } => "MERGE",
        },
        StatementKind::CopyInto(_) => "COPY",
        StatementKind::InsertBulk { .. } => "INSERT",
        StatementKind::Truncate(_) => "TRUNCATE",
        StatementKind::Define(definition) => crate::define::verb_of(definition),
        StatementKind::Declare(_) | StatementKind::DeclareTable { .. } | StatementKind::Cursor(_) => "DECLARE",
        StatementKind::SetVariable { .. } | StatementKind::Set(_) => "SET",
        StatementKind::Use(_) => "USE",
        StatementKind::Throw(None) => "THROW",
        StatementKind::Throw(Some(_)) | StatementKind::RaiseError { .. } => "RAISERROR",
        StatementKind::Print(_) => "PRINT",
        StatementKind::WaitFor { .. } => "WAITFOR",
        StatementKind::Transaction { verb: TransactionVerb::Begin, .. } => "BEGIN",
        StatementKind::Transaction { verb: TransactionVerb::Commit, .. } => "COMMIT",
        StatementKind::Transaction { verb: TransactionVerb::RollBack, .. } => "ROLLBACK",
        StatementKind::Transaction { verb: TransactionVerb::Save, .. } => "SAVE",
        StatementKind::Dbcc { .. } => "DBCC",
        _ => "EXECUTE",
    }
}

impl Scope {
    pub fn perform(&self, statement: &Statement) -> Flow {
        let (kind, state) = (&statement.kind, &self.state);
        match kind {
            StatementKind::Execute(call) => return self.execute(call),
            StatementKind::Throw(arguments) => return self.throw(arguments.as_deref(), statement.line),
            StatementKind::RaiseError { arguments, options } => {
                return self.raise_error(arguments, options, statement.line);
            }
            StatementKind::Declare(declarations) if declarations.iter().all(|it| it.value.is_none()) => return Ok(()),
            StatementKind::InsertExecute(change, call) => self.insert_executed(change, call)?,
            _ => {
                if let Some(row_count) = self.perform_simple(statement)? {
                    state.registers.row_count.set(row_count);
                }
            }
        }
        state.registers.error.set(0);
        Ok(())
    }

    /// Gives `@@ROWCOUNT`, unless that has been set or is to stay.
    fn perform_simple(&self, statement: &Statement) -> Result<Option<u64>> {
        let (kind, state) = (&statement.kind, &self.state);
        let counted = |count: Result<u64>| state.finish(verb_of(kind), count?).map(|()| None);
        match kind {
            StatementKind::Select(query) => return self.select(kind, query),
            StatementKind::Change(change) => return counted(self.change(kind, change)),
            StatementKind::CopyInto(copy) => {
                edition::check_copy(self.edition())?;
                return counted(state.atomically(Work::Write, || tsql_query::copy_into(&self.env(), copy)));
            }
            StatementKind::Define(definition) => {
                if let Some(count) = state.atomically(Work::Write, || self.define(definition))? {
                    return state.finish("SELECT", count).map(|()| None);
                }
            }
            StatementKind::Declare(declarations) => {
                for it in declarations {
                    it.value.as_ref().map_or(Ok(()), |value| self.set_variable(kind, &it.variable, None, value))?;
                }
                return Ok(Some(1));
            }
            StatementKind::SetVariable { variable, operator, value } => {
                return self.set_variable(kind, variable, *operator, value).map(|()| Some(1));
            }
            StatementKind::DeclareTable { variable, .. } => {
                return state.atomically(Work::Read, || self.table_variable(variable)).map(|_| None);
            }
            StatementKind::Cursor(cursor) => return self.use_cursor(cursor),
            StatementKind::InsertBulk { table, columns, options } => self.announce_bulk(table, columns, options)?,
            StatementKind::Truncate(name) => state.atomically(Work::Write, || self.truncate(name))?,
            StatementKind::Set(option) => self.set_option(option)?,
            StatementKind::Use(name) => self.use_database(name)?,
            StatementKind::Print(value) => self.print(value, statement.line)?,
            StatementKind::WaitFor { is_delay, time } => self.wait(*is_delay, time)?,
            StatementKind::Transaction { verb, name, is_marked } => {
                self.transact(*verb, name.as_deref(), *is_marked)?
            }
            StatementKind::Dbcc { command, arguments, options } => self.dbcc(command, arguments, options)?,
            StatementKind::Impersonate(_) | StatementKind::Revert => return Err(edition::impersonation()),
            StatementKind::Unsupported(what) => return Err(edition::unsupported(what)),
            _ => {}
        }
        Ok(Some(0))
    }

    fn select(&self, kind: &StatementKind, query: &Query) -> Result<Option<u64>> {
        let state = &self.state;
        let limit = state.options.borrow().row_limit.filter(|_| !state.is_in_function());
        let work = if has_into(query) { Work::Write } else { Work::Read };
        let (count, is_assignment) = state.atomically(work, || {
            self.lock_as_hinted(kind)?;
            let prepared = tsql_query::prepare(&self.env(), query, false)?;
            let is_assignment = prepared.is_assignment;
            if limit.is_some() && (is_assignment || prepared.into.is_some()) {
                return Err(SqlError::unsupported("SET ROWCOUNT with SELECT INTO or with an assignment"));
            }
            if let Some(name) = prepared.into.clone() {
                return Ok((self.create_filled(&name, prepared)?, false));
            }
            if limit.is_none() {
                return Ok((prepared.run()?, is_assignment));
            }
            state.output.allowance.set(limit);
            let count = prepared.run();
            state.output.allowance.set(None);
            Ok((count?.min(limit.unwrap_or_default()), false))
        })?;
        if is_assignment { Ok(Some(count)) } else { state.finish("SELECT", count).map(|()| None) }
    }

    fn change(&self, kind: &StatementKind, change: &Change) -> Result<u64> {
        let registers = &self.state.registers;
        let is_outside_triggers = registers.triggers.borrow().is_empty() && !self.state.is_in_function();
        let last = registers.identity.get();
        let (change, earlier) = (self.limited(change)?, self.identity.take());
        let count = self.state.atomically(Work::Write, || {
            self.lock_as_hinted(kind)?;
            tsql_query::change(&self.env(), &change, None)
        });
        // Rows that are given no identity make the last one null, unless a trigger has given one.
        let has_inserted = matches!(change.action, ChangeAction::Insert { .. }) && matches!(count, Ok(1..));
        if count.is_err() || (self.identity.get().is_none() && !has_inserted) {
            self.identity.set(earlier);
        } else if self.identity.get().is_none() && is_outside_triggers && registers.identity.get() == last {
            registers.identity.set(None);
        }
        count
    }

    /// Under `SET ROWCOUNT`.
    fn limited<'a>(&self, change: &'a Change) -> Result<Cow<'a, Change>> {
        let limit = self.state.options.borrow().row_limit.filter(|_| !self.state.is_in_function());
        let Some(limit) = limit else { return Ok(Cow::Borrowed(change)) };
        if change.top.is_some() {
            return Err(SqlError::unsupported("SET ROWCOUNT with a change that has TOP"));
        }
        let top = Top { count: Expr::Literal(Literal::Number(limit.to_string())), is_percent: false, with_ties: false };
        Ok(Cow::Owned(Change { top: Some(top), ..change.clone() }))
    }

    fn set_variable(
        &self,
        kind: &StatementKind,
        name: &str,
        operator: Option<BinaryOperator>,
        value: &Expr,
    ) -> Result<()> {
        let data_type = self.variable_type(name)?;
        let value = operator.map_or(Cow::Borrowed(value), |operator| {
            Cow::Owned(Expr::Binary(operator, Box::new(Expr::Variable(name.into())), Box::new(value.clone())))
        });
        let value = self.state.atomically(Work::Read, || {
            self.lock_as_hinted(kind)?;
            tsql_query::evaluate_as(&self.env(), &value, data_type)
        })?;
        self.assign(name, value)
    }

    fn insert_executed(&self, change: &Change, call: &Execute) -> Flow {
        let state = &self.state;
        if state.output.is_capturing() {
            return Err(SqlError::new(8164, "An INSERT EXEC statement cannot be nested.").into());
        }
        let insert_all = || -> Flow<u64> {
            let (flow, results) = state.output.capture(|| self.execute(call));
            flow?;
            let mut count = 0;
            for result in results {
                let rows = Relation::Rows(result.columns, result.rows);
                count +=
                    state.atomically(Work::Write, || tsql_query::change(&self.env(), change, Some(rows.clone())))?;
            }
            Ok(count)
        };
        let count = state.atomically(Work::WriteOnce, || {
            self.relation(&change.target, &["INSERT"])?;
            state.enclose(insert_all).map_err(|jump: Jump| state.disguise(jump))
        })?;
        Ok(state.finish("INSERT", count)?)
    }

    fn use_database(&self, name: &str) -> Result<()> {
        let item = self.item_named(name)?;
        if self.edition() == Edition::SqlDatabase && item.as_ref().is_none_or(|it| it.id != self.item().id) {
            return Err(edition::switching_databases());
        }
        let text = format!("Database '{name}' does not exist. Make sure that the name is entered correctly.");
        let item = item.ok_or(SqlError { is_from_binding: true, ..SqlError::new(911, text) })?;
        self.state.catalog.items.borrow_mut().insert(item.name.clone(), Some(item.clone()));
        if self.kind == Kind::Batch {
            self.state.current.replace(item.clone());
            self.state.announce(&item)?;
            self.state.inform(5701, format!("Changed database context to '{}'.", item.name))?;
        }
        self.item.replace(item);
        Ok(())
    }

    fn wait(&self, is_delay: bool, time: &Expr) -> Result<()> {
        let (data_type, value) = self.evaluate(time)?;
        let shown = tsql_values::show(data_type, &value);
        let ticks = match (data_type, value) {
            (_, Value::Null) => 0,
            (SqlType::Int | SqlType::SmallInt, Value::Integer(seconds)) => seconds * relational::TICKS_PER_SECOND,
            (SqlType::Text(_) | SqlType::DateTime, value) => match self.convert(data_type, value, SqlType::DateTime) {
                Ok(Value::Integer(ticks)) => ticks.rem_euclid(TICKS_PER_DAY),
                _ => {
                    let text = format!("Incorrect time syntax in time string '{shown}' used with WAITFOR.");
                    return Err(SqlError::new(148, text).with_severity(15));
                }
            },
            _ => {
                let text = format!("Waitfor delay and waitfor time cannot be of type {}.", data_type.name());
                return Err(SqlError::new(9815, text));
            }
        };
        let platform = &self.state.platform;
        platform.sleep(if is_delay { ticks.max(0) } else { (ticks - platform.now()).rem_euclid(TICKS_PER_DAY) })
    }
}
