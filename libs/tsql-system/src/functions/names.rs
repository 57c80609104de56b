//! Between names and ids.

use super::{Answer, Arguments, Signature, answer, known};
use crate::catalog::Catalog;
use crate::item::Item;
use crate::types::TypeFacts;
use tsql_catalog::{Identity, Table};
use tsql_values::Value;

pub const FUNCTIONS: &[Signature] = &[
    Signature::new("OBJECT_ID", "text text?", "int", object_id),
    Signature::new("OBJECT_NAME", "int int?", "sysname", |catalog, it| answer(&*object(catalog, it)?.name())),
    Signature::new("OBJECT_SCHEMA_NAME", "int int?", "sysname", |catalog, it| answer(object(catalog, it)?.schema())),
    Signature::new("OBJECT_DEFINITION", "int", "nvarchar(max)", |catalog, it| {
        answer(catalog.definition(&object(catalog, it)?))
    }),
    Signature::new("SCHEMA_ID", "text?", "int", schema_id),
    Signature::new("SCHEMA_NAME", "int?", "sysname", schema_name),
    Signature::new("DB_ID", "text?", "smallint", database_id),
    Signature::new("DB_NAME", "int?", "sysname", database_name),
    Signature::new("ORIGINAL_DB_NAME", "", "sysname", database_name),
    Signature::new("TYPE_ID", "text", "int", |catalog, it| answer(known(catalog.type_by_name(it.text(0)?))?.user_id)),
    Signature::new("TYPE_NAME", "int", "sysname", |catalog, it| answer(known(catalog.type_by_id(it.number(0)?))?.name)),
    Signature::new("COL_NAME", "int int", "sysname", column_name),
    Signature::new("COL_LENGTH", "text text", "smallint", column_length),
    Signature::new("INDEX_COL", "text int int", "sysname", index_column),
    Signature::new("IDENT_SEED", "text", "numeric(38)", |catalog, it| {
        identity(catalog, it, |_, _, it| answer(it.seed))
    }),
    Signature::new("IDENT_INCR", "text", "numeric(38)", |catalog, it| {
        identity(catalog, it, |_, _, it| answer(it.step))
    }),
    Signature::new("IDENT_CURRENT", "text", "numeric(38)", |catalog, it| identity(catalog, it, current_identity)),
    Signature::new("PARSENAME", "text int", "sysname", parse_name),
    Signature::new("FILEGROUP_ID", "text", "int", |catalog, it| {
        answer(catalog.is_same(it.text(0)?, "PRIMARY").then_some(1))
    }),
    Signature::new("FILEGROUP_NAME", "int", "sysname", |_, it| answer((it.number(0)? == 1).then_some("PRIMARY"))),
    Signature::new("FN_VARBINTOHEXSTR", "varbinary(max)", "nvarchar(max)", hexadecimal),
];

const SYSTEM_DATABASES: [(i32, &str); 2] = [(1, "master"), (2, "tempdb")];

fn object_id(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let (_, item) = known(catalog.by_name(arguments.text(0)?)?)?;
    answer(arguments.capitals(1).ok().is_none_or(|kind| kind == item.kind()).then(|| item.id()))
}

/// By its id, and perhaps its database's.
fn object(catalog: &Catalog, arguments: &Arguments) -> Answer<Item> {
    let id = arguments.number(0)?;
    if !arguments.has(1) || arguments.number(1)? == catalog.database.id {
        return known(catalog.by_id(id));
    }
    known(known(catalog.other(name_of_database(catalog, arguments.number(1)?)?)?)?.by_id(id))
}

fn schema_id(catalog: &Catalog, arguments: &Arguments) -> Answer {
    answer(if arguments.has(0) {
        catalog.schema_id(arguments.text(0)?)
    } else {
        catalog.schema_id(&catalog.default_schema())
    })
}

fn schema_name(catalog: &Catalog, arguments: &Arguments) -> Answer {
    if arguments.has(0) { answer(catalog.schema_name(arguments.number(0)?)) } else { answer(catalog.default_schema()) }
}

fn database_id(catalog: &Catalog, arguments: &Arguments) -> Answer {
    if !arguments.has(0) {
        return answer(catalog.database.id);
    }
    let name = arguments.text(0)?;
    let mut all = catalog.databases()?.iter().map(|(id, name, _)| (*id, name.as_str())).chain(SYSTEM_DATABASES);
    match all.find(|(_, own)| own.eq_ignore_ascii_case(name)) {
        Some((id, _)) => answer(id),
        None => answer(known(catalog.other(name)?)?.database.id),
    }
}

fn name_of_database<'a>(catalog: &Catalog<'a>, id: i32) -> Answer<&'a str> {
    let mut all = catalog.databases()?.iter().map(|(id, name, _)| (*id, name.as_str())).chain(SYSTEM_DATABASES);
    Ok(known(all.find(|(own, _)| *own == id))?.1)
}

fn database_name(catalog: &Catalog, arguments: &Arguments) -> Answer {
    if !arguments.has(0) || [0, catalog.database.id].contains(&arguments.number(0)?) {
        return answer(&catalog.database.name);
    }
    answer(name_of_database(catalog, arguments.number(0)?)?)
}

fn column_name(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let (item, id) = (known(catalog.by_id(arguments.number(0)?))?, arguments.number(1)?);
    answer(catalog.columns(&item).iter().find(|column| column.id.cast_signed() == id).map(|column| &column.name))
}

fn column_length(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let (catalog, item) = known(catalog.by_name(arguments.text(0)?)?)?;
    answer(TypeFacts::of(known(catalog.column_named(&item, arguments.text(1)?))?.data_type).length)
}

fn index_column(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let (_, item) = known(catalog.by_name(arguments.text(0)?)?)?;
    let (id, place) = (arguments.number(1)?, arguments.number(2)?);
    let index = known(item.indexes().into_iter().find(|index| index.id.cast_signed() == id))?;
    let (_, (column, _)) = known((1..).zip(index.columns).find(|(own, _)| *own == place))?;
    answer(item.column_name(*column))
}

fn identity(catalog: &Catalog, arguments: &Arguments, read: fn(&Catalog, &Table, Identity) -> Answer) -> Answer {
    let name = arguments.text(0)?;
    let name = if name.trim_start_matches('[').starts_with('#') { &format!("tempdb..{name}") } else { name };
    let (catalog, item) = known(catalog.by_name(name)?)?;
    let table = known(item.table())?;
    read(&catalog, table, known(table.identity)?)
}

fn current_identity(catalog: &Catalog, table: &Table, identity: Identity) -> Answer {
    answer(catalog.inspector.last_identity(&catalog.database, table)?.unwrap_or(identity.seed))
}

/// Parts count from the right, and spaces are kept.
fn parse_name(_: &Catalog, arguments: &Arguments) -> Answer {
    let Some(Value::Text(text)) = arguments.0.first() else { return answer(Value::Null) };
    let parts = known(tsql_syntax::split_name(text).filter(|parts| parts.len() <= 4))?;
    let place = arguments.number(1)?;
    answer((1..).zip(parts.iter().rev()).find(|(own, part)| *own == place && !part.is_empty()).map(|(_, part)| part))
}

fn hexadecimal(_: &Catalog, arguments: &Arguments) -> Answer {
    let Some(Value::Bytes(bytes)) = arguments.0.first() else { return answer(Value::Null) };
    answer(bytes.iter().fold("0x".to_owned(), |text, byte| text + &format!("{byte:02x}")))
}
