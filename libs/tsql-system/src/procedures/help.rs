//! The procedures that describe an object to a person.

use super::{Call, Procedure};
use crate::catalog::Catalog;
use crate::index::IndexFacts;
use crate::item::Item;
use crate::listing::{Listing, Row, row};
use crate::normal_form;
use crate::views::constraints::{action, columns_of};
use tsql_catalog::Rule;
use tsql_values::{Result, SqlError, Value};

pub const PROCEDURES: &[Procedure] = &[
    ("sp_help", "objname", help),
    ("sp_helptext", "objname! columnname", text),
    ("sp_helpindex", "objname!", |call| Ok(Vec::from_iter(indexes(&call.catalog, &subject(call)?.1)?))),
];

/// The text in pieces of at most so many characters.
pub fn pieces(mut text: &str, length: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(text.char_indices().nth(length).map_or(text.len(), |(end, _)| end));
        text = rest;
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

fn subject<'a>(call: &Call<'a>) -> Result<(Catalog<'a>, Item)> {
    let (name, database) = (call.text("objname").unwrap_or_default(), &call.catalog.database.name);
    let message =
        format!("The object '{name}' does not exist in database '{database}' or is invalid for this operation.");
    call.catalog.by_name(name)?.ok_or_else(|| SqlError::new(15009, message))
}

fn text(call: &Call) -> Result<Vec<Listing>> {
    let (catalog, item) = subject(call)?;
    let text = match call.text("columnname") {
        Some(name) => {
            catalog.column_named(&item, name).and_then(|it| it.computed).map(|it| normal_form::expression(&it))
        }
        None => catalog.definition(&item),
    };
    let name = call.text("objname").unwrap_or_default();
    let text = text.ok_or_else(|| SqlError::new(15197, format_args!("There is no text for object '{name}'.")))?;
    let lines = text.split_inclusive('\n').flat_map(|line| pieces(line, 255));
    call.result(&["Text nvarchar(255)?"], lines.map(|line| row![line]).collect())
}

fn kind(item: &Item) -> &'static str {
    match item.kind() {
        "U" => "user table",
        "V" => "view",
        "P" => "stored procedure",
        "FN" => "scalar function",
        "IF" => "inline function",
        "TF" => "table function",
        "TR" => "trigger",
        "SO" => "sequence object",
        "SN" => "synonym",
        "PK" => "primary key cns",
        "UQ" => "unique key cns",
        "F" => "foreign key cns",
        "C" => "check cns",
        "D" => "default (maybe cns)",
        _ => "table type",
    }
}

fn help(call: &Call) -> Result<Vec<Listing>> {
    if call.text("objname").is_none() {
        let rows =
            call.sorted(call.catalog.items()).into_iter().map(|item| row![item.name(), item.schema(), kind(&item)]);
        return call.result(&["Name|Owner sysname?, Object_type nvarchar(31)?"], rows.collect());
    }
    let (catalog, item) = subject(call)?;
    let summary = row![item.name(), item.schema(), kind(&item), item.object.created];
    let mut results =
        call.result(&["Name|Owner sysname?, Type nvarchar(31)?, Created_datetime datetime"], vec![summary])?;
    results.extend(columns(&catalog, &item)?);
    if item.is(&["U", "V"]) {
        let identity = item.table().and_then(|table| table.identity);
        let identity = identity.map(|it| row![item.column_name(it.column), it.seed, it.step, 0]);
        let none = || row!["No identity column defined.", Value::Null, Value::Null, Value::Null];
        let heading = "Identity sysname?, Seed|Increment numeric(38)?, Replication int?";
        let mut listing = catalog.listing(&[heading], vec![identity.unwrap_or_else(none)])?;
        // A heading has no room for spaces in a name.
        listing.columns[3].name = "Not For Replication".to_owned();
        results.push(listing);
        results.push(catalog.listing(&["RowGuidCol sysname=No rowguidcol column defined."], vec![row![]])?);
    }
    results.extend(parameters(&catalog, &item)?);
    if item.is(&["U"]) {
        results.push(catalog.listing(&["Data_located_on_filegroup sysname=PRIMARY"], vec![row![]])?);
        results.extend(indexes(&catalog, &item)?.into_iter().chain(constraints(&catalog, &item)?));
    }
    Ok(results)
}

fn unless_empty(catalog: &Catalog, heading: &str, rows: impl Iterator<Item = Row>) -> Result<Option<Listing>> {
    Ok(Some(catalog.listing(&[heading], rows.collect())?).filter(|listing| !listing.rows.is_empty()))
}

fn columns(catalog: &Catalog, item: &Item) -> Result<Option<Listing>> {
    let heading = "Column_name|Type sysname?, Computed varchar(35)?, Length int?, Prec|Scale char(5)?, \
        Nullable|TrimTrailingBlanks|FixedLenNullInSource varchar(35)?, Collation sysname?";
    let word = |is_so| if is_so { "yes" } else { "no" };
    let columns = catalog.columns(item);
    let rows = columns.iter().map(|column| {
        let it = catalog.type_of(column);
        let has_digits = it.is_number() || (it.is_temporal() && !matches!(it.base, "datetime" | "smalldatetime"));
        let [precision, scale] =
            [it.precision, it.scale].map(|it| if has_digits { it.to_string() } else { String::new() });
        let pads = it.is_padded() && !it.is_unicode();
        let (trims, is_fixed) = if pads { ("no", word(column.is_nullable)) } else { ("(n/a)", "(n/a)") };
        let start = row![column.name, it.name, word(column.computed.is_some()), it.length, precision, scale];
        [start, row![word(column.is_nullable), trims, is_fixed, it.collation]].concat()
    });
    unless_empty(catalog, heading, rows)
}

fn parameters(catalog: &Catalog, item: &Item) -> Result<Option<Listing>> {
    let heading = "Parameter_name|Type sysname?, Length smallint, Prec|Scale|Param_order int?, Collation sysname?";
    let rows = catalog.parameters(item).into_iter().map(|parameter| {
        let it = parameter.data_type;
        row![parameter.name, it.name, it.length, it.size().max(0), it.declared_scale(), parameter.id, it.collation]
    });
    unless_empty(catalog, heading, rows)
}

fn key_list(table: &Item, index: &IndexFacts) -> String {
    let key = |(id, is_descending): &(u32, bool)| {
        [table.column_name(*id).unwrap_or_default(), if *is_descending { "(-)" } else { "" }].concat()
    };
    index.columns.iter().map(key).collect::<Vec<_>>().join(", ")
}

fn indexes(catalog: &Catalog, table: &Item) -> Result<Option<Listing>> {
    let mut indexes = table.indexes();
    indexes.sort_by_key(|index| index.name);
    let rows = indexes.iter().filter(|index| index.id > 0).map(|index| {
        let words = [
            (true, if index.is_clustered { "clustered" } else { "nonclustered" }),
            (index.is_unique, "unique"),
            (index.key.is_some(), if index.is_primary { "primary key" } else { "unique key" }),
            (index.is_columnstore, "columnstore"),
        ];
        let words: Vec<_> = words.into_iter().filter(|(is_so, _)| *is_so).map(|(_, word)| word).collect();
        row![index.name, words.join(", ") + " located on PRIMARY", key_list(table, index)]
    });
    unless_empty(catalog, "index_name sysname?, index_description varchar(210)?, index_keys nvarchar(2078)?", rows)
}

fn constraints(catalog: &Catalog, table: &Item) -> Result<Option<Listing>> {
    let names =
        |table: &Item, ids: &[u32]| ids.iter().filter_map(|id| table.column_name(*id)).collect::<Vec<_>>().join(", ");
    let mut rows = Vec::new();
    for item in table.constraints() {
        let Some(constraint) = item.constraint() else { continue };
        let (columns, none) = (names(table, &columns_of(catalog, &item)), "(n/a)");
        let status = if constraint.is_enforced { "Enabled" } else { "Disabled" };
        let (kind, rest) = match &constraint.rule {
            Rule::Key { is_primary, is_clustered, .. } => {
                let (key, order) =
                    (if *is_primary { "PRIMARY KEY" } else { "UNIQUE" }, if *is_clustered { "" } else { "non-" });
                (format!("{key} ({order}clustered)"), row![none, none, none, none, columns])
            }
            Rule::Default { .. } => {
                (format!("DEFAULT on column {columns}"), row![none, none, none, none, catalog.definition(&item)])
            }
            Rule::Check(_) => {
                let place =
                    if columns.contains(", ") { "Table Level ".to_owned() } else { format!("on column {columns}") };
                (format!("CHECK {place}"), row![none, none, status, "Is_For_Replication", catalog.definition(&item)])
            }
            Rule::Foreign { on_delete, on_update, .. } => (
                "FOREIGN KEY".to_owned(),
                row![action(*on_delete).1, action(*on_update).1, status, "Is_For_Replication", columns],
            ),
        };
        rows.push([row![kind, constraint.name], rest].concat());
        if let Rule::Foreign { table, referenced, .. } = &constraint.rule
            && let Some(other) = catalog.by_id(*table)
        {
            let target = format!(
                "REFERENCES {}.{}.{} ({})",
                catalog.database.name,
                other.schema(),
                other.name(),
                names(&other, referenced)
            );
            rows.push(row![" ", " ", " ", " ", " ", " ", target]);
        }
    }
    let heading = "constraint_type nvarchar(256)?, constraint_name sysname?, delete_action|update_action varchar(11)?, \
        status_enabled varchar(8)?, status_for_replication varchar(19)?, constraint_keys nvarchar(2126)?";
    unless_empty(catalog, heading, rows.into_iter())
}
