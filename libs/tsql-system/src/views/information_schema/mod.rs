//! The standard's views.

mod constraints;

pub use constraints::VIEWS as CONSTRAINT_VIEWS;

use super::{View, each, each_of};
use crate::catalog::Catalog;
use crate::collation::CollationFacts;
use crate::item::Item;
use crate::listing::{Row, joined, row, yes_or_no};
use crate::types::TypeFacts;
use tsql_catalog::{ModuleKind, ObjectKind, Securable};
use tsql_values::{Result, Value};

pub const VIEWS: &[View] = &[
    View::new("SCHEMATA", &[SCHEMA], schemas),
    View::new("TABLES", &[TABLE, "TABLE_TYPE varchar(10)?"], tables),
    View::new("COLUMNS", &[TABLE, COLUMN, LENGTHS, PRECISIONS, CHARACTERS, COLLATION, DOMAIN], |it| {
        columns(it, &["U", "V"])
    }),
    View::new("VIEWS", &[TABLE, VIEW], views),
    View::new("VIEW_TABLE_USAGE", &[USING_VIEW, TABLE], |catalog| view_usage(catalog, false)),
    View::new("VIEW_COLUMN_USAGE", &[USING_VIEW, TABLE, "COLUMN_NAME sysname?"], |catalog| view_usage(catalog, true)),
    View::new("ROUTINES", &[SPECIFIC, ROUTINE, LENGTHS, COLLATION, CHARACTERS, PRECISIONS, ROUTINE_END], routines),
    View::new("ROUTINE_COLUMNS", &[TABLE, COLUMN, LENGTHS, PRECISIONS, CHARACTERS, COLLATION, DOMAIN], |it| {
        columns(it, &["IF", "TF"])
    }),
    View::new(
        "PARAMETERS",
        &[SPECIFIC, PARAMETER, LENGTHS, COLLATION, CHARACTERS, PRECISIONS, PARAMETER_END],
        parameters,
    ),
    View::new("SEQUENCES", &[SEQUENCE], sequences),
    View::new(
        "DOMAINS",
        &[DOMAIN, LENGTHS, COLLATION, CHARACTERS, PRECISIONS, "DOMAIN_DEFAULT nvarchar(4000)=NULL"],
        domains,
    ),
    View::new("COLUMN_DOMAIN_USAGE", &[DOMAIN, TABLE, "COLUMN_NAME sysname?"], domain_usage),
    View::new("TABLE_PRIVILEGES", &[GRANT, TABLE, PRIVILEGE], privileges),
    View::empty("COLUMN_PRIVILEGES", &[GRANT, TABLE, "COLUMN_NAME sysname?", PRIVILEGE]),
];

const TABLE: &str = "TABLE_CATALOG|TABLE_SCHEMA sysname?, TABLE_NAME sysname";
const DOMAIN: &str = "DOMAIN_CATALOG|DOMAIN_SCHEMA|DOMAIN_NAME sysname?";
const SPECIFIC: &str = "SPECIFIC_CATALOG|SPECIFIC_SCHEMA sysname?, SPECIFIC_NAME sysname";

fn names(catalog: &Catalog, item: &Item) -> Row {
    row![catalog.database.name, item.schema(), item.name()]
}

const LENGTHS: &str = "DATA_TYPE sysname?, CHARACTER_MAXIMUM_LENGTH|CHARACTER_OCTET_LENGTH int?";
const PRECISIONS: &str =
    "NUMERIC_PRECISION tinyint?, NUMERIC_PRECISION_RADIX smallint?, NUMERIC_SCALE int?, DATETIME_PRECISION smallint?";
const CHARACTERS: &str = "CHARACTER_SET_CATALOG|CHARACTER_SET_SCHEMA sysname=NULL, CHARACTER_SET_NAME sysname?";
const COLLATION: &str = "COLLATION_CATALOG|COLLATION_SCHEMA sysname=NULL, COLLATION_NAME sysname?";

fn lengths(it: &TypeFacts) -> Row {
    row![it.base, it.is_padded().then(|| it.size()), it.is_padded().then_some(it.length)]
}

fn precisions(it: &TypeFacts) -> Row {
    let (radix, scale) = (if it.is_float() { 2 } else { 10 }, it.declared_scale());
    let number = if it.is_number() { row![it.precision, radix, scale] } else { vec![Value::Null; 3] };
    joined(number, row![scale.filter(|_| it.is_temporal())])
}

fn character_set(it: &TypeFacts) -> Option<&'static str> {
    it.collation.map(|name| if it.is_unicode() { "UNICODE" } else { CollationFacts::of(name).character_set() })
}

/// In the order that all but the views of columns have.
fn described(it: &TypeFacts) -> Row {
    [lengths(it), row![it.collation, character_set(it)], precisions(it)].concat()
}

fn domain(catalog: &Catalog, it: &TypeFacts) -> Row {
    if it.is_user_defined() {
        row![catalog.database.name, catalog.schema_name(it.schema_id), it.name]
    } else {
        vec![Value::Null; 3]
    }
}

const SCHEMA: &str = "CATALOG_NAME sysname?, SCHEMA_NAME sysname, SCHEMA_OWNER sysname?, \
    DEFAULT_CHARACTER_SET_CATALOG|DEFAULT_CHARACTER_SET_SCHEMA sysname=NULL, DEFAULT_CHARACTER_SET_NAME sysname?";

fn schemas(catalog: &Catalog) -> Result<Vec<Row>> {
    let (database, characters) = (&catalog.database, CollationFacts::of(catalog.database.collation).character_set());
    each(&database.schemas, |it| {
        row![database.name, it.name, catalog.principal(it.owner).map(|it| &it.name), characters]
    })
}

fn tables(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.of_kind(&["U", "V"]), |it| {
        joined(names(catalog, &it), row![if it.is(&["U"]) { "BASE TABLE" } else { "VIEW" }])
    })
}

const COLUMN: &str =
    "COLUMN_NAME sysname?, ORDINAL_POSITION int?, COLUMN_DEFAULT nvarchar(4000)?, IS_NULLABLE varchar(3)?";

fn columns(catalog: &Catalog, kinds: &[&str]) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for item in catalog.of_kind(kinds) {
        for (column, place) in catalog.columns(&item).iter().zip(1..) {
            let it = catalog.type_of(column);
            let own = row![column.name, place, catalog.default_of(&item, column), yes_or_no(column.is_nullable)];
            let text = row![character_set(&it), it.collation];
            rows.push([names(catalog, &item), own, lengths(&it), precisions(&it), text, domain(catalog, &it)].concat());
        }
    }
    Ok(rows)
}

const VIEW: &str = "VIEW_DEFINITION nvarchar(4000)?, CHECK_OPTION varchar(7)?=NONE, IS_UPDATABLE varchar(2)=NO";

fn views(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.of_kind(&["V"]), |item| joined(names(catalog, &item), row![catalog.definition(&item)]))
}

const USING_VIEW: &str = "VIEW_CATALOG|VIEW_SCHEMA sysname?, VIEW_NAME sysname";

fn view_usage(catalog: &Catalog, has_columns: bool) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for view in catalog.of_kind(&["V"]) {
        for dependency in catalog.dependencies(&view) {
            let Some(table) = dependency.id.and_then(|id| catalog.by_id(id)) else { continue };
            let both = joined(names(catalog, &view), names(catalog, &table));
            if has_columns {
                rows.extend(
                    catalog.used_columns(&dependency).iter().map(|column| joined(both.clone(), row![column.1])),
                );
            } else {
                rows.push(both);
            }
        }
    }
    Ok(rows)
}

const ROUTINE: &str = "ROUTINE_CATALOG|ROUTINE_SCHEMA sysname?, ROUTINE_NAME sysname, ROUTINE_TYPE nvarchar(20)?, \
    MODULE_CATALOG|MODULE_SCHEMA|MODULE_NAME|UDT_CATALOG|UDT_SCHEMA|UDT_NAME sysname=NULL";

const ROUTINE_END: &str = "INTERVAL_TYPE nvarchar(30)=NULL, INTERVAL_PRECISION smallint=NULL, \
    TYPE_UDT_CATALOG|TYPE_UDT_SCHEMA|TYPE_UDT_NAME|SCOPE_CATALOG|SCOPE_SCHEMA|SCOPE_NAME sysname=NULL, \
    MAXIMUM_CARDINALITY bigint=NULL, DTD_IDENTIFIER sysname=NULL, ROUTINE_BODY nvarchar(30)?=SQL, \
    ROUTINE_DEFINITION nvarchar(4000)?, EXTERNAL_NAME sysname=NULL, EXTERNAL_LANGUAGE|PARAMETER_STYLE nvarchar(30)=NULL, \
    IS_DETERMINISTIC nvarchar(10)?=NO, SQL_DATA_ACCESS nvarchar(30)?, IS_NULL_CALL nvarchar(10)?, SQL_PATH sysname=NULL, \
    SCHEMA_LEVEL_ROUTINE nvarchar(10)?=YES, MAX_DYNAMIC_RESULT_SETS smallint?, \
    IS_USER_DEFINED_CAST|IS_IMPLICITLY_INVOCABLE nvarchar(10)?=NO, CREATED|LAST_ALTERED datetime";

fn routines(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.of_kind(&["P", "FN", "IF", "TF"]), |item| {
        let mut result = described(&TypeFacts::default());
        match item.module().map(|module| &module.kind) {
            Some(ModuleKind::ScalarFunction(data_type)) => result = described(&TypeFacts::of(*data_type)),
            Some(ModuleKind::Procedure) => result[0] = Value::Null,
            _ => result[0] = "TABLE".into(),
        }
        let (kind, traits) = match item.is(&["P"]) {
            true => ("PROCEDURE", row!["MODIFIES", Value::Null, -1]),
            false => ("FUNCTION", row!["READS", "NO", 0]),
        };
        let (names, dates) = (names(catalog, &item), row![item.object.created, item.object.modified]);
        [names.clone(), names, row![kind], result, row![catalog.definition(&item)], traits, dates].concat()
    })
}

const PARAMETER: &str = "ORDINAL_POSITION int, PARAMETER_MODE|IS_RESULT nvarchar(10)?, AS_LOCATOR nvarchar(10)?=NO, \
    PARAMETER_NAME sysname?";

const PARAMETER_END: &str = "INTERVAL_TYPE nvarchar(30)=NULL, INTERVAL_PRECISION smallint=NULL, \
    USER_DEFINED_TYPE_CATALOG|USER_DEFINED_TYPE_SCHEMA|USER_DEFINED_TYPE_NAME sysname?, \
    SCOPE_CATALOG|SCOPE_SCHEMA|SCOPE_NAME sysname=NULL";

fn parameters(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        catalog.parameters(&item).into_iter().map(move |it| {
            let mode = match it.is_output {
                _ if it.id == 0 => "OUT",
                true => "INOUT",
                false => "IN",
            };
            let own = row![it.id, mode, yes_or_no(it.id == 0), it.name];
            [names(catalog, &item), own, described(&it.data_type), domain(catalog, &it.data_type)].concat()
        })
    })
}

const SEQUENCE: &str = "SEQUENCE_CATALOG|SEQUENCE_SCHEMA sysname?, SEQUENCE_NAME|DATA_TYPE sysname, \
    NUMERIC_PRECISION tinyint, NUMERIC_PRECISION_RADIX smallint?=10, NUMERIC_SCALE int?=0, \
    START_VALUE|MINIMUM_VALUE|MAXIMUM_VALUE|INCREMENT bigint, CYCLE_OPTION bit?, DECLARED_DATA_TYPE sysname, \
    DECLARED_NUMERIC_PRECISION tinyint, DECLARED_NUMERIC_SCALE tinyint=0";

fn sequences(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(catalog.objects(), |item| {
        let ObjectKind::Sequence(it) = &item.object.kind else { return None };
        let facts = TypeFacts::of(it.data_type);
        let (data_type, range) =
            (row![facts.base, facts.precision], row![it.start, it.minimum, it.maximum, it.step, it.cycles]);
        Some([names(catalog, &item), data_type.clone(), range, data_type].concat())
    })
}

fn domains(catalog: &Catalog) -> Result<Vec<Row>> {
    each(catalog.types().filter(TypeFacts::is_user_defined), |it| joined(domain(catalog, &it), described(&it)))
}

fn domain_usage(catalog: &Catalog) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for item in catalog.of_kind(&["U", "V"]) {
        for column in catalog.columns(&item).iter() {
            let facts = catalog.type_of(column);
            if facts.is_user_defined() {
                rows.push([domain(catalog, &facts), names(catalog, &item), row![column.name]].concat());
            }
        }
    }
    Ok(rows)
}

const GRANT: &str = "GRANTOR sysname?=dbo, GRANTEE sysname?";
const PRIVILEGE: &str = "PRIVILEGE_TYPE varchar(10)?, IS_GRANTABLE varchar(3)?";

fn privileges(catalog: &Catalog) -> Result<Vec<Row>> {
    each_of(&catalog.database.permissions, |it| {
        let Securable::Object(id) = it.on else { return None };
        let is_standard = matches!(it.name.as_str(), "SELECT" | "INSERT" | "UPDATE" | "DELETE" | "REFERENCES");
        let table = catalog.by_id(id).filter(|item| item.is(&["U", "V"]) && is_standard && it.state != 'D')?;
        let grantee = row![catalog.principal(it.grantee)?.name];
        Some([grantee, names(catalog, &table), row![it.name, yes_or_no(it.state == 'W')]].concat())
    })
}
