//! System procedures. Those that only read the catalog are in `tsql_system`.

mod dynamic;
mod parameters;
mod properties;
mod rename;

pub use dynamic::Prepared;

use crate::arguments::{Argument, Given, match_arguments, not_supplied};
use crate::call::{Returned, code};
use crate::flow::Flow;
use crate::scope::{Kind, Scope, fold};
use crate::state::ContextValue;
use crate::transaction::Work;
use relational::store::Fault;
use tsql_syntax::ast::{Definition, ObjectName};
use tsql_values::{Result, SqlError, SqlType, Value};

/// Each with its parameters. Those before the `|` are needed.
const SIGNATURES: [(&str, &str); 13] = [
    ("sp_rename", "@objname @newname | @objtype"),
    ("sp_refreshview", "@viewname |"),
    ("sp_refreshsqlmodule", "@name | @namespace"),
    ("sp_recompile", "@objname |"),
    ("sp_getapplock", "@Resource @LockMode | @LockOwner @LockTimeout @DbPrincipal"),
    ("sp_releaseapplock", "@Resource | @LockOwner @DbPrincipal"),
    ("sp_set_session_context", "@key @value | @read_only"),
    ("sp_addrolemember", "@rolename @membername |"),
    ("sp_droprolemember", "@rolename @membername |"),
    ("sp_describe_undeclared_parameters", "@tsql | @params"),
    (
        "sp_addextendedproperty",
        "@name | @value @level0type @level0name @level1type @level1name @level2type @level2name",
    ),
    (
        "sp_updateextendedproperty",
        "@name | @value @level0type @level0name @level1type @level1name @level2type @level2name",
    ),
    ("sp_dropextendedproperty", "@name | @level0type @level0name @level1type @level1name @level2type @level2name"),
];

/// A system procedure's arguments, in the order of its parameters.
pub struct Inputs<'a> {
    scope: &'a Scope,
    values: Vec<(SqlType, Value)>,
}

pub fn is_own(name: &str) -> bool {
    SIGNATURES.iter().any(|(it, _)| it.eq_ignore_ascii_case(name))
}

impl Inputs<'_> {
    fn get(&self, position: usize, to: SqlType) -> Result<Value> {
        let (from, value) = self.values.get(position).cloned().unwrap_or((to, Value::Null));
        if value.is_null() { Ok(value) } else { self.scope.convert(from, value, to) }
    }

    pub fn text(&self, position: usize) -> Result<Option<String>> {
        Ok(if let Value::Text(text) = self.get(position, self.scope.long_text())? { Some(text) } else { None })
    }

    fn word(&self, position: usize) -> Result<String> {
        Ok(self.text(position)?.unwrap_or_default())
    }

    fn integer(&self, position: usize) -> Result<Option<i64>> {
        Ok(if let Value::Integer(number) = self.get(position, SqlType::BigInt)? { Some(number) } else { None })
    }
}

impl Scope {
    /// `None` if there is no such procedure.
    pub fn call_system(&self, name: &ObjectName, arguments: &mut [Argument]) -> Flow<Option<Returned>> {
        let procedure = fold(&name.name);
        if !procedure.starts_with("sp_") && !procedure.starts_with("xp_") {
            return Ok(None);
        }
        // `other.sys.sp_rename` works in that database.
        let elsewhere = name.database.as_deref().map(|it| self.item_named(it)).transpose()?.flatten();
        let scope = match elsewhere.filter(|it| it.id != self.item().id) {
            Some(item) => {
                self.state.atomically(Work::Read, || self.database_of(name))?;
                let scope = self.sibling(Kind::Call, None);
                scope.item.replace(item);
                scope
            }
            None => self.shared(),
        };
        if let Some(returned) = scope.call_dynamic(&procedure, arguments)? {
            return Ok(Some(returned));
        }
        let returned = match SIGNATURES.iter().find(|(it, _)| *it == procedure) {
            Some((_, signature)) => Some(scope.call_own(&procedure, &scope.inputs(&procedure, signature, arguments)?)?),
            None => scope.call_reader(&procedure, arguments)?.then_some(0),
        };
        if returned.is_some() {
            self.state.registers.error.set(0);
        }
        Ok(returned.map(code))
    }

    fn inputs(&self, procedure: &str, signature: &str, arguments: &[Argument]) -> Result<Inputs<'_>> {
        let needed = signature.split(' ').take_while(|it| *it != "|").count();
        let names: Vec<_> = signature.split(' ').filter(|it| *it != "|").collect();
        let matched = match_arguments(procedure, names.iter().copied(), arguments)?;
        let values = matched.iter().enumerate().map(|(place, it)| match it.map(|it| &arguments[it].given) {
            Some(Given::Value(data_type, value)) => Ok((*data_type, value.clone())),
            _ if place < needed => Err(not_supplied(procedure, names[place])),
            _ => Ok((SqlType::Null, Value::Null)),
        });
        Ok(Inputs { scope: self, values: values.collect::<Result<_>>()? })
    }

    fn call_own(&self, procedure: &str, inputs: &Inputs) -> Result<i32> {
        let write = |change: &dyn Fn() -> Result<()>| {
            self.state.atomically(Work::Write, || self.start_defining().and_then(|()| change()))
        };
        match procedure {
            "sp_rename" => write(&|| self.rename(&inputs.word(0)?, inputs.text(1)?, inputs.text(2)?))?,
            "sp_refreshview" | "sp_refreshsqlmodule" => write(&|| self.refresh_module(&inputs.word(0)?))?,
            // Every statement is bound each time that it runs.
            "sp_recompile" => {}
            "sp_getapplock" => return self.take_application_lock(inputs),
            "sp_releaseapplock" => self.check_lock_owner(&inputs.word(1)?)?,
            "sp_set_session_context" => self.set_context(inputs)?,
            "sp_addrolemember" | "sp_droprolemember" => write(&|| {
                let is_added = procedure == "sp_addrolemember";
                self.define(&Definition::AlterRole { name: inputs.word(0)?, is_added, member: inputs.word(1)? })
                    .map(drop)
            })?,
            "sp_describe_undeclared_parameters" => {
                let listing = self
                    .state
                    .atomically(Work::Read, || self.undeclared_parameters(&inputs.word(0)?, &inputs.word(1)?))?;
                self.state.send_listing(listing)?;
            }
            _ => write(&|| self.change_property(procedure, inputs))?,
        }
        Ok(0)
    }

    fn call_reader(&self, procedure: &str, arguments: &[Argument]) -> Result<bool> {
        let given = arguments.iter().map(|it| match &it.given {
            Given::Value(data_type, value) => (it.name.clone(), *data_type, value.clone()),
            _ => (it.name.clone(), SqlType::Null, Value::Null),
        });
        let given: Vec<_> = given.collect();
        let read = || tsql_system::procedure(&*self.inspector(), procedure, &given);
        let Some(listings) = self.state.atomically(Work::Read, read)? else { return Ok(false) };
        listings.into_iter().try_for_each(|it| self.state.send_listing(it)).map(|()| true)
    }

    fn check_lock_owner(&self, owner: &str) -> Result<()> {
        if owner.eq_ignore_ascii_case("session") {
            return Err(SqlError::unsupported("An application lock that the session owns"));
        }
        if self.state.transaction.count.get() == 0 {
            let text = "You attempted to acquire a transactional application lock without an active transaction.";
            return Err(SqlError::new(1227, text));
        }
        Ok(())
    }

    /// It is held until the transaction ends, even if it is released before.
    fn take_application_lock(&self, inputs: &Inputs) -> Result<i32> {
        let state = &self.state;
        self.check_lock_owner(&inputs.word(2)?)?;
        let is_exclusive = match fold(&inputs.word(1)?).as_str() {
            "shared" | "intentshared" => false,
            "exclusive" | "update" | "intentexclusive" => true,
            mode => {
                return Err(SqlError::new(
                    15_625,
                    format!("Option '{mode}' not recognized for '@LockMode' parameter."),
                ));
            }
        };
        let (name, usual) = (format!("application/{}", inputs.word(0)?), state.options.borrow().lock_timeout);
        state.set_patience(inputs.integer(3)?.map_or(usual, |it| u64::try_from(it).ok()))?;
        let locked = state.atomically(Work::Read, || state.lock(&self.own_database()?.space, &name, is_exclusive));
        state.set_patience(usual)?;
        match locked {
            Ok(_) => Ok(0),
            Err(error) if error.fault.as_deref() == Some(&Fault::TimedOut) => Ok(-1),
            Err(error) if error.fault.as_deref() == Some(&Fault::Deadlock) => Ok(-3),
            Err(error) => Err(error),
        }
    }

    fn set_context(&self, inputs: &Inputs) -> Result<()> {
        let (key, is_read_only) = (inputs.word(0)?, inputs.integer(2)?.is_some_and(|it| it != 0));
        let (data_type, value) = inputs.values[1].clone();
        let mut context = self.state.registers.context.borrow_mut();
        if context.get(&fold(&key)).is_some_and(|it| it.is_read_only) {
            let text = format!(
                "Cannot set key '{key}' in the session context. The key has been set as read_only for this session."
            );
            return Err(SqlError::new(15_664, text));
        }
        context.insert(fold(&key), ContextValue { data_type, value, is_read_only });
        Ok(())
    }
}
