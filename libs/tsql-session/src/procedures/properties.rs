//! Extended properties. Each value is kept as text.

use super::Inputs;
use crate::scope::{Scope, fold};
use tsql_catalog::{Database, Entry, ObjectKind, Property, Securable};
use tsql_values::{Result, SqlError};

impl Scope {
    pub fn change_property(&self, procedure: &str, inputs: &Inputs) -> Result<()> {
        let is_drop = procedure == "sp_dropextendedproperty";
        let (name, value) = (inputs.word(0)?, if is_drop { None } else { inputs.text(1)? });
        let mut levels = Vec::new();
        for position in (if is_drop { 1 } else { 2 }..7).step_by(2) {
            if let (Some(kind), Some(name)) = (inputs.text(position)?, inputs.text(position + 1)?) {
                levels.push((fold(&kind), name));
            }
        }
        let path: Vec<_> = levels.iter().map(|(_, name)| name.as_str()).collect();
        let path = if path.is_empty() { "object specified".into() } else { path.join(".") };
        let database = self.own_database()?;
        let Some((on, part)) = subject(&database, &levels)?.filter(|(on, _)| self.state.may(&database, *on, "ALTER"))
        else {
            let text = format!(
                "Object is invalid. Extended properties are not permitted on '{path}', or the object does not exist."
            );
            return Err(SqlError::new(15_135, text));
        };
        let is_it = |it: &&Property| it.on == on && it.part == part && database.collation.is_same(&it.name, &name);
        match (database.properties.iter().find(is_it).cloned(), procedure == "sp_addextendedproperty") {
            (None, true) => self.state.save(&database, Entry::Property(Property { on, part, name, value })),
            (Some(old), false) if is_drop => self.state.erase(&database, &Entry::Property(old)),
            (Some(old), false) => self.state.save(&database, Entry::Property(Property { value, ..old })),
            (Some(_), true) => Err(SqlError::new(
                15_233,
                format!("Property cannot be added. Property '{name}' already exists for '{path}'."),
            )),
            (None, false) => {
                let text =
                    format!("Property cannot be updated or deleted. Property '{name}' does not exist for '{path}'.");
                Err(SqlError::new(15_217, text))
            }
        }
    }
}

fn subject(database: &Database, levels: &[(String, String)]) -> Result<Option<(Securable, u32)>> {
    let [(first, schema), rest @ ..] = levels else { return Ok(Some((Securable::Database, 0))) };
    let unsupported = |kind: &str| SqlError::unsupported(format_args!("An extended property at the level '{kind}'"));
    if first != "schema" {
        return Err(unsupported(first));
    }
    let [(second, name), rest @ ..] = rest else {
        return Ok(database.schema(schema).map(|it| (Securable::Schema(it.id), 0)));
    };
    let found = if second == "type" { database.user_type(schema, name) } else { database.object(schema, name) };
    let Some(object) = found else { return Ok(None) };
    let [(third, name), ..] = rest else { return Ok(Some((Securable::Object(object.id), 0))) };
    let is_it = |it: &str| database.collation.is_same(it, name);
    let part = match (third.as_str(), &object.kind) {
        ("column", ObjectKind::Table(table)) => table.columns.iter().find(|it| is_it(&it.name)).map(|it| it.id),
        ("column", ObjectKind::Module(module)) => module.columns.iter().find(|it| is_it(&it.name)).map(|it| it.id),
        ("parameter", ObjectKind::Module(module)) => {
            (1..).zip(&module.parameters).find(|(_, it)| is_it(&it.name)).map(|it| it.0)
        }
        ("constraint", ObjectKind::Table(table)) => {
            return Ok(table.constraints.iter().find(|it| is_it(&it.name)).map(|it| (Securable::Object(it.id), 0)));
        }
        ("trigger", _) => {
            return Ok(database.triggers(object.id).find(|it| is_it(&it.name)).map(|it| (Securable::Object(it.id), 0)));
        }
        _ => return Err(unsupported(third)),
    };
    Ok(part.map(|part| (Securable::Object(object.id), part)))
}
