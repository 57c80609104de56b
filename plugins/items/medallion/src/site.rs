//! A project in one environment: the workspaces and lakehouses that hold its tables.

use crate::config::{self, Document, ENVIRONMENTS, Entity, Environment, Layer, Problem, Project, Stage};
use crate::meta;
use plugin_sdk::catalog::Item;
use plugin_sdk::files::{self, Directory};
use plugin_sdk::{Error, Result, control, json, records, workspaces};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use table_folders::TABLES;

pub const META: &str = "LH_Meta";
pub const KEYS: &str = "LH_Keys";
const FILES: &str = "Files";
const LAKEHOUSE: &str = "Lakehouse";

/// A lakehouse's record of the project and the environment that it serves.
const CLAIM: &str = "claim";

/// The project's folder.
pub struct Home {
    pub item: Item,
    pub folder: Directory,
    pub path: String,
    /// A file that cannot be read counts as empty.
    environments: BTreeMap<Stage, Environment>,
    pub problems: Vec<Problem>,
}

pub struct Site<'a> {
    pub home: &'a Home,
    pub project: &'a Project,
    pub stage: Stage,
    /// By name, those that exist.
    lakehouses: BTreeMap<String, Item>,
}

impl Home {
    pub fn open(item: &Item) -> Result<Self> {
        let (folder, path) = files::home(&item.id)?;
        let text = config::text_of(&folder, ENVIRONMENTS)?.unwrap_or_default();
        let document = Document { path: ENVIRONMENTS.into(), text };
        let (environments, problems) =
            document.parse().map_or_else(|it| (BTreeMap::new(), vec![it]), |it| (it, Vec::new()));
        let mut home = Self { item: item.clone(), folder, path, environments, problems };
        home.problems.extend(home.environment_problems(&document));
        Ok(home)
    }

    pub fn project(&self) -> Result<Project> {
        config::versioned_files(&self.folder).map(Project::read)
    }

    /// Dev runs the folder. The others run what was last promoted to them.
    pub fn project_in(&self, stage: Stage) -> Result<Project> {
        match stage {
            Stage::Dev => self.project(),
            _ => crate::release::current(&Site::find(self, &Project::default(), stage)?),
        }
    }

    pub fn environment(&self, stage: Stage) -> Environment {
        self.environments.get(&stage).cloned().unwrap_or_default()
    }

    /// Its name or its id.
    pub fn workspace(&self, stage: Stage) -> String {
        self.environment(stage).workspace.unwrap_or_else(|| match stage {
            Stage::Dev => self.item.workspace_id.clone(),
            _ => format!("{}-{stage}", self.item.name),
        })
    }

    fn environment_problems(&self, document: &Document) -> Vec<Problem> {
        let (mut problems, mut users) = (Vec::new(), BTreeMap::new());
        for stage in Stage::ALL {
            let Environment { keys_workspace, workspaces, compute, keys, .. } = self.environment(stage);
            if let Some(compute) = compute.filter(|it| !matches!(it.as_str(), "local" | "pc")) {
                let message = format!("`compute = \"{compute}\"` is not supported: every environment runs here");
                problems.push(document.problem(&format!("{stage}/compute"), message, "remove it, or write `local`"));
            }
            if let Some(keys) = keys.filter(|it| it != "lakehouse") {
                let message = format!("`keys = \"{keys}\"` is not supported: keys are issued in `{KEYS}`");
                problems.push(document.problem(&format!("{stage}/keys"), message, "remove it"));
            }
            for workspace in workspaces.into_values().chain(keys_workspace).chain([self.workspace(stage)]) {
                if let Some(other) = users.insert(workspace.to_lowercase(), stage).filter(|it| *it != stage) {
                    let message = format!("{other} and {stage} both use the workspace `{workspace}`");
                    problems.push(document.problem(&stage.to_string(), message, "give each its own"));
                }
            }
        }
        problems
    }
}

impl<'a> Site<'a> {
    /// With the lakehouses that there are.
    pub fn find(home: &'a Home, project: &'a Project, stage: Stage) -> Result<Self> {
        if let Some(problem) = home.problems.first() {
            return Err(Error::failed(problem));
        }
        let mut site = Self { home, project, stage, lakehouses: BTreeMap::new() };
        let known = control::list("/v1/workspaces")?;
        for (name, workspace) in site.plan() {
            let Some(id) = id_among(&known, &workspace) else { continue };
            let is_it = |it: &Item| it.item_type == LAKEHOUSE && it.name.eq_ignore_ascii_case(&name);
            let Some(lakehouse) = workspaces::items(&id)?.into_iter().find(is_it) else { continue };
            if let Some(other) = records::get::<String>(&lakehouse.id, CLAIM)?.filter(|it| *it != site.claim(&name)) {
                return Err(Error::failed(format!("`{name}` in the workspace `{workspace}` serves {other}"))
                    .with_hint(format!("give {stage} a `workspace` of its own in {ENVIRONMENTS}")));
            }
            site.lakehouses.insert(name, lakehouse);
        }
        Ok(site)
    }

    /// Creates what is missing, and keeps other writers from the project's tables.
    pub fn prepare(home: &'a Home, project: &'a Project, stage: Stage) -> Result<Self> {
        let site = Self::find(home, project, stage)?;
        if site.is_ready()? {
            return Ok(site);
        }
        records::lock("set-up")?;
        let mut site = Self::find(home, project, stage)?;
        let mut transaction = records::Transaction::default();
        for (name, workspace) in site.plan() {
            if !site.lakehouses.contains_key(&name) {
                let payload = matches!(name.as_str(), META | KEYS).then(|| json!({"enableSchemas": true}));
                let body = json::without_nulls(json!({"displayName": name, "creationPayload": payload}));
                let made = control::call("POST", &format!("/v1/workspaces/{}/lakehouses", id_of(&workspace)?), &body)?;
                site.lakehouses.insert(name.clone(), workspaces::item(&json::text(&made["id"]))?);
            }
            let id = &site.lakehouses[&name].id;
            transaction.put(id, CLAIM, &site.claim(&name)).put(id, records::RESERVED, &site.reservation(&name));
        }
        meta::create_tables(&site)?;
        transaction.commit().map(|()| site)
    }

    fn is_ready(&self) -> Result<bool> {
        for (name, _) in self.plan() {
            let reserved = self.lakehouses.get(&name).map(|it| records::get::<Value>(&it.id, records::RESERVED));
            if reserved.transpose()?.flatten() != Some(self.reservation(&name)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Each lakehouse's name, with its workspace.
    fn plan(&self) -> Vec<(String, String)> {
        let (environment, own) = (self.home.environment(self.stage), self.home.workspace(self.stage));
        let designated = |layer: &Layer| environment.workspaces.get(&layer.workspace?).cloned();
        let layers = self.project.layers.layer.iter().map(|it| (it.lakehouse(), designated(it).unwrap_or(own.clone())));
        let keys = environment.keys_workspace.clone().unwrap_or(own.clone());
        layers.chain([(META.into(), own.clone()), (KEYS.into(), keys)]).collect()
    }

    /// Projects may share their keys.
    fn claim(&self, lakehouse: &str) -> String {
        match lakehouse {
            KEYS => self.stage.to_string(),
            _ => format!("{} of the project `{}`", self.stage, self.home.item.name),
        }
    }

    fn reservation(&self, lakehouse: &str) -> Value {
        let is_here = |it: &&Entity| self.project.layer(it.layer()).is_ok_and(|it| it.lakehouse() == lakehouse);
        let paths = match lakehouse {
            META => ["Tables/meta", "Tables/quarantine", "Files/pending"].map(String::from).into(),
            KEYS => ["Tables/sk", "Tables/config"].map(String::from).into(),
            _ => Vec::from_iter(
                self.project.entities.iter().filter(is_here).map(|it| format!("{TABLES}/{}", it.table())),
            ),
        };
        let hint = "change it with `muslin medallion run`, or write to a table of another name, such as `scratch_...`";
        json!({"paths": paths, "hint": hint})
    }

    pub fn exists(&self) -> bool {
        self.lakehouses.contains_key(META)
    }

    pub fn lakehouse(&self, name: &str) -> Result<&Item> {
        self.lakehouses.get(name).ok_or_else(|| {
            let verb = if self.stage == Stage::Dev { "run" } else { "promote" };
            Error::not_found(format!("{} has no lakehouse `{name}` yet", self.stage))
                .with_hint(format!("`muslin medallion {verb}` creates it"))
        })
    }

    pub fn lakehouse_of(&self, entity: &Entity) -> Result<&Item> {
        self.lakehouse(&self.project.layer(entity.layer())?.lakehouse())
    }

    /// `path` is a table's name, after its schema's in the framework's own lakehouses.
    pub fn table_in(&self, lakehouse: &str, path: &str) -> Result<Directory> {
        files::open_item_root(&self.lakehouse(lakehouse)?.id, TABLES)?.child(path)
    }

    pub fn table(&self, entity: &Entity) -> Result<Directory> {
        self.table_in(&self.project.layer(entity.layer())?.lakehouse(), entity.table())
    }

    /// Whoever writes an entity's table holds it. Several are taken in the order of the entities' names.
    pub fn lock_name(&self, entity: &Entity) -> Result<String> {
        Ok(format!("{}/{}", self.lakehouse(META)?.id, entity.name))
    }

    pub fn lakehouses(&self) -> impl Iterator<Item = &Item> {
        self.lakehouses.values()
    }

    pub fn quarantine(&self, entity: &Entity) -> Result<Directory> {
        self.table_in(META, &format!("quarantine/{}", entity.name.replace('.', "_")))
    }

    pub fn pending(&self) -> Result<Directory> {
        files::open_item_root(&self.lakehouse(META)?.id, FILES)?.child("pending")
    }

    pub fn landing(&self) -> Result<Directory> {
        let first = self.project.layers.layer.first().map(Layer::lakehouse).unwrap_or_default();
        files::open_item_root(&self.lakehouse(&first)?.id, FILES)?.child("landing")
    }

    /// Creates an item in a workspace, or gives the one of its name this definition.
    pub fn publish(
        &self,
        workspace: &str,
        (item_type, name): (&str, &str),
        description: &str,
        files: Vec<control::File>,
    ) -> Result<()> {
        let known = namesake(workspace, item_type, name)?;
        let id = known.map_or_else(plugin_sdk::new_guid, |it| it.id);
        let definition = control::Definition {
            logical_id: id.clone(),
            id,
            item_type: item_type.into(),
            name: name.into(),
            description: description.into(),
            folders: Vec::new(),
            files,
            companion_ids: Vec::new(),
            aliases: Vec::new(),
            fault: None,
        };
        control::Batch { put: vec![definition], ..Default::default() }.apply(workspace)
    }
}

pub fn namesake(workspace: &str, item_type: &str, name: &str) -> Result<Option<Item>> {
    Ok(workspaces::items(workspace)?
        .into_iter()
        .find(|it| it.item_type == item_type && it.name.eq_ignore_ascii_case(name)))
}

fn id_among(workspaces: &[Value], reference: &str) -> Option<String> {
    let is_meant =
        |it: &&Value| ["id", "displayName"].iter().any(|key| json::text(&it[key]).eq_ignore_ascii_case(reference));
    workspaces.iter().find(is_meant).map(|it| json::text(&it["id"]))
}

/// One that is named and missing is created.
fn id_of(workspace: &str) -> Result<String> {
    match id_among(&control::list("/v1/workspaces")?, workspace) {
        Some(id) => Ok(id),
        None if plugin_sdk::guid(workspace).is_ok() => {
            Err(Error::not_found(format!("no workspace has the id `{workspace}`"))
                .with_hint(format!("give a name in {ENVIRONMENTS}, and the workspace is created")))
        }
        None => Ok(json::text(&control::call("POST", "/v1/workspaces", &json!({"displayName": workspace}))?["id"])),
    }
}
