//! Creating and altering views, procedures, functions and triggers.

use super::{cannot_find, kind_of};
use crate::compile;
use crate::names::{Found, invalid_object, is_temporary, name_lock, numbered};
use crate::scope::Scope;
use std::rc::Rc;
use tsql_catalog::{Database, Module, ModuleKind, Object, ObjectKind, Parameter};
use tsql_syntax::Role;
use tsql_syntax::ast::{self, ModuleBody, ModuleVerb, ObjectName, QueryBody, SelectItem};
use tsql_values::{Result, SqlError};

/// Each says that an object, a column, a function or a database is not there.
const OF_MISSING: [i32; 6] = [207, 208, 911, 4104, 4121, 5313];

impl Scope {
    pub(super) fn define_module(&self, written: &ast::Module) -> Result<()> {
        let created = self.create_or_alter(written);
        created.map_err(|mut error| {
            error.message.procedure.get_or_insert_with(|| written.name.name.clone());
            error
        })
    }

    fn create_or_alter(&self, written: &ast::Module) -> Result<()> {
        check_options(written)?;
        let declarations = compile::check_module(written)?;
        self.helper([]).declare(&declarations)?;
        let (name, what, table) = self.identify(written)?;
        let existing = if written.verb == ModuleVerb::Create { None } else { self.existing_module(&name)? };
        let (database, object) = match &existing {
            Some(found) => (found.database.clone(), (*found.object).clone()),
            None if written.verb == ModuleVerb::Alter => return Err(invalid_object(&written.name)),
            None => self.place(&name, what)?,
        };
        let module = self.module_of(&database, &object, written, table.as_ref())?;
        if let Some(found) = &existing {
            self.check_replaceable(found, &module, &written.name)?;
        }
        let object = Object { kind: ObjectKind::Module(module), ..object };
        let object = self.with_columns(&database, object)?;
        if written.options.iter().any(|it| it == "SCHEMABINDING") {
            self.check_bindable(written, &database, &object)?;
        }
        match existing {
            Some(found) => self.replace_object(&found, object),
            None => self.add_object(&database, object),
        }
        .map(drop)
    }

    /// Its full name, the permission that creates it, and a trigger's table.
    fn identify(&self, written: &ast::Module) -> Result<(ObjectName, &'static str, Option<Found>)> {
        let mut name = written.name.clone();
        let what = match &written.body {
            ModuleBody::Procedure(_) => "PROCEDURE",
            ModuleBody::View { .. } if is_temporary(&name) => {
                return Err(
                    SqlError::new(4103, format!("\"{name}\": Temporary views are not allowed.")).with_severity(15)
                );
            }
            _ if is_temporary(&name) => {
                return Err(SqlError::new(1093, "Creation of temporary functions is not allowed."));
            }
            ModuleBody::View { .. } => "VIEW",
            ModuleBody::Trigger { is_instead: true, .. } => return Err(SqlError::unsupported("An INSTEAD OF trigger")),
            ModuleBody::Trigger { table, .. } => {
                let found = self.find_to_alter(table)?.filter(|it| it.object.table().is_some() && !is_temporary(table));
                let text = format!("The object '{table}' does not exist or is invalid for this operation.");
                let found = found.ok_or_else(|| SqlError::new(8197, text))?;
                if !found
                    .database
                    .collation
                    .is_same(name.schema.get_or_insert(found.object.schema.clone()), &found.object.schema)
                {
                    let text = format!(
                        "Cannot create trigger '{name}' because its schema is different from the schema of the target table or view."
                    );
                    return Err(SqlError::new(2103, text).with_severity(15));
                }
                return Ok((name, "PROCEDURE", Some(found)));
            }
            _ => "FUNCTION",
        };
        Ok((name, what, None))
    }

    /// The name is locked even if nothing has it, so two who `CREATE OR ALTER` it take turns.
    fn existing_module(&self, name: &ObjectName) -> Result<Option<Found>> {
        let database = self.own_database()?;
        let schema = name.schema.clone().unwrap_or_else(|| self.default_schema(&database));
        self.state.lock(&database.space, &name_lock(&database, &schema, &name.name), true)?;
        match self.find(&ObjectName { schema: Some(schema), ..name.clone() })? {
            Some(found) if !self.may_alter(&found) => {
                let kind = kind_of(&found.object);
                let text = format!(
                    "Cannot alter the {kind} '{name}', because it does not exist or you do not have permission."
                );
                Err(SqlError::new(3701, text).with_severity(14))
            }
            found => Ok(found),
        }
    }

    fn check_replaceable(&self, found: &Found, new: &Module, name: &ObjectName) -> Result<()> {
        match found.object.module().map(|it| (&it.kind, &new.kind)) {
            Some((ModuleKind::Trigger { table: a, .. }, ModuleKind::Trigger { table: b, .. })) if a != b => {
                let text =
                    format!("Cannot alter trigger '{name}' because this trigger does not belong to this object.");
                return Err(SqlError::new(2110, text).with_severity(15));
            }
            Some((old, new)) if std::mem::discriminant(old) == std::mem::discriminant(new) => {}
            _ => {
                let text = format!("Cannot perform alter on '{name}' because it is an incompatible object type.");
                return Err(SqlError::new(2010, text));
            }
        }
        let text = |user| format!("Cannot ALTER '{name}' because it is being referenced by object '{user}'.");
        self.bound_dependent(found)?.map_or(Ok(()), |user| Err(SqlError::new(3729, text(user))))
    }

    fn module_of(
        &self,
        database: &Database,
        object: &Object,
        written: &ast::Module,
        table: Option<&Found>,
    ) -> Result<Module> {
        let mut columns = Vec::new();
        let kind = match &written.body {
            ModuleBody::View { .. } => ModuleKind::View,
            ModuleBody::Procedure(_) => ModuleKind::Procedure,
            ModuleBody::ScalarFunction { returns, .. } => ModuleKind::ScalarFunction(self.scalar_type(returns, 1)?),
            ModuleBody::InlineFunction(_) => ModuleKind::InlineFunction,
            ModuleBody::TableFunction { table, .. } => {
                columns = self.build_table(database, object, table)?.columns;
                ModuleKind::TableFunction
            }
            ModuleBody::Trigger { events, .. } => ModuleKind::Trigger {
                table: table.map_or(0, |it| it.object.id),
                events: events.clone(),
                is_enabled: true,
            },
        };
        let parameters = (1..).zip(&written.parameters).map(|(number, it)| self.parameter(it, number, &kind));
        Ok(Module {
            parameters: parameters.collect::<Result<_>>()?,
            kind,
            text: written.text.clone(),
            columns,
            is_schema_bound: written.options.iter().any(|it| it == "SCHEMABINDING"),
            quoted_identifiers: self.state.options.borrow().quoted_identifiers,
        })
    }

    fn parameter(&self, written: &ast::Parameter, number: usize, kind: &ModuleKind) -> Result<Parameter> {
        let name = &written.name;
        let data_type = self.resolve_type(&written.data_type, 1).map_err(|it| numbered(it, number))?.scalar();
        let (number, text) = match (data_type, written.is_read_only) {
            _ if written.is_output && *kind != ModuleKind::Procedure => (
                181,
                "Cannot use the OUTPUT option in a DECLARE, CREATE AGGREGATE or CREATE FUNCTION statement.".into(),
            ),
            (None, false) => {
                (352, format!("The table-valued parameter \"{name}\" must be declared with the READONLY option."))
            }
            (Some(_), true) => (
                346,
                format!(
                    "The parameter \"{name}\" can not be declared READONLY since it is not a table-valued parameter."
                ),
            ),
            _ => return Ok(Parameter { name: name.clone(), data_type, is_output: written.is_output }),
        };
        Err(SqlError::new(number, text).with_severity(15))
    }

    /// Binds a view or an inline function.
    fn with_columns(&self, database: &Rc<Database>, mut object: Object) -> Result<Object> {
        let ObjectKind::Module(module) = &mut object.kind else { return Ok(object) };
        if !matches!(module.kind, ModuleKind::View | ModuleKind::InlineFunction) {
            return Ok(object);
        }
        module.columns.clear();
        let found = Found { database: database.clone(), object: Rc::new(object.clone()) };
        let columns = match self.bind_columns(&found) {
            Err(error) if self.state.defers_binding.get() && OF_MISSING.contains(&error.number()) => {
                let text = format!("'{}' is bound when it is used, because it cannot be now: {error}", found.label());
                self.state.inform(error.number(), text)?;
                Vec::new()
            }
            columns => columns?,
        };
        if let ObjectKind::Module(module) = &mut object.kind {
            module.columns = columns;
        }
        Ok(object)
    }

    fn check_bindable(&self, written: &ast::Module, database: &Rc<Database>, object: &Object) -> Result<()> {
        if let ModuleBody::View { query, .. } | ModuleBody::InlineFunction(query) = &written.body
            && let QueryBody::Select(select) = &query.body
            && select.items.iter().any(|it| matches!(it, SelectItem::Star(_)))
        {
            return Err(SqlError::new(1054, "Syntax '*' is not allowed in schema-bound objects.").with_severity(15));
        }
        let parsed =
            self.state.modules.parsed(&Found { database: database.clone(), object: Rc::new(object.clone()) })?;
        let mut tables = parsed.used.iter().filter(|it| it.role != Role::Called).map(|it| &it.name);
        let Some(name) = tables.find(|it| it.database.is_some() || it.schema.is_none()) else { return Ok(()) };
        let text = format!(
            "Cannot schema bind {} '{}' because name '{name}' is invalid for schema binding. Names must be in \
             two-part format and an object cannot reference itself.",
            kind_of(object),
            written.name
        );
        Err(SqlError::new(4512, text))
    }

    pub fn refresh_module(&self, written: &str) -> Result<()> {
        let found = tsql_syntax::parse_name(written).map(|it| self.find_to_alter(&it)).transpose()?.flatten();
        let text = format!("Could not find object '{written}' or you do not have permission.");
        let found = found.filter(|it| it.object.module().is_some()).ok_or_else(|| SqlError::new(15_165, text))?;
        self.replace_object(&found, self.with_columns(&found.database, (*found.object).clone())?).map(drop)
    }

    pub(super) fn switch_triggers(&self, names: &[ObjectName], table: &ObjectName, enables: bool) -> Result<()> {
        let found = self.find_to_alter(table)?.ok_or_else(|| cannot_find(1088, table))?;
        let triggers: Vec<_> = found.database.triggers(found.object.id).collect();
        let is_named =
            |trigger: &Object, name: &ObjectName| found.database.collation.is_same(&trigger.name, &name.name);
        if let Some(missing) = names.iter().find(|name| !triggers.iter().any(|it| is_named(it, name))) {
            return Err(cannot_find(1088, missing));
        }
        for trigger in triggers.into_iter().filter(|it| names.is_empty() || names.iter().any(|name| is_named(it, name)))
        {
            let mut switched = (**trigger).clone();
            if let ObjectKind::Module(Module { kind: ModuleKind::Trigger { is_enabled, .. }, .. }) = &mut switched.kind
            {
                *is_enabled = enables;
            }
            self.store_object(&found.database, switched)?;
        }
        Ok(())
    }
}

fn check_options(written: &ast::Module) -> Result<()> {
    for option in &written.options {
        match option.as_str() {
            "EXECUTE AS CALLER" => {}
            it if it.starts_with("EXECUTE AS") => return Err(SqlError::refused(it)),
            it @ ("ENCRYPTION" | "NATIVE_COMPILATION") => return Err(SqlError::unsupported(format_args!("WITH {it}"))),
            _ => {}
        }
    }
    Ok(())
}
