//! The objects, under the names that `model.bim` gives them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Database {
    pub compatibility_level: Option<u32>,
    pub model: Model,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Model {
    pub culture: Option<String>,
    pub collation: Option<String>,
    pub default_mode: Word,
    pub value_filter_behavior: Word,
    pub tables: Vec<Table>,
    pub relationships: Vec<Relationship>,
    pub roles: Vec<Role>,
    pub expressions: Vec<Named>,
    pub functions: Vec<Named>,
}

/// One of a fixed set, in any letter case. It is empty where the default applies.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Word(pub String);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(from = "Spelling")]
pub struct Formula {
    pub text: String,
    /// The file, and the line on which the text starts. `model.bim` gives none.
    pub origin: Option<(String, usize)>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Lines(Vec<String>),
    Placed { text: String, origin: Option<(String, usize)> },
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Named {
    pub name: String,
    pub expression: Formula,
}

/// What the `INFO.VIEW` functions show of an object.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Labels {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Formula>,
    pub is_hidden: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_category: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_folder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format_string: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage_tag: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    pub measures: Vec<Measure>,
    pub partitions: Vec<Partition>,
    pub calculation_group: Option<CalculationGroup>,
    pub default_detail_rows_definition: Option<Named>,
    #[serde(flatten)]
    pub labels: Labels,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Word,
    pub data_type: Word,
    pub source_column: Option<String>,
    /// Of a calculated column.
    pub expression: Option<Formula>,
    pub is_key: bool,
    pub is_unique: bool,
    pub summarize_by: Word,
    pub sort_by_column: Option<String>,
    pub variations: Vec<Variation>,
    #[serde(flatten)]
    pub labels: Labels,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Variation {
    pub relationship: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Measure {
    pub name: String,
    pub expression: Formula,
    pub detail_rows_definition: Option<Named>,
    pub format_string_definition: Option<Named>,
    #[serde(flatten)]
    pub labels: Labels,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Partition {
    pub name: String,
    pub mode: Word,
    pub source: Source,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Source {
    #[serde(rename = "type")]
    pub kind: Word,
    pub expression: Formula,
    pub entity_name: String,
    pub schema_name: Option<String>,
    pub expression_source: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CalculationGroup {
    pub precedence: i32,
    pub calculation_items: Vec<CalculationItem>,
    pub no_selection_expression: Option<Named>,
    pub multiple_or_empty_selection_expression: Option<Named>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct CalculationItem {
    pub name: String,
    pub expression: Formula,
    pub ordinal: Option<i64>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Relationship {
    pub name: String,
    pub from_table: String,
    pub from_column: String,
    pub from_cardinality: Word,
    pub to_table: String,
    pub to_column: String,
    pub to_cardinality: Word,
    pub is_active: Option<bool>,
    pub cross_filtering_behavior: Word,
    pub security_filtering_behavior: Word,
    pub join_on_date_behavior: Word,
    pub rely_on_referential_integrity: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Role {
    pub name: String,
    pub model_permission: Word,
    pub members: Vec<Member>,
    pub table_permissions: Vec<Permission>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Member {
    pub member_name: String,
}

/// Of a table, or of a column.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Permission {
    pub name: String,
    pub filter_expression: Option<Formula>,
    pub metadata_permission: Word,
    pub column_permissions: Vec<Permission>,
}

/// Whether two names are one, as they are in any letter case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && a.to_lowercase() == b.to_lowercase()
}

impl Word {
    pub fn is(&self, word: &str) -> bool {
        self.0.eq_ignore_ascii_case(word)
    }
}

impl From<Spelling> for Formula {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Text(text) => Self { text, origin: None },
            Spelling::Lines(lines) => Self { text: lines.join("\n"), origin: None },
            Spelling::Placed { text, origin } => Self { text, origin },
        }
    }
}

impl Formula {
    /// Where one of its lines, counted from 1, is found.
    pub fn place(&self, line: usize) -> String {
        match &self.origin {
            Some((file, first)) => format!("{file}, line {}", first.saturating_add(line - 1)),
            None => format!("line {line} of its formula"),
        }
    }
}

impl Table {
    /// Of a calculated table.
    pub fn formula(&self) -> Option<&Formula> {
        self.partitions.iter().find(|it| it.source.kind.is("calculated")).map(|it| &it.source.expression)
    }
}

impl Column {
    pub fn source(&self) -> &str {
        self.source_column.as_deref().unwrap_or(&self.name)
    }
}

impl Model {
    /// `import`, `directLake`, `directQuery` or `dual`.
    pub fn mode<'a>(&'a self, table: &'a Table) -> &'a Word {
        let own = table.partitions.first().map(|it| &it.mode).filter(|it| !it.is("") && !it.is("default"));
        own.unwrap_or(&self.default_mode)
    }
}
