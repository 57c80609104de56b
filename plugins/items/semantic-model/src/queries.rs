//! Runs a query as a reader, and gives its rows to the command line.

use crate::definition::Prepared;
use crate::sandbox::with_database;
use dax_query::{Answer, Reader};
use dax_values::Type;
use plugin_sdk::catalog::Item;
use plugin_sdk::rows::{self, DataType};
use plugin_sdk::workspaces::{self, Role};
use plugin_sdk::{Error, ErrorKind, Result};
use tabular_model::same_name;

pub fn run(item: &Item, text: &str, impersonated: Option<&str>) -> Result<Vec<Answer>> {
    let prepared: Prepared = item.properties()?;
    let reader = reader(item, &prepared, impersonated)?;
    Ok(with_database(item, &prepared, |it| it.query(text, &reader))?.0)
}

/// Roles bind whoever may not change the model. A model without any ignores impersonation, as Power BI does.
fn reader(item: &Item, Prepared { model, settings, .. }: &Prepared, impersonated: Option<&str>) -> Result<Reader> {
    let principal = match impersonated.filter(|_| !model.roles.is_empty()) {
        Some(name) => workspaces::member(&item.workspace_id, name)?,
        None => workspaces::caller(&item.workspace_id)?,
    };
    let is_member = |role: &tabular_model::Role| {
        let given = settings.roles.iter().filter(|it| same_name(it.0, &role.name)).flat_map(|it| it.1);
        let names = || [&principal.name, &principal.display_name, &principal.id].into_iter().chain(&principal.groups);
        let reads = !role.model_permission.is("none") && !role.model_permission.is("refresh");
        reads
            && role
                .members
                .iter()
                .map(|it| &it.member_name)
                .chain(given)
                .any(|member| names().any(|it| same_name(it, member)))
    };
    let is_bound = principal.role < Some(Role::Contributor) && !model.roles.is_empty();
    let roles = Vec::from_iter((0..model.roles.len()).filter(|it| is_bound && is_member(&model.roles[*it])));
    if is_bound && roles.is_empty() {
        let message = format!("`{}` is in none of the roles of `{}`", principal.name, item.name);
        let hint = format!(
            "list a role's members under `[items.\"{}.SemanticModel\".settings.roles]` in muslin.toml",
            item.name
        );
        return Err(Error::new(ErrorKind::Denied, "InsufficientPrivileges", message).with_hint(hint));
    }
    Ok(Reader { name: principal.name, id: principal.id, roles })
}

/// Values are as the REST API writes them.
pub fn send(Answer { columns, rows }: &Answer) -> Result<()> {
    let column = |(at, name): (usize, &String)| {
        let all = |is_meant: fn(Type) -> bool| rows.iter().filter_map(|it| it[at].data_type()).all(is_meant);
        let is_finite = rows.iter().all(|it| it[at].as_number().is_none_or(f64::is_finite));
        let data_type = match () {
            () if all(|it| it == Type::Integer) => DataType::Int64,
            () if all(|it| it == Type::Boolean) => DataType::Boolean,
            () if all(|it| it.is_number() && it != Type::Date) && is_finite => DataType::Float64,
            () if all(|it| matches!(it, Type::Text | Type::Date)) => DataType::Text,
            () => DataType::Json,
        };
        (name.clone(), data_type)
    };
    let text = serde_json::Value::from_iter(
        rows.iter().map(|it| serde_json::Value::from_iter(it.iter().map(dax_query::json))),
    )
    .to_string();
    rows::send_rows(plugin_data::from_arrays(&text, columns.iter().enumerate().map(column))?)
}
