//! What stands in the way of dropping or changing an object or a column.

use super::constraints::has_key;
use crate::names::Found;
use crate::scope::{Kind, Scope};
use crate::walk::{self, Mention};
use std::rc::Rc;
use tsql_catalog::{Column, Constraint, Object, Rule, Table};
use tsql_syntax::Reference;
use tsql_values::Result;

/// Each foreign key that refers to the table, with the table that has it and the columns that it refers to.
pub fn referring_keys(found: &Found) -> impl Iterator<Item = (&Rc<Object>, &Constraint, &[u32])> {
    found.database.referring(found.object.id).flat_map(move |child| {
        child.table().into_iter().flat_map(|it| &it.constraints).filter_map(move |it| match &it.rule {
            Rule::Foreign { table, referenced, .. } if *table == found.object.id => Some((child, it, &referenced[..])),
            _ => None,
        })
    })
}

/// A foreign key that would have no key to refer to if the table became this.
pub fn stranded_key<'a>(found: &'a Found, table: &Table) -> Option<(&'a Rc<Object>, &'a Constraint)> {
    let stays = |child: &Object, key: &Constraint| child.id != found.object.id || table.constraints.contains(key);
    let mut keys = referring_keys(found);
    keys.find(|(child, key, referenced)| stays(child, key) && !has_key(table, referenced))
        .map(|(child, key, _)| (child, key))
}

impl Scope {
    /// The name of a schema-bound module that uses it in a way that matters.
    fn bound_module(&self, found: &Found, matters: impl Fn(&Reference) -> bool) -> Result<Option<String>> {
        let bound = found.database.objects.values().filter(|it| it.module().is_some_and(|it| it.is_schema_bound));
        for object in bound.filter(|it| it.id != found.object.id) {
            let module = Found { database: found.database.clone(), object: object.clone() };
            let (parsed, scope) = (self.state.modules.parsed(&module)?, self.child(Kind::View, Some(&module))?);
            for used in parsed.used.iter().filter(|it| matters(it)) {
                if scope.find(&used.name)?.is_some_and(|it| it.object.id == found.object.id) {
                    return Ok(Some(object.name.clone()));
                }
            }
        }
        Ok(None)
    }

    /// The name of a schema-bound module that names it, or of a table whose expressions call it.
    pub fn bound_dependent(&self, found: &Found) -> Result<Option<String>> {
        let module = self.bound_module(found, |_| true)?;
        if module.is_some() || super::kind_of(&found.object) != "function" {
            return Ok(module);
        }
        let own = found.database.name_key(&found.object.schema, &found.object.name);
        let is_call = |mention: Mention| match mention {
            Mention::Function(name) => {
                name.schema.as_ref().is_some_and(|it| found.database.name_key(it, &name.name) == own)
            }
            _ => false,
        };
        Ok(found.database.objects.values().find_map(|it| expression_with(it.table()?, &is_call)))
    }

    pub fn bound_user_of(&self, found: &Found, column: &Column) -> Result<Option<String>> {
        self.bound_module(found, |used| {
            used.columns.iter().any(|it| found.database.collation.is_same(it, &column.name))
        })
    }

    /// The name of a check, a computed column or a filtered index that uses the column.
    pub fn expression_using(&self, found: &Found, column: &Column) -> Option<String> {
        expression_with(found.object.table()?, &|it| is_column(found, column, it))
    }
}

fn is_column(found: &Found, column: &Column, mention: Mention) -> bool {
    matches!(mention, Mention::Column(name) if found.database.collation.is_same(name, &column.name))
}

fn expression_with(table: &Table, is_wanted: &dyn Fn(Mention) -> bool) -> Option<String> {
    let constraints = table.constraints.iter().filter_map(|it| match &it.rule {
        Rule::Check(text) | Rule::Default { value: text, .. } => Some((&it.name, text)),
        _ => None,
    });
    let computed = table.columns.iter().filter_map(|it| Some((&it.name, it.computed.as_ref()?)));
    let filters = table.indexes.iter().filter_map(|it| Some((&it.name, it.filter.as_ref()?)));
    let found = constraints.chain(computed).chain(filters).find(|(_, text)| {
        let mut is_found = false;
        match (tsql_syntax::parse_condition(text), tsql_syntax::parse_expression(text)) {
            (Ok(condition), _) => walk::condition(&condition, &mut |it| is_found |= is_wanted(it)),
            (_, Ok(value)) => walk::value(&value, &mut |it| is_found |= is_wanted(it)),
            _ => {}
        }
        is_found
    });
    found.map(|(name, _)| name.clone())
}
