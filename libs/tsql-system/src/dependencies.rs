//! What a module's text refers to, found by name as of now.

use crate::catalog::Catalog;
use crate::item::Item;
use crate::listing::{Row, row};
use std::collections::HashMap;
use tsql_catalog::ObjectId;
use tsql_syntax::ast::ObjectName;
use tsql_syntax::{Reference, Role};

/// All of a module's mentions of one name.
pub struct Dependency {
    pub name: ObjectName,
    /// None if it is missing, or in another database.
    pub id: Option<ObjectId>,
    pub is_type: bool,
    pub mentions: Vec<Reference>,
}

impl Dependency {
    pub fn has_role(&self, role: Role) -> bool {
        self.mentions.iter().any(|mention| mention.role == role)
    }

    /// A procedure with no schema is looked for in that of whoever calls.
    pub fn is_caller_dependent(&self) -> bool {
        self.name.is_bare() && self.has_role(Role::Executed)
    }

    pub fn class(&self) -> Row {
        if self.is_type { row![6, "TYPE"] } else { row![1, "OBJECT_OR_COLUMN"] }
    }

    pub fn name_parts(&self) -> Row {
        row![self.name.server, self.name.database, self.name.schema, self.name.name]
    }
}

impl Catalog<'_> {
    pub fn dependencies(&self, item: &Item) -> Vec<Dependency> {
        let Some(module) = item.module().filter(|_| self.may(item, "VIEW DEFINITION")) else { return Vec::new() };
        let statements = tsql_syntax::parse_batch(&module.text, module.quoted_identifiers).unwrap_or_default();
        let (mut found, mut places) = (Vec::new(), HashMap::new());
        for mention in tsql_syntax::references(&statements) {
            let (name, is_type) = (&mention.name, mention.role == Role::Type);
            let id = self.resolve(item, name, is_type);
            let is_system = name
                .schema
                .as_deref()
                .is_some_and(|it| self.is_same(it, "sys") || self.is_same(it, "INFORMATION_SCHEMA"));
            let is_built_in = match mention.role {
                Role::Created | Role::Altered => continue,
                Role::Executed => name.name.starts_with("sp_"),
                role => is_type || (role == Role::Called && name.is_bare()),
            };
            if is_system || (is_built_in && id.is_none()) {
                continue;
            }
            let key = self.database.name_key(name.schema.as_deref().unwrap_or_default(), &name.name);
            let place = *places.entry((name.database.clone(), key, is_type)).or_insert_with(|| {
                found.push(Dependency { name: name.clone(), id, is_type, mentions: Vec::new() });
                found.len() - 1
            });
            found[place].mentions.push(mention);
        }
        found
    }

    fn resolve(&self, from: &Item, name: &ObjectName, is_type: bool) -> Option<ObjectId> {
        let database = &self.database;
        if name.server.is_some() || name.database.as_ref().is_some_and(|it| !it.eq_ignore_ascii_case(&database.name)) {
            return None;
        }
        let find =
            |schema| if is_type { database.user_type(schema, &name.name) } else { database.object(schema, &name.name) };
        name.schema.as_deref().map_or_else(|| find(from.schema()).or_else(|| find("dbo")), find).map(|object| object.id)
    }

    /// The columns of its object that a dependency uses: each one's id and name, and whether it is read, is set, and is
    /// read by a `*`.
    pub fn used_columns(&self, dependency: &Dependency) -> Vec<(u32, String, [bool; 3])> {
        let Some(item) = dependency.id.and_then(|id| self.by_id(id)) else { return Vec::new() };
        let mentions = || dependency.mentions.iter();
        let has_star = mentions().any(|mention| mention.has_star);
        let columns = self.columns(&item);
        let uses = columns.iter().map(|column| {
            let is_among = |names: &[String]| names.iter().any(|name| self.is_same(name, &column.name));
            let uses =
                [mentions().any(|it| is_among(&it.columns)), mentions().any(|it| is_among(&it.assigned)), has_star];
            (column.id, column.name.clone(), uses)
        });
        uses.filter(|(_, _, uses)| uses.contains(&true)).collect()
    }
}
