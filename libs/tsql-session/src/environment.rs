//! A scope, as the binder sees it.

use crate::endpoint::outside_columns;
use crate::names::Found;
use crate::scope::{Kind, Scope, fold};
use relational::store::{Connection, Fault, TableId};
use std::rc::Rc;
use tsql_catalog::{Column, Database, Edition, ModuleKind, Object};
use tsql_query::{Environment, Relation, Transition};
use tsql_syntax::ast::{BulkFiles, ObjectName, TypeName};
use tsql_values::{Function, Operand, Result, Settings, SqlError, SqlType, Value};

pub fn undeclared(name: &str) -> SqlError {
    let error = SqlError::new(137, format!("Must declare the scalar variable \"{name}\".")).with_severity(15);
    SqlError { is_from_binding: true, ..error }
}

impl Environment for Scope {
    /// If no transaction can be opened, the call that follows fails.
    fn store(&self) -> &dyn Connection {
        self.state.access().unwrap_or_else(|_| self.state.platform.store())
    }

    fn refresh(&self) -> Result<()> {
        if self.state.is_snapshot_fixed() {
            return Err(Fault::Stale.into());
        }
        self.state.transaction.moment.update(|it| it + 1);
        Ok(self.state.access()?.refresh()?)
    }

    fn settings(&self) -> Rc<Settings> {
        let (state, collation) = (&self.state, self.item().collation);
        let mut known = state.settings.borrow_mut();
        if let Some(settings) = known.as_ref().filter(|it| it.collation == collation) {
            return settings.clone();
        }
        let now = known.as_ref().map_or_else(|| state.platform.now(), |it| it.now);
        known.insert(Rc::new(Settings { collation, now, ..state.options.borrow().settings.clone() })).clone()
    }

    fn edition(&self) -> Edition {
        self.item().edition
    }

    fn variable(&self, name: &str) -> Result<(SqlType, Value)> {
        let declared = self.variables.borrow().get(&fold(name)).cloned();
        declared.map_or_else(|| self.global(name)?.ok_or_else(|| undeclared(name)), Ok)
    }

    fn assign(&self, name: &str, value: Value) -> Result<()> {
        self.variables.borrow_mut().get_mut(&fold(name)).ok_or_else(|| undeclared(name))?.1 = value;
        Ok(())
    }

    fn data_type(&self, name: &TypeName, default_length: u16) -> Result<SqlType> {
        self.scalar_type(name, default_length).map_err(|error| match error.number() {
            2715 => SqlError::new(243, format!("Type {} is not a defined system type.", name.name)),
            _ => error,
        })
    }

    fn relation(&self, name: &ObjectName, verbs: &[&str]) -> Result<Relation> {
        self.resolve_relation(name, verbs)
    }

    fn permit_change(&self, name: &ObjectName, verbs: &[&str]) -> Result<()> {
        match self.find_through_synonym(name)? {
            Some((found, _)) if found.object.module().is_some_and(|it| it.kind == ModuleKind::InlineFunction) => {
                verbs.iter().try_for_each(|verb| self.require(&found, verb))
            }
            _ => self.resolve_relation(name, verbs).map(drop),
        }
    }

    fn function(&self, name: &ObjectName, operands: &[Operand]) -> Result<Option<Function>> {
        if name.schema.as_deref().is_some_and(|it| !it.eq_ignore_ascii_case("sys")) {
            return self.scalar_function(name, operands);
        }
        let capitals = name.name.to_uppercase();
        match self.session_function(&capitals, operands)? {
            None => tsql_system::function(&self.inspector(), &capitals, operands),
            found => Ok(found),
        }
    }

    fn table_function(&self, name: &ObjectName, operands: &[Operand]) -> Result<Option<Relation>> {
        if name.schema.as_deref().is_none_or(|it| it.eq_ignore_ascii_case("sys"))
            && let Some(function) = tsql_system::table_function(&self.inspector(), &name.name, operands)?
        {
            return Ok(Some(Relation::Function(function)));
        }
        self.user_table_function(name, operands)
    }

    fn sequence(&self, name: &ObjectName) -> Result<Function> {
        self.next_value(name)
    }

    fn files(&self, files: &BulkFiles, is_copy: bool) -> Result<Relation> {
        self.state.access()?;
        let attachment = self.state.platform.attach_files(files, is_copy)?;
        let relation = Relation::Attached(attachment.id, outside_columns(&attachment, self.item().collation));
        self.state.attachments.borrow_mut().push((None, attachment));
        Ok(relation)
    }

    fn start_result(&self, columns: &[Column]) -> Result<bool> {
        self.state.start_result(columns)
    }

    fn send_rows(&self, rows: Vec<Vec<Value>>) -> Result<()> {
        self.state.send_rows(rows)
    }

    fn inserts_identity(&self, table: TableId) -> bool {
        match self.kind {
            Kind::Helper { keeps_identity, .. } => keeps_identity,
            _ => self.state.options.borrow().identity_insert.as_ref().is_some_and(|(id, _)| *id == table),
        }
    }

    fn note_identity(&self, value: i64) {
        self.identity.set(Some(value));
        if !matches!(self.kind, Kind::Function(_) | Kind::Helper { .. }) {
            self.state.registers.identity.set(Some(value));
        }
    }

    fn fire(&self, database: &Rc<Database>, table: &Rc<Object>, transition: &Transition) -> Result<()> {
        if matches!(self.kind, Kind::Helper { fires_triggers: false, .. }) {
            return Ok(());
        }
        self.fire_triggers(&Found { database: database.clone(), object: table.clone() }, transition)
    }
}
