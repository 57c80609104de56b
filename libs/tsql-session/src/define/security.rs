//! Users, roles, and `GRANT`, `DENY` and `REVOKE`.

use super::{kind_of, not_there};
use crate::scope::Scope;
use std::rc::Rc;
use tsql_catalog::{
    Database, Edition, Entry, FIRST_FIXED_ROLE, ModuleKind, Object, PUBLIC, Permission, Principal, Securable,
};
use tsql_syntax::ast::Permit;
use tsql_values::{Result, SqlError};

fn principal_lock(name: &str) -> String {
    format!("principal/{}", name.to_lowercase())
}

fn is_built_in(principal: &Principal) -> bool {
    principal.id < 5 || (FIRST_FIXED_ROLE..FIRST_FIXED_ROLE + 16).contains(&principal.id)
}

fn no_permission() -> SqlError {
    SqlError::new(15_247, "User does not have permission to perform this action.")
}

fn blank(name: &str, kind: char) -> Principal {
    let default_schema = (kind != 'R').then(|| "dbo".into());
    Principal { id: 0, name: name.into(), kind, sid: None, default_schema, roles: Vec::new() }
}

impl Scope {
    fn lock_principal(&self, name: &str) -> Result<Rc<Database>> {
        self.state.lock(&self.own_database()?.space, &principal_lock(name), true)?;
        self.own_database()
    }

    fn add_principal(&self, principal: Principal) -> Result<Principal> {
        let (database, name) = (self.lock_principal(&principal.name)?, &principal.name);
        if database.principal(name).is_some() {
            return Err(SqlError::new(
                15_023,
                format!("User, group, or role '{name}' already exists in the current database."),
            ));
        }
        self.state.mark(&database.space, &principal_lock(name), true)?;
        let principal = Principal { id: self.new_id(&database, "principals")?, ..principal };
        self.state.save(&database, Entry::Principal(principal.clone())).map(|()| principal)
    }

    /// A warehouse makes a user for whoever is first named in a grant.
    fn grantee(&self, name: &str, verb: &str, kind: &str) -> Result<Principal> {
        let database = self.lock_principal(name)?;
        match database.principal(name) {
            Some(principal) => Ok(principal.clone()),
            None if database.edition != Edition::SqlDatabase => self.add_principal(blank(name, 'E')),
            None => Err(not_there(verb, kind, name)),
        }
    }

    fn require_any(&self, permissions: &[&str]) -> Result<()> {
        let database = self.own_database()?;
        permissions
            .iter()
            .any(|it| self.state.may(&database, Securable::Database, it))
            .then_some(())
            .ok_or_else(no_permission)
    }

    pub(super) fn create_user(&self, name: &str, options: &[(String, String)]) -> Result<()> {
        self.require_any(&["ALTER ANY USER"])?;
        let mut user = blank(name, 'E');
        for (option, value) in options {
            match option.as_str() {
                "DEFAULT_SCHEMA" => user.default_schema = Some(value.clone()),
                "SID" => user.sid = hex::decode(value.trim_start_matches("0x").trim_start_matches("0X")).ok(),
                "TYPE" if value.eq_ignore_ascii_case("X") => user.kind = 'X',
                "WITHOUT LOGIN" => user.kind = 'S',
                "TYPE" | "FROM EXTERNAL PROVIDER" | "OBJECT_ID" => {}
                other => return Err(SqlError::unsupported(format_args!("CREATE USER with {other}"))),
            }
        }
        self.add_principal(user).map(drop)
    }

    pub(super) fn create_role(&self, name: &str, owner: Option<&str>) -> Result<()> {
        self.require_any(&["CREATE ROLE", "ALTER ANY ROLE"])?;
        let database = self.own_database()?;
        match owner.filter(|it| database.principal(it).is_none()) {
            Some(owner) => Err(not_there("find", "user", owner)),
            None => self.add_principal(blank(name, 'R')).map(drop),
        }
    }

    pub(super) fn alter_role(&self, name: &str, is_added: bool, member: &str) -> Result<()> {
        let database = self.lock_principal(name)?;
        let may_alter = |role: &Principal| {
            self.state.may(&database, Securable::Database, if is_built_in(role) { "CONTROL" } else { "ALTER ANY ROLE" })
        };
        let role = database.principal(name).filter(|it| it.kind == 'R' && it.id != PUBLIC && may_alter(it));
        let role = role.ok_or_else(|| not_there("alter", "role", name))?;
        let mut member = self.grantee(member, if is_added { "add" } else { "drop" }, "principal")?;
        if is_built_in(&member) {
            return Err(SqlError::new(15_405, format!("Cannot use the special principal '{}'.", member.name)));
        }
        if member.id == role.id {
            return Err(SqlError::new(15_413, "Cannot make a role a member of itself."));
        }
        member.roles.retain(|it| *it != role.id);
        member.roles.extend(is_added.then_some(role.id));
        self.state.save(&database, Entry::Principal(member))
    }

    pub(super) fn drop_principal(&self, kind: &str, name: &str, if_exists: bool) -> Result<()> {
        let (database, is_role) = (self.lock_principal(name)?, kind == "role");
        let Some(principal) = database.principal(name).filter(|it| (it.kind == 'R') == is_role) else {
            return if if_exists { Ok(()) } else { Err(not_there("drop", kind, name)) };
        };
        self.require_any(&[if is_role { "ALTER ANY ROLE" } else { "ALTER ANY USER" }])
            .map_err(|_| not_there("drop", kind, name))?;
        if is_built_in(principal) {
            return Err(SqlError::new(15_150, format!("Cannot drop the {kind} '{name}'.")));
        }
        if database.schemas.iter().any(|it| it.owner == principal.id) {
            return Err(SqlError::new(
                15_138,
                "The database principal owns a schema in the database, and cannot be dropped.",
            ));
        }
        if database.principals.iter().any(|it| it.roles.contains(&principal.id)) {
            return Err(SqlError::new(15_144, "The role has members. It must be empty before it can be dropped."));
        }
        self.state.mark(&database.space, &principal_lock(name), false)?;
        let granted =
            database.permissions.iter().filter(|it| it.grantee == principal.id).cloned().map(Entry::Permission);
        granted.chain([Entry::Principal(principal.clone())]).try_for_each(|it| self.state.erase(&database, &it))
    }

    pub(super) fn permit(&self, permit: &Permit) -> Result<()> {
        let (database, on, object) = self.securable(permit)?;
        for (permission, columns) in &permit.permissions {
            let permission = if permission == "EXEC" { "EXECUTE" } else { permission };
            if !columns.is_empty() || permission.starts_with("ALL") {
                let what = if columns.is_empty() { "ALL" } else { "of a permission on columns" };
                return Err(SqlError::unsupported(format_args!("{} {what}", permit.verb)));
            }
            if object.as_ref().is_some_and(|it| !applies(permission, it)) {
                let text = format!("Granted or revoked privilege {permission} is not compatible with object.");
                return Err(SqlError::new(4606, text));
            }
            if !self.state.may_grant(&database, on, permission) {
                return Err(SqlError::new(4613, "Grantor does not have GRANT permission."));
            }
            for name in &permit.principals {
                let grantee = self.grantee(name, "find", "user")?;
                if is_built_in(&grantee) && !matches!(grantee.name.as_str(), "public" | "guest") {
                    let text = "Cannot grant, deny, or revoke permissions to sa, dbo, entity owner, information_schema, \
                                sys, or yourself.";
                    self.state.inform(4604, text)?;
                    continue;
                }
                self.set_permission(
                    permit,
                    Permission { grantee: grantee.id, name: permission.into(), on, state: 'G' },
                )?;
            }
        }
        Ok(())
    }

    fn set_permission(&self, permit: &Permit, wanted: Permission) -> Result<()> {
        let database = self.own_database()?;
        let is_it = |it: &&Permission| (it.grantee, it.on, &it.name) == (wanted.grantee, wanted.on, &wanted.name);
        let before = database.permissions.iter().find(is_it).map(|it| it.state);
        let state = match (permit.verb.as_str(), permit.with_grant_option, before) {
            ("DENY", ..) => 'D',
            ("GRANT", true, _) | ("GRANT", _, Some('W')) => 'W',
            ("GRANT", ..) | (_, true, Some('W')) => 'G',
            (_, true, _) | (.., None) => return Ok(()),
            _ => return self.state.erase(&database, &Entry::Permission(wanted)),
        };
        self.state.save(&database, Entry::Permission(Permission { state, ..wanted }))
    }

    fn securable(&self, permit: &Permit) -> Result<(Rc<Database>, Securable, Option<Rc<Object>>)> {
        let database = self.own_database()?;
        let Some((class, name)) = &permit.on else { return Ok((database, Securable::Database, None)) };
        let missing = || not_there("find", &class.to_lowercase(), &name.name);
        let found = match class.as_str() {
            "DATABASE" if name.name.eq_ignore_ascii_case(&database.name) => {
                return Ok((database, Securable::Database, None));
            }
            "DATABASE" => None,
            "SCHEMA" => {
                let id = database.schema(&name.name).ok_or_else(missing)?.id;
                return Ok((database, Securable::Schema(id), None));
            }
            "OBJECT" => self.find_locked(name, false)?,
            "TYPE" => self.find_type(name.schema.as_deref(), &name.name)?,
            other => return Err(SqlError::unsupported(format_args!("A permission on a {other}"))),
        };
        let found = found.filter(|it| it.database.space == database.space).ok_or_else(missing)?;
        Ok((found.database, Securable::Object(found.object.id), Some(found.object)))
    }
}

fn applies(permission: &str, object: &Object) -> bool {
    let is_callable =
        object.module().is_some_and(|it| matches!(it.kind, ModuleKind::Procedure | ModuleKind::ScalarFunction(_)));
    match permission {
        "SELECT" | "INSERT" | "UPDATE" | "DELETE" => !is_callable,
        "EXECUTE" => is_callable || matches!(kind_of(object), "synonym" | "type"),
        "ALTER"
        | "CONTROL"
        | "REFERENCES"
        | "TAKE OWNERSHIP"
        | "VIEW DEFINITION"
        | "VIEW CHANGE TRACKING"
        | "UNMASK" => true,
        _ => false,
    }
}
