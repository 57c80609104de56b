//! An agent's data sources. Each is a folder of its stage, and has the id of the item that it reads.

use crate::assign;
use crate::stage::{Stage, document};
use plugin_sdk::catalog::{self, Item};
use plugin_sdk::json::without_nulls;
use plugin_sdk::{Error, Result, json, workspaces};
use serde::Deserialize;
use serde_json::{Value, json};

const FILE: &str = "datasource.json";
const LAKEHOUSE_TABLES: &str = "lakehouse_tables";
const THIS_WORKSPACE: &str = "00000000-0000-0000-0000-000000000000";
const MAX_SOURCES: usize = 5;

/// The `type` in a definition, the item's type, and what the types of its elements start with.
const KINDS: [(&str, &str, &str); 11] = [
    ("lakehouse", "Lakehouse", LAKEHOUSE_TABLES),
    (LAKEHOUSE_TABLES, "Lakehouse", LAKEHOUSE_TABLES),
    ("data_warehouse", "Warehouse", "warehouse_tables"),
    ("sql_database", "SQLDatabase", "sql_database"),
    ("kusto", "KQLDatabase", "kusto"),
    ("semantic_model", "SemanticModel", "semantic_model"),
    ("mirrored_database", "MirroredDatabase", "mirrored_database"),
    ("mirrored_azure_databricks", "MirroredAzureDatabricksCatalog", "mirrored_azure_databricks"),
    ("graph", "GraphModel", "graph"),
    ("ontology", "Ontology", "ontology"),
    ("report", "Report", "report"),
];

pub struct Source<'a> {
    pub stage: &'a Stage<'a>,
    /// It ends with a slash.
    pub folder: String,
    pub saved: Value,
}

#[derive(Deserialize)]
enum Mode {
    FabricItem,
    LakehouseTables,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    item_id: String,
    workspace_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Addition {
    r#type: Mode,
    item_reference: Option<Reference>,
    lakehouse_reference: Option<Reference>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    instructions: Option<String>,
    description: Option<String>,
}

impl Addition {
    /// The item, and its `type` in a definition.
    fn resolve(self) -> Result<(Item, &'static str)> {
        let invalid = |message: &str| Error::invalid(message).with_code("InvalidRequest");
        let (reference, is_tables) = match (self.r#type, self.item_reference, self.lakehouse_reference) {
            (Mode::FabricItem, Some(reference), None) => (reference, false),
            (Mode::LakehouseTables, None, Some(reference)) => (reference, true),
            _ => return Err(invalid("`FabricItem` takes `itemReference`, and `LakehouseTables` `lakehouseReference`")),
        };
        let item = workspaces::item(&plugin_sdk::guid(&reference.item_id)?)?;
        if item.workspace_id != plugin_sdk::guid(&reference.workspace_id)? {
            let message = format!("workspace `{}` has no item `{}`", reference.workspace_id, item.id);
            return Err(Error::not_found(message).with_code("ItemNotFound"));
        }
        let kind = KINDS.iter().find(|it| it.1 == item.item_type && (it.0 == LAKEHOUSE_TABLES) == is_tables);
        let kind = kind.ok_or_else(|| invalid(&format!("an item of type {} cannot be this source", item.item_type)))?;
        Ok((item, kind.0))
    }
}

impl<'a> Source<'a> {
    pub fn all(stage: &'a Stage) -> Result<Vec<Self>> {
        let source = |folder: &str| {
            let saved = stage.read(&format!("{folder}{FILE}"))?.unwrap_or_default();
            Ok(Self { stage, folder: folder.to_owned(), saved })
        };
        let paths = stage.agent.part_paths()?;
        let folders = paths.iter().filter_map(|it| it.strip_suffix(FILE)?.strip_suffix('/'));
        folders.filter(|it| it.starts_with(stage.folder)).map(|it| source(&format!("{it}/"))).collect()
    }

    pub fn find(stage: &'a Stage, id: &str) -> Result<Self> {
        Self::all(stage)?.into_iter().find(|it| it.id() == id).ok_or_else(|| {
            let message = format!("the data agent `{}` has no data source `{id}`", stage.agent.name);
            Error::not_found(message).with_code("ItemNotFound")
        })
    }

    pub fn add(stage: &'a Stage, addition: Addition) -> Result<Self> {
        let ((item, kind), others) = (addition.resolve()?, Self::all(stage)?);
        if others.iter().any(|other| other.item().is_ok_and(|it| it.id == item.id)) {
            return Err(Error::invalid(format!("`{}` is a data source already", item.name)).with_code("EntityConflict"));
        }
        if others.len() >= MAX_SOURCES {
            let message = format!("a data agent has up to {MAX_SOURCES} data sources");
            return Err(Error::invalid(message).with_code("InvalidRequest"));
        }
        let name = item.name.replace(|c: char| !c.is_alphanumeric() && !" _-".contains(c), "_");
        let mut folder = format!("{}{}-{name}/", stage.folder, kind.replace('_', "-"));
        // Items of different workspaces can have one name.
        if others.iter().any(|it| it.folder.to_lowercase() == folder.to_lowercase()) {
            folder.insert_str(folder.len() - 1, &format!("-{}", item.id));
        }
        let fields = json!({
            "artifactId": item.id, "workspaceId": item.workspace_id, "dataSourceInstructions": null,
            "displayName": item.name, "type": kind, "userDescription": null, "metadata": {}, "elements": [],
        });
        let source = Self { stage, folder, saved: document("dataSource/1.0.0", fields) };
        source.save().map(|()| source)
    }

    pub fn update(mut self, Update { instructions, description }: Update) -> Result<Value> {
        assign(&mut self.saved["dataSourceInstructions"], instructions);
        assign(&mut self.saved["userDescription"], description);
        let shown = self.shown()?;
        self.save().map(|()| shown)
    }

    pub fn save(&self) -> Result<()> {
        self.stage.write(&format!("{}{FILE}", self.folder), &self.saved)
    }

    fn id(&self) -> String {
        json::text(&self.saved["artifactId"]).to_lowercase()
    }

    /// The item's type, and what the types of its elements start with.
    pub fn kind(&self) -> Result<(&'static str, &'static str)> {
        let kind = &self.saved["type"];
        KINDS.iter().find(|it| kind == it.0).map(|it| (it.1, it.2)).ok_or_else(|| {
            Error::unsupported(format!("the data source type {kind} is not supported")).within(&self.folder)
        })
    }

    /// A Git folder names it by its logical id.
    pub fn item(&self) -> Result<Item> {
        let item_type = self.kind()?.0;
        catalog::find(self.saved["workspaceId"].as_str(), &self.id(), item_type).or_else(
            |error| match workspaces::item(&self.id()) {
                Ok(item) if item.item_type != item_type => Err(error),
                elsewhere => elsewhere.map_err(|it| if it.kind == plugin_sdk::ErrorKind::Denied { it } else { error }),
            },
        )
    }

    pub fn shown(&self) -> Result<Value> {
        let saved = &self.saved;
        let (item, workspace) = self.item().map(|it| (it.id, it.workspace_id)).unwrap_or_else(|_| {
            let named = saved["workspaceId"].as_str().filter(|it| *it != THIS_WORKSPACE);
            (self.id(), named.unwrap_or(&self.stage.agent.workspace_id).to_owned())
        });
        let reference = json!({"referenceType": "ById", "itemId": item, "workspaceId": workspace});
        let mut shown = match saved["type"] == LAKEHOUSE_TABLES {
            true => json!({"type": "LakehouseTables", "lakehouseReference": reference}),
            false => json!({"type": "FabricItem", "itemReference": reference, "fabricItemType": self.kind()?.0}),
        };
        shown["id"] = self.id().into();
        shown["displayName"] = saved["displayName"].clone();
        shown["instructions"] = saved["dataSourceInstructions"].clone();
        shown["description"] = saved["userDescription"].clone();
        Ok(without_nulls(shown))
    }
}
