//! Types as ODBC numbers and measures them.

use super::{Call, Procedure};
use crate::listing::{Listing, Row, row};
use crate::types::TypeFacts;
use tsql_values::Result;

pub const PROCEDURES: &[Procedure] =
    &[("sp_datatype_info sp_datatype_info_90 sp_datatype_info_100", "data_type ODBCVer", data_types)];

/// In the order in which ODBC lists them, each with its code in version 3.
#[rustfmt::skip]
const CODES: [(&str, i16); 31] = [
    ("datetimeoffset", -155), ("time", -154), ("xml", -152), ("sql_variant", -150), ("uniqueidentifier", -11),
    ("ntext", -10), ("nvarchar", -9), ("sysname", -9), ("nchar", -8), ("bit", -7), ("tinyint", -6), ("bigint", -5),
    ("image", -4), ("varbinary", -3), ("binary", -2), ("timestamp", -2), ("text", -1), ("char", 1), ("numeric", 2),
    ("decimal", 3), ("money", 3), ("smallmoney", 3), ("int", 4), ("smallint", 5), ("float", 6), ("real", 7),
    ("varchar", 12), ("date", 91), ("datetime2", 93), ("datetime", 93), ("smalldatetime", 93),
];

const TABLE_CODE: i16 = -153;

pub struct OdbcType {
    pub code: i16,
    /// The code again, but for dates, which share one and differ by `subcode`.
    pub general_code: i16,
    pub subcode: Option<i16>,
    pub precision: i32,
    /// Of the buffer that holds a value.
    pub length: i32,
    pub scale: Option<u8>,
    pub radix: Option<u8>,
    pub octets: Option<i32>,
}

impl Call<'_> {
    /// Only a procedure whose name ends in `_100` knows the types of SQL Server 2008 and `max`.
    pub(super) fn odbc_type(&self, facts: &TypeFacts) -> OdbcType {
        let (is_modern, is_third) = (self.name.ends_with("_100"), self.number("ODBCVer") >= Some(3));
        let code = CODES.iter().find(|(name, _)| *name == facts.base).map_or(TABLE_CODE, |(_, code)| *code);
        let (general_code, subcode) = match code {
            91 | 93 => (9, Some(code - 90)),
            -155 | -154 => (code, Some(0)),
            _ => (code, None),
        };
        let precision = match facts.base {
            "uniqueidentifier" => 36,
            "sql_variant" => 8000,
            "float" if !is_third => 15,
            "real" if !is_third => 7,
            _ => facts.size().max(0),
        };
        let length = match code {
            2 | 3 => precision + 2,
            91 => 6,
            93 => 16,
            -154 => 12,
            -155 => 20,
            _ => facts.length.max(0).into(),
        };
        let radix = facts.is_number().then_some(if facts.is_float() && is_third { 2 } else { 10 });
        let (scale, octets) = (facts.declared_scale().filter(|_| code != 91), facts.is_padded().then_some(length));
        let it = OdbcType { code, general_code, subcode, precision, length, scale, radix, octets };
        match (code, facts.base) {
            (_, "date" | "time" | "datetime2" | "datetimeoffset") if !is_modern => {
                OdbcType { code: -9, length: precision * 2, ..it }
            }
            (91 | 93, _) if !is_third => OdbcType { code: code - 82, ..it },
            (12 | -9 | -3, _) if !is_modern && facts.length < 0 => {
                let (code, each) = [(-1, 1), (-10, 2), (-4, 1)][usize::from(code == -9) + 2 * usize::from(code == -3)];
                let length = i32::MAX / each * each;
                OdbcType { code, general_code: code, precision: length / each, length, octets: Some(length), ..it }
            }
            _ => it,
        }
    }
}

pub fn identity_name(name: &str) -> String {
    format!("{name}{} identity", if matches!(name, "decimal" | "numeric") { "()" } else { "" })
}

const DATA_TYPE: &str = "TYPE_NAME sysname?, DATA_TYPE smallint?, PRECISION int?, \
    LITERAL_PREFIX|LITERAL_SUFFIX|CREATE_PARAMS varchar(32)?, \
    NULLABLE|CASE_SENSITIVE|SEARCHABLE|UNSIGNED_ATTRIBUTE|MONEY|AUTO_INCREMENT smallint?, LOCAL_TYPE_NAME sysname?, \
    MINIMUM_SCALE|MAXIMUM_SCALE|SQL_DATA_TYPE|SQL_DATETIME_SUB smallint?, NUM_PREC_RADIX int?, \
    INTERVAL_PRECISION smallint=NULL, USERTYPE smallint?";

fn data_types(call: &Call) -> Result<Vec<Listing>> {
    let wanted = call.number("data_type").filter(|code| *code != 0);
    let mut rows = Vec::new();
    for facts in CODES.iter().filter_map(|(name, _)| call.catalog.type_by_name(name)) {
        let code = call.odbc_type(&facts).code;
        if wanted.is_none_or(|wanted| wanted == i32::from(code)) {
            rows.push((code, data_type(call, &facts, false)));
            if facts.base.ends_with("int") || matches!(facts.base, "decimal" | "numeric") {
                rows.push((code, data_type(call, &facts, true)));
            }
        }
    }
    rows.sort_by_key(|(code, _)| *code);
    call.result(&[DATA_TYPE], rows.into_iter().map(|(_, row)| row).collect())
}

fn data_type(call: &Call, facts: &TypeFacts, is_identity: bool) -> Row {
    let (odbc, base) = (call.odbc_type(facts), facts.base);
    let name = if is_identity { identity_name(base) } else { facts.name.clone() };
    let (prefix, suffix) = match base {
        _ if facts.is_unicode() || base == "xml" => (Some("N'"), Some("'")),
        _ if facts.is_text() || facts.is_temporal() || base == "uniqueidentifier" => (Some("'"), Some("'")),
        "binary" | "varbinary" | "image" | "timestamp" => (Some("0x"), None),
        _ => (base.ends_with("money").then_some("$"), None),
    };
    let parameters = match facts.name.as_str() {
        "decimal" | "numeric" => Some(if is_identity { "precision" } else { "precision,scale" }),
        "time" | "datetime2" | "datetimeoffset" => Some("scale"),
        "char" | "nchar" | "binary" => Some("length"),
        "varchar" | "nvarchar" | "varbinary" => Some("max length"),
        _ => None,
    };
    let searchable = match base {
        "xml" | "image" => 0,
        "text" | "ntext" => 1,
        _ => 2 + i16::from(facts.is_text() || facts.is_temporal()),
    };
    let is_case_sensitive = base == "xml" || facts.collation.is_some_and(|it| !it.is_same("a", "A"));
    let (is_unsigned, counts) =
        (facts.is_number().then_some(base == "tinyint"), facts.is_number().then_some(is_identity));
    let most = if is_identity || base == "bit" { Some(0) } else { facts.declared_scale() };
    let least = if parameters.is_some() { most.map(|_| 0) } else { most };
    let traits = row![
        facts.is_nullable && !is_identity,
        is_case_sensitive,
        searchable,
        is_unsigned,
        base.ends_with("money"),
        counts
    ];
    let end = row![name, least, most, odbc.general_code, odbc.subcode, odbc.radix, facts.old_id()];
    [row![name, odbc.code, odbc.precision, prefix, suffix, parameters], traits, end].concat()
}
