//! The system's table functions.

use super::{Answer, Arguments, Stop, converter, known};
use crate::Inspector;
use crate::catalog::{Catalog, Memory};
use crate::listing::{Heading, Listing, Row, joined, row};
use crate::procedures::describe::{self, DESCRIPTION};
use std::rc::Rc;
use tsql_catalog::Securable;
use tsql_syntax::Role;
use tsql_values::{CollationName, Operand, Result, SqlError, TableFunction, Value};

type Rows = fn(&Catalog, &Arguments) -> Answer<Vec<Row>>;

/// The name, parameters, heading and rows of each.
const FUNCTIONS: [(&str, &str, Heading, Rows); 6] = [
    ("FN_HELPCOLLATIONS", "", &["name sysname?, description nvarchar(1000)=NULL"], collations),
    ("DM_EXEC_DESCRIBE_FIRST_RESULT_SET", "text text tinyint", &[DESCRIPTION, ERROR], describe_batch),
    ("DM_EXEC_DESCRIBE_FIRST_RESULT_SET_FOR_OBJECT", "int tinyint", &[DESCRIPTION, ERROR], describe_object),
    ("DM_SQL_REFERENCED_ENTITIES", "text text", &[REFERENCED], referenced),
    ("DM_SQL_REFERENCING_ENTITIES", "text text", &[REFERENCING], referencing),
    ("FN_LISTEXTENDEDPROPERTY", "text text text text text text text", &[PROPERTY], properties),
];

/// Those in `sys`, by their names in capitals.
pub fn table_function(
    inspector: &Rc<dyn Inspector>,
    name: &str,
    operands: &[Operand],
) -> Result<Option<TableFunction>> {
    let Some(&(_, parameters, heading, rows)) = FUNCTIONS.iter().find(|it| it.0.eq_ignore_ascii_case(name)) else {
        let name = name.to_ascii_lowercase();
        return if name.starts_with("dm_") {
            Err(SqlError::unsupported(format_args!("The function sys.{name}")))
        } else {
            Ok(None)
        };
    };
    let convert = converter(&**inspector, name, parameters, operands)?;
    let columns = Listing::new(heading, inspector.settings().collation, Vec::new())?.columns;
    let (inspector, memory) = (inspector.clone(), Memory::default());
    let run = move |values: &[Value]| {
        let catalog = Catalog::current(&*inspector, &memory)?;
        match rows(&catalog, &convert(values)?) {
            Ok(rows) => Ok(catalog.listing(heading, rows)?.rows),
            Err(Stop::Null) => Ok(Vec::new()),
            Err(Stop::Error(error)) => Err(error),
        }
    };
    Ok(Some(TableFunction {
        columns: columns.into_iter().map(|it| (it.name, it.data_type)).collect(),
        run: Rc::new(run),
    }))
}

fn collations(_: &Catalog, _: &Arguments) -> Answer<Vec<Row>> {
    Ok(CollationName::all().map(|name| row![name]).collect())
}

const ERROR: &str = "error_number|error_severity|error_state int?, error_message nvarchar(2048)?, error_type int?, \
    error_type_desc label?";

/// What is wrong with the batch is a row, and no error.
fn described(catalog: &Catalog, batch: &str, parameters: &str, browse_mode: Option<i32>) -> Answer<Vec<Row>> {
    describe::refuse_browsing(browse_mode.is_some_and(|mode| mode != 0))?;
    Ok(match catalog.inspector.describe(batch, parameters) {
        Ok(columns) => columns
            .iter()
            .zip(1..)
            .map(|(it, place)| joined(describe::column(catalog, it, place), vec![Value::Null; 6]))
            .collect(),
        Err(error) => {
            let message = error.message;
            vec![joined(
                describe::no_column(),
                row![message.number, message.severity, message.state, message.text, 2, "SYNTAX"],
            )]
        }
    })
}

fn describe_batch(catalog: &Catalog, arguments: &Arguments) -> Answer<Vec<Row>> {
    described(catalog, arguments.text(0)?, arguments.text(1).unwrap_or_default(), arguments.number(2).ok())
}

fn describe_object(catalog: &Catalog, arguments: &Arguments) -> Answer<Vec<Row>> {
    let item = known(catalog.by_id(arguments.number(0)?))?;
    let nulls = vec!["NULL"; known(item.module())?.parameters.len()].join(", ");
    let batch = format!("EXEC {}.{} {nulls}", tsql_syntax::quote(item.schema()), tsql_syntax::quote(&item.name()));
    described(catalog, &batch, "", arguments.number(1).ok())
}

const REFERENCED: &str = "referencing_minor_id int?=0, referenced_server_name|referenced_database_name|\
    referenced_schema_name|referenced_entity_name|referenced_minor_name sysname?, referenced_id|referenced_minor_id int?, \
    referenced_class tinyint?, referenced_class_desc label?, is_caller_dependent bit, is_ambiguous bit=0, \
    is_selected|is_updated|is_select_all|is_all_columns_found bit, is_insert_all|is_incomplete bit=0";

fn referenced(catalog: &Catalog, arguments: &Arguments) -> Answer<Vec<Row>> {
    let (catalog, item) = known(catalog.by_name(arguments.text(0)?)?)?;
    let mut rows = Vec::new();
    for it in catalog.dependencies(&item) {
        let has_star = it.mentions.iter().any(|mention| mention.has_star);
        let whole = (0, None, [it.has_role(Role::Read) && !has_star, it.has_role(Role::Changed), has_star]);
        let columns = catalog.used_columns(&it).into_iter().map(|(id, name, uses)| (id, Some(name), uses));
        for (id, name, [is_read, is_set, has_star]) in [whole].into_iter().chain(columns) {
            let uses = row![it.is_caller_dependent(), is_read, is_set, has_star, it.id.is_some()];
            rows.push([it.name_parts(), row![name, it.id, id], it.class(), uses].concat());
        }
    }
    Ok(rows)
}

const REFERENCING: &str = "referencing_schema_name|referencing_entity_name sysname?, referencing_id int, \
    referencing_class tinyint?=1, referencing_class_desc label?=OBJECT_OR_COLUMN, is_caller_dependent bit";

fn referencing(catalog: &Catalog, arguments: &Arguments) -> Answer<Vec<Row>> {
    let id = match arguments.capitals(1)?.as_str() {
        "OBJECT" => known(catalog.by_name(arguments.text(0)?)?)?.1.id(),
        "TYPE" => known(catalog.type_by_name(arguments.text(0)?))?.user_id,
        _ => return Err(Stop::Null),
    };
    let rows = catalog.objects().filter_map(|item| {
        let dependency = catalog.dependencies(&item).into_iter().find(|it| it.id == Some(id))?;
        Some(row![item.schema(), item.name(), item.id(), dependency.is_caller_dependent()])
    });
    Ok(rows.collect())
}

const PROPERTY: &str = "objtype varchar(128)?, objname sysname?, name sysname, value nvarchar(4000)?";

/// After the property's name come a kind and a name for each of three levels. A null name means all of them.
fn properties(catalog: &Catalog, arguments: &Arguments) -> Answer<Vec<Row>> {
    let is_wanted =
        |place, name: &str| arguments.text(place).map_or(true, |it| it == "default" || catalog.is_same(it, name));
    let kinds: Vec<_> =
        [1, 3, 5].into_iter().map_while(|place| arguments.capitals(place).ok().filter(|it| it != "DEFAULT")).collect();
    let rows = catalog.database.properties.iter().filter_map(|property| {
        let path = path(catalog, property.on, property.part)?;
        let is_there = path.iter().map(|level| level.0).eq(&kinds)
            && path.iter().zip([2, 4, 6]).all(|(it, place)| is_wanted(place, &it.1));
        let (kind, name) = path.into_iter().last().unzip();
        (is_there && is_wanted(0, &property.name)).then(|| row![kind, name, property.name, property.value])
    });
    Ok(rows.collect())
}

/// The kind and the name at each level.
fn path(catalog: &Catalog, on: Securable, part: u32) -> Option<Vec<(&'static str, String)>> {
    let item = match on {
        Securable::Database => return Some(Vec::new()),
        Securable::Schema(id) => return Some(vec![("SCHEMA", catalog.schema_name(id)?.to_owned())]),
        Securable::Object(id) => catalog.by_id(id)?,
    };
    let kind = match item.kind() {
        "U" => "TABLE",
        "V" => "VIEW",
        "P" => "PROCEDURE",
        "FN" | "IF" | "TF" => "FUNCTION",
        "TR" => "TRIGGER",
        "SO" => "SEQUENCE",
        "SN" => "SYNONYM",
        _ => "CONSTRAINT",
    };
    let mut path = match item.parent() {
        0 => vec![("SCHEMA", item.schema().to_owned())],
        parent => path(catalog, Securable::Object(parent), 0)?,
    };
    path.push((kind, item.name().into_owned()));
    if part > 0 && item.is(&["P", "FN"]) {
        path.push(("PARAMETER", item.module()?.parameters.get(part as usize - 1)?.name.clone()));
    } else if part > 0 {
        path.push(("COLUMN", catalog.columns(&item).iter().find(|column| column.id == part)?.name.clone()));
    }
    Some(path)
}
