//! The unit in which a catalog is stored. Transactions that change different entries never conflict.

use crate::{Object, Permission, Principal, Schema, Securable};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Entry {
    Schema(Schema),
    Object(Rc<Object>),
    Principal(Principal),
    Permission(Permission),
    Property(Property),
}

/// An extended property.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Property {
    pub on: Securable,
    /// A column's id, a parameter's position from 1, or 0 for the whole.
    pub part: u32,
    pub name: String,
    pub value: Option<String>,
}

impl Entry {
    /// What the keys of all entries start with.
    pub const PREFIX: &str = "catalog/";

    pub fn key(&self) -> String {
        let rest = match self {
            Self::Schema(schema) => format!("schema/{}", schema.id),
            Self::Object(object) => format!("object/{}", object.id),
            Self::Principal(principal) => format!("principal/{}", principal.id),
            Self::Permission(it) => format!("permission/{}/{}/{}", path(it.on), it.grantee, it.name),
            Self::Property(it) => format!("property/{}/{}/{}", path(it.on), it.part, it.name),
        };
        [Self::PREFIX, &rest].concat()
    }
}

fn path(on: Securable) -> String {
    match on {
        Securable::Database => "database".into(),
        Securable::Schema(id) => format!("schema/{id}"),
        Securable::Object(id) => format!("object/{id}"),
    }
}
