//! `DROP`, of anything that a schema holds.

use super::{kind_of, names_of};
use crate::edition;
use crate::names::{Found, is_temporary};
use crate::scope::Scope;
use tsql_catalog::{Database, Edition, Entry, ObjectKind, Securable};
use tsql_syntax::ast::ObjectName;
use tsql_values::{Result, SqlError};

pub fn not_droppable(kind: &str, name: impl std::fmt::Display, if_exists: bool) -> Result<()> {
    let text = format!("Cannot drop the {kind} '{name}', because it does not exist or you do not have permission.");
    if if_exists { Ok(()) } else { Err(SqlError::new(if kind == "type" { 218 } else { 3701 }, text).with_severity(11)) }
}

impl Scope {
    pub(super) fn drop_named(&self, kind: &str, name: &ObjectName, if_exists: bool) -> Result<()> {
        let look = || match kind {
            "type" => self.find_type(name.schema.as_deref(), &name.name),
            _ => self.find(name),
        };
        match kind {
            "schema" => return self.drop_schema(&name.name, if_exists),
            "user" | "role" => return self.drop_principal(kind, &name.name, if_exists),
            _ if look()?.is_some_and(|it| !self.may_drop(&it)) => return not_droppable(kind, name, false),
            _ => {}
        }
        let Some(found) = (if kind == "type" { look() } else { self.find_locked(name, true) })? else {
            return not_droppable(kind, name, if_exists);
        };
        let (actual, statement) = (kind_of(&found.object), kind.to_uppercase());
        if actual != kind {
            let text = format!(
                "Cannot use DROP {statement} with '{name}' because '{name}' is a {actual}. Use DROP {}.",
                actual.to_uppercase()
            );
            return Err(SqlError::new(3705, text));
        }
        if kind == "table" && found.database.edition == Edition::Endpoint && !is_temporary(name) {
            return Err(edition::table_in_endpoint("Drop"));
        }
        if found.database.referring(found.object.id).any(|it| it.id != found.object.id) {
            let text = format!("Could not drop object '{name}' because it is referenced by a FOREIGN KEY constraint.");
            return Err(SqlError::new(3726, text));
        }
        if let Some(user) = self.bound_dependent(&found)? {
            let text = format!("Cannot DROP {statement} '{name}' because it is being referenced by object '{user}'.");
            return Err(SqlError::new(3729, text));
        }
        if let Some(user) = self.user_of_type(&found)? {
            let text = format!(
                "Cannot drop type '{name}' because it is being referenced by object '{user}'. There may be other \
                 objects that reference this type."
            );
            return Err(SqlError::new(3732, text));
        }
        self.drop_object(&found)
    }

    fn may_drop(&self, found: &Found) -> bool {
        let Found { database, object } = found;
        self.state.may(database, Securable::Object(object.id), "CONTROL")
            || database
                .schema(&object.schema)
                .is_some_and(|it| self.state.may(database, Securable::Schema(it.id), "ALTER"))
    }

    fn user_of_type(&self, found: &Found) -> Result<Option<String>> {
        let is_it = |name: &str| found.database.collation.is_same(name, &found.object.name);
        for object in found.database.objects.values().filter(|_| found.object.is_type()) {
            let is_user = match &object.kind {
                ObjectKind::Table(table) | ObjectKind::TableType(table) => {
                    table.columns.iter().any(|it| it.alias_type.as_deref().is_some_and(is_it))
                }
                ObjectKind::Module(module) if !module.parameters.is_empty() => {
                    let parsed = self
                        .state
                        .modules
                        .parsed(&Found { database: found.database.clone(), object: object.clone() })?;
                    parsed.syntax.parameters.iter().any(|it| is_it(&it.data_type.name))
                }
                _ => false,
            };
            if is_user {
                return Ok(Some(object.name.clone()));
            }
        }
        Ok(None)
    }

    fn drop_object(&self, found: &Found) -> Result<()> {
        let Found { database, object } = found;
        for trigger in database.triggers(object.id) {
            self.drop_object(&Found { database: database.clone(), object: trigger.clone() })?;
        }
        names_of(object).try_for_each(|name| self.release(database, object, name))?;
        let constraints = object.table().map_or(&[][..], |it| &it.constraints);
        let is_gone = |id| id == object.id || constraints.iter().any(|it| it.id == id);
        self.forget(database, |on, _| matches!(on, Securable::Object(id) if is_gone(id)))?;
        if let Some(table) = object.table() {
            self.state.drop_stored(&database.space, table)?;
        }
        self.state.erase(database, &Entry::Object(object.clone()))
    }

    /// Removes the permissions and properties of what is gone. It is asked of a securable and a part of it.
    pub(super) fn forget(&self, database: &Database, is_gone: impl Fn(Securable, u32) -> bool) -> Result<()> {
        let permissions = database.permissions.iter().filter(|it| is_gone(it.on, 0)).cloned().map(Entry::Permission);
        let properties = database.properties.iter().filter(|it| is_gone(it.on, it.part)).cloned().map(Entry::Property);
        permissions.chain(properties).try_for_each(|it| self.state.erase(database, &it))
    }
}
