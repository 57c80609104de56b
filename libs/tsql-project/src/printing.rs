//! The pieces of a table's declaration as text again, in one spelling, so that layout and comments are no change.

use crate::unit::{DEFAULT_SCHEMA, full_name};
use tsql_syntax::ast::{ColumnDefinition, Constraint, Index, ObjectName, Rule, Size, TableOption, TypeName};
use tsql_syntax::quote;

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

pub fn names(names: &[String]) -> String {
    list(names.iter().map(|name| quote(name)))
}

pub fn literal(text: &str) -> String {
    format!("N'{}'", text.replace('\'', "''"))
}

pub fn object(name: &ObjectName) -> String {
    full_name(name.schema.as_deref().unwrap_or(DEFAULT_SCHEMA), &name.name)
}

pub fn data_type(data_type: &TypeName) -> String {
    let is_word = data_type.name.chars().all(|it| it.is_ascii_alphanumeric() || it == ' ');
    let is_built_in = tsql_values::SqlType::named(&data_type.name, &[], 1, tsql_values::CollationName::BINARY);
    let name = match &data_type.schema {
        Some(schema) => full_name(schema, &data_type.name),
        None if is_word && !matches!(is_built_in, Ok(None)) => data_type.name.to_lowercase(),
        None => quote(&data_type.name),
    };
    let sizes =
        data_type.sizes.iter().map(|size| if let Size::Number(it) = size { it.to_string() } else { "max".into() });
    name + &bracketed("(", list(sizes))
}

pub fn column(column: &ColumnDefinition) -> String {
    let words = [
        Some(quote(&column.name)),
        column.data_type.as_ref().map(data_type),
        column.computed.as_ref().map(|computed| format!("AS {}", computed.text)),
        column.collation.as_ref().map(|name| format!("COLLATE {name}")),
        Some(column.attributes.join(" ")).filter(|words| !words.is_empty()),
        column.identity.map(|it| it.map_or("IDENTITY".into(), |(seed, step)| format!("IDENTITY({seed}, {step})"))),
        column.is_nullable.map(|is_nullable| if is_nullable { "NULL" } else { "NOT NULL" }.into()),
    ];
    Vec::from_iter(words.into_iter().flatten()).join(" ")
}

pub fn options(options: &[TableOption]) -> String {
    let option = |TableOption { name, values }: &TableOption| match &values[..] {
        _ if name == "CLUSTER BY" => format!("{name} ({})", names(values)),
        [] => name.clone(),
        [first, rest @ ..] => format!("{name} = {first}{}", bracketed("(", names(rest))),
    };
    bracketed(" WITH (", list(options.iter().map(option)))
}

pub fn constraint(constraint: &Constraint) -> String {
    let name = constraint.name.as_ref().map(|name| format!("CONSTRAINT {} ", quote(name))).unwrap_or_default();
    let rule = match &constraint.rule {
        Rule::Key { is_primary, columns, is_clustered } => {
            let layout = is_clustered.map_or("", |it| if it { " CLUSTERED" } else { " NONCLUSTERED" });
            format!("{}{layout} ({})", if *is_primary { "PRIMARY KEY" } else { "UNIQUE" }, ordered(columns))
        }
        Rule::Foreign { columns, table, referenced, on_delete, on_update } => {
            let action = |event, action: &str| match action {
                "" | "NO ACTION" => String::new(),
                _ => format!(" ON {event} {action}"),
            };
            let (target, actions) =
                (bracketed(" (", names(referenced)), action("DELETE", on_delete) + &action("UPDATE", on_update));
            format!("FOREIGN KEY ({}) REFERENCES {}{target}{actions}", names(columns), object(table))
        }
        Rule::Check(condition) => format!("CHECK ({})", condition.text),
        Rule::Default { column, value, .. } => format!("DEFAULT {} FOR {}", value.text, quote(column)),
    };
    format!("{name}{rule}{}", if constraint.is_enforced { "" } else { " NOT ENFORCED" })
}

pub fn index(table: &str, index: &Index) -> String {
    let words =
        [(index.is_unique, "UNIQUE "), (index.is_clustered, "CLUSTERED "), (index.is_columnstore, "COLUMNSTORE ")];
    let words = String::from_iter(words.into_iter().filter_map(|(applies, word)| applies.then_some(word)));
    let (keys, included) = (bracketed(" (", ordered(&index.columns)), bracketed(" INCLUDE (", names(&index.included)));
    let filter = index.filter.as_ref().map(|filter| format!(" WHERE {}", filter.text)).unwrap_or_default();
    format!("CREATE {words}INDEX {} ON {table}{keys}{included}{filter}{}", quote(&index.name), options(&index.options))
}

fn ordered(columns: &[(String, bool)]) -> String {
    list(columns.iter().map(|(name, descends)| quote(name) + if *descends { " DESC" } else { "" }))
}

/// Nothing, if there is nothing to put inside.
fn bracketed(opening: &str, inside: String) -> String {
    if inside.is_empty() { inside } else { format!("{opening}{inside})") }
}
