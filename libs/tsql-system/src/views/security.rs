//! Users, roles and permissions.

use super::{View, each, each_of};
use crate::catalog::Catalog;
use crate::listing::{Row, joined, row};
use tsql_catalog::{DBO, FIRST_FIXED_ROLE, Securable};
use tsql_values::Result;

pub const VIEWS: &[View] = &[
    View::new("database_principals", &[PRINCIPAL], principals),
    View::new("database_role_members", &["role_principal_id|member_principal_id int"], members),
    View::new("database_permissions", &[PERMISSION], permissions),
];

/// The catalog keeps no dates for these, so they have the one that SQL Server's own principals have.
pub const BUILT_IN_DATE: i64 = 10_497_930_420_000_000;

const PRINCIPAL: &str = "name sysname, principal_id int, type code(1), type_desc label?, default_schema_name sysname?, \
    create_date|modify_date datetime, owning_principal_id int?, sid varbinary(85)?, is_fixed_role bit, \
    authentication_type int, authentication_type_desc label?, default_language_name sysname=NULL, \
    default_language_lcid int=NULL, allow_encrypted_value_modifications bit=0, tenant_id uniqueidentifier=NULL";

fn principals(catalog: &Catalog) -> Result<Vec<Row>> {
    each(&catalog.database.principals, |it| {
        let (kind, authentication) = match it.kind {
            'R' => ("DATABASE_ROLE", row![0, "NONE"]),
            'E' => ("EXTERNAL_USER", row![4, "EXTERNAL"]),
            'X' => ("EXTERNAL_GROUP", row![4, "EXTERNAL"]),
            _ if it.id == DBO => ("SQL_USER", row![1, "INSTANCE"]),
            _ => ("SQL_USER", row![0, "NONE"]),
        };
        let names = row![it.name, it.id, it.kind, kind, it.default_schema, BUILT_IN_DATE, BUILT_IN_DATE];
        [names, row![(it.kind == 'R').then_some(DBO), it.sid, it.id >= FIRST_FIXED_ROLE], authentication].concat()
    })
}

fn members(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(&catalog.database.principals, |member| member.roles.iter().map(|role| row![role, member.id]))
}

/// Its class, the name of that, and its id.
pub fn class(on: Securable) -> Row {
    match on {
        Securable::Database => row![0, "DATABASE", 0],
        Securable::Object(id) => row![1, "OBJECT_OR_COLUMN", id],
        Securable::Schema(id) => row![3, "SCHEMA", id],
    }
}

#[rustfmt::skip]
const PERMISSION_CODES: [(&str, &str); 25] = [
    ("ALTER", "AL"), ("ALTER ANY ROLE", "ALRL"), ("ALTER ANY SCHEMA", "ALSM"), ("ALTER ANY USER", "ALUS"),
    ("CONNECT", "CO"), ("CONTROL", "CL"), ("CREATE FUNCTION", "CRFN"), ("CREATE PROCEDURE", "CRPR"),
    ("CREATE ROLE", "CRRL"), ("CREATE SCHEMA", "CRSM"), ("CREATE SEQUENCE", "CRSO"), ("CREATE SYNONYM", "CRSN"),
    ("CREATE TABLE", "CRTB"), ("CREATE TYPE", "CRTY"), ("CREATE VIEW", "CRVW"), ("DELETE", "DL"), ("EXECUTE", "EX"),
    ("INSERT", "IN"), ("REFERENCES", "RF"), ("SELECT", "SL"), ("SHOWPLAN", "SPLN"), ("TAKE OWNERSHIP", "TO"),
    ("UPDATE", "UP"), ("VIEW DATABASE STATE", "VWDS"), ("VIEW DEFINITION", "VW"),
];

const PERMISSION: &str = "class tinyint, class_desc label?, major_id int, minor_id int=0, grantee_principal_id int, \
    grantor_principal_id int=1, type code(4), permission_name label?, state code(1), state_desc label?";

fn permissions(catalog: &Catalog) -> Result<Vec<Row>> {
    each(&catalog.database.permissions, |it| {
        let code = PERMISSION_CODES.iter().find(|(name, _)| *name == it.name).map_or("", |(_, code)| code);
        let state = match it.state {
            'D' => "DENY",
            'W' => "GRANT_WITH_GRANT_OPTION",
            _ => "GRANT",
        };
        joined(class(it.on), row![it.grantee, code, it.name, it.state, state])
    })
}
