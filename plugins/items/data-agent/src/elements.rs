//! A source's tree of schemas, tables and columns: what it has now, laid over what the definition has saved.
//!
//! Invariant: only an element that was updated is saved, with its ancestors. Whoever reads the definition so learns
//! no more of the source than its author chose.

use crate::sources::Source;
use item_schema::Table;
use plugin_sdk::json::without_nulls;
use plugin_sdk::{Error, ErrorKind, Result, http, json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// How a definition ends the type, and how the API names it.
const TYPES: [(&str, &str); 14] = [
    ("schema", "Schema"),
    ("table", "Table"),
    ("view", "View"),
    ("column", "Column"),
    ("measure", "Measure"),
    ("external_table", "ExternalTable"),
    ("materialized_view", "MaterializedView"),
    ("function", "Function"),
    ("functions", "Functions"),
    ("directory", "Directory"),
    ("lakehouse_files", "Files"),
    ("nodeType", "NodeType"),
    ("edgeType", "EdgeType"),
    ("entity", "Entity"),
];

/// As the definition has it.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Element {
    id: Option<String>,
    is_selected: bool,
    display_name: String,
    r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data_type: Option<String>,
    description: Option<String>,
    children: Vec<Element>,
    #[serde(flatten)]
    rest: Map<String, Value>,
    #[serde(skip)]
    is_live: bool,
    #[serde(skip)]
    is_unsaved: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Update {
    is_selected: Option<bool>,
    description: Option<String>,
}

struct Tree {
    root: Element,
    /// Why the source's schema cannot be read.
    fault: Option<Error>,
}

impl Element {
    fn public_type(&self) -> &'static str {
        TYPES.iter().find(|it| self.r#type.rsplit('.').next() == Some(it.0)).map_or("Root", |it| it.1)
    }

    /// Its part of an id.
    fn step(&self) -> String {
        format!("{}:{}", self.public_type(), http::encode(&self.display_name))
    }

    /// Fabric's editor may save nodes that only group others, such as "Tables".
    fn ungroup(&mut self) {
        for mut child in std::mem::take(&mut self.children) {
            child.ungroup();
            match child.r#type.ends_with("grouping") || child.r#type == "lakehouse_tables" {
                true => self.children.append(&mut child.children),
                false => self.children.push(child),
            }
        }
    }

    /// Notes that the source has this child.
    fn live(&mut self, family: &str, kind: &str, name: &str) -> &mut Self {
        let is_selected = matches!(kind, "column" | "measure");
        let (r#type, display_name) = (format!("{family}.{kind}"), name.to_owned());
        let new = Self { r#type, display_name, is_selected, is_unsaved: true, ..Self::default() };
        let found =
            self.children.iter().position(|it| it.display_name == name && it.public_type() == new.public_type());
        let at = found.unwrap_or_else(|| {
            self.children.push(new);
            self.children.len() - 1
        });
        self.children[at].is_live = true;
        &mut self.children[at]
    }

    fn lay_over(&mut self, family: &str, table: Table) {
        let parent = if table.schema.is_empty() { self } else { self.live(family, "schema", &table.schema) };
        let element = parent.live(family, if table.is_view { "view" } else { "table" }, &table.name);
        for column in table.columns {
            element.live(family, "column", &column.name).data_type = Some(column.data_type);
        }
        for measure in table.measures {
            element.live(family, "measure", &measure);
        }
    }

    /// Marks the way to it as to be saved.
    fn reach(&mut self, id: &str) -> Result<&mut Self> {
        id.split('/').filter(|it| !it.is_empty()).try_fold(self, |parent, step| {
            let child = parent.children.iter_mut().find(|it| it.step() == step).ok_or_else(|| {
                Error::not_found(format!("the data source has no element `{id:.200}`")).with_code("ItemNotFound")
            })?;
            child.is_unsaved = false;
            child.id.get_or_insert_with(plugin_sdk::new_guid);
            Ok(child)
        })
    }

    fn drop_unsaved(&mut self) {
        self.children.retain(|it| !it.is_unsaved);
        self.children.iter_mut().for_each(Self::drop_unsaved);
    }

    fn shown(&self, id: &str, absence: &str) -> Value {
        without_nulls(json!({
            "id": id, "isSelected": self.is_selected, "displayName": self.display_name, "type": self.public_type(),
            "dataType": self.data_type.as_ref().filter(|_| self.public_type() == "Column"),
            "description": self.description, "hasSubElements": !self.children.is_empty(),
            "state": if self.is_live { "Available" } else { absence },
        }))
    }
}

impl Tree {
    fn of(source: &Source) -> Result<Self> {
        let children = json::read::<Option<_>>(&source.saved["elements"]).map_err(|it| it.within(&source.folder))?;
        let (mut root, family) =
            (Element { children: children.unwrap_or_default(), ..Element::default() }, source.kind()?.1);
        root.ungroup();
        let tables = source.item().and_then(|item| item_schema::tables(&item));
        let fault = tables.map(|all| all.into_iter().for_each(|table| root.lay_over(family, table))).err();
        match fault {
            // An empty tree would say that the source has no tables.
            Some(error) if root.children.is_empty() => Err(error),
            fault => Ok(Self { root, fault }),
        }
    }

    /// The state of an element that was not seen in the source.
    fn absence(&self) -> &'static str {
        match self.fault.as_ref().map(|it| it.kind) {
            None => "NotAvailable",
            Some(ErrorKind::Denied) => "AccessDenied",
            Some(ErrorKind::NotFound) => "DatasourceNotFound",
            Some(_) => "SchemaUnavailable",
        }
    }

    fn save(mut self, mut source: Source) -> Result<()> {
        self.root.drop_unsaved();
        source.saved["elements"] = json!(self.root.children);
        source.save()
    }
}

pub fn children(source: &Source, parent: Option<&str>) -> Result<Vec<Value>> {
    let (mut tree, prefix) = (Tree::of(source)?, parent.map(|it| format!("{it}/")).unwrap_or_default());
    let absence = tree.absence();
    let children = &tree.root.reach(&prefix)?.children;
    Ok(children.iter().map(|it| it.shown(&format!("{prefix}{}", it.step()), absence)).collect())
}

pub fn update(source: Source, id: &str, Update { is_selected, description }: Update) -> Result<Value> {
    let mut tree = Tree::of(&source)?;
    let absence = tree.absence();
    let element = tree.root.reach(checked(id)?)?;
    element.is_selected = is_selected.unwrap_or(element.is_selected);
    element.description = description.or(element.description.take());
    let shown = element.shown(id, absence);
    tree.save(source).map(|()| shown)
}

pub fn delete(source: Source, id: &str) -> Result<()> {
    let mut tree = Tree::of(&source)?;
    if let Some(error) = tree.fault.take().filter(|it| it.kind != ErrorKind::NotFound) {
        return Err(error.within("whether the source still has the element is unknown"));
    }
    if tree.root.reach(checked(id)?)?.is_live {
        let error = Error::invalid(format!("the source still has the element `{id}`")).with_hint("deselect it");
        return Err(error.with_code("ElementStillAvailable"));
    }
    let (parent, step) = id.rsplit_once('/').unwrap_or(("", id));
    tree.root.reach(parent)?.children.retain(|it| it.step() != step);
    tree.save(source)
}

fn checked(id: &str) -> Result<&str> {
    match id.split('/').any(str::is_empty) {
        true => Err(Error::invalid(format!("`{id:.200}` is not the id of an element")).with_code("InvalidRequest")),
        false => Ok(id),
    }
}
