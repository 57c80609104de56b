//! Who the user is, and what the user may do.

use super::{Answer, Arguments, Signature, Stop, answer, known};
use crate::catalog::{Catalog, REVEALING};
use std::collections::HashSet;
use tsql_catalog::{DBO, FIRST_FIXED_ROLE, PUBLIC, Principal, Securable};
use tsql_values::{SqlError, Value};

pub const FUNCTIONS: &[Signature] = &[
    Signature::new("CURRENT_USER SESSION_USER USER", "", "sysname", user_name),
    Signature::new("USER_NAME", "int?", "sysname", user_name),
    Signature::new("USER_ID DATABASE_PRINCIPAL_ID", "text?", "int", |catalog, it| {
        answer(principal(catalog, it, 0)?.id)
    }),
    Signature::new("SYSTEM_USER ORIGINAL_LOGIN", "", "sysname", |catalog, _| answer(catalog.inspector.login())),
    Signature::new("SUSER_NAME", "int?", "sysname", |catalog, it| {
        answer((!it.has(0)).then(|| catalog.inspector.login()))
    }),
    Signature::new("SUSER_SNAME", "varbinary(85)?", "sysname", login_name),
    Signature::new("SUSER_SID", "text? int?", "varbinary(85)", |catalog, it| answer(&principal(catalog, it, 0)?.sid)),
    Signature::new("SUSER_ID", "text?", "int", |_, _| answer(Value::Null)),
    Signature::new("IS_MEMBER", "text", "int", is_member),
    Signature::new("IS_ROLEMEMBER", "text text?", "int", is_member),
    Signature::new("IS_SRVROLEMEMBER", "text text?", "int", is_server_member),
    Signature::new("HAS_DBACCESS", "text", "int", |catalog, it| answer(catalog.other(it.text(0)?)?.map(|_| true))),
    Signature::new("HAS_PERMS_BY_NAME", "text text text text? text?", "int", has_permission),
];

#[rustfmt::skip]
const SERVER_ROLES: [&str; 8] =
    ["BULKADMIN", "DBCREATOR", "DISKADMIN", "PROCESSADMIN", "SECURITYADMIN", "SERVERADMIN", "SETUPADMIN", "SYSADMIN"];

/// The one that this argument names, or else the user.
fn principal<'a>(catalog: &'a Catalog, arguments: &Arguments, place: usize) -> Answer<&'a Principal> {
    known(if arguments.has(place) { catalog.database.principal(arguments.text(place)?) } else { catalog.user() })
}

fn user_name(catalog: &Catalog, arguments: &Arguments) -> Answer {
    if arguments.has(0) {
        answer(&known(catalog.principal(arguments.number(0)?))?.name)
    } else {
        answer(catalog.inspector.user())
    }
}

fn login_name(catalog: &Catalog, arguments: &Arguments) -> Answer {
    match arguments.0.first() {
        None => answer(catalog.inspector.login()),
        Some(Value::Bytes(sid)) => {
            answer(&known(catalog.database.principals.iter().find(|it| it.sid.as_ref() == Some(sid)))?.name)
        }
        Some(_) => Err(Stop::Null),
    }
}

/// Whoever controls the database by a workspace role counts as one of its owners.
fn is_member(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let role = principal(catalog, arguments, 0)?.id;
    let is_owner =
        || !arguments.has(1) && catalog.inspector.has_permission(&catalog.database, Securable::Database, "CONTROL");
    let member = if arguments.has(1) { Some(principal(catalog, arguments, 1)?) } else { catalog.user() };
    let (mut seen, mut pending) = (HashSet::from([PUBLIC]), Vec::from_iter(member.map(|member| member.id)));
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            pending.extend(catalog.principal(id).into_iter().flat_map(|it| &it.roles));
        }
    }
    let is_dbo = seen.contains(&DBO) && role >= FIRST_FIXED_ROLE && !arguments.text(0)?.contains("deny");
    answer(seen.contains(&role) || is_dbo || (role == FIRST_FIXED_ROLE && is_owner()))
}

fn is_server_member(_: &Catalog, arguments: &Arguments) -> Answer {
    let role = arguments.capitals(0)?;
    answer((role == "PUBLIC" || SERVER_ROLES.contains(&role.as_str())).then_some(role == "PUBLIC"))
}

fn has_permission(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let permission = arguments.capitals(2)?;
    let may = |catalog: &Catalog, on| {
        let may = |permission: &str| catalog.inspector.has_permission(&catalog.database, on, permission);
        if permission == "ANY" { REVEALING.into_iter().any(may) } else { may(&permission) }
    };
    let Ok(class) = arguments.capitals(1) else { return answer(false) };
    let bare = || Ok::<_, Stop>(known(tsql_syntax::parse_name(arguments.text(0)?))?.name);
    answer(match class.as_str() {
        "SERVER" => false,
        "DATABASE" if arguments.text(0).is_err() => may(catalog, Securable::Database),
        "DATABASE" => catalog.other(&bare()?)?.is_some_and(|other| may(&other, Securable::Database)),
        "SCHEMA" => catalog.schema_id(&bare()?).is_some_and(|id| may(catalog, Securable::Schema(id))),
        "OBJECT" => catalog.by_name(arguments.text(0)?)?.is_some_and(|(catalog, item)| {
            let has_column = arguments.text(3).map_or(true, |name| catalog.column_named(&item, name).is_some());
            has_column && (item.is_system() || may(&catalog, Securable::Object(item.id())))
        }),
        _ => return Err(SqlError::unsupported(format_args!("HAS_PERMS_BY_NAME for the class {class}")).into()),
    })
}
