//! The procedures behind ODBC's lists of tables, columns and routines.

use super::data_types::identity_name;
use super::{Call, Procedure};
use crate::item::Item;
use crate::listing::{Listing, Row, joined, row, yes_or_no};
use crate::types::TypeFacts;
use crate::views::system_items;
use tsql_values::{Result, SqlType, Value};

pub const PROCEDURES: &[Procedure] = &[
    ("sp_databases", "", databases),
    ("sp_tables", "table_name table_owner table_qualifier table_type fUsePattern", tables),
    ("sp_columns sp_columns_90", "table_name! table_owner table_qualifier column_name ODBCVer fUsePattern", columns),
    ("sp_columns_100", "table_name! table_owner table_qualifier column_name NameScope ODBCVer fUsePattern", columns),
    ("sp_stored_procedures", "sp_name sp_owner sp_qualifier fUsePattern", routines),
    (
        "sp_sproc_columns sp_sproc_columns_90 sp_sproc_columns_100",
        "procedure_name procedure_owner procedure_qualifier column_name ODBCVer fUsePattern",
        routine_columns,
    ),
];

const ROUTINES: [&str; 4] = ["P", "FN", "IF", "TF"];

pub const TABLE: &str = "TABLE_QUALIFIER|TABLE_OWNER|TABLE_NAME sysname?";
const ROUTINE: &str = "PROCEDURE_QUALIFIER|PROCEDURE_OWNER sysname?, PROCEDURE_NAME nvarchar(134)?";

impl Call<'_> {
    /// Those that fit `{prefix}_name` and `{prefix}_owner`, in order.
    fn matching(&self, prefix: &str, kinds: &[&str]) -> Result<Vec<Item>> {
        let (name, owner) = (self.pattern(&format!("{prefix}_name"))?, self.pattern(&format!("{prefix}_owner"))?);
        let all = self.catalog.objects().chain(system_items());
        Ok(self.sorted(all.filter(|item| item.is(kinds) && name(&item.name()) && owner(item.schema()))))
    }

    /// A procedure has the number 1, and a function 0.
    fn routine_names(&self, item: &Item) -> Row {
        row![self.catalog.database.name, item.schema(), format!("{};{}", item.name(), u8::from(item.is(&["P"])))]
    }
}

fn databases(call: &Call) -> Result<Vec<Listing>> {
    let mut names: Vec<_> = call.catalog.databases()?.iter().map(|(_, name, _)| name).collect();
    names.sort();
    let heading = "DATABASE_NAME sysname, DATABASE_SIZE int=NULL, REMARKS varchar(254)=NULL";
    call.result(&[heading], names.into_iter().map(|name| row![name]).collect())
}

/// `%` for one argument, with the others empty, lists what that one can be.
fn tables(call: &Call) -> Result<Vec<Listing>> {
    let (catalog, null) = (&call.catalog, Value::Null);
    let rows = match ["table_qualifier", "table_owner", "table_name", "table_type"].map(|name| call.text(name)) {
        [Some("%"), Some(""), Some(""), _] => {
            catalog.databases()?.iter().map(|it| row![it.1, null, null, null]).collect()
        }
        [Some(""), Some("%"), Some(""), _] => {
            let mut items = call.sorted(catalog.of_kind(&["U", "V"]).chain(system_items()));
            items.dedup_by(|a, b| a.schema() == b.schema());
            items.iter().map(|item| row![null, item.schema(), null, null]).collect()
        }
        [Some(""), Some(""), Some(""), Some("%")] => {
            ["SYSTEM TABLE", "TABLE", "VIEW"].map(|it| row![null, null, null, it]).into()
        }
        [Some(database), ..] if database != "%" && call.check_database("table_qualifier").is_err() => Vec::new(),
        [.., wanted] => {
            let is_wanted =
                |kind| wanted.is_none_or(|list| list.split(',').any(|it| it.trim_matches([' ', '\'']) == kind));
            let mut rows = Vec::new();
            for (code, kind) in [("U", "TABLE"), ("V", "VIEW")].into_iter().filter(|(_, kind)| is_wanted(*kind)) {
                rows.extend(call.matching("table", &[code])?.iter().map(|item| joined(call.names(item), row![kind])));
            }
            rows
        }
    };
    call.result(&[TABLE, "TABLE_TYPE varchar(32)?, REMARKS varchar(254)=NULL"], rows)
}

const TYPE: &str = "DATA_TYPE smallint?, TYPE_NAME sysname?, PRECISION|LENGTH int?, SCALE|RADIX|NULLABLE smallint?, \
    REMARKS varchar(254)=NULL, COLUMN_DEF nvarchar(4000)?, SQL_DATA_TYPE|SQL_DATETIME_SUB smallint?, \
    CHAR_OCTET_LENGTH|ORDINAL_POSITION int?, IS_NULLABLE varchar(254)?";

const TRAITS: &str = "SS_IS_SPARSE|SS_IS_COLUMN_SET smallint?=0, SS_IS_COMPUTED|SS_IS_IDENTITY smallint?";

const OUTSIDE_TYPES: &str = "SS_UDT_CATALOG_NAME|SS_UDT_SCHEMA_NAME sysname=NULL, \
    SS_UDT_ASSEMBLY_TYPE_NAME nvarchar(4000)=NULL, SS_XML_SCHEMACOLLECTION_CATALOG_NAME|\
    SS_XML_SCHEMACOLLECTION_SCHEMA_NAME|SS_XML_SCHEMACOLLECTION_NAME sysname=NULL";

const STORAGE: &str = "SS_DATA_TYPE tinyint?";

fn typed(call: &Call, facts: &TypeFacts, is_nullable: bool, default: Option<String>, place: usize) -> Row {
    let it = call.odbc_type(facts);
    let sizes = row![it.code, facts.name, it.precision, it.length, it.scale, it.radix, is_nullable, default];
    joined(sizes, row![it.general_code, it.subcode, it.octets, place, yes_or_no(is_nullable)])
}

fn columns(call: &Call) -> Result<Vec<Listing>> {
    call.check_database("table_qualifier")?;
    let (catalog, is_wanted, is_modern) = (&call.catalog, call.pattern("column_name")?, call.name.ends_with("_100"));
    let mut rows = Vec::new();
    for item in call.matching("table", &["U", "V", "IF", "TF"])? {
        for (column, place) in catalog.columns(&item).iter().zip(1..).filter(|(column, _)| is_wanted(&column.name)) {
            let (mut facts, is_identity) = (catalog.type_of(column), item.is_identity(column.id));
            if is_identity {
                facts.name = identity_name(&facts.name);
            }
            let typed = typed(call, &facts, column.is_nullable, catalog.default_of(&item, column), place);
            let traits = if is_modern { row![column.computed.is_some(), is_identity] } else { Vec::new() };
            rows.push(
                [call.names(&item), row![column.name], typed, traits, row![facts.storage_code(column.is_nullable)]]
                    .concat(),
            );
        }
    }
    let extras: &[_] = if is_modern { &[TRAITS, OUTSIDE_TYPES] } else { &[] };
    call.result(&[&[TABLE, "COLUMN_NAME sysname?", TYPE], extras, &[STORAGE]].concat(), rows)
}

fn routines(call: &Call) -> Result<Vec<Listing>> {
    call.check_database("sp_qualifier")?;
    let rest = "NUM_INPUT_PARAMS|NUM_OUTPUT_PARAMS|NUM_RESULT_SETS int?=-1, REMARKS varchar(254)=NULL, \
        PROCEDURE_TYPE smallint?=2";
    call.result(&[ROUTINE, rest], call.matching("sp", &ROUTINES)?.iter().map(|item| call.routine_names(item)).collect())
}

/// ODBC's kinds are 1 for input, 2 for both ways, 3 for a table of results, and 5 for what is returned.
fn routine_columns(call: &Call) -> Result<Vec<Listing>> {
    call.check_database("procedure_qualifier")?;
    let is_wanted = call.pattern("column_name")?;
    let mut rows = Vec::new();
    for item in call.matching("procedure", &ROUTINES)? {
        let mut parameters = match item.kind() {
            "P" => vec![("@RETURN_VALUE".to_owned(), 5, TypeFacts::of(SqlType::Int), 0)],
            "FN" => Vec::new(),
            _ => vec![(
                "@TABLE_RETURN_VALUE".to_owned(),
                3,
                TypeFacts { name: "table".into(), ..TypeFacts::of_table() },
                0,
            )],
        };
        parameters.extend(call.catalog.parameters(&item).into_iter().map(|it| match it.id {
            0 => ("@RETURN_VALUE".to_owned(), 5, it.data_type, 0),
            id => (it.name, 1 + u8::from(it.is_output), it.data_type, id),
        }));
        for (name, kind, facts, place) in parameters.into_iter().filter(|it| is_wanted(&it.0)) {
            let is_nullable = place > 0 || item.is(&["FN"]);
            let typed = typed(call, &facts, is_nullable, None, place);
            rows.push(
                [call.routine_names(&item), row![name, kind], typed, row![facts.storage_code(is_nullable)]].concat(),
            );
        }
    }
    let table_types = "SS_TYPE_CATALOG_NAME|SS_TYPE_SCHEMA_NAME sysname=NULL";
    let extras: &[_] = if call.name.ends_with("_100") { &[table_types, OUTSIDE_TYPES] } else { &[] };
    call.result(&[&[ROUTINE, "COLUMN_NAME sysname?, COLUMN_TYPE smallint?", TYPE], extras, &[STORAGE]].concat(), rows)
}
