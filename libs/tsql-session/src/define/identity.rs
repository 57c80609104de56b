//! `TRUNCATE TABLE` and `DBCC CHECKIDENT`, which set an identity's counter.

use super::cannot_find;
use crate::compile::generated;
use crate::edition;
use crate::names::{Found, is_temporary};
use crate::scope::Scope;
use crate::state::State;
use crate::transaction::Work;
use relational::store::Space;
use tsql_catalog::{Database, Edition, Identity, Table};
use tsql_query::Environment;
use tsql_syntax::ast::{Expr, ObjectName, StatementKind};
use tsql_values::{Result, SqlError, SqlType, Value};

impl State {
    pub fn last_identity(&self, database: &Database, table: &Table) -> Result<Option<i64>> {
        let Some(Identity { seed, step, .. }) = table.identity else { return Ok(None) };
        let next = self.access()?.reserve(&database.space, &table.counter(), 0)?;
        Ok((next != 0 || table.has_given_identity).then(|| seed.saturating_add((next - 1).saturating_mul(step))))
    }

    pub fn drop_stored(&self, space: &Space, table: &Table) -> Result<()> {
        let store = self.access()?;
        if table.identity.is_some() {
            store.set_counter(space, &table.counter(), None)?;
        }
        Ok(store.drop_table(table.id)?)
    }

    pub(super) fn carry_counter(&self, database: &Database, from: &Table, to: &Table) -> Result<()> {
        if from.identity.is_none() {
            return Ok(());
        }
        let store = self.access()?;
        let next = store.reserve(&database.space, &from.counter(), 0)?;
        Ok(store.set_counter(&database.space, &to.counter(), Some(next))?)
    }
}

impl Scope {
    pub fn truncate(&self, name: &ObjectName) -> Result<()> {
        self.start_defining()?;
        let found = self.find(name)?.ok_or_else(|| cannot_find(4701, name))?;
        if found.database.edition == Edition::Endpoint && !is_temporary(name) {
            return Err(edition::read_only_table());
        }
        if !self.may_alter(&found) {
            return Err(cannot_find(1088, name));
        }
        let found = self.find_locked(name, true)?.ok_or_else(|| cannot_find(4701, name))?;
        let text = format!("Could not truncate object '{name}' because it is not a table.");
        let table = found.object.table().ok_or_else(|| SqlError::new(4708, text))?;
        let is_of_database = found.database.edition == Edition::SqlDatabase;
        if is_of_database && found.database.referring(found.object.id).any(|it| it.id != found.object.id) {
            let text =
                format!("Cannot truncate table '{name}' because it is being referenced by a FOREIGN KEY constraint.");
            return Err(SqlError::new(4712, text));
        }
        self.state.access()?.truncate_table(table.id)?;
        // A warehouse never gives a value twice.
        match table.identity.filter(|_| is_of_database || is_temporary(name)) {
            Some(identity) => self.restart(&found, table, identity.seed, false),
            None => Ok(()),
        }
    }

    fn restart(&self, found: &Found, table: &Table, next: i64, has_given_identity: bool) -> Result<()> {
        let Some(mut identity) = table.identity else { return Ok(()) };
        let distance = next.checked_sub(identity.seed).filter(|it| it % identity.step == 0 && it / identity.step >= 0);
        if distance.is_none() {
            identity.seed = next;
        }
        let table = Table { identity: Some(identity), has_given_identity, ..table.clone() };
        let number = distance.unwrap_or(0) / identity.step;
        self.state.access()?.set_counter(&found.database.space, &table.counter(), Some(number))?;
        self.replace_table(found, table).map(drop)
    }

    pub fn dbcc(&self, command: &str, arguments: &[Expr], options: &[String]) -> Result<()> {
        if command != "CHECKIDENT" {
            return Err(SqlError::unsupported(format_args!("DBCC {command}")));
        }
        let word =
            |position: usize| arguments.get(position).map(|it| self.text_of(it)).transpose().map(Option::flatten);
        let (written, mode) =
            (word(0)?.unwrap_or_default(), word(1)?.unwrap_or_else(|| "RESEED".into()).to_uppercase());
        let value = arguments.get(2).map(|it| self.integer_of(it, SqlType::BigInt)).transpose()?.flatten();
        if !matches!(mode.as_str(), "RESEED" | "NORESEED") {
            return Err(SqlError::new(2560, "Parameter 2 is incorrect for this DBCC statement."));
        }
        let report = self.state.atomically(Work::Write, || self.check_identity(&written, mode == "RESEED", value))?;
        if !options.iter().any(|it| it == "NO_INFOMSGS") {
            self.state.inform(7998, format!("Checking identity information: {report}."))?;
            let text = "DBCC execution completed. If DBCC printed error messages, contact your system administrator.";
            self.state.inform(2528, text)?;
        }
        Ok(())
    }

    fn check_identity(&self, written: &str, reseeds: bool, value: Option<i64>) -> Result<String> {
        self.start_defining()?;
        let found = tsql_syntax::parse_name(written).map(|it| self.find_to_alter(&it)).transpose()?.flatten();
        let text = format!("Cannot find a table or object with the name \"{written}\". Check the system catalog.");
        let found = found.ok_or_else(|| SqlError::new(2501, text))?;
        let Some((table, identity)) = found.object.table().and_then(|it| Some((it, it.identity?))) else {
            return Err(SqlError::new(7997, format!("'{written}' does not contain an identity column.")));
        };
        let current = self.state.last_identity(&found.database, table)?;
        let show = |value: Option<i64>| value.map_or("NULL".into(), |it| it.to_string());
        if let Some(value) = value {
            if self.edition() != Edition::SqlDatabase && !found.object.name.starts_with('#') {
                return Err(SqlError::refused("DBCC CHECKIDENT with a new value"));
            }
            // A table that has never had a row starts at the value itself.
            let next = if current.is_some() { value.saturating_add(identity.step) } else { value };
            self.restart(&found, table, next, current.is_some())?;
            return Ok(format!("current identity value '{}'", show(current)));
        }
        let furthest = self.furthest(&found, table, identity)?;
        let is_behind = |it: &i64| current.is_none_or(|current| it.cmp(&current) == identity.step.cmp(&0));
        if let Some(furthest) = furthest.filter(|it| reseeds && is_behind(it)) {
            self.restart(&found, table, furthest.saturating_add(identity.step), true)?;
        }
        Ok(format!("current identity value '{}', current column value '{}'", show(current), show(furthest)))
    }

    fn furthest(&self, found: &Found, table: &Table, identity: Identity) -> Result<Option<i64>> {
        let column = table.column(identity.column).map(|it| tsql_syntax::quote(&it.name)).unwrap_or_default();
        let function = if identity.step > 0 { "MAX" } else { "MIN" };
        let StatementKind::Select(query) =
            generated(&format!("SELECT CAST({function}({column}) AS bigint) FROM @source"))?
        else {
            return Ok(None);
        };
        let rows =
            tsql_query::prepare(&self.helper([("@source", found.relation())]).env(), &query, false)?.collect()?;
        Ok(if let Some([Value::Integer(value)]) = rows.first().map(Vec::as_slice) { Some(*value) } else { None })
    }
}
