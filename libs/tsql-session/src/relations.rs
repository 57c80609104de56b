//! What a name in `FROM`, or the target of a change, stands for.

use crate::edition;
use crate::endpoint::outside_columns;
use crate::names::{Found, invalid_object, is_temporary};
use crate::options::Isolation;
use crate::scope::{Kind, Scope, fold};
use crate::transaction::doomed;
use crate::walk::{self, Mention};
use std::rc::Rc;
use tsql_catalog::{Edition, ModuleKind, ObjectKind};
use tsql_query::{Environment, Relation, View};
use tsql_syntax::Role;
use tsql_syntax::ast::{ModuleBody, ObjectName, StatementKind};
use tsql_values::{Result, SqlError};

/// Each promises that what was read stays as it is, or that the read waits for writers.
const LOCKING_HINTS: [&str; 7] =
    ["UPDLOCK", "XLOCK", "HOLDLOCK", "SERIALIZABLE", "REPEATABLEREAD", "TABLOCKX", "READCOMMITTEDLOCK"];

pub fn undeclared_table(name: &str) -> SqlError {
    let error = SqlError::new(1087, format!("Must declare the table variable \"{name}\".")).with_severity(15);
    SqlError { is_from_binding: true, ..error }
}

impl Scope {
    pub fn resolve_relation(&self, name: &ObjectName, verbs: &[&str]) -> Result<Relation> {
        let is_change = verbs.iter().any(|verb| *verb != "SELECT");
        if let Some(relation) = self.local_relation(name, is_change)? {
            return Ok(relation);
        }
        let Some((mut found, target)) = self.find_through_synonym(name)? else {
            return self.system_view(name, is_change)?.ok_or_else(|| invalid_object(name));
        };
        if is_change && self.state.transaction.is_doomed.get() {
            return Err(doomed());
        }
        verbs.iter().try_for_each(|verb| self.require(&found, verb))?;
        self.state.touch()?;
        let is_endpoint = found.database.edition == Edition::Endpoint && !is_temporary(&target);
        if is_change && is_endpoint {
            return Err(edition::read_only_table());
        }
        let isolation = self.state.options.borrow().isolation;
        let holds_reads = matches!(isolation, Isolation::RepeatableRead | Isolation::Serializable)
            && found.database.edition == Edition::SqlDatabase
            && (is_change || self.state.transaction.count.get() > 0);
        if found.object.table().is_some() && (is_change || holds_reads) {
            found = self.find_locked(&target, holds_reads)?.ok_or_else(|| invalid_object(name))?;
        }
        match &found.object.kind {
            ObjectKind::Table(_) if is_endpoint => self.mirrored(found),
            ObjectKind::Table(_) => Ok(found.relation()),
            ObjectKind::OpenTable => self.state.open_table(&found).map(|(id, columns)| Relation::Attached(id, columns)),
            ObjectKind::Module(module) => match module.kind {
                ModuleKind::View => self.view(&found, is_change),
                ModuleKind::InlineFunction | ModuleKind::TableFunction => {
                    Err(SqlError::new(216, format!("Parameters were not supplied for the function '{name}'.")))
                }
                _ => Err(invalid_object(name)),
            },
            _ => Err(invalid_object(name)),
        }
    }

    /// A table variable, offered rows, or a trigger's `inserted` and `deleted`.
    fn local_relation(&self, name: &ObjectName, is_change: bool) -> Result<Option<Relation>> {
        let is_variable = name.name.starts_with('@');
        if !name.is_bare() || !(is_variable || self.tables.borrow().contains_key(&fold(&name.name))) {
            return Ok(None);
        }
        match self.table_variable(&name.name)? {
            Some((_, true)) if is_change && is_variable => {
                let text = format!("The table-valued parameter \"{name}\" is READONLY and cannot be modified.");
                Err(SqlError::new(10700, text))
            }
            Some((_, true)) if is_change => {
                Err(SqlError::new(286, "The logical tables INSERTED and DELETED cannot be updated."))
            }
            Some((relation, _)) => Ok(Some(relation)),
            None => match self.state.offered.borrow().get(&fold(&name.name)) {
                Some(rows) => {
                    let mut columns = outside_columns(rows, self.item().collation);
                    let texts = columns.iter_mut().filter(|it| it.data_type.collation().is_some());
                    texts.for_each(|it| it.data_type = self.long_text());
                    Ok(Some(Relation::Attached(rows.id, columns)))
                }
                None => Err(undeclared_table(&name.name)),
            },
        }
    }

    fn system_view(&self, name: &ObjectName, is_change: bool) -> Result<Option<Relation>> {
        let schema = match name.schema.as_deref() {
            // `sysobjects` and its kin are older than the schema `sys`.
            None | Some("dbo") if name.name.to_lowercase().starts_with("sys") => "sys",
            Some(schema) if ["sys", "INFORMATION_SCHEMA"].iter().any(|it| it.eq_ignore_ascii_case(schema)) => schema,
            Some("queryinsights") if self.item().edition != Edition::SqlDatabase => {
                return Err(SqlError::unsupported(format_args!("The view '{name}'")));
            }
            _ => return Ok(None),
        };
        let Some(database) = self.database_of(name)? else { return Ok(None) };
        match tsql_system::view(&*self.inspector(), &database, schema, &name.name)? {
            Some(_) if is_change => Err(SqlError::new(259, "Ad hoc updates to system catalogs are not allowed.")),
            listing => Ok(listing.map(|it| Relation::Rows(it.columns, it.rows))),
        }
    }

    fn view(&self, found: &Found, is_change: bool) -> Result<Relation> {
        let parsed = self.state.modules.parsed(found)?;
        if is_change && parsed.has_option("CHECK OPTION") {
            return Err(SqlError::unsupported("A change through a view that has WITH CHECK OPTION"));
        }
        let frozen = parsed.frozen_query.as_ref().filter(|_| !is_change);
        let (Some(query), ModuleBody::View { columns, .. }) = (frozen.or(parsed.query.as_ref()), &parsed.syntax.body)
        else {
            return Err(invalid_object(&ObjectName::bare(&found.object.name)));
        };
        let environment = self.child(Kind::View, Some(found))?;
        environment.take_hinted_locks(|visit| walk::query(query, visit))?;
        let (name, query) = (found.object.name.clone(), Rc::clone(query));
        Ok(Relation::View(View { name, query, columns: columns.clone(), parameters: Vec::new(), environment }))
    }

    pub fn lock_as_hinted(&self, statement: &StatementKind) -> Result<()> {
        self.take_hinted_locks(|visit| walk::statement(statement, visit))
    }

    /// The table's exclusive lock stands in for the locks that a hint asks for. A warehouse ignores hints.
    fn take_hinted_locks<'a>(&self, walk: impl FnOnce(&mut dyn FnMut(Mention<'a>))) -> Result<()> {
        if self.edition() != Edition::SqlDatabase {
            return Ok(());
        }
        let mut hinted = Vec::new();
        walk(&mut |mention| match mention {
            Mention::Table(name, hints) if !hints.is_empty() && !name.name.starts_with('@') => {
                hinted.push((name, hints));
            }
            _ => {}
        });
        for (name, hints) in hinted {
            // No row of a system view is ever locked.
            if hints.iter().any(|it| it == "READPAST") && self.find(name)?.is_some() {
                return Err(SqlError::unsupported("The hint READPAST"));
            }
            if hints.iter().any(|it| LOCKING_HINTS.contains(&it.as_str())) {
                let timeout = self.state.options.borrow().lock_timeout;
                self.state.set_patience(if hints.iter().any(|it| it == "NOWAIT") { Some(0) } else { timeout })?;
                let locked = self.lock_tables_of(name);
                self.state.set_patience(timeout)?;
                locked?;
            }
        }
        Ok(())
    }

    fn lock_tables_of(&self, name: &ObjectName) -> Result<()> {
        let Some((found, target)) = self.find_through_synonym(name)? else { return Ok(()) };
        self.require(&found, "SELECT")?;
        self.state.touch()?;
        if found.object.module().is_none() {
            return self.find_locked(&target, true).map(drop);
        }
        let (scope, parsed) = (self.child(Kind::View, Some(&found))?, self.state.modules.parsed(&found)?);
        parsed.used.iter().filter(|it| it.role == Role::Read).try_for_each(|it| scope.lock_tables_of(&it.name))
    }
}
