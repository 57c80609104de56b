//! Users, roles and what they have been granted.

use crate::ObjectId;
use serde::{Deserialize, Serialize};

pub const PUBLIC: i32 = 0;
pub const DBO: i32 = 1;
/// That of `db_owner`. What users create has an id from 5 up to this.
pub const FIRST_FIXED_ROLE: i32 = 16_384;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Principal {
    pub id: i32,
    pub name: String,
    /// As `sys.database_principals` has it: `S`, `E`, `X` or `R`.
    pub kind: char,
    pub sid: Option<Vec<u8>>,
    pub default_schema: Option<String>,
    /// The ids of the roles that it is a member of.
    pub roles: Vec<i32>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Permission {
    pub grantee: i32,
    /// `SELECT`, `EXECUTE` and so on.
    pub name: String,
    pub on: Securable,
    /// `G`, `W` (with grant option) or `D`.
    pub state: char,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Securable {
    Database,
    Schema(i32),
    Object(ObjectId),
}

pub(crate) fn built_in_principals() -> Vec<Principal> {
    let users = ["public", "dbo", "guest", "INFORMATION_SCHEMA", "sys"];
    let roles = [
        (0, "db_owner"),
        (1, "db_accessadmin"),
        (2, "db_securityadmin"),
        (3, "db_ddladmin"),
        (5, "db_backupoperator"),
        (6, "db_datareader"),
        (7, "db_datawriter"),
        (8, "db_denydatareader"),
        (9, "db_denydatawriter"),
    ];
    let all = (0..).zip(users).chain(roles.map(|(offset, name)| (FIRST_FIXED_ROLE + offset, name)));
    all.map(|(id, name)| Principal {
        id,
        name: name.into(),
        kind: if id == PUBLIC || id >= FIRST_FIXED_ROLE { 'R' } else { 'S' },
        sid: None,
        default_schema: matches!(name, "dbo" | "guest").then(|| name.into()),
        roles: if id == DBO { vec![FIRST_FIXED_ROLE] } else { Vec::new() },
    })
    .collect()
}
