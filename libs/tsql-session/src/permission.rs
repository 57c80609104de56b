//! Who may do what.
//!
//! A Contributor of the workspace may do anything. A Viewer reads, unless that is denied, and does what else has been
//! granted to it, to its groups or to their roles.

use crate::names::Found;
use crate::scope::Scope;
use crate::state::State;
use relational::store::Space;
use tsql_catalog::{Database, PUBLIC, Principal, Securable};
use tsql_values::{Result, SqlError};

const DATA_CHANGES: [&str; 3] = ["INSERT", "UPDATE", "DELETE"];

impl State {
    pub fn user<'a>(&self, database: &'a Database) -> Option<&'a Principal> {
        let is_login = |name: &str| [&self.login.name, &self.login.id].iter().any(|it| it.eq_ignore_ascii_case(name));
        database.principals.iter().find(|it| matches!(it.kind, 'E' | 'X') && is_login(&it.name))
    }

    /// The login's user and groups, and every role that they are in.
    fn identities<'a>(&self, database: &'a Database) -> Vec<&'a Principal> {
        let is_group = |it: &Principal| {
            matches!(it.kind, 'E' | 'X') && self.login.groups.iter().any(|name| name.eq_ignore_ascii_case(&it.name))
        };
        let direct = database.principals.iter().filter(|it| it.id == PUBLIC || is_group(it));
        let mut found: Vec<_> = direct.chain(self.user(database)).collect();
        let mut next = 0;
        while let Some(member) = found.get(next).copied() {
            for role in database.principals.iter().filter(|it| member.roles.contains(&it.id)) {
                if !found.iter().any(|it| it.id == role.id) {
                    found.push(role);
                }
            }
            next += 1;
        }
        found
    }

    pub fn may(&self, database: &Database, on: Securable, permission: &str) -> bool {
        self.decide(database, on, permission, false)
    }

    pub fn may_grant(&self, database: &Database, on: Securable, permission: &str) -> bool {
        self.decide(database, on, permission, true)
    }

    fn decide(&self, database: &Database, on: Securable, permission: &str, is_to_grant: bool) -> bool {
        if self.has_control.get() || !matches!(database.space, Space::Item(_)) {
            return true;
        }
        let identities = self.identities(database);
        let is_me = |id: i32| identities.iter().any(|it| it.id == id);
        let is_in = |role: &str| identities.iter().any(|it| it.kind == 'R' && it.name == role);
        if database.permissions.iter().any(|it| it.state == 'D' && it.name == "CONNECT" && is_me(it.grantee)) {
            return false;
        }
        let schema = match on {
            Securable::Object(id) => database.objects.get(&id).and_then(|it| database.schema(&it.schema)),
            Securable::Schema(id) => database.schemas.iter().find(|it| it.id == id),
            Securable::Database => None,
        };
        if schema.is_some_and(|it| is_me(it.owner)) {
            return true;
        }
        let covers = |it: Securable| {
            it == on || it == Securable::Database || schema.is_some_and(|schema| it == Securable::Schema(schema.id))
        };
        let implies = |name: &str, at: Securable| {
            let is_definition = permission.starts_with("CREATE ") || permission.starts_with("ALTER");
            name == permission
                || name == "CONTROL"
                || (name == "ALTER" && at == Securable::Database && is_definition)
                || (name == "ALTER ANY SCHEMA"
                    && (permission == "CREATE SCHEMA" || permission == "ALTER" && schema.is_some()))
        };
        let has = |is_wanted: &dyn Fn(char, &str) -> bool| {
            let mut relevant = database.permissions.iter().filter(|it| is_me(it.grantee) && covers(it.on));
            relevant.any(|it| implies(&it.name, it.on) && is_wanted(it.state, &it.name))
        };
        let is_change = DATA_CHANGES.contains(&permission);
        if has(&|state, _| state == 'D')
            || (permission == "SELECT" && is_in("db_denydatareader"))
            || (is_change && is_in("db_denydatawriter"))
        {
            return false;
        }
        if is_in("db_owner") {
            return true;
        }
        if is_to_grant {
            return is_in("db_securityadmin") || has(&|state, name| state == 'W' || name == "CONTROL");
        }
        has(&|_, _| true)
            || match permission {
                "SELECT" | "CONNECT" | "VIEW DEFINITION" => true,
                "ALTER ANY USER" => is_in("db_accessadmin"),
                "ALTER ANY ROLE" | "CREATE ROLE" => is_in("db_securityadmin"),
                "ALTER" => on != Securable::Database && is_in("db_ddladmin"),
                "REFERENCES" => is_in("db_ddladmin"),
                _ if is_change => is_in("db_datawriter"),
                _ => permission.starts_with("CREATE ") && is_in("db_ddladmin"),
            }
    }
}

impl Scope {
    /// What a module does to an object of its own owner is not checked.
    pub fn require(&self, found: &Found, permission: &str) -> Result<()> {
        let Found { database, object } = found;
        if self.state.may(database, Securable::Object(object.id), permission) {
            return Ok(());
        }
        let owner = |schema: &str| database.schema(schema).map(|it| it.owner);
        let is_chained =
            |it: &Found| it.database.space == database.space && owner(&it.object.schema) == owner(&object.schema);
        if self.module.as_ref().is_some_and(is_chained) {
            return Ok(());
        }
        let text = format!(
            "The {permission} permission was denied on the object '{}', database '{}', schema '{}'.",
            object.name, database.name, object.schema
        );
        Err(SqlError::new(229, text).with_severity(14))
    }

    pub fn require_in(&self, database: &Database, permission: &str) -> Result<()> {
        if self.state.may(database, Securable::Database, permission) {
            return Ok(());
        }
        let text = format!("{permission} permission denied in database '{}'.", database.name);
        Err(SqlError::new(262, text).with_severity(14))
    }

    pub fn may_alter(&self, found: &Found) -> bool {
        self.state.may(&found.database, Securable::Object(found.object.id), "ALTER")
    }
}
