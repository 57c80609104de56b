//! The system procedures that change nothing.

mod data_types;
pub mod describe;
mod help;
mod keys;
mod odbc;

pub use help::pieces;

use crate::Inspector;
use crate::catalog::{Catalog, Memory};
use crate::item::Item;
use crate::listing::{Listing, Row, row};
use tsql_values::{Operand, Result, SqlError, SqlType, Value};

/// The names that it has, its parameters, and what it does. A parameter that must be given ends in `!`.
type Procedure = (&'static str, &'static str, fn(&Call) -> Result<Vec<Listing>>);

const PROCEDURES: [&[Procedure]; 5] =
    [odbc::PROCEDURES, keys::PROCEDURES, data_types::PROCEDURES, describe::PROCEDURES, help::PROCEDURES];

pub struct Call<'a> {
    catalog: Catalog<'a>,
    name: &'a str,
    /// Those that are not null, as text.
    arguments: Vec<(&'static str, String)>,
}

/// Its results. An argument has its name, with the `@`, unless it goes by position.
pub fn procedure(
    inspector: &dyn Inspector,
    name: &str,
    arguments: &[(Option<String>, SqlType, Value)],
) -> Result<Option<Vec<Listing>>> {
    let mut all = PROCEDURES.into_iter().flatten();
    let Some((_, parameters, run)) = all.find(|it| it.0.split(' ').any(|own| own == name)) else { return Ok(None) };
    let parameters: Vec<_> =
        parameters.split_whitespace().map(|it| (it.trim_end_matches('!'), it.ends_with('!'))).collect();
    let mut given = Vec::new();
    for (place, (written, data_type, value)) in arguments.iter().enumerate() {
        let (parameter, _) = match written {
            Some(written) => parameters
                .iter()
                .find(|(own, _)| own.eq_ignore_ascii_case(written.trim_start_matches('@')))
                .ok_or_else(|| {
                    SqlError::new(8145, format_args!("{written} is not a parameter for procedure {name}."))
                })?,
            None => parameters.get(place).ok_or_else(|| {
                SqlError::new(8144, format_args!("Procedure or function {name} has too many arguments specified."))
            })?,
        };
        given.push((*parameter, text_of(*data_type, value)));
    }
    if let Some((missing, _)) =
        parameters.iter().find(|(own, is_needed)| *is_needed && given.iter().all(|it| it.0 != *own))
    {
        let message = format!("Procedure or function '{name}' expects parameter '@{missing}', which was not supplied.");
        return Err(SqlError::new(201, message));
    }
    let arguments = given.into_iter().filter_map(|(name, text)| Some((name, text?))).collect();
    run(&Call { catalog: Catalog::current(inspector, &Memory::default())?, name, arguments }).map(Some)
}

fn text_of(data_type: SqlType, value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::Text(text) => Some(text.clone()),
        Value::Boolean(is_so) => Some(u8::from(*is_so).to_string()),
        _ => Some(tsql_values::show(data_type, value)),
    }
}

impl Call<'_> {
    fn text(&self, parameter: &str) -> Option<&str> {
        self.arguments.iter().find(|(name, _)| *name == parameter).map(|(_, text)| text.as_str())
    }

    fn number(&self, parameter: &str) -> Option<i32> {
        self.text(parameter)?.trim().parse().ok()
    }

    fn is_letter(&self, parameter: &str, letter: &str) -> bool {
        self.text(parameter).is_some_and(|text| text.eq_ignore_ascii_case(letter))
    }

    /// Whether a name fits the argument, which is a pattern unless the caller says otherwise.
    fn pattern(&self, parameter: &str) -> Result<impl Fn(&str) -> bool + use<>> {
        let text = Operand::from(SqlType::nvarchar(Some(4000), self.catalog.database.collation));
        let like = tsql_values::like(&[text.clone(), text], &self.catalog.inspector.settings())?;
        let (pattern, is_exact) = (self.text(parameter).map(str::to_owned), self.number("fUsePattern") == Some(0));
        let collation = self.catalog.database.collation;
        Ok(move |name: &str| match &pattern {
            None => true,
            Some(pattern) if is_exact => collation.is_same(pattern, name),
            Some(pattern) => (like.run)(&[name.into(), pattern.as_str().into()]) == Ok(Value::Boolean(true)),
        })
    }

    fn check_database(&self, parameter: &str) -> Result<()> {
        if self
            .text(parameter)
            .is_none_or(|name| name.is_empty() || name.eq_ignore_ascii_case(&self.catalog.database.name))
        {
            return Ok(());
        }
        Err(SqlError::new(
            15250,
            "The database name component of the object qualifier must be the name of the current database.",
        ))
    }

    /// The table that `{prefix}_name`, `{prefix}_owner` and `{prefix}_qualifier` name, which are no patterns.
    fn table(&self, prefix: &str) -> Result<Option<Item>> {
        self.check_database(&format!("{prefix}_qualifier"))?;
        let Some(name) = self.text(&format!("{prefix}_name")) else { return Ok(None) };
        let parts: Vec<_> =
            self.text(&format!("{prefix}_owner")).into_iter().chain([name]).map(tsql_syntax::quote).collect();
        Ok(self.catalog.by_name(&parts.join("."))?.map(|(_, item)| item))
    }

    /// In the order of their schemas and names.
    fn sorted(&self, items: impl Iterator<Item = Item>) -> Vec<Item> {
        let (mut items, rules): (Vec<_>, _) = (items.collect(), self.catalog.database.collation.rules());
        items.sort_by_cached_key(|item| (rules.key_of(item.schema()), rules.key_of(&item.name())));
        items
    }

    /// The database, the schema and the name.
    fn names(&self, item: &Item) -> Row {
        row![self.catalog.database.name, item.schema(), item.name()]
    }

    fn result(&self, heading: &[&str], rows: Vec<Row>) -> Result<Vec<Listing>> {
        Ok(vec![self.catalog.listing(heading, rows)?])
    }
}
