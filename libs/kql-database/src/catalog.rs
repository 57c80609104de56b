//! A database's entities, each as one JSON entry of its space.

use crate::Session;
use kql_syntax::ast::{Options, Schema};
use kql_syntax::command::Class;
use kql_values::{Error, Result, Type};
use relational::store::{Contention, Space, StoredColumn, TableDefinition, TableId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Tables, functions and views share their names.
const ENTITY: &str = "entity/";
const EXTERNAL: &str = "external/";
const DATABASE: &str = "database";
/// The field of a row's ingestion time.
pub const INGESTED_AT: u32 = 0;

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Entity {
    pub name: String,
    pub folder: String,
    pub docstring: String,
    /// By their names in commands. A column's has the column's name after a dot.
    pub policies: BTreeMap<String, serde_json::Value>,
    pub body: Body,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub enum Body {
    #[default]
    Database,
    Table(StoredTable),
    /// `text` is the parameters and then, from `body_at`, the body.
    Function {
        text: String,
        body_at: usize,
    },
    View(StoredView),
    External {
        location: String,
        columns: Schema,
    },
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct StoredTable {
    pub id: TableId,
    pub columns: Vec<Field>,
    pub last_field: u32,
    /// Each one's text, by its kind and its name.
    pub mappings: BTreeMap<String, BTreeMap<String, String>>,
    /// The `ingest-by:` tags of its ingestions.
    pub tags: BTreeSet<String>,
    /// When rows past their retention were last deleted.
    pub purged_at: i64,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Field {
    pub id: u32,
    pub name: String,
    pub data_type: Type,
    pub docstring: String,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct StoredView {
    pub source: String,
    pub query: String,
    /// Rows that were ingested before it are not in the view.
    pub since: Option<i64>,
    pub is_enabled: bool,
    /// A view of a view stores nothing.
    pub stored: Option<(TableId, Vec<relational::Type>)>,
    /// How many rows it had when each group was last one row.
    pub compact_rows: u64,
}

impl Entity {
    pub fn new(name: &str, body: Body) -> Result<Self> {
        check_name(name)?;
        Ok(Self { name: name.into(), body, ..Self::default() })
    }

    pub fn class(&self) -> Class {
        match self.body {
            Body::Database => Class::Database,
            Body::Table(_) => Class::Table,
            Body::Function { .. } => Class::Function,
            Body::View(_) => Class::View,
            Body::External { .. } => Class::ExternalTable,
        }
    }

    pub fn table(&self) -> Result<&StoredTable> {
        if let Body::Table(table) = &self.body { Ok(table) } else { Err(missing(Class::Table, &self.name)) }
    }

    pub fn table_mut(&mut self) -> Result<&mut StoredTable> {
        if let Body::Table(table) = &mut self.body { Ok(table) } else { Err(missing(Class::Table, &self.name)) }
    }

    pub fn describe(&mut self, properties: &Options) {
        for (name, text) in [("folder", &mut self.folder), ("docstring", &mut self.docstring)] {
            properties.text(name).into_iter().for_each(|it| *text = it.into());
        }
    }
}

impl StoredTable {
    pub fn schema(&self) -> Schema {
        self.columns.iter().map(|it| (it.name.clone(), it.data_type)).collect()
    }

    pub fn column_mut(&mut self, name: &str) -> Result<&mut Field> {
        self.columns.iter_mut().find(|it| it.name == name).ok_or_else(|| missing(Class::Column, name))
    }

    pub fn add(&mut self, name: &str, data_type: Type) -> Result<()> {
        check_name(name)?;
        if self.column_mut(name).is_ok() {
            return Err(Error::semantic(format_args!("The column '{name}' is named twice")));
        }
        self.last_field += 1;
        self.columns.push(Field { id: self.last_field, name: name.into(), data_type, docstring: String::new() });
        Ok(())
    }

    /// The ingestion time comes last.
    pub fn definition(&self, published_as: Option<&str>) -> TableDefinition {
        let columns = self.columns.iter().map(|it| (it.id, it.name.as_str(), it.data_type.stored()));
        definition(columns.chain([(INGESTED_AT, "", relational::Type::Timestamp)]), published_as)
    }
}

pub fn definition<'a>(
    columns: impl Iterator<Item = (u32, &'a str, relational::Type)>,
    published_as: Option<&str>,
) -> TableDefinition {
    let columns = columns.map(|(id, name, data_type)| StoredColumn { id, name: name.into(), data_type }).collect();
    TableDefinition {
        columns,
        unique: Vec::new(),
        contention: Contention::Table,
        published_as: published_as.map(Into::into),
    }
}

/// A table's name is also that of its folder in OneLake.
pub fn check_name(name: &str) -> Result<()> {
    let is_allowed = |it: char| it.is_alphanumeric() || "_ .-".contains(it);
    if name.trim_matches(['.', ' ']).is_empty() || name.len() > 1024 || !name.chars().all(is_allowed) {
        return Err(Error::semantic(format_args!(
            "'{name}' is not a name: use up to 1,024 letters, digits, spaces, '_', '.' and '-'"
        )));
    }
    Ok(())
}

pub fn missing(class: Class, name: &str) -> Error {
    let kind = if class == Class::View { "MaterializedView".into() } else { format!("{class:?}") };
    Error::not_found(format_args!("Entity ID '{name}' of kind '{kind}' was not found"))
}

fn key(class: Class, name: &str) -> String {
    match class {
        Class::Database => DATABASE.into(),
        Class::ExternalTable => format!("{EXTERNAL}{name}"),
        _ => format!("{ENTITY}{name}"),
    }
}

impl Session<'_> {
    pub(crate) fn space(&self) -> Space {
        Space::Item(self.database.id.clone())
    }

    pub(crate) fn entries<T: DeserializeOwned>(&self, database: &str, keys: &[String]) -> Result<Vec<T>> {
        let texts = self.platform.store().get(&Space::Item(database.into()), keys)?;
        texts.iter().flatten().map(|it| serde_json::from_str(it).map_err(Error::failed)).collect()
    }

    /// What a caller keeps beside the rows, under a key with no `/`. It changes with the same transaction.
    pub fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.entries(&self.database.id, &[key.into()])?.pop())
    }

    pub fn set_note(&self, key: &str, value: &impl Serialize) -> Result<()> {
        Ok(self.platform.store().put(
            &self.space(),
            key,
            Some(&serde_json::to_string(value).map_err(Error::failed)?),
        )?)
    }

    /// Whatever has the name among those of that class.
    pub(crate) fn lookup(&self, database: &str, class: Class, name: &str) -> Result<Option<Entity>> {
        Ok(self.entries(database, &[key(class, name)])?.pop())
    }

    pub(crate) fn find(&self, class: Class, name: &str) -> Result<Option<Entity>> {
        match self.lookup(&self.database.id, class, name)? {
            Some(other) if other.class() != class => {
                Err(Error::semantic(format_args!("'{name}' is the name of an entity of kind '{:?}'", other.class())))
            }
            None if class == Class::Database => Ok(Some(Entity::default())),
            found => Ok(found),
        }
    }

    pub(crate) fn get(&self, class: Class, name: &str) -> Result<Entity> {
        self.find(class, name)?.ok_or_else(|| missing(class, name))
    }

    /// In the order of their names.
    pub(crate) fn entities(&self, database: &str) -> Result<Vec<Entity>> {
        let keys = self.platform.store().keys(&Space::Item(database.into()))?.into_iter().map(|it| it.0);
        self.entries(database, &Vec::from_iter(keys.filter(|it| it.starts_with(ENTITY) || it.starts_with(EXTERNAL))))
    }

    pub(crate) fn all(&self, class: Class) -> Result<Vec<Entity>> {
        Ok(self.entities(&self.database.id)?.into_iter().filter(|it| it.class() == class).collect())
    }

    pub(crate) fn save(&self, entity: &Entity) -> Result<()> {
        self.set_note(&key(entity.class(), &entity.name), entity)
    }

    pub(crate) fn forget(&self, entity: &Entity) -> Result<()> {
        Ok(self.platform.store().put(&self.space(), &key(entity.class(), &entity.name), None)?)
    }
}
