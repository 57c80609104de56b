//! Types as the catalog describes them.

use crate::catalog::Catalog;
use crate::listing::{Row, row};
use tsql_catalog::{Column, Object, ObjectKind};
use tsql_values::{CollationName, SqlType};

const SYS: i32 = 4;
const TABLE_TYPE: u8 = 243;
const CLR_TYPE: u8 = 240;
const SYSNAME: i32 = 256;

/// The name, id, length in bytes, precision and scale of each, at its largest.
#[rustfmt::skip]
const BUILT_IN: [(&str, i32, i16, u8, u8); 34] = [
    ("image", 34, 16, 0, 0), ("text", 35, 16, 0, 0), ("uniqueidentifier", 36, 16, 0, 0), ("date", 40, 3, 10, 0),
    ("time", 41, 5, 16, 7), ("datetime2", 42, 8, 27, 7), ("datetimeoffset", 43, 10, 34, 7), ("tinyint", 48, 1, 3, 0),
    ("smallint", 52, 2, 5, 0), ("int", 56, 4, 10, 0), ("smalldatetime", 58, 4, 16, 0), ("real", 59, 4, 24, 0),
    ("money", 60, 8, 19, 4), ("datetime", 61, 8, 23, 3), ("float", 62, 8, 53, 0), ("sql_variant", 98, 8016, 0, 0),
    ("ntext", 99, 16, 0, 0), ("bit", 104, 1, 1, 0), ("decimal", 106, 17, 38, 38), ("numeric", 108, 17, 38, 38),
    ("smallmoney", 122, 4, 10, 4), ("bigint", 127, 8, 19, 0), ("hierarchyid", 128, 892, 0, 0),
    ("geometry", 129, -1, 0, 0), ("geography", 130, -1, 0, 0), ("varbinary", 165, 8000, 0, 0),
    ("varchar", 167, 8000, 0, 0), ("binary", 173, 8000, 0, 0), ("char", 175, 8000, 0, 0), ("timestamp", 189, 8, 0, 0),
    ("nvarchar", 231, 8000, 0, 0), ("nchar", 239, 8000, 0, 0), ("xml", 241, -1, 0, 0), ("sysname", SYSNAME, 256, 0, 0),
];

/// A row of `sys.types`, or the type of one column.
#[derive(Clone, Default)]
pub struct TypeFacts {
    pub name: String,
    /// The built-in type that it is, or is an alias of.
    pub base: &'static str,
    pub system_id: u8,
    pub user_id: i32,
    pub schema_id: i32,
    /// In bytes, with -1 for `max`.
    pub length: i16,
    pub precision: u8,
    pub scale: u8,
    pub collation: Option<CollationName>,
    pub is_nullable: bool,
}

impl TypeFacts {
    fn built_in(&(name, user_id, length, precision, scale): &(&'static str, i32, i16, u8, u8)) -> Self {
        let (base, system_id) = match user_id {
            SYSNAME => ("nvarchar", 231),
            128..=130 => (name, CLR_TYPE),
            _ => (name, user_id as u8),
        };
        let is_nullable = !matches!(name, "sysname" | "timestamp");
        Self {
            name: name.into(),
            base,
            system_id,
            user_id,
            schema_id: SYS,
            length,
            precision,
            scale,
            collation: None,
            is_nullable,
        }
    }

    pub fn of(data_type: SqlType) -> Self {
        let name = if data_type == SqlType::Null { "int" } else { data_type.name() };
        let largest = BUILT_IN.iter().find(|entry| entry.0 == name).map(Self::built_in).unwrap_or_default();
        let bytes = |length: Option<u16>, each| length.map_or(-1, |length| length as i16 * each);
        let (length, precision, scale) = match data_type {
            SqlType::Decimal { precision, scale, .. } => {
                (5 + 4 * [9, 19, 28].iter().filter(|most| precision > **most).count() as i16, precision, scale)
            }
            SqlType::Time(scale) | SqlType::DateTime2(scale) | SqlType::DateTimeOffset(scale) => {
                let precision = largest.precision - 7 + scale - u8::from(scale == 0);
                (largest.length - i16::from(scale < 5) - i16::from(scale < 3), precision, scale)
            }
            SqlType::Text(text) => (bytes(text.length, 1 + i16::from(text.is_unicode)), 0, 0),
            SqlType::Binary { length, .. } => (bytes(length, 1), 0, 0),
            _ => return largest,
        };
        Self { length, precision, scale, collation: data_type.collation(), ..largest }
    }

    pub fn of_table() -> Self {
        Self { base: "table type", system_id: TABLE_TYPE, length: -1, ..Self::default() }
    }

    pub fn is_user_defined(&self) -> bool {
        self.user_id > SYSNAME
    }

    pub fn is_table(&self) -> bool {
        self.system_id == TABLE_TYPE
    }

    pub fn is_clr(&self) -> bool {
        self.system_id == CLR_TYPE
    }

    pub fn is_text(&self) -> bool {
        matches!(self.base, "char" | "varchar" | "text") || self.is_unicode()
    }

    pub fn is_unicode(&self) -> bool {
        matches!(self.base, "nchar" | "nvarchar" | "ntext")
    }

    /// Whether `ANSI_PADDING` is about it.
    pub fn is_padded(&self) -> bool {
        self.base.ends_with("char") || self.base.ends_with("binary")
    }

    pub fn is_float(&self) -> bool {
        matches!(self.base, "float" | "real")
    }

    pub fn is_temporal(&self) -> bool {
        self.base.contains("date") || self.base == "time"
    }

    pub fn is_number(&self) -> bool {
        self.precision > 0 && self.base != "bit" && !self.is_temporal()
    }

    /// In characters or digits, as `COLUMNPROPERTY` has it.
    pub fn size(&self) -> i32 {
        match self.base {
            "text" | "image" => i32::MAX,
            "ntext" => i32::MAX / 2,
            "sql_variant" => 0,
            _ if self.precision > 0 => self.precision.into(),
            _ if self.is_unicode() && self.length > 0 => i32::from(self.length) / 2,
            _ => self.length.into(),
        }
    }

    /// Only for the types that have one.
    pub fn declared_scale(&self) -> Option<u8> {
        ((self.is_number() && !self.is_float()) || self.is_temporal()).then_some(self.scale)
    }

    /// Its ids, length, precision and scale, which is how most views start to describe a type.
    pub fn row(&self) -> Row {
        row![self.system_id, self.user_id, self.length, self.precision, self.scale]
    }

    /// The code that the oldest protocol has for it, which the compatibility views and ODBC still show.
    pub fn storage_code(&self, is_nullable: bool) -> u8 {
        let (fixed, nullable) = match self.base {
            "tinyint" | "smallint" | "int" => (self.system_id, 38),
            "bigint" | "numeric" => (63, 108),
            "decimal" => (55, 106),
            "bit" => (50, 50),
            "float" | "real" => (self.system_id, 109),
            "money" | "smallmoney" => (self.system_id, 110),
            "datetime" | "smalldatetime" => (self.system_id, 111),
            "char" | "nchar" => (47, 39),
            "varchar" | "nvarchar" | "sql_variant" => (39, 39),
            "binary" | "timestamp" => (45, 37),
            "varbinary" | "uniqueidentifier" => (37, 37),
            "text" | "ntext" => (35, 35),
            "image" => (34, 34),
            _ => (0, 0),
        };
        if is_nullable { nullable } else { fixed }
    }
}

impl Catalog<'_> {
    pub fn built_in_types(&self) -> impl Iterator<Item = TypeFacts> {
        let collated =
            |facts: TypeFacts| TypeFacts { collation: facts.is_text().then_some(self.database.collation), ..facts };
        BUILT_IN.iter().map(TypeFacts::built_in).map(collated)
    }

    pub fn types(&self) -> impl Iterator<Item = TypeFacts> {
        self.built_in_types().chain(self.database.objects.values().filter_map(|object| self.user_type(object)))
    }

    pub fn user_type(&self, object: &Object) -> Option<TypeFacts> {
        let base = match object.kind {
            ObjectKind::AliasType { base, is_nullable } => TypeFacts { is_nullable, ..TypeFacts::of(base) },
            ObjectKind::TableType(_) => TypeFacts::of_table(),
            _ => return None,
        };
        Some(TypeFacts {
            name: object.name.clone(),
            user_id: object.id,
            schema_id: self.schema_id(&object.schema)?,
            ..base
        })
    }

    pub fn type_by_id(&self, id: i32) -> Option<TypeFacts> {
        self.built_in_types()
            .find(|facts| facts.user_id == id)
            .or_else(|| self.user_type(self.database.objects.get(&id)?))
    }

    pub fn type_by_name(&self, text: &str) -> Option<TypeFacts> {
        let name = tsql_syntax::parse_name(text).filter(|name| name.database.is_none())?;
        let built_in = self.built_in_types().find(|facts| facts.name.eq_ignore_ascii_case(&name.name));
        built_in.filter(|_| name.schema.as_ref().is_none_or(|schema| self.is_same(schema, "sys"))).or_else(|| {
            let find = |schema: &str| self.database.user_type(schema, &name.name);
            let object =
                name.schema.as_deref().map_or_else(|| find(&self.default_schema()).or_else(|| find("dbo")), find)?;
            self.user_type(object)
        })
    }

    /// A column knows the name of its alias type, but not the schema.
    fn alias(&self, name: &str) -> Option<TypeFacts> {
        let mut schemas = self.database.schemas.iter();
        let own = schemas.find_map(|schema| self.database.user_type(&schema.name, name));
        own.map_or_else(|| self.type_by_name(name), |object| self.user_type(object))
    }

    pub fn type_of(&self, column: &Column) -> TypeFacts {
        let base = TypeFacts::of(column.data_type);
        match column.alias_type.as_ref().and_then(|alias| self.alias(alias)) {
            Some(alias) => TypeFacts { name: alias.name, user_id: alias.user_id, schema_id: alias.schema_id, ..base },
            None => base,
        }
    }

    pub fn schema_name(&self, id: i32) -> Option<&str> {
        let schemas = &self.database.schemas;
        Some(&schemas[schemas.binary_search_by_key(&id, |schema| schema.id).ok()?].name)
    }
}
