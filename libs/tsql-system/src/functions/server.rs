//! The properties of the server, of databases and of collations.

use super::{Answer, Arguments, Outcome, Signature, Stop, answer, known};
use crate::catalog::Catalog;
use crate::collation::{CollationFacts, LOCALE};
use tsql_catalog::Edition;
use tsql_values::CollationName;

pub const FUNCTIONS: &[Signature] = &[
    Signature { names: "SERVERPROPERTY", parameters: "text", result: Outcome::Property(type_of), run: server },
    Signature {
        names: "DATABASEPROPERTYEX",
        parameters: "text text",
        result: Outcome::Property(type_of),
        run: database,
    },
    Signature {
        names: "COLLATIONPROPERTY",
        parameters: "text text",
        result: Outcome::Property(type_of),
        run: collation,
    },
];

#[rustfmt::skip]
const SERVER_TEXTS: [(&str, &str); 11] = [
    ("EDITION", "SQL Azure"), ("PRODUCTVERSION", "12.0.2000.8"), ("PRODUCTMAJORVERSION", "12"),
    ("PRODUCTMINORVERSION", "0"), ("PRODUCTBUILD", "2000"), ("PRODUCTLEVEL", "RTM"), ("RESOURCEVERSION", "12.00.2000"),
    ("SERVERNAME", "localhost"), ("LICENSETYPE", "DISABLED"), ("PATHSEPARATOR", "\\"), ("BUILDCLRVERSION", "v4.0.30319"),
];

#[rustfmt::skip]
const SERVER_LACKS: [&str; 12] = [
    "FILESTREAMCONFIGUREDLEVEL", "FILESTREAMEFFECTIVELEVEL", "ISADVANCEDANALYTICSINSTALLED", "ISBIGDATACLUSTER",
    "ISCLUSTERED", "ISFULLTEXTINSTALLED", "ISHADRENABLED", "ISINTEGRATEDSECURITYONLY", "ISLOCALDB",
    "ISPOLYBASEINSTALLED", "ISSINGLEUSER", "ISXTPSUPPORTED",
];

#[rustfmt::skip]
const DATABASE_TEXTS: [(&str, &str); 4] =
    [("STATUS", "ONLINE"), ("UPDATEABILITY", "READ_WRITE"), ("USERACCESS", "MULTI_USER"), ("RECOVERY", "FULL")];

#[rustfmt::skip]
const DATABASE_LACKS: [&str; 23] = [
    "ISANSINULLDEFAULT", "ISANSINULLSENABLED", "ISANSIPADDINGENABLED", "ISANSIWARNINGSENABLED",
    "ISARITHMETICABORTENABLED", "ISAUTOCLOSE", "ISAUTOSHRINK", "ISCLONE", "ISCLOSECURSORSONCOMMITENABLED",
    "ISFULLTEXTENABLED", "ISINSTANDBY", "ISLOCALCURSORSDEFAULT", "ISMERGEPUBLISHED", "ISNULLCONCAT",
    "ISNUMERICROUNDABORTENABLED", "ISPARAMETERIZATIONFORCED", "ISPUBLISHED", "ISQUOTEDIDENTIFIERSENABLED",
    "ISRECURSIVETRIGGERSENABLED", "ISSUBSCRIBED", "ISSYNCWITHBACKUP", "ISTORNPAGEDETECTIONENABLED", "ISXTPSUPPORTED",
];

fn type_of(property: &str) -> &'static str {
    match property {
        "TDSCOLLATION" => "binary(5)",
        "CODEPAGE" | "COMPARISONSTYLE" | "EDITIONID" | "ENGINEEDITION" | "LCID" | "SQLSORTORDER" | "VERSION" => "int",
        _ if property.starts_with("IS") || SERVER_LACKS.contains(&property) => "int",
        _ => "sysname",
    }
}

/// The properties that all three have.
fn of_collation(collation: CollationName, property: &str) -> Answer {
    match property {
        "COLLATION" => answer(collation),
        "LCID" => answer(LOCALE),
        "COMPARISONSTYLE" => answer(CollationFacts::of(collation).comparison_style()),
        "SQLSORTORDER" => answer(CollationFacts::of(collation).sort_order()),
        _ => Err(Stop::Null),
    }
}

fn server(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let property = arguments.capitals(0)?;
    if let Some((_, text)) = SERVER_TEXTS.iter().find(|(name, _)| *name == property) {
        return answer(text);
    }
    match property.as_str() {
        "ENGINEEDITION" => answer(if catalog.database.edition == Edition::SqlDatabase { 12 } else { 11 }),
        "EDITIONID" => answer(1_674_378_470),
        "ISEXTERNALAUTHENTICATIONONLY" => answer(true),
        property if SERVER_LACKS.contains(&property) => answer(false),
        property => of_collation(catalog.database.collation, property),
    }
}

fn database(catalog: &Catalog, arguments: &Arguments) -> Answer {
    let (database, property) = (known(catalog.other(arguments.text(0)?)?)?.database, arguments.capitals(1)?);
    if let Some((_, text)) = DATABASE_TEXTS.iter().find(|(name, _)| *name == property) {
        return answer(text);
    }
    match property.as_str() {
        "EDITION" => answer(match database.edition {
            Edition::Warehouse => "DataWarehouse",
            Edition::Endpoint => "LakeWarehouse",
            Edition::SqlDatabase => "FabricSQLDB",
        }),
        "ISAUTOCREATESTATISTICS" | "ISAUTOUPDATESTATISTICS" => answer(true),
        property if DATABASE_LACKS.contains(&property) => answer(false),
        property => of_collation(database.collation, property),
    }
}

fn collation(_: &Catalog, arguments: &Arguments) -> Answer {
    let collation = match CollationName::parse(arguments.text(0)?) {
        // SQL Server has no such collation.
        Err(error) if error.number() == 448 => return Err(Stop::Null),
        parsed => parsed?,
    };
    let facts = CollationFacts::of(collation);
    match arguments.capitals(1)?.as_str() {
        "CODEPAGE" => answer(collation.code_page()),
        "VERSION" => answer(facts.version()),
        "TDSCOLLATION" => answer(facts.wire_bytes()),
        property @ ("LCID" | "COMPARISONSTYLE") => of_collation(collation, property),
        _ => Err(Stop::Null),
    }
}
