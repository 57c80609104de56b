//! A scope, as the system views and the metadata functions see it.

use crate::catalog::database_id;
use crate::names::Found;
use crate::options::Isolation;
use crate::scope::Scope;
use std::rc::Rc;
use tsql_catalog::{Column, Database, Edition, ModuleKind, Object, ObjectKind, Securable, Table};
use tsql_query::Environment;
use tsql_syntax::ast::ObjectName;
use tsql_system::{Inspector, SessionFacts};
use tsql_values::{CollationName, Result, Settings};

struct Inspection(Rc<Scope>);

impl Scope {
    pub fn inspector(&self) -> Rc<dyn Inspector> {
        Rc::new(Inspection(self.shared()))
    }
}

impl Inspector for Inspection {
    fn settings(&self) -> Rc<Settings> {
        self.0.settings()
    }

    fn current(&self) -> Result<Rc<Database>> {
        self.0.own_database()
    }

    fn database(&self, name: &str) -> Result<Option<Rc<Database>>> {
        self.0.database_named(name)
    }

    fn databases(&self) -> Result<Vec<(i32, String, CollationName)>> {
        let items = self.0.state.platform.databases()?;
        Ok(items.into_iter().map(|item| (database_id(&item), item.name, item.collation)).collect())
    }

    /// A name that no statement could use here names nothing.
    fn find(&self, name: &ObjectName) -> Result<Option<(Rc<Database>, Rc<Object>)>> {
        match self.0.find(name) {
            Err(error) if error.fault.is_none() => Ok(None),
            found => Ok(found?.map(|it| (it.database, it.object))),
        }
    }

    fn columns(&self, database: &Rc<Database>, object: &Rc<Object>) -> Result<Vec<Column>> {
        let found = Found { database: database.clone(), object: object.clone() };
        match &object.kind {
            ObjectKind::Table(table) | ObjectKind::TableType(table) => Ok(table.columns.clone()),
            ObjectKind::OpenTable => Ok(self.0.state.open_table(&found)?.1),
            ObjectKind::Module(module)
                if module.columns.is_empty()
                    && matches!(module.kind, ModuleKind::View | ModuleKind::InlineFunction) =>
            {
                match self.0.bind_columns(&found) {
                    Err(error) if error.fault.is_none() => Ok(Vec::new()),
                    columns => columns,
                }
            }
            ObjectKind::Module(module) => Ok(module.columns.clone()),
            _ => Ok(Vec::new()),
        }
    }

    fn count_rows(&self, _: &Rc<Database>, object: &Rc<Object>) -> Result<Option<u64>> {
        object.table().map(|table| Ok(self.0.state.access()?.count_rows(table.id)?)).transpose()
    }

    fn last_identity(&self, database: &Database, table: &Table) -> Result<Option<i64>> {
        self.0.state.last_identity(database, table)
    }

    fn next_number(&self, database: &Database, counter: &str) -> Result<i64> {
        Ok(self.0.state.access()?.reserve(&database.space, counter, 0)?)
    }

    fn session(&self) -> SessionFacts {
        let state = &self.0.state;
        let isolation = match state.options.borrow().isolation {
            _ if self.0.edition() != Edition::SqlDatabase => 5,
            Isolation::ReadCommitted => 2,
            Isolation::RepeatableRead => 3,
            Isolation::Serializable => 4,
            Isolation::Snapshot => 5,
        };
        let (host, program) = (state.client.host_name.clone(), state.client.application.clone());
        let open_transactions = state.transaction.count.get().into();
        SessionFacts { id: state.id.into(), host, program, isolation, open_transactions }
    }

    fn describe(&self, batch: &str, parameters: &str) -> Result<Vec<Column>> {
        Ok(self.0.describe_text(batch, parameters, true)?.into_iter().next().unwrap_or_default())
    }

    fn login(&self) -> String {
        self.0.state.login.name.clone()
    }

    fn user(&self) -> String {
        let state = &self.0.state;
        let named = self.0.own_database().ok().and_then(|database| Some(state.user(&database)?.name.clone()));
        named.unwrap_or_else(|| if state.has_control.get() { "dbo".into() } else { state.login.name.clone() })
    }

    fn has_permission(&self, database: &Database, on: Securable, permission: &str) -> bool {
        self.0.state.may(database, on, &permission.to_uppercase())
    }
}
