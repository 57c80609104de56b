//! Schemas, the database's options, and the objects that are only names: synonyms and types.

use super::{already_there, not_there};
use crate::edition;
use crate::names::{Declared, Found};
use crate::scope::{Kind, Scope};
use std::rc::Rc;
use tsql_catalog::{DBO, Database, Edition, Entry, FIRST_FIXED_ROLE, Object, ObjectKind, Schema, Securable};
use tsql_syntax::ast::{self, Definition, ObjectName, Statement, StatementKind, TypeName};
use tsql_syntax::quote;
use tsql_values::{Result, SqlError};

fn schema_lock(database: &Database, name: &str) -> String {
    format!("schema/{}", hex::encode(database.name_key(name, "")))
}

impl Scope {
    /// Gives the database as it is then.
    pub(super) fn lock_schema(&self, database: &Database, name: &str, is_exclusive: bool) -> Result<Rc<Database>> {
        self.state.lock(&database.space, &schema_lock(database, name), is_exclusive)?;
        self.reread(database)
    }

    pub(super) fn create_schema(&self, name: &str, owner: Option<&str>, objects: &[Statement]) -> Result<()> {
        let database = self.own_database()?;
        self.require_in(&database, "CREATE SCHEMA")?;
        let database = self.lock_schema(&database, name, true)?;
        if database.schema(name).is_some() || name.eq_ignore_ascii_case("sys") {
            return Err(already_there(name));
        }
        let creator = self.state.user(&database).filter(|_| !self.state.has_control.get()).map(|it| it.id);
        let owner = match owner {
            Some(owner) => {
                let may_give = |id| Some(id) == creator || self.state.may(&database, Securable::Database, "CONTROL");
                database
                    .principal(owner)
                    .map(|it| it.id)
                    .filter(|id| may_give(*id))
                    .ok_or_else(|| not_there("find", "user", owner))?
            }
            None => creator.unwrap_or(DBO),
        };
        self.state.mark(&database.space, &schema_lock(&database, name), true)?;
        let id = self.new_id(&database, "schemas")?;
        self.state.save(&database, Entry::Schema(Schema { id, name: name.into(), owner }))?;

        // Tables come before the views that may read them, and those before the grants.
        let scope = self.sibling(Kind::Call, Some(name.into()));
        let definitions = objects
            .iter()
            .filter_map(|it| if let StatementKind::Define(kind) = &it.kind { Some((kind, it.line)) } else { None });
        let mut definitions: Vec<_> = definitions.collect();
        definitions
            .sort_by_key(|(it, _)| (matches!(***it, Definition::Permit(_)), matches!(***it, Definition::Module(_))));
        definitions.into_iter().try_for_each(|(it, line)| scope.define(it).map(drop).map_err(|error| error.at(line)))
    }

    pub(super) fn drop_schema(&self, name: &str, if_exists: bool) -> Result<()> {
        let database = self.lock_schema(&*self.own_database()?, name, true)?;
        let Some(schema) = database.schema(name) else {
            return if if_exists { Ok(()) } else { Err(not_there("drop", "schema", name)) };
        };
        if !self.state.may(&database, Securable::Schema(schema.id), "ALTER") {
            return Err(not_there("drop", "schema", name));
        }
        if schema.id < 5 || (FIRST_FIXED_ROLE..FIRST_FIXED_ROLE + 16).contains(&schema.id) {
            return Err(SqlError::new(15_150, format!("Cannot drop the schema '{name}'.")));
        }
        if let Some(object) = database.objects.values().find(|it| it.schema == schema.name) {
            let text =
                format!("Cannot drop schema '{name}' because it is being referenced by object '{}'.", object.name);
            return Err(SqlError::new(3729, text));
        }
        self.forget(&database, |on, _| on == Securable::Schema(schema.id))?;
        self.state.mark(&database.space, &schema_lock(&database, name), false)?;
        self.state.erase(&database, &Entry::Schema(schema.clone()))
    }

    /// What was granted on the object is lost, as it is in SQL Server.
    pub(super) fn transfer(&self, to: &str, name: &ObjectName) -> Result<()> {
        let database = self.lock_schema(&*self.own_database()?, to, false)?;
        let schema = database.schema(to).filter(|it| self.state.may(&database, Securable::Schema(it.id), "ALTER"));
        let schema = schema.ok_or_else(|| not_there("alter", "schema", to))?.name.clone();
        let found = self.find_to_alter(name)?.or(self.find_type(name.schema.as_deref(), &name.name)?);
        let is_movable = |it: &Found| {
            it.database.space == database.space && self.state.may(&database, Securable::Object(it.object.id), "CONTROL")
        };
        let found = found.filter(is_movable).ok_or_else(|| not_there("find", "object", &name.name))?;
        if database.edition == Edition::Endpoint && found.object.module().is_none() {
            return Err(edition::table_in_endpoint("Alter"));
        }
        if super::kind_of(&found.object) == "trigger" {
            return Err(SqlError::new(15_347, "Cannot transfer an object that is owned by a parent object."));
        }
        if self.bound_dependent(&found)?.is_some() {
            return Err(SqlError::new(15_348, "Cannot transfer a schemabound object."));
        }
        for object in found.database.triggers(found.object.id).chain([&found.object]) {
            let old = Found { database: found.database.clone(), object: object.clone() };
            let moved = self.replace_object(&old, Object { schema: schema.clone(), ..(**object).clone() });
            moved.map_err(|error| match error.number() {
                2714 => SqlError::new(15_530, format!("The object with name \"{}\" already exists.", object.name)),
                _ => error,
            })?;
        }
        let mut granted = found.database.permissions.iter().filter(|it| it.on == Securable::Object(found.object.id));
        granted.try_for_each(|it| self.state.erase(&database, &Entry::Permission(it.clone())))
    }

    /// It takes the options that are so already, and those that change no result.
    pub(super) fn alter_database(&self, name: Option<&str>, settings: &[(String, String)]) -> Result<()> {
        let database = self.own_database()?;
        let is_own = name
            .map(|it| self.item_named(it))
            .transpose()?
            .is_none_or(|it| it.is_some_and(|it| it.id == self.item().id));
        if !is_own || !self.state.may(&database, Securable::Database, "ALTER") {
            let text = format!(
                "User does not have permission to alter database '{}', the database does not exist, or the database \
                 is not in a state that allows access checks.",
                name.unwrap_or(&database.name)
            );
            return Err(SqlError::new(5011, text).with_severity(14));
        }
        for (setting, value) in settings {
            match (setting.as_str(), value.to_uppercase().as_str()) {
                ("COLLATE", _) => return Err(SqlError::refused("Changing the collation of a database")),
                ("READ_COMMITTED_SNAPSHOT" | "ALLOW_SNAPSHOT_ISOLATION" | "ANSI_NULLS" | "ANSI_PADDING", "ON")
                | ("ANSI_WARNINGS" | "ARITHABORT" | "CONCAT_NULL_YIELDS_NULL" | "QUOTED_IDENTIFIER", "ON")
                | ("RECURSIVE_TRIGGERS" | "NUMERIC_ROUNDABORT", "OFF")
                | ("COMPATIBILITY_LEVEL", "160" | "170")
                | ("DATA_LAKE_LOG_PUBLISHING", "AUTO")
                | ("VORDER" | "RESULT_SET_CACHING" | "QUERY_STORE" | "PROACTIVE_STATISTICS_REFRESH", _) => {}
                (setting, _) if setting.starts_with("AUTO") => {}
                (setting, value) => {
                    return Err(SqlError::unsupported(format_args!("ALTER DATABASE SET {setting} {value}")));
                }
            }
        }
        Ok(())
    }

    pub(super) fn create_synonym(&self, name: &ObjectName, target: &ObjectName) -> Result<()> {
        let (database, object) = self.place(name, "SYNONYM")?;
        let qualifiers = [&target.server, &target.database, &target.schema].into_iter().skip_while(|it| it.is_none());
        let parts: Vec<_> =
            qualifiers.map(|it| it.as_deref().map(quote).unwrap_or_default()).chain([quote(&target.name)]).collect();
        self.add_object(&database, Object { kind: ObjectKind::Synonym(parts.join(".")), ..object }).map(drop)
    }

    pub(super) fn create_alias(&self, name: &ObjectName, base: &TypeName, is_nullable: bool) -> Result<()> {
        let Ok(Declared::BuiltIn(base)) = self.resolve_type(base, 1) else {
            let text = format!("The base type \"{}\" is not a valid base type for the alias data type.", base.name);
            return Err(SqlError::new(222, text));
        };
        let (database, object) = self.place(name, "TYPE")?;
        self.add_object(&database, Object { kind: ObjectKind::AliasType { base, is_nullable }, ..object }).map(drop)
    }

    pub(super) fn create_table_type(&self, name: &ObjectName, definition: &ast::TableDefinition) -> Result<()> {
        let (database, object) = self.place(name, "TYPE")?;
        let table = self.build_table(&database, &object, definition)?;
        self.add_object(&database, Object { kind: ObjectKind::TableType(table), ..object }).map(drop)
    }
}
