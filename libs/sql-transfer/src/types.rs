//! T-SQL's types and the engine's.

use crate::sink::MappedColumn;
use crate::{Server, given, literal};
use plugin_sdk::rows::{self, Column, Conversion, DataType, ProjectedColumn, RowStream, ValueSource};
use plugin_sdk::{Error, Result};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct TableColumn {
    pub name: String,
    type_name: Option<String>,
    digits: u8,
    places: u8,
    pub is_identity: bool,
    pub collation_name: Option<String>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl TableColumn {
    /// Of a table or a view. Empty if there is none.
    pub fn of_table(server: &dyn Server, name: &str) -> Result<Vec<Self>> {
        Self::of_object(server, &format!("OBJECT_ID({})", literal(name)))
    }

    pub fn of_table_type(server: &dyn Server, name: &str) -> Result<Vec<Self>> {
        let id = format!(
            "(SELECT type_table_object_id FROM sys.table_types WHERE user_type_id = TYPE_ID({}))",
            literal(name)
        );
        Self::of_object(server, &id)
    }

    fn of_object(server: &dyn Server, id: &str) -> Result<Vec<Self>> {
        server.select(&format!(
            "DECLARE @id int = {id};
            SELECT name, TYPE_NAME(system_type_id) AS type_name, [precision] AS digits, scale AS places, is_identity,
                collation_name
            FROM sys.columns WHERE object_id = @id ORDER BY column_id"
        ))
    }

    /// A type that the engine lacks travels as text, which the server converts.
    pub fn column(&self) -> Column {
        let data_type = match self.type_name.as_deref().unwrap_or_default() {
            "bit" => DataType::Boolean,
            "tinyint" | "smallint" => DataType::Int16,
            "int" => DataType::Int32,
            "bigint" => DataType::Int64,
            "real" => DataType::Float32,
            "float" => DataType::Float64,
            "decimal" | "numeric" | "money" | "smallmoney" => DataType::Decimal((self.digits, self.places)),
            "date" => DataType::Date,
            "time" => DataType::Time,
            "datetime" | "datetime2" | "smalldatetime" => DataType::Timestamp,
            "binary" | "varbinary" | "image" => DataType::Binary,
            _ => DataType::Text,
        };
        Column { name: self.name.clone(), data_type }
    }
}

pub fn primary_key(server: &dyn Server, table: &str) -> Result<Vec<String>> {
    let keys: Vec<Named> = server.select(&format!(
        "DECLARE @id int = OBJECT_ID({});
        SELECT COL_NAME(@id, c.column_id) AS name
        FROM sys.indexes i JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = i.index_id
        WHERE i.object_id = @id AND i.is_primary_key = 1",
        literal(table)
    ))?;
    Ok(keys.into_iter().map(|key| key.name).collect())
}

/// The type that holds every value of one of the engine's.
pub fn holder(data_type: &DataType) -> String {
    let name = match data_type {
        DataType::Boolean => "bit",
        DataType::Int8 | DataType::Int16 => "smallint",
        DataType::Int32 => "int",
        DataType::Int64 => "bigint",
        DataType::Float32 => "real",
        DataType::Float64 => "float",
        DataType::Decimal((precision, scale)) => return format!("decimal({precision}, {scale})"),
        DataType::Binary => "varbinary(max)",
        DataType::Date => "date",
        DataType::Time => "time(7)",
        DataType::Timestamp => "datetime2(7)",
        DataType::Text | DataType::Json | DataType::Other(_) => "nvarchar(max)",
    };
    name.to_owned()
}

/// What `autoCreate` makes of a column, unless its mapping says otherwise.
pub fn created(data_type: &DataType, mapped: Option<&MappedColumn>, is_warehouse: bool) -> Result<String> {
    let usual = match holder(data_type) {
        holder if !is_warehouse => holder,
        holder => holder.replace("nvarchar", "varchar").replace("(max)", "(8000)").replace("(7)", "(6)"),
    };
    let Some((mapped, name)) = mapped.and_then(|it| Some((it, given(&it.physical_type)?.to_ascii_lowercase()))) else {
        return Ok(usual);
    };
    let longest = if is_warehouse { "8000" } else { "max" };
    let size = match (name.as_str(), mapped.length.trim()) {
        ("char" | "nchar" | "binary" | "varchar" | "nvarchar" | "varbinary", length) => match length.parse::<i32>() {
            Ok(length @ 1..) => length.to_string(),
            Ok(-1) => "max".to_owned(),
            _ if length.eq_ignore_ascii_case("max") => "max".to_owned(),
            Ok(0) | Err(_) if length.len() <= 1 && name.contains("var") => longest.to_owned(),
            _ => return Err(Error::invalid(format!("the mapping of `{}` needs a valid `length`", mapped.name))),
        },
        ("datetime2" | "time" | "datetimeoffset", _) => {
            let digits = mapped.scale.or(mapped.precision).filter(|digits| (0..=7).contains(digits));
            digits.unwrap_or(if is_warehouse { 6 } else { 7 }).to_string()
        }
        ("bit" | "tinyint" | "smallint" | "int" | "bigint" | "real" | "float" | "money" | "smallmoney", _)
        | ("date" | "datetime" | "smalldatetime" | "uniqueidentifier", _) => return Ok(name),
        // The translator has already given a decimal its size.
        _ => return Ok(usual),
    };
    Ok(format!("{name}({size})"))
}

/// Gives the stream's columns these names and types, in order.
pub fn converted(rows: RowStream, columns: &[Column]) -> Result<RowStream> {
    let columns = (0..).zip(columns).map(|(index, column)| ProjectedColumn {
        name: column.name.clone(),
        source: ValueSource::Column(index),
        types: vec![column.data_type.clone()],
    });
    // A quotient or an average has more decimal places than any decimal type.
    rows::project(rows, &Vec::from_iter(columns), &Conversion::TRUNCATING)
}

/// The columns as a stage has them: named `c0`, `c1` and so on, in types that every database has.
pub fn loadable(columns: &[Column]) -> Vec<Column> {
    Vec::from_iter(columns.iter().enumerate().map(|(index, column)| {
        let data_type = match &column.data_type {
            DataType::Int8 => DataType::Int16,
            DataType::Json | DataType::Other(_) => DataType::Text,
            plain => plain.clone(),
        };
        Column { name: format!("c{index}"), data_type }
    }))
}
