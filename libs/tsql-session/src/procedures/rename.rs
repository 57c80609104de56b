//! `sp_rename`. A module's text keeps its old name, as it does in SQL Server.

use crate::edition;
use crate::names::{Found, is_temporary};
use crate::scope::{Scope, fold};
use tsql_catalog::{Edition, Object, Table};
use tsql_syntax::ast::ObjectName;
use tsql_values::{Result, SqlError};

impl Scope {
    pub fn rename(&self, written: &str, new: Option<String>, kind: Option<String>) -> Result<()> {
        let fail = |number, text: String| SqlError::new(number, text).with_severity(11);
        let new =
            new.ok_or_else(|| fail(15_223, "Error: The input parameter 'NewName' is not allowed to be null.".into()))?;
        if new.is_empty() || new.starts_with('#') || new.chars().count() > 128 {
            let text = format!(
                "Error: The value for the @newname parameter contains invalid characters or violates a basic restriction ({new})."
            );
            return Err(fail(15_224, text));
        }
        let name = tsql_syntax::parse_name(written);
        let name = name.ok_or_else(|| fail(15_253, format!("Syntax error parsing SQL identifier '{written}'.")))?;
        let is_renamed = match kind.as_deref().map(fold).as_deref() {
            None => self.rename_object(&name, &new)? || self.rename_part(&name, &new, &["column", "index"])?,
            Some("object") => self.rename_object(&name, &new)?,
            Some(kind @ ("column" | "index" | "statistics")) => self.rename_part(&name, &new, &[kind])?,
            Some(kind @ ("userdatatype" | "database")) => {
                return Err(SqlError::unsupported(format_args!("sp_rename of a {kind}")));
            }
            Some(kind) => return Err(fail(15_249, format!("Error: Explicit @objtype '{kind}' is unrecognized."))),
        };
        match kind {
            _ if is_renamed => {
                let text = "Caution: Changing any part of an object name could break scripts and stored procedures.";
                self.state.inform(15_477, text)
            }
            Some(kind) => {
                let text =
                    format!("Either the parameter @objname is ambiguous or the claimed @objtype ({kind}) is wrong.");
                Err(fail(15_248, text))
            }
            None => Err(fail(
                15_225,
                format!(
                    "No item by the name of '{written}' could be found in the current database '{}', given that \
                     @itemtype was input as '(null)'.",
                    self.item().name
                ),
            )),
        }
    }

    fn renamable(&self, name: &ObjectName) -> Result<Option<Found>> {
        let is_near = name.database.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(&self.item().name));
        if name.server.is_some() || !is_near || is_temporary(name) {
            return Ok(None);
        }
        let found = self.find_to_alter(name)?;
        if found.as_ref().is_some_and(|it| it.database.edition == Edition::Endpoint && it.object.module().is_none()) {
            return Err(edition::renaming_in_endpoint());
        }
        Ok(found)
    }

    fn rename_object(&self, name: &ObjectName, new: &str) -> Result<bool> {
        let taken = |error: SqlError| if error.number() == 2714 { duplicate(new, "object") } else { error };
        if let Some(found) = self.renamable(name)? {
            if self.bound_dependent(&found)?.is_some() {
                return Err(enforced(&name.to_string()));
            }
            if found.object.table().is_some() {
                edition::check_table_name(found.database.edition, new)?;
            }
            self.replace_object(&found, Object { name: new.into(), ..(*found.object).clone() }).map_err(taken)?;
            return Ok(true);
        }
        let database = self.own_database()?;
        let schema = name.schema.clone().unwrap_or_else(|| self.default_schema(&database));
        let Some(owner) = database.constrained(&schema, &name.name) else { return Ok(false) };
        let part = ObjectName {
            server: None,
            database: Some(schema),
            schema: Some(owner.name.clone()),
            name: name.name.clone(),
        };
        self.rename_part(&part, new, &["constraint"]).map_err(taken)
    }

    /// The last piece of the name is the part, and those before it name the table.
    fn rename_part(&self, name: &ObjectName, new: &str, kinds: &[&str]) -> Result<bool> {
        let ObjectName { server: database, database: schema, schema: Some(table), name: old } = name.clone() else {
            return Ok(false);
        };
        let Some(found) = self.renamable(&ObjectName { server: None, database, schema, name: table })? else {
            return Ok(false);
        };
        let Some(mut table) = found.object.table().cloned() else { return Ok(false) };
        let is_same = |a: &str, b: &str| found.database.collation.is_same(a, b);
        for kind in kinds {
            let column = table.columns.iter().find(|it| *kind == "column" && is_same(&it.name, &old));
            if let Some(column) = column
                && (self.expression_using(&found, column).is_some() || self.bound_user_of(&found, column)?.is_some())
            {
                return Err(enforced(&name.to_string()));
            }
            let mut names = names_of(&mut table, kind);
            let Some(position) = names.iter().position(|it| is_same(it, &old)) else { continue };
            if names.iter().enumerate().any(|(other, it)| other != position && is_same(it, new)) {
                return Err(duplicate(new, &kind.to_uppercase()));
            }
            *names[position] = new.into();
            return self.replace_table(&found, table).map(|_| true);
        }
        Ok(false)
    }
}

fn names_of<'a>(table: &'a mut Table, kind: &str) -> Vec<&'a mut String> {
    let constraints = table.constraints.iter_mut().map(|it| &mut it.name);
    match kind {
        "column" => table.columns.iter_mut().map(|it| &mut it.name).collect(),
        "index" => table.indexes.iter_mut().map(|it| &mut it.name).chain(constraints).collect(),
        "statistics" => table.statistics.iter_mut().map(|(name, _)| name).collect(),
        _ => constraints.collect(),
    }
}

fn duplicate(name: &str, kind: &str) -> SqlError {
    let text = format!(
        "Error: The new name '{name}' is already in use as a {kind} name and would cause a duplicate that is not permitted."
    );
    SqlError::new(15_335, text).with_severity(11)
}

fn enforced(name: &str) -> SqlError {
    SqlError::new(
        15_336,
        format!("Object '{name}' cannot be renamed because the object participates in enforced dependencies."),
    )
}
